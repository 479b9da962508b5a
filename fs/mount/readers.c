#include "fs/mount/readers.h"

enum { GENERATION_SIZE = 32768 };

/* When the newer table is full it becomes the older one. */
struct Readers {
    GMutex lock;
    GHashTable *newer, *older; /* lock */
};

static GHashTable *table_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

Readers *readers_new(void)
{
    return g_memdup2(&(Readers){.newer = table_new(), .older = table_new()}, sizeof(Readers));
}

void readers_free(Readers *readers)
{
    if (!readers)
        return;
    g_hash_table_unref(readers->newer);
    g_hash_table_unref(readers->older);
    g_mutex_clear(&readers->lock);
    g_free(readers);
}

static char *key_of(const Process *process, const char *path)
{
    return g_strdup_printf("%d %" G_GUINT64_FORMAT " %s", process->id, process->started, path);
}

void readers_note(Readers *readers, const Process *process, const char *path, const Fingerprint *version)
{
    g_autofree char *key = key_of(process, path);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&readers->lock);
    g_hash_table_remove(readers->older, key);
    g_hash_table_remove(readers->newer, key);
    if (!version || process->id == 0)
        return;
    if (g_hash_table_size(readers->newer) == GENERATION_SIZE) {
        g_hash_table_unref(readers->older);
        readers->older = readers->newer;
        readers->newer = table_new();
    }
    g_hash_table_insert(readers->newer, g_steal_pointer(&key), g_memdup2(version, sizeof *version));
}

bool readers_find(Readers *readers, const Process *process, const char *path, Fingerprint *version)
{
    g_autofree char *key = key_of(process, path);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&readers->lock);
    const Fingerprint *found = g_hash_table_lookup(readers->newer, key);
    if (found || (found = g_hash_table_lookup(readers->older, key)))
        *version = *found;
    return found != NULL;
}
