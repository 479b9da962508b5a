/* Finds out what the database has. Vendors mix the features of Hive's versions and sites convert single
 * columns, so the version number that it states is not asked. */
#include "backends/hivesql/store.h"

#include <string.h>

enum { DESCRIBED_TABLE = 1, DESCRIBED_COLUMN, CHARACTERS, BYTES, CHARACTER_SET, DECIMALS, NULLABLE };

/* A server refuses what its character set lacks, so one that is not listed costs only a later message. */
static Charset charset_named(const char *name)
{
    if (!name)
        return CHARSET_UNICODE;
    if (strcmp(name, "latin1") == 0 || strcmp(name, "win1252") == 0)
        return CHARSET_LATIN1;
    if (strcmp(name, "utf8mb3") == 0 || strcmp(name, "ucs2") == 0)
        return CHARSET_BMP;
    return strcmp(name, "ascii") == 0 ? CHARSET_ASCII : CHARSET_UNICODE;
}

static Limit describe_limit(const SqlSchema *schema, const ColumnSpec *spec, Cells row)
{
    Limit limit = {
        .max_chars = (size_t)sql_number(row[CHARACTERS]),
        .max_bytes = (size_t)sql_number(row[BYTES]),
        .charset = charset_named(row[CHARACTER_SET]),
        .lower_case = spec->flags & COLUMN_FOLDED,
    };
    if (schema->dialect == &sql_mysql && g_strcmp0(row[CHARACTER_SET], "utf8") == 0)
        limit.charset = CHARSET_BMP;
    if (limit.charset == CHARSET_LATIN1 && limit.max_bytes)
        limit =
            (Limit){.max_chars = limit.max_bytes, .charset = limit.charset, .lower_case = limit.lower_case};
    if (!(spec->flags & COLUMN_WIDE)) {
        limit.min = G_MININT32;
        limit.max = G_MAXINT32;
    }
    return limit;
}

static void describe_column(SqlSchema *schema, Cells row)
{
    const char *name = row[DESCRIBED_TABLE];
    SqlTable id = sql_table_named(name, strlen(name));
    if (id == T_COUNT)
        return;
    Table *table = &schema->tables[id];
    /* Where both spellings exist, Hive uses its own. */
    if (!table->name || strcmp(name, sql_tables[id].name) == 0) {
        g_free(table->name);
        table->name = g_strdup(name);
    }
    int place = sql_column_place(id, row[DESCRIBED_COLUMN]);
    if (place < 0)
        return;
    Column *column = &table->columns[place];
    column->present = true;
    column->nullable = row[NULLABLE] && strchr("1t", row[NULLABLE][0]);
    column->decimals = (int)sql_number(row[DECIMALS]);
    column->limit = describe_limit(schema, column->spec, row);
}

static bool has(const HiveSql *store, SqlTable table, const char *column)
{
    return sql_column(&store->schema, table, column)->present;
}

/* MySQL shows a user only the tables that they have rights to, and a part that is hidden would be lost. */
static bool is_needed(const HiveSql *store, SqlTable table)
{
    switch (table) {
    case T_KEY_CONSTRAINTS:
        return has(store, T_TBLS, "IS_REWRITE_ENABLED");
    case T_CTLGS:
        return has(store, T_DBS, "CTLG_NAME");
    case T_PART_COL_STATS:
        return store->with_partition_statistics;
    default:
        return !sql_tables[table].optional ||
               (store->with_grants && g_str_has_suffix(sql_tables[table].name, "_PRIVS"));
    }
}

static bool check_schema(const HiveSql *store, GError **error)
{
    if (!store->schema.tables[T_DBS].name)
        return error_fail(
            error, EINVAL,
            "this database is no Hive metastore, or this user may not read it: it shows no table "
            "DBS (javax.jdo.option.ConnectionURL in hive-site.xml names the right one)");
    for (SqlTable id = 0; id < T_COUNT; id++) {
        const Table *table = &store->schema.tables[id];
        for (size_t i = 0; is_needed(store, id) && i < table->count; i++)
            if (!table->columns[i].present && !(table->columns[i].spec->flags & COLUMN_OPTIONAL))
                return error_fail(
                    error, EINVAL,
                    "the metastore's database shows no %s.%s: grant SELECT on all of its tables, or "
                    "upgrade a schema older than Hive 1.2 with schematool",
                    sql_tables[id].name, table->columns[i].spec->name);
    }
    return true;
}

static size_t tighter(size_t left, size_t right)
{
    return left && right ? MIN(left, right) : MAX(left, right);
}

/* Grants and statistics have a field in several tables, and it must fit in each. */
static Limit limit_of(const SqlSchema *schema, const char *field)
{
    Limit limit = {.hold = HOLD_NEVER};
    for (const Table *table = schema->tables; table < schema->tables + T_COUNT; table++)
        for (const Column *column = table->columns; column < table->columns + table->count; column++) {
            if (!column->present || g_strcmp0(column->spec->field, field) != 0)
                continue;
            Limit other = limit;
            limit = column->limit;
            limit.max_chars = tighter(limit.max_chars, other.max_chars);
            limit.max_bytes = tighter(limit.max_bytes, other.max_bytes);
            limit.charset = MAX(limit.charset, other.charset);
            /* `adapt` sees to what is stored in another form. */
            if (column->spec->flags & COLUMN_BYTES || column->spec->words)
                limit = (Limit){0};
        }
    return limit;
}

static void state_limits(HiveSql *store)
{
    static const char *const unheld[] = {
        "column.parameters",
        "partitionKey.parameters",
        "storageDescriptor.additionalLocations",
        "storageDescriptor.schemaReference",
        "database.targetDatabase",
        "database.federatedDatabase",
        "database.createTableDefaultPermissions",
        "table.description",
        "table.lastAnalyzedTime",
        "table.targetTable",
        "table.viewDefinition",
        "table.partitionIndexes",
        "table.collectionOptions",
        "table.indexes",
        "partition.lastAnalyzedTime",
    };
    static const char *const grants[] = {"database.grants", "table.grants", "partition.grants"};
    const Limit never = {.hold = HOLD_NEVER};

    for (SqlTable table = 0; table < T_COUNT; table++)
        for (const ColumnSpec *spec = sql_tables[table].columns; spec->name; spec++)
            if (spec->field)
                limits_set(store->limits, spec->field, limit_of(&store->schema, spec->field));
    for (size_t i = 0; i < G_N_ELEMENTS(unheld); i++)
        limits_set(store->limits, unheld[i], never);
    for (size_t i = 0; !store->with_grants && i < G_N_ELEMENTS(grants); i++)
        limits_set(store->limits, grants[i], never);
    if (!store->with_partition_statistics)
        limits_set(store->limits, "partition.columnStatistics", never);
    if (!store->schema.tables[T_KEY_CONSTRAINTS].name)
        limits_set(store->limits, "table.constraints", never);
}

static int hive_major(const HiveSql *store)
{
    if (has(store, T_DBS, "CTLG_NAME"))
        return has(store, T_DBS, "TYPE") ? 4 : 3;
    return store->schema.tables[T_KEY_CONSTRAINTS].name ? 2 : 1;
}

/* A schema that no metastore has run on yet has "TBD" for the catalog's location. */
static const char *location_in(Session *session, const Result *result)
{
    const char *location = sql_first(result) ? sql_text(session, sql_first(result)[1]) : "";
    return strchr(location, '/') ? location : NULL;
}

static bool find_catalog(Job *job, GError **error)
{
    HiveSql *store = job->store;
    Session *session = job->session;
    bool is_usual = strcmp(store->catalog_name, "hive") == 0;
    bool has_catalogs = has(store, T_DBS, "CTLG_NAME");
    if (!has_catalogs && !is_usual)
        return error_fail(error, EINVAL,
                          "this metastore has no catalogs, which came with Hive 3; leave out -o catalog=");
    g_free(store->in_catalog);
    store->in_catalog =
        sql_format(&store->schema, has_catalogs ? "AND d.$CTLG_NAME = ?" : "", TEXT(store->catalog_name));

    Result *catalog = has_catalogs
                          ? sql_select(session, "SELECT 0, $LOCATION_URI FROM $CTLGS WHERE $NAME = ?",
                                       TEXT(store->catalog_name))
                          : NULL;
    Result *database = sql_select(session, "SELECT 0, $DB_LOCATION_URI FROM $DBS d WHERE $NAME = 'default' ?",
                                  SQL(store->in_catalog));
    Result *packet =
        store->schema.dialect == &sql_mysql ? sql_select(session, "SELECT @@max_allowed_packet") : NULL;
    if (!sql_run_last(session, error))
        return false;
    if (!is_usual && !sql_first(catalog))
        return error_fail(error, EINVAL,
                          "the metastore has no catalog '%s'; create it with schematool -createCatalog",
                          store->catalog_name);
    if (sql_first(packet))
        sql_pool_limit_scripts(store->pool, (size_t)sql_number(sql_first(packet)[0]));
    const char *warehouse = location_in(session, catalog);
    warehouse = warehouse ? warehouse : location_in(session, database);
    store->warehouse = g_strdup(warehouse ? warehouse : "/user/hive/warehouse");
    return true;
}

bool hivesql_probe(Job *job, G_GNUC_UNUSED void *unused, GError **error)
{
    HiveSql *store = job->store;
    const char *names[T_COUNT + 1] = {0};
    for (SqlTable table = 0; table < T_COUNT; table++)
        names[table] = sql_tables[table].name;
    Result *described = sql_select(job->session, store->schema.dialect->describe, TEXTS(names));
    if (!sql_run(job->session, error))
        return false;
    Slice rows = sql_all(described);
    for (size_t i = 0; i < rows.count; i++)
        describe_column(&store->schema, sql_row(rows, i));
    if (!check_schema(store, error))
        return false;
    state_limits(store);
    store->catalog.traits.hive_major = hive_major(store);
    return find_catalog(job, error);
}
