#include "fs/mount/handle.h"

#include "fs/mount/edit.h"
#include "fs/mount/path.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>

struct Handle {
    Node node; /* its `scratch`, `upload` or `content` is what is open, unless `stream` is */
    bool append;
    bool paced;
    atomic_bool was_read;

    GMutex lock;
    Stream *stream;       /* lock */
    GByteArray *reply;    /* lock; the last that the stream gave */
    guint64 reply_offset; /* lock */
};

static void handle_free(Handle *handle)
{
    if (handle->paced)
        content_abandon(handle->node.content);
    if (handle->stream)
        handle->stream->free(handle->stream);
    g_clear_pointer(&handle->reply, g_byte_array_unref);
    g_mutex_clear(&handle->lock);
    node_release(&handle->node);
    g_free(handle);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Handle, handle_free)

static bool open_version(Request *request, Node *node, GError **error)
{
    Versions *versions = request->mount->versions;
    Fingerprint wanted = node->version;
    g_clear_pointer(&node->content, content_unref);
    if (!(node->content = versions_peek(versions, &wanted)) &&
        !(node->content =
              versions_get(versions, &request->call, node->path, node->kind, &node->version, error)))
        return false;
    return fingerprint_equal(&wanted, &node->version) || error_fail(error, ESTALE, "the file has changed");
}

static bool open_for_reading(Handle *handle, Request *request, GError **error)
{
    Node *node = &handle->node;
    g_auto(Path) path = path_split(node->path);
    switch (node->type) {
    case NODE_FILE:
        return open_version(request, node, error);
    case NODE_LAZY:
        g_clear_pointer(&node->content, content_unref);
        node->content = versions_start(request->mount->versions, node->path, node->kind);
        handle->paced = true;
        return true;
    case NODE_STREAM:
        handle->reply = g_byte_array_new();
        return (handle->stream = node->kind->open_stream(request->mount->view, &request->call, &path, error));
    case NODE_SPOOLED:
        return error_fail(error, ENODATA,
                          "it waits in the spool for its table's definition, and cannot be read until then");
    case NODE_UNBORN:
        return error_fail(error, EBUSY, "it is being written, and cannot be read until that is done");
    default:
        return true;
    }
}

static bool open_for_writing(Request *request, Node *node, int flags, bool exists, GError **error)
{
    if (node->scratch)
        return !(flags & O_TRUNC) || scratch_file_resize(node->scratch, 0, error);
    g_clear_pointer(&node->upload, upload_unref);
    hiding_extend(request->mount->hiding, request->thread);
    return edit_check_path(node->path, error) &&
           (node->upload = upload_new(request, node->path, node->kind, flags, exists, error));
}

Handle *handle_open(Request *request, Node *node, int flags, GError **error)
{
    Nodes *nodes = request->mount->nodes;
    bool for_writing = (flags & O_ACCMODE) != O_RDONLY;
    g_autoptr(Handle) handle = g_new0(Handle, 1);
    handle->node = *node;
    handle->append = flags & O_APPEND;
    *node = (Node){0};
    node = &handle->node;
    if (for_writing ? !open_for_writing(request, node, flags, node->type != NODE_UNBORN, error)
                    : !open_for_reading(handle, request, error))
        return NULL;
    nodes_open(nodes, node, for_writing);
    if (!for_writing)
        g_clear_pointer(&node->upload, upload_unref);
    return g_steal_pointer(&handle);
}

static bool create_record_file(Request *request, Node *node, int flags, GError **error)
{
    Mount *mount = request->mount;
    const Kind *kind = node->kind;
    node->type = NODE_UNBORN;
    node->mtime = mtimes_now();
    if (!open_for_writing(request, node, flags, false, error) ||
        !edit_create(request, node->path, kind, error))
        return false;
    if (kind->create)
        hiding_end(mount->hiding, node->path);
    if (kind->twin && flags & O_EXCL) {
        g_auto(Path) path = path_split(node->path);
        g_autofree char *folder = path_parent(node->path);
        g_autofree char *name = kind->twin(mount->view, &path);
        g_autofree char *twin = path_join(folder, name);
        if (!hiding_covers(mount->hiding, node->path, request->thread, false))
            hiding_add(mount->hiding, twin, request->thread, HIDING_TWIN);
    }
    return true;
}

Handle *handle_create(Request *request, const char *path, int flags, mode_t mode, Node *node, GError **error)
{
    Mount *mount = request->mount;
    node->path = g_strdup(path);
    node->kind = mount_classify(mount, path, false);
    if (!edit_check_path(path, error) || (node->kind && !create_record_file(request, node, flags, error)))
        return NULL;
    if (!node->kind) {
        node->type = NODE_SCRATCH;
        node->scratch = scratch_add(mount->scratch, path, false, mode);
    }
    nodes_enter(mount->nodes, node);
    nodes_open(mount->nodes, node, true);
    Handle *handle = g_new0(Handle, 1);
    handle->append = flags & O_APPEND;
    nodes_get(mount->nodes, node->id, &handle->node, NULL);
    return handle;
}

void handle_close(Handle *handle, Request *request)
{
    g_autoptr(GError) error = NULL;
    if (handle->node.upload && !upload_close(handle->node.upload, request, &error))
        report_error(request->mount->report, "close", handle->node.path, error);
    nodes_close(request->mount->nodes, handle->node.id);
    handle_free(handle);
}

void handle_cut_short(Handle *handle)
{
    if (handle->node.upload)
        upload_cut_short(handle->node.upload);
}

const char *handle_path(const Handle *handle)
{
    return handle->node.path;
}

bool handle_needs_flush(const Handle *handle)
{
    return handle->node.upload != NULL;
}

static bool read_stream(Handle *handle, Request *request, guint64 offset, char *bytes, size_t *length,
                        GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&handle->lock);
    GByteArray *reply = handle->reply;
    guint64 end = handle->reply_offset + reply->len;
    if (offset < handle->reply_offset || offset > end)
        return error_fail(error, ESPIPE, "this file can only be read from its start to its end");
    /* The page cache takes a short reply for the end, so what was kept is topped up. */
    size_t kept = MIN(*length, end - offset), fresh = *length - kept;
    if (kept > 0)
        memcpy(bytes, reply->data + (offset - handle->reply_offset), kept);
    if (fresh > 0 && !handle->stream->read(handle->stream, &request->call, bytes + kept, &fresh, error))
        return false;
    *length = kept + fresh;
    if (fresh > 0) {
        g_autofree char *folder = path_parent(handle->node.path);
        mount_forget(request->mount, folder);
        handle->reply_offset = offset;
        g_byte_array_append(g_byte_array_set_size(reply, 0), (const guint8 *)bytes, (guint)*length);
    }
    return true;
}

bool handle_read(Handle *handle, Request *request, guint64 offset, char *bytes, size_t *length,
                 GError **error)
{
    const Node *node = &handle->node;
    if (handle->stream)
        return read_stream(handle, request, offset, bytes, length, error);
    if (node->upload)
        return upload_read(node->upload, request, offset, bytes, length, error);
    if (node->scratch) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&node->scratch->lock);
        return draft_read(node->scratch->draft, offset, bytes, length, error);
    }
    size_t wanted = *length;
    if (!content_read(node->content, &request->call, offset, bytes, length, error))
        return false;
    /* A lazy file's version is known only at its end. */
    Fingerprint version;
    if (!request->mount->read_only &&
        (node->type == NODE_FILE || (node->type == NODE_LAZY && *length < wanted)) &&
        !atomic_exchange(&handle->was_read, true) &&
        content_fingerprint(node->content, &request->call, &version, NULL)) {
        Process reader = process_of(request->thread);
        readers_note(request->mount->readers, &reader, node->path, &version);
    }
    return true;
}

bool handle_write(Handle *handle, Request *request, guint64 offset, const char *bytes, size_t length,
                  GError **error)
{
    if (handle->node.scratch)
        return scratch_file_write(handle->node.scratch, offset, handle->append, bytes, length, error);
    return handle->node.upload ? upload_write(handle->node.upload, request, offset, bytes, length, error)
                               : error_fail(error, EBADF, "the file is not open for writing");
}

bool handle_flush(Handle *handle, Request *request, bool is_fsync, GError **error)
{
    if (!handle->node.upload)
        return true;
    bool flushed = upload_flush(handle->node.upload, request, is_fsync, error);
    hiding_extend(request->mount->hiding, request->thread);
    return flushed;
}
