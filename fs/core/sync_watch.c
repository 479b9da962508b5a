#include "fs/core/sync_engine.h"

enum { LOG_INTERVAL_MS = 250, POLL_INTERVAL_MS = 5000, FIRST_RETRY_MS = 1000, LAST_RETRY_MS = 60000 };

/* Polling rests so many times as long as it works, which bounds its share of a busy source. */
enum { POLL_REST = 3 };

typedef struct Watch {
    Sync *sync;
    gint64 position; /* in the source's log; negative if that is not used */
    gint64 full_due; /* monotonic milliseconds, as all times here */
    gint64 retry_due;
    int retry_ms;
} Watch;

static gint64 now_ms(void)
{
    return g_get_monotonic_time() / G_TIME_SPAN_MILLISECOND;
}

static void note_change(const char *database, const char *table, void *scope)
{
    sync_scope_add(scope, &(Name){table ? RECORD_TABLE : RECORD_DATABASE, database, table}, true);
}

static bool read_log(Watch *watch, SyncScope *scope, GError **error)
{
    SyncSide *from = &watch->sync->from;
    if (!from->catalog || !from->catalog->ops->changes)
        return error_fail(error, ENOTSUP, "the source keeps no log");
    return from->catalog->ops->changes(from->catalog, &from->call, &watch->position, note_change, scope,
                                       error);
}

static void back_off(Watch *watch)
{
    watch->retry_ms = CLAMP(2 * watch->retry_ms, FIRST_RETRY_MS, LAST_RETRY_MS);
    watch->retry_due = now_ms() + watch->retry_ms;
}

/* The place in the log is taken first, so that what changes during the round is seen afterwards. */
static bool check_everything(Watch *watch, GError **error)
{
    Sync *sync = watch->sync;
    g_autoptr(SyncScope) unused = sync_scope_new();
    watch->position = -1;
    if (!read_log(watch, unused, NULL))
        watch->position = -1;
    sync_scope_free(sync->failed);
    sync->failed = sync_scope_new();
    bool ok = sync_round(sync, NULL, SYNC_FULL, error);
    back_off(watch);
    watch->full_due = ok ? now_ms() + sync->settings->full_check_ms : watch->retry_due;
    return ok;
}

/* A write that failed may be in the memory and not at the target, so this compares with the target. */
static bool retry(Watch *watch, GError **error)
{
    Sync *sync = watch->sync;
    g_autoptr(SyncScope) scope = sync->failed;
    sync->failed = sync_scope_new();
    bool ok = sync_round(sync, scope, SYNC_FULL, error);
    back_off(watch);
    if (!ok)
        watch->full_due = MIN(watch->full_due, watch->retry_due);
    return ok;
}

static bool follow_log(Watch *watch, GError **error)
{
    g_autoptr(SyncScope) scope = sync_scope_new();
    g_autoptr(GError) why = NULL;
    if (!read_log(watch, scope, &why)) {
        if (error_is(why, ERANGE) || error_is(why, ENOTSUP))
            return check_everything(watch, error);
        g_propagate_error(error, g_error_copy(why));
    }
    if (!sync_scope_is_empty(scope) && !sync_round(watch->sync, scope, SYNC_QUICK, why ? NULL : error)) {
        watch->full_due = MIN(watch->full_due, now_ms() + FIRST_RETRY_MS);
        return false;
    }
    return !why;
}

/* Gives how long to rest afterwards. */
static int take_turn(Watch *watch, GError **error)
{
    Sync *sync = watch->sync;
    int interval_ms = sync->settings->interval_ms;
    gint64 started = now_ms(), rest_ms = 0;
    if (sync_scope_is_empty(sync->failed) && started < watch->full_due)
        watch->retry_ms = 0;
    if (started >= watch->full_due) {
        check_everything(watch, error);
    } else if (!sync_scope_is_empty(sync->failed) && started >= watch->retry_due) {
        retry(watch, error);
    } else if (watch->position >= 0) {
        follow_log(watch, error);
    } else if (sync_round(sync, NULL, SYNC_QUICK, error)) {
        rest_ms = MIN(POLL_REST * (now_ms() - started), sync->settings->full_check_ms);
    }
    if (!interval_ms)
        interval_ms = watch->position >= 0 ? LOG_INTERVAL_MS : POLL_INTERVAL_MS;
    return (int)MAX(interval_ms, rest_ms);
}

bool sync_watch(Sync *sync, GError **error)
{
    Watch watch = {.sync = sync};
    if (!check_everything(&watch, error))
        return false;
    sync_report_summary(sync->report);
    sync_report_follow(sync->report);
    sync_report_remark(sync->report, "watching %s %s", sync->from.source->label,
                       watch.position >= 0 ? "through its notification log" : "by polling");
    for (int rest_ms = 0;
         call_sleep(&sync->from.call, rest_ms, NULL) && call_check(&sync->from.call, NULL);) {
        g_autoptr(GError) why = NULL;
        rest_ms = take_turn(&watch, &why);
        if (why && !error_is(why, EINTR))
            sync_report_trouble(sync->report, why);
    }
    return true;
}
