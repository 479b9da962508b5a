#include "backends/formats/ddl_columns.h"

#include "backends/model/hive_type.h"

#include <string.h>

json_t *ddl_json_take(char *text)
{
    json_t *value = json_string(text);
    g_free(text);
    return value;
}

json_t *ddl_read_names(DdlScan *scan)
{
    json_t *names = json_array();
    ddl_expect(scan, "(");
    do
        json_array_append_new(names, ddl_json_take(ddl_take_name(scan)));
    while (ddl_accept(scan, ","));
    ddl_expect(scan, ")");
    return names;
}

char *ddl_read_table_name(DdlScan *scan, char **database)
{
    char *name = ddl_take_name(scan);
    *database = NULL;
    while (ddl_accept(scan, ".")) {
        g_free(*database);
        *database = name;
        name = ddl_take_name(scan);
    }
    return name;
}

/* Stores the SQL up to `end` as the constraint's expression. */
static void take_expression(DdlScan *scan, json_t *constraint, const char *end)
{
    if (!end || end == scan->at || scan->error) {
        scan->at += end ? 0 : strcspn(scan->at, ";");
        ddl_fail_expected(scan, "a whole expression");
        return;
    }
    json_object_set_new(constraint, "expression",
                        ddl_json_take(g_strstrip(g_strndup(scan->at, (size_t)(end - scan->at)))));
    scan->at = end;
}

/* A default is a constant, perhaps after the name of its type, or a call. */
static void read_default(DdlScan *scan, json_t *constraint)
{
    ddl_peek(scan);
    const char *start = scan->at;
    if (!ddl_accept(scan, "DATE") && !ddl_accept(scan, "TIMESTAMP"))
        ddl_accept(scan, "TIMESTAMPLOCALTZ");
    if (ddl_peek(scan) != '(')
        g_free(ddl_take_constant(scan));
    const char *end = scan->at;
    if (ddl_accept(scan, "(")) {
        end = ddl_find_end(scan->at, "");
        end = end && *end == ')' ? end + 1 : NULL;
    }
    scan->at = start;
    take_expression(scan, constraint, end);
}

static void read_reference(DdlTable *table, json_t *constraint)
{
    g_autofree char *database = NULL;
    g_autofree char *parent = ddl_read_table_name(&table->scan, &database);
    if (g_strcmp0(database, table->name->database) == 0 || g_strcmp0(database, table->written_database) == 0)
        g_clear_pointer(&database, g_free);
    bool is_self = !database && g_str_equal(parent, table->written_table);
    json_set_text(constraint, "parentDatabase", database);
    json_set_text(constraint, "parentTable", is_self ? table->name->object : parent);
    json_object_set_new(constraint, "parentColumns", ddl_read_names(&table->scan));
}

static void read_traits(DdlScan *scan, json_t *constraint)
{
    static const struct {
        const char *words;
        const char *field;
        bool value;
    } traits[] = {
        {"ENABLE", "enable", true},     {"DISABLE", "enable", false},
        {"ENFORCED", "enable", true},   {"NOT ENFORCED", "enable", false},
        {"VALIDATE", "validate", true}, {"NOVALIDATE", "validate", false},
        {"RELY", "rely", true},         {"NORELY", "rely", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(traits); i++)
        if (ddl_accept(scan, traits[i].words))
            json_object_set_new(constraint, traits[i].field, json_boolean(traits[i].value));
}

typedef struct ConstraintKind {
    const char *type;
    const char *prefix;       /* of the name that it gets if it has none */
    const char *after_column; /* its words there, or NULL */
    const char *in_list;      /* its words as an entry of the list, or NULL */
    bool is_key;              /* Hive cannot enforce it, and it may have several columns */
} ConstraintKind;

static const ConstraintKind *accept_kind(DdlScan *scan, bool after_column)
{
    static const ConstraintKind kinds[] = {
        {"PRIMARY_KEY", "pk", "PRIMARY KEY", "PRIMARY KEY", true},
        {"FOREIGN_KEY", "fk", "REFERENCES", "FOREIGN KEY", true},
        {"UNIQUE", "uk", "UNIQUE", "UNIQUE", true},
        {"NOT_NULL", "nn", "NOT NULL", NULL, false},
        {"DEFAULT", "dc", "DEFAULT", NULL, false},
        {"CHECK", "ch", "CHECK", "CHECK", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        const char *words = after_column ? kinds[i].after_column : kinds[i].in_list;
        const char *start = scan->at;
        /* Before Hive 3, a column could be called "unique" or "check". */
        if (words && ddl_accept(scan, words) && (after_column || ddl_peek(scan) == '(' || !ddl_peek(scan)))
            return &kinds[i];
        scan->at = start;
    }
    return NULL;
}

/* Reads a constraint if one comes next. `column` is NULL for an entry of the list. */
static bool read_constraint(DdlTable *table, const char *column)
{
    DdlScan *scan = &table->scan;
    g_autofree char *name = ddl_accept(scan, "CONSTRAINT") ? ddl_take_name(scan) : NULL;
    const ConstraintKind *kind = accept_kind(scan, column != NULL);
    if (!kind) {
        if (name)
            ddl_fail_expected(scan, "a constraint");
        return false;
    }
    json_t *constraints = json_ensure_array(table->record, "constraints");
    /* Up to Hive 3, a constraint's name is unique in the whole metastore. */
    if (!name)
        name = g_strdup_printf("%s_%s_%s_%zu", kind->prefix, table->name->database, table->name->object,
                               json_array_size(constraints) + 1);
    json_t *constraint = json_pack("{sssssb}", "name", name, "type", kind->type, "enable", !kind->is_key);
    json_array_append_new(constraints, constraint);
    if (column || kind->is_key)
        json_object_set_new(constraint, "columns", column ? json_pack("[s]", column) : ddl_read_names(scan));
    if (g_str_equal(kind->type, "FOREIGN_KEY")) {
        if (!column)
            ddl_expect(scan, "REFERENCES");
        read_reference(table, constraint);
    } else if (g_str_equal(kind->type, "DEFAULT")) {
        read_default(scan, constraint);
    } else if (g_str_equal(kind->type, "CHECK")) {
        ddl_expect(scan, "(");
        take_expression(scan, constraint, ddl_find_end(scan->at, ""));
        ddl_expect(scan, ")");
    }
    read_traits(scan, constraint);
    return true;
}

static void read_column(DdlTable *table, json_t *columns)
{
    DdlScan *scan = &table->scan;
    g_autofree char *name = ddl_take_name(scan);
    if (json_object_get(table->known, name))
        ddl_fail(scan, EINVAL, "the column '%s' comes twice (a partition key is not among the columns)",
                 name);
    json_object_set_new(table->known, name, json_true());
    if (!g_ascii_isalpha(ddl_peek(scan)))
        ddl_fail_expected(scan, "a type");
    if (scan->error)
        return;
    g_autoptr(GError) why = NULL;
    const char *end = scan->at;
    g_autoptr(HiveType) type = hive_type_parse_prefix(&end, &why);
    if (!type) {
        const char *rest = ddl_find_end(scan->at, "");
        ddl_fail(scan, rest && *rest ? EINVAL : ENODATA, "column '%s': %s", name, why->message);
        return;
    }
    scan->at = end;
    json_t *column = json_pack("{ssso}", "name", name, "type", ddl_json_take(hive_type_text(type)));
    json_array_append_new(columns, column);
    do
        if (ddl_accept(scan, "COMMENT"))
            json_object_set_new(column, "comment", ddl_json_take(ddl_take_string(scan)));
    while (read_constraint(table, name));
}

void ddl_read_columns(DdlTable *table, json_t *columns)
{
    ddl_expect(&table->scan, "(");
    do
        if (!read_constraint(table, NULL))
            read_column(table, columns);
    while (ddl_accept(&table->scan, ","));
    if (!ddl_accept(&table->scan, ")"))
        ddl_fail_expected(&table->scan, "\",\" or \")\"");
}
