#include "backends/glue/statistics.h"

#include "backends/model/decimal.h"

#include <math.h>

enum { READ_BATCH = 100, WRITE_BATCH = 25, WRITE_TRIES = 8, DAY_SECONDS = 86400, MOST_DAYS = 3000000 };

typedef enum Unit { UNIT_COUNT, UNIT_AVERAGE, UNIT_NUMBER, UNIT_DAYS, UNIT_DECIMAL } Unit;

typedef struct Measure {
    const char *field;
    const char *member;
    Unit unit;
} Measure;

typedef struct Kind {
    const char *name;
    const char *type;
    const char *member;
    Measure measures[5]; /* ends with an empty one */
} Kind;

// clang-format off
#define NULLS {"numNulls", "NumberOfNulls", UNIT_COUNT}
#define DISTINCT {"numDistinct", "NumberOfDistinctValues", UNIT_COUNT}
#define LENGTHS {"maxLength", "MaximumLength", UNIT_COUNT}, {"averageLength", "AverageLength", UNIT_AVERAGE}
#define RANGE(prefix, unit) {prefix "Low", "MinimumValue", unit}, {prefix "High", "MaximumValue", unit}
static const Kind kinds[] = {
    {"boolean", "BOOLEAN", "BooleanColumnStatisticsData",
     {NULLS, {"numTrues", "NumberOfTrues", UNIT_COUNT}, {"numFalses", "NumberOfFalses", UNIT_COUNT}}},
    {"long", "LONG", "LongColumnStatisticsData", {NULLS, DISTINCT, RANGE("long", UNIT_NUMBER)}},
    {"double", "DOUBLE", "DoubleColumnStatisticsData", {NULLS, DISTINCT, RANGE("double", UNIT_NUMBER)}},
    {"decimal", "DECIMAL", "DecimalColumnStatisticsData", {NULLS, DISTINCT, RANGE("decimal", UNIT_DECIMAL)}},
    {"date", "DATE", "DateColumnStatisticsData", {NULLS, DISTINCT, RANGE("long", UNIT_DAYS)}},
    {"string", "STRING", "StringColumnStatisticsData", {NULLS, DISTINCT, LENGTHS}},
    {"binary", "BINARY", "BinaryColumnStatisticsData", {NULLS, LENGTHS}},
};
// clang-format on

static const Kind *find_kind(const char *name)
{
    for (size_t i = 0; name && i < G_N_ELEMENTS(kinds); i++)
        if (g_ascii_strcasecmp(kinds[i].name, name) == 0)
            return &kinds[i];
    return NULL;
}

static json_t *encode_decimal(const char *text)
{
    int scale;
    g_autoptr(GByteArray) bytes = text ? decimal_from_text(text, &scale, NULL) : NULL;
    g_autofree char *unscaled = bytes ? g_base64_encode(bytes->data, bytes->len) : NULL;
    return unscaled ? json_pack("{s:s,s:i}", "UnscaledValue", unscaled, "Scale", scale) : NULL;
}

static json_t *decode_decimal(const json_t *number)
{
    gsize length;
    g_autofree guchar *bytes = g_base64_decode(json_get_text(number, "UnscaledValue") ?: "", &length);
    g_autofree char *text = decimal_to_text(bytes, length, (int)json_get_integer(number, "Scale"), NULL);
    return json_string(text);
}

/* Counts are required and cannot be negative, while a bound may be left out. */
static json_t *encode_measure(Unit unit, json_t *value)
{
    json_int_t whole = json_integer_value(value);
    switch (unit) {
    case UNIT_COUNT:
        return json_integer(MAX(whole, 0));
    case UNIT_AVERAGE:
        return json_real(MAX(json_number_value(value), 0));
    case UNIT_DAYS:
        return value && whole > -MOST_DAYS && whole < MOST_DAYS ? json_integer(whole * DAY_SECONDS) : NULL;
    case UNIT_DECIMAL:
        return encode_decimal(json_string_value(value));
    default:
        return json_incref(value);
    }
}

/* Some writers send a date's local midnight, so the nearest day is the one meant. JSON has no infinite
 * number, and Glue spells one as text. */
static json_t *decode_measure(Unit unit, json_t *value)
{
    if (unit == UNIT_DECIMAL)
        return json_is_object(value) ? decode_decimal(value) : NULL;
    if (!json_is_number(value))
        return NULL;
    return unit == UNIT_DAYS ? json_integer(llround(json_number_value(value) / DAY_SECONDS))
                             : json_incref(value);
}

static void set_if_any(json_t *object, const char *key, json_t *value)
{
    if (value)
        json_object_set_new(object, key, value);
}

/* NULL for what Glue has no place for: another engine's, and a timestamp's. */
static json_t *encode(const json_t *entry)
{
    const Kind *kind = find_kind(json_get_text(entry, "kind"));
    const char *type = json_get_text(entry, "type");
    if (!kind || json_object_get(entry, "engine") ||
        !limit_check_text(&(Limit){.max_chars = 20000, .controls = CONTROLS_TAB}, type, NULL))
        return NULL;
    json_t *data = json_object();
    for (const Measure *measure = kind->measures; measure->field; measure++)
        set_if_any(data, measure->member,
                   encode_measure(measure->unit, json_object_get(entry, measure->field)));
    return json_pack("{s:s,s:s,s:I,s:{s:s,s:o}}", "ColumnName", json_get_text(entry, "column"), "ColumnType",
                     type, "AnalyzedTime", (json_int_t)record_get_time(entry, "lastAnalyzedTime"),
                     "StatisticsData", "Type", kind->type, kind->member, data);
}

static json_t *decode(const json_t *item)
{
    const json_t *data = json_object_get(item, "StatisticsData");
    const Kind *kind = find_kind(json_get_text(data, "Type"));
    if (!kind)
        return NULL;
    json_t *entry = json_pack("{s:O?,s:O?,s:s,s:O?}", "column", json_object_get(item, "ColumnName"), "type",
                              json_object_get(item, "ColumnType"), "kind", kind->name, "lastAnalyzedTime",
                              json_object_get(item, "AnalyzedTime"));
    data = json_object_get(data, kind->member);
    for (const Measure *measure = kind->measures; measure->field; measure++)
        set_if_any(entry, measure->field,
                   decode_measure(measure->unit, json_object_get(data, measure->member)));
    return entry;
}

/* A new object that has each item under its text at `key`. */
static json_t *index_by(const json_t *items, const char *key)
{
    json_t *index = json_object();
    for (size_t i = 0; i < json_array_size(items); i++)
        json_object_set(index, json_get_text(json_array_get(items, i), key), json_array_get(items, i));
    return index;
}

const json_t *glue_statistics_columns(const json_t *table)
{
    const json_t *columns = json_object_get(json_object_get(table, "storageDescriptor"), "columns");
    bool is_view = g_strcmp0(json_get_text(table, "tableType"), "VIRTUAL_VIEW") == 0;
    return columns && !is_view ? columns : json_null();
}

void glue_statistics_adapt(json_t *record, const json_t *columns)
{
    const json_t *given = json_object_get(record, "columnStatistics");
    if (!given)
        return;
    g_autoptr(json_t) known = index_by(columns ?: given, columns ? "name" : "column");
    json_t *kept = json_array(), *entry;
    size_t index;
    json_array_foreach (given, index, entry) {
        g_autoptr(json_t) item = encode(entry);
        if (item && json_object_del(known, json_get_text(entry, "column")) == 0)
            json_array_append_new(kept, decode(item));
    }
    json_object_set_new(record, "columnStatistics", kept);
}

/* Makes the call "VERBColumnStatisticsFor..." with one more member. */
static json_t *ask(Glue *glue, const Call *call, const char *verb, const json_t *owner, const char *member,
                   json_t *value, GError **error)
{
    g_autofree char *operation = g_strconcat(
        verb, "ColumnStatisticsFor", json_object_get(owner, "PartitionValues") ? "Partition" : "Table", NULL);
    g_autoptr(json_t) request = json_copy((json_t *)owner);
    json_object_set(request, member, value);
    return glue_call(glue, call, operation, request, error);
}

/* Calls until no item fails for a passing reason. Repeating the others does no harm. */
static json_t *ask_batch(Glue *glue, const Call *call, bool reading, const json_t *owner, json_t *items,
                         GError **error)
{
    for (int attempt = 0;; attempt++) {
        g_autoptr(json_t) reply = ask(glue, call, reading ? "Get" : "Update", owner,
                                      reading ? "ColumnNames" : "ColumnStatisticsList", items, error);
        bool again = false;
        size_t index;
        json_t *failure;
        json_array_foreach (json_object_get(reply, "Errors"), index, failure) {
            const json_t *detail = json_object_get(failure, "Error");
            if (reading && glue_item_errno(detail) == ENOENT)
                continue;
            again = glue_item_is_passing(detail) && attempt + 1 < WRITE_TRIES;
            if (!again) {
                const json_t *subject = json_object_get(failure, "ColumnStatistics") ?: failure;
                glue_item_fail(detail, error);
                g_prefix_error(error, "Glue failed on the statistics of column '%s': ",
                               json_get_text(subject, "ColumnName") ?: "");
                return NULL;
            }
        }
        if (!again)
            return g_steal_pointer(&reply);
        if (!aws_back_off(call, attempt, error))
            return NULL;
    }
}

json_t *glue_statistics_read(Glue *glue, const Call *call, const json_t *owner, const json_t *columns,
                             GError **error)
{
    g_autoptr(json_t) entries = json_array();
    for (size_t next = 0; next < json_array_size(columns);) {
        g_autoptr(json_t) names = json_array();
        for (; next < json_array_size(columns) && json_array_size(names) < READ_BATCH; next++)
            json_array_append(names, json_object_get(json_array_get(columns, next), "name"));
        g_autoptr(json_t) reply = ask_batch(glue, call, true, owner, names, error);
        if (!reply)
            return NULL;
        size_t index;
        json_t *item;
        json_array_foreach (json_object_get(reply, "ColumnStatisticsList"), index, item)
            json_array_append_new(entries, decode(item));
    }
    return g_steal_pointer(&entries);
}

bool glue_statistics_write(Glue *glue, const Call *call, const json_t *owner, const json_t *wanted,
                           const json_t *old, GError **error)
{
    g_autoptr(json_t) left = index_by(old, "column");
    for (size_t next = 0; next < json_array_size(wanted);) {
        g_autoptr(json_t) items = json_array();
        for (; next < json_array_size(wanted) && json_array_size(items) < WRITE_BATCH; next++) {
            const json_t *entry = json_array_get(wanted, next);
            if (!json_equal(entry, json_object_get(left, json_get_text(entry, "column"))))
                json_array_append_new(items, encode(entry));
            json_object_del(left, json_get_text(entry, "column"));
        }
        if (json_array_size(items) == 0)
            break;
        g_autoptr(json_t) reply = ask_batch(glue, call, false, owner, items, error);
        if (!reply)
            return false;
    }
    const char *column;
    json_t *entry;
    json_object_foreach (left, column, entry) {
        GError *failure = NULL;
        g_autoptr(json_t) reply =
            ask(glue, call, "Delete", owner, "ColumnName", json_object_get(entry, "column"), &failure);
        if (!reply && !glue_tolerate(failure, ENOENT, error))
            return false;
    }
    return true;
}
