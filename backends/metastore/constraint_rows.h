/* The calls for constraints, and the rows that they take and give. A row has the members of a record's
 * constraint, with "column", "parentColumn" and "position" in place of the lists, and its table's names. */
#pragma once

#include "backends/metastore/store.h"

/* A table's constraints as a new object: canonical ones, by their stored names. */
json_t *constraint_rows_read(Metastore *store, const Call *call, const Name *name, GError **error);

/* The foreign keys of other tables that refer to this one, as a new array of {db, object, constraint}. */
json_t *constraint_rows_referring(Metastore *store, const Call *call, const Name *name, GError **error);

/* Whether the server's version has this type of constraint. */
bool constraint_rows_know(const Metastore *store, const char *type);

/* A name that is taken fails with EIO, as the server reports it as an internal error. */
bool constraint_rows_add(Metastore *store, const Call *call, const Name *name, const json_t *constraint,
                         GError **error);

bool constraint_rows_drop(Metastore *store, const Call *call, const Name *name, const char *constraint,
                          GError **error);
