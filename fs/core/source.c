#include "fs/core/source.h"

#include "backends/counter.h"
#include "fs/core/fit.h"
#include "fs/core/hive_site.h"
#include "fs/core/rewrite.h"
#include "fs/core/rows.h"
#include "fs/core/undo.h"

#include <string.h>

enum { DEFAULT_TIMEOUT_MS = 60 * 1000, ID_DIGITS = 16 };

#define X(name) extern const Driver name##_driver;
DRIVERS
#undef X
#define X(name) &name##_driver,
const Driver *const source_drivers[] = {DRIVERS NULL};
#undef X

const OptionSpec source_options[] = {
    {"ro", OPTION_FLAG, NULL, "read only"},
    {"snapshot", OPTION_FLAG, NULL, "read only, and show the store as it was at one instant"},
    {"allow_delete", OPTION_FLAG, NULL, "allow dropping partitions, tables, databases and sequences"},
    {"replace", OPTION_FLAG, NULL, "a written file is the whole truth: what it omits is dropped"},
    {"with", OPTION_TEXTS, "partition_statistics:grants", "also read and write one or both of these"},
    {"timeout", OPTION_SECONDS, "SECONDS", "how long a server may stay silent (default 60)"},
    {"password_file", OPTION_PATH, "FILE", "take the password from the first line of FILE"},
    {0},
};

char *source_redact(const char *text)
{
    /* The password of "user:password@", which may hold any character, and URL parameters that name a secret.
     */
    g_autoptr(GRegex) secrets =
        g_regex_new("://[^/:?]*\\K:(?![0-9]*([/?,]|$)).*(?=@)|"
                    "[?&;][^?&;=]*(password|pwd|secret|token|authMechanismProperties)[^?&;=]*=\\K[^&]*",
                    G_REGEX_CASELESS | G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    return strstr(text, "://") ? g_regex_replace_literal(secrets, text, -1, 0, "", 0, NULL) : g_strdup(text);
}

/* The SOURCE as a driver takes it, which means the same from any folder. */
static char *spell_out(const char *text)
{
    if (g_str_has_prefix(text, "jdbc:"))
        return g_strdup(text + strlen("jdbc:"));
    if (strstr(text, "://"))
        return g_strdup(text);
    const char *prefix = g_str_has_prefix(text, "seq:") ? "seq:" : "";
    g_autofree char *path = g_canonicalize_filename(text + strlen(prefix), NULL);
    return g_strconcat(prefix, path, NULL);
}

static const Driver *find_driver(const char *address, GError **error)
{
    for (const Driver *const *driver = source_drivers; *driver; driver++)
        for (const char *const *prefix = (*driver)->prefixes; *prefix; prefix++)
            if (g_str_has_prefix(address, *prefix))
                return *driver;
    error_set(error, EINVAL, "no store takes a source that starts with '%.*s:': see catalogfs --help",
              (int)strcspn(address, ":"), address);
    return NULL;
}

static bool check_with(const Options *options, GError **error)
{
    for (const char *const *value = options_texts(options, "with"); *value; value++) {
        g_auto(GStrv) words = g_strsplit(*value, ":", -1);
        for (char **word = words; *word; word++)
            if (strcmp(*word, "grants") != 0 && strcmp(*word, "partition_statistics") != 0)
                return error_fail(error, EINVAL,
                                  "option 'with' takes partition_statistics and grants, not '%s'", *word);
    }
    return true;
}

static bool check_options(Options *options, const Driver *driver, const OptionSpec *more, GError **error)
{
    const OptionSpec *maybe[] = {source_options,
                                 driver->options,
                                 more,
                                 driver->open_catalog ? rewrite_options : NULL,
                                 driver->open_catalog ? undo_options : NULL,
                                 driver->open_catalog ? row_place_options : NULL};
    const OptionSpec *tables[G_N_ELEMENTS(maybe) + 1] = {0};
    for (size_t i = 0, count = 0; i < G_N_ELEMENTS(maybe); i++)
        if (maybe[i])
            tables[count++] = maybe[i];
    return options_check(options, tables, error) && check_with(options, error) &&
           (options_milliseconds(options, "timeout", 1) > 0 ||
            error_fail(error, EINVAL, "option 'timeout' must be above 0"));
}

static char *make_id(const Driver *driver, const char *address, const Options *options)
{
    g_autofree char *redacted = source_redact(address);
    g_autofree char *more = driver->identify ? driver->identify(address, options) : NULL;
    g_autofree char *identity = g_strconcat(redacted, "\n", more, NULL);
    char *id = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);
    id[ID_DIGITS] = '\0';
    return id;
}

static bool open_store(Source *source, const Driver *driver, const char *address, const Call *call,
                       GError **error)
{
    if (driver->open_counters)
        return (source->counters = driver->open_counters(address, source->options, call, error));
    Catalog *catalog = driver->open_catalog(address, source->options, call, error);
    if (catalog)
        catalog =
            undo_wrap(fit_wrap(catalog, source->options, options_flag(source->options, "ro")), source, error);
    return catalog && (source->catalog = rewrite_wrap(catalog, source->options, error));
}

Source *source_open(const char *text, const Options *options, const OptionSpec *more, const Call *cancel,
                    GError **error)
{
    if (!*text || options_flag(options, "password")) {
        error_set(error, EINVAL,
                  *text ? "a password on the command line shows in ps: use -o password_file=FILE"
                        : "the source is empty");
        return NULL;
    }
    g_autoptr(Source) source = g_new0(Source, 1);
    g_autofree char *address = spell_out(text);
    source->label = source_redact(address);
    source->options = options_copy(options);
    if (address[0] == '/' && g_str_has_suffix(address, ".xml")) {
        g_autofree char *named = hive_site_resolve(address, source->options, error);
        if (!named)
            return NULL;
        g_free(address);
        address = spell_out(named);
    }
    const Driver *driver = find_driver(address, error);
    if (!driver || !check_options(source->options, driver, more, error))
        return NULL;
    if (options_flag(options, "snapshot") || options_flag(options, "browse"))
        options_add(source->options, "ro", NULL);
    source->id = make_id(driver, address, source->options);
    source->call.timeout_ms = options_milliseconds(source->options, "timeout", DEFAULT_TIMEOUT_MS);

    Call call = cancel ? *cancel : source->call;
    call.timeout_ms = source->call.timeout_ms;
    if (open_store(source, driver, address, &call, error))
        return g_steal_pointer(&source);
    g_prefix_error(error, "cannot open %s: ", source->label);
    return NULL;
}

void source_free(Source *source)
{
    if (!source)
        return;
    catalog_free(source->catalog);
    counters_free(source->counters);
    options_free(source->options);
    g_free(source->label);
    g_free(source->id);
    g_free(source);
}
