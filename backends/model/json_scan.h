/* Walks the members of a JSON text without building a tree, for input that comes in bulk.
 *
 * What is stepped into is checked. A value that is skipped is only delimited, so whoever uses its text
 * parses it. Every call returns false on bad syntax and then sets `failed`, which sticks. */
#pragma once

#include "backends/model/json.h"

#include <string.h>

typedef struct Span {
    const char *start;
    size_t length;
} Span;

typedef struct JsonScan {
    const char *at;
    const char *end;
    bool fresh; /* no member of the innermost container was read yet */
    bool failed;
} JsonScan;

static inline JsonScan json_scan_over(const char *text, size_t length)
{
    return (JsonScan){.at = text, .end = text + length};
}

/* Whether a span is `word`, without regard to ASCII letter case. */
static inline bool span_is(Span span, const char *word)
{
    return strlen(word) == span.length && strncasecmp(span.start, word, span.length) == 0;
}

/* The first byte of the next value, or 0 at the end. */
char json_scan_peek(JsonScan *scan);

/* Steps into an object ('{') or an array ('['). */
bool json_scan_enter(JsonScan *scan, char bracket);

/* Moves to the value of the next member, whose key is given as it is spelled, or to the next element.
 * False without `failed` means that the container has ended, and has been stepped out of. */
bool json_scan_member(JsonScan *scan, Span *key);
bool json_scan_element(JsonScan *scan);

/* Steps over the next value, and gives its text unless `value` is NULL. */
bool json_scan_skip(JsonScan *scan, Span *value);

/* Steps over the next value, and gives it as a new tree. Fails with EINVAL, saying what is wrong. */
json_t *json_scan_tree(JsonScan *scan, GError **error);

/* Appends the next value, which must be a string of UTF-8 without NUL, to `out`. */
bool json_scan_text(JsonScan *scan, GString *out);

/* Whether only white space is left, and nothing has failed. */
bool json_scan_done(JsonScan *scan);
