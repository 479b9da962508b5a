#include "backends/model/name.h"

#include <string.h>

const char *name_kind(RecordKind kind)
{
    static const char *const words[] = {
        [RECORD_DATABASE] = "database",         [RECORD_TABLE] = "table",
        [RECORD_FUNCTION] = "function",         [RECORD_PARTITION] = "partition",
        [RECORD_LAYOUT] = "storage descriptor",
    };
    return words[kind];
}

const char *name_own(const Name *name)
{
    return name->object ? name->object : name->database;
}

char *name_describe(const Name *name)
{
    return g_strdup_printf("%s '%s%s%s'", name_kind(name->kind), name->database, name->object ? "." : "",
                           name->object ? name->object : "");
}

char *name_escape(const char *name)
{
    bool reserved = strcmp(name, "database.json") == 0 || strcmp(name, "functions.jsonl") == 0;
    GString *out = g_string_sized_new(strlen(name));
    for (const char *at = name; *at; at++) {
        if (*at == '%' || *at == '/' || g_ascii_iscntrl(*at) || (*at == '.' && (at == name || reserved)))
            g_string_append_printf(out, "%%%02X", *at);
        else
            g_string_append_c(out, *at);
    }
    return g_string_free(out, FALSE);
}

char *name_unescape(const char *component)
{
    g_autofree char *name = g_uri_unescape_string(component, NULL);
    if (!name || !*name || !g_utf8_validate(name, -1, NULL))
        return NULL;
    g_autofree char *again = name_escape(name);
    return strcmp(again, component) == 0 ? g_steal_pointer(&name) : NULL;
}

static void append_as_hive(GString *out, const char *text, bool fold)
{
    static const bool special[256] = {
        ['"'] = true, ['#'] = true, ['%'] = true,  ['\''] = true, ['*'] = true, ['/'] = true, [':'] = true,
        ['='] = true, ['?'] = true, ['\\'] = true, ['{'] = true,  ['['] = true, [']'] = true, ['^'] = true,
    };
    for (; *text; text++) {
        if (special[(guchar)*text] || g_ascii_iscntrl(*text))
            g_string_append_printf(out, "%%%02X", *text);
        else
            g_string_append_c(out, fold ? g_ascii_tolower(*text) : *text);
    }
}

void name_append_partition_level(GString *out, const char *key, const char *value)
{
    append_as_hive(out, key, true);
    g_string_append_c(out, '=');
    append_as_hive(out, *value ? value : "__HIVE_DEFAULT_PARTITION__", false);
}

int name_compare_indirect(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}
