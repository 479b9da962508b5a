/* Adds, updates and drops partitions, a page at a time, in one transaction that holds the table's lock. */
#include "backends/hivesql/partitions.h"

#include <string.h>

/* The names of a page go into one query, which must fit the smallest max_allowed_packet in use. */
enum { PAGE_NAME_BYTES = 256 * 1024 };

enum { EXISTING_ID, EXISTING_DESCRIPTOR, EXISTING_NAME };

typedef struct Commit {
    const json_t *table;
    const PartitionChanges *changes;

    gint64 table_id;
    gint64 columns_id;
    json_t *columns; /* those of `columns_id`, in canonical form */
    bool was_empty;
    bool names_repaired;
    LayoutMemo *lists; /* the id of each layout's columns */
} Commit;

typedef enum Change { CHANGE_ADD, CHANGE_UPDATE, CHANGE_DROP } Change;

Result *hivesql_lock_table(Session *session, const char *id)
{
    sql_select(session, "SELECT 0 FROM $TBLS WHERE $TBL_ID = ? FOR UPDATE", SQL(id));
    return sql_select(
        session,
        "SELECT $CD_ID FROM $SDS WHERE $SD_ID = (SELECT $SD_ID FROM $TBLS WHERE $TBL_ID = ?) FOR UPDATE",
        SQL(id));
}

static bool same_keys(const json_t *left, const json_t *right)
{
    for (size_t i = 0; i < MAX(json_array_size(left), json_array_size(right)); i++)
        if (!json_same(json_object_get(json_array_get(left, i), "name"),
                       json_object_get(json_array_get(right, i), "name")))
            return false;
    return true;
}

static bool delete_partitions(Job *job, Ids *ids, Ids *descriptors, gint64 kept_columns_id, GError **error)
{
    hivesql_delete_extras(job, RECORD_PARTITION, ids, true);
    sql_delete_owned(job->session, T_PARTITION_PARAMS, ids);
    sql_delete_owned(job->session, T_PARTITION_KEY_VALS, ids);
    sql_delete_owned(job->session, T_PARTITIONS, ids);
    return hivesql_delete_descriptors(job->session, descriptors, kept_columns_id, error);
}

static bool drop_page(Job *job, Ids *ids, void *table, GError **error)
{
    Result *rows = sql_select(job->session, "SELECT $SD_ID FROM $PARTITIONS WHERE ?", AMONG("$PART_ID", ids));
    if (!sql_run(job->session, error))
        return false;
    g_autoptr(Ids) descriptors = hivesql_column_ids(rows, 0);
    return delete_partitions(job, ids, descriptors, ((const Found *)table)->columns_id, error);
}

static bool each_page_of(Job *job, gint64 table_id, PageVisit visit, void *data, GError **error)
{
    g_autofree char *all = sql_format(job->session->schema, "p.$TBL_ID = ?", NUMBER(table_id));
    return hivesql_each_page(job, all, visit, data, error);
}

bool hivesql_drop_all_partitions(Job *job, const Found *table, GError **error)
{
    return each_page_of(job, table->id, drop_page, (void *)table, error);
}

/* A partition is read by its values and found again by its name. Where another tool has stored a name that
 * does not follow from the values, and that Hive cannot use either, this puts the right one. */
static bool repair_names(Job *job, Ids *ids, void *data, GError **error)
{
    Session *session = job->session;
    const json_t *keys = json_object_get(((const Commit *)data)->table, "partitionKeys");
    Result *names =
        sql_select(session, "SELECT $PART_ID, $PART_NAME FROM $PARTITIONS WHERE ?", AMONG("$PART_ID", ids));
    Result *all_values = sql_select_owned(session, T_PARTITION_KEY_VALS, ids);
    if (!sql_run(session, error))
        return false;
    Slice rows = sql_all(names);
    g_autofree const char **values = g_new(const char *, json_array_size(keys));
    g_autoptr(GString) name = g_string_new(NULL);
    for (size_t i = 0; i < rows.count; i++) {
        gint64 id = sql_number(sql_row(rows, i)[0]);
        Slice own = sql_owned(all_values, id);
        if (own.count != json_array_size(keys))
            continue;
        for (size_t k = 0; k < own.count; k++)
            values[k] = sql_text(session, sql_row(own, k)[2]);
        partition_append_name(g_string_truncate(name, 0), keys,
                              &(Partition){.values = values, .value_count = own.count});
        if (g_strcmp0(name->str, sql_row(rows, i)[1]) != 0)
            sql_add(session, "UPDATE $PARTITIONS SET $PART_NAME = ? WHERE $PART_ID = ?", TEXT(name->str),
                    NUMBER(id));
    }
    return sql_check_texts(session, error) && sql_run(session, error);
}

/* Finds the rows of the NULL-terminated names, and gives them as Cells by name. */
static GHashTable *find_existing(Job *job, Commit *commit, const GPtrArray *names, Change change,
                                 GError **error)
{
    g_autoptr(GHashTable) existing = g_hash_table_new(g_str_hash, g_str_equal);
    if (commit->was_empty)
        return g_steal_pointer(&existing);
    Result *found = sql_select(job->session,
                               "SELECT $PART_ID, $SD_ID, $PART_NAME FROM $PARTITIONS WHERE $PART_NAME IN (?) "
                               "AND $TBL_ID = ? FOR UPDATE",
                               TEXTS(names->pdata), NUMBER(commit->table_id));
    if (!sql_run(job->session, error))
        return NULL;
    Slice rows = sql_all(found);
    for (size_t i = 0; i < rows.count; i++)
        g_hash_table_insert(existing, (void *)sql_row(rows, i)[EXISTING_NAME], (void *)sql_row(rows, i));
    if (change == CHANGE_ADD || rows.count >= names->len || commit->names_repaired)
        return g_steal_pointer(&existing);
    commit->names_repaired = true;
    return each_page_of(job, commit->table_id, repair_names, commit, error)
               ? find_existing(job, commit, names, change, error)
               : NULL;
}

/* As in Hive, a partition with its table's columns shares the table's list. */
static gint64 find_columns(Job *job, Commit *commit, Layout *layout)
{
    const gint64 *known = layout_memo_get(commit->lists, layout);
    if (known)
        return *known;
    const json_t *columns = json_object_get(layout_json(layout), "columns");
    gint64 id = commit->columns_id && json_same(columns, commit->columns)
                    ? commit->columns_id
                    : hivesql_insert_columns(job, columns);
    layout_memo_put(commit->lists, layout, g_memdup2(&id, sizeof id));
    return id;
}

static void insert_partition(Job *job, Commit *commit, const Partition *partition, gint64 existing_id)
{
    Session *session = job->session;
    gint64 id = existing_id ? existing_id : hivesql_next_id(job, T_PARTITIONS);
    /* Hive takes a partition without a descriptor only in a view. */
    bool bare = !partition->location && layout_text(partition->layout).length == 0 &&
                g_strcmp0(json_get_text(commit->table, "tableType"), "VIRTUAL_VIEW") == 0;
    gint64 descriptor_id =
        bare ? 0
             : hivesql_insert_descriptor(job, layout_json(partition->layout), partition->location,
                                         find_columns(job, commit, partition->layout));
    sql_insert(session, T_PARTITIONS, NULL, NUMBER(id), TEXT(partition->name), NUMBER(commit->table_id),
               ID(descriptor_id), NUMBER(partition->creation_time), NUMBER(partition->last_access_time));
    for (size_t i = 0; i < partition->value_count; i++)
        sql_insert(session, T_PARTITION_KEY_VALS, NULL, NUMBER(id), NUMBER(i), TEXT(partition->values[i]));
    for (size_t i = 0; i < partition->parameter_count; i++)
        sql_insert(session, T_PARTITION_PARAMS, NULL, NUMBER(id), TEXT(partition->parameters[i].key),
                   TEXT(partition->parameters[i].value));
    if (partition->extra) {
        g_autoptr(json_t) extra = partition_extra(partition);
        hivesql_insert_extras(job, RECORD_PARTITION, id, partition->name, extra);
    }
}

/* `cursor` stands before the partitions that have `names`. */
static bool change_page(Job *job, Commit *commit, const GPtrArray *names, PartitionCursor *cursor,
                        Change change, GError **error)
{
    Session *session = job->session;
    sql_forget_results(session);
    g_autoptr(GHashTable) existing = find_existing(job, commit, names, change, error);
    if (!existing)
        return false;
    g_autoptr(Ids) ids = sql_ids_new();
    g_autoptr(Ids) descriptors = sql_ids_new();
    for (size_t i = 0; i < names->len; i++) {
        Cells row = g_hash_table_lookup(existing, names->pdata[i]);
        sql_ids_add(ids, row ? sql_number(row[EXISTING_ID]) : 0);
        sql_ids_add(descriptors, row ? sql_number(row[EXISTING_DESCRIPTOR]) : 0);
    }
    if (change == CHANGE_DROP)
        return delete_partitions(job, ids, descriptors, commit->columns_id, error);

    /* An update keeps the partition's id, and so what hangs on it that we do not show. */
    hivesql_delete_extras(job, RECORD_PARTITION, ids, false);
    sql_delete_owned(session, T_PARTITION_PARAMS, ids);
    sql_delete_owned(session, T_PARTITION_KEY_VALS, ids);
    for (size_t i = 0; i < names->len && !session->failure; i++) {
        const Partition *partition = partition_cursor_next(cursor);
        if (!partition)
            return partition_cursor_finish(cursor, error);
        Cells row = g_hash_table_lookup(existing, partition->name);
        /* A new partition must fail, not replace another, if the server takes their names for the same. */
        if (session->replacing_partitions != (row != NULL))
            sql_replace_partitions(session, row != NULL);
        insert_partition(job, commit, partition, row ? sql_number(row[EXISTING_ID]) : 0);
    }
    return session->failure ? sql_run(session, error)
                            : hivesql_delete_descriptors(session, descriptors, commit->columns_id, error);
}

static bool change_set(Job *job, Commit *commit, PartitionSet *set, Change change, GError **error)
{
    g_autoptr(PartitionCursor) ahead = partition_cursor_new(set);
    g_autoptr(PartitionCursor) cursor = partition_cursor_new(set);
    for (;;) {
        g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, g_free, true);
        const Partition *partition = NULL;
        for (size_t bytes = 0; names->len < PARTITION_PAGE && bytes < PAGE_NAME_BYTES &&
                               (partition = partition_cursor_next(ahead));) {
            g_ptr_array_add(names, g_strdup(partition->name));
            bytes += strlen(partition->name);
        }
        if (names->len && !change_page(job, commit, names, cursor, change, error))
            return false;
        if (!partition)
            return partition_cursor_finish(ahead, error);
    }
}

static bool lock_and_describe(Job *job, Commit *commit, GError **error)
{
    Session *session = job->session;
    g_autofree char *id = hivesql_table_id(job);
    Result *list = hivesql_lock_table(session, id);
    Result *table =
        sql_select(session,
                   "SELECT $TBL_ID, (SELECT 1 FROM $PARTITIONS p WHERE p.$TBL_ID = t.$TBL_ID LIMIT 1) "
                   "FROM $TBLS t WHERE $TBL_ID = ?",
                   SQL(id));
    Result *keys = sql_select(session, "SELECT ? FROM $PARTITION_KEYS WHERE $TBL_ID = ? ORDER BY 2",
                              COLUMNS_OF(T_PARTITION_KEYS, ""), SQL(id));
    Result *columns =
        sql_select(session,
                   "SELECT ? FROM $COLUMNS_V2 WHERE $CD_ID = (SELECT s.$CD_ID FROM $SDS s JOIN $TBLS t "
                   "ON t.$SD_ID = s.$SD_ID WHERE t.$TBL_ID = ?) ORDER BY 2",
                   COLUMNS_OF(T_COLUMNS_V2, ""), SQL(id));
    if (!sql_run(session, error))
        return false;
    if (!sql_first(table))
        return hivesql_fail_missing(job->name, error);
    g_autoptr(json_t) keys_now = hivesql_objects(session, T_PARTITION_KEYS, sql_all(keys));
    if (!same_keys(keys_now, json_object_get(commit->table, "partitionKeys")))
        return error_fail(error, ESTALE, "the table's partition keys have changed since it was read");
    commit->table_id = sql_number(sql_first(table)[0]);
    commit->was_empty = !sql_first(table)[1];
    commit->columns_id = sql_first(list) ? sql_number(sql_first(list)[0]) : 0;
    g_autoptr(json_t) columns_now = hivesql_objects(session, T_COLUMNS_V2, sql_all(columns));
    return record_normalize_field(schema_find("storageDescriptor.columns"), columns_now, &commit->columns,
                                  error);
}

static bool commit_changes(Job *job, void *data, GError **error)
{
    Commit commit = *(const Commit *)data;
    const PartitionChanges *changes = commit.changes;
    if (!lock_and_describe(job, &commit, error))
        return false;
    g_autoptr(json_t) columns = commit.columns;
    g_autoptr(LayoutMemo) lists = commit.lists = layout_memo_new(g_free);
    /* Only inserts follow, and each refers to a row that is new or locked. */
    if (commit.was_empty && job->session->schema->dialect->trust_references)
        sql_add(job->session, job->session->schema->dialect->trust_references);
    size_t written = partition_set_count(changes->added) + partition_set_count(changes->updated);
    hivesql_expect_ids(job, T_PARTITIONS, partition_set_count(changes->added));
    hivesql_expect_ids(job, T_SERDES, written);
    hivesql_expect_ids(job, T_SDS, written);
    return change_set(job, &commit, changes->dropped, CHANGE_DROP, error) &&
           change_set(job, &commit, changes->updated, CHANGE_UPDATE, error) &&
           change_set(job, &commit, changes->added, CHANGE_ADD, error);
}

bool hivesql_put_partitions(Catalog *catalog, const Call *call, const Name *name, Stored *table,
                            const PartitionChanges *changes, GError **error)
{
    Commit commit = {.table = table->record, .changes = changes};
    GError *failure = NULL;
    if (hivesql_run(catalog, call, TRANSACTION_WRITE, name, commit_changes, &commit, &failure))
        return true;
    if (error_is(failure, EEXIST)) {
        failure->code = EINVAL;
        g_prefix_error(
            &failure,
            "the server cannot tell two names apart, as when they differ only in trailing blanks: ");
    }
    g_propagate_error(error, failure);
    return false;
}
