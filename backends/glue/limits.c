/* What Glue holds. The lengths and patterns are those of its API's model. */
#include "backends/glue/indexes.h"
#include "backends/glue/statistics.h"
#include "backends/glue/translate.h"

#define LINE(most) .max_chars = (most), .controls = CONTROLS_TAB
#define LINES(most) .max_chars = (most), .controls = CONTROLS_LINES
#define NAME LINE(255), .not_empty = true

static const Limit DESCRIPTION = {LINES(2048)};

static void set_all(Limits *limits, const char *ids, const char *suffix, Limit limit)
{
    g_auto(GStrv) each = g_strsplit(ids, " ", -1);
    for (char **id = each; *id; id++) {
        g_autofree char *full = g_strconcat(*id, suffix, NULL);
        limits_set(limits, full, limit);
    }
}

Limits *glue_limits_new(const Glue *glue)
{
    static const char with_parameters[] =
        "database table partition column partitionKey serdeInfo storageDescriptor";
    static const Limit never = {.hold = HOLD_NEVER};
    Limits *limits = limits_new();
    set_all(limits, "database table function", ".name", (Limit){NAME, .lower_case = true});
    set_all(limits,
            "table.owner function.owner function.className column.name partitionKey.name serdeInfo.name "
            "serdeInfo.serializationLibrary sortColumn.column storageDescriptor.bucketColumns "
            "skewedInfo.skewedColumnNames partitionIndex.name linkTarget.catalogId linkTarget.databaseName "
            "linkTarget.name linkTarget.region",
            "", (Limit){NAME});
    set_all(limits, with_parameters, ".parameters.key", (Limit){NAME});
    set_all(limits, with_parameters, ".parameters", (Limit){.max_chars = 512000});
    set_all(limits, "database table", ".description", DESCRIPTION);
    set_all(limits, "column partitionKey", ".type", (Limit){LINE(131072)});
    set_all(limits, "column partitionKey", ".comment", (Limit){LINE(255)});
    set_all(limits, "database.locationUri resourceUri.uri", "", (Limit){LINES(1024)});
    set_all(limits, "storageDescriptor.location storageDescriptor.additionalLocations", "",
            (Limit){LINES(2056)});
    set_all(limits, "storageDescriptor.inputFormat storageDescriptor.outputFormat", "", (Limit){LINE(128)});
    set_all(limits, "table.viewOriginalText table.viewExpandedText", "", (Limit){.max_chars = 409600});
    limits_set(limits, "table.tableType", (Limit){.max_chars = 255});
    limits_set(limits, "partition.values", (Limit){.max_chars = 1024, .not_empty = true});
    limits_set(limits, "table.retention", (Limit){.max = G_MAXINT32});
    limits_set(limits, "storageDescriptor.numberOfBuckets", (Limit){.min = G_MININT32, .max = G_MAXINT32});
    limits_set(limits, "sortColumn.order", (Limit){.max = 1});
    set_all(limits, "database.createTime table.createTime function.createTime partition.creationTime", "",
            (Limit){.hold = HOLD_ASSIGNED});
    set_all(limits,
            "database.managedLocationUri database.owner database.ownerType database.databaseType "
            "database.connectorName database.remoteDatabase database.grants table.ownerType "
            "table.rewriteEnabled table.constraints table.grants table.collectionOptions table.indexes "
            "partition.grants serdeInfo.description serdeInfo.serializerClass serdeInfo.deserializerClass "
            "serdeInfo.serdeType",
            "", never);
    if (!glue->statistics)
        limits_set(limits, "table.columnStatistics", never);
    if (!glue->partition_statistics)
        limits_set(limits, "partition.columnStatistics", never);
    if (!glue->indexes)
        limits_set(limits, "table.partitionIndexes", never);
    return limits;
}

static void adapt_database(json_t *record, const Stored *previous)
{
    static const char key[] = "createTableDefaultPermissions";
    if (glue_is_link(record)) {
        json_object_del(record, "description");
        json_object_del(record, "locationUri");
    }
    if (glue_is_usual_permissions(json_object_get(record, key)))
        json_object_del(record, key);
    /* A copy from Hive knows nothing of Lake Formation, and must not open a database that it guards. */
    json_t *guard = previous ? json_object_get(previous->record, key) : NULL;
    if (guard && !json_object_get(record, key))
        json_object_set_new(record, key, json_deep_copy(guard));
}

static bool adapt_table(const Glue *glue, json_t *record, GError **error)
{
    if (glue_is_link(record))
        return json_object_size(record) == 1 ||
               error_fail(error, EINVAL,
                          "a resource link takes its definition from its target (keep only targetTable)");
    const char *comment = record_parameter(record, "comment");
    if (comment && !json_object_get(record, "description")) {
        g_autofree char *description = limit_shorten(&DESCRIPTION, comment);
        json_set_text(record, "description", description);
    }
    if (glue->statistics)
        glue_statistics_adapt(record, glue_statistics_columns(record));
    glue_indexes_adapt(record);
    return true;
}

static bool is_one_of(const char *text, const char *first, const char *second, const char *third)
{
    return g_strv_contains((const char *[]){first, second, third, NULL}, text);
}

static bool adapt_function(const Glue *glue, json_t *record, GError **error)
{
    size_t index;
    json_t *resource;
    if (!glue->functions)
        return error_fail(error, EPERM, "functions are off (-o without=functions)");
    if (!is_one_of(json_get_text(record, "functionType") ?: "", "AGGREGATE_FUNCTION", "STORED_PROCEDURE",
                   NULL))
        json_object_del(record, "functionType");
    if (!is_one_of(json_get_text(record, "ownerType") ?: "", "ROLE", "GROUP", NULL))
        json_object_del(record, "ownerType");
    json_array_foreach (json_object_get(record, "resourceUris"), index, resource)
        if (!is_one_of(json_get_text(resource, "resourceType"), "JAR", "FILE", "ARCHIVE"))
            return error_fail(error, EINVAL, "the resourceType '%s' is none of JAR, FILE and ARCHIVE",
                              json_get_text(resource, "resourceType"));
    return true;
}

bool glue_adapt(Catalog *catalog, G_GNUC_UNUSED const Call *call, G_GNUC_UNUSED const Name *name,
                RecordKind kind, json_t *record, Stored *previous, GError **error)
{
    const Glue *glue = glue_of(catalog);
    if (previous && glue_is_link(previous->record) && !glue_is_link(record))
        return error_fail(error, EINVAL,
                          "it is a resource link in Glue (remove the link, or use another name)");
    if (kind == RECORD_TABLE)
        return adapt_table(glue, record, error);
    if (kind == RECORD_FUNCTION)
        return adapt_function(glue, record, error);
    if (kind == RECORD_DATABASE)
        adapt_database(record, previous);
    if (kind == RECORD_PARTITION && glue->partition_statistics)
        glue_statistics_adapt(record, NULL);
    return true;
}
