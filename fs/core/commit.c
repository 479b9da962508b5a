#include "fs/core/commit.h"

#include "backends/model/partition_parser.h"

#include <string.h>

bool commit_record(Catalog *catalog, const Call *call, const Name *name, const json_t *record,
                   Stored *current, Tally *tally, GError **error)
{
    if (current && json_same(current->record, record)) {
        tally->unchanged++;
        return true;
    }
    if (!catalog->ops->put(catalog, call, name, record, current, error))
        return false;
    *(current ? &tally->updated : &tally->created) += 1;
    return true;
}

void commit_plan_release(PartitionPlan *plan)
{
    g_clear_pointer(&plan->changes.added, partition_set_unref);
    g_clear_pointer(&plan->changes.updated, partition_set_unref);
    g_clear_pointer(&plan->changes.dropped, partition_set_unref);
    g_clear_pointer(&plan->changes.replaced, partition_set_unref);
}

typedef struct Planner {
    const json_t *table;
    bool replace;
    PartitionPlan *plan;
    PartitionParser *parser; /* holds the last heir */
    GString *last_name;
} Planner;

static bool is_heir(const Partition *partition)
{
    return partition->creation_time == 0 && layout_text(partition->layout).length == 0;
}

/* Refuses two different partitions of one name. Clears `*plain` if one repeats or inherits. */
static bool survey(PartitionSet *wanted, bool *plain, GError **error)
{
    g_autoptr(PartitionCursor) ahead = partition_cursor_new(wanted);
    g_autoptr(PartitionCursor) behind = partition_cursor_new(wanted);
    const Partition *previous = NULL;
    for (const Partition *next; (next = partition_cursor_next(ahead));
         previous = partition_cursor_next(behind)) {
        bool repeats = previous && strcmp(previous->name, next->name) == 0;
        if (repeats && !partition_equal(previous, next))
            return error_fail(error, EINVAL,
                              "line %zu: the partition %s is on line %zu too, with other fields: keep one",
                              next->line, next->name, previous->line);
        *plain &= !repeats && !is_heir(next);
    }
    return partition_cursor_finish(ahead, error) && partition_cursor_finish(behind, error);
}

/* As ADD PARTITION does it: the table's descriptor, in a folder below the table's that has the partition's
 * name. */
static json_t *default_partition(const json_t *table, const char *name)
{
    json_t *record = json_object();
    json_t *descriptor = json_deep_copy(json_object_get(table, "storageDescriptor"));
    const char *folder = json_get_text(descriptor, "location");
    if (folder)
        json_object_set_new(descriptor, "location",
                            json_sprintf("%s%s%s", folder, g_str_has_suffix(folder, "/") ? "" : "/", name));
    json_object_set_new(record, "storageDescriptor", descriptor);
    record_set_time(record, "creationTime", g_get_real_time() / G_USEC_PER_SEC);
    return record;
}

static const Partition *inherit(Planner *planner, const Partition *heir, const Partition *current,
                                GError **error)
{
    g_autoptr(json_t) record =
        current ? partition_to_json(current, true) : default_partition(planner->table, heir->name);
    g_autoptr(json_t) given = partition_to_json(heir, false);
    json_object_update_recursive(record, given);
    return partition_parser_convert(planner->parser, record, NULL, error);
}

static bool plan_one(const Partition *wanted, const Partition *current, void *data, GError **error)
{
    Planner *planner = data;
    PartitionChanges *changes = &planner->plan->changes;
    if (!wanted)
        return !planner->replace || partition_set_add(changes->dropped, current, error);
    if (strcmp(planner->last_name->str, wanted->name) == 0)
        return true;
    g_string_assign(planner->last_name, wanted->name);

    Partition whole = *wanted;
    if (is_heir(wanted)) {
        const Partition *inherited = inherit(planner, wanted, current, error);
        if (!inherited)
            return false;
        whole = *inherited;
        whole.line = wanted->line;
    }
    if (!current)
        return partition_set_add(changes->added, &whole, error);
    if (!partition_equal(&whole, current))
        return partition_set_add(changes->updated, &whole, error) &&
               partition_set_add(changes->replaced, current, error);
    planner->plan->unchanged++;
    return true;
}

bool commit_plan_partitions(const json_t *table, PartitionSet *wanted, PartitionSet *current, bool replace,
                            PartitionPlan *plan, GError **error)
{
    bool plain = true;
    if (!survey(wanted, &plain, error))
        return false;
    if (plain && partition_set_count(current) == 0) {
        plan->changes.added = partition_set_ref(wanted);
        return true;
    }
    plan->changes = (PartitionChanges){partition_set_new(table), partition_set_new(table),
                                       partition_set_new(table), partition_set_new(table)};
    g_autoptr(PartitionParser) parser = plain ? NULL : partition_parser_new(PARTITION_STRICT);
    g_autoptr(GString) last_name = g_string_new(NULL);
    Planner planner = {table, replace, plan, parser, last_name};
    return partition_set_join(wanted, current, plan_one, &planner, error);
}

bool commit_partitions(Catalog *catalog, const Call *call, const Name *name, Stored *table,
                       const PartitionPlan *plan, Tally *tally, GError **error)
{
    size_t added = partition_set_count(plan->changes.added);
    size_t updated = partition_set_count(plan->changes.updated);
    size_t dropped = partition_set_count(plan->changes.dropped);
    if (added + updated + dropped > 0 &&
        !catalog->ops->put_partitions(catalog, call, name, table, &plan->changes, error))
        return false;
    tally->created += added;
    tally->updated += updated;
    tally->dropped += dropped;
    tally->unchanged += plan->unchanged;
    return true;
}
