#include "fs/core/sequence.h"
#include "fs/core/sync_engine.h"

/* The memory and the report know a sequence as a database of its name. */
typedef struct Copy {
    Sync *sync;
    Sequences *from, *to;
    GPtrArray *sources, *targets; /* sorted names */
    GPtrArray *doomed;
} Copy;

static void copy_release(Copy *copy)
{
    sequences_free(copy->from);
    sequences_free(copy->to);
    g_clear_pointer(&copy->sources, g_ptr_array_unref);
    g_clear_pointer(&copy->targets, g_ptr_array_unref);
    g_ptr_array_unref(copy->doomed);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Copy, copy_release)

static bool is_among(const GPtrArray *sorted, const char *name)
{
    return sorted->len > 0 && bsearch(&name, sorted->pdata, sorted->len, sizeof name, name_compare_indirect);
}

static void tell(Copy *copy, const Name *name, SyncOutcome outcome, const char *reason)
{
    sync_report_event(copy->sync->report, &(SyncEvent){SYNC_SEQUENCE, outcome, name, .reason = reason});
}

static json_t *describe(const Position *position)
{
    return json_pack("{sI sI}", "lo", (json_int_t)position->lo, "next", (json_int_t)position->next);
}

static Fingerprint fingerprint_position(const Position *position)
{
    g_autoptr(json_t) record = describe(position);
    return fingerprint_record(record);
}

/* Moving a sequence forward is always safe, so a conflict is only one that is ahead and cannot go back. */
static bool copy_sequence(Copy *copy, const Name *name, GError **error)
{
    Sync *sync = copy->sync;
    bool existed = is_among(copy->targets, name->database), differs;
    Position source, before = {0}, after;
    SyncNote note;
    if (!sync_memory_get(sync->memory, name, &note, error) ||
        (existed && !sequences_get(copy->to, &sync->to.call, name->database, &before, error)) ||
        !sequences_copy(copy->from, copy->to, &sync->to.call, name->database, sync->settings->dry_run,
                        &differs, error) ||
        !sequences_get(copy->from, &sync->from.call, name->database, &source, error))
        return false;
    bool own = sync_note_match(note, fingerprint_position(&before));
    SyncEvent event = {SYNC_SEQUENCE,
                       !differs  ? SYNC_UNCHANGED
                       : existed ? SYNC_UPDATED
                                 : SYNC_CREATED,
                       .name = name};
    if (!differs && !own && before.next > source.next && !sync->settings->overwrite) {
        event.outcome = SYNC_CONFLICT;
        event.reason =
            "the target is ahead, so the source would issue its ids again (draw from one side only)";
    }
    g_autoptr(json_t) old = existed ? describe(&before) : NULL;
    g_autoptr(json_t) new = describe(&source);
    event.target = old;
    event.source = new;
    sync_report_event(sync->report, &event);
    if (!differs || sync->settings->dry_run)
        return true;
    /* One from which somebody else has drawn is never sync's to delete. */
    Fingerprint wrote = !existed || (own && (note.now & SYNC_WROTE)) ? SYNC_WROTE : 0;
    return sequences_get(copy->to, &sync->to.call, name->database, &after, error) &&
           sync_memory_set(sync->memory, name, (SyncNote){fingerprint_position(&after) | wrote, 0}, error);
}

static bool judge_extra(Copy *copy, const Name *name, GError **error)
{
    Sync *sync = copy->sync;
    SyncNote note;
    Position position;
    if (!sync_memory_get(sync->memory, name, &note, error) ||
        !sequences_get(copy->to, &sync->to.call, name->database, &position, error))
        return false;
    if (!(note.now & SYNC_WROTE))
        tell(copy, name, SYNC_EXTRA, "only the target has it, and sync did not write it");
    else if (!sync->settings->delete)
        tell(copy, name, SYNC_EXTRA, "the source has dropped it (--delete removes it)");
    else if (!sync_note_match(note, fingerprint_position(&position)) && !sync->settings->overwrite)
        tell(copy, name, SYNC_CONFLICT, "the source has dropped it, but ids were drawn at the target");
    else
        g_ptr_array_add(copy->doomed, (char *)name->database);
    return true;
}

static bool delete_sequence(Copy *copy, const Name *name, GError **error)
{
    Sync *sync = copy->sync;
    if (!sync->settings->dry_run && (!sequences_remove(copy->to, &sync->to.call, name->database, error) ||
                                     !sync_memory_set(sync->memory, name, (SyncNote){0}, error)))
        return false;
    tell(copy, name, SYNC_DELETED, NULL);
    return true;
}

typedef bool (*SequenceStep)(Copy *copy, const Name *name, GError **error);

/* Takes a step for each selected one of `names` that is not among `except`. */
static bool for_each(Copy *copy, const GPtrArray *names, const GPtrArray *except, SequenceStep step,
                     GError **error)
{
    for (guint i = 0; i < names->len; i++) {
        Name name = name_database(names->pdata[i]);
        g_autoptr(GError) why = NULL;
        if (!(except && is_among(except, name.database)) &&
            sync_filter_takes_sequence(copy->sync->settings->filter, name.database) &&
            !step(copy, &name, &why) && !error_is(why, EINTR))
            tell(copy, &name, SYNC_FAILED, why->message);
        if (!call_check(&copy->sync->to.call, error))
            return false;
    }
    return true;
}

bool sync_sequences(Sync *sync, GError **error)
{
    g_auto(Copy) copy = {sync, sequences_new(sync->from.source), sequences_new(sync->to.source),
                         .doomed = g_ptr_array_new()};
    g_autoptr(GPtrArray) databases = g_ptr_array_new();
    if (!sync_filter_check_databases(sync->settings->filter, databases, NULL))
        return error_fail(error, EINVAL, "sequences have no databases (use --include)");
    if (!(copy.sources = sequences_list(copy.from, &sync->from.call, error)) ||
        !(copy.targets = sequences_list(copy.to, &sync->to.call, error)) ||
        !for_each(&copy, copy.sources, NULL, copy_sequence, error) ||
        !for_each(&copy, copy.targets, copy.sources, judge_extra, error))
        return false;
    g_autoptr(GError) refusal = NULL;
    if (copy.doomed->len == 0 ||
        sync_allow_deletions(sync, copy.doomed->len, copy.sources->len == 0, &refusal))
        return for_each(&copy, copy.doomed, NULL, delete_sequence, error);
    sync_report_trouble(sync->report, refusal);
    return true;
}
