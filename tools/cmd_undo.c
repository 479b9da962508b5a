/* catalogfs undo: lists the runs that changed a catalog, and reverts one. */
#include "fs/core/source.h"
#include "fs/core/undo_revert.h"
#include "tools/command.h"

#include <stdio.h>

typedef struct Request {
    char **options, *source;
    gboolean dry_run, json;
} Request;

static void request_release(Request *request)
{
    g_strfreev(request->options);
    g_free(request->source);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_release)

static void print_run(const UndoRun *run, bool json)
{
    const char *started = json_get_text(run->header, "started"),
               *source = json_get_text(run->header, "source");
    const Tally *tally = &run->tally;
    if (!json) {
        printf("%-22s  %9zu %9zu %9zu  %s\n", run->name, tally->created, tally->updated, tally->dropped,
               source);
        return;
    }
    g_autoptr(json_t) line = json_pack("{ss ss ss sI sI sI}", "run", run->name, "started", started, "source",
                                       source, "created", (json_int_t)tally->created, "updated",
                                       (json_int_t)tally->updated, "dropped", (json_int_t)tally->dropped);
    json_dumpf(line, stdout, JSON_COMPACT);
    putchar('\n');
}

static int list_runs(bool json)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) names = undo_runs_list(&error);
    if (!names)
        return command_report(COMMAND_FAILED, error);
    if (!json && names->len > 0)
        printf("%-22s  %9s %9s %9s  %s\n", "RUN (UTC)", "CREATED", "UPDATED", "DROPPED", "SOURCE");
    int status = 0;
    for (guint i = 0; i < names->len; i++) {
        g_autoptr(UndoRun) run = undo_run_load(names->pdata[i], &error);
        if (run)
            print_run(run, json);
        else
            status = command_report(COMMAND_FAILED, error);
        g_clear_error(&error);
    }
    return status;
}

static UndoRun *load_run(const char *name, GError **error)
{
    if (!g_str_equal(name, "last"))
        return undo_run_load(name, error);
    g_autoptr(GPtrArray) names = undo_runs_list(error);
    if (names && names->len == 0)
        error_set(error, ENOENT, "there is no run to undo");
    return names && names->len > 0 ? undo_run_load(names->pdata[names->len - 1], error) : NULL;
}

static Source *open_store(const UndoRun *run, const Request *request, const Call *cancel, GError **error)
{
    g_autoptr(Options) options = options_new();
    const char *name;
    json_t *values;
    json_object_foreach (json_object_get(run->header, "options"), name, values) {
        if (json_is_true(values))
            options_add(options, name, NULL);
        for (size_t i = 0; i < json_array_size(values); i++)
            options_add(options, name, json_string_value(json_array_get(values, i)));
    }
    for (char **list = request->options; list && *list; list++)
        options_parse(options, *list);
    options_add(options, request->dry_run ? "ro" : "allow_delete", NULL);

    const char *noted = json_get_text(run->header, "source");
    g_autoptr(Source) source =
        source_open(request->source ? request->source : noted, options, NULL, cancel, error);
    if (!source)
        return NULL;
    if (!source->catalog ||
        (!request->source && !g_str_equal(source->id, json_get_text(run->header, "id")))) {
        error_set(
            error, EINVAL,
            "%s is not the store that run %s changed (use the region, endpoint and profile of that run, "
            "or name the store with --source)",
            source->label, run->name);
        return NULL;
    }
    return g_steal_pointer(&source);
}

typedef struct Object {
    const UndoStep *steps;
    size_t count;
} Object;

typedef struct Reverting {
    Catalog *catalog;
    const UndoRun *run;
    bool dry_run;
    GArray *objects; /* those of the stage in hand */
    GMutex lock;     /* guards the rest, and the output */
    size_t reverted, already, refused;
} Reverting;

static bool revert_object(const Call *call, size_t index, void *data, GError **error)
{
    Reverting *work = data;
    const Object *object = &g_array_index(work->objects, Object, index);
    Tally tally = {0};
    g_autoptr(GError) why = NULL;
    undo_revert(work->catalog, call, work->run, object->steps, object->count, work->dry_run, &tally, &why);
    g_autofree char *what = name_describe(&object->steps->name);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&work->lock);
    if (why) {
        work->refused++;
        g_prefix_error(&why, "cannot revert %s: ", what);
        command_report(COMMAND_FAILED, why);
    } else if (tally.created + tally.updated + tally.dropped == 0) {
        work->already++;
    } else {
        work->reverted++;
        printf("%s %s: %zu created, %zu updated, %zu dropped\n", work->dry_run ? "would revert" : "reverted",
               what, tally.created, tally.updated, tally.dropped);
    }
    return call_check(call, error);
}

/* Databases come back before what is in them, and go after it. */
static int stage_of(const UndoStep *first)
{
    return first->name.kind != RECORD_DATABASE ? 1 : first->action == UNDO_CREATE ? 2 : 0;
}

/* A table is named with its database, which comes back with it if the run dropped it. */
static bool is_selected(const Object *object, const char *only)
{
    const Name *name = &object->steps->name;
    g_autofree char *prefix = g_strconcat(name->database, ".", NULL);
    if (!only || g_str_equal(only, name->database))
        return true;
    if (!g_str_has_prefix(only, prefix))
        return false;
    if (name->object)
        return g_str_equal(only + strlen(prefix), name->object);
    return stage_of(object->steps) == 0 && object->steps[object->count - 1].action == UNDO_DROP;
}

static bool select_objects(const UndoRun *run, const char *only, GArray *stages[3], GError **error)
{
    bool named = !only;
    for (size_t first = 0; first < run->steps->len;) {
        Object object = {&g_array_index(run->steps, UndoStep, first), undo_run_span(run, first)};
        first += object.count;
        if (!is_selected(&object, only))
            continue;
        g_array_append_val(stages[stage_of(object.steps)], object);
        named = named || object.steps->name.object || g_str_equal(only, object.steps->name.database);
    }
    return named || error_fail(error, ENOENT, "run %s did not change '%s' (give DATABASE or DATABASE.TABLE)",
                               run->name, only);
}

static int revert_run(const Request *request, const char *name, const char *only)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) before = g_array_new(false, false, sizeof(Object));
    g_autoptr(GArray) inside = g_array_copy(before);
    g_autoptr(GArray) after = g_array_copy(before);
    GArray *stages[] = {before, inside, after};
    g_autoptr(UndoRun) run = load_run(name, &error);
    g_autoptr(Source) source = NULL;
    if (!run || !select_objects(run, only, stages, &error) ||
        !(source = open_store(run, request, NULL, &error)))
        return command_report(COMMAND_FAILED, error);

    Call call = source->call;
    command_cancel_on_signal(&call);
    Reverting work = {.catalog = source->catalog, .run = run, .dry_run = request->dry_run};
    for (size_t i = 0; i < G_N_ELEMENTS(stages); i++) {
        work.objects = stages[i];
        if (!call_parallel(&call, stages[i]->len, MAX(work.catalog->traits.width, 1), revert_object, &work,
                           &error))
            return command_report(COMMAND_FAILED, error);
    }
    printf("run %s: %zu %s, %zu as before already, %zu left alone\n", run->name, work.reverted,
           work.dry_run ? "to revert" : "reverted", work.already, work.refused);
    return work.refused > 0 ? COMMAND_FAILED : 0;
}

static int run_undo(int argc, char **argv)
{
    g_auto(Request) request = {0};
    const GOptionEntry entries[] = {
        {"dry-run", 'n', 0, G_OPTION_ARG_NONE, &request.dry_run, "show what would be reverted", NULL},
        {"json", 0, 0, G_OPTION_ARG_NONE, &request.json, "list the runs as JSON lines", NULL},
        {"source", 0, 0, G_OPTION_ARG_FILENAME, &request.source, "the store, if it has a new address",
         "SOURCE"},
        {"options", 'o', 0, G_OPTION_ARG_FILENAME_ARRAY, &request.options,
         "add to the store options of the run", "OPTION,..."},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("[RUN [DATABASE[.TABLE]]]");
    g_set_prgname("catalogfs undo");
    g_option_context_set_summary(
        context, "Lists the runs of mounts and syncs that changed a catalog, or reverts one.\n"
                 "RUN is a name from the list, or `last`.");
    g_option_context_add_main_entries(context, entries, NULL);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &error))
        return command_report(COMMAND_MISUSED, error);
    if (argc > 3 || (argc > 1 && request.json)) {
        error_set(&error, EINVAL, "usage: catalogfs undo [--json], or catalogfs undo RUN [DATABASE[.TABLE]]");
        return command_report(COMMAND_MISUSED, error);
    }
    return argc == 1 ? list_runs(request.json) : revert_run(&request, argv[1], argc > 2 ? argv[2] : NULL);
}

const Command undo_command = {"undo", "list the runs that changed a catalog, or revert one", run_undo};
