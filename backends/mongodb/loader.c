#include "backends/mongodb/loader.h"

#include "backends/model/row_spool.h"

#include <xxhash.h>

enum {
    MAX_DOCUMENT_BYTES = 16 << 20,
    MAX_BATCH_ROWS = 20000,
    MAX_FLIGHTS = 4,
    MAX_FLYING_BYTES = 8 << 20,
    DUPLICATE_KEY = 11000,
};

/* A batch that is under way. */
typedef struct Flight {
    MongoRequest *request;
    GString *documents;
    bool inserts;
} Flight;

struct Loader {
    LoadPlan plan;
    GString *batch;
    size_t batch_rows;
    gint64 count;
    GQueue flights;
    size_t flying_bytes;
    /* An upsert starts with inserts, which are several times faster, and turns to updates at the first key
     * that is there already. */
    bool updating;
    RowSpool *inserted; /* {_id: ...} */
};

static const Span id_key = {"_id", 3};

Loader *loader_new(const LoadPlan *plan)
{
    Loader *loader = g_new0(Loader, 1);
    loader->plan = *plan;
    loader->batch = g_string_new(NULL);
    loader->inserted = row_spool_new();
    return loader;
}

static void flight_free(void *data)
{
    Flight *flight = data;
    mongo_request_free(flight->request);
    g_string_free(flight->documents, TRUE);
    g_free(flight);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Flight, flight_free)

void loader_free(Loader *loader)
{
    if (!loader)
        return;
    g_queue_clear_full(&loader->flights, flight_free);
    g_string_free(loader->batch, TRUE);
    row_spool_free(loader->inserted);
    g_free(loader);
}

gint64 loader_count(const Loader *loader)
{
    return loader->count;
}

static void put_selector(GString *out, Span document, Span scope)
{
    Cell id = row_find(document, id_key);
    size_t start = row_open_document(out, span_of("q"));
    /* An _id that is an object could be taken for an operator, but the plain form is faster. */
    if (id.type == BSON_TYPE_DOCUMENT || id.type == BSON_TYPE_REGEX) {
        size_t equal = row_open_document(out, id_key);
        row_put_cell(out, span_of("$eq"), &id);
        row_close(out, equal);
    } else {
        row_put_cell(out, id_key, &id);
    }
    if (scope.length) {
        size_t list = row_open_array(out, span_of("$and"));
        row_put_document(out, span_of("0"), scope);
        row_close(out, list);
    }
    row_close(out, start);
}

static void put_update(const LoadPlan *plan, Span document, GString *out)
{
    put_selector(out, document, plan->scope);
    row_put_boolean(out, span_of("upsert"), true);
    if (!plan->paths) {
        row_put_document(out, span_of("u"), document);
        return;
    }
    size_t update = row_open_document(out, span_of("u"));
    size_t fields = row_open_document(out, span_of("$set"));
    for (const char *const *path = plan->paths; *path; path++) {
        Cell cell = row_find_path(document, *path);
        if (cell.type != BSON_TYPE_EOD)
            row_put_cell(out, span_of(*path), &cell);
    }
    row_close(out, fields);
    row_close(out, update);
}

typedef enum Verb { VERB_INSERT, VERB_UPDATE, VERB_DELETE } Verb;

static bson_t *build_command(const LoadPlan *plan, Verb verb, Span documents)
{
    static const char *const words[][2] = {
        {"insert", "documents"}, {"update", "updates"}, {"delete", "deletes"}};
    g_autoptr(GString) out = g_string_sized_new(documents.length + documents.length / 8);
    size_t start = row_open(out);
    row_put_text(out, span_of(words[verb][0]), span_of(plan->collection.name));
    row_put_boolean(out, span_of("ordered"), false);
    if (verb != VERB_DELETE && mongo_link_keeps_empty_timestamps(plan->collection.link))
        row_put_boolean(out, span_of("bypassEmptyTsReplacement"), true);
    size_t list = row_open_array(out, span_of(words[verb][1]));
    IndexKey room;
    size_t index = 0;
    for (Span document; row_next(&documents, &document); index++) {
        if (verb == VERB_INSERT) {
            row_put_document(out, row_index_key(&room, index), document);
            continue;
        }
        size_t entry = row_open_document(out, row_index_key(&room, index));
        if (verb == VERB_UPDATE) {
            put_update(plan, document, out);
        } else {
            put_selector(out, document, (Span){0});
            row_put_int32(out, span_of("limit"), 1);
        }
        row_close(out, entry);
    }
    row_close(out, list);
    row_close(out, start);
    return mongo_document(span_of_string(out));
}

static bool run(Loader *loader, const Call *call, Verb verb, Span documents, GError **error)
{
    return !documents.length ||
           collection_run(&loader->plan.collection, call, build_command(&loader->plan, verb, documents),
                          MONGO_WRITE, error);
}

static void append_id(GString *out, Span document)
{
    Cell id = row_find(document, id_key);
    size_t start = row_open(out);
    row_put_cell(out, id_key, &id);
    row_close(out, start);
}

/* Waits for the oldest batch, and deals with the documents that it could not insert. */
static bool land(Loader *loader, const Call *call, GError **error)
{
    Flight *oldest = g_queue_peek_head(&loader->flights);
    Span reply = mongo_wait(oldest->request, call, error);
    if (!reply.length)
        return false;
    g_autoptr(Flight) flight = g_queue_pop_head(&loader->flights);
    loader->flying_bytes -= flight->documents->len;
    g_autoptr(GString) taken = g_string_new(NULL);
    g_autoptr(GString) inserted = g_string_new(NULL);
    CellCursor refusals = row_cells(mongo_nested(reply, "writeErrors"));
    Cell refusal;
    bool more = cell_next(&refusals, &refusal);
    Span fatal = {0}, documents = span_of_string(flight->documents);
    gint64 index = 0;
    for (Span document; row_next(&documents, &document); index++) {
        if (!more || mongo_integer(refusal.value, "index") != index) {
            if (loader->plan.mode == LOAD_UNDOABLE)
                append_id(inserted, document);
            continue;
        }
        if (loader->plan.mode == LOAD_UPSERT && flight->inserts &&
            mongo_integer(refusal.value, "code") == DUPLICATE_KEY)
            row_append(taken, document.start, document.length);
        else if (!fatal.length)
            fatal = refusal.value;
        more = cell_next(&refusals, &refusal);
    }
    /* Refusals come in the order of their documents. If not, nobody knows what was inserted. */
    if (more)
        return mongo_fail_write(refusal.value, error);
    if (!row_spool_add(loader->inserted, span_of_string(inserted), error))
        return false;
    loader->updating |= taken->len > 0;
    return fatal.length ? mongo_fail_write(fatal, error)
                        : run(loader, call, VERB_UPDATE, span_of_string(taken), error);
}

static bool launch(Loader *loader, const Call *call, GError **error)
{
    /* The first batch of an upsert goes alone, to find out whether inserting works. */
    bool alone = loader->plan.ordered ||
                 (loader->plan.mode == LOAD_UPSERT && loader->count <= 2 * (gint64)loader->batch_rows);
    while (loader->flights.length >= (alone ? 1 : MAX_FLIGHTS) || loader->flying_bytes > MAX_FLYING_BYTES)
        if (!land(loader, call, error))
            return false;
    if (!loader->batch->len)
        return true;
    Flight *flight = g_new(Flight, 1);
    flight->documents = loader->batch;
    flight->inserts = !loader->updating;
    g_autoptr(MongoLane) lane = mongo_lane_new(loader->plan.collection.link);
    bson_t *command = build_command(&loader->plan, flight->inserts ? VERB_INSERT : VERB_UPDATE,
                                    span_of_string(loader->batch));
    flight->request = mongo_start(lane, call, loader->plan.collection.database, command, MONGO_WRITE);
    g_queue_push_tail(&loader->flights, flight);
    loader->flying_bytes += loader->batch->len;
    loader->batch = g_string_new(NULL);
    loader->batch_rows = 0;
    return true;
}

static void put_big_endian(guint8 *place, guint64 number, size_t length)
{
    for (size_t i = length; i-- > 0; number >>= 8)
        place[i] = (guint8)number;
}

/* Both kinds of id ascend, so that rows are read back in the order in which they were written. */
static void make_id(const Loader *loader, Span document, guint8 id[12])
{
    static gsize process;
    static gint counter;
    if (loader->plan.part) {
        put_big_endian(id, XXH3_64bits(loader->plan.part, strlen(loader->plan.part)), 4);
        put_big_endian(id + 4, (guint64)loader->count, 4);
        put_big_endian(id + 8, XXH3_64bits(document.start, document.length), 4);
        return;
    }
    if (g_once_init_enter(&process))
        g_once_init_leave(&process, MAX(1, g_random_int()));
    put_big_endian(id, (guint64)(g_get_real_time() / G_USEC_PER_SEC), 4);
    put_big_endian(id + 4, process, 4);
    put_big_endian(id + 8, (guint)g_atomic_int_add(&counter, 1), 4);
}

static void append_document(Loader *loader, Span document)
{
    GString *out = loader->batch;
    if (row_find(document, id_key).type != BSON_TYPE_EOD) {
        row_append(out, document.start, document.length);
        return;
    }
    guint8 id[12];
    make_id(loader, document, id);
    size_t start = row_open(out);
    row_put_cell(out, id_key, &(Cell){.type = BSON_TYPE_OID, .value = {(char *)id, sizeof id}});
    row_append(out, document.start + 4, document.length - ROW_EMPTY_BYTES);
    row_close(out, start);
}

bool loader_add(Loader *loader, const Call *call, Span documents, GError **error)
{
    for (Span document; row_next(&documents, &document); loader->count++, loader->batch_rows++) {
        if (document.length > MAX_DOCUMENT_BYTES)
            return error_fail(error, EINVAL,
                              "row %" G_GINT64_FORMAT " is larger than MongoDB's limit of 16 MB",
                              loader->count + 1);
        if ((loader->batch->len + document.length > ROW_BATCH_BYTES ||
             loader->batch_rows == MAX_BATCH_ROWS) &&
            !launch(loader, call, error))
            return false;
        append_document(loader, document);
    }
    return true;
}

bool loader_finish(Loader *loader, const Call *call, GError **error)
{
    if (!launch(loader, call, error))
        return false;
    while (loader->flights.length)
        if (!land(loader, call, error))
            return false;
    return true;
}

typedef struct Undoing {
    Loader *loader;
    const Call *call;
} Undoing;

static bool delete_batch(Span ids, void *data, GError **error)
{
    Undoing *undoing = data;
    return run(undoing->loader, undoing->call, VERB_DELETE, ids, error);
}

bool loader_undo(Loader *loader, const Call *call, GError **error)
{
    for (guint left; (left = loader->flights.length) > 0;)
        if (!land(loader, call, NULL) && loader->flights.length == left)
            g_queue_clear_full(&loader->flights, flight_free);
    return row_spool_replay(loader->inserted, 0, row_spool_size(loader->inserted), delete_batch,
                            &(Undoing){loader, call}, error);
}
