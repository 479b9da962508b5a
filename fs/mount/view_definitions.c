/* database.json and table.json. */
#include "backends/formats/record_split.h"
#include "backends/model/envelope.h"
#include "fs/core/carry.h"
#include "fs/core/commit.h"
#include "fs/mount/path.h"
#include "fs/mount/view_catalog_kinds.h"

enum { MOST_TRIES = 5 };

bool view_catalog_render(const json_t *record, Content *out, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    record_append_file(text, record);
    return content_append(out, text->str, text->len, error);
}

json_t *view_catalog_parse(RecordKind kind, JsonScan *scan, char **name, GError **error)
{
    g_autoptr(json_t) input = json_scan_tree(scan, error);
    json_t *item = input ? envelope_open(kind, input, error) : NULL;
    g_autoptr(json_t) record = item ? record_normalize(kind, item, error) : NULL;
    if (name) {
        json_t *own = json_get_any_case(item, "name");
        *name = g_strdup(json_string_value(own ? own : json_get_any_case(item, "functionName")));
    }
    return record ? carry_restore(kind, record, error) : NULL;
}

bool view_catalog_check_base(const Call *call, Content *now, const Fingerprint *based_on, GError **error)
{
    Fingerprint version;
    content_end(now, NULL);
    return content_fingerprint(now, call, &version, error) &&
           (fingerprint_equal(&version, based_on) ||
            error_fail(
                error, ESTALE,
                "it has changed in the store since this process read it: read it again and redo the edit"));
}

const json_t *view_catalog_definition(const Intake *definition)
{
    return ((const Definition *)definition)->record;
}

void definition_init(Definition *definition, const IntakeOps *ops, View *view, const Path *path)
{
    *definition = (Definition){.base = {ops},
                               .view = view,
                               .path = path_split(path_head(path, path->depth - 1)),
                               .name = path_name(path, path->depth - 1)};
}

void definition_release(Definition *definition)
{
    g_free((char *)definition->path.text);
    path_release(&definition->path);
    path_name_release(&definition->name);
    json_decref(definition->record);
}

static bool read_current(Definition *definition, const Call *call, bool fresh, Stored **current,
                         GError **error)
{
    return facts_record(catalog_view(definition->view)->facts, call, &definition->path,
                        definition->path.depth, fresh, current, error);
}

static bool blame(const Definition *definition, GError **error)
{
    g_autofree char *described = name_describe(&definition->name.name);
    return error_prefix(error, "%s: ", described);
}

static bool check_base(const Definition *definition, const Call *call, const Stored *current, GError **error)
{
    g_autoptr(Content) now = definition->has_base ? content_new() : NULL;
    return !now || !current || !current->record ||
           (view_catalog_render(current->record, now, error) &&
            view_catalog_check_base(call, now, &definition->based_on, error));
}

bool definition_check(Definition *definition, const Call *call, GError **error)
{
    Catalog *catalog = catalog_view(definition->view)->catalog;
    g_autoptr(Stored) current = NULL;
    if (!read_current(definition, call, definition->has_base, &current, error) ||
        !check_base(definition, call, current, error))
        return false;
    return (current && json_same(current->record, definition->record)) ||
           catalog->ops->check(catalog, call, &definition->name.name, definition->record, current, NULL,
                               error) ||
           blame(definition, error);
}

static bool commit_once(Definition *definition, const Call *call, bool first_try, Tally *tally,
                        GError **error)
{
    /* That there is no record may be taken from the cache, since creating one that exists fails. */
    g_autoptr(Stored) cached = NULL;
    g_autoptr(Stored) current = NULL;
    if ((first_try && !read_current(definition, call, false, &cached, error)) ||
        ((cached || !first_try) && !read_current(definition, call, true, &current, error)))
        return false;
    return check_base(definition, call, current, error) &&
           commit_record(catalog_view(definition->view)->catalog, call, &definition->name.name,
                         definition->record, current, tally, error);
}

bool definition_commit(Intake *intake, const Call *call, Commit *commit, GError **error)
{
    Definition *definition = (Definition *)intake;
    if (!definition->record)
        return true;
    Tally tally = {0};
    g_autoptr(GError) failure = NULL;
    for (int tries = 0;
         tries < MOST_TRIES && (tries == 0 || error_is(failure, ESTALE) || error_is(failure, EEXIST));
         tries++) {
        g_clear_error(&failure);
        commit_once(definition, call, tries == 0, &tally, &failure);
    }
    if (tally.unchanged == 0)
        facts_forget(catalog_view(definition->view)->facts, &definition->path, definition->path.depth);
    if (failure) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return blame(definition, error);
    }
    CatalogView *view = catalog_view(definition->view);
    if (definition->name.name.kind == RECORD_TABLE) {
        if (tally.created > 0 && !view->catalog->traits.rows)
            facts_note_new_table(view->facts, &definition->path, definition->record);
        view_catalog_set_pending(definition->view, definition->path.text, false);
    }
    definition->has_base = false;
    commit->writes += tally.created + tally.updated;
    return true;
}

typedef struct RecordIntake {
    Definition definition;
    RecordSplit *split;
    const Call *call; /* during a feed */
    bool appends_to_record;
} RecordIntake;

static bool take_record(JsonScan *scan, size_t line, void *data, GError **error)
{
    (void)line;
    RecordIntake *intake = data;
    Definition *definition = &intake->definition;
    RecordKind kind = definition->name.name.kind;
    if (definition->record || intake->appends_to_record)
        return error_fail(error, EINVAL,
                          "the file holds one %s, and this is a second: replace it with >, not >>",
                          name_kind(kind));
    return (definition->record = view_catalog_parse(kind, scan, NULL, error)) &&
           definition_check(definition, intake->call, error);
}

static bool record_feed(Intake *base, const Call *call, const char *bytes, size_t length, GError **error)
{
    RecordIntake *intake = (RecordIntake *)base;
    intake->call = call;
    return record_split_feed(intake->split, bytes, length, error);
}

static bool record_finish(Intake *base, const Call *call, GError **error)
{
    (void)call;
    RecordIntake *intake = (RecordIntake *)base;
    return record_split_finish(intake->split, error) &&
           (intake->definition.record || intake->appends_to_record ||
            error_fail(error, ENODATA, "the file holds no record"));
}

static bool record_commit(Intake *base, const Call *call, Commit *commit, GError **error)
{
    const Definition *definition = (Definition *)base;
    /* A store that owns its rows derives a part of the record from them. */
    commit->rendered = definition->record && !catalog_view(definition->view)->catalog->traits.rows;
    return definition_commit(base, call, commit, error) &&
           (!commit->rendered || view_catalog_render(definition->record, commit->result, error));
}

static void record_free(Intake *base)
{
    RecordIntake *intake = (RecordIntake *)base;
    definition_release(&intake->definition);
    record_split_free(intake->split);
    g_free(intake);
}

static Intake *begin_record(View *view, const Call *call, const Path *path, const Writing *writing,
                            GError **error)
{
    static const IntakeOps ops = {record_feed, record_finish, record_commit, record_free};
    g_autoptr(Stored) current = NULL;
    if (writing->append &&
        !facts_record(catalog_view(view)->facts, call, path, path->depth - 1, false, &current, error))
        return NULL;
    RecordIntake *intake = g_new0(RecordIntake, 1);
    definition_init(&intake->definition, &ops, view, path);
    intake->definition.has_base = writing->based_on != NULL;
    intake->definition.based_on = writing->based_on ? *writing->based_on : (Fingerprint){0};
    intake->split = record_split_new(false, NULL, take_record, intake);
    intake->appends_to_record = current != NULL;
    return &intake->definition.base;
}

static bool render_record(View *view, const Call *call, const Path *path, Content *out, GError **error)
{
    g_autoptr(Stored) stored = view_catalog_record(view, call, path, path->depth - 1, false, error);
    return stored && view_catalog_render(stored->record, out, error);
}

const Kind database_file_kind = {
    .render = render_record,
    .begin = begin_record,
    .unlink_hides = view_catalog_always,
};

const Kind table_file_kind = {
    .render = render_record,
    .begin = begin_record,
    .unlink_hides = view_catalog_always,
    .defines = true,
    .successor = view_catalog_successor,
};
