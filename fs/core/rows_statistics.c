#include "fs/core/rows_statistics.h"

#include "fs/core/commit.h"

#define ACCURATE_KEY "COLUMN_STATS_ACCURATE"

/* Writers of several parts race to do the same. */
enum { MAX_ATTEMPTS = 3 };

typedef struct Watch {
    RowNotice base;
    Catalog *catalog;
    char *database;
    char *table;
    char *partition; /* its name, or NULL */
    GPtrArray *values;
} Watch;

static bool doubt_table(const Watch *watch, const Call *call, const Name *name, Stored *table, GError **error)
{
    if (!record_parameter(table->record, ACCURATE_KEY))
        return true;
    g_autoptr(json_t) edited = json_deep_copy(table->record);
    json_object_del(json_object_get(edited, "parameters"), ACCURATE_KEY);
    g_autoptr(json_t) record = record_normalize(RECORD_TABLE, edited, error);
    return record && commit_record(watch->catalog, call, name, record, table, &(Tally){0}, error);
}

static bool add_doubted(PartitionSet *wanted, const Partition *partition, GError **error)
{
    g_autofree Parameter *parameters = g_new(Parameter, partition->parameter_count);
    Partition doubted = *partition;
    doubted.parameters = parameters;
    doubted.parameter_count = 0;
    for (size_t i = 0; i < partition->parameter_count; i++)
        if (!g_str_equal(partition->parameters[i].key, ACCURATE_KEY))
            parameters[doubted.parameter_count++] = partition->parameters[i];
    return partition_set_add(wanted, &doubted, error);
}

static bool doubt_partition(const Watch *watch, const Call *call, const Name *name, Stored *table,
                            GError **error)
{
    PartitionQuery query = {.prefix = (const char *const *)watch->values->pdata,
                            .prefix_count = watch->values->len};
    g_autoptr(PartitionSet) current = catalog_partitions(watch->catalog, call, name, table, &query, error);
    if (!current)
        return false;
    g_autoptr(PartitionSet) wanted = partition_set_new_like(current);
    g_autoptr(PartitionCursor) cursor = partition_cursor_new(current);
    for (const Partition *partition; (partition = partition_cursor_next(cursor));)
        if (g_str_equal(partition->name, watch->partition) && !add_doubted(wanted, partition, error))
            return false;
    g_auto(PartitionPlan) plan = {0};
    return partition_cursor_finish(cursor, error) &&
           commit_plan_partitions(table->record, wanted, current, false, &plan, error) &&
           commit_partitions(watch->catalog, call, name, table, &plan, &(Tally){0}, error);
}

static bool doubt(const RowNotice *base, const Call *call, GError **error)
{
    const Watch *watch = (const Watch *)base;
    Name name = name_table(watch->database, watch->table);
    for (int attempt = 1;; attempt++) {
        g_autoptr(Stored) table = NULL;
        g_autoptr(GError) failure = NULL;
        if (catalog_get(watch->catalog, call, &name, &table, &failure) &&
            (!table || !table->record ||
             (watch->partition ? doubt_partition : doubt_table)(watch, call, &name, table, &failure)))
            return true;
        if (attempt == MAX_ATTEMPTS || !error_is(failure, ESTALE))
            return error_fail(error, error_errno(failure), "cannot mark the statistics as out of date: %s",
                              failure->message);
    }
}

static void free_watch(RowNotice *base)
{
    Watch *watch = (Watch *)base;
    g_free(watch->database);
    g_free(watch->table);
    g_free(watch->partition);
    g_ptr_array_unref(watch->values);
    g_free(watch);
}

RowTable *rows_open_watched(Catalog *catalog, const Call *call, const RowProvider *provider,
                            const RowRequest *request, GError **error)
{
    const Partition *partition = request->partition;
    RowTable *rows = provider->open(call, request, error);
    if (!rows || !(partition ? partition_parameter(partition, ACCURATE_KEY)
                             : record_parameter(request->table, ACCURATE_KEY)))
        return rows;
    Watch *watch = g_new(Watch, 1);
    *watch = (Watch){.base = {.run = doubt, .free = free_watch},
                     .catalog = catalog,
                     .database = g_strdup(request->name.database),
                     .table = g_strdup(request->name.object),
                     .partition = partition ? g_strdup(partition->name) : NULL,
                     .values = g_ptr_array_new_with_free_func(g_free)};
    for (size_t i = 0; partition && i < partition->value_count; i++)
        g_ptr_array_add(watch->values, g_strdup(partition->values[i]));
    rows->notice = &watch->base;
    return rows;
}
