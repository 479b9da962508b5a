/* Grants on databases, tables, partitions and their columns. Without `with=grants`, only grants_list asks the
 * server anything. */
#pragma once

#include "backends/metastore/store.h"

/* The grants on a database or table, as a new array that is not yet canonical. */
json_t *grants_list(Metastore *store, const Call *call, const Name *name, GError **error);

/* Adds "grants" to a decoded database or table. */
bool grants_read(Metastore *store, const Call *call, const Name *name, json_t *wire, GError **error);

/* A new object with a canonical list for each partition, by name, that has grants. */
json_t *grants_read_partitions(Metastore *store, const Call *call, const Name *name, const json_t *table,
                               GError **error);

/* Takes those out of `record` that the server would refuse, such as one to a role that it lacks. */
bool grants_adapt(Metastore *store, const Call *call, json_t *record, GError **error);

/* Changes grants from the list `old` to `wanted`. `values` are a partition's, or NULL. */
bool grants_write(Metastore *store, const Call *call, const Name *name, const json_t *values,
                  const json_t *old, const json_t *wanted, GError **error);
