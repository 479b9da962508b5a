#include "backends/hivesql/template.h"

#include "backends/model/record.h"

#include <string.h>

/* A server reads a run of ids as one stretch of its index, which is several times cheaper than a search for
 * each. Shorter runs are not worth a condition of their own. */
enum { SHORTEST_RUN = 4 };

Ids *sql_ids_new(void)
{
    return g_array_new(false, false, sizeof(gint64));
}

void sql_ids_add(Ids *ids, gint64 id)
{
    if (id != 0 && (ids->len == 0 || g_array_index(ids, gint64, ids->len - 1) != id))
        g_array_append_val(ids, id);
}

static void append_number(GString *out, gint64 number)
{
    /* A partition has thirty numbers, and printf would take most of the time of writing it. */
    char digits[sizeof "-9223372036854775808"];
    char *start = digits + sizeof digits;
    for (guint64 rest = number < 0 ? -(guint64)number : (guint64)number;
         rest || start == digits + sizeof digits; rest /= 10)
        *--start = (char)('0' + rest % 10);
    if (number < 0)
        *--start = '-';
    g_string_append_len(out, start, digits + sizeof digits - start);
}

static void append_text(const SqlSchema *schema, GString *out, const char *text)
{
    if (!text) {
        g_string_append(out, "NULL");
        return;
    }
    g_string_append(out, schema->dialect->text_prefix);
    g_string_append_c(out, '\'');
    for (;;) {
        size_t plain = strcspn(text, "'\\");
        g_string_append_len(out, text, (gssize)plain);
        text += plain;
        if (!*text)
            break;
        g_string_append_c(out, *text);
        g_string_append_c(out, *text++);
    }
    g_string_append_c(out, '\'');
}

static void append_name(const SqlSchema *schema, GString *out, const char *name, size_t length)
{
    SqlTable table = sql_table_named(name, length);
    const char *spelling = table < T_COUNT ? schema->tables[table].name : NULL;
    g_string_append_c(out, '"');
    g_string_append_len(out, spelling ? spelling : name, (gssize)length);
    g_string_append_c(out, '"');
}

static int compare_ids(const void *left, const void *right)
{
    gint64 a = *(const gint64 *)left;
    gint64 b = *(const gint64 *)right;
    return (a > b) - (a < b);
}

static void sort_ids(Ids *ids)
{
    for (size_t i = 1; i < ids->len; i++)
        if (g_array_index(ids, gint64, i - 1) > g_array_index(ids, gint64, i)) {
            g_array_sort(ids, compare_ids);
            return;
        }
}

static void append_among(const SqlSchema *schema, GString *out, const char *column, Ids *set)
{
    sort_ids(set);
    const gint64 *ids = &g_array_index(set, gint64, 0);
    g_autoptr(GString) singles = g_string_new(NULL);
    const char *joint = "";
    g_string_append(out, set->len ? "(" : "(FALSE");
    for (size_t first = 0, last = 0; first < set->len; first = ++last) {
        while (last + 1 < set->len && ids[last + 1] - ids[last] <= 1)
            last++;
        if (ids[last] - ids[first] + 1 >= SHORTEST_RUN) {
            g_string_append(out, joint);
            sql_expand(schema, out, column, VALUES());
            sql_expand(schema, out, " BETWEEN ? AND ?", VALUES(NUMBER(ids[first]), NUMBER(ids[last])));
            joint = " OR ";
            continue;
        }
        for (gint64 step = 0; step <= ids[last] - ids[first]; step++) {
            g_string_append_c(singles, ',');
            append_number(singles, ids[first] + step);
        }
    }
    if (singles->len) {
        g_string_append(out, joint);
        sql_expand(schema, out, column, VALUES());
        sql_expand(schema, out, " IN (?)", VALUES(SQL(singles->str + 1)));
    }
    g_string_append_c(out, ')');
}

static void append_columns(const SqlSchema *schema, GString *out, const Table *table, const char *prefix)
{
    static const char *const plain[2] = {"", ""};
    for (const Column *column = table->columns; column < table->columns + table->count; column++) {
        const char *const *around = plain;
        if (column->spec->flags & COLUMN_BYTES)
            around = schema->dialect->read_bytes;
        else if (column->field && column->field->type == FIELD_FLAG)
            around = schema->dialect->read_flag;
        if (column > table->columns)
            g_string_append_c(out, ',');
        sql_expand(schema, out, column->present ? "??\"?\"?" : "NULL",
                   VALUES(SQL(around[0]), SQL(prefix), SQL(column->spec->name), SQL(around[1])));
    }
}

static void append_bytes(const SqlSchema *schema, GString *out, const char *base64)
{
    size_t length = 0;
    g_autofree guint8 *bytes = g_base64_decode(base64, &length);
    g_string_append(out, schema->dialect->write_bytes[0]);
    for (size_t i = 0; i < length; i++) {
        g_string_append_c(out, "0123456789abcdef"[bytes[i] >> 4]);
        g_string_append_c(out, "0123456789abcdef"[bytes[i] & 0xf]);
    }
    g_string_append(out, schema->dialect->write_bytes[1]);
}

static void append_text_field(const SqlSchema *schema, GString *out, const Column *column, const char *text)
{
    text = text ? text : column->field->implied;
    if (column->spec->words)
        append_number(out, sql_word_number(column->spec->words, text));
    else if (text && column->spec->flags & COLUMN_BYTES)
        append_bytes(schema, out, text);
    else
        append_text(schema, out, text || column->nullable ? text : "");
}

static void append_field(const SqlSchema *schema, GString *out, const Column *column, const json_t *object)
{
    static const char *const flags[2][2] = {{"FALSE", "TRUE"}, {"0", "1"}};
    const Field *field = column->field;
    const json_t *value = json_object_get(object, field->name);
    char real[G_ASCII_DTOSTR_BUF_SIZE];
    if (!value && field->flags & FIELD_KEEP_ZERO)
        g_string_append(out, "NULL");
    else if (field->type == FIELD_FLAG)
        g_string_append(out, flags[(column->spec->flags & COLUMN_NUMBER) != 0][json_is_true(value)]);
    else if (field->type == FIELD_TIME)
        append_number(out, record_get_time(object, field->name));
    else if (field->type == FIELD_INTEGER)
        append_number(out, json_integer_value(value));
    else if (field->type == FIELD_REAL)
        g_string_append(out, g_ascii_formatd(real, sizeof real, "%.17e", json_number_value(value)));
    else
        append_text_field(schema, out, column, json_string_value(value));
}

static void append_settings(const SqlSchema *schema, GString *out, const Table *table, const json_t *record)
{
    const char *joint = "";
    for (const Column *column = table->columns; column < table->columns + table->count; column++)
        if (column->present && column->field) {
            g_string_append_printf(out, "%s\"%s\" = ", joint, column->spec->name);
            append_field(schema, out, column, record);
            joint = ", ";
        }
}

static void append_value(const SqlSchema *schema, GString *out, const Value *value)
{
    switch (value->kind) {
    case VALUE_END:
        g_assert_not_reached();
    case VALUE_NUMBER:
    case VALUE_ID:
        if (value->number == 0 && value->kind == VALUE_ID)
            g_string_append(out, "NULL");
        else
            append_number(out, value->number);
        break;
    case VALUE_TEXT:
        append_text(schema, out, value->text);
        break;
    case VALUE_TEXTS: {
        const char *const *texts = value->pointer;
        append_text(schema, out, texts[0]);
        for (size_t i = 1; texts[0] && texts[i]; i++)
            append_text(schema, g_string_append_c(out, ','), texts[i]);
        break;
    }
    case VALUE_NAME:
        append_name(schema, out, value->text, strlen(value->text));
        break;
    case VALUE_SQL:
        g_string_append(out, value->text);
        break;
    case VALUE_AMONG:
        append_among(schema, out, value->text, (Ids *)value->pointer);
        break;
    case VALUE_COLUMNS:
        append_columns(schema, out, &schema->tables[value->number], value->text);
        break;
    case VALUE_SETTINGS:
        append_settings(schema, out, &schema->tables[value->number], value->pointer);
        break;
    }
}

void sql_expand(const SqlSchema *schema, GString *out, const char *template, const Value *values)
{
    for (;;) {
        size_t plain = strcspn(template, "$?");
        g_string_append_len(out, template, (gssize)plain);
        template += plain;
        if (!*template)
            return;
        if (*template ++ == '?') {
            append_value(schema, out, values++);
            continue;
        }
        size_t length = strspn(template, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_2");
        append_name(schema, out, template, length);
        template += length;
    }
}

char *sql_format_values(const SqlSchema *schema, const char *template, const Value *values)
{
    GString *out = g_string_new(NULL);
    sql_expand(schema, out, template, values);
    return g_string_free(out, false);
}

void sql_append_insert(const SqlSchema *schema, GString *out, SqlTable table)
{
    const Table *found = &schema->tables[table];
    sql_expand(schema, out, "INSERT INTO ? ", VALUES(NAME(sql_tables[table].name)));
    for (size_t i = 0; i < found->count; i++)
        if (found->columns[i].present)
            g_string_append_printf(out, "%c\"%s\"", i ? ',' : '(', found->columns[i].spec->name);
    g_string_append(out, ") VALUES ");
}

void sql_append_row(const SqlSchema *schema, GString *out, SqlTable table, const json_t *object,
                    const Value *given)
{
    const Table *found = &schema->tables[table];
    for (size_t i = 0; i < found->count; i++) {
        const Column *column = &found->columns[i];
        const Value *value = column->field ? NULL : given++;
        if (!column->present)
            continue;
        g_string_append_c(out, i ? ',' : '(');
        if (value)
            append_value(schema, out, value);
        else
            append_field(schema, out, column, object);
    }
    g_string_append_c(out, ')');
}
