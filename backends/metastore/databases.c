#include "backends/metastore/grants.h"
#include "backends/metastore/location.h"
#include "backends/metastore/structs.h"

#include <string.h>

static const ThriftSpec database_type = {THRIFT_WORDS("NATIVE", "REMOTE")};

/* No owner is sent as an empty one. Hive 4 would fill one in, and cannot alter a database that has none. */
static const ThriftSpec database = {THRIFT_MEMBERS(
    RPC_DB(1), THRIFT_FIELD(2, "description", thrift_text), THRIFT_FIELD(3, "locationUri", thrift_text),
    THRIFT_ALWAYS(4, "parameters", thrift_text_map), THRIFT_ALWAYS(6, "owner", thrift_text),
    THRIFT_ALWAYS(7, "ownerType", hive_principal_type), RPC_CATALOG(8),
    THRIFT_FIELD(9, "createTime", hive_time), THRIFT_FIELD(10, "managedLocationUri", thrift_text),
    THRIFT_ALWAYS(11, "databaseType", database_type), THRIFT_FIELD(12, "connectorName", thrift_text),
    THRIFT_FIELD(13, "remoteDatabase", thrift_text))};

static const Method get_database = {"get_database", &THRIFT_STRUCT_OF(RPC_PATH(1)), .result = &database,
                                    .errors = {ENOENT}};

/* Without the capability, Hive 4 reports another location for a database in its warehouse. */
static const Method get_database_req = {
    "get_database_req",
    &THRIFT_STRUCT_OF(RPC_DB(1), RPC_CATALOG(2), THRIFT_FIELD(3, "capabilities", thrift_texts)),
    .in_request = true,
    .result = &database,
    .errors = {ENOENT},
};

static const Method create_database = {"create_database", &database, .in_request = true,
                                       .errors = {EEXIST, EINVAL, EINVAL}, .writes = true};

static const Method alter_database = {
    "alter_database",
    &THRIFT_STRUCT_OF(RPC_PATH(1), THRIFT_FIELD(2, "database", database)),
    .errors = {EINVAL, ENOENT},
    .writes = true,
};

static const Method drop_database = {
    "drop_database",
    &THRIFT_STRUCT_OF(RPC_PATH(1), THRIFT_ALWAYS(2, "deleteData", thrift_bool),
                      THRIFT_ALWAYS(3, "cascade", thrift_bool)),
    .errors = {ENOENT, ENOTEMPTY, EINVAL},
    .writes = true,
};

/* Vendors' builds of Hive 3 have the newer call too, and need it. */
static json_t *fetch(Metastore *store, const Call *call, const Name *name, GError **error)
{
    GError *failure = NULL;
    json_t *wire = NULL;

    if (store->catalog)
        wire = rpc_get(store, call, &get_database_req, name,
                       json_pack("{s[s]}", "capabilities", "MANAGE_RAW_METADATA"), &failure);
    if (wire || !rpc_forgive(failure, ENOSYS, error))
        return wire;
    return rpc_get(store, call, &get_database, name, NULL, error);
}

json_t *metastore_database(Metastore *store, const Call *call, const Name *name, GError **error)
{
    g_autoptr(json_t) wire = fetch(store, call, name, error);
    return wire ? hive_record(RECORD_DATABASE, wire, error) : NULL;
}

static bool read_databases(Metastore *store, const Call *call, const Name *parent G_GNUC_UNUSED,
                           json_t *names, GPtrArray *found, GError **error)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        const Name name = name_database(json_string_value(json_array_get(names, i)));
        GError *failure = NULL;
        g_autoptr(json_t) wire = fetch(store, call, &name, &failure);

        if (wire && grants_read(store, call, &name, wire, &failure))
            g_ptr_array_add(found, hive_stored(RECORD_DATABASE, name.database, wire));
        else if (error_is(failure, EACCES))
            g_ptr_array_add(found, stored_new_broken(name.database, failure));
        else if (!rpc_forgive(failure, ENOENT, error))
            return false;
    }
    return true;
}

/* Whether an alter would leave this field as it is in `old`. */
static bool is_stuck(const Metastore *store, const json_t *record, const json_t *old, const char *key)
{
    if (hive_same(record, old, key))
        return false;
    if (g_str_equal(key, "description") || g_str_equal(key, "locationUri"))
        return metastore_major(store) < 3 || !json_object_get(record, key);
    return metastore_major(store) >= 4 &&
           !(g_str_equal(key, "managedLocationUri") && json_object_get(record, key));
}

static const char *const sticky[] = {"description",  "locationUri",   "managedLocationUri",
                                     "databaseType", "connectorName", "remoteDatabase"};

static bool needs_recreating(const Metastore *store, const json_t *record, const json_t *old)
{
    for (size_t i = 0; i < G_N_ELEMENTS(sticky); i++)
        if (is_stuck(store, record, old, sticky[i]))
            return true;
    return false;
}

/* Whether dropping the database and creating it again would lose nothing. */
static bool is_bare(Metastore *store, const Call *call, const Name *name, bool *bare, GError **error)
{
    g_autoptr(json_t) tables = metastore_names(store, call, name->database, error);
    g_autoptr(json_t) functions = tables ? metastore_function_names(store, call, name, error) : NULL;
    g_autoptr(json_t) grants = functions ? grants_list(store, call, name, error) : NULL;

    *bare = json_array_size(tables) + json_array_size(functions) + json_array_size(grants) == 0 &&
            !g_str_equal(name->database, "default");
    return grants != NULL;
}

static bool keep_what_is_stuck(Metastore *store, const Call *call, const Name *name, json_t *record,
                               const json_t *old, GError **error)
{
    bool bare = false;

    if (!is_bare(store, call, name, &bare, error))
        return false;
    for (size_t i = 0; !bare && i < G_N_ELEMENTS(sticky); i++) {
        if (!is_stuck(store, record, old, sticky[i]))
            continue;
        if (g_str_equal(sticky[i], "locationUri"))
            g_message("database '%s' keeps its location %s: Hive 2 can change it only while the database is "
                      "empty, so write database.json first",
                      name->database, json_get_text(old, sticky[i]));
        json_object_del(record, sticky[i]);
        json_set_text(record, sticky[i], json_get_text(old, sticky[i]));
    }
    return true;
}

static bool adapt_database(Metastore *store, const Call *call, const Name *name, json_t *record,
                           const json_t *old, GError **error)
{
    g_autofree char *usual = g_strdup_printf("%s/%s.db", store->warehouse, name->database);
    const char *location = json_get_text(old, "locationUri");
    const char *description = json_get_text(record, "description");

    hive_keep_known(record, "ownerType", &hive_principal_type);
    hive_keep_known(record, "databaseType", &database_type);
    if (description && !description[strspn(description, " \t\r\n")])
        json_object_del(record, "description");
    if (!json_object_get(record, "locationUri"))
        json_set_text(record, "locationUri", location ? location : usual);
    if ((!hive_same(record, old, "locationUri") && !location_adapt(store, record, "locationUri", error)) ||
        (metastore_major(store) >= 4 && !location_adapt(store, record, "managedLocationUri", error)))
        return false;
    if (old && needs_recreating(store, record, old) &&
        !keep_what_is_stuck(store, call, name, record, old, error))
        return false;
    return grants_adapt(store, call, record, error);
}

static bool alter(Metastore *store, const Call *call, const Name *name, const json_t *record, GError **error)
{
    return rpc_do(store, call, &alter_database, name,
                  json_pack("{so}", "database", rpc_scoped(store, name, record)), error);
}

static bool create(Metastore *store, const Call *call, const Name *name, const json_t *record, GError **error)
{
    /* Hive 4 refuses to create a database whose managed directory exists. */
    json_t *first = json_copy((json_t *)record);
    json_object_del(first, "managedLocationUri");
    if (!rpc_do(store, call, &create_database, name, first, error))
        return location_explain(json_get_text(record, "locationUri"), error);
    return !json_object_get(record, "managedLocationUri") || alter(store, call, name, record, error);
}

/* Changes a database from `old` to `record`; NULL stands for none. */
static bool change(Metastore *store, const Call *call, const Name *name, const json_t *record,
                   const json_t *old, GError **error)
{
    const Call patient = {.timeout_ms = call->timeout_ms};

    if (!old)
        return create(store, call, name, record, error);
    if (record && !needs_recreating(store, record, old))
        return alter(store, call, name, record, error);
    /* Stopping between the two would leave no database. */
    if (!rpc_do(store, &patient, &drop_database, name, NULL, error))
        return false;
    if (!record || create(store, &patient, name, record, error))
        return true;
    create(store, &patient, name, old, NULL);
    return false;
}

static bool put_database(Metastore *store, const Call *call, const Name *name, const json_t *record,
                         const json_t *old, GError **error)
{
    if (!change(store, call, name, record, old, error))
        return false;
    g_autoptr(json_t) stored = metastore_database(store, call, name, error);
    if (!stored)
        return false;
    if (hive_check_kept(record, stored, error))
        return grants_write(store, call, name, NULL, json_object_get(old, "grants"),
                            json_object_get(record, "grants"), error);
    if (!change(store, call, name, old, stored, NULL) && old)
        alter(store, call, name, old, NULL);
    return false;
}

/* Cascading would also take a table that has appeared meanwhile. */
static bool drop(Metastore *store, const Call *call, const Name *name, GError **error)
{
    g_autoptr(json_t) functions = metastore_function_names(store, call, name, error);

    if (g_str_equal(name->database, "default") && !store->other_catalog && functions)
        return error_fail(error, EPERM, "a metastore does not drop its database 'default'");
    for (size_t i = 0; i < json_array_size(functions); i++) {
        const Name function = name_function(name->database, json_string_value(json_array_get(functions, i)));
        if (!metastore_functions.drop(store, call, &function, error))
            return false;
    }
    return functions && rpc_do(store, call, &drop_database, name, NULL, error);
}

const RecordOps metastore_databases = {
    .read = read_databases, .adapt = adapt_database, .put = put_database, .drop = drop};
