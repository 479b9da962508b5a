#include "backends/mongodb/definitions.h"

#include "backends/model/partition_parser.h"
#include "backends/mongodb/loader.h"

#define DEFINITIONS MONGO_OWN_PREFIX "definitions"

/* A document is {_id: "KIND/NAME", format: 1, record: "JSON"}. A partition's name is "TABLE/PARTITION". */
enum { FORMAT = 1 };

/* The caller frees it. */
static char *id_of(RecordKind kind, const char *name)
{
    g_autofree char *escaped = name_escape(kind == RECORD_DATABASE ? "" : name);
    return g_strdup_printf("%s/%s%s", name_kind(kind), escaped, kind == RECORD_PARTITION ? "/" : "");
}

/* A filter for the ids that start with `prefix`, which ends in a slash. */
static bson_t *ids_below(const char *prefix)
{
    g_autofree char *after = g_strdup(prefix);
    after[strlen(after) - 1]++;
    return BCON_NEW("_id", "{", "$gte", BCON_UTF8(prefix), "$lt", BCON_UTF8(after), "}");
}

static bson_t *ids_among(RecordKind kind, const char *const *names)
{
    g_autoptr(bson_t) list = bson_new();
    for (size_t i = 0; names[i]; i++) {
        g_autofree char *id = id_of(kind, names[i]);
        IndexKey room = {{0}};
        BSON_APPEND_UTF8(list, row_index_key(&room, i).start, id);
    }
    return BCON_NEW("_id", "{", "$in", BCON_ARRAY(list), "}");
}

static const char *record_text(Span document, GError **error)
{
    const char *text = mongo_text(document, "record");
    if (mongo_integer(document, "format") > FORMAT)
        error_set(error, ENOTSUP,
                  "the collection " DEFINITIONS " was written by a newer catalogfs (upgrade this one)");
    else if (!text || !mongo_text(document, "_id"))
        error_set(error, EIO, "the collection " DEFINITIONS " has a document that catalogfs did not write");
    else
        return text;
    return NULL;
}

json_t *definitions_read(MongoLink *link, const Call *call, const char *database, RecordKind kind,
                         const char *const *names, GError **error)
{
    Collection own = {link, database, DEFINITIONS};
    g_autofree char *prefix = id_of(kind, "");
    g_autoptr(bson_t) filter = names ? ids_among(kind, names) : ids_below(prefix);
    g_autoptr(GString) documents =
        collection_collect(&own, call, collection_find(&own, mongo_span(filter)), MONGO_READ, error);
    if (!documents)
        return NULL;
    g_autoptr(json_t) records = json_object();
    Span batch = span_of_string(documents);
    for (Span document; row_next(&batch, &document);) {
        const char *text = record_text(document, error);
        json_t *record = text ? json_parse(text, strlen(text), error) : NULL;
        if (!record)
            return NULL;
        g_autofree char *name = name_unescape(mongo_text(document, "_id") + strlen(prefix));
        json_object_set_new(records, name ? name : "", record);
    }
    return g_steal_pointer(&records);
}

static bool store(Loader *loader, const Call *call, const char *id, const GString *record, GError **error)
{
    g_autoptr(bson_t) document =
        BCON_NEW("_id", BCON_UTF8(id), "format", BCON_INT32(FORMAT), "record", BCON_UTF8(record->str));
    return loader_add(loader, call, mongo_span(document), error);
}

static bool forget(const Collection *own, const Call *call, const char *id, GError **error)
{
    g_autoptr(bson_t) filter = BCON_NEW("_id", BCON_UTF8(id));
    return collection_delete(own, call, mongo_span(filter), error);
}

/* Dropping the empty collection must not race with this process's own writes to it. */
static GRWLock tidying;

static bool tidy(const Collection *own, const Call *call, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    gint64 count;
    if (!collection_list(own->link, call, own->database, names, error))
        return false;
    if (names->len < 2 || !g_ptr_array_find_with_equal_func(names, DEFINITIONS, g_str_equal, NULL))
        return true;
    g_autoptr(bson_t) any = BCON_NEW("_id", "{", "$exists", BCON_BOOL(true), "}");
    g_autoptr(GRWLockWriterLocker) locker G_GNUC_UNUSED = g_rw_lock_writer_locker_new(&tidying);
    return collection_count(own, call, mongo_span(any), &count, error) &&
           (count > 0 || collection_drop(own, call, error));
}

bool definitions_write(MongoLink *link, const Call *call, const Name *name, const json_t *record,
                       GError **error)
{
    Collection own = {link, name->database, DEFINITIONS};
    g_autofree char *id = id_of(name->kind, name_own(name));
    if (json_object_size(record) == 0) {
        g_autofree char *prefix = id_of(RECORD_PARTITION, name_own(name));
        g_autoptr(bson_t) partitions = ids_below(prefix);
        return (record || name->kind != RECORD_TABLE ||
                collection_delete(&own, call, mongo_span(partitions), error)) &&
               forget(&own, call, id, error) && tidy(&own, call, error);
    }
    g_autoptr(GString) text = g_string_new(NULL);
    json_append(text, record, JSON_COMPACT);
    g_autoptr(Loader) loader = loader_new(&(LoadPlan){.collection = own, .mode = LOAD_UPSERT});
    g_autoptr(GRWLockReaderLocker) locker G_GNUC_UNUSED = g_rw_lock_reader_locker_new(&tidying);
    return store(loader, call, id, text, error) && loader_finish(loader, call, error);
}

bool definitions_hold_database(MongoLink *link, const Call *call, const char *database, GError **error)
{
    Collection own = {link, database, DEFINITIONS};
    CollectionKind kind;
    return collection_describe(&own, call, &kind, NULL, error) &&
           (kind != COLLECTION_MISSING || collection_create(&own, call, (Span){0}, error));
}

typedef struct PartitionWork {
    Collection own;
    const Call *call;
    const char *prefix;
    PartitionParser *parser;
    PartitionSet *out;
    Loader *loader;
} PartitionWork;

static bool read_partitions(Span batch, void *data, GError **error)
{
    PartitionWork *work = data;
    for (Span document; row_next(&batch, &document);) {
        const char *text = record_text(document, error);
        JsonScan scan = json_scan_over(text, text ? strlen(text) : 0);
        const Partition *partition = text ? partition_parser_read(work->parser, &scan, error) : NULL;
        if (!partition || !partition_set_add(work->out, partition, error))
            return false;
    }
    return true;
}

bool definitions_scan_partitions(MongoLink *link, const Call *call, const Name *table, PartitionSet *out,
                                 GError **error)
{
    g_autoptr(PartitionParser) parser = partition_parser_new(PARTITION_STRICT);
    PartitionWork work = {.own = {link, table->database, DEFINITIONS}, .parser = parser, .out = out};
    g_autofree char *prefix = id_of(RECORD_PARTITION, table->object);
    g_autoptr(bson_t) filter = ids_below(prefix);
    return mongo_each(link, call, table->database, collection_find(&work.own, mongo_span(filter)), MONGO_READ,
                      read_partitions, &work, error);
}

static bool store_partition(const Partition *partition, void *data, GError **error)
{
    PartitionWork *work = data;
    g_autofree char *id = g_strconcat(work->prefix, partition->name, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    partition_append_json(text, partition);
    return store(work->loader, work->call, id, text, error);
}

static bool forget_partition(const Partition *partition, void *data, GError **error)
{
    PartitionWork *work = data;
    g_autofree char *id = g_strconcat(work->prefix, partition->name, NULL);
    return forget(&work->own, work->call, id, error);
}

bool definitions_put_partitions(MongoLink *link, const Call *call, const Name *table,
                                const PartitionChanges *changes, GError **error)
{
    Collection own = {link, table->database, DEFINITIONS};
    g_autofree char *prefix = id_of(RECORD_PARTITION, table->object);
    g_autoptr(Loader) loader = loader_new(&(LoadPlan){.collection = own, .mode = LOAD_UPSERT});
    PartitionWork work = {.own = own, .call = call, .prefix = prefix, .loader = loader};
    return partition_set_each(changes->added, store_partition, &work, error) &&
           partition_set_each(changes->updated, store_partition, &work, error) &&
           loader_finish(loader, call, error) &&
           partition_set_each(changes->dropped, forget_partition, &work, error);
}
