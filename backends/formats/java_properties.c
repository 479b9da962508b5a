#include "backends/formats/java_properties.h"

#include <string.h>

#define BLANKS " \t\f"

static const char *append_escape(GString *out, const char *at)
{
    static const char letters[] = "tnrf", meanings[] = "\t\n\r\f";
    if (*at == '\r' || *at == '\n') {
        at += at[0] == '\r' && at[1] == '\n' ? 2 : 1;
        return at + strspn(at, BLANKS);
    }
    if (*at == 'u' && strspn(at + 1, "0123456789abcdefABCDEF") >= 4) {
        g_autofree char *digits = g_strndup(at + 1, 4);
        g_string_append_unichar(out, (gunichar)g_ascii_strtoull(digits, NULL, 16));
        return at + 5;
    }
    const char *letter = *at ? strchr(letters, *at) : NULL;
    g_string_append_len(out, letter ? &meanings[letter - letters] : at, *at != 0);
    return at + (*at != 0);
}

static char *take_until(const char **at, const char *stops)
{
    GString *out = g_string_new(NULL);
    while (!strchr(stops, **at))
        if (**at == '\\')
            *at = append_escape(out, *at + 1);
        else
            g_string_append_c(out, *(*at)++);
    return g_string_free(out, FALSE);
}

GHashTable *java_properties_parse(const char *text)
{
    GHashTable *properties = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    const char *at = text + (g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0);
    while (*(at += strspn(at, BLANKS "\r\n"))) {
        if (*at == '#' || *at == '!') {
            at += strcspn(at, "\r\n");
            continue;
        }
        char *key = take_until(&at, BLANKS "=:\r\n");
        at += strspn(at, BLANKS);
        at += *at == '=' || *at == ':';
        at += strspn(at, BLANKS);
        g_hash_table_insert(properties, key, take_until(&at, "\r\n"));
    }
    return properties;
}
