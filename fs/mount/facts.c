#include "fs/mount/facts.h"

#include "fs/mount/path.h"
#include "fs/mount/view_catalog.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_FACTS = 8192, MOST_WEIGHT = 32 << 20, MOST_LISTINGS = 16, MISSES_BEFORE_LISTING = 8 };

typedef struct Fact {
    Facts *facts;
    const char *path; /* its key */
    Stored *stored;
    bool flag;
    size_t weight;
    gint64 learned;
    GList age;
} Fact;

/* One database's tables. */
typedef struct Order {
    GPtrArray *names; /* NULL until it was listed */
    size_t misses;
    size_t next;  /* the place after the last batch that was read */
    size_t batch; /* that batch's size */
} Order;

struct Facts {
    Catalog *catalog;
    gint64 ttl_us;
    GMutex lock;
    /* The rest is guarded by `lock`. */
    GTree *known;
    GQueue by_age;
    size_t weight;
    GHashTable *orders;
    guint64 epoch;
    GHashTable *coming; /* paths of the tables in batches that are being read */
    GCond came;
};

static void fact_free(void *data)
{
    Fact *fact = data;
    g_queue_unlink(&fact->facts->by_age, &fact->age);
    fact->facts->weight -= fact->weight;
    stored_unref(fact->stored);
    g_free(fact);
}

static void order_free(void *data)
{
    g_clear_pointer(&((Order *)data)->names, g_ptr_array_unref);
    g_free(data);
}

Facts *facts_new(Catalog *catalog, int ttl_ms)
{
    Facts facts = {.catalog = catalog,
                   .ttl_us = ttl_ms * G_TIME_SPAN_MILLISECOND,
                   .known = path_tree_new(fact_free),
                   .orders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, order_free),
                   .coming = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return g_memdup2(&facts, sizeof facts);
}

void facts_free(Facts *facts)
{
    if (!facts)
        return;
    g_tree_unref(facts->known);
    g_hash_table_unref(facts->orders);
    g_hash_table_unref(facts->coming);
    g_cond_clear(&facts->came);
    g_mutex_clear(&facts->lock);
    g_free(facts);
}

/* Roughly the bytes that a value takes. */
static size_t weigh(const json_t *value)
{
    size_t weight = (json_is_object(value) ? 300 : 100) + json_string_length(value);
    const char *key;
    json_t *member;
    json_object_foreach ((json_t *)value, key, member)
        weight += weigh(member);
    for (size_t i = 0; i < json_array_size(value); i++)
        weight += weigh(json_array_get(value, i));
    return weight;
}

static size_t learn(Facts *facts, guint64 epoch, const char *path, Stored *stored, bool flag)
{
    size_t weight = stored ? weigh(stored->record) : 0;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&facts->lock);
    if (epoch != facts->epoch)
        return weight;
    Fact *fact = g_new(Fact, 1);
    *fact = (Fact){facts,  g_strdup(path),         stored_ref(stored), flag,
                   weight, g_get_monotonic_time(), {.data = fact}};
    g_tree_replace(facts->known, (char *)fact->path, fact);
    g_queue_push_tail_link(&facts->by_age, &fact->age);
    facts->weight += weight;
    for (Fact *oldest; (oldest = g_queue_peek_head(&facts->by_age)) != fact;) {
        if (facts->by_age.length <= MOST_FACTS && facts->weight <= MOST_WEIGHT &&
            fact->learned - oldest->learned < facts->ttl_us)
            break;
        g_tree_remove(facts->known, oldest->path);
    }
    return weight;
}

static const Fact *find_fact(const Facts *facts, const char *path)
{
    const Fact *fact = g_tree_lookup(facts->known, path);
    return fact && g_get_monotonic_time() - fact->learned < facts->ttl_us ? fact : NULL;
}

static bool recall(Facts *facts, const char *path, Stored **stored, bool *flag)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&facts->lock);
    const Fact *fact = find_fact(facts, path);
    if (!fact)
        return false;
    if (stored)
        *stored = stored_ref(fact->stored);
    if (flag)
        *flag = fact->flag;
    return true;
}

guint64 facts_epoch(Facts *facts)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&facts->lock);
    return facts->epoch;
}

void facts_note_flag(Facts *facts, guint64 epoch, const char *path, bool flag)
{
    learn(facts, epoch, path, NULL, flag);
}

bool facts_find_flag(Facts *facts, const char *path, bool *flag)
{
    return recall(facts, path, NULL, flag);
}

void facts_forget(Facts *facts, const Path *path, size_t depth)
{
    g_autofree char *folder = path_head(path, depth);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&facts->lock);
    path_tree_prune(facts->known, folder);
    facts->epoch++;
}

static Order *order_of(Facts *facts, const char *database)
{
    Order *order = g_hash_table_lookup(facts->orders, database);
    if (order)
        return order;
    if (g_hash_table_size(facts->orders) == MOST_LISTINGS)
        g_hash_table_remove_all(facts->orders);
    g_hash_table_insert(facts->orders, g_strdup(database), order = g_new0(Order, 1));
    return order;
}

static bool find_place(const Order *order, const char *table, size_t *place)
{
    const GPtrArray *names = order ? order->names : NULL;
    void **found = names && names->len > 0
                       ? bsearch(&table, names->pdata, names->len, sizeof table, name_compare_indirect)
                       : NULL;
    if (found)
        *place = (size_t)(found - names->pdata);
    return found != NULL;
}

GPtrArray *facts_list(Facts *facts, const Call *call, const Path *path, GError **error)
{
    g_autofree char *database = path->depth > 0 ? name_unescape(path->parts[0]) : NULL;
    GPtrArray *names = catalog_list(facts->catalog, call, database, error);
    if (!names)
        return NULL;
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *name = names->pdata[i];
        names->pdata[i] = name_escape(name);
    }
    g_ptr_array_sort(names, name_compare_indirect);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&facts->lock);
    if (database) {
        Order *order = order_of(facts, path->parts[0]);
        g_clear_pointer(&order->names, g_ptr_array_unref);
        order->names = g_ptr_array_ref(names);
    }
    return names;
}

char *facts_table_after(Facts *facts, const Path *path, size_t ahead)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&facts->lock);
    const Order *order = g_hash_table_lookup(facts->orders, path->parts[0]);
    size_t place;
    return find_place(order, path->parts[1], &place) && place + ahead < order->names->len
               ? path_join(path->parts[0], order->names->pdata[place + ahead])
               : NULL;
}

/* rsync looks its target's tables up one by one without listing them. Their order lets us read ahead there
 * too. */
static void learn_order(Facts *facts, const Call *call, const Path *path)
{
    g_mutex_lock(&facts->lock);
    Order *order = order_of(facts, path->parts[0]);
    bool is_due = !order->names && ++order->misses == MISSES_BEFORE_LISTING;
    g_mutex_unlock(&facts->lock);
    g_autoptr(GPtrArray) names = is_due ? facts_list(facts, call, path, NULL) : NULL;
}

/* Twice the last batch if all of it was used; as much as was used if the rest went stale; else a small one.
 */
static size_t next_batch_size(const Order *order, size_t place)
{
    if (place > order->next + order->batch || place + order->batch <= order->next)
        return 2;
    return place >= order->next ? MIN(2 * order->batch, CATALOG_READ_BATCH)
                                : MAX(place + order->batch - order->next, 2);
}

/* The paths of the table at `key` and of those that a reader who goes in order will want next. They are
 * `coming` until end_batch. Empty if another thread's batch has just brought the table. */
static GPtrArray *begin_batch(Facts *facts, const Call *call, const Path *path, const char *key,
                              GError **error)
{
    g_autoptr(GPtrArray) batch = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&facts->lock);
    while (g_hash_table_contains(facts->coming, key))
        if (!call_wait_cond(call, &facts->came, &facts->lock, error))
            return NULL;
    if (find_fact(facts, key))
        return g_steal_pointer(&batch);
    g_ptr_array_add(batch, g_strdup(key));
    Order *order = g_hash_table_lookup(facts->orders, path->parts[0]);
    size_t place;
    if (facts->catalog->traits.lists_records && find_place(order, path->parts[1], &place)) {
        order->batch = next_batch_size(order, place);
        order->next = MIN(place + order->batch, order->names->len);
        for (size_t i = place + 1; i < order->next; i++) {
            g_autofree char *follower = path_join(path->parts[0], order->names->pdata[i]);
            if (!g_hash_table_contains(facts->coming, follower) && !find_fact(facts, follower))
                g_ptr_array_add(batch, g_steal_pointer(&follower));
        }
    }
    for (guint i = 0; i < batch->len; i++)
        g_hash_table_add(facts->coming, g_strdup(batch->pdata[i]));
    return g_steal_pointer(&batch);
}

static void end_batch(Facts *facts, const Path *path, const GPtrArray *batch, size_t weight)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&facts->lock);
    for (guint i = 0; i < batch->len; i++)
        g_hash_table_remove(facts->coming, batch->pdata[i]);
    g_cond_broadcast(&facts->came);
    /* Large records come in smaller batches, so that they do not push one another out. */
    Order *order = g_hash_table_lookup(facts->orders, path->parts[0]);
    if (order && weight > MOST_WEIGHT / 8)
        order->batch = MAX(order->batch / 2, 1);
}

/* Reads and learns the records at `paths`, and stores the first. Adds to `*weight`. */
static bool read_records(Facts *facts, const Call *call, const Name *first, char *const *paths, size_t count,
                         Stored **stored, size_t *weight, GError **error)
{
    g_auto(GStrv) names = g_new0(char *, count + 1);
    for (size_t i = 0; i < count; i++)
        names[i] = name_unescape(first->object ? strchr(paths[i], '/') + 1 : paths[i]);
    guint64 epoch = facts_epoch(facts);
    g_autoptr(GPtrArray) found = stored_array_new();
    if (!facts->catalog->ops->read(facts->catalog, call, first->kind, first->object ? first->database : NULL,
                                   (const char *const *)names, found, error))
        return false;
    for (size_t i = count; i-- > 0;) {
        Stored *one = stored_array_find(found, names[i]);
        *weight += learn(facts, epoch, paths[i], one, false);
        if (i == 0)
            *stored = stored_ref(one);
    }
    return true;
}

bool facts_record(Facts *facts, const Call *call, const Path *path, size_t depth, bool fresh, Stored **stored,
                  GError **error)
{
    g_autofree char *key = path_head(path, depth);
    *stored = NULL;
    if (!fresh && recall(facts, key, stored, NULL))
        return true;
    g_auto(PathName) own = path_name(path, depth);
    size_t weight = 0;
    if (depth == 2 && !fresh && facts->ttl_us > 0) {
        learn_order(facts, call, path);
        g_autoptr(GPtrArray) batch = begin_batch(facts, call, path, key, error);
        if (!batch)
            return false;
        if (batch->len > 0) {
            bool read = read_records(facts, call, &own.name, (char **)batch->pdata, batch->len, stored,
                                     &weight, error);
            end_batch(facts, path, batch, weight);
            return read;
        }
        if (recall(facts, key, stored, NULL))
            return true;
    }
    return read_records(facts, call, &own.name, &key, 1, stored, &weight, error);
}

void facts_note_new_table(Facts *facts, const Path *path, const json_t *record)
{
    g_auto(PathName) own = path_name(path, 2);
    g_autoptr(Stored) stored = stored_new(RECORD_TABLE, own.name.object, record);
    learn(facts, facts_epoch(facts), path->text, stored, false);
}
