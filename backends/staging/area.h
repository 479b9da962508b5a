/* One of an export's four folders. It has a file of ours for each record, and perhaps part files.
 *
 * A record is the lines about it in both. Only our files are ever written, so before the first change the
 * lines of the part files are moved into them: adoption. All calls are thread-safe. */
#pragma once

#include "backends/staging/parts.h"

typedef struct Area {
    RecordKind kind;
    Blobs *blobs;
    const char *folder; /* "" or ending in "/" */
    size_t width;       /* how many files are worth reading or writing at once */
    int refresh_ms;     /* how long a look for part files holds */
    GMutex lock;        /* guards the rest */
    GCond idle;
    bool busy; /* a thread is looking for part files or adopting them */
    Parts *parts;
    gint64 looked_until; /* monotonic */
} Area;

/* The fields above the lock are the caller's to set. */
void area_init(Area *area);
void area_release(Area *area);

/* The key of our file with this name. The caller frees it. */
char *area_key(const Area *area, const Name *name);

/* The part files, which are usually none. NULL on failure. */
Parts *area_parts(Area *area, const Call *call, GError **error);

/* Calls `visit` for each line about `name`. `info` describes our file; its version is BLOB_ABSENT if there is
 * none, and its time then that of the part files. */
bool area_each(Area *area, const Call *call, const Parts *parts, const Name *name, LineVisit visit,
               void *data, BlobInfo *info, GError **error);

/* Leaves no part files. A crash at any point leaves every record as it read before. */
bool area_adopt(Area *area, const Call *call, GError **error);
