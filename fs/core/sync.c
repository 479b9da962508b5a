#include "fs/core/rewrite.h"
#include "fs/core/sync_engine.h"

char *sync_target_name(const Sync *sync, RecordKind kind, const char *name)
{
    g_autofree char *prefixed = renaming_apply(&sync->rules->forward, kind, name);
    if (!limits_of_name(sync->to.catalog->traits.limits, kind)->lower_case)
        return g_steal_pointer(&prefixed);
    return g_utf8_strdown(prefixed, -1);
}

bool sync_allow_deletions(const Sync *sync, size_t count, bool source_is_empty, GError **error)
{
    gint64 limit = sync->settings->max_delete;
    if (source_is_empty)
        return error_fail(
            error, EPERM,
            "nothing is deleted, since the source is empty (check its address; `catalogfs undo` takes "
            "a copy back)");
    if (count > (guint64)limit)
        return error_fail(
            error, EPERM,
            "nothing is deleted, since %zu objects are more than --max-delete %" G_GINT64_FORMAT, count,
            limit);
    return true;
}

/* A new metastore has a database, so it is tables that count. */
static bool check_deletions(Sync *sync, size_t count, GError **error)
{
    g_autoptr(GPtrArray) databases = catalog_list(sync->from.catalog, &sync->from.call, NULL, error);
    bool empty = true;
    for (guint i = 0; databases && empty && i < databases->len; i++) {
        g_autoptr(GPtrArray) tables =
            catalog_list(sync->from.catalog, &sync->from.call, databases->pdata[i], error);
        if (!tables)
            return false;
        empty = tables->len == 0;
    }
    return databases && sync_allow_deletions(sync, count, empty, error);
}

bool sync_round(Sync *sync, SyncScope *scope, SyncMode mode, GError **error)
{
    if (!sync->from.catalog)
        return sync_sequences(sync, error) && sync_memory_flush(sync->memory, error);
    g_autoptr(SyncScope) doomed = sync_scope_new();
    SyncPass pass = {sync, mode, doomed, 0};
    if (!sync_pass(&pass, scope, error))
        return false;
    g_autoptr(GError) refusal = NULL;
    if (pass.deletions > 0 && !check_deletions(sync, pass.deletions, &refusal))
        sync_report_trouble(sync->report, refusal);
    else if (pass.deletions > 0 && !sync->settings->dry_run &&
             !sync_pass(&(SyncPass){sync, SYNC_DELETING, NULL, 0}, doomed, error))
        return false;
    return sync_memory_flush(sync->memory, error);
}

static void sync_release(Sync *sync)
{
    g_clear_pointer(&sync->from.rows, row_finder_free);
    g_clear_pointer(&sync->to.rows, row_finder_free);
    sync_places_free(sync->places);
    rewrite_rules_free(sync->rules);
    sync_memory_free(sync->memory);
    sync_scope_free(sync->failed);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sync, sync_release)

static SyncSide side_of(Source *source, const Call *cancel)
{
    return (SyncSide){source,
                      source->catalog,
                      source->catalog ? row_finder_new(source) : NULL,
                      {source->call.timeout_ms, cancel->cancelled, cancel->data}};
}

static bool set_up(Sync *sync, GError **error)
{
    const Source *from = sync->from.source, *to = sync->to.source;
    const SyncSettings *settings = sync->settings;
    if (!from->catalog != !to->catalog)
        return error_fail(error, EINVAL, "%s holds sequences, and %s is a catalog",
                          (from->catalog ? to : from)->label, (from->catalog ? from : to)->label);
    if (!from->catalog && rewrite_is_asked(settings->rewriting))
        return error_fail(error, EINVAL, "prefixes and location maps are for catalogs, not for sequences");
    if (!(sync->rules =
              rewrite_rules_new(settings->rewriting, to->catalog ? to->catalog->traits.limits : NULL, error)))
        return false;
    /* Within one store, each run would copy the copies again. */
    if (g_str_equal(from->id, to->id) && (!from->catalog || !*sync->rules->forward.database_prefix))
        return error_fail(error, EINVAL,
                          "the source and the target are the same store (give --database-prefix)");

    sync->width = settings->jobs;
    if (!sync->width)
        sync->width = from->catalog ? MAX(MAX(from->catalog->traits.width, to->catalog->traits.width), 1) : 1;
    sync->failed = sync_scope_new();
    if (settings->list_places)
        sync->places = sync_places_new(sync->rules->locations);
    /* Under other prefixes it is another copy, which this one must not take for its own. */
    const Renaming *names = &sync->rules->forward;
    g_autofree char *prefixes = g_strconcat(names->database_prefix, ".", names->table_prefix, NULL);
    g_autofree char *key = rewrite_rules_rename(sync->rules)
                               ? g_strdup_printf("%s-%s-%016" G_GINT64_MODIFIER "x", from->id, to->id,
                                                 fingerprint_text(prefixes))
                               : g_strdup_printf("%s-%s", from->id, to->id);
    return (sync->memory = sync_memory_open(key, !settings->dry_run, error)) != NULL;
}

bool sync_run(Source *from, Source *to, const SyncSettings *settings, const Call *cancel, SyncReport *report,
              GError **error)
{
    g_auto(Sync) sync = {settings, side_of(from, cancel), side_of(to, cancel), .report = report};
    if (!set_up(&sync, error))
        return false;
    if (settings->watch)
        return sync_watch(&sync, error);

    g_autoptr(GError) why = NULL;
    if (!sync_round(&sync, NULL, SYNC_FULL, &why) && !error_is(why, EINTR)) {
        g_propagate_error(error, g_steal_pointer(&why));
        return false;
    }
    if (why) {
        sync_report_event(
            report, &(SyncEvent){SYNC_RUN, SYNC_FAILED, .reason = "interrupted (run it again to go on)"});
    } else {
        g_autoptr(GPtrArray) unused = sync_filter_unused(settings->filter);
        for (guint i = 0; i < unused->len; i++)
            sync_report_remark(report, "the pattern '%s' matched nothing", (char *)unused->pdata[i]);
    }
    if (sync.places) {
        g_autoptr(json_t) places = sync_places_list(sync.places);
        sync_report_places(report, places);
    }
    sync_report_summary(report);
    return true;
}
