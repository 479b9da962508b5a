#include "fs/core/fit.h"

#include "fs/core/carry.h"
#include "fs/core/fit_layer.h"

bool fit_check_writable(const Fit *fit, GError **error)
{
    return !fit->read_only || error_fail(error, EROFS, "the source was opened read-only");
}

static bool fit_list(Catalog *catalog, const Call *call, const char *database, GPtrArray *names,
                     GError **error)
{
    Catalog *store = ((Fit *)catalog)->target.store;
    return store->ops->list(store, call, database, names, error);
}

static json_t *restore(RecordKind kind, Stored *stored, const json_t *function_notes, GError **error)
{
    if (!stored_check(stored, error))
        return NULL;
    const json_t *note = json_object_get(function_notes, stored->name);
    if (!note)
        return carry_restore(kind, stored->record, error);
    g_autoptr(json_t) record = json_deep_copy(stored->record);
    carry_apply(kind, record, note);
    return record_normalize(kind, record, error);
}

static bool fit_read(Catalog *catalog, const Call *call, RecordKind kind, const char *database,
                     const char *const *names, GPtrArray *found, GError **error)
{
    Fit *fit = (Fit *)catalog;
    Catalog *store = fit->target.store;
    g_autoptr(GPtrArray) below = stored_array_new();
    g_autoptr(json_t) function_notes = NULL;
    if (!store->ops->read(store, call, kind, database, names, below, error) ||
        (kind == RECORD_FUNCTION && below->len > 0 &&
         !fit_read_function_notes(fit, call, database, &function_notes, error)))
        return false;
    for (guint i = 0; i < below->len; i++) {
        Stored *raw = below->pdata[i];
        g_autoptr(GError) why = NULL;
        g_autoptr(json_t) whole = restore(kind, raw, function_notes, &why);
        json_t *shown = json_copy(whole);
        fit_copy_hidden(&fit->target, kind, NULL, shown);
        Stored *stored = stored_new_over(raw, raw->name, shown);
        if (!shown && !stored->broken)
            stored->broken =
                g_error_new(CATALOGFS_ERROR, EIO, "%s '%s': %s", name_kind(kind), raw->name, why->message);
        g_ptr_array_add(found, stored);
    }
    return true;
}

static bool same_key_names(const json_t *left, const json_t *right)
{
    const json_t *lefts = json_object_get(left, "partitionKeys");
    const json_t *rights = json_object_get(right, "partitionKeys");
    bool same = json_array_size(lefts) == json_array_size(rights);
    for (size_t i = 0; same && i < json_array_size(lefts); i++)
        same = g_ascii_strcasecmp(json_get_text(json_array_get(lefts, i), "name"),
                                  json_get_text(json_array_get(rights, i), "name")) == 0;
    return same;
}

static bool check_keys_stay(Fit *fit, const Call *call, const Name *name, const json_t *record, Stored *raw,
                            GError **error)
{
    if (name->kind != RECORD_TABLE || !raw || !raw->record || same_key_names(record, raw->record))
        return true;
    g_autoptr(PartitionSet) some =
        catalog_partitions(fit->target.store, call, name, raw, &(PartitionQuery){.any = true}, error);
    return some && (partition_set_count(some) == 0 ||
                    error_fail(error, EINVAL,
                               "the partition keys cannot change while the table has partitions: "
                               "drop those first, or write a new table"));
}

/* What to store, without its note. */
static json_t *prepare(Fit *fit, const Call *call, const Name *name, const json_t *record, Stored *previous,
                       json_t **note, GError **error)
{
    Stored *raw = previous ? previous->below : NULL;
    if ((!previous && !fit_check_name(&fit->base.traits, name->kind, name_own(name), error)) ||
        !fit_check_hidden(&fit->target, name->kind, record, error) ||
        !check_keys_stay(fit, call, name, record, raw, error))
        return NULL;
    g_autoptr(json_t) whole = json_copy((json_t *)record);
    g_autoptr(json_t) before = raw ? restore(name->kind, raw, NULL, NULL) : NULL;
    if (before)
        fit_copy_hidden(&fit->target, name->kind, before, whole);
    return fit_record(&fit->target, call, name, name->kind, whole, raw, note, error);
}

static bool fit_check(Catalog *catalog, const Call *call, const Name *name, const json_t *record,
                      Stored *previous, bool *carried, GError **error)
{
    g_autoptr(json_t) note = NULL;
    g_autoptr(json_t) fitted = prepare((Fit *)catalog, call, name, record, previous, &note, error);
    if (carried && json_object_get(note, "fields"))
        *carried = true;
    return fitted != NULL;
}

/* Sets `*whole` unless a constraint had to be left out. */
static bool store_record(Fit *fit, const Call *call, const Name *name, const json_t *record, Stored *previous,
                         bool *whole, GError **error)
{
    Catalog *store = fit->target.store;
    Stored *raw = previous ? previous->below : NULL;
    g_autoptr(json_t) note = NULL;
    g_autoptr(json_t) fitted = prepare(fit, call, name, record, previous, &note, error);
    if (!fitted)
        return false;
    *whole = json_array_size(json_object_get(fitted, "constraints")) ==
             json_array_size(json_object_get(record, "constraints"));
    if (name->kind == RECORD_FUNCTION)
        return store->ops->put(store, call, name, fitted, raw, error) &&
               ((!previous && !store->traits.limits) || fit_save_function_note(fit, call, name, note, error));

    g_autoptr(json_t) function_notes = name->kind == RECORD_DATABASE ? fit_function_notes(raw, NULL) : NULL;
    if (json_object_size(function_notes) > 0)
        json_object_set(note, "functions", function_notes);
    carry_attach(name->kind, store->traits.limits, fitted, note);
    g_autoptr(json_t) canonical =
        json_object_size(note) > 0 ? record_normalize(name->kind, fitted, error) : json_incref(fitted);
    return canonical && ((raw && json_same(canonical, raw->record)) ||
                         store->ops->put(store, call, name, canonical, raw, error));
}

/* A metastore takes a foreign key only once its parent table is there, and tables come in any order. Until
 * then the key is carried, and the child is written again when the parent has come. */

static bool put_again(Fit *fit, const Call *call, const Name *name, GError **error)
{
    g_autoptr(Stored) table = NULL;
    bool whole;
    return catalog_get(&fit->base, call, name, &table, error) &&
           (!table || !table->record || store_record(fit, call, name, table->record, table, &whole, error));
}

static char *table_key(const Name *name)
{
    return g_strconcat(name->database, "\n", name->object, NULL);
}

static bool await_parents(Fit *fit, const Call *call, const Name *name, const json_t *table, GError **error)
{
    bool one_is_there = false;
    size_t index;
    json_t *constraint;
    json_array_foreach (json_object_get(table, "constraints"), index, constraint) {
        const char *database = json_get_text(constraint, "parentDatabase");
        Name parent =
            name_table(database ? database : name->database, json_get_text(constraint, "parentTable"));
        if (!parent.object)
            continue;
        g_autofree char *key = table_key(&parent);
        g_mutex_lock(&fit->lock);
        if (!g_hash_table_contains(fit->waiting, key))
            g_hash_table_insert(fit->waiting, g_strdup(key), g_ptr_array_new_with_free_func(g_free));
        GPtrArray *children = g_hash_table_lookup(fit->waiting, key);
        g_ptr_array_add(children, g_strdup(name->database));
        g_ptr_array_add(children, g_strdup(name->object));
        g_mutex_unlock(&fit->lock);

        /* Another thread may have made it since the store looked. */
        g_autoptr(Stored) stored = NULL;
        if (!catalog_get(fit->target.store, call, &parent, &stored, error))
            return false;
        one_is_there |= stored != NULL;
    }
    return !one_is_there || put_again(fit, call, name, error);
}

static bool wake_children(Fit *fit, const Call *call, const Name *parent, GError **error)
{
    g_autofree char *key = table_key(parent);
    g_autofree char *stolen_key = NULL;
    g_autoptr(GPtrArray) children = NULL;
    g_mutex_lock(&fit->lock);
    g_hash_table_steal_extended(fit->waiting, key, (void **)&stolen_key, (void **)&children);
    g_mutex_unlock(&fit->lock);
    for (guint i = 0; children && i < children->len; i += 2) {
        Name child = name_table(children->pdata[i], children->pdata[i + 1]);
        if (!put_again(fit, call, &child, error))
            return error_prefix(error, "adding the foreign keys of table '%s': ", child.object);
    }
    return true;
}

static bool fit_put(Catalog *catalog, const Call *call, const Name *name, const json_t *record,
                    Stored *previous, GError **error)
{
    Fit *fit = (Fit *)catalog;
    bool whole;
    if (!fit_check_writable(fit, error) || !store_record(fit, call, name, record, previous, &whole, error))
        return false;
    return name->kind != RECORD_TABLE || catalog->traits.hive_major == 0 ||
           ((whole || await_parents(fit, call, name, record, error)) &&
            wake_children(fit, call, name, error));
}

static bool fit_drop(Catalog *catalog, const Call *call, const Name *name, GError **error)
{
    Fit *fit = (Fit *)catalog;
    Catalog *store = fit->target.store;
    return fit_check_writable(fit, error) && store->ops->drop(store, call, name, error) &&
           (name->kind != RECORD_FUNCTION || fit_save_function_note(fit, call, name, NULL, error));
}

static bool fit_changes(Catalog *catalog, const Call *call, gint64 *position, CatalogNotice notice,
                        void *data, GError **error)
{
    Catalog *store = ((Fit *)catalog)->target.store;
    if (!store->ops->changes)
        return error_fail(error, ENOTSUP, "%s keeps no log of changes", store->traits.label);
    return store->ops->changes(store, call, position, notice, data, error);
}

static void fit_free(Catalog *catalog)
{
    Fit *fit = (Fit *)catalog;
    g_ptr_array_unref(fit->idle_fitters);
    g_hash_table_unref(fit->waiting);
    g_mutex_clear(&fit->lock);
    g_cond_clear(&fit->notes_saved);
    catalog_free(fit->target.store);
    g_free(fit);
}

Catalog *fit_wrap(Catalog *store, const Options *options, bool read_only)
{
    static const CatalogOps ops = {
        .list = fit_list,
        .read = fit_read,
        .put = fit_put,
        .drop = fit_drop,
        .scan_partitions = fit_scan_partitions,
        .put_partitions = fit_put_partitions,
        .free = fit_free,
        .changes = fit_changes,
        .check = fit_check,
        .check_partition = fit_check_partition,
    };
    Fit *fit = g_new(Fit, 1);
    *fit = (Fit){
        .base = {.ops = &ops, .traits = store->traits},
        .target = {.store = store,
                   .with_grants = options_has_word(options, "with", "grants"),
                   .with_partition_statistics = options_has_word(options, "with", "partition_statistics")},
        .read_only = read_only,
        .idle_fitters = g_ptr_array_new_with_free_func((GDestroyNotify)partition_fitter_free),
        .waiting = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref),
    };
    return &fit->base;
}
