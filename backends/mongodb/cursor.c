#include "backends/mongodb/link.h"

/* Small enough to stay in the processor's cache, and for the server to work while we do. */
enum { FETCH_BYTES = 2 << 20 };

typedef struct Cursor {
    MongoLane *lane;
    const Call *call;
    const char *database;
    MongoFlags flags;
    char *collection;
    gint64 id; /* 0 once the server has closed it */
    MongoRequest *request;
    MongoRequest *answered; /* owns the batch */
    Span batch;
} Cursor;

static void cursor_release(Cursor *cursor)
{
    mongo_request_free(cursor->request);
    if (cursor->id) {
        bson_t *kill = BCON_NEW("killCursors", BCON_UTF8(cursor->collection), "cursors", "[",
                                BCON_INT64(cursor->id), "]");
        mongo_request_free(mongo_start(cursor->lane, cursor->call, cursor->database, kill, MONGO_FOLLOW_UP));
    }
    mongo_lane_unref(cursor->lane);
    g_free(cursor->collection);
    mongo_request_free(cursor->answered);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Cursor, cursor_release)

/* Fills the batch from the reply that is awaited, and counts its documents. */
static bool receive(Cursor *cursor, size_t *count, GError **error)
{
    cursor->answered = g_steal_pointer(&cursor->request);
    Span reply = mongo_wait(cursor->answered, cursor->call, error);
    if (!reply.length)
        return false;
    Span state = mongo_nested(reply, "cursor");
    const char *namespace = mongo_text(state, "ns");
    CellCursor documents = row_cells(mongo_nested(state, cursor->collection ? "nextBatch" : "firstBatch"));
    if (!namespace || !strchr(namespace, '.') || !documents.at)
        return error_fail(error, EIO, "MongoDB's reply has no cursor");
    if (!cursor->collection)
        cursor->collection = g_strdup(strchr(namespace, '.') + 1);
    cursor->id = mongo_integer(state, "id");
    /* The documents are moved together where they are, since a copy of a large batch costs memory. */
    char *start = (char *)documents.at;
    size_t length = *count = 0;
    for (Cell cell; cell_next(&documents, &cell) && cell.type == BSON_TYPE_DOCUMENT; ++*count) {
        memmove(start + length, cell.value.start, cell.value.length);
        length += cell.value.length;
    }
    cursor->batch = (Span){start, length};
    return documents.at == documents.end || error_fail(error, EIO, "MongoDB's reply is damaged");
}

static void ask_for_more(Cursor *cursor, size_t last_count)
{
    gint64 wanted = (gint64)MAX(1, last_count * FETCH_BYTES / MAX(1, cursor->batch.length));
    bson_t *command = BCON_NEW("getMore", BCON_INT64(cursor->id), "collection", BCON_UTF8(cursor->collection),
                               "batchSize", BCON_INT64(wanted));
    cursor->request = mongo_start(cursor->lane, cursor->call, cursor->database, command,
                                  MONGO_FOLLOW_UP | (cursor->flags & MONGO_PATIENT));
}

bool mongo_each(MongoLink *link, const Call *call, const char *database, bson_t *command, MongoFlags flags,
                RowSink sink, void *data, GError **error)
{
    g_auto(Cursor) cursor = {mongo_lane_new(link), call, database, flags, .id = 0};
    cursor.request = mongo_start(cursor.lane, call, database, command, flags);
    for (bool first = true; cursor.request; first = false) {
        size_t count;
        if (!receive(&cursor, &count, error))
            return false;
        /* The next batch is fetched while this one is used, unless they are large. Many readers want only the
         * first. */
        bool ahead = !first && cursor.batch.length < 4 * FETCH_BYTES;
        if (cursor.id && ahead)
            ask_for_more(&cursor, count);
        if (count && !sink(cursor.batch, data, error))
            return false;
        g_clear_pointer(&cursor.answered, mongo_request_free);
        if (cursor.id && !ahead)
            ask_for_more(&cursor, count);
    }
    return true;
}

static bool keep(Span batch, void *data, GError **error G_GNUC_UNUSED)
{
    row_append(data, batch.start, batch.length);
    return true;
}

GString *mongo_collect(MongoLink *link, const Call *call, const char *database, bson_t *command,
                       MongoFlags flags, GError **error)
{
    g_autoptr(GString) batch = g_string_new(NULL);
    return mongo_each(link, call, database, command, flags, keep, batch, error) ? g_steal_pointer(&batch)
                                                                                : NULL;
}
