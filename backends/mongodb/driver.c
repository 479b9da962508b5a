/* MongoDB as a catalog that owns its rows: databases are databases, and collections are tables. */
#include "backends/driver.h"

#include "backends/mongodb/definitions.h"
#include "backends/mongodb/records.h"
#include "backends/mongodb/table.h"

enum { WIDTH = 4 };

typedef struct MongoCatalog {
    Catalog base;
    Rows rows;
    MongoLink *link;
    bool replace;
} MongoCatalog;

static MongoLink *link_of(Catalog *catalog)
{
    return ((MongoCatalog *)catalog)->link;
}

static bool is_reserved(RecordKind kind, const char *name)
{
    if (kind == RECORD_DATABASE)
        return g_strv_contains((const char *const[]){"admin", "config", "local", NULL}, name);
    return kind == RECORD_TABLE &&
           (g_str_has_prefix(name, "system.") || g_str_has_prefix(name, MONGO_OWN_PREFIX));
}

static bool list_databases(MongoLink *link, const Call *call, GPtrArray *names, GError **error)
{
    g_autoptr(GString) reply = g_string_new(NULL);
    bson_t *command = BCON_NEW("listDatabases", BCON_INT32(1), "nameOnly", BCON_BOOL(true),
                               "authorizedDatabases", BCON_BOOL(true));
    if (!mongo_run(link, call, "admin", command, MONGO_READ, reply, error))
        return false;
    CellCursor cursor = row_cells(mongo_nested(span_of_string(reply), "databases"));
    for (Cell entry; cell_next(&cursor, &entry);)
        if (entry.type == BSON_TYPE_DOCUMENT && mongo_text(entry.value, "name"))
            g_ptr_array_add(names, g_strdup(mongo_text(entry.value, "name")));
    return true;
}

static bool list(Catalog *catalog, const Call *call, const char *database, GPtrArray *names, GError **error)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(g_free);
    if (database ? !collection_list(link_of(catalog), call, database, all, error)
                 : !list_databases(link_of(catalog), call, all, error))
        return false;
    for (guint i = 0; i < all->len; i++)
        if (!is_reserved(database ? RECORD_TABLE : RECORD_DATABASE, all->pdata[i]))
            g_ptr_array_add(names, g_strdup(all->pdata[i]));
    return true;
}

/* The server refuses even to look for other names. */
static bool is_possible_database(const char *name)
{
    return *name && strlen(name) < 64 && !strpbrk(name, "/\\. \"$");
}

static bool read_databases(Catalog *catalog, const Call *call, const char *const *names, GPtrArray *found,
                           GError **error)
{
    g_autoptr(GPtrArray) all = catalog_list(catalog, call, NULL, error);
    for (; all && *names; names++) {
        if (!g_ptr_array_find_with_equal_func(all, *names, g_str_equal, NULL))
            continue;
        g_autoptr(json_t) own =
            definitions_read(link_of(catalog), call, *names, RECORD_DATABASE, NULL, error);
        if (!own)
            return false;
        g_ptr_array_add(found, stored_new(RECORD_DATABASE, *names, json_ensure_object(own, "")));
    }
    return all != NULL;
}

static bool read_table(const Collection *collection, const Call *call, const json_t *definition,
                       GPtrArray *found, GError **error)
{
    g_autoptr(json_t) record = NULL;
    GError *failure = NULL;
    if (records_read_table(collection, call, definition, &record, &failure)) {
        if (record)
            g_ptr_array_add(found, stored_new(RECORD_TABLE, collection->name, record));
    } else if (error_is(failure, EINVAL) || error_is(failure, EILSEQ) || error_is(failure, EACCES)) {
        g_ptr_array_add(found, stored_new_broken(collection->name, failure));
    } else {
        g_propagate_error(error, failure);
        return false;
    }
    return true;
}

static bool read_records(Catalog *catalog, const Call *call, RecordKind kind, const char *database,
                         const char *const *names, GPtrArray *found, GError **error)
{
    if (kind == RECORD_DATABASE)
        return read_databases(catalog, call, names, found, error);
    if (!is_possible_database(database))
        return true;
    g_autoptr(json_t) own = definitions_read(link_of(catalog), call, database, kind, names, error);
    if (!own)
        return false;
    for (; kind == RECORD_TABLE && *names; names++)
        if (!is_reserved(kind, *names) && !strchr(*names, '$') &&
            !read_table(&(Collection){link_of(catalog), database, *names}, call, json_object_get(own, *names),
                        found, error))
            return false;
    for (void *at = json_object_iter(own); kind == RECORD_FUNCTION && at; at = json_object_iter_next(own, at))
        g_ptr_array_add(found, stored_new(kind, json_object_iter_key(at), json_object_iter_value(at)));
    return true;
}

static bool put(Catalog *catalog, const Call *call, const Name *name, const json_t *record, Stored *previous,
                GError **error)
{
    MongoLink *link = link_of(catalog);
    if (is_reserved(name->kind, name_own(name)))
        return error_fail(error, EINVAL, "the name '%s' is reserved (choose another)", name_own(name));
    if (!is_possible_database(name->database))
        return error_fail(
            error, EINVAL,
            "MongoDB takes no database name of over 63 bytes, or with any of / \\ . \" $ or a blank");
    if (name->kind == RECORD_TABLE)
        return records_write_table(&(Collection){link, name->database, name->object}, call, record,
                                   previous != NULL, ((MongoCatalog *)catalog)->replace, error);
    return (name->kind != RECORD_DATABASE || definitions_hold_database(link, call, name->database, error)) &&
           definitions_write(link, call, name, record, error);
}

static bool drop_table(MongoLink *link, const Call *call, const Name *name, GError **error)
{
    g_autoptr(json_t) own = definitions_read(link, call, name->database, RECORD_TABLE,
                                             (const char *const[]){name->object, NULL}, error);
    g_autoptr(GString) filter = g_string_new(NULL);
    if (!own || !records_filter(json_object_get(own, name->object), filter, error))
        return false;
    if (filter->len)
        return error_fail(
            error, EPERM,
            "the collection has documents that the table does not show (first take " MONGO_QUERY_KEY
            " out of table.json)");
    return definitions_hold_database(link, call, name->database, error) &&
           collection_drop(&(Collection){link, name->database, name->object}, call, error);
}

static bool drop(Catalog *catalog, const Call *call, const Name *name, GError **error)
{
    MongoLink *link = link_of(catalog);
    if (name->kind != RECORD_DATABASE)
        return (name->kind != RECORD_TABLE || drop_table(link, call, name, error)) &&
               definitions_write(link, call, name, NULL, error);
    /* Not dropDatabase, which would take along what was never shown: a collection made meanwhile, or
     * system.js. */
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    if (!collection_list(link, call, name->database, names, error))
        return false;
    for (guint i = 0; i < names->len; i++)
        if (!g_str_has_prefix(names->pdata[i], MONGO_OWN_PREFIX) &&
            strcmp(names->pdata[i], "system.views") != 0)
            return error_fail(error, ENOTEMPTY, "it still has the collection '%s'", (char *)names->pdata[i]);
    for (guint i = 0; i < names->len; i++)
        if (!collection_drop(&(Collection){link, name->database, names->pdata[i]}, call, error))
            return false;
    return true;
}

static bool scan_partitions(Catalog *catalog, const Call *call, const Name *name, Stored *table G_GNUC_UNUSED,
                            const PartitionQuery *query G_GNUC_UNUSED, PartitionSet *out, GError **error)
{
    return definitions_scan_partitions(link_of(catalog), call, name, out, error);
}

static bool put_partitions(Catalog *catalog, const Call *call, const Name *name, Stored *table G_GNUC_UNUSED,
                           const PartitionChanges *changes, GError **error)
{
    return definitions_put_partitions(link_of(catalog), call, name, changes, error);
}

static void free_catalog(Catalog *catalog)
{
    mongo_link_free(link_of(catalog));
    g_free(catalog);
}

static MongoLink *link_of_rows(Rows *rows)
{
    return ((MongoCatalog *)((char *)rows - offsetof(MongoCatalog, rows)))->link;
}

static RowTable *open_rows(Rows *rows, const Call *call G_GNUC_UNUSED, const RowRequest *request,
                           GError **error)
{
    Collection collection = {link_of_rows(rows), request->name.database, request->name.object};
    MongoTable *table = mongo_table_new(&collection, request, !request->partition,
                                        row_request_property(request, MONGO_QUERY_KEY),
                                        row_request_property(request, COLUMN_MAPPING_KEY), error);
    if (table)
        table->owned = true;
    return (RowTable *)table;
}

static void locate(Rows *rows, const Name *name, json_t *record)
{
    json_t *parameters = json_ensure_object(record, "parameters");
    g_autofree char *uri = mongo_link_locate(link_of_rows(rows), name->database, name->object);
    json_object_del(parameters, COLUMNS_SAMPLED_KEY);
    if (g_strcmp0(json_get_text(parameters, "storage_handler"), MONGO_HANDLER) == 0)
        json_set_text(parameters, MONGO_URI_KEY, uri);
}

static Catalog *open_catalog(const char *source, const Options *options, const Call *call, GError **error)
{
    static const CatalogOps ops = {.list = list,
                                   .read = read_records,
                                   .put = put,
                                   .drop = drop,
                                   .scan_partitions = scan_partitions,
                                   .put_partitions = put_partitions,
                                   .free = free_catalog};
    if (options_text(options, "snapshot", NULL)) {
        error_set(error, ENOTSUP, "MongoDB has no snapshots (leave out -o snapshot)");
        return NULL;
    }
    g_autofree char *password = NULL;
    g_autoptr(MongoLink) link =
        options_password(options, &password, error) ? mongo_link_new(source, password, error) : NULL;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    /* A server that wants a login lets anybody connect, but not list. */
    if (!link || !mongo_link_connect(link, call, error) || !list_databases(link, call, names, error))
        return NULL;
    MongoCatalog *catalog = g_new(MongoCatalog, 1);
    *catalog = (MongoCatalog){
        .base = {&ops, {.label = "MongoDB", .width = WIDTH, .rows = &catalog->rows}},
        .rows = {.open = open_rows, .locate = locate},
        .link = g_steal_pointer(&link),
        .replace = options_flag(options, "replace"),
    };
    return &catalog->base;
}

const Driver mongodb_driver = {
    .prefixes = (const char *const[]){"mongodb://", "mongodb+srv://", NULL},
    .usage = "mongodb://[USER@]HOST[:PORT]\tMongoDB; also mongodb+srv://\n",
    .open_catalog = open_catalog,
};
