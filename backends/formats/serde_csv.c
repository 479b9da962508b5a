/* Hive's OpenCSVSerde. It is not RFC 4180: a field never spans lines, a backslash escapes, and only the
 * fields that a line lacks are null. Hive shows every column as a string; we give it its declared type, as
 * Athena does. */
#include "backends/formats/serde_lines.h"

typedef struct CsvSerde {
    LineSerde base;
    char quote;
    char escape;
} CsvSerde;

/* Reads a field into `text` and leaves `*at` on its separator or at the end. False if a quote stays open. */
static bool read_field(const CsvSerde *serde, const char **at, const char *end, GString *text)
{
    char separator = serde->base.separator;
    bool quoted = false;
    const char *next = *at;
    for (g_string_truncate(text, 0); next < end && (quoted || *next != separator); next++) {
        char following = *(next + 1 < end ? next + 1 : &separator);
        bool inside = quoted || text->len;
        if (*next != serde->quote && *next != serde->escape) {
            g_string_append_c(text, *next);
        } else if (inside &&
                   (following == serde->quote || (following == serde->escape && *next == following))) {
            g_string_append_c(text, *++next);
        } else if (*next == serde->quote) {
            /* Blanks before an opening quote are dropped, and a quote in the middle of a field is kept. */
            if (!quoted && !span_trim(span_of_string(text)).length)
                g_string_truncate(text, 0);
            else if (following != separator)
                g_string_append_c(text, *next);
            quoted = !quoted;
        }
    }
    *at = next;
    return !quoted;
}

static bool parse(const LineSerde *base, Span line, SerdeReader *reader, GError **error)
{
    const HiveType *columns = base->base.columns;
    const char *at = line.start, *end = at + line.length;
    size_t start = row_open(reader->batch);
    bool more = line.length > 0;
    for (size_t i = 0; i < columns->count; i++) {
        const HiveType *column = columns->children[i];
        if (more && !read_field((const CsvSerde *)base, &at, end, reader->scratch))
            return error_fail(error, EIO,
                              "a quote is not closed (OpenCSVSerde has no line breaks in fields)");
        if (more && (reader->scratch->len || line_is_text(column)))
            line_put_scalar(reader->batch, span_of(column->name), column, span_of_string(reader->scratch));
        else
            row_put_null(reader->batch, span_of(column->name));
        more = at < end;
        at += more;
    }
    row_close(reader->batch, start);
    return true;
}

static bool print_field(const CsvSerde *serde, Span text, GString *out, GError **error)
{
    g_string_append_c(out, serde->quote);
    for (size_t i = 0; i < text.length; i++) {
        char byte = text.start[i];
        if (byte == '\n' || byte == '\r')
            return error_fail(
                error, EINVAL,
                "a line break would end the row in an OpenCSV table (store it as JSON or Avro)");
        if (byte == serde->quote || byte == serde->escape)
            g_string_append_c(out, byte);
        g_string_append_c(out, byte);
    }
    g_string_append_c(out, serde->quote);
    return true;
}

/* Nulls at the end of a row are left out, which is the only way to store one in a text column. */
static bool print_row(const CsvSerde *serde, Span row, GString *text, GString *out, GError **error)
{
    CellCursor cursor = row_cells(row);
    const char *null_text = NULL;
    size_t index = 0, separators = 0;
    for (Cell cell; cell_next(&cursor, &cell); index++) {
        const HiveType *column = serde->base.base.columns->children[index];
        if (cell_is_null(&cell)) {
            null_text = line_is_text(column) ? column->name : null_text;
            continue;
        }
        if (null_text)
            return error_fail(error, EINVAL,
                              "'%s': a null would read as the empty string in an OpenCSV table (write \"\" "
                              "instead)",
                              null_text);
        for (; separators < index; separators++)
            g_string_append_c(out, serde->base.separator);
        if (!cell_append_text(g_string_truncate(text, 0), &cell, column, error) ||
            !((text->len || line_is_text(column)) ||
              error_fail(error, EINVAL, "an empty value would read as null in an OpenCSV table")) ||
            !print_field(serde, span_of_string(text), out, error))
            return error_prefix(error, "'%s': ", column->name);
    }
    g_string_append_c(out, '\n');
    return true;
}

static bool print(const LineSerde *base, Span batch, GString *out, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (Span row; row_next(&batch, &row);)
        if (!print_row((const CsvSerde *)base, row, text, out, error))
            return false;
    return true;
}

static bool read_character(const SerdeSetup *setup, const char *key, char fallback, char *byte,
                           GError **error)
{
    const char *text = json_get_text(setup->properties, key);
    *byte = *(text && *text ? text : &fallback);
    return (guint8)*byte < 0x80 || serde_refuse_property(key, error);
}

Serde *serde_csv_new(const SerdeSetup *setup, GError **error)
{
    static const LineOps ops = {.parse = parse, .print = print};
    g_autoptr(Serde) base = line_serde_new(&ops, sizeof(CsvSerde), ".csv", setup, error);
    CsvSerde *serde = (CsvSerde *)base;
    if (!base || !read_character(setup, "separatorChar", ',', &serde->base.separator, error) ||
        !read_character(setup, "quoteChar", '"', &serde->quote, error) ||
        !read_character(setup, "escapeChar", '"', &serde->escape, error))
        return NULL;
    /* Hive hands its reader no escape character if it is the default, and the reader's own is a backslash. */
    if (serde->escape == '"')
        serde->escape = '\\';
    if (serde->escape != serde->quote && serde->base.separator != serde->quote &&
        serde->base.separator != serde->escape)
        return g_steal_pointer(&base);
    error_set(error, EINVAL, "separatorChar, quoteChar and escapeChar must differ");
    return NULL;
}
