#include "backends/model/json_scan.h"

static bool fail(JsonScan *scan)
{
    scan->failed = true;
    return false;
}

char json_scan_peek(JsonScan *scan)
{
    if (scan->failed)
        return 0;
    for (; scan->at < scan->end; scan->at++)
        if (*scan->at != ' ' && *scan->at != '\n' && *scan->at != '\t' && *scan->at != '\r')
            return *scan->at;
    return 0;
}

static bool take(JsonScan *scan, char wanted)
{
    if (json_scan_peek(scan) != wanted)
        return fail(scan);
    scan->at++;
    return true;
}

bool json_scan_enter(JsonScan *scan, char bracket)
{
    scan->fresh = true;
    return take(scan, bracket);
}

static bool advance(JsonScan *scan, char closer)
{
    bool first = scan->fresh;
    scan->fresh = false;
    if (json_scan_peek(scan) == closer) {
        scan->at++;
        return false;
    }
    return first ? !scan->failed : take(scan, ',');
}

/* Steps over a string and gives what stands between its quotes. */
static bool skip_string(JsonScan *scan, Span *inside)
{
    if (!take(scan, '"'))
        return false;
    for (const char *at = scan->at; (at = memchr(at, '"', (size_t)(scan->end - at))); at++) {
        const char *slashes = at;
        while (slashes[-1] == '\\')
            slashes--;
        if ((at - slashes) % 2 == 0) {
            *inside = (Span){scan->at, (size_t)(at - scan->at)};
            scan->at = at + 1;
            return true;
        }
    }
    return fail(scan);
}

bool json_scan_member(JsonScan *scan, Span *key)
{
    return advance(scan, '}') && skip_string(scan, key) && take(scan, ':');
}

bool json_scan_element(JsonScan *scan)
{
    return advance(scan, ']');
}

static bool skip_container(JsonScan *scan)
{
    size_t depth = 0;
    while (scan->at < scan->end) {
        Span inside;
        char c = *scan->at;
        if (c == '"') {
            if (!skip_string(scan, &inside))
                return false;
            continue;
        }
        scan->at++;
        if (c == '{' || c == '[')
            depth++;
        else if ((c == '}' || c == ']') && --depth == 0)
            return true;
    }
    return fail(scan);
}

static bool skip_word(JsonScan *scan)
{
    const char *start = scan->at;
    while (scan->at < scan->end &&
           (g_ascii_isalnum(*scan->at) || *scan->at == '-' || *scan->at == '+' || *scan->at == '.'))
        scan->at++;
    return scan->at > start || fail(scan);
}

bool json_scan_skip(JsonScan *scan, Span *value)
{
    char first = json_scan_peek(scan);
    const char *start = scan->at;
    Span inside;
    if (!first)
        return fail(scan);
    if (!(first == '"'                   ? skip_string(scan, &inside)
          : first == '{' || first == '[' ? skip_container(scan)
                                         : skip_word(scan)))
        return false;
    if (value)
        *value = (Span){start, (size_t)(scan->at - start)};
    return true;
}

json_t *json_scan_tree(JsonScan *scan, GError **error)
{
    /* If it cannot be delimited, the parser finds the fault in all that is left. */
    Span text = {scan->at, (size_t)(scan->end - scan->at)};
    json_scan_skip(scan, &text);
    return json_parse(text.start, text.length, error);
}

static bool is_plain_ascii(Span text)
{
    guchar odd = 0;
    for (size_t i = 0; i < text.length; i++)
        odd |= (signed char)text.start[i] < ' ' || text.start[i] == '\\';
    return !odd;
}

bool json_scan_text(JsonScan *scan, GString *out)
{
    Span inside;
    if (!skip_string(scan, &inside))
        return false;
    if (is_plain_ascii(inside)) {
        g_string_append_len(out, inside.start, (gssize)inside.length);
        return true;
    }
    g_autoptr(json_t) text = json_parse(inside.start - 1, inside.length + 2, NULL);
    if (!text)
        return fail(scan);
    g_string_append(out, json_string_value(text));
    return true;
}

bool json_scan_done(JsonScan *scan)
{
    return !json_scan_peek(scan) && !scan->failed && scan->at == scan->end;
}
