#include "fs/mount/view_catalog_kinds.h"

#include "fs/core/commit.h"
#include "fs/core/fit_record.h"
#include "fs/mount/path.h"
#include "fs/mount/view_ddl.h"
#include "fs/mount/view_rows.h"

#include <string.h>

Source *view_catalog_source(View *view)
{
    return catalog_view(view)->source;
}

ViewRows *view_catalog_rows(View *view)
{
    return catalog_view(view)->rows;
}

PathName path_name(const Path *path, size_t depth)
{
    char *database = name_unescape(path->parts[0]);
    return (PathName){depth == 1 ? name_database(database)
                                 : name_table(database, name_unescape(path->parts[1]))};
}

void path_name_release(PathName *name)
{
    g_free((char *)name->name.database);
    g_free((char *)name->name.object);
}

void view_catalog_set_pending(View *view, const char *path, bool pending)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&catalog_view(view)->lock);
    if (pending)
        g_tree_replace(catalog_view(view)->pending, g_strdup(path), view);
    else
        path_tree_prune(catalog_view(view)->pending, path);
}

bool view_catalog_is_pending(View *view, const char *path)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&catalog_view(view)->lock);
    return g_tree_lookup(catalog_view(view)->pending, path) != NULL;
}

void view_catalog_list_pending(View *view, const char *folder, Listing *listing)
{
    g_mutex_lock(&catalog_view(view)->lock);
    g_autoptr(GPtrArray) paths = path_tree_within(catalog_view(view)->pending, folder);
    g_mutex_unlock(&catalog_view(view)->lock);
    for (guint i = 0; i < paths->len; i++) {
        const char *name = path_below(paths->pdata[i], folder);
        if (name && !strchr(name, '/'))
            listing_add(listing, name, true);
    }
}

static bool missing(const Path *path, size_t depth, GError **error)
{
    g_auto(PathName) name = path_name(path, depth);
    g_autofree char *described = name_describe(&name.name);
    return error_fail(error, ENOENT, "the %s does not exist%s", described,
                      depth == 2 ? ": write its table.json first" : "");
}

Stored *view_catalog_record(View *view, const Call *call, const Path *path, size_t depth, bool fresh,
                            GError **error)
{
    g_autoptr(Stored) stored = NULL;
    return facts_record(catalog_view(view)->facts, call, path, depth, fresh, &stored, error) &&
                   (stored ? stored_check(stored, error) : missing(path, depth, error))
               ? g_steal_pointer(&stored)
               : NULL;
}

Stored *view_catalog_table(View *view, const Call *call, const Path *path, GError **error)
{
    return view_catalog_record(view, call, path, 2, false, error);
}

bool view_catalog_must_wait(View *view, const Call *call, const Path *path, bool *wait, GError **error)
{
    g_autoptr(Stored) table = NULL;
    if (!facts_record(catalog_view(view)->facts, call, path, 2, false, &table, error))
        return false;
    *wait = !table;
    return true;
}

void view_catalog_forget(View *view, const Path *path)
{
    facts_forget(catalog_view(view)->facts, path, 2);
}

bool view_catalog_always(View *view)
{
    return view != NULL;
}

bool view_catalog_unless_replace(View *view)
{
    return !catalog_view(view)->replace;
}

bool view_catalog_may_remove(View *view, const Path *path, GError **error)
{
    return catalog_view(view)->allow_delete || view_catalog_is_pending(view, path->text) ||
           error_fail(error, EPERM, "cannot remove the %s: deletes are off (mount with -o allow_delete)",
                      name_kind(path->depth == 1   ? RECORD_DATABASE
                                : path->depth == 2 ? RECORD_TABLE
                                                   : RECORD_PARTITION));
}

char *view_catalog_successor(View *view, const Path *path, size_t ahead)
{
    g_autofree char *table = facts_table_after(catalog_view(view)->facts, path, ahead);
    return table ? path_join(table, path->parts[2]) : NULL;
}

static bool list_names(View *view, const Call *call, const Path *path, Listing *listing, GError **error)
{
    g_autoptr(GPtrArray) names = facts_list(catalog_view(view)->facts, call, path, error);
    for (guint i = 0; names && i < names->len; i++)
        listing_add(listing, names->pdata[i], true);
    return names != NULL;
}

static bool list_database(View *view, const Call *call, const Path *path, Listing *listing, GError **error)
{
    g_auto(PathName) name = path_name(path, 1);
    g_autoptr(GPtrArray) functions =
        catalog_functions(catalog_view(view)->catalog, call, name.name.database, error);
    if (!functions || !list_names(view, call, path, listing, error))
        return false;
    listing_add(listing, "database.json", false);
    if (functions->len > 0)
        listing_add(listing, "functions.jsonl", false);
    view_catalog_list_pending(view, path->text, listing);
    return true;
}

static bool list_table(View *view, const Call *call, const Path *path, Listing *listing, GError **error)
{
    g_autoptr(Stored) table = NULL;
    if (!facts_record(catalog_view(view)->facts, call, path, 2, false, &table, error))
        return false;
    if (!table)
        return view_catalog_is_pending(view, path->text) || missing(path, 2, error);
    /* A damaged table must fail a copy, and never look as if it had no partitions. */
    bool has_partitions = table->broken != NULL;
    if (!table->broken && (!view_partitions_exist(view, call, path, &has_partitions, error) ||
                           !view_rows_list(view, call, path, listing, error)))
        return false;
    listing_add(listing, "table.json", false);
    if (has_partitions)
        listing_add(listing, "partitions.jsonl", false);
    if (catalog_view(view)->browse)
        listing_add(listing, "table.sql", false);
    if (catalog_view(view)->browse && json_object_get(table->record, "partitionKeys"))
        listing_add(listing, "partitions", true);
    return true;
}

static bool probe_object(View *view, const Call *call, const Path *path, gint64 *changed, GError **error)
{
    g_autoptr(Stored) stored = NULL;
    if (!facts_record(catalog_view(view)->facts, call, path, path->depth, false, &stored, error))
        return false;
    if (!stored)
        return view_catalog_is_pending(view, path->text) || missing(path, path->depth, error);
    /* Someone else may have defined a table whose directory was made here. */
    if (view_catalog_is_pending(view, path->text))
        view_catalog_set_pending(view, path->text, false);
    const char *altered = record_parameter(stored->record, "transient_lastDdlTime");
    *changed = MAX(stored->changed, altered ? g_ascii_strtoll(altered, NULL, 10)
                                            : record_get_time(stored->record, "createTime"));
    *changed = CLAMP(*changed, 0, G_MAXUINT32);
    return true;
}

static bool make_object(View *view, const Call *call, const Path *path, GError **error)
{
    Catalog *catalog = catalog_view(view)->catalog;
    g_auto(PathName) name = path_name(path, path->depth);
    if (!fit_check_name(&catalog->traits, name.name.kind, name_own(&name.name), error))
        return false;
    if (name.name.kind == RECORD_TABLE) {
        view_catalog_set_pending(view, path->text, true);
        return true;
    }
    g_autoptr(json_t) empty = json_object();
    bool made = commit_record(catalog, call, &name.name, empty, NULL, &(Tally){0}, error);
    facts_forget(catalog_view(view)->facts, path, 1);
    return made;
}

static bool remove_object(View *view, const Call *call, const Path *path, GError **error)
{
    CatalogView *self = catalog_view(view);
    g_auto(PathName) name = path_name(path, path->depth);
    bool removed = view_catalog_is_pending(view, path->text) ||
                   self->catalog->ops->drop(self->catalog, call, &name.name, error);
    view_catalog_set_pending(view, path->text, false);
    facts_forget(self->facts, path, path->depth);
    return removed;
}

static const Kind root_kind = {.list = list_names};

static const Kind database_kind = {
    .probe = probe_object,
    .list = list_database,
    .make = make_object,
    .remove = remove_object,
    .may_remove = view_catalog_may_remove,
    .must_be_empty = true,
    .implies = "database.json",
};

static const Kind table_kind = {
    .probe = probe_object,
    .list = list_table,
    .make = make_object,
    .remove = remove_object,
    .may_remove = view_catalog_may_remove,
    .must_be_empty = true,
    .implies = "rows",
};

static const Kind *classify_in_table(View *view, const Path *path, bool is_directory)
{
    const char *last = path->parts[path->depth - 1];
    if (strcmp(path->parts[2], "partitions") != 0) {
        if (path->depth == 3 && !is_directory && strcmp(last, "table.json") == 0)
            return &table_file_kind;
        if (path->depth == 3 && !is_directory && strcmp(last, "partitions.jsonl") == 0)
            return &partitions_file_kind;
        if (path->depth == 3 && !is_directory && strcmp(last, "table.sql") == 0)
            return &view_ddl_kind;
        return view_rows_classify(view, path, 2, is_directory);
    }
    size_t owner = PARTITIONS_DEPTH;
    while (owner < path->depth && strchr(path->parts[owner], '='))
        owner++;
    if (owner == path->depth)
        return !is_directory               ? NULL
               : owner == PARTITIONS_DEPTH ? &partitions_folder_kind
                                           : &partition_level_kind;
    if (owner == PARTITIONS_DEPTH)
        return NULL;
    if (owner + 1 == path->depth && !is_directory && strcmp(last, "partition.json") == 0)
        return &partition_file_kind;
    return view_rows_classify(view, path, owner, is_directory);
}

static const Kind *classify_by_place(View *view, const Path *path, bool is_directory)
{
    if (path->depth == 2 && !is_directory)
        return strcmp(path->parts[1], "database.json") == 0     ? &database_file_kind
               : strcmp(path->parts[1], "functions.jsonl") == 0 ? &functions_file_kind
                                                                : NULL;
    for (size_t i = 0; i < MIN(path->depth, 2); i++) {
        g_autofree char *name = name_unescape(path->parts[i]);
        if (!name)
            return NULL;
    }
    static const Kind *const directories[] = {&root_kind, &database_kind, &table_kind};
    if (path->depth < G_N_ELEMENTS(directories))
        return is_directory ? directories[path->depth] : NULL;
    return classify_in_table(view, path, is_directory);
}

static bool probe_misplaced(View *view, const Call *call, const Path *path, gint64 *changed, GError **error)
{
    (void)view, (void)call, (void)path;
    *changed = 0;
    return error_fail(error, ENOENT, "no such file or directory");
}

static Intake *begin_misplaced(View *view, const Call *call, const Path *path, const Writing *writing,
                               GError **error)
{
    (void)view, (void)call, (void)path, (void)writing;
    error_set(error, EINVAL,
              "a file of this name does not belong at this depth: the tree is DATABASE/database.json and "
              "DATABASE/TABLE/table.json. Check the copy's target, and a slash after rsync's source");
    return NULL;
}

static const Kind *classify(View *view, const Path *path, bool is_directory)
{
    /* As scratch, these would let a copy to the wrong depth succeed, and mv then drop the original. */
    static const char *const records[] = {
        "database.json",  "functions.jsonl", "table.json", "table.sql", "partitions.jsonl",
        "partition.json", "rows.jsonl",      "rows.bson",  "rows.csv",  NULL};
    static const Kind misplaced_kind = {.probe = probe_misplaced, .begin = begin_misplaced};
    const Kind *kind = classify_by_place(view, path, is_directory);
    return !kind && !is_directory && path->depth > 0 && g_strv_contains(records, path->parts[path->depth - 1])
               ? &misplaced_kind
               : kind;
}

static void view_free(View *view)
{
    CatalogView *self = catalog_view(view);
    view_rows_free(self->rows);
    facts_free(self->facts);
    g_tree_unref(self->pending);
    g_mutex_clear(&self->lock);
    g_free(self);
}

View *view_catalog_new(Source *source, int ttl_ms)
{
    static const ViewOps ops = {.classify = classify, .free = view_free};
    CatalogView *self = g_new(CatalogView, 1);
    *self = (CatalogView){
        .base = {.ops = &ops, .read_ahead = CLAMP(source->catalog->traits.width / 2, 2, 16)},
        .source = source,
        .catalog = source->catalog,
        .facts = facts_new(source->catalog, ttl_ms),
        .rows = view_rows_new(source),
        .browse = options_flag(source->options, "browse"),
        .replace = options_flag(source->options, "replace"),
        .allow_delete = options_flag(source->options, "allow_delete"),
        .pending = path_tree_new(NULL),
    };
    return &self->base;
}
