/* Decimal numbers as plain text ("-12.50") and as Java spells them: a scale, and an unscaled integer in
 * big-endian two's complement. Trailing zeros are kept, since they set the scale. All calls are pure. */
#pragma once

#include "backends/model/error.h"

/* The most digits, and the largest scale either way. Hive's own limit is 38. */
enum { DECIMAL_MAX_DIGITS = 1000 };

/* The plain text, which the caller frees. No bytes are 0. Fails with EINVAL past the limits. */
char *decimal_to_text(const guint8 *unscaled, size_t length, int scale, GError **error);

/* The shortest unscaled bytes, at least one, of text such as "-12.50" or "1E+3"; `*scale` is never negative.
 * Fails with EINVAL. */
GByteArray *decimal_from_text(const char *text, int *scale, GError **error);

/* The same at a given scale. Fails with EINVAL if a digit other than 0 would be lost. */
GByteArray *decimal_from_text_at(const char *text, int scale, GError **error);
