#include "fs/core/sync_filter.h"

#include <fnmatch.h>
#include <string.h>

typedef struct Pattern {
    char *text;
    char *database, *object; /* folded; `object` is NULL for a whole database */
    bool include;
    gint used;
} Pattern;

struct SyncFilter {
    GPtrArray *patterns;
    GPtrArray *globs;     /* the patterns that must be tried one by one */
    GHashTable *literals; /* the exclusions of one object, by "database/object": a file may have thousands */
    GPtrArray *databases; /* folded; empty for all */
    bool has_includes;
};

static char *fold(const char *name)
{
    return g_utf8_strdown(name, -1);
}

static void pattern_free(void *data)
{
    Pattern *pattern = data;
    g_free(pattern->text);
    g_free(pattern->database);
    g_free(pattern->object);
    g_free(pattern);
}

SyncFilter *sync_filter_new(void)
{
    SyncFilter *filter = g_new0(SyncFilter, 1);
    filter->patterns = g_ptr_array_new_with_free_func(pattern_free);
    filter->globs = g_ptr_array_new();
    filter->literals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    filter->databases = g_ptr_array_new_with_free_func(g_free);
    return filter;
}

void sync_filter_free(SyncFilter *filter)
{
    if (!filter)
        return;
    g_ptr_array_unref(filter->patterns);
    g_ptr_array_unref(filter->globs);
    g_hash_table_unref(filter->literals);
    g_ptr_array_unref(filter->databases);
    g_free(filter);
}

/* Without the blanks, invisible marks and quotes that come with pasted text. */
static char *cleaned(const char *text)
{
    static const gunichar quotes[] = {'"', '\'', '`', 0x2018, 0x2019, 0x201c, 0x201d};
    GString *out = g_string_new(NULL);
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        bool skipped = g_unichar_type(character) == G_UNICODE_FORMAT;
        for (size_t i = 0; i < G_N_ELEMENTS(quotes); i++)
            skipped |= character == quotes[i];
        if (!skipped)
            g_string_append_unichar(out, g_unichar_isspace(character) ? ' ' : character);
    }
    return g_strstrip(g_string_free(out, false));
}

bool sync_filter_add(SyncFilter *filter, const char *text, bool include, GError **error)
{
    if (!g_utf8_validate(text, -1, NULL))
        return error_fail(error, EINVAL, "a pattern is not UTF-8");
    g_autofree char *clean = cleaned(text);
    /* A slash separates the halves where a database has a dot in its name. */
    const char *separators = strchr(clean, '/') ? "/" : ".";
    g_autofree char *folded = fold(clean);
    size_t length = strcspn(folded, separators);
    if (length == 0 || strpbrk(clean, " ,;|") || g_str_has_suffix(clean, "."))
        return error_fail(
            error, EINVAL,
            "'%s' is not one pattern of the form DATABASE or DATABASE.TABLE (write ? for a blank or a "
            "separator within a name)",
            clean);
    Pattern *pattern = g_new0(Pattern, 1);
    pattern->database = g_strndup(folded, length);
    pattern->object = folded[length] && folded[length + 1] ? g_strdup(folded + length + 1) : NULL;
    pattern->include = include;
    pattern->text = g_steal_pointer(&clean);
    g_ptr_array_add(filter->patterns, pattern);
    filter->has_includes |= include;
    if (include || !pattern->object || strpbrk(folded, "*?[\\"))
        g_ptr_array_add(filter->globs, pattern);
    else
        g_hash_table_insert(filter->literals, g_strconcat(pattern->database, "/", pattern->object, NULL),
                            pattern);
    return true;
}

bool sync_filter_exclude_from(SyncFilter *filter, const char *path, GError **error)
{
    g_autofree char *text = NULL;
    gsize length;
    if (!g_file_get_contents(path, &text, &length, error))
        return false;
    if (!g_utf8_validate_len(text, length, NULL))
        return error_fail(error, EINVAL, "%s is not UTF-8 text (save it as that, with one pattern a line)",
                          path);
    g_auto(GStrv) lines = g_regex_split_simple("\\R", text, 0, 0);
    for (size_t i = 0; lines[i]; i++) {
        g_autofree char *line = cleaned(lines[i]);
        char *comment = *line == '#' ? line : strstr(line, " #");
        if (comment)
            *comment = '\0';
        if (*line && !sync_filter_add(filter, line, false, error))
            return error_prefix(error, "%s, line %zu: ", path, i + 1);
    }
    return true;
}

bool sync_filter_add_databases(SyncFilter *filter, const char *list, GError **error)
{
    if (!g_utf8_validate(list, -1, NULL))
        return error_fail(error, EINVAL, "--database-names is not UTF-8");
    g_auto(GStrv) names = g_strsplit(list, ";", -1);
    guint before = filter->databases->len;
    for (char **name = names; *name; name++)
        if (*g_strstrip(*name))
            g_ptr_array_add(filter->databases, fold(*name));
    return filter->databases->len > before || error_fail(error, EINVAL, "--database-names names no database");
}

static gboolean folds_to(const void *name, const void *folded)
{
    g_autofree char *text = fold(name);
    return g_str_equal(text, folded);
}

bool sync_filter_check_databases(const SyncFilter *filter, const GPtrArray *names, GError **error)
{
    for (guint i = 0; i < filter->databases->len; i++)
        if (!g_ptr_array_find_with_equal_func((GPtrArray *)names, filter->databases->pdata[i], folds_to,
                                              NULL))
            return error_fail(error, ENOENT,
                              "the source has no database '%s' (--database-names has ';' between names)",
                              (char *)filter->databases->pdata[i]);
    return true;
}

static bool is_listed(const SyncFilter *filter, const char *database)
{
    return filter->databases->len == 0 ||
           g_ptr_array_find_with_equal_func(filter->databases, database, g_str_equal, NULL);
}

static bool is_literally_excluded(SyncFilter *filter, const char *path)
{
    Pattern *pattern = g_hash_table_lookup(filter->literals, path);
    if (pattern)
        g_atomic_int_set(&pattern->used, 1);
    return pattern != NULL;
}

bool sync_filter_takes(SyncFilter *filter, const char *database, const char *object)
{
    if (filter->patterns->len + filter->databases->len == 0)
        return true;
    g_autofree char *parent = fold(database), *name = object ? fold(object) : NULL;
    g_autofree char *path = g_strconcat(parent, "/", name, NULL);
    bool included = !filter->has_includes, excluded = is_literally_excluded(filter, path);
    for (guint i = 0; i < filter->globs->len; i++) {
        Pattern *pattern = filter->globs->pdata[i];
        if (fnmatch(pattern->database, parent, 0) != 0)
            continue;
        if (pattern->object && !name) {
            included |= pattern->include;
        } else if (!pattern->object || fnmatch(pattern->object, name, 0) == 0) {
            g_atomic_int_set(&pattern->used, 1);
            *(pattern->include ? &included : &excluded) = true;
        }
    }
    return included && !excluded && is_listed(filter, parent);
}

bool sync_filter_takes_sequence(SyncFilter *filter, const char *name)
{
    bool included = !filter->has_includes, excluded = false;
    for (guint i = 0; i < filter->patterns->len; i++) {
        Pattern *pattern = filter->patterns->pdata[i];
        if (fnmatch(pattern->text, name, FNM_CASEFOLD | FNM_LEADING_DIR) == 0) {
            pattern->used = 1;
            *(pattern->include ? &included : &excluded) = true;
        }
    }
    return included && !excluded;
}

GPtrArray *sync_filter_unused(const SyncFilter *filter)
{
    GPtrArray *texts = g_ptr_array_new();
    for (guint i = 0; i < filter->patterns->len; i++) {
        const Pattern *pattern = filter->patterns->pdata[i];
        g_autofree char *path = g_strconcat(pattern->database, "/", pattern->object, NULL);
        const Pattern *twin = g_hash_table_lookup(filter->literals, path);
        if (!pattern->used && !(twin && twin->used))
            g_ptr_array_add(texts, pattern->text);
    }
    return texts;
}
