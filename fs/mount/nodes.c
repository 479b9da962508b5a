#include "fs/mount/nodes.h"

#include "fs/mount/path.h"

#include <string.h>

enum { MOST_KEPT = 128 << 10 };

typedef struct Entry {
    Node node;
    guint64 lookups;
    size_t opens;
    bool written; /* the kernel's idea of its size is no longer that of any version */
} Entry;

struct Nodes {
    GMutex lock;
    /* The rest is guarded by `lock`. */
    GHashTable *by_id;
    GTree *by_path; /* the entry that a path led to last */
    guint64 next_id;
};

void node_release(Node *node)
{
    g_free(node->path);
    scratch_file_unref(node->scratch);
    content_unref(node->content);
    upload_unref(node->upload);
    *node = (Node){0};
}

static Node node_copy(const Node *node)
{
    Node copy = *node;
    copy.path = g_strdup(node->path);
    scratch_file_ref(copy.scratch);
    content_ref(copy.content);
    upload_ref(copy.upload);
    return copy;
}

static void entry_free(void *data)
{
    node_release(&((Entry *)data)->node);
    g_free(data);
}

Nodes *nodes_new(const Kind *root)
{
    Nodes *nodes = g_new0(Nodes, 1);
    nodes->by_id = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, entry_free);
    nodes->by_path = path_tree_new(NULL);
    nodes->next_id = NODE_ROOT;
    nodes_enter(nodes, &(Node){.path = "", .type = NODE_DIRECTORY, .kind = root});
    return nodes;
}

void nodes_free(Nodes *nodes)
{
    if (!nodes)
        return;
    g_tree_unref(nodes->by_path);
    g_hash_table_unref(nodes->by_id);
    g_mutex_clear(&nodes->lock);
    g_free(nodes);
}

bool nodes_get(Nodes *nodes, guint64 id, Node *node, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&nodes->lock);
    const Entry *entry = g_hash_table_lookup(nodes->by_id, &id);
    if (entry)
        *node = node_copy(&entry->node);
    return entry || error_fail(error, ESTALE, "the file is no longer known");
}

bool nodes_find_unborn(Nodes *nodes, const char *path, Node *node)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&nodes->lock);
    const Entry *entry = g_tree_lookup(nodes->by_path, path);
    if (!entry || !entry->node.upload || !upload_is_unborn(entry->node.upload))
        return false;
    *node = node_copy(&entry->node);
    return true;
}

static bool stands_for(const Entry *entry, const Node *node)
{
    const Node *known = &entry->node;
    if (known->type != node->type || known->kind != node->kind || known->scratch != node->scratch)
        return false;
    switch (node->type) {
    case NODE_DIRECTORY:
    case NODE_REPORT_FOLDER:
    case NODE_SCRATCH:
        return true;
    case NODE_UNBORN:
        return known->upload == node->upload;
    default:
        return entry->opens == 0 && !entry->written && node->finder != 0 && known->finder == node->finder &&
               fingerprint_equal(&known->version, &node->version);
    }
}

void nodes_enter(Nodes *nodes, Node *node)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&nodes->lock);
    Entry *entry = g_tree_lookup(nodes->by_path, node->path);
    if (entry && stands_for(entry, node)) {
        entry->node.changed = node->changed;
        entry->node.mtime = node->mtime;
    } else {
        entry = g_new0(Entry, 1);
        entry->node = node_copy(node);
        entry->node.id = nodes->next_id++;
        g_hash_table_insert(nodes->by_id, &entry->node.id, entry);
        g_tree_replace(nodes->by_path, g_strdup(node->path), entry);
    }
    entry->lookups++;
    node->id = entry->node.id;
}

static void drop_if_unused(Nodes *nodes, Entry *entry)
{
    if (entry->lookups > 0 || entry->opens > 0 || entry->node.id == NODE_ROOT)
        return;
    if (g_tree_lookup(nodes->by_path, entry->node.path) == entry)
        g_tree_remove(nodes->by_path, entry->node.path);
    g_hash_table_remove(nodes->by_id, &entry->node.id);
}

void nodes_forget(Nodes *nodes, guint64 id, guint64 lookups)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&nodes->lock);
    Entry *entry = g_hash_table_lookup(nodes->by_id, &id);
    if (!entry)
        return;
    entry->lookups -= MIN(lookups, entry->lookups);
    drop_if_unused(nodes, entry);
}

void nodes_update(Nodes *nodes, const Node *node)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&nodes->lock);
    Entry *entry = g_hash_table_lookup(nodes->by_id, &node->id);
    if (!entry)
        return;
    entry->node.type = node->type;
    entry->node.version = node->version;
    entry->node.mtime = node->mtime;
}

void nodes_open(Nodes *nodes, const Node *node, bool for_writing)
{
    g_auto(Node) old = {0};
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&nodes->lock);
    Entry *entry = g_hash_table_lookup(nodes->by_id, &node->id);
    if (!entry)
        return;
    entry->opens++;
    entry->written |= for_writing;
    old = entry->node;
    entry->node = node_copy(node);
    g_free(entry->node.path);
    entry->node.path = g_steal_pointer(&old.path);
}

void nodes_close(Nodes *nodes, guint64 id)
{
    g_auto(Node) old = {0};
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&nodes->lock);
    Entry *entry = g_hash_table_lookup(nodes->by_id, &id);
    if (!entry || --entry->opens > 0)
        return;
    old.upload = g_steal_pointer(&entry->node.upload);
    if (entry->node.type != NODE_REPORT)
        old.content = g_steal_pointer(&entry->node.content);
    drop_if_unused(nodes, entry);
}

bool nodes_are_crowded(Nodes *nodes)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&nodes->lock);
    return g_hash_table_size(nodes->by_id) > MOST_KEPT;
}

void nodes_detach(Nodes *nodes, const char *path)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&nodes->lock);
    g_tree_remove(nodes->by_path, path);
}

void nodes_rename(Nodes *nodes, const char *from, const char *to)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&nodes->lock);
    g_autoptr(GPtrArray) paths = path_tree_within(nodes->by_path, from);
    for (guint i = 0; i < paths->len; i++) {
        Entry *entry = g_tree_lookup(nodes->by_path, paths->pdata[i]);
        g_tree_remove(nodes->by_path, paths->pdata[i]);
        g_free(entry->node.path);
        entry->node.path = g_strconcat(to, (char *)paths->pdata[i] + strlen(from), NULL);
        g_tree_replace(nodes->by_path, g_strdup(entry->node.path), entry);
    }
}
