#include "fs/mount/edit.h"

#include "fs/mount/delivery.h"
#include "fs/mount/path.h"

#include <string.h>

bool edit_check_path(const char *path, GError **error)
{
    return !path_within(path, REPORT_FOLDER) || error_fail(error, EPERM, REPORT_FOLDER " can only be read");
}

/* Runs one of a kind's calls that change the store. */
static bool change(Request *request, const char *text,
                   bool (*operation)(View *, const Call *, const Path *, GError **), GError **error)
{
    g_auto(Path) path = path_split(text);
    bool changed = operation(request->mount->view, &request->call, &path, error);
    mount_note_change(request->mount, text);
    hiding_extend(request->mount->hiding, request->thread);
    return changed;
}

bool edit_create(Request *request, const char *path, const Kind *kind, GError **error)
{
    return !kind->create || change(request, path, kind->create, error);
}

bool edit_mkdir(Request *request, const char *path, mode_t mode, Node *node, GError **error)
{
    Mount *mount = request->mount;
    if (!edit_check_path(path, error))
        return false;
    if (path_is_dotted(path)) {
        scratch_file_unref(scratch_add(mount->scratch, path, true, mode));
        return tree_find(request, path, node, error);
    }
    const Kind *kind = mount_classify(mount, path, true);
    if (!kind || !kind->make)
        return error_fail(error, kind ? EPERM : EINVAL,
                          kind ? "this directory comes with its table's definition"
                               : "no directory of this name can be made here. Check the depth of the copy's "
                                 "target; in a name, write %%25 for %%");
    if (!change(request, path, kind->make, error))
        return false;
    hiding_end_within(mount->hiding, path);
    if (kind->implies) {
        g_autofree char *implied = path_join(path, kind->implies);
        hiding_add(mount->hiding, implied, request->thread, HIDING_IMPLIED);
    }
    mtimes_set_directory(mount->mtimes, path, mtimes_now());
    *node = (Node){.path = g_strdup(path), .type = NODE_DIRECTORY, .kind = kind};
    return true;
}

static bool remove_directory(Request *request, const Node *node, GError **error)
{
    const Kind *kind = node->kind;
    g_auto(Path) path = path_split(node->path);
    if (!kind || !kind->remove)
        return error_fail(error, EPERM, "this directory cannot be removed");
    if (kind->may_remove && !kind->may_remove(request->mount->view, &path, error))
        return false;
    g_autoptr(GPtrArray) scratch = scratch_list(request->mount->scratch, node->path);
    if (scratch->len > 0)
        return error_fail(error, ENOTEMPTY, "it holds the scratch file %s", (char *)scratch->pdata[0]);
    g_autoptr(GArray) entries = kind->must_be_empty ? tree_list(request, node, error) : NULL;
    if (kind->must_be_empty && !entries)
        return false;
    if (entries && entries->len > 0)
        return error_fail(error, ENOTEMPTY, "it holds %s: use rm -r to drop all of it",
                          g_array_index(entries, ListingEntry, 0).name);
    return change(request, node->path, kind->remove, error);
}

/* Such a directory would be back at once, and keep its parent from being removed. */
static bool is_implied(Mount *mount, const char *path)
{
    g_autofree char *folder = path_parent(path);
    const Kind *parent = mount_classify(mount, folder, true);
    return parent && g_strcmp0(parent->implies, path_below(path, folder)) == 0;
}

bool edit_rmdir(Request *request, const char *path, GError **error)
{
    Mount *mount = request->mount;
    g_auto(Node) node = {0};
    if (!tree_find(request, path, &node, error))
        return false;
    g_autoptr(GError) failure = NULL;
    if (node.scratch ? scratch_remove(mount->scratch, path, &failure)
                     : remove_directory(request, &node, &failure)) {
        hiding_end_within(mount->hiding, path);
        if (is_implied(mount, path))
            hiding_add(mount->hiding, path, request->thread, HIDING_REMOVED);
        nodes_detach(mount->nodes, path);
        return true;
    }
    /* A refused `rm -r` leaves everything as it was. git tries rmdir on directories that it is about to
     * refill. */
    if (!error_is(failure, ENOTEMPTY))
        hiding_end_by(mount->hiding, request->thread);
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

bool edit_unlink(Request *request, const char *path, GError **error)
{
    Mount *mount = request->mount;
    g_autoptr(ScratchFile) scratch = scratch_find(mount->scratch, path);
    const Kind *kind = mount_classify(mount, path, false);
    g_auto(Node) unborn = {0};
    if (scratch)
        scratch_remove(mount->scratch, path, NULL);
    else if (spool_find(mount->spool, path, NULL))
        spool_remove(mount->spool, path);
    else if (nodes_find_unborn(mount->nodes, path, &unborn))
        upload_cancel(unborn.upload);
    else if (kind && kind->unlink_hides && kind->unlink_hides(mount->view))
        hiding_add(mount->hiding, path, request->thread, HIDING_REMOVED);
    else if (!kind || !kind->remove)
        return error_fail(error, EPERM, "this file cannot be removed");
    else if (!change(request, path, kind->remove, error))
        return false;
    nodes_detach(mount->nodes, path);
    return true;
}

/* mv explains EINVAL as a move "to a subdirectory of itself". */
static int rename_errno(const GError *failure)
{
    return error_is(failure, EINVAL) || error_is(failure, ENODATA) ? EBADMSG : error_errno(failure);
}

static bool commit_scratch(Request *request, const Node *from, const char *to, const Kind *kind,
                           GError **error)
{
    ScratchFile *file = from->scratch;
    if (!kind->begin)
        return error_fail(error, EPERM, "%s can only be read", to);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&file->lock);
    g_auto(Delivery) delivery = {.path = to,
                                 .kind = kind,
                                 .mtime = file->mtime_was_set ? file->mtime : 0,
                                 .writer = process_of(request->thread)};
    g_autoptr(GError) failure = NULL;
    if (draft_size(file->draft) == 0 && kind->create
            ? !edit_create(request, to, kind, &failure)
            : !delivery_commit(&delivery, request, file->draft, true, &failure))
        return error_fail(error, rename_errno(failure), "%s", failure->message);
    file->committed = true;
    return scratch_remove(request->mount->scratch, from->path, error);
}

/* The store keeps the record, which is hidden as if unlinked, and the new name gets a copy. */
static bool rename_away(Request *request, const Node *from, const char *to, GError **error)
{
    Mount *mount = request->mount;
    Fingerprint version;
    g_autoptr(Content) content =
        versions_get(mount->versions, &request->call, from->path, from->kind, &version, error);
    g_autoptr(Draft) draft = draft_new();
    if (!content || !draft_load(draft, &request->call, content, error))
        return false;
    g_autoptr(ScratchFile) file = scratch_add(mount->scratch, to, false, 0644);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&file->lock);
    draft_free(file->draft);
    file->draft = g_steal_pointer(&draft);
    file->mtime = from->mtime;
    hiding_add(mount->hiding, from->path, request->thread, HIDING_REMOVED);
    return true;
}

bool edit_rename(Request *request, const char *from, const char *to, GError **error)
{
    Mount *mount = request->mount;
    g_auto(Node) node = {0};
    if (!edit_check_path(from, error) || !edit_check_path(to, error) ||
        !tree_find(request, from, &node, error))
        return false;
    bool is_directory = node.scratch ? node.scratch->is_directory : node.type == NODE_DIRECTORY;
    const Kind *target = mount_classify(mount, to, false);
    if (node.scratch && (is_directory ? path_is_dotted(to) : !target)) {
        if (!scratch_rename(mount->scratch, from, to, error))
            return false;
        nodes_rename(mount->nodes, from, to);
        return true;
    }
    /* For all else mv copies and removes. A metastore's own rename could move a table's data. */
    if (is_directory || !(node.scratch || (node.type == NODE_FILE && node.kind->unlink_hides && !target)))
        return error_fail(error, EXDEV, "it cannot be renamed: copy it and remove it, as mv does");
    if (node.scratch ? !commit_scratch(request, &node, to, target, error)
                     : !rename_away(request, &node, to, error))
        return false;
    hiding_extend(mount->hiding, request->thread);
    nodes_detach(mount->nodes, from);
    nodes_detach(mount->nodes, to);
    return true;
}

bool edit_set_mtime(Request *request, Node *node, gint64 mtime, GError **error)
{
    Mount *mount = request->mount;
    node->mtime = mtime;
    nodes_update(mount->nodes, node);
    if (node->scratch) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&node->scratch->lock);
        node->scratch->mtime = mtime;
        node->scratch->mtime_was_set = true;
    } else if (node->type == NODE_DIRECTORY) {
        mtimes_set_directory(mount->mtimes, node->path, mtime);
    } else if (node->upload && upload_set_mtime(node->upload, mtime)) {
        return true;
    } else if (spool_find(mount->spool, node->path, NULL)) {
        spool_set_mtime(mount->spool, node->path, mtime);
    } else if (node->kind && node->kind->render && !node->kind->lazy) {
        /* The node of an open file may be older than what that file has committed. */
        Fingerprint version = node->version;
        g_autoptr(Content) content = node->upload ? versions_get(mount->versions, &request->call, node->path,
                                                                 node->kind, &version, error)
                                                  : NULL;
        if (node->upload && !content)
            return false;
        mtimes_set_file(mount->mtimes, node->path, &version, mtime);
    } else if (node->type == NODE_STREAM) {
        return edit_create(request, node->path, node->kind, error);
    }
    return true;
}

bool edit_resize(Request *request, Node *node, guint64 size, GError **error)
{
    if (node->scratch)
        return scratch_file_resize(node->scratch, size, error);
    if (node->upload)
        return upload_resize(node->upload, request, size, error);
    return size == node->version.size ||
           error_fail(error, EPERM, "a file is cut only while it is open for writing");
}

void edit_set_mode(Node *node, mode_t mode)
{
    if (!node->scratch)
        return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&node->scratch->lock);
    node->scratch->mode = mode & 0777;
}
