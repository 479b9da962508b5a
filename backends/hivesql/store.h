/* A Hive metastore's own database as a catalog: what the files of this folder share. */
#pragma once

#include "backends/catalog.h"
#include "backends/hivesql/pool.h"

/* Ids that are reserved and not yet used. */
typedef struct IdBlock {
    gint64 next;
    gint64 end;
} IdBlock;

typedef struct HiveSql {
    Catalog catalog;
    SqlSchema schema;
    Limits *limits;
    Pool *pool;
    char *catalog_name;
    char *in_catalog; /* SQL that narrows `$DBS d` to that catalog; starts with AND, or is empty */
    char *warehouse;  /* where a database goes that names no location */
    bool with_grants;
    bool with_partition_statistics;

    GMutex lock; /* guards the rest */
    IdBlock spare_ids[T_COUNT];
    gint64 ids_used[T_COUNT];
} HiveSql;

/* One transaction's work on one object. */
typedef struct Job {
    HiveSql *store;
    Session *session;
    const Name *name;
    IdBlock ids[T_COUNT];
} Job;

/* driver.c: runs `work` as sql_transact does. */
typedef bool (*JobWork)(Job *job, void *data, GError **error);
bool hivesql_run(Catalog *catalog, const Call *call, Transaction kind, const Name *name, JobWork work,
                 void *data, GError **error);

/* probe.c: fills in the schema, the limits and the traits. */
bool hivesql_probe(Job *job, void *unused, GError **error);

/* sequence.c: an id for a new row. If none can be had, the session's next run fails. */
gint64 hivesql_next_id(Job *job, SqlTable table);

/* Says that this many ids will be needed, so that they are reserved at once and lie side by side. */
void hivesql_expect_ids(Job *job, SqlTable table, size_t count);

void hivesql_forget_ids(HiveSql *store);

/* Rows of an object, as they were read. */
typedef struct Found {
    Stored *stored;
    gint64 id;
    gint64 descriptor_id; /* a table's, or 0 */
    gint64 columns_id;
} Found;

/* What differs between databases, tables and functions; objects.c has what they share. */
typedef struct ObjectKind {
    /* Appends to `found` those of `names` that exist, or all if that is NULL. `database` is SQL for the id of
     * the database. */
    bool (*load)(Job *job, const char *database, const char *const *names, GArray *found, GError **error);
    /* Queues the locking of job->name's rows. */
    void (*lock)(Job *job, const char *database);
    /* `current` is NULL for a new object. */
    bool (*write)(Job *job, gint64 database_id, const json_t *record, const Found *current, GError **error);
    bool (*drop)(Job *job, const Found *current, GError **error);
} ObjectKind;

extern const ObjectKind hivesql_databases;
extern const ObjectKind hivesql_tables;
extern const ObjectKind hivesql_functions;

/* objects.c */

/* Whether the server could hold this name. Comparing it with one that it cannot is an error in MySQL. */
bool hivesql_may_exist(const HiveSql *store, RecordKind kind, const char *name);

/* SQL for the id of the database with exactly this name, or NULL. The caller frees it. */
char *hivesql_database_id(const HiveSql *store, const char *database);

/* The same for the table job->name. */
char *hivesql_table_id(const Job *job);

/* Reads one object into `*found`, whose `stored` is NULL if there is none, and is the caller's otherwise. */
bool hivesql_find(Job *job, const Name *name, Found *found, GError **error);

/* Normalizes a record that was built from rows, and takes it. */
Stored *hivesql_stored(Job *job, RecordKind kind, const char *name, json_t *record);

bool hivesql_fail_missing(const Name *name, GError **error);

/* The operations of catalog.h. */
bool hivesql_list(Catalog *catalog, const Call *call, const char *database, GPtrArray *names, GError **error);
bool hivesql_read(Catalog *catalog, const Call *call, RecordKind kind, const char *database,
                  const char *const *names, GPtrArray *found, GError **error);
bool hivesql_put(Catalog *catalog, const Call *call, const Name *name, const json_t *record, Stored *previous,
                 GError **error);
bool hivesql_drop(Catalog *catalog, const Call *call, const Name *name, GError **error);
bool hivesql_scan_partitions(Catalog *catalog, const Call *call, const Name *name, Stored *table,
                             const PartitionQuery *query, PartitionSet *out, GError **error);
bool hivesql_put_partitions(Catalog *catalog, const Call *call, const Name *name, Stored *table,
                            const PartitionChanges *changes, GError **error);
bool hivesql_adapt(Catalog *catalog, const Call *call, const Name *name, RecordKind kind, json_t *record,
                   Stored *previous, GError **error);
bool hivesql_changes(Catalog *catalog, const Call *call, gint64 *position, CatalogNotice notice, void *data,
                     GError **error);
