#include "backends/formats/column_mapping.h"
#include "backends/formats/csv.h"
#include "backends/model/row_json.h"

/* A field of the header. */
typedef struct Heading {
    char *name;           /* empty if the column has none, and then it must have no values */
    const HiveType *type; /* of the column with that name, or NULL */
} Heading;

typedef struct CsvDecoder {
    RowDecoder base;
    CsvDialect dialect;
    size_t lines; /* that lie before the input */
    GArray *headings;
    GArray *fields;
    GString *header; /* as it was spelled */
    GString *room;
    bool dotted;        /* a heading is a path in a document */
    bool line_is_open;  /* the last row was taken without its line end */
    char decimal_point; /* which the numbers so far have shown, or 0 */
} CsvDecoder;

static void clear_heading(void *heading)
{
    g_free(((Heading *)heading)->name);
}

static void release(RowDecoder *base)
{
    CsvDecoder *decoder = (CsvDecoder *)base;
    if (!decoder->headings)
        return;
    g_array_unref(decoder->headings);
    g_array_unref(decoder->fields);
    g_string_free(decoder->header, TRUE);
    g_string_free(decoder->room, TRUE);
}

static bool read_header(CsvDecoder *decoder, GError **error)
{
    const RowShape *shape = decoder->base.shape;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < decoder->fields->len; i++) {
        const CsvField *field = &g_array_index(decoder->fields, CsvField, i);
        Span name = csv_field_text(field, shape->verbatim, decoder->room);
        name = field->quoted ? name : span_trim(name);
        if (!g_utf8_validate_len(name.start, name.length, NULL))
            return error_fail(error, EINVAL, "the header is not UTF-8 (save the file as UTF-8)");
        int index = row_find_column(shape->columns, name);
        if (index < 0 && name.length && !shape->documents)
            return row_refuse_field(shape->columns, name, error) ||
                   error_prefix(error, "the header must name the columns: ");
        Heading heading = {.type = index < 0 ? NULL : shape->columns->children[index]};
        heading.name = heading.type && !shape->documents ? g_strdup(heading.type->name)
                                                         : g_strndup(name.start, name.length);
        g_array_append_val(decoder->headings, heading);
        if (name.length && !g_hash_table_add(seen, heading.name))
            return error_fail(error, EINVAL, "the header names '%s' twice", heading.name);
        decoder->dotted |= shape->documents && strchr(heading.name, '.');
    }
    return true;
}

static bool put_number_literal(GString *out, Span key, Span text)
{
    gint64 integer;
    double real;
    char digits[SCALAR_SIZE];
    /* Only a number that prints as it was written is one: "007", "+49" and "1e5" are more likely codes. */
    if (scalar_parse_integer(text, &integer)) {
        if (!span_equal(text, (Span){digits, scalar_format_integer(integer, digits)}))
            return false;
        if (integer == (gint32)integer)
            row_put_int32(out, key, (gint32)integer);
        else
            row_put_int64(out, key, integer);
        return true;
    }
    if (!scalar_parse_double(text, &real))
        return false;
    size_t length = scalar_format_double(real, digits);
    while (text.length > length && text.start[text.length - 1] == '0' && memchr(text.start, '.', text.length))
        text.length--;
    bool scientific =
        memchr(text.start, '.', text.length) && (g_strstr_len(text.start, (gssize)text.length, "E+") ||
                                                 g_strstr_len(text.start, (gssize)text.length, "E-"));
    if (!scientific && !span_equal(text, (Span){digits, length}))
        return false;
    row_put_double(out, key, real);
    return true;
}

bool csv_put_literal(GString *out, Span key, Span text)
{
    static const char wrapper[] = "ObjectId("; /* mongoexport's */
    Instant instant;
    if (!text.length)
        return false;
    char last = text.start[text.length - 1];
    if (span_starts_with(text, wrapper) && last == ')')
        return row_put_object_id(out, key,
                                 (Span){text.start + strlen(wrapper), text.length - sizeof wrapper});
    if (span_equal(key, span_of("_id")) && row_put_object_id(out, key, text))
        return true;
    if (span_is(text, "true") || span_is(text, "false"))
        row_put_boolean(out, key, span_is(text, "true"));
    else if (last == 'Z' && scalar_parse_instant(text, &instant) && instant.nanoseconds % 1000000 == 0)
        row_put_date(out, key, instant_milliseconds(instant));
    else
        return g_ascii_isdigit(last) && put_number_literal(out, key, text);
    return true;
}

/* In a document, text becomes what the field is in the other documents if it can, and else what it looks
 * like. */
static bool put_document_field(const Heading *heading, Span text, bool literal, GString *out, GError **error)
{
    const HiveType *type = heading->type;
    Span key = span_of(heading->name);
    if (!span_is_utf8(text))
        return error_fail(error, EINVAL, "the text is not UTF-8 (save the file as UTF-8)");
    bool is_string = type && type->kind >= HIVE_STRING && type->kind <= HIVE_CHAR;
    if (type && row_is_object_id_type(type) && row_put_object_id(out, key, text))
        return true;
    if (type && !is_string && !hive_type_is_nested(type) && (literal || type->kind == HIVE_BINARY) &&
        row_convert_text(type, key, text, CONVERT_INPUT, out, NULL))
        return true;
    bool nested = span_starts_with(text, "{") || span_starts_with(text, "[");
    if (is_string || !(nested ? row_json_read_cell(text, ROW_JSON_DOCUMENT, key, out, NULL)
                              : literal && csv_put_literal(out, key, text)))
        row_put_text(out, key, text);
    return true;
}

/* The point or comma before a number's last digits, or 0. `*ambiguous` says that it could mark thousands. */
static char last_mark(Span number, bool *ambiguous)
{
    size_t sign = span_starts_with(number, "-"), digits = number.length;
    while (digits > 0 && g_ascii_isdigit(number.start[digits - 1]))
        digits--;
    if (digits == 0 || (number.start[digits - 1] != '.' && number.start[digits - 1] != ','))
        return 0;
    *ambiguous =
        number.length - digits == 3 && digits > sign + 1 && digits <= sign + 4 && number.start[sign] != '0';
    return number.start[digits - 1];
}

/* Where semicolons separate fields, "1.234" may well be over a thousand. The file's earlier numbers can tell;
 * then `*text` is respelled. */
static bool settle_number(CsvDecoder *decoder, bool whole, Span *text, GError **error)
{
    Span number = span_trim(*text);
    bool ambiguous = false;
    char mark = last_mark(number, &ambiguous), separator = decoder->dialect.separator;
    if (mark && !ambiguous && (number.length < 4 || number.start[number.length - 4] != mark))
        decoder->decimal_point = mark;
    if (!ambiguous || (mark == '.' && separator == ',') ||
        (!decoder->decimal_point && (mark == ',' || separator != ';')))
        return true;
    if (!decoder->decimal_point && !whole)
        return error_fail(
            error, EINVAL,
            "the point in '%.*s' may mark thousands or decimals in a file with semicolons (write it "
            "without thousands, or add a 0 after its decimals)",
            (int)number.length, number.start);
    g_autofree char *plain =
        g_strdup_printf("%.*s%s%.3s", (int)number.length - 4, number.start,
                        mark == decoder->decimal_point ? "." : "", number.start + number.length - 3);
    *text = span_of_string(g_string_assign(decoder->room, plain));
    return true;
}

static bool put_field(CsvDecoder *decoder, const Heading *heading, const CsvField *field, GString *out,
                      GError **error)
{
    const RowShape *shape = decoder->base.shape;
    const HiveType *type = heading->type;
    bool literal = !field->quoted || decoder->dialect.always_quoted;
    Span text = csv_field_text(field, shape->verbatim, decoder->room);
    if (literal && (!text.length || span_equal(text, span_of(CSV_NULL))))
        return true;
    bool numeric = type && type->kind >= HIVE_TINYINT && type->kind <= HIVE_DECIMAL;
    if (numeric && !settle_number(decoder, type->kind <= HIVE_BIGINT, &text, error))
        return false;
    if (shape->documents) {
        /* Without a column, what may be either of two numbers stays text. With one, a comma explains quotes.
         */
        bool ambiguous = false;
        if (!type && decoder->dialect.separator == ';')
            last_mark(text, &ambiguous);
        literal = (literal && !ambiguous) || (type && memchr(text.start, ',', text.length));
        return put_document_field(heading, text, literal, out, error);
    }
    if (!text.length && hive_type_is_nested(type))
        return true;
    row_put_text(out, span_of(heading->name), text);
    return true;
}

static bool read_row(CsvDecoder *decoder, bool is_cut, GError **error)
{
    GArray *fields = decoder->fields, *headings = decoder->headings;
    guint needed = headings->len;
    while (needed > 0 && !*g_array_index(headings, Heading, needed - 1).name)
        needed--;
    if (fields->len < needed)
        return error_fail(error, is_cut ? ENODATA : EINVAL,
                          "the row has %u of the header's %u fields (is it cut short, or a note?)",
                          fields->len, needed);
    GString *out =
        decoder->dotted ? g_string_truncate(decoder->base.scratch, 0) : row_decoder_place(&decoder->base);
    size_t start = row_open(out);
    for (guint i = 0; i < fields->len; i++) {
        const CsvField *field = &g_array_index(fields, CsvField, i);
        const Heading *heading = i < headings->len ? &g_array_index(headings, Heading, i) : NULL;
        if (heading && *heading->name) {
            if (!put_field(decoder, heading, field, out, error))
                return error_prefix(error, "'%s': ", heading->name);
        } else if (span_trim(field->text).length) {
            return error_fail(error, EINVAL,
                              "field %u has no name in the header (name it, quote fields that have a '%c' in "
                              "them, or remove what stands above the header)",
                              i + 1, decoder->dialect.separator);
        }
    }
    row_close(out, start);
    if (decoder->dotted)
        column_mapping_nest(span_of_string(out), decoder->base.batch);
    return row_decoder_accept(&decoder->base, error);
}

static bool is_blank(const CsvDecoder *decoder)
{
    for (guint i = 0; i < decoder->fields->len; i++) {
        const CsvField *field = &g_array_index(decoder->fields, CsvField, i);
        if ((field->quoted && !decoder->dialect.always_quoted) || span_trim(field->text).length)
            return false;
    }
    return true;
}

static bool read_record(CsvDecoder *decoder, Span record, GError **error)
{
    char last = record.start[record.length - 1];
    bool is_cut = last != '\n' && last != '\r';
    Span line = span_trim(span_after(record, span_starts_with(record, UTF8_MARK) ? strlen(UTF8_MARK) : 0));
    if (decoder->line_is_open && record.start[0] != '\n' && record.start[0] != '\r')
        return error_fail(error, EINVAL,
                          "the row before was stored without its end (close the file between rows only)");
    bool sound = true;
    if (!decoder->headings->len) {
        g_string_append_len(decoder->header, line.start, (gssize)line.length);
        sound = read_header(decoder, error);
    } else if (!is_blank(decoder) && !span_equal(line, span_of("\x1a")) &&
               /* Files that were joined repeat their header. */
               !(decoder->headings->len > 1 && span_equal(line, span_of_string(decoder->header)))) {
        sound = read_row(decoder, is_cut, error);
    }
    decoder->line_is_open = sound && is_cut;
    return sound;
}

static bool decode(RowDecoder *base, Span *input, bool at_end, GError **error)
{
    CsvDecoder *decoder = (CsvDecoder *)base;
    if (!decoder->headings) {
        bool found;
        if (!row_decoder_check_text(*input, error) ||
            !csv_find_header(base->shape, input, at_end, &decoder->dialect, &decoder->lines, &found, error))
            return false;
        if (!found)
            return true;
        decoder->headings = g_array_new(FALSE, FALSE, sizeof(Heading));
        g_array_set_clear_func(decoder->headings, clear_heading);
        decoder->fields = g_array_new(FALSE, FALSE, sizeof(CsvField));
        decoder->header = g_string_new(NULL);
        decoder->room = g_string_new(NULL);
    }
    while (input->length) {
        Span rest = *input;
        size_t lines = decoder->lines;
        CsvSplit split = csv_split(&decoder->dialect, &rest, at_end, decoder->fields, &lines);
        if (split == CSV_INCOMPLETE)
            return !at_end || error_fail(error, ENODATA, "line %zu: a quote is not closed", lines + 1);
        if (split == CSV_STRAY_QUOTE)
            return error_fail(error, EINVAL,
                              "line %zu: text follows a closing quote (write a quote in a field as \"\")",
                              lines + 1);
        if (!read_record(decoder, (Span){input->start, input->length - rest.length}, error))
            return error_prefix(error, "line %zu: ", decoder->lines + 1);
        decoder->lines = lines;
        *input = rest;
    }
    return true;
}

const RowFormat csv_format = {
    .name = "csv",
    .has_header = true,
    .encode_header = csv_encode_header,
    .encode = csv_encode,
    .decoder_size = sizeof(CsvDecoder),
    .decode = decode,
    .release = release,
};
