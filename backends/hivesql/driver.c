#include "backends/driver.h"

#include "backends/hivesql/store.h"

enum { DEFAULT_CONNECTIONS = 8 };

typedef struct Bound {
    HiveSql *store;
    const Name *name;
    JobWork work;
    void *data;
} Bound;

static bool run_job(Session *session, void *data, GError **error)
{
    Bound *bound = data;
    Job job = {.store = bound->store, .session = session, .name = bound->name};
    return bound->work(&job, bound->data, error);
}

bool hivesql_run(Catalog *catalog, const Call *call, Transaction kind, const Name *name, JobWork work,
                 void *data, GError **error)
{
    Bound bound = {(HiveSql *)catalog, name, work, data};
    if (sql_transact(bound.store->pool, call, kind, run_job, &bound, error))
        return true;
    /* The database may have been restored from a backup, whose sequences know nothing of our spare ids. */
    if (kind != TRANSACTION_READ)
        hivesql_forget_ids(bound.store);
    return false;
}

static void free_store(Catalog *catalog)
{
    HiveSql *store = (HiveSql *)catalog;
    sql_pool_free(store->pool);
    sql_schema_release(&store->schema);
    limits_free(store->limits);
    g_free(store->catalog_name);
    g_free(store->in_catalog);
    g_free(store->warehouse);
    g_mutex_clear(&store->lock);
    g_free(store);
}

static const CatalogOps operations = {
    .list = hivesql_list,
    .read = hivesql_read,
    .put = hivesql_put,
    .drop = hivesql_drop,
    .scan_partitions = hivesql_scan_partitions,
    .put_partitions = hivesql_put_partitions,
    .free = free_store,
    .adapt = hivesql_adapt,
    .changes = hivesql_changes,
};

static Catalog *open_catalog(const char *source, const Options *options, const Call *call, GError **error)
{
    SqlAddress *address = sql_address_new(source, options, error);
    if (!address)
        return NULL;
    size_t connections = (size_t)MAX(1, options_number(options, "connections", DEFAULT_CONNECTIONS));
    HiveSql *store = g_new0(HiveSql, 1);
    g_autoptr(Catalog) catalog = &store->catalog;
    g_mutex_init(&store->lock);
    sql_schema_init(&store->schema, address->postgres ? &sql_postgres : &sql_mysql);
    store->limits = limits_new();
    store->pool = sql_pool_new(address, &store->schema, connections);
    store->catalog_name = g_ascii_strdown(options_text(options, "catalog", "hive"), -1);
    store->with_grants = options_has_word(options, "with", "grants");
    store->with_partition_statistics = options_has_word(options, "with", "partition_statistics");
    *catalog = (Catalog){
        .ops = &operations,
        .traits = {.label = "Hive",
                   .limits = store->limits,
                   .live = true,
                   .lists_records = true,
                   .width = connections},
    };
    if (!hivesql_run(catalog, call, TRANSACTION_READ, NULL, hivesql_probe, NULL, error) ||
        (options_flag(options, "snapshot") && !sql_pool_freeze(store->pool, call, error)))
        return NULL;
    return g_steal_pointer(&catalog);
}

static char *identify(G_GNUC_UNUSED const char *source, const Options *options)
{
    return g_ascii_strdown(options_text(options, "catalog", "hive"), -1);
}

const Driver hivesql_driver = {
    .prefixes = (const char *const[]){"mysql://", "mariadb://", "postgresql://", "postgres://", NULL},
    .usage = "mysql://USER@HOST/DB\ta Hive metastore's own database, on MySQL or MariaDB\n"
             "postgresql://USER@HOST/DB\tthe same on PostgreSQL",
    .options =
        (const OptionSpec[]){
            {"catalog", OPTION_TEXT, "NAME", "the catalog of a Hive 3 or later (default hive)"},
            {"user", OPTION_TEXT, "NAME", "the SQL user, in place of the one in SOURCE"},
            {"defaults_file", OPTION_PATH, "FILE", "a MySQL option file to read instead of the usual ones"},
            {"connections", OPTION_NUMBER, "N", "how many tables to work on at once (default 8)"},
            {"tls", OPTION_CHOICE, "verify|unverified|off",
             "use TLS (default verify, and off on this machine)"},
            {"tls_ca", OPTION_PATH, "FILE", "trust these PEM authorities, not the system's"},
            {"tls_cert", OPTION_PATH, "FILE", "our PEM certificate, for a server that asks for one"},
            {"tls_key", OPTION_PATH, "FILE", "its PEM key"},
            {0},
        },
    .open_catalog = open_catalog,
    .identify = identify,
};
