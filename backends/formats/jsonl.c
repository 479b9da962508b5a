/* Extended JSON, one row a line. Reading also takes indented rows, and rows in an array. */
#include "backends/formats/row_decoder.h"
#include "backends/model/row_json.h"

typedef struct JsonDecoder {
    RowDecoder base;
    size_t lines; /* that lie before the input */
    bool started;
    bool in_array;
} JsonDecoder;

static RowJsonStyle style_of(const RowShape *shape)
{
    return shape->documents ? ROW_JSON_DOCUMENT : ROW_JSON_TYPED;
}

static bool encode(const RowShape *shape, Span batch, GString *out, GError **error)
{
    for (Span row; row_next(&batch, &row);) {
        if (!row_json_append(out, row, style_of(shape), error))
            return false;
        g_string_append_c(out, '\n');
    }
    return true;
}

static size_t count_lines(const char *at, const char *end)
{
    size_t count = 0;
    for (; (at = memchr(at, '\n', (size_t)(end - at))); at++)
        count++;
    return count;
}

/* Steps over what may stand between rows; false if no row starts in the input yet. */
static bool find_row(JsonDecoder *decoder, Span *input)
{
    for (; input->length; *input = span_after(*input, 1)) {
        char byte = input->start[0];
        if (byte == UTF8_MARK[0] && input->length < strlen(UTF8_MARK))
            return false;
        if (span_starts_with(*input, UTF8_MARK))
            *input = span_after(*input, strlen(UTF8_MARK) - 1);
        else if (byte == (decoder->in_array ? ']' : '['))
            decoder->in_array = !decoder->in_array;
        else if (!g_ascii_isspace(byte) && byte != ',' && byte != '\x1e' && byte != '\x1a')
            return true;
    }
    return false;
}

static bool decode(RowDecoder *base, Span *input, bool at_end, GError **error)
{
    JsonDecoder *decoder = (JsonDecoder *)base;
    const char *start = input->start;
    if (!decoder->started && !row_decoder_check_text(*input, error))
        return false;
    decoder->started = true;
    g_autoptr(GError) failure = NULL;
    const char *fault = NULL;
    while (!fault && find_row(decoder, input)) {
        Span rest = *input;
        if (!row_json_read(&rest, style_of(base->shape), row_decoder_place(base), &failure))
            fault = error_is(failure, ENODATA) ? input->start : rest.start;
        else if (!row_decoder_accept(base, &failure))
            fault = input->start;
        else
            *input = rest;
    }
    size_t line = decoder->lines + 1 + (fault ? count_lines(start, fault) : 0);
    decoder->lines += count_lines(start, input->start);
    if (fault && (at_end || !error_is(failure, ENODATA)))
        return error_fail(error, error_errno(failure), "line %zu: %s", line, failure->message);
    return !at_end || (!decoder->in_array && !input->length) ||
           error_fail(error, ENODATA, "line %zu: the file is cut short: an array is not closed",
                      decoder->lines + 1);
}

const RowFormat jsonl_format = {
    .name = "jsonl", .encode = encode, .decoder_size = sizeof(JsonDecoder), .decode = decode};
