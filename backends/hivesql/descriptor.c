#include "backends/hivesql/descriptor.h"

#include "backends/model/skew.h"

#include <string.h>

enum { MOST_LAYOUTS = 32 };

/* The cells of both queries for skew. A list without values has one row, with NULL for its position. */
enum { SKEW_LIST = 1, SKEW_POSITION, SKEW_VALUE, SKEW_LOCATION };

static const SqlTable part_tables[PART_COUNT] = {
    [PART_SERDE] = T_SERDES,
    [PART_SERDE_PARAMETERS] = T_SERDE_PARAMS,
    [PART_PARAMETERS] = T_SD_PARAMS,
    [PART_BUCKETS] = T_BUCKETING_COLS,
    [PART_ORDER] = T_SORT_COLS,
    [PART_SKEWED_NAMES] = T_SKEWED_COL_NAMES,
    [PART_SKEWED_VALUES] = T_SKEWED_VALUES,
    [PART_SKEWED_LOCATIONS] = T_SKEWED_COL_VALUE_LOC_MAP,
    [PART_COLUMNS] = T_COLUMNS_V2,
};

/* One cell for each part from PART_PARAMETERS on, which is NULL if its table is empty. */
Result *hivesql_select_rare_parts(Session *session)
{
    g_autoptr(GString) cells = g_string_new(NULL);
    for (DescriptorPart part = PART_PARAMETERS; part < PART_COLUMNS; part++)
        sql_expand(session->schema, cells, ",(SELECT 1 FROM ? LIMIT 1)",
                   VALUES(NAME(sql_tables[part_tables[part]].name)));
    return sql_select(session, "SELECT ?", SQL(cells->str + 1));
}

static Result *select_rare_part(Session *session, DescriptorPart part, Ids *ids)
{
    if (part == PART_SKEWED_VALUES)
        return sql_select(session,
                          "SELECT s.$SD_ID_OID, s.$INTEGER_IDX, v.$INTEGER_IDX, v.$STRING_LIST_VALUE "
                          "FROM $SKEWED_VALUES s LEFT JOIN $SKEWED_STRING_LIST_VALUES v "
                          "ON v.$STRING_LIST_ID = s.$STRING_LIST_ID_EID WHERE ? ORDER BY 1, 2, 3",
                          AMONG("s.$SD_ID_OID", ids));
    if (part == PART_SKEWED_LOCATIONS)
        return sql_select(
            session,
            "SELECT s.$SD_ID, s.$STRING_LIST_ID_KID, v.$INTEGER_IDX, v.$STRING_LIST_VALUE, "
            "s.$LOCATION FROM $SKEWED_COL_VALUE_LOC_MAP s LEFT JOIN $SKEWED_STRING_LIST_VALUES v "
            "ON v.$STRING_LIST_ID = s.$STRING_LIST_ID_KID WHERE ? ORDER BY 1, 2, 3",
            AMONG("s.$SD_ID", ids));
    return sql_select_owned(session, part_tables[part], ids);
}

Descriptors hivesql_select_descriptors(Session *session, const Result *rare_parts, const Result *owners,
                                       size_t offset)
{
    g_autoptr(Ids) ids = hivesql_column_ids(owners, offset + SD_ID);
    g_autoptr(Ids) serdes = hivesql_column_ids(owners, offset + SD_SERDE_ID);
    g_autoptr(Ids) lists = hivesql_column_ids(owners, offset + SD_COLUMNS_ID);
    Descriptors descriptors = {{
        [PART_SERDE] = sql_select_owned(session, T_SERDES, serdes),
        [PART_SERDE_PARAMETERS] = sql_select_owned(session, T_SERDE_PARAMS, serdes),
        [PART_COLUMNS] = sql_select_owned(session, T_COLUMNS_V2, lists),
    }};
    Cells used = sql_first(rare_parts);
    for (DescriptorPart part = PART_PARAMETERS; ids->len && part < PART_COLUMNS; part++)
        if (!used || used[part - PART_PARAMETERS])
            descriptors.parts[part] = select_rare_part(session, part, ids);
    return descriptors;
}

static Slice part_of(const Descriptors *descriptors, DescriptorPart part, Cells row)
{
    size_t owner = part == PART_COLUMNS ? SD_COLUMNS_ID : part <= PART_SERDE_PARAMETERS ? SD_SERDE_ID : SD_ID;
    const Result *result = descriptors->parts[part];
    return sql_all(result).count && row[owner] ? sql_owned(result, sql_number(row[owner])) : (Slice){0};
}

/* Adds each list of values to an array, or as a key to an object. */
static json_t *add_skewed_lists(Session *session, Slice rows, json_t *into)
{
    for (size_t i = 0; i < rows.count;) {
        Cells first = sql_row(rows, i);
        g_autoptr(json_t) values = json_array();
        for (; i < rows.count && g_strcmp0(sql_row(rows, i)[SKEW_LIST], first[SKEW_LIST]) == 0; i++)
            if (sql_row(rows, i)[SKEW_POSITION])
                json_array_append_new(values, json_string(sql_text(session, sql_row(rows, i)[SKEW_VALUE])));
        g_autofree char *text = skew_encode(values);
        if (json_is_array(into))
            json_array_append_new(into, json_string(text));
        else
            json_set_text(into, text, sql_text(session, first[SKEW_LOCATION]));
    }
    return into;
}

json_t *hivesql_descriptor(Session *session, const Descriptors *descriptors, Cells row)
{
    Slice parts[PART_COUNT];
    for (DescriptorPart part = 0; part < PART_COUNT; part++)
        parts[part] = part_of(descriptors, part, row);

    json_t *serde =
        parts[PART_SERDE].count ? sql_object(session, T_SERDES, parts[PART_SERDE].cells) : json_object();
    json_object_set_new(serde, "parameters", hivesql_map(session, parts[PART_SERDE_PARAMETERS]));
    json_t *skew =
        json_pack("{s:o, s:o, s:o}", "skewedColumnNames", hivesql_texts(session, parts[PART_SKEWED_NAMES]),
                  "skewedColumnValues", add_skewed_lists(session, parts[PART_SKEWED_VALUES], json_array()),
                  "skewedColumnValueLocationMaps",
                  add_skewed_lists(session, parts[PART_SKEWED_LOCATIONS], json_object()));

    json_t *descriptor = sql_object(session, T_SDS, row);
    json_set_text(descriptor, "location", sql_text(session, row[SD_LOCATION]));
    json_object_set_new(descriptor, "columns", hivesql_objects(session, T_COLUMNS_V2, parts[PART_COLUMNS]));
    json_object_set_new(descriptor, "serdeInfo", serde);
    json_object_set_new(descriptor, "bucketColumns", hivesql_texts(session, parts[PART_BUCKETS]));
    json_object_set_new(descriptor, "sortColumns", hivesql_objects(session, T_SORT_COLS, parts[PART_ORDER]));
    json_object_set_new(descriptor, "skewedInfo", skew);
    json_object_set_new(descriptor, "parameters", hivesql_map(session, parts[PART_PARAMETERS]));
    return descriptor;
}

/* A signature is all the cells that make up a layout, one after the other. */
struct LayoutFinder {
    GHashTable *layouts; /* by signature, as GString */
    GString *signature;

    /* The last descriptor: its signature without the columns, the id of those, and its layout. */
    GString *last_signature;
    gint64 last_columns_id;
    Layout *last;
};

static void free_signature(void *signature)
{
    g_string_free(signature, true);
}

LayoutFinder *hivesql_layout_finder_new(void)
{
    LayoutFinder *finder = g_new0(LayoutFinder, 1);
    finder->layouts = g_hash_table_new_full((GHashFunc)g_string_hash, (GEqualFunc)g_string_equal,
                                            free_signature, (GDestroyNotify)layout_unref);
    finder->signature = g_string_new(NULL);
    finder->last_signature = g_string_new(NULL);
    return finder;
}

void hivesql_layout_finder_free(LayoutFinder *finder)
{
    if (!finder)
        return;
    g_hash_table_unref(finder->layouts);
    g_string_free(finder->signature, true);
    g_string_free(finder->last_signature, true);
    g_free(finder);
}

/* No cell holds a NUL, and none is one of the bytes that mark a NULL and the end of a part. */
static void sign(GString *signature, Slice rows, size_t first_cell)
{
    for (size_t i = 0; i < rows.count; i++)
        for (size_t k = first_cell; k < rows.width; k++) {
            const char *cell = sql_row(rows, i)[k];
            if (cell)
                g_string_append_len(signature, cell, (gssize)strlen(cell) + 1);
            else
                g_string_append_c(signature, '\xfd');
        }
    g_string_append_c(signature, '\xfe');
}

Layout *hivesql_find_layout(LayoutFinder *finder, Session *session, const Descriptors *descriptors, Cells row,
                            GError **error)
{
    GString *signature = g_string_truncate(finder->signature, 0);
    sign(signature, (Slice){row, session->schema->tables[T_SDS].count, 1}, SD_LAYOUT);
    for (DescriptorPart part = 0; part < PART_COLUMNS; part++)
        sign(signature, part_of(descriptors, part, row), 1);
    gint64 columns_id = sql_number(row[SD_COLUMNS_ID]);
    if (finder->last && columns_id == finder->last_columns_id &&
        signature->len == finder->last_signature->len &&
        memcmp(signature->str, finder->last_signature->str, signature->len) == 0)
        return finder->last;

    g_string_append_len(g_string_truncate(finder->last_signature, 0), signature->str, (gssize)signature->len);
    finder->last_columns_id = columns_id;
    sign(signature, part_of(descriptors, PART_COLUMNS, row), 1);
    if ((finder->last = g_hash_table_lookup(finder->layouts, signature)))
        return finder->last;

    g_autoptr(json_t) descriptor = hivesql_descriptor(session, descriptors, row);
    if (g_hash_table_size(finder->layouts) == MOST_LAYOUTS)
        g_hash_table_remove_all(finder->layouts);
    if ((finder->last = layout_new(descriptor, error)))
        g_hash_table_insert(finder->layouts, g_string_new_len(signature->str, (gssize)signature->len),
                            finder->last);
    return finder->last;
}

gint64 hivesql_insert_columns(Job *job, const json_t *columns)
{
    gint64 id = hivesql_next_id(job, T_CDS);
    sql_insert(job->session, T_CDS, NULL, NUMBER(id));
    hivesql_insert_list(job->session, T_COLUMNS_V2, id, columns);
    return id;
}

static gint64 insert_skewed_list(Job *job, const char *text)
{
    gint64 id = hivesql_next_id(job, T_SKEWED_STRING_LIST);
    g_autoptr(json_t) values = skew_decode(text);
    sql_insert(job->session, T_SKEWED_STRING_LIST, NULL, NUMBER(id));
    hivesql_insert_list(job->session, T_SKEWED_STRING_LIST_VALUES, id, values);
    return id;
}

static void insert_skew(Job *job, gint64 id, const json_t *skew)
{
    json_t *lists = json_object_get(skew, "skewedColumnValues");
    json_t *locations = json_object_get(skew, "skewedColumnValueLocationMaps");
    size_t index = 0;
    const char *key = NULL;
    json_t *item = NULL;
    hivesql_insert_list(job->session, T_SKEWED_COL_NAMES, id, json_object_get(skew, "skewedColumnNames"));
    json_array_foreach (lists, index, item)
        sql_insert(job->session, T_SKEWED_VALUES, NULL, NUMBER(id), NUMBER(index),
                   NUMBER(insert_skewed_list(job, json_string_value(item))));
    json_object_foreach (locations, key, item)
        sql_insert(job->session, T_SKEWED_COL_VALUE_LOC_MAP, NULL, NUMBER(id),
                   NUMBER(insert_skewed_list(job, key)), TEXT(json_string_value(item)));
}

gint64 hivesql_insert_descriptor(Job *job, const json_t *descriptor, const char *location, gint64 columns_id)
{
    Session *session = job->session;
    const json_t *serde = json_object_get(descriptor, "serdeInfo");
    gint64 serde_id = hivesql_next_id(job, T_SERDES);
    gint64 id = hivesql_next_id(job, T_SDS);
    /* Hive cannot read a descriptor without a serde, so an empty one gets its row too. */
    sql_insert(session, T_SERDES, serde, NUMBER(serde_id));
    hivesql_insert_map(session, T_SERDE_PARAMS, serde_id, json_object_get(serde, "parameters"));
    sql_insert(session, T_SDS, descriptor, NUMBER(id), NUMBER(columns_id), NUMBER(serde_id), TEXT(location));
    hivesql_insert_map(session, T_SD_PARAMS, id, json_object_get(descriptor, "parameters"));
    hivesql_insert_list(session, T_BUCKETING_COLS, id, json_object_get(descriptor, "bucketColumns"));
    hivesql_insert_list(session, T_SORT_COLS, id, json_object_get(descriptor, "sortColumns"));
    insert_skew(job, id, json_object_get(descriptor, "skewedInfo"));
    return id;
}

static void delete_unused_columns(Session *session, Ids *ids)
{
    static const SqlTable tables[] = {T_COLUMNS_V2, T_CDS};
    for (size_t i = 0; ids->len && i < G_N_ELEMENTS(tables); i++) {
        const char *name = sql_tables[tables[i]].name;
        sql_add(session,
                "DELETE FROM ? WHERE ? AND NOT EXISTS (SELECT 1 FROM $SDS s WHERE s.$CD_ID = ?.$CD_ID)",
                NAME(name), AMONG("$CD_ID", ids), NAME(name));
    }
}

bool hivesql_delete_descriptors(Session *session, Ids *ids, gint64 kept_columns_id, GError **error)
{
    static const SqlTable owned[] = {
        T_SD_PARAMS,     T_BUCKETING_COLS,           T_SORT_COLS, T_SKEWED_COL_NAMES,
        T_SKEWED_VALUES, T_SKEWED_COL_VALUE_LOC_MAP, T_SDS};
    if (!ids->len)
        return true;
    Result *descriptors = sql_select(session, "SELECT $SERDE_ID, NULLIF($CD_ID, ?) FROM $SDS WHERE ?",
                                     NUMBER(kept_columns_id), AMONG("$SD_ID", ids));
    Result *skew = sql_select(session,
                              "SELECT $STRING_LIST_ID_EID FROM $SKEWED_VALUES WHERE ? UNION ALL "
                              "SELECT $STRING_LIST_ID_KID FROM $SKEWED_COL_VALUE_LOC_MAP WHERE ?",
                              AMONG("$SD_ID_OID", ids), AMONG("$SD_ID", ids));
    if (!sql_run(session, error))
        return false;
    g_autoptr(Ids) serdes = hivesql_column_ids(descriptors, 0);
    g_autoptr(Ids) columns = hivesql_column_ids(descriptors, 1);
    g_autoptr(Ids) lists = hivesql_column_ids(skew, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(owned); i++)
        sql_delete_owned(session, owned[i], ids);
    sql_delete_owned(session, T_SKEWED_STRING_LIST_VALUES, lists);
    sql_delete_owned(session, T_SKEWED_STRING_LIST, lists);
    sql_delete_owned(session, T_SERDE_PARAMS, serdes);
    sql_delete_owned(session, T_SERDES, serdes);
    delete_unused_columns(session, columns);
    return true;
}
