/* Tells whether two sets of rows are the same, in whatever order they come. */
#pragma once

#include "backends/rows.h"

/* Starts zeroed. */
typedef struct RowDigest {
    guint64 rows;
    guint64 low;
    guint64 high;
} RowDigest;

/* A RowSink whose data is a RowDigest. It never fails. */
bool row_digest_add(Span batch, void *digest, GError **error);

void row_digest_merge(RowDigest *digest, const RowDigest *more);
bool row_digest_equal(const RowDigest *left, const RowDigest *right);
