/* The operations of CatalogOps on partitions. */
#pragma once

#include "backends/glue/client.h"

bool glue_scan_partitions(Catalog *catalog, const Call *call, const Name *name, Stored *table,
                          const PartitionQuery *query, PartitionSet *out, GError **error);
bool glue_put_partitions(Catalog *catalog, const Call *call, const Name *name, Stored *table,
                         const PartitionChanges *changes, GError **error);

/* Adds each of `plain` to `out` with its statistics, at a call for each. */
bool glue_add_partition_statistics(Glue *glue, const Call *call, const Name *name, const json_t *table,
                                   PartitionSet *plain, PartitionSet *out, GError **error);

/* Stores the statistics of partitions that exist. Unless they are new, it first reads what they have. */
bool glue_put_partition_statistics(Glue *glue, const Call *call, const Name *name, const json_t *table,
                                   PartitionSet *partitions, bool are_new, GError **error);
