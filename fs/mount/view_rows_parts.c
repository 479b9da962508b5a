#include "fs/mount/view_rows_parts.h"

enum { MAX_LISTS = 256 };

static const gint64 pause_limit = 2 * G_TIME_SPAN_MINUTE; /* between two parts of one copy */

typedef struct Entry {
    PartList list;
    json_t *record;
    /* The cache's lock guards the rest. */
    gint64 made;
    gint64 last_read;
    bool outdated;
    guint8 *was_read;
    guint read_count;
} Entry;

typedef struct Filling {
    GHashTable *written;
    int writers;
    gint64 touched;
} Filling;

struct PartCache {
    gint64 ttl;
    GMutex lock;          /* guards the rest */
    GHashTable *lists[2]; /* by `raw`: owner to Entry */
    GHashTable *fillings; /* owner to Filling */
    guint64 writes;
};

static void release_entry(void *data)
{
    Entry *entry = data;
    g_ptr_array_unref(entry->list.parts);
    row_table_unref(entry->list.table);
    json_decref(entry->record);
    g_free(entry->was_read);
}

void part_list_unref(PartList *list)
{
    if (list)
        g_atomic_rc_box_release_full(list, release_entry);
}

int part_list_find(const PartList *list, const char *name)
{
    for (guint i = 0; i < list->parts->len; i++)
        if (strcmp(((const RowPart *)list->parts->pdata[i])->name, name) == 0)
            return (int)i;
    return -1;
}

static void free_filling(void *filling)
{
    g_hash_table_unref(((Filling *)filling)->written);
    g_free(filling);
}

PartCache *part_cache_new(int ttl_ms)
{
    PartCache *cache = g_new0(PartCache, 1);
    cache->ttl = ttl_ms * G_TIME_SPAN_MILLISECOND;
    for (int raw = 0; raw < 2; raw++)
        cache->lists[raw] =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)part_list_unref);
    cache->fillings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_filling);
    return cache;
}

void part_cache_free(PartCache *cache)
{
    g_hash_table_unref(cache->lists[0]);
    g_hash_table_unref(cache->lists[1]);
    g_hash_table_unref(cache->fillings);
    g_free(cache);
}

#define LOCK(cache) g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&(cache)->lock)

static bool is_being_read(const Entry *entry)
{
    return entry->list.table->has_ranges && entry->read_count > 0 &&
           entry->read_count < entry->list.parts->len &&
           g_get_monotonic_time() - entry->last_read < pause_limit;
}

PartList *part_cache_get(PartCache *cache, const char *owner, bool raw, const json_t *record,
                         const char *part, guint64 *ticket)
{
    LOCK(cache);
    Entry *entry = g_hash_table_lookup(cache->lists[raw], owner);
    *ticket = cache->writes;
    if (!entry || !json_same(entry->record, record))
        return NULL;
    bool young = !entry->outdated && g_get_monotonic_time() - entry->made < cache->ttl;
    /* Only listing cuts ranges anew: whoever asks for one by name may have the others' names from this
     * listing. */
    bool resumes = part && entry->list.table->has_ranges && part_list_find(&entry->list, part) >= 0;
    return young || resumes || is_being_read(entry) ? g_atomic_rc_box_acquire(&entry->list) : NULL;
}

static gboolean is_idle(void *owner G_GNUC_UNUSED, void *entry, void *unused G_GNUC_UNUSED)
{
    return !is_being_read(entry);
}

PartList *part_cache_put(PartCache *cache, const char *owner, bool raw, const json_t *record, RowTable *table,
                         GPtrArray *parts, guint64 ticket)
{
    Entry *entry = g_atomic_rc_box_new0(Entry);
    entry->list = (PartList){row_table_ref(table), parts};
    entry->record = json_incref((json_t *)record);
    entry->made = g_get_monotonic_time();
    entry->was_read = g_malloc0(parts->len);
    LOCK(cache);
    entry->outdated = ticket != cache->writes;
    Entry *other = g_hash_table_lookup(cache->lists[raw], owner);
    if (other && is_being_read(other) && json_same(other->record, record)) {
        part_list_unref(&entry->list);
        return g_atomic_rc_box_acquire(&other->list);
    }
    if (g_hash_table_size(cache->lists[raw]) >= MAX_LISTS)
        g_hash_table_foreach_remove(cache->lists[raw], is_idle, NULL);
    g_hash_table_insert(cache->lists[raw], g_strdup(owner), g_atomic_rc_box_acquire(entry));
    return &entry->list;
}

char *part_cache_successor(PartCache *cache, const char *owner, bool raw, const char *part, size_t ahead)
{
    LOCK(cache);
    const PartList *list = g_hash_table_lookup(cache->lists[raw], owner);
    int index = list ? part_list_find(list, part) : -1;
    if (index < 0 || index + ahead >= list->parts->len)
        return NULL;
    return g_strdup(((const RowPart *)list->parts->pdata[index + ahead])->name);
}

void part_cache_note_read(PartCache *cache, PartList *list, int index)
{
    Entry *entry = (Entry *)list;
    LOCK(cache);
    if (entry->read_count == list->parts->len) {
        memset(entry->was_read, 0, list->parts->len);
        entry->read_count = 0;
    }
    entry->read_count += !entry->was_read[index];
    entry->was_read[index] = true;
    entry->last_read = g_get_monotonic_time();
}

void part_cache_note_write(PartCache *cache, const char *table_path, bool replaced)
{
    size_t length = strlen(table_path);
    LOCK(cache);
    cache->writes++;
    for (int raw = 0; raw < 2; raw++) {
        GHashTableIter each;
        g_hash_table_iter_init(&each, cache->lists[raw]);
        const char *owner;
        for (Entry *entry; g_hash_table_iter_next(&each, (void **)&owner, (void **)&entry);) {
            if (!g_str_has_prefix(owner, table_path) || (owner[length] && owner[length] != '/'))
                continue;
            entry->outdated = true;
            if (replaced || !is_being_read(entry))
                g_hash_table_iter_remove(&each);
        }
    }
}

static gboolean has_lapsed(void *owner G_GNUC_UNUSED, void *data, void *unused G_GNUC_UNUSED)
{
    const Filling *filling = data;
    return filling->writers <= 0 && g_get_monotonic_time() - filling->touched > pause_limit;
}

static Filling *find_filling(PartCache *cache, const char *owner)
{
    Filling *filling = g_hash_table_lookup(cache->fillings, owner);
    return filling && !has_lapsed(NULL, filling, NULL) ? filling : NULL;
}

void part_cache_start_filling(PartCache *cache, const char *owner)
{
    Filling filling = {g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), 0,
                       g_get_monotonic_time()};
    LOCK(cache);
    if (g_hash_table_size(cache->fillings) % MAX_LISTS == 0)
        g_hash_table_foreach_remove(cache->fillings, has_lapsed, NULL);
    g_hash_table_insert(cache->fillings, g_strdup(owner), g_memdup2(&filling, sizeof filling));
}

void part_cache_end_filling(PartCache *cache, const char *owner)
{
    LOCK(cache);
    const Filling *filling = find_filling(cache, owner);
    if (filling && filling->writers <= 0)
        g_hash_table_remove(cache->fillings, owner);
}

bool part_cache_is_filling(PartCache *cache, const char *owner)
{
    LOCK(cache);
    return find_filling(cache, owner) != NULL;
}

bool part_cache_hides(PartCache *cache, const char *owner, const char *part)
{
    LOCK(cache);
    const Filling *filling = find_filling(cache, owner);
    return filling && !g_hash_table_contains(filling->written, part);
}

void part_cache_note_writer(PartCache *cache, const char *owner, const char *part, bool comes)
{
    LOCK(cache);
    Filling *filling = find_filling(cache, owner);
    if (!filling)
        return;
    filling->writers += comes ? 1 : -1;
    filling->touched = g_get_monotonic_time();
    g_hash_table_add(filling->written, g_strdup(part));
}
