#include "backends/driver.h"
#include "backends/metastore/location.h"
#include "backends/metastore/rpc.h"

#include <grp.h>
#include <pwd.h>
#include <string.h>

enum { MAX_GROUPS = 256 };

static const ThriftSpec identity = {
    THRIFT_MEMBERS(THRIFT_ALWAYS(1, "user", thrift_text), THRIFT_ALWAYS(2, "groups", thrift_texts))};

static const Method get_catalog = {
    "get_catalog",
    &THRIFT_STRUCT_OF(RPC_CATALOG(1)),
    .in_request = true,
    .result = &THRIFT_STRUCT_OF(
        THRIFT_FIELD(1, "catalog", THRIFT_STRUCT_OF(THRIFT_FIELD(3, "location", thrift_text)))),
    .errors = {ENOENT},
};

/* Hive 3 and Hive 4 brought these, which cost little and need no rights. */
static const Method get_catalogs = {.name = "get_catalogs"};
static const Method get_dataconnectors = {.name = "get_dataconnectors"};

static json_t *groups_of(const char *user)
{
    json_t *names = json_array();
    char buffer[16384];
    struct passwd account, *known = NULL;
    gid_t ids[MAX_GROUPS];
    int count = MAX_GROUPS;

    if (getpwnam_r(user, &account, buffer, sizeof buffer, &known) != 0 || !known)
        return names;
    getgrouplist(user, account.pw_gid, ids, &count);
    for (int i = 0; i < MIN(count, MAX_GROUPS); i++) {
        struct group group, *found = NULL;
        if (getgrgid_r(ids[i], &group, buffer, sizeof buffer, &found) == 0 && found)
            json_array_append_new(names, json_string(group.gr_name));
    }
    return names;
}

/* Without this the server would create directories as itself, not as the user. Hive's client does the same.
 */
static bool introduce(ThriftConnection *connection, const ThriftLogin *login, const Call *call,
                      GError **error)
{
    if (login->mechanism != THRIFT_NO_SASL)
        return true;
    g_autoptr(json_t) who = json_pack("{ssso}", "user", login->user, "groups", groups_of(login->user));
    g_autoptr(GString) bytes = g_string_new(NULL);
    g_autoptr(GString) reply = g_string_new(NULL);
    GError *failure = NULL;

    if (!thrift_encode(bytes, &identity, who, error))
        return false;
    ThriftRequest request = {.method = "set_ugi", .arguments = {bytes->str, bytes->len}};
    thrift_connection_call(connection, call, &request, reply, &failure);
    if (error_is(failure, ENOSYS))
        g_prefix_error(&failure, "it is not a Hive metastore, whose port is usually 9083: ");
    return rpc_forgive(failure, 0, error);
}

static const ThriftService service = {
    .default_port = 9083, .default_principal = "hive/_HOST", .greet = introduce};

/* Vendors mix versions, so it goes by the calls that the server knows. One that it refuses us, it knows. */
static bool find_version(Metastore *store, const Call *call, GError **error)
{
    const Method *const probes[] = {&get_catalogs, &get_dataconnectors};

    store->base.traits.hive_major = 2;
    for (size_t i = 0; i < G_N_ELEMENTS(probes); i++) {
        GError *failure = NULL;
        rpc_do(store, call, probes[i], NULL, NULL, &failure);
        if (failure && !error_is(failure, EIO) && !error_is(failure, EACCES))
            return rpc_forgive(failure, ENOSYS, error);
        g_clear_error(&failure);
        store->base.traits.hive_major++;
    }
    return true;
}

/* A new object with the settings that matter to us. */
static json_t *read_settings(Metastore *store, const Call *call, GError **error)
{
    static const char *const keys[][2] = {
        {"warehouse", "hive.metastore.warehouse.dir"}, {"external", "hive.metastore.warehouse.external.dir"},
        {"catalog", "metastore.catalog.default"},      {"limit", "hive.metastore.limit.partition.request"},
        {"sketches", "hive.stats.fetch.bitvector"},    {"histograms", "metastore.stats.fetch.kll"},
    };
    g_autoptr(json_t) settings = json_object();

    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        g_autofree char *value = rpc_setting(store, call, keys[i][1], error);
        if (!value)
            return NULL;
        json_set_text(settings, keys[i][0], *value ? value : NULL);
    }
    return g_steal_pointer(&settings);
}

static const char *setting_or(const json_t *settings, const char *key, const char *fallback)
{
    return json_object_get(settings, key) ? json_get_text(settings, key) : fallback;
}

static bool choose_catalog(Metastore *store, const Call *call, const json_t *settings, const char *wanted,
                           GError **error)
{
    const char *assumed = setting_or(settings, "catalog", "hive");
    const char *warehouse = setting_or(settings, "warehouse", "/user/hive/warehouse");

    if (metastore_major(store) >= 3)
        store->catalog = g_utf8_strdown(wanted ? wanted : assumed, -1);
    store->other_catalog = wanted && g_ascii_strcasecmp(wanted, assumed) != 0;
    if (!store->other_catalog) {
        store->warehouse =
            g_strdup(metastore_major(store) >= 4 ? setting_or(settings, "external", warehouse) : warehouse);
        return true;
    }
    if (!store->catalog)
        return error_fail(error, ENOTSUP,
                          "this metastore is older than Hive 3 and has no catalogs; leave out -o catalog=");

    g_autoptr(json_t) reply = rpc_get(store, call, &get_catalog, NULL, NULL, error);
    if (!reply)
        return error_prefix(error, "cannot open the catalog '%s': ", store->catalog);
    store->warehouse = g_strdup(setting_or(json_object_get(reply, "catalog"), "location", warehouse));
    return true;
}

/* The server does not tell its default file system. A warehouse that names none was qualified with it when
 * the database `default` was made, and a warehouse on HDFS or the local disk is taken to be on it. */
static bool find_default_root(Metastore *store, const Call *call, GError **error)
{
    g_autofree char *root = location_root(store->warehouse);
    const Name first = name_database("default");
    GError *failure = NULL;

    if (root) {
        if (g_str_has_prefix(root, "hdfs:") || g_str_has_prefix(root, "viewfs:") ||
            strcmp(root, "file:") == 0)
            store->default_root = g_steal_pointer(&root);
        return true;
    }
    g_autoptr(json_t) database = metastore_database(store, call, &first, &failure);
    const char *location = json_get_text(database, "locationUri");
    store->default_root = location ? location_root(location) : NULL;
    return rpc_forgive(failure, error_is(failure, EACCES) ? EACCES : ENOENT, error);
}

static bool survey(Metastore *store, const Call *call, const Options *options, GError **error)
{
    g_autoptr(json_t) settings = read_settings(store, call, error);
    if (!settings || !find_version(store, call, error) ||
        !choose_catalog(store, call, settings, options_text(options, "catalog", NULL), error))
        return false;
    store->partition_limit = g_ascii_strtoll(setting_or(settings, "limit", "0"), NULL, 10);
    store->gives_sketches =
        metastore_major(store) >= 3 && g_ascii_strcasecmp(setting_or(settings, "sketches", ""), "true") == 0;
    store->gives_histograms = g_ascii_strcasecmp(setting_or(settings, "histograms", ""), "true") == 0;
    return find_default_root(store, call, error);
}

static void free_store(Catalog *catalog)
{
    Metastore *store = (Metastore *)catalog;
    thrift_pool_free(store->pool);
    limits_free(store->limits);
    g_free(store->catalog);
    g_free(store->warehouse);
    g_free(store->default_root);
    g_free(store);
}

static const CatalogOps operations = {
    .list = metastore_list,
    .read = metastore_read,
    .put = metastore_put,
    .drop = metastore_drop,
    .scan_partitions = metastore_scan_partitions,
    .put_partitions = metastore_put_partitions,
    .free = free_store,
    .adapt = metastore_adapt,
    .changes = metastore_changes,
};

static Catalog *open_store(const char *source, const Options *options, const Call *call, GError **error)
{
    Metastore *store = g_new0(Metastore, 1);
    g_autoptr(Catalog) catalog = &store->base;
    const char *charset = options_text(options, "charset", "latin1");

    catalog->ops = &operations;
    if (options_flag(options, "snapshot")) {
        error_set(error, ENOTSUP,
                  "Thrift has no snapshots; leave out snapshot, or mount the metastore's database");
        return NULL;
    }
    store->with_grants = options_has_word(options, "with", "grants");
    store->with_partition_statistics = options_has_word(options, "with", "partition_statistics");
    store->pool = thrift_pool_new(source, &service, options, error);
    if (!store->pool || !survey(store, call, options, error))
        return NULL;
    store->limits = metastore_limits(store, strcmp(charset, "latin1") == 0    ? CHARSET_LATIN1
                                            : strcmp(charset, "utf8mb3") == 0 ? CHARSET_BMP
                                                                              : CHARSET_UNICODE);
    catalog->traits.label = "the Hive metastore";
    catalog->traits.limits = store->limits;
    catalog->traits.live = true;
    catalog->traits.width = MAX(thrift_pool_width(store->pool) / 2, 1);
    catalog->traits.needed_parameter = ""; /* no partition has it, so all are adapted */
    return g_steal_pointer(&catalog);
}

static char *identify(const char *source G_GNUC_UNUSED, const Options *options)
{
    return g_ascii_strdown(options_text(options, "catalog", "hive"), -1);
}

const Driver metastore_driver = {
    .prefixes = (const char *const[]){"thrift://", NULL},
    .usage = "thrift://HOST[:9083][,HOST...]\ta running Hive metastore",
    .options =
        (const OptionSpec[]){
            {"catalog", OPTION_TEXT, "NAME", "the catalog, from Hive 3 on (default: the server's)"},
            {"charset", OPTION_CHOICE, "latin1|utf8mb3|utf8mb4",
             "what all text columns of the metastore's database hold (default latin1)"},
            THRIFT_POOL_OPTIONS,
            {0},
        },
    .open_catalog = open_store,
    .identify = identify,
};
