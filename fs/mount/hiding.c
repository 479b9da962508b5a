#include "fs/mount/hiding.h"

#include "fs/mount/path.h"

static const gint64 moment_us = 2 * G_USEC_PER_SEC;
static const gint64 idle_us = 30 * G_USEC_PER_SEC;

typedef struct Hidden {
    Process by;
    gint64 others_until;
    HidingCause cause;
} Hidden;

struct Hiding {
    GMutex lock;
    GTree *paths;       /* lock; path -> Hidden */
    GHashTable *active; /* lock; process id -> when it last changed something */
    gint64 swept_at;    /* lock */
};

Hiding *hiding_new(void)
{
    Hiding *hiding = g_new0(Hiding, 1);
    hiding->paths = path_tree_new(g_free);
    hiding->active = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return hiding;
}

void hiding_free(Hiding *hiding)
{
    if (!hiding)
        return;
    g_tree_unref(hiding->paths);
    g_hash_table_unref(hiding->active);
    g_mutex_clear(&hiding->lock);
    g_free(hiding);
}

static gint64 *last_active(const Hiding *hiding, pid_t id)
{
    gint64 *since = g_hash_table_lookup(hiding->active, GINT_TO_POINTER(id));
    return since && g_get_monotonic_time() - *since < idle_us ? since : NULL;
}

static gboolean is_idle(void *id, void *since, void *hiding)
{
    (void)since;
    return !last_active(hiding, GPOINTER_TO_INT(id));
}

/* Forgets the idle processes and what they hid. */
static void sweep(Hiding *hiding)
{
    g_hash_table_foreach_remove(hiding->active, is_idle, hiding);
    g_autoptr(GPtrArray) paths = path_tree_within(hiding->paths, "");
    for (guint i = 0; i < paths->len; i++)
        if (!last_active(hiding, ((Hidden *)g_tree_lookup(hiding->paths, paths->pdata[i]))->by.id))
            g_tree_remove(hiding->paths, paths->pdata[i]);
    hiding->swept_at = g_get_monotonic_time();
}

void hiding_add(Hiding *hiding, const char *path, pid_t thread, HidingCause cause)
{
    gint64 now = g_get_monotonic_time();
    Hidden hidden = {process_of(thread), cause == HIDING_TWIN ? 0 : now + moment_us, cause};
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&hiding->lock);
    if (now - hiding->swept_at > idle_us)
        sweep(hiding);
    g_hash_table_insert(hiding->active, GINT_TO_POINTER(hidden.by.id), g_memdup2(&now, sizeof now));
    g_tree_replace(hiding->paths, g_strdup(path), g_memdup2(&hidden, sizeof hidden));
}

bool hiding_covers(Hiding *hiding, const char *path, pid_t thread, bool for_listing)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&hiding->lock);
    const Hidden *hidden = g_tree_lookup(hiding->paths, path);
    if (!hidden || g_get_monotonic_time() < hidden->others_until)
        return hidden != NULL;
    Process asker = process_of(thread);
    if (asker.id != hidden->by.id || asker.started != hidden->by.started || !last_active(hiding, asker.id))
        return false;
    return !for_listing || hidden->cause == HIDING_REMOVED || !g_tree_remove(hiding->paths, path);
}

void hiding_show_implied(Hiding *hiding, const char *folder)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&hiding->lock);
    g_autoptr(GPtrArray) paths = path_tree_within(hiding->paths, folder);
    for (guint i = 0; i < paths->len; i++) {
        Hidden *hidden = g_tree_lookup(hiding->paths, paths->pdata[i]);
        if (hidden->cause == HIDING_IMPLIED)
            hidden->others_until = 0;
    }
}

void hiding_extend(Hiding *hiding, pid_t thread)
{
    pid_t id = process_of(thread).id;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&hiding->lock);
    gint64 *since = g_hash_table_lookup(hiding->active, GINT_TO_POINTER(id));
    if (since)
        *since = g_get_monotonic_time();
}

void hiding_end(Hiding *hiding, const char *path)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&hiding->lock);
    g_tree_remove(hiding->paths, path);
}

void hiding_end_within(Hiding *hiding, const char *folder)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&hiding->lock);
    path_tree_prune(hiding->paths, folder);
}

void hiding_end_by(Hiding *hiding, pid_t thread)
{
    pid_t id = process_of(thread).id;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&hiding->lock);
    g_hash_table_remove(hiding->active, GINT_TO_POINTER(id));
    sweep(hiding);
}
