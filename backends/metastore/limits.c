/* Thrift does not tell what the database behind it holds, so these are the columns of Hive's own schema. */
#include "backends/metastore/store.h"

enum { LONG_TEXT = (1 << 24) - 1 };

typedef struct Width {
    const char *id;
    size_t chars;
    bool folded; /* the server turns it into lower case */
} Width;

#define WIDTH(id_, chars_)             \
    {                                  \
        .id = (id_), .chars = (chars_) \
    }
#define FOLDED(id_, chars_)                            \
    {                                                  \
        .id = (id_), .chars = (chars_), .folded = true \
    }

static const Width widths[] = {
    FOLDED("database.name", 128),
    WIDTH("database.description", 4000),
    WIDTH("database.locationUri", 4000),
    WIDTH("database.managedLocationUri", 4000),
    WIDTH("database.owner", 128),
    WIDTH("database.parameters.key", 180),
    WIDTH("database.parameters", 4000),
    WIDTH("database.connectorName", 128),
    WIDTH("database.remoteDatabase", 128),
    FOLDED("table.name", 256),
    WIDTH("table.tableType", 128),
    WIDTH("table.owner", 767),
    WIDTH("table.viewOriginalText", LONG_TEXT),
    WIDTH("table.viewExpandedText", LONG_TEXT),
    WIDTH("table.parameters.key", 256),
    WIDTH("table.parameters", LONG_TEXT),
    FOLDED("column.name", 767),
    WIDTH("column.type", LONG_TEXT),
    WIDTH("column.comment", 256), /* Hive 4 has a wider column, but still checks for this */
    FOLDED("partitionKey.name", 128),
    WIDTH("partitionKey.type", 767),
    WIDTH("partitionKey.comment", 4000),
    WIDTH("storageDescriptor.location", 4000),
    WIDTH("storageDescriptor.inputFormat", 4000),
    WIDTH("storageDescriptor.outputFormat", 4000),
    WIDTH("storageDescriptor.bucketColumns", 256),
    WIDTH("storageDescriptor.parameters.key", 256),
    WIDTH("storageDescriptor.parameters", LONG_TEXT),
    WIDTH("serdeInfo.name", 128),
    WIDTH("serdeInfo.serializationLibrary", 4000),
    WIDTH("serdeInfo.parameters.key", 256),
    WIDTH("serdeInfo.parameters", LONG_TEXT),
    FOLDED("sortColumn.column", 767),
    WIDTH("skewedInfo.skewedColumnNames", 256),
    WIDTH("skewedInfo.skewedColumnValues", 256),
    WIDTH("skewedInfo.skewedColumnValueLocationMaps.key", 256),
    WIDTH("skewedInfo.skewedColumnValueLocationMaps", 4000),
    WIDTH("partition.name", 767),
    WIDTH("partition.parameters.key", 256),
    WIDTH("partition.parameters", 4000),
    FOLDED("function.name", 128),
    WIDTH("function.className", 4000),
    WIDTH("function.owner", 128),
    WIDTH("resourceUri.uri", 4000),
    FOLDED("constraint.name", 380), /* of 400: constraints.c may add a suffix */
    FOLDED("constraint.columns", 767),
    FOLDED("constraint.parentDatabase", 128),
    FOLDED("constraint.parentTable", 256),
    FOLDED("constraint.parentColumns", 767),
    WIDTH("constraint.expression", 400),
    FOLDED("columnStatistics.column", 767),
    FOLDED("columnStatistics.type", 128),
    WIDTH("grant.principal", 128),
    WIDTH("grant.privilege", 128),
    WIDTH("grant.grantor", 128),
    WIDTH("grant.authorizer", 128),
    FOLDED("grant.column", 767),
};

#define IDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void set_all(Limits *limits, Limit limit, const char *const *ids)
{
    for (; *ids; ids++)
        limits_set(limits, *ids, limit);
}

static void set_holds(Limits *limits, const Metastore *store)
{
    const Limit never = {.hold = HOLD_NEVER};
    const Limit assigned = {.hold = HOLD_ASSIGNED};

    set_all(limits, assigned,
            IDS("database.createTime", "table.createTime", "function.createTime", "partition.creationTime",
                "columnStatistics.lastAnalyzedTime", "grant.createTime"));
    set_all(limits, never,
            IDS("database.targetDatabase", "database.federatedDatabase",
                "database.createTableDefaultPermissions", "table.description", "table.lastAnalyzedTime",
                "table.targetTable", "table.viewDefinition", "table.partitionIndexes",
                "table.collectionOptions", "table.indexes", "column.parameters", "partitionKey.parameters",
                "storageDescriptor.additionalLocations", "storageDescriptor.schemaReference",
                "partition.lastAnalyzedTime"));
    /* Hive 3 has these, but an alter leaves them as they were, and partitions are read without them. */
    set_all(limits, never,
            IDS("serdeInfo.description", "serdeInfo.serializerClass", "serdeInfo.deserializerClass",
                "serdeInfo.serdeType"));
    if (metastore_major(store) < 4)
        set_all(limits, never,
                IDS("database.createTime", "database.managedLocationUri", "database.databaseType",
                    "database.connectorName", "database.remoteDatabase"));
    if (metastore_major(store) < 3)
        set_all(limits, never, IDS("table.ownerType", "grant.authorizer"));
    if (!store->gives_sketches)
        limits_set(limits, "columnStatistics.bitVectors", never);
    if (!store->gives_histograms)
        limits_set(limits, "columnStatistics.histogram", never);
    if (!store->with_grants)
        set_all(limits, never, IDS("database.grants", "table.grants", "partition.grants"));
    if (!store->with_partition_statistics)
        limits_set(limits, "partition.columnStatistics", never);
}

static Limit text_limit(Width width, Charset charset)
{
    return (Limit){.max_chars = width.chars == LONG_TEXT ? 0 : width.chars,
                   .max_bytes = width.chars == LONG_TEXT ? LONG_TEXT : 0,
                   .charset = charset,
                   .lower_case = width.folded};
}

Limits *metastore_limits(const Metastore *store, Charset charset)
{
    Limits *limits = limits_new();

    for (size_t i = 0; i < G_N_ELEMENTS(widths); i++)
        limits_set(limits, widths[i].id, text_limit(widths[i], charset));
    limits_set(limits, "partition.values", (Limit){.max_chars = 256, .charset = charset, .not_empty = true});
    if (metastore_major(store) >= 4)
        limits_set(limits, "partition.parameters", text_limit((Width){.chars = LONG_TEXT}, charset));
    set_all(limits, (Limit){.min = G_MININT32, .max = G_MAXINT32},
            IDS("table.lastAccessTime", "table.retention", "partition.lastAccessTime",
                "storageDescriptor.numberOfBuckets", "sortColumn.order"));
    set_all(limits, (Limit){.min = G_MININT16, .max = G_MAXINT16},
            IDS("constraint.updateRule", "constraint.deleteRule"));
    set_holds(limits, store);
    return limits;
}
