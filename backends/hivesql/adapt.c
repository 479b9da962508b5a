/* What a record must look like for Hive to read it, where Limits cannot say. */
#include "backends/hivesql/constraints.h"
#include "backends/model/skew.h"

#include <string.h>

static const char *const principal_types[] = {"USER", "ROLE", "GROUP", NULL};
static const char *const database_types[] = {"NATIVE", "REMOTE", NULL};

/* Hive turns these texts into enums, and fails on one that it does not know. */
static void keep_if_known(json_t *object, const char *field, const char *const *words)
{
    if (!sql_word_number(words, json_get_text(object, field)))
        json_object_del(object, field);
}

static bool check_known(const SqlSchema *schema, SqlTable table, const char *name, const json_t *object,
                        GError **error)
{
    const Column *column = sql_column(schema, table, name);
    const char *text = json_get_text(object, column->field->name);
    if (!text || sql_word_number(column->spec->words, text))
        return true;
    g_autofree char *choices = g_strjoinv(" or ", (char **)column->spec->words);
    return error_fail(error, EINVAL, "Hive has no %s '%s'; use %s", column->field->name, text, choices);
}

static bool check_distinct(const json_t *columns, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const char *name = json_get_text(json_array_get(columns, i), "name");
        if (!g_hash_table_add(seen, g_utf8_strdown(name, -1)))
            return error_fail(
                error, EINVAL,
                "two columns are named '%s', letter case aside, which Hive cannot hold; rename one", name);
    }
    return true;
}

/* The spelling in which a list of skewed values is read back, which the caller frees; NULL on failure. */
static char *respell_skewed(const SqlSchema *schema, const char *text, GError **error)
{
    const Limit *limit = &sql_column(schema, T_SKEWED_STRING_LIST_VALUES, "STRING_LIST_VALUE")->limit;
    g_autoptr(json_t) values = skew_decode(text);
    for (size_t i = 0; i < json_array_size(values); i++)
        if (!limit_check_text(limit, json_string_value(json_array_get(values, i)), error)) {
            g_prefix_error(error, "a skewed value: ");
            return NULL;
        }
    return skew_encode(values);
}

static bool adapt_descriptor(const SqlSchema *schema, json_t *descriptor, GError **error)
{
    json_t *skew = json_object_get(descriptor, "skewedInfo");
    json_t *lists = json_object_get(skew, "skewedColumnValues");
    json_t *locations = json_object_get(skew, "skewedColumnValueLocationMaps");
    g_autoptr(json_t) respelled = locations ? json_object() : NULL;
    size_t index = 0;
    const char *key = NULL;
    json_t *item = NULL;
    json_array_foreach (lists, index, item) {
        g_autofree char *text = respell_skewed(schema, json_string_value(item), error);
        if (!text)
            return false;
        json_string_set(item, text);
    }
    json_object_foreach (locations, key, item) {
        g_autofree char *text = respell_skewed(schema, key, error);
        if (!text)
            return false;
        json_object_set(respelled, text, item);
    }
    if (respelled)
        json_object_set(skew, "skewedColumnValueLocationMaps", respelled);
    return check_distinct(json_object_get(descriptor, "columns"), error);
}

static void adapt_extras(const HiveSql *store, RecordKind kind, json_t *record)
{
    json_t *statistics = json_object_get(record, "columnStatistics");
    json_t *grants = json_object_get(record, "grants");
    for (size_t i = 0; i < json_array_size(statistics); i++)
        hivesql_adapt_statistics(store, json_array_get(statistics, i));
    for (size_t i = json_array_size(grants); i-- > 0;) {
        json_t *grant = json_array_get(grants, i);
        const char *type = json_get_text(grant, "principalType");
        keep_if_known(grant, "grantorType", principal_types);
        if ((type && !sql_word_number(principal_types, type)) ||
            (kind == RECORD_DATABASE && json_get_text(grant, "column")))
            json_array_remove(grants, i);
    }
}

static void adapt_database(const HiveSql *store, const Name *name, json_t *record, const Stored *previous)
{
    keep_if_known(record, "databaseType", database_types);
    if (json_get_text(record, "locationUri"))
        return;
    const char *kept = previous ? json_get_text(previous->record, "locationUri") : NULL;
    g_autofree char *usual =
        strcmp(name->database, "default") == 0
            ? g_strdup(store->warehouse)
            : g_strconcat(store->warehouse, g_str_has_suffix(store->warehouse, "/") ? "" : "/",
                          name->database, ".db", NULL);
    json_set_text(record, "locationUri", kept ? kept : usual);
}

static bool adapt_function(const SqlSchema *schema, const json_t *record, GError **error)
{
    const json_t *resources = json_object_get(record, "resourceUris");
    for (size_t i = 0; i < json_array_size(resources); i++)
        if (!check_known(schema, T_FUNC_RU, "RESOURCE_TYPE", json_array_get(resources, i), error))
            return false;
    return check_known(schema, T_FUNCS, "FUNC_TYPE", record, error);
}

static bool adapt_table(HiveSql *store, const Call *call, const Name *name, json_t *record, GError **error)
{
    if (!adapt_descriptor(&store->schema, json_object_get(record, "storageDescriptor"), error) ||
        !check_distinct(json_object_get(record, "partitionKeys"), error))
        return false;
    return !json_object_get(record, "constraints") || !store->schema.tables[T_KEY_CONSTRAINTS].name ||
           hivesql_run(&store->catalog, call, TRANSACTION_READ, name, hivesql_adapt_constraints, record,
                       error);
}

bool hivesql_adapt(Catalog *catalog, const Call *call, const Name *name, RecordKind kind, json_t *record,
                   Stored *previous, GError **error)
{
    HiveSql *store = (HiveSql *)catalog;
    keep_if_known(record, "ownerType", principal_types);
    adapt_extras(store, kind, record);
    switch (kind) {
    case RECORD_DATABASE:
        adapt_database(store, name, record, previous);
        return true;
    case RECORD_TABLE:
        return adapt_table(store, call, name, record, error);
    case RECORD_FUNCTION:
        return adapt_function(&store->schema, record, error);
    case RECORD_LAYOUT:
        return adapt_descriptor(&store->schema, record, error);
    default:
        return true;
    }
}
