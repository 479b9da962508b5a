/* partitions/ and the directories below it, one level for each key. */
#include "fs/core/commit.h"
#include "fs/mount/path.h"
#include "fs/mount/view_catalog_kinds.h"
#include "fs/mount/view_rows.h"

#include <string.h>

static size_t full_depth(const Stored *table)
{
    return PARTITIONS_DEPTH + json_array_size(json_object_get(table->record, "partitionKeys"));
}

bool view_partitions_can_query(const char *value)
{
    return *value && strcmp(value, "__HIVE_DEFAULT_PARTITION__") != 0;
}

GPtrArray *view_partitions_values(const json_t *table, const Path *path, size_t depth, GError **error)
{
    g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = PARTITIONS_DEPTH; i < depth; i++) {
        const char *key =
            json_get_text(json_array_get(json_object_get(table, "partitionKeys"), values->len), "name");
        if (!key) {
            error_set(error, ENOENT, "the table has only %u partition keys", values->len);
            return NULL;
        }
        const char *spelled = strchr(path->parts[i], '=') + 1;
        char *value = g_uri_unescape_string(spelled, NULL);
        g_ptr_array_add(values, value ? value : (value = g_strdup(spelled)));
        g_autoptr(GString) level = g_string_new(NULL);
        name_append_partition_level(level, key, value);
        if (strcmp(level->str, path->parts[i]) != 0 || !g_utf8_validate(value, -1, NULL)) {
            error_set(error, ENOENT, "this level of the table's partitions is spelled '%s'", level->str);
            return NULL;
        }
    }
    return g_steal_pointer(&values);
}

typedef struct Selection {
    const char *prefix; /* of the names */
    PartitionSet *found;
} Selection;

static bool select_one(const Partition *partition, void *data, GError **error)
{
    Selection *selection = data;
    return !path_within(partition->name, selection->prefix) ||
           partition_set_add(selection->found, partition, error);
}

/* The part of a partition's name that a path has, as far as `depth`. The caller frees it. */
static char *name_prefix(const Path *path, size_t depth)
{
    g_autofree char *folder = path_head(path, PARTITIONS_DEPTH);
    g_autofree char *own = path_head(path, depth);
    return g_strdup(depth > PARTITIONS_DEPTH ? path_below(own, folder) : "");
}

/* The partitions within the first `depth` components of a path. */
static PartitionSet *scan_within(View *view, const Call *call, Stored *table, const Path *path, size_t depth,
                                 GError **error)
{
    g_autoptr(GPtrArray) values = view_partitions_values(table->record, path, depth, error);
    if (!values)
        return NULL;
    PartitionQuery query = {.prefix = (const char *const *)values->pdata};
    while (query.prefix_count < values->len && view_partitions_can_query(values->pdata[query.prefix_count]))
        query.prefix_count++;
    g_auto(PathName) name = path_name(path, 2);
    g_autoptr(PartitionSet) scanned =
        catalog_partitions(catalog_view(view)->catalog, call, &name.name, table, &query, error);
    if (!scanned || depth == PARTITIONS_DEPTH)
        return g_steal_pointer(&scanned);
    g_autofree char *prefix = name_prefix(path, depth);
    g_autoptr(PartitionSet) found = partition_set_new_like(scanned);
    return partition_set_each(scanned, select_one, &(Selection){prefix, found}, error)
               ? g_steal_pointer(&found)
               : NULL;
}

static bool no_partition(GError **error)
{
    return error_fail(error, ENOENT, "the table has no such partition");
}

PartitionSet *view_catalog_partition(View *view, const Call *call, const Path *path, size_t depth,
                                     GError **error)
{
    g_autoptr(Stored) table = view_catalog_table(view, call, path, error);
    if (!table || (depth != full_depth(table) && !no_partition(error)))
        return NULL;
    g_autoptr(PartitionSet) found = scan_within(view, call, table, path, depth, error);
    return found && (partition_set_count(found) > 0 || no_partition(error)) ? g_steal_pointer(&found) : NULL;
}

static bool probe(View *view, const Call *call, const Path *path, gint64 *changed, GError **error)
{
    Facts *facts = catalog_view(view)->facts;
    guint64 epoch = facts_epoch(facts);
    g_autoptr(Stored) table = view_catalog_table(view, call, path, error);
    if (!table)
        return false;
    *changed = MAX(table->changed, record_get_time(table->record, "createTime"));
    bool exists = full_depth(table) > PARTITIONS_DEPTH;
    if (exists && path->depth > PARTITIONS_DEPTH && !view_catalog_is_pending(view, path->text) &&
        !facts_find_flag(facts, path->text, &exists)) {
        g_autoptr(PartitionSet) found = scan_within(view, call, table, path, path->depth, error);
        if (!found)
            return false;
        facts_note_flag(facts, epoch, path->text, exists = partition_set_count(found) > 0);
    }
    return exists || no_partition(error);
}

static bool list(View *view, const Call *call, const Path *path, Listing *listing, GError **error)
{
    Facts *facts = catalog_view(view)->facts;
    guint64 epoch = facts_epoch(facts);
    g_autoptr(Stored) table = view_catalog_table(view, call, path, error);
    if (table && path->depth == full_depth(table)) {
        listing_add(listing, "partition.json", false);
        return view_rows_list(view, call, path, listing, error);
    }
    g_autoptr(PartitionSet) found = table ? scan_within(view, call, table, path, path->depth, error) : NULL;
    if (!found)
        return false;
    g_autofree char *prefix = name_prefix(path, path->depth);
    g_autofree char *last = NULL;
    g_autoptr(PartitionCursor) cursor = partition_cursor_new(found);
    for (const Partition *partition; (partition = partition_cursor_next(cursor));) {
        const char *rest = path_below(partition->name, prefix);
        g_autofree char *level = g_strndup(rest, strcspn(rest, "/"));
        if (g_strcmp0(level, last) == 0)
            continue;
        g_autofree char *child = path_join(path->text, level);
        facts_note_flag(facts, epoch, child, true);
        listing_add(listing, level, true);
        g_free(last);
        last = g_steal_pointer(&level);
    }
    view_catalog_list_pending(view, path->text, listing);
    return partition_cursor_finish(cursor, error);
}

static bool make_level(View *view, const Call *call, const Path *path, GError **error)
{
    g_autoptr(Stored) table = view_catalog_table(view, call, path, error);
    g_autoptr(GError) misnamed = NULL;
    g_autoptr(GPtrArray) values =
        table ? view_partitions_values(table->record, path, path->depth, &misnamed) : NULL;
    if (!values)
        return misnamed && error_fail(error, EINVAL, "%s", misnamed->message);
    if (path->depth < full_depth(table)) {
        view_catalog_set_pending(view, path->text, true);
        return true;
    }
    g_autofree char *file = path_join(path->text, "partition.json");
    g_auto(Path) file_path = path_split(file);
    return view_partitions_write(view, call, &file_path, "{}", error);
}

static bool remove_level(View *view, const Call *call, const Path *path, GError **error)
{
    g_autoptr(Stored) table = view_catalog_record(view, call, path, 2, true, error);
    g_autoptr(PartitionSet) found = table ? scan_within(view, call, table, path, path->depth, error) : NULL;
    if (!found)
        return false;
    if (path->depth < full_depth(table)) {
        view_catalog_set_pending(view, path->text, false);
        view_catalog_forget(view, path);
        return partition_set_count(found) == 0 ||
               error_fail(error, ENOTEMPTY, "it holds partitions: use rm -r to drop them");
    }
    g_auto(PathName) name = path_name(path, 2);
    bool dropped = commit_partitions(catalog_view(view)->catalog, call, &name.name, table,
                                     &(PartitionPlan){.changes.dropped = found}, &(Tally){0}, error);
    view_catalog_forget(view, path);
    /* The levels above stay until they are removed, as `rm -r` is about to do. */
    for (size_t depth = PARTITIONS_DEPTH + 1; dropped && depth < path->depth; depth++) {
        g_autofree char *above = path_head(path, depth);
        view_catalog_set_pending(view, above, true);
    }
    return dropped;
}

const Kind partitions_folder_kind = {
    .probe = probe,
    .list = list,
    .remove = remove_level,
    .may_remove = view_catalog_may_remove,
};

const Kind partition_level_kind = {
    .probe = probe,
    .list = list,
    .make = make_level,
    .remove = remove_level,
    .may_remove = view_catalog_may_remove,
    .implies = "partition.json",
};
