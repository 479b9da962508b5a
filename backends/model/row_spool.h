/* Batches of rows that wait: the first few in memory, the rest in a nameless file. Not thread-safe. */
#pragma once

#include "backends/model/row.h"

typedef struct RowSpool RowSpool;

RowSpool *row_spool_new(void);
void row_spool_free(RowSpool *spool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RowSpool, row_spool_free)

bool row_spool_add(RowSpool *spool, Span batch, GError **error);

/* The bytes of all rows so far. Taken between two additions, it marks a place. */
guint64 row_spool_size(const RowSpool *spool);

/* Gives `sink` the rows between two places, in their order and in batches of about ROW_BATCH_BYTES. */
bool row_spool_replay(RowSpool *spool, guint64 from, guint64 to, RowSink sink, void *data, GError **error);
