/* What MongoDB has no place for: declared columns, a filter, comments, functions, partitions. It is kept in
 * the collection `catalogfs.definitions` of the same database, one document a record.
 *
 * That collection exists only while it has records, or while the database has nothing else, as MongoDB
 * forgets a database without collections. So a copy of plain collections leaves no trace of us. Calls are
 * thread-safe. */
#pragma once

#include "backends/catalog.h"
#include "backends/mongodb/collection.h"

/* A new object of the stored records of one kind, by name; of those in the NULL-terminated `names`, unless
 * that is NULL. A database's own is under "". */
json_t *definitions_read(MongoLink *link, const Call *call, const char *database, RecordKind kind,
                         const char *const *names, GError **error);

/* Stores a record. If it is NULL or empty, deletes it; and if it is NULL, a table's partitions too. */
bool definitions_write(MongoLink *link, const Call *call, const Name *name, const json_t *record,
                       GError **error);

/* Makes sure that the database exists, even with no table. */
bool definitions_hold_database(MongoLink *link, const Call *call, const char *database, GError **error);

bool definitions_scan_partitions(MongoLink *link, const Call *call, const Name *table, PartitionSet *out,
                                 GError **error);
bool definitions_put_partitions(MongoLink *link, const Call *call, const Name *table,
                                const PartitionChanges *changes, GError **error);
