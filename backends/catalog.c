#include "backends/catalog.h"

#include <string.h>

static Stored *stored_named(const char *name)
{
    Stored *stored = g_atomic_rc_box_new0(Stored);
    stored->name = g_strdup(name);
    return stored;
}

Stored *stored_new(RecordKind kind, const char *name, const json_t *input)
{
    Stored *stored = stored_named(name);
    stored->record = record_normalize(kind, input, &stored->broken);
    if (stored->broken) {
        stored->broken->code = EIO;
        g_prefix_error(&stored->broken, "the stored %s '%s' is damaged: ", name_kind(kind), name);
    }
    return stored;
}

Stored *stored_new_broken(const char *name, GError *why)
{
    Stored *stored = stored_named(name);
    stored->broken = why;
    return stored;
}

Stored *stored_new_over(Stored *below, const char *name, json_t *record)
{
    Stored *stored = stored_named(name);
    stored->record = record;
    stored->broken = !record && below->broken ? g_error_copy(below->broken) : NULL;
    stored->version = g_strdup(below->version);
    stored->changed = below->changed;
    stored->below = stored_ref(below);
    return stored;
}

Stored *stored_ref(Stored *stored)
{
    return stored ? g_atomic_rc_box_acquire(stored) : NULL;
}

static void stored_clear(void *data)
{
    Stored *stored = data;
    g_free(stored->name);
    json_decref(stored->record);
    g_clear_error(&stored->broken);
    g_free(stored->version);
    stored_unref(stored->below);
}

void stored_unref(Stored *stored)
{
    if (stored)
        g_atomic_rc_box_release_full(stored, stored_clear);
}

bool stored_check(const Stored *stored, GError **error)
{
    if (stored->broken)
        g_propagate_error(error, g_error_copy(stored->broken));
    return !stored->broken;
}

GPtrArray *stored_array_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)stored_unref);
}

Stored *stored_array_find(const GPtrArray *array, const char *name)
{
    for (guint i = 0; i < array->len; i++)
        if (strcmp(((Stored *)array->pdata[i])->name, name) == 0)
            return array->pdata[i];
    return NULL;
}

void catalog_free(Catalog *catalog)
{
    if (catalog)
        catalog->ops->free(catalog);
}

bool catalog_get(Catalog *catalog, const Call *call, const Name *name, Stored **stored, GError **error)
{
    g_autoptr(GPtrArray) found = stored_array_new();
    const char *names[] = {name_own(name), NULL};
    *stored = NULL;
    if (!catalog->ops->read(catalog, call, name->kind, name->object ? name->database : NULL, names, found,
                            error))
        return false;
    if (found->len > 0)
        *stored = stored_ref(found->pdata[0]);
    return true;
}

GPtrArray *catalog_list(Catalog *catalog, const Call *call, const char *database, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    if (!catalog->ops->list(catalog, call, database, names, error))
        return NULL;
    g_ptr_array_sort(names, name_compare_indirect);
    return g_steal_pointer(&names);
}

static int compare_stored(const void *left, const void *right)
{
    return strcmp((*(Stored *const *)left)->name, (*(Stored *const *)right)->name);
}

GPtrArray *catalog_functions(Catalog *catalog, const Call *call, const char *database, GError **error)
{
    g_autoptr(GPtrArray) found = stored_array_new();
    if (!catalog->ops->read(catalog, call, RECORD_FUNCTION, database, NULL, found, error))
        return NULL;
    g_ptr_array_sort(found, compare_stored);
    return g_steal_pointer(&found);
}

PartitionSet *catalog_partitions(Catalog *catalog, const Call *call, const Name *name, Stored *table,
                                 const PartitionQuery *query, GError **error)
{
    static const PartitionQuery all;
    if (!stored_check(table, error))
        return NULL;
    g_autoptr(PartitionSet) set = partition_set_new(table->record);
    if (json_object_get(table->record, "partitionKeys") &&
        !catalog->ops->scan_partitions(catalog, call, name, table, query ? query : &all, set, error))
        return NULL;
    return g_steal_pointer(&set);
}
