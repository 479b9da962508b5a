#include "backends/metastore/structs.h"

#include <string.h>

static const ThriftSpec function_type = {THRIFT_WORDS("JAVA")};
static const ThriftSpec resource_type = {THRIFT_WORDS("JAR", "FILE", "ARCHIVE")};

static const ThriftSpec resource = {
    THRIFT_MEMBERS(THRIFT_ALWAYS(1, "resourceType", resource_type), THRIFT_ALWAYS(2, "uri", thrift_text))};

/* No owner is sent as an empty one, or the server would fill one in. */
static const ThriftSpec function = {
    THRIFT_MEMBERS(RPC_OBJECT(1), RPC_DB(2), THRIFT_FIELD(3, "className", thrift_text),
                   THRIFT_ALWAYS(4, "owner", thrift_text), THRIFT_ALWAYS(5, "ownerType", hive_principal_type),
                   THRIFT_ALWAYS(6, "createTime", hive_time), THRIFT_ALWAYS(7, "functionType", function_type),
                   THRIFT_ALWAYS(8, "resourceUris", THRIFT_LIST_OF(resource)), RPC_CATALOG(9))};

static const ThriftSpec by_name = {THRIFT_MEMBERS(RPC_PATH(1), RPC_OBJECT(2))};

static const Method get_functions = {"get_functions",
                                     &THRIFT_STRUCT_OF(RPC_PATH(1), THRIFT_FIELD(2, "pattern", thrift_text)),
                                     .result = &thrift_texts};
static const Method get_function = {"get_function", &by_name, .result = &function, .errors = {EIO, ENOENT}};
static const Method drop_function = {"drop_function", &by_name, .errors = {ENOENT}, .writes = true};
static const Method create_function = {"create_function", &function, .in_request = true,
                                       .errors = {EEXIST, EINVAL, EINVAL, ENOENT}, .writes = true};

static const Method alter_function = {
    "alter_function",
    &THRIFT_STRUCT_OF(RPC_PATH(1), RPC_OBJECT(2), THRIFT_FIELD(3, "function", function)),
    .errors = {EINVAL, EINVAL},
    .writes = true,
};

json_t *metastore_function_names(Metastore *store, const Call *call, const Name *database, GError **error)
{
    return rpc_get(store, call, &get_functions, database, json_pack("{ss}", "pattern", "*"), error);
}

static bool read_functions(Metastore *store, const Call *call, const Name *parent, json_t *names,
                           GPtrArray *found, GError **error)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        const Name name = name_function(parent->database, json_string_value(json_array_get(names, i)));
        GError *failure = NULL;
        g_autoptr(json_t) wire = rpc_get(store, call, &get_function, &name, NULL, &failure);

        /* Hive 2 wraps "no such object" in its exception for everything else. */
        if (error_is(failure, EIO) && strstr(failure->message, "NoSuchObjectException"))
            failure->code = ENOENT;
        if (!rpc_forgive(failure, ENOENT, error))
            return false;
        if (wire)
            g_ptr_array_add(found, hive_stored(RECORD_FUNCTION, name.object, wire));
    }
    return true;
}

static bool adapt_function(Metastore *store G_GNUC_UNUSED, const Call *call G_GNUC_UNUSED,
                           const Name *name G_GNUC_UNUSED, json_t *record, const json_t *old G_GNUC_UNUSED,
                           GError **error)
{
    g_autoptr(GString) trial = g_string_new(NULL);

    hive_keep_known(record, "ownerType", &hive_principal_type);
    hive_keep_known(record, "functionType", &function_type);
    return thrift_encode(trial, &THRIFT_LIST_OF(resource), json_object_get(record, "resourceUris"), error);
}

static bool alter(Metastore *store, const Call *call, const Name *name, const json_t *record, GError **error)
{
    return rpc_do(store, call, &alter_function, name,
                  json_pack("{so}", "function", rpc_scoped(store, name, record)), error);
}

static bool create(Metastore *store, const Call *call, const Name *name, const json_t *record, GError **error)
{
    return rpc_do(store, call, &create_function, name, json_copy((json_t *)record), error);
}

static bool drop(Metastore *store, const Call *call, const Name *name, GError **error)
{
    return rpc_do(store, call, &drop_function, name, NULL, error);
}

static bool put_function(Metastore *store, const Call *call, const Name *name, const json_t *record,
                         const json_t *old, GError **error)
{
    const Call patient = {.timeout_ms = call->timeout_ms};

    if (!old)
        return create(store, call, name, record, error);
    if (hive_same(record, old, "resourceUris"))
        return alter(store, call, name, record, error);
    /* An alter leaves the resources as they were. Stopping halfway here would leave no function. */
    if (!drop(store, &patient, name, error))
        return false;
    if (create(store, &patient, name, record, error))
        return true;
    create(store, &patient, name, old, NULL);
    return false;
}

const RecordOps metastore_functions = {
    .read = read_functions, .adapt = adapt_function, .put = put_function, .drop = drop};
