#include "backends/hivesql/parts.h"

#include "backends/model/decimal.h"
#include "backends/model/statistics.h"

#include <math.h>

/* MySQL's schema has DOUBLE(53, 4). */
#define LARGEST_FIXED_REAL 1e48

Ids *hivesql_one_id(gint64 id)
{
    Ids *ids = sql_ids_new();
    sql_ids_add(ids, id);
    return ids;
}

Ids *hivesql_column_ids(const Result *result, size_t column)
{
    Ids *ids = sql_ids_new();
    Slice rows = sql_all(result);
    for (size_t i = 0; i < rows.count; i++)
        sql_ids_add(ids, sql_number(sql_row(rows, i)[column]));
    return ids;
}

json_t *hivesql_map(Session *session, Slice rows)
{
    json_t *map = json_object();
    for (size_t i = 0; i < rows.count; i++)
        json_set_text(map, sql_text(session, sql_row(rows, i)[1]), sql_text(session, sql_row(rows, i)[2]));
    return map;
}

json_t *hivesql_texts(Session *session, Slice rows)
{
    json_t *list = json_array();
    for (size_t i = 0; i < rows.count; i++)
        json_array_append_new(list, json_string(sql_text(session, sql_row(rows, i)[2])));
    return list;
}

json_t *hivesql_objects(Session *session, SqlTable table, Slice rows)
{
    json_t *list = json_array();
    for (size_t i = 0; i < rows.count; i++)
        json_array_append_new(list, sql_object(session, table, sql_row(rows, i)));
    return list;
}

void hivesql_insert_map(Session *session, SqlTable table, gint64 owner, const json_t *map)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)map, key, value)
        sql_insert(session, table, NULL, NUMBER(owner), TEXT(key), TEXT(json_string_value(value)));
}

void hivesql_insert_list(Session *session, SqlTable table, gint64 owner, const json_t *list)
{
    size_t index = 0;
    json_t *item = NULL;
    json_array_foreach (list, index, item)
        sql_insert(session, table, item, NUMBER(owner), NUMBER(index), TEXT(json_string_value(item)));
}

/* T_COUNT where there is none. */
typedef struct ExtraTables {
    SqlTable statistics;
    SqlTable grants;
    SqlTable column_grants;
} ExtraTables;

static ExtraTables extra_tables(const HiveSql *store, RecordKind kind, bool all)
{
    static const ExtraTables by_kind[] = {
        [RECORD_DATABASE] = {T_COUNT, T_DB_PRIVS, T_COUNT},
        [RECORD_TABLE] = {T_TAB_COL_STATS, T_TBL_PRIVS, T_TBL_COL_PRIVS},
        [RECORD_PARTITION] = {T_PART_COL_STATS, T_PART_PRIVS, T_PART_COL_PRIVS},
    };
    ExtraTables tables = by_kind[kind];
    if (!all && !store->with_grants)
        tables.grants = tables.column_grants = T_COUNT;
    if (!all && kind == RECORD_PARTITION && !store->with_partition_statistics)
        tables.statistics = T_COUNT;
    return tables;
}

static Result *select_if_held(Job *job, SqlTable table, Ids *owners)
{
    return table == T_COUNT ? NULL : sql_select_owned(job->session, table, owners);
}

Extras hivesql_select_extras(Job *job, RecordKind kind, Ids *owners)
{
    ExtraTables tables = extra_tables(job->store, kind, false);
    return (Extras){select_if_held(job, tables.statistics, owners),
                    select_if_held(job, tables.grants, owners),
                    select_if_held(job, tables.column_grants, owners)};
}

/* Java writes some decimals with an exponent. One that is no number would make Hive fail, and goes. */
static void spell_decimal(json_t *statistics, const char *field)
{
    const char *text = json_get_text(statistics, field);
    int scale = 0;
    g_autoptr(GByteArray) unscaled = text ? decimal_from_text(text, &scale, NULL) : NULL;
    g_autofree char *plain = unscaled ? decimal_to_text(unscaled->data, unscaled->len, scale, NULL) : NULL;
    json_object_del(statistics, field);
    json_set_text(statistics, field, plain);
}

static void interpret_statistics(const HiveSql *store, json_t *statistics)
{
    const char *type = json_get_text(statistics, "type");
    const char *kind = type ? statistics_kind(type, store->catalog.traits.hive_major) : NULL;
    json_set_text(statistics, "kind", kind ? kind : "string");
    spell_decimal(statistics, "decimalLow");
    spell_decimal(statistics, "decimalHigh");
}

static json_t *as_stored(const Column *column, json_t *value)
{
    if (column->spec->flags & COLUMN_BYTES) {
        size_t length = 0;
        g_autofree guint8 *bytes = g_base64_decode(json_string_value(value), &length);
        g_autofree char *text = g_base64_encode(bytes, length);
        return column->limit.max_bytes && length > column->limit.max_bytes ? NULL : json_string(text);
    }
    if (!column->decimals)
        return json_incref(value);
    double number = json_number_value(value);
    char digits[2 * G_ASCII_DTOSTR_BUF_SIZE];
    g_snprintf(digits, sizeof digits, "%.*f", column->decimals, number);
    /* The server has no negative zero. */
    return fabs(number) < LARGEST_FIXED_REAL ? json_real(g_ascii_strtod(digits, NULL) + 0.0) : NULL;
}

void hivesql_adapt_statistics(const HiveSql *store, json_t *statistics)
{
    const Table *table = &store->schema.tables[T_TAB_COL_STATS];
    interpret_statistics(store, statistics);
    for (const Column *column = table->columns; column < table->columns + table->count; column++) {
        json_t *value = column->field ? json_object_get(statistics, column->field->name) : NULL;
        if (value && json_object_set_new(statistics, column->field->name, as_stored(column, value)) != 0)
            json_object_del(statistics, column->field->name);
    }
}

void hivesql_fill_extras(Job *job, RecordKind kind, const Extras *extras, gint64 owner, json_t *record)
{
    ExtraTables tables = extra_tables(job->store, kind, false);
    if (extras->statistics) {
        json_t *list = hivesql_objects(job->session, tables.statistics, sql_owned(extras->statistics, owner));
        for (size_t i = 0; i < json_array_size(list); i++)
            interpret_statistics(job->store, json_array_get(list, i));
        json_object_set_new(record, "columnStatistics", list);
    }
    if (extras->grants) {
        json_t *list = hivesql_objects(job->session, tables.grants, sql_owned(extras->grants, owner));
        g_autoptr(json_t) on_columns =
            hivesql_objects(job->session, tables.column_grants, sql_owned(extras->column_grants, owner));
        json_array_extend(list, on_columns);
        json_object_set_new(record, "grants", list);
    }
}

void hivesql_insert_extras(Job *job, RecordKind kind, gint64 owner, const char *partition,
                           const json_t *record)
{
    ExtraTables tables = extra_tables(job->store, kind, false);
    size_t index = 0;
    json_t *item = NULL;
    json_t *statistics = tables.statistics == T_COUNT ? NULL : json_object_get(record, "columnStatistics");
    json_array_foreach (statistics, index, item)
        sql_insert(job->session, tables.statistics, item, NUMBER(owner),
                   NUMBER(hivesql_next_id(job, tables.statistics)), TEXT(job->store->catalog_name),
                   TEXT(job->name->database), TEXT(job->name->object), TEXT(partition));
    json_t *grants = json_object_get(record, "grants");
    json_array_foreach (grants, index, item) {
        SqlTable table = json_get_text(item, "column") ? tables.column_grants : tables.grants;
        if (table != T_COUNT)
            sql_insert(job->session, table, item, NUMBER(owner), NUMBER(hivesql_next_id(job, table)));
    }
}

void hivesql_delete_extras(Job *job, RecordKind kind, Ids *owners, bool dropped)
{
    ExtraTables tables = extra_tables(job->store, kind, dropped);
    const SqlTable all[] = {tables.statistics, tables.grants, tables.column_grants};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        if (all[i] != T_COUNT)
            sql_delete_owned(job->session, all[i], owners);
}
