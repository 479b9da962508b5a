/* The operations of catalog.h on an export. */
#pragma once

#include "backends/staging/export.h"

bool staging_list(Catalog *catalog, const Call *call, const char *database, GPtrArray *names, GError **error);
bool staging_read(Catalog *catalog, const Call *call, RecordKind kind, const char *database,
                  const char *const *names, GPtrArray *found, GError **error);
bool staging_put(Catalog *catalog, const Call *call, const Name *name, const json_t *record, Stored *previous,
                 GError **error);
bool staging_drop(Catalog *catalog, const Call *call, const Name *name, GError **error);

/* Fails with ENOENT unless the object is there. */
bool staging_require(Export *export, const Call *call, const Name *name, GError **error);

bool staging_scan_partitions(Catalog *catalog, const Call *call, const Name *name, Stored *table,
                             const PartitionQuery *query, PartitionSet *out, GError **error);
bool staging_put_partitions(Catalog *catalog, const Call *call, const Name *name, Stored *table,
                            const PartitionChanges *changes, GError **error);
