/* The node ids that the kernel knows, and what each stands for.
 *
 * A file's node stands for one version and for one open. The kernel keeps a size for each node, and a page
 * cache for sendfile and copy_file_range, so a writer that shared one with a reader would cut that reader's
 * copy short. A lookup cannot know that an open will follow, so each thread gets a node of its own.
 * Thread-safe. */
#pragma once

#include "fs/mount/upload.h"

typedef enum NodeType {
    NODE_DIRECTORY,
    NODE_FILE,
    NODE_LAZY, /* a file whose size nobody has asked yet */
    NODE_STREAM,
    NODE_UNBORN, /* created, and not yet committed */
    NODE_SPOOLED,
    NODE_SCRATCH,
    NODE_REPORT_FOLDER,
    NODE_REPORT,
} NodeType;

enum { NODE_ROOT = 1 };

/* A copy of what the table holds, with references of its own. */
typedef struct Node {
    guint64 id;
    char *path;
    NodeType type;
    const Kind *kind;
    Fingerprint version; /* of a file */
    gint64 changed;      /* of a directory or a stream: what its probe said */
    gint64 mtime;        /* of a file, in nanoseconds */
    pid_t finder;        /* of a file: the one thread whose lookups lead to it */
    ScratchFile *scratch;
    Content *content; /* of a report, and of a lazy file while it is open */
    Upload *upload;   /* while it is open for writing */
} Node;

void node_release(Node *node);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Node, node_release)

Nodes *nodes_new(const Kind *root);
void nodes_free(Nodes *nodes);

/* Fails with ESTALE for an unknown id. */
bool nodes_get(Nodes *nodes, guint64 id, Node *node, GError **error);

/* The node of a file that is being created at `path`, if there is one. */
bool nodes_find_unborn(Nodes *nodes, const char *path, Node *node);

/* Counts one lookup and fills in the id: the path's present one if that can stand for `node`, else a new one.
 */
void nodes_enter(Nodes *nodes, Node *node);
void nodes_forget(Nodes *nodes, guint64 id, guint64 lookups);

/* Stores what has changed in a copy. */
void nodes_update(Nodes *nodes, const Node *node);

/* Counts an open, and stores what is open. */
void nodes_open(Nodes *nodes, const Node *node, bool for_writing);
void nodes_close(Nodes *nodes, guint64 id);

/* Whether the kernel holds on to so many nodes that it should keep no more directories. */
bool nodes_are_crowded(Nodes *nodes);

/* The path no longer leads to its node. */
void nodes_detach(Nodes *nodes, const char *path);

/* Moves the scratch nodes within `from`. */
void nodes_rename(Nodes *nodes, const char *from, const char *to);
