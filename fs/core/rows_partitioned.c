#include "fs/core/rows_partitioned.h"

#include "backends/model/row_convert.h"
#include "fs/core/rows_statistics.h"

PartitionSet *partitioned_list(Partitioned *table, const Call *call, GError **error)
{
    return catalog_partitions(table->catalog, call, &table->request.name, table->stored, NULL, error);
}

void partitioned_append_keys(const Partitioned *table, const Partition *partition, GString *cells)
{
    for (size_t i = 0; i < partition->value_count; i++)
        row_put_partition_value(cells, table->base.columns->children[table->values->count + i],
                                partition->values[i], CONVERT_STORED_TEXT, NULL);
}

RowTable *partitioned_open_one(const Partitioned *table, const Call *call, const Partition *partition,
                               bool *differs, GError **error)
{
    RowRequest request = table->request;
    request.partition = partition;
    RowTable *rows = rows_open_watched(table->catalog, call, table->provider, &request, error);
    if (!rows) {
        g_prefix_error(error, "partition '%s': ", partition->name);
        return NULL;
    }
    g_autofree char *columns = hive_type_text(rows->columns);
    *differs = rows->documents || strcmp(columns, table->values_text) != 0;
    return rows;
}

/* One partition, opened for reading. Counted. */
typedef struct Member {
    RowTable *rows;
    bool differs;
    GString *keys;
    GPtrArray *parts;
} Member;

static void release_member(void *data)
{
    Member *member = data;
    g_clear_pointer(&member->parts, g_ptr_array_unref);
    row_table_unref(member->rows);
    g_string_free(member->keys, TRUE);
}

static void member_unref(Member *member)
{
    g_atomic_rc_box_release_full(member, release_member);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Member, member_unref)

/* One walk over the partitions, to list or to read them. */
typedef struct Walk {
    Partitioned *table;
    const Call *call;
    GPtrArray *parts;
    RowSink sink;
    void *data;
    const Member *member;
} Walk;

static Member *open_member(const Walk *walk, const Partition *partition, GError **error)
{
    g_autoptr(Member) member = g_atomic_rc_box_new0(Member);
    member->keys = g_string_new(NULL);
    partitioned_append_keys(walk->table, partition, member->keys);
    member->rows = partitioned_open_one(walk->table, walk->call, partition, &member->differs, error);
    return member->rows ? g_steal_pointer(&member) : NULL;
}

static bool walk_partitions(Walk *walk, PartitionVisit visit, GError **error)
{
    g_autoptr(PartitionSet) partitions = partitioned_list(walk->table, walk->call, error);
    return partitions && partition_set_each(partitions, visit, walk, error);
}

/* A part of the table is a run of these, so that small partitions share one. */
typedef struct Piece {
    Member *member;
    const RowPart *part;
} Piece;

static void clear_piece(void *piece)
{
    member_unref(((Piece *)piece)->member);
}

static bool add_pieces(const Partition *partition, void *data, GError **error)
{
    Walk *walk = data;
    g_autoptr(Member) member = open_member(walk, partition, error);
    if (!member || !(member->parts = row_table_parts(member->rows, walk->call, error)))
        return false;
    for (guint i = 0; i < member->parts->len; i++) {
        Piece piece = {g_atomic_rc_box_acquire(member), member->parts->pdata[i]};
        GPtrArray *parts = walk->parts;
        if (!parts->len ||
            ((RowPart *)parts->pdata[parts->len - 1])->bytes + piece.part->bytes > ROW_PART_BYTES) {
            GArray *pieces = g_array_new(FALSE, FALSE, sizeof(Piece));
            g_array_set_clear_func(pieces, clear_piece);
            row_parts_add(parts, NULL, 0, pieces, (GDestroyNotify)g_array_unref);
        }
        RowPart *last = parts->pdata[parts->len - 1];
        g_array_append_val((GArray *)last->place, piece);
        last->bytes += piece.part->bytes;
    }
    return true;
}

static bool list_parts(RowTable *base, const Call *call, GPtrArray *parts, GError **error)
{
    Partitioned *table = (Partitioned *)base;
    return table->whole
               ? table->whole->ops->parts(table->whole, call, parts, error)
               : walk_partitions(&(Walk){.table = table, .call = call, .parts = parts}, add_pieces, error);
}

static bool add_keys(Span batch, void *data, GError **error)
{
    const Walk *walk = data;
    g_autoptr(GString) converted = g_string_new(NULL);
    g_autoptr(GString) out = g_string_new(NULL);
    for (Span row; walk->member->differs && row_next(&batch, &row);)
        row_convert(walk->table->values, row, CONVERT_STORED_TEXT, converted, NULL);
    row_extend(walk->member->differs ? span_of_string(converted) : batch, span_of_string(walk->member->keys),
               out);
    return walk->sink(span_of_string(out), walk->data, error);
}

static bool scan_member(Walk *walk, const Member *member, const RowPart *part, GError **error)
{
    walk->member = member;
    return member->rows->ops->scan(member->rows, walk->call, part, add_keys, walk, error);
}

static bool scan_partition(const Partition *partition, void *data, GError **error)
{
    g_autoptr(Member) member = open_member(data, partition, error);
    return member && scan_member(data, member, NULL, error);
}

static bool scan(RowTable *base, const Call *call, const RowPart *part, RowSink sink, void *data,
                 GError **error)
{
    Partitioned *table = (Partitioned *)base;
    if (table->whole)
        return table->whole->ops->scan(table->whole, call, part, sink, data, error);
    Walk walk = {.table = table, .call = call, .sink = sink, .data = data};
    if (!part)
        return walk_partitions(&walk, scan_partition, error);
    const GArray *pieces = part->place;
    for (guint i = 0; i < pieces->len; i++)
        if (!scan_member(&walk, g_array_index(pieces, Piece, i).member, g_array_index(pieces, Piece, i).part,
                         error))
            return false;
    return true;
}

static bool remove_partition(const Partition *partition, void *data, GError **error)
{
    Walk *walk = data;
    g_autoptr(Member) member = open_member(walk, partition, error);
    return member && member->rows->ops->remove(member->rows, walk->call, error);
}

static bool remove_rows(RowTable *base, const Call *call, GError **error)
{
    Partitioned *table = (Partitioned *)base;
    return table->whole ? table->whole->ops->remove(table->whole, call, error)
                        : walk_partitions(&(Walk){.table = table, .call = call}, remove_partition, error);
}

static void release(RowTable *base)
{
    Partitioned *table = (Partitioned *)base;
    row_table_unref(table->whole);
    stored_unref(table->stored);
    hive_type_free(table->values);
    g_free(table->values_text);
    g_free((char *)table->request.name.database);
    g_free((char *)table->request.name.object);
}

RowTable *rows_partitioned_open(Catalog *catalog, const Call *call, const RowProvider *provider,
                                const RowRequest *request, Stored *stored, GError **error)
{
    static const RowTableOps ops = {.parts = list_parts,
                                    .scan = scan,
                                    .begin = partitioned_begin,
                                    .remove = remove_rows,
                                    .release = release};
    g_autoptr(RowTable) base = row_table_new(&ops, sizeof(Partitioned));
    Partitioned *table = (Partitioned *)base;
    table->catalog = catalog;
    table->provider = provider;
    table->stored = stored_ref(stored);
    table->request = *request;
    table->request.name = name_table(g_strdup(request->name.database), g_strdup(request->name.object));
    table->request.raw = false;
    if (!(base->columns = row_request_columns(request, true, error)) ||
        !(table->values = row_request_columns(request, false, error)) ||
        (provider->holds_keys && !(table->whole = provider->open(call, &table->request, error))))
        return NULL;
    base->has_ranges = table->whole && table->whole->has_ranges;
    table->values_text = hive_type_text(table->values);
    base->address = g_strdup(
        table->whole ? table->whole->address
                     : json_get_text(json_object_get(request->table, "storageDescriptor"), "location"));
    return g_steal_pointer(&base);
}
