/* Writes to a partitioned table: sorts the rows by their keys, registers the new partitions, and writes each.
 * In that order a failure leaves no files behind that would show once their partition is added. */
#include "backends/model/row_convert.h"
#include "backends/model/row_spool.h"
#include "fs/core/commit.h"
#include "fs/core/rows_partitioned.h"

enum { MAX_BUCKETS = 100000, MAX_BUFFERED_BYTES = 16 << 20, MAX_ATTEMPTS = 5 };

/* The rows of one partition, without their keys. */
typedef struct Bucket {
    GString *keys;     /* bare typed cells */
    GString *rows;     /* not yet in the spool, or NULL */
    GArray *stretches; /* guint64: pairs of places in the spool */
} Bucket;

typedef struct Router {
    RowWriter base;
    Partitioned *table;
    RowWrite how;
    char *part;
    RowWriter *whole;    /* if the provider holds the keys; buckets then have no rows */
    GHashTable *buckets; /* by their keys; the commit takes each out as it is written */
    RowSpool *spool;
    size_t buffered;
    const Call *call;
    bool rehearsing;
} Router;

static void free_bucket(void *data)
{
    Bucket *bucket = data;
    g_string_free(bucket->keys, TRUE);
    if (bucket->rows)
        g_string_free(bucket->rows, TRUE);
    g_array_unref(bucket->stretches);
    g_free(bucket);
}

static bool spill(Router *router, GError **error)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, router->buckets);
    for (Bucket *bucket; g_hash_table_iter_next(&each, NULL, (void **)&bucket);) {
        g_autoptr(GString) rows = g_steal_pointer(&bucket->rows);
        if (!rows)
            continue;
        guint64 stretch[] = {row_spool_size(router->spool), row_spool_size(router->spool) + rows->len};
        g_array_append_vals(bucket->stretches, stretch, 2);
        if (!row_spool_add(router->spool, span_of_string(rows), error))
            return false;
    }
    router->buffered = 0;
    return true;
}

/* Gives the bare cells that are no keys, and appends the keys. Hive has no partition for the empty string. */
static Span split_row(const Partitioned *table, Span row, GString *keys)
{
    CellCursor cursor = row_cells(row);
    Span values = {cursor.at, 0};
    Cell cell;
    for (size_t i = 0; i < table->values->count; i++)
        cell_next(&cursor, &cell);
    values.length = (size_t)(cursor.at - values.start);
    while (cell_next(&cursor, &cell))
        if (cell.type == BSON_TYPE_UTF8 &&
            (!cell_text(&cell).length || span_equal(cell_text(&cell), span_of(ROW_DEFAULT_PARTITION))))
            row_put_null(keys, cell.key);
        else
            row_put_cell(keys, cell.key, &cell);
    return values;
}

static Bucket *add_bucket(Router *router, const GString *keys, GError **error)
{
    CellCursor cursor = {keys->str, keys->str + keys->len, false};
    for (Cell cell; cell_next(&cursor, &cell);)
        if (cell.type == BSON_TYPE_UTF8 && strlen(cell_text(&cell).start) != cell_text(&cell).length) {
            error_set(error, EINVAL, "a value of the partition key '%s' has a NUL in it", cell.key.start);
            return NULL;
        }
    if (g_hash_table_size(router->buckets) == MAX_BUCKETS) {
        error_set(error, EINVAL, "the rows belong to over %d partitions (write them in several files)",
                  MAX_BUCKETS);
        return NULL;
    }
    Bucket *bucket = g_new(Bucket, 1);
    *bucket = (Bucket){g_string_new_len(keys->str, (gssize)keys->len), NULL,
                       g_array_new(FALSE, FALSE, sizeof(guint64))};
    g_hash_table_insert(router->buckets, bucket->keys, bucket);
    return bucket;
}

static bool add(RowWriter *base, const Call *call, Span batch, GError **error)
{
    Router *router = (Router *)base;
    g_autoptr(GString) keys = g_string_new(NULL);
    Bucket *bucket = NULL;
    Span rest = batch;
    for (Span row; row_next(&rest, &row); keys->len = 0) {
        Span values = split_row(router->table, row, keys);
        if ((!bucket || !g_string_equal(keys, bucket->keys)) &&
            !(bucket = g_hash_table_lookup(router->buckets, keys)) &&
            !(bucket = add_bucket(router, keys, error)))
            return false;
        if (router->whole)
            continue;
        bucket->rows = bucket->rows ? bucket->rows : g_string_new(NULL);
        size_t start = row_open(bucket->rows);
        row_append(bucket->rows, values.start, values.length);
        row_close(bucket->rows, start);
        router->buffered += row.length;
    }
    if (router->whole)
        return router->whole->add(router->whole, call, batch, error);
    return router->buffered < MAX_BUFFERED_BYTES || spill(router, error);
}

/* The writing of one partition. */
typedef struct Delivery {
    const Call *call;
    RowWriter *writer;
    const HiveType *columns; /* if they are not the table's */
} Delivery;

static bool deliver_batch(Span batch, void *data, GError **error)
{
    const Delivery *delivery = data;
    g_autoptr(GString) converted = g_string_new(NULL);
    for (Span row; delivery->columns && row_next(&batch, &row);)
        if (!row_convert(delivery->columns, row, CONVERT_INPUT, converted, error))
            return false;
    return delivery->writer->add(delivery->writer, delivery->call,
                                 delivery->columns ? span_of_string(converted) : batch, error);
}

/* `bucket` is NULL for a partition that an overwrite has no rows for, and so empties. */
static bool deliver(Router *router, const Partition *partition, const Bucket *bucket, GError **error)
{
    const Call *call = router->call;
    bool differs, any = true;
    g_autoptr(RowTable) rows = partitioned_open_one(router->table, call, partition, &differs, error);
    if (rows && router->rehearsing && !rows->ops->rehearse)
        return true;
    if (!rows || (!bucket && !row_table_has_rows(rows, call, &any, error)))
        return false;
    if (!any)
        return true;
    g_autoptr(RowWriter) writer = (router->rehearsing ? rows->ops->rehearse : rows->ops->begin)(
        rows, call, router->how, router->part, error);
    Delivery delivery = {call, writer, differs && !rows->documents ? rows->columns : NULL};
    bool sound = writer != NULL;
    for (guint i = 0; sound && bucket && i < bucket->stretches->len; i += 2)
        sound = row_spool_replay(router->spool, g_array_index(bucket->stretches, guint64, i),
                                 g_array_index(bucket->stretches, guint64, i + 1), deliver_batch, &delivery,
                                 error);
    return (sound && writer->commit(writer, call, error)) ||
           error_prefix(error, "partition '%s': ", partition->name);
}

/* Partitions are matched by their typed values, so that rows for hour 7 find the partition "hr=07". */
static bool serve_partition(const Partition *partition, void *data, GError **error)
{
    Router *router = data;
    g_autoptr(GString) keys = g_string_new(NULL);
    partitioned_append_keys(router->table, partition, keys);
    const Bucket *bucket = g_hash_table_lookup(router->buckets, keys);
    bool sound = router->whole || (!bucket && router->how != ROWS_OVERWRITE) ||
                 deliver(router, partition, bucket, error);
    if (!router->rehearsing)
        g_hash_table_remove(router->buckets, keys);
    return sound;
}

static bool want_partition(const Partitioned *table, const Bucket *bucket, Layout *layout,
                           PartitionSet *wanted, GError **error)
{
    g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);
    CellCursor cursor = {bucket->keys->str, bucket->keys->str + bucket->keys->len, false};
    for (Cell cell; cell_next(&cursor, &cell);) {
        GString *text = g_string_new(cell_is_null(&cell) ? ROW_DEFAULT_PARTITION : NULL);
        cell_append_text(text, &cell, table->base.columns->children[table->values->count + values->len],
                         NULL);
        g_ptr_array_add(values, g_string_free(text, FALSE));
    }
    Partition partition = {
        .values = (const char *const *)values->pdata, .value_count = values->len, .layout = layout};
    return partition_set_add(wanted, &partition, error);
}

/* Plans the partitions of the buckets that `current` has no place for. */
static bool plan_partitions(Router *router, PartitionSet *current, PartitionPlan *plan, GError **error)
{
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) keys = g_string_new(NULL);
    g_autoptr(PartitionCursor) cursor = partition_cursor_new(current);
    for (const Partition *partition; (partition = partition_cursor_next(cursor)); keys->len = 0) {
        partitioned_append_keys(router->table, partition, keys);
        g_hash_table_add(known, g_hash_table_lookup(router->buckets, keys));
    }
    if (!partition_cursor_finish(cursor, error))
        return false;
    g_autoptr(Layout) inherited = layout_new(NULL, NULL);
    g_autoptr(PartitionSet) wanted = partition_set_new_like(current);
    GHashTableIter each;
    g_hash_table_iter_init(&each, router->buckets);
    for (Bucket *bucket; g_hash_table_iter_next(&each, NULL, (void **)&bucket);)
        if (!g_hash_table_contains(known, bucket) &&
            !want_partition(router->table, bucket, inherited, wanted, error))
            return false;
    return commit_plan_partitions(router->table->stored->record, wanted, current, false, plan, error);
}

static bool check_partition(const Partition *partition, void *data, GError **error)
{
    const Router *router = data;
    const Partitioned *table = router->table;
    return !table->catalog->ops->check_partition ||
           table->catalog->ops->check_partition(table->catalog, router->call, &table->request.name,
                                                table->stored->record, partition, NULL, error);
}

/* Such rows are another table's, as when a copy lacks its partitions. They must not be repeated or replaced.
 */
static bool check_vacant(const Partition *partition, void *data, GError **error)
{
    const Router *router = data;
    bool differs, any;
    g_autoptr(RowTable) rows = partitioned_open_one(router->table, router->call, partition, &differs, error);
    return rows && row_table_has_rows(rows, router->call, &any, error) &&
           (!any || error_fail(error, EEXIST,
                               "the new partition '%s' has rows in %s already (write partitions.jsonl first)",
                               partition->name, rows->address));
}

/* So that a row which one partition refuses changes none of them. */
static bool rehearse(Router *router, PartitionSet *current, PartitionSet *added, GError **error)
{
    router->rehearsing = true;
    bool sound = (router->how == ROWS_APPEND || partition_set_each(added, check_vacant, router, error)) &&
                 partition_set_each(added, serve_partition, router, error) &&
                 partition_set_each(current, serve_partition, router, error);
    router->rehearsing = false;
    return sound;
}

/* `*registered` says whether it came as far as writing the partitions' rows. */
static bool attempt_commit(Router *router, bool *registered, GError **error)
{
    Partitioned *table = router->table;
    const Call *call = router->call;
    g_autoptr(PartitionSet) current = partitioned_list(table, call, error);
    g_auto(PartitionPlan) plan = {0};
    *registered = current && plan_partitions(router, current, &plan, error) &&
                  partition_set_each(plan.changes.added, check_partition, router, error) &&
                  (router->whole ? router->whole->commit(router->whole, call, error)
                                 : rehearse(router, current, plan.changes.added, error)) &&
                  commit_partitions(table->catalog, call, &table->request.name, table->stored, &plan,
                                    &(Tally){0}, error);
    return *registered && partition_set_each(plan.changes.added, serve_partition, router, error) &&
           partition_set_each(current, serve_partition, router, error);
}

/* Another writer may register the same partitions first. */
static bool commit(RowWriter *base, const Call *call, GError **error)
{
    Router *router = (Router *)base;
    router->call = call;
    if (!spill(router, error))
        return false;
    for (int attempt = 1;; attempt++) {
        g_autoptr(GError) failure = NULL;
        bool registered;
        if (attempt_commit(router, &registered, &failure))
            return true;
        if (registered || router->whole || attempt == MAX_ATTEMPTS ||
            !(error_is(failure, EEXIST) || error_is(failure, ESTALE)))
            return error_fail(error, error_errno(failure), "%s", failure->message);
    }
}

static void free_router(RowWriter *base)
{
    Router *router = (Router *)base;
    row_writer_free(router->whole);
    g_hash_table_unref(router->buckets);
    row_spool_free(router->spool);
    g_free(router->part);
    g_free(router);
}

RowWriter *partitioned_begin(RowTable *base, const Call *call, RowWrite how, const char *part, GError **error)
{
    Partitioned *table = (Partitioned *)base;
    RowWriter *whole = table->whole ? table->whole->ops->begin(table->whole, call, how, part, error) : NULL;
    if (table->whole && !whole)
        return NULL;
    Router *router = g_new(Router, 1);
    *router = (Router){
        .base = {.add = add, .commit = commit, .free = free_router},
        .table = table,
        .how = how,
        .part = g_strdup(part),
        .whole = whole,
        .buckets =
            g_hash_table_new_full((GHashFunc)g_string_hash, (GEqualFunc)g_string_equal, NULL, free_bucket),
        .spool = row_spool_new(),
    };
    return &router->base;
}
