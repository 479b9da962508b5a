#define FUSE_USE_VERSION 312

#include "fs/mount/kernel.h"

#include "fs/mount/edit.h"
#include "fs/mount/handle.h"
#include "fs/mount/path.h"

#include <fuse_lowlevel.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { MOST_THREADS = 128, LONGEST_NAME = 1024 };

typedef struct Server {
    Mount *mount;
    struct fuse_session *session;
    void (*ready)(void *data);
    void *ready_data;
    GMutex lock;
    GHashTable *handles; /* lock; those that are open, since the kernel releases none at the end */
} Server;

/* One request, from its arrival to its reply. */
typedef struct Exchange {
    Request request;
    Server *server;
    fuse_req_t req;
    const char *operation;
    atomic_bool signalled;
    Node node;
    char *path; /* what the operation is about, if that is not `node` */
    GError *error;
} Exchange;

static void note_interrupt(fuse_req_t req, void *exchange)
{
    (void)req;
    ((Exchange *)exchange)->signalled = true;
}

static bool is_cancelled(void *data)
{
    Exchange *exchange = data;
    return fuse_session_exited(exchange->server->session) ||
           (exchange->signalled && process_is_interrupted(exchange->request.thread));
}

/* Finds the node, and with a `name` the path of that entry in it. */
static bool begin(Exchange *exchange, fuse_req_t req, const char *operation, fuse_ino_t id, const char *name)
{
    Server *server = fuse_req_userdata(req);
    exchange->request = (Request){server->mount,
                                  {server->mount->source->call.timeout_ms, is_cancelled, exchange},
                                  fuse_req_ctx(req)->pid};
    exchange->server = server;
    exchange->req = req;
    exchange->operation = operation;
    fuse_req_interrupt_func(req, note_interrupt, exchange);
    if (id != 0 && !nodes_get(server->mount->nodes, id, &exchange->node, &exchange->error))
        return false;
    if (name) {
        exchange->path = path_join(exchange->node.path, name);
        node_release(&exchange->node);
    }
    return true;
}

/* The request, for its one reply. */
static fuse_req_t answer(Exchange *exchange)
{
    fuse_req_interrupt_func(exchange->req, NULL, NULL);
    return g_steal_pointer(&exchange->req);
}

/* Whether an error only answers a question, or tells the kernel or mv what to do next. */
static bool is_routine(const Exchange *exchange, int errnum)
{
    const char *operation = exchange->operation;
    return errnum == EINTR || errnum == EXDEV || (errnum == ESTALE && strcmp(operation, "open") == 0) ||
           (errnum == ENOENT && (strcmp(operation, "lookup") == 0 || strcmp(operation, "stat") == 0));
}

/* Unless a reply was sent, replies with the error, or with success if there is none. */
static void end(Exchange *exchange)
{
    int errnum = exchange->error ? error_errno(exchange->error) : 0;
    const char *path = exchange->path ? exchange->path : exchange->node.path;
    if (errnum != 0 && !is_routine(exchange, errnum))
        report_error(exchange->server->mount->report, exchange->operation, path ? path : "", exchange->error);
    /* The kernel takes ENOSYS to mean that it need never ask again. */
    if (exchange->req)
        fuse_reply_err(answer(exchange), errnum == ENOSYS ? EIO : errnum);
    node_release(&exchange->node);
    g_free(exchange->path);
    g_clear_error(&exchange->error);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Exchange, end)

static struct fuse_entry_param entry_of(Exchange *exchange)
{
    struct fuse_entry_param entry = {.ino = exchange->node.id};
    entry.attr_timeout = tree_describe(exchange->server->mount, &exchange->node, &entry.attr);
    /* Each open of a file must come through a lookup, which gives it its version. */
    bool is_kept =
        exchange->node.type == NODE_DIRECTORY && !nodes_are_crowded(exchange->server->mount->nodes);
    entry.entry_timeout = is_kept ? entry.attr_timeout : 0;
    return entry;
}

static void reply_entry(Exchange *exchange)
{
    Nodes *nodes = exchange->server->mount->nodes;
    nodes_enter(nodes, &exchange->node);
    struct fuse_entry_param entry = entry_of(exchange);
    if (fuse_reply_entry(answer(exchange), &entry) != 0)
        nodes_forget(nodes, entry.ino, 1);
}

static void reply_attributes(Exchange *exchange)
{
    struct stat attributes;
    double timeout = tree_describe(exchange->server->mount, &exchange->node, &attributes);
    fuse_reply_attr(answer(exchange), &attributes, timeout);
}

static void on_init(void *data, struct fuse_conn_info *connection)
{
    Server *server = data;
    connection->want &=
        ~(FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_HANDLE_KILLPRIV | FUSE_CAP_ASYNC_DIO | FUSE_CAP_ASYNC_READ);
    server->ready(server->ready_data);
}

static void on_lookup(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    g_auto(Exchange) x = {0};
    if (begin(&x, req, "lookup", parent, name) && tree_find(&x.request, x.path, &x.node, &x.error))
        reply_entry(&x);
}

static void on_forget(fuse_req_t req, fuse_ino_t id, uint64_t lookups)
{
    nodes_forget(((Server *)fuse_req_userdata(req))->mount->nodes, id, lookups);
    fuse_reply_none(req);
}

static void on_getattr(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
    g_auto(Exchange) x = {0};
    if (!begin(&x, req, "stat", id, NULL) || !tree_refresh(&x.request, &x.node, &x.error))
        return;
    /* This outdates the reply, so fstat shows size 0 and the kernel keeps the size of lift_size. A seek to
     * the end, which comes with a `file`, needs the 0. */
    if (x.node.type == NODE_STREAM && !x.node.upload && !file)
        fuse_lowlevel_notify_inval_inode(x.server->session, id, -1, 0);
    reply_attributes(&x);
}

static void on_setattr(fuse_req_t req, fuse_ino_t id, struct stat *wanted, int which,
                       struct fuse_file_info *file)
{
    (void)file;
    g_auto(Exchange) x = {0};
    gint64 seconds = CLAMP(wanted->st_mtim.tv_sec, G_MININT32, G_MAXINT64 / NANOSECONDS - 1);
    gint64 mtime =
        which & FUSE_SET_ATTR_MTIME_NOW ? mtimes_now() : seconds * NANOSECONDS + wanted->st_mtim.tv_nsec;
    if (!begin(&x, req, "setattr", id, NULL))
        return;
    if (which & FUSE_SET_ATTR_MODE)
        edit_set_mode(&x.node, wanted->st_mode);
    if (which & FUSE_SET_ATTR_SIZE
            ? edit_resize(&x.request, &x.node, (guint64)wanted->st_size, &x.error)
            : !(which & FUSE_SET_ATTR_MTIME) || edit_set_mtime(&x.request, &x.node, mtime, &x.error))
        reply_attributes(&x);
}

static void on_mkdir(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode)
{
    g_auto(Exchange) x = {0};
    if (begin(&x, req, "mkdir", parent, name) && edit_mkdir(&x.request, x.path, mode, &x.node, &x.error))
        reply_entry(&x);
}

static void on_unlink(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    g_auto(Exchange) x = {0};
    if (begin(&x, req, "unlink", parent, name))
        edit_unlink(&x.request, x.path, &x.error);
}

static void on_rmdir(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    g_auto(Exchange) x = {0};
    if (begin(&x, req, "rmdir", parent, name))
        edit_rmdir(&x.request, x.path, &x.error);
}

static void on_rename(fuse_req_t req, fuse_ino_t parent, const char *name, fuse_ino_t new_parent,
                      const char *new_name, unsigned flags)
{
    g_auto(Exchange) x = {0};
    g_auto(Node) folder = {0};
    if (!begin(&x, req, "rename", new_parent, new_name) ||
        !nodes_get(x.server->mount->nodes, parent, &folder, &x.error))
        return;
    /* The kernel has seen to RENAME_NOREPLACE. */
    g_autofree char *from = path_join(folder.path, name);
    if (flags & ~RENAME_NOREPLACE)
        error_set(&x.error, EINVAL, "files cannot be exchanged");
    else
        edit_rename(&x.request, from, x.path, &x.error);
}

static void keep_handle(Server *server, Handle *handle, struct fuse_file_info *file)
{
    /* Direct I/O: no page cache mixes versions, and each write reaches us while its writer waits. */
    file->fh = (uintptr_t)handle;
    file->direct_io = 1;
    file->noflush = !handle_needs_flush(handle);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&server->lock);
    g_hash_table_add(server->handles, handle);
}

static void close_handle(Server *server, Handle *handle)
{
    g_mutex_lock(&server->lock);
    g_hash_table_remove(server->handles, handle);
    g_mutex_unlock(&server->lock);
    handle_close(handle, &(Request){.mount = server->mount, .call = server->mount->source->call});
}

/* sendfile and splice, as in busybox cat, ignore direct I/O and stop at the size that the kernel knows.
 * Storing a byte far out raises that size, and the first short read sets it right. */
static void lift_size(Server *server, fuse_ino_t id)
{
    struct fuse_bufvec byte = FUSE_BUFVEC_INIT(1);
    byte.buf[0].mem = "";
    fuse_lowlevel_notify_store(server->session, id, (off_t)1 << 50, &byte, 0);
}

static void on_open(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
    g_auto(Exchange) x = {0};
    if (!begin(&x, req, "open", id, NULL))
        return;
    x.path = g_strdup(x.node.path);
    bool lacks_size =
        (x.node.type == NODE_STREAM || x.node.type == NODE_LAZY) && (file->flags & O_ACCMODE) == O_RDONLY;
    Handle *handle = handle_open(&x.request, &x.node, file->flags, &x.error);
    if (!handle)
        return;
    if (lacks_size)
        lift_size(x.server, id);
    keep_handle(x.server, handle, file);
    if (fuse_reply_open(answer(&x), file) != 0)
        close_handle(x.server, handle);
}

static void on_create(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode,
                      struct fuse_file_info *file)
{
    g_auto(Exchange) x = {0};
    Handle *handle = begin(&x, req, "create", parent, name)
                         ? handle_create(&x.request, x.path, file->flags, mode, &x.node, &x.error)
                         : NULL;
    if (!handle)
        return;
    keep_handle(x.server, handle, file);
    struct fuse_entry_param entry = entry_of(&x);
    if (fuse_reply_create(answer(&x), &entry, file) != 0) {
        close_handle(x.server, handle);
        nodes_forget(x.server->mount->nodes, entry.ino, 1);
    }
}

static Handle *begin_on_file(Exchange *exchange, fuse_req_t req, const char *operation,
                             const struct fuse_file_info *file)
{
    Handle *handle = (Handle *)(uintptr_t)file->fh;
    begin(exchange, req, operation, 0, NULL);
    exchange->path = g_strdup(handle_path(handle));
    return handle;
}

static void on_read(fuse_req_t req, fuse_ino_t id, size_t length, off_t offset, struct fuse_file_info *file)
{
    (void)id;
    g_auto(Exchange) x = {0};
    g_autofree char *bytes = g_malloc(length);
    if (handle_read(begin_on_file(&x, req, "read", file), &x.request, (guint64)offset, bytes, &length,
                    &x.error))
        fuse_reply_buf(answer(&x), bytes, length);
}

static void on_write(fuse_req_t req, fuse_ino_t id, const char *bytes, size_t length, off_t offset,
                     struct fuse_file_info *file)
{
    (void)id;
    g_auto(Exchange) x = {0};
    if (handle_write(begin_on_file(&x, req, "write", file), &x.request, (guint64)offset, bytes, length,
                     &x.error))
        fuse_reply_write(answer(&x), length);
}

static void on_flush(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
    (void)id;
    g_auto(Exchange) x = {0};
    handle_flush(begin_on_file(&x, req, "write", file), &x.request, false, &x.error);
}

static void on_fsync(fuse_req_t req, fuse_ino_t id, int data_only, struct fuse_file_info *file)
{
    (void)id, (void)data_only;
    g_auto(Exchange) x = {0};
    handle_flush(begin_on_file(&x, req, "write", file), &x.request, true, &x.error);
}

static void on_release(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
    (void)id;
    close_handle(fuse_req_userdata(req), (Handle *)(uintptr_t)file->fh);
    fuse_reply_err(req, 0);
}

static void on_opendir(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
    (void)id;
    file->fh = (uintptr_t)g_new0(GArray *, 1);
    fuse_reply_open(req, file);
}

/* The listing is made at the first read, since many open a directory only to work relative to it. */
static void on_readdir(fuse_req_t req, fuse_ino_t id, size_t room, off_t offset, struct fuse_file_info *file)
{
    g_auto(Exchange) x = {0};
    GArray **entries = (GArray **)(uintptr_t)file->fh;
    if (!begin(&x, req, "list", id, NULL))
        return;
    if (offset == 0)
        g_clear_pointer(entries, g_array_unref);
    if (!*entries && !(*entries = tree_list(&x.request, &x.node, &x.error)))
        return;
    g_autofree char *reply = g_malloc(room);
    size_t used = 0;
    for (off_t at = offset; at < (off_t)(*entries)->len + 2; at++) {
        const ListingEntry dots = {.name = at == 0 ? "." : "..", .is_directory = true};
        const ListingEntry *entry = at < 2 ? &dots : &g_array_index(*entries, ListingEntry, at - 2);
        /* cp goes by these numbers. So it sends a definition first, and reads in the order that we read ahead
         * in. */
        struct stat attributes = {.st_ino = (ino_t)at + 1,
                                  .st_mode = entry->is_directory ? S_IFDIR : S_IFREG};
        size_t needed = fuse_add_direntry(req, reply + used, room - used, entry->name, &attributes, at + 1);
        if (needed > room - used)
            break;
        used += needed;
    }
    fuse_reply_buf(answer(&x), reply, used);
}

static void on_releasedir(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
    (void)id;
    g_autofree GArray **entries = (GArray **)(uintptr_t)file->fh;
    g_clear_pointer(entries, g_array_unref);
    fuse_reply_err(req, 0);
}

static void on_statfs(fuse_req_t req, fuse_ino_t id)
{
    /* A store tells no capacity, and some tools will not write to a filesystem that looks full. */
    (void)id;
    const fsblkcnt_t plenty = 1ULL << 38;
    fuse_reply_statfs(req, &(struct statvfs){.f_bsize = 4096,
                                             .f_frsize = 4096,
                                             .f_blocks = plenty,
                                             .f_bfree = plenty,
                                             .f_bavail = plenty,
                                             .f_namemax = LONGEST_NAME});
}

static struct fuse_session *session_new(Server *server, bool debug)
{
    static const struct fuse_lowlevel_ops operations = {
        .init = on_init,
        .lookup = on_lookup,
        .forget = on_forget,
        .getattr = on_getattr,
        .setattr = on_setattr,
        .mkdir = on_mkdir,
        .unlink = on_unlink,
        .rmdir = on_rmdir,
        .rename = on_rename,
        .open = on_open,
        .create = on_create,
        .read = on_read,
        .write = on_write,
        .flush = on_flush,
        .fsync = on_fsync,
        .release = on_release,
        .opendir = on_opendir,
        .readdir = on_readdir,
        .releasedir = on_releasedir,
        .statfs = on_statfs,
    };
    const Source *source = server->mount->source;
    g_autoptr(GString) options = g_string_new(source->label);
    g_string_replace(options, "\\", "\\\\", 0);
    g_string_replace(options, ",", "\\,", 0);
    g_string_prepend(options, "-osubtype=catalogfs,noatime,fsname=");
    g_string_append(options, server->mount->read_only ? ",ro" : "");
    g_string_append(options,
                    options_flag(source->options, "allow_other") ? ",allow_other,default_permissions" : "");
    g_string_append(options, options_flag(source->options, "auto_unmount") ? ",auto_unmount" : "");
    g_string_append(options, debug ? ",debug" : "");
    struct fuse_args arguments = FUSE_ARGS_INIT(2, ((char *[]){"catalogfs", options->str, NULL}));
    struct fuse_session *session = fuse_session_new(&arguments, &operations, sizeof operations, server);
    fuse_opt_free_args(&arguments);
    return session;
}

bool kernel_serve(Mount *mount, bool debug, void (*ready)(void *data), void *data, GError **error)
{
    g_autoptr(GHashTable) handles = g_hash_table_new(NULL, NULL);
    Server server = {.mount = mount, .ready = ready, .ready_data = data, .handles = handles};
    server.session = session_new(&server, debug);
    if (!server.session)
        return error_fail(error, EINVAL, "cannot start a FUSE session");
    fuse_set_signal_handlers(server.session);
    bool mounted = fuse_session_mount(server.session, mount->mountpoint) == 0;
    int status = 0;
    if (mounted) {
        struct fuse_loop_config *config = fuse_loop_cfg_create();
        fuse_loop_cfg_set_max_threads(config, MOST_THREADS);
        status = fuse_session_loop_mt(server.session, config);
        fuse_loop_cfg_destroy(config);
        fuse_session_unmount(server.session);
    }
    g_autofree void **left = g_hash_table_get_keys_as_array(handles, NULL);
    for (void **handle = left; *handle; handle++) {
        handle_cut_short(*handle);
        close_handle(&server, *handle);
    }
    fuse_remove_signal_handlers(server.session);
    fuse_session_destroy(server.session);
    g_mutex_clear(&server.lock);
    if (!mounted)
        return error_fail(error, EIO, "cannot mount on %s: it takes FUSE (/dev/fuse and fusermount3)",
                          mount->mountpoint);
    return status >= 0 ||
           error_fail(error, -status, "the connection to the kernel failed: %s", g_strerror(-status));
}
