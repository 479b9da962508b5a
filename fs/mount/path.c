#include "fs/mount/path.h"

#include <string.h>

Path path_split(const char *text)
{
    char **parts = g_strsplit(text, "/", -1);
    return (Path){.text = text, .parts = (const char *const *)parts, .depth = g_strv_length(parts)};
}

void path_release(Path *path)
{
    g_strfreev((char **)path->parts);
}

char *path_head(const Path *path, size_t depth)
{
    size_t length = 0;
    for (size_t i = 0; i < MIN(depth, path->depth); i++)
        length += (i > 0) + strlen(path->parts[i]);
    return g_strndup(path->text, length);
}

char *path_scope(const char *path)
{
    g_auto(Path) split = path_split(path);
    return path_head(&split, 2);
}

char *path_join(const char *folder, const char *name)
{
    return g_strconcat(folder, *folder ? "/" : "", name, NULL);
}

char *path_parent(const char *path)
{
    const char *slash = strrchr(path, '/');
    return g_strndup(path, slash ? (size_t)(slash - path) : 0);
}

const char *path_below(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    if (length == 0)
        return *path ? path : NULL;
    return strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1 : NULL;
}

bool path_within(const char *path, const char *folder)
{
    return strcmp(path, folder) == 0 || path_below(path, folder);
}

bool path_is_dotted(const char *path)
{
    return path[0] == '.' || strstr(path, "/.");
}

static int compare_paths(const void *left, const void *right, void *data)
{
    (void)data;
    return strcmp(left, right);
}

GTree *path_tree_new(GDestroyNotify free_value)
{
    return g_tree_new_full(compare_paths, NULL, g_free, free_value);
}

GPtrArray *path_tree_within(GTree *tree, const char *folder)
{
    GPtrArray *keys = g_ptr_array_new_with_free_func(g_free);
    if (g_tree_lookup_node(tree, folder))
        g_ptr_array_add(keys, g_strdup(folder));
    g_autofree char *start = path_join(folder, "");
    for (GTreeNode *node = g_tree_upper_bound(tree, start); node && path_below(g_tree_node_key(node), folder);
         node = g_tree_node_next(node))
        g_ptr_array_add(keys, g_strdup(g_tree_node_key(node)));
    return keys;
}

void path_tree_prune(GTree *tree, const char *folder)
{
    g_autoptr(GPtrArray) keys = path_tree_within(tree, folder);
    for (guint i = 0; i < keys->len; i++)
        g_tree_remove(tree, keys->pdata[i]);
}
