/* The ids that a process holds, and every call that must keep them in step with the store. */
#include "fs/core/sequence_state.h"

enum {
    REFILL_THREADS = 4,
    /* While draws outrun the store, each refill doubles, up to this many ids or one block. */
    MAX_REFILL = 16384,
    /* How often a draw from memory looks whether the counter is still the same, and how long it waits. */
    CHECK_INTERVAL_MS = 1000,
    CHECK_TIMEOUT_MS = 100,
};

static gint64 size_of(Range range)
{
    return range.end - range.first;
}

static void reserve_free(void *data)
{
    Reserve *reserve = data;
    g_free(reserve->name);
    g_clear_error(&reserve->stopped);
    g_free(reserve);
}

/* The functions from here to `refill` are called with the mutex held. Those that take a Call let go of it
 * while they wait. */

static Reserve *reserve_for(Sequences *sequences, const char *name)
{
    Reserve *reserve = g_hash_table_lookup(sequences->reserves, name);
    if (!reserve) {
        reserve = g_new0(Reserve, 1);
        reserve->name = g_strdup(name);
        g_hash_table_insert(sequences->reserves, reserve->name, reserve);
    }
    return reserve;
}

static bool holds_ids(const Reserve *reserve)
{
    return size_of(reserve->current) || size_of(reserve->ahead);
}

static void drop_below(Reserve *reserve, gint64 floor)
{
    reserve->current.first = CLAMP(floor, reserve->current.first, reserve->current.end);
    reserve->ahead.first = CLAMP(floor, reserve->ahead.first, reserve->ahead.end);
}

static void stop(Reserve *reserve, const GError *reason)
{
    drop_below(reserve, G_MAXINT64);
    if (!reserve->stopped)
        reserve->stopped = g_error_copy(reason);
}

static bool acquire(Sequences *sequences, const Call *call, Reserve *reserve, GError **error)
{
    while (reserve->busy)
        if (!call_wait_cond(call, &sequences->idle, &sequences->mutex, error))
            return false;
    reserve->busy = true;
    return true;
}

static void release(Sequences *sequences, Reserve *reserve)
{
    reserve->busy = false;
    g_cond_broadcast(&sequences->idle);
}

/* Runs a change for a reserve that the caller has made busy, and releases it. */
static bool run_change(Sequences *sequences, const Call *call, Reserve *reserve, Change *change, Plan *plan,
                       GError **error)
{
    change->memory = reserve->memory;
    g_mutex_unlock(&sequences->mutex);
    bool done = sequences_change(sequences, call, reserve->name, change, plan, error);
    g_mutex_lock(&sequences->mutex);
    release(sequences, reserve);
    return done;
}

static bool reserve_ids(Sequences *sequences, const Call *call, Reserve *reserve, Range held, gint64 count,
                        Range *range, GError **error)
{
    Change change = {CHANGE_DRAW, sequences_configured(sequences, reserve->name), .held = held,
                     .count = count};
    Plan plan;
    GError *failure = NULL;
    if (!run_change(sequences, call, reserve, &change, &plan, &failure)) {
        if (error_is(failure, ESTALE))
            stop(reserve, failure);
        g_propagate_error(error, failure);
        return false;
    }
    reserve->memory = (Memory){plan.record.birth, plan.range.end};
    reserve->lo = plan.record.lo;
    reserve->changed = g_get_real_time() / G_USEC_PER_SEC;
    reserve->checked_at = g_get_monotonic_time();
    reserve->ahead_failed = false;
    *range = plan.range;
    return true;
}

/* Ids in reserve are worthless once their sequence was removed. A silent store does not make them so. */
static void check_reserve(Sequences *sequences, const Call *call, Reserve *reserve)
{
    gint64 now = g_get_monotonic_time();
    if (!holds_ids(reserve) || now - reserve->checked_at < CHECK_INTERVAL_MS * G_TIME_SPAN_MILLISECOND)
        return;
    reserve->checked_at = now;
    Memory memory = reserve->memory;
    Call brief = *call;
    brief.timeout_ms = CHECK_TIMEOUT_MS;
    Counter counter;
    g_autoptr(GError) fault = NULL;
    g_mutex_unlock(&sequences->mutex);
    if (sequences_read(sequences, &brief, reserve->name, &counter, NULL))
        rules_check_history(&counter, &memory, &fault);
    g_mutex_lock(&sequences->mutex);
    if (fault && reserve->memory.birth == memory.birth)
        stop(reserve, fault);
}

/* Makes `current` hold `count` ids, if that takes no more than the ids ahead. */
static bool can_serve(Reserve *reserve, gint64 count)
{
    if (size_of(reserve->current) < count && size_of(reserve->ahead)) {
        if (reserve->current.end != reserve->ahead.first)
            reserve->current.first = reserve->ahead.first;
        reserve->current.end = reserve->ahead.end;
        reserve->ahead = (Range){0};
    }
    return size_of(reserve->current) >= count;
}

static bool fill_for(Sequences *sequences, const Call *call, Reserve *reserve, gint64 count, GError **error)
{
    for (bool outran = false; reserve->stopped || !can_serve(reserve, count);) {
        if (reserve->stopped) {
            g_propagate_error(error, g_error_copy(reserve->stopped));
            return false;
        }
        if (reserve->busy) {
            if (!outran && count == 1)
                reserve->refill = MIN(2 * MAX(reserve->refill, reserve->lo), MAX_REFILL);
            outran = true;
            if (!call_wait_cond(call, &sequences->idle, &sequences->mutex, error))
                return false;
            continue;
        }
        /* What is held may become the start of this draw, so others must not take from it meanwhile. */
        Range held = reserve->current;
        reserve->current = (Range){0};
        reserve->busy = true;
        if (!reserve_ids(sequences, call, reserve, held, count, &reserve->current, error)) {
            if (!reserve->stopped)
                reserve->current = held;
            return false;
        }
    }
    return true;
}

static bool is_closing(void *data)
{
    return g_atomic_int_get(&((Sequences *)data)->closing);
}

static void refill(void *task, void *data)
{
    Reserve *reserve = task;
    Sequences *sequences = data;
    Call call = {sequences->source->call.timeout_ms, is_closing, sequences};
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sequences->mutex);
    Range range;
    if (reserve_ids(sequences, &call, reserve, (Range){0}, MAX(reserve->refill, 1), &range, NULL))
        reserve->ahead = range;
    else
        reserve->ahead_failed = true;
}

bool sequences_draw(Sequences *sequences, const Call *call, const char *name, gint64 count, gint64 *first,
                    GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sequences->mutex);
    Reserve *reserve = reserve_for(sequences, name);
    check_reserve(sequences, call, reserve);
    if (!fill_for(sequences, call, reserve, count, error))
        return sequence_failed("draw from", name, error);
    *first = reserve->current.first;
    reserve->current.first += count;
    /* A draw of more than a block would not be helped by one. */
    if (count <= reserve->lo && size_of(reserve->current) <= MAX(reserve->lo, reserve->refill) / 2 &&
        !size_of(reserve->ahead) && !reserve->busy && !reserve->ahead_failed) {
        reserve->busy = true;
        g_thread_pool_push(sequences->refills, reserve, NULL);
    }
    return true;
}

static bool probe_reserve(Sequences *sequences, const Call *call, const char *name, gint64 *changed)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sequences->mutex);
    Reserve *reserve = g_hash_table_lookup(sequences->reserves, name);
    if (!reserve)
        return false;
    check_reserve(sequences, call, reserve);
    *changed = reserve->changed;
    return holds_ids(reserve);
}

bool sequences_probe(Sequences *sequences, const Call *call, const char *name, gint64 *changed,
                     GError **error)
{
    if (probe_reserve(sequences, call, name, changed))
        return true;
    Counter counter;
    if (!sequences_read(sequences, call, name, &counter, error) ||
        !(counter.exists || sequence_missing(error)))
        return sequence_failed("read", name, error);
    *changed = counter.changed;
    return true;
}

static gboolean is_held_below(void *name, void *reserve, void *prefix)
{
    return holds_ids(reserve) && g_str_has_prefix(name, prefix);
}

bool sequences_holds_below(Sequences *sequences, const char *folder)
{
    g_autofree char *prefix = g_strconcat(folder, "/", NULL);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sequences->mutex);
    return g_hash_table_find(sequences->reserves, is_held_below, prefix) != NULL;
}

static bool move(Sequences *sequences, const Call *call, const char *name, Change *change, bool *wrote,
                 GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sequences->mutex);
    Reserve *reserve = reserve_for(sequences, name);
    Plan plan;
    if (!acquire(sequences, call, reserve, error) ||
        !run_change(sequences, call, reserve, change, &plan, error))
        return false;
    if (wrote)
        *wrote = plan.writes;
    /* A touch of a sequence that exists plans nothing, and ends no stop. */
    if (!plan.record.lo)
        return true;
    bool is_same = reserve->memory.birth == plan.record.birth;
    drop_below(reserve, is_same ? change->given.next : G_MAXINT64);
    if (reserve->memory.birth)
        reserve->memory.birth = plan.record.birth;
    g_clear_error(&reserve->stopped);
    return true;
}

bool sequences_advance(Sequences *sequences, const Call *call, const char *name, const Position *wanted,
                       bool *wrote, GError **error)
{
    Change change;
    return (sequences_advance_change(sequences, name, wanted, &change, error) &&
            move(sequences, call, name, &change, wrote, error)) ||
           sequence_failed("set", name, error);
}

bool sequences_touch(Sequences *sequences, const Call *call, const char *name, GError **error)
{
    Change change = {.kind = CHANGE_TOUCH, .given = sequences_configured(sequences, name)};
    return move(sequences, call, name, &change, NULL, error) || sequence_failed("create", name, error);
}

bool sequences_remove(Sequences *sequences, const Call *call, const char *name, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sequences->mutex);
    Reserve *reserve = reserve_for(sequences, name);
    if (!acquire(sequences, call, reserve, error))
        return sequence_failed("remove", name, error);
    g_mutex_unlock(&sequences->mutex);
    bool removed = sequences_erase(sequences, call, name, error);
    g_mutex_lock(&sequences->mutex);
    if (removed) {
        g_clear_error(&reserve->stopped);
        *reserve = (Reserve){.name = reserve->name};
    }
    release(sequences, reserve);
    return removed || sequence_failed("remove", name, error);
}

Sequences *sequences_new(Source *source)
{
    Sequences *sequences = g_new0(Sequences, 1);
    sequences->source = source;
    g_mutex_init(&sequences->mutex);
    g_cond_init(&sequences->idle);
    sequences->reserves = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, reserve_free);
    sequences->refills = g_thread_pool_new(refill, sequences, REFILL_THREADS, FALSE, NULL);
    return sequences;
}

void sequences_free(Sequences *sequences)
{
    if (!sequences)
        return;
    g_atomic_int_set(&sequences->closing, true);
    g_thread_pool_free(sequences->refills, TRUE, TRUE);
    g_hash_table_unref(sequences->reserves);
    g_mutex_clear(&sequences->mutex);
    g_cond_clear(&sequences->idle);
    g_free(sequences);
}
