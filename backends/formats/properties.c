#include "backends/formats/properties.h"

#include <string.h>
#include <sys/stat.h>

enum { MAX_FILE_BYTES = 16 << 20 };

static const char BLANKS[] = " \t\f";

static const char *skip_blanks(const char *at)
{
    return at + strspn(at, BLANKS);
}

/* Appends the rest of a natural line to `out`, and moves to the next. */
static void take_line(const char **at, GString *out)
{
    size_t length = strcspn(*at, "\r\n");
    g_string_append_len(out, *at, (gssize)length);
    *at += length;
    *at += **at == '\r';
    *at += **at == '\n';
}

static bool continues(const GString *line)
{
    size_t backslashes = 0;
    while (backslashes < line->len && line->str[line->len - 1 - backslashes] == '\\')
        backslashes++;
    return backslashes % 2;
}

/* Reads the four digits of a \u escape. */
static bool take_unit(const char **at, gunichar2 *unit)
{
    *unit = 0;
    for (int i = 0; i < 4; i++, (*at)++) {
        if (!g_ascii_isxdigit(**at))
            return false;
        *unit = (gunichar2)(*unit * 16 + g_ascii_xdigit_value(**at));
    }
    return *unit != 0;
}

static bool take_unicode(const char **at, GString *out)
{
    gunichar2 units[3] = {0};
    if (!take_unit(at, &units[0]))
        return false;
    if (g_unichar_type(units[0]) == G_UNICODE_SURROGATE && g_str_has_prefix(*at, "\\u")) {
        *at += 2;
        if (!take_unit(at, &units[1]))
            return false;
    }
    g_autofree char *text = g_utf16_to_utf8(units, -1, NULL, NULL, NULL);
    return text && g_string_append(out, text);
}

/* Unescapes up to the end, or to one of `stops`. */
static bool take_text(const char **at, const char *stops, GString *out, GError **error)
{
    static const char letters[] = "tnrf", meanings[] = "\t\n\r\f";
    while (**at && !strchr(stops, **at)) {
        char c = *(*at)++;
        if (c == '\\' && **at) {
            c = *(*at)++;
            if (c == 'u') {
                if (!take_unicode(at, out))
                    return error_fail(error, EINVAL,
                                      "\\u is not followed by the four hex digits of a character");
                continue;
            }
            const char *letter = strchr(letters, c);
            if (letter)
                c = meanings[letter - letters];
        }
        g_string_append_c(out, c);
    }
    return true;
}

static bool parse_entry(const char *at, PropertyVisit visit, void *data, GError **error)
{
    g_autoptr(GString) key = g_string_new(NULL);
    g_autoptr(GString) value = g_string_new(NULL);
    if (!g_utf8_validate(at, -1, NULL))
        return error_fail(error, EINVAL, "not UTF-8 text (save the file as UTF-8, or use \\uXXXX escapes)");
    if (!take_text(&at, "=: \t\f", key, error))
        return false;
    at = skip_blanks(at);
    if (*at == '=' || *at == ':')
        at = skip_blanks(at + 1);
    return take_text(&at, "", value, error) && visit(key->str, value->str, data, error);
}

bool properties_parse(const char *text, size_t length, PropertyVisit visit, void *data, GError **error)
{
    if (memchr(text, 0, length))
        return error_fail(error, EINVAL, "not UTF-8 text (save the file as UTF-8)");
    g_autofree char *copy = g_strndup(text, length);
    g_autoptr(GString) line = g_string_new(NULL);
    const char *at = g_str_has_prefix(copy, "\xEF\xBB\xBF") ? copy + 3 : copy;
    for (size_t number = 1; *at; number++) {
        size_t first = number;
        at = skip_blanks(at);
        take_line(&at, g_string_truncate(line, 0));
        if (line->str[0] == '#' || line->str[0] == '!')
            continue;
        for (; continues(line); number++) {
            at = skip_blanks(at);
            take_line(&at, g_string_truncate(line, line->len - 1));
        }
        if (line->len && !parse_entry(line->str, visit, data, error))
            return error_prefix(error, "line %zu: ", first);
    }
    return true;
}

bool properties_read(const char *path, PropertyVisit visit, void *data, GError **error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return error_system(error, "cannot read %s", path);
    if (status.st_size > MAX_FILE_BYTES || S_ISCHR(status.st_mode))
        return error_fail(error, EFBIG, "%s is no properties file of at most 16 MB", path);
    g_autofree char *text = NULL;
    size_t length;
    return g_file_get_contents(path, &text, &length, error) &&
           (properties_parse(text, length, visit, data, error) || error_prefix(error, "%s: ", path));
}
