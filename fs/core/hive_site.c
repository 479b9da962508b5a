#include "fs/core/hive_site.h"

#include "fs/core/hadoop_config.h"

#include <string.h>

/* The first failure sticks, so that settings are read without a check each. */
typedef struct Site {
    HadoopConfig *config;
    Options *options;
    GPtrArray *texts; /* owns what `get` gives */
    GError *failure;
} Site;

static const char *get(Site *site, const char *key)
{
    char *value = NULL;
    if (!site->failure && hadoop_config_get(site->config, key, &value, &site->failure))
        g_ptr_array_add(site->texts, value);
    return value;
}

/* Hive 3 dropped "hive." from the metastore's keys. It reads both, and the new one wins. */
static const char *get_setting(Site *site, const char *key)
{
    g_autofree char *old_key = g_strconcat("hive.", key, NULL);
    const char *value = get(site, key);
    return value ? value : get(site, old_key);
}

static bool setting_is(Site *site, const char *key, const char *word)
{
    const char *value = get_setting(site, key);
    return value && g_ascii_strcasecmp(value, word) == 0;
}

static void suggest(Site *site, const char *option, const char *value)
{
    if (value && !options_text(site->options, option, NULL))
        options_add(site->options, option, value);
}

static bool check_resolved(const char *what, const char *value, GError **error)
{
    if (!value || !strstr(value, "${"))
        return true;
    return error_fail(error, EINVAL, "%s has a ${...} that neither the file nor the environment sets", what);
}

static void suggest_security(Site *site)
{
    if (setting_is(site, "metastore.use.SSL", "true"))
        suggest(site, "tls", "verify");
    if (setting_is(site, "metastore.thrift.framed.transport.enabled", "true") &&
        !options_flag(site->options, "framed"))
        options_add(site->options, "framed", NULL);

    if (setting_is(site, "metastore.client.auth.mode", "PLAIN") ||
        setting_is(site, "metastore.authentication", "LDAP") ||
        setting_is(site, "metastore.authentication", "CONFIG") ||
        setting_is(site, "metastore.authentication", "CUSTOM")) {
        suggest(site, "sasl", "plain");
        suggest(site, "user", get_setting(site, "metastore.client.plain.username"));
    } else if (setting_is(site, "metastore.sasl.enabled", "true") ||
               setting_is(site, "metastore.authentication", "KERBEROS")) {
        suggest(site, "sasl", "kerberos");
        suggest(site, "principal", get_setting(site, "metastore.client.kerberos.principal"));
        suggest(site, "principal", get_setting(site, "metastore.kerberos.principal"));
    }
}

static char *thrift_source(Site *site, const char *uris, GError **error)
{
    g_auto(GStrv) parts = g_strsplit_set(uris, ", \t\r\n", -1);
    g_autoptr(GString) source = g_string_new(NULL);
    const char *unspoken = NULL;

    if (setting_is(site, "metastore.thrift.compact.protocol.enabled", "true"))
        unspoken = "Thrift's compact protocol";
    else if (setting_is(site, "metastore.client.transport.mode", "http"))
        unspoken = "Thrift over HTTP";
    else if (setting_is(site, "metastore.service.discovery.mode", "zookeeper"))
        unspoken = "discovery through ZooKeeper";
    if (unspoken) {
        error_set(error, ENOTSUP,
                  "it asks for %s, which is not supported; give a binary thrift://HOST:PORT, or the "
                  "metastore's database, as SOURCE",
                  unspoken);
        return NULL;
    }
    if (!check_resolved("hive.metastore.uris", uris, error))
        return NULL;

    for (char **part = parts; *part; part++) {
        const char *address = strstr(*part, "://");
        if (**part)
            g_string_append_printf(source, "%s%s", source->len ? "," : "thrift://",
                                   address ? address + 3 : *part);
    }
    suggest_security(site);
    return g_strdup(source->str);
}

static char *jdbc_source(Site *site, const char *url, GError **error)
{
    const char *user = get(site, "javax.jdo.option.ConnectionUserName");
    const char *source = g_ascii_strncasecmp(url, "jdbc:", 5) == 0 ? url + 5 : url;
    const char *host = strstr(source, "://");

    if (!host || !(g_str_has_prefix(source, "mysql:") || g_str_has_prefix(source, "mariadb:") ||
                   g_str_has_prefix(source, "postgresql:"))) {
        error_set(error, ENOTSUP,
                  "its database is of the kind '%.*s', and only MySQL, MariaDB and PostgreSQL can be opened "
                  "directly; start the metastore and give thrift://HOST:PORT as SOURCE",
                  (int)strcspn(source, ":/@;?"), source);
        return NULL;
    }
    if (!check_resolved("javax.jdo.option.ConnectionURL", url, error) ||
        !check_resolved("javax.jdo.option.ConnectionUserName", user, error))
        return NULL;
    suggest(site, "password", get(site, "javax.jdo.option.ConnectionPassword"));

    host += 3;
    if (!user || host[strcspn(host, "@/?")] == '@')
        return g_strdup(source);
    g_autofree char *escaped = g_uri_escape_string(user, NULL, FALSE);
    return g_strdup_printf("%.*s%s@%s", (int)(host - source), source, escaped, host);
}

static char *find_source(Site *site, GError **error)
{
    const char *uris = get(site, "metastore.thrift.uris");
    const char *url = get(site, "javax.jdo.option.ConnectionURL");

    if (!uris)
        uris = get(site, "hive.metastore.uris");
    suggest(site, "catalog", get_setting(site, "metastore.catalog.default"));
    if (uris)
        return thrift_source(site, uris, error);
    if (url)
        return jdbc_source(site, url, error);

    const char *factory = get(site, "hive.metastore.client.factory.class");
    if (factory && strstr(factory, "Glue"))
        error_set(error, EINVAL, "it sends Hive to the Glue Data Catalog; give glue:// as SOURCE");
    else
        error_set(error, EINVAL,
                  "it names no metastore: set hive.metastore.uris or javax.jdo.option.ConnectionURL");
    return NULL;
}

char *hive_site_resolve(const char *path, Options *options, GError **error)
{
    g_autoptr(HadoopConfig) config = hadoop_config_read(path, error);
    if (!config)
        return NULL;

    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) failure = NULL;
    Site site = {.config = config, .options = options, .texts = texts};
    g_autofree char *source = find_source(&site, &failure);

    if (site.failure) {
        g_clear_error(&failure);
        failure = site.failure;
    }
    if (!failure)
        return g_steal_pointer(&source);
    g_propagate_prefixed_error(error, g_steal_pointer(&failure), "%s: ", path);
    return NULL;
}
