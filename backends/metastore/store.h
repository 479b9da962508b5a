/* A running Hive metastore, reached over Thrift: what its files share. Read-only once it has opened.
 *
 * The server edits what it is given. `adapt` makes the edits that can be foreseen, so that the core carries
 * them, and `put` undoes the rest with an alter. No call here renames anything or asks to delete data. */
#pragma once

#include "backends/catalog.h"
#include "backends/wire/thrift_pool.h"

#define DDL_TIME "transient_lastDdlTime"

typedef struct Metastore {
    Catalog base; /* traits.hive_major tells which calls the server has, whatever its vendor calls it */
    ThriftPool *pool;
    Limits *limits;
    char *catalog;          /* NULL before Hive 3 */
    bool other_catalog;     /* it is not the one that the server assumes */
    char *warehouse;        /* where a database goes by default */
    char *default_root;     /* "hdfs://host:8020" or "file:", for a location that names none; may be NULL */
    gint64 partition_limit; /* the most that one call may ask for; 0 or less for no limit */
    bool gives_sketches;    /* statistics come back with their bit vectors */
    bool gives_histograms;
    bool with_grants;
    bool with_partition_statistics;
} Metastore;

static inline int metastore_major(const Metastore *store)
{
    return store->base.traits.hive_major;
}

/* What Hive's stock schema of the server's version holds, if its text columns have this character set. */
Limits *metastore_limits(const Metastore *store, Charset charset);

/* Databases, tables and functions each have these. */
typedef struct RecordOps {
    /* Appends those of the `names` (a JSON array) that exist, as Stored. `name` is their database's. */
    bool (*read)(Metastore *store, const Call *call, const Name *name, json_t *names, GPtrArray *found,
                 GError **error);
    /* `old` is the record that is stored now, or NULL. */
    bool (*adapt)(Metastore *store, const Call *call, const Name *name, json_t *record, const json_t *old,
                  GError **error);
    bool (*put)(Metastore *store, const Call *call, const Name *name, const json_t *record, const json_t *old,
                GError **error);
    bool (*drop)(Metastore *store, const Call *call, const Name *name, GError **error);
} RecordOps;

extern const RecordOps metastore_databases, metastore_tables, metastore_functions;

/* The names of a database's tables, or of the databases if it is NULL, as a new array. */
json_t *metastore_names(Metastore *store, const Call *call, const char *database, GError **error);

/* The names of a database's functions, as a new array. */
json_t *metastore_function_names(Metastore *store, const Call *call, const Name *database, GError **error);

/* A new canonical record without constraints, statistics or grants. Fails with ENOENT. */
json_t *metastore_database(Metastore *store, const Call *call, const Name *name, GError **error);
json_t *metastore_table(Metastore *store, const Call *call, const Name *name, GError **error);

bool metastore_adapt_table(Metastore *store, const Call *call, const Name *name, json_t *record,
                           const json_t *old, GError **error);
bool metastore_adapt_partition(Metastore *store, const Call *call, json_t *record, GError **error);

/* These are the operations of catalog.h. */
bool metastore_list(Catalog *catalog, const Call *call, const char *database, GPtrArray *names,
                    GError **error);
bool metastore_read(Catalog *catalog, const Call *call, RecordKind kind, const char *database,
                    const char *const *names, GPtrArray *found, GError **error);
bool metastore_put(Catalog *catalog, const Call *call, const Name *name, const json_t *record,
                   Stored *previous, GError **error);
bool metastore_drop(Catalog *catalog, const Call *call, const Name *name, GError **error);
bool metastore_adapt(Catalog *catalog, const Call *call, const Name *name, RecordKind kind, json_t *record,
                     Stored *previous, GError **error);
bool metastore_scan_partitions(Catalog *catalog, const Call *call, const Name *name, Stored *table,
                               const PartitionQuery *query, PartitionSet *out, GError **error);
bool metastore_put_partitions(Catalog *catalog, const Call *call, const Name *name, Stored *table,
                              const PartitionChanges *changes, GError **error);
bool metastore_changes(Catalog *catalog, const Call *call, gint64 *position, CatalogNotice notice, void *data,
                       GError **error);
