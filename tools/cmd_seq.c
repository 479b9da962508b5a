/* catalogfs seq next|rm: hive-hilo's generator and cleaner, without a mount. */
#include "fs/core/sequence_text.h"
#include "tools/command.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

typedef struct Arguments {
    bool removes;
    const char *source, *name;
    Position given;
    gint64 count;
    Options *options;
} Arguments;

/* GLib's own numbers would read 010 as octal. */
static bool read_number(const char *flag, const char *text, gint64 min, gint64 max, gint64 *number,
                        GError **error)
{
    return !text || g_ascii_string_to_signed(text, 10, min, max, number, NULL) ||
           error_fail(error, EINVAL, "--%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
                      flag, min, max, text);
}

/* `*words` keeps the strings that `arguments` borrows. */
static bool parse(GStrv *words, Arguments *arguments, GError **error)
{
    g_autofree char *lo = NULL, *seed = NULL, *count = NULL;
    g_auto(GStrv) lists = NULL;
    const GOptionEntry entries[] = {
        {"lo", 0, 0, G_OPTION_ARG_FILENAME, &lo, "ids in a block (for a new sequence, 200 by default)", "N"},
        {"seed", 0, 0, G_OPTION_ARG_FILENAME, &seed, "issue no id below this", "N"},
        {"count", 0, 0, G_OPTION_ARG_FILENAME, &count, "draw this many ids (default 1)", "N"},
        {"options", 'o', 0, G_OPTION_ARG_FILENAME_ARRAY, &lists, "options of the source", "OPTION,..."},
        {0},
    };
    g_set_prgname("catalogfs seq");
    g_autoptr(GOptionContext) context = g_option_context_new("next|rm SOURCE NAME");
    g_option_context_set_summary(context,
                                 "next draws ids, and creates the sequence on first use. rm removes it.\n"
                                 "SOURCE is zk://HOST:PORT[/ROOT] or seq:DIR.");
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse_strv(context, words, error))
        return false;
    char **word = *words;
    if (g_strv_length(word) != 4 || (strcmp(word[1], "next") != 0 && strcmp(word[1], "rm") != 0))
        return error_fail(error, EINVAL,
                          "usage: catalogfs seq next SOURCE NAME [--lo N] [--seed N] [--count N], "
                          "or catalogfs seq rm SOURCE NAME");
    arguments->removes = strcmp(word[1], "rm") == 0;
    arguments->source = word[2];
    arguments->name = word[3];
    if (arguments->removes && (lo || seed || count))
        return error_fail(error, EINVAL, "--lo, --seed and --count are for `seq next`");
    if (!g_str_has_prefix(word[2], "zk://") && !g_str_has_prefix(word[2], "seq:"))
        return error_fail(error, EINVAL, "the SOURCE of sequences is zk://HOST:PORT or seq:DIR");
    for (char **list = lists; list && *list; list++)
        options_parse(arguments->options, *list);
    /* The command itself says what the option would. */
    if (arguments->removes)
        options_add(arguments->options, "allow_delete", NULL);
    return sequence_check_name(arguments->name, error) &&
           read_number("lo", lo, 1, COUNTER_MAX_LO, &arguments->given.lo, error) &&
           read_number("seed", seed, 0, G_MAXINT64, &arguments->given.next, error) &&
           read_number("count", count, 1, SEQUENCE_MAX_COUNT, &arguments->count, error);
}

static bool print_ids(const Call *call, gint64 first, gint64 count, GError **error)
{
    IdPrinter printer = {.next = first, .end = first + count};
    char bytes[64 << 10];
    /* End quietly in `| head`. */
    signal(SIGPIPE, SIG_DFL);
    for (size_t length; (length = id_printer_fill(&printer, bytes, sizeof bytes));) {
        if (!call_check(call, error))
            return false;
        if (fwrite(bytes, 1, length, stdout) != length || fflush(stdout) != 0)
            return error_system(error, "cannot write the ids");
    }
    return true;
}

static bool execute(const Arguments *arguments, GError **error)
{
    Call call = {0};
    command_cancel_on_signal(&call);
    g_autoptr(Source) source = source_open(arguments->source, arguments->options, NULL, &call, error);
    if (!source)
        return false;
    call.timeout_ms = source->call.timeout_ms;
    g_autoptr(Sequences) sequences = sequences_new(source);
    if (arguments->removes)
        return sequences_remove(sequences, &call, arguments->name, error);
    gint64 first;
    return sequences_draw_once(sequences, &call, arguments->name, &arguments->given, arguments->count, &first,
                               error) &&
           print_ids(&call, first, arguments->count, error);
}

static int run(int argc, char **argv)
{
    g_auto(GStrv) words = g_new0(char *, argc + 1);
    for (int i = 0; i < argc; i++)
        words[i] = g_strdup(argv[i]);
    g_autoptr(Options) options = options_new();
    g_autoptr(GError) error = NULL;
    Arguments arguments = {.given.next = -1, .count = 1, .options = options};
    if (!parse(&words, &arguments, &error))
        return command_report(COMMAND_MISUSED, error);
    return execute(&arguments, &error) ? 0 : command_report(COMMAND_FAILED, error);
}

const Command seq_command = {
    .name = "seq",
    .summary = "draw ids from a sequence, or remove one, without a mount",
    .run = run,
};
