/* The formats in which users read and write rows: jsonl, bson and csv. Each is a stream in both directions.
 * One thread at a time may use a decoder or an encoder. */
#pragma once

#include "backends/model/row_convert.h"

/* What the rows of a file are. Borrowed by whatever is made with it. */
typedef struct RowShape {
    const HiveType *columns; /* a struct */
    /* The rows are free documents, and the columns only describe some of them. Else they are typed rows, and
     * decoding converts to that with CONVERT_INPUT. */
    bool documents;
    bool
        verbatim; /* CSV: text that a spreadsheet would run as a formula gets no apostrophe, and loses none */
} RowShape;

typedef struct RowDecoder RowDecoder;

typedef struct RowFormat {
    const char *name; /* also the extension */
    bool has_header;  /* it names the columns first, so for documents they must be all the fields */

    /* Optional: appends what comes before the first row. */
    void (*encode_header)(const RowShape *shape, GString *out);
    /* Appends a batch. NULL if the batch itself is the format. */
    bool (*encode)(const RowShape *shape, Span batch, GString *out, GError **error);

    /* For row_decoder_new; see row_decoder.h. */
    size_t decoder_size;
    bool (*decode)(RowDecoder *decoder, Span *input, bool at_end, GError **error);
    void (*release)(RowDecoder *decoder);
} RowFormat;

extern const RowFormat jsonl_format, bson_format, csv_format;

/* The format with this name, or NULL. */
const RowFormat *row_format_find(const char *name);

/* The rows go to `sink`, all that are complete before each call returns. */
RowDecoder *row_decoder_new(const RowFormat *format, const RowShape *shape, RowSink sink, void *data);
void row_decoder_free(RowDecoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RowDecoder, row_decoder_free)

/* Takes the next bytes, cut anywhere. Fails with EINVAL, naming the line or the document. */
bool row_decoder_feed(RowDecoder *decoder, Span bytes, GError **error);

/* The input ends here for now. Fails with ENODATA if that is inside a row; more may be fed either way. */
bool row_decoder_finish(RowDecoder *decoder, GError **error);
