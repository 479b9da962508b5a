/* Between a collection and its table record. Calls block and are thread-safe.
 *
 * Unless columns were declared, they are sampled at each reading. The parameter `catalogfs.sampled` then has
 * their digest, by which a record that is written back or copied shows whether anybody has changed them. */
#pragma once

#include "backends/catalog.h"
#include "backends/mongodb/collection.h"

/* Stores in `*record` a new record, or NULL if there is no such collection. `definition` is what was stored
 * for it, or NULL. */
bool records_read_table(const Collection *collection, const Call *call, const json_t *definition,
                        json_t **record, GError **error);

/* Creates the collection, or alters it if it `exists`. */
bool records_write_table(const Collection *collection, const Call *call, const json_t *record, bool exists,
                         bool replace, GError **error);

/* Appends the filter of a record's `mongo.input.query`; nothing if it has none. */
bool records_filter(const json_t *record, GString *filter, GError **error);
