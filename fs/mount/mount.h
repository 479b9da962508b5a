/* One mount's shared parts. Each of them is thread-safe, and the struct is read-only once made. */
#pragma once

#include "fs/core/source.h"
#include "fs/mount/hiding.h"
#include "fs/mount/mtimes.h"
#include "fs/mount/readers.h"
#include "fs/mount/report.h"
#include "fs/mount/scratch.h"
#include "fs/mount/spool.h"
#include "fs/mount/versions.h"

typedef struct Nodes Nodes;

typedef struct Mount {
    Source *source;
    char *mountpoint; /* absolute, without symbolic links */
    int ttl_ms;
    bool read_only;
    gint64 started; /* nanoseconds */
    View *view;
    Nodes *nodes;
    Versions *versions;
    Mtimes *mtimes;
    Hiding *hiding;
    Readers *readers;
    Scratch *scratch;
    Spool *spool;
    Report *report;
} Mount;

/* One call from the kernel. */
typedef struct Request {
    Mount *mount;
    Call call;
    pid_t thread;
} Request;

/* The options that a mount takes beside its source's. The caller frees the table. */
OptionSpec *mount_options(void);

/* Borrows `source`. Blocks while it commits what an earlier mount left in the spool. */
Mount *mount_new(Source *source, const char *mountpoint, GError **error);

/* Reports what never reached the store. No request may be running. */
void mount_free(Mount *mount);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Mount, mount_free)

/* The kind of file or directory that a path would be; NULL for scratch. */
const Kind *mount_classify(Mount *mount, const char *path, bool is_directory);

/* Drops what is cached of the files that a change within `folder` may have touched. */
void mount_forget(Mount *mount, const char *folder);

/* The same after a change to the entry at `path`, whose directory's mtime moves too. */
void mount_note_change(Mount *mount, const char *path);
