#include "backends/wire/aws_config.h"

#include <string.h>

struct AwsConfig {
    char *profile;
    char *config_path; /* both are absolute, since the daemon leaves its working folder */
    char *credentials_path;
    /* "profile NAME" and "services NAME", each to a table of its keys. A nested key is "outer.inner". */
    GHashTable *sections;
};

const char *aws_variable(const char *name)
{
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

/* `header` is what stood between the brackets. Only the config file says "profile" before a name. */
static GHashTable *open_section(AwsConfig *config, char *header, bool is_config)
{
    const char *kind = "profile";
    char *name = g_strstrip(header), *blank = strpbrk(name, " \t");
    if (is_config && blank) {
        *blank = '\0';
        kind = name;
        name = g_strstrip(blank + 1);
    }
    g_autofree char *unquoted = is_config ? g_shell_unquote(name, NULL) : NULL;
    g_autofree char *id = g_strjoin(" ", kind, unquoted ?: name, NULL);
    GHashTable *section = g_hash_table_lookup(config->sections, id);
    if (!section) {
        section = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
        g_hash_table_insert(config->sections, g_steal_pointer(&id), section);
    }
    return section;
}

/* GKeyFile would refuse the comments with ";" and the indented settings that these files have. */
static void parse_file(AwsConfig *config, const char *text, bool is_config)
{
    g_auto(GStrv) lines = g_strsplit(g_str_has_prefix(text, "\xef\xbb\xbf") ? text + 3 : text, "\n", -1);
    GHashTable *section = NULL;
    const char *outer = NULL;
    size_t outer_indent = 0;
    for (char **each = lines; *each; each++) {
        size_t indent = strspn(*each, " \t");
        char *line = g_strstrip(*each), *end = strchr(line, ']'), *equals = strpbrk(line, "=:");
        if (*line == '[' && end) {
            *end = '\0';
            section = open_section(config, line + 1, is_config);
            outer = NULL;
        } else if (section && equals && *line != '#' && *line != ';') {
            *equals = '\0';
            const char *key = g_strstrip(line), *value = g_strstrip(equals + 1);
            if (indent <= outer_indent)
                outer = NULL;
            g_autofree char *path = outer ? g_strjoin(".", outer, key, NULL) : g_strdup(key);
            if (*value) {
                g_hash_table_replace(section, g_ascii_strdown(path, -1), g_strdup(value));
            } else if (!outer) {
                outer = key;
                outer_indent = indent;
            }
        }
    }
}

static char *find_file(const char *variable, const char *usual)
{
    const char *given = aws_variable(variable) ?: usual;
    return g_str_has_prefix(given, "~/") ? g_build_filename(g_get_home_dir(), given + 2, NULL)
                                         : g_canonicalize_filename(given, NULL);
}

static bool load_file(AwsConfig *config, const char *path, bool is_config, GError **error)
{
    g_autofree char *text = NULL;
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    if (!g_file_get_contents(path, &text, NULL, error))
        return error_prefix(error, "cannot read AWS's settings: ");
    parse_file(config, text, is_config);
    return true;
}

static GHashTable *find_section(const AwsConfig *config, const char *kind, const char *name)
{
    g_autofree char *id = g_strjoin(" ", kind, name, NULL);
    return g_hash_table_lookup(config->sections, id);
}

static AwsConfig *load(const char *profile, const char *config_path, const char *credentials_path,
                       GError **error)
{
    g_autoptr(AwsConfig) config = g_new(AwsConfig, 1);
    *config = (AwsConfig){
        .profile = g_strdup(profile),
        .config_path = g_strdup(config_path),
        .credentials_path = g_strdup(credentials_path),
        .sections =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_hash_table_unref),
    };
    if (!load_file(config, config_path, true, error) || !load_file(config, credentials_path, false, error))
        return NULL;
    if (!g_str_equal(profile, "default") && !find_section(config, "profile", profile)) {
        error_set(error, EINVAL, "there is no AWS profile '%s' (`aws configure list-profiles` lists them)",
                  profile);
        return NULL;
    }
    return g_steal_pointer(&config);
}

AwsConfig *aws_config_load(const char *profile, GError **error)
{
    const char *usual = aws_variable("AWS_PROFILE") ?: aws_variable("AWS_DEFAULT_PROFILE") ?: "default";
    g_autofree char *config_path = find_file("AWS_CONFIG_FILE", "~/.aws/config");
    g_autofree char *credentials_path = find_file("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials");
    return load(profile ?: usual, config_path, credentials_path, error);
}

AwsConfig *aws_config_reload(const AwsConfig *config, const char *profile, GError **error)
{
    return load(profile, config->config_path, config->credentials_path, error);
}

void aws_config_free(AwsConfig *config)
{
    if (!config)
        return;
    g_hash_table_unref(config->sections);
    g_free(config->profile);
    g_free(config->config_path);
    g_free(config->credentials_path);
    g_free(config);
}

const char *aws_config_profile(const AwsConfig *config)
{
    return config->profile;
}

const char *aws_config_key(const AwsConfig *config, const char *profile, const char *key)
{
    GHashTable *section = find_section(config, "profile", profile);
    return section ? g_hash_table_lookup(section, key) : NULL;
}

const char *aws_config_setting(const AwsConfig *config, const char *variable, const char *key)
{
    return aws_variable(variable) ?: aws_config_key(config, config->profile, key);
}

bool aws_config_flag(const AwsConfig *config, const char *variable, const char *key)
{
    return g_ascii_strcasecmp(aws_config_setting(config, variable, key) ?: "", "true") == 0;
}

const char *aws_config_endpoint(const AwsConfig *config, const char *service)
{
    if (aws_config_flag(config, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "ignore_configured_endpoint_urls"))
        return NULL;
    g_autofree char *upper = g_ascii_strup(service, -1);
    g_autofree char *variable = g_strconcat("AWS_ENDPOINT_URL_", upper, NULL);
    g_autofree char *key = g_strconcat(service, ".endpoint_url", NULL);
    GHashTable *services =
        find_section(config, "services", aws_config_key(config, config->profile, "services"));
    const char *own = services ? g_hash_table_lookup(services, key) : NULL;
    const char *configured = own ?: aws_config_key(config, config->profile, "endpoint_url");
    return aws_variable(variable) ?: aws_variable("AWS_ENDPOINT_URL") ?: configured;
}
