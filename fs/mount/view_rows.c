#include "fs/mount/view_catalog.h"
#include "fs/mount/view_rows_file.h"

#define DIRECTORY "rows"

enum { TABLE_DEPTH = 2, DEFAULT_TTL_MS = 2000 };

const OptionSpec view_rows_options[] = {
    {"rows", OPTION_CHOICE, "jsonl|bson|csv", "list rows/ on catalogs too, with parts in this format"},
    {"csv_verbatim", OPTION_FLAG, NULL, "do not guard CSV text that a spreadsheet would run as a formula"},
    {"trust", OPTION_TEXTS, "PREFIX", "with allow_other, a location that tables may point at"},
    {0},
};

ViewRows *view_rows_new(Source *source)
{
    const Options *options = source->options;
    const char *format = options_text(options, "rows", options_flag(options, "browse") ? "jsonl" : NULL);
    ViewRows *rows = g_new(ViewRows, 1);
    *rows = (ViewRows){
        .source = source,
        .finder = row_finder_new(source),
        .parts = part_cache_new(options_milliseconds(options, "ttl", DEFAULT_TTL_MS)),
        .listed = format ? row_format_find(format) : &bson_format,
        .lists_all = format != NULL,
    };
    return rows;
}

void view_rows_free(ViewRows *rows)
{
    if (!rows)
        return;
    part_cache_free(rows->parts);
    row_finder_free(rows->finder);
    g_free(rows);
}

/* The format that a file's name ends in, or NULL. */
static const RowFormat *format_of(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? row_format_find(dot + 1) : NULL;
}

RowsPath *rows_path_new(View *view, const Path *path, RowsEntry entry)
{
    size_t depth = path->depth - (entry == ROWS_PART ? 2 : 1);
    const char *name = path->parts[path->depth - 1];
    RowsPath *rows = g_new0(RowsPath, 1);
    rows->view = view;
    rows->rows = view_catalog_rows(view);
    rows->parts = g_new0(char *, depth + 1);
    for (size_t i = 0; i < depth; i++)
        rows->parts[i] = g_strdup(path->parts[i]);
    rows->owner = (Path){g_strjoinv("/", rows->parts), (const char *const *)rows->parts, depth};
    rows->table_path = g_strjoin("/", path->parts[0], path->parts[1], NULL);
    rows->format = entry == ROWS_DIRECTORY ? rows->rows->listed : format_of(name);
    rows->part = entry == ROWS_PART ? g_strndup(name, (gsize)(strrchr(name, '.') - name)) : NULL;
    return rows;
}

void rows_path_free(RowsPath *path)
{
    if (!path)
        return;
    g_free((char *)path->owner.text);
    g_strfreev(path->parts);
    g_free(path->table_path);
    g_free(path->part);
    g_free(path);
}

static bool is_raw(const RowsPath *path)
{
    return path->format == &bson_format;
}

static RowTable *open_table(const RowsPath *path, const Call *call, Stored *table, GError **error)
{
    g_auto(PathName) name = path_name(&path->owner, TABLE_DEPTH);
    if (path->owner.depth == TABLE_DEPTH)
        return row_finder_open(path->rows->finder, call, &name.name, table, NULL, is_raw(path), error);
    g_autoptr(PartitionSet) set =
        view_catalog_partition(path->view, call, &path->owner, path->owner.depth, error);
    if (!set)
        return NULL;
    g_autoptr(PartitionCursor) cursor = partition_cursor_new(set);
    return row_finder_open(path->rows->finder, call, &name.name, table, partition_cursor_next(cursor),
                           is_raw(path), error);
}

RowTable *rows_path_open(const RowsPath *path, const Call *call, const Intake *definition, GError **error)
{
    g_autoptr(Stored) table =
        definition ? stored_new(RECORD_TABLE, path->parts[1], view_catalog_definition(definition))
                   : view_catalog_table(path->view, call, &path->owner, error);
    return table ? open_table(path, call, table, error) : NULL;
}

PartList *rows_path_parts(const RowsPath *path, const Call *call, GError **error)
{
    PartCache *cache = path->rows->parts;
    g_autoptr(Stored) table = view_catalog_table(path->view, call, &path->owner, error);
    if (!table)
        return NULL;
    g_autoptr(json_t) record = rows_without_sample(table->record);
    guint64 ticket;
    PartList *list = part_cache_get(cache, path->owner.text, is_raw(path), record, path->part, &ticket);
    if (list)
        return list;
    g_autoptr(RowTable) rows = open_table(path, call, table, error);
    GPtrArray *parts = rows ? row_table_parts(rows, call, error) : NULL;
    return parts ? part_cache_put(cache, path->owner.text, is_raw(path), record, rows, parts, ticket) : NULL;
}

void rows_path_note_write(const RowsPath *path, bool replaced)
{
    part_cache_note_write(path->rows->parts, path->table_path, replaced);
    view_catalog_forget(path->view, &path->owner);
}

RowShape rows_path_shape(const RowsPath *path, const RowTable *table)
{
    return (RowShape){table->columns, table->documents,
                      options_flag(path->rows->source->options, "csv_verbatim")};
}

static bool absent(GError **error)
{
    return error_fail(error, ENOENT, "there are no such rows");
}

static bool probe_directory(View *view, const Call *call, const Path *at, gint64 *changed, GError **error)
{
    g_autoptr(RowsPath) path = rows_path_new(view, at, ROWS_DIRECTORY);
    bool pending;
    if (!view_catalog_must_wait(view, call, at, &pending, error))
        return false;
    if (pending)
        return part_cache_is_filling(path->rows->parts, path->owner.text) || absent(error);
    g_autoptr(Stored) table = view_catalog_table(view, call, at, error);
    if (!table)
        return false;
    *changed = table->changed;
    g_autoptr(PartitionSet) partition = NULL;
    if (path->owner.depth > TABLE_DEPTH &&
        !(partition = view_catalog_partition(view, call, at, path->owner.depth, error)))
        return false;
    return !table->record || row_finder_reaches(path->rows->finder, table->record) || absent(error);
}

static bool list_directory(View *view, const Call *call, const Path *at, Listing *listing, GError **error)
{
    g_autoptr(RowsPath) path = rows_path_new(view, at, ROWS_DIRECTORY);
    bool pending;
    if (!view_catalog_must_wait(view, call, at, &pending, error))
        return false;
    if (pending)
        return true;
    part_cache_end_filling(path->rows->parts, path->owner.text);
    g_autoptr(PartList) list = rows_path_parts(path, call, error);
    for (guint i = 0; list && i < list->parts->len; i++) {
        const RowPart *part = list->parts->pdata[i];
        g_autofree char *name = g_strjoin(".", part->name, path->format->name, NULL);
        if (!part_cache_hides(path->rows->parts, path->owner.text, part->name))
            listing_add(listing, name, false);
    }
    return list != NULL;
}

static bool make_directory(View *view, const Call *call, const Path *at, GError **error)
{
    g_autoptr(RowsPath) path = rows_path_new(view, at, ROWS_DIRECTORY);
    bool pending;
    if (!view_catalog_must_wait(view, call, at, &pending, error))
        return false;
    g_autoptr(RowTable) table = pending ? NULL : rows_path_open(path, call, NULL, error);
    if (pending || table)
        part_cache_start_filling(path->rows->parts, path->owner.text);
    return pending || table;
}

static bool may_remove_directory(View *view, const Path *at G_GNUC_UNUSED, GError **error)
{
    return options_flag(view_catalog_source(view)->options, "allow_delete") ||
           error_fail(error, EPERM, "deletes are off (mount with -o allow_delete)");
}

/* It is a step towards removing the table, and touches no data. */
static bool remove_directory(View *view, const Call *call G_GNUC_UNUSED, const Path *at,
                             GError **error G_GNUC_UNUSED)
{
    g_autoptr(RowsPath) path = rows_path_new(view, at, ROWS_DIRECTORY);
    part_cache_end_filling(path->rows->parts, path->owner.text);
    return true;
}

static bool probe_part(View *view, const Call *call, const Path *at, gint64 *changed G_GNUC_UNUSED,
                       GError **error)
{
    g_autoptr(RowsPath) path = rows_path_new(view, at, ROWS_PART);
    if (part_cache_hides(path->rows->parts, path->owner.text, path->part))
        return absent(error);
    g_autoptr(PartList) list = rows_path_parts(path, call, error);
    return list && (part_list_find(list, path->part) >= 0 || absent(error));
}

static bool render_part(View *view, const Call *call, const Path *at, Content *out, GError **error)
{
    g_autoptr(RowsPath) path = rows_path_new(view, at, ROWS_PART);
    return rows_path_render(path, call, out, error);
}

static Intake *begin_part(View *view, const Call *call, const Path *at, const Writing *writing,
                          GError **error)
{
    return rows_intake_new(rows_path_new(view, at, ROWS_PART), call, writing, error);
}

static bool always(View *view G_GNUC_UNUSED)
{
    return true;
}

static char *next_part(View *view, const Path *at, size_t ahead)
{
    g_autoptr(RowsPath) path = rows_path_new(view, at, ROWS_PART);
    g_autofree char *name =
        part_cache_successor(path->rows->parts, path->owner.text, is_raw(path), path->part, ahead);
    return name ? g_strdup_printf("%s/" DIRECTORY "/%s.%s", path->owner.text, name, path->format->name)
                : NULL;
}

static bool probe_file(View *view, const Call *call, const Path *at, gint64 *changed G_GNUC_UNUSED,
                       GError **error)
{
    g_autoptr(RowsPath) path = rows_path_new(view, at, ROWS_FILE);
    g_autoptr(RowTable) table = rows_path_open(path, call, NULL, error);
    bool any;
    return table && row_table_has_rows(table, call, &any, error) && (any || absent(error));
}

static bool render_file(View *view, const Call *call, const Path *at, Content *out, GError **error)
{
    g_autoptr(RowsPath) path = rows_path_new(view, at, ROWS_FILE);
    return rows_path_render(path, call, out, error);
}

static Intake *begin_file(View *view, const Call *call, const Path *at, const Writing *writing,
                          GError **error)
{
    return rows_intake_new(rows_path_new(view, at, ROWS_FILE), call, writing, error);
}

static bool remove_file(View *view, const Call *call, const Path *at, GError **error)
{
    g_autoptr(RowsPath) path = rows_path_new(view, at, ROWS_FILE);
    g_autoptr(Stored) table = view_catalog_table(view, call, at, error);
    if (!table || !row_finder_may_remove(path->rows->finder, table->record, error))
        return false;
    g_autoptr(RowTable) rows = open_table(path, call, table, error);
    bool removed = rows && rows->ops->remove(rows, call, error);
    rows_path_note_write(path, removed);
    return removed;
}

static const Kind directory_kind = {
    .probe = probe_directory,
    .list = list_directory,
    .make = make_directory,
    .remove = remove_directory,
    .may_remove = may_remove_directory,
    .must_be_empty = true,
};

static const Kind part_kind = {
    .probe = probe_part,
    .render = render_part,
    .lazy = true,
    .begin = begin_part,
    .unlink_hides = always,
    .must_wait = view_catalog_must_wait,
    .successor = next_part,
};

static const Kind file_kind = {
    .probe = probe_file,
    .render = render_file,
    .lazy = true,
    .begin = begin_file,
    .remove = remove_file,
    .must_wait = view_catalog_must_wait,
};

const Kind *view_rows_classify(View *view G_GNUC_UNUSED, const Path *path, size_t owner_depth,
                               bool is_directory)
{
    size_t below = path->depth - owner_depth;
    if (path->depth <= owner_depth || below > 2)
        return NULL;
    const char *first = path->parts[owner_depth];
    if (strcmp(first, DIRECTORY) == 0)
        return below == 1 ? (is_directory ? &directory_kind : NULL)
                          : (!is_directory && format_of(path->parts[owner_depth + 1]) ? &part_kind : NULL);
    bool is_file = below == 1 && !is_directory && g_str_has_prefix(first, DIRECTORY ".");
    return is_file && row_format_find(first + strlen(DIRECTORY ".")) ? &file_kind : NULL;
}

bool view_rows_list(View *view, const Call *call, const Path *owner, Listing *listing, GError **error)
{
    ViewRows *rows = view_catalog_rows(view);
    if (!rows->lists_all && !rows->source->catalog->traits.rows)
        return true;
    bool pending;
    if (!view_catalog_must_wait(view, call, owner, &pending, error))
        return false;
    g_autoptr(Stored) table = pending ? NULL : view_catalog_table(view, call, owner, error);
    if (!pending && !table)
        return false;
    /* A record that cannot be read may well have rows, which a mirror must not take for deleted. */
    if (pending ? part_cache_is_filling(rows->parts, owner->text)
                : !table->record || row_finder_reaches(rows->finder, table->record))
        listing_add(listing, DIRECTORY, true);
    return true;
}
