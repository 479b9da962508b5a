/* Reads partitions a page at a time: one query finds their ids, and one for each other SQL table fetches what
 * belongs to those. The server then joins almost nothing, and mostly reads stretches of primary keys. */
#include "backends/hivesql/partitions.h"
#include "backends/model/files.h"

#include <string.h>

/* Parameters and columns can be of any size, so a page that outgrows this is read in smaller ones. */
enum { PAGE_BYTES = 8 * 1024 * 1024, PAGE_SHRINKAGE = 4 };

enum { P_ID, P_CREATED, P_ACCESSED, P_DESCRIPTOR };

typedef struct IdSpool {
    Ids *buffer;
    int fd; /* -1 until the buffer has been full */
    size_t written;
    GError *failure;
} IdSpool;

static void flush_ids(IdSpool *spool)
{
    if (spool->fd < 0 && !spool->failure)
        spool->fd = files_temporary(&spool->failure);
    if (!spool->failure)
        files_write_at(spool->fd, spool->buffer->data, spool->buffer->len * sizeof(gint64),
                       (off_t)(spool->written * sizeof(gint64)), &spool->failure);
    spool->written += spool->buffer->len;
    g_array_set_size(spool->buffer, 0);
}

static void spool_id(gint64 id, void *data)
{
    IdSpool *spool = data;
    g_array_append_val(spool->buffer, id);
    if (spool->buffer->len == 16 * PARTITION_PAGE)
        flush_ids(spool);
}

/* From the file while it lasts, and then from the buffer. */
static bool read_ids(const IdSpool *spool, size_t first, size_t most, Ids *page, GError **error)
{
    if (first < spool->written) {
        g_array_set_size(page, (guint)MIN(most, spool->written - first));
        return files_read_at(spool->fd, page->data, page->len * sizeof(gint64),
                             (off_t)(first * sizeof(gint64)), error);
    }
    first -= spool->written;
    g_array_set_size(page, 0);
    g_array_append_vals(page, &g_array_index(spool->buffer, gint64, first),
                        (guint)MIN(most, spool->buffer->len - first));
    return true;
}

bool hivesql_each_page(Job *job, const char *condition, PageVisit visit, void *data, GError **error)
{
    Session *session = job->session;
    g_autoptr(Ids) buffer = sql_ids_new();
    g_autoptr(Ids) page = sql_ids_new();
    IdSpool spool = {.buffer = buffer, .fd = -1};
    sql_stream(sql_select(session, "SELECT $PART_ID FROM $PARTITIONS p WHERE ? ORDER BY 1", SQL(condition)),
               spool_id, &spool);
    bool listed = sql_run(session, error);
    g_auto(Fd) fd = spool.fd;
    g_autoptr(GError) failure = spool.failure;
    if (listed && failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    if (*error)
        return false;
    for (size_t done = 0, size = PARTITION_PAGE; done < spool.written + buffer->len;) {
        sql_forget_results(session);
        if (!read_ids(&spool, done, size, page, error))
            return false;
        if (visit(job, page, data, error)) {
            done += page->len;
            size = session->held < PAGE_BYTES / PAGE_SHRINKAGE ? MIN(2 * size, PARTITION_PAGE) : size;
        } else if (error_is(*error, E2BIG) && page->len > 1) {
            g_clear_error(error);
            size = MAX(1, page->len / PAGE_SHRINKAGE);
        } else {
            return false;
        }
    }
    return true;
}

typedef struct Scan {
    const json_t *keys;
    const PartitionQuery *query;
    PartitionSet *out;
    LayoutFinder *layouts;
    GPtrArray *values;
    GArray *parameters;
    bool finished;
} Scan;

typedef struct Page {
    Result *partitions;
    Result *rare_parts;
    Result *values;
    Result *parameters;
    Descriptors descriptors;
    Extras extras;
} Page;

static Page select_partitions(Session *session, const char *condition, size_t most)
{
    return (Page){
        .partitions =
            sql_select(session,
                       "SELECT p.$PART_ID, p.$CREATE_TIME, p.$LAST_ACCESS_TIME, ? FROM $PARTITIONS p "
                       "LEFT JOIN $SDS s ON s.$SD_ID = p.$SD_ID WHERE ? LIMIT ?",
                       COLUMNS_OF(T_SDS, "s."), SQL(condition), NUMBER(most)),
        .rare_parts = hivesql_select_rare_parts(session),
    };
}

static void select_parts(Job *job, Page *page)
{
    g_autoptr(Ids) ids = hivesql_column_ids(page->partitions, P_ID);
    page->values = sql_select_owned(job->session, T_PARTITION_KEY_VALS, ids);
    page->parameters = sql_select_owned(job->session, T_PARTITION_PARAMS, ids);
    page->descriptors =
        hivesql_select_descriptors(job->session, page->rare_parts, page->partitions, P_DESCRIPTOR);
    page->extras = hivesql_select_extras(job, RECORD_PARTITION, ids);
}

static bool add_partition(Job *job, Scan *scan, const Page *page, Cells row, GError **error)
{
    Session *session = job->session;
    gint64 id = sql_number(row[P_ID]);
    Slice values = sql_owned(page->values, id);
    Slice parameters = sql_owned(page->parameters, id);
    if (values.count > scan->values->len)
        g_ptr_array_set_size(scan->values, (int)values.count);
    if (parameters.count > scan->parameters->len)
        g_array_set_size(scan->parameters, (guint)parameters.count);
    for (size_t i = 0; i < values.count; i++)
        scan->values->pdata[i] = (void *)sql_text(session, sql_row(values, i)[2]);
    Parameter *pairs = &g_array_index(scan->parameters, Parameter, 0);
    for (size_t i = 0; i < parameters.count; i++)
        pairs[i] = (Parameter){sql_text(session, sql_row(parameters, i)[1]),
                               sql_text(session, sql_row(parameters, i)[2])};
    partition_sort_parameters(pairs, parameters.count);

    g_autofree char *extra = NULL;
    if (page->extras.statistics || page->extras.grants) {
        g_autoptr(json_t) fields = json_object();
        hivesql_fill_extras(job, RECORD_PARTITION, &page->extras, id, fields);
        if (!partition_extra_text(fields, &extra, error))
            return false;
    }
    const char *location = sql_text(session, row[P_DESCRIPTOR + SD_LOCATION]);
    Partition partition = {
        .values = (const char *const *)scan->values->pdata,
        .value_count = values.count,
        .creation_time = sql_number(row[P_CREATED]),
        .last_access_time = sql_number(row[P_ACCESSED]),
        .parameters = pairs,
        .parameter_count = parameters.count,
        .location = *location ? location : NULL,
        .layout = hivesql_find_layout(scan->layouts, session, &page->descriptors, row + P_DESCRIPTOR, error),
        .extra = extra,
    };
    return partition.layout && sql_check_texts(session, error) &&
           partition_set_add(scan->out, &partition, error);
}

static bool add_page(Job *job, Scan *scan, const Page *page, GError **error)
{
    Slice rows = sql_all(page->partitions);
    for (size_t i = 0; i < rows.count; i++)
        if (!add_partition(job, scan, page, sql_row(rows, i), error))
            return error_prefix(error, "the partition with PART_ID %s: ", sql_row(rows, i)[P_ID]);
    return true;
}

/* The caller frees the condition. */
static char *wanted_partitions(const Job *job, const Scan *scan, const char *table)
{
    const SqlSchema *schema = job->session->schema;
    size_t levels = scan->query ? MIN(scan->query->prefix_count, json_array_size(scan->keys)) : 0;
    g_autoptr(GString) name = g_string_new(NULL);
    for (size_t i = 0; i < levels; i++) {
        name_append_partition_level(name, json_get_text(json_array_get(scan->keys, i), "name"),
                                    scan->query->prefix[i]);
        if (i + 1 < json_array_size(scan->keys))
            g_string_append_c(name, '/');
    }
    if (levels == 0 || !hivesql_may_exist(job->store, RECORD_PARTITION, name->str))
        return sql_format(schema, "p.$TBL_ID = ?", SQL(table));
    /* AWS's importer writes names that Hive would not, and those cannot be told by their start. */
    g_autofree char *key = g_strndup(name->str, strcspn(name->str, "=") + 1);
    return sql_format(schema, "p.$TBL_ID = ? AND (LEFT(p.$PART_NAME, ?) = ? OR LEFT(p.$PART_NAME, ?) <> ?)",
                      SQL(table), NUMBER(g_utf8_strlen(name->str, -1)), TEXT(name->str),
                      NUMBER(g_utf8_strlen(key, -1)), TEXT(key));
}

static bool check_table(Job *job, const Result *table, GError **error)
{
    return (sql_first(table) && sql_first(table)[0]) || hivesql_fail_missing(job->name, error);
}

/* The caller only counts, so one round trip is enough, and the partition has nothing but blank values. */
static bool scan_for_any(Job *job, void *data, GError **error)
{
    Scan *scan = data;
    g_autofree char *id = hivesql_table_id(job);
    Result *table = sql_select(job->session,
                               "SELECT $TBL_ID, (SELECT 1 FROM $PARTITIONS p WHERE p.$TBL_ID = t.$TBL_ID "
                               "LIMIT 1) FROM $TBLS t WHERE $TBL_ID = ?",
                               SQL(id));
    if (!sql_run_last(job->session, error) || !check_table(job, table, error))
        return false;
    while (scan->values->len < json_array_size(scan->keys))
        g_ptr_array_add(scan->values, "");
    g_autoptr(Layout) layout = layout_new(NULL, error);
    Partition partition = {.values = (const char *const *)scan->values->pdata,
                           .value_count = scan->values->len,
                           .layout = layout};
    return !sql_first(table)[1] || (layout && partition_set_add(scan->out, &partition, error));
}

/* Most tables fit one page, and take two round trips. For the others this adds nothing. */
static bool scan_at_once(Job *job, void *data, GError **error)
{
    Scan *scan = data;
    Session *session = job->session;

    g_autofree char *id = hivesql_table_id(job);
    g_autofree char *wanted = wanted_partitions(job, scan, id);
    session->max_held = PAGE_BYTES;
    Result *table = sql_select(session, "SELECT ?", SQL(id));
    Page page = select_partitions(session, wanted, PARTITION_PAGE + 1);
    if (!sql_run(session, error) || !check_table(job, table, error))
        return false;
    if (sql_all(page.partitions).count > PARTITION_PAGE)
        return true;
    select_parts(job, &page);
    scan->finished = sql_run_last(session, error) && add_page(job, scan, &page, error);
    return scan->finished;
}

static bool scan_page(Job *job, Ids *ids, void *scan, GError **error)
{
    Session *session = job->session;
    g_autofree char *among = sql_format(session->schema, "?", AMONG("p.$PART_ID", ids));
    session->max_held = ids->len > 1 ? PAGE_BYTES : 0;
    Page page = select_partitions(session, among, ids->len);
    if (!sql_run(session, error))
        return false;
    select_parts(job, &page);
    return sql_run(session, error) && add_page(job, scan, &page, error);
}

static bool scan_in_pages(Job *job, void *scan, GError **error)
{
    g_autofree char *id = hivesql_table_id(job);
    Result *table = sql_select(job->session, "SELECT ?", SQL(id));
    if (!sql_run(job->session, error) || !check_table(job, table, error))
        return false;
    g_autofree char *number = sql_format(job->session->schema, "?", NUMBER(sql_number(sql_first(table)[0])));
    g_autofree char *wanted = wanted_partitions(job, scan, number);
    return hivesql_each_page(job, wanted, scan_page, scan, error);
}

bool hivesql_scan_partitions(Catalog *catalog, const Call *call, const Name *name, Stored *table,
                             const PartitionQuery *query, PartitionSet *out, GError **error)
{
    g_autoptr(LayoutFinder) layouts = hivesql_layout_finder_new();
    g_autoptr(GPtrArray) values = g_ptr_array_sized_new(1);
    g_autoptr(GArray) parameters = g_array_sized_new(false, false, sizeof(Parameter), 1);
    Scan scan = {
        json_object_get(table->record, "partitionKeys"), query, out, layouts, values, parameters, false};
    if (query && query->any && query->prefix_count == 0)
        return hivesql_run(catalog, call, TRANSACTION_READ, name, scan_for_any, &scan, error);
    g_autoptr(GError) failure = NULL;
    if (!hivesql_run(catalog, call, TRANSACTION_READ, name, scan_at_once, &scan, &failure) &&
        !error_is(failure, E2BIG)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    return scan.finished || hivesql_run(catalog, call, TRANSACTION_READ, name, scan_in_pages, &scan, error);
}
