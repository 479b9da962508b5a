#include "fs/mount/upload.h"

#include "fs/mount/delivery.h"

#include <fcntl.h>
#include <stdatomic.h>

struct Upload {
    char *path;
    char *absolute_path;
    Process opener;
    bool at_end; /* O_APPEND: offsets mean nothing */
    atomic_bool unborn;
    atomic_bool has_base; /* the file's old bytes count, and are not in the draft */
    _Atomic guint64 draft_bytes;

    GMutex lock; /* this file's alone, and held while it talks to the store */
    /* The rest is guarded by `lock`. */
    Draft *draft;
    Delivery delivery;
    GHashTable *writers; /* ids of the processes that wrote; the value says whether they have since they last
                            flushed */
    size_t unflushed;    /* how many of them have */
    bool dirty;          /* the draft has bytes that no commit has taken */
    bool owes_last;      /* the last commit was told that more may come */
    bool emptied;        /* it was truncated, and nothing has been written since */
    bool cut_short;      /* its latest closer was killed, or the mount is ending: more was to come */
    GError *failure;
};

Upload *upload_new(Request *request, const char *path, const Kind *kind, int flags, bool exists,
                   GError **error)
{
    Mount *mount = request->mount;
    if (!kind->begin) {
        error_set(error, EPERM, "this file can only be read");
        return NULL;
    }
    bool is_spooled = spool_find(mount->spool, path, NULL);
    bool continues = is_spooled && !(flags & (O_TRUNC | O_APPEND));
    Draft *draft = continues ? spool_load(mount->spool, path, error) : draft_new();
    if (!draft)
        return NULL;
    Upload *upload = g_atomic_rc_box_new0(Upload);
    upload->path = g_strdup(path);
    upload->absolute_path = g_build_filename(mount->mountpoint, path, NULL);
    upload->opener = process_of(request->thread);
    upload->at_end = flags & O_APPEND;
    upload->unborn = !exists;
    upload->has_base = exists && !is_spooled && !(flags & O_TRUNC) && kind->render;
    upload->draft_bytes = draft_size(draft);
    upload->draft = draft;
    upload->delivery = (Delivery){.path = upload->path,
                                  .kind = kind,
                                  .writer = upload->opener,
                                  .append = upload->at_end && !(flags & O_TRUNC)};
    upload->writers = g_hash_table_new(NULL, NULL);
    upload->emptied = exists && flags & O_TRUNC;
    return upload;
}

Upload *upload_ref(Upload *upload)
{
    return upload ? g_atomic_rc_box_acquire(upload) : NULL;
}

static void upload_clear(void *data)
{
    Upload *upload = data;
    delivery_release(&upload->delivery);
    draft_free(upload->draft);
    g_hash_table_unref(upload->writers);
    g_clear_error(&upload->failure);
    g_mutex_clear(&upload->lock);
    g_free(upload->path);
    g_free(upload->absolute_path);
}

void upload_unref(Upload *upload)
{
    if (upload)
        g_atomic_rc_box_release_full(upload, upload_clear);
}

/* False, with the failure that sticks. */
static bool failed(Upload *upload, GError **error)
{
    upload->unborn = false;
    g_propagate_error(error, g_error_copy(upload->failure));
    return false;
}

static Content *get_base(Upload *upload, Request *request, Fingerprint *version, GError **error)
{
    Mount *mount = request->mount;
    Content *base =
        versions_get(mount->versions, &request->call, upload->path, upload->delivery.kind, version, error);
    if (base && !upload->delivery.append &&
        !readers_find(mount->readers, &upload->opener, upload->path, &(Fingerprint){0}))
        readers_note(mount->readers, &upload->opener, upload->path, version);
    return base;
}

/* A change in place needs the old bytes around it. */
static bool load_base(Upload *upload, Request *request, GError **error)
{
    if (!upload->has_base || upload->delivery.append)
        return true;
    Fingerprint version;
    g_autoptr(Content) base = get_base(upload, request, &version, error);
    if (!base || !draft_resize(upload->draft, 0, error) ||
        !draft_load(upload->draft, &request->call, base, error))
        return false;
    upload->draft_bytes = version.size;
    upload->has_base = false;
    return true;
}

bool upload_read(Upload *upload, Request *request, guint64 offset, char *bytes, size_t *length,
                 GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&upload->lock);
    if (!load_base(upload, request, error))
        return false;
    if (!upload->has_base)
        return draft_read(upload->draft, offset, bytes, length, error);
    Fingerprint version;
    g_autoptr(Content) base = get_base(upload, request, &version, error);
    return base && content_read(base, &request->call, offset, bytes, length, error);
}

static void note_writer(Upload *upload, Request *request)
{
    void *id = GINT_TO_POINTER(process_of(request->thread).id);
    upload->unflushed += !g_hash_table_lookup(upload->writers, id);
    g_hash_table_insert(upload->writers, id, upload);
    upload->draft_bytes = draft_size(upload->draft);
    upload->delivery.mtime = 0;
    upload->dirty = true;
    upload->emptied = false;
}

bool upload_write(Upload *upload, Request *request, guint64 offset, const char *bytes, size_t length,
                  GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&upload->lock);
    if (upload->failure || !load_base(upload, request, &upload->failure))
        return failed(upload, error);
    guint64 size = draft_size(upload->draft);
    offset = upload->at_end ? size : offset;
    if (!draft_write(upload->draft, offset, bytes, length, &upload->failure))
        return failed(upload, error);
    note_writer(upload, request);
    if (offset < size)
        delivery_rewind(&upload->delivery);
    else if (!delivery_feed(&upload->delivery, request, offset, bytes, length, &upload->failure))
        return failed(upload, error);
    return true;
}

bool upload_resize(Upload *upload, Request *request, guint64 size, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&upload->lock);
    if (size == 0) {
        upload->has_base = upload->delivery.append = false;
    } else if (upload->delivery.append) {
        return error_fail(error, EINVAL, "a file that is open for appending can only be cut to nothing");
    } else if (!load_base(upload, request, error)) {
        return false;
    } else if (size == draft_size(upload->draft)) {
        return true;
    }
    if (!draft_resize(upload->draft, size, error))
        return false;
    delivery_rewind(&upload->delivery);
    note_writer(upload, request);
    upload->dirty = size > 0;
    upload->emptied = size == 0 && !upload->unborn;
    upload->owes_last = false;
    return true;
}

guint64 upload_size(Upload *upload, guint64 opened_size)
{
    return upload->draft_bytes + (upload->has_base ? opened_size : 0);
}

bool upload_set_mtime(Upload *upload, gint64 mtime)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&upload->lock);
    upload->delivery.mtime = mtime;
    return upload->dirty || upload->owes_last || upload->unborn || upload->failure;
}

static bool commit(Upload *upload, Request *request, bool last, bool is_fsync, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (delivery_commit(&upload->delivery, request, upload->draft, last, &failure)) {
        upload->dirty = false;
        upload->unborn = false;
        upload->owes_last = !last;
        return true;
    }
    if (error_is(failure, ENODATA)) {
        /* The rest of the record may yet come, from the next command of a group. */
        if (!last)
            return !is_fsync || error_fail(error, EINVAL, "%s", failure->message);
        failure->code = EINVAL;
    }
    upload->failure = g_steal_pointer(&failure);
    return failed(upload, error);
}

/* Whether nobody is known to hold the file for more writes: the shell of `{ a; b; } > f` does. */
static bool is_last(const Upload *upload, const Process *closer)
{
    const char *path = upload->absolute_path;
    return upload->unflushed == 0 && !process_is_writing(closer->id, path) &&
           (closer->id == upload->opener.id ||
            (!process_is_writing(upload->opener.id, path) && !process_is_writing(closer->parent, path)));
}

bool upload_flush(Upload *upload, Request *request, bool is_fsync, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&upload->lock);
    Process closer = process_of(request->thread);
    void *id = GINT_TO_POINTER(closer.id);
    upload->cut_short = upload->owes_last && process_is_killed(request->thread);
    if (closer.id != upload->opener.id && !g_hash_table_contains(upload->writers, id) && !is_fsync)
        return true;
    if (upload->failure)
        return failed(upload, error);
    if (!upload->dirty && !upload->owes_last)
        return true;
    if (process_is_killed(request->thread)) {
        error_set(&upload->failure, ECANCELED, "the writer was killed, so nothing that it wrote was stored");
        return failed(upload, error);
    }
    bool wrote = g_hash_table_lookup(upload->writers, id);
    if (wrote) {
        g_hash_table_insert(upload->writers, id, NULL);
        upload->unflushed--;
    }
    bool last = !is_fsync && is_last(upload, &closer);
    return !(last || (upload->dirty && (wrote || is_fsync))) ||
           commit(upload, request, last, is_fsync, error);
}

bool upload_close(Upload *upload, Request *request, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&upload->lock);
    upload->unborn = false;
    if (upload->failure)
        return true;
    if (upload->emptied)
        return error_fail(error, EINVAL,
                          "the file was emptied and nothing was written to it, so nothing changed");
    if (upload->dirty && upload->unflushed > 0)
        return error_fail(error, ECANCELED, "its writer never closed it, so what it wrote was not stored");
    if (upload->cut_short && (upload->dirty || upload->owes_last))
        return error_fail(error, ECANCELED,
                          "the writing was cut short, so the file was not taken as complete: write it again");
    return !(upload->dirty || upload->owes_last) || commit(upload, request, true, false, error);
}

void upload_cut_short(Upload *upload)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&upload->lock);
    upload->cut_short = true;
}

bool upload_is_unborn(Upload *upload)
{
    return upload->unborn;
}

void upload_cancel(Upload *upload)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&upload->lock);
    upload->unborn = false;
    if (!upload->failure)
        error_set(&upload->failure, ESTALE, "the file was removed while it was being written");
}
