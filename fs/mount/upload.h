/* A record's file while it is open for writing: its draft, and the rules for when a flush commits it.
 *
 * A failure sticks: every later write and flush gives it again. Counted and thread-safe; the calls block. */
#pragma once

#include "fs/mount/mount.h"

typedef struct Upload Upload;

/* `flags` are open(2)'s. `exists` says whether the file was there before. */
Upload *upload_new(Request *request, const char *path, const Kind *kind, int flags, bool exists,
                   GError **error);
Upload *upload_ref(Upload *upload);
void upload_unref(Upload *upload);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Upload, upload_unref)

bool upload_read(Upload *upload, Request *request, guint64 offset, char *bytes, size_t *length,
                 GError **error);
bool upload_write(Upload *upload, Request *request, guint64 offset, const char *bytes, size_t length,
                  GError **error);
bool upload_resize(Upload *upload, Request *request, guint64 size, GError **error);

/* The size that its writer sees, given the one that the file had when it was opened. Never waits. */
guint64 upload_size(Upload *upload, guint64 opened_size);

/* Keeps an mtime for the next commit. False if no commit is to come, so that it is the caller's to set. */
bool upload_set_mtime(Upload *upload, gint64 mtime);

/* For each close of each duplicate of the descriptor, and with `is_fsync` for fsync. */
bool upload_flush(Upload *upload, Request *request, bool is_fsync, GError **error);

/* After the last close. Nobody hears of a failure here but the report. */
bool upload_close(Upload *upload, Request *request, GError **error);

/* The mount is ending while the file is open, so upload_close must not take it as complete. */
void upload_cut_short(Upload *upload);

/* Whether it is a new file that no commit has stored yet, and that may still be. Never waits. */
bool upload_is_unborn(Upload *upload);

/* The file was unlinked before its first commit, so there will be none. */
void upload_cancel(Upload *upload);
