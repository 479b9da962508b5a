#include "backends/hivesql/constraints.h"

#include <string.h>

/* Hive numbers these from 0. A foreign key belongs to the row's child, and any other kind to its parent. */
static const char *const types[] = {"PRIMARY_KEY", "FOREIGN_KEY", "UNIQUE", "NOT_NULL",
                                    "DEFAULT",     "CHECK",       NULL};
enum { FOREIGN_KEY = 1 };
enum { RELY = 1, VALIDATE = 2, ENABLE = 4 };

#define OWNER "CASE WHEN $CONSTRAINT_TYPE = 1 THEN $CHILD_TBL_ID ELSE $PARENT_TBL_ID END"

/* A column without a list is a partition key. */
#define COLUMN_OF(side)                                                                                     \
    "CASE WHEN k.$" side                                                                                    \
    "_CD_ID IS NULL THEN (SELECT $PKEY_NAME FROM $PARTITION_KEYS WHERE $TBL_ID = k.$" side                  \
    "_TBL_ID AND $INTEGER_IDX = k.$" side "_INTEGER_IDX) ELSE (SELECT $COLUMN_NAME FROM $COLUMNS_V2 WHERE " \
    "$CD_ID = k.$" side "_CD_ID AND $INTEGER_IDX = k.$" side "_INTEGER_IDX) END"

enum {
    C_NAME = 1,
    C_TYPE,
    C_POSITION,
    C_FLAGS,
    C_UPDATE,
    C_DELETE,
    C_EXPRESSION,
    C_PARENT_COLUMN,
    C_CHILD_COLUMN,
    C_PARENT_DATABASE,
    C_PARENT_TABLE
};

static const Column *constraints_column(const Session *session, const char *name)
{
    return sql_column(session->schema, T_KEY_CONSTRAINTS, name);
}

Result *hivesql_select_constraints(Session *session, Ids *tables)
{
    if (!session->schema->tables[T_KEY_CONSTRAINTS].name || !tables->len)
        return NULL;
    return sql_select(
        session,
        "SELECT " OWNER ", $CONSTRAINT_NAME, $CONSTRAINT_TYPE, $POSITION, $ENABLE_VALIDATE_RELY, "
        "$UPDATE_RULE, $DELETE_RULE, ?, " COLUMN_OF("PARENT") ", " COLUMN_OF(
            "CHILD") ", d.$NAME, t.$TBL_NAME "
                     "FROM $KEY_CONSTRAINTS k JOIN $TBLS t ON t.$TBL_ID = k.$PARENT_TBL_ID JOIN $DBS d ON "
                     "d.$DB_ID = t.$DB_ID "
                     "WHERE ($CONSTRAINT_TYPE <> 1 AND ?) OR ($CONSTRAINT_TYPE = 1 AND ?) ORDER BY 1, 2, 3, "
                     "t.$TBL_ID, 4",
        constraints_column(session, "DEFAULT_VALUE")->present ? NAME("DEFAULT_VALUE") : TEXT(NULL),
        AMONG("$PARENT_TBL_ID", tables), AMONG("$CHILD_TBL_ID", tables));
}

static json_t *start_constraint(Session *session, const char *database, Cells row)
{
    gint64 type = sql_number(row[C_TYPE]);
    gint64 flags = sql_number(row[C_FLAGS]);
    json_t *constraint = json_pack(
        "{s:s, s:s, s:s, s:b, s:b, s:b}", "name", sql_text(session, row[C_NAME]), "type",
        type >= 0 && type < (gint64)G_N_ELEMENTS(types) - 1 ? types[type] : sql_text(session, row[C_TYPE]),
        "expression", sql_text(session, row[C_EXPRESSION]), "enable", (int)(flags & ENABLE), "validate",
        (int)(flags & VALIDATE), "rely", (int)(flags & RELY));
    if (type != FOREIGN_KEY)
        return constraint;
    if (g_strcmp0(row[C_PARENT_DATABASE], database) != 0)
        json_set_text(constraint, "parentDatabase", sql_text(session, row[C_PARENT_DATABASE]));
    json_set_text(constraint, "parentTable", sql_text(session, row[C_PARENT_TABLE]));
    json_object_set_new(constraint, "updateRule", json_integer(sql_number(row[C_UPDATE])));
    json_object_set_new(constraint, "deleteRule", json_integer(sql_number(row[C_DELETE])));
    return constraint;
}

static void add_column(Session *session, json_t *constraint, const char *field, const char *cell)
{
    if (cell)
        json_array_append_new(json_ensure_array(constraint, field), json_string(sql_text(session, cell)));
}

static bool is_same_constraint(Cells left, Cells right)
{
    return g_strcmp0(left[C_NAME], right[C_NAME]) == 0 && g_strcmp0(left[C_TYPE], right[C_TYPE]) == 0 &&
           g_strcmp0(left[C_PARENT_TABLE], right[C_PARENT_TABLE]) == 0;
}

json_t *hivesql_constraints(Session *session, const char *database, Slice rows)
{
    json_t *list = json_array();
    json_t *constraint = NULL;
    for (size_t i = 0; i < rows.count; i++) {
        Cells row = sql_row(rows, i);
        if (i == 0 || !is_same_constraint(sql_row(rows, i - 1), row))
            json_array_append_new(list, constraint = start_constraint(session, database, row));
        bool foreign = sql_number(row[C_TYPE]) == FOREIGN_KEY;
        add_column(session, constraint, "columns", row[foreign ? C_CHILD_COLUMN : C_PARENT_COLUMN]);
        add_column(session, constraint, "parentColumns", foreign ? row[C_PARENT_COLUMN] : NULL);
    }
    return list;
}

/* A table at one end of a constraint. */
typedef struct End {
    gint64 id;
    gint64 columns_id;
    const json_t *record; /* NULL if it is missing */
} End;

/* Where a row says that a column is. */
typedef struct Place {
    gint64 columns_id;
    gint64 index; /* -1 for nowhere */
} Place;

static gint64 index_of(const json_t *columns, const char *name)
{
    for (size_t i = 0; name && i < json_array_size(columns); i++) {
        /* A record is adapted before its columns' names are folded. */
        g_autofree char *folded = g_utf8_strdown(json_get_text(json_array_get(columns, i), "name"), -1);
        if (strcmp(folded, name) == 0)
            return (gint64)i;
    }
    return -1;
}

static const json_t *columns_of(const json_t *table)
{
    return json_object_get(json_object_get(table, "storageDescriptor"), "columns");
}

static Place locate(const Session *session, const End *end, const char *column)
{
    gint64 index = index_of(columns_of(end->record), column);
    /* Before Hive 3 a constraint cannot be on a partition key. */
    if (index >= 0 || !constraints_column(session, "PARENT_CD_ID")->nullable)
        return (Place){end->columns_id, index};
    return (Place){0, index_of(json_object_get(end->record, "partitionKeys"), column)};
}

static bool locates_all(const Session *session, const End *end, const json_t *columns)
{
    for (size_t i = 0; i < json_array_size(columns); i++)
        if (locate(session, end, json_string_value(json_array_get(columns, i))).index < 0)
            return false;
    return true;
}

static int type_of(const json_t *constraint)
{
    return sql_word_number(types, json_get_text(constraint, "type")) - 1;
}

/* `*parent` is the table itself unless this is a foreign key to another, whose record `*held` then keeps. */
static bool find_parent(Job *job, const End *own, const json_t *constraint, End *parent, Stored **held,
                        GError **error)
{
    *parent = *own;
    if (type_of(constraint) != FOREIGN_KEY)
        return true;
    const char *database = json_get_text(constraint, "parentDatabase");
    const char *table = json_get_text(constraint, "parentTable");
    Name name = name_table(database ? database : job->name->database, table ? table : "");
    if (strcmp(name.database, job->name->database) == 0 && strcmp(name.object, job->name->object) == 0)
        return true;
    Found found = {0};
    if (!hivesql_find(job, &name, &found, error))
        return false;
    *held = found.stored;
    *parent = (End){found.id, found.columns_id, found.stored ? found.stored->record : NULL};
    return true;
}

static bool fits(const Session *session, const char *column, const char *text)
{
    const Column *found = constraints_column(session, column);
    return !text || (found->present && limit_check_text(&found->limit, text, NULL));
}

static bool is_storable(const Job *job, const End *own, const End *parent, const json_t *constraint)
{
    const Session *session = job->session;
    const json_t *columns = json_object_get(constraint, "columns");
    const json_t *parent_columns = json_object_get(constraint, "parentColumns");
    int type = type_of(constraint);
    if (type < 0 || (type > FOREIGN_KEY && job->store->catalog.traits.hive_major < 3) ||
        !fits(session, "CONSTRAINT_NAME", json_get_text(constraint, "name")) ||
        !fits(session, "DEFAULT_VALUE", json_get_text(constraint, "expression")) ||
        !locates_all(session, own, columns))
        return false;
    if (type != FOREIGN_KEY)
        return columns || strcmp(types[type], "CHECK") == 0;
    return columns && json_array_size(columns) == json_array_size(parent_columns) &&
           locates_all(session, parent, parent_columns) &&
           (guint64)(json_get_integer(constraint, "updateRule") |
                     json_get_integer(constraint, "deleteRule")) <= G_MAXINT16;
}

/* Until Hive 4, a name is unique in the whole metastore. Since then, among the rows of one parent. */
static bool is_taken(Job *job, const End *parent, const char *name, bool *taken, GError **error)
{
    g_autofree char *own = hivesql_table_id(job);
    g_autofree char *scope =
        parent->id ? sql_format(job->session->schema, "?", NUMBER(parent->id)) : g_strdup(own);
    Result *other = sql_select(job->session,
                               job->store->catalog.traits.hive_major < 4
                                   ? "SELECT 0 FROM $KEY_CONSTRAINTS WHERE $CONSTRAINT_NAME = ? AND " OWNER
                                     " <> COALESCE(?, 0)"
                                   : "SELECT 0 FROM $KEY_CONSTRAINTS WHERE $CONSTRAINT_NAME = ? AND " OWNER
                                     " <> COALESCE(?, 0) AND $PARENT_TBL_ID = ?",
                               TEXT(name), SQL(own), SQL(scope));
    if (!sql_run(job->session, error))
        return false;
    *taken = sql_first(other) != NULL;
    return true;
}

static void fold(json_t *text)
{
    g_autofree char *folded = json_is_string(text) ? g_utf8_strdown(json_string_value(text), -1) : NULL;
    json_string_set(text, folded);
}

/* Leaves what the rows will say. */
static void tidy(const Job *job, json_t *constraint)
{
    static const char *const of_foreign_keys[] = {"parentDatabase", "parentTable", "parentColumns",
                                                  "updateRule", "deleteRule"};
    static const char *const names[] = {"name", "columns", "parentDatabase", "parentTable", "parentColumns"};
    for (size_t i = 0; type_of(constraint) != FOREIGN_KEY && i < G_N_ELEMENTS(of_foreign_keys); i++)
        json_object_del(constraint, of_foreign_keys[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        json_t *value = json_object_get(constraint, names[i]);
        fold(value);
        for (size_t k = 0; k < json_array_size(value); k++)
            fold(json_array_get(value, k));
    }
    if (g_strcmp0(json_get_text(constraint, "parentDatabase"), job->name->database) == 0)
        json_object_del(constraint, "parentDatabase");
}

bool hivesql_adapt_constraints(Job *job, void *record, GError **error)
{
    /* Parents are read in the middle of this transaction, which their last query must not end. */
    job->session->reading = false;
    End own = {.record = record};
    json_t *constraints = json_object_get(record, "constraints");
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < json_array_size(constraints);) {
        json_t *constraint = json_array_get(constraints, i);
        g_autoptr(Stored) held = NULL;
        End parent;
        tidy(job, constraint);
        if (!find_parent(job, &own, constraint, &parent, &held, error))
            return false;
        const char *name = json_get_text(constraint, "name");
        bool unwanted = !is_storable(job, &own, &parent, constraint) || g_hash_table_contains(names, name);
        if (!unwanted && !is_taken(job, &parent, name, &unwanted, error))
            return false;
        if (unwanted) {
            json_array_remove(constraints, i);
        } else {
            g_hash_table_add(names, (void *)name);
            i++;
        }
    }
    return true;
}

static void insert_constraint(Session *session, const End *own, const End *parent, const json_t *constraint)
{
    const json_t *columns = json_object_get(constraint, "columns");
    int type = type_of(constraint);
    bool foreign = type == FOREIGN_KEY;
    const json_t *parent_columns = foreign ? json_object_get(constraint, "parentColumns") : columns;
    int flags = (json_get_flag(constraint, "enable") ? ENABLE : 0) |
                (json_get_flag(constraint, "validate") ? VALIDATE : 0) |
                (json_get_flag(constraint, "rely") ? RELY : 0);
    const Value none = ID(0);
    for (size_t i = 0; i < MAX(1, json_array_size(columns)); i++) {
        Place to = locate(session, parent, json_string_value(json_array_get(parent_columns, i)));
        Place from = locate(session, own, json_string_value(json_array_get(columns, i)));
        sql_insert(session, T_KEY_CONSTRAINTS, NULL, NUMBER(parent->id), ID(to.columns_id), NUMBER(to.index),
                   foreign ? NUMBER(own->id) : none, foreign ? ID(from.columns_id) : none,
                   foreign ? NUMBER(from.index) : none, NUMBER(i + 1),
                   TEXT(json_get_text(constraint, "name")), NUMBER(type),
                   foreign ? NUMBER(json_get_integer(constraint, "updateRule")) : none,
                   foreign ? NUMBER(json_get_integer(constraint, "deleteRule")) : none, NUMBER(flags),
                   TEXT(json_get_text(constraint, "expression")));
    }
}

static bool move_references(Session *session, const End *own, GError **error)
{
    Result *references = sql_select(session,
                                    "SELECT $POSITION, $CONSTRAINT_NAME, " COLUMN_OF(
                                        "PARENT") " FROM $KEY_CONSTRAINTS k WHERE $PARENT_TBL_ID = ?",
                                    NUMBER(own->id));
    if (!sql_run(session, error))
        return false;
    Slice rows = sql_all(references);
    for (size_t i = 0; i < rows.count; i++) {
        Cells row = sql_row(rows, i);
        const char *name = sql_text(session, row[1]);
        Place place = locate(session, own, row[2]);
        if (row[2] && place.index < 0)
            return error_fail(
                error, EINVAL,
                "column '%s' cannot be removed while another table's foreign key '%s' points at it; "
                "remove that constraint first",
                sql_text(session, row[2]), name);
        if (row[2])
            sql_add(session,
                    "UPDATE $KEY_CONSTRAINTS SET $PARENT_CD_ID = ?, $PARENT_INTEGER_IDX = ? "
                    "WHERE $PARENT_TBL_ID = ? AND $CONSTRAINT_NAME = ? AND $POSITION = ?",
                    ID(place.columns_id), NUMBER(place.index), NUMBER(own->id), TEXT(name),
                    NUMBER(sql_number(row[0])));
    }
    return true;
}

bool hivesql_write_constraints(Job *job, const Found *table, const json_t *record, const Found *current,
                               GError **error)
{
    Session *session = job->session;
    End own = {table->id, table->columns_id, record};
    if (!session->schema->tables[T_KEY_CONSTRAINTS].name)
        return true;
    if (current) {
        sql_add(session,
                "DELETE FROM $KEY_CONSTRAINTS WHERE ($CONSTRAINT_TYPE <> 1 AND $PARENT_TBL_ID = ?) OR "
                "($CONSTRAINT_TYPE = 1 AND $CHILD_TBL_ID = ?)",
                NUMBER(own.id), NUMBER(own.id));
        if (!move_references(session, &own, error))
            return false;
    }
    json_t *constraints = json_object_get(record, "constraints");
    /* What is queued goes first, so that a duplicate key further down is a constraint's. */
    if (constraints && !sql_run(session, error))
        return false;
    for (size_t i = 0; i < json_array_size(constraints); i++) {
        json_t *constraint = json_array_get(constraints, i);
        g_autoptr(Stored) held = NULL;
        End parent;
        if (!find_parent(job, &own, constraint, &parent, &held, error))
            return false;
        if (!is_storable(job, &own, &parent, constraint))
            return error_fail(error, ESTALE, "the table that constraint '%s' points at has just changed",
                              json_get_text(constraint, "name"));
        insert_constraint(session, &own, &parent, constraint);
    }
    if (!constraints || sql_run(session, error))
        return true;
    if (error_is(*error, EEXIST)) {
        (*error)->code = ESTALE;
        g_prefix_error(error, "another table has just taken the name of a constraint: ");
    }
    return false;
}

void hivesql_delete_constraints(Session *session, gint64 table_id)
{
    if (session->schema->tables[T_KEY_CONSTRAINTS].name)
        sql_add(session,
                "DELETE FROM $KEY_CONSTRAINTS WHERE $PARENT_TBL_ID = ? OR ($CONSTRAINT_TYPE = 1 AND "
                "$CHILD_TBL_ID = ?)",
                NUMBER(table_id), NUMBER(table_id));
}
