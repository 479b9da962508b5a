#include "fs/core/undo_run.h"

#include "backends/model/files.h"
#include "backends/model/json_scan.h"
#include "fs/core/undo_log.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct Lines {
    FILE *file;
    char *text;
    size_t room;
    size_t length;
} Lines;

static void lines_release(Lines *lines)
{
    if (lines->file)
        fclose(lines->file);
    free(lines->text);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Lines, lines_release)

/* A last line without its newline was cut short, and its change never began. */
static bool lines_next(Lines *lines)
{
    ssize_t length = getline(&lines->text, &lines->room, lines->file);
    lines->length = (size_t)MAX(length, 0);
    return length > 0 && lines->text[length - 1] == '\n';
}

static json_t *read_header(Lines *lines, const char *path, GError **error)
{
    if (!(lines->file = fopen(path, "re"))) {
        error_set_system(error, "cannot open %s", path);
        return NULL;
    }
    g_autoptr(json_t) header = lines_next(lines) ? json_parse(lines->text, lines->length, NULL) : NULL;
    gint64 version = json_get_integer(header, "version");
    if (version > UNDO_VERSION)
        error_set(error, ENOTSUP, "%s has format version %" G_GINT64_FORMAT ", which needs a newer catalogfs",
                  path, version);
    else if (g_strcmp0(json_get_text(header, "format"), UNDO_FORMAT) != 0 ||
             !json_get_text(header, "source") || !json_get_text(header, "id") ||
             !json_get_text(header, "started"))
        error_set(error, EIO, "%s is damaged at line 1", path);
    else
        return g_steal_pointer(&header);
    return NULL;
}

char *undo_runs_folder(GError **error)
{
    return files_state_folder("undo", error);
}

static GPtrArray *list_folder(const char *folder, GError **error)
{
    g_autoptr(GDir) dir = g_dir_open(folder, 0, error);
    if (!dir)
        return NULL;
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (const char *file; (file = g_dir_read_name(dir));)
        if (g_str_has_suffix(file, UNDO_SUFFIX))
            g_ptr_array_add(names, g_strndup(file, strlen(file) - strlen(UNDO_SUFFIX)));
    g_ptr_array_sort(names, name_compare_indirect);
    return names;
}

void undo_runs_expire(const char *folder)
{
    g_autoptr(GPtrArray) names = list_folder(folder, NULL);
    for (guint i = 0; names && i < names->len; i++) {
        g_autofree char *path = g_strconcat(folder, "/", names->pdata[i], UNDO_SUFFIX, NULL);
        struct stat status;
        gint64 age_days = stat(path, &status) == 0 ? (time(NULL) - status.st_mtime) / UNDO_DAY_SECONDS : 0;
        if (age_days < 1)
            continue;
        g_auto(Lines) lines = {0};
        g_autoptr(GError) why = NULL;
        g_autoptr(json_t) header = read_header(&lines, path, &why);
        if (!error_is(why, ENOTSUP) &&
            age_days >= (header ? json_get_integer(header, "days") : UNDO_DEFAULT_DAYS))
            unlink(path);
    }
}

GPtrArray *undo_runs_list(GError **error)
{
    g_autofree char *folder = undo_runs_folder(error);
    if (!folder)
        return NULL;
    undo_runs_expire(folder);
    return list_folder(folder, error);
}

static bool parse_action(const char *text, UndoAction *action)
{
    static const char *const actions[] = {
        "create", "update", "drop", "saved", "add-partitions", "update-partitions", "drop-partitions"};
    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++)
        if (g_str_equal(text, actions[i])) {
            *action = (UndoAction)i;
            return true;
        }
    return false;
}

static bool parse_kind(const char *text, RecordKind *kind)
{
    for (*kind = RECORD_DATABASE; *kind <= RECORD_FUNCTION; ++*kind)
        if (g_str_equal(text, name_kind(*kind)))
            return true;
    return false;
}

static void count(Tally *tally, UndoAction action, gint64 number)
{
    if (action == UNDO_CREATE || action == UNDO_ADD_PARTITIONS)
        tally->created += (size_t)number;
    else if (action == UNDO_UPDATE || action == UNDO_UPDATE_PARTITIONS)
        tally->updated += (size_t)number;
    else if (action != UNDO_SAVED)
        tally->dropped += (size_t)number;
}

static void cancel_step(UndoRun *run, gint64 offset)
{
    for (guint i = run->steps->len; i-- > 0;)
        if (g_array_index(run->steps, UndoStep, i).offset == offset) {
            count(&run->tally, g_array_index(run->steps, UndoStep, i).action, -1);
            g_array_remove_index(run->steps, i);
            return;
        }
}

/* Reads only the first members of a line, which say what it is about. */
static bool index_line(UndoRun *run, const Lines *lines, gint64 offset, GString *text)
{
    UndoStep step = {.offset = offset, .length = (guint32)lines->length};
    bool has_action = false, has_kind = false;
    gint64 number = 1;
    JsonScan scan = json_scan_over(lines->text, lines->length);
    json_scan_enter(&scan, '{');
    for (Span key, value; json_scan_member(&scan, &key);) {
        if (span_is(key, "count") || span_is(key, "offset")) {
            number = json_scan_skip(&scan, &value) ? g_ascii_strtoll(value.start, NULL, 10) : 0;
            if (span_is(key, "count"))
                break;
            cancel_step(run, number);
            return true;
        }
        if (json_scan_peek(&scan) != '"' || !json_scan_text(&scan, g_string_truncate(text, 0)))
            break;
        if (span_is(key, "step"))
            has_action = parse_action(text->str, &step.action);
        else if (span_is(key, "kind"))
            has_kind = parse_kind(text->str, &step.name.kind);
        else if (span_is(key, "database"))
            step.name.database = g_string_chunk_insert_const(run->texts, text->str);
        else if (span_is(key, "name"))
            step.name.object = g_string_chunk_insert(run->texts, text->str);
    }
    if (scan.failed || !has_action || !has_kind || !step.name.database ||
        !step.name.object != (step.name.kind == RECORD_DATABASE))
        return false;
    count(&run->tally, step.action, number);
    g_array_append_val(run->steps, step);
    return true;
}

static int compare_objects(const void *left, const void *right)
{
    const Name *a = &((const UndoStep *)left)->name, *b = &((const UndoStep *)right)->name;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    int order = strcmp(a->database, b->database);
    return order ? order : g_strcmp0(a->object, b->object);
}

static bool load(UndoRun *run, const char *path, GError **error)
{
    g_auto(Lines) lines = {0};
    if (!(run->header = read_header(&lines, path, error)))
        return false;
    g_autoptr(GString) text = g_string_new(NULL);
    gint64 offset = (gint64)lines.length;
    for (size_t number = 2; lines_next(&lines); number++, offset += (gint64)lines.length) {
        /* A power cut can leave zeros in lines that were not yet flushed, which destroyed nothing. */
        if (strlen(lines.text) == lines.length && !index_line(run, &lines, offset, text))
            return error_fail(error, EIO, "%s is damaged at line %zu", path, number);
    }
    if (ferror(lines.file) || (run->fd = fcntl(fileno(lines.file), F_DUPFD_CLOEXEC, 0)) < 0)
        return error_system(error, "cannot read %s", path);
    g_array_sort(run->steps, compare_objects); /* stable */
    return true;
}

UndoRun *undo_run_load(const char *name, GError **error)
{
    g_autofree char *folder = undo_runs_folder(error);
    if (!folder)
        return NULL;
    g_autofree char *path = g_strconcat(folder, "/", name, UNDO_SUFFIX, NULL);
    if (strchr(name, '/') || access(path, F_OK) != 0) {
        error_set(error, ENOENT, "there is no run '%s' (`catalogfs undo` lists them)", name);
        return NULL;
    }
    g_autoptr(UndoRun) run = g_new(UndoRun, 1);
    *run = (UndoRun){.name = g_strdup(name),
                     .steps = g_array_new(false, false, sizeof(UndoStep)),
                     .texts = g_string_chunk_new(1 << 16),
                     .fd = -1};
    return load(run, path, error) ? g_steal_pointer(&run) : NULL;
}

void undo_run_free(UndoRun *run)
{
    if (!run)
        return;
    if (run->fd >= 0)
        close(run->fd);
    g_free(run->name);
    json_decref(run->header);
    g_array_unref(run->steps);
    g_string_chunk_free(run->texts);
    g_free(run);
}

json_t *undo_run_read(const UndoRun *run, const UndoStep *step, GError **error)
{
    g_autofree char *text = g_malloc(step->length);
    json_t *line = files_read_at(run->fd, text, step->length, step->offset, error)
                       ? json_parse(text, step->length, error)
                       : NULL;
    if (!line)
        g_prefix_error(error, "run %s is damaged: ", run->name);
    return line;
}

size_t undo_run_span(const UndoRun *run, size_t first)
{
    const UndoStep *steps = (const UndoStep *)run->steps->data;
    size_t end = first + 1;
    while (end < run->steps->len && compare_objects(&steps[first], &steps[end]) == 0)
        end++;
    return end - first;
}
