#include "backends/staging/line.h"

#include "backends/model/envelope.h"

#include <string.h>

typedef struct Splitter {
    Line line;
    GString *start; /* of a line that the next bytes continue */
    LineVisit visit;
    void *data;
} Splitter;

static bool emit(Splitter *splitter, const char *text, size_t length, GError **error)
{
    splitter->line.number++;
    if (length >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0) {
        text += 3;
        length -= 3;
    }
    while (length > 0 && g_ascii_isspace(text[length - 1]))
        length--;
    splitter->line.text = (Span){text, length};
    return length == 0 || splitter->visit(&splitter->line, splitter->data, error);
}

static bool split(const char *bytes, size_t length, void *data, GError **error)
{
    Splitter *splitter = data;
    GString *start = splitter->start;
    for (const char *end = bytes + length; bytes < end;) {
        const char *newline = memchr(bytes, '\n', (size_t)(end - bytes));
        size_t taken = (size_t)((newline ? newline : end) - bytes);
        bool whole = newline && start->len == 0;
        if (start->len + taken > (size_t)LINE_LIMIT_MB << 20)
            return error_fail(error, EFBIG, "line %zu is longer than %d MB (write one record a line)",
                              splitter->line.number + 1, LINE_LIMIT_MB);
        if (!whole)
            g_string_append_len(start, bytes, (gssize)taken);
        if (!newline)
            break;
        if (!emit(splitter, whole ? bytes : start->str, whole ? taken : start->len, error))
            return false;
        g_string_truncate(start, 0);
        bytes = newline + 1;
    }
    return true;
}

bool line_each(Blobs *blobs, const Call *call, const char *key, LineVisit visit, void *data, BlobInfo *info,
               GError **error)
{
    g_autoptr(GString) start = g_string_new(NULL);
    Splitter splitter = {.line.file = key, .start = start, .visit = visit, .data = data};
    BlobRead read = {.key = key, .sink = split, .data = &splitter};
    if (!blobs_read(blobs, call, &read, error))
        return false;
    if (info)
        *info = read.info;
    return emit(&splitter, start->str, start->len, error);
}

bool line_blame(const Line *line, GError **error)
{
    g_autofree char *file = g_utf8_make_valid(line->file, -1);
    return error_prefix(error, "line %zu of %s in the export: ", line->number, file);
}

bool line_check_format(gint64 format, GError **error)
{
    return format <= STAGING_FORMAT ||
           error_fail(error, ENOTSUP,
                      "it has format version %" G_GINT64_FORMAT
                      ", and this catalogfs knows only up to %d (install a newer catalogfs)",
                      format, STAGING_FORMAT);
}

void heading_release(Heading *heading)
{
    if (!heading->database)
        return;
    g_string_free(heading->database, TRUE);
    g_string_free(heading->object, TRUE);
}

/* Half a name would blame the wrong record. */
static void read_name(JsonScan *scan, GString *name)
{
    if (!json_scan_text(scan, g_string_truncate(name, 0)))
        g_string_truncate(name, 0);
}

/* Steps over the item, and finds its own name unless `name` is NULL. */
static void read_item(JsonScan *scan, GString *name, Span *item)
{
    if (json_scan_peek(scan) != '{' || !name) {
        json_scan_skip(scan, item);
        return;
    }
    item->start = scan->at;
    json_scan_enter(scan, '{');
    for (Span key; json_scan_member(scan, &key);) {
        if (span_is(key, "name") || span_is(key, "functionName"))
            read_name(scan, name);
        else
            json_scan_skip(scan, NULL);
    }
    item->length = (size_t)(scan->at - item->start);
}

static void forget_names(Heading *heading)
{
    g_string_truncate(heading->database, 0);
    g_string_truncate(heading->object, 0);
}

static bool fail_syntax(Heading *heading, Span text, GError **error)
{
    /* Lines that ran together hide records whose names were never reached. */
    const char *item = memmem(text.start, text.length, "\"item\"", 6);
    if (item && memmem(item + 1, text.length - (size_t)(item + 1 - text.start), "\"item\"", 6))
        forget_names(heading);
    return error_fail(error, EINVAL,
                      "it is not one whole JSON object (an export is uncompressed UTF-8 with one record a "
                      "line; repair or remove the line)");
}

bool heading_read(Heading *heading, RecordKind kind, Span text, GError **error)
{
    if (!heading->database) {
        heading->database = g_string_new(NULL);
        heading->object = g_string_new(NULL);
    }
    forget_names(heading);
    heading->item = (Span){0};
    GString *own = kind == RECORD_DATABASE ? heading->database : heading->object;
    Span type = {0};
    Span format = {0};
    JsonScan scan = json_scan_over(text.start, text.length);
    json_scan_enter(&scan, '{');
    for (Span key; json_scan_member(&scan, &key);) {
        if (span_is(key, "item"))
            read_item(&scan, kind == RECORD_PARTITION ? NULL : own, &heading->item);
        else if (kind != RECORD_DATABASE && span_is(key, "database"))
            read_name(&scan, heading->database);
        else if (kind == RECORD_PARTITION && span_is(key, "table"))
            read_name(&scan, heading->object);
        else
            json_scan_skip(&scan, span_is(key, "type")          ? &type
                                  : span_is(key, ENVELOPE_MARK) ? &format
                                                                : NULL);
    }
    if (!json_scan_done(&scan))
        return fail_syntax(heading, text, error);

    heading->ours = format.start != NULL;
    if (heading->ours && !line_check_format(g_ascii_strtoll(format.start, NULL, 10), error))
        return false;
    if (type.length >= 2 && !span_is((Span){type.start + 1, type.length - 2}, name_kind(kind))) {
        forget_names(heading);
        return error_fail(error, EINVAL, "its \"type\" is not \"%s\" (move it to the folder of its type)",
                          name_kind(kind));
    }
    if (!heading->item.start || *heading->item.start != '{')
        return error_fail(error, EINVAL, "it has no \"item\" object (repair or remove the line)");
    if (heading->database->len == 0 || own->len == 0)
        return error_fail(error, EINVAL, "it does not name its %s (repair or remove the line)",
                          name_kind(heading->database->len == 0 ? RECORD_DATABASE
                                    : kind == RECORD_PARTITION  ? RECORD_TABLE
                                                                : kind));
    return true;
}

bool heading_read_for(Heading *heading, RecordKind kind, const Name *name, Span text, GError **error)
{
    if (!heading_read(heading, kind, text, error))
        return false;
    if (g_str_equal(heading->database->str, name->database) &&
        g_str_equal(heading->object->str, name->object ? name->object : ""))
        return true;
    g_autofree char *owner = name_describe(name);
    return error_fail(error, EINVAL, "this file is only for %s (move the line to a file named part-*.json)",
                      owner);
}
