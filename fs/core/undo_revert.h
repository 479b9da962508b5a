/* Takes back what a run did to one object. Thread-safe, for different objects. */
#pragma once

#include "fs/core/undo_run.h"

/* Puts the object of the `count` steps at `steps` back as it was before the run, a table with its partitions.
 * If any of that has changed since, it fails with ESTALE and changes nothing. What is as it was already is
 * left alone, so doing it again is harmless. With `dry_run` it only adds to `tally`. */
bool undo_revert(Catalog *catalog, const Call *call, const UndoRun *run, const UndoStep *steps, size_t count,
                 bool dry_run, Tally *tally, GError **error);
