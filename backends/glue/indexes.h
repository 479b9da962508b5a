/* A table's partition indexes, which Glue keeps apart from it and builds in the background. */
#pragma once

#include "backends/glue/client.h"

/* Leaves in a table's partitionIndexes those that Glue can build. */
void glue_indexes_adapt(json_t *table);

/* Whether the table has a partition key that an index could be on. */
bool glue_indexes_possible(const json_t *table);

/* A new list, as CreateTable takes it. */
json_t *glue_indexes_encode(const json_t *indexes);

/* A new list, which may be empty, in our spelling. */
json_t *glue_indexes_read(Glue *glue, const Call *call, const Name *name, GError **error);

/* Drops, or creates, each of `indexes` that `others` lacks. Both are canonical, and may be NULL. */
bool glue_indexes_drop(Glue *glue, const Call *call, const Name *name, const json_t *indexes,
                       const json_t *others, GError **error);
bool glue_indexes_create(Glue *glue, const Call *call, const Name *name, const json_t *indexes,
                         const json_t *others, GError **error);
