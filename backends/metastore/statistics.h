/* Column statistics of tables and partitions. Only those of the engine "hive" can be found over Thrift. */
#pragma once

#include "backends/metastore/store.h"

/* Takes out of a table's or partition's `record` what the server would refuse or not give back. */
void statistics_adapt(const Metastore *store, json_t *record, bool is_table);

/* Adds "columnStatistics" to a decoded table. */
bool statistics_read_table(Metastore *store, const Call *call, const Name *name, json_t *table,
                           GError **error);

/* Makes a table's statistics those of `record`. Sets `*changed` if it writes. */
bool statistics_write_table(Metastore *store, const Call *call, const Name *name, const json_t *record,
                            bool *changed, GError **error);

/* A new object with a canonical list for each of the named `partitions` that has statistics. Their times
 * cost a call for each column of each, so they are left out unless `with_times`. */
json_t *statistics_read_partitions(Metastore *store, const Call *call, const Name *name, const json_t *table,
                                   json_t *partitions, bool with_times, GError **error);

/* Changes the statistics of a partition, or of the table if that is NULL, from the list `old` to `wanted`. */
bool statistics_write(Metastore *store, const Call *call, const Name *name, const char *partition,
                      const json_t *old, const json_t *wanted, bool *changed, GError **error);
