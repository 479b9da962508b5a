#include "fs/mount/tree.h"

#include "fs/mount/path.h"

#include <string.h>
#include <unistd.h>
#include <xxhash.h>

/* cp and cat take this as the size of their reads and writes. */
enum { BLOCK_SIZE = 1 << 20, SPLICE_SIZE = 64 << 10 };

struct Listing {
    Request *request;
    const char *folder;
    GArray *entries;
};

static bool not_found(GError **error)
{
    return error_fail(error, ENOENT, "no such file or directory");
}

static bool probe(Request *request, Node *node, GError **error)
{
    g_auto(Path) path = path_split(node->path);
    node->changed = 0;
    return !node->kind->probe ||
           node->kind->probe(request->mount->view, &request->call, &path, &node->changed, error);
}

static bool become_file(Request *request, Node *node, Content *taken, GError **error)
{
    g_autoptr(Content) content = taken;
    if (!content || !content_fingerprint(content, &request->call, &node->version, error))
        return false;
    node->type = NODE_FILE;
    node->mtime = mtimes_of_file(request->mount->mtimes, node->path, &node->version);
    return true;
}

static bool find_file(Request *request, Node *node, GError **error)
{
    Mount *mount = request->mount;
    Spooled spooled;
    if (spool_find(mount->spool, node->path, &spooled)) {
        node->type = NODE_SPOOLED;
        node->version.size = spooled.size;
        node->mtime = mtimes_now();
        return true;
    }
    if (node->kind->render && (!node->kind->lazy || versions_has(mount->versions, node->path)))
        return become_file(
            request, node,
            versions_get(mount->versions, &request->call, node->path, node->kind, &node->version, error),
            error);

    node->type = node->kind->lazy ? NODE_LAZY : NODE_STREAM;

    node->mtime = mtimes_now();
    return probe(request, node, error);
}

static bool find_report(Request *request, Node *node, GError **error)
{
    const char *name = path_below(node->path, REPORT_FOLDER);
    node->type = name ? NODE_REPORT : NODE_REPORT_FOLDER;
    node->mtime = mtimes_now();
    return !name || ((node->content = report_render(request->mount, name))
                         ? content_fingerprint(node->content, &request->call, &node->version, error)
                         : not_found(error));
}

bool tree_find(Request *request, const char *path, Node *node, GError **error)
{
    Mount *mount = request->mount;
    if (nodes_find_unborn(mount->nodes, path, node))
        return true;
    node->path = g_strdup(path);
    node->finder = request->thread;
    if (path_within(path, REPORT_FOLDER))
        return find_report(request, node, error);
    if ((node->scratch = scratch_find(mount->scratch, path))) {
        node->type = NODE_SCRATCH;
        return true;
    }
    if (hiding_covers(mount->hiding, path, request->thread, false))
        return not_found(error);

    const Kind *directory = mount_classify(mount, path, true);
    if ((node->kind = mount_classify(mount, path, false))) {
        g_autoptr(GError) failure = NULL;
        if (find_file(request, node, &failure))
            return true;
        if (!directory || !error_is(failure, ENOENT)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
    }
    node->type = NODE_DIRECTORY;
    node->kind = directory;
    return directory ? probe(request, node, error) : not_found(error);
}

bool tree_refresh(Request *request, Node *node, GError **error)
{
    Mount *mount = request->mount;
    /* The root never fails, so that the reports and unmounting work while the store is down. */
    if (node->type == NODE_DIRECTORY && node->id != NODE_ROOT)
        return probe(request, node, error);
    if (node->type != NODE_LAZY || node->upload)
        return true;
    Content *content = node->content ? content_ref(node->content)
                                     : versions_get(mount->versions, &request->call, node->path, node->kind,
                                                    &node->version, error);
    if (!become_file(request, node, content, error))
        return false;
    nodes_update(mount->nodes, node);
    return true;
}

static struct timespec to_timespec(gint64 nanoseconds)
{
    gint64 fraction = (nanoseconds % NANOSECONDS + NANOSECONDS) % NANOSECONDS;
    return (struct timespec){(nanoseconds - fraction) / NANOSECONDS, fraction};
}

/* One short for a large file, as if it were compressed. cp then copies with read and write in BLOCK_SIZE
 * steps, and not with copy_file_range, which the kernel turns into sixteen times as many requests. */
static blkcnt_t count_blocks(guint64 size)
{
    return (blkcnt_t)(size > SPLICE_SIZE ? size / 512 - 1 : (size + 511) / 512);
}

double tree_describe(Mount *mount, const Node *node, struct stat *attributes)
{
    const Options *options = mount->source->options;
    bool is_directory = node->type == NODE_DIRECTORY || node->type == NODE_REPORT_FOLDER;
    bool is_writable = is_directory ? node->kind != NULL : node->kind && node->kind->begin;
    mode_t mode = (is_directory ? 0555 : 0444) | (is_writable ? 0200 : 0);
    /* Tools compare the inode numbers of a path and of its open file, so all versions have the same. */
    guint64 inode = XXH3_64bits(node->path, strlen(node->path)) >> 1 | 1ULL << 62;
    guint64 size = node->upload ? upload_size(node->upload, node->version.size) : node->version.size;
    gint64 mtime = node->type == NODE_DIRECTORY
                       ? mtimes_of_directory(mount->mtimes, node->path, node->changed)
                       : node->mtime;
    if (node->scratch) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&node->scratch->lock);
        is_directory = node->scratch->is_directory;
        mode = node->scratch->mode;
        inode = node->scratch->inode;
        size = draft_size(node->scratch->draft);
        mtime = node->scratch->mtime;
    }
    *attributes = (struct stat){
        .st_ino = inode,
        .st_mode = mode | (is_directory ? S_IFDIR : S_IFREG),
        .st_nlink = 1,
        .st_uid = (uid_t)options_number(options, "uid", getuid()),
        .st_gid = (gid_t)options_number(options, "gid", getgid()),
        .st_size = (off_t)size,
        .st_blksize = BLOCK_SIZE,
        .st_blocks = count_blocks(size),
        .st_atim = to_timespec(mtime),
        .st_mtim = to_timespec(mtime),
        .st_ctim = to_timespec(mtime),
    };
    if (node->type == NODE_DIRECTORY)
        return mount->ttl_ms / 1000.0;
    return (node->type == NODE_FILE || node->type == NODE_STREAM) && !node->upload ? 1 : 0;
}

static void add_entry(Listing *listing, const char *name, bool is_directory, bool defines)
{
    g_array_append_vals(listing->entries, &(ListingEntry){g_strdup(name), is_directory, defines}, 1);
}

void listing_add(Listing *listing, const char *name, bool is_directory)
{
    Mount *mount = listing->request->mount;
    g_autofree char *path = path_join(listing->folder, name);
    const Kind *kind = is_directory ? NULL : mount_classify(mount, path, false);
    if (!hiding_covers(mount->hiding, path, listing->request->thread, true))
        add_entry(listing, name, is_directory, kind && kind->defines);
}

static void add_local(Listing *listing, GPtrArray *taken)
{
    g_autoptr(GPtrArray) paths = taken;
    for (guint i = 0; i < paths->len; i++) {
        const char *name = path_below(paths->pdata[i], listing->folder);
        if (!name || strchr(name, '/'))
            continue;
        g_autoptr(ScratchFile) file = scratch_find(listing->request->mount->scratch, paths->pdata[i]);
        add_entry(listing, name, file && file->is_directory, false);
    }
}

static void entry_clear(void *entry)
{
    g_free(((ListingEntry *)entry)->name);
}

static int compare_entries(const void *left_entry, const void *right_entry)
{
    const ListingEntry *left = left_entry;
    const ListingEntry *right = right_entry;
    if (left->is_directory != right->is_directory)
        return left->is_directory - right->is_directory;
    return left->defines != right->defines ? right->defines - left->defines : strcmp(left->name, right->name);
}

GArray *tree_list(Request *request, const Node *directory, GError **error)
{
    Mount *mount = request->mount;
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(ListingEntry));
    g_array_set_clear_func(entries, entry_clear);
    Listing listing = {request, directory->path, entries};
    g_auto(Path) path = path_split(directory->path);
    if (directory->kind && !directory->kind->list(mount->view, &request->call, &path, &listing, error))
        return NULL;
    for (const char *const *name = report_files; directory->type == NODE_REPORT_FOLDER && *name; name++)
        add_entry(&listing, *name, false, false);
    add_local(&listing, scratch_list(mount->scratch, directory->path));
    add_local(&listing, spool_list(mount->spool, directory->path));

    g_array_sort(entries, compare_entries);
    for (guint i = entries->len; i > 1; i--)
        if (compare_entries(&g_array_index(entries, ListingEntry, i - 2),
                            &g_array_index(entries, ListingEntry, i - 1)) == 0)
            g_array_remove_index(entries, i - 1);
    return g_steal_pointer(&entries);
}
