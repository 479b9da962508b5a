/* Builds SQL from templates, so that no text of a user's is ever pasted in. All calls are pure.
 *
 * In a template, $NAME is a table or column, quoted as the server spells it, and each ? takes a Value. */
#pragma once

#include "backends/hivesql/tables.h"
#include "backends/model/json.h"

/* Ids, as gint64, in any order. */
typedef GArray Ids;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ids, g_array_unref)

Ids *sql_ids_new(void);

/* Ignores 0, which stands for NULL. */
void sql_ids_add(Ids *ids, gint64 id);

typedef enum ValueKind {
    VALUE_END,
    VALUE_NUMBER,
    VALUE_ID,       /* a number, or NULL for 0 */
    VALUE_TEXT,     /* a quoted text, or NULL */
    VALUE_TEXTS,    /* a NULL-terminated list of them, with commas */
    VALUE_NAME,     /* what $NAME would give */
    VALUE_SQL,      /* what sql_format has made, as it is */
    VALUE_AMONG,    /* the condition that a column, given as a template, is one of some Ids; sorts them */
    VALUE_COLUMNS,  /* a table's listed columns after a prefix such as "t.", with NULL for those it lacks */
    VALUE_SETTINGS, /* `column = value, ...` for the columns of a table that a record's fields fill */
} ValueKind;

typedef struct Value {
    ValueKind kind;
    gint64 number;
    const char *text;
    const void *pointer;
} Value;

#define NUMBER(number_) ((Value){.kind = VALUE_NUMBER, .number = (gint64)(number_)})
#define ID(id) ((Value){.kind = VALUE_ID, .number = (id)})
#define TEXT(text_) ((Value){.kind = VALUE_TEXT, .text = (text_)})
#define TEXTS(texts) ((Value){.kind = VALUE_TEXTS, .pointer = (texts)})
#define NAME(name) ((Value){.kind = VALUE_NAME, .text = (name)})
#define SQL(sql) ((Value){.kind = VALUE_SQL, .text = (sql)})
#define AMONG(column, ids) ((Value){.kind = VALUE_AMONG, .text = (column), .pointer = (ids)})
#define COLUMNS_OF(table, prefix) ((Value){.kind = VALUE_COLUMNS, .number = (table), .text = (prefix)})
#define SETTINGS(table, record) ((Value){.kind = VALUE_SETTINGS, .number = (table), .pointer = (record)})

/* An array that ends with VALUE_END. */
#define VALUES(...) ((const Value[]){{.kind = VALUE_END}, ##__VA_ARGS__, {.kind = VALUE_END}} + 1)

void sql_expand(const SqlSchema *schema, GString *out, const char *template, const Value *values);

/* A piece of SQL, which the caller frees. */
char *sql_format_values(const SqlSchema *schema, const char *template, const Value *values);
#define sql_format(schema, template, ...) sql_format_values(schema, template, VALUES(__VA_ARGS__))

/* Appends `INSERT INTO table (columns) VALUES `. */
void sql_append_insert(const SqlSchema *schema, GString *out, SqlTable table);

/* Appends one row for that. The COLUMN_GIVEN columns take `given` in order, whether the table has them or
 * not, and the others take the fields of `object`. */
void sql_append_row(const SqlSchema *schema, GString *out, SqlTable table, const json_t *object,
                    const Value *given);
