#include "backends/model/json.h"

const char *json_get_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

gint64 json_get_integer(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

bool json_get_flag(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

json_t *json_get_any_case(const json_t *object, const char *key)
{
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)object, name, value)
        if (g_ascii_strcasecmp(name, key) == 0)
            return value;
    return NULL;
}

void json_set_text(json_t *object, const char *key, const char *text)
{
    if (text)
        json_object_set_new(object, key, json_string_nocheck(text));
}

json_t *json_ensure_object(json_t *object, const char *key)
{
    if (!json_is_object(json_object_get(object, key)))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

json_t *json_ensure_array(json_t *object, const char *key)
{
    if (!json_is_array(json_object_get(object, key)))
        json_object_set_new(object, key, json_array());
    return json_object_get(object, key);
}

bool json_same(const json_t *left, const json_t *right)
{
    return left == right || json_equal(left, right);
}

json_t *json_parse(const char *text, size_t length, GError **error)
{
    json_error_t problem;
    json_t *value = json_loadb(text, length, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &problem);
    if (value)
        return value;
    g_autofree char *why = json_error_code(&problem) == json_error_null_character
                               ? g_strdup("text may not hold a NUL character")
                               : g_utf8_make_valid(problem.text, -1);
    if (problem.line > 1)
        error_set(error, EINVAL, "bad JSON on the record's line %d: %s", problem.line, why);
    else
        error_set(error, EINVAL, "bad JSON: %s", why);
    return NULL;
}

static int append_chunk(const char *chunk, size_t length, void *out)
{
    g_string_append_len(out, chunk, (gssize)length);
    return 0;
}

void json_append(GString *out, const json_t *value, size_t flags)
{
    json_dump_callback(value, append_chunk, out, flags | JSON_ENCODE_ANY);
}

void json_append_text(GString *out, const char *text)
{
    static const char letters[128] = {
        ['"'] = '"', ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't'};
    g_string_append_c(out, '"');
    for (const guchar *at = (const guchar *)text;; at++) {
        const guchar *plain = at;
        while (*at >= ' ' && *at != '"' && *at != '\\')
            at++;
        g_string_append_len(out, (const char *)plain, at - plain);
        if (!*at)
            break;
        g_string_append_c(out, '\\');
        if (letters[*at])
            g_string_append_c(out, letters[*at]);
        else
            g_string_append_printf(out, "u%04X", *at);
    }
    g_string_append_c(out, '"');
}
