/* Commands to a MongoDB deployment.
 *
 * libmongoc's calls cannot be interrupted, so each command runs on a thread of its own and owns all that it
 * touches. A caller that gives up leaves it behind. The same lets a caller work while its next command runs.
 * A link is thread-safe. */
#pragma once

#include "backends/model/call.h"
#include "backends/model/row.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(bson_t, bson_destroy)

typedef struct MongoLink MongoLink;

/* Parses a URI; nothing is contacted yet. `password`, unless NULL, replaces the URI's. */
MongoLink *mongo_link_new(const char *text, const char *password, GError **error);

/* Connects and logs in, once, before any command. */
bool mongo_link_connect(MongoLink *link, const Call *call, GError **error);

void mongo_link_free(MongoLink *link);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MongoLink, mongo_link_free)

/* Whether the URI asks for more than it holds itself: a local file or socket, or this user's identity. */
bool mongo_link_is_ambient(const MongoLink *link);

/* The URI of a collection as mongo-hadoop spells it, without credentials. The caller frees it. */
char *mongo_link_locate(const MongoLink *link, const char *database, const char *collection);

/* Whether the server can be told to store an empty timestamp as it is. */
bool mongo_link_keeps_empty_timestamps(const MongoLink *link);

typedef enum MongoFlags {
    MONGO_READ = 0,       /* repeated if the connection breaks */
    MONGO_WRITE = 1 << 0, /* on the primary, and with the URI's write concern */
    /* It may take long in silence, as building an index does, so it waits while the server answers pings. */
    MONGO_PATIENT = 1 << 1,
    MONGO_FOLLOW_UP = 1 << 2, /* about the cursor that the lane has opened */
} MongoFlags;

/* One session on one server, as a cursor needs. Its commands run one after another. */
typedef struct MongoLane MongoLane;

MongoLane *mongo_lane_new(MongoLink *link);
void mongo_lane_unref(MongoLane *lane);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MongoLane, mongo_lane_unref)

typedef struct MongoRequest MongoRequest;

/* Takes `command`. */
MongoRequest *mongo_start(MongoLane *lane, const Call *call, const char *database, bson_t *command,
                          MongoFlags flags);

/* The reply, which the request owns and the caller may change; no bytes on failure. ENOENT is a missing
 * collection, and ECONNRESET a lost connection or cursor. A reply may still have "writeErrors". */
Span mongo_wait(MongoRequest *request, const Call *call, GError **error);

/* Does not wait. */
void mongo_request_free(MongoRequest *request);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MongoRequest, mongo_request_free)

/* Runs a command, which it takes, and appends the reply to `reply` unless that is NULL. A write error fails.
 */
bool mongo_run(MongoLink *link, const Call *call, const char *database, bson_t *command, MongoFlags flags,
               GString *reply, GError **error);

/* Fails with the error in one element of a reply's "writeErrors". */
bool mongo_fail_write(Span write_error, GError **error);

/* Runs a command that opens a cursor, which it takes, and gives `sink` all of its documents. */
bool mongo_each(MongoLink *link, const Call *call, const char *database, bson_t *command, MongoFlags flags,
                RowSink sink, void *data, GError **error);

/* The same into a new batch; NULL on failure. */
GString *mongo_collect(MongoLink *link, const Call *call, const char *database, bson_t *command,
                       MongoFlags flags, GError **error);

static inline Span mongo_span(const bson_t *document)
{
    return (Span){(const char *)bson_get_data(document), document->len};
}

/* A new copy of a whole document. */
static inline bson_t *mongo_document(Span document)
{
    return bson_new_from_data((const guint8 *)document.start, document.length);
}

/* Shorthands for the fields of replies. A missing text is NULL. */
gint64 mongo_integer(Span document, const char *path);
const char *mongo_text(Span document, const char *path);
Span mongo_nested(Span document, const char *path);

void mongo_append_document(bson_t *parent, const char *key, Span document);
