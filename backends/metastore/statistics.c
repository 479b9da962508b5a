#include "backends/metastore/statistics.h"

#include "backends/metastore/statistics_entry.h"
#include "backends/metastore/structs.h"
#include "backends/model/statistics.h"

#define FIELD_NAME "columnStatistics"
#define TEXT(id, name) THRIFT_FIELD(id, name, thrift_text)
#define COLUMNS(id) THRIFT_FIELD(id, "columns", thrift_texts)

static const ThriftSpec entries = {.type = THRIFT_LIST, .item = &statistics_entry_spec};

static const ThriftSpec subject = {
    THRIFT_MEMBERS(THRIFT_ALWAYS(1, "isTable", thrift_bool), RPC_DB(2), RPC_OBJECT(3), TEXT(4, "partition"),
                   THRIFT_FIELD(5, "lastAnalyzedTime", thrift_i64), RPC_CATALOG(6))};

static const ThriftSpec statistics = {THRIFT_MEMBERS(THRIFT_FIELD(1, "subject", subject),
                                                     THRIFT_FIELD(2, "entries", entries), TEXT(4, "engine"))};

static const ThriftSpec table_column = {
    THRIFT_MEMBERS(RPC_PATH(1), RPC_OBJECT(2), TEXT(3, "column"), TEXT(4, "engine"))};
static const ThriftSpec partition_column = {
    THRIFT_MEMBERS(RPC_PATH(1), RPC_OBJECT(2), TEXT(3, "partition"), TEXT(4, "column"), TEXT(5, "engine"))};

static const Method get_of_table = {
    "get_table_statistics_req",
    &THRIFT_STRUCT_OF(RPC_DB(1), RPC_OBJECT(2), COLUMNS(3), RPC_CATALOG(4), TEXT(6, "engine")),
    .in_request = true,
    .result = &THRIFT_STRUCT_OF(THRIFT_FIELD(1, "entries", entries)),
    .errors = {ENOENT},
};

static const Method get_of_partitions = {
    "get_partitions_statistics_req",
    &THRIFT_STRUCT_OF(RPC_DB(1), RPC_OBJECT(2), COLUMNS(3), THRIFT_FIELD(4, "partitions", thrift_texts),
                      RPC_CATALOG(5), TEXT(7, "engine")),
    .in_request = true,
    .result = &THRIFT_STRUCT_OF(THRIFT_FIELD(1, "entries", THRIFT_MAP_OF(thrift_text, entries))),
    .errors = {ENOENT},
};

/* Each is a table's call, and then a partition's. */
static const Method get_column[] = {
    {"get_table_column_statistics", &table_column, .result = &statistics, .errors = {ENOENT}},
    {"get_partition_column_statistics", &partition_column, .result = &statistics, .errors = {ENOENT}},
};
static const Method delete_column[] = {
    {"delete_table_column_statistics", &table_column, .errors = {ENOENT}, .writes = true},
    {"delete_partition_column_statistics", &partition_column, .errors = {ENOENT}, .writes = true},
};
static const Method update[] = {
    {"update_table_column_statistics", &statistics, .in_request = true,
     .errors = {ENOENT, EINVAL, EINVAL, EINVAL}, .writes = true},
    {"update_partition_column_statistics", &statistics, .in_request = true,
     .errors = {ENOENT, EINVAL, EINVAL, EINVAL}, .writes = true},
};

/* A new entry: what comes back of this one after a trip through the server's structure; or NULL. */
static json_t *round_trip(const json_t *entry)
{
    g_autoptr(json_t) sent = statistics_entry_to_wire(entry, NULL);
    g_autoptr(GString) bytes = g_string_new(NULL);

    if (!sent || !thrift_encode(bytes, &statistics_entry_spec, sent, NULL))
        return NULL;
    ThriftReader reader = thrift_reader_over(bytes->str, bytes->len);
    g_autoptr(json_t) received = thrift_decode(&reader, &statistics_entry_spec);
    json_t *result = thrift_reader_finish(&reader, NULL) ? statistics_entry_from_wire(received) : NULL;
    json_object_set(result, "lastAnalyzedTime", json_object_get(entry, "lastAnalyzedTime"));
    return result;
}

void statistics_adapt(const Metastore *store, json_t *record, bool is_table)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(json_t) kept = json_array();
    json_t *entry;
    size_t index;

    json_array_foreach (json_object_get(record, FIELD_NAME), index, entry) {
        const char *column = json_get_text(entry, "column");
        const char *kind = statistics_kind(json_get_text(entry, "type"), metastore_major(store));
        if (!json_object_get(entry, "engine") && g_strcmp0(kind, json_get_text(entry, "kind")) == 0 &&
            (!is_table || hive_find_column(hive_columns(record), column)) &&
            g_hash_table_add(seen, g_utf8_strdown(column, -1)))
            json_array_append_new(kept, round_trip(entry));
    }
    if (json_object_get(record, FIELD_NAME))
        json_object_set(record, FIELD_NAME, kept);
}

static json_t *column_arguments(const char *partition, const char *column)
{
    return json_pack("{ss*ssss}", "partition", partition, "column", column, "engine", "hive");
}

/* Only the call for one column tells when it was analyzed. */
static bool add_time(Metastore *store, const Call *call, const Name *name, const char *partition,
                     json_t *entry, GError **error)
{
    GError *failure = NULL;
    g_autoptr(json_t) reply = rpc_get(store, call, &get_column[partition != NULL], name,
                                      column_arguments(partition, json_get_text(entry, "column")), &failure);
    json_object_set(entry, "lastAnalyzedTime",
                    json_object_get(json_object_get(reply, "subject"), "lastAnalyzedTime"));
    return rpc_forgive(failure, ENOENT, error);
}

/* A new canonical list, which may be empty. */
static json_t *convert(Metastore *store, const Call *call, const Name *name, const char *partition,
                       const json_t *wire, bool with_times, GError **error)
{
    g_autoptr(json_t) list = json_array();
    json_t *canonical = NULL;

    for (size_t i = 0; i < json_array_size(wire); i++) {
        json_t *entry = statistics_entry_from_wire(json_array_get(wire, i));
        if (json_array_append_new(list, entry) != 0 || !json_object_get(entry, "column")) {
            error_set(error, EIO, "the metastore gave statistics of a kind that is not known");
            return NULL;
        }
        if (with_times && !add_time(store, call, name, partition, entry, error))
            return NULL;
    }
    if (!record_normalize_field(schema_find("table." FIELD_NAME), list, &canonical, error))
        return NULL;
    return canonical ? canonical : json_array();
}

static json_t *ask_for_columns(const json_t *table)
{
    json_t *names = json_array();
    for (size_t i = 0; i < json_array_size(hive_columns(table)); i++)
        json_array_append(names, json_object_get(json_array_get(hive_columns(table), i), "name"));
    return json_pack("{soss}", "columns", names, "engine", "hive");
}

static json_t *read_table(Metastore *store, const Call *call, const Name *name, const json_t *table,
                          bool with_times, GError **error)
{
    if (json_array_size(hive_columns(table)) == 0)
        return json_array();
    g_autoptr(json_t) reply = rpc_get(store, call, &get_of_table, name, ask_for_columns(table), error);
    return reply ? convert(store, call, name, NULL, json_object_get(reply, "entries"), with_times, error)
                 : NULL;
}

bool statistics_read_table(Metastore *store, const Call *call, const Name *name, json_t *table,
                           GError **error)
{
    return json_object_set_new(table, FIELD_NAME, read_table(store, call, name, table, true, error)) == 0;
}

json_t *statistics_read_partitions(Metastore *store, const Call *call, const Name *name, const json_t *table,
                                   json_t *partitions, bool with_times, GError **error)
{
    g_autoptr(json_t) lists = json_object();
    const char *partition;
    json_t *wire;

    if (!store->with_partition_statistics || !hive_columns(table))
        return g_steal_pointer(&lists);
    json_t *arguments = ask_for_columns(table);
    json_object_set(arguments, "partitions", partitions);
    g_autoptr(json_t) reply = rpc_get(store, call, &get_of_partitions, name, arguments, error);
    json_object_foreach (json_object_get(reply, "entries"), partition, wire)
        if (json_object_set_new(lists, partition,
                                convert(store, call, name, partition, wire, with_times, error)) != 0)
            return NULL;
    return reply ? g_steal_pointer(&lists) : NULL;
}

/* An update keeps a bound that the new entry lacks, so one that differs is deleted first. */
bool statistics_write(Metastore *store, const Call *call, const Name *name, const char *partition,
                      const json_t *old, const json_t *wanted, bool *changed, GError **error)
{
    g_autoptr(json_t) fresh = json_array();
    json_t *entry;
    size_t index;

    json_array_foreach (old, index, entry) {
        if (hive_list_has(wanted, entry, "lastAnalyzedTime"))
            continue;
        *changed = true;
        if (!rpc_do(store, call, &delete_column[partition != NULL], name,
                    column_arguments(partition, json_get_text(entry, "column")), error))
            return false;
    }
    json_array_foreach (wanted, index, entry)
        if (!hive_list_has(old, entry, "lastAnalyzedTime") &&
            json_array_append_new(fresh, statistics_entry_to_wire(entry, error)) != 0)
            return false;
    if (json_array_size(fresh) == 0)
        return true;

    g_autoptr(json_t) about = json_pack("{sbss*sI}", "isTable", !partition, "partition", partition,
                                        "lastAnalyzedTime", (json_int_t)(g_get_real_time() / G_USEC_PER_SEC));
    *changed = true;
    return rpc_do(
        store, call, &update[partition != NULL], name,
        json_pack("{sosOss}", "subject", rpc_scoped(store, name, about), "entries", fresh, "engine", "hive"),
        error);
}

bool statistics_write_table(Metastore *store, const Call *call, const Name *name, const json_t *record,
                            bool *changed, GError **error)
{
    g_autoptr(json_t) old = read_table(store, call, name, record, false, error);
    return old && statistics_write(store, call, name, NULL, old, json_object_get(record, FIELD_NAME), changed,
                                   error);
}
