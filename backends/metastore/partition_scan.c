/* Reads a table's partitions: their names in one call, and then the partitions in batches, several at once.
 */
#include "backends/metastore/grants.h"
#include "backends/metastore/partition_reader.h"
#include "backends/metastore/statistics.h"
#include "backends/metastore/structs.h"
#include "backends/model/files.h"

#include <string.h>

enum {
    /* Each call costs the server some forty SQL statements, so large ones are cheaper. A reply stays well
     * below the 16 MB that SASL can protect, and the server's memory bounded. */
    BATCH_BYTES = 6 << 20,
    OWN_BYTES = 400,      /* of a partition, beside its descriptor */
    WITH_STATISTICS = 50, /* partitions, which cost a call for each column */
    NAMES_IN_MEMORY = 4 << 20,
};

static const Method get_partition_names = {
    "get_partition_names",
    &THRIFT_STRUCT_OF(RPC_PATH(1), RPC_OBJECT(2), THRIFT_FIELD(3, "most", thrift_i16)),
    .errors = {ENOENT},
};

/* Hive 2 declares only its exception for everything, in the place of "no such object". */
static const Method get_partition_names_2 = {
    "get_partition_names",
    &THRIFT_STRUCT_OF(RPC_PATH(1), RPC_OBJECT(2), THRIFT_FIELD(3, "most", thrift_i16)),
    .errors = {EIO},
};

static const Method get_partition_names_ps = {
    "get_partition_names_ps",
    &THRIFT_STRUCT_OF(RPC_PATH(1), RPC_OBJECT(2), THRIFT_FIELD(3, "values", thrift_texts),
                      THRIFT_FIELD(4, "most", thrift_i16)),
    .errors = {EIO, ENOENT},
};

static const Method get_partitions_by_names = {
    "get_partitions_by_names",
    &THRIFT_STRUCT_OF(RPC_PATH(1), RPC_OBJECT(2), THRIFT_FIELD(3, "names", thrift_texts)),
    .errors = {EIO, ENOENT},
};

/* Names as Thrift strings, at a place in the scan's file or, past its end, in `recent`. */
typedef struct Batch {
    size_t offset;
    size_t length;
    size_t count;
} Batch;

typedef struct Scan {
    Metastore *store;
    const Name *name;
    const json_t *table;
    GString *prefix; /* of the names that are wanted, with a slash after each level */
    size_t batch_size;

    GArray *batches;
    GString *recent;
    int file;
    size_t file_length;
    json_t *grants;

    GMutex lock; /* guards `out` */
    PartitionSet *out;
} Scan;

static bool spill(Scan *scan, GError **error)
{
    if (scan->file < 0)
        scan->file = files_temporary(error);
    if (scan->file < 0 ||
        !files_write_at(scan->file, scan->recent->str, scan->recent->len, (off_t)scan->file_length, error))
        return false;
    scan->file_length += scan->recent->len;
    g_string_truncate(scan->recent, 0);
    return true;
}

static bool add_name(Scan *scan, Span name, GError **error)
{
    GArray *batches = scan->batches;

    if (batches->len == 0 || g_array_index(batches, Batch, batches->len - 1).count == scan->batch_size) {
        if (scan->recent->len > NAMES_IN_MEMORY && !spill(scan, error))
            return false;
        g_array_append_vals(batches, &(Batch){.offset = scan->file_length + scan->recent->len}, 1);
    }
    Batch *batch = &g_array_index(batches, Batch, batches->len - 1);
    thrift_put_string(scan->recent, name.start, name.length);
    batch->length = scan->file_length + scan->recent->len - batch->offset;
    batch->count++;
    return true;
}

static size_t enter_list(ThriftReader *reader, ThriftType type, ThriftType item)
{
    if (type != THRIFT_LIST)
        thrift_reject(reader, "the result is not a list");
    return thrift_read_list(reader, item);
}

static void stream_names(ThriftReader *reader, ThriftType type, void *data)
{
    Scan *scan = data;
    for (size_t left = enter_list(reader, type, THRIFT_STRING); left > 0 && !reader->failure; left--) {
        Span name = thrift_read_string(reader);
        if (!reader->failure &&
            memcmp(name.start, scan->prefix->str, MIN(name.length, scan->prefix->len)) == 0)
            add_name(scan, name, &reader->failure);
    }
}

/* The server matches leading values as a pattern, so only the harmless ones are left to it. */
static bool is_plain(const char *value)
{
    return *value && !value[strspn(value, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_")];
}

static bool list_names(Scan *scan, const Call *call, const PartitionQuery *query, GError **error)
{
    const json_t *keys = json_object_get(scan->table, "partitionKeys");
    size_t count = MIN(query->prefix_count, json_array_size(keys));
    g_autoptr(json_t) plain = json_array();

    for (size_t i = 0; i < count; i++) {
        name_append_partition_level(scan->prefix, json_get_text(json_array_get(keys, i), "name"),
                                    query->prefix[i]);
        g_string_append_c(scan->prefix, '/');
        if (json_array_size(plain) == i && is_plain(query->prefix[i]))
            json_array_append_new(plain, json_string(query->prefix[i]));
    }
    if (count == json_array_size(keys) && g_str_is_ascii(scan->prefix->str))
        return add_name(scan, (Span){scan->prefix->str, scan->prefix->len - 1}, error);

    const Method *method = json_array_size(plain) > 0          ? &get_partition_names_ps
                           : metastore_major(scan->store) >= 3 ? &get_partition_names
                                                               : &get_partition_names_2;
    return rpc_stream(scan->store, call, method, scan->name,
                      json_pack("{sOsi}", "values", plain, "most", query->any && count == 0 ? 1 : -1),
                      stream_names, scan, error);
}

/* A new array of a batch's names. */
static json_t *load_names(const Scan *scan, const Batch *batch, GError **error)
{
    g_autoptr(GString) list = g_string_new(NULL);

    thrift_put_list(list, THRIFT_STRING, batch->count);
    size_t head = list->len;
    if (batch->offset >= scan->file_length)
        g_string_append_len(list, scan->recent->str + batch->offset - scan->file_length,
                            (gssize)batch->length);
    else if (!files_read_at(scan->file, g_string_set_size(list, head + batch->length)->str + head,
                            batch->length, (off_t)batch->offset, error))
        return NULL;

    ThriftReader reader = thrift_reader_over(list->str, list->len);
    json_t *names = thrift_decode(&reader, &thrift_texts);
    thrift_reader_finish(&reader, error);
    return names;
}

typedef struct Fetch {
    Scan *scan;
    json_t *statistics;
} Fetch;

static bool find_extra(const Fetch *fetch, const Partition *partition, char **extra, GError **error)
{
    if (json_object_size(fetch->statistics) + json_object_size(fetch->scan->grants) == 0)
        return true;
    g_autoptr(GString) name = g_string_new(NULL);
    const json_t *keys = json_object_get(fetch->scan->table, "partitionKeys");
    if (partition->value_count == json_array_size(keys))
        partition_append_name(name, keys, partition);

    /* The lists are shared between threads, and jansson counts references atomically. */
    g_autoptr(json_t) fields =
        json_pack("{sO*sO*}", "columnStatistics", json_object_get(fetch->statistics, name->str), "grants",
                  json_object_get(fetch->scan->grants, name->str));
    return partition_extra_text(fields, extra, error);
}

static void stream_partitions(ThriftReader *reader, ThriftType type, void *data)
{
    Fetch *fetch = data;
    g_autoptr(PartitionReader) partitions = partition_reader_new();

    for (size_t left = enter_list(reader, type, THRIFT_STRUCT); left > 0 && !reader->failure; left--) {
        Partition *partition = partition_reader_next(partitions, reader);
        g_autofree char *extra = NULL;
        if (!partition || !find_extra(fetch, partition, &extra, &reader->failure))
            return;
        partition->extra = extra;
        g_mutex_lock(&fetch->scan->lock);
        partition_set_add(fetch->scan->out, partition, &reader->failure);
        g_mutex_unlock(&fetch->scan->lock);
    }
}

static bool fetch_batch(const Call *call, size_t index, void *data, GError **error)
{
    Scan *scan = data;
    g_autoptr(json_t) names = load_names(scan, &g_array_index(scan->batches, Batch, index), error);
    g_autoptr(json_t) statistics =
        names ? statistics_read_partitions(scan->store, call, scan->name, scan->table, names, true, error)
              : NULL;

    return statistics && rpc_stream(scan->store, call, &get_partitions_by_names, scan->name,
                                    json_pack("{sO}", "names", names), stream_partitions,
                                    &(Fetch){.scan = scan, .statistics = statistics}, error);
}

static bool run(Scan *scan, const Call *call, const PartitionQuery *query, GError **error)
{
    if (!list_names(scan, call, query, error))
        return false;
    if (scan->batches->len == 0) {
        /* A table that is gone has no names either. */
        g_autoptr(json_t) table = metastore_table(scan->store, call, scan->name, error);
        return table != NULL;
    }
    scan->grants = grants_read_partitions(scan->store, call, scan->name, scan->table, error);
    return scan->grants &&
           call_parallel(call, scan->batches->len, scan->store->base.traits.width, fetch_batch, scan, error);
}

static size_t choose_batch_size(const Metastore *store, const json_t *table)
{
    size_t each = OWN_BYTES + json_dumpb(json_object_get(table, "storageDescriptor"), NULL, 0, 0);
    size_t size = store->with_partition_statistics ? WITH_STATISTICS : 1 + BATCH_BYTES / each;
    return store->partition_limit > 0 ? MIN(size, (size_t)store->partition_limit) : size;
}

bool metastore_scan_partitions(Catalog *catalog, const Call *call, const Name *name, Stored *table,
                               const PartitionQuery *query, PartitionSet *out, GError **error)
{
    Metastore *store = (Metastore *)catalog;
    g_autoptr(GString) prefix = g_string_new(NULL);
    g_autoptr(GString) recent = g_string_new(NULL);
    g_autoptr(GArray) batches = g_array_new(FALSE, FALSE, sizeof(Batch));
    Scan scan = {.store = store,
                 .name = name,
                 .table = table->record,
                 .prefix = prefix,
                 .batches = batches,
                 .recent = recent,
                 .batch_size = choose_batch_size(store, table->record),
                 .file = -1,
                 .out = out};

    g_mutex_init(&scan.lock);
    bool done = run(&scan, call, query, error);
    g_mutex_clear(&scan.lock);
    json_decref(scan.grants);
    if (scan.file >= 0)
        files_close(scan.file);
    return done;
}
