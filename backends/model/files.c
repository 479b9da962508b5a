#include "backends/model/files.h"

#include <fcntl.h>
#include <unistd.h>

void files_close(Fd fd)
{
    int saved = errno;
    if (fd >= 0)
        close(fd);
    errno = saved;
}

static char *private_folder(const char *base, const char *relative, GError **error)
{
    g_autofree char *path = g_build_filename(base, "catalogfs", relative, NULL);
    if (g_mkdir_with_parents(path, 0700) == 0)
        return g_steal_pointer(&path);
    error_set_system(error, "cannot make the folder %s", path);
    return NULL;
}

char *files_state_folder(const char *relative, GError **error)
{
    return private_folder(g_get_user_state_dir(), relative, error);
}

int files_temporary(GError **error)
{
    g_autofree char *folder = private_folder(g_get_user_cache_dir(), NULL, error);
    if (!folder)
        return -1;
    g_autofree char *path = g_build_filename(folder, "XXXXXX", NULL);
    int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0)
        error_set_system(error, "cannot make a file in %s", folder);
    else
        unlink(path);
    return fd;
}

bool files_write_at(int fd, const void *bytes, size_t length, off_t offset, GError **error)
{
    for (size_t done = 0; done < length;) {
        ssize_t count =
            TEMP_FAILURE_RETRY(pwrite(fd, (const char *)bytes + done, length - done, offset + (off_t)done));
        if (count < 0)
            return error_system(error, "cannot write to the local disk");
        done += (size_t)count;
    }
    return true;
}

bool files_read_at(int fd, void *bytes, size_t length, off_t offset, GError **error)
{
    for (size_t done = 0; done < length;) {
        ssize_t count =
            TEMP_FAILURE_RETRY(pread(fd, (char *)bytes + done, length - done, offset + (off_t)done));
        if (count < 0)
            return error_system(error, "cannot read from the local disk");
        if (count == 0)
            return error_fail(error, EIO, "a local file ends early");
        done += (size_t)count;
    }
    return true;
}

bool files_sync_folder(const char *path, GError **error)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return (fd >= 0 && fsync(fd) == 0) || error_system(error, "cannot sync the folder %s", path);
}
