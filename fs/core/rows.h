/* Finds the rows of a source's tables: in the store itself, or wherever a table's record points.
 * Thread-safe. A finder outlives the tables that it opens, and its source outlives it. */
#pragma once

#include "backends/rows.h"
#include "fs/core/source.h"

/* How to reach the files that a catalog's tables point at. */
extern const OptionSpec row_place_options[];

typedef struct RowFinder RowFinder;

RowFinder *row_finder_new(Source *source);
void row_finder_free(RowFinder *finder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RowFinder, row_finder_free)

/* Whether the table has rows of its own that some store here can reach. Views have none. Calls no store. */
bool row_finder_reaches(RowFinder *finder, const json_t *table);

/* Whether the source itself holds the table's rows, so that a copy must take them along. */
bool row_finder_owns(RowFinder *finder, const json_t *table);

/* Opens the rows of a table, or of its `partition` unless that is NULL. For `raw`, see RowRequest. Fails with
 * ENOTSUP if no store here can read them. */
RowTable *row_finder_open(RowFinder *finder, const Call *call, const Name *name, Stored *table,
                          const Partition *partition, bool raw, GError **error);

/* Fails with EPERM unless the table's data may be deleted: that takes `allow_delete`, and a table that is not
 * external. The store refuses a filtered one. */
bool row_finder_may_remove(RowFinder *finder, const json_t *table, GError **error);

/* A new record from which to render the table's DDL: `table`, with the address of rows that the source owns.
 */
json_t *rows_locate(Source *source, const Name *name, const json_t *table);

/* A new reference to `table` without the columns that were sampled from its rows, and so change with them. */
json_t *rows_without_sample(const json_t *table);
