#include "backends/model/limits.h"

#include <string.h>

struct Limits {
    GHashTable *fields; /* Field -> Limit */
    GHashTable *keys;   /* likewise */
    Limit names[RECORD_LAYOUT + 1];
};

static const Limit unlimited;

Limits *limits_new(void)
{
    Limits *limits = g_new0(Limits, 1);
    limits->fields = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    limits->keys = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return limits;
}

void limits_free(Limits *limits)
{
    if (!limits)
        return;
    g_hash_table_unref(limits->fields);
    g_hash_table_unref(limits->keys);
    g_free(limits);
}

void limits_set(Limits *limits, const char *id, Limit limit)
{
    for (RecordKind kind = RECORD_DATABASE; kind <= RECORD_PARTITION; kind++) {
        if (g_str_has_prefix(id, name_kind(kind)) && strcmp(id + strlen(name_kind(kind)), ".name") == 0) {
            limits->names[kind] = limit;
            return;
        }
    }
    bool of_keys = g_str_has_suffix(id, ".key");
    g_autofree char *field_id = g_strndup(id, strlen(id) - (of_keys ? strlen(".key") : 0));
    const Field *field = schema_find(field_id);
    if (!field)
        g_error("no field has the id '%s'", id);
    g_hash_table_insert(of_keys ? limits->keys : limits->fields, (void *)field,
                        g_memdup2(&limit, sizeof limit));
}

static const Limit *find(GHashTable *table, const Field *field)
{
    const Limit *limit = table ? g_hash_table_lookup(table, field) : NULL;
    return limit ? limit : &unlimited;
}

const Limit *limits_of_field(const Limits *limits, const Field *field)
{
    return find(limits ? limits->fields : NULL, field);
}

const Limit *limits_of_keys(const Limits *limits, const Field *map)
{
    return find(limits ? limits->keys : NULL, map);
}

const Limit *limits_of_name(const Limits *limits, RecordKind kind)
{
    return limits ? &limits->names[kind] : &unlimited;
}

static bool charset_has(Charset charset, gunichar c)
{
    /* What MySQL's latin1 has in place of most C1 controls. */
    static const char windows[] = "€\xC2\x81‚ƒ„…†‡ˆ‰Š‹Œ\xC2\x8DŽ\xC2\x8F\xC2\x90‘’“”•–—˜™š›œ\xC2\x9DžŸ";
    if (c < 0x80 || charset == CHARSET_UNICODE)
        return true;
    if (charset == CHARSET_LATIN1)
        return (c >= 0xA0 && c <= 0xFF) || g_utf8_strchr(windows, -1, c);
    return charset == CHARSET_BMP && c <= 0xFFFF;
}

static bool controls_allow(Controls controls, gunichar c)
{
    return controls == CONTROLS_ANY || (c >= ' ' && c != 0xFFFE && c != 0xFFFF) || c == '\t' ||
           (controls == CONTROLS_LINES && (c == '\n' || c == '\r'));
}

static bool check_size(const Limit *limit, size_t chars, size_t utf8_bytes, GError **error)
{
    size_t bytes = limit->charset == CHARSET_LATIN1 ? chars : utf8_bytes;
    if (limit->max_chars > 0 && chars > limit->max_chars)
        return error_fail(error, ENAMETOOLONG, "it has %zu characters, and the most is %zu", chars,
                          limit->max_chars);
    return limit->max_bytes == 0 || bytes <= limit->max_bytes ||
           error_fail(error, ENAMETOOLONG, "it has %zu bytes, and the most is %zu", bytes, limit->max_bytes);
}

bool limit_check_text(const Limit *limit, const char *text, GError **error)
{
    if (limit == &unlimited)
        return true;
    const char *at = text;
    while ((signed char)*at >= ' ')
        at++;
    size_t chars = (size_t)(at - text);
    for (; *at; at = g_utf8_next_char(at), chars++) {
        gunichar c = g_utf8_get_char(at);
        if (!controls_allow(limit->controls, c))
            return error_fail(error, EINVAL, "it has the control character U+%04X", c);
        if (!charset_has(limit->charset, c))
            return error_fail(
                error, EINVAL,
                "it has the character U+%04X, which the store's character set lacks (convert that "
                "column of the metastore to utf8mb4)",
                c);
    }
    if (limit->not_empty && chars == 0)
        return error_fail(error, EINVAL, "it is empty");
    return check_size(limit, chars, (size_t)(at - text), error);
}

char *limit_shorten(const Limit *limit, const char *text)
{
    GString *out = g_string_new(NULL);
    size_t chars = 0;
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        size_t before = out->len;
        if (charset_has(limit->charset, c))
            g_string_append_unichar(out, controls_allow(limit->controls, c) ? c : ' ');
        else
            g_string_append_printf(out, "\\u%04X", c);
        chars += (size_t)g_utf8_strlen(out->str + before, -1);
        if (!check_size(limit, chars, out->len, NULL)) {
            g_string_truncate(out, before);
            break;
        }
    }
    return g_string_free(out, FALSE);
}
