#include "fs/core/commit.h"
#include "fs/core/sync_engine.h"

#include <string.h>

/* A quick pass asks the target for so many partitions one by one, if the table has over LARGE_TABLE. */
enum { FEW_PARTITIONS = 16, LARGE_TABLE = 1000 };

/* Text shows so many partitions of a table for each outcome. */
enum { SHOWN_PARTITIONS = 10 };

typedef struct Work {
    SyncJob *job;
    Sync *sync;
    bool deleting;
    PartitionSet *wanted, *current;
    bool partial;       /* those two have only the partitions that differ from the memory */
    GArray *noted;      /* the memory's marks */
    GArray *foreign;    /* the marks of partitions that are neither sync's nor like the source's */
    PartitionPlan plan; /* what is left of the whole plan after refusals and conflicts */
    size_t carried[2];  /* of the added, and of the updated */
    size_t told[SYNC_OUTCOME_COUNT];
    size_t stale; /* how many the source has dropped, which --delete would remove */
    Marker marker;
} Work;

static void work_release(Work *work)
{
    partition_set_unref(work->wanted);
    partition_set_unref(work->current);
    g_clear_pointer(&work->noted, g_array_unref);
    g_array_unref(work->foreign);
    commit_plan_release(&work->plan);
    marker_release(&work->marker);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Work, work_release)

static void tell_many(Work *work, SyncOutcome outcome, size_t count, size_t carried, const char *reason)
{
    if (count > 0)
        sync_report_event(work->sync->report,
                          &(SyncEvent){SYNC_PARTITION, outcome, &work->job->to, .count = count,
                                       .carried = carried, .reason = reason});
}

static void tell_one(Work *work, SyncOutcome outcome, const Partition *source, const Partition *target,
                     bool carried, const char *reason)
{
    bool compared = source && target && sync_report_shows(work->sync->report, outcome);
    g_autoptr(json_t) new =
        compared ? partition_to_json(source, !layout_equal(source->layout, target->layout)) : NULL;
    g_autoptr(json_t) old =
        compared ? partition_to_json(target, !layout_equal(source->layout, target->layout)) : NULL;
    sync_report_event(work->sync->report,
                      &(SyncEvent){SYNC_PARTITION, outcome, &work->job->to, (source ? source : target)->name,
                                   .carried = carried, .reason = reason, .target = old, .source = new,
                                   .minor = work->told[outcome]++ >= SHOWN_PARTITIONS});
}

/* Whether the target takes a partition. One that it refuses is reported, and does not hold the others up. */
static bool is_taken(Work *work, const Partition *partition, bool *carried)
{
    SyncSide *to = &work->sync->to;
    g_autoptr(GError) why = NULL;
    *carried = false;
    if (sync_checks(work->sync) &&
        !to->catalog->ops->check_partition(to->catalog, &to->call, &work->job->to, work->job->wanted,
                                           partition, carried, &why))
        tell_one(work, SYNC_FAILED, partition, NULL, false, why->message);
    return !why;
}

static bool screen_added(const Partition *partition, void *data, GError **error)
{
    Work *work = data;
    bool carried;
    if (!is_taken(work, partition, &carried))
        return true;
    work->carried[0] += carried;
    return partition_set_add(work->plan.changes.added, partition, error);
}

/* The memory's mark of what the target has. If there is none, the partition is noted as foreign. */
static const Mark *own_mark(Work *work, const Partition *partition, bool *once_written)
{
    Mark mark = marker_mark(&work->marker, partition);
    const Mark *own = marks_find(work->noted, mark);
    if (!own)
        g_array_append_val(work->foreign, mark);
    size_t count;
    const Mark *earlier = marks_of_name(work->noted, mark.name, &count);
    *once_written = false;
    for (size_t i = 0; i < count; i++)
        *once_written |= earlier[i].record & SYNC_WROTE;
    return own;
}

static bool screen_updated(const Partition *wanted, const Partition *current, void *data, GError **error)
{
    Work *work = data;
    bool written, carried, own = own_mark(work, current, &written);
    if (work->deleting)
        return true;
    if (!own && !work->sync->settings->overwrite) {
        tell_one(work, SYNC_CONFLICT, wanted, current, false,
                 written ? "it was changed at the target (--on-conflict overwrite replaces it)"
                         : "the target has its own (--on-conflict overwrite replaces it)");
        return true;
    }
    if (!is_taken(work, wanted, &carried))
        return true;
    work->carried[1] += carried;
    if (work->sync->settings->dry_run)
        tell_one(work, SYNC_UPDATED, wanted, current, carried, NULL);
    return partition_set_add(work->plan.changes.updated, wanted, error) &&
           partition_set_add(work->plan.changes.replaced, current, error);
}

static bool screen_dropped(const Partition *current, void *data, GError **error)
{
    Work *work = data;
    const SyncSettings *settings = work->sync->settings;
    bool written, own = own_mark(work, current, &written);
    if (written && settings->delete &&(own || settings->overwrite))
        return partition_set_add(work->plan.changes.dropped, current, error);
    if (work->deleting)
        return true;
    if (!written)
        tell_one(work, SYNC_EXTRA, NULL, current, false, "only the target has it, and sync did not write it");
    else if (settings->delete)
        tell_one(work, SYNC_CONFLICT, NULL, current, false,
                 "the source has dropped it, but it was changed at the target");
    else
        work->stale++;
    return true;
}

static bool tell_deleted(const Partition *partition, void *work, GError **error)
{
    (void)error;
    tell_one(work, SYNC_DELETED, NULL, partition, false, NULL);
    return true;
}

static bool make_plan(Work *work, GError **error)
{
    SyncJob *job = work->job;
    g_auto(PartitionPlan) whole = {0};
    if (!commit_plan_partitions(job->wanted, work->wanted, work->current, true, &whole, error))
        return false;
    PartitionChanges *changes = &work->plan.changes;
    bool screens = !work->deleting && sync_checks(work->sync);
    changes->added = work->deleting ? NULL
                     : screens      ? partition_set_new(job->wanted)
                                    : partition_set_ref(whole.changes.added);
    changes->updated = partition_set_new(job->wanted);
    changes->replaced = partition_set_new(job->wanted);
    changes->dropped = partition_set_new(job->wanted);
    if ((screens && !partition_set_each(whole.changes.added, screen_added, work, error)) ||
        !partition_set_join(whole.changes.updated, whole.changes.replaced, screen_updated, work, error) ||
        !partition_set_each(whole.changes.dropped, screen_dropped, work, error))
        return false;
    if (job->pass->mode == SYNC_FULL)
        tell_many(work, SYNC_UNCHANGED, whole.unchanged, 0, NULL);
    tell_many(work, SYNC_EXTRA, work->stale, 0, "dropped at the source (--delete removes them)");

    size_t doomed = partition_set_count(changes->dropped);
    if (doomed > 0 && !sync_claim_deletion(job->pass, &job->from, doomed)) {
        g_autoptr(PartitionSet) later = g_steal_pointer(&changes->dropped);
        return !work->sync->settings->dry_run || partition_set_each(later, tell_deleted, work, error);
    }
    return true;
}

/* The marks of what the target has before the plan: sync's own, and new ones for what it finds equal to the
 * source. Where somebody has changed a partition the old marks stay, to tell that sync once wrote it. */
static bool mark_current(Work *work, GArray *marks, GError **error)
{
    marks_sort(work->foreign);
    if (work->partial)
        g_array_append_vals(marks, work->noted->data, work->noted->len);
    g_autoptr(PartitionCursor) cursor = partition_cursor_new(work->current);
    for (const Partition *partition; (partition = partition_cursor_next(cursor));) {
        Mark mark = marker_mark(&work->marker, partition);
        const Mark *own = marks_find(work->noted, mark);
        size_t count = 1;
        if (!own)
            own = marks_find(work->foreign, mark) ? marks_of_name(work->noted, mark.name, &count) : &mark;
        g_array_append_vals(marks, own, (guint)count);
    }
    return partition_cursor_finish(cursor, error);
}

/* Takes out the marks of what the plan has replaced or dropped. */
static bool settle_marks(Work *work, GArray *marks, GError **error)
{
    const PartitionChanges *changes = &work->plan.changes;
    g_autoptr(GArray) touched = marks_new();
    if (!marks_add_set(touched, changes->dropped, 0, error) ||
        !marks_add_set(touched, changes->updated, SYNC_WROTE, error))
        return false;
    if (touched->len == 0)
        return true;
    marks_sort(touched);
    guint kept = 0;
    for (guint i = 0; i < marks->len; i++) {
        Mark mark = g_array_index(marks, Mark, i);
        size_t count;
        const Mark *now = marks_of_name(touched, mark.name, &count);
        if (!now || (now->record == mark.record && (now->record & SYNC_WROTE)))
            g_array_index(marks, Mark, kept++) = mark;
    }
    return sync_memory_set_marks(work->sync->memory, &work->job->to, g_array_set_size(marks, kept), error);
}

static bool carry_out(Work *work, GError **error)
{
    SyncJob *job = work->job;
    Sync *sync = work->sync;
    const PartitionChanges *changes = &work->plan.changes;
    g_autoptr(GArray) marks = marks_new();
    if (!mark_current(work, marks, error) || !marks_add_set(marks, changes->added, SYNC_WROTE, error) ||
        !marks_add_set(marks, changes->updated, SYNC_WROTE, error))
        return false;
    g_autoptr(GArray) noted = g_steal_pointer(&work->noted);
    marks_sort(marks);
    bool same = marks->len == noted->len &&
                (!marks->len || memcmp(marks->data, noted->data, marks->len * sizeof(Mark)) == 0);
    g_clear_pointer(&noted, g_array_unref);
    if (!same && (!sync_memory_set_marks(sync->memory, &job->to, marks, error) ||
                  !sync_memory_flush(sync->memory, error)))
        return false;

    /* A table that was just written is not read back. */
    g_autoptr(Stored) table = job->outcome == SYNC_UNCHANGED
                                  ? stored_ref(job->current)
                                  : stored_new(RECORD_TABLE, job->to.object, job->wanted);
    if (!commit_partitions(sync->to.catalog, &sync->to.call, &job->to, table, &work->plan, &(Tally){0},
                           error))
        return false;
    tell_many(work, SYNC_UPDATED, partition_set_count(changes->updated), work->carried[1], NULL);
    tell_many(work, SYNC_DELETED, partition_set_count(changes->dropped), 0, NULL);
    return settle_marks(work, marks, error);
}

/* Finds the wanted partitions that the memory lacks, but no more than make them many. Sets `*lost` if the
 * memory has one that the source has not. */
static bool find_changed(Work *work, PartitionSet *changed, bool *lost, GError **error)
{
    size_t known = 0;
    g_autoptr(PartitionCursor) cursor = partition_cursor_new(work->wanted);
    for (const Partition *partition; (partition = partition_cursor_next(cursor));) {
        Mark mark = marker_mark(&work->marker, partition);
        size_t count;
        marks_of_name(work->noted, mark.name, &count);
        known += count;
        if (partition_set_count(changed) <= FEW_PARTITIONS &&
            !(count == 1 && marks_find(work->noted, mark)) && !partition_set_add(changed, partition, error))
            return false;
    }
    *lost = known < work->noted->len;
    return partition_cursor_finish(cursor, error);
}

static bool keep_asked(const Partition *asked, const Partition *found, void *set, GError **error)
{
    return !asked || !found || partition_set_add(set, found, error);
}

static bool fetch_partition(const Partition *partition, void *data, GError **error)
{
    Work *work = data;
    SyncSide *to = &work->sync->to;
    PartitionQuery query = {.prefix = partition->values, .prefix_count = partition->value_count};
    g_autoptr(PartitionSet) asked = partition_set_new_like(work->wanted);
    g_autoptr(PartitionSet) found =
        catalog_partitions(to->catalog, &to->call, &work->job->to, work->job->current, &query, error);
    return found && partition_set_add(asked, partition, error) &&
           partition_set_join(asked, found, keep_asked, work->current, error);
}

/* Leaves `current` NULL if there is nothing to do. */
static bool read_target(Work *work, GError **error)
{
    SyncJob *job = work->job;
    SyncSide *to = &work->sync->to;
    if (job->outcome == SYNC_CREATED) {
        work->current = partition_set_new(job->wanted);
        return true;
    }
    g_autoptr(PartitionSet) changed = partition_set_new(job->wanted);
    if (job->pass->mode == SYNC_QUICK) {
        bool lost;
        if (!find_changed(work, changed, &lost, error))
            return false;
        lost = lost && work->sync->settings->delete;
        if (!lost && partition_set_count(changed) == 0)
            return true;
        work->partial =
            !lost && partition_set_count(changed) <= FEW_PARTITIONS && work->noted->len > LARGE_TABLE;
    }
    if (job->trusted) {
        if (!catalog_get(to->catalog, &to->call, &job->to, &job->current, error))
            return false;
        if (!sync_job_is_in_step(job))
            return error_fail(error, ESTALE, "its table was changed at the target");
    }
    if (!work->partial)
        return (work->current =
                    catalog_partitions(to->catalog, &to->call, &job->to, job->current, NULL, error)) != NULL;
    partition_set_unref(work->wanted);
    work->wanted = g_steal_pointer(&changed);
    work->current = partition_set_new(job->wanted);
    return partition_set_each(work->wanted, fetch_partition, work, error);
}

bool sync_partitions(SyncJob *job, GError **error)
{
    if (!json_object_get(job->wanted, "partitionKeys"))
        return true;
    Sync *sync = job->pass->sync;
    g_auto(Work) work = {job, sync, job->pass->mode == SYNC_DELETING, .foreign = marks_new()};
    g_autoptr(PartitionSet) original =
        catalog_partitions(sync->from.catalog, &sync->from.call, &job->from, job->original, NULL, error);
    if (!original)
        return error_prefix(error, "cannot read them at the source: ");
    if (!sync_places_add_partitions(sync->places, original, error) ||
        !(work.wanted = location_maps_partitions(sync->rules->locations, original, error)))
        return false;
    g_clear_pointer(&original, partition_set_unref);
    if (!(work.noted = sync_memory_marks(sync->memory, &job->to, error)) || !read_target(&work, error))
        return false;
    if (!work.current)
        return true;
    if (!make_plan(&work, error) || (!sync->settings->dry_run && !carry_out(&work, error)))
        return false;
    tell_many(&work, SYNC_CREATED, partition_set_count(work.plan.changes.added), work.carried[0], NULL);
    return true;
}

bool sync_count_partitions(SyncJob *job, size_t *count, size_t *foreign, GError **error)
{
    Sync *sync = job->pass->sync;
    g_autoptr(PartitionSet) current =
        catalog_partitions(sync->to.catalog, &sync->to.call, &job->to, job->current, NULL, error);
    g_autoptr(GArray) noted = current ? sync_memory_marks(sync->memory, &job->to, error) : NULL;
    if (!noted)
        return false;
    *count = partition_set_count(current);
    g_auto(Marker) marker = {0};
    g_autoptr(PartitionCursor) cursor = partition_cursor_new(current);
    for (const Partition *partition; (partition = partition_cursor_next(cursor));) {
        const Mark *own = marks_find(noted, marker_mark(&marker, partition));
        *foreign += !own || !(own->record & SYNC_WROTE);
    }
    return partition_cursor_finish(cursor, error);
}
