#include "fs/core/commit.h"
#include "fs/core/sync_engine.h"

void sync_fail(SyncPass *pass, SyncKind kind, const Name *from, const Name *to, const GError *error)
{
    Sync *sync = pass->sync;
    if (error_is(error, EINTR))
        return;
    if (sync->settings->watch)
        sync_scope_add(sync->failed, from, true);
    sync_report_event(sync->report, &(SyncEvent){kind, SYNC_FAILED, to, .reason = error->message});
}

bool sync_claim_deletion(SyncPass *pass, const Name *from, size_t count)
{
    gsize total = (gsize)g_atomic_pointer_add(&pass->deletions, count) + count;
    if (pass->mode != SYNC_DELETING) {
        sync_scope_add(pass->doomed, from, false);
        return false;
    }
    /* The source may have lost more since they were counted. */
    g_autoptr(GError) refusal = NULL;
    if (!sync_allow_deletions(pass->sync, total, false, &refusal))
        sync_report_trouble(pass->sync->report, refusal);
    return !refusal;
}

bool sync_checks(const Sync *sync)
{
    const Catalog *target = sync->to.catalog;
    return target->ops->check && (sync->settings->dry_run || target->traits.limits);
}

static Fingerprint fingerprint_of(const Sync *sync, const json_t *record)
{
    g_autoptr(json_t) comparable = sync_comparable(sync, record);
    return fingerprint_record(comparable);
}

bool sync_job_is_in_step(const SyncJob *job)
{
    g_autoptr(json_t) current = sync_comparable(job->pass->sync, job->current ? job->current->record : NULL);
    g_autoptr(json_t) wanted = sync_comparable(job->pass->sync, job->wanted);
    return json_same(current, wanted);
}

void sync_job_prepare(SyncJob *job)
{
    Sync *sync = job->pass->sync;
    if (!job->failure && job->item->clashes)
        error_set(&job->failure, EEXIST,
                  "the source has both '%s' and another name that the target folds to this one",
                  job->item->name);
    if (job->failure ||
        (job->item->at_target && !sync_memory_get(sync->memory, &job->to, &job->note, &job->failure)) ||
        !job->original)
        return;
    sync_places_add_record(sync->places, job->from.kind, job->original->record);
    job->wanted = rewrite_record(sync->rules, &sync->rules->forward, job->from.kind, job->original->record,
                                 &job->failure);
    job->fingerprint = fingerprint_of(sync, job->wanted);
    job->trusted = job->pass->mode == SYNC_QUICK && job->wanted && !job->note.next &&
                   sync_note_match(job->note, job->fingerprint);
}

/* The note's fingerprint of what the target has; 0 if that is somebody else's work. */
static Fingerprint own_state(const SyncJob *job)
{
    return job->current ? sync_note_match(job->note, fingerprint_of(job->pass->sync, job->current->record))
                        : 0;
}

static void remember(SyncJob *job, SyncNote note)
{
    if (note.now != job->note.now || note.next != job->note.next)
        sync_memory_set(job->pass->sync->memory, &job->to, note, &job->failure);
    job->note = note;
}

static void decide_unwanted(SyncJob *job)
{
    const SyncSettings *settings = job->pass->sync->settings;
    bool written = (job->note.now | job->note.next) & SYNC_WROTE;
    job->outcome = SYNC_EXTRA;
    job->absent = !job->item->at_target;
    if (job->absent)
        remember(job, (SyncNote){0});
    else if (written && settings->delete)
        job->outcome = own_state(job) || settings->overwrite ? SYNC_DELETED : SYNC_CONFLICT;
}

void sync_job_decide(SyncJob *job)
{
    job->outcome = SYNC_UNCHANGED;
    if (job->failure || job->trusted)
        return;
    if (!job->wanted) {
        decide_unwanted(job);
        return;
    }
    if (job->pass->mode == SYNC_DELETING)
        return;
    if (!job->current) {
        job->outcome = SYNC_CREATED;
        remember(job, (SyncNote){job->fingerprint | SYNC_WROTE, 0});
    } else if (sync_job_is_in_step(job)) {
        Fingerprint known = sync_note_match(job->note, job->fingerprint);
        remember(job, (SyncNote){known ? known : job->fingerprint, 0});
    } else {
        /* A database that only `mkdir` made has nothing to lose. */
        Fingerprint own = own_state(job);
        bool free =
            own || job->pass->sync->settings->overwrite || json_object_size(job->current->record) == 0;
        job->outcome = free ? SYNC_UPDATED : SYNC_CONFLICT;
        if (free)
            remember(job, (SyncNote){own ? own : job->note.now, job->fingerprint | SYNC_WROTE});
    }
}

static void tell(const SyncJob *job, SyncEvent event)
{
    event.name = &job->to;
    sync_report_event(job->pass->sync->report, &event);
}

static bool write_record(SyncJob *job, GError **error)
{
    Sync *sync = job->pass->sync;
    SyncSide *to = &sync->to;
    bool carried = false;
    if (sync_checks(sync) && !to->catalog->ops->check(to->catalog, &to->call, &job->to, job->wanted,
                                                      job->current, &carried, error))
        return false;
    if (!sync->settings->dry_run &&
        !commit_record(to->catalog, &to->call, &job->to, job->wanted, job->current, &(Tally){0}, error))
        return false;
    tell(job, (SyncEvent){(SyncKind)job->to.kind, job->outcome, .carried = carried,
                          .target = job->current ? job->current->record : NULL, .source = job->wanted});
    return !job->note.next || sync_memory_set(sync->memory, &job->to, (SyncNote){job->note.next, 0}, error);
}

static bool delete_object(SyncJob *job, GError **error)
{
    Sync *sync = job->pass->sync;
    size_t partitions = 0, foreign = 0;
    bool foreign_rows = false;
    if (job->to.kind == RECORD_TABLE && (!sync_count_partitions(job, &partitions, &foreign, error) ||
                                         !sync_has_foreign_rows(job, &foreign_rows, error)))
        return false;
    if ((foreign > 0 || foreign_rows) && !sync->settings->overwrite) {
        g_autofree char *reason =
            foreign_rows
                ? g_strdup("the source has dropped it, but its rows were changed at the target")
                : g_strdup_printf("the source has dropped it, but sync did not write %zu of its partitions",
                                  foreign);
        tell(job, (SyncEvent){SYNC_TABLE, SYNC_CONFLICT, .reason = reason});
        return true;
    }
    job->item->gone = true;
    if (job->to.kind == RECORD_DATABASE)
        return true;
    if (sync_claim_deletion(job->pass, &job->from, 1 + partitions)) {
        if (!sync->to.catalog->ops->drop(sync->to.catalog, &sync->to.call, &job->to, error) ||
            !sync_memory_set(sync->memory, &job->to, (SyncNote){0}, error))
            return false;
    } else if (!sync->settings->dry_run) {
        return true;
    }
    tell(job, (SyncEvent){(SyncKind)job->to.kind, .outcome = SYNC_DELETED});
    if (partitions > 0)
        tell(job, (SyncEvent){SYNC_PARTITION, SYNC_DELETED, .count = partitions});
    return true;
}

static void leave_extra(SyncJob *job)
{
    bool noted = job->note.now || job->note.next, written = (job->note.now | job->note.next) & SYNC_WROTE;
    /* A database that sync never met is none of its business. In one that it did, tables may have to go. */
    if (job->to.kind == RECORD_DATABASE)
        job->item->gone = noted;
    else if (job->pass->mode != SYNC_DELETING)
        tell(job, (SyncEvent){(SyncKind)job->to.kind, SYNC_EXTRA,
                              .reason = written ? "the source has dropped it (--delete removes it)"
                                                : "only the target has it, and sync did not write it"});
}

static void leave_conflict(SyncJob *job)
{
    const char *reason = !job->wanted ? "the source has dropped it, but it was changed at the target"
                         : job->note.now
                             ? "it was changed at the target (--on-conflict overwrite replaces it)"
                             : "the target has its own (--on-conflict overwrite replaces it)";
    if (!job->wanted && job->to.kind == RECORD_DATABASE)
        job->item->gone = true;
    if (job->pass->mode != SYNC_DELETING)
        tell(job, (SyncEvent){(SyncKind)job->to.kind, SYNC_CONFLICT, .reason = reason,
                              .target = job->current->record, .source = job->wanted});
}

/* All that follows a table's record, once that is in step. */
static void sync_contents(SyncJob *job)
{
    g_autoptr(GError) error = NULL;
    if (!sync_partitions(job, &error))
        sync_fail(job->pass, SYNC_PARTITION, &job->from, &job->to, error);
    else if (!sync_rows(job, &error))
        sync_fail(job->pass, SYNC_ROW, &job->from, &job->to, error);
}

void sync_job_finish(SyncJob *job)
{
    SyncItem *item = job->item;
    bool plan = job->pass->sync->settings->dry_run;
    item->exists = item->at_target && (job->current || job->trusted || !job->wanted);
    if (job->absent)
        return;
    if (job->failure) {
        item->exists = item->at_target;
    } else if (job->outcome == SYNC_CREATED || job->outcome == SYNC_UPDATED) {
        bool written = write_record(job, &job->failure);
        item->created = job->outcome == SYNC_CREATED && (written || plan);
        item->exists |= item->created;
    } else if (job->outcome == SYNC_DELETED) {
        item->deletable = true;
        delete_object(job, &job->failure);
    } else if (job->outcome == SYNC_EXTRA) {
        leave_extra(job);
    } else if (job->outcome == SYNC_CONFLICT) {
        leave_conflict(job);
    } else if (job->pass->mode == SYNC_FULL) {
        tell(job, (SyncEvent){(SyncKind)job->to.kind, .outcome = SYNC_UNCHANGED});
    }
    if (job->failure) {
        if (job->to.kind == RECORD_DATABASE && !item->exists)
            g_prefix_error(&job->failure, "none of its tables is copied: ");
        sync_fail(job->pass, (SyncKind)job->to.kind, &job->from, &job->to, job->failure);
    }
    /* A plan goes on past a refusal, to show all that stands in the way. */
    bool in_step = job->wanted && item->exists && job->outcome != SYNC_CONFLICT &&
                   (!job->failure || (plan && job->outcome == SYNC_CREATED));
    if (job->to.kind == RECORD_TABLE && in_step)
        sync_contents(job);
}
