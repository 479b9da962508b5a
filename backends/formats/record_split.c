#include "backends/formats/record_split.h"

#include "backends/model/json.h"

#include <string.h>

/* An unfinished record of at most this size has its syntax checked after each line. */
enum { EARLY_CHECK_BYTES = 16 << 10 };

typedef enum Place { AT_TOP, IN_LIST, IN_WRAPPED_LIST, AFTER_WRAPPED_LIST } Place;

/* How far the unfinished record has been looked at. */
typedef struct Progress {
    size_t bytes, lines, depth;
    bool in_string, escaped;
    char last; /* the last byte outside strings that is not white space */
} Progress;

struct RecordSplit {
    bool lines;
    const char *list_key;
    RecordTake take;
    void *data;
    Place place;
    size_t line;
    GString *pending; /* the start of a record */
    Progress progress;
};

RecordSplit *record_split_new(bool lines, const char *list_key, RecordTake take, void *data)
{
    RecordSplit split = {.lines = lines,
                         .list_key = list_key,
                         .take = take,
                         .data = data,
                         .line = 1,
                         .pending = g_string_new(NULL)};
    return g_memdup2(&split, sizeof split);
}

void record_split_free(RecordSplit *split)
{
    if (!split)
        return;
    g_string_free(split->pending, TRUE);
    g_free(split);
}

static size_t count_lines(const char *at, const char *end)
{
    size_t count = 0;
    for (; (at = memchr(at, '\n', (size_t)(end - at))); at++)
        count++;
    return count;
}

static bool check_line_end(const RecordSplit *split, GError **error)
{
    const Progress *progress = &split->progress;
    if (progress->in_string)
        return error_fail(error, EINVAL, "bad JSON: a line ends inside a string");
    return !split->lines || split->place != AT_TOP || progress->lines > 0 || strchr("{[,:", progress->last) ||
           error_fail(error, EINVAL, "bad JSON: the line ends before its record does");
}

/* Looks on for the end of the record at `start`. It has come once the depth is 0. */
static bool find_end(RecordSplit *split, const char *start, const char *end, GError **error)
{
    Progress *progress = &split->progress;
    while (start + progress->bytes < end) {
        char c = start[progress->bytes++];
        if (c == '\n') {
            if (!check_line_end(split, error)) {
                split->line += progress->lines;
                return false;
            }
            progress->lines++;
        } else if (progress->in_string) {
            progress->in_string = progress->escaped || c != '"';
            progress->escaped = !progress->escaped && c == '\\';
        } else if (!g_ascii_isspace(c)) {
            progress->last = c;
            progress->in_string = c == '"';
            progress->depth += c == '{' || c == '[';
            if ((c == '}' || c == ']') && --progress->depth == 0)
                break;
        }
    }
    return progress->bytes <= RECORD_SPLIT_MOST_BYTES ||
           error_fail(error, EFBIG, "a record may have at most %d MiB", RECORD_SPLIT_MOST_BYTES >> 20);
}

static bool enter_wrapper(RecordSplit *split, const char **at, const char *end)
{
    JsonScan scan = json_scan_over(*at, (size_t)(end - *at));
    Span key;
    if (!split->list_key || !json_scan_enter(&scan, '{') || !json_scan_member(&scan, &key) ||
        !span_is(key, split->list_key) || !json_scan_enter(&scan, '['))
        return false;
    split->line += count_lines(*at, scan.at);
    split->place = IN_WRAPPED_LIST;
    split->progress = (Progress){0};
    *at = scan.at;
    return true;
}

/* The end of the line at `at` if it looks like a whole record, which spares looking at each byte twice. */
static const char *whole_line(const RecordSplit *split, const char *at, const char *end)
{
    const char *last = split->lines && split->place == AT_TOP ? memchr(at, '\n', (size_t)(end - at)) : NULL;
    last = last ? last - 1 - (last[-1] == '\r') : NULL;
    return last && *last == '}' && last - at < RECORD_SPLIT_MOST_BYTES ? last + 1 : NULL;
}

/* Takes the record at `*at`, or leaves `*at` alone if not all of it has come. */
static bool take_record(RecordSplit *split, const char **at, const char *end, GError **error)
{
    if (split->place == AT_TOP && enter_wrapper(split, at, end))
        return true;
    const char *stop = split->progress.bytes == 0 ? whole_line(split, *at, end) : NULL;
    if (!stop && !find_end(split, *at, end, error))
        return false;
    if (!stop && split->progress.depth > 0)
        return true;
    JsonScan scan = json_scan_over(*at, stop ? (size_t)(stop - *at) : split->progress.bytes);
    if (split->place == AFTER_WRAPPED_LIST) {
        scan.at = scan.end;
        split->place = AT_TOP;
    } else if (!split->take(&scan, split->line, split->data, error)) {
        return false;
    }
    split->line += split->progress.lines;
    split->progress = (Progress){0};
    *at = scan.at;
    return true;
}

/* Steps over what stands between records, or leaves `*at` alone if more must come to tell what it is. */
static bool take_separator(RecordSplit *split, const char **at, const char *end, GError **error)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    size_t left = MIN((size_t)(end - *at), strlen(byte_order_mark));
    char c = **at;
    if (memcmp(*at, byte_order_mark, left) == 0) {
        *at += left == strlen(byte_order_mark) ? left : 0;
        return true;
    }
    if (c == '\n') {
        split->line++;
    } else if (c == '[' && split->place == AT_TOP) {
        split->place = IN_LIST;
    } else if (c == ']' && split->place != AT_TOP) {
        split->place = split->place == IN_LIST ? AT_TOP : AFTER_WRAPPED_LIST;
        split->progress.depth = split->place == AFTER_WRAPPED_LIST;
    } else if ((guchar)c >= 0xFE) {
        return error_fail(error, EINVAL, "the file is UTF-16: save it as UTF-8");
    } else if (!g_ascii_isspace(c) && (c != ',' || split->place == AT_TOP)) {
        return error_fail(error, EINVAL, "expected a JSON object, which starts with '{'");
    }
    ++*at;
    return true;
}

/* Takes what it can, and leaves `*at` at the rest. */
static bool take_all(RecordSplit *split, const char **at, const char *end, GError **error)
{
    for (const char *before = NULL; *at < end && *at != before;) {
        before = *at;
        if (**at == '{' || split->place == AFTER_WRAPPED_LIST ? !take_record(split, at, end, error)
                                                              : !take_separator(split, at, end, error))
            return error_prefix(error, "line %zu: ", split->line);
    }
    return true;
}

static bool extend_pending(RecordSplit *split, const char *bytes, size_t length, GError **error)
{
    GString *pending = g_string_append_len(split->pending, bytes, (gssize)length);
    const char *at = pending->str;
    if (!take_all(split, &at, at + pending->len, error))
        return false;
    g_string_erase(pending, 0, at - pending->str);
    return true;
}

/* A shell ignores errors at close, so what is already wrong must fail the write. */
static bool check_early(const RecordSplit *split, GError **error)
{
    const GString *pending = split->pending;
    if (pending->len == 0 || pending->len > EARLY_CHECK_BYTES || pending->str[pending->len - 1] != '\n' ||
        split->place == AFTER_WRAPPED_LIST)
        return true;
    json_error_t problem;
    g_autoptr(json_t) value = json_loadb(pending->str, pending->len, 0, &problem);
    if (value || json_error_code(&problem) == json_error_premature_end_of_input)
        return true;
    json_decref(json_parse(pending->str, pending->len, error));
    return error_prefix(error, "line %zu: ", split->line);
}

bool record_split_feed(RecordSplit *split, const char *bytes, size_t length, GError **error)
{
    const char *end = bytes + length;
    /* Only what finishes the pending record is copied; the rest is read where it is. */
    while (split->pending->len > 0 && bytes < end) {
        const char *newline = memchr(bytes, '\n', (size_t)(end - bytes));
        const char *stop = newline ? newline + 1 : end;
        if (!extend_pending(split, bytes, (size_t)(stop - bytes), error))
            return false;
        bytes = stop;
    }
    if (!take_all(split, &bytes, end, error))
        return false;
    g_string_append_len(split->pending, bytes, end - bytes);
    return check_early(split, error);
}

bool record_split_finish(const RecordSplit *split, GError **error)
{
    return (split->pending->len == 0 && split->place == AT_TOP) ||
           error_fail(error, ENODATA, "line %zu: bad JSON: the file ends inside a %s", split->line,
                      split->pending->len > 0 ? "record" : "list");
}
