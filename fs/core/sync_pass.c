#include "fs/core/sync_engine.h"

#include <string.h>

typedef struct Database {
    SyncItem *item;
    char *target;
    const SyncDatabaseScope *scope; /* NULL for all of it */
    SyncList tables, functions;
    bool keeps; /* the target has something in it that is not on those lists, or may have */
} Database;

typedef struct Walk {
    SyncPass *pass;
    SyncList list; /* of the databases whose own record is looked at */
    GArray *databases;
} Walk;

static void item_clear(void *item)
{
    g_free(((SyncItem *)item)->name);
}

static SyncList list_new(RecordKind kind, const char *database)
{
    SyncList list = {kind, database, g_array_new(false, false, sizeof(SyncItem))};
    g_array_set_clear_func(list.items, item_clear);
    return list;
}

static void database_clear(void *data)
{
    Database *database = data;
    g_free(database->target);
    g_array_unref(database->tables.items);
    g_array_unref(database->functions.items);
}

static SyncItem *item_at(const SyncList *list, guint index)
{
    return &g_array_index(list->items, SyncItem, index);
}

static bool add_item(const Sync *sync, SyncList *list, const char *name, bool at_source, bool at_target)
{
    if (!sync_filter_takes(sync->settings->filter, list->database ? list->database : name,
                           list->database ? name : NULL))
        return false;
    SyncItem item = {g_strdup(name), at_source, at_target, .exists = at_target};
    g_array_append_val(list->items, item);
    return true;
}

static GPtrArray *list_side(SyncSide *side, RecordKind kind, const char *database, GError **error)
{
    if (kind != RECORD_FUNCTION)
        return catalog_list(side->catalog, &side->call, database, error);
    g_autoptr(GPtrArray) functions = catalog_functions(side->catalog, &side->call, database, error);
    GPtrArray *names = functions ? g_ptr_array_new_with_free_func(g_free) : NULL;
    for (guint i = 0; functions && i < functions->len; i++)
        g_ptr_array_add(names, g_strdup(((Stored *)functions->pdata[i])->name));
    return names;
}

static GPtrArray *list_target(SyncPass *pass, RecordKind kind, const char *database, GError **error)
{
    if (pass->mode == SYNC_QUICK)
        return sync_memory_names(pass->sync->memory, kind, database, error);
    return list_side(&pass->sync->to, kind, database, error);
}

/* Whether a name with capitals would fold to that of another object. `folded` gathers such names. */
static bool name_clashes(const Sync *sync, RecordKind kind, const char *name, const GPtrArray *sorted,
                         GHashTable *folded)
{
    if (!limits_of_name(sync->to.catalog->traits.limits, kind)->lower_case)
        return false;
    g_autofree char *lower = g_utf8_strdown(name, -1);
    return !g_str_equal(lower, name) &&
           (bsearch(&lower, sorted->pdata, sorted->len, sizeof lower, name_compare_indirect) ||
            !g_hash_table_add(folded, g_steal_pointer(&lower)));
}

/* Fills a list from the names of both sides, either of which may be NULL. Gives whether the target has more.
 */
static bool merge_names(SyncPass *pass, SyncList *list, const GPtrArray *sources, const GPtrArray *targets)
{
    Sync *sync = pass->sync;
    g_autoptr(GHashTable) unclaimed = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; targets && i < targets->len; i++)
        g_hash_table_add(unclaimed, targets->pdata[i]);
    g_autoptr(GHashTable) folded = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    bool more = false;
    for (guint i = 0; sources && i < sources->len; i++) {
        const char *name = sources->pdata[i];
        bool clashes = name_clashes(sync, list->kind, name, sources, folded);
        g_autofree char *target = sync_target_name(sync, list->kind, name);
        bool at_target = !clashes && g_hash_table_remove(unclaimed, target);
        if (add_item(sync, list, name, true, !clashes && (at_target || pass->mode == SYNC_QUICK)))
            item_at(list, list->items->len - 1)->clashes = clashes;
        else
            more |= at_target;
    }
    for (guint i = 0; targets && i < targets->len; i++) {
        if (!g_hash_table_contains(unclaimed, targets->pdata[i]))
            continue;
        g_autofree char *name = renaming_apply(&sync->rules->back, list->kind, targets->pdata[i]);
        bool wanted = name && (pass->mode != SYNC_QUICK || sync->settings->delete);
        more |= !wanted || !add_item(sync, list, name, false, true);
    }
    return more;
}

static void list_children(SyncPass *pass, Database *database, SyncList *list)
{
    const SyncItem *item = database->item;
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) sources = NULL;
    g_autoptr(GPtrArray) targets = NULL;
    if ((!item->at_source || (sources = list_side(&pass->sync->from, list->kind, item->name, &error))) &&
        (item->created || (targets = list_target(pass, list->kind, database->target, &error)))) {
        database->keeps |= merge_names(pass, list, sources, targets);
        return;
    }
    database->keeps = true;
    g_prefix_error(&error, "cannot list its %ss: ", name_kind(list->kind));
    Name from = name_database(item->name), to = name_database(database->target);
    sync_fail(pass, SYNC_DATABASE, &from, &to, error);
}

static bool list_database(const Call *call, size_t index, void *data, GError **error)
{
    Walk *walk = data;
    Database *database = &g_array_index(walk->databases, Database, index);
    const SyncDatabaseScope *scope = database->scope;
    if (!scope || scope->itself)
        list_children(walk->pass, database, &database->functions);
    if (!scope || scope->whole) {
        list_children(walk->pass, database, &database->tables);
    } else {
        GHashTableIter tables;
        g_hash_table_iter_init(&tables, scope->tables);
        for (void *name; g_hash_table_iter_next(&tables, &name, NULL);)
            add_item(walk->pass->sync, &database->tables, name, true, true);
    }
    return call_check(call, error);
}

static void add_database(Walk *walk, SyncItem *item, const SyncDatabaseScope *scope)
{
    Database database = {item,
                         sync_target_name(walk->pass->sync, RECORD_DATABASE, item->name),
                         scope,
                         list_new(RECORD_TABLE, item->name),
                         list_new(RECORD_FUNCTION, item->name),
                         false};
    g_array_append_val(walk->databases, database);
}

/* In a copy within one store, the copies are no part of the source. */
static void leave_out_copies(const Sync *sync, GPtrArray *names)
{
    if (!g_str_equal(sync->from.source->id, sync->to.source->id))
        return;
    for (guint i = names->len; i-- > 0;)
        if (g_str_has_prefix(names->pdata[i], sync->rules->forward.database_prefix))
            g_ptr_array_remove_index(names, i);
}

static bool list_databases(Walk *walk, GError **error)
{
    Sync *sync = walk->pass->sync;
    g_autoptr(GPtrArray) sources = list_side(&sync->from, RECORD_DATABASE, NULL, error);
    if (!sources)
        return error_prefix(error, "cannot list the databases of %s: ", sync->from.source->label);
    leave_out_copies(sync, sources);
    if (!sync_filter_check_databases(sync->settings->filter, sources, error))
        return false;
    g_autoptr(GPtrArray) targets = list_target(walk->pass, RECORD_DATABASE, NULL, error);
    if (!targets)
        return error_prefix(error, "cannot list the databases of %s: ", sync->to.source->label);
    merge_names(walk->pass, &walk->list, sources, targets);
    return true;
}

/* Those whose own record is not in the scope go to `others`. */
static void list_scope(Walk *walk, SyncScope *scope, SyncList *others)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    GHashTableIter databases;
    g_hash_table_iter_init(&databases, scope->databases);
    for (void *name; g_hash_table_iter_next(&databases, &name, NULL);)
        g_ptr_array_add(names, name);
    leave_out_copies(walk->pass->sync, names);
    for (guint i = 0; i < names->len; i++) {
        const SyncDatabaseScope *entry = g_hash_table_lookup(scope->databases, names->pdata[i]);
        add_item(walk->pass->sync, entry->itself ? &walk->list : others, names->pdata[i], true, true);
    }
}

static bool all_gone(const SyncList *list)
{
    for (guint i = 0; i < list->items->len; i++)
        if (item_at(list, i)->exists && !item_at(list, i)->gone)
            return false;
    return true;
}

static bool drop_if_empty(SyncPass *pass, const Name *to, bool *kept, GError **error)
{
    SyncSide *side = &pass->sync->to;
    g_autoptr(GPtrArray) tables = list_side(side, RECORD_TABLE, to->database, error);
    g_autoptr(GPtrArray) functions = tables ? list_side(side, RECORD_FUNCTION, to->database, error) : NULL;
    if (!functions)
        return false;
    *kept = tables->len + functions->len > 0;
    return *kept || (side->catalog->ops->drop(side->catalog, &side->call, to, error) &&
                     sync_memory_set(pass->sync->memory, to, (SyncNote){0}, error));
}

/* A database that the source has dropped goes last, and only if nothing stays in it. */
static void delete_database(SyncPass *pass, const Database *database)
{
    Sync *sync = pass->sync;
    Name from = name_database(database->item->name), to = name_database(database->target);
    bool kept = !database->item->deletable || database->keeps || !all_gone(&database->tables) ||
                !all_gone(&database->functions);
    g_autoptr(GError) error = NULL;
    if (!kept && sync_claim_deletion(pass, &from, 1) && !drop_if_empty(pass, &to, &kept, &error))
        sync_fail(pass, SYNC_DATABASE, &from, &to, error);
    else if (kept)
        sync_report_event(sync->report, &(SyncEvent){SYNC_DATABASE, SYNC_EXTRA, &to,
                                                     .reason = "the source has dropped it"});
    else if (pass->mode == SYNC_DELETING || sync->settings->dry_run)
        sync_report_event(sync->report, &(SyncEvent){SYNC_DATABASE, SYNC_DELETED, .name = &to});
}

static bool walk_databases(Walk *walk, GError **error)
{
    SyncPass *pass = walk->pass;
    GArray *databases = walk->databases;
    if (!call_parallel(&pass->sync->from.call, databases->len, pass->sync->width, list_database, walk, error))
        return false;
    g_autoptr(GPtrArray) lists = g_ptr_array_new();
    size_t tables = 0;
    for (guint i = 0; i < databases->len; i++) {
        Database *database = &g_array_index(databases, Database, i);
        g_ptr_array_add(lists, &database->functions);
        g_ptr_array_add(lists, &database->tables);
        tables += database->tables.items->len;
    }
    sync_report_expect(pass->sync->report, tables);
    if (!sync_lists(pass, (SyncList *const *)lists->pdata, lists->len, error))
        return false;
    for (guint i = 0; i < databases->len; i++)
        if (g_array_index(databases, Database, i).item->gone)
            delete_database(pass, &g_array_index(databases, Database, i));
    return true;
}

bool sync_pass(SyncPass *pass, SyncScope *scope, GError **error)
{
    Walk walk = {pass, list_new(RECORD_DATABASE, NULL), g_array_new(false, false, sizeof(Database))};
    SyncList others = list_new(RECORD_DATABASE, NULL);
    g_array_set_clear_func(walk.databases, database_clear);
    if (scope)
        list_scope(&walk, scope, &others);
    bool ok =
        (scope || list_databases(&walk, error)) && sync_lists(pass, (SyncList *[]){&walk.list}, 1, error);
    for (guint i = 0; ok && i < walk.list.items->len + others.items->len; i++) {
        guint listed = walk.list.items->len;
        SyncItem *item = i < listed ? item_at(&walk.list, i) : item_at(&others, i - listed);
        if (item->exists && (item->at_source || item->gone))
            add_database(&walk, item, scope ? g_hash_table_lookup(scope->databases, item->name) : NULL);
    }
    ok = ok && walk_databases(&walk, error);
    g_array_unref(walk.databases);
    g_array_unref(walk.list.items);
    g_array_unref(others.items);
    return ok;
}
