/* What the parts of a sync share. Only fs/core/sync*.c include it.
 *
 *   sync.c            sets up, and runs a pass and then its deletions
 *   sync_watch.c      repeats that over what has changed
 *   sync_pass.c       lists both sides
 *   sync_batches.c    reads the records in batches, and spreads the objects over threads
 *   sync_object.c     decides about one database, table or function, and writes it
 *   sync_partitions.c the same for a table's partitions
 *   sync_rows.c       and for its rows
 *   sync_sequences.c  a pass over sequences */
#pragma once

#include "fs/core/rewrite_rules.h"
#include "fs/core/rows.h"
#include "fs/core/sync.h"
#include "fs/core/sync_memory.h"
#include "fs/core/sync_places.h"
#include "fs/core/sync_scope.h"

typedef struct SyncSide {
    Source *source;
    Catalog *catalog;
    RowFinder *rows;
    Call call;
} SyncSide;

typedef struct Sync {
    const SyncSettings *settings;
    SyncSide from, to;
    size_t width;
    RewriteRules *rules;
    SyncMemory *memory;
    SyncPlaces *places; /* NULL unless they are listed */
    SyncReport *report;
    SyncScope *failed; /* what a watch must try again */
} Sync;

typedef enum SyncMode {
    SYNC_FULL,     /* compares with the target */
    SYNC_QUICK,    /* compares with the memory, and asks the target only about what differs from that */
    SYNC_DELETING, /* deletes what an earlier pass found, where that still holds, and does nothing else */
} SyncMode;

typedef struct SyncPass {
    Sync *sync;
    SyncMode mode;
    SyncScope *doomed; /* where something is to be deleted */
    gsize deletions;   /* how many objects that is; atomic */
} SyncPass;

/* A name on a list of things to look at. */
typedef struct SyncItem {
    char *name;                /* at the source */
    bool at_source, at_target; /* false only if it is known not to be there */
    bool clashes;              /* another item has the same name at the target */
    /* Results. */
    bool exists, created; /* at the target; or would, in a plan */
    bool gone;            /* the source has dropped it; of a table or function, only if it is deleted */
    bool deletable;       /* sync wrote it, and nobody has changed it */
} SyncItem;

/* Objects of one kind in one database. */
typedef struct SyncList {
    RecordKind kind;
    const char *database; /* at the source; NULL for databases */
    GArray *items;
} SyncList;

/* One database, table or function on its way. */
typedef struct SyncJob {
    SyncPass *pass;
    SyncItem *item;
    Name from, to;
    Stored *original; /* what the source has, or NULL */
    json_t *wanted;   /* that, rewritten */
    Fingerprint fingerprint;
    Stored *current; /* what the target has, or NULL */
    bool trusted;    /* the memory says that the target has `wanted`, so `current` was not read */
    SyncNote note;
    SyncOutcome outcome; /* what is to be done */
    bool absent;         /* neither side has it */
    GError *failure;
} SyncJob;

/* sync.c */

/* A pass over `scope`, or over everything if that is NULL, and its deletions. Fails if it cannot list. */
bool sync_round(Sync *sync, SyncScope *scope, SyncMode mode, GError **error);

/* Fails with EPERM unless `count` objects may be deleted. */
bool sync_allow_deletions(const Sync *sync, size_t count, bool source_is_empty, GError **error);

/* An object's name at the target. The caller frees it. */
char *sync_target_name(const Sync *sync, RecordKind kind, const char *name);

/* sync_watch.c: the first round and all later ones, until it is cancelled. */
bool sync_watch(Sync *sync, GError **error);

/* sync_pass.c */
bool sync_pass(SyncPass *pass, SyncScope *scope, GError **error);

/* sync_batches.c: handles every item of `count` lists. Fails only if it is cancelled. */
bool sync_lists(SyncPass *pass, SyncList *const *lists, size_t count, GError **error);

/* sync_object.c: the steps of a job. A failure goes to `failure`, and sync_job_finish reports it. */
void sync_job_prepare(SyncJob *job); /* once `original` is read */
void sync_job_decide(SyncJob *job);  /* once `current` is read; the memory is then flushed */
void sync_job_finish(SyncJob *job);

/* Whether `current` is what is wanted. */
bool sync_job_is_in_step(const SyncJob *job);

/* Reports a failure, and notes that the object must be tried again. */
void sync_fail(SyncPass *pass, SyncKind kind, const Name *from, const Name *to, const GError *error);

/* Whether `count` objects of `from` are to be deleted now. If not, they are noted for later. */
bool sync_claim_deletion(SyncPass *pass, const Name *from, size_t count);

/* Whether a write is worth checking first: to see what would be refused, or carried. */
bool sync_checks(const Sync *sync);

/* sync_partitions.c: brings the partitions of a table in step, once its record is. */
bool sync_partitions(SyncJob *job, GError **error);

/* Counts the partitions of `current`, and those of them that sync did not write. */
bool sync_count_partitions(SyncJob *job, size_t *count, size_t *foreign, GError **error);

/* sync_rows.c: copies a table's rows, if they belong to one of the stores or the user asks. */
bool sync_rows(SyncJob *job, GError **error);

/* Sets `*foreign` if dropping `current` would destroy rows that sync did not leave there. */
bool sync_has_foreign_rows(SyncJob *job, bool *foreign, GError **error);

/* A record without what the target derives from the rows, such as sampled columns. The caller releases it. */
json_t *sync_comparable(const Sync *sync, const json_t *record);

/* sync_sequences.c */
bool sync_sequences(Sync *sync, GError **error);
