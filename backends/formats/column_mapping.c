#include "backends/formats/column_mapping.h"

#include "backends/model/row_json.h"

struct ColumnMapping {
    const HiveType *columns;
    HiveType *stored; /* the same tree, with each member under its name or path in the document */
    bool dotted;
};

bool column_mapping_parse_json(const char *text, GString *out, GError **error)
{
    g_autoptr(GString) strict = g_string_new(NULL);
    for (const char *at = text; *at;) {
        size_t word = strspn(at, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_$.");
        if (word > 0) {
            const char *quote = at[word + strspn(at + word, " \t\r\n")] == ':' ? "\"" : "";
            g_string_append_printf(strict, "%s%.*s%s", quote, (int)word, at, quote);
            at += word;
        } else if (*at == '"' || *at == '\'') {
            char quote = *at++;
            for (g_string_append_c(strict, '"'); *at && *at != quote; g_string_append_c(strict, *at++)) {
                bool escaped = *at == '\\' && at[1];
                at += escaped;
                if (*at == '"' || (escaped && *at != '\''))
                    g_string_append_c(strict, '\\');
            }
            g_string_append(strict, *at ? "\"" : "");
            at += *at != 0;
        } else {
            g_string_append_c(strict, *at++);
        }
    }
    Span rest = span_of_string(strict);
    g_autoptr(GError) failure = NULL;
    if (!row_json_read(&rest, ROW_JSON_DOCUMENT, out, &failure))
        return error_fail(error, EINVAL, "it is not a JSON object: %s", failure->message);
    return !span_trim(rest).length || error_fail(error, EINVAL, "text follows the JSON object");
}

static bool add_rule(GHashTable *rules, const char *column, const char *path, GError **error)
{
    const char *other = g_hash_table_lookup(rules, column);
    if (other && strcmp(other, path) != 0)
        return error_fail(error, EINVAL, "'%s' is mapped to both '%s' and '%s'", column, other, path);
    g_hash_table_insert(rules, g_strdup(column), g_strdup(path));
    const char *dot = strrchr(column, '.');
    if (!dot)
        return true;
    g_autofree char *parent = g_strndup(column, (gsize)(dot - column));
    g_autofree char *parent_path = g_strndup(path, (gsize)(strrchr(path, '.') - path));
    return add_rule(rules, parent, parent_path, error);
}

static size_t count_dots(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == '.';
    return count;
}

static bool read_rules(const char *text, GHashTable *rules, GError **error)
{
    g_autoptr(GString) document = g_string_new(NULL);
    if (!column_mapping_parse_json(text, document, error))
        return false;
    CellCursor cursor = row_cells(span_of_string(document));
    for (Cell rule; cell_next(&cursor, &rule);) {
        g_autofree char *column = g_ascii_strdown(rule.key.start, -1);
        if (rule.type != BSON_TYPE_UTF8)
            return error_fail(error, EINVAL, "'%s' must be mapped to a field's name", column);
        const char *path = cell_text(&rule).start;
        if (count_dots(column) > HIVE_TYPE_MAX_DEPTH || count_dots(path) > HIVE_TYPE_MAX_DEPTH)
            return error_fail(error, EINVAL, "a path is more than %d deep", HIVE_TYPE_MAX_DEPTH);
        if (count_dots(column) && count_dots(column) != count_dots(path))
            return error_fail(error, EINVAL, "'%s' and '%s' must have the same depth", column, path);
        if (!add_rule(rules, column, path, error))
            return false;
    }
    return true;
}

/* Arrays and maps add nothing to a path. */
static void apply_rules(HiveType *type, const char *prefix, GHashTable *rules)
{
    for (size_t i = 0; i < type->count; i++) {
        HiveType *child = type->children[i];
        if (!child->name) {
            apply_rules(child, prefix, rules);
            continue;
        }
        g_autofree char *lower = g_ascii_strdown(child->name, -1);
        g_autofree char *column = g_strconcat(prefix, *prefix ? "." : "", lower, NULL);
        const char *path = g_hash_table_lookup(rules, column);
        if (path) {
            g_free(child->name);
            child->name = g_strdup(*prefix ? strrchr(path, '.') + 1 : path);
        }
        apply_rules(child, column, rules);
    }
}

ColumnMapping *column_mapping_new(const HiveType *columns, const char *text, GError **error)
{
    g_autoptr(GHashTable) rules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (text && !read_rules(text, rules, error)) {
        g_prefix_error(error, COLUMN_MAPPING_KEY ": ");
        return NULL;
    }
    ColumnMapping *mapping = g_new0(ColumnMapping, 1);
    mapping->columns = columns;
    mapping->stored = hive_type_copy(columns);
    apply_rules(mapping->stored, "", rules);
    for (size_t i = 0; i < columns->count; i++)
        mapping->dotted |= strchr(column_mapping_path(mapping, i), '.') != NULL;
    return mapping;
}

void column_mapping_free(ColumnMapping *mapping)
{
    if (!mapping)
        return;
    hive_type_free(mapping->stored);
    g_free(mapping);
}

const char *column_mapping_path(const ColumnMapping *mapping, size_t column)
{
    return mapping->stored->children[column]->name;
}

bool column_mapping_check_writable(const ColumnMapping *mapping, GError **error)
{
    for (size_t i = 0; i < mapping->columns->count; i++) {
        const char *outer = column_mapping_path(mapping, i);
        size_t length = strlen(outer);
        for (size_t j = 0; j < mapping->columns->count; j++) {
            const char *inner = column_mapping_path(mapping, j);
            if (i != j && strncmp(inner, outer, length) == 0 && (!inner[length] || inner[length] == '.'))
                return error_fail(
                    error, EINVAL, "the table can only be read: its columns '%s' and '%s' overlap in '%s'",
                    mapping->columns->children[i]->name, mapping->columns->children[j]->name, outer);
        }
    }
    return true;
}

/* Fields mostly come in the columns' order, so the one after the last match is tried first. */
static Cell find_member(Span document, CellCursor *cursor, const char *name, bool is_path)
{
    CellCursor ahead = *cursor;
    Cell cell;
    if (cell_next(&ahead, &cell) && strcmp(cell.key.start, name) == 0) {
        *cursor = ahead;
        return cell;
    }
    cell = is_path ? row_find_path(document, name) : row_find(document, span_of(name));
    if (cell.type != BSON_TYPE_EOD && !strchr(name, '.'))
        cursor->at = cell.value.start + cell.value.length;
    return cell;
}

/* Renaming, in either direction, from the names of one tree to those of the other. */
typedef struct Renaming {
    bool to_document;
    GString *out;
} Renaming;

static bool put_object_id(const HiveType *type, Span key, const Cell *cell, GString *out)
{
    Cell hex = row_find(cell->value, span_of(type->children[0]->name));
    Cell tag = row_find(cell->value, span_of(type->children[1]->name));
    return cell_integer(&tag) == ROW_OBJECT_ID_TAG && hex.type == BSON_TYPE_UTF8 &&
           row_put_object_id(out, key, cell_text(&hex));
}

static void rename_cell(const Renaming *renaming, const HiveType *from, const HiveType *to, Span key,
                        const Cell *cell);

static void rename_members(const Renaming *renaming, const HiveType *from, const HiveType *to, Span document,
                           bool is_row)
{
    CellCursor cursor = row_cells(document);
    size_t start = row_open(renaming->out);
    for (size_t i = 0; i < from->count; i++) {
        Cell cell = find_member(document, &cursor, from->children[i]->name, is_row && !renaming->to_document);
        const char *name = to->children[i]->name;
        if (cell.type != BSON_TYPE_EOD && !(is_row && cell_is_null(&cell) && strcmp(name, "_id") == 0))
            rename_cell(renaming, from->children[i], to->children[i], span_of(name), &cell);
    }
    row_close(renaming->out, start);
}

static void rename_cell(const Renaming *renaming, const HiveType *from, const HiveType *to, Span key,
                        const Cell *cell)
{
    GString *out = renaming->out;
    bool is_struct = from->kind == HIVE_STRUCT && cell->type == BSON_TYPE_DOCUMENT;
    bool is_list = (from->kind == HIVE_ARRAY && cell->type == BSON_TYPE_ARRAY) ||
                   (from->kind == HIVE_MAP && cell->type == BSON_TYPE_DOCUMENT);
    if (is_struct && renaming->to_document && row_is_object_id_type(from) &&
        put_object_id(from, key, cell, out))
        return;
    if (!is_struct && !(is_list && hive_type_is_nested(from->children[from->count - 1]))) {
        row_put_cell(out, key, cell);
        return;
    }
    row_put_key(out, cell->type, key);
    if (is_struct) {
        rename_members(renaming, from, to, cell->value, false);
        return;
    }
    CellCursor cursor = row_cells(cell->value);
    size_t start = row_open(out);
    for (Cell element; cell_next(&cursor, &element);)
        rename_cell(renaming, from->children[from->count - 1], to->children[to->count - 1], element.key,
                    &element);
    row_close(out, start);
}

void column_mapping_read(const ColumnMapping *mapping, Span documents, GString *out)
{
    g_autoptr(GString) renamed = g_string_new(NULL);
    for (Span document; row_next(&documents, &document); renamed->len = 0) {
        rename_members(&(Renaming){false, renamed}, mapping->stored, mapping->columns, document, true);
        row_convert(mapping->columns, span_of_string(renamed), CONVERT_STORED, out, NULL);
    }
}

void column_mapping_write(const ColumnMapping *mapping, Span rows, GString *out)
{
    g_autoptr(GString) flat = g_string_new(NULL);
    for (Span row; row_next(&rows, &row); flat->len = 0) {
        rename_members(&(Renaming){true, mapping->dotted ? flat : out}, mapping->columns, mapping->stored,
                       row, true);
        if (mapping->dotted)
            column_mapping_nest(span_of_string(flat), out);
    }
}

static bool has_prefix(const Cell *cell, Span prefix)
{
    return cell->key.length >= prefix.length && memcmp(cell->key.start, prefix.start, prefix.length) == 0;
}

/* Appends the document of the cells whose keys start with `prefix`. */
static void nest(Span flat, Span prefix, int depth, GString *out)
{
    size_t start = row_open(out);
    CellCursor cursor = row_cells(flat);
    for (Cell cell; cell_next(&cursor, &cell);) {
        if (!has_prefix(&cell, prefix))
            continue;
        const char *name = cell.key.start + prefix.length, *dot = strchr(name, '.');
        if (!dot || depth == HIVE_TYPE_MAX_DEPTH) {
            row_put_cell(out, span_of(name), &cell);
            continue;
        }
        Span inner = {cell.key.start, (size_t)(dot + 1 - cell.key.start)};
        CellCursor earlier = row_cells(flat);
        Cell first;
        while (cell_next(&earlier, &first) && !has_prefix(&first, inner))
            continue;
        if (earlier.at == cursor.at) {
            row_put_key(out, BSON_TYPE_DOCUMENT, (Span){name, (size_t)(dot - name)});
            nest(flat, inner, depth + 1, out);
        }
    }
    row_close(out, start);
}

void column_mapping_nest(Span flat, GString *out)
{
    nest(flat, span_of(""), 0, out);
}
