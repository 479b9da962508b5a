#include "fs/core/sequence_text.h"

#include "backends/model/json.h"

#include <inttypes.h>
#include <stdio.h>

/* Room for the longest line, in a size that is copied with two moves. */
enum { LINE_BYTES = 32, RUN = 100 };

/* Prints the ids that share all but their last two digits with `line`, which holds the first of them. It may
 * scribble on LINE_BYTES beyond them. */
static size_t print_run(char *out, const char *line, size_t length)
{
    for (int i = 0; i < RUN; i++, out += length) {
        memcpy(out, line, LINE_BYTES);
        out[length - 3] = (char)('0' + i / 10);
        out[length - 2] = (char)('0' + i % 10);
    }
    return RUN * length;
}

size_t id_printer_fill(IdPrinter *printer, char *bytes, size_t capacity)
{
    size_t filled = 0;
    while (printer->next < printer->end && filled < capacity) {
        char line[LINE_BYTES] = {0};
        size_t length = snprintf(line, sizeof line, "%" PRId64 "\n", printer->next);
        if (!printer->offset && printer->next && printer->next % RUN == 0 &&
            printer->end - printer->next >= RUN && capacity - filled >= RUN * length + LINE_BYTES) {
            filled += print_run(bytes + filled, line, length);
            printer->next += RUN;
            continue;
        }
        size_t taken = MIN(length - printer->offset, capacity - filled);
        memcpy(bytes + filled, line + printer->offset, taken);
        filled += taken;
        printer->offset = (printer->offset + taken) % length;
        printer->next += !printer->offset;
    }
    return filled;
}

char *position_render(const Position *position)
{
    if (!position->lo)
        return g_strdup_printf("{\"lo\": null, \"hi\": %" PRId64 "}\n", position->next - 1);
    return g_strdup_printf("{\"lo\": %" PRId64 ", \"next\": %" PRId64 "}\n", position->lo, position->next);
}

static char *without_bom(const char *text, size_t length)
{
    char *copy = g_strndup(text, length);
    if (g_str_has_prefix(copy, "\xEF\xBB\xBF"))
        memset(copy, ' ', 3);
    return copy;
}

/* Tools that hold numbers as doubles keep a large one in a string. One that became a double may be rounded.
 */
static bool take_number(const char *key, const json_t *value, gint64 min, gint64 max, gint64 *number,
                        GError **error)
{
    g_autofree char *text = json_is_string(value) ? g_strdup(json_string_value(value))
                                                  : g_strdup_printf("%lld", json_integer_value(value));
    if (json_is_real(value) && json_real_value(value) < 0x1p53) {
        g_free(text);
        text = g_strdup_printf("%.17g", json_real_value(value));
    } else if (!json_is_string(value) && !json_is_integer(value)) {
        *text = 0;
    }
    return g_ascii_string_to_signed(g_strstrip(text), 10, min, max, number, NULL) ||
           error_fail(error, EINVAL,
                      "\"%s\" must be a whole number from %" PRId64 " to %" PRId64 ", in plain digits", key,
                      min, max);
}

static bool is_key(const char *key, const char *one, const char *other)
{
    return g_ascii_strcasecmp(key, one) == 0 || g_ascii_strcasecmp(key, other) == 0;
}

/* `hi` is what position_render shows when LO is unknown, so that filling in `lo` is enough. */
static bool take_members(json_t *object, Position *position, GError **error)
{
    const char *key;
    json_t *value;
    gint64 hi = -1, number;
    json_object_foreach (object, key, value) {
        if (is_key(key, "lo", "low")) {
            if (json_is_null(value))
                return error_fail(error, EINVAL,
                                  "\"lo\" is null (give the LO that the sequence's clients use)");
            if (!take_number(key, value, 1, COUNTER_MAX_LO, &number, error))
                return false;
            if (position->lo && position->lo != number)
                return error_fail(error, EINVAL, "two different LOs are given");
            position->lo = number;
        } else if (is_key(key, "next", "seed")) {
            if (!take_number(key, value, 0, G_MAXINT64, &number, error))
                return false;
            position->next = MAX(position->next, number);
        } else if (g_ascii_strcasecmp(key, "hi") != 0) {
            return error_fail(error, EINVAL, "unknown field \"%s\" (a sequence has \"lo\" and \"next\")",
                              key);
        } else if (!take_number(key, value, -1, G_MAXINT64 - 1, &hi, error)) {
            return false;
        }
    }
    if (hi >= 0 && (!position->lo || __builtin_mul_overflow(hi + 1, position->lo, &number)))
        return error_fail(error, EINVAL, "\"hi\" needs an \"lo\" with which it stays within 64 bits");
    if (hi >= 0)
        position->next = MAX(position->next, number);
    return true;
}

bool position_parse(const char *text, size_t length, Position *position, GError **error)
{
    *position = (Position){0};
    g_autofree char *copy = without_bom(text, length);
    if (strlen(copy) != length)
        return error_fail(error, EINVAL, "not UTF-8 text (save the file as UTF-8)");
    const char *start = g_strchug(copy);
    if (*start && *start != '{')
        return error_fail(error, EINVAL, "expected an object such as {\"lo\": 200, \"next\": 4400}");
    if (!strchr(start, '}'))
        return error_fail(error, ENODATA, "the text ends before the closing }");
    g_autoptr(json_t) object = json_parse(start, strlen(start), error);
    return object && take_members(object, position, error);
}

bool position_parse_ids(const char *text, size_t length, Position *position, GError **error)
{
    *position = (Position){0};
    g_autofree char *copy = without_bom(text, length);
    bool is_text = strlen(copy) == length;
    g_auto(GStrv) lines = g_strsplit(copy, "\n", -1);
    for (char **line = lines; is_text && *line; line++) {
        gint64 id = -1;
        is_text = !*g_strstrip(*line) || g_ascii_string_to_signed(*line, 10, 0, G_MAXINT64 - 1, &id, NULL);
        position->next = MAX(position->next, id + 1);
    }
    return is_text || error_fail(error, EINVAL,
                                 "expected an id to move past, in plain digits (LO and the seed go "
                                 "into NAME.json)");
}
