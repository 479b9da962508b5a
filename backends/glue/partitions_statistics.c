/* Partition statistics cost a call for each partition, so many threads take partitions from one cursor. */
#include "backends/glue/partitions.h"
#include "backends/glue/statistics.h"
#include "backends/model/partition_parser.h"

typedef struct Walk {
    Glue *glue;
    const Name *name;
    const json_t *table;
    bool are_new;
    GMutex lock; /* guards the rest */
    PartitionCursor *cursor;
    PartitionParser *parser;
    PartitionSet *out; /* NULL when writing */
} Walk;

/* Copies the next partition out of the cursor. NULL if reading the disk fails. */
static json_t *take_next(Walk *walk, Layout **layout)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&walk->lock);
    const Partition *partition = partition_cursor_next(walk->cursor);
    if (!partition)
        return NULL;
    *layout = layout_ref(partition->layout);
    return partition_to_json(partition, false);
}

static bool add_to_set(Walk *walk, const json_t *record, Layout *layout, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&walk->lock);
    const Partition *partition = partition_parser_convert(walk->parser, record, layout, error);
    return partition && partition_set_add(walk->out, partition, error);
}

static bool visit(const Call *call, G_GNUC_UNUSED size_t index, void *data, GError **error)
{
    Walk *walk = data;
    g_autoptr(Layout) layout = NULL;
    g_autoptr(json_t) record = take_next(walk, &layout);
    if (!record)
        return true;
    g_autoptr(json_t) owner = glue_request(walk->glue, walk->name->database, walk->name->object);
    json_object_set(owner, "PartitionValues", json_object_get(record, "values"));
    const json_t *columns =
        json_object_get(layout_json(layout), "columns") ?: glue_statistics_columns(walk->table);
    GError *failure = NULL;
    g_autoptr(json_t) found =
        walk->are_new ? NULL : glue_statistics_read(walk->glue, call, owner, columns, &failure);
    /* The partition may have been dropped since the scan. */
    if (failure && !glue_tolerate(failure, ENOENT, error))
        return false;
    g_autoptr(json_t) stored = NULL;
    if (!record_normalize_field(schema_find("partition.columnStatistics"), found, &stored, error))
        return false;
    if (!walk->out)
        return glue_statistics_write(walk->glue, call, owner, json_object_get(record, "columnStatistics"),
                                     stored, error);
    json_object_set(record, "columnStatistics", stored ?: json_null());
    return add_to_set(walk, record, layout, error);
}

static bool walk_set(Walk *walk, const Call *call, PartitionSet *set, GError **error)
{
    g_autoptr(PartitionCursor) cursor = partition_cursor_new(set);
    g_autoptr(PartitionParser) parser = partition_parser_new(PARTITION_SERVER);
    walk->cursor = cursor;
    walk->parser = parser;
    g_mutex_init(&walk->lock);
    bool done = glue_parallel(walk->glue, call, partition_set_count(set), visit, walk, error);
    g_mutex_clear(&walk->lock);
    return done && partition_cursor_finish(cursor, error);
}

bool glue_add_partition_statistics(Glue *glue, const Call *call, const Name *name, const json_t *table,
                                   PartitionSet *plain, PartitionSet *out, GError **error)
{
    return walk_set(&(Walk){.glue = glue, .name = name, .table = table, .out = out}, call, plain, error);
}

bool glue_put_partition_statistics(Glue *glue, const Call *call, const Name *name, const json_t *table,
                                   PartitionSet *partitions, bool are_new, GError **error)
{
    return walk_set(&(Walk){.glue = glue, .name = name, .table = table, .are_new = are_new}, call, partitions,
                    error);
}
