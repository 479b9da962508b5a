#include "fs/mount/view_rows_file.h"

enum { MAX_CSV_FIELDS = 10000 };

typedef struct Rendering {
    const RowFormat *format;
    RowShape shape;
    Content *out;
    GString *text;
    bool started;
} Rendering;

static bool render_batch(Span batch, void *data, GError **error)
{
    Rendering *rendering = data;
    const RowFormat *format = rendering->format;
    GString *text = g_string_truncate(rendering->text, 0);
    if (!batch.length)
        return true;
    if (!rendering->started && format->encode_header)
        format->encode_header(&rendering->shape, text);
    rendering->started = true;
    if (!format->encode)
        return content_append(rendering->out, batch.start, batch.length, error);
    return format->encode(&rendering->shape, batch, text, error) &&
           content_append(rendering->out, text->str, text->len, error);
}

/* The top-level fields of documents, in the order of their first appearance. */
typedef struct Fields {
    HiveType *columns;
    GHashTable *names;
} Fields;

static bool gather_fields(Span batch, void *data, GError **error)
{
    Fields *fields = data;
    for (Span row; row_next(&batch, &row);) {
        CellCursor cursor = row_cells(row);
        for (Cell cell; cell_next(&cursor, &cell);) {
            if (g_hash_table_contains(fields->names, cell.key.start))
                continue;
            if (fields->columns->count == MAX_CSV_FIELDS)
                return error_fail(error, EINVAL, "the documents have over %d fields (read rows.jsonl)",
                                  MAX_CSV_FIELDS);
            HiveType *column = hive_type_new(HIVE_STRING);
            hive_type_add(fields->columns, cell.key.start, column);
            g_hash_table_add(fields->names, column->name);
        }
    }
    return true;
}

static bool render(const RowsPath *path, const Call *call, RowTable *table, const RowPart *part, Content *out,
                   GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Rendering rendering = {path->format, rows_path_shape(path, table), out, text, false};
    g_autoptr(HiveType) columns = hive_type_new(HIVE_STRUCT);
    /* A header from sampled columns would leave rare fields out. */
    if (table->documents && path->format->has_header) {
        g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
        if (!table->ops->scan(table, call, part, gather_fields, &(Fields){columns, names}, error))
            return false;
        rendering.shape.columns = columns;
    }
    /* A part that was listed stays, even if it turns out to be empty. */
    return table->ops->scan(table, call, part, render_batch, &rendering, error) &&
           (rendering.started || part || error_fail(error, ENOENT, "the table has no rows"));
}

bool rows_path_render(const RowsPath *path, const Call *call, Content *out, GError **error)
{
    if (!path->part) {
        g_autoptr(RowTable) table = rows_path_open(path, call, NULL, error);
        return table && render(path, call, table, NULL, out, error);
    }
    g_autoptr(PartList) list = rows_path_parts(path, call, error);
    if (!list)
        return false;
    int index = part_list_find(list, path->part);
    if (index < 0)
        return error_fail(error, ENOENT, "there is no such part");
    part_cache_note_read(path->rows->parts, list, index);
    return render(path, call, list->table, list->parts->pdata[index], out, error);
}
