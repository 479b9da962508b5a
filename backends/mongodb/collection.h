/* A collection's options and indexes. Calls block and are thread-safe. */
#pragma once

#include "backends/model/json.h"
#include "backends/mongodb/link.h"

/* Collections that start with this are ours, and are no tables. */
#define MONGO_OWN_PREFIX "catalogfs."

/* Borrowed parts. */
typedef struct Collection {
    MongoLink *link;
    const char *database;
    const char *name;
} Collection;

typedef enum CollectionKind {
    COLLECTION_MISSING,
    COLLECTION_PLAIN,
    COLLECTION_CAPPED, /* its order is that of arrival */
    COLLECTION_TIME_SERIES,
    COLLECTION_VIEW,
} CollectionKind;

/* mongo_run and mongo_collect in the collection's database. */
bool collection_run(const Collection *collection, const Call *call, bson_t *command, MongoFlags flags,
                    GError **error);
GString *collection_collect(const Collection *collection, const Call *call, bson_t *command, MongoFlags flags,
                            GError **error);

/* A new `find` command; `filter` may have no bytes. */
bson_t *collection_find(const Collection *collection, Span filter);

/* Stores its kind and, unless `options` is NULL, appends its options. */
bool collection_describe(const Collection *collection, const Call *call, CollectionKind *kind,
                         GString *options, GError **error);

/* Appends to `names`, which frees with g_free, every collection of a database, ours and the system's too. */
bool collection_list(MongoLink *link, const Call *call, const char *database, GPtrArray *names,
                     GError **error);

/* Appends the indexes that were asked for, as a batch sorted by name; not the one on `_id`. */
bool collection_indexes(const Collection *collection, const Call *call, GString *indexes, GError **error);

/* `options` may have no bytes. */
bool collection_create(const Collection *collection, const Call *call, Span options, GError **error);

/* Creates those of a batch of indexes that are missing. Fails with EEXIST if one contradicts another that is
 * there. `options` are the collection's. */
bool collection_add_indexes(const Collection *collection, const Call *call, Span options, Span indexes,
                            GError **error);

/* Brings an existing collection to these options and indexes. Only with `replace` is anything dropped. */
bool collection_alter(const Collection *collection, const Call *call, Span options, Span indexes,
                      bool replace, GError **error);

/* Succeeds if there is none. */
bool collection_drop(const Collection *collection, const Call *call, GError **error);

/* The documents that match `filter`, which may have no bytes. */
bool collection_count(const Collection *collection, const Call *call, Span filter, gint64 *count,
                      GError **error);
bool collection_delete(const Collection *collection, const Call *call, Span filter, GError **error);

/* Between documents and the Extended JSON of a record. The second appends to `out`, and nothing for NULL. */
json_t *mongo_to_json(Span document, GError **error);
bool mongo_from_json(const json_t *object, GString *out, GError **error);
