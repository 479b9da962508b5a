/* What databases, tables and functions have in common: the operations of catalog.h, over their RecordOps. */
#include "backends/metastore/rpc.h"

static const Method get_all_databases = {.name = "get_all_databases", .result = &thrift_texts};
static const Method get_databases = {"get_databases", &THRIFT_STRUCT_OF(RPC_PATH(1)),
                                     .result = &thrift_texts};
static const Method get_all_tables = {"get_all_tables", &THRIFT_STRUCT_OF(RPC_PATH(1)),
                                      .result = &thrift_texts};

static const RecordOps *const kinds[] = {
    [RECORD_DATABASE] = &metastore_databases,
    [RECORD_TABLE] = &metastore_tables,
    [RECORD_FUNCTION] = &metastore_functions,
};

json_t *metastore_names(Metastore *store, const Call *call, const char *database, GError **error)
{
    const Name name = name_database(database);
    if (database)
        return rpc_get(store, call, &get_all_tables, &name, NULL, error);
    return rpc_get(store, call, store->other_catalog ? &get_databases : &get_all_databases, NULL, NULL,
                   error);
}

bool metastore_list(Catalog *catalog, const Call *call, const char *database, GPtrArray *names,
                    GError **error)
{
    Metastore *store = (Metastore *)catalog;
    g_autoptr(json_t) listed = metastore_names(store, call, database, error);
    const Name name = name_database(database);

    for (size_t i = 0; i < json_array_size(listed); i++)
        g_ptr_array_add(names, g_strdup(json_string_value(json_array_get(listed, i))));
    if (!listed || !database || json_array_size(listed) > 0)
        return listed != NULL;

    /* A database that is not there has no tables either. */
    g_autoptr(json_t) record = metastore_database(store, call, &name, error);
    return record != NULL;
}

/* The server folds the case of what it is asked for. And it answers a name that its database cannot even
 * compare with an error, after many retries. */
static bool may_exist(const Metastore *store, RecordKind kind, const char *name)
{
    if (!g_utf8_validate(name, -1, NULL))
        return false;
    g_autofree char *folded = g_strstrip(g_utf8_strdown(name, -1));
    return *name && g_str_equal(folded, name) &&
           limit_check_text(limits_of_name(store->limits, kind), name, NULL);
}

bool metastore_read(Catalog *catalog, const Call *call, RecordKind kind, const char *database,
                    const char *const *names, GPtrArray *found, GError **error)
{
    Metastore *store = (Metastore *)catalog;
    const Name parent = name_database(database);

    if (database && !may_exist(store, RECORD_DATABASE, database))
        return true;
    g_autoptr(json_t) wanted = names ? json_array() : metastore_function_names(store, call, &parent, error);
    for (; names && *names; names++)
        if (may_exist(store, kind, *names))
            json_array_append_new(wanted, json_string(*names));
    return wanted &&
           (json_array_size(wanted) == 0 || kinds[kind]->read(store, call, &parent, wanted, found, error));
}

bool metastore_put(Catalog *catalog, const Call *call, const Name *name, const json_t *record,
                   Stored *previous, GError **error)
{
    g_autoptr(Stored) current = NULL;

    if (previous) {
        if (!catalog_get(catalog, call, name, &current, error) || (current && !stored_check(current, error)))
            return false;
        if (!current || !json_same(current->record, previous->record))
            return error_fail(error, ESTALE, "someone else has changed it meanwhile; read it again");
    }
    return kinds[name->kind]->put((Metastore *)catalog, call, name, record, current ? current->record : NULL,
                                  error);
}

bool metastore_drop(Catalog *catalog, const Call *call, const Name *name, GError **error)
{
    return kinds[name->kind]->drop((Metastore *)catalog, call, name, error);
}

bool metastore_adapt(Catalog *catalog, const Call *call, const Name *name, RecordKind kind, json_t *record,
                     Stored *previous, GError **error)
{
    Metastore *store = (Metastore *)catalog;
    if (kind == RECORD_LAYOUT)
        return true;
    if (kind == RECORD_PARTITION)
        return metastore_adapt_partition(store, call, record, error);
    return kinds[kind]->adapt(store, call, name, record, previous ? previous->record : NULL, error);
}
