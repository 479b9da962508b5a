/* Reads the runs that undo_log.h wrote. A loaded run is read-only, so threads may share it. */
#pragma once

#include "backends/model/json.h"
#include "backends/model/name.h"
#include "fs/core/commit.h"

typedef enum UndoAction {
    UNDO_CREATE,
    UNDO_UPDATE,
    UNDO_DROP,
    UNDO_SAVED, /* partitions as they were before the steps that follow */
    UNDO_ADD_PARTITIONS,
    UNDO_UPDATE_PARTITIONS,
    UNDO_DROP_PARTITIONS,
} UndoAction;

/* One line of a run. */
typedef struct UndoStep {
    Name name;
    UndoAction action;
    guint32 length;
    gint64 offset;
} UndoStep;

typedef struct UndoRun {
    char *name;
    json_t *header;
    Tally tally;   /* of records and partitions */
    GArray *steps; /* UndoStep, by kind of object, then by name, then in their order */
    GStringChunk *texts;
    int fd;
} UndoRun;

/* Makes the folder of the runs. The caller frees the path. */
char *undo_runs_folder(GError **error);

/* Removes the runs in `folder` that have had their time. */
void undo_runs_expire(const char *folder);

/* The names of the runs that are kept, oldest first; NULL on failure. */
GPtrArray *undo_runs_list(GError **error);

/* Fails with ENOENT, with ENOTSUP on a newer format, and with EIO if it is damaged. */
UndoRun *undo_run_load(const char *name, GError **error);
void undo_run_free(UndoRun *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UndoRun, undo_run_free)

/* The whole line of a step, as a new object. */
json_t *undo_run_read(const UndoRun *run, const UndoStep *step, GError **error);

/* How many steps, from `first` on, are about the same object. */
size_t undo_run_span(const UndoRun *run, size_t first);
