/* partitions.jsonl and partition.json. */
#include "backends/formats/record_split.h"
#include "backends/model/envelope.h"
#include "backends/model/partition_parser.h"
#include "fs/core/commit.h"
#include "fs/core/fit_partition.h"
#include "fs/mount/path.h"
#include "fs/mount/view_catalog_kinds.h"

#include <string.h>

typedef struct PartitionIntake {
    Intake base;
    View *view;
    Path path; /* owns its text */
    PathName name;
    json_t *table; /* NULL if it has no definition yet, and only syntax can be checked */
    RecordSplit *split;
    PartitionParser *parser;
    PartitionFitter *restorer;
    const Call *call; /* during a feed */
    char *origin;     /* the table that the first line named */
    PartitionSet *wanted;
    GPtrArray *shared; /* the leading values that all of `wanted` have; for partition.json, its path's */
    bool single;       /* it is a partition.json */
    bool append, replace, has_base;
    Fingerprint based_on;
} PartitionIntake;

/* Writes the lines of a file so that a layout's text is neither copied nor kept more than once. */
typedef struct Lines {
    Content *out;
    GString *text; /* what lies between the last layout and the next */
} Lines;

static bool lines_add(const Partition *partition, void *data, GError **error)
{
    Lines *lines = data;
    Span layout = layout_text(partition->layout);
    partition_append_head(lines->text, partition);
    if (!content_append(lines->out, lines->text->str, lines->text->len, error) ||
        !content_append_piece(lines->out, layout.start, layout.length, error))
        return false;
    partition_append_tail(g_string_truncate(lines->text, 0), partition);
    g_string_append_c(lines->text, '\n');
    return true;
}

/* Renders `current` as it is after `changes`. */
static bool render_lines(PartitionSet *current, const PartitionChanges *changes, Content *out, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Lines lines = {out, text};
    g_autoptr(PartitionCursor) olds = partition_cursor_new(current);
    g_autoptr(PartitionCursor) adds = partition_cursor_new(changes->added);
    g_autoptr(PartitionCursor) updates = partition_cursor_new(changes->updated);
    g_autoptr(PartitionCursor) drops = partition_cursor_new(changes->dropped);
    const Partition *old = partition_cursor_next(olds);
    const Partition *added = partition_cursor_next(adds);
    const Partition *updated = partition_cursor_next(updates);
    const Partition *dropped = partition_cursor_next(drops);
    while (old || added) {
        bool is_added = added && (!old || strcmp(added->name, old->name) < 0);
        bool is_updated = !is_added && updated && strcmp(updated->name, old->name) == 0;
        bool is_dropped = !is_added && dropped && strcmp(dropped->name, old->name) == 0;
        if (!is_dropped && !lines_add(is_added ? added : is_updated ? updated : old, &lines, error))
            return false;
        added = is_added ? partition_cursor_next(adds) : added;
        old = is_added ? old : partition_cursor_next(olds);
        updated = is_updated ? partition_cursor_next(updates) : updated;
        dropped = is_dropped ? partition_cursor_next(drops) : dropped;
    }
    return partition_cursor_finish(olds, error) && partition_cursor_finish(adds, error) &&
           partition_cursor_finish(updates, error) && partition_cursor_finish(drops, error) &&
           content_append(out, text->str, text->len, error);
}

static PartitionSet *partitions_of(View *view, const Call *call, const Path *path, Stored *table,
                                   const PartitionQuery *query, GError **error)
{
    g_auto(PathName) name = path_name(path, 2);
    return facts_is_new_table(table)
               ? partition_set_new(table->record)
               : catalog_partitions(catalog_view(view)->catalog, call, &name.name, table, query, error);
}

static PartitionSet *scan(View *view, const Call *call, const Path *path, const PartitionQuery *query,
                          GError **error)
{
    CatalogView *self = catalog_view(view);
    guint64 epoch = facts_epoch(self->facts);
    g_autoptr(Stored) table = view_catalog_table(view, call, path, error);
    PartitionSet *set = table ? partitions_of(view, call, path, table, query, error) : NULL;
    g_autofree char *file = g_strconcat(path->parts[0], "/", path->parts[1], "/partitions.jsonl", NULL);
    if (set)
        facts_note_flag(self->facts, epoch, file, partition_set_count(set) > 0);
    return set;
}

bool view_partitions_exist(View *view, const Call *call, const Path *path, bool *exist, GError **error)
{
    g_autofree char *file = path_join(path->text, "partitions.jsonl");
    if (facts_find_flag(catalog_view(view)->facts, file, exist))
        return true;
    g_autoptr(PartitionSet) some = scan(view, call, path, &(PartitionQuery){.any = true}, error);
    *exist = partition_set_count(some) > 0;
    return some != NULL;
}

static bool render_all(View *view, const Call *call, const Path *path, Content *out, GError **error)
{
    g_autoptr(PartitionSet) set = scan(view, call, path, NULL, error);
    return set &&
           (partition_set_count(set) > 0 || error_fail(error, ENOENT, "the table has no partitions")) &&
           render_lines(set, &(PartitionChanges){0}, out, error);
}

static bool render_record(const Partition *partition, void *out, GError **error)
{
    g_autoptr(json_t) record = partition_to_json(partition, true);
    return view_catalog_render(record, out, error);
}

static bool render_one(View *view, const Call *call, const Path *path, Content *out, GError **error)
{
    g_autoptr(PartitionSet) one = view_catalog_partition(view, call, path, path->depth - 1, error);
    return one && partition_set_each(one, render_record, out, error);
}

/* The path is the name: a partition.json gets its values from there, whatever it says. */
static const Partition *read_single(PartitionIntake *intake, JsonScan *scan, GError **error)
{
    g_autoptr(json_t) input = json_scan_tree(scan, error);
    json_t *record = input ? envelope_open(RECORD_PARTITION, input, error) : NULL;
    if (!record)
        return NULL;
    if (partition_set_count(intake->wanted) > 0 || intake->append) {
        error_set(error, EINVAL,
                  "the file holds one partition, and this is a second: replace it with >, not >>");
        return NULL;
    }
    json_object_del(record, "Values");
    json_object_del(record, "values");
    for (guint i = 0; i < intake->shared->len; i++)
        json_array_append_new(json_ensure_array(record, "values"), json_string(intake->shared->pdata[i]));
    return partition_parser_convert(intake->parser, record, NULL, error);
}

static bool check_origin(PartitionIntake *intake, GError **error)
{
    const char *origin = partition_parser_origin(intake->parser);
    if (*origin && !intake->origin)
        intake->origin = g_strdup(origin);
    return !*origin || strcmp(origin, intake->origin) == 0 ||
           error_fail(error, EINVAL,
                      "this is a partition of '%s', but earlier lines are of '%s': send one table's, or "
                      "mount the export and copy from it",
                      origin, intake->origin);
}

static void note_shared_values(PartitionIntake *intake, const Partition *partition)
{
    GPtrArray *shared = intake->shared;
    for (size_t i = shared->len; partition_set_count(intake->wanted) == 1 && i < partition->value_count; i++)
        g_ptr_array_add(shared, g_strdup(partition->values[i]));
    for (guint i = 0; i < shared->len; i++)
        if (strcmp(shared->pdata[i], partition->values[i]) != 0 ||
            !view_partitions_can_query(shared->pdata[i]))
            g_ptr_array_set_size(shared, (int)i);
}

static bool take_partition(JsonScan *scan, size_t line, void *data, GError **error)
{
    PartitionIntake *intake = data;
    const Partition *read = intake->single ? read_single(intake, scan, error)
                                           : partition_parser_read(intake->parser, scan, error);
    if (!read || !check_origin(intake, error) ||
        !(read = partition_fitter_restore(intake->restorer, read, NULL, error)))
        return false;
    if (!intake->table)
        return true;
    Partition partition = *read;
    partition.line = line;
    Catalog *catalog = catalog_view(intake->view)->catalog;
    if (!partition_set_add(intake->wanted, &partition, error))
        return false;
    note_shared_values(intake, &partition);
    return catalog->ops->check_partition(catalog, intake->call, &intake->name.name, intake->table, &partition,
                                         NULL, error);
}

static bool feed(Intake *base, const Call *call, const char *bytes, size_t length, GError **error)
{
    PartitionIntake *intake = (PartitionIntake *)base;
    intake->call = call;
    return record_split_feed(intake->split, bytes, length, error);
}

static bool finish(Intake *base, const Call *call, GError **error)
{
    (void)call;
    return record_split_finish(((PartitionIntake *)base)->split, error);
}

static bool check_base(PartitionIntake *intake, const Call *call, PartitionSet *current, GError **error)
{
    if (!intake->has_base || partition_set_count(current) == 0)
        return true;
    g_autoptr(Content) now = content_new();
    return (intake->single ? render_one(intake->view, call, &intake->path, now, error)
                           : render_lines(current, &(PartitionChanges){0}, now, error)) &&
           view_catalog_check_base(call, now, &intake->based_on, error);
}

static bool commit(Intake *base, const Call *call, Commit *request, GError **error)
{
    PartitionIntake *intake = (PartitionIntake *)base;
    Catalog *catalog = catalog_view(intake->view)->catalog;
    g_autoptr(Stored) known = view_catalog_table(intake->view, call, &intake->path, NULL);
    g_autoptr(Stored) table = known && facts_is_new_table(known)
                                  ? stored_ref(known)
                                  : view_catalog_record(intake->view, call, &intake->path, 2, true, error);
    if (!table)
        return false;
    if (!json_same(json_object_get(table->record, "partitionKeys"),
                   json_object_get(intake->table, "partitionKeys")))
        return error_fail(error, ESTALE,
                          "the table's partition keys have just changed: write the file again");

    /* A few appended lines must not cost a scan of a large table. */
    bool whole = !intake->append && !intake->single;
    PartitionQuery query = {.prefix = (const char *const *)intake->shared->pdata,
                            .prefix_count = whole ? 0 : intake->shared->len};
    g_autoptr(PartitionSet) current = partitions_of(intake->view, call, &intake->path, table, &query, error);
    g_auto(PartitionPlan) plan = {0};
    if (!current || !check_base(intake, call, current, error) ||
        !commit_plan_partitions(table->record, intake->wanted, current, intake->replace && request->last,
                                &plan, error))
        return false;
    Tally tally = {0};
    bool written = commit_partitions(catalog, call, &intake->name.name, table, &plan, &tally, error);
    view_catalog_forget(intake->view, &intake->path);
    if (!written)
        return false;
    request->writes += tally.created + tally.updated + tally.dropped;
    intake->has_base = false;
    if (!intake->replace && !intake->single) {
        partition_set_unref(intake->wanted);
        intake->wanted = partition_set_new(intake->table);
        g_ptr_array_set_size(intake->shared, 0);
    }
    request->rendered =
        whole && request->result && partition_set_count(current) + tally.created > tally.dropped;
    return !request->rendered || render_lines(current, &plan.changes, request->result, error);
}

static void intake_free(Intake *base)
{
    PartitionIntake *intake = (PartitionIntake *)base;
    g_free((char *)intake->path.text);
    path_release(&intake->path);
    path_name_release(&intake->name);
    json_decref(intake->table);
    record_split_free(intake->split);
    partition_parser_free(intake->parser);
    partition_fitter_free(intake->restorer);
    g_free(intake->origin);
    partition_set_unref(intake->wanted);
    g_ptr_array_unref(intake->shared);
    g_free(intake);
}

static Intake *begin(View *view, const Call *call, const Path *path, const Writing *writing, GError **error)
{
    static const IntakeOps ops = {feed, finish, commit, intake_free};
    g_autoptr(Stored) stored = NULL;
    if (!writing->definition && !writing->waiting && !(stored = view_catalog_table(view, call, path, error)))
        return NULL;
    const json_t *table = stored                ? stored->record
                          : writing->definition ? view_catalog_definition(writing->definition)
                                                : NULL;
    bool single = path->depth > PARTITIONS_DEPTH;
    GPtrArray *shared = single ? view_partitions_values(table, path, path->depth - 1, error)
                               : g_ptr_array_new_with_free_func(g_free);
    if (!shared)
        return NULL;
    PartitionIntake *intake = g_new(PartitionIntake, 1);
    *intake = (PartitionIntake){
        .base = {&ops},
        .view = view,
        .path = path_split(g_strdup(path->text)),
        .name = path_name(path, 2),
        .table = json_incref((json_t *)table),
        .split = record_split_new(!single, "Partitions", take_partition, intake),
        .parser = partition_parser_new(PARTITION_STRICT),
        .restorer = partition_fitter_new(NULL),
        .wanted = partition_set_new(table),
        .shared = shared,
        .single = single,
        .append = writing->append,
        .replace = catalog_view(view)->replace && !writing->append && !single,
        .has_base = writing->based_on != NULL,
        .based_on = writing->based_on ? *writing->based_on : (Fingerprint){0},
    };
    return &intake->base;
}

bool view_partitions_write(View *view, const Call *call, const Path *path, const char *text, GError **error)
{
    Intake *intake = begin(view, call, path, &(Writing){0}, error);
    if (!intake)
        return false;
    bool written =
        feed(intake, call, text, strlen(text), error) && commit(intake, call, &(Commit){.last = true}, error);
    intake_free(intake);
    return written;
}

static bool remove_all(View *view, const Call *call, const Path *path, GError **error)
{
    return view_partitions_write(view, call, path, "", error);
}

const Kind partitions_file_kind = {
    .render = render_all,
    .begin = begin,
    .remove = remove_all,
    .unlink_hides = view_catalog_unless_replace,
    .must_wait = view_catalog_must_wait,
    .checks_while_waiting = true,
    .successor = view_catalog_successor,
};

const Kind partition_file_kind = {
    .render = render_one,
    .begin = begin,
    .unlink_hides = view_catalog_always,
};
