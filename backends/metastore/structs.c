#include "backends/metastore/structs.h"

#include "backends/model/skew.h"

#include <string.h>

#define SKEW_MAP "skewedColumnValueLocationMaps"

const ThriftSpec hive_time = {.type = THRIFT_I32, .time = true};
const ThriftSpec hive_principal_type = {THRIFT_WORDS("USER", "ROLE", "GROUP")};
const ThriftSpec hive_context = {THRIFT_MEMBERS(THRIFT_ALWAYS(1, "properties", thrift_text_map))};

static const ThriftSpec column = {THRIFT_MEMBERS(THRIFT_ALWAYS(1, "name", thrift_text),
                                                 THRIFT_ALWAYS(2, "type", thrift_text),
                                                 THRIFT_FIELD(3, "comment", thrift_text))};

static const ThriftSpec serde = {THRIFT_MEMBERS(
    THRIFT_FIELD(1, "name", thrift_text), THRIFT_FIELD(2, "serializationLibrary", thrift_text),
    THRIFT_ALWAYS(3, "parameters", thrift_text_map), THRIFT_FIELD(4, "description", thrift_text),
    THRIFT_FIELD(5, "serializerClass", thrift_text), THRIFT_FIELD(6, "deserializerClass", thrift_text),
    THRIFT_FIELD(7, "serdeType", thrift_i32))};

static const ThriftSpec order = {
    THRIFT_MEMBERS(THRIFT_ALWAYS(1, "column", thrift_text), THRIFT_ALWAYS(2, "order", thrift_i32))};

static const ThriftSpec skew = {
    THRIFT_MEMBERS(THRIFT_ALWAYS(1, "skewedColumnNames", thrift_texts),
                   THRIFT_ALWAYS(2, "skewedColumnValues", THRIFT_LIST_OF(thrift_texts)),
                   THRIFT_ALWAYS(3, SKEW_MAP, THRIFT_MAP_OF(thrift_texts, thrift_text)))};

/* Empty lists and maps are sent too: the server spends six SQL statements on each that is left out. */
const ThriftSpec hive_descriptor = {THRIFT_MEMBERS(
    THRIFT_ALWAYS(1, "columns", THRIFT_LIST_OF(column)), THRIFT_FIELD(2, "location", thrift_text),
    THRIFT_FIELD(3, "inputFormat", thrift_text), THRIFT_FIELD(4, "outputFormat", thrift_text),
    THRIFT_ALWAYS(5, "compressed", thrift_bool), THRIFT_ALWAYS(6, "numberOfBuckets", thrift_i32),
    THRIFT_ALWAYS(7, "serdeInfo", serde), THRIFT_ALWAYS(8, "bucketColumns", thrift_texts),
    THRIFT_ALWAYS(9, "sortColumns", THRIFT_LIST_OF(order)), THRIFT_ALWAYS(10, "parameters", thrift_text_map),
    THRIFT_ALWAYS(11, "skewedInfo", skew), THRIFT_ALWAYS(12, "storedAsSubDirectories", thrift_bool))};

const ThriftSpec hive_table = {THRIFT_MEMBERS(
    RPC_OBJECT(1), RPC_DB(2), THRIFT_FIELD(3, "owner", thrift_text),
    THRIFT_ALWAYS(4, "createTime", hive_time), THRIFT_ALWAYS(5, "lastAccessTime", hive_time),
    THRIFT_ALWAYS(6, "retention", thrift_i32), THRIFT_ALWAYS(7, "storageDescriptor", hive_descriptor),
    THRIFT_ALWAYS(8, "partitionKeys", THRIFT_LIST_OF(column)),
    THRIFT_ALWAYS(9, "parameters", thrift_text_map), THRIFT_FIELD(10, "viewOriginalText", thrift_text),
    THRIFT_FIELD(11, "viewExpandedText", thrift_text), THRIFT_FIELD(12, "tableType", thrift_text),
    THRIFT_ALWAYS(15, "rewriteEnabled", thrift_bool), RPC_CATALOG(17),
    THRIFT_ALWAYS(18, "ownerType", hive_principal_type))};

/* partition_reader.c reads the same fields by hand. */
const ThriftSpec hive_partition = {THRIFT_MEMBERS(
    THRIFT_ALWAYS(1, "values", thrift_texts), RPC_DB(2), THRIFT_FIELD(3, "object", thrift_text),
    THRIFT_ALWAYS(4, "creationTime", hive_time), THRIFT_ALWAYS(5, "lastAccessTime", hive_time),
    THRIFT_ALWAYS(6, "storageDescriptor", hive_descriptor), THRIFT_ALWAYS(7, "parameters", thrift_text_map),
    RPC_CATALOG(9))};

json_t *hive_keep_statistics(void)
{
    return json_pack("{s{ss}}", "properties", "DO_NOT_UPDATE_STATS", "true");
}

json_t *hive_descriptor_to_wire(const json_t *descriptor)
{
    json_t *wire = descriptor ? json_copy((json_t *)descriptor) : json_object();
    json_t *info = json_object_get(wire, "skewedInfo");
    const char *key;
    json_t *value;
    size_t index;

    if (!info)
        return wire;
    json_t *values = json_array();
    json_t *locations = json_array();
    json_array_foreach (json_object_get(info, "skewedColumnValues"), index, value)
        json_array_append_new(values, skew_decode(json_string_value(value)));
    json_object_foreach (json_object_get(info, SKEW_MAP), key, value)
        json_array_append_new(locations, json_pack("[oO]", skew_decode(key), value));
    json_object_set_new(wire, "skewedInfo",
                        json_pack("{sO*soso}", "skewedColumnNames",
                                  json_object_get(info, "skewedColumnNames"), "skewedColumnValues", values,
                                  SKEW_MAP, locations));
    return wire;
}

void hive_descriptor_from_wire(json_t *descriptor)
{
    json_t *info = json_object_get(descriptor, "skewedInfo");
    g_autoptr(json_t) locations = json_object();
    json_t *pair;
    size_t index;

    json_array_foreach (json_object_get(info, SKEW_MAP), index, pair) {
        g_autofree char *key = skew_encode(json_array_get(pair, 0));
        json_object_set(locations, key, json_array_get(pair, 1));
    }
    json_object_set(info, SKEW_MAP, locations);
}

Stored *hive_stored(RecordKind kind, const char *name, json_t *wire)
{
    hive_descriptor_from_wire(json_object_get(wire, "storageDescriptor"));
    record_drop_unknown(kind, wire);
    Stored *stored = stored_new(kind, name, wire);
    const char *altered = record_parameter(stored->record, DDL_TIME);
    stored->changed =
        MAX(record_get_time(stored->record, "createTime"), altered ? g_ascii_strtoll(altered, NULL, 10) : 0);
    return stored;
}

json_t *hive_record(RecordKind kind, json_t *wire, GError **error)
{
    g_autofree char *name = g_strdup(json_get_text(wire, kind == RECORD_DATABASE ? "db" : "object"));
    g_autoptr(Stored) stored = hive_stored(kind, name ? name : "", wire);
    return stored_check(stored, error) ? json_incref(stored->record) : NULL;
}

void hive_keep_known(json_t *record, const char *key, const ThriftSpec *words)
{
    if (thrift_word_value(words, json_get_text(record, key)) == 0)
        json_object_del(record, key);
}

const json_t *hive_find_column(const json_t *columns, const char *name)
{
    json_t *item;
    size_t index;

    json_array_foreach (columns, index, item)
        if (name && g_ascii_strcasecmp(json_get_text(item, "name"), name) == 0)
            return item;
    return NULL;
}

static json_t *without(const json_t *object, const char *key)
{
    json_t *copy = json_copy((json_t *)object);
    json_object_del(copy, key);
    return copy;
}

bool hive_list_has(const json_t *list, const json_t *item, const char *ignored)
{
    g_autoptr(json_t) wanted = without(item, ignored);

    for (size_t i = 0; i < json_array_size(list); i++) {
        /* The first test spares a copy of each of thousands of columns' statistics. */
        if (!hive_same(json_array_get(list, i), item, "column"))
            continue;
        g_autoptr(json_t) candidate = without(json_array_get(list, i), ignored);
        if (json_equal(candidate, wanted))
            return true;
    }
    return false;
}

/* The innermost key whose value `stored` does not have, or NULL. */
static const char *first_loss(const json_t *written, const json_t *stored, const char *const *ignored)
{
    const char *key;
    json_t *value;

    json_object_foreach ((json_t *)written, key, value) {
        const json_t *kept = json_object_get(stored, key);
        if ((ignored && g_strv_contains(ignored, key)) || json_same(value, kept))
            continue;
        const char *lost = json_is_object(value) ? first_loss(value, kept, NULL) : key;
        if (lost)
            return lost;
    }
    return NULL;
}

bool hive_check_kept(const json_t *written, const json_t *stored, GError **error)
{
    static const char *const apart[] = {"createTime", "constraints", "columnStatistics", "grants", NULL};
    const char *lost = first_loss(written, stored, apart);
    return !lost || error_fail(error, EINVAL,
                               "the metastore changed '%s' while storing it, so it is not stored (does its "
                               "database hold this text? check -o charset=)",
                               lost);
}
