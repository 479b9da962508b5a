#include "backends/staging/parts.h"

#include "backends/model/files.h"
#include "backends/staging/file_name.h"

#include <string.h>

enum { PENDING_LIMIT = 12 << 20, WRITE_SIZE = 256 << 10 };

typedef struct Extent {
    gint64 offset;
    gint64 length; /* 0 for none */
} Extent;

/* The spool is made of chunks: the Extent of the group's chunk before, then an Entry and the text of each
 * line. So memory does not grow with the number of lines. */
typedef struct Entry {
    guint32 file;
    guint32 length;
    guint64 number;
} Entry;

struct Group {
    Extent last;
    GString *pending; /* the next chunk, while loading */
};

typedef struct Loader {
    Parts *parts;
    Blobs *blobs;
    RecordKind kind;
    GMutex lock; /* guards the rest, and the tables of `parts` */
    GPtrArray *waiting;
    size_t pending_size;
    gint64 spool_size;
} Loader;

typedef struct FileLoader {
    Loader *loader;
    guint32 file;
    Heading heading;
} FileLoader;

static void group_free(void *data)
{
    Group *group = data;
    if (group->pending)
        g_string_free(group->pending, TRUE);
    g_free(group);
}

static void stray_free(void *data)
{
    Stray *stray = data;
    g_free(stray->name);
    g_error_free(stray->why);
    g_free(stray);
}

static bool flush(Loader *loader, GError **error)
{
    Parts *parts = loader->parts;
    if (loader->waiting->len > 0 && parts->spool < 0 && (parts->spool = files_temporary(error)) < 0)
        return false;
    g_autoptr(GString) batch = g_string_new(NULL);
    while (loader->waiting->len > 0) {
        Group *group = g_ptr_array_steal_index(loader->waiting, loader->waiting->len - 1);
        g_autoptr(GString) chunk = g_steal_pointer(&group->pending);
        group->last = (Extent){loader->spool_size + (gint64)batch->len, (gint64)chunk->len};
        g_string_append_len(batch, chunk->str, (gssize)chunk->len);
        if (batch->len < WRITE_SIZE && loader->waiting->len > 0)
            continue;
        if (!files_write_at(parts->spool, batch->str, batch->len, loader->spool_size, error))
            return false;
        loader->spool_size += (gint64)batch->len;
        g_string_truncate(batch, 0);
    }
    loader->pending_size = 0;
    return true;
}

static GPtrArray *note_database(Parts *parts, const char *database)
{
    GPtrArray *objects = g_hash_table_lookup(parts->databases, database);
    if (!objects) {
        objects = g_ptr_array_new_with_free_func(g_free);
        g_hash_table_insert(parts->databases, g_strdup(database), objects);
    }
    return objects;
}

static void add_stray(Parts *parts, const char *database, const Line *line, const GError *why)
{
    if (g_hash_table_contains(parts->strays, database))
        return;
    if (*database)
        note_database(parts, database);
    Stray *stray = g_new(Stray, 1);
    *stray = (Stray){g_strdup_printf("unreadable_line_%zu", line->number), g_error_copy(why)};
    line_blame(line, &stray->why);
    g_hash_table_insert(parts->strays, g_strdup(database), stray);
}

static Group *find_group(Parts *parts, const Name *name)
{
    g_autofree char *file = file_name_of(name);
    Group *group = g_hash_table_lookup(parts->groups, file);
    if (!group) {
        group = g_new0(Group, 1);
        g_hash_table_insert(parts->groups, g_steal_pointer(&file), group);
        GPtrArray *objects = note_database(parts, name->database);
        if (name->object)
            g_ptr_array_add(objects, g_strdup(name->object));
    }
    return group;
}

static bool load_line(const Line *line, void *data, GError **error)
{
    FileLoader *file = data;
    Loader *loader = file->loader;
    g_autoptr(GError) why = NULL;
    /* A bad line that names its record stays with it, and fails when that is read. */
    heading_read(&file->heading, loader->kind, line->text, &why);
    Name name = {.database = file->heading.database->str,
                 .object = loader->kind == RECORD_DATABASE ? NULL : file->heading.object->str};

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&loader->lock);
    if (!*name.database || !*name_own(&name)) {
        add_stray(loader->parts, name.database, line, why);
        return true;
    }
    Group *group = find_group(loader->parts, &name);
    if (!group->pending) {
        group->pending = g_string_new_len((const char *)&group->last, sizeof group->last);
        g_ptr_array_add(loader->waiting, group);
    }
    Entry entry = {.file = file->file, .length = (guint32)line->text.length, .number = line->number};
    g_string_append_len(group->pending, (const char *)&entry, sizeof entry);
    g_string_append_len(group->pending, line->text.start, (gssize)line->text.length);
    loader->pending_size += sizeof entry + line->text.length;
    return loader->pending_size < PENDING_LIMIT || flush(loader, error);
}

static bool load_file(const Call *call, size_t index, void *data, GError **error)
{
    Loader *loader = data;
    const BlobEntry *entry = loader->parts->entries->pdata[index];
    FileLoader file = {.loader = loader, .file = (guint32)index};
    bool loaded = entry->info.size == 0 || line_each(loader->blobs, call, loader->parts->keys->pdata[index],
                                                     load_line, &file, NULL, error);
    heading_release(&file.heading);
    return loaded;
}

Parts *parts_load(Blobs *blobs, const Call *call, const char *folder, GPtrArray *entries, RecordKind kind,
                  size_t width, GError **error)
{
    g_autoptr(Parts) parts = g_atomic_rc_box_new0(Parts);
    parts->entries = g_ptr_array_ref(entries);
    parts->keys = g_ptr_array_new_with_free_func(g_free);
    parts->groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, group_free);
    parts->databases =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    parts->strays = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, stray_free);
    parts->spool = -1;
    for (guint i = 0; i < entries->len; i++) {
        const BlobEntry *entry = entries->pdata[i];
        g_ptr_array_add(parts->keys, g_strconcat(folder, entry->name, NULL));
        parts->changed = MAX(parts->changed, entry->info.changed);
    }
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    Loader loader = {.parts = parts, .blobs = blobs, .kind = kind, .waiting = waiting};
    g_mutex_init(&loader.lock);
    bool loaded =
        call_parallel(call, entries->len, width, load_file, &loader, error) && flush(&loader, error);
    g_mutex_clear(&loader.lock);
    return loaded ? g_steal_pointer(&parts) : NULL;
}

Parts *parts_ref(Parts *parts)
{
    return g_atomic_rc_box_acquire(parts);
}

static void parts_release(void *data)
{
    Parts *parts = data;
    g_ptr_array_unref(parts->entries);
    g_ptr_array_unref(parts->keys);
    g_hash_table_unref(parts->groups);
    g_hash_table_unref(parts->databases);
    g_hash_table_unref(parts->strays);
    if (parts->spool >= 0)
        files_close(parts->spool);
}

void parts_unref(Parts *parts)
{
    if (parts)
        g_atomic_rc_box_release_full(parts, parts_release);
}

bool parts_match(const Parts *parts, const GPtrArray *entries)
{
    if (parts->entries->len != entries->len)
        return false;
    for (guint i = 0; i < entries->len; i++) {
        const BlobEntry *old = parts->entries->pdata[i];
        const BlobEntry *now = entries->pdata[i];
        if (!g_str_equal(old->name, now->name) || !g_str_equal(old->info.version, now->info.version))
            return false;
    }
    return true;
}

const Stray *parts_stray(const Parts *parts, const char *database)
{
    const Stray *stray = database ? g_hash_table_lookup(parts->strays, database) : NULL;
    return stray ? stray : g_hash_table_lookup(parts->strays, "");
}

static bool visit_chunk(const Parts *parts, Extent extent, LineVisit visit, void *data, GError **error)
{
    g_autofree char *chunk = g_malloc((size_t)extent.length);
    if (!files_read_at(parts->spool, chunk, (size_t)extent.length, extent.offset, error))
        return false;
    for (const char *at = chunk + sizeof extent; at < chunk + extent.length;) {
        Entry entry;
        memcpy(&entry, at, sizeof entry);
        Line line = {{at + sizeof entry, entry.length}, parts->keys->pdata[entry.file], entry.number};
        if (!visit(&line, data, error))
            return false;
        at += sizeof entry + entry.length;
    }
    return true;
}

bool parts_each(const Parts *parts, const Call *call, const Group *group, LineVisit visit, void *data,
                GError **error)
{
    if (!group)
        return true;
    g_autoptr(GArray) chain = g_array_new(FALSE, FALSE, sizeof(Extent));
    for (Extent extent = group->last; extent.length > 0;) {
        g_array_append_val(chain, extent);
        if (!files_read_at(parts->spool, &extent, sizeof extent, extent.offset, error))
            return false;
    }
    for (guint i = chain->len; i > 0; i--)
        if (!call_check(call, error) ||
            !visit_chunk(parts, g_array_index(chain, Extent, i - 1), visit, data, error))
            return false;
    return true;
}
