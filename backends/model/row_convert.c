#include "backends/model/row_convert.h"

#include "backends/model/row_json.h"
#include "backends/model/row_scalar.h"

enum { FEW_MEMBERS = 48 };

bool row_is_object_id_type(const HiveType *type)
{
    return type->kind == HIVE_STRUCT && type->count == 2 && type->children[0]->kind == HIVE_STRING &&
           type->children[1]->kind == HIVE_INT && g_ascii_strcasecmp(type->children[0]->name, "oid") == 0 &&
           g_ascii_strcasecmp(type->children[1]->name, "bsontype") == 0;
}

/* So that "Order ID", "orderId" and "order_id" meet. */
static char *letters_and_digits(Span name)
{
    g_autofree char *valid = g_utf8_make_valid(name.start, (gssize)name.length);
    g_autofree char *composed = g_utf8_normalize(valid, -1, G_NORMALIZE_NFC);
    GString *letters = g_string_new(NULL);
    for (const char *at = composed; *at; at = g_utf8_next_char(at))
        if (g_unichar_isalnum(g_utf8_get_char(at)))
            g_string_append_unichar(letters, g_unichar_tolower(g_utf8_get_char(at)));
    return g_string_free(letters, FALSE);
}

int row_find_column(const HiveType *columns, Span name)
{
    g_autofree char *copy = g_strndup(name.start, name.length);
    int found = hive_type_find(columns, copy);
    if (found >= 0)
        return found;
    g_autofree char *wanted = letters_and_digits(name);
    for (size_t i = 0; *wanted && i < columns->count; i++) {
        g_autofree char *letters = letters_and_digits(span_of(columns->children[i]->name));
        if (strcmp(letters, wanted) != 0)
            continue;
        if (found >= 0)
            return -1;
        found = (int)i;
    }
    return found;
}

bool row_refuse_field(const HiveType *columns, Span name, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < columns->count && names->len < 300; i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", columns->children[i]->name);
    g_autofree char *valid = g_utf8_make_valid(name.start, (gssize)MIN(name.length, 100));
    return error_fail(error, EINVAL,
                      "'%s' is not among the columns (%s%s); remove it, or add it to table.json", valid,
                      names->str, names->len < 300 ? "" : "...");
}

/* Puts each field in the slot of its member. */
static bool sort_fields(const HiveType *type, Span row, Conversion conversion, Cell *slots, GError **error)
{
    bool input = conversion == CONVERT_INPUT;
    CellCursor cursor = row_cells(row);
    size_t next = 0;
    for (Cell cell; cell_next(&cursor, &cell);) {
        bool in_order = next < type->count && strcmp(type->children[next]->name, cell.key.start) == 0;
        int index = in_order ? (int)next : hive_type_find(type, cell.key.start);
        if (index < 0 && input && (index = row_find_column(type, cell.key)) < 0)
            return row_refuse_field(type, cell.key, error);
        if (index < 0)
            continue;
        if (input && slots[index].type != BSON_TYPE_EOD)
            return error_fail(error, EINVAL, "'%s' is given twice", type->children[index]->name);
        slots[index] = cell;
        next = (size_t)index + 1;
    }
    return true;
}

static bool convert_members(const HiveType *type, Span row, Conversion conversion, GString *out,
                            GError **error)
{
    Cell few[FEW_MEMBERS];
    g_autofree Cell *many = type->count > FEW_MEMBERS ? g_new(Cell, type->count) : NULL;
    Cell *slots = memset(many ? many : few, 0, type->count * sizeof(Cell));
    if (!sort_fields(type, row, conversion, slots, error))
        return false;
    for (size_t i = 0; i < type->count; i++) {
        const HiveType *member = type->children[i];
        if (!row_convert_cell(member, span_of(member->name), &slots[i], conversion, out, error))
            return error_prefix(error, "'%s': ", member->name);
    }
    return true;
}

static bool convert_elements(const HiveType *type, Span array, Conversion conversion, GString *out,
                             GError **error)
{
    CellCursor cursor = row_cells(array);
    IndexKey room;
    size_t index = 0;
    for (Cell cell; cell_next(&cursor, &cell); index++)
        if (!row_convert_cell(type->children[0], row_index_key(&room, index), &cell, conversion, out, error))
            return error_prefix(error, "element %zu: ", index);
    return true;
}

/* Appends the one spelling of a map's key. */
static bool spell_key(const HiveType *type, Span text, GString *key, GError **error)
{
    g_autoptr(GString) row = g_string_new(NULL);
    size_t start = row_open(row);
    if (!row_convert_text(type, span_of(""), text, CONVERT_INPUT, row, error))
        return false;
    row_close(row, start);
    Cell cell = row_find(span_of_string(row), span_of(""));
    return cell_append_text(key, &cell, type, error);
}

static bool convert_entries(const HiveType *type, Span map, Conversion conversion, GString *out,
                            GError **error)
{
    bool input = conversion == CONVERT_INPUT;
    CellCursor cursor = row_cells(map);
    for (Cell cell; cell_next(&cursor, &cell);) {
        g_autoptr(GString) key = type->children[0]->kind == HIVE_STRING ? NULL : g_string_new(NULL);
        if (key && !spell_key(type->children[0], cell.key, key, input ? error : NULL)) {
            if (input)
                return error_prefix(error, "a key: ");
        } else if (!row_convert_cell(type->children[1], key ? span_of_string(key) : cell.key, &cell,
                                     conversion, out, error)) {
            return error_prefix(error, "'%s': ", cell.key.start);
        }
    }
    return true;
}

/* The one cell of a union's document and its type, or NULL if it is no such document. */
static const HiveType *union_choice(const HiveType *type, Span document, Cell *choice)
{
    CellCursor cursor = row_cells(document);
    gint64 tag;
    bool sound =
        cell_next(&cursor, choice) && cursor.at == cursor.end && scalar_parse_integer(choice->key, &tag);
    return sound && tag >= 0 && (size_t)tag < type->count ? type->children[tag] : NULL;
}

static void put_object_id_struct(const HiveType *type, Span key, const Cell *id, GString *out)
{
    size_t start = row_open_document(out, key);
    row_convert_cell(type->children[0], span_of(type->children[0]->name), id, CONVERT_STORED, out, NULL);
    row_put_int32(out, span_of(type->children[1]->name), ROW_OBJECT_ID_TAG);
    row_close(out, start);
}

/* A nested value in a cell of CSV is JSON, and an ObjectId is its hex digits. */
static bool convert_nested_text(const HiveType *type, Span key, Span text, Conversion conversion,
                                GString *out, GError **error)
{
    g_autoptr(GString) row = g_string_new(NULL);
    size_t start = row_open(row);
    if (!(row_is_object_id_type(type) && row_put_object_id(row, span_of(""), text)) &&
        !row_json_read_cell(text, ROW_JSON_TYPED, span_of(""), row, NULL))
        row_put_text(row, span_of(""), text);
    row_close(row, start);
    Cell cell = row_find(span_of_string(row), span_of(""));
    if (cell.type == BSON_TYPE_UTF8)
        return row_scalar_refuse(type, key, &cell, " (write it as JSON)", conversion, out, error);
    return row_convert_cell(type, key, &cell, conversion, out, error);
}

static bool convert_nested(const HiveType *type, Span key, const Cell *cell, Conversion conversion,
                           GString *out, GError **error)
{
    if (cell->type == BSON_TYPE_OID && row_is_object_id_type(type)) {
        put_object_id_struct(type, key, cell, out);
        return true;
    }
    if (cell->type == BSON_TYPE_UTF8 && conversion == CONVERT_INPUT)
        return convert_nested_text(type, key, cell_text(cell), conversion, out, error);
    Cell choice;
    const HiveType *chosen = NULL;
    if (cell->type != (type->kind == HIVE_ARRAY ? BSON_TYPE_ARRAY : BSON_TYPE_DOCUMENT) ||
        (type->kind == HIVE_UNION && !(chosen = union_choice(type, cell->value, &choice))))
        return row_scalar_refuse(type, key, cell, "", conversion, out, error);
    size_t before = out->len;
    row_put_key(out, cell->type, key);
    size_t start = row_open(out);
    bool sound = chosen ? row_convert_cell(chosen, choice.key, &choice, conversion, out, error)
                 : type->kind == HIVE_ARRAY ? convert_elements(type, cell->value, conversion, out, error)
                 : type->kind == HIVE_MAP   ? convert_entries(type, cell->value, conversion, out, error)
                                            : convert_members(type, cell->value, conversion, out, error);
    row_close(out, start);
    if (!sound)
        out->len = before;
    return sound;
}

bool row_convert_cell(const HiveType *type, Span key, const Cell *cell, Conversion conversion, GString *out,
                      GError **error)
{
    if (cell_is_null(cell)) {
        row_put_null(out, key);
        return true;
    }
    return hive_type_is_nested(type) ? convert_nested(type, key, cell, conversion, out, error)
                                     : row_scalar_convert(type, key, cell, conversion, out, error);
}

bool row_convert_text(const HiveType *type, Span key, Span text, Conversion conversion, GString *out,
                      GError **error)
{
    return hive_type_is_nested(type) ? convert_nested_text(type, key, text, conversion, out, error)
                                     : row_scalar_convert_text(type, key, text, conversion, out, error);
}

bool row_convert(const HiveType *columns, Span row, Conversion conversion, GString *out, GError **error)
{
    size_t start = row_open(out);
    bool sound = convert_members(columns, row, conversion, out, error);
    row_close(out, start);
    if (!sound)
        out->len = start;
    return sound;
}

bool row_put_partition_value(GString *out, const HiveType *key, const char *value, Conversion conversion,
                             GError **error)
{
    if (*value && strcmp(value, ROW_DEFAULT_PARTITION) != 0)
        return row_convert_text(key, span_of(key->name), span_of(value), conversion, out, error);
    row_put_null(out, span_of(key->name));
    return true;
}
