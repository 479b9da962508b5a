/* Reads a collection in the order of `_id`, as a whole or in ranges of it.
 *
 * Ranges are bounds on the index (min and max), since a comparison in a filter matches only keys of one type.
 */
#include "backends/mongodb/table.h"

enum { FIRST_BATCH_ROWS = 100, MAX_RESUMES = 3 };

/* Where the parts of one listing start. Their number follows from the collection's size, so a listing reads
 * nothing, and each bound is looked up when it is first needed. Counted. */
typedef struct Cuts {
    gint64 rows_per_part;
    size_t parts;
    GMutex lock; /* guards the rest */
    GCond found;
    bool searching;
    GPtrArray *starts; /* GString: {_id: ...} of part 1, 2 and so on, or no bytes past the last row */
} Cuts;

typedef struct Range {
    Cuts *cuts;
    size_t index;
} Range;

static void free_string(void *string)
{
    g_string_free(string, TRUE);
}

static void release_cuts(void *cuts)
{
    g_ptr_array_unref(((Cuts *)cuts)->starts);
}

static void free_range(void *range)
{
    g_atomic_rc_box_release_full(((Range *)range)->cuts, release_cuts);
    g_free(range);
}

/* The rows that match, and the bytes of an average one. Only a plain collection can be cut. */
static bool measure(MongoTable *table, const Call *call, gint64 *rows, gint64 *row_bytes, GError **error)
{
    const Collection *collection = &table->collection;
    CollectionKind kind;
    *rows = *row_bytes = 0;
    if (!collection_describe(collection, call, &kind, NULL, error))
        return false;
    if (kind != COLLECTION_PLAIN)
        return true;
    g_autoptr(GString) reply = g_string_new(NULL);
    if (!mongo_run(collection->link, call, collection->database,
                   BCON_NEW("collStats", BCON_UTF8(collection->name)), MONGO_READ, reply, error))
        return false;
    *rows = mongo_integer(span_of_string(reply), "count");
    *row_bytes = mongo_integer(span_of_string(reply), "size") / MAX(*rows, 1);
    return !table->filter->len ||
           collection_count(collection, call, span_of_string(table->filter), rows, error);
}

bool mongo_table_parts(RowTable *table, const Call *call, GPtrArray *parts, GError **error)
{
    gint64 rows, row_bytes;
    bool any = true;
    /* The server's count is an estimate. */
    if (!measure((MongoTable *)table, call, &rows, &row_bytes, error) ||
        (rows <= 0 && !row_table_has_rows(table, call, &any, error)))
        return false;
    Cuts *cuts = g_atomic_rc_box_new0(Cuts);
    cuts->starts = g_ptr_array_new_with_free_func(free_string);
    /* A power of two, so that the parts stay as they are while the average drifts. */
    cuts->rows_per_part = 1LL << (g_bit_storage(MAX(1, ROW_PART_BYTES / MAX(row_bytes, 1))) - 1);
    cuts->parts = any ? (size_t)MAX(1, (rows + cuts->rows_per_part - 1) / cuts->rows_per_part) : 0;
    for (size_t i = 0; i < cuts->parts; i++) {
        Range range = {g_atomic_rc_box_acquire(cuts), i};
        row_parts_add(parts, NULL, (guint64)MAX(0, rows * row_bytes) / cuts->parts,
                      g_memdup2(&range, sizeof range), free_range);
    }
    g_atomic_rc_box_release_full(cuts, release_cuts);
    return true;
}

/* Either bound may have no bytes. Without any, the server may choose an index for the filter. */
static bson_t *find_between(const MongoTable *table, Span from, Span to)
{
    bson_t *command = collection_find(&table->collection, span_of_string(table->filter));
    BCON_APPEND(command, "sort", "{", "_id", BCON_INT32(1), "}", "allowDiskUse", BCON_BOOL(true));
    if (from.length || to.length)
        BCON_APPEND(command, "hint", "{", "_id", BCON_INT32(1), "}");
    mongo_append_document(command, "min", from);
    mongo_append_document(command, "max", to);
    return command;
}

static GString *find_next_start(const MongoTable *table, const Call *call, const GString *previous,
                                gint64 rows, GError **error)
{
    if (previous && !previous->len)
        return g_string_new(NULL);
    bson_t *command = find_between(table, previous ? span_of_string(previous) : (Span){0}, (Span){0});
    BCON_APPEND(command, "projection", "{", "_id", BCON_INT32(1), "}", "skip", BCON_INT64(rows), "limit",
                BCON_INT32(1));
    return collection_collect(&table->collection, call, command, MONGO_PATIENT, error);
}

/* The start of a part other than the first, which lives as long as the cuts. */
static bool find_start(const MongoTable *table, const Call *call, Cuts *cuts, size_t part, Span *start,
                       GError **error)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&cuts->lock);
    while (cuts->starts->len < part) {
        if (cuts->searching) {
            if (!call_wait_cond(call, &cuts->found, &cuts->lock, error))
                return false;
            continue;
        }
        const GString *previous = cuts->starts->len ? cuts->starts->pdata[cuts->starts->len - 1] : NULL;
        cuts->searching = true;
        g_mutex_unlock(&cuts->lock);
        GString *next = find_next_start(table, call, previous, cuts->rows_per_part, error);
        g_mutex_lock(&cuts->lock);
        cuts->searching = false;
        g_cond_broadcast(&cuts->found);
        if (!next)
            return false;
        g_ptr_array_add(cuts->starts, next);
    }
    *start = span_of_string(cuts->starts->pdata[part - 1]);
    return true;
}

typedef struct Scan {
    const MongoTable *table;
    RowSink sink;
    void *data;
    GString *last; /* {_id: ...} of the last row that was handed on */
    GString *typed;
    bool resumed; /* the next row may be that one again */
    bool sink_failed;
    int resumes; /* since the last progress */
} Scan;

static bool hand_on(Span batch, void *data, GError **error)
{
    Scan *scan = data;
    Span rest = batch, row;
    if (scan->resumed && row_next(&rest, &row)) {
        Cell id = row_find(row, span_of("_id")), last = row_find(span_of_string(scan->last), span_of("_id"));
        batch = id.type == last.type && span_equal(id.value, last.value) ? rest : batch;
    }
    scan->resumed = false;
    if (!batch.length)
        return true;
    for (rest = batch; row_next(&rest, &row);)
        continue;
    Cell id = row_find(row, span_of("_id"));
    size_t start = row_open(g_string_truncate(scan->last, 0));
    row_put_cell(scan->last, span_of("_id"), &id);
    row_close(scan->last, start);
    scan->resumes = 0;
    if (scan->table->reading) {
        column_mapping_read(scan->table->reading, batch, g_string_truncate(scan->typed, 0));
        batch = span_of_string(scan->typed);
    }
    scan->sink_failed = !scan->sink(batch, scan->data, error);
    return !scan->sink_failed;
}

/* A cursor that expires while its reader pauses, or is lost in a restart, is opened again at the last key. */
static bool scan_between(Scan *scan, const Call *call, bool keyed, Span from, Span to, GError **error)
{
    const Collection *collection = &scan->table->collection;
    for (;;) {
        scan->resumed = scan->last->len > 0;
        bson_t *command =
            keyed ? find_between(scan->table, scan->resumed ? span_of_string(scan->last) : from, to)
                  : collection_find(collection, span_of_string(scan->table->filter));
        BCON_APPEND(command, "batchSize", BCON_INT32(FIRST_BATCH_ROWS));
        g_autoptr(GError) failure = NULL;
        MongoFlags flags = scan->table->filter->len || !keyed ? MONGO_PATIENT : MONGO_READ;
        if (mongo_each(collection->link, call, collection->database, command, flags, hand_on, scan, &failure))
            return true;
        if (!keyed || scan->sink_failed || !error_is(failure, ECONNRESET) || ++scan->resumes > MAX_RESUMES) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
    }
}

bool mongo_table_scan(RowTable *base, const Call *call, const RowPart *part, RowSink sink, void *data,
                      GError **error)
{
    const MongoTable *table = (MongoTable *)base;
    const Range *range = part ? part->place : NULL;
    Span from = {0}, to = {0};
    CollectionKind kind;
    if (!collection_describe(&table->collection, call, &kind, NULL, error) ||
        (range && range->index > 0 && !find_start(table, call, range->cuts, range->index, &from, error)) ||
        (range && range->index + 1 < range->cuts->parts &&
         !find_start(table, call, range->cuts, range->index + 1, &to, error)))
        return false;
    if (kind == COLLECTION_MISSING && (table->owned || part))
        return error_fail(error, ESTALE, "the collection has been dropped");
    if (kind == COLLECTION_MISSING || (range && range->index > 0 && !from.length))
        return true;
    g_autoptr(GString) last = g_string_new(NULL);
    g_autoptr(GString) typed = g_string_new(NULL);
    Scan scan = {.table = table, .sink = sink, .data = data, .last = last, .typed = typed};
    return scan_between(&scan, call, kind == COLLECTION_PLAIN, from, to, error);
}
