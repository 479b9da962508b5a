/* What the formats' decoders share.
 *
 * A format's `decode` takes whole rows off the front of `*input` and leaves the rest, which it gets again
 * with more behind it. If `at_end` is set, it takes everything or fails with ENODATA. */
#pragma once

#include "backends/formats/row_format.h"

#define UTF8_MARK "\xef\xbb\xbf"

/* Embedded first in a format's own struct, which starts zeroed. */
struct RowDecoder {
    const RowFormat *format;
    const RowShape *shape;
    RowSink sink;
    void *data;
    GString *batch;   /* `decode` appends finished rows */
    GString *scratch; /* for `decode` to use */
    GString *pending;
    size_t retry_at; /* how long `pending` must be before it is worth decoding again */
};

/* Where to build a row, which starts at its present length. */
GString *row_decoder_place(RowDecoder *decoder);

/* Makes the row that was built there part of the batch, as a typed row unless the shape has documents. */
bool row_decoder_accept(RowDecoder *decoder, GError **error);

/* Fails with EINVAL if the start of a file shows that it is not UTF-8 text. */
bool row_decoder_check_text(Span start, GError **error);

static inline bool span_starts_with(Span text, const char *start)
{
    return text.length >= strlen(start) && memcmp(text.start, start, strlen(start)) == 0;
}

static inline Span span_after(Span text, size_t count)
{
    return (Span){text.start + count, text.length - count};
}
