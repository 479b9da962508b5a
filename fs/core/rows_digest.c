#include "fs/core/rows_digest.h"

#include <xxhash.h>

bool row_digest_add(Span batch, void *digest, GError **error G_GNUC_UNUSED)
{
    for (Span row; row_next(&batch, &row);) {
        XXH128_hash_t hash = XXH3_128bits(row.start, row.length);
        row_digest_merge(digest, &(RowDigest){1, hash.low64, hash.high64});
    }
    return true;
}

void row_digest_merge(RowDigest *digest, const RowDigest *more)
{
    digest->rows += more->rows;
    digest->low += more->low;
    digest->high += more->high;
}

bool row_digest_equal(const RowDigest *left, const RowDigest *right)
{
    return left->rows == right->rows && left->low == right->low && left->high == right->high;
}
