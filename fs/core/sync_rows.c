#include "fs/core/rows_copy.h"
#include "fs/core/rows_digest.h"
#include "fs/core/sync_engine.h"

enum { PARTS_AT_ONCE = 4 };

/* The note's `next` while rows are being written: whatever the target then has is sync's own. */
static const Fingerprint writing = SYNC_WROTE;

json_t *sync_comparable(const Sync *sync, const json_t *record)
{
    return sync->to.catalog->traits.rows && record ? rows_without_sample(record)
                                                   : json_incref((json_t *)record);
}

/* Stores the fingerprint of the rows at the target, or 0 if it has none. */
static bool fingerprint_target(SyncJob *job, Fingerprint *fingerprint, GError **error)
{
    SyncSide *to = &job->pass->sync->to;
    g_autoptr(RowTable) table =
        row_finder_open(to->rows, &to->call, &job->to, job->current, NULL, true, error);
    RowDigest digest = {0};
    if (!table || !table->ops->scan(table, &to->call, NULL, row_digest_add, &digest, error))
        return false;
    g_autoptr(json_t) numbers =
        json_pack("[III]", (json_int_t)digest.rows, (json_int_t)digest.low, (json_int_t)digest.high);
    *fingerprint = digest.rows ? fingerprint_record(numbers) : 0;
    return true;
}

/* Stores whether the target has no rows but those that sync left there. */
static bool judge_target(SyncJob *job, SyncNote *note, Fingerprint *state, bool *own, GError **error)
{
    if (!sync_memory_get_rows(job->pass->sync->memory, &job->to, note, error) ||
        !fingerprint_target(job, state, error))
        return false;
    *own = !*state || note->next == writing || sync_note_match(*note, *state);
    return true;
}

bool sync_has_foreign_rows(SyncJob *job, bool *foreign, GError **error)
{
    SyncNote note;
    Fingerprint state;
    bool own;
    if (!row_finder_owns(job->pass->sync->to.rows, job->current->record))
        return true;
    if (!judge_target(job, &note, &state, &own, error))
        return false;
    *foreign = !own;
    return true;
}

static bool wants_rows(const SyncJob *job)
{
    const Sync *sync = job->pass->sync;
    const json_t *table = job->original->record;
    /* Rows that were asked for and cannot be reached are a failure, and so are tried. */
    bool asked = sync->settings->rows && !json_object_get(table, "viewOriginalText");
    return job->pass->mode != SYNC_DELETING &&
           (asked || row_finder_owns(sync->from.rows, table) ||
            (row_finder_owns(sync->to.rows, job->wanted) && row_finder_reaches(sync->from.rows, table)));
}

/* Reads the target's table, unless that is at hand as it is now. */
static bool refresh_target(SyncJob *job, GError **error)
{
    SyncSide *to = &job->pass->sync->to;
    if (job->current && (job->outcome == SYNC_UNCHANGED || job->pass->sync->settings->dry_run))
        return true;
    g_clear_pointer(&job->current, stored_unref);
    return catalog_get(to->catalog, &to->call, &job->to, &job->current, error) &&
           (job->current || error_fail(error, ESTALE, "its table was dropped at the target"));
}

static bool note_rows(SyncJob *job, SyncNote note, GError **error)
{
    SyncMemory *memory = job->pass->sync->memory;
    return sync_memory_set_rows(memory, &job->to, note, error) && sync_memory_flush(memory, error);
}

/* Mirroring an empty table would erase the copy. */
static bool may_mirror(SyncJob *job, bool *mirror, GError **error)
{
    SyncSide *from = &job->pass->sync->from;
    g_autoptr(RowTable) table =
        row_finder_open(from->rows, &from->call, &job->from, job->original, NULL, true, error);
    return table && row_table_has_rows(table, &from->call, mirror, error);
}

bool sync_rows(SyncJob *job, GError **error)
{
    Sync *sync = job->pass->sync;
    const SyncSettings *settings = sync->settings;
    if (!wants_rows(job))
        return true;
    if (settings->dry_run && job->outcome == SYNC_CREATED)
        return row_finder_reaches(sync->to.rows, job->wanted) ||
               error_fail(error, ENOTSUP, "the target has no place for them");
    SyncNote note;
    Fingerprint state;
    bool own;
    RowsCopy copy = {.width = PARTS_AT_ONCE};
    if (!refresh_target(job, error) || !judge_target(job, &note, &state, &own, error) ||
        (settings->delete &&state && !may_mirror(job, &copy.mirror, error)))
        return false;
    if (settings->delete &&state && !copy.mirror)
        return sync_allow_deletions(sync, 0, true, error);

    copy.dry_run = settings->dry_run || !(own || settings->overwrite);
    RowsEnd from = {sync->from.rows, job->from, job->original}, to = {sync->to.rows, job->to, job->current};
    if ((!copy.dry_run && !note_rows(job, (SyncNote){note.now, writing}, error)) ||
        !rows_copy(&sync->to.call, &from, &to, &copy, error))
        return false;
    if (!copy.unchanged && !own && !settings->overwrite) {
        sync_report_event(
            sync->report,
            &(SyncEvent){
                SYNC_TABLE, SYNC_CONFLICT, &job->to,
                .reason = "its rows were changed at the target (--on-conflict overwrite writes over them)"});
        return true;
    }
    if (copy.rows > 0)
        sync_report_event(sync->report, &(SyncEvent){SYNC_ROW, state ? SYNC_UPDATED : SYNC_CREATED, &job->to,
                                                     .count = copy.rows});
    return settings->dry_run || ((copy.unchanged || fingerprint_target(job, &state, error)) &&
                                 note_rows(job, (SyncNote){state, 0}, error));
}
