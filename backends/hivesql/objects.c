/* Listing, reading, writing and dropping, as far as they are the same for databases, tables and functions. */
#include "backends/hivesql/store.h"

#include <string.h>

static const ObjectKind *const kinds[] = {
    [RECORD_DATABASE] = &hivesql_databases,
    [RECORD_TABLE] = &hivesql_tables,
    [RECORD_FUNCTION] = &hivesql_functions,
};

bool hivesql_may_exist(const HiveSql *store, RecordKind kind, const char *name)
{
    return g_utf8_validate(name, -1, NULL) &&
           limit_check_text(limits_of_name(store->limits, kind), name, NULL);
}

/* MySQL's "=" ignores trailing blanks, and on some sites letter case. */
static char *is_named(const HiveSql *store, RecordKind kind, const char *column, const char *name)
{
    if (!hivesql_may_exist(store, kind, name))
        return g_strdup("FALSE");
    return sql_format(&store->schema,
                      store->schema.dialect == &sql_mysql
                          ? "? = ? AND CAST(CONVERT(? USING utf8mb4) AS BINARY) = ?"
                          : "? = ?",
                      NAME(column), TEXT(name), NAME(column), TEXT(name));
}

char *hivesql_database_id(const HiveSql *store, const char *database)
{
    g_autofree char *named = is_named(store, RECORD_DATABASE, "NAME", database);
    return sql_format(&store->schema, "(SELECT $DB_ID FROM $DBS d WHERE ? ?)", SQL(named),
                      SQL(store->in_catalog));
}

char *hivesql_table_id(const Job *job)
{
    g_autofree char *database = hivesql_database_id(job->store, job->name->database);
    g_autofree char *named = is_named(job->store, RECORD_TABLE, "TBL_NAME", job->name->object);
    return sql_format(&job->store->schema, "(SELECT $TBL_ID FROM $TBLS WHERE ? AND $DB_ID = ?)", SQL(named),
                      SQL(database));
}

Stored *hivesql_stored(Job *job, RecordKind kind, const char *name, json_t *record)
{
    g_autoptr(json_t) owned = record;
    GError *damage = NULL;
    if (!sql_check_texts(job->session, &damage))
        return stored_new_broken(name, damage);
    Stored *stored = stored_new(kind, name, record);
    stored->changed = sql_number(record_parameter(record, "transient_lastDdlTime"));
    if (stored->changed <= 0)
        stored->changed = record_get_time(record, "createTime");
    return stored;
}

bool hivesql_fail_missing(const Name *name, GError **error)
{
    g_autofree char *what = name_describe(name);
    return error_fail(error, ENOENT, "%s does not exist", what);
}

static void clear_found(void *found)
{
    g_clear_pointer(&((Found *)found)->stored, stored_unref);
}

/* A new array of Found, with exactly these names; NULL on failure. */
static GArray *load(Job *job, RecordKind kind, const char *database, const char *const *names, GError **error)
{
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(Found));
    g_array_set_clear_func(found, clear_found);
    g_autoptr(GPtrArray) possible = g_ptr_array_new();
    for (size_t i = 0; names && names[i]; i++)
        if (hivesql_may_exist(job->store, kind, names[i]))
            g_ptr_array_add(possible, (void *)names[i]);
    g_ptr_array_add(possible, NULL);
    g_autofree char *database_id = database ? hivesql_database_id(job->store, database) : NULL;
    if (!kinds[kind]->load(job, database_id, names ? (const char *const *)possible->pdata : NULL, found,
                           error))
        return NULL;
    for (guint i = found->len; names && i-- > 0;)
        if (!g_strv_contains(names, g_array_index(found, Found, i).stored->name))
            g_array_remove_index_fast(found, i);
    return g_steal_pointer(&found);
}

bool hivesql_find(Job *job, const Name *name, Found *found, GError **error)
{
    const char *names[] = {name_own(name), NULL};
    g_autoptr(GArray) all = load(job, name->kind, name->object ? name->database : NULL, names, error);
    *found = all && all->len ? g_array_index(all, Found, 0) : (Found){0};
    if (found->stored)
        stored_ref(found->stored);
    return all != NULL;
}

static bool list_names(Job *job, void *names, GError **error)
{
    Session *session = job->session;
    const char *database = job->name->database;
    g_autofree char *id = database ? hivesql_database_id(job->store, database) : NULL;
    Result *parent = database ? sql_select(session, "SELECT ?", SQL(id)) : NULL;
    Result *listed =
        database
            ? sql_select(session, "SELECT 0, $TBL_NAME FROM $TBLS WHERE $DB_ID = ?", SQL(id))
            : sql_select(session, "SELECT 0, $NAME FROM $DBS d WHERE TRUE ?", SQL(job->store->in_catalog));
    if (!sql_run_last(session, error))
        return false;
    if (database && !(sql_first(parent) && sql_first(parent)[0]))
        return hivesql_fail_missing(job->name, error);
    Slice rows = sql_all(listed);
    for (size_t i = 0; i < rows.count; i++) {
        const char *name = sql_text(session, sql_row(rows, i)[1]);
        if (*name)
            g_ptr_array_add(names, g_strdup(name));
    }
    return sql_check_texts(session, error);
}

bool hivesql_list(Catalog *catalog, const Call *call, const char *database, GPtrArray *names, GError **error)
{
    Name name = name_database(database);
    return hivesql_run(catalog, call, TRANSACTION_READ, &name, list_names, names, error);
}

typedef struct Reading {
    const char *const *names;
    GPtrArray *found;
} Reading;

static bool read_objects(Job *job, void *data, GError **error)
{
    Reading *reading = data;
    g_autoptr(GArray) found = load(job, job->name->kind, job->name->database, reading->names, error);
    for (size_t i = 0; found && i < found->len; i++)
        g_ptr_array_add(reading->found, stored_ref(g_array_index(found, Found, i).stored));
    return found != NULL;
}

bool hivesql_read(Catalog *catalog, const Call *call, RecordKind kind, const char *database,
                  const char *const *names, GPtrArray *found, GError **error)
{
    Name name = {.kind = kind, .database = database};
    return hivesql_run(catalog, call, TRANSACTION_READ, &name, read_objects, &(Reading){names, found}, error);
}

static bool check_parent(const Job *job, const Result *parent, gint64 *database_id, GError **error)
{
    *database_id = sql_first(parent) ? sql_number(sql_first(parent)[0]) : 0;
    Name missing = name_database(job->name->database);
    return *database_id || !job->name->object || hivesql_fail_missing(&missing, error);
}

/* Locks the object and reads it. Fails if its database is missing. */
static bool find_locked(Job *job, gint64 *database_id, Found *current, GError **error)
{
    const Name *name = job->name;
    g_autofree char *database = hivesql_database_id(job->store, name->database);
    Result *parent = sql_select(job->session, "SELECT ?", SQL(database));
    if (hivesql_may_exist(job->store, name->kind, name_own(name)))
        kinds[name->kind]->lock(job, database);
    return hivesql_find(job, name, current, error) && check_parent(job, parent, database_id, error);
}

typedef struct Putting {
    const json_t *record;
    const Stored *previous;
} Putting;

/* The server's unique index tells if the name is taken. */
static bool create_object(Job *job, void *data, GError **error)
{
    const Putting *putting = data;
    gint64 database_id = 0;
    if (job->name->object) {
        g_autofree char *database = hivesql_database_id(job->store, job->name->database);
        Result *parent = sql_select(job->session, "SELECT ?", SQL(database));
        if (!sql_run(job->session, error) || !check_parent(job, parent, &database_id, error))
            return false;
    }
    return kinds[job->name->kind]->write(job, database_id, putting->record, NULL, error);
}

static bool replace_object(Job *job, void *data, GError **error)
{
    const Putting *putting = data;
    gint64 database_id = 0;
    Found current = {0};
    bool read = find_locked(job, &database_id, &current, error);
    g_autoptr(Stored) stored = current.stored;
    if (!read)
        return false;
    g_autofree char *what = name_describe(job->name);
    if (!stored || !json_same(stored->record, putting->previous->record))
        return error_fail(error, ESTALE, "%s has changed since it was read", what);
    return kinds[job->name->kind]->write(job, database_id, putting->record, &current, error);
}

bool hivesql_put(Catalog *catalog, const Call *call, const Name *name, const json_t *record, Stored *previous,
                 GError **error)
{
    return hivesql_run(catalog, call, TRANSACTION_WRITE, name, previous ? replace_object : create_object,
                       &(Putting){record, previous}, error);
}

static bool drop_object(Job *job, G_GNUC_UNUSED void *unused, GError **error)
{
    gint64 database_id = 0;
    Found current = {0};
    bool read = find_locked(job, &database_id, &current, error);
    g_autoptr(Stored) stored = current.stored;
    return read && (stored ? kinds[job->name->kind]->drop(job, &current, error)
                           : hivesql_fail_missing(job->name, error));
}

bool hivesql_drop(Catalog *catalog, const Call *call, const Name *name, GError **error)
{
    return hivesql_run(catalog, call, TRANSACTION_WRITE, name, drop_object, NULL, error);
}
