/* What the three files of the fitting layer share: fit.c for records, fit_functions.c and fit_changes.c. */
#pragma once

#include "fs/core/fit_partition.h"

typedef struct Fit {
    Catalog base;
    FitTarget target;
    bool read_only;
    int hid_partition_fields; /* atomic; a scan has met fields that `-o with=` hides */

    GMutex lock;
    GCond notes_saved;
    bool saving_notes;       /* lock; a thread is rewriting a database's note */
    GPtrArray *idle_fitters; /* lock */
    GHashTable *waiting;     /* lock; a missing table -> the databases and names of those that refer to it */
} Fit;

bool fit_check_writable(const Fit *fit, GError **error);

/* A function has no parameters, so its note is kept in its database's, under "functions". */

/* The notes of a stored database's functions, by name: a new object. */
json_t *fit_function_notes(Stored *database, GError **error);
bool fit_read_function_notes(Fit *fit, const Call *call, const char *database, json_t **notes,
                             GError **error);
/* `note` may be NULL or empty. */
bool fit_save_function_note(Fit *fit, const Call *call, const Name *name, json_t *note, GError **error);

bool fit_scan_partitions(Catalog *catalog, const Call *call, const Name *name, Stored *table,
                         const PartitionQuery *query, PartitionSet *out, GError **error);
bool fit_put_partitions(Catalog *catalog, const Call *call, const Name *name, Stored *table,
                        const PartitionChanges *changes, GError **error);
bool fit_check_partition(Catalog *catalog, const Call *call, const Name *name, const json_t *table,
                         const Partition *partition, bool *carried, GError **error);
