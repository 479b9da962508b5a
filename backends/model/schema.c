#include "backends/model/schema.h"

#include "backends/model/json_scan.h"

#define FIELDS(...) ((const Field[]){__VA_ARGS__, {0}})
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define FIELD(name_, type_, ...)                            \
    {                                                       \
        .name = (name_), .type = FIELD_##type_, __VA_ARGS__ \
    }

static const Shape column = {
    .name = "column",
    .fields = FIELDS(FIELD("name", TEXT, .flags = FIELD_REQUIRED), FIELD("type", TEXT),
                     FIELD("comment", TEXT, .flags = FIELD_DESCRIPTIVE), FIELD("parameters", MAP)),
};

/* The same fields as a column's, apart because stores give them other widths. */
static const Shape partition_key = {
    .name = "partitionKey",
    .fields = FIELDS(FIELD("name", TEXT, .flags = FIELD_REQUIRED), FIELD("type", TEXT),
                     FIELD("comment", TEXT, .flags = FIELD_DESCRIPTIVE), FIELD("parameters", MAP)),
};

static const Shape serde_info = {
    .name = "serdeInfo",
    .fields = FIELDS(FIELD("name", TEXT, .flags = FIELD_DESCRIPTIVE), FIELD("serializationLibrary", TEXT),
                     FIELD("parameters", MAP), FIELD("description", TEXT, .flags = FIELD_DESCRIPTIVE),
                     FIELD("serializerClass", TEXT, .alias = "SERIALIZER_CLASS"),
                     FIELD("deserializerClass", TEXT, .alias = "DESERIALIZER_CLASS"),
                     FIELD("serdeType", INTEGER, .alias = "SERDE_TYPE")),
};

static const Shape sort_column = {
    .name = "sortColumn",
    .fields =
        FIELDS(FIELD("column", TEXT, .flags = FIELD_REQUIRED),
               FIELD("order", INTEGER, .flags = FIELD_REQUIRED | FIELD_KEEP_ZERO, .alias = "sortOrder")),
};

/* A list of skewed values is one text, as skew.h spells it. */
static const Shape skewed_info = {
    .name = "skewedInfo",
    .fields = FIELDS(FIELD("skewedColumnNames", TEXTS), FIELD("skewedColumnValues", TEXTS),
                     FIELD("skewedColumnValueLocationMaps", MAP)),
};

/* "location" must stay first: a partition's line is its location followed by its layout's text. */
static const Shape storage_descriptor = {
    .name = "storageDescriptor",
    .fields = FIELDS(FIELD("location", TEXT), FIELD("columns", STRUCTS, .shape = &column),
                     FIELD("inputFormat", TEXT), FIELD("outputFormat", TEXT), FIELD("compressed", FLAG),
                     FIELD("numberOfBuckets", INTEGER), FIELD("serdeInfo", STRUCT, .shape = &serde_info),
                     FIELD("bucketColumns", TEXTS), FIELD("sortColumns", STRUCTS, .shape = &sort_column),
                     FIELD("skewedInfo", STRUCT, .shape = &skewed_info),
                     FIELD("storedAsSubDirectories", FLAG), FIELD("parameters", MAP),
                     FIELD("additionalLocations", TEXTS), FIELD("schemaReference", OPAQUE)),
};

/* "kind" is boolean, long, double, decimal, date, timestamp, string or binary. longLow and longHigh also hold
 * a date's days and a timestamp's seconds since the epoch. Decimals are plain decimal text, and bitVectors
 * and histogram are base64. */
static const Shape column_statistics = {
    .name = "columnStatistics",
    .fields =
        FIELDS(FIELD("column", TEXT, .flags = FIELD_REQUIRED), FIELD("engine", TEXT, .implied = "hive"),
               FIELD("type", TEXT, .flags = FIELD_REQUIRED), FIELD("kind", TEXT, .flags = FIELD_REQUIRED),
               FIELD("lastAnalyzedTime", TIME), FIELD("numNulls", INTEGER), FIELD("numDistinct", INTEGER),
               FIELD("longLow", INTEGER, .flags = FIELD_KEEP_ZERO),
               FIELD("longHigh", INTEGER, .flags = FIELD_KEEP_ZERO),
               FIELD("doubleLow", REAL, .flags = FIELD_KEEP_ZERO),
               FIELD("doubleHigh", REAL, .flags = FIELD_KEEP_ZERO), FIELD("decimalLow", TEXT),
               FIELD("decimalHigh", TEXT), FIELD("maxLength", INTEGER), FIELD("averageLength", REAL),
               FIELD("numTrues", INTEGER), FIELD("numFalses", INTEGER), FIELD("bitVectors", TEXT),
               FIELD("histogram", TEXT)),
};

/* "type" is PRIMARY_KEY, FOREIGN_KEY, UNIQUE, NOT_NULL, DEFAULT or CHECK. parentDatabase is left out when it
 * is the table's own, so that a database keeps its foreign keys under another name. */
static const Shape constraint = {
    .name = "constraint",
    .fields = FIELDS(FIELD("name", TEXT, .flags = FIELD_REQUIRED),
                     FIELD("type", TEXT, .flags = FIELD_REQUIRED), FIELD("columns", TEXTS),
                     FIELD("parentDatabase", TEXT), FIELD("parentTable", TEXT), FIELD("parentColumns", TEXTS),
                     FIELD("updateRule", INTEGER), FIELD("deleteRule", INTEGER), FIELD("expression", TEXT),
                     FIELD("enable", FLAG), FIELD("validate", FLAG), FIELD("rely", FLAG)),
};

static const Shape grant = {
    .name = "grant",
    .fields = FIELDS(
        FIELD("principal", TEXT, .flags = FIELD_REQUIRED), FIELD("principalType", TEXT, .implied = "USER"),
        FIELD("privilege", TEXT, .flags = FIELD_REQUIRED), FIELD("column", TEXT), FIELD("grantOption", FLAG),
        FIELD("grantor", TEXT), FIELD("grantorType", TEXT, .implied = "USER"), FIELD("createTime", TIME),
        FIELD("authorizer", TEXT)),
};

static const Shape partition_index = {
    .name = "partitionIndex",
    .fields = FIELDS(FIELD("name", TEXT, .flags = FIELD_REQUIRED, .alias = "indexName"),
                     FIELD("keys", TEXTS, .flags = FIELD_REQUIRED)),
};

/* What a Glue resource link points at. */
static const Shape link_target = {
    .name = "linkTarget",
    .fields = FIELDS(FIELD("catalogId", TEXT), FIELD("databaseName", TEXT), FIELD("name", TEXT),
                     FIELD("region", TEXT)),
};

static const Shape resource_uri = {
    .name = "resourceUri",
    .fields = FIELDS(FIELD("resourceType", TEXT, .flags = FIELD_REQUIRED),
                     FIELD("uri", TEXT, .flags = FIELD_REQUIRED)),
};

static const Shape database = {
    .name = "database",
    .fields = FIELDS(FIELD("description", TEXT, .flags = FIELD_DESCRIPTIVE), FIELD("locationUri", TEXT),
                     FIELD("managedLocationUri", TEXT, .alias = "DB_MANAGED_LOCATION_URI"),
                     FIELD("owner", TEXT, .flags = FIELD_DESCRIPTIVE, .alias = "OWNER_NAME"),
                     FIELD("ownerType", TEXT, .alias = "OWNER_TYPE", .implied = "USER"),
                     FIELD("createTime", TIME, .alias = "CREATE_TIME"), FIELD("parameters", MAP),
                     FIELD("databaseType", TEXT, .alias = "TYPE", .implied = "NATIVE"),
                     FIELD("connectorName", TEXT, .alias = "DATACONNECTOR_NAME"),
                     FIELD("remoteDatabase", TEXT, .alias = "REMOTE_DBNAME"),
                     FIELD("targetDatabase", STRUCT, .shape = &link_target),
                     FIELD("federatedDatabase", OPAQUE), FIELD("createTableDefaultPermissions", OPAQUE),
                     FIELD("grants", STRUCTS, .flags = FIELD_UNORDERED, .shape = &grant)),
    .ignored = NAMES("name", "catalogId"),
};

static const Shape table = {
    .name = "table",
    .fields =
        FIELDS(FIELD("tableType", TEXT), FIELD("description", TEXT, .flags = FIELD_DESCRIPTIVE),
               FIELD("owner", TEXT, .flags = FIELD_DESCRIPTIVE),
               FIELD("ownerType", TEXT, .alias = "OWNER_TYPE", .implied = "USER"), FIELD("createTime", TIME),
               FIELD("lastAccessTime", TIME), FIELD("lastAnalyzedTime", TIME), FIELD("retention", INTEGER),
               FIELD("viewOriginalText", TEXT), FIELD("viewExpandedText", TEXT),
               FIELD("rewriteEnabled", FLAG, .alias = "IS_REWRITE_ENABLED"),
               FIELD("partitionKeys", STRUCTS, .shape = &partition_key),
               FIELD("storageDescriptor", STRUCT, .shape = &storage_descriptor), FIELD("parameters", MAP),
               FIELD("targetTable", STRUCT, .shape = &link_target), FIELD("viewDefinition", OPAQUE),
               FIELD("partitionIndexes", STRUCTS, .flags = FIELD_UNORDERED, .shape = &partition_index),
               FIELD("constraints", STRUCTS, .flags = FIELD_UNORDERED, .shape = &constraint),
               FIELD("columnStatistics", STRUCTS, .flags = FIELD_UNORDERED, .shape = &column_statistics),
               FIELD("grants", STRUCTS, .flags = FIELD_UNORDERED, .shape = &grant),
               FIELD("collectionOptions", OPAQUE, .flags = FIELD_VERBATIM),
               FIELD("indexes", OPAQUE, .flags = FIELD_VERBATIM)),
    .ignored = NAMES("name", "databaseName", "catalogId", "updateTime", "createdBy", "versionId",
                     "isRegisteredWithLakeFormation", "isMultiDialectView", "isMaterializedView", "status",
                     "federatedTable"),
};

static const Shape function = {
    .name = "function",
    .fields = FIELDS(FIELD("className", TEXT, .flags = FIELD_REQUIRED),
                     FIELD("functionType", TEXT, .implied = "JAVA"),
                     FIELD("owner", TEXT, .flags = FIELD_DESCRIPTIVE, .alias = "ownerName"),
                     FIELD("ownerType", TEXT, .implied = "USER"), FIELD("createTime", TIME),
                     FIELD("resourceUris", STRUCTS, .shape = &resource_uri)),
    .ignored = NAMES("name", "functionName", "databaseName", "catalogId"),
};

/* The order is that of partition_append_json, which writes the first five itself. */
static const Shape partition = {
    .name = "partition",
    .fields = FIELDS(
        FIELD("values", TEXTS, .flags = FIELD_REQUIRED), FIELD("creationTime", TIME),
        FIELD("lastAccessTime", TIME), FIELD("parameters", MAP),
        FIELD("storageDescriptor", STRUCT, .shape = &storage_descriptor), FIELD("lastAnalyzedTime", TIME),
        FIELD("columnStatistics", STRUCTS, .flags = FIELD_UNORDERED, .shape = &column_statistics),
        FIELD("grants", STRUCTS, .flags = FIELD_UNORDERED, .shape = &grant)),
    .ignored = NAMES("namespaceName", "databaseName", "tableName", "catalogId"),
};

const Shape *schema_shape(RecordKind kind)
{
    static const Shape *const shapes[] = {
        [RECORD_DATABASE] = &database,         [RECORD_TABLE] = &table,
        [RECORD_FUNCTION] = &function,         [RECORD_PARTITION] = &partition,
        [RECORD_LAYOUT] = &storage_descriptor,
    };
    return shapes[kind];
}

static bool is_spelled(const char *word, const char *name, size_t length)
{
    const int case_bit = 'a' ^ 'A';
    return word && length > 0 && (word[0] | case_bit) == (name[0] | case_bit) &&
           span_is((Span){name, length}, word);
}

const Field *schema_field(const Shape *shape, const char *name, size_t length)
{
    for (const Field *field = shape->fields; field->name; field++)
        if (is_spelled(field->name, name, length) || is_spelled(field->alias, name, length))
            return field;
    return NULL;
}

/* AWS's Hive export lets every SQL column that it does not map through, such as CTLG_NAME and WRITE_ID. */
static bool is_sql_column(const char *name, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (!g_ascii_isupper(name[i]) && !g_ascii_isdigit(name[i]) && name[i] != '_')
            return false;
    return memchr(name, '_', length) != NULL;
}

bool schema_ignores(const Shape *shape, const char *name, size_t length)
{
    for (const char *const *word = shape->ignored; word && *word; word++)
        if (is_spelled(*word, name, length))
            return true;
    return is_sql_column(name, length);
}

const Field *schema_find(const char *id)
{
    static const Shape *const shapes[] = {
        &database,    &table,       &function,           &partition,    &column,     &partition_key,
        &serde_info,  &sort_column, &storage_descriptor, &skewed_info,  &constraint, &column_statistics,
        &link_target, &grant,       &partition_index,    &resource_uri,
    };
    const char *dot = strchr(id, '.');
    for (size_t i = 0; dot && i < G_N_ELEMENTS(shapes); i++)
        if (is_spelled(shapes[i]->name, id, (size_t)(dot - id)))
            return schema_field(shapes[i], dot + 1, strlen(dot + 1));
    return NULL;
}
