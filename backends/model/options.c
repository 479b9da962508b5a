#include "backends/model/options.h"

#include <string.h>

struct Options {
    GHashTable *values; /* name -> NULL-terminated GPtrArray of strings, which is empty for a flag */
};

Options *options_new(void)
{
    Options *options = g_new(Options, 1);
    options->values =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    return options;
}

Options *options_copy(const Options *options)
{
    Options *copy = options_new();
    GHashTableIter each;
    void *name;
    g_hash_table_iter_init(&each, options->values);
    while (g_hash_table_iter_next(&each, &name, NULL)) {
        options_add(copy, name, NULL);
        for (const char *const *value = options_texts(options, name); *value; value++)
            options_add(copy, name, *value);
    }
    return copy;
}

void options_free(Options *options)
{
    if (!options)
        return;
    g_hash_table_unref(options->values);
    g_free(options);
}

void options_add(Options *options, const char *name, const char *value)
{
    GPtrArray *values = g_hash_table_lookup(options->values, name);
    if (!values) {
        values = g_ptr_array_new_with_free_func(g_free);
        g_ptr_array_add(values, NULL);
        g_hash_table_insert(options->values, g_strdup(name), values);
    }
    if (value)
        g_ptr_array_insert(values, (int)values->len - 1, g_strdup(value));
}

void options_remove(Options *options, const char *name)
{
    g_hash_table_remove(options->values, name);
}

void options_parse(Options *options, const char *list)
{
    g_autoptr(GString) item = g_string_new(NULL);
    for (const char *at = list;; at++) {
        if (*at && *at != ',') {
            at += *at == '\\' && at[1];
            g_string_append_c(item, *at);
            continue;
        }
        if (item->len > 0) {
            g_auto(GStrv) halves = g_strsplit(item->str, "=", 2);
            options_add(options, halves[0], halves[1]);
        }
        if (!*at)
            return;
        g_string_truncate(item, 0);
    }
}

static bool has_word(const char *list, const char *separator, const char *word)
{
    g_auto(GStrv) words = g_strsplit(list, separator, -1);
    return g_strv_contains((const char *const *)words, word);
}

static bool check_value(const OptionSpec *spec, char **value, GError **error)
{
    char *end = NULL;
    switch (spec->type) {
    case OPTION_FLAG:
        return error_fail(error, EINVAL, "option '%s' takes no value", spec->name);
    case OPTION_NUMBER:
        return g_ascii_string_to_signed(*value, 10, 0, G_MAXINT64, NULL, NULL) ||
               error_fail(error, EINVAL, "option '%s' takes a whole number, not '%s'", spec->name, *value);
    case OPTION_SECONDS: {
        double seconds = g_ascii_strtod(*value, &end);
        return (end != *value && !*end && seconds >= 0 && seconds <= G_MAXINT / 1000.0) ||
               error_fail(error, EINVAL, "option '%s' takes a number of seconds, not '%s'", spec->name,
                          *value);
    }
    case OPTION_CHOICE:
        return has_word(spec->value, "|", *value) ||
               error_fail(error, EINVAL, "option '%s' takes %s, not '%s'", spec->name, spec->value, *value);
    case OPTION_PATH:
        if (!strstr(*value, "://")) {
            g_autofree char *given = *value;
            *value = g_canonicalize_filename(given, NULL);
        }
        return true;
    default:
        return true;
    }
}

/* The number of characters to add, remove or change to get from one word to the other. */
static size_t distance(const char *left, const char *right)
{
    size_t length = strlen(right);
    g_autofree size_t *row = g_new(size_t, length + 1);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *left; left++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t changed = diagonal + (*left != right[j - 1]);
            size_t moved = MIN(row[j], row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = MIN(changed, moved);
        }
    }
    return row[length];
}

static const OptionSpec *find_spec(const char *name, const OptionSpec *const *tables, GError **error)
{
    const char *nearest = NULL;
    size_t least = strlen(name) / 3 + 2;
    for (; *tables; tables++) {
        for (const OptionSpec *spec = *tables; spec->name; spec++) {
            size_t apart = distance(name, spec->name);
            if (apart == 0)
                return spec;
            if (apart < least) {
                least = apart;
                nearest = spec->name;
            }
        }
    }
    if (nearest)
        error_set(error, EINVAL, "unknown option '%s' for this source: did you mean '%s'?", name, nearest);
    else
        error_set(error, EINVAL, "unknown option '%s' for this source: see catalogfs --help", name);
    return NULL;
}

bool options_check(Options *options, const OptionSpec *const *tables, GError **error)
{
    GHashTableIter each;
    void *name;
    void *found;
    g_hash_table_iter_init(&each, options->values);
    while (g_hash_table_iter_next(&each, &name, &found)) {
        GPtrArray *values = found;
        if (strcmp(name, "password") == 0)
            continue;
        const OptionSpec *spec = find_spec(name, tables, error);
        if (!spec)
            return false;
        if (spec->type != OPTION_FLAG && values->len == 1)
            return error_fail(error, EINVAL, "option '%s' needs a value: %s=%s", spec->name, spec->name,
                              spec->value);
        for (guint i = 0; i + 1 < values->len; i++)
            if (!check_value(spec, (char **)&values->pdata[i], error))
                return false;
    }
    return true;
}

bool options_flag(const Options *options, const char *name)
{
    return g_hash_table_contains(options->values, name);
}

const char *options_text(const Options *options, const char *name, const char *fallback)
{
    GPtrArray *values = g_hash_table_lookup(options->values, name);
    return values && values->len > 1 ? values->pdata[values->len - 2] : fallback;
}

const char *const *options_texts(const Options *options, const char *name)
{
    static const char *const none[] = {NULL};
    GPtrArray *values = g_hash_table_lookup(options->values, name);
    return values ? (const char *const *)values->pdata : none;
}

gint64 options_number(const Options *options, const char *name, gint64 fallback)
{
    const char *text = options_text(options, name, NULL);
    return text ? g_ascii_strtoll(text, NULL, 10) : fallback;
}

int options_milliseconds(const Options *options, const char *name, int fallback_ms)
{
    const char *text = options_text(options, name, NULL);
    return text ? (int)(g_ascii_strtod(text, NULL) * 1000) : fallback_ms;
}

bool options_has_word(const Options *options, const char *name, const char *word)
{
    for (const char *const *value = options_texts(options, name); *value; value++)
        if (has_word(*value, ":", word))
            return true;
    return false;
}

bool options_password(const Options *options, char **password, GError **error)
{
    const char *path = options_text(options, "password_file", NULL);
    if (!path) {
        *password = g_strdup(options_text(options, "password", NULL));
        return true;
    }
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error))
        return error_prefix(error, "password_file: ");
    const char *line = g_str_has_prefix(text, "\xEF\xBB\xBF") ? text + 3 : text;
    *password = g_strndup(line, strcspn(line, "\r\n"));
    return true;
}
