#include "backends/rows.h"

#include "backends/model/record.h"

static void free_part(void *data)
{
    RowPart *part = data;
    if (part->free_place)
        part->free_place(part->place);
    g_free(part->name);
    g_free(part);
}

void row_parts_add(GPtrArray *parts, const char *name, guint64 bytes, void *place, GDestroyNotify free_place)
{
    RowPart part = {name ? g_strdup(name) : g_strdup_printf("part-%05u", parts->len), bytes, place,
                    free_place};
    g_ptr_array_add(parts, g_memdup2(&part, sizeof part));
}

void row_writer_free(RowWriter *writer)
{
    if (writer)
        writer->free(writer);
}

void *row_table_new(const RowTableOps *ops, size_t size)
{
    RowTable *table = g_atomic_rc_box_alloc0(size);
    table->ops = ops;
    return table;
}

RowTable *row_table_ref(RowTable *table)
{
    return g_atomic_rc_box_acquire(table);
}

static void release_table(void *data)
{
    RowTable *table = data;
    table->ops->release(table);
    hive_type_free(table->columns);
    g_free(table->address);
    if (table->notice)
        table->notice->free(table->notice);
}

void row_table_unref(RowTable *table)
{
    if (table)
        g_atomic_rc_box_release_full(table, release_table);
}

bool row_table_will_change(const RowTable *table, const Call *call, GError **error)
{
    return !table->notice || table->notice->run(table->notice, call, error);
}

GPtrArray *row_table_parts(RowTable *table, const Call *call, GError **error)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(free_part);
    return table->ops->parts(table, call, parts, error) ? g_steal_pointer(&parts) : NULL;
}

static bool stop_at_first(Span batch, void *data, GError **error)
{
    *(bool *)data = batch.length > 0;
    return batch.length == 0 || error_fail(error, ECANCELED, "one row is enough");
}

bool row_table_has_rows(RowTable *table, const Call *call, bool *any, GError **error)
{
    g_autoptr(GError) failure = NULL;
    *any = false;
    if (table->ops->scan(table, call, NULL, stop_at_first, any, &failure) || *any)
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

struct RowLinks {
    GMutex lock;
    GHashTable *links; /* key to Link */
};

typedef struct Link {
    void *value;
    GDestroyNotify free;
} Link;

static void free_link_entry(void *data)
{
    Link *link = data;
    link->free(link->value);
    g_free(link);
}

RowLinks *row_links_new(void)
{
    RowLinks *links = g_new0(RowLinks, 1);
    links->links = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_link_entry);
    return links;
}

void row_links_free(RowLinks *links)
{
    if (!links)
        return;
    g_hash_table_unref(links->links);
    g_free(links);
}

void *row_links_find(RowLinks *links, const char *key)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&links->lock);
    Link *link = g_hash_table_lookup(links->links, key);
    return link ? link->value : NULL;
}

void *row_links_keep(RowLinks *links, const char *key, void *link, GDestroyNotify free_link)
{
    g_mutex_lock(&links->lock);
    Link *kept = g_hash_table_lookup(links->links, key);
    if (!kept)
        g_hash_table_insert(links->links, g_strdup(key), g_memdup2(&(Link){link, free_link}, sizeof(Link)));
    g_mutex_unlock(&links->lock);
    if (kept)
        free_link(link);
    return kept ? kept->value : link;
}

const char *row_request_property(const RowRequest *request, const char *key)
{
    const json_t *serde = json_object_get(json_object_get(request->table, "storageDescriptor"), "serdeInfo");
    const char *value = record_parameter(request->table, key);
    return value ? value : record_parameter(serde, key);
}

HiveType *row_request_columns(const RowRequest *request, bool with_keys, GError **error)
{
    const json_t *own =
        request->partition ? json_object_get(layout_json(request->partition->layout), "columns") : NULL;
    const json_t *columns =
        own ? own : json_object_get(json_object_get(request->table, "storageDescriptor"), "columns");
    g_autoptr(HiveType) row = hive_type_new(HIVE_STRUCT);
    if (!hive_type_add_columns(row, columns, error) ||
        (with_keys && !hive_type_add_columns(row, json_object_get(request->table, "partitionKeys"), error)))
        return NULL;
    return g_steal_pointer(&row);
}

/* A prefix covers itself and what lies below it, but not "/data-private" for "/data" or a way back up. */
static bool covers(const char *prefix, const char *pointer)
{
    size_t length = strlen(prefix);
    g_autofree char *plain = g_uri_unescape_string(pointer, NULL);
    return length && g_str_has_prefix(pointer, prefix) && plain && !strstr(plain, "/../") &&
           !g_str_has_suffix(plain, "/..") &&
           (prefix[length - 1] == '/' || pointer[length] == '/' || !pointer[length]);
}

bool row_request_may_follow(const RowRequest *request, const char *pointer, GError **error)
{
    if (!options_flag(request->options, "allow_other"))
        return true;
    for (const char *const *prefix = options_texts(request->options, "trust"); *prefix; prefix++)
        if (covers(*prefix, pointer))
            return true;
    return error_fail(
        error, EACCES,
        "the mount is shared with other users, so it does not follow the table to '%s' with your "
        "files and credentials (allow it with -o trust=PREFIX)",
        pointer);
}
