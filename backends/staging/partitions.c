/* A table's partitions: one file, which a commit replaces as a whole. */
#include "backends/model/partition_parser.h"
#include "backends/staging/store.h"

#include <string.h>

typedef struct Scan {
    const Name *name;
    const PartitionQuery *query; /* may be NULL */
    PartitionParser *parser;
    GString *start; /* of each line that we wrote for this table */
    Heading heading;
    PartitionSet *out;
    PartitionSet *mixed; /* takes the lines instead, if others wrote some, since those may repeat */
    bool enough;
} Scan;

static bool is_wanted(const PartitionQuery *query, const Partition *partition)
{
    for (size_t i = 0; query && i < MIN(query->prefix_count, partition->value_count); i++)
        if (*partition->values[i] && !g_str_equal(query->prefix[i], partition->values[i]))
            return false;
    return true;
}

static bool parse_line(Scan *scan, Span text, GError **error)
{
    bool ours = text.length > scan->start->len && memcmp(text.start, scan->start->str, scan->start->len) == 0;
    if (!ours && !heading_read_for(&scan->heading, RECORD_PARTITION, scan->name, text, error))
        return false;
    JsonScan json = json_scan_over(text.start, text.length);
    const Partition *partition = partition_parser_read(scan->parser, &json, error);
    if (!partition)
        return false;
    if (!json_scan_done(&json))
        return error_fail(error, EINVAL, "more follows the record (write one record a line)");
    if (!is_wanted(scan->query, partition))
        return true;
    if (!ours && !scan->mixed && partition_set_count(scan->out) == 0)
        scan->mixed = partition_set_new_like(scan->out);
    Partition stored = *partition;
    stored.line = 0;
    return partition_set_add(scan->mixed ? scan->mixed : scan->out, &stored, error);
}

static bool scan_line(const Line *line, void *data, GError **error)
{
    Scan *scan = data;
    if (scan->query && scan->query->any && partition_set_count(scan->mixed ? scan->mixed : scan->out) > 0) {
        scan->enough = true;
        return error_fail(error, ECANCELED, "one partition is enough");
    }
    return parse_line(scan, line->text, error) || line_blame(line, error);
}

/* Gives each partition once, as a crash during adoption leaves its line twice. */
static bool add_distinct(PartitionSet *mixed, PartitionSet *out, GError **error)
{
    g_autoptr(PartitionCursor) cursor = partition_cursor_new(mixed);
    g_autoptr(PartitionCursor) behind = partition_cursor_new(mixed);
    const Partition *last = NULL;
    for (const Partition *next; (next = partition_cursor_next(cursor));
         last = partition_cursor_next(behind)) {
        if (!last || !g_str_equal(last->name, next->name)) {
            if (!partition_set_add(out, next, error))
                return false;
        } else if (!partition_equal(last, next)) {
            return error_fail(error, EINVAL,
                              "two lines of the export define the partition %s differently (remove one)",
                              next->name);
        }
    }
    return partition_cursor_finish(cursor, error) && partition_cursor_finish(behind, error);
}

static bool scan_file(Area *area, const Call *call, const Name *name, const PartitionQuery *query,
                      PartitionSet *out, BlobInfo *info, GError **error)
{
    g_autoptr(Parts) parts = area_parts(area, call, error);
    if (!parts)
        return false;
    const Stray *stray = parts_stray(parts, name->database);
    if (stray)
        return error_fail(error, EINVAL, "a partition may be missing: %s", stray->why->message);

    g_autoptr(PartitionParser) parser = partition_parser_new(PARTITION_STRICT);
    g_autoptr(GString) start = g_string_new(NULL);
    render_partition_start(start, name);
    Scan scan = {.name = name, .query = query, .parser = parser, .start = start, .out = out};
    if (parts->keys->len > 0)
        scan.mixed = partition_set_new_like(out);
    g_autoptr(GError) why = NULL;
    bool scanned = area_each(area, call, parts, name, scan_line, &scan, info, &why) || scan.enough;
    heading_release(&scan.heading);
    g_autoptr(PartitionSet) mixed = scan.mixed;
    if (!scanned)
        g_propagate_error(error, g_steal_pointer(&why));
    return scanned && (!mixed || add_distinct(mixed, out, error));
}

bool staging_scan_partitions(Catalog *catalog, const Call *call, const Name *name, Stored *table,
                             const PartitionQuery *query, PartitionSet *out, GError **error)
{
    (void)table;
    Export *export = (Export *)catalog;
    BlobInfo info;
    return scan_file(&export->areas[RECORD_PARTITION], call, name, query, out, &info, error) &&
           (*info.version || partition_set_count(out) > 0 || staging_require(export, call, name, error));
}

/* Where several sets have a name, the first of these decides. */
enum { DROPPED, ADDED, UPDATED, KEPT, INPUT_COUNT };

typedef struct Merge {
    PartitionCursor *cursors[INPUT_COUNT];
    const Partition *heads[INPUT_COUNT];
    PartitionRenderer *renderer;
    BlobWriter *writer;
} Merge;

static bool write_partition(Merge *merge, const Partition *partition, GError **error)
{
    const GString *line = partition_renderer_line(merge->renderer, partition);
    if (line->len > (size_t)LINE_LIMIT_MB << 20)
        return error_fail(error, EINVAL, "the partition %s is larger than the %d MB of a line",
                          partition->name, LINE_LIMIT_MB);
    return blob_writer_write(merge->writer, line->str, line->len, error);
}

static bool write_merged(Merge *merge, GError **error)
{
    const Partition **heads = merge->heads;
    for (;;) {
        int first = -1;
        for (int i = 0; i < INPUT_COUNT; i++)
            if (heads[i] && (first < 0 || strcmp(heads[i]->name, heads[first]->name) < 0))
                first = i;
        if (first < 0)
            return true;
        if (first != DROPPED && !write_partition(merge, heads[first], error))
            return false;
        for (int i = first + 1; i < INPUT_COUNT; i++)
            while (heads[i] && g_str_equal(heads[i]->name, heads[first]->name))
                heads[i] = partition_cursor_next(merge->cursors[i]);
        heads[first] = partition_cursor_next(merge->cursors[first]);
    }
}

static bool put_once(Export *export, const Call *call, const Name *name, Stored *table,
                     const PartitionChanges *changes, GError **error)
{
    Area *area = &export->areas[RECORD_PARTITION];
    g_autoptr(PartitionSet) kept = partition_set_new(table->record);
    BlobInfo info;
    if (!scan_file(area, call, name, NULL, kept, &info, error) ||
        (!*info.version && !staging_require(export, call, name, error)))
        return false;
    g_autofree char *key = area_key(area, name);
    g_autoptr(BlobWriter) writer = blobs_create(area->blobs, call, key, info.version, error);
    if (!writer)
        return false;
    g_autoptr(PartitionRenderer) renderer = partition_renderer_new(name, export->dates);
    Merge merge = {.renderer = renderer, .writer = writer};
    PartitionSet *inputs[] = {
        [DROPPED] = changes->dropped, [ADDED] = changes->added, [UPDATED] = changes->updated, [KEPT] = kept};
    for (int i = 0; i < INPUT_COUNT; i++) {
        merge.cursors[i] = partition_cursor_new(inputs[i]);
        merge.heads[i] = partition_cursor_next(merge.cursors[i]);
    }
    bool merged = write_merged(&merge, error);
    for (int i = 0; i < INPUT_COUNT; i++) {
        merged = merged && partition_cursor_finish(merge.cursors[i], error);
        partition_cursor_free(merge.cursors[i]);
    }
    /* A file that has become empty stays, since removing it could take another mount's partitions along. */
    return merged && blob_writer_commit(writer, error);
}

bool staging_put_partitions(Catalog *catalog, const Call *call, const Name *name, Stored *table,
                            const PartitionChanges *changes, GError **error)
{
    Export *export = (Export *)catalog;
    if (!export_prepare(export, call, RECORD_PARTITION, error))
        return false;
    /* Whoever loses a race for the file applies its changes to the winner's. */
    gint64 deadline = call_deadline(call);
    for (int attempt = 0;; attempt++) {
        g_autoptr(GError) why = NULL;
        if (put_once(export, call, name, table, changes, &why))
            return true;
        bool raced = error_is(why, ESTALE) || error_is(why, EEXIST);
        if (!raced || (attempt > 0 && g_get_monotonic_time() > deadline))
            return error_fail(error, raced ? ESTALE : error_errno(why), "%s", why->message);
        if (!call_sleep(call, g_random_int_range(0, 2 << MIN(attempt, 7)), error))
            return false;
    }
}
