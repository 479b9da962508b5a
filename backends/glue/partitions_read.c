#include "backends/glue/partitions.h"
#include "backends/model/partition_parser.h"

#include <string.h>

enum {
    SEGMENTS = 10,
    PAGES_BEFORE_SEGMENTS = 3, /* short pages are normal, so a second one does not show a large table */
    MOST_PER_PAGE = 1000,
    FEWEST_PER_PAGE = 10,
    PAGE_BYTES = 2 << 20,
    LONGEST_EXPRESSION = 2048,
};

typedef struct Scan {
    Glue *glue;
    const PartitionQuery *query;
    json_t *request;
    GHashTable *early; /* the values of those that came before the segments, which bring them again */
    GMutex lock;       /* guards `out` */
    PartitionSet *out;
} Scan;

/* One chain of pages. */
typedef struct Stream {
    Scan *scan;
    bool is_segment;
    json_t *request;
    PartitionParser *parser;
    GString *key;
    GString *token; /* of the next page; empty after the last */
} Stream;

static Stream stream_start(Scan *scan, bool is_segment)
{
    return (Stream){scan,
                    is_segment,
                    json_deep_copy(scan->request),
                    partition_parser_new(PARTITION_SERVER),
                    g_string_new(NULL),
                    g_string_new(NULL)};
}

static void stream_release(Stream *stream)
{
    json_decref(stream->request);
    partition_parser_free(stream->parser);
    g_string_free(stream->key, true);
    g_string_free(stream->token, true);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Stream, stream_release)

static bool has_prefix(const Partition *partition, const PartitionQuery *query)
{
    for (size_t i = 0; i < query->prefix_count; i++)
        if (i == partition->value_count || !g_str_equal(partition->values[i], query->prefix[i]))
            return false;
    return true;
}

static bool take_partition(Stream *stream, JsonScan *json, GError **error)
{
    Scan *scan = stream->scan;
    const Partition *partition = partition_parser_read(stream->parser, json, error);
    if (!partition)
        return error_prefix(error, "one of its partitions in Glue cannot be read: ");
    if (!has_prefix(partition, scan->query))
        return true;
    g_string_truncate(stream->key, 0);
    for (size_t i = 0; i < partition->value_count; i++)
        json_append_text(stream->key, partition->values[i]);
    if (g_hash_table_contains(scan->early, stream->key->str))
        return true;
    if (!stream->is_segment)
        g_hash_table_add(scan->early, g_strdup(stream->key->str));
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&scan->lock);
    return partition_set_add(scan->out, partition, error);
}

static bool take_reply(Stream *stream, const GString *reply, GError **error)
{
    JsonScan json = json_scan_over(reply->str, reply->len);
    Span member;
    g_string_truncate(stream->token, 0);
    json_scan_enter(&json, '{');
    while (json_scan_member(&json, &member)) {
        if (span_is(member, "Partitions") && json_scan_peek(&json) == '[') {
            for (json_scan_enter(&json, '['); json_scan_element(&json);)
                if (!take_partition(stream, &json, error))
                    return false;
        } else if (span_is(member, "Partition")) {
            if (!take_partition(stream, &json, error))
                return false;
        } else if (span_is(member, "NextToken") && json_scan_peek(&json) == '"') {
            json_scan_text(&json, stream->token);
        } else {
            json_scan_skip(&json, NULL);
        }
    }
    return json_scan_done(&json) || error_fail(error, EIO, "Glue's list of partitions is not JSON");
}

static bool take_page(Stream *stream, const Call *call, const char *operation, GError **error)
{
    Glue *glue = stream->scan->glue;
    g_autoptr(GString) request = g_string_new(NULL);
    if (stream->token->len > 0)
        json_set_text(stream->request, "NextToken", stream->token->str);
    json_append(request, stream->request, JSON_COMPACT);
    if (!aws_window_enter(&glue->bulk, call, error))
        return false;
    HttpResponse *response = glue_send(glue, call, operation, request, NULL, error);
    bool done = response && take_reply(stream, response->body, error);
    http_response_free(response);
    aws_window_leave(&glue->bulk, done ? AWS_ANSWERED : AWS_FAILED);
    return done;
}

static bool read_segment(const Call *call, size_t index, void *data, GError **error)
{
    g_auto(Stream) stream = stream_start(data, true);
    json_object_set_new(stream.request, "Segment",
                        json_pack("{s:i,s:i}", "SegmentNumber", (int)index, "TotalSegments", SEGMENTS));
    do {
        if (!take_page(&stream, call, "GetPartitions", error))
            return false;
    } while (stream.token->len > 0);
    return true;
}

/* Glue does not tell a table's size, and most are small, so segments start only once it has proved large. */
static bool read_pages(Scan *scan, const Call *call, GError **error)
{
    g_auto(Stream) stream = stream_start(scan, false);
    for (int page = 0; scan->query->any || page < PAGES_BEFORE_SEGMENTS; page++) {
        if (!take_page(&stream, call, "GetPartitions", error))
            return false;
        if (stream.token->len == 0 || (scan->query->any && partition_set_count(scan->out) > 0))
            return true;
    }
    return call_parallel(call, SEGMENTS, SEGMENTS, read_segment, scan, error);
}

static bool read_one(Scan *scan, const Call *call, GError **error)
{
    g_auto(Stream) stream = stream_start(scan, false);
    json_t *values = json_ensure_array(stream.request, "PartitionValues");
    const Limit *limit = limits_of_field(scan->glue->limits, schema_find("partition.values"));
    for (size_t i = 0; i < scan->query->prefix_count; i++) {
        json_t *value = json_string(scan->query->prefix[i]);
        if (json_array_append_new(values, value) < 0 ||
            !limit_check_text(limit, scan->query->prefix[i], NULL))
            return true;
    }
    GError *failure = NULL;
    return take_page(&stream, call, "GetPartition", &failure) || glue_tolerate(failure, ENOENT, error);
}

/* Glue's filters have no dependable escapes, and fail on a value that does not fit its key's type. So only
 * plain text goes into one, and has_prefix does the rest. */
static void add_filter(json_t *request, const json_t *keys, const PartitionQuery *query)
{
    static const char word[] = G_CSET_a_2_z G_CSET_DIGITS "_";
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.: ";
    g_autoptr(GString) filter = g_string_new(NULL);
    for (size_t i = 0; i < query->prefix_count; i++) {
        const json_t *key = json_array_get(keys, i);
        const char *name = json_get_text(key, "name"), *value = query->prefix[i];
        if (g_strcmp0(json_get_text(key, "type"), "string") == 0 && g_ascii_isalpha(*name) &&
            !name[strspn(name, word)] && !value[strspn(value, plain)])
            g_string_append_printf(filter, "%s%s = '%s'", filter->len ? " AND " : "", name, value);
    }
    if (filter->len > 0 && filter->len <= LONGEST_EXPRESSION)
        json_set_text(request, "Expression", filter->str);
}

/* Each partition repeats its columns, so a wide table gets short pages. */
static int page_size(const json_t *table, const PartitionQuery *query)
{
    if (query->any && query->prefix_count == 0)
        return FEWEST_PER_PAGE;
    size_t bytes = json_dumpb(json_object_get(table, "storageDescriptor"), NULL, 0, JSON_COMPACT);
    return (int)CLAMP(PAGE_BYTES / (bytes + 1), FEWEST_PER_PAGE, MOST_PER_PAGE);
}

static bool read_matching(Scan *scan, const Call *call, const json_t *table, GError **error)
{
    const json_t *keys = json_object_get(table, "partitionKeys");
    if (scan->query->prefix_count > 0 && scan->query->prefix_count == json_array_size(keys))
        return read_one(scan, call, error);
    json_object_set_new(scan->request, "MaxResults", json_integer(page_size(table, scan->query)));
    add_filter(scan->request, keys, scan->query);
    GError *failure = NULL;
    if (read_pages(scan, call, &failure))
        return true;
    /* Glue refuses a filter on a key whose name is a word of SQL. */
    bool unfiltered =
        partition_set_count(scan->out) == 0 && json_object_del(scan->request, "Expression") == 0;
    return glue_tolerate(failure, unfiltered ? EINVAL : 0, error) && read_pages(scan, call, error);
}

bool glue_scan_partitions(Catalog *catalog, const Call *call, const Name *name, Stored *table,
                          const PartitionQuery *query, PartitionSet *out, GError **error)
{
    Glue *glue = glue_of(catalog);
    query = query ?: &(PartitionQuery){0};
    g_autoptr(PartitionSet) plain =
        glue->partition_statistics && !query->any ? partition_set_new_like(out) : NULL;
    g_autoptr(json_t) request = glue_request(glue, name->database, name->object);
    g_autoptr(GHashTable) early = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Scan scan = {.glue = glue, .query = query, .request = request, .early = early, .out = plain ?: out};
    g_mutex_init(&scan.lock);
    bool done = read_matching(&scan, call, table->record, error);
    g_mutex_clear(&scan.lock);
    return done &&
           (!plain || glue_add_partition_statistics(glue, call, name, table->record, plain, out, error));
}
