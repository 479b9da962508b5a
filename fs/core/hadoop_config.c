#include "fs/core/hadoop_config.h"

#include <string.h>
#include <sys/stat.h>

enum {
    MAX_FILE_BYTES = 16 << 20,
    MAX_VALUE_BYTES = 1 << 20,
    MAX_FILES = 64,
    MAX_SUBSTITUTIONS = 1000,
};

struct HadoopConfig {
    GHashTable *values;
    GHashTable *final; /* the keys that a later property does not replace */
    int files;
};

typedef struct Parse {
    HadoopConfig *config;
    const char *path;
    GString *text;
    char *name;
    char *value;
    bool final;
    GError *missing; /* an included file is not there, and no fallback was seen yet */
    bool skipping;   /* inside an include that worked, whose fallback does not count */
    int depth;
} Parse;

static bool read_file(HadoopConfig *config, const char *path, GError **error);

static const char *attribute(const char **names, const char **values, const char *name)
{
    for (; *names; names++, values++)
        if (strcmp(*names, name) == 0)
            return *values;
    return NULL;
}

static bool is_element(const char *element, const char *name)
{
    const char *colon = strchr(element, ':');
    return strcmp(colon ? colon + 1 : element, name) == 0;
}

static void include_file(Parse *parse, const char *href, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(parse->path);
    g_autofree char *base = g_canonicalize_filename(folder, NULL);
    g_autofree char *local = g_filename_from_uri(href, NULL, NULL);
    g_autofree char *path = g_canonicalize_filename(local ? local : href, base);
    GError *failure = NULL;

    g_clear_error(&parse->missing);
    parse->skipping = read_file(parse->config, path, &failure);
    if (error_is(failure, ENOENT))
        parse->missing = failure;
    else if (failure)
        g_propagate_error(error, failure);
}

static void start_element(GMarkupParseContext *context G_GNUC_UNUSED, const char *element, const char **names,
                          const char **values, void *data, GError **error)
{
    Parse *parse = data;
    const char *href = attribute(names, values, "href");

    g_string_truncate(parse->text, 0);
    if (parse->depth++ == 0 && !is_element(element, "configuration") && parse->config->files == 1) {
        error_set(error, EINVAL, "it is not a Hadoop configuration, which starts with <configuration>");
    } else if (parse->skipping) {
        return;
    } else if (is_element(element, "property")) {
        g_free(parse->name);
        g_free(parse->value);
        parse->name = g_strdup(attribute(names, values, "name"));
        parse->value = g_strdup(attribute(names, values, "value"));
        parse->final = g_strcmp0(attribute(names, values, "final"), "true") == 0;
    } else if (is_element(element, "include") && href) {
        include_file(parse, href, error);
    } else if (is_element(element, "fallback")) {
        g_clear_error(&parse->missing);
    }
}

static void keep_property(Parse *parse)
{
    HadoopConfig *config = parse->config;
    if (!parse->name || !parse->value || g_hash_table_contains(config->final, parse->name))
        return;
    if (parse->final)
        g_hash_table_add(config->final, g_strdup(parse->name));
    g_hash_table_insert(config->values, g_steal_pointer(&parse->name), g_steal_pointer(&parse->value));
}

static void end_element(GMarkupParseContext *context G_GNUC_UNUSED, const char *element, void *data,
                        GError **error)
{
    Parse *parse = data;
    g_autofree char *text = g_strdup(parse->text->str);

    g_strstrip(text);
    parse->depth--;
    if (is_element(element, "include")) {
        parse->skipping = false;
        if (parse->missing)
            g_propagate_error(error, g_steal_pointer(&parse->missing));
    } else if (parse->skipping) {
        return;
    } else if (is_element(element, "name")) {
        g_free(parse->name);
        parse->name = g_steal_pointer(&text);
    } else if (is_element(element, "value")) {
        g_free(parse->value);
        parse->value = g_steal_pointer(&text);
    } else if (is_element(element, "final")) {
        parse->final = strcmp(text, "true") == 0;
    } else if (is_element(element, "property")) {
        keep_property(parse);
    }
}

static void add_text(GMarkupParseContext *context G_GNUC_UNUSED, const char *text, gsize length, void *data,
                     GError **error G_GNUC_UNUSED)
{
    g_string_append_len(((Parse *)data)->text, text, (gssize)length);
}

static bool parse_text(HadoopConfig *config, const char *path, const char *text, size_t length,
                       GError **error)
{
    static const GMarkupParser parser = {
        .start_element = start_element, .end_element = end_element, .text = add_text};
    g_autoptr(GString) collected = g_string_new(NULL);
    Parse parse = {.config = config, .path = path, .text = collected};
    g_autoptr(GMarkupParseContext) context =
        g_markup_parse_context_new(&parser, G_MARKUP_TREAT_CDATA_AS_TEXT, &parse, NULL);
    g_autoptr(GError) failure = NULL;
    size_t mark = g_str_has_prefix(text, "\xEF\xBB\xBF") ? 3 : 0;
    int line = 0;

    if (g_markup_parse_context_parse(context, text + mark, (gssize)(length - mark), &failure))
        g_markup_parse_context_end_parse(context, &failure);
    g_free(parse.name);
    g_free(parse.value);
    g_clear_error(&parse.missing);
    if (!failure)
        return true;
    if (failure->domain == CATALOGFS_ERROR)
        return error_fail(error, failure->code, "%s: %s", path, failure->message);
    /* GLib's own message quotes the text, which may be a password. */
    g_markup_parse_context_get_position(context, &line, NULL);
    return error_fail(
        error, EINVAL,
        "%s, line %d: it is not well-formed XML in UTF-8 (close every tag, and write & as &amp;)", path,
        line);
}

static bool read_file(HadoopConfig *config, const char *path, GError **error)
{
    struct stat status;
    g_autofree char *text = NULL;
    g_autoptr(GError) failure = NULL;
    gsize length = 0;

    if (++config->files > MAX_FILES)
        return error_fail(error, EINVAL, "more than %d files are included; do they include each other?",
                          MAX_FILES);
    if (stat(path, &status) != 0)
        return error_system(error, "cannot read %s", path);
    if (status.st_size > MAX_FILE_BYTES || !S_ISREG(status.st_mode))
        return error_fail(error, EFBIG, "%s is not a file of at most %d MB", path, MAX_FILE_BYTES >> 20);
    if (!g_file_get_contents(path, &text, &length, &failure))
        return error_fail(error, failure->code == G_FILE_ERROR_ACCES ? EACCES : EIO, "%s", failure->message);
    return parse_text(config, path, text, length, error);
}

HadoopConfig *hadoop_config_read(const char *path, GError **error)
{
    g_autoptr(HadoopConfig) config = g_new0(HadoopConfig, 1);
    config->values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    config->final = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return read_file(config, path, error) ? g_steal_pointer(&config) : NULL;
}

void hadoop_config_free(HadoopConfig *config)
{
    if (!config)
        return;
    g_hash_table_unref(config->values);
    g_hash_table_unref(config->final);
    g_free(config);
}

/* What ${NAME} stands for, or NULL. It may cut `name` short, and point into it. */
static const char *look_up(const HadoopConfig *config, char *name)
{
    if (g_str_has_prefix(name, "env.") || g_str_has_prefix(name, "env:")) {
        char *dash = strchr(name + 4, '-');
        bool if_empty = dash && dash[-1] == ':';
        if (dash)
            dash[if_empty ? -1 : 0] = '\0';
        const char *value = g_getenv(name + 4);
        return dash && (!value || (if_empty && !*value)) ? dash + 1 : value;
    }
    if (strcmp(name, "user.name") == 0 || strcmp(name, "system:user.name") == 0)
        return g_get_user_name();
    return g_hash_table_lookup(config->values, g_str_has_prefix(name, "hiveconf:") ? name + 9 : name);
}

/* Replaces the first innermost reference that is set, and says whether there was one. */
static bool substitute_one(const HadoopConfig *config, GString *text)
{
    for (const char *open = strstr(text->str, "${"); open; open = strstr(open + 2, "${")) {
        size_t length = strcspn(open + 2, "$} ");
        g_autofree char *name = g_strndup(open + 2, length);
        const char *value = open[2 + length] == '}' ? look_up(config, name) : NULL;
        if (value) {
            gssize at = open - text->str;
            g_string_insert(g_string_erase(text, at, (gssize)length + 3), at, value);
            return true;
        }
    }
    return false;
}

bool hadoop_config_get(const HadoopConfig *config, const char *key, char **value, GError **error)
{
    g_autoptr(GString) text = g_string_new(g_hash_table_lookup(config->values, key));

    *value = NULL;
    for (int count = 0; substitute_one(config, text); count++)
        if (count > MAX_SUBSTITUTIONS || text->len > MAX_VALUE_BYTES)
            return error_fail(error, EINVAL, "the ${...} references of %s never end; remove the circle", key);
    if (text->len > 0)
        *value = g_strdup(text->str);
    return true;
}
