/* Makes one record fit a store, or refuses it. Thread-safe; it blocks if the store's `adapt` does. */
#pragma once

#include "backends/catalog.h"

/* The store under the fitting layer, and what the user asked of it. Read-only. */
typedef struct FitTarget {
    Catalog *store;
    bool with_grants;
    bool with_partition_statistics;
} FitTarget;

/* A new canonical record that the store can hold, without its note, and in `*note` the new note that leads
 * back to `record`. `previous` is the store's own. Fails with EINVAL or ENAMETOOLONG. */
json_t *fit_record(const FitTarget *target, const Call *call, const Name *name, RecordKind kind,
                   const json_t *record, Stored *previous, json_t **note, GError **error);

/* Fails if the store cannot hold an object of this name as it is spelled. */
bool fit_check_name(const CatalogTraits *traits, RecordKind kind, const char *name, GError **error);

/* The fields that `-o with=` keeps out of this mount, for a kind of record; NULL-terminated. */
const char *const *fit_hidden_fields(const FitTarget *target, RecordKind kind);

/* Fails if a record that is being written has one of them. */
bool fit_check_hidden(const FitTarget *target, RecordKind kind, const json_t *record, GError **error);

/* Copies them from one record to another, or removes them from `to` if `from` is NULL. Says whether `to`
 * changed. */
bool fit_copy_hidden(const FitTarget *target, RecordKind kind, const json_t *from, json_t *to);
