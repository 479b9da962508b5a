#include "backends/model/partition_parser.h"
#include "fs/core/carry.h"
#include "fs/core/fit_layer.h"

/* One pass over a set of partitions. */
typedef struct Pass {
    Fit *fit;
    const Call *call;
    const Name *name;
    PartitionFitter *fitter;
    PartitionParser *parser;
    PartitionSet *out;
    bool noticed; /* a field was hidden, or a partition has to change */
} Pass;

/* Fitters are kept between calls for what they know of layouts. */
static Pass pass_begin(Catalog *catalog, const Call *call, const Name *name)
{
    Fit *fit = (Fit *)catalog;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fit->lock);
    GPtrArray *idle = fit->idle_fitters;
    return (Pass){.fit = fit,
                  .call = call,
                  .name = name,
                  .fitter = idle->len > 0 ? g_ptr_array_steal_index(idle, idle->len - 1)
                                          : partition_fitter_new(&fit->target)};
}

static void pass_end(Pass *pass)
{
    partition_parser_free(pass->parser);
    partition_set_unref(pass->out);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pass->fit->lock);
    g_ptr_array_add(pass->fit->idle_fitters, pass->fitter);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pass, pass_end)

static const Partition *restore(const Partition *partition, void *data, GError **error)
{
    Pass *pass = data;
    return partition_fitter_restore(pass->fitter, partition, &pass->noticed, error);
}

static bool scan_restored(Pass *pass, Stored *table, const PartitionQuery *query, PartitionSet *out,
                          GError **error)
{
    Catalog *store = pass->fit->target.store;
    partition_set_filter(out, restore, pass);
    bool scanned = store->ops->scan_partitions(store, pass->call, pass->name,
                                               (table->below ? table->below : table), query, out, error);
    partition_set_filter(out, NULL, NULL);
    return scanned;
}

bool fit_scan_partitions(Catalog *catalog, const Call *call, const Name *name, Stored *table,
                         const PartitionQuery *query, PartitionSet *out, GError **error)
{
    g_auto(Pass) pass = pass_begin(catalog, call, name);
    bool scanned = scan_restored(&pass, table, query, out, error);
    if (pass.noticed)
        g_atomic_int_set(&pass.fit->hid_partition_fields, true);
    return scanned;
}

static bool check_hidden(const Pass *pass, const Partition *partition, GError **error)
{
    g_autoptr(json_t) extra = partition->extra ? partition_extra(partition) : NULL;
    return !extra || fit_check_hidden(&pass->fit->target, RECORD_PARTITION, extra, error);
}

bool fit_check_partition(Catalog *catalog, const Call *call, const Name *name, const json_t *table,
                         const Partition *partition, bool *carried, GError **error)
{
    if (!catalog->traits.limits && !catalog->traits.live && !partition->extra)
        return true;
    g_auto(Pass) pass = pass_begin(catalog, call, name);
    g_autoptr(GString) partition_name = g_string_new(NULL);
    partition_append_name(partition_name, json_object_get(table, "partitionKeys"), partition);
    Partition named = *partition;
    named.name = partition_name->str;
    const Partition *fitted = check_hidden(&pass, &named, error)
                                  ? partition_fitter_fit(pass.fitter, call, name, &named, error)
                                  : NULL;
    const char *note = fitted && carried ? partition_parameter(fitted, CARRY_PARAMETER) : NULL;
    if (note && strstr(note, "\"fields\":"))
        *carried = true;
    return fitted != NULL;
}

static bool blame(const Partition *partition, GError **error)
{
    if (partition->line > 0)
        return error_prefix(error, "line %zu: ", partition->line);
    return error_prefix(error, "partition %s: ", partition->name);
}

static bool visit_hidden(const Partition *partition, void *pass, GError **error)
{
    return check_hidden(pass, partition, error) || blame(partition, error);
}

/* Adds the fitted partition to `out`, or without one stops, with no error, at the first that has to change.
 */
static bool visit_fit(const Partition *partition, void *data, GError **error)
{
    Pass *pass = data;
    const Partition *fitted = partition_fitter_fit(pass->fitter, pass->call, pass->name, partition, error);
    if (!fitted)
        return blame(partition, error);
    pass->noticed = fitted != partition;
    return pass->out ? partition_set_add(pass->out, fitted, error) : !pass->noticed;
}

static bool fit_set(Pass *pass, PartitionSet *set, PartitionSet **fitted, GError **error)
{
    pass->noticed = false;
    if (partition_set_each(set, visit_fit, pass, error)) {
        *fitted = partition_set_ref(set);
        return true;
    }
    if (!pass->noticed)
        return false;
    pass->out = partition_set_new_like(set);
    bool done = partition_set_each(set, visit_fit, pass, error);
    *fitted = g_steal_pointer(&pass->out);
    return done;
}

static bool visit_keep_hidden(const Partition *updated, const Partition *stored, void *data, GError **error)
{
    Pass *pass = data;
    if (updated && stored && stored->extra) {
        g_autoptr(json_t) head = partition_to_json(updated, false);
        g_autoptr(json_t) extra = partition_extra(stored);
        fit_copy_hidden(&pass->fit->target, RECORD_PARTITION, extra, head);
        return (updated = partition_parser_convert(pass->parser, head, updated->layout, error)) &&
               partition_set_add(pass->out, updated, error);
    }
    return !updated || partition_set_add(pass->out, updated, error);
}

/* An update must not wipe the fields that this mount does not show. */
static PartitionSet *keep_hidden(Pass *pass, Stored *table, PartitionSet *updated, GError **error)
{
    g_autoptr(PartitionFitter) showing_all = partition_fitter_new(NULL);
    g_autoptr(PartitionSet) stored = partition_set_new_like(updated);
    Pass scan = {.fit = pass->fit, .call = pass->call, .name = pass->name, .fitter = showing_all};
    pass->parser = partition_parser_new(PARTITION_STRICT);
    pass->out = partition_set_new_like(updated);
    return scan_restored(&scan, table, &(PartitionQuery){0}, stored, error) &&
                   partition_set_join(updated, stored, visit_keep_hidden, pass, error)
               ? g_steal_pointer(&pass->out)
               : NULL;
}

bool fit_put_partitions(Catalog *catalog, const Call *call, const Name *name, Stored *table,
                        const PartitionChanges *changes, GError **error)
{
    g_auto(Pass) pass = pass_begin(catalog, call, name);
    if (!fit_check_writable(pass.fit, error) ||
        !partition_set_each(changes->added, visit_hidden, &pass, error) ||
        !partition_set_each(changes->updated, visit_hidden, &pass, error))
        return false;
    g_autoptr(PartitionSet) whole = NULL;
    if (partition_set_count(changes->updated) > 0 && g_atomic_int_get(&pass.fit->hid_partition_fields) &&
        !(whole = keep_hidden(&pass, table, changes->updated, error)))
        return false;

    g_autoptr(PartitionSet) added = NULL;
    g_autoptr(PartitionSet) updated = NULL;
    Catalog *store = pass.fit->target.store;
    return fit_set(&pass, changes->added, &added, error) &&
           fit_set(&pass, whole ? whole : changes->updated, &updated, error) &&
           store->ops->put_partitions(store, call, name, (table->below ? table->below : table),
                                      &(PartitionChanges){added, updated, changes->dropped, NULL}, error);
}
