/* Appends, upserts and overwrites. An overwrite fills a collection of our own, which then takes the place of
 * the table's documents. */
#include "backends/model/row_spool.h"
#include "backends/mongodb/loader.h"
#include "backends/mongodb/table.h"

#define STAGING_PREFIX MONGO_OWN_PREFIX "staging."
#define BACKUP_PREFIX MONGO_OWN_PREFIX "backup."

/* Cleaning up goes on after Ctrl-C, but must not hold that up for long. */
enum { CLEANUP_MS = 5000 };

typedef struct Writer {
    RowWriter base;
    MongoTable *table;
    Call cleanup;
    const Call *call; /* of the operation that is running */
    Loader *loader;
    RowSpool *held;   /* the rows of an overwrite that has no collection to stage them in, or NULL */
    GString *options; /* the collection's */
    CollectionKind kind;
    char *staging_name; /* NULL unless it overwrites */
    Collection staging;
    char *part;
    GPtrArray *paths;
    GString *rows;
    GString *documents;
    bool committed;
} Writer;

static bool load(Span documents, void *data, GError **error)
{
    Writer *writer = data;
    return loader_add(writer->loader, writer->call, documents, error);
}

static bool take(Writer *writer, const Call *call, Span documents, GError **error)
{
    writer->call = call;
    return writer->held ? row_spool_add(writer->held, documents, error) : load(documents, writer, error);
}

static bool add(RowWriter *base, const Call *call, Span batch, GError **error)
{
    Writer *writer = (Writer *)base;
    const MongoTable *table = writer->table;
    if (!table->writing)
        return take(writer, call, batch, error);
    row_extend(batch, span_of_string(table->keys), g_string_truncate(writer->rows, 0));
    column_mapping_write(table->writing, span_of_string(writer->rows),
                         g_string_truncate(writer->documents, 0));
    return take(writer, call, span_of_string(writer->documents), error);
}

static bool swap_all(Writer *writer, const Call *call, GError **error)
{
    const Collection *target = &writer->table->collection;
    g_autofree char *from = g_strjoin(".", target->database, writer->staging.name, NULL);
    g_autofree char *to = g_strjoin(".", target->database, target->name, NULL);
    bson_t *command =
        BCON_NEW("renameCollection", BCON_UTF8(from), "to", BCON_UTF8(to), "dropTarget", BCON_BOOL(true));
    return mongo_run(target->link, call, "admin", command, MONGO_WRITE | MONGO_PATIENT, NULL, error);
}

/* Copies the documents that match on the server. `conflict` says what a key that exists means. */
static bool merge(const Collection *from, const Call *call, Span filter, const char *into,
                  const char *conflict, GError **error)
{
    g_autoptr(bson_t) match = filter.length ? mongo_document(filter) : bson_new();
    bson_t *command = BCON_NEW("aggregate", BCON_UTF8(from->name), "cursor", "{", "}", "pipeline", "[", "{",
                               "$match", BCON_DOCUMENT(match), "}", "{", "$merge", "{", "into",
                               BCON_UTF8(into), "whenMatched", BCON_UTF8(conflict), "}", "}", "]");
    return collection_run(from, call, command, MONGO_WRITE | MONGO_PATIENT, error);
}

/* A rename would lose what others write to the rest of the collection meanwhile. So the table's documents are
 * set aside and deleted, and come back if the new ones do not go in. */
static bool swap_some(Writer *writer, const Call *call, GError **error)
{
    const Collection *target = &writer->table->collection;
    Span filter = span_of_string(writer->table->filter), all = {0};
    g_autofree char *name = g_strconcat(BACKUP_PREFIX, writer->staging_name + strlen(STAGING_PREFIX), NULL);
    Collection backup = {target->link, target->database, name};
    bool saved = merge(target, call, filter, name, "fail", error);
    /* From here on, stopping would leave the table half empty. */
    Call steady = {.timeout_ms = call->timeout_ms};
    bool swapped = saved && collection_delete(target, &steady, filter, error) &&
                   merge(&writer->staging, &steady, all, target->name, "fail", error);
    if (saved && !swapped &&
        !(collection_delete(target, &steady, filter, NULL) &&
          merge(&backup, &steady, all, target->name, "keepExisting", NULL)))
        return error_prefix(error,
                            "the old rows are in the collection '%s', as they could not be put back: ", name);
    collection_drop(&backup, &writer->cleanup, NULL);
    return swapped;
}

static bool swap(Writer *writer, const Call *call, GError **error)
{
    const MongoTable *table = writer->table;
    g_autoptr(GString) indexes = g_string_new(NULL);
    gint64 staged, count = loader_count(writer->loader);
    /* With a condition the server counts, and does not estimate. */
    if (!collection_count(&writer->staging, call, span_of_string(table->filter), &staged, error))
        return false;
    if (staged != count && table->filter->len)
        return error_fail(error, EINVAL,
                          "%" G_GINT64_FORMAT " of the rows do not match the table's " MONGO_QUERY_KEY,
                          count - staged);
    if (staged != count && writer->kind != COLLECTION_CAPPED)
        return error_fail(error, EIO, "the staged rows were changed by someone else (write them again)");
    if (table->filter->len)
        return swap_some(writer, call, error);
    return (writer->kind == COLLECTION_MISSING ||
            collection_indexes(&table->collection, call, indexes, error)) &&
           collection_add_indexes(&writer->staging, call, span_of_string(writer->options),
                                  span_of_string(indexes), error) &&
           swap_all(writer, call, error);
}

static bool commit(RowWriter *base, const Call *call, GError **error)
{
    Writer *writer = (Writer *)base;
    writer->call = call;
    if (writer->held && !row_spool_replay(writer->held, 0, row_spool_size(writer->held), load, writer, error))
        return false;
    writer->committed =
        loader_finish(writer->loader, call, error) && (!writer->staging_name || swap(writer, call, error));
    return writer->committed;
}

static void free_writer(RowWriter *base)
{
    Writer *writer = (Writer *)base;
    g_autoptr(GError) failure = NULL;
    if (writer->loader && !writer->committed && !loader_undo(writer->loader, &writer->cleanup, &failure))
        g_message("some rows of a failed append remain in %s: %s", writer->table->base.address,
                  failure->message);
    if (writer->staging_name && (!writer->committed || writer->table->filter->len))
        collection_drop(&writer->staging, &writer->cleanup, NULL);
    loader_free(writer->loader);
    row_spool_free(writer->held);
    g_string_free(writer->options, TRUE);
    g_string_free(writer->rows, TRUE);
    g_string_free(writer->documents, TRUE);
    g_ptr_array_unref(writer->paths);
    g_free(writer->staging_name);
    g_free(writer->part);
    g_free(writer);
}

/* Drops what overwrites that crashed more than a day ago have left. */
static void sweep(const Collection *target, const Call *call, gint64 now)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    collection_list(target->link, call, target->database, names, NULL);
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        gint64 made = g_str_has_prefix(name, STAGING_PREFIX)
                          ? g_ascii_strtoll(name + strlen(STAGING_PREFIX), NULL, 10)
                          : 0;
        if (made > 0 && made < now - SECONDS_PER_DAY)
            collection_drop(&(Collection){target->link, target->database, name}, call, NULL);
    }
}

static bool stage(Writer *writer, const Call *call, GError **error)
{
    const Collection *target = &writer->table->collection;
    gint64 now = g_get_real_time() / G_USEC_PER_SEC;
    sweep(target, call, now);
    writer->staging_name = g_strdup_printf(STAGING_PREFIX "%" G_GINT64_FORMAT ".%08x", now, g_random_int());
    writer->staging = (Collection){target->link, target->database, writer->staging_name};
    return collection_create(&writer->staging, call, span_of_string(writer->options), error);
}

/* A time series has no keys and cannot be renamed, and a rename would undo a collection's sharding. */
static bool can_only_append(Writer *writer, const Call *call, RowWrite how, const char **why, GError **error)
{
    const Collection *target = &writer->table->collection;
    *why = how != ROWS_APPEND && writer->kind == COLLECTION_TIME_SERIES ? "a time series" : NULL;
    if (how != ROWS_OVERWRITE || writer->kind != COLLECTION_PLAIN || writer->table->filter->len)
        return true;
    g_autoptr(GString) reply = g_string_new(NULL);
    if (!mongo_run(target->link, call, target->database, BCON_NEW("collStats", BCON_UTF8(target->name)),
                   MONGO_READ, reply, error))
        return false;
    *why = mongo_integer(span_of_string(reply), "sharded") ? "a sharded collection" : NULL;
    return true;
}

static bool prepare(Writer *writer, const Call *call, RowWrite how, GError **error)
{
    MongoTable *table = writer->table;
    const char *why;
    bool any = false;
    if (table->read_only)
        return error_fail(error, EPERM, "%s", table->read_only);
    if ((table->writing && !column_mapping_check_writable(table->writing, error)) ||
        !collection_describe(&table->collection, call, &writer->kind, writer->options, error) ||
        !can_only_append(writer, call, how, &why, error) ||
        (why && !row_table_has_rows(&table->base, call, &any, error)))
        return false;
    if (writer->kind == COLLECTION_VIEW)
        return error_fail(error, EPERM,
                          "a view has no rows of its own (write to the collection that it shows)");
    if (any)
        return error_fail(error, ENOTSUP, "%s that has rows can only be appended to (use >> rows.jsonl)",
                          why);
    writer->held = why && how == ROWS_OVERWRITE ? row_spool_new() : NULL;
    how = why ? ROWS_APPEND : how;
    if (how == ROWS_OVERWRITE && !stage(writer, call, error))
        return false;
    /* A table that maps some fields leaves the others of a document alone. */
    for (size_t i = 0; table->writing && i < table->written_columns->count; i++)
        g_ptr_array_add(writer->paths, (char *)column_mapping_path(table->writing, i));
    g_ptr_array_add(writer->paths, NULL);
    writer->loader = loader_new(&(LoadPlan){
        .collection = how == ROWS_OVERWRITE ? writer->staging : table->collection,
        .mode = how == ROWS_OVERWRITE ? LOAD_INSERT
                : how == ROWS_UPSERT  ? LOAD_UPSERT
                                      : LOAD_UNDOABLE,
        .ordered = writer->kind == COLLECTION_CAPPED || writer->kind == COLLECTION_TIME_SERIES,
        .part = writer->part,
        .paths = table->writing ? (const char *const *)writer->paths->pdata : NULL,
        .scope = span_of_string(table->filter),
    });
    return true;
}

RowWriter *mongo_table_begin(RowTable *table, const Call *call, RowWrite how, const char *part,
                             GError **error)
{
    Writer *writer = g_new(Writer, 1);
    *writer = (Writer){
        .base = {.add = add, .commit = commit, .free = free_writer},
        .table = (MongoTable *)table,
        .cleanup = {.timeout_ms = MIN(call->timeout_ms, CLEANUP_MS)},
        .options = g_string_new(NULL),
        .paths = g_ptr_array_new(),
        .rows = g_string_new(NULL),
        .documents = g_string_new(NULL),
    };
    /* Parts of one name in two partitions must not make the same ids. */
    GString *keys = writer->table->keys;
    g_autofree char *scope = keys->len ? g_base64_encode((const guchar *)keys->str, keys->len) : NULL;
    writer->part = part ? g_strconcat(part, scope, NULL) : NULL;
    g_autoptr(RowWriter) base = &writer->base;
    return prepare(writer, call, how, error) ? g_steal_pointer(&base) : NULL;
}
