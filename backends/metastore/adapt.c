/* Edits tables and partitions into what the server will store as it is given. */
#include "backends/metastore/constraints.h"
#include "backends/metastore/grants.h"
#include "backends/metastore/location.h"
#include "backends/metastore/statistics.h"
#include "backends/metastore/structs.h"
#include "backends/model/hive_type.h"

#include <string.h>

/* The server sets this parameter where it is missing, and fails on one that is not a positive 32-bit number.
 */
static void ensure_ddl_time(json_t *record, const char *created_field, const json_t *old)
{
    const char *given = record_parameter(record, DDL_TIME);
    const char *before = record_parameter(old, DDL_TIME);
    gint64 created = record_get_time(record, created_field);

    if (given && g_ascii_string_to_signed(given, 10, 1, G_MAXINT32, NULL, NULL))
        return;
    if (created <= 0 || created > G_MAXINT32)
        created = g_get_real_time() / G_USEC_PER_SEC;
    json_object_set_new(json_ensure_object(record, "parameters"), DDL_TIME,
                        before ? json_string(before) : json_sprintf("%" G_GINT64_FORMAT, created));
}

static bool has_type(const json_t *table, const char *type)
{
    return g_strcmp0(json_get_text(table, "tableType"), type) == 0;
}

/* Hive 4 has no plain managed tables. It would store one as external with a flag that makes DROP TABLE delete
 * the data, which the original shares; so it is stored as external without that flag. */
static void adapt_table_type(const Metastore *store, json_t *record, const json_t *old)
{
    const char *flag = record_parameter(record, "EXTERNAL");
    bool flagged = flag && g_ascii_strcasecmp(flag, "true") == 0;

    if (!json_object_get(record, "tableType"))
        json_set_text(record, "tableType",
                      json_object_get(record, "viewOriginalText") ? "VIRTUAL_VIEW" : "EXTERNAL_TABLE");
    if (has_type(record, "MANAGED_TABLE") &&
        (flagged || (metastore_major(store) >= 4 && !has_type(old, "MANAGED_TABLE"))))
        json_set_text(record, "tableType", "EXTERNAL_TABLE");
    if (has_type(record, "EXTERNAL_TABLE"))
        json_set_text(json_ensure_object(record, "parameters"), "EXTERNAL", "TRUE");
}

/* On a table that is not ACID, the server removes or refuses the parameters that would say so. */
static void adapt_acid_parameters(json_t *parameters)
{
    const char *flag = json_string_value(json_get_any_case(parameters, "transactional"));
    const char *key;
    json_t *value;
    void *next;

    if (flag && g_ascii_strcasecmp(flag, "true") == 0)
        return;
    json_object_foreach_safe (parameters, next, key, value)
        if (g_ascii_strcasecmp(key, "transactional") == 0 ||
            g_ascii_strcasecmp(key, "transactional_properties") == 0)
            json_object_del(parameters, key);
}

/* The server checks a type's first word against its own spellings, so it refuses Glue's "STRING". */
static bool adapt_column_types(json_t *columns, GError **error)
{
    json_t *column;
    size_t index;

    json_array_foreach (columns, index, column) {
        const char *text = json_get_text(column, "type");
        if (!text)
            return error_fail(error, EINVAL, "the column '%s' has no type, and Hive needs one",
                              json_get_text(column, "name"));
        g_autoptr(HiveType) type = hive_type_parse(text, NULL);
        g_autofree char *proper = type ? hive_type_text(type) : NULL;
        size_t word = strcspn(text, "(< ");
        if (proper && (word != strcspn(proper, "(< ") || strncmp(text, proper, word) != 0))
            json_set_text(column, "type", proper);
    }
    return true;
}

static bool ensure_location(Metastore *store, const Call *call, const Name *name, json_t *record,
                            const json_t *old, GError **error)
{
    const Name parent = name_database(name->database);
    GError *failure = NULL;

    if (hive_location(record) || has_type(record, "VIRTUAL_VIEW"))
        return true;
    json_t *descriptor = json_ensure_object(record, "storageDescriptor");
    json_set_text(descriptor, "location", hive_location(old));
    if (hive_location(record))
        return true;

    /* A dry run asks about tables whose database is not there yet. */
    g_autoptr(json_t) database = metastore_database(store, call, &parent, &failure);
    const char *base = json_get_text(database, "locationUri");
    json_object_set_new(descriptor, "location",
                        base ? json_sprintf("%s/%s", base, name->object)
                             : json_sprintf("%s/%s.db/%s", store->warehouse, name->database, name->object));
    return rpc_forgive(failure, ENOENT, error);
}

bool metastore_adapt_table(Metastore *store, const Call *call, const Name *name, json_t *record,
                           const json_t *old, GError **error)
{
    hive_keep_known(record, "ownerType", &hive_principal_type);
    adapt_table_type(store, record, old);
    adapt_acid_parameters(json_object_get(record, "parameters"));
    ensure_ddl_time(record, "createTime", old);
    if (!adapt_column_types(hive_columns(record), error) ||
        !adapt_column_types(json_object_get(record, "partitionKeys"), error) ||
        !ensure_location(store, call, name, record, old, error) ||
        !location_adapt(store, json_object_get(record, "storageDescriptor"), "location", error))
        return false;
    statistics_adapt(store, record, true);
    return constraints_adapt(store, call, name, record, error) && grants_adapt(store, call, record, error);
}

bool metastore_adapt_partition(Metastore *store, const Call *call, json_t *record, GError **error)
{
    ensure_ddl_time(record, "creationTime", NULL);

    /* Hive 4 lists a partition's files, and overwrites their count and size, unless all three are given. */
    if (metastore_major(store) >= 4 && record_parameter(record, "numFiles") &&
        record_parameter(record, "totalSize") && !record_parameter(record, "numFilesErasureCoded"))
        json_set_text(json_object_get(record, "parameters"), "numFilesErasureCoded", "0");
    if (store->with_partition_statistics)
        statistics_adapt(store, record, false);
    return location_adapt(store, json_object_get(record, "storageDescriptor"), "location", error) &&
           grants_adapt(store, call, record, error);
}
