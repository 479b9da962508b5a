/* Databases and their functions. */
#include "backends/hivesql/parts.h"

/* Of DBS and FUNCS alike. */
enum { OBJECT_ID, OBJECT_NAME };

static bool load_functions(Job *job, const char *database, const char *const *names, GArray *found,
                           GError **error)
{
    Session *session = job->session;
    g_autofree char *wanted =
        sql_format(session->schema, names ? "$DB_ID = ? AND $FUNC_NAME IN (?)" : "$DB_ID = ?", SQL(database),
                   TEXTS(names));
    Result *functions =
        sql_select(session, "SELECT ? FROM $FUNCS WHERE ?", COLUMNS_OF(T_FUNCS, ""), SQL(wanted));
    Result *resources = sql_select(
        session,
        "SELECT ? FROM $FUNC_RU WHERE $FUNC_ID IN (SELECT $FUNC_ID FROM $FUNCS WHERE ?) ORDER BY 1, 2",
        COLUMNS_OF(T_FUNC_RU, ""), SQL(wanted));
    if (!sql_run_last(session, error))
        return false;
    Slice rows = sql_all(functions);
    for (size_t i = 0; i < rows.count; i++) {
        Cells row = sql_row(rows, i);
        Found function = {.id = sql_number(row[OBJECT_ID])};
        json_t *record = sql_object(session, T_FUNCS, row);
        json_object_set_new(record, "resourceUris",
                            hivesql_objects(session, T_FUNC_RU, sql_owned(resources, function.id)));
        function.stored = hivesql_stored(job, RECORD_FUNCTION, sql_text(session, row[OBJECT_NAME]), record);
        g_array_append_val(found, function);
    }
    return true;
}

static void lock_function(Job *job, const char *database)
{
    sql_select(job->session, "SELECT 0 FROM $FUNCS WHERE $FUNC_NAME = ? AND $DB_ID = ? FOR UPDATE",
               TEXT(job->name->object), SQL(database));
}

static bool write_function(Job *job, gint64 database_id, const json_t *record, const Found *current,
                           G_GNUC_UNUSED GError **error)
{
    Session *session = job->session;
    gint64 id = current ? current->id : hivesql_next_id(job, T_FUNCS);
    if (current) {
        sql_add(session, "UPDATE $FUNCS SET ? WHERE $FUNC_ID = ?", SETTINGS(T_FUNCS, record), NUMBER(id));
        sql_add(session, "DELETE FROM $FUNC_RU WHERE $FUNC_ID = ?", NUMBER(id));
    } else {
        sql_insert(session, T_FUNCS, record, NUMBER(id), TEXT(job->name->object), NUMBER(database_id));
    }
    hivesql_insert_list(session, T_FUNC_RU, id, json_object_get(record, "resourceUris"));
    return true;
}

static bool drop_function(Job *job, const Found *current, G_GNUC_UNUSED GError **error)
{
    g_autoptr(Ids) id = hivesql_one_id(current->id);
    sql_delete_owned(job->session, T_FUNC_RU, id);
    sql_delete_owned(job->session, T_FUNCS, id);
    return true;
}

const ObjectKind hivesql_functions = {load_functions, lock_function, write_function, drop_function};

static bool load_databases(Job *job, G_GNUC_UNUSED const char *unused, const char *const *names,
                           GArray *found, GError **error)
{
    Session *session = job->session;
    Result *databases = sql_select(session, "SELECT ? FROM $DBS d WHERE $NAME IN (?) ?",
                                   COLUMNS_OF(T_DBS, ""), TEXTS(names), SQL(job->store->in_catalog));
    if (!sql_run(session, error))
        return false;
    g_autoptr(Ids) ids = hivesql_column_ids(databases, OBJECT_ID);
    Result *parameters = sql_select_owned(session, T_DATABASE_PARAMS, ids);
    Extras extras = hivesql_select_extras(job, RECORD_DATABASE, ids);
    if (!sql_run_last(session, error))
        return false;
    Slice rows = sql_all(databases);
    for (size_t i = 0; i < rows.count; i++) {
        Cells row = sql_row(rows, i);
        Found database = {.id = sql_number(row[OBJECT_ID])};
        json_t *record = sql_object(session, T_DBS, row);
        json_object_set_new(record, "parameters", hivesql_map(session, sql_owned(parameters, database.id)));
        hivesql_fill_extras(job, RECORD_DATABASE, &extras, database.id, record);
        database.stored = hivesql_stored(job, RECORD_DATABASE, sql_text(session, row[OBJECT_NAME]), record);
        g_array_append_val(found, database);
    }
    return true;
}

static void lock_database(Job *job, const char *database)
{
    sql_select(job->session, "SELECT 0 FROM $DBS WHERE $DB_ID = ? FOR UPDATE", SQL(database));
}

/* On a new schema, some versions leave the usual catalog for the first metastore to create. That one replaces
 * the location "TBD". */
static bool ensure_catalog(Job *job, GError **error)
{
    Session *session = job->session;
    if (!session->schema->tables[T_CTLGS].name)
        return true;
    Result *catalog =
        sql_select(session, "SELECT 0 FROM $CTLGS WHERE $NAME = ?", TEXT(job->store->catalog_name));
    if (!sql_run(session, error))
        return false;
    if (sql_first(catalog))
        return true;
    sql_insert(session, T_CTLGS, NULL, NUMBER(hivesql_next_id(job, T_CTLGS)), TEXT(job->store->catalog_name),
               TEXT("TBD"));
    if (sql_run(session, error))
        return true;
    if (error_is(*error, EEXIST))
        (*error)->code = EDEADLK;
    return false;
}

static bool write_database(Job *job, G_GNUC_UNUSED gint64 unused, const json_t *record, const Found *current,
                           GError **error)
{
    Session *session = job->session;
    if (!current && !ensure_catalog(job, error))
        return false;
    gint64 id = current ? current->id : hivesql_next_id(job, T_DBS);
    if (current) {
        g_autoptr(Ids) ids = hivesql_one_id(id);
        sql_add(session, "UPDATE $DBS SET ? WHERE $DB_ID = ?", SETTINGS(T_DBS, record), NUMBER(id));
        sql_delete_owned(session, T_DATABASE_PARAMS, ids);
        hivesql_delete_extras(job, RECORD_DATABASE, ids, false);
    } else {
        sql_insert(session, T_DBS, record, NUMBER(id), TEXT(job->name->database),
                   TEXT(job->store->catalog_name));
    }
    hivesql_insert_map(session, T_DATABASE_PARAMS, id, json_object_get(record, "parameters"));
    hivesql_insert_extras(job, RECORD_DATABASE, id, NULL, record);
    return true;
}

static bool drop_database(Job *job, const Found *current, GError **error)
{
    Session *session = job->session;
    Result *table = sql_select(session, "SELECT 0 FROM $TBLS WHERE $DB_ID = ? LIMIT 1", NUMBER(current->id));
    Result *functions =
        sql_select(session, "SELECT $FUNC_ID FROM $FUNCS WHERE $DB_ID = ?", NUMBER(current->id));
    if (!sql_run(session, error))
        return false;
    if (sql_first(table))
        return error_fail(error, ENOTEMPTY, "database '%s' still has tables", job->name->database);
    g_autoptr(Ids) function_ids = hivesql_column_ids(functions, OBJECT_ID);
    g_autoptr(Ids) id = hivesql_one_id(current->id);
    sql_delete_owned(session, T_FUNC_RU, function_ids);
    sql_delete_owned(session, T_FUNCS, function_ids);
    hivesql_delete_extras(job, RECORD_DATABASE, id, true);
    sql_delete_owned(session, T_DATABASE_PARAMS, id);
    sql_delete_owned(session, T_DBS, id);
    if (sql_run(session, error))
        return true;
    if (error_is(*error, ENOTEMPTY))
        g_prefix_error(error,
                       "database '%s' holds objects that have no file here, such as stored procedures; drop "
                       "them in Hive: ",
                       job->name->database);
    return false;
}

const ObjectKind hivesql_databases = {load_databases, lock_database, write_database, drop_database};
