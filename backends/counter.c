#include "backends/counter.h"

#include "backends/formats/properties.h"
#include "backends/model/json.h"

enum { RECORD_FORMAT = 1 };

char *counter_record_render(const CounterRecord *record)
{
    g_autoptr(json_t) object =
        json_pack("{si sI sI sI sI sb}", "format", RECORD_FORMAT, "lo", (json_int_t)record->lo, "hi",
                  (json_int_t)record->hi, "first", (json_int_t)record->first, "birth",
                  (json_int_t)record->birth, "assumed", record->assumed);
    GString *text = g_string_new(NULL);
    json_append(text, object, 0);
    return g_string_free(g_string_append_c(text, '\n'), FALSE);
}

static bool record_is_sound(const CounterRecord *record)
{
    return record->lo > 0 && record->lo <= COUNTER_MAX_LO && record->birth > 0 && record->first >= 0 &&
           record->hi >= -1 && record->hi < G_MAXINT64 / record->lo &&
           (!record->first || record->first / record->lo == record->hi);
}

bool counter_record_parse(const char *text, size_t length, CounterRecord *record, GError **error)
{
    g_autoptr(json_t) object = json_parse(text, length, NULL);
    gint64 format = json_get_integer(object, "format");
    if (format > RECORD_FORMAT)
        return error_fail(error, ENOTSUP,
                          "its record has format %" G_GINT64_FORMAT
                          ", and this catalogfs reads format %d (upgrade catalogfs)",
                          format, RECORD_FORMAT);
    *record = (CounterRecord){
        .lo = json_get_integer(object, "lo"),
        .hi = json_get_integer(object, "hi"),
        .first = json_get_integer(object, "first"),
        .birth = json_get_integer(object, "birth"),
        .assumed = json_get_flag(object, "assumed"),
    };
    if (format != RECORD_FORMAT || !json_is_integer(json_object_get(object, "hi")) ||
        !record_is_sound(record))
        return error_fail(error, EIO,
                          "its record is damaged (remove the sequence with `catalogfs seq rm`, and create it "
                          "with a seed above every id in use)");
    return true;
}

bool counter_record_equal(const CounterRecord *left, const CounterRecord *right)
{
    return left->lo == right->lo && left->hi == right->hi && left->first == right->first &&
           left->birth == right->birth && left->assumed == right->assumed;
}

static bool take_number(GHashTable *table, const char *key, const char *value, gint64 min, gint64 max,
                        GError **error)
{
    gint64 number;
    if (!g_ascii_string_to_signed(value, 10, min, max, &number, NULL))
        return error_fail(error, EINVAL,
                          "%s is '%s', and must be a whole number from %" G_GINT64_FORMAT
                          " to %" G_GINT64_FORMAT ", in plain digits",
                          key, value, min, max);
    g_hash_table_insert(table, g_strndup(key, strrchr(key, '.') - key), g_memdup2(&number, sizeof number));
    return true;
}

/* A key that is skipped would be a seed that is lost, so every key must be known. */
static bool take_property(const char *key, const char *raw_value, void *data, GError **error)
{
    Counters *counters = data;
    g_autofree char *value = g_strstrip(g_strdup(raw_value));
    const char *suffix = strrchr(key, '.');
    if (suffix && g_ascii_strcasecmp(suffix, ".low") == 0)
        return take_number(counters->los, key, value, 1, COUNTER_MAX_LO, error);
    if (suffix && g_ascii_strcasecmp(suffix, ".seed") == 0)
        return take_number(counters->seeds, key, value, 0, G_MAXINT64, error);
    if (g_ascii_strcasecmp(key, "zookeeperaddress") != 0)
        return error_fail(error, EINVAL,
                          "unknown key '%s' (hive-hilo has NAME.low, NAME.seed and zookeeperaddress; start "
                          "other lines with #)",
                          key);
    g_free(counters->address);
    counters->address = g_steal_pointer(&value);
    return true;
}

bool counters_init(Counters *counters, const CountersOps *ops, const Options *options, GError **error)
{
    counters->ops = ops;
    counters->los = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    counters->seeds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (options_flag(options, "snapshot"))
        return error_fail(error, ENOTSUP, "sequences have no snapshots (leave out -o snapshot)");
    const char *path = options_text(options, "properties", NULL);
    if (!path)
        return true;
    if (!properties_read(path, take_property, counters, error))
        return false;
    /* Most likely a failed copy, whose seeds would be missed. */
    return counters->address || g_hash_table_size(counters->los) || g_hash_table_size(counters->seeds) ||
           error_fail(error, EINVAL, "%s sets nothing (restore it, or leave out -o properties=)", path);
}
