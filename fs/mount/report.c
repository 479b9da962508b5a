#include "fs/mount/report.h"

#include "backends/model/timestamp.h"
#include "fs/mount/mount.h"

#include <string.h>
#include <unistd.h>

enum { ERRORS_KEPT = 1000 };

const char *const report_files[] = {"errors.jsonl", "status.json", NULL};

struct Report {
    GMutex lock;
    /* The rest is guarded by `lock`. */
    GQueue errors; /* of lines */
    size_t error_count;
    size_t writes;
};

Report *report_new(void)
{
    return g_new0(Report, 1);
}

void report_free(Report *report)
{
    if (!report)
        return;
    g_queue_clear_full(&report->errors, g_free);
    g_mutex_clear(&report->lock);
    g_free(report);
}

/* Names and servers' messages may be any bytes. */
static json_t *any_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

static json_t *time_text(gint64 nanoseconds)
{
    char text[TIMESTAMP_SIZE];
    timestamp_format(nanoseconds / NANOSECONDS, text);
    return json_string(text);
}

void report_error(Report *report, const char *operation, const char *path, const GError *error)
{
    const char *message = error->message;
    g_autoptr(json_t) entry =
        json_pack("{so ss so ss? so}", "time", time_text(mtimes_now()), "operation", operation, "path",
                  any_text(path), "errno", strerrorname_np(error_errno(error)), "message", any_text(message));
    g_autoptr(GRegex) line_number = g_regex_new("\\bline ([0-9]+):", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (g_regex_match(line_number, message, 0, &match)) {
        g_autofree char *digits = g_match_info_fetch(match, 1);
        json_object_set_new(entry, "line", json_integer(g_ascii_strtoll(digits, NULL, 10)));
    }
    g_autoptr(GString) line = g_string_new(NULL);
    json_append(line, entry, JSON_COMPACT);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&report->lock);
    if (g_strcmp0(g_queue_peek_tail(&report->errors), line->str) == 0)
        return;
    g_message("%s %s: %s", operation, *path ? path : "/", message);
    g_queue_push_tail(&report->errors, g_strdup(line->str));
    if (++report->error_count > ERRORS_KEPT)
        g_free(g_queue_pop_head(&report->errors));
}

void report_writes(Report *report, size_t count)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&report->lock);
    report->writes += count;
}

static json_t *path_list(GPtrArray *taken)
{
    g_autoptr(GPtrArray) paths = taken;
    json_t *list = json_array();
    for (guint i = 0; i < paths->len; i++)
        json_array_append_new(list, any_text(paths->pdata[i]));
    return list;
}

static void append_status(GString *out, Mount *mount)
{
    g_autoptr(json_t) status =
        json_pack("{so so si so sb sI sI so so}", "source", any_text(mount->source->label), "mountpoint",
                  any_text(mount->mountpoint), "pid", getpid(), "started", time_text(mount->started),
                  "readOnly", mount->read_only, "writes", (json_int_t)mount->report->writes, "errors",
                  (json_int_t)mount->report->error_count, "spool", path_list(spool_list(mount->spool, "")),
                  "scratch", path_list(scratch_list(mount->scratch, "")));
    record_append_file(out, status);
}

Content *report_render(Mount *mount, const char *name)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mount->report->lock);
    if (strcmp(name, "status.json") == 0)
        append_status(text, mount);
    else if (strcmp(name, "errors.jsonl") == 0)
        for (const GList *line = mount->report->errors.head; line; line = line->next)
            g_string_append_printf(text, "%s\n", (char *)line->data);
    else
        return NULL;
    Content *content = content_new();
    g_autoptr(GError) failure = NULL;
    content_append(content, text->str, text->len, &failure);
    content_end(content, failure);
    return content;
}
