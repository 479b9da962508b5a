#include "backends/model/skew.h"

#include <stdlib.h>

static size_t utf16_units(const char *character)
{
    return g_utf8_get_char(character) > 0xFFFF ? 2 : 1;
}

char *skew_encode(const json_t *values)
{
    GString *out = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(values); i++) {
        const char *value = json_string_value(json_array_get(values, i));
        size_t units = 0;
        for (const char *at = value; *at; at = g_utf8_next_char(at))
            units += utf16_units(at);
        g_string_append_printf(out, "%zu$%s", units, value);
    }
    return g_string_free(out, FALSE);
}

/* Appends the run at `text` and gives its end, or NULL if there is none. */
static const char *take_run(const char *text, json_t *values)
{
    char *dollar;
    size_t wanted = strtoul(text, &dollar, 10);
    if (!g_ascii_isdigit(*text) || *dollar != '$')
        return NULL;
    const char *end = dollar + 1;
    size_t units = 0;
    for (; *end && units < wanted; end = g_utf8_next_char(end))
        units += utf16_units(end);
    json_array_append_new(values, json_stringn(dollar + 1, (size_t)(end - dollar - 1)));
    return units == wanted ? end : NULL;
}

json_t *skew_decode(const char *text)
{
    json_t *values = json_array();
    for (const char *at = text; *at;) {
        at = take_run(at, values);
        if (!at) {
            json_array_clear(values);
            json_array_append_new(values, json_string(text));
            break;
        }
    }
    return values;
}
