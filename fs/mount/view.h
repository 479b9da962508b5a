/* A view says which files a store shows and what reading and writing them means.
 *
 * The mount does the rest once for all views: nodes, versions and their cache, sizes and mtimes, open files,
 * when a flush commits, scratch, hiding, the spool and the error log. A view's calls come from many threads,
 * with no lock held, and may block. Their errors need not name the path. */
#pragma once

#include "backends/model/call.h"
#include "fs/mount/content.h"

typedef struct View View;

/* A path below the mount's root. Borrowed for the call. */
typedef struct Path {
    const char *text;         /* "sales/orders/table.json"; "" for the root */
    const char *const *parts; /* its components, still escaped */
    size_t depth;
} Path;

/* What a commit is asked to do, and what it did. */
typedef struct Commit {
    /* No more writes are expected: the opener holds no other descriptor. Until then a commit must not take
     * what has not come yet as deleted. One with `last` follows each one without, unless the writer fails. */
    bool last;
    /* Optional: the view renders here the file as it now is, and sets `rendered`, to spare a read. */
    Content *result;
    bool rendered;
    size_t writes; /* the view adds the number of records that it wrote */
} Commit;

/* Takes in what is written to one open file. One thread at a time uses it. Embedded first in a view's own. */
typedef struct Intake Intake;

typedef struct IntakeOps {
    /* The next bytes, cut anywhere. Checks each complete record at once, and writes nothing to the store. */
    bool (*feed)(Intake *intake, const Call *call, const char *bytes, size_t length, GError **error);
    /* The input ends here for now: checks what is left. Fails with ENODATA if it stops inside a record, and
     * can then be fed on. */
    bool (*finish)(Intake *intake, const Call *call, GError **error);
    /* After `finish`: stores what came since the last commit. More may be fed after it. */
    bool (*commit)(Intake *intake, const Call *call, Commit *commit, GError **error);
    void (*free)(Intake *intake);
} IntakeOps;

struct Intake {
    const IntakeOps *ops;
};

/* How a file is being written. */
typedef struct Writing {
    bool append; /* only the appended bytes are fed */
    /* The writer read this version of the file, or NULL. A commit fails with ESTALE if the store no longer
     * renders to it. */
    const Fingerprint *based_on;
    /* For a spooled file that is being checked: the finished intake of the definition that it waited for. */
    const Intake *definition;
    /* The file is bound for the spool, so only its syntax can be checked. See `checks_while_waiting`. */
    bool waiting;
} Writing;

/* A file whose every open gives new bytes. One thread at a time uses it. Embedded first in a view's own. */
typedef struct Stream Stream;
struct Stream {
    /* Fills at most `*length` bytes and stores how many; 0 is the end. Asked for each byte once: the mount
     * keeps the last reply, for readers that seek back. */
    bool (*read)(Stream *stream, const Call *call, char *bytes, size_t *length, GError **error);
    void (*free)(Stream *stream);
};

typedef struct Listing Listing;

/* Adds an entry, whose name is already escaped, to a directory's listing. Order does not matter. */
void listing_add(Listing *listing, const char *name, bool is_directory);

/* One kind of directory or file. An empty slot among the writing ones means EPERM. */
typedef struct Kind {
    /* Whether it exists; fails with ENOENT if not. Stores when it last changed, in seconds, if that is known.
     * For directories, streams and lazy files. */
    bool (*probe)(View *view, const Call *call, const Path *path, gint64 *changed, GError **error);

    /* Directories: those that have `list`. */
    bool (*list)(View *view, const Call *call, const Path *path, Listing *listing, GError **error);
    bool (*make)(View *view, const Call *call, const Path *path, GError **error);
    /* Drops it; for a file, see `unlink_hides`. A directory that has `must_be_empty` is removed only if its
     * listing shows nothing, after `may_remove`, if set, has agreed. */
    bool (*remove)(View *view, const Call *call, const Path *path, GError **error);
    bool (*may_remove)(View *view, const Path *path, GError **error);
    bool must_be_empty;
    /* The entry that `make` brings into being too, hidden for a moment so that the directory starts empty. */
    const char *implies;

    /* Files have `render` or `open_stream`. */
    /* Writes the whole file. Fails with ENOENT if it has no records. */
    bool (*render)(View *view, const Call *call, const Path *path, Content *out, GError **error);
    /* Rendered only as far as it is read, until someone asks its size. */
    bool lazy;
    /* Shown with size 0. Opening must not have effects; the first read may. */
    Stream *(*open_stream)(View *view, const Call *call, const Path *path, GError **error);
    /* Called when the file is created, or touched; for one whose mere existence means something. */
    bool (*create)(View *view, const Call *call, const Path *path, GError **error);
    Intake *(*begin)(View *view, const Call *call, const Path *path, const Writing *writing, GError **error);
    /* Whether unlinking only hides it for a moment. If this is not set or says no, `remove` is called. */
    bool (*unlink_hides)(View *view);
    /* It defines its directory, and the spooled files below that directory commit or fail with it. */
    bool defines;
    /* Whether it must wait in the spool, because its definition has not come. */
    bool (*must_wait)(View *view, const Call *call, const Path *path, bool *wait, GError **error);
    bool checks_while_waiting; /* `begin` takes Writing.waiting */
    /* Optional. The name of a sibling that comes into being with this file. It stays hidden for a moment from
     * the process that created this one, which may be about to create it too. The caller frees it. */
    char *(*twin)(View *view, const Path *path);
    /* Optional. The mount is reading its way through a directory and will soon want this file. Gives the path
     * of the one that comes `ahead` places after it, or gives NULL. The caller frees it. */
    char *(*successor)(View *view, const Path *path, size_t ahead);
} Kind;

typedef struct ViewOps {
    /* The kind of file, or of directory, that a path would be; NULL if its name is scratch there. Pure. A
     * name may be both: the file is then tried first. Dot-names and what lies below them are never asked
     * about. */
    const Kind *(*classify)(View *view, const Path *path, bool is_directory);
    void (*free)(View *view);
} ViewOps;

/* Embedded first in each view's own struct. */
struct View {
    const ViewOps *ops;
    size_t read_ahead; /* the most files to render ahead of need */
};
