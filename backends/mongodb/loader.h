/* Sends documents to one collection, several batches at a time. One thread at a time may use a loader. */
#pragma once

#include "backends/mongodb/collection.h"

typedef enum LoadMode {
    LOAD_INSERT,
    LOAD_UNDOABLE, /* inserts, and remembers which */
    LOAD_UPSERT,
} LoadMode;

typedef struct LoadPlan {
    Collection collection; /* its strings must outlive the loader */
    LoadMode mode;
    bool ordered; /* one batch at a time */
    const char
        *part; /* for an upsert: a document without an _id gets one made from this, its place and its bytes */
    /* For an upsert: the NULL-terminated paths to set in a document that exists; NULL to replace it. */
    const char *const *paths;
    Span scope; /* for an upsert: a filter that a document must match to be changed; may have no bytes */
} LoadPlan;

typedef struct Loader Loader;

Loader *loader_new(const LoadPlan *plan);

/* Does not wait for what is under way. */
void loader_free(Loader *loader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Loader, loader_free)

bool loader_add(Loader *loader, const Call *call, Span documents, GError **error);

/* Waits until everything is stored. */
bool loader_finish(Loader *loader, const Call *call, GError **error);

/* How many documents were added. */
gint64 loader_count(const Loader *loader);

/* After a failure: waits for what is under way, and deletes what an undoable load is known to have inserted.
 */
bool loader_undo(Loader *loader, const Call *call, GError **error);
