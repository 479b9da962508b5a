/* JSON straight to BSON, in one pass and without a tree. A cell's type is known only after its value, so it
 * is patched in then. */
#include "backends/model/row_json.h"

#include "backends/model/scalar.h"

enum { DOUBLE_DIGITS = 15 };

typedef struct Reader {
    const char *at;
    const char *end;
    GString *out;
    RowJsonStyle style;
    int depth;
    GError **error;
} Reader;

static bool ended(Reader *reader)
{
    return error_fail(reader->error, ENODATA, "the JSON stops in the middle of a row");
}

static bool expected(Reader *reader, const char *what)
{
    if (reader->at >= reader->end)
        return ended(reader);
    const char *line_end = memchr(reader->at, '\n', (size_t)(reader->end - reader->at));
    g_autofree char *near =
        g_utf8_make_valid(reader->at, MIN((line_end ? line_end : reader->end) - reader->at, 24));
    return error_fail(reader->error, EINVAL, "expected %s at '%s'", what, g_strchomp(near));
}

/* The next byte that is not white space, or 0 at the end. */
static inline char peek(Reader *reader)
{
    for (; reader->at < reader->end; reader->at++)
        if ((guint8)*reader->at > ' ' || !g_ascii_isspace(*reader->at))
            return *reader->at;
    return 0;
}

static inline bool take(Reader *reader, char wanted)
{
    if (peek(reader) != wanted)
        return false;
    reader->at++;
    return true;
}

static bool read_code_unit(Reader *reader, gunichar *unit)
{
    *unit = 0;
    for (int i = 0; i < 6; i++, reader->at++) {
        if (reader->at == reader->end || (i < 2 ? *reader->at != "\\u"[i] : !g_ascii_isxdigit(*reader->at)))
            return expected(reader, "\\u and four hex digits");
        *unit = i < 2 ? 0 : *unit << 4 | (gunichar)g_ascii_xdigit_value(*reader->at);
    }
    return true;
}

static bool read_escape(Reader *reader)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    if (reader->end - reader->at < 2)
        return ended(reader);
    const char *letter = memchr(letters, reader->at[1], sizeof letters - 1);
    if (letter) {
        row_append(reader->out, &meanings[letter - letters], 1);
        reader->at += 2;
        return true;
    }
    if (reader->at[1] != 'u')
        return expected(reader, "an escape of JSON");
    gunichar code, low;
    if (!read_code_unit(reader, &code))
        return false;
    if (code >= 0xd800 && code < 0xdc00) {
        if (!read_code_unit(reader, &low))
            return false;
        if (low >= 0xdc00 && low < 0xe000)
            code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
    }
    if (!g_unichar_validate(code))
        return error_fail(reader->error, EINVAL, "a string has half of a surrogate pair");
    reader->out->len += (size_t)g_unichar_to_utf8(code, row_reserve(reader->out, 6));
    return true;
}

/* Appends the text after an opening quote, and a NUL. */
static bool read_text(Reader *reader)
{
    const char *start = reader->at;
    guint8 seen = 0;
    for (;;) {
        const char *at = reader->at;
        for (; at < reader->end && *at != '"' && *at != '\\' && (guint8)*at >= ' '; at++)
            seen |= (guint8)*at;
        row_append(reader->out, reader->at, (size_t)(at - reader->at));
        reader->at = at;
        if (at == reader->end)
            return ended(reader);
        if (*at == '"')
            break;
        if (*at != '\\')
            return error_fail(reader->error, EINVAL,
                              "a string is not closed, or has a bare control character");
        if (!read_escape(reader))
            return false;
    }
    if (seen >= 0x80 && !span_is_utf8((Span){start, (size_t)(reader->at - start)}))
        return error_fail(reader->error, EINVAL, "the text is not UTF-8 (save the file as UTF-8)");
    reader->at++;
    row_append(reader->out, "", 1);
    return true;
}

/* Turns the keyless cell at `start`, the last in `out`, into a bare value, and gives its type. */
static bson_type_t strip_key(GString *out, size_t start)
{
    bson_type_t type = (guint8)out->str[start];
    out->len -= 2;
    memmove(out->str + start, out->str + start + 2, out->len - start);
    return type;
}

static bool put_number(Reader *reader, Span text, bool whole, size_t digits)
{
    Span key = {"", 0};
    gint64 integer;
    double real;
    if (whole && scalar_parse_integer(text, &integer)) {
        if (integer == (gint32)integer)
            row_put_int32(reader->out, key, (gint32)integer);
        else
            row_put_int64(reader->out, key, integer);
        return true;
    }
    if (!scalar_parse_double(text, &real))
        return false;
    if (reader->style == ROW_JSON_TYPED && digits > DOUBLE_DIGITS)
        row_put_text(reader->out, key, text);
    else if (!whole || !row_put_decimal128(reader->out, key, text))
        row_put_double(reader->out, key, real);
    return true;
}

/* A number or a word. NaN and Infinity are taken because Python writes them. */
static bool read_bare(Reader *reader, bson_type_t *type)
{
    const char *at = reader->at;
    size_t digits = 0;
    for (; at < reader->end && (g_ascii_isalnum(*at) || *at == '-' || *at == '.' || *at == '+'); at++)
        digits += g_ascii_isdigit(*at);
    if (at == reader->end && reader->depth > 0)
        return ended(reader);
    Span text = {reader->at, (size_t)(at - reader->at)};
    size_t start = reader->out->len;
    size_t sign = text.length && *text.start == '-';
    bool padded = text.length > sign + 1 && text.start[sign] == '0' && g_ascii_isdigit(text.start[sign + 1]);
    if (span_equal(text, span_of("null"))) {
        *type = BSON_TYPE_NULL;
    } else if (span_equal(text, span_of("true")) || span_equal(text, span_of("false"))) {
        *type = BSON_TYPE_BOOL;
        row_append(reader->out, *text.start == 't' ? "\1" : "", 1);
    } else if (!padded && put_number(reader, text, digits + sign == text.length, digits)) {
        *type = strip_key(reader->out, start);
    } else {
        return expected(reader, "a JSON value");
    }
    reader->at = at;
    return true;
}

static bool read_value(Reader *reader, bson_type_t *type);

static bool read_key(Reader *reader)
{
    if (!take(reader, '"'))
        return expected(reader, "a field's name in double quotes");
    size_t start = reader->out->len;
    const char *source = reader->at;
    if (!read_text(reader))
        return false;
    size_t length = reader->out->len - start;
    bool escaped = length != (size_t)(reader->at - source);
    if (escaped && memchr(reader->out->str + start, 0, length - 1))
        return error_fail(reader->error, EINVAL, "a field's name has a NUL in it");
    return take(reader, ':') || expected(reader, "':'");
}

/* Reads an object or an array after its opening bracket. */
static bool read_members(Reader *reader, char closer)
{
    GString *out = reader->out;
    if (++reader->depth > ROW_MAX_DEPTH + 2)
        return error_fail(reader->error, EINVAL, "the row is nested more than %d deep", ROW_MAX_DEPTH);
    size_t start = row_open(out);
    for (size_t index = 0; !take(reader, closer); index++) {
        if (index > 0 && !take(reader, ','))
            return expected(reader, closer == '}' ? "',' or '}'" : "',' or ']'");
        size_t type_at = out->len;
        IndexKey room;
        bson_type_t type = BSON_TYPE_EOD;
        if (closer == ']')
            row_put_key(out, type, row_index_key(&room, index));
        else
            row_append(out, "", 1);
        if ((closer == '}' && !read_key(reader)) || !read_value(reader, &type))
            return false;
        out->str[type_at] = (char)type;
        if (out->len - start > ROW_MAX_BYTES)
            return error_fail(reader->error, EINVAL, "the row is larger than %d MB", ROW_MAX_BYTES >> 20);
    }
    row_close(out, start);
    reader->depth--;
    return true;
}

static bool read_object(Reader *reader, bson_type_t *type)
{
    GString *out = reader->out;
    const char *source = reader->at++;
    bool dollar = peek(reader) == '"' && reader->end - reader->at > 1 && reader->at[1] == '$';
    size_t start = out->len;
    *type = BSON_TYPE_DOCUMENT;
    if (!read_members(reader, '}'))
        return false;
    if (!dollar || !row_json_is_wrapper(span_of(out->str + start + 5)))
        return true;
    /* The value takes the object's place, so the object is read from a copy. */
    char small[128];
    size_t length = out->len - start;
    g_autofree char *large = length > sizeof small ? g_malloc(length) : NULL;
    Span object = {memcpy(large ? large : small, out->str + start, length), length};
    out->len = start;
    if (!row_json_unwrap(object, (Span){source, (size_t)(reader->at - source)}, out, reader->error))
        return false;
    *type = strip_key(out, start);
    return true;
}

static bool read_value(Reader *reader, bson_type_t *type)
{
    switch (peek(reader)) {
    case '"': {
        size_t start = row_open(reader->out);
        reader->at++;
        *type = BSON_TYPE_UTF8;
        if (!read_text(reader))
            return false;
        row_write_int32(reader->out->str + start, (gint32)(reader->out->len - start - 4));
        return true;
    }
    case '{':
        return read_object(reader, type);
    case '[':
        reader->at++;
        *type = BSON_TYPE_ARRAY;
        return read_members(reader, ']');
    default:
        return read_bare(reader, type);
    }
}

bool row_json_read(Span *text, RowJsonStyle style, GString *out, GError **error)
{
    Reader reader = {text->start, text->start + text->length, out, style, 0, error};
    size_t start = out->len;
    bool sound =
        take(&reader, '{') ? read_members(&reader, '}') : expected(&reader, "a row, which starts with '{',");
    if (!sound)
        out->len = start;
    *text = (Span){reader.at, (size_t)(reader.end - reader.at)};
    return sound;
}

bool row_json_read_cell(Span text, RowJsonStyle style, Span key, GString *out, GError **error)
{
    g_autoptr(GError) failure = NULL;
    Reader reader = {text.start, text.start + text.length, out, style, 0, &failure};
    size_t start = out->len;
    bson_type_t type = BSON_TYPE_EOD;
    row_put_key(out, type, key);
    if (read_value(&reader, &type) && (!peek(&reader) || expected(&reader, "nothing more"))) {
        out->str[start] = (char)type;
        return true;
    }
    out->len = start;
    return error_fail(error, EINVAL, "%s", failure->message);
}
