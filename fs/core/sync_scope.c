#include "fs/core/sync_scope.h"

static void database_free(void *data)
{
    SyncDatabaseScope *database = data;
    g_hash_table_unref(database->tables);
    g_free(database);
}

SyncScope *sync_scope_new(void)
{
    SyncScope *scope = g_new0(SyncScope, 1);
    g_mutex_init(&scope->lock);
    scope->databases = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, database_free);
    return scope;
}

void sync_scope_free(SyncScope *scope)
{
    if (!scope)
        return;
    g_mutex_clear(&scope->lock);
    g_hash_table_unref(scope->databases);
    g_free(scope);
}

void sync_scope_add(SyncScope *scope, const Name *name, bool whole)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&scope->lock);
    SyncDatabaseScope *database = g_hash_table_lookup(scope->databases, name->database);
    if (!database) {
        database = g_new0(SyncDatabaseScope, 1);
        database->tables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        g_hash_table_insert(scope->databases, g_strdup(name->database), database);
    }
    if (name->kind == RECORD_TABLE) {
        g_hash_table_add(database->tables, g_strdup(name->object));
    } else {
        database->itself = true;
        database->whole |= whole && name->kind == RECORD_DATABASE;
    }
}
