/* Adds, alters and drops partitions in batches, on several connections. Each batch is one transaction. */
#include "backends/metastore/grants.h"
#include "backends/metastore/location.h"
#include "backends/metastore/statistics.h"
#include "backends/metastore/structs.h"

#include <string.h>

enum {
    FIRST_BATCH = 25,
    LARGEST_BATCH = 500,
    BATCH_BYTES = 4 << 20,
    BATCHES_PER_TIMEOUT = 10, /* a batch should take this much less than we would wait for it */
};

static const ThriftSpec partitions = {.type = THRIFT_LIST, .item = &hive_partition};

/* Of an added partition, what the server may have changed. */
static const ThriftSpec outcome = {THRIFT_MEMBERS(
    THRIFT_FIELD(1, "values", thrift_texts), THRIFT_FIELD(4, "creationTime", hive_time),
    THRIFT_FIELD(6, "storageDescriptor", THRIFT_STRUCT_OF(THRIFT_FIELD(2, "location", thrift_text))),
    THRIFT_FIELD(7, "parameters", thrift_text_map))};

static const Method add_partitions = {
    "add_partitions_req",
    &THRIFT_STRUCT_OF(RPC_DB(1), RPC_OBJECT(2), THRIFT_FIELD(3, "partitions", partitions),
                      THRIFT_FIELD(4, "ifNotExists", thrift_bool), THRIFT_FIELD(5, "needResult", thrift_bool),
                      RPC_CATALOG(6)),
    .in_request = true,
    .result = &THRIFT_STRUCT_OF(THRIFT_FIELD(1, "added", THRIFT_LIST_OF(outcome))),
    .errors = {EINVAL, EEXIST, EINVAL},
    .writes = true,
};

static const Method alter_partitions = {
    "alter_partitions_with_environment_context",
    &THRIFT_STRUCT_OF(RPC_PATH(1), RPC_OBJECT(2), THRIFT_FIELD(3, "partitions", partitions),
                      THRIFT_FIELD(4, "context", hive_context)),
    .errors = {EINVAL, EINVAL},
    .writes = true,
};

static const Method drop_partitions = {
    "drop_partitions_req",
    &THRIFT_STRUCT_OF(RPC_DB(1), RPC_OBJECT(2),
                      THRIFT_FIELD(3, "which", THRIFT_STRUCT_OF(THRIFT_FIELD(1, "names", thrift_texts))),
                      THRIFT_ALWAYS(4, "deleteData", thrift_bool), THRIFT_FIELD(5, "ifExists", thrift_bool),
                      THRIFT_ALWAYS(8, "needResult", thrift_bool), RPC_CATALOG(9)),
    .in_request = true,
    .errors = {ENOENT},
    .writes = true,
};

typedef struct Writing Writing;

/* `batch` holds partitions in their wire form, each with its "name". */
typedef bool (*Step)(Writing *writing, const Call *call, json_t *batch, GError **error);

struct Writing {
    Metastore *store;
    const Name *name;
    const json_t *table;
    json_t *grants; /* as they were, by partition */
    Step step;

    GMutex lock; /* guards what follows */
    PartitionCursor *cursor;
    size_t batch_size;
    bool ended; /* no partition is left, or a batch has failed */
};

static json_t *names_of(const json_t *batch)
{
    json_t *names = json_array();
    for (size_t i = 0; i < json_array_size(batch); i++)
        json_array_append(names, json_object_get(json_array_get(batch, i), "name"));
    return names;
}

static bool alter(Writing *writing, const Call *call, json_t *batch, GError **error)
{
    return json_array_size(batch) == 0 ||
           rpc_do(writing->store, call, &alter_partitions, writing->name,
                  json_pack("{sOso}", "partitions", batch, "context", hive_keep_statistics()), error);
}

/* Stores the statistics and grants that were asked for. */
static bool write_extras(Writing *writing, const Call *call, json_t *batch, GError **error)
{
    Metastore *store = writing->store;
    g_autoptr(json_t) names = names_of(batch);
    g_autoptr(json_t) old =
        statistics_read_partitions(store, call, writing->name, writing->table, names, false, error);
    g_autoptr(json_t) analyzed = json_array();

    for (size_t i = 0; old && i < json_array_size(batch); i++) {
        json_t *partition = json_array_get(batch, i);
        const char *name = json_get_text(partition, "name");
        bool changed = false;

        if ((store->with_partition_statistics &&
             !statistics_write(store, call, writing->name, name, json_object_get(old, name),
                               json_object_get(partition, "columnStatistics"), &changed, error)) ||
            !grants_write(store, call, writing->name, json_object_get(partition, "values"),
                          json_object_get(writing->grants, name), json_object_get(partition, "grants"),
                          error))
            return error_prefix(error, "partition %s: ", name);
        if (changed)
            json_array_append(analyzed, partition);
    }
    /* Storing statistics makes the server declare them accurate, in a parameter. */
    return old && alter(writing, call, analyzed, error);
}

static bool update(Writing *writing, const Call *call, json_t *batch, GError **error)
{
    return alter(writing, call, batch, error) && write_extras(writing, call, batch, error);
}

/* Alters the partitions that were there already, and those that the server changed while adding them: it
 * counts the files in a directory that exists, and may hand parameters down from the table. */
static bool correct(Writing *writing, const Call *call, json_t *batch, const json_t *added, GError **error)
{
    g_autoptr(json_t) wrong = json_array();
    size_t next = 0;
    json_t *sent;
    size_t index;

    json_array_foreach (batch, index, sent) {
        const json_t *stored = json_array_get(added, next);
        bool is_new = hive_same(sent, stored, "values");

        next += is_new;
        if (is_new)
            json_object_set(sent, "creationTime", json_object_get(stored, "creationTime"));
        if (is_new && !hive_location(sent))
            json_set_text(json_object_get(sent, "storageDescriptor"), "location", hive_location(stored));
        if (!is_new || !hive_same(sent, stored, "parameters") ||
            g_strcmp0(hive_location(sent), hive_location(stored)) != 0)
            json_array_append(wrong, sent);
    }
    return alter(writing, call, wrong, error);
}

static bool add(Writing *writing, const Call *call, json_t *batch, GError **error);

/* The server does not always say which location it could not use, so halving finds it. */
static bool add_in_halves(Writing *writing, const Call *call, json_t *batch, GError **error)
{
    g_autoptr(json_t) first = json_array();
    g_autoptr(json_t) second = json_array();

    for (size_t i = 0; i < json_array_size(batch); i++)
        json_array_append(i < json_array_size(batch) / 2 ? first : second, json_array_get(batch, i));
    return add(writing, call, first, error) && add(writing, call, second, error);
}

static bool add(Writing *writing, const Call *call, json_t *batch, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_t) reply = rpc_get(
        writing->store, call, &add_partitions, writing->name,
        json_pack("{sOsbsb}", "partitions", batch, "ifNotExists", true, "needResult", true), &failure);

    if (reply)
        return correct(writing, call, batch, json_object_get(reply, "added"), error) &&
               write_extras(writing, call, batch, error);
    /* Hive 2 may trip over its own threads while it cleans up, and then reports only that. */
    if (json_array_size(batch) > 1 &&
        (location_was_refused(failure) || strstr(failure->message, "ConcurrentModificationException")))
        return add_in_halves(writing, call, batch, error);
    if (strstr(failure->message, "Unable to add partitions because"))
        failure->code = ENOENT;
    g_propagate_error(error, g_steal_pointer(&failure));
    return location_explain(hive_location(json_array_get(batch, 0)), error);
}

static bool drop(Writing *writing, const Call *call, json_t *batch, GError **error)
{
    return rpc_do(writing->store, call, &drop_partitions, writing->name,
                  json_pack("{s{so}sb}", "which", "names", names_of(batch), "ifExists", true), error);
}

static json_t *to_wire(const Writing *writing, const Partition *partition)
{
    g_autoptr(json_t) record = partition_to_json(partition, false);
    json_t *descriptor = hive_descriptor_to_wire(layout_json(partition->layout));

    json_set_text(descriptor, "location", partition->location);
    json_object_set_new(record, "storageDescriptor", descriptor);
    json_set_text(record, "name", partition->name);
    return rpc_scoped(writing->store, writing->name, record);
}

static size_t weigh(const Partition *partition)
{
    size_t bytes = layout_text(partition->layout).length + (partition->extra ? strlen(partition->extra) : 0);
    for (size_t i = 0; i < partition->parameter_count; i++)
        bytes += strlen(partition->parameters[i].value);
    return bytes;
}

static json_t *take_batch(Writing *writing)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&writing->lock);
    json_t *batch = json_array();

    for (size_t bytes = 0;
         !writing->ended && json_array_size(batch) < writing->batch_size && bytes < BATCH_BYTES;) {
        const Partition *partition = partition_cursor_next(writing->cursor);
        writing->ended = !partition;
        if (partition) {
            json_array_append_new(batch, to_wire(writing, partition));
            bytes += weigh(partition);
        }
    }
    return batch;
}

/* A server that reaches out to slow storage for each partition needs small batches to answer in time. */
static void note_batch(Writing *writing, const Call *call, size_t count, gint64 elapsed_us, bool done)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&writing->lock);
    gint64 allowed_us = (gint64)call->timeout_ms * 1000 / BATCHES_PER_TIMEOUT;
    size_t fitting = (size_t)((gint64)count * allowed_us / MAX(elapsed_us, 1));
    size_t most = writing->store->partition_limit > 0
                      ? (size_t)MIN(writing->store->partition_limit, LARGEST_BATCH)
                      : LARGEST_BATCH;

    writing->batch_size = CLAMP(MIN(fitting, writing->batch_size * 4), 1, most);
    writing->ended |= !done;
}

static bool work(const Call *call, size_t index G_GNUC_UNUSED, void *data, GError **error)
{
    Writing *writing = data;

    for (bool done = true; done;) {
        g_autoptr(json_t) batch = take_batch(writing);
        gint64 start = g_get_monotonic_time();
        if (json_array_size(batch) == 0)
            return true;
        done = writing->step(writing, call, batch, error);
        note_batch(writing, call, json_array_size(batch), g_get_monotonic_time() - start, done);
    }
    return false;
}

static bool apply(Writing *writing, const Call *call, PartitionSet *set, Step step, size_t width,
                  GError **error)
{
    g_autoptr(PartitionCursor) cursor = partition_cursor_new(set);
    size_t workers = MIN(width, (partition_set_count(set) + FIRST_BATCH - 1) / FIRST_BATCH);

    writing->step = step;
    writing->cursor = cursor;
    writing->batch_size = FIRST_BATCH;
    writing->ended = false;
    return workers == 0 || (call_parallel(call, workers, workers, work, writing, error) &&
                            partition_cursor_finish(cursor, error));
}

bool metastore_put_partitions(Catalog *catalog, const Call *call, const Name *name, Stored *table,
                              const PartitionChanges *changes, GError **error)
{
    Metastore *store = (Metastore *)catalog;
    g_autoptr(json_t) grants = grants_read_partitions(store, call, name, table->record, error);
    Writing writing = {.store = store, .name = name, .table = table->record, .grants = grants};
    size_t width = catalog->traits.width;

    /* Alters and drops delete shared column lists once unused, and deadlock if they run side by side. */
    g_mutex_init(&writing.lock);
    bool done = grants && apply(&writing, call, changes->added, add, width, error) &&
                apply(&writing, call, changes->updated, update, 1, error) &&
                apply(&writing, call, changes->dropped, drop, 1, error);
    g_mutex_clear(&writing.lock);
    return done;
}
