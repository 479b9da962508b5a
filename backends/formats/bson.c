/* Documents back to back, as mongodump writes them. */
#include "backends/formats/row_decoder.h"

typedef struct BsonDecoder {
    RowDecoder base;
    size_t count;
} BsonDecoder;

static bool take_document(RowDecoder *decoder, Span row, GError **error)
{
    if (!row_validate(row, error))
        return false;
    row_append(row_decoder_place(decoder), row.start, row.length);
    return row_decoder_accept(decoder, error);
}

static bool decode(RowDecoder *decoder, Span *input, bool at_end, GError **error)
{
    size_t *count = &((BsonDecoder *)decoder)->count;
    for (; input->length >= 4; ++*count) {
        gint32 length = row_read_int32(input->start);
        if (length < ROW_EMPTY_BYTES || length > ROW_MAX_BYTES)
            return error_fail(error, EINVAL,
                              "document %zu: this is not plain BSON (JSON needs a .jsonl name; unpack a "
                              "compressed dump or an archive first)",
                              *count + 1);
        if ((size_t)length > input->length)
            break;
        if (!take_document(decoder, (Span){input->start, (size_t)length}, error))
            return error_prefix(error, "document %zu: ", *count + 1);
        *input = span_after(*input, (size_t)length);
    }
    return !at_end || !input->length ||
           error_fail(error, ENODATA, "document %zu: the file is cut short in the middle of it", *count + 1);
}

const RowFormat bson_format = {.name = "bson", .decoder_size = sizeof(BsonDecoder), .decode = decode};
