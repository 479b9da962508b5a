/* Looking at the tree: what a path leads to, its attributes and a directory's entries. The store's files,
 * scratch, the spool and the reports are laid over one another here. Thread-safe; the calls block. */
#pragma once

#include "fs/mount/nodes.h"

#include <sys/stat.h>

/* Fills a zeroed node, all but its id. Fails with ENOENT. */
bool tree_find(Request *request, const char *path, Node *node, GError **error);

/* A node's attributes, and how many seconds the kernel may keep them. Gives a lazy file size 0. */
double tree_describe(Mount *mount, const Node *node, struct stat *attributes);

/* Brings a node up to date for a stat: probes a directory, and renders a lazy file in full. */
bool tree_refresh(Request *request, Node *node, GError **error);

typedef struct ListingEntry {
    char *name;
    bool is_directory;
    bool defines;
} ListingEntry;

/* A new array of ListingEntry: the definition, the other files, and then the directories, each by name. */
GArray *tree_list(Request *request, const Node *directory, GError **error);
