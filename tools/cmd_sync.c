/* catalogfs sync: the command line of fs/core/sync.h. */
#include "fs/core/rewrite_rules.h"
#include "fs/core/sync.h"
#include "tools/command.h"

enum { MAX_JOBS = 1024, MAX_SECONDS = 1000000, DEFAULT_FULL_CHECK_SECONDS = 900 };

typedef struct Flags {
    char **options, **source_options, **target_options;
    char **includes, **excludes, **exclude_files, **database_names, **location_maps;
    char *database_prefix, *table_prefix, *on_conflict;
    gboolean dry_run, check, json, verbose, delete, watch, rows;
    gint64 max_delete;
    int jobs;
    double interval, full_check;
} Flags;

static void flags_release(Flags *flags)
{
    char **lists[] = {flags->options,  flags->source_options, flags->target_options, flags->includes,
                      flags->excludes, flags->exclude_files,  flags->database_names, flags->location_maps};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_strfreev(lists[i]);
    g_free(flags->database_prefix);
    g_free(flags->table_prefix);
    g_free(flags->on_conflict);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Flags, flags_release)

/* Text is taken as file names are, byte for byte, so that the locale does not matter. */
#define TEXT(name, letter, place, value, help)                     \
    {                                                              \
        name, letter, 0, G_OPTION_ARG_FILENAME, place, help, value \
    }
#define TEXTS(name, letter, place, value, help)                          \
    {                                                                    \
        name, letter, 0, G_OPTION_ARG_FILENAME_ARRAY, place, help, value \
    }
#define FLAG(name, letter, place, help)                       \
    {                                                         \
        name, letter, 0, G_OPTION_ARG_NONE, place, help, NULL \
    }

static bool parse_flags(Flags *flags, int *argc, char ***argv, GError **error)
{
    const GOptionEntry entries[] = {
        FLAG("dry-run", 'n', &flags->dry_run, "show the plan and the locations in use, and write nothing"),
        FLAG("check", 0, &flags->check, "show the differences, and exit with 1 if there are any"),
        FLAG("json", 0, &flags->json, "print JSON lines"),
        FLAG("verbose", 'v', &flags->verbose, "show every change"),
        TEXTS("include", 0, &flags->includes, "GLOB", "take only these databases, or DATABASE.TABLE"),
        TEXTS("exclude", 0, &flags->excludes, "GLOB", "leave these out"),
        TEXTS("exclude-from", 0, &flags->exclude_files, "FILE", "leave out those that FILE has, one a line"),
        TEXTS("database-names", 0, &flags->database_names, "'A;B'", "take only these databases"),
        TEXT("database-prefix", 0, &flags->database_prefix, "TEXT", "put TEXT before each database's name"),
        TEXT("table-prefix", 0, &flags->table_prefix, "TEXT", "put TEXT before each table's name"),
        TEXTS("location-map", 0, &flags->location_maps, "FROM=TO", "move the locations under FROM to TO"),
        TEXT("on-conflict", 0, &flags->on_conflict, "keep|overwrite",
             "what others wrote at the target (keep)"),
        FLAG("delete", 0, &flags->delete, "remove what sync wrote and the source has dropped"),
        {"max-delete", 0, 0, G_OPTION_ARG_INT64, &flags->max_delete, "delete nothing if it is over N objects",
         "N"},
        FLAG("rows", 0, &flags->rows, "between catalogs, also copy the rows that tables point at"),
        FLAG("watch", 0, &flags->watch, "keep the target in step until interrupted"),
        {"interval", 0, 0, G_OPTION_ARG_DOUBLE, &flags->interval,
         "between two looks (0.25 with a log, else 5)", "SECONDS"},
        {"full-check", 0, 0, G_OPTION_ARG_DOUBLE, &flags->full_check, "between two full comparisons (900)",
         "SECONDS"},
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &flags->jobs, "tables at once (as many as the stores like)", "N"},
        TEXTS("options", 'o', &flags->options, "OPTION,...", "store options for both sides"),
        TEXTS("source-options", 0, &flags->source_options, "OPTION,...", "for the source alone"),
        TEXTS("target-options", 0, &flags->target_options, "OPTION,...", "for the target alone"),
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("SOURCE TARGET");
    g_set_prgname("catalogfs sync");
    g_option_context_set_summary(context,
                                 "Makes the catalog or the sequences at TARGET like those at SOURCE.");
    g_option_context_add_main_entries(context, entries, NULL);
    return g_option_context_parse(context, argc, argv, error) &&
           (*argc == 3 ||
            error_fail(error, EINVAL, "sync takes a SOURCE and a TARGET (see `catalogfs sync --help`)"));
}

static bool check_flags(const Flags *flags, GError **error)
{
    if (flags->on_conflict && !g_str_equal(flags->on_conflict, "keep") &&
        !g_str_equal(flags->on_conflict, "overwrite"))
        return error_fail(error, EINVAL, "--on-conflict is keep or overwrite, not '%s'", flags->on_conflict);
    if (flags->watch && (flags->dry_run || flags->check))
        return error_fail(error, EINVAL, "--watch writes, so it does not go with --dry-run or --check");
    if (flags->max_delete != G_MAXINT64 && (flags->max_delete < 0 || !flags->delete))
        return error_fail(error, EINVAL, "--max-delete takes a number from 0 up, and goes with --delete");
    if (flags->jobs < 0 || flags->jobs > MAX_JOBS)
        return error_fail(error, EINVAL, "--jobs is from 1 to %d", MAX_JOBS);
    if (!(flags->interval >= 0 && flags->interval <= MAX_SECONDS && flags->full_check > 0 &&
          flags->full_check <= MAX_SECONDS))
        return error_fail(error, EINVAL, "--interval and --full-check are from 0 to %d seconds", MAX_SECONDS);
    return true;
}

static bool fill_filter(SyncFilter *filter, const Flags *flags, GError **error)
{
    bool ok = true;
    for (char **text = flags->includes; ok && text && *text; text++)
        ok = sync_filter_add(filter, *text, true, error);
    for (char **text = flags->excludes; ok && text && *text; text++)
        ok = sync_filter_add(filter, *text, false, error);
    for (char **path = flags->exclude_files; ok && path && *path; path++)
        ok = sync_filter_exclude_from(filter, *path, error);
    for (char **list = flags->database_names; ok && list && *list; list++)
        ok = sync_filter_add_databases(filter, *list, error);
    return ok;
}

static bool fill_rewriting(Options *options, const Flags *flags, GError **error)
{
    if (flags->database_prefix)
        options_add(options, "database_prefix", flags->database_prefix);
    if (flags->table_prefix)
        options_add(options, "table_prefix", flags->table_prefix);
    for (char **map = flags->location_maps; map && *map; map++)
        options_add(options, "location_map", *map);
    g_autoptr(RewriteRules) rules = rewrite_rules_new(options, NULL, error);
    return rules != NULL;
}

static Options *side_options(const Flags *flags, char **own, GError **error)
{
    g_autoptr(Options) options = options_new();
    for (char **list = flags->options; list && *list; list++)
        options_parse(options, *list);
    for (char **list = own; list && *list; list++)
        options_parse(options, *list);
    if (!rewrite_is_asked(options))
        return g_steal_pointer(&options);
    error_set(error, EINVAL,
              "sync rewrites with --database-prefix, --table-prefix and --location-map, not with -o");
    return NULL;
}

/* A single pass reads one snapshot, where the store has them. */
static Source *open_from(const char *text, Options *options, bool snapshot, const Call *cancel,
                         GError **error)
{
    options_add(options, "ro", NULL);
    if (snapshot) {
        g_autoptr(Options) frozen = options_copy(options);
        options_add(frozen, "snapshot", NULL);
        g_autoptr(GError) why = NULL;
        Source *source = source_open(text, frozen, NULL, cancel, &why);
        if (source || !error_is(why, ENOTSUP)) {
            if (why)
                g_propagate_error(error, g_steal_pointer(&why));
            return source;
        }
    }
    return source_open(text, options, NULL, cancel, error);
}

static int exit_status(SyncReport *report, const Flags *flags)
{
    if (flags->watch)
        return 0;
    for (SyncOutcome outcome = 0; outcome < SYNC_OUTCOME_COUNT; outcome++) {
        bool counts = flags->check ? outcome != SYNC_UNCHANGED : outcome >= SYNC_CONFLICT;
        if (counts && sync_report_total(report, outcome) > 0)
            return COMMAND_FAILED;
    }
    return 0;
}

static int run_sync(int argc, char **argv)
{
    g_auto(Flags) flags = {.max_delete = G_MAXINT64, .full_check = DEFAULT_FULL_CHECK_SECONDS};
    g_autoptr(SyncFilter) filter = sync_filter_new();
    g_autoptr(Options) rewriting = options_new();
    g_autoptr(Options) from_options = NULL;
    g_autoptr(Options) to_options = NULL;
    g_autoptr(GError) error = NULL;
    if (!parse_flags(&flags, &argc, &argv, &error) || !check_flags(&flags, &error) ||
        !fill_filter(filter, &flags, &error) || !fill_rewriting(rewriting, &flags, &error) ||
        !(from_options = side_options(&flags, flags.source_options, &error)) ||
        !(to_options = side_options(&flags, flags.target_options, &error)))
        return command_report(COMMAND_MISUSED, error);

    SyncSettings settings = {
        .filter = filter,
        .rewriting = rewriting,
        .dry_run = flags.dry_run || flags.check,
        .list_places = flags.dry_run,
        .overwrite = g_strcmp0(flags.on_conflict, "overwrite") == 0,
        .delete = flags.delete,
        .max_delete = flags.max_delete,
        .rows = flags.rows,
        .jobs = (size_t)flags.jobs,
        .watch = flags.watch,
        .interval_ms = (int)(flags.interval * 1000),
        .full_check_ms = (int)(flags.full_check * 1000),
    };
    if (settings.dry_run)
        options_add(to_options, "ro", NULL);
    else if (settings.delete)
        options_add(to_options, "allow_delete", NULL);

    Call cancel = {0};
    command_cancel_on_signal(&cancel);
    g_autoptr(Source) from = open_from(argv[1], from_options, !flags.watch, &cancel, &error);
    g_autoptr(Source) to = from ? source_open(argv[2], to_options, NULL, &cancel, &error) : NULL;
    g_autoptr(SyncReport) report = sync_report_new((SyncStyle){settings.dry_run, flags.verbose, flags.json});
    if (!to || !sync_run(from, to, &settings, &cancel, report, &error))
        return command_report(COMMAND_FAILED, error);
    return exit_status(report, &flags);
}

const Command sync_command = {"sync", "plan, run and keep up a copy from one source to another", run_sync};
