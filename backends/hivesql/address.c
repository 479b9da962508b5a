#include "backends/hivesql/address.h"

#include <arpa/inet.h>
#include <string.h>
#include <unistd.h>

static void clear_host(void *host)
{
    g_free(((SqlHost *)host)->name);
}

void sql_address_free(SqlAddress *address)
{
    if (!address)
        return;
    g_array_unref(address->hosts);
    char *texts[] = {address->socket,   address->database, address->schema,
                     address->user,     address->password, address->tls_ca,
                     address->tls_cert, address->tls_key,  address->defaults_file};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_free(address);
}

/* MariaDB's JDBC driver does not decode, so a "%" that starts no escape stands for itself. */
static char *decode(const char *start, const char *end)
{
    char *text = g_uri_unescape_segment(start, end, NULL);
    return text ? text : g_strndup(start, (size_t)(end - start));
}

static void replace(char **slot, const char *text)
{
    if (!text)
        return;
    g_free(*slot);
    *slot = g_strdup(text);
}

/* Keys are in lower case, without "-" and "_": the drivers spell one setting in several ways. */
static GHashTable *parse_query(const char *query)
{
    GHashTable *settings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_auto(GStrv) pairs = g_strsplit(query, "&", -1);
    for (char **pair = pairs; *pair; pair++) {
        const char *text = g_str_has_prefix(*pair, "amp;") ? *pair + strlen("amp;") : *pair;
        GString *key = g_string_new(NULL);
        for (; *text && *text != '='; text++)
            if (*text != '-' && *text != '_')
                g_string_append_c(key, g_ascii_tolower(*text));
        g_hash_table_replace(settings, g_string_free(key, false),
                             *text ? decode(text + 1, text + strlen(text)) : g_strdup("true"));
    }
    return settings;
}

static const char *setting(GHashTable *settings, const char *key, const char *other_key)
{
    const char *value = g_hash_table_lookup(settings, key);
    return value || !other_key ? value : g_hash_table_lookup(settings, other_key);
}

static bool is_word(const char *text, const char *word)
{
    return text && g_ascii_strcasecmp(text, word) == 0;
}

static bool add_host(SqlAddress *address, const char *text, const char *usual_port, GError **error)
{
    const char *bracket = text[0] == '[' ? strchr(text, ']') : NULL;
    const char *colon = strchr(bracket ? bracket : text, ':');
    const char *port = colon ? colon + 1 : usual_port;
    guint64 number = 0;
    if (port && !g_ascii_string_to_unsigned(port, 10, 1, G_MAXUINT16, &number, NULL))
        return error_fail(
            error, EINVAL,
            "the port must be a number from 1 to 65535 (in a password, write / as %%2F and ? as %%3F)");
    g_autofree char *name =
        bracket ? decode(text + 1, bracket) : decode(text, colon ? colon : strchr(text, 0));
    if (name[0] == '/')
        replace(&address->socket, name);
    SqlHost host = {.name = name[0] && name[0] != '/' ? g_steal_pointer(&name) : NULL, .port = (int)number};
    g_array_append_val(address->hosts, host);
    return true;
}

static bool parse_authority(SqlAddress *address, const char *authority, GHashTable *settings, GError **error)
{
    const char *at = strrchr(authority, '@');
    if (at) {
        const char *colon = memchr(authority, ':', (size_t)(at - authority));
        address->user = decode(authority, colon ? colon : at);
        address->password = colon ? decode(colon + 1, at) : NULL;
    }
    const char *list = at ? at + 1 : authority;
    const char *port = setting(settings, "port", NULL);
    if (!*list) {
        const char *host = setting(settings, "host", NULL);
        host = host || !address->postgres ? host : g_getenv("PGHOST");
        return add_host(address, host ? host : "", port, error);
    }
    g_auto(GStrv) hosts = g_strsplit(list, ",", -1);
    for (char **host = hosts; *host; host++)
        if (!add_host(address, *host, port, error))
            return false;
    return true;
}

static bool parse_mode(const char *word, SqlTls *tls, GError **error)
{
    static const char *const spellings[][5] = {
        [SQL_TLS_DEFAULT] = {"prefer", "preferred", "allow"},
        [SQL_TLS_OFF] = {"off", "disable", "disabled"},
        [SQL_TLS_UNVERIFIED] = {"unverified", "require", "required", "trust"},
        [SQL_TLS_AUTHORITY] = {"verify-ca", "verify_ca"},
        [SQL_TLS_VERIFY] = {"verify", "verify-full", "verify_identity"},
    };
    for (size_t mode = 0; mode < G_N_ELEMENTS(spellings); mode++)
        for (const char *const *spelling = spellings[mode]; *spelling; spelling++)
            if (is_word(word, *spelling)) {
                *tls = (SqlTls)mode;
                return true;
            }
    return error_fail(error, EINVAL, "unknown sslmode '%s': use disable, require, verify-ca or verify-full",
                      word);
}

static const char *requested_mode(const SqlAddress *address, GHashTable *settings)
{
    const char *mode = setting(settings, "sslmode", NULL);
    const char *use = setting(settings, "usessl", "ssl");
    if (mode)
        return mode;
    if (is_word(use, "false"))
        return "off";
    if (!use && !is_word(setting(settings, "requiressl", NULL), "true"))
        return address->postgres ? g_getenv("PGSSLMODE") : NULL;
    bool trusting = is_word(setting(settings, "verifyservercertificate", NULL), "false") ||
                    is_word(setting(settings, "trustservercertificate", NULL), "true") ||
                    is_word(setting(settings, "sslfactory", NULL), "org.postgresql.ssl.NonValidatingFactory");
    return trusting ? "unverified" : "verify";
}

/* The daemon leaves its working folder, and connects again later. */
static bool take_file(char **slot, const char *path, GError **error)
{
    if (!path)
        return true;
    *slot = g_canonicalize_filename(path, NULL);
    return access(*slot, R_OK) == 0 || error_system(error, "cannot read %s", *slot);
}

static bool parse_tls(SqlAddress *address, GHashTable *settings, const Options *options, GError **error)
{
    const char *mode = options_text(options, "tls", requested_mode(address, settings));
    if (mode && !parse_mode(mode, &address->tls, error))
        return false;
    if (address->tls == SQL_TLS_OFF)
        return true;
    const char *ca = setting(settings, "sslrootcert", "serversslcert");
    ca = options_text(options, "tls_ca", ca ? ca : setting(settings, "sslca", NULL));
    if (!ca && address->tls != SQL_TLS_UNVERIFIED &&
        setting(settings, "trustcertificatekeystoreurl", "truststore"))
        return error_fail(
            error, EINVAL,
            "a Java trust store cannot be read: export its certificate (keytool -exportcert -rfc) "
            "and name that file with -o tls_ca=FILE");
    const char *cert = options_text(options, "tls_cert", setting(settings, "sslcert", NULL));
    if (address->tls == SQL_TLS_DEFAULT && (ca || cert))
        address->tls = SQL_TLS_VERIFY;
    if (address->tls == SQL_TLS_UNVERIFIED && ca)
        address->tls = SQL_TLS_AUTHORITY;
    return take_file(&address->tls_ca, is_word(ca, "system") ? NULL : ca, error) &&
           take_file(&address->tls_cert, cert, error) &&
           take_file(&address->tls_key, options_text(options, "tls_key", setting(settings, "sslkey", NULL)),
                     error);
}

SqlAddress *sql_address_new(const char *source, const Options *options, GError **error)
{
    g_autoptr(SqlAddress) address = g_new0(SqlAddress, 1);
    address->postgres = g_ascii_tolower(source[0]) == 'p';
    address->hosts = g_array_new(false, false, sizeof(SqlHost));
    g_array_set_clear_func(address->hosts, clear_host);

    const char *start = strstr(source, "://") + strlen("://");
    const char *path = start + strcspn(start, "/?");
    const char *query = path + strcspn(path, "?");
    g_autofree char *authority = g_strndup(start, (size_t)(path - start));
    g_autoptr(GHashTable) settings = parse_query(*query ? query + 1 : "");
    g_autofree char *password = NULL;
    if (!parse_authority(address, authority, settings, error) ||
        !parse_tls(address, settings, options, error) || !options_password(options, &password, error) ||
        !take_file(&address->defaults_file, options_text(options, "defaults_file", NULL), error))
        return NULL;
    if (query - path < 2) {
        error_set(error, EINVAL, "the SOURCE names no SQL database: write it as %s://USER@HOST/DATABASE",
                  address->postgres ? "postgresql" : "mysql");
        return NULL;
    }
    address->database = decode(path + 1, query[-1] == '/' ? query - 1 : query);
    replace(&address->user, options_text(options, "user", setting(settings, "user", NULL)));
    replace(&address->password, password ? password : setting(settings, "password", NULL));
    replace(&address->socket, setting(settings, "socket", "localsocket"));
    replace(&address->schema, setting(settings, "currentschema", NULL));
    return g_steal_pointer(&address);
}

static bool is_this_machine(const char *name)
{
    struct in_addr number;
    return is_word(name, "localhost") || is_word(name, "::1") ||
           (inet_pton(AF_INET, name, &number) == 1 &&
            ntohl(number.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

SqlTls sql_address_tls(const SqlAddress *address, const SqlHost *host)
{
    if (address->tls != SQL_TLS_DEFAULT)
        return address->tls;
    return address->socket || !host->name || is_this_machine(host->name) ? SQL_TLS_OFF : SQL_TLS_VERIFY;
}
