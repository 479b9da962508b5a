/* The files in one folder of an export that others wrote, such as Spark's part-00000.json.
 *
 * They hold the lines of all records in any order, so they are read once, into a local file that has the
 * lines of each record together. A Parts is immutable, counted and thread-safe. */
#pragma once

#include "backends/staging/line.h"

/* The lines of one record, or of one table's partitions. */
typedef struct Group Group;

/* A line that cannot be told to belong to one record. */
typedef struct Stray {
    char *name; /* stands for it in a listing */
    GError *why;
} Stray;

typedef struct Parts {
    GPtrArray *entries;    /* the BlobEntry of each file */
    GPtrArray *keys;       /* of the same */
    GHashTable *groups;    /* the file_name_of a record to its Group */
    GHashTable *databases; /* each database that a line names, to a GPtrArray of its objects' names */
    GHashTable *strays;    /* a database, or "" if that is unknown too, to one of its Strays */
    gint64 changed;        /* when the newest file was written */
    int spool;             /* -1 if there are no lines */
    int beside_own;        /* atomic, and never cleared; the one field that changes */
} Parts;

/* Whether a reader must look at our own files too. */
static inline bool parts_beside_own(const Parts *parts)
{
    return g_atomic_int_get(&parts->beside_own);
}

/* Reads the files of `entries`, `width` at a time. */
Parts *parts_load(Blobs *blobs, const Call *call, const char *folder, GPtrArray *entries, RecordKind kind,
                  size_t width, GError **error);
Parts *parts_ref(Parts *parts);
void parts_unref(Parts *parts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Parts, parts_unref)

/* Whether `entries` are the files that were read, unchanged. */
bool parts_match(const Parts *parts, const GPtrArray *entries);

/* A line that may be about anything in `database` (NULL: about a database), or NULL. */
const Stray *parts_stray(const Parts *parts, const char *database);

/* Calls `visit` for each line of a group, which may be NULL. */
bool parts_each(const Parts *parts, const Call *call, const Group *group, LineVisit visit, void *data,
                GError **error);
