#include "backends/metastore/constraint_rows.h"

#include "backends/metastore/rpc.h"

#define TEXT(id, name) THRIFT_FIELD(id, name, thrift_text)
#define NUMBER(id, name) THRIFT_ALWAYS(id, name, thrift_i32)
#define FLAGS(id)                                                                               \
    THRIFT_ALWAYS(id, "enable", thrift_bool), THRIFT_ALWAYS((id) + 1, "validate", thrift_bool), \
        THRIFT_ALWAYS((id) + 2, "rely", thrift_bool)
#define COLUMN_OF_TABLE RPC_CATALOG(1), RPC_DB(2), RPC_OBJECT(3), TEXT(4, "column")

static const ThriftSpec primary_row = {THRIFT_MEMBERS(RPC_DB(1), RPC_OBJECT(2), TEXT(3, "column"),
                                                      NUMBER(4, "position"), TEXT(5, "name"), FLAGS(6),
                                                      RPC_CATALOG(9))};
static const ThriftSpec foreign_row = {
    THRIFT_MEMBERS(TEXT(1, "parentDatabase"), TEXT(2, "parentTable"), TEXT(3, "parentColumn"), RPC_DB(4),
                   RPC_OBJECT(5), TEXT(6, "column"), NUMBER(7, "position"), NUMBER(8, "updateRule"),
                   NUMBER(9, "deleteRule"), TEXT(10, "name"), FLAGS(12), RPC_CATALOG(15))};
static const ThriftSpec unique_row = {
    THRIFT_MEMBERS(COLUMN_OF_TABLE, NUMBER(5, "position"), TEXT(6, "name"), FLAGS(7))};
static const ThriftSpec not_null_row = {THRIFT_MEMBERS(COLUMN_OF_TABLE, TEXT(5, "name"), FLAGS(6))};
static const ThriftSpec expression_row = {
    THRIFT_MEMBERS(COLUMN_OF_TABLE, TEXT(5, "expression"), TEXT(6, "name"), FLAGS(7))};

static const ThriftSpec by_table = {THRIFT_MEMBERS(RPC_DB(1), RPC_OBJECT(2), RPC_CATALOG(3))};
static const ThriftSpec by_child = {THRIFT_MEMBERS(RPC_DB(3), RPC_OBJECT(4), RPC_CATALOG(5))};
static const ThriftSpec by_parent = {
    THRIFT_MEMBERS(RPC_DB(1), RPC_OBJECT(2), TEXT(3, "childDb"), RPC_CATALOG(5))};
static const ThriftSpec by_catalog = {THRIFT_MEMBERS(RPC_CATALOG(1), RPC_DB(2), RPC_OBJECT(3))};

typedef struct Kind {
    const char *type;
    int since; /* the version of Hive that brought it */
    const char *getter;
    const ThriftSpec *request;
    const char *adder;
    const ThriftSpec *row;
} Kind;

/* In the order of the fields of Hive 4's reply that holds them all. */
static const Kind kinds[] = {
    {"PRIMARY_KEY", 2, "get_primary_keys", &by_table, "add_primary_key", &primary_row},
    {"FOREIGN_KEY", 2, "get_foreign_keys", &by_child, "add_foreign_key", &foreign_row},
    {"UNIQUE", 3, "get_unique_constraints", &by_catalog, "add_unique_constraint", &unique_row},
    {"NOT_NULL", 3, "get_not_null_constraints", &by_catalog, "add_not_null_constraint", &not_null_row},
    {"DEFAULT", 3, "get_default_constraints", &by_catalog, "add_default_constraint", &expression_row},
    {"CHECK", 3, "get_check_constraints", &by_catalog, "add_check_constraint", &expression_row},
};

#define ROWS(id, name, row) THRIFT_FIELD(id, name, THRIFT_LIST_OF(row))

static const ThriftSpec all_rows = {THRIFT_MEMBERS(
    ROWS(1, "PRIMARY_KEY", primary_row), ROWS(2, "FOREIGN_KEY", foreign_row), ROWS(3, "UNIQUE", unique_row),
    ROWS(4, "NOT_NULL", not_null_row), ROWS(5, "DEFAULT", expression_row), ROWS(6, "CHECK", expression_row))};

static const Method get_all = {
    "get_all_table_constraints", &by_table,
    .in_request = true,          .result = &THRIFT_STRUCT_OF(THRIFT_FIELD(1, "all", all_rows)),
    .errors = {EIO, ENOENT},
};

static const Method drop_constraint = {
    "drop_constraint",  &THRIFT_STRUCT_OF(RPC_DB(1), RPC_OBJECT(2), TEXT(3, "name"), RPC_CATALOG(4)),
    .in_request = true, .errors = {ENOENT},
    .writes = true,
};

static const Kind *find_kind(const char *type)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_strcmp0(kinds[i].type, type) == 0)
            return &kinds[i];
    return NULL;
}

bool constraint_rows_know(const Metastore *store, const char *type)
{
    return find_kind(type) && find_kind(type)->since <= metastore_major(store);
}

/* Appends the rows to those in `by_type`, and takes `more`. A server that lacks the call has none. */
static bool fetch_kind(Metastore *store, const Call *call, const Name *name, const Kind *kind,
                       const ThriftSpec *request, json_t *more, json_t *by_type, GError **error)
{
    const Method method = {kind->getter, request, .in_request = true,
                           .result = &THRIFT_STRUCT_OF(ROWS(1, "rows", *kind->row)), .errors = {EIO, ENOENT}};
    GError *failure = NULL;
    g_autoptr(json_t) reply = rpc_get(store, call, &method, name, more, &failure);

    json_array_extend(json_ensure_array(by_type, kind->type), json_object_get(reply, "rows"));
    return rpc_forgive(failure, ENOSYS, error);
}

/* A new object with the rows of each type. */
static json_t *fetch(Metastore *store, const Call *call, const Name *name, GError **error)
{
    g_autoptr(json_t) by_type = json_object();
    GError *failure = NULL;

    if (metastore_major(store) >= 4) {
        g_autoptr(json_t) reply = rpc_get(store, call, &get_all, name, NULL, &failure);
        json_object_update(by_type, json_object_get(reply, "all"));
        if (reply)
            return g_steal_pointer(&by_type);
        if (!rpc_forgive(failure, ENOSYS, error))
            return NULL;
    }
    for (const Kind *kind = kinds; kind < kinds + G_N_ELEMENTS(kinds); kind++)
        if (kind->since <= metastore_major(store) &&
            !fetch_kind(store, call, name, kind, kind->request, NULL, by_type, error))
            return NULL;
    return g_steal_pointer(&by_type);
}

static int compare_positions(const void *left, const void *right)
{
    return (int)CLAMP(json_get_integer(*(json_t *const *)left, "position") -
                          json_get_integer(*(json_t *const *)right, "position"),
                      -1, 1);
}

/* Folds the rows of one table into `by_name`. */
static void gather(json_t *by_name, const char *type, const json_t *rows)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();

    for (size_t i = 0; i < json_array_size(rows); i++)
        g_ptr_array_add(sorted, json_array_get(rows, i));
    g_ptr_array_sort(sorted, compare_positions);
    for (guint i = 0; i < sorted->len; i++) {
        json_t *row = sorted->pdata[i];
        const char *name = json_get_text(row, "name");
        json_t *constraint = json_ensure_object(by_name, name ? name : "");

        json_object_update_missing(constraint, row);
        json_set_text(constraint, "type", type);
        json_array_append(json_ensure_array(constraint, "columns"), json_object_get(row, "column"));
        json_array_append(json_ensure_array(constraint, "parentColumns"),
                          json_object_get(row, "parentColumn"));
        if (json_same(json_object_get(row, "parentDatabase"), json_object_get(row, "db")))
            json_object_del(constraint, "parentDatabase");
    }
}

static json_t *to_constraints(const json_t *by_type, GError **error)
{
    g_autoptr(json_t) by_name = json_object();
    g_autoptr(json_t) table = json_object();
    const char *name;
    json_t *item;
    size_t index;

    for (const Kind *kind = kinds; kind < kinds + G_N_ELEMENTS(kinds); kind++)
        gather(by_name, kind->type, json_object_get(by_type, kind->type));
    json_object_foreach (by_name, name, item)
        json_array_append(json_ensure_array(table, "constraints"), item);
    record_drop_unknown(RECORD_TABLE, table);

    g_autoptr(json_t) record = record_normalize(RECORD_TABLE, table, error);
    json_object_clear(by_name);
    json_array_foreach (json_object_get(record, "constraints"), index, item)
        json_object_set(by_name, json_get_text(item, "name"), item);
    return record ? g_steal_pointer(&by_name) : NULL;
}

json_t *constraint_rows_read(Metastore *store, const Call *call, const Name *name, GError **error)
{
    g_autoptr(json_t) by_type = fetch(store, call, name, error);
    return by_type ? to_constraints(by_type, error) : NULL;
}

/* Hive 2 must be told in which database to look. */
static bool fetch_referring(Metastore *store, const Call *call, const Name *name, const Kind *foreign,
                            json_t *by_type, GError **error)
{
    g_autoptr(json_t) databases =
        metastore_major(store) < 3 ? metastore_names(store, call, NULL, error) : json_pack("[n]");

    for (size_t i = 0; i < json_array_size(databases); i++)
        if (!fetch_kind(store, call, name, foreign, &by_parent,
                        json_pack("{sO}", "childDb", json_array_get(databases, i)), by_type, error))
            return false;
    return databases != NULL;
}

json_t *constraint_rows_referring(Metastore *store, const Call *call, const Name *name, GError **error)
{
    const Kind *foreign = find_kind("FOREIGN_KEY");
    g_autoptr(json_t) by_type = json_object();
    g_autoptr(json_t) by_child_table = json_object();
    g_autoptr(json_t) referring = json_array();
    const char *key, *constraint_name;
    json_t *item, *constraint;
    size_t index;

    if (!fetch_referring(store, call, name, foreign, by_type, error))
        return NULL;
    json_array_foreach (json_object_get(by_type, foreign->type), index, item) {
        const char *database = json_get_text(item, "db");
        const char *table = json_get_text(item, "object");
        if (!database || !table ||
            (g_str_equal(database, name->database) && g_str_equal(table, name->object)))
            continue;
        g_autofree char *child = g_strjoin("\n", database, table, NULL);
        json_array_append(json_ensure_array(json_ensure_object(by_child_table, child), foreign->type), item);
    }
    json_object_foreach (by_child_table, key, item) {
        g_autoptr(json_t) constraints = to_constraints(item, error);
        const json_t *row = json_array_get(json_object_get(item, foreign->type), 0);
        if (!constraints)
            return NULL;
        json_object_foreach (constraints, constraint_name, constraint)
            json_array_append_new(referring,
                                  json_pack("{sOsOsO}", "db", json_object_get(row, "db"), "object",
                                            json_object_get(row, "object"), "constraint", constraint));
    }
    return g_steal_pointer(&referring);
}

bool constraint_rows_add(Metastore *store, const Call *call, const Name *name, const json_t *constraint,
                         GError **error)
{
    const Kind *kind = find_kind(json_get_text(constraint, "type"));
    const Method method = {kind->adder, &THRIFT_STRUCT_OF(ROWS(1, "rows", *kind->row)), .in_request = true,
                           .errors = {ENOENT}, .writes = true};
    json_t *rows = json_array();
    json_t *column;
    size_t index;

    json_array_foreach (json_object_get(constraint, "columns"), index, column) {
        json_t *row = rpc_scoped(store, name, constraint);
        json_object_set(row, "column", column);
        json_object_set(row, "parentColumn",
                        json_array_get(json_object_get(constraint, "parentColumns"), index));
        json_object_set_new(row, "position", json_integer((json_int_t)index + 1));
        if (!json_object_get(row, "parentDatabase"))
            json_set_text(row, "parentDatabase", name->database);
        json_array_append_new(rows, row);
    }
    return rpc_do(store, call, &method, name, json_pack("{so}", "rows", rows), error);
}

bool constraint_rows_drop(Metastore *store, const Call *call, const Name *name, const char *constraint,
                          GError **error)
{
    return rpc_do(store, call, &drop_constraint, name, json_pack("{ss}", "name", constraint), error);
}
