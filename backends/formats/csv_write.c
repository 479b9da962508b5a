#include "backends/formats/csv.h"

static bool needs_quotes(Span text)
{
    for (size_t i = 0; i < text.length; i++) {
        char byte = text.start[i];
        if ((guint8)byte < ' ' || byte == ',' || byte == '"' || byte == ';' || byte == '|')
            return true;
    }
    return !text.length || text.start[0] == ' ' || text.start[text.length - 1] == ' ' ||
           span_equal(text, span_of(CSV_NULL));
}

static void append_field(GString *out, Span text, bool guard, bool quote)
{
    quote = quote || needs_quotes(text);
    row_append(out, "\"", quote);
    row_append(out, "'", guard && csv_is_formula(text));
    for (const char *mark; quote && (mark = memchr(text.start, '"', text.length));) {
        size_t length = (size_t)(mark + 1 - text.start);
        row_append(out, text.start, length);
        row_append(out, "\"", 1);
        text = span_after(text, length);
    }
    row_append(out, text.start, text.length);
    row_append(out, "\"", quote);
}

void csv_encode_header(const RowShape *shape, GString *out)
{
    for (size_t i = 0; i < shape->columns->count; i++) {
        row_append(out, ",", i > 0);
        append_field(out, span_of(shape->columns->children[i]->name), !shape->verbatim, false);
    }
    g_string_append_c(out, '\n');
}

static bool append_cell(const RowShape *shape, const HiveType *column, const Cell *cell, GString *room,
                        GString *out, GError **error)
{
    g_string_truncate(room, 0);
    if (cell->type != BSON_TYPE_UTF8 && cell->type != BSON_TYPE_SYMBOL) {
        if (!cell_append_text(room, cell, shape->documents ? NULL : column, error))
            return false;
        append_field(out, span_of_string(room), !shape->verbatim && cell->type == BSON_TYPE_BINARY, false);
        return true;
    }
    /* Quotes keep text from being read as another type, or as a repeated header. */
    Span text = cell_text(cell);
    bool quote = span_equal(text, cell->key) || (shape->documents && csv_put_literal(room, cell->key, text));
    append_field(out, text, !shape->verbatim, quote);
    return true;
}

/* A document's fields come in any order. */
static bool sort_cells(const HiveType *columns, Span row, Cell *cells, GError **error)
{
    memset(cells, 0, columns->count * sizeof *cells);
    CellCursor cursor = row_cells(row);
    size_t index = 0;
    for (Cell cell; cell_next(&cursor, &cell); cells[index++ % columns->count] = cell) {
        size_t tried = 0;
        for (; tried < columns->count &&
               strcmp(columns->children[index % columns->count]->name, cell.key.start) != 0;
             tried++)
            index++;
        if (tried == columns->count)
            return error_fail(error, ESTALE,
                              "the field '%s' appeared while the file was read (read it again)",
                              cell.key.start);
    }
    return true;
}

bool csv_encode(const RowShape *shape, Span batch, GString *out, GError **error)
{
    const HiveType *columns = shape->columns;
    g_autofree Cell *cells = g_new(Cell, columns->count + 1);
    g_autoptr(GString) room = g_string_new(NULL);
    for (Span row; row_next(&batch, &row);) {
        if (!sort_cells(columns, row, cells, error))
            return false;
        size_t start = out->len;
        bool blank = true;
        for (size_t i = 0; i < columns->count; i++) {
            row_append(out, ",", i > 0);
            if (cell_is_null(&cells[i]))
                continue;
            blank = false;
            if (!append_cell(shape, columns->children[i], &cells[i], room, out, error))
                return false;
        }
        if (blank)
            g_string_insert(out, (gssize)start, CSV_NULL);
        g_string_append_c(out, '\n');
    }
    return true;
}
