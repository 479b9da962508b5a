/* Writes the file of a run: JSON lines, which docs/undo.md describes. Thread-safe.
 *
 * A line is written before the change that it describes, so a reader must expect changes that never happened.
 * Lines survive the process at once, and the machine after undo_log_flush. */
#pragma once

#include "backends/catalog.h"
#include "fs/core/fingerprint.h"

#include <sys/types.h>

enum { UNDO_VERSION = 1, UNDO_DEFAULT_DAYS = 30, UNDO_DAY_SECONDS = 86400 };
#define UNDO_FORMAT "catalogfs-undo"
#define UNDO_SUFFIX ".jsonl"

typedef struct UndoLog UndoLog;

/* Where a line stands. */
typedef struct UndoPlace {
    unsigned file; /* a log that stays open starts a new run each day */
    off_t offset;
} UndoPlace;

/* Takes `header`, which describes the source. The file is made with the first line. */
UndoLog *undo_log_new(json_t *header);

/* Removes the file if every change in it was cancelled. */
void undo_log_free(UndoLog *log);

/* Notes that a record goes from `before` to `after`; NULL is none. `partitions` are those that a dropped
 * table takes with it. */
bool undo_log_record(UndoLog *log, const Name *name, const json_t *before, const json_t *after,
                     PartitionSet *partitions, UndoPlace *place, GError **error);

/* Notes that the store refused the change at `place`. */
void undo_log_cancel(UndoLog *log, UndoPlace place);

/* Notes the partitions that are about to be `replaced` or `dropped`, and the marks of the `added` and
 * `updated`.
 */
bool undo_log_partitions(UndoLog *log, const Name *name, const PartitionChanges *changes, GError **error);

bool undo_log_flush(UndoLog *log, GError **error);
