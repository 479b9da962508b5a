/* Column statistics of tables and partitions, which Glue keeps apart from them.
 *
 * `owner` is a request that names the table and, for a partition, has its PartitionValues. */
#pragma once

#include "backends/glue/client.h"

/* The columns of a table's record that can have statistics; borrowed, and never NULL. */
const json_t *glue_statistics_columns(const json_t *table);

/* Leaves in a record's columnStatistics what Glue will give back. With NULL `columns` any name goes. */
void glue_statistics_adapt(json_t *record, const json_t *columns);

/* A new list, which may be empty, in our spelling. */
json_t *glue_statistics_read(Glue *glue, const Call *call, const json_t *owner, const json_t *columns,
                             GError **error);

/* Turns the statistics `old` into `wanted`. Both are canonical, and may be NULL. */
bool glue_statistics_write(Glue *glue, const Call *call, const json_t *owner, const json_t *wanted,
                           const json_t *old, GError **error);
