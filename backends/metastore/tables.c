#include "backends/metastore/constraints.h"
#include "backends/metastore/grants.h"
#include "backends/metastore/location.h"
#include "backends/metastore/statistics.h"
#include "backends/metastore/structs.h"

#include <string.h>

enum { INSERT_ONLY_TABLES = 2 };

static const ThriftSpec tables = {.type = THRIFT_LIST, .item = &hive_table};

static const Method get_tables_req = {
    "get_table_objects_by_name_req",
    &THRIFT_STRUCT_OF(
        RPC_DB(1), THRIFT_FIELD(2, "names", thrift_texts),
        THRIFT_FIELD(3, "client",
                     THRIFT_STRUCT_OF(THRIFT_FIELD(1, "capabilities", THRIFT_LIST_OF(thrift_i32)))),
        RPC_CATALOG(4)),
    .in_request = true,
    .result = &THRIFT_STRUCT_OF(THRIFT_FIELD(1, "tables", tables)),
    .errors = {EIO, EIO, ENOENT},
};

/* For servers before Hive 2.3. */
static const Method get_tables = {
    "get_table_objects_by_name",
    &THRIFT_STRUCT_OF(RPC_PATH(1), THRIFT_FIELD(2, "names", thrift_texts)),
    .result = &tables,
    .errors = {EIO, EIO, ENOENT},
};

static const Method create_table = {
    "create_table_with_environment_context",
    &THRIFT_STRUCT_OF(THRIFT_FIELD(1, "table", hive_table), THRIFT_FIELD(2, "context", hive_context)),
    .errors = {EEXIST, EINVAL, EINVAL, ENOENT},
    .writes = true,
};

static const Method alter_table = {
    "alter_table_with_environment_context",
    &THRIFT_STRUCT_OF(RPC_PATH(1), RPC_OBJECT(2), THRIFT_FIELD(3, "table", hive_table),
                      THRIFT_FIELD(4, "context", hive_context)),
    .errors = {EINVAL, EINVAL},
    .writes = true,
};

static const Method drop_table = {
    "drop_table",
    &THRIFT_STRUCT_OF(RPC_PATH(1), RPC_OBJECT(2), THRIFT_ALWAYS(3, "deleteData", thrift_bool)),
    .errors = {ENOENT},
    .writes = true,
};

/* A new array of decoded tables. */
static json_t *fetch(Metastore *store, const Call *call, const Name *database, json_t *names, GError **error)
{
    json_t *arguments = json_pack("{sO}", "names", names);
    GError *failure = NULL;

    /* Hive 3 hides insert-only tables from a client that does not claim to know them. */
    if (store->catalog)
        json_object_set_new(arguments, "client", json_pack("{s[i]}", "capabilities", INSERT_ONLY_TABLES));
    g_autoptr(json_t) reply = rpc_get(store, call, &get_tables_req, database, arguments, &failure);
    if (reply)
        return json_is_object(reply) ? json_incref(json_ensure_array(reply, "tables")) : json_array();
    if (!rpc_forgive(failure, ENOSYS, error))
        return NULL;
    return rpc_get(store, call, &get_tables, database, json_pack("{sO}", "names", names), error);
}

json_t *metastore_table(Metastore *store, const Call *call, const Name *name, GError **error)
{
    g_autoptr(json_t) names = json_pack("[s]", name->object);
    g_autoptr(json_t) found = fetch(store, call, name, names, error);

    if (found && json_array_size(found) == 0)
        error_set(error, ENOENT, "there is no table '%s.%s'", name->database, name->object);
    return json_array_size(found) > 0 ? hive_record(RECORD_TABLE, json_array_get(found, 0), error) : NULL;
}

typedef struct Reading {
    Metastore *store;
    const char *database;
    json_t *tables; /* each task edits its own item */
    Stored **stored;
} Reading;

static bool is_about_one_table(const GError *failure)
{
    return error_is(failure, EIO) || error_is(failure, EACCES);
}

static bool complete_table(const Call *call, size_t index, void *data, GError **error)
{
    Reading *reading = data;
    json_t *wire = json_array_get(reading->tables, index);
    g_autofree char *table = g_strdup(json_get_text(wire, "object"));
    const Name name = name_table(reading->database, table);
    GError *failure = NULL;

    if (!table)
        return error_fail(error, EPROTO, "the metastore gave a table without a name");
    if (constraints_read(reading->store, call, &name, wire, &failure) &&
        statistics_read_table(reading->store, call, &name, wire, &failure) &&
        grants_read(reading->store, call, &name, wire, &failure))
        reading->stored[index] = hive_stored(RECORD_TABLE, table, wire);
    else if (is_about_one_table(failure))
        reading->stored[index] = stored_new_broken(table, g_steal_pointer(&failure));
    return rpc_forgive(failure, ENOENT, error);
}

static bool read_tables(Metastore *store, const Call *call, const Name *database, json_t *names,
                        GPtrArray *found, GError **error);

/* One table that the server cannot give fails its whole batch, and must not hide the others. */
static bool read_singly(Metastore *store, const Call *call, const Name *database, json_t *names,
                        GPtrArray *found, GError **error)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        g_autoptr(json_t) one = json_pack("[O]", json_array_get(names, i));
        if (!read_tables(store, call, database, one, found, error))
            return false;
    }
    return true;
}

static bool read_tables(Metastore *store, const Call *call, const Name *database, json_t *names,
                        GPtrArray *found, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_t) fetched = fetch(store, call, database, names, &failure);

    if (is_about_one_table(failure) && json_array_size(names) > 1)
        return read_singly(store, call, database, names, found, error);
    if (is_about_one_table(failure))
        g_ptr_array_add(
            found, stored_new_broken(json_string_value(json_array_get(names, 0)), g_steal_pointer(&failure)));
    if (!fetched)
        return rpc_forgive(g_steal_pointer(&failure), ENOENT, error);

    size_t count = json_array_size(fetched);
    g_autofree Stored **stored = g_new0(Stored *, count + 1);
    Reading reading = {.store = store, .database = database->database, .tables = fetched, .stored = stored};
    bool complete = call_parallel(call, count, store->base.traits.width, complete_table, &reading, error);
    for (size_t i = 0; i < count; i++)
        if (stored[i])
            g_ptr_array_add(found, stored[i]);
    return complete;
}

static json_t *arguments_for(const Metastore *store, const Name *name, const json_t *record)
{
    json_t *wire = rpc_scoped(store, name, record);
    json_object_set_new(wire, "storageDescriptor",
                        hive_descriptor_to_wire(json_object_get(record, "storageDescriptor")));
    return json_pack("{soso}", "table", wire, "context", hive_keep_statistics());
}

/* `old`, unless NULL, lets a server that can do so check that an Iceberg pointer has not moved meanwhile. */
static bool alter(Metastore *store, const Call *call, const Name *name, const json_t *record,
                  const json_t *old, GError **error)
{
    json_t *arguments = arguments_for(store, name, record);
    json_t *properties = json_object_get(json_object_get(arguments, "context"), "properties");
    const char *pointer = record_parameter(old, "metadata_location");

    if (pointer && record_parameter(record, "metadata_location")) {
        json_set_text(properties, "expected_parameter_key", "metadata_location");
        json_set_text(properties, "expected_parameter_value", pointer);
    }
    if (rpc_do(store, call, &alter_table, name, arguments, error))
        return true;
    if (error && strstr((*error)->message, "The table has been modified"))
        (*error)->code = ESTALE;
    return location_explain(hive_location(record), error);
}

/* Servers may turn a new managed table into an ACID one, or flag it for purging. They leave a new external
 * one alone, and an alter too, so every table starts as an external one. */
static bool create(Metastore *store, const Call *call, const Name *name, const json_t *record, GError **error)
{
    g_autoptr(json_t) first = json_deep_copy(record);
    json_t *parameters = json_ensure_object(first, "parameters");
    const char *type = json_get_text(record, "tableType");

    if (g_strcmp0(type, "MANAGED_TABLE") == 0) {
        json_set_text(first, "tableType", "EXTERNAL_TABLE");
        json_set_text(parameters, "EXTERNAL", "TRUE");
    }
    /* Before Hive 4 only this keeps the server from listing the files. It takes the parameter out again. */
    if (metastore_major(store) < 4 && !json_object_get(record, "partitionKeys") &&
        g_strcmp0(type, "VIRTUAL_VIEW") != 0)
        json_set_text(parameters, "DO_NOT_UPDATE_STATS", "true");
    return rpc_do(store, call, &create_table, name, arguments_for(store, name, first), error) ||
           location_explain(hive_location(record), error);
}

static bool drop(Metastore *store, const Call *call, const Name *name, GError **error)
{
    return rpc_do(store, call, &drop_table, name, NULL, error);
}

/* Checks what was stored, and puts `old` back if the server has damaged it. */
static bool settle(Metastore *store, const Call *call, const Name *name, const json_t *record,
                   const json_t *old, GError **error)
{
    g_autoptr(json_t) stored = metastore_table(store, call, name, error);

    if (stored && !old &&
        !(hive_same(stored, record, "parameters") && hive_check_kept(record, stored, NULL))) {
        g_clear_pointer(&stored, json_decref);
        if (alter(store, call, name, record, NULL, error))
            stored = metastore_table(store, call, name, error);
    }
    /* An engine may have committed since. Its pointer must not be taken for damage. */
    if (stored && (g_strcmp0(record_parameter(stored, DDL_TIME), record_parameter(record, DDL_TIME)) != 0 ||
                   g_strcmp0(record_parameter(stored, "previous_metadata_location"),
                             record_parameter(record, "previous_metadata_location")) != 0))
        return true;
    if (stored && hive_check_kept(record, stored, error))
        return true;
    if (!old)
        drop(store, call, name, NULL);
    else if (stored)
        alter(store, call, name, old, record, NULL);
    return false;
}

/* Constraints point at the column list, which an alter replaces, so they are off meanwhile. */
static bool replace(Metastore *store, const Call *call, const Name *name, const json_t *record,
                    const json_t *old, GError **error)
{
    const Call patient = {.timeout_ms = call->timeout_ms};
    bool same_columns = json_same(hive_columns(record), hive_columns(old));

    if (same_columns && hive_same(record, old, "constraints"))
        return alter(store, call, name, record, old, error) && settle(store, call, name, record, old, error);

    g_autoptr(json_t) referring = NULL;
    bool replaced =
        constraints_release(store, &patient, name, same_columns ? record : NULL, &referring, error) &&
        alter(store, &patient, name, record, old, error) && settle(store, &patient, name, record, old, error);
    return constraints_write(store, &patient, name, replaced ? record : old, referring,
                             replaced ? error : NULL) &&
           replaced;
}

static bool put_table(Metastore *store, const Call *call, const Name *name, const json_t *record,
                      const json_t *old, GError **error)
{
    bool analyzed = false;

    if (old ? !replace(store, call, name, record, old, error)
            : !create(store, call, name, record, error) || !settle(store, call, name, record, NULL, error))
        return false;
    if (!old && json_object_get(record, "constraints") &&
        !constraints_write(store, call, name, record, NULL, error))
        return false;
    if ((json_object_get(record, "columnStatistics") || json_object_get(old, "columnStatistics")) &&
        !statistics_write_table(store, call, name, record, &analyzed, error))
        return false;
    /* Storing statistics makes the server declare them accurate, in a parameter. */
    if (analyzed && !alter(store, call, name, record, record, error))
        return false;
    return grants_write(store, call, name, NULL, json_object_get(old, "grants"),
                        json_object_get(record, "grants"), error);
}

const RecordOps metastore_tables = {
    .read = read_tables, .adapt = metastore_adapt_table, .put = put_table, .drop = drop};
