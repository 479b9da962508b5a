/* Files and directories whose names mean nothing to the store: the temporaries of rsync, sed and editors.
 * They are kept locally while the mount lives. Thread-safe. */
#pragma once

#include "fs/mount/draft.h"

#include <sys/types.h>

/* Counted, so that an open file outlives its name. */
typedef struct ScratchFile {
    guint64 inode;
    bool is_directory;
    GMutex lock;
    /* The rest is guarded by `lock`. */
    Draft *draft;
    mode_t mode;
    gint64 mtime;
    bool mtime_was_set;
    bool committed; /* it was renamed onto a record, so writing to it would be lost */
} ScratchFile;

ScratchFile *scratch_file_ref(ScratchFile *file);
void scratch_file_unref(ScratchFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScratchFile, scratch_file_unref)

/* With `append` the offset is the file's end. */
bool scratch_file_write(ScratchFile *file, guint64 offset, bool append, const char *bytes, size_t length,
                        GError **error);
bool scratch_file_resize(ScratchFile *file, guint64 size, GError **error);

typedef struct Scratch Scratch;

Scratch *scratch_new(void);
void scratch_free(Scratch *scratch);

/* These two give a new reference. scratch_add replaces what has the path. */
ScratchFile *scratch_add(Scratch *scratch, const char *path, bool is_directory, mode_t mode);
ScratchFile *scratch_find(Scratch *scratch, const char *path);

/* These fail with ENOTEMPTY if a directory with entries would go. */
bool scratch_remove(Scratch *scratch, const char *path, GError **error);
bool scratch_rename(Scratch *scratch, const char *from, const char *to, GError **error);

/* The paths within a folder, sorted. */
GPtrArray *scratch_list(Scratch *scratch, const char *folder);

/* Saves the files that are left in the user's state folder, and logs each. */
void scratch_rescue(Scratch *scratch);
