#include "backends/model/layout_reader.h"

#include <string.h>

enum { MOST_SPELLINGS = 256 };

struct LayoutReader {
    bool drop_unknown;
    GHashTable *known; /* GString of a descriptor without its location's value -> Layout */
    /* The last descriptor. Its location stood at `gap`; if it had none, `gap` is its length. */
    GString *spelling;
    size_t gap;
    Layout *layout; /* borrowed from `known`; NULL if there is no last one */
};

static void spelling_free(void *spelling)
{
    g_string_free(spelling, TRUE);
}

LayoutReader *layout_reader_new(bool drop_unknown)
{
    LayoutReader *reader = g_new0(LayoutReader, 1);
    reader->drop_unknown = drop_unknown;
    reader->known = g_hash_table_new_full((GHashFunc)g_string_hash, (GEqualFunc)g_string_equal, spelling_free,
                                          (GDestroyNotify)layout_unref);
    reader->spelling = g_string_new(NULL);
    return reader;
}

void layout_reader_free(LayoutReader *reader)
{
    if (!reader)
        return;
    g_hash_table_unref(reader->known);
    spelling_free(reader->spelling);
    g_free(reader);
}

static bool take_exactly(JsonScan *scan, const char *bytes, size_t length)
{
    if ((size_t)(scan->end - scan->at) < length || memcmp(scan->at, bytes, length) != 0)
        return false;
    scan->at += length;
    return true;
}

static bool read_like_last(const LayoutReader *reader, JsonScan *scan, GString *location)
{
    const GString *last = reader->spelling;
    return reader->layout && take_exactly(scan, last->str, reader->gap) &&
           (reader->gap == last->len ||
            (json_scan_text(scan, location) &&
             take_exactly(scan, last->str + reader->gap, last->len - reader->gap)));
}

static Layout *parse(const LayoutReader *reader, const char *text, size_t length)
{
    g_autoptr(json_t) descriptor = json_parse(text, length, NULL);
    if (reader->drop_unknown)
        record_drop_unknown(RECORD_LAYOUT, descriptor);
    return descriptor ? layout_new(descriptor, NULL) : NULL;
}

static Layout *read_another(LayoutReader *reader, JsonScan *scan, GString *location)
{
    const char *start = scan->at;
    Span gap = {0};
    Span key;
    reader->layout = NULL;
    json_scan_enter(scan, '{');
    while (json_scan_member(scan, &key)) {
        if (memchr(key.start, '\\', key.length))
            return NULL;
        if (!span_is(key, "location")) {
            json_scan_skip(scan, NULL);
            continue;
        }
        gap.start = scan->at;
        json_scan_text(scan, location);
        gap.length = (size_t)(scan->at - gap.start);
    }
    if (scan->failed)
        return NULL;

    reader->gap = (size_t)((gap.start ? gap.start : scan->at) - start);
    const char *rest = start + reader->gap + gap.length;
    g_string_truncate(reader->spelling, 0);
    g_string_append_len(reader->spelling, start, (gssize)reader->gap);
    g_string_append_len(reader->spelling, rest, scan->at - rest);
    reader->layout = g_hash_table_lookup(reader->known, reader->spelling);
    if (reader->layout || !(reader->layout = parse(reader, start, (size_t)(scan->at - start))))
        return reader->layout;
    if (g_hash_table_size(reader->known) >= MOST_SPELLINGS)
        g_hash_table_remove_all(reader->known);
    g_hash_table_insert(reader->known, g_string_new_len(reader->spelling->str, (gssize)reader->spelling->len),
                        reader->layout);
    return reader->layout;
}

Layout *layout_reader_read(LayoutReader *reader, JsonScan *scan, GString *location)
{
    json_scan_peek(scan);
    JsonScan start = *scan;
    size_t length = location->len;
    if (read_like_last(reader, scan, location))
        return reader->layout;
    *scan = start;
    g_string_truncate(location, length);
    return read_another(reader, scan, location);
}
