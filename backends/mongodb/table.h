/* The rows of a collection: as documents on a MongoDB mount, and as typed rows of a table that points at it.
 */
#pragma once

#include "backends/formats/column_mapping.h"
#include "backends/mongodb/collection.h"
#include "backends/rows.h"

#define MONGO_HANDLER "com.mongodb.hadoop.hive.MongoStorageHandler"
#define MONGO_QUERY_KEY "mongo.input.query"
#define MONGO_URI_KEY "mongo.uri"

typedef struct MongoTable {
    RowTable base;
    Collection collection; /* owns its strings */
    bool owned;            /* the collection is the table itself, so it stays when the rows are deleted */
    const char *read_only; /* why, or NULL */
    bool has_query;
    GString *filter; /* the query and the partition; no bytes for all documents */

    /* For typed rows. Rows of a partition lack its keys, which documents have. */
    ColumnMapping *reading;
    HiveType *written_columns;
    ColumnMapping *writing;
    GString *keys; /* the partition's cells, which end each written row */
} MongoTable;

/* `query` and `mapping` are the values of the table's properties, or NULL. Calls no server. */
MongoTable *mongo_table_new(const Collection *collection, const RowRequest *request, bool documents,
                            const char *query, const char *mapping, GError **error);

/* Appends the filter that a `mongo.input.query`, which may be NULL, stands for; nothing if it matches all. */
bool mongo_parse_query(const char *query, GString *filter, GError **error);

/* The operations of RowTableOps. */
bool mongo_table_parts(RowTable *table, const Call *call, GPtrArray *parts, GError **error);
bool mongo_table_scan(RowTable *table, const Call *call, const RowPart *part, RowSink sink, void *data,
                      GError **error);
RowWriter *mongo_table_begin(RowTable *table, const Call *call, RowWrite how, const char *part,
                             GError **error);
