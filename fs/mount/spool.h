/* Files that came before their table's definition, kept durably in the user's state folder. Thread-safe.
 *
 * Each is one file in `spool/SOURCE-ID/`: a line of JSON, {"version": 1, "path": ..., "append": ..., "mtime":
 * nanoseconds or 0}, and then the bytes. */
#pragma once

#include "fs/mount/draft.h"

typedef struct Spool Spool;

typedef struct Spooled {
    guint64 size;
    gint64 mtime; /* what utimens set, or 0 */
    bool append;
} Spooled;

/* Finds what earlier mounts of the source left, if `load`. Fails on a file of a newer format. */
Spool *spool_open(const char *source_id, bool load, GError **error);
void spool_free(Spool *spool);

/* Waits for, and then holds, the sole right to change what is spooled for the table that a path lies in. */
bool spool_claim(Spool *spool, const Call *call, const char *path, GError **error);
void spool_unclaim(Spool *spool, const char *path);

bool spool_put(Spool *spool, const char *path, const Draft *draft, bool append, gint64 mtime, GError **error);

/* `spooled` may be NULL. */
bool spool_find(Spool *spool, const char *path, Spooled *spooled);
void spool_set_mtime(Spool *spool, const char *path, gint64 mtime);

/* The bytes, as a new draft. */
Draft *spool_load(Spool *spool, const char *path, GError **error);

void spool_remove(Spool *spool, const char *path);

/* The paths within a folder, sorted. */
GPtrArray *spool_list(Spool *spool, const char *folder);
