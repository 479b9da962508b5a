#include "fs/core/meaning.h"

#include "backends/model/hive_type.h"

#include <string.h>

static bool parameter_is(const json_t *record, const char *key, const char *word)
{
    const char *value = record_parameter(record, key);
    return value && g_ascii_strcasecmp(value, word) == 0;
}

static bool check_key_types(const json_t *table, GError **error)
{
    size_t index;
    json_t *key;
    json_array_foreach (json_object_get(table, "partitionKeys"), index, key) {
        const char *name = json_get_text(key, "name");
        if (g_strcmp0(name, json_get_text(key, "type")) != 0)
            continue;
        g_autoptr(HiveType) type = hive_type_parse(name, NULL);
        if (!type)
            return error_fail(error, EINVAL,
                              "the partition key '%s' has its own name as its type. AWS's Hive export script "
                              "writes that, and the real type is not in the export: set the type under "
                              "partitionKeys in table.json, or copy from the metastore itself",
                              name);
    }
    return true;
}

static bool check_not_made_acid(const json_t *table, const json_t *previous, GError **error)
{
    return !parameter_is(table, "transactional", "true") || parameter_is(previous, "transactional", "true") ||
           error_fail(error, EINVAL,
                      "it is an ACID table (transactional=true), whose write ids are not in its record, so a "
                      "copy would read wrong rows: move it with Hive's own replication, or rewrite it as an "
                      "external table");
}

/* The number in "00012-UUID.metadata.json" or "v12.metadata.json"; -1 if the file is named otherwise. */
static gint64 iceberg_version(const char *location)
{
    const char *slash = strrchr(location, '/');
    const char *digits = slash ? slash + 1 : location;
    digits += *digits == 'v';
    char *end;
    gint64 version = g_ascii_strtoll(digits, &end, 10);
    return g_ascii_isdigit(*digits) && (*end == '-' || *end == '.') ? version : -1;
}

static bool check_iceberg_moves_on(const json_t *table, const json_t *previous, GError **error)
{
    const char *from = record_parameter(previous, "metadata_location");
    const char *to = record_parameter(table, "metadata_location");
    if (!parameter_is(previous, "table_type", "ICEBERG") || !from || !to || strcmp(from, to) == 0)
        return true;
    bool older = g_strcmp0(to, record_parameter(previous, "previous_metadata_location")) == 0 ||
                 (iceberg_version(to) >= 0 && iceberg_version(to) <= iceberg_version(from));
    return !older || error_fail(error, EINVAL,
                                "it would move the Iceberg table back from %s to the older %s, and lose the "
                                "commits since: copy in the other direction, or roll back with an engine",
                                from, to);
}

/* Hive takes a table's kind from its EXTERNAL parameter, and deletes a managed table's data when it is
 * dropped. So whatever is not plainly one of Hive's other kinds is external in both places. */
static void keep_external(json_t *table)
{
    const char *type = json_get_text(table, "tableType");
    static const char *const kinds[] = {"MANAGED_TABLE", "VIRTUAL_VIEW", "MATERIALIZED_VIEW", "INDEX_TABLE",
                                        NULL};
    if (!type && json_object_get(table, "viewOriginalText")) {
        json_set_text(table, "tableType", "VIRTUAL_VIEW");
    } else if (!type || !g_strv_contains(kinds, type) ||
               (strcmp(type, "MANAGED_TABLE") == 0 && parameter_is(table, "EXTERNAL", "TRUE"))) {
        json_set_text(table, "tableType", "EXTERNAL_TABLE");
        json_set_text(json_ensure_object(table, "parameters"), "EXTERNAL", "TRUE");
    }
}

/* Hadoop 3 has no s3n, and the metastore's own upgrade to Hive 3 makes the same change. */
bool meaning_respells_location(const CatalogTraits *target, const char *location)
{
    return target->hive_major >= 3 && location && g_str_has_prefix(location, "s3n://");
}

static void respell_location(const CatalogTraits *target, json_t *owner, const char *field)
{
    const char *location = json_get_text(owner, field);
    if (meaning_respells_location(target, location))
        json_object_set_new(owner, field, json_sprintf("s3a%s", location + strlen("s3n")));
}

static void respell_descriptor(const CatalogTraits *target, json_t *descriptor)
{
    respell_location(target, descriptor, "location");

    /* Hive 3 corrected the spelling. The reader decides which it wants, and Spark is a Hive 2 reader of every
     * catalog, so both are stored. */
    static const char *const delimiters[] = {"collection.delim", "colelction.delim"};
    json_t *serde = json_object_get(descriptor, "serdeInfo");
    for (size_t i = 0; i < 2; i++)
        if (!record_parameter(serde, delimiters[i]))
            json_set_text(json_object_get(serde, "parameters"), delimiters[i],
                          record_parameter(serde, delimiters[!i]));

    static const char *const multi_delimit[] = {"org.apache.hadoop.hive.contrib.serde2.MultiDelimitSerDe",
                                                "org.apache.hadoop.hive.serde2.MultiDelimitSerDe"};
    bool moved = target->hive_major >= 4;
    if (target->hive_major > 0 &&
        g_strcmp0(json_get_text(serde, "serializationLibrary"), multi_delimit[!moved]) == 0)
        json_set_text(serde, "serializationLibrary", multi_delimit[moved]);
}

bool meaning_keep(const CatalogTraits *target, RecordKind kind, json_t *record, const json_t *previous,
                  GError **error)
{
    if (!target->live)
        return true;
    if (kind == RECORD_TABLE &&
        !(check_key_types(record, error) && check_not_made_acid(record, previous, error) &&
          check_iceberg_moves_on(record, previous, error)))
        return false;
    if (kind == RECORD_TABLE && target->hive_major > 0)
        keep_external(record);
    respell_location(target, record, "locationUri");
    respell_descriptor(target, kind == RECORD_LAYOUT ? record : json_object_get(record, "storageDescriptor"));
    return true;
}
