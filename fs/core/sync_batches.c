#include "fs/core/sync_engine.h"

#include <string.h>

/* So many batches are read ahead of the one in hand, so that no thread waits at the border between two. */
enum { READ_AHEAD = 2 };

typedef struct Batch {
    const SyncList *list;
    guint first, count; /* of the list's items */
    size_t start;       /* how many jobs the earlier batches have */
    gsize loaded;       /* for g_once */
    gint open;          /* jobs that have not finished; atomic */
    char *database;     /* at the target */
    char **targets;
    SyncJob *jobs;
} Batch;

typedef struct Work {
    SyncPass *pass;
    GArray *batches;
} Work;

static void job_release(SyncJob *job)
{
    g_clear_pointer(&job->original, stored_unref);
    g_clear_pointer(&job->current, stored_unref);
    g_clear_pointer(&job->wanted, json_decref);
    g_clear_error(&job->failure);
}

static void batch_clear(void *data)
{
    Batch *batch = data;
    for (guint i = 0; batch->jobs && i < batch->count; i++)
        job_release(&batch->jobs[i]);
    g_clear_pointer(&batch->jobs, g_free);
    g_clear_pointer(&batch->targets, g_strfreev);
    g_clear_pointer(&batch->database, g_free);
}

static bool needs_read(const SyncJob *job, bool target)
{
    if (job->failure)
        return false;
    if (!target)
        return job->item->at_source;
    /* What only the target has is left as it is, unseen, unless it may have to be deleted. */
    return job->item->at_target && !job->trusted &&
           (job->item->at_source || (job->note.now && job->pass->sync->settings->delete));
}

static void read_side(Sync *sync, Batch *batch, bool target)
{
    const char *names[CATALOG_READ_BATCH + 1];
    SyncJob *jobs[CATALOG_READ_BATCH];
    size_t count = 0;
    for (SyncJob *job = batch->jobs; job < batch->jobs + batch->count; job++)
        if (needs_read(job, target)) {
            jobs[count] = job;
            names[count++] = name_own(target ? &job->to : &job->from);
        }
    if (count == 0)
        return;
    names[count] = NULL;

    SyncSide *side = target ? &sync->to : &sync->from;
    g_autoptr(GPtrArray) found = stored_array_new();
    g_autoptr(GError) error = NULL;
    if (!side->catalog->ops->read(side->catalog, &side->call, batch->list->kind,
                                  target ? batch->database : batch->list->database, names, found, &error))
        g_prefix_error(&error, "cannot read it at the %s: ", target ? "target" : "source");
    for (size_t i = 0; i < count; i++) {
        Stored *stored = NULL;
        for (guint n = 0; !error && !stored && n < found->len; n++) {
            Stored *candidate = found->pdata[(i + n) % found->len]; /* they mostly come in order */
            stored = g_str_equal(candidate->name, names[i]) ? stored_ref(candidate) : NULL;
        }
        *(target ? &jobs[i]->current : &jobs[i]->original) = stored;
        if (error)
            jobs[i]->failure = g_error_copy(error);
        else if (!stored)
            *(target ? &jobs[i]->item->at_target : &jobs[i]->item->at_source) = false;
        else if (stored->broken)
            error_set(&jobs[i]->failure, EIO, "cannot read it at the %s: %s", target ? "target" : "source",
                      stored->broken->message);
    }
}

static void load(SyncPass *pass, Batch *batch)
{
    Sync *sync = pass->sync;
    const SyncList *list = batch->list;
    batch->database = list->database ? sync_target_name(sync, RECORD_DATABASE, list->database) : NULL;
    batch->targets = g_new0(char *, batch->count + 1);
    batch->jobs = g_new0(SyncJob, batch->count);
    for (guint i = 0; i < batch->count; i++) {
        SyncItem *item = &g_array_index(list->items, SyncItem, batch->first + i);
        char *target = batch->targets[i] = sync_target_name(sync, list->kind, item->name);
        batch->jobs[i] = (SyncJob){
            .pass = pass,
            .item = item,
            .from =
                list->database ? (Name){list->kind, list->database, item->name} : name_database(item->name),
            .to = list->database ? (Name){list->kind, batch->database, target} : name_database(target),
        };
    }
    read_side(sync, batch, false);
    for (guint i = 0; i < batch->count; i++)
        sync_job_prepare(&batch->jobs[i]);
    read_side(sync, batch, true);
    for (guint i = 0; i < batch->count; i++)
        sync_job_decide(&batch->jobs[i]);

    g_autoptr(GError) error = NULL;
    sync_memory_flush(sync->memory, &error);
    for (guint i = 0; error && i < batch->count; i++)
        if (!batch->jobs[i].failure)
            batch->jobs[i].failure = g_error_copy(error);
}

static void load_once(SyncPass *pass, Batch *batch)
{
    if (g_once_init_enter(&batch->loaded)) {
        load(pass, batch);
        g_once_init_leave(&batch->loaded, 1);
    }
}

static int compare_position(const void *position, const void *element)
{
    const Batch *batch = element;
    size_t index = *(const size_t *)position;
    return index < batch->start ? -1 : index >= batch->start + batch->count;
}

static bool run_job(const Call *call, size_t index, void *data, GError **error)
{
    Work *work = data;
    Batch *batches = (Batch *)work->batches->data;
    Batch *batch = bsearch(&index, batches, work->batches->len, sizeof *batch, compare_position);
    size_t position = index - batch->start;
    load_once(work->pass, batch);
    SyncJob *job = &batch->jobs[position];
    sync_job_finish(job);
    job_release(job);
    if (batch->list->kind == RECORD_TABLE)
        sync_report_advance(work->pass->sync->report);
    if (g_atomic_int_dec_and_test(&batch->open))
        batch_clear(batch);
    if (position < READ_AHEAD && batch + position + 1 < batches + work->batches->len)
        load_once(work->pass, batch + position + 1);
    return call_check(call, error);
}

bool sync_lists(SyncPass *pass, SyncList *const *lists, size_t count, GError **error)
{
    g_autoptr(GArray) batches = g_array_new(false, false, sizeof(Batch));
    g_array_set_clear_func(batches, batch_clear);
    size_t jobs = 0;
    for (size_t i = 0; i < count; i++)
        for (guint first = 0; first < lists[i]->items->len; first += CATALOG_READ_BATCH) {
            guint size = MIN(lists[i]->items->len - first, (guint)CATALOG_READ_BATCH);
            g_array_append_vals(batches, &(Batch){lists[i], first, size, jobs, .open = (gint)size}, 1);
            jobs += size;
        }
    return call_parallel(&pass->sync->from.call, jobs, pass->sync->width, run_job, &(Work){pass, batches},
                         error);
}
