#include "fs/mount/scratch.h"

#include "backends/model/files.h"
#include "fs/mount/mtimes.h"
#include "fs/mount/path.h"

#include <string.h>
#include <unistd.h>

struct Scratch {
    GMutex lock;
    GTree *files;       /* lock; path -> ScratchFile */
    guint64 next_inode; /* lock */
};

ScratchFile *scratch_file_ref(ScratchFile *file)
{
    return file ? g_atomic_rc_box_acquire(file) : NULL;
}

static void file_clear(void *data)
{
    ScratchFile *file = data;
    g_mutex_clear(&file->lock);
    draft_free(file->draft);
}

void scratch_file_unref(ScratchFile *file)
{
    if (file)
        g_atomic_rc_box_release_full(file, file_clear);
}

static bool begin_change(ScratchFile *file, GError **error)
{
    if (file->committed)
        return error_fail(error, ESTALE, "the file was renamed and committed: open it again to write more");
    file->mtime = mtimes_now();
    file->mtime_was_set = false;
    return true;
}

bool scratch_file_write(ScratchFile *file, guint64 offset, bool append, const char *bytes, size_t length,
                        GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&file->lock);
    return begin_change(file, error) &&
           draft_write(file->draft, append ? draft_size(file->draft) : offset, bytes, length, error);
}

bool scratch_file_resize(ScratchFile *file, guint64 size, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&file->lock);
    return begin_change(file, error) && draft_resize(file->draft, size, error);
}

Scratch *scratch_new(void)
{
    Scratch *scratch = g_new0(Scratch, 1);
    scratch->files = path_tree_new((GDestroyNotify)scratch_file_unref);
    scratch->next_inode = 2;
    return scratch;
}

void scratch_free(Scratch *scratch)
{
    if (!scratch)
        return;
    g_tree_unref(scratch->files);
    g_mutex_clear(&scratch->lock);
    g_free(scratch);
}

ScratchFile *scratch_add(Scratch *scratch, const char *path, bool is_directory, mode_t mode)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&scratch->lock);
    ScratchFile *file = g_atomic_rc_box_new(ScratchFile);
    *file = (ScratchFile){.inode = scratch->next_inode++,
                          .is_directory = is_directory,
                          .draft = draft_new(),
                          .mode = mode & 0777,
                          .mtime = mtimes_now()};
    g_tree_replace(scratch->files, g_strdup(path), file);
    return scratch_file_ref(file);
}

ScratchFile *scratch_find(Scratch *scratch, const char *path)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&scratch->lock);
    return scratch_file_ref(g_tree_lookup(scratch->files, path));
}

static bool remove_locked(Scratch *scratch, const char *path, GError **error)
{
    g_autoptr(GPtrArray) within = path_tree_within(scratch->files, path);
    if (within->len > 1)
        return error_fail(error, ENOTEMPTY, "the directory is not empty");
    g_tree_remove(scratch->files, path);
    return true;
}

bool scratch_remove(Scratch *scratch, const char *path, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&scratch->lock);
    return remove_locked(scratch, path, error);
}

bool scratch_rename(Scratch *scratch, const char *from, const char *to, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&scratch->lock);
    if (!remove_locked(scratch, to, error))
        return false;
    g_autoptr(GPtrArray) paths = path_tree_within(scratch->files, from);
    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        g_tree_replace(scratch->files, g_strconcat(to, path + strlen(from), NULL),
                       scratch_file_ref(g_tree_lookup(scratch->files, path)));
        g_tree_remove(scratch->files, path);
    }
    return true;
}

GPtrArray *scratch_list(Scratch *scratch, const char *folder)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&scratch->lock);
    return path_tree_within(scratch->files, folder);
}

void scratch_rescue(Scratch *scratch)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *stamp = g_date_time_format(now, "%Y%m%dT%H%M%SZ");
    g_autoptr(GPtrArray) paths = scratch_list(scratch, "");
    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        g_autoptr(ScratchFile) file = scratch_find(scratch, path);
        if (file->is_directory)
            continue;
        g_autofree char *parent = path_parent(path);
        g_autofree char *relative = g_strdup_printf("scratch/%s-%d/%s", stamp, getpid(), parent);
        g_autoptr(GError) error = NULL;
        g_autofree char *folder = files_state_folder(relative, &error);
        g_autofree char *saved = folder ? g_build_filename(folder, path_below(path, parent), NULL) : NULL;
        if (saved && draft_save(file->draft, "", saved, &error))
            g_message("%s: this scratch file never reached the store; it is saved as %s", path, saved);
        else
            g_message("%s: this scratch file never reached the store, and is lost: %s", path, error->message);
    }
}
