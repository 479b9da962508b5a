/* Hive's LazySimpleSerDe. Each level of nesting has a delimiter of its own, and a map takes two levels. */
#include "backends/formats/serde_lines.h"

/* Hive leaves out tab, LF, FF, CR and ESC. */
static const char default_delimiters[] = {1,  2,  3,  4,  5,  6,  7,  8,  11, 14, 15, 16, 17,
                                          18, 19, 20, 21, 22, 23, 24, 25, 26, 28, 29, 30, 31};

typedef struct TextSerde {
    LineSerde base;
    char delimiters[sizeof default_delimiters];
    char *null_text;
    Span null;
    bool escapes;
    char escape;
    bool escapes_line_ends; /* as the letters n and r */
    bool last_takes_rest;
} TextSerde;

/* The fields of a text, which has at least one. */
typedef struct Fields {
    Span rest;
    bool ended;
} Fields;

static bool next_field(const TextSerde *serde, Fields *fields, size_t level, Span *field)
{
    if (fields->ended)
        return false;
    const char *at = fields->rest.start, *end = at + fields->rest.length;
    char delimiter = serde->delimiters[level];
    for (; at < end && *at != delimiter; at++)
        at += serde->escapes && *at == serde->escape && at + 1 < end;
    *field = (Span){fields->rest.start, (size_t)(at - fields->rest.start)};
    fields->ended = at == end;
    fields->rest = fields->ended ? (Span){end, 0} : (Span){at + 1, (size_t)(end - at - 1)};
    return true;
}

/* The result may lie in `room`. */
static Span unescape(const TextSerde *serde, Span text, GString *room)
{
    if (!serde->escapes || !memchr(text.start, serde->escape, text.length))
        return text;
    g_string_truncate(room, 0);
    for (size_t i = 0; i < text.length; i++) {
        char byte = text.start[i];
        if (byte == serde->escape && i + 1 < text.length) {
            byte = text.start[++i];
            if (serde->escapes_line_ends && (byte == 'n' || byte == 'r'))
                byte = byte == 'n' ? '\n' : '\r';
        }
        g_string_append_c(room, byte);
    }
    return span_of_string(room);
}

typedef struct Parser {
    const TextSerde *serde;
    GString *out;
    GString *room;
} Parser;

static void parse_value(const Parser *parser, const HiveType *type, size_t level, Span key, Span text);

static void parse_members(const Parser *parser, const HiveType *type, size_t level, Span text)
{
    Fields fields = {text, false};
    for (size_t i = 0; i < type->count; i++) {
        const HiveType *member = type->children[i];
        Span field = fields.rest;
        bool takes_rest = level == 0 && parser->serde->last_takes_rest && i + 1 == type->count;
        if (takes_rest ? !fields.ended : next_field(parser->serde, &fields, level, &field))
            parse_value(parser, member, level + 1, span_of(member->name), field);
        else
            row_put_null(parser->out, span_of(member->name));
    }
}

static void parse_elements(const Parser *parser, const HiveType *type, size_t level, Span text)
{
    Fields fields = {text, !text.length};
    IndexKey room;
    size_t index = 0;
    for (Span field; next_field(parser->serde, &fields, level, &field); index++)
        parse_value(parser, type->children[0], level + 1, row_index_key(&room, index), field);
}

/* The one spelling of a map's key, which the caller frees; NULL if the key is null. */
static char *parse_key(const Parser *parser, const HiveType *type, Span text)
{
    g_autoptr(GString) cells = g_string_new(NULL);
    parse_value(&(Parser){parser->serde, cells, parser->room}, type, 0, span_of(""), text);
    Cell cell;
    if (!cell_next(&(CellCursor){cells->str, cells->str + cells->len, false}, &cell) || cell_is_null(&cell))
        return NULL;
    GString *key = g_string_new(NULL);
    cell_append_text(key, &cell, type, NULL);
    return g_string_free(key, FALSE);
}

/* As in Hive, the first of two equal keys wins. */
static void parse_entries(const Parser *parser, const HiveType *type, size_t level, Span text)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Fields fields = {text, !text.length};
    for (Span entry, name; next_field(parser->serde, &fields, level, &entry);) {
        Fields halves = {entry, false};
        next_field(parser->serde, &halves, level + 1, &name);
        char *key = parse_key(parser, type->children[0], name);
        if (key && g_hash_table_add(seen, key))
            parse_value(parser, type->children[1], level + 2, span_of(key),
                        halves.ended ? parser->serde->null : halves.rest);
    }
}

static void parse_union(const Parser *parser, const HiveType *type, size_t level, Span key, Span text)
{
    Fields halves = {text, false};
    Span digits;
    gint64 tag;
    IndexKey room;
    next_field(parser->serde, &halves, level, &digits);
    if (halves.ended || !scalar_parse_integer(digits, &tag) || tag < 0 || (size_t)tag >= type->count) {
        row_put_null(parser->out, key);
        return;
    }
    size_t start = row_open_document(parser->out, key);
    parse_value(parser, type->children[tag], level + 1, row_index_key(&room, (size_t)tag), halves.rest);
    row_close(parser->out, start);
}

static void parse_value(const Parser *parser, const HiveType *type, size_t level, Span key, Span text)
{
    if (span_equal(text, parser->serde->null)) {
        row_put_null(parser->out, key);
    } else if (!hive_type_is_nested(type)) {
        line_put_scalar(parser->out, key, type, unescape(parser->serde, text, parser->room));
    } else if (type->kind == HIVE_UNION) {
        parse_union(parser, type, level, key, text);
    } else {
        size_t start = (type->kind == HIVE_ARRAY ? row_open_array : row_open_document)(parser->out, key);
        (type->kind == HIVE_ARRAY ? parse_elements
         : type->kind == HIVE_MAP ? parse_entries
                                  : parse_members)(parser, type, level, text);
        row_close(parser->out, start);
    }
}

static bool parse(const LineSerde *base, Span line, SerdeReader *reader, GError **error)
{
    (void)error;
    size_t start = row_open(reader->batch);
    parse_members(&(Parser){(const TextSerde *)base, reader->batch, reader->scratch}, base->base.columns, 0,
                  line);
    row_close(reader->batch, start);
    return true;
}

typedef struct Printer {
    const TextSerde *serde;
    GString *out;
    GError **error;
    guint8 special[256]; /* above 0 for the bytes that would end or change a value here */
} Printer;

/* Looks at the scalar that was appended from `start` on. Hive unescapes nothing but text. */
static bool escape_scalar(Printer *printer, const HiveType *type, size_t start)
{
    const TextSerde *serde = printer->serde;
    GString *out = printer->out;
    while (start < out->len && !printer->special[(guint8)out->str[start]])
        start++;
    if (start == out->len)
        return true;
    g_autoptr(GString) rest = g_string_new_len(out->str + start, (gssize)(out->len - start));
    g_string_truncate(out, start);
    for (size_t i = 0; i < rest->len; i++) {
        char byte = rest->str[i];
        bool ends_line = byte == '\n' || byte == '\r';
        if (ends_line && !(serde->escapes && serde->escapes_line_ends))
            return error_fail(
                printer->error, EINVAL,
                "a line break would end the row in a text table (give the table escape.delim and "
                "serialization.escape.crlf=true, or store it as JSON or Avro)");
        if (printer->special[(guint8)byte] && !(serde->escapes && line_is_text(type)))
            return error_fail(printer->error, EINVAL, "the value has the table's delimiter 0x%02x in it (%s)",
                              (guint8)byte,
                              line_is_text(type) ? "give the table an escape.delim" : "choose another");
        if (printer->special[(guint8)byte])
            g_string_append_c(out, serde->escape);
        g_string_append_c(out, !ends_line ? byte : byte == '\n' ? 'n' : 'r');
    }
    return true;
}

/* Fails if what was appended from `start` on, for a value that is not null, spells null. */
static bool check_not_null(const Printer *printer, size_t start)
{
    Span text = {printer->out->str + start, printer->out->len - start};
    return !span_equal(text, printer->serde->null) ||
           error_fail(
               printer->error, EINVAL,
               "the value would be written as '%s', which is null in this text table (store it as JSON or "
               "Avro)",
               printer->serde->null_text);
}

static bool print_value(Printer *printer, const HiveType *type, size_t level, const Cell *cell);

/* Only the first delimiter of an entry or a union counts, so it may be in the value too. */
static bool print_key(Printer *printer, const HiveType *type, char delimiter, Span key)
{
    size_t start = printer->out->len;
    row_append(printer->out, key.start, key.length);
    printer->special[(guint8)delimiter]++;
    bool sound = escape_scalar(printer, type, start) && check_not_null(printer, start);
    printer->special[(guint8)delimiter]--;
    row_append(printer->out, &delimiter, 1);
    return sound;
}

static bool print_elements(Printer *printer, const HiveType *type, size_t level, Span elements)
{
    const char *delimiter = &printer->serde->delimiters[level];
    bool is_map = type->kind == HIVE_MAP;
    size_t start = printer->out->len, index = 0;
    CellCursor cursor = row_cells(elements);
    for (Cell cell; cell_next(&cursor, &cell); index++) {
        bool unbounded = type->kind == HIVE_UNION ||
                         (level == 0 && printer->serde->last_takes_rest && index + 1 == type->count);
        row_append(printer->out, delimiter, index > 0);
        if (type->kind == HIVE_UNION)
            row_append(g_string_append(printer->out, cell.key.start), delimiter, 1);
        printer->special[(guint8)*delimiter] += !unbounded;
        if ((is_map && !print_key(printer, type->children[0], delimiter[1], cell.key)) ||
            !print_value(printer, line_element_type(type, index, &cell), level + 1 + is_map, &cell))
            return error_prefix(printer->error, "'%s': ", cell.key.start);
        printer->special[(guint8)*delimiter] -= !unbounded;
    }
    return type->kind != HIVE_ARRAY || !index || printer->out->len > start ||
           error_fail(
               printer->error, EINVAL,
               "an array of one empty element would read as an empty array in a text table (store it as "
               "JSON or Avro)");
}

static bool print_value(Printer *printer, const HiveType *type, size_t level, const Cell *cell)
{
    size_t start = printer->out->len;
    if (cell_is_null(cell)) {
        row_append(printer->out, printer->serde->null.start, printer->serde->null.length);
        return true;
    }
    return (hive_type_is_nested(type) ? print_elements(printer, type, level, cell->value)
                                      : cell_append_text(printer->out, cell, type, printer->error) &&
                                            escape_scalar(printer, type, start)) &&
           check_not_null(printer, start);
}

static bool print(const LineSerde *base, Span batch, GString *out, GError **error)
{
    const TextSerde *serde = (const TextSerde *)base;
    Printer printer = {serde, out, error, {['\n'] = 1, ['\r'] = 1}};
    printer.special[(guint8)serde->escape] += serde->escapes;
    for (Span row; row_next(&batch, &row); row_append(out, "\n", 1))
        if (!print_elements(&printer, base->base.columns, 0, row))
            return false;
    return true;
}

static void release(LineSerde *base)
{
    g_free(((TextSerde *)base)->null_text);
}

/* Hive takes a number as the byte's value, and else the low byte of the first character. */
static bool read_byte(const SerdeSetup *setup, const char *key, char *byte)
{
    const char *text = json_get_text(setup->properties, key);
    gint64 number;
    if (text && *text)
        *byte = (char)(g_ascii_string_to_signed(text, 10, G_MININT8, G_MAXINT8, &number, NULL)
                           ? number
                           : g_utf8_get_char(text));
    return text != NULL;
}

/* How many delimiters a type takes; too many if a key is not a scalar. */
static size_t count_levels(const HiveType *type)
{
    size_t deepest = 0;
    if (type->kind == HIVE_MAP && hive_type_is_nested(type->children[0]))
        return sizeof default_delimiters + 1;
    for (size_t i = 0; i < type->count; i++) {
        size_t levels = count_levels(type->children[i]);
        deepest = MAX(deepest, levels);
    }
    return deepest + hive_type_is_nested(type) + (type->kind == HIVE_MAP);
}

Serde *serde_text_new(const SerdeSetup *setup, GError **error)
{
    static const LineOps ops = {.parse = parse, .print = print, .release = release};
    if (count_levels(setup->columns) > sizeof default_delimiters) {
        error_set(error, ENOTSUP,
                  "a text table's columns may nest at most %zu levels deep, with scalars as keys",
                  sizeof default_delimiters);
        return NULL;
    }
    TextSerde *serde = line_serde_new(&ops, sizeof(TextSerde), ".txt", setup, error);
    if (!serde)
        return NULL;
    char *delimiters = memcpy(serde->delimiters, default_delimiters, sizeof default_delimiters);
    if (!read_byte(setup, "field.delim", &delimiters[0]))
        read_byte(setup, "serialization.format", &delimiters[0]);
    /* Hive misspelled this name until version 3. */
    if (!read_byte(setup, "collection.delim", &delimiters[1]))
        read_byte(setup, "colelction.delim", &delimiters[1]);
    read_byte(setup, "mapkey.delim", &delimiters[2]);
    serde->base.separator = delimiters[0];
    serde->escape = '\\';
    serde->escapes = read_byte(setup, "escape.delim", &serde->escape);
    serde->escapes_line_ends = serde_flag(setup, "serialization.escape.crlf");
    serde->last_takes_rest = serde_flag(setup, "serialization.last.column.takes.rest");
    const char *null = json_get_text(setup->properties, "serialization.null.format");
    serde->null_text = g_strdup(null ? null : "\\N");
    serde->null = span_of(serde->null_text);
    return &serde->base.base;
}
