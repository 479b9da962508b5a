#include "backends/formats/row_decoder.h"

/* Escapes can make a row's text longer than the row. */
enum { SHORT_ROW_BYTES = 64 << 10, MAX_PENDING_BYTES = 2 * ROW_MAX_BYTES };

const RowFormat *row_format_find(const char *name)
{
    static const RowFormat *const formats[] = {&jsonl_format, &bson_format, &csv_format};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_ascii_strcasecmp(formats[i]->name, name) == 0)
            return formats[i];
    return NULL;
}

RowDecoder *row_decoder_new(const RowFormat *format, const RowShape *shape, RowSink sink, void *data)
{
    RowDecoder *decoder = g_malloc0(format->decoder_size);
    *decoder = (RowDecoder){
        format, shape, sink, data, g_string_new(NULL), g_string_new(NULL), g_string_new(NULL), 0};
    return decoder;
}

void row_decoder_free(RowDecoder *decoder)
{
    if (!decoder)
        return;
    if (decoder->format->release)
        decoder->format->release(decoder);
    g_string_free(decoder->batch, TRUE);
    g_string_free(decoder->scratch, TRUE);
    g_string_free(decoder->pending, TRUE);
    g_free(decoder);
}

GString *row_decoder_place(RowDecoder *decoder)
{
    return decoder->shape->documents ? decoder->batch : g_string_truncate(decoder->scratch, 0);
}

bool row_decoder_accept(RowDecoder *decoder, GError **error)
{
    return decoder->shape->documents || row_convert(decoder->shape->columns, span_of_string(decoder->scratch),
                                                    CONVERT_INPUT, decoder->batch, error);
}

bool row_decoder_check_text(Span start, GError **error)
{
    if (span_starts_with(start, "\x1f\x8b") || span_starts_with(start, "PK\3\4"))
        return error_fail(error, EINVAL,
                          "the file is compressed, or a workbook (unpack it, or save it as text)");
    if (memchr(start.start, 0, MIN(start.length, 4)))
        return error_fail(error, EINVAL,
                          "the file is UTF-16 or binary (save it as UTF-8; BSON needs a .bson name)");
    return true;
}

static bool decode(RowDecoder *decoder, Span input, bool at_end, GError **error)
{
    GString *pending = decoder->pending;
    g_autoptr(GError) failure = NULL;
    bool sound = decoder->format->decode(decoder, &input, at_end, &failure);
    if (pending->len)
        g_string_erase(pending, 0, (gssize)(pending->len - input.length));
    else
        g_string_append_len(pending, input.start, (gssize)input.length);
    /* A long row is parsed again only as often as it doubles. */
    decoder->retry_at = pending->len < SHORT_ROW_BYTES ? 0 : MIN(2 * pending->len, MAX_PENDING_BYTES);
    Span batch = span_of_string(decoder->batch);
    decoder->batch->len = 0;
    if ((sound || error_is(failure, ENODATA)) && batch.length && !decoder->sink(batch, decoder->data, error))
        return false;
    if (!sound)
        g_propagate_error(error, g_steal_pointer(&failure));
    return sound;
}

bool row_decoder_feed(RowDecoder *decoder, Span bytes, GError **error)
{
    GString *pending = decoder->pending;
    if (pending->len)
        bytes = span_of_string(g_string_append_len(pending, bytes.start, (gssize)bytes.length));
    if (bytes.length >= decoder->retry_at && !decode(decoder, bytes, false, error))
        return false;
    return pending->len < MAX_PENDING_BYTES ||
           error_fail(error, EINVAL, "a row is longer than %d MB (is a quote left open?)",
                      MAX_PENDING_BYTES >> 20);
}

bool row_decoder_finish(RowDecoder *decoder, GError **error)
{
    if (!decode(decoder, span_of_string(decoder->pending), true, error))
        return false;
    /* A long row has left them large, and the rows are about to be stored. */
    GString **buffers[] = {&decoder->batch, &decoder->scratch, &decoder->pending};
    for (size_t i = 0; i < G_N_ELEMENTS(buffers); i++) {
        g_string_free(*buffers[i], TRUE);
        *buffers[i] = g_string_new(NULL);
    }
    return true;
}
