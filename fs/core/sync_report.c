#include "fs/core/sync_report.h"

#include "fs/core/fingerprint.h"
#include "fs/core/sync_diff.h"

#include <stdio.h>
#include <unistd.h>

enum { BAR_WIDTH = 20, BAR_PERIOD_MS = 200, MAX_REMEMBERED = 1 << 20 };
#define ERASE_LINE "\r\033[K"

static const char *const kinds[] = {"database", "table", "function", "partition", "sequence", "row", "run"};
static const char *const actions[] = {"create", "update", "", "delete", "", "extra", "conflict", "fail"};
static const char *const columns[] = {"created", "updated", "unchanged", "deleted",
                                      "carried", "extra",   "conflicts", "failed"};

struct SyncReport {
    SyncStyle style;
    gint64 started;
    GMutex lock; /* guards the rest, and both outputs */
    size_t counts[SYNC_KIND_COUNT][SYNC_OUTCOME_COUNT];
    size_t left_out;
    GHashTable *told; /* the fingerprints of the problems that were shown, once following */
    size_t expected, done;
    GThread *bar;
    GCond bar_ends;
    bool bar_ended;
};

SyncReport *sync_report_new(SyncStyle style)
{
    SyncReport *report = g_new0(SyncReport, 1);
    report->style = style;
    report->started = g_get_monotonic_time();
    g_mutex_init(&report->lock);
    g_cond_init(&report->bar_ends);
    return report;
}

static double elapsed_seconds(const SyncReport *report)
{
    return (double)(g_get_monotonic_time() - report->started) / G_USEC_PER_SEC;
}

static void draw_bar(const SyncReport *report)
{
    size_t objects = 0;
    for (SyncKind kind = 0; kind < SYNC_ROW; kind++)
        for (SyncOutcome outcome = 0; outcome < SYNC_OUTCOME_COUNT; outcome++)
            objects += outcome == SYNC_CARRIED ? 0 : report->counts[kind][outcome];
    double seconds = elapsed_seconds(report), share = (double)report->done / (double)MAX(report->expected, 1);
    fprintf(stderr, ERASE_LINE "[%-*.*s] %zu/%zu tables, %.0f objects/s", BAR_WIDTH, (int)(share * BAR_WIDTH),
            "####################", report->done, report->expected, (double)objects / seconds);
    if (report->done > 0) {
        long left = (long)(seconds / share - seconds);
        fprintf(stderr, ", %ld:%02ld left", left / 60, left % 60);
    }
}

static void *run_bar(void *data)
{
    SyncReport *report = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&report->lock);
    while (!report->bar_ended) {
        draw_bar(report);
        g_cond_wait_until(&report->bar_ends, &report->lock,
                          g_get_monotonic_time() + BAR_PERIOD_MS * G_TIME_SPAN_MILLISECOND);
    }
    fputs(ERASE_LINE, stderr);
    return NULL;
}

static void end_bar(SyncReport *report)
{
    g_mutex_lock(&report->lock);
    report->bar_ended = true;
    g_cond_signal(&report->bar_ends);
    g_mutex_unlock(&report->lock);
    g_clear_pointer(&report->bar, g_thread_join);
}

void sync_report_free(SyncReport *report)
{
    if (!report)
        return;
    end_bar(report);
    g_clear_pointer(&report->told, g_hash_table_unref);
    g_cond_clear(&report->bar_ends);
    g_mutex_clear(&report->lock);
    g_free(report);
}

void sync_report_expect(SyncReport *report, size_t tables)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&report->lock);
    report->expected += tables;
    if (!report->bar && !report->bar_ended && isatty(STDERR_FILENO))
        report->bar = g_thread_new("bar", run_bar, report);
}

void sync_report_advance(SyncReport *report)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&report->lock);
    report->done++;
}

/* The caller holds the lock. */
static void print(SyncReport *report, FILE *stream, const char *text)
{
    if (report->bar)
        fputs(ERASE_LINE, stderr);
    fputs(text, stream);
    fflush(stream);
}

static void append_line(GString *out, json_t *object)
{
    g_autoptr(json_t) owned = object;
    json_append(out, owned, JSON_COMPACT | JSON_REAL_PRECISION(6));
    g_string_append_c(out, '\n');
}

static void append_json(GString *out, const SyncEvent *event, json_t *differences)
{
    const Name *name = event->name;
    bool in_database = name && event->kind != SYNC_SEQUENCE;
    g_autofree char *reason = event->reason ? g_utf8_make_valid(event->reason, -1) : NULL;
    json_t *line = json_pack("{ss ss ss* ss* ss* sI}", "action", actions[event->outcome], "kind",
                             kinds[event->kind], "database", in_database ? name->database : NULL, "name",
                             in_database ? name->object
                             : name      ? name->database
                                         : NULL,
                             "partition", event->partition, "count", (json_int_t)MAX(event->count, 1));
    if (event->carried)
        json_object_set_new(line, "carried", json_integer((json_int_t)event->carried));
    json_set_text(line, "reason", reason);
    if (differences)
        json_object_set(line, "differences", differences);
    append_line(out, line);
}

/* Names come from a store, and must not steer the terminal. */
static void blank_controls(GString *out)
{
    for (char *at = out->str; *at; at++)
        if (g_ascii_iscntrl(*at) && *at != '\n')
            *at = '?';
}

static void append_text(GString *out, const SyncEvent *event, const json_t *differences, bool plan)
{
    const Name *name = event->name;
    g_string_append_printf(out, "%-8s ",
                           event->outcome != SYNC_FAILED ? actions[event->outcome]
                           : plan                        ? "refuse"
                                                         : "failed");
    if (event->count)
        g_string_append_printf(out, "%zu %s%s of ", event->count, kinds[event->kind],
                               event->count == 1 ? "" : "s");
    else if (event->kind == SYNC_ROW || (event->kind == SYNC_PARTITION && !event->partition))
        g_string_append_printf(out, "%ss of ", kinds[event->kind]);
    else if (name)
        g_string_append_printf(out, "%s ", kinds[event->kind]);
    if (name)
        g_string_append_printf(out, "%s%s%s", name->database, name->object ? "." : "",
                               name->object ? name->object : "");
    if (event->partition)
        g_string_append_printf(out, "/%s", event->partition);
    if (event->carried)
        g_string_append(out, " (carried)");
    if (event->reason)
        g_string_append_printf(out, "%s%s", name ? ": " : "", event->reason);
    sync_diff_append(g_string_append_c(out, '\n'), differences);
    blank_controls(out);
}

static bool is_problem(SyncOutcome outcome)
{
    return outcome >= SYNC_EXTRA;
}

bool sync_report_shows(SyncReport *report, SyncOutcome outcome)
{
    const SyncStyle *style = &report->style;
    return is_problem(outcome) ||
           (outcome != SYNC_UNCHANGED && (style->plan || style->verbose || style->json));
}

void sync_report_event(SyncReport *report, const SyncEvent *event)
{
    const SyncStyle *style = &report->style;
    bool shown = sync_report_shows(report, event->outcome);
    bool left_out = shown && event->minor && !style->json && !style->verbose;
    g_autoptr(GString) out = shown && !left_out ? g_string_new(NULL) : NULL;
    if (out) {
        g_autoptr(json_t) differences =
            event->target && event->source ? sync_diff(event->target, event->source) : NULL;
        if (style->json)
            append_json(out, event, differences);
        else
            append_text(out, event, differences, style->plan);
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&report->lock);
    if (out && report->told && is_problem(event->outcome)) {
        if (g_hash_table_size(report->told) >= MAX_REMEMBERED)
            g_hash_table_remove_all(report->told);
        if (!g_hash_table_add(report->told, GSIZE_TO_POINTER(fingerprint_text(out->str))))
            return;
    }
    report->counts[event->kind][event->outcome] += MAX(event->count, 1);
    report->counts[event->kind][SYNC_CARRIED] += event->carried;
    report->left_out += left_out;
    if (out)
        print(report, event->outcome > SYNC_EXTRA && !style->plan && !style->json ? stderr : stdout,
              out->str);
}

void sync_report_trouble(SyncReport *report, const GError *error)
{
    sync_report_event(report, &(SyncEvent){SYNC_RUN, SYNC_FAILED, .reason = error->message});
}

void sync_report_remark(SyncReport *report, const char *format, ...)
{
    g_autoptr(GString) out = g_string_new("catalogfs: ");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(out, format, arguments);
    va_end(arguments);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&report->lock);
    print(report, stderr, g_string_append_c(out, '\n')->str);
}

void sync_report_places(SyncReport *report, const json_t *places)
{
    g_autoptr(GString) out =
        g_string_new(report->style.json || json_array_size(places) == 0 ? "" : "\nlocations:\n");
    size_t i;
    json_t *place;
    json_array_foreach (places, i, place) {
        const char *to = json_get_text(place, "mapped_to");
        if (report->style.json) {
            json_t *line = json_pack("{ss}", "action", "location");
            json_object_update(line, place);
            append_line(out, line);
        } else {
            g_string_append_printf(out, "%10" G_GINT64_FORMAT "  %s %s%s\n", json_get_integer(place, "count"),
                                   json_get_text(place, "prefix"), to ? "-> " : "(no mapping)", to ? to : "");
        }
    }
    blank_controls(out);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&report->lock);
    print(report, stdout, out->str);
}

static bool has_counts(const SyncReport *report, SyncKind kind)
{
    for (SyncOutcome outcome = 0; outcome < SYNC_OUTCOME_COUNT; outcome++)
        if (report->counts[kind][outcome])
            return true;
    return false;
}

static void append_summary_json(GString *out, SyncReport *report)
{
    json_t *line = json_pack("{ss sb sf}", "action", "summary", "plan", report->style.plan, "seconds",
                             elapsed_seconds(report));
    for (SyncOutcome outcome = 0; outcome < SYNC_OUTCOME_COUNT; outcome++) {
        json_t *counts = json_ensure_object(line, columns[outcome]);
        for (SyncKind kind = 0; kind < SYNC_KIND_COUNT; kind++)
            if (report->counts[kind][outcome])
                json_object_set_new(counts, kinds[kind],
                                    json_integer((json_int_t)report->counts[kind][outcome]));
    }
    append_line(out, line);
}

static void append_summary_text(GString *out, SyncReport *report)
{
    if (report->left_out)
        g_string_append_printf(out, "%zu more partitions are not shown (--verbose and --json show all)\n",
                               report->left_out);
    g_string_append_printf(out, "%s%-10s", report->style.plan ? "\n" : "", "");
    for (SyncOutcome outcome = 0; outcome < SYNC_OUTCOME_COUNT; outcome++)
        g_string_append_printf(out, "%*s", outcome ? 10 : 8, columns[outcome]);
    for (SyncKind kind = 0; kind < SYNC_RUN; kind++) {
        if (!has_counts(report, kind))
            continue;
        g_autofree char *plural = g_strconcat(kinds[kind], "s", NULL);
        g_string_append_printf(out, "\n%-10s", plural);
        for (SyncOutcome outcome = 0; outcome < SYNC_OUTCOME_COUNT; outcome++)
            g_string_append_printf(out, " %*zu", outcome ? 9 : 7, report->counts[kind][outcome]);
    }
    bool troubled = sync_report_total(report, SYNC_FAILED) + sync_report_total(report, SYNC_CONFLICT) > 0;
    g_string_append_printf(out, "\n%s in %.1f s%s\n",
                           report->style.plan ? "planned"
                           : troubled         ? "ended with problems"
                                              : "done",
                           elapsed_seconds(report), report->style.plan ? "; nothing was written" : "");
}

void sync_report_summary(SyncReport *report)
{
    end_bar(report);
    g_autoptr(GString) out = g_string_new(NULL);
    (report->style.json ? append_summary_json : append_summary_text)(out, report);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&report->lock);
    print(report, stdout, out->str);
}

void sync_report_follow(SyncReport *report)
{
    report->style.verbose = true;
    report->told = g_hash_table_new(NULL, NULL);
}

size_t sync_report_total(SyncReport *report, SyncOutcome outcome)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&report->lock);
    size_t total = 0;
    for (SyncKind kind = 0; kind < SYNC_KIND_COUNT; kind++)
        total += report->counts[kind][outcome];
    return total;
}
