/* Blobs in a local folder. A file is written under a dot name, which Hadoop and Spark skip, and renamed into
 * place under a lock on its folder. */
#include "backends/model/files.h"
#include "backends/wire/blob_kind.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIECE_SIZE = 248 * 1024 };

/* Once a time stamp is this old, the next change gets another, however coarse the disk's clock. */
enum { SETTLED_SECONDS = 2 };

typedef struct Folder {
    Blobs base;
    char *root;      /* ends in "/" */
    bool existed;    /* when it was opened */
    GMutex lock;     /* guards the rest */
    BlobInfo listed; /* a large folder, as it was when it had `entries` */
    GPtrArray *entries;
} Folder;

typedef struct FolderWriter {
    BlobWriter base;
    char *temporary; /* NULL before the first piece and after the commit */
    int fd;          /* open while there is a `temporary` */
} FolderWriter;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

static char *path_of(const Blobs *blobs, const char *key)
{
    return g_strconcat(((const Folder *)blobs)->root, key, NULL);
}

/* A root that was moved or unplugged must not read as an empty one, nor be made anew. */
static bool check_root(const Blobs *blobs, GError **error)
{
    const Folder *folder = (const Folder *)blobs;
    return !folder->existed || access(folder->root, F_OK) == 0 ||
           error_fail(error, EIO, "the folder %s has gone", folder->root);
}

static bool fail_from_errno(const Blobs *blobs, GError **error)
{
    int errnum = errno;
    return check_root(blobs, error) && error_fail(error, errnum, "%s", g_strerror(errnum));
}

static BlobInfo describe(const struct stat *status)
{
    BlobInfo info = {.size = status->st_size, .changed = status->st_mtim.tv_sec};
    snprintf(info.version, sizeof info.version, "%jx-%jx-%jx.%lx", (uintmax_t)status->st_ino,
             (uintmax_t)status->st_size, (uintmax_t)status->st_mtim.tv_sec, status->st_mtim.tv_nsec);
    return info;
}

static bool list_entry(DIR *folder, const struct dirent *found, const BlobListing *listing,
                       GPtrArray *entries, GError **error)
{
    if (found->d_type == DT_DIR || (found->d_type == DT_REG && !listing->detailed)) {
        blob_listing_add(entries, found->d_name, found->d_type == DT_DIR);
        return true;
    }
    struct stat status;
    if (fstatat(dirfd(folder), found->d_name, &status, 0) != 0) {
        /* Editors keep their locks in hidden links to nowhere. */
        if (errno == ENOENT && found->d_type == DT_LNK && *found->d_name != '.')
            return error_fail(error, EIO, "the link %s leads nowhere", found->d_name);
        return errno == ENOENT || error_system(error, "%s", found->d_name);
    }
    BlobEntry *entry = blob_listing_add(entries, found->d_name, S_ISDIR(status.st_mode));
    if (!entry->is_folder)
        entry->info = describe(&status);
    return true;
}

static bool read_folder(DIR *folder, BlobListing *listing, GPtrArray *entries, GError **error)
{
    for (;;) {
        errno = 0;
        const struct dirent *found = readdir(folder);
        if (!found)
            return errno == 0 || error_system(error, "reading it failed");
        const char *name = found->d_name;
        if (!g_str_equal(name, ".") && !g_str_equal(name, "..") && blob_listing_wants(listing, name) &&
            !list_entry(folder, found, listing, entries, error))
            return false;
    }
}

/* All entries of a folder that is not changing, so that listing each of a thousand prefixes reads it once. */
static GPtrArray *settled_entries(Folder *root, DIR *folder, const struct stat *status, GError **error)
{
    BlobInfo info = describe(status);
    g_mutex_lock(&root->lock);
    g_autoptr(GPtrArray) all =
        g_str_equal(root->listed.version, info.version) ? g_ptr_array_ref(root->entries) : NULL;
    g_mutex_unlock(&root->lock);
    if (all)
        return g_steal_pointer(&all);
    all = g_ptr_array_new_with_free_func(g_free);
    if (!read_folder(folder, &(BlobListing){0}, all, error))
        return NULL;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&root->lock);
    if (all->len >= root->entries->len / 2) {
        g_ptr_array_unref(root->entries);
        root->entries = g_ptr_array_ref(all);
        root->listed = info;
    }
    return g_steal_pointer(&all);
}

static bool folder_list(Blobs *blobs, const Call *call, BlobListing *listing, GPtrArray *entries,
                        GError **error)
{
    (void)call;
    g_autofree char *path = path_of(blobs, listing->folder);
    g_autoptr(DIR) folder = opendir(path);
    struct stat status;
    if (!folder || fstat(dirfd(folder), &status) != 0)
        return errno == ENOENT ? check_root(blobs, error) : fail_from_errno(blobs, error);
    if (!listing->prefix || listing->detailed || time(NULL) - status.st_ctime <= SETTLED_SECONDS)
        return read_folder(folder, listing, entries, error);
    /* Unlike the time of modification, this one cannot be set back. */
    status.st_mtim = status.st_ctim;
    g_autoptr(GPtrArray) all = settled_entries((Folder *)blobs, folder, &status, error);
    for (guint i = 0; all && i < all->len; i++) {
        const BlobEntry *entry = all->pdata[i];
        if (blob_listing_wants(listing, entry->name))
            blob_listing_add(entries, entry->name, entry->is_folder);
    }
    return all != NULL;
}

static bool describe_file(const struct stat *status, BlobInfo *info, GError **error)
{
    if (!S_ISREG(status->st_mode))
        return error_fail(error, S_ISDIR(status->st_mode) ? EISDIR : EINVAL, "it is not a plain file");
    *info = describe(status);
    return true;
}

static bool folder_stat(Blobs *blobs, const Call *call, const char *key, BlobInfo *info, GError **error)
{
    (void)call;
    g_autofree char *path = path_of(blobs, key);
    struct stat status;
    return stat(path, &status) == 0 ? describe_file(&status, info, error) : fail_from_errno(blobs, error);
}

static bool folder_read(Blobs *blobs, const Call *call, BlobRead *read, GError **error)
{
    g_autofree char *path = path_of(blobs, read->key);
    /* Without O_NONBLOCK, opening a pipe would wait for ever. */
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return fail_from_errno(blobs, error);
    if (!describe_file(&status, &read->info, error))
        return false;
    gint64 left = MAX(status.st_size - read->offset, 0);
    if (read->length)
        left = MIN(left, read->length);
    g_autofree char *piece = g_malloc((size_t)MIN(left, PIECE_SIZE));
    for (gint64 done = 0; done < left; done += PIECE_SIZE) {
        size_t length = (size_t)MIN(left - done, PIECE_SIZE);
        if (!call_check(call, error) || !files_read_at(fd, piece, length, read->offset + done, error) ||
            !read->sink(piece, length, read->data, error))
            return false;
    }
    return true;
}

/* Opens a folder and takes the lock that orders the changes to its names. -1 on failure. */
static int lock_folder(const Call *call, const char *path, GError **error)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    gint64 deadline = call_deadline(call);
    while (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) != 0) {
        if (fd < 0 || errno != EWOULDBLOCK) {
            error_set_system(error, "cannot lock its folder");
            return -1;
        }
        if (g_get_monotonic_time() > deadline) {
            error_set(error, ETIMEDOUT, "another process keeps its folder locked");
            return -1;
        }
        if (!call_sleep(call, 1, error))
            return -1;
    }
    return g_steal_fd(&fd);
}

static bool unlock_and_sync(int folder, GError **error)
{
    flock(folder, LOCK_UN);
    return fsync(folder) == 0 || error_system(error, "cannot sync its folder");
}

static bool folder_remove(Blobs *blobs, const Call *call, const char *key, GError **error)
{
    g_autofree char *path = path_of(blobs, key);
    g_autofree char *parent = g_path_get_dirname(path);
    if (access(parent, F_OK) != 0 && errno == ENOENT)
        return check_root(blobs, error);
    g_auto(Fd) folder = lock_folder(call, parent, error);
    if (folder < 0)
        return false;
    if (unlink(path) != 0)
        return errno == ENOENT || fail_from_errno(blobs, error);
    return unlock_and_sync(folder, error);
}

/* Makes a folder and those above it, each durably. */
static bool make_folder(const char *path, GError **error)
{
    if (access(path, F_OK) == 0)
        return true;
    g_autofree char *parent = g_path_get_dirname(path);
    if (!make_folder(parent, error))
        return false;
    if (mkdir(path, 0777) != 0 && errno != EEXIST)
        return error_system(error, "cannot make the folder %s", path);
    return files_sync_folder(parent, error);
}

static bool store_piece(FolderWriter *writer, GError **error)
{
    const BlobWriter *base = &writer->base;
    if (!writer->temporary) {
        g_autofree char *path = path_of(base->blobs, base->key);
        g_autofree char *parent = g_path_get_dirname(path);
        if (!check_root(base->blobs, error) || !make_folder(parent, error))
            return false;
        g_autofree char *temporary = g_build_filename(parent, ".catalogfs-XXXXXX.tmp", NULL);
        writer->fd = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, 0666);
        if (writer->fd < 0)
            return fail_from_errno(base->blobs, error);
        writer->temporary = g_steal_pointer(&temporary);
    }
    return files_write_at(writer->fd, base->piece->str, base->piece->len, (off_t)base->pieces * PIECE_SIZE,
                          error);
}

static bool folder_write(BlobWriter *base, GError **error)
{
    FolderWriter *writer = (FolderWriter *)base;
    if (!store_piece(writer, error))
        return false;
    /* The disk works while we do, so that the commit has little left to wait for. */
    sync_file_range(writer->fd, (off_t)base->pieces * PIECE_SIZE, PIECE_SIZE, SYNC_FILE_RANGE_WRITE);
    return true;
}

static bool folder_commit(BlobWriter *base, GError **error)
{
    FolderWriter *writer = (FolderWriter *)base;
    if (!store_piece(writer, error))
        return false;
    g_autofree char *path = path_of(base->blobs, base->key);
    struct stat status;
    if (stat(path, &status) == 0)
        fchmod(writer->fd, status.st_mode & 0777);
    /* The kernel's own stamp moves only every few milliseconds and inodes are reused, so without a finer one
     * two files could share a version. */
    struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}};
    clock_gettime(CLOCK_REALTIME, &times[1]);
    futimens(writer->fd, times);
    if (fsync(writer->fd) != 0)
        return fail_from_errno(base->blobs, error);
    /* Gigabytes that are written once should not push a database server's pages out of memory, and the next
     * file is written faster into pages that were just in use. */
    if (base->pieces > 0)
        posix_fadvise(writer->fd, 0, 0, POSIX_FADV_DONTNEED);

    g_autofree char *parent = g_path_get_dirname(path);
    g_auto(Fd) folder = lock_folder(base->call, parent, error);
    if (folder < 0)
        return false;
    BlobInfo found = {0};
    if (stat(path, &status) == 0)
        found = describe(&status);
    else if (errno != ENOENT)
        return fail_from_errno(base->blobs, error);
    if (!blob_writer_expect(base, found.version, error))
        return false;
    if (rename(writer->temporary, path) != 0)
        return fail_from_errno(base->blobs, error);
    g_clear_pointer(&writer->temporary, g_free);
    files_close(writer->fd);
    return unlock_and_sync(folder, error);
}

static void folder_release(BlobWriter *base)
{
    FolderWriter *writer = (FolderWriter *)base;
    if (!writer->temporary)
        return;
    files_close(writer->fd);
    unlink(writer->temporary);
    g_free(writer->temporary);
}

static void folder_free(Blobs *blobs)
{
    Folder *folder = (Folder *)blobs;
    g_mutex_clear(&folder->lock);
    g_ptr_array_unref(folder->entries);
    g_free(folder->root);
    g_free(folder);
}

Blobs *blob_folder_open(const char *authority, const char *path, GError **error)
{
    static const BlobOps ops = {
        .list = folder_list,
        .stat = folder_stat,
        .read = folder_read,
        .remove = folder_remove,
        .free = folder_free,
        .writer_size = sizeof(FolderWriter),
        .piece_size = PIECE_SIZE,
        .write = folder_write,
        .commit = folder_commit,
        .release = folder_release,
    };
    if (*authority && !g_str_equal(authority, "localhost")) {
        error_set(error, EINVAL, "file://%s names another machine (a local path is file:///PATH)", authority);
        return NULL;
    }
    Folder *folder = g_new0(Folder, 1);
    folder->base.ops = &ops;
    folder->root = g_strconcat("/", path, NULL);
    folder->existed = access(folder->root, F_OK) == 0;
    g_mutex_init(&folder->lock);
    folder->entries = g_ptr_array_new();
    return &folder->base;
}
