/* The mtime of each file and directory, kept in an index in the user's state folder that all mounts share.
 *
 * rsync skips a file whose size and mtime match, in whole seconds, and `-u` skips one that is not newer. So a
 * file's mtime starts as a hash of its content, in the past; moves to the present, and into a second of its
 * own, when the content changes; and stays what utimens made it while it does not. Thread-safe. If the index
 * fails, the hash serves. Times are nanoseconds since the epoch. */
#pragma once

#include "fs/mount/content.h"

typedef struct Mtimes Mtimes;

static const gint64 NANOSECONDS = 1000 * 1000 * 1000;

static inline gint64 mtimes_now(void)
{
    return g_get_real_time() * 1000;
}

Mtimes *mtimes_open(const char *source_id, GError **error);
void mtimes_free(Mtimes *mtimes);

gint64 mtimes_of_file(Mtimes *mtimes, const char *path, const Fingerprint *content);
void mtimes_set_file(Mtimes *mtimes, const char *path, const Fingerprint *content, gint64 mtime);

/* `changed` is when the store says that it last changed, in seconds, or 0. */
gint64 mtimes_of_directory(Mtimes *mtimes, const char *path, gint64 changed);
void mtimes_set_directory(Mtimes *mtimes, const char *path, gint64 mtime);
