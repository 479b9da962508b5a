#include "fs/mount/versions.h"

#include "fs/mount/path.h"

#include <stdatomic.h>
#include <string.h>

enum { MOST_ENTRIES = 4096, MOST_MEMORY_BYTES = 24 << 20, MOST_DISK_BYTES = 1 << 30 };

/* A version stays this long after its ttl, for the open that follows a lookup. */
static const gint64 grace_us = 5 * G_USEC_PER_SEC;

typedef struct Entry {
    Versions *versions;
    const char *path; /* its key in `entries`; NULL once it is outdated */
    Content *content;
    gint64 ready_at; /* 0 while it is being rendered */
    Fingerprint version;
    guint64 footprint;
    bool ahead; /* nobody has asked for it yet */
} Entry;

struct Versions {
    View *view;
    gint64 ttl_us;
    Call background;
    atomic_bool stopping;
    GThreadPool *renderers;

    GMutex lock;
    /* The rest is guarded by `lock`. */
    GTree *entries;
    GQueue by_age; /* owns the entries that are ready */
    guint64 memory_bytes, disk_bytes;
    GHashTable *expected; /* Kind -> the path that follows the last one asked for */
    size_t window;
};

typedef struct Job {
    char *path;
    const Kind *kind;
    Content *content;
    bool keep;
} Job;

static guint64 *account(Entry *entry)
{
    return entry->footprint < CONTENT_MEMORY_BYTES ? &entry->versions->memory_bytes
                                                   : &entry->versions->disk_bytes;
}

static void entry_free(void *data)
{
    content_unref(((Entry *)data)->content);
    g_free(data);
}

static void entry_outdate(void *data)
{
    Entry *entry = data;
    entry->path = NULL;
    if (!entry->ready_at)
        entry_free(entry);
}

static Entry *entry_new(Versions *versions, Content *content)
{
    return g_memdup2(&(Entry){.versions = versions, .content = content_ref(content)}, sizeof(Entry));
}

static Entry *add_entry(Versions *versions, const char *path, Content *content)
{
    Entry *entry = entry_new(versions, content);
    entry->path = g_strdup(path);
    g_tree_replace(versions->entries, (char *)entry->path, entry);
    return entry;
}

static void make_ready(Versions *versions, Entry *entry)
{
    entry->ready_at = g_get_monotonic_time();
    entry->footprint = content_footprint(entry->content);
    *account(entry) += entry->footprint;
    content_fingerprint(entry->content, &versions->background, &entry->version, NULL);
    g_queue_push_tail(&versions->by_age, entry);
    for (Entry *oldest; (oldest = g_queue_peek_head(&versions->by_age)) != entry;) {
        if (versions->by_age.length <= MOST_ENTRIES && versions->memory_bytes <= MOST_MEMORY_BYTES &&
            versions->disk_bytes <= MOST_DISK_BYTES &&
            entry->ready_at - oldest->ready_at < versions->ttl_us + grace_us)
            break;
        if (oldest->path)
            g_tree_remove(versions->entries, oldest->path);
        *account(oldest) -= oldest->footprint;
        entry_free(g_queue_pop_head(&versions->by_age));
    }
}

static bool is_current(const Versions *versions, const Entry *entry)
{
    return entry && (!entry->ready_at || g_get_monotonic_time() - entry->ready_at < versions->ttl_us);
}

static void render(Versions *versions, const Call *call, const char *text, const Kind *kind, Content *content,
                   bool keep)
{
    g_auto(Path) path = path_split(text);
    g_autoptr(GError) failure = NULL;
    kind->render(versions->view, call, &path, content, &failure);

    /* A failure leaves the cache before anyone hears of it, so that whoever tries again starts anew. */
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&versions->lock);
    content_end(content, failure);
    Entry *entry = g_tree_lookup(versions->entries, text);
    bool is_outdated = !entry || entry->content != content;
    if (failure && !error_is(failure, ENOENT)) {
        if (!is_outdated)
            g_tree_remove(versions->entries, text);
    } else if (keep) {
        make_ready(versions, is_outdated ? entry_new(versions, content) : entry);
    }
}

static void run_job(void *data, void *versions)
{
    Job *job = data;
    render(versions, &((Versions *)versions)->background, job->path, job->kind, job->content, job->keep);
    content_unref(job->content);
    g_free(job->path);
    g_free(job);
}

static void start_job(Versions *versions, const char *path, const Kind *kind, Content *content, bool keep)
{
    g_thread_pool_push(versions->renderers,
                       g_memdup2(&(Job){g_strdup(path), kind, content_ref(content), keep}, sizeof(Job)),
                       NULL);
}

static bool is_stopping(void *versions)
{
    return ((Versions *)versions)->stopping;
}

Versions *versions_new(View *view, int ttl_ms, const Call *background)
{
    Versions *versions = g_new0(Versions, 1);
    versions->view = view;
    versions->ttl_us = ttl_ms * G_TIME_SPAN_MILLISECOND;
    versions->background =
        (Call){.timeout_ms = background->timeout_ms, .cancelled = is_stopping, .data = versions};
    versions->renderers = g_thread_pool_new(run_job, versions, -1, FALSE, NULL);
    versions->entries = path_tree_new(entry_outdate);
    versions->expected = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    versions->window = 1;
    return versions;
}

void versions_free(Versions *versions)
{
    if (!versions)
        return;
    versions->stopping = true;
    g_thread_pool_free(versions->renderers, FALSE, TRUE);
    g_tree_unref(versions->entries);
    g_queue_clear_full(&versions->by_age, entry_free);
    g_hash_table_unref(versions->expected);
    g_mutex_clear(&versions->lock);
    g_free(versions);
}

/* The window grows while the reader has to wait for what is ahead, and shrinks when that goes stale unread.
 */
static void adapt_window(Versions *versions, const Entry *ahead)
{
    if (!ahead->ready_at)
        versions->window = MIN(versions->window + 1, versions->view->read_ahead);
    else if (!is_current(versions, ahead))
        versions->window = MAX(versions->window / 2, 1);
}

static void read_ahead(Versions *versions, const char *text, const Kind *kind, bool was_ahead)
{
    g_auto(Path) path = path_split(text);
    char *next = kind->successor(versions->view, &path, 1);
    g_mutex_lock(&versions->lock);
    bool in_order = was_ahead || g_strcmp0(g_hash_table_lookup(versions->expected, kind), text) == 0;
    size_t window = next && in_order ? versions->window : 0;
    g_hash_table_insert(versions->expected, (void *)kind, next);
    g_mutex_unlock(&versions->lock);

    for (size_t ahead = 1; ahead <= window; ahead++) {
        g_autofree char *later = kind->successor(versions->view, &path, ahead);
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&versions->lock);
        if (!later || is_current(versions, g_tree_lookup(versions->entries, later)))
            continue;
        g_autoptr(Content) content = content_new();
        add_entry(versions, later, content)->ahead = true;
        start_job(versions, later, kind, content, true);
    }
}

static Content *find_or_render(Versions *versions, const Call *call, const char *path, const Kind *kind,
                               bool *own)
{
    g_mutex_lock(&versions->lock);
    Entry *entry = g_tree_lookup(versions->entries, path);
    bool was_ahead = entry && entry->ahead;
    if (was_ahead) {
        adapt_window(versions, entry);
        entry->ahead = false;
    }
    *own = !is_current(versions, entry);
    Content *content = *own ? content_new() : content_ref(entry->content);
    if (*own)
        add_entry(versions, path, content);
    g_mutex_unlock(&versions->lock);

    if (kind->successor && versions->ttl_us > 0 && versions->view->read_ahead > 0 && (*own || was_ahead))
        read_ahead(versions, path, kind, was_ahead);
    if (*own)
        render(versions, call, path, kind, content, true);
    return content;
}

Content *versions_get(Versions *versions, const Call *call, const char *path, const Kind *kind,
                      Fingerprint *fingerprint, GError **error)
{
    for (;;) {
        bool own;
        g_autoptr(GError) failure = NULL;
        g_autoptr(Content) content = find_or_render(versions, call, path, kind, &own);
        if (content_fingerprint(content, call, fingerprint, &failure))
            return g_steal_pointer(&content);
        /* Another's Ctrl-C is not ours. */
        if (own || !error_is(failure, EINTR) || !call_check(call, NULL)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return NULL;
        }
    }
}

bool versions_has(Versions *versions, const char *path)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&versions->lock);
    return is_current(versions, g_tree_lookup(versions->entries, path));
}

Content *versions_peek(Versions *versions, const Fingerprint *wanted)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&versions->lock);
    for (const GList *link = versions->by_age.tail; link; link = link->prev)
        if (fingerprint_equal(&((Entry *)link->data)->version, wanted))
            return content_ref(((Entry *)link->data)->content);
    return NULL;
}

Content *versions_start(Versions *versions, const char *path, const Kind *kind)
{
    Content *content = content_new();
    content_pace(content);
    start_job(versions, path, kind, content, false);
    return content;
}

void versions_put(Versions *versions, const char *path, Content *content)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&versions->lock);
    make_ready(versions, add_entry(versions, path, content));
}

void versions_forget(Versions *versions, const char *folder)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&versions->lock);
    path_tree_prune(versions->entries, folder);
}
