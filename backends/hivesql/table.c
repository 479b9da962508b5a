/* Tables and views. */
#include "backends/hivesql/constraints.h"
#include "backends/hivesql/partitions.h"

enum { TABLE_ID, TABLE_NAME };

static bool load_tables(Job *job, const char *database, const char *const *names, GArray *found,
                        GError **error)
{
    Session *session = job->session;
    Result *tables =
        sql_select(session,
                   "SELECT ?, ?, d.$NAME FROM $TBLS t JOIN $DBS d ON d.$DB_ID = t.$DB_ID LEFT JOIN $SDS s "
                   "ON s.$SD_ID = t.$SD_ID WHERE t.$DB_ID = ? AND t.$TBL_NAME IN (?)",
                   COLUMNS_OF(T_TBLS, "t."), COLUMNS_OF(T_SDS, "s."), SQL(database), TEXTS(names));
    Result *rare_parts = hivesql_select_rare_parts(session);
    if (!sql_run(session, error))
        return false;
    size_t offset = session->schema->tables[T_TBLS].count;
    g_autoptr(Ids) ids = hivesql_column_ids(tables, TABLE_ID);
    Descriptors descriptors = hivesql_select_descriptors(session, rare_parts, tables, offset);
    Result *parameters = sql_select_owned(session, T_TABLE_PARAMS, ids);
    Result *keys = sql_select_owned(session, T_PARTITION_KEYS, ids);
    Result *constraints = hivesql_select_constraints(session, ids);
    Extras extras = hivesql_select_extras(job, RECORD_TABLE, ids);
    if (!sql_run_last(session, error))
        return false;

    Slice rows = sql_all(tables);
    for (size_t i = 0; i < rows.count; i++) {
        Cells row = sql_row(rows, i);
        Found table = {.id = sql_number(row[TABLE_ID]),
                       .descriptor_id = sql_number(row[offset + SD_ID]),
                       .columns_id = sql_number(row[offset + SD_COLUMNS_ID])};
        json_t *record = sql_object(session, T_TBLS, row);
        json_object_set_new(record, "storageDescriptor",
                            hivesql_descriptor(session, &descriptors, row + offset));
        json_object_set_new(record, "parameters", hivesql_map(session, sql_owned(parameters, table.id)));
        json_object_set_new(record, "partitionKeys",
                            hivesql_objects(session, T_PARTITION_KEYS, sql_owned(keys, table.id)));
        json_object_set_new(
            record, "constraints",
            hivesql_constraints(session, row[rows.width - 1], sql_owned(constraints, table.id)));
        hivesql_fill_extras(job, RECORD_TABLE, &extras, table.id, record);
        table.stored = hivesql_stored(job, RECORD_TABLE, sql_text(session, row[TABLE_NAME]), record);
        g_array_append_val(found, table);
    }
    return true;
}

/* A metastore changes a table's descriptor or parameters without touching its own row, as it does for an
 * Iceberg commit. */
static void lock_table(Job *job, G_GNUC_UNUSED const char *database)
{
    g_autofree char *id = hivesql_table_id(job);
    hivesql_lock_table(job->session, id);
    sql_select(job->session, "SELECT 0 FROM $TABLE_PARAMS WHERE $TBL_ID = ? FOR UPDATE", SQL(id));
}

static bool write_table(Job *job, gint64 database_id, const json_t *record, const Found *current,
                        GError **error)
{
    Session *session = job->session;
    const json_t *descriptor = json_object_get(record, "storageDescriptor");
    const json_t *old = current ? json_object_get(current->stored->record, "storageDescriptor") : NULL;
    const json_t *columns = json_object_get(descriptor, "columns");

    /* Partitions share the list of columns, so it is never edited. */
    Found table = current ? *current : (Found){.id = hivesql_next_id(job, T_TBLS)};
    if (!old || !table.columns_id || !json_same(columns, json_object_get(old, "columns")))
        table.columns_id = hivesql_insert_columns(job, columns);
    if (!old || !json_same(descriptor, old) || table.columns_id != current->columns_id)
        table.descriptor_id = hivesql_insert_descriptor(
            job, descriptor, json_get_text(descriptor, "location"), table.columns_id);
    if (current)
        sql_add(session, "UPDATE $TBLS SET $SD_ID = ?, ? WHERE $TBL_ID = ?", NUMBER(table.descriptor_id),
                SETTINGS(T_TBLS, record), NUMBER(table.id));
    else
        sql_insert(session, T_TBLS, record, NUMBER(table.id), TEXT(job->name->object), NUMBER(database_id),
                   NUMBER(table.descriptor_id));
    /* The old columns and keys must still be there for this. */
    if (!hivesql_write_constraints(job, &table, record, current, error))
        return false;

    if (current) {
        g_autoptr(Ids) id = hivesql_one_id(table.id);
        g_autoptr(Ids) replaced =
            hivesql_one_id(table.descriptor_id == current->descriptor_id ? 0 : current->descriptor_id);
        if (!hivesql_delete_descriptors(session, replaced, table.columns_id, error))
            return false;
        sql_delete_owned(session, T_TABLE_PARAMS, id);
        sql_delete_owned(session, T_PARTITION_KEYS, id);
        hivesql_delete_extras(job, RECORD_TABLE, id, false);
    }
    hivesql_insert_map(session, T_TABLE_PARAMS, table.id, json_object_get(record, "parameters"));
    hivesql_insert_list(session, T_PARTITION_KEYS, table.id, json_object_get(record, "partitionKeys"));
    hivesql_insert_extras(job, RECORD_TABLE, table.id, NULL, record);
    return true;
}

/* The indexes of Hive 2, whichever end of them this table is. */
static bool delete_indexes(Session *session, gint64 table_id, GError **error)
{
    if (!session->schema->tables[T_IDXS].name)
        return true;
    Result *indexes =
        sql_select(session, "SELECT $INDEX_ID, $SD_ID FROM $IDXS WHERE $ORIG_TBL_ID = ? OR $INDEX_TBL_ID = ?",
                   NUMBER(table_id), NUMBER(table_id));
    if (!sql_run(session, error))
        return false;
    g_autoptr(Ids) ids = hivesql_column_ids(indexes, 0);
    g_autoptr(Ids) descriptors = hivesql_column_ids(indexes, 1);
    sql_delete_owned(session, T_INDEX_PARAMS, ids);
    sql_delete_owned(session, T_IDXS, ids);
    return hivesql_delete_descriptors(session, descriptors, 0, error);
}

/* Some rows name their table instead of pointing at it. The caller frees the condition. */
static char *rows_naming_table(const Job *job, SqlTable table)
{
    const SqlSchema *schema = job->session->schema;
    return sql_format(schema,
                      sql_column(schema, table, "CAT_NAME")->present
                          ? "$DB_NAME = ? AND $TBL_NAME = ? AND $CAT_NAME = ?"
                          : "$DB_NAME = ? AND $TBL_NAME = ?",
                      TEXT(job->name->database), TEXT(job->name->object), TEXT(job->store->catalog_name));
}

static void delete_by_name(const Job *job)
{
    Session *session = job->session;
    if (session->schema->tables[T_PARTITION_EVENTS].name) {
        g_autofree char *events = rows_naming_table(job, T_PARTITION_EVENTS);
        sql_add(session, "DELETE FROM $PARTITION_EVENTS WHERE ?", SQL(events));
    }
    if (session->schema->tables[T_MV_CREATION_METADATA].name) {
        g_autofree char *view = rows_naming_table(job, T_MV_CREATION_METADATA);
        sql_add(session,
                "DELETE FROM $MV_TABLES_USED WHERE $MV_CREATION_METADATA_ID IN "
                "(SELECT $MV_CREATION_METADATA_ID FROM $MV_CREATION_METADATA WHERE ?);"
                "DELETE FROM $MV_CREATION_METADATA WHERE ?",
                SQL(view), SQL(view));
    }
}

static bool drop_table(Job *job, const Found *current, GError **error)
{
    Session *session = job->session;
    g_autoptr(Ids) id = hivesql_one_id(current->id);
    g_autoptr(Ids) descriptor = hivesql_one_id(current->descriptor_id);
    if (!hivesql_drop_all_partitions(job, current, error) || !delete_indexes(session, current->id, error))
        return false;
    hivesql_delete_constraints(session, current->id);
    hivesql_delete_extras(job, RECORD_TABLE, id, true);
    delete_by_name(job);
    sql_delete_owned(session, T_MV_TABLES_USED, id);
    sql_delete_owned(session, T_TABLE_PARAMS, id);
    sql_delete_owned(session, T_PARTITION_KEYS, id);
    sql_delete_owned(session, T_TBLS, id);
    return hivesql_delete_descriptors(session, descriptor, 0, error);
}

const ObjectKind hivesql_tables = {load_tables, lock_table, write_table, drop_table};
