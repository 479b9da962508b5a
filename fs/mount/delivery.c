#include "fs/mount/delivery.h"

#include "fs/mount/path.h"

#include <string.h>

void delivery_rewind(Delivery *delivery)
{
    if (delivery->intake)
        delivery->intake->ops->free(delivery->intake);
    delivery->intake = NULL;
    delivery->begun = delivery->waiting = false;
    delivery->fed = delivery->append ? delivery->spooled : 0;
}

void delivery_release(Delivery *delivery)
{
    delivery_rewind(delivery);
}

static bool must_wait(const Delivery *delivery, Request *request, bool *wait, GError **error)
{
    g_auto(Path) path = path_split(delivery->path);
    *wait = false;
    return !delivery->kind->must_wait ||
           delivery->kind->must_wait(request->mount->view, &request->call, &path, wait, error);
}

static bool begin(Delivery *delivery, Request *request, const Intake *definition, GError **error)
{
    if (delivery->begun)
        return true;
    if (!definition && !must_wait(delivery, request, &delivery->waiting, error))
        return false;
    if (!delivery->waiting || delivery->kind->checks_while_waiting) {
        Fingerprint read;
        bool was_read = !delivery->append &&
                        readers_find(request->mount->readers, &delivery->writer, delivery->path, &read);
        Writing writing = {.append = delivery->append,
                           .based_on = was_read ? &read : NULL,
                           .definition = definition,
                           .waiting = delivery->waiting};
        g_auto(Path) path = path_split(delivery->path);
        if (!(delivery->intake =
                  delivery->kind->begin(request->mount->view, &request->call, &path, &writing, error)))
            return false;
    }
    delivery->begun = true;
    return true;
}

bool delivery_feed(Delivery *delivery, Request *request, guint64 offset, const char *bytes, size_t length,
                   GError **error)
{
    if (offset != delivery->fed)
        return true;
    if (!begin(delivery, request, NULL, error))
        return false;
    delivery->fed += length;
    return !delivery->intake ||
           delivery->intake->ops->feed(delivery->intake, &request->call, bytes, length, error);
}

typedef struct Feeding {
    Delivery *delivery;
    Request *request;
} Feeding;

static bool feed_piece(const char *bytes, size_t length, void *data, GError **error)
{
    Feeding *feeding = data;
    return delivery_feed(feeding->delivery, feeding->request, feeding->delivery->fed, bytes, length, error);
}

static bool check(Delivery *delivery, Request *request, const Draft *draft, const Intake *definition,
                  GError **error)
{
    if (delivery->kind->lazy && delivery->mtime && !draft_fingerprint(draft, &delivery->written, error))
        return false;
    return begin(delivery, request, definition, error) &&
           (!delivery->intake ||
            (draft_each(draft, delivery->fed, feed_piece, &(Feeding){delivery, request}, error) &&
             delivery->intake->ops->finish(delivery->intake, &request->call, error)));
}

/* The index must learn of a change when it happens, or `-u` would take the file for newer than it is. */
static void note_version(const Delivery *delivery, Request *request, Content *rendered)
{
    Mount *mount = request->mount;
    const Kind *kind = delivery->kind;
    Fingerprint version;
    g_autoptr(Content) content = NULL;
    if (rendered && content_fingerprint(rendered, &request->call, &version, NULL)) {
        content = content_ref(rendered);
        versions_put(mount->versions, delivery->path, content);
    } else if (!delivery->append && kind->render && !kind->lazy && (delivery->mtime || !kind->must_wait)) {
        content = versions_get(mount->versions, &request->call, delivery->path, kind, &version, NULL);
    }
    if (content && delivery->mtime)
        mtimes_set_file(mount->mtimes, delivery->path, &version, delivery->mtime);
    else if (content)
        mtimes_of_file(mount->mtimes, delivery->path, &version);
    else if (delivery->written.size > 0 && delivery->mtime) /* in case it reads back as it was written */
        mtimes_set_file(mount->mtimes, delivery->path, &delivery->written, delivery->mtime);
    if (readers_find(mount->readers, &delivery->writer, delivery->path, &(Fingerprint){0}))
        readers_note(mount->readers, &delivery->writer, delivery->path, content ? &version : NULL);
}

static bool store(Delivery *delivery, Request *request, bool last, GError **error)
{
    Mount *mount = request->mount;
    g_autoptr(Content) result = content_new();
    Commit commit = {.last = last, .result = result};
    bool stored = delivery->intake->ops->commit(delivery->intake, &request->call, &commit, error);
    report_writes(mount->report, commit.writes);
    g_autofree char *folder = path_parent(delivery->path);
    if (commit.writes > 0)
        mount_note_change(mount, delivery->path);
    else
        mount_forget(mount, folder);
    hiding_end(mount->hiding, delivery->path);
    if (!stored)
        return false;
    content_end(result, NULL);
    note_version(delivery, request, commit.rendered ? result : NULL);
    return true;
}

/* A spooled file that fails leaves the spool, so that it neither blocks its table nor looks copied. */
static bool fail_spooled(Mount *mount, const char *path, GError **error)
{
    spool_remove(mount->spool, path);
    return error_prefix(error, "%s, which waited for this definition: ", path);
}

static bool check_spooled(Delivery *delivery, Request *request, const char *path, const Intake *definition,
                          GError **error)
{
    Spooled spooled = {0};
    spool_find(request->mount->spool, path, &spooled);
    *delivery = (Delivery){.path = path,
                           .kind = mount_classify(request->mount, path, false),
                           .append = spooled.append,
                           .mtime = spooled.mtime};
    if (!delivery->kind)
        return error_fail(error, EINVAL, "no file has this name");
    g_autoptr(Draft) draft = spool_load(request->mount->spool, path, error);
    return draft && check(delivery, request, draft, definition, error);
}

/* Commits the spooled files within a folder whose definitions are there now. */
static bool drain(Request *request, const char *folder, bool keep_failed, GError **error)
{
    Mount *mount = request->mount;
    g_autoptr(GPtrArray) paths = spool_list(mount->spool, folder);
    for (guint i = 0; i < paths->len; i++) {
        g_auto(Delivery) spooled = {.path = paths->pdata[i],
                                    .kind = mount_classify(mount, paths->pdata[i], false)};
        bool wait = true;
        if (spooled.kind && !must_wait(&spooled, request, &wait, error))
            return false;
        if (wait)
            continue;
        if (!check_spooled(&spooled, request, spooled.path, NULL, error) ||
            (!spooled.waiting && !store(&spooled, request, true, error)))
            return !keep_failed && fail_spooled(mount, spooled.path, error);
        if (!spooled.waiting)
            spool_remove(mount->spool, spooled.path);
    }
    return true;
}

static bool store_with_spooled(Delivery *definition, Request *request, bool last, GError **error)
{
    Mount *mount = request->mount;
    g_autofree char *folder = path_parent(definition->path);
    g_autoptr(GPtrArray) paths = spool_list(mount->spool, folder);
    g_autoptr(GArray) files = g_array_new(FALSE, TRUE, sizeof(Delivery));
    g_array_set_clear_func(files, (GDestroyNotify)delivery_release);
    g_array_set_size(files, paths->len);
    for (guint i = 0; i < paths->len; i++)
        if (!check_spooled(&g_array_index(files, Delivery, i), request, paths->pdata[i], definition->intake,
                           error))
            return fail_spooled(mount, paths->pdata[i], error);
    if (!store(definition, request, last, error))
        return false;
    hiding_show_implied(mount->hiding, folder);
    bool stored = true;
    for (guint i = 0; i < paths->len; i++) {
        stored = stored && (store(&g_array_index(files, Delivery, i), request, true, error) ||
                            fail_spooled(mount, paths->pdata[i], error));
        spool_remove(mount->spool, paths->pdata[i]);
    }
    return stored;
}

static bool add_piece(const char *bytes, size_t length, void *draft, GError **error)
{
    return draft_write(draft, draft_size(draft), bytes, length, error);
}

static bool put_in_spool(Delivery *delivery, Spool *spool, const Draft *draft, GError **error)
{
    Spooled before = {.append = delivery->append};
    g_autoptr(Draft) joined = NULL;
    if (delivery->append && spool_find(spool, delivery->path, &before)) {
        /* Two files that nobody has checked, such as two with a CSV header, may not make one. */
        if (!delivery->kind->checks_while_waiting && delivery->spooled == 0)
            return error_fail(error, EBUSY,
                              "it already waits in the spool: write the table's definition first");
        if (!(joined = spool_load(spool, delivery->path, error)) ||
            !draft_each(draft, delivery->spooled, add_piece, joined, error))
            return false;
    }
    if (!spool_put(spool, delivery->path, joined ? joined : draft, before.append, delivery->mtime, error))
        return false;
    delivery->spooled = draft_size(draft);
    return true;
}

static bool commit_claimed(Delivery *delivery, Request *request, const Draft *draft, bool last,
                           GError **error)
{
    bool wait = false;
    if (delivery->waiting && !must_wait(delivery, request, &wait, error))
        return false;
    if (delivery->waiting && !wait)
        delivery_rewind(delivery);
    if (!check(delivery, request, draft, NULL, error))
        return false;
    if (delivery->waiting) {
        hiding_end(request->mount->hiding, delivery->path);
        return put_in_spool(delivery, request->mount->spool, draft, error);
    }
    if (delivery->kind->defines)
        return store_with_spooled(delivery, request, last, error);
    /* Something is still spooled if another mount wrote the definition. */
    return drain(request, delivery->path, false, error) && store(delivery, request, last, error);
}

bool delivery_commit(Delivery *delivery, Request *request, const Draft *draft, bool last, GError **error)
{
    Spool *spool = request->mount->spool;
    if (!begin(delivery, request, NULL, error))
        return false;
    if (!delivery->waiting && !delivery->kind->defines && !spool_find(spool, delivery->path, NULL))
        return check(delivery, request, draft, NULL, error) && store(delivery, request, last, error);
    if (!spool_claim(spool, &request->call, delivery->path, error))
        return false;
    bool committed = commit_claimed(delivery, request, draft, last, error);
    spool_unclaim(spool, delivery->path);
    return committed;
}

/* Makes again the directories of a spooled file, below its database. */
static void remake_folders(Request *request, const char *file)
{
    const char *slash = strchr(file, '/');
    while (slash && (slash = strchr(slash + 1, '/'))) {
        g_autofree char *folder = g_strndup(file, (size_t)(slash - file));
        g_auto(Path) path = path_split(folder);
        const Kind *kind = mount_classify(request->mount, folder, true);
        gint64 changed = 0;
        if (kind && kind->make && !kind->probe(request->mount->view, &request->call, &path, &changed, NULL))
            kind->make(request->mount->view, &request->call, &path, NULL);
    }
}

void delivery_recover(Request *request)
{
    g_autoptr(GPtrArray) paths = spool_list(request->mount->spool, "");
    for (guint i = 0; i < paths->len; i++) {
        g_autoptr(GError) error = NULL;
        remake_folders(request, paths->pdata[i]);
        /* No writer is there to hear of a failure, which may be the store's, so the file stays. */
        if (!drain(request, paths->pdata[i], true, &error))
            report_error(request->mount->report, "recover", paths->pdata[i], error);
    }
}
