/* Copies one table's rows between two sources, as a stream and several parts at a time. */
#pragma once

#include "fs/core/rows.h"

/* One end of a copy. The table exists. */
typedef struct RowsEnd {
    RowFinder *finder;
    Name name;
    Stored *table;
} RowsEnd;

typedef struct RowsCopy {
    bool mirror;  /* the target's rows are replaced, by a staged overwrite; else each part is upserted */
    bool dry_run; /* only compares and counts */
    size_t width; /* how many parts to move at once */

    /* Results. */
    bool unchanged; /* both ends had the same rows, or are the same data, so nothing was written */
    guint64 rows;   /* how many were written, or would be */
} RowsCopy;

/* Blocks. Several tables may be copied at once. */
bool rows_copy(const Call *call, const RowsEnd *from, const RowsEnd *to, RowsCopy *copy, GError **error);
