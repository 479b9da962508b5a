/* Hive columns for documents, inferred from some of them. */
#pragma once

#include "backends/mongodb/collection.h"

/* Reads the first and the last documents, by `_id`, of those that match `filter`, so that equal collections
 * give equal results. Appends their fields to `columns`, and adds to `mapping` the rules for those whose
 * names Hive cannot spell. */
bool sample_columns(const Collection *collection, CollectionKind kind, const Call *call, Span filter,
                    json_t *columns, json_t *mapping, GError **error);
