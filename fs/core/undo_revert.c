#include "fs/core/undo_revert.h"

#include "backends/model/partition_parser.h"
#include "fs/core/fingerprint.h"

typedef struct Revert {
    Catalog *catalog;
    const Call *call;
    const UndoRun *run;
    const UndoStep *steps;
    size_t count;
    const Name *name;
    Stored *current;
    json_t *wanted;    /* the record before the run, or NULL if there was none */
    bool was_dropped;  /* so a table that is there now is another one */
    GArray *written;   /* the marks of the partitions that the run wrote */
    GArray *dropped;   /* and of those that it dropped */
    PartitionSet *old; /* those that it replaced or dropped, as they were before it */
    Marker marker;
    PartitionPlan plan;
} Revert;

static void revert_release(Revert *revert)
{
    g_clear_pointer(&revert->current, stored_unref);
    json_decref(revert->wanted);
    g_array_unref(revert->written);
    g_array_unref(revert->dropped);
    g_clear_pointer(&revert->old, partition_set_unref);
    marker_release(&revert->marker);
    commit_plan_release(&revert->plan);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Revert, revert_release)

/* Walks back from the record that is there now. A step that did not lead to it never happened, or is undone.
 */
static bool find_wanted_record(Revert *revert, GError **error)
{
    json_t *now = revert->current ? revert->current->record : NULL;
    Fingerprint state = fingerprint_record(now), original = state;
    revert->wanted = json_incref(now);
    for (const UndoStep *step = revert->steps + revert->count; step-- > revert->steps;) {
        if (step->action > UNDO_DROP)
            continue;
        g_autoptr(json_t) line = undo_run_read(revert->run, step, error);
        if (!line)
            return false;
        const char *after = json_get_text(line, "after");
        g_clear_pointer(&revert->wanted, json_decref);
        if (step->action != UNDO_CREATE &&
            !(revert->wanted = record_normalize(step->name.kind, json_object_get(line, "before"), error)))
            return false;
        original = fingerprint_record(revert->wanted);
        if (state == (after ? g_ascii_strtoull(after, NULL, 16) : 0))
            state = original;
        revert->was_dropped |= step->action == UNDO_DROP;
    }
    if (state != original)
        return error_fail(error, ESTALE, "it was %s since the run", now ? "changed" : "dropped");
    return true;
}

static bool read_marks(const json_t *line, GArray *marks, GHashTable *touched, GError **error)
{
    const char *encoded = json_get_text(line, "marks");
    gsize length = 0;
    g_autofree Mark *decoded = encoded ? (Mark *)g_base64_decode(encoded, &length) : NULL;
    size_t count = length / sizeof(Mark);
    if (!decoded || count != (size_t)json_get_integer(line, "count"))
        return error_fail(error, EIO, "the run's list of its partitions is damaged");
    marks_swap_order(decoded, count);
    g_array_append_vals(marks, decoded, (guint)count);
    for (size_t i = 0; touched && i < count; i++)
        g_hash_table_add(touched, GSIZE_TO_POINTER(decoded[i].name));
    return true;
}

/* Only what a partition was when the run first touched it counts. */
static bool read_saved(Revert *revert, const json_t *line, GHashTable *touched, GError **error)
{
    g_autoptr(Layout) layout = layout_new(json_object_get(line, "layout"), error);
    g_autoptr(PartitionParser) parser = partition_parser_new(PARTITION_STRICT);
    g_autoptr(GString) name = g_string_new(NULL);
    const json_t *keys = json_object_get(revert->wanted, "partitionKeys"),
                 *saved = json_object_get(line, "partitions");
    for (size_t i = 0; layout && i < json_array_size(saved); i++) {
        const Partition *partition =
            partition_parser_convert(parser, json_array_get(saved, i), layout, error);
        if (!partition)
            return false;
        if (partition->value_count != json_array_size(keys))
            return error_fail(error, ESTALE, "its partition keys were changed");
        partition_append_name(g_string_truncate(name, 0), keys, partition);
        if (g_hash_table_add(touched, GSIZE_TO_POINTER(fingerprint_text(name->str))) &&
            !partition_set_add(revert->old, partition, error))
            return false;
    }
    return layout != NULL;
}

static bool read_partition_steps(Revert *revert, GError **error)
{
    g_autoptr(GHashTable) touched = g_hash_table_new(NULL, NULL);
    bool original = revert->wanted != NULL; /* the steps are still about the table that was there before */
    if (original)
        revert->old = partition_set_new(revert->wanted);
    for (const UndoStep *step = revert->steps; step < revert->steps + revert->count; step++) {
        original &= step->action != UNDO_DROP;
        if (step->action <= UNDO_DROP || (step->action == UNDO_SAVED && !original))
            continue;
        g_autoptr(json_t) line = undo_run_read(revert->run, step, error);
        GArray *marks = step->action == UNDO_DROP_PARTITIONS ? revert->dropped : revert->written;
        if (!line ||
            !(step->action == UNDO_SAVED ? read_saved(revert, line, touched, error)
                                         : read_marks(line, marks, original ? touched : NULL, error)))
            return false;
    }
    marks_sort(revert->written);
    marks_sort(revert->dropped);
    return true;
}

static bool has_name(const GArray *marks, const char *name)
{
    size_t count;
    return marks_of_name(marks, fingerprint_text(name), &count) != NULL;
}

static bool plan_partition(const Partition *old, const Partition *now, void *data, GError **error)
{
    Revert *revert = data;
    PartitionChanges *changes = &revert->plan.changes;
    if (!now) {
        if (!revert->was_dropped && !has_name(revert->dropped, old->name))
            return error_fail(error, ESTALE, "its partition %s was dropped since the run", old->name);
        return partition_set_add(changes->added, old, error);
    }
    if (old && partition_equal(old, now))
        return true;
    if (marks_find(revert->written, marker_mark(&revert->marker, now)))
        return old ? partition_set_add(changes->updated, old, error) &&
                         partition_set_add(changes->replaced, now, error)
                   : partition_set_add(changes->dropped, now, error);
    if (old || has_name(revert->written, now->name))
        return error_fail(error, ESTALE, "its partition %s was changed since the run", now->name);
    if (!revert->old)
        return error_fail(error, ESTALE, "it got the partition %s after the run", now->name);
    return true;
}

static void start_plan(Revert *revert, const json_t *table)
{
    commit_plan_release(&revert->plan);
    revert->plan = (PartitionPlan){.changes = {partition_set_new(table), partition_set_new(table),
                                               partition_set_new(table), partition_set_new(table)}};
}

/* Plans the way back for the partitions. If the table that is there now must go first, `*drop` is set. */
static bool plan_table(Revert *revert, bool *drop, GError **error)
{
    bool untouched = revert->count == 1 && revert->steps->action == UNDO_UPDATE;
    if (untouched)
        return true;
    if (!revert->current && !revert->wanted)
        return revert->steps->action == UNDO_CREATE ||
               error_fail(error, ESTALE, "it was dropped since the run");
    g_autoptr(PartitionSet) now = NULL;
    if (!read_partition_steps(revert, error) ||
        (revert->current && !(now = catalog_partitions(revert->catalog, revert->call, revert->name,
                                                       revert->current, NULL, error))))
        return false;
    *drop |= revert->current && revert->was_dropped && !json_same(revert->current->record, revert->wanted);
    if (*drop) {
        g_autoptr(PartitionSet) old = g_steal_pointer(&revert->old);
        start_plan(revert, revert->current->record);
        if (!partition_set_join(NULL, now, plan_partition, revert, error))
            return false;
        g_clear_pointer(&now, partition_set_unref);
        revert->old = g_steal_pointer(&old);
    }
    start_plan(revert, revert->wanted ? revert->wanted : revert->current->record);
    return partition_set_join(revert->old, now, plan_partition, revert, error);
}

static bool check_empty_database(Revert *revert, GError **error)
{
    const char *database = revert->name->database;
    g_autoptr(GPtrArray) tables = catalog_list(revert->catalog, revert->call, database, error);
    g_autoptr(GPtrArray) functions =
        tables ? catalog_functions(revert->catalog, revert->call, database, error) : NULL;
    if (!functions)
        return false;
    if (tables->len > 0)
        return error_fail(error, ESTALE, "it still has the table '%s'", (char *)tables->pdata[0]);
    return functions->len == 0 ||
           error_fail(error, ESTALE, "it still has the function '%s'", ((Stored *)functions->pdata[0])->name);
}

static void count_plan(const Revert *revert, bool drop, Tally *tally)
{
    const PartitionChanges *changes = &revert->plan.changes;
    tally->dropped += drop + partition_set_count(changes->dropped);
    tally->created += (revert->wanted && (drop || !revert->current)) + partition_set_count(changes->added);
    tally->updated += (!drop && revert->current && !json_same(revert->current->record, revert->wanted)) +
                      partition_set_count(changes->updated);
}

static bool carry_out(Revert *revert, bool drop, Tally *tally, GError **error)
{
    Catalog *catalog = revert->catalog;
    if (drop) {
        if ((revert->name->kind == RECORD_DATABASE && !check_empty_database(revert, error)) ||
            !catalog->ops->drop(catalog, revert->call, revert->name, error))
            return false;
        tally->dropped++;
        g_clear_pointer(&revert->current, stored_unref);
    }
    if (!revert->wanted)
        return true;
    if (!commit_record(catalog, revert->call, revert->name, revert->wanted, revert->current, tally, error))
        return false;
    if (!revert->plan.changes.added)
        return true;
    g_autoptr(Stored) table = NULL;
    if (!catalog_get(catalog, revert->call, revert->name, &table, error))
        return false;
    if (!table || table->broken)
        return error_fail(error, ESTALE, "it was changed while it was being restored");
    return commit_partitions(catalog, revert->call, revert->name, table, &revert->plan, tally, error);
}

bool undo_revert(Catalog *catalog, const Call *call, const UndoRun *run, const UndoStep *steps, size_t count,
                 bool dry_run, Tally *tally, GError **error)
{
    g_auto(Revert) revert = {
        catalog, call, run, steps, count, &steps->name, .written = marks_new(), .dropped = marks_new()};
    if (!catalog_get(catalog, call, revert.name, &revert.current, error))
        return false;
    if (revert.current && revert.current->broken)
        return error_fail(error, EIO, "it cannot be read: %s", revert.current->broken->message);
    if (!find_wanted_record(&revert, error))
        return false;
    bool drop = revert.current && !revert.wanted;
    if (revert.name->kind == RECORD_TABLE && !plan_table(&revert, &drop, error))
        return false;
    if (dry_run)
        count_plan(&revert, drop, tally);
    return dry_run || carry_out(&revert, drop, tally, error);
}
