/* Our own local files: where they live, and whole reads and writes. All calls are thread-safe. */
#pragma once

#include "backends/model/error.h"

#include <sys/types.h>

/* `g_auto(Fd) fd = open(...)` closes it at the end of the scope; g_steal_fd hands it on. */
typedef int Fd;
void files_close(Fd fd);
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Fd, files_close, -1)

/* Makes the private folder `$XDG_STATE_HOME/catalogfs/RELATIVE` and gives its path, which the caller frees.
 */
char *files_state_folder(const char *relative, GError **error);

/* Opens a private file without a name under $XDG_CACHE_HOME/catalogfs; it is gone once closed. -1 on failure.
 */
int files_temporary(GError **error);

bool files_write_at(int fd, const void *bytes, size_t length, off_t offset, GError **error);

/* Fails with EIO if the file ends early. */
bool files_read_at(int fd, void *bytes, size_t length, off_t offset, GError **error);

/* Makes the entries of a folder durable. */
bool files_sync_folder(const char *path, GError **error);
