#include "fs/mount/spool.h"

#include "backends/model/files.h"
#include "backends/model/json.h"
#include "fs/mount/path.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FORMAT_VERSION = 1, PIECE_BYTES = 256 << 10 };

struct Spool {
    char *relative; /* to the state folder */
    char *folder;
    GMutex lock;
    GTree *files;        /* lock; path -> Spooled */
    GHashTable *claimed; /* lock; paths of tables */
    GCond unclaimed;
};

static char *file_of(const Spool *spool, const char *path)
{
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, path, -1);
    return g_build_filename(spool->folder, name, NULL);
}

/* Opens a spool file, and gives its header and where its bytes start and end. */
static int open_file(const char *file, json_t **header, off_t *start, off_t *end, GError **error)
{
    g_auto(Fd) fd = open(file, O_RDONLY | O_CLOEXEC);
    g_autofree char *piece = g_malloc(PIECE_BYTES);
    ssize_t length = fd >= 0 ? read(fd, piece, PIECE_BYTES) : -1;
    if (length < 0) {
        error_set_system(error, "cannot read the spooled file %s", file);
        return -1;
    }
    const char *newline = memchr(piece, '\n', (size_t)length);
    *header = newline ? json_parse(piece, (size_t)(newline - piece), NULL) : NULL;
    gint64 version = json_get_integer(*header, "version");
    if (version != FORMAT_VERSION || !json_get_text(*header, "path")) {
        error_set(error, EIO, "the spooled file %s %s", file,
                  version > FORMAT_VERSION ? "has a newer format: use a newer catalogfs"
                                           : "is damaged: remove it");
        return -1;
    }
    *start = newline + 1 - piece;
    *end = lseek(fd, 0, SEEK_END);
    return g_steal_fd(&fd);
}

static void remember(Spool *spool, const char *path, Spooled spooled)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spool->lock);
    g_tree_replace(spool->files, g_strdup(path), g_memdup2(&spooled, sizeof spooled));
}

static bool find_left(Spool *spool, GError **error)
{
    g_autoptr(GDir) folder = g_dir_open(spool->folder, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        if (name[0] == '.')
            continue;
        g_autofree char *file = g_build_filename(spool->folder, name, NULL);
        g_autoptr(json_t) header = NULL;
        g_autoptr(GError) failure = NULL;
        off_t start = 0;
        off_t end = 0;
        g_auto(Fd) fd = open_file(file, &header, &start, &end, &failure);
        if (fd >= 0) {
            remember(spool, json_get_text(header, "path"),
                     (Spooled){(guint64)(end - start), json_get_integer(header, "mtime"),
                               json_get_flag(header, "append")});
        } else if (!error_is(failure, ENOENT)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
    }
    return true;
}

Spool *spool_open(const char *source_id, bool load, GError **error)
{
    g_autofree char *state = files_state_folder("", error);
    if (!state)
        return NULL;
    Spool *spool = g_new0(Spool, 1);
    spool->relative = g_build_filename("spool", source_id, NULL);
    spool->folder = g_build_filename(state, spool->relative, NULL);
    spool->files = path_tree_new(g_free);
    spool->claimed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (load && !find_left(spool, error))
        g_clear_pointer(&spool, spool_free);
    return spool;
}

void spool_free(Spool *spool)
{
    if (!spool)
        return;
    g_free(spool->relative);
    g_free(spool->folder);
    g_mutex_clear(&spool->lock);
    g_tree_unref(spool->files);
    g_hash_table_unref(spool->claimed);
    g_cond_clear(&spool->unclaimed);
    g_free(spool);
}

bool spool_claim(Spool *spool, const Call *call, const char *path, GError **error)
{
    g_autofree char *table = path_scope(path);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spool->lock);
    while (g_hash_table_contains(spool->claimed, table))
        if (!call_wait_cond(call, &spool->unclaimed, &spool->lock, error))
            return false;
    return g_hash_table_add(spool->claimed, g_steal_pointer(&table));
}

void spool_unclaim(Spool *spool, const char *path)
{
    g_autofree char *table = path_scope(path);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spool->lock);
    g_hash_table_remove(spool->claimed, table);
    g_cond_broadcast(&spool->unclaimed);
}

bool spool_put(Spool *spool, const char *path, const Draft *draft, bool append, gint64 mtime, GError **error)
{
    g_autofree char *folder = files_state_folder(spool->relative, error);
    g_autofree char *file = file_of(spool, path);
    g_autoptr(json_t) header = json_pack("{si ss sb sI}", "version", FORMAT_VERSION, "path", path, "append",
                                         append, "mtime", (json_int_t)mtime);
    if (folder && !header)
        return error_fail(error, EINVAL, "the name is not UTF-8");
    g_autoptr(GString) line = g_string_new(NULL);
    json_append(line, header, JSON_COMPACT);
    if (!folder || !draft_save(draft, g_string_append_c(line, '\n')->str, file, error))
        return false;
    remember(spool, path, (Spooled){draft_size(draft), mtime, append});
    return true;
}

bool spool_find(Spool *spool, const char *path, Spooled *spooled)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spool->lock);
    const Spooled *found = g_tree_lookup(spool->files, path);
    if (found && spooled)
        *spooled = *found;
    return found != NULL;
}

void spool_set_mtime(Spool *spool, const char *path, gint64 mtime)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spool->lock);
    Spooled *found = g_tree_lookup(spool->files, path);
    if (found)
        found->mtime = mtime;
}

Draft *spool_load(Spool *spool, const char *path, GError **error)
{
    g_autofree char *file = file_of(spool, path);
    g_autoptr(json_t) header = NULL;
    off_t at = 0;
    off_t end = 0;
    g_auto(Fd) fd = open_file(file, &header, &at, &end, error);
    if (fd < 0)
        return NULL;
    g_autoptr(Draft) draft = draft_new();
    g_autofree char *piece = g_malloc(PIECE_BYTES);
    for (; at < end; at += PIECE_BYTES) {
        size_t length = (size_t)MIN(end - at, PIECE_BYTES);
        if (!files_read_at(fd, piece, length, at, error) ||
            !draft_write(draft, draft_size(draft), piece, length, error))
            return NULL;
    }
    return g_steal_pointer(&draft);
}

void spool_remove(Spool *spool, const char *path)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spool->lock);
    if (!g_tree_remove(spool->files, path))
        return;
    g_autofree char *file = file_of(spool, path);
    unlink(file);
}

GPtrArray *spool_list(Spool *spool, const char *folder)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spool->lock);
    return path_tree_within(spool->files, folder);
}
