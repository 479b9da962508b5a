/* functions.jsonl: one function a line, each with its "name". */
#include "backends/formats/record_split.h"
#include "fs/core/commit.h"
#include "fs/mount/view_catalog_kinds.h"

#include <string.h>

typedef struct FunctionIntake {
    Intake base;
    CatalogView *view;
    PathName database;
    RecordSplit *split;
    const Call *call; /* during a feed */
    json_t *wanted;   /* name -> record */
    bool replace;
    bool has_base;
    Fingerprint based_on;
} FunctionIntake;

static bool render_functions(const GPtrArray *functions, Content *out, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < functions->len; i++) {
        const Stored *function = functions->pdata[i];
        if (!stored_check(function, error))
            return false;
        g_autoptr(json_t) line = json_pack("{ss}", "name", function->name);
        json_object_update(line, function->record);
        json_append(text, line, JSON_COMPACT);
        g_string_append_c(text, '\n');
    }
    return content_append(out, text->str, text->len, error);
}

static bool render(View *view, const Call *call, const Path *path, Content *out, GError **error)
{
    g_auto(PathName) name = path_name(path, 1);
    g_autoptr(GPtrArray) functions =
        catalog_functions(catalog_view(view)->catalog, call, name.name.database, error);
    return functions && (functions->len > 0 || error_fail(error, ENOENT, "there are no functions")) &&
           render_functions(functions, out, error);
}

static bool take_function(JsonScan *scan, size_t line, void *data, GError **error)
{
    (void)line;
    FunctionIntake *intake = data;
    Catalog *catalog = intake->view->catalog;
    g_autofree char *own = NULL;
    g_autoptr(json_t) record = view_catalog_parse(RECORD_FUNCTION, scan, &own, error);
    if (!record)
        return false;
    if (!own || !*own)
        return error_fail(error, EINVAL, "the field 'name' is missing or empty");
    const json_t *earlier = json_object_get(intake->wanted, own);
    if (earlier && !json_equal(earlier, record))
        return error_fail(error, EINVAL,
                          "the function '%s' is on an earlier line too, with other fields: keep one", own);
    Name name = name_function(intake->database.name.database, own);
    json_object_set(intake->wanted, own, record);
    return catalog->ops->check(catalog, intake->call, &name, record, NULL, NULL, error);
}

static bool feed(Intake *base, const Call *call, const char *bytes, size_t length, GError **error)
{
    FunctionIntake *intake = (FunctionIntake *)base;
    intake->call = call;
    return record_split_feed(intake->split, bytes, length, error);
}

static bool finish(Intake *base, const Call *call, GError **error)
{
    (void)call;
    return record_split_finish(((FunctionIntake *)base)->split, error);
}

static bool write_functions(FunctionIntake *intake, const Call *call, bool drop_others, Tally *tally,
                            GError **error)
{
    Catalog *catalog = intake->view->catalog;
    const char *database = intake->database.name.database;
    g_autoptr(GPtrArray) current = catalog_functions(catalog, call, database, error);
    g_autoptr(Content) now = intake->has_base ? content_new() : NULL;
    if (!current || (now && !(render_functions(current, now, error) &&
                              view_catalog_check_base(call, now, &intake->based_on, error))))
        return false;
    intake->has_base = false;
    const char *own;
    json_t *record;
    json_object_foreach (intake->wanted, own, record) {
        Name name = name_function(database, own);
        if (!commit_record(catalog, call, &name, record, stored_array_find(current, own), tally, error))
            return error_prefix(error, "function '%s': ", own);
    }
    for (guint i = 0; drop_others && i < current->len; i++) {
        Name name = name_function(database, ((Stored *)current->pdata[i])->name);
        if (json_object_get(intake->wanted, name.object))
            continue;
        if (!catalog->ops->drop(catalog, call, &name, error))
            return error_prefix(error, "function '%s': ", name.object);
        tally->dropped++;
    }
    return true;
}

static bool commit(Intake *base, const Call *call, Commit *request, GError **error)
{
    FunctionIntake *intake = (FunctionIntake *)base;
    Tally tally = {0};
    bool written = write_functions(intake, call, intake->replace && request->last, &tally, error);
    request->writes += tally.created + tally.updated + tally.dropped;
    return written;
}

static void intake_free(Intake *base)
{
    FunctionIntake *intake = (FunctionIntake *)base;
    path_name_release(&intake->database);
    record_split_free(intake->split);
    json_decref(intake->wanted);
    g_free(intake);
}

static Intake *begin(View *view, const Call *call, const Path *path, const Writing *writing, GError **error)
{
    (void)call, (void)error;
    static const IntakeOps ops = {feed, finish, commit, intake_free};
    FunctionIntake *intake = g_new(FunctionIntake, 1);
    *intake = (FunctionIntake){
        .base = {&ops},
        .view = catalog_view(view),
        .database = path_name(path, 1),
        .split = record_split_new(true, "UserDefinedFunctions", take_function, intake),
        .wanted = json_object(),
        .replace = catalog_view(view)->replace && !writing->append,
        .has_base = writing->based_on != NULL,
        .based_on = writing->based_on ? *writing->based_on : (Fingerprint){0},
    };
    return &intake->base;
}

static bool remove_all(View *view, const Call *call, const Path *path, GError **error)
{
    Intake *empty = begin(view, call, path, &(Writing){0}, error);
    bool removed = commit(empty, call, &(Commit){.last = true}, error);
    intake_free(empty);
    return removed;
}

const Kind functions_file_kind = {
    .render = render,
    .begin = begin,
    .remove = remove_all,
    .unlink_hides = view_catalog_unless_replace,
};
