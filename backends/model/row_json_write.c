#include "backends/model/row_json.h"

#include "backends/model/scalar.h"

#include <math.h>

#define PUT(out, literal) row_append(out, literal, sizeof(literal) - 1)

typedef struct Writer {
    GString *out;
    RowJsonStyle style;
    int depth;
    GError **error;
} Writer;

static const char hex_digits[] = "0123456789abcdef";

/* Whether any of eight bytes is a control character, a quote, a backslash or beyond ASCII. */
static inline bool has_special(guint64 word)
{
    const guint64 ones = 0x0101010101010101;
    return (word | (word - ones * ' ') | ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones)) &
           ones * 0x80;
}

static void append_escape(GString *out, guint8 byte)
{
    static const char letters[] = {
        ['\b'] = 'b', ['\f'] = 'f', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't', ['"'] = '"', ['\\'] = '\\'};
    char escape[] = {'\\', 'u', '0', '0', hex_digits[byte >> 4], hex_digits[byte & 15]};
    if (letters[byte])
        escape[1] = letters[byte];
    row_append(out, escape, letters[byte] ? 2 : sizeof escape);
}

/* Appends text and the closing quote. */
static bool append_quoted_rest(Writer *writer, Span text)
{
    size_t at = 0, copied = 0;
    for (guint64 word; at + sizeof word <= text.length; at += sizeof word) {
        memcpy(&word, text.start + at, sizeof word);
        if (has_special(word))
            break;
    }
    guint8 seen = 0;
    for (; at < text.length; at++) {
        guint8 byte = (guint8)text.start[at];
        seen |= byte;
        if (G_UNLIKELY(byte < ' ' || byte == '"' || byte == '\\')) {
            row_append(writer->out, text.start + copied, at - copied);
            append_escape(writer->out, byte);
            copied = at + 1;
        }
    }
    row_append(writer->out, text.start + copied, at - copied);
    PUT(writer->out, "\"");
    return seen < 0x80 || span_is_utf8(text) ||
           error_fail(writer->error, EILSEQ, "a row has text that is not UTF-8, which only BSON can hold");
}

static bool append_key(Writer *writer, Span key)
{
    PUT(writer->out, "\"");
    if (G_UNLIKELY(key.start[0] == '$') && row_json_is_wrapper(key)) {
        append_escape(writer->out, '$');
        key = (Span){key.start + 1, key.length - 1};
    }
    bool sound = append_quoted_rest(writer, key);
    PUT(writer->out, ":");
    return sound;
}

static void append_integer(GString *out, gint64 number)
{
    out->len += scalar_format_integer(number, row_reserve(out, SCALAR_SIZE));
}

static void append_wrapped_int64(GString *out, gint64 number)
{
    PUT(out, "{\"$numberLong\":\"");
    append_integer(out, number);
    PUT(out, "\"}");
}

/* A plain number comes back as an int32 if it fits, and readers such as jq round those beyond 2^53. */
static void append_int64(Writer *writer, gint64 number)
{
    bool small = number >= G_MININT32 && number <= G_MAXINT32;
    if (writer->style == ROW_JSON_DOCUMENT && (small || number > 1LL << 53 || number < -(1LL << 53)))
        append_wrapped_int64(writer->out, number);
    else
        append_integer(writer->out, number);
}

static void append_double(GString *out, double number)
{
    if (!isfinite(number))
        PUT(out, "{\"$numberDouble\":\"");
    out->len += scalar_format_double(number, row_reserve(out, SCALAR_SIZE));
    if (!isfinite(number))
        PUT(out, "\"}");
}

static void append_date(Writer *writer, gint64 milliseconds)
{
    GString *out = writer->out;
    Instant instant = instant_from_milliseconds(milliseconds);
    PUT(out, "{\"$date\":");
    if (instant_is_printable(instant) && (milliseconds >= 0 || writer->style == ROW_JSON_TYPED)) {
        PUT(out, "\"");
        out->len += scalar_format_instant(instant, 'T', row_reserve(out, SCALAR_SIZE));
        PUT(out, "Z\"");
    } else {
        append_wrapped_int64(out, milliseconds);
    }
    PUT(out, "}");
}

static bool append_wrapped_text(GString *out, Span wrapper, const Cell *cell)
{
    row_append(out, wrapper.start, wrapper.length);
    cell_append_plain(out, cell);
    PUT(out, "\"}");
    return true;
}

static void append_binary(GString *out, const Cell *cell)
{
    guint8 subtype = (guint8)cell->value.start[4];
    char digits[] = {hex_digits[subtype >> 4], hex_digits[subtype & 15]};
    PUT(out, "{\"$binary\":{\"base64\":\"");
    cell_append_plain(out, cell);
    PUT(out, "\",\"subType\":\"");
    row_append(out, digits, sizeof digits);
    PUT(out, "\"}}");
}

/* Types too rare to need speed are libbson's to spell. */
static bool append_rare(Writer *writer, const Cell *cell)
{
    g_autoptr(GString) row = g_string_new(NULL);
    size_t start = row_open(row);
    row_put_cell(row, span_of("v"), cell);
    row_close(row, start);
    bson_t document;
    char *text = bson_init_static(&document, (const guint8 *)row->str, row->len)
                     ? bson_as_canonical_extended_json(&document, NULL)
                     : NULL;
    if (!text)
        return error_fail(writer->error, EILSEQ, "a row has a value that only BSON can hold");
    bool quoted = false;
    for (const char *at = strchr(text, ':') + 1; at[1]; at++) {
        if (quoted || *at != ' ')
            row_append(writer->out, at, 1);
        if (*at == '\\')
            row_append(writer->out, ++at, 1);
        else if (*at == '"')
            quoted = !quoted;
    }
    bson_free(text);
    return true;
}

static bool append_value(Writer *writer, const Cell *cell);

static bool append_nested(Writer *writer, Span row, bool is_array)
{
    if (++writer->depth > ROW_MAX_DEPTH)
        return error_fail(writer->error, EINVAL, "a row is nested more than %d deep", ROW_MAX_DEPTH);
    CellCursor cursor = row_cells(row);
    row_append(writer->out, is_array ? "[" : "{", 1);
    bool first = true;
    for (Cell cell; cell_next(&cursor, &cell); first = false) {
        if (!first)
            PUT(writer->out, ",");
        if ((!is_array && !append_key(writer, cell.key)) || !append_value(writer, &cell))
            return false;
    }
    row_append(writer->out, is_array ? "]" : "}", 1);
    writer->depth--;
    return !cursor.failed || error_fail(writer->error, EINVAL, "a row is not valid BSON");
}

static bool append_value(Writer *writer, const Cell *cell)
{
    GString *out = writer->out;
    switch (cell->type) {
    case BSON_TYPE_UTF8:
        PUT(out, "\"");
        return append_quoted_rest(writer, cell_text(cell));
    case BSON_TYPE_DOCUMENT:
    case BSON_TYPE_ARRAY:
        return append_nested(writer, cell->value, cell->type == BSON_TYPE_ARRAY);
    case BSON_TYPE_OID:
        return append_wrapped_text(out, span_of("{\"$oid\":\""), cell);
    case BSON_TYPE_DECIMAL128:
        return append_wrapped_text(out, span_of("{\"$numberDecimal\":\""), cell);
    case BSON_TYPE_INT32:
    case BSON_TYPE_BOOL:
        return cell_append_plain(out, cell);
    case BSON_TYPE_INT64:
        append_int64(writer, cell_integer(cell));
        return true;
    case BSON_TYPE_DOUBLE:
        append_double(out, cell_double(cell));
        return true;
    case BSON_TYPE_DATE_TIME:
        append_date(writer, cell_integer(cell));
        return true;
    case BSON_TYPE_BINARY:
        append_binary(out, cell);
        return true;
    case BSON_TYPE_NULL:
        PUT(out, "null");
        return true;
    default:
        return append_rare(writer, cell);
    }
}

static void append_base64(GString *out, Span bytes)
{
    int state = 0, saved = 0;
    char *place = row_reserve(out, (bytes.length / 3 + 2) * 4);
    size_t length =
        g_base64_encode_step((const guchar *)bytes.start, bytes.length, FALSE, place, &state, &saved);
    out->len += length + g_base64_encode_close(FALSE, place + length, &state, &saved);
}

bool cell_append_plain(GString *out, const Cell *cell)
{
    const char *value = cell->value.start;
    char *place = row_reserve(out, MAX(SCALAR_SIZE, BSON_DECIMAL128_STRING));
    switch (cell->type) {
    case BSON_TYPE_INT32:
    case BSON_TYPE_INT64:
        out->len += scalar_format_integer(cell_integer(cell), place);
        return true;
    case BSON_TYPE_DOUBLE:
        out->len += scalar_format_double(cell_double(cell), place);
        return true;
    case BSON_TYPE_BOOL:
        row_append(out, *value ? "true" : "false", *value ? 4 : 5);
        return true;
    case BSON_TYPE_OID:
        for (size_t i = 0; i < cell->value.length; i++) {
            *place++ = hex_digits[(guint8)value[i] >> 4];
            *place++ = hex_digits[value[i] & 15];
        }
        out->len += 2 * cell->value.length;
        return true;
    case BSON_TYPE_DECIMAL128: {
        bson_decimal128_t decimal = {.low = (guint64)row_read_int64(value),
                                     .high = (guint64)row_read_int64(value + 8)};
        bson_decimal128_to_string(&decimal, place);
        out->len += strlen(place);
        return true;
    }
    case BSON_TYPE_BINARY:
        append_base64(out, cell_bytes(cell));
        return true;
    default:
        return false;
    }
}

bool row_json_append_cell(GString *out, const Cell *cell, RowJsonStyle style, GError **error)
{
    Writer writer = {.out = out, .style = style, .error = error};
    bool sound = append_value(&writer, cell);
    out->str[out->len] = 0;
    return sound;
}

bool row_json_append(GString *out, Span row, RowJsonStyle style, GError **error)
{
    return row_json_append_cell(out, &(Cell){.type = BSON_TYPE_DOCUMENT, .value = row}, style, error);
}
