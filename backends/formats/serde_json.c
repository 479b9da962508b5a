/* One JSON object a line, as Hive's JsonSerDe and OpenX's have it. Dates, times and binary data are strings.
 */
#include "backends/formats/serde_lines.h"
#include "backends/model/row_json.h"

#include <math.h>

/* OpenX takes a whole number of 13 digits or more as milliseconds, and any other number as seconds. */
#define LEAST_MILLISECONDS 1000000000000

typedef struct JsonSerde {
    LineSerde base;
    bool is_openx;
    bool ignores_malformed;
    HiveType *stored; /* the columns, with the names that they have in the files */
} JsonSerde;

static void read_value(GString *out, const HiveType *type, const HiveType *stored, Span key,
                       const Cell *cell);

/* Fields mostly come in the members' order, so the one after the last match is tried first. */
static Cell find_field(Span object, CellCursor *next, const char *name)
{
    Cell cell, alike = {0};
    if (cell_next(next, &cell) && strcmp(cell.key.start, name) == 0)
        return cell;
    for (*next = row_cells(object); cell_next(next, &cell);) {
        if (strcmp(cell.key.start, name) == 0)
            return cell;
        if (span_is(cell.key, name))
            alike = cell;
    }
    return alike;
}

static void read_members(GString *out, const HiveType *type, const HiveType *stored, Span object)
{
    CellCursor next = row_cells(object);
    size_t start = row_open(out);
    for (size_t i = 0; i < type->count; i++) {
        Cell cell = find_field(object, &next, stored->children[i]->name);
        read_value(out, type->children[i], stored->children[i], span_of(type->children[i]->name), &cell);
    }
    row_close(out, start);
}

static bool read_epoch(const Cell *cell, gint64 *milliseconds)
{
    if (cell->type == BSON_TYPE_DOUBLE && fabs(cell_double(cell)) < LEAST_MILLISECONDS) {
        *milliseconds = llround(cell_double(cell) * 1000);
        return true;
    }
    if (cell->type == BSON_TYPE_INT32 || cell->type == BSON_TYPE_INT64)
        *milliseconds = cell_integer(cell);
    else if (cell->type != BSON_TYPE_UTF8 || !scalar_parse_integer(cell_text(cell), milliseconds))
        return false;
    if (*milliseconds > -LEAST_MILLISECONDS && *milliseconds < LEAST_MILLISECONDS)
        *milliseconds *= 1000;
    return true;
}

/* Gives members their columns' names and numbers their meaning as times, and leaves the rest to row_convert.
 */
static void read_value(GString *out, const HiveType *type, const HiveType *stored, Span key, const Cell *cell)
{
    gint64 milliseconds;
    if (type->kind == HIVE_STRUCT && cell->type == BSON_TYPE_DOCUMENT) {
        row_put_key(out, cell->type, key);
        read_members(out, type, stored, cell->value);
    } else if ((type->kind == HIVE_ARRAY && cell->type == BSON_TYPE_ARRAY) ||
               (type->kind == HIVE_MAP && cell->type == BSON_TYPE_DOCUMENT)) {
        row_put_key(out, cell->type, key);
        size_t start = row_open(out), last = type->count - 1;
        CellCursor cursor = row_cells(cell->value);
        for (Cell element; cell_next(&cursor, &element);)
            read_value(out, type->children[last], stored->children[last], element.key, &element);
        row_close(out, start);
    } else if (type->kind == HIVE_TIMESTAMP && read_epoch(cell, &milliseconds)) {
        row_put_date(out, key, milliseconds);
    } else if (cell->type != BSON_TYPE_EOD) {
        row_put_cell(out, key, cell);
    }
}

static bool parse(const LineSerde *base, Span line, SerdeReader *reader, GError **error)
{
    const JsonSerde *serde = (const JsonSerde *)base;
    g_autoptr(GError) failure = NULL;
    g_autoptr(GString) renamed = serde->is_openx ? g_string_new(NULL) : NULL;
    GString *row = g_string_truncate(reader->scratch, 0);
    if (!(line = span_trim(line)).length)
        return true;
    if (row_json_read(&line, ROW_JSON_TYPED, row, &failure) && line.length && !span_is(line, ","))
        error_set(&failure, EIO, "something follows the object");
    if (failure && !serde->ignores_malformed)
        return error_fail(error, EIO, "it is not one JSON object: %s", failure->message);
    if (renamed)
        read_members(renamed, base->base.columns, serde->stored, span_of_string(row));
    return row_convert(base->base.columns, span_of_string(renamed ? renamed : row), CONVERT_STORED_TEXT,
                       reader->batch, error);
}

static bool print_value(const HiveType *type, const Cell *cell, GString *out, GError **error);

/* A key such as "$date" is escaped, so that we do not read its object as Extended JSON. */
static void print_key(const char *key, GString *out)
{
    size_t start = out->len;
    json_append_text(out, key);
    if (*key == '$')
        g_string_insert(g_string_erase(out, (gssize)start + 1, 1), (gssize)start + 1, "\\u0024");
    g_string_append_c(out, ':');
}

static bool print_elements(const HiveType *type, Span elements, GString *out, GError **error)
{
    bool is_array = type->kind == HIVE_ARRAY;
    CellCursor cursor = row_cells(elements);
    size_t index = 0;
    g_string_append_c(out, is_array ? '[' : '{');
    for (Cell cell; cell_next(&cursor, &cell); index++) {
        const HiveType *element = line_element_type(type, index, &cell);
        row_append(out, ",", index > 0);
        if (!is_array)
            print_key(element->name ? element->name : cell.key.start, out);
        if (!print_value(element, &cell, out, error))
            return error_prefix(error, "'%s': ", cell.key.start);
    }
    g_string_append_c(out, is_array ? ']' : '}');
    return true;
}

static bool print_value(const HiveType *type, const Cell *cell, GString *out, GError **error)
{
    if (cell_is_null(cell) || line_is_text(type))
        return row_json_append_cell(out, cell, ROW_JSON_TYPED, error);
    if (type->kind == HIVE_UNION || (cell->type == BSON_TYPE_DOUBLE && !isfinite(cell_double(cell))))
        return error_fail(error, EINVAL,
                          "Hive cannot read NaN, infinity or a union from JSON (store it as Avro)");
    if (hive_type_is_nested(type))
        return print_elements(type, cell->value, out, error);
    bool quoted = type->kind > HIVE_DECIMAL;
    row_append(out, "\"", quoted);
    bool sound = cell_append_text(out, cell, type, error);
    row_append(out, "\"", quoted);
    return sound;
}

static bool print(const LineSerde *base, Span batch, GString *out, GError **error)
{
    for (Span row; row_next(&batch, &row); g_string_append_c(out, '\n'))
        if (!print_elements(((const JsonSerde *)base)->stored, row, out, error))
            return false;
    return true;
}

static void release(LineSerde *base)
{
    hive_type_free(((JsonSerde *)base)->stored);
}

/* OpenX's "mapping.NAME" renames a member of that name at any depth. */
static void map_names(HiveType *type, const json_t *properties)
{
    g_autofree char *key = type->name ? g_strconcat("mapping.", type->name, NULL) : NULL;
    const char *name = key ? json_string_value(json_get_any_case(properties, key)) : NULL;
    if (name) {
        g_free(type->name);
        type->name = g_strdup(name);
    }
    for (size_t i = 0; i < type->count; i++)
        map_names(type->children[i], properties);
}

Serde *serde_json_new(const SerdeSetup *setup, GError **error)
{
    static const LineOps ops = {.parse = parse, .print = print, .release = release};
    JsonSerde *serde = line_serde_new(&ops, sizeof(JsonSerde), ".json", setup, error);
    if (serde)
        serde->stored = hive_type_copy(setup->columns);
    return (Serde *)serde;
}

Serde *serde_openx_new(const SerdeSetup *setup, GError **error)
{
    JsonSerde *serde = (JsonSerde *)serde_json_new(setup, error);
    if (!serde)
        return NULL;
    serde->is_openx = true;
    serde->ignores_malformed = serde_flag(setup, "ignore.malformed.json");
    map_names(serde->stored, setup->properties);
    return (Serde *)serde;
}
