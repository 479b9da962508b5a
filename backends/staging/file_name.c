#include "backends/staging/file_name.h"

#include <string.h>

enum { PART_LIMIT = 120, PART_KEPT = 80, HASH_DIGITS = 32 };

static void append_part(GString *out, const char *name)
{
    size_t start = out->len;
    for (const char *at = name; *at; at++) {
        if (g_ascii_islower(*at) || g_ascii_isdigit(*at) || *at == '_' || *at == '-')
            g_string_append_c(out, *at);
        else
            g_string_append_printf(out, "%%%02X", (guchar)*at);
    }
    if (out->len - start > PART_LIMIT) {
        g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
        g_string_append_c(g_string_truncate(out, start + PART_KEPT), '=');
        g_string_append_len(out, hash, HASH_DIGITS);
    }
    g_string_append_c(out, '.');
}

char *file_name_prefix(const char *database)
{
    GString *out = g_string_new(FILE_NAME_PREFIX);
    if (database)
        append_part(out, database);
    return g_string_free(out, FALSE);
}

char *file_name_of(const Name *name)
{
    GString *out = g_string_new(FILE_NAME_PREFIX);
    append_part(out, name->database);
    if (name->object)
        append_part(out, name->object);
    return g_string_free(g_string_append(out, "json"), FALSE);
}

char *file_name_parse(const char *rest, bool *shortened)
{
    size_t length = strcspn(rest, ".");
    bool ours = length > 0 && g_str_equal(rest + length, ".json");
    *shortened = ours && length == PART_KEPT + 1 + HASH_DIGITS && rest[PART_KEPT] == '=';
    if (!ours || *shortened)
        return NULL;
    g_autofree char *name = g_uri_unescape_segment(rest, rest + length, NULL);
    if (!name || !g_utf8_validate(name, -1, NULL))
        return NULL;
    g_autoptr(GString) again = g_string_new(NULL);
    append_part(again, name);
    return g_str_has_prefix(rest, again->str) ? g_steal_pointer(&name) : NULL;
}
