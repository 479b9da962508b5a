/* Paths below the mount's root, such as "sales/orders/table.json". The root is "". All calls are pure. */
#pragma once

#include "fs/mount/view.h"

/* Splits `text`, which it borrows. */
Path path_split(const char *text);
void path_release(Path *path);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Path, path_release)

/* The caller frees these three. path_head gives the first `depth` components. */
char *path_head(const Path *path, size_t depth);
char *path_join(const char *folder, const char *name);
char *path_parent(const char *path);

/* The first two components, which in a catalog name a table. The caller frees it. */
char *path_scope(const char *path);

/* What follows `folder` in a path that lies below it, or NULL. */
const char *path_below(const char *path, const char *folder);

/* Whether a path is `folder` or lies below it. */
bool path_within(const char *path, const char *folder);

/* Whether a component starts with a dot, which makes it and all below it scratch. */
bool path_is_dotted(const char *path);

/* A tree keyed by path, which frees its keys with g_free. */
GTree *path_tree_new(GDestroyNotify free_value);

/* The keys of such a tree that are within `folder`: copies, in order. */
GPtrArray *path_tree_within(GTree *tree, const char *folder);

/* Removes them. */
void path_tree_prune(GTree *tree, const char *folder);
