/* A set of things to look at, by their names at the source. Adding is thread-safe; reading is not. */
#pragma once

#include "backends/model/name.h"

typedef struct SyncDatabaseScope {
    bool itself; /* its record and its functions */
    bool whole;  /* those, and every table */
    GHashTable *tables;
} SyncDatabaseScope;

typedef struct SyncScope {
    GMutex lock;
    GHashTable *databases; /* name to SyncDatabaseScope */
} SyncScope;

SyncScope *sync_scope_new(void);
void sync_scope_free(SyncScope *scope);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SyncScope, sync_scope_free)

/* Adds a table; or, for a database or a function, the database itself or `whole`. */
void sync_scope_add(SyncScope *scope, const Name *name, bool whole);

static inline bool sync_scope_is_empty(const SyncScope *scope)
{
    return g_hash_table_size(scope->databases) == 0;
}
