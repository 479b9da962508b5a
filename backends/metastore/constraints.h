/* A table's constraints, which the metastore keeps as one row for each column of each.
 *
 * Before Hive 4 a name must be unique in the whole metastore. One that is taken is stored with a suffix made
 * from its table's name, and is read without it. */
#pragma once

#include "backends/metastore/store.h"

/* Adds "constraints" to a decoded table. */
bool constraints_read(Metastore *store, const Call *call, const Name *name, json_t *table, GError **error);

/* Takes those out of `record` that the server cannot take now, such as a foreign key without its parent. */
bool constraints_adapt(Metastore *store, const Call *call, const Name *name, json_t *record, GError **error);

/* Drops those that `kept`, a table's record, lacks. If that is NULL it drops all, and also the foreign keys
 * of other tables that refer to this one, which it stores in `*referring` even if it fails. */
bool constraints_release(Metastore *store, const Call *call, const Name *name, const json_t *kept,
                         json_t **referring, GError **error);

/* Adds those of `record` that the table lacks, and those of `referring` that still have their parent key. */
bool constraints_write(Metastore *store, const Call *call, const Name *name, const json_t *record,
                       const json_t *referring, GError **error);
