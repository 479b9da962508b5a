#include "backends/model/partition_parser.h"

#include "backends/model/aws_dialect.h"
#include "backends/model/envelope.h"
#include "backends/model/layout_reader.h"
#include "backends/model/timestamp.h"

#include <string.h>

/* The quick path below takes only what is plainly right. At anything else it gives up, and the text goes
 * through record_normalize, which is thus the one definition of the format and the one source of messages. */

struct PartitionParser {
    PartitionDialect dialect;
    Partition partition;
    GArray *values;     /* of const char * */
    GArray *parameters; /* of Parameter */
    GString *origin;
    char *extra;
    Layout *empty;

    /* The quick path's. */
    LayoutReader *layouts;
    LayoutMemo *unescaped;
    GString *value_texts; /* each with its NUL */
    GString *parameter_texts;
    GString *location;
    GString *time;
    unsigned seen; /* a bit for each field */
    bool enveloped, marked, hive_dates;

    /* The tree path's. */
    json_t *record;
    Layout *layout;
};

PartitionParser *partition_parser_new(PartitionDialect dialect)
{
    PartitionParser *parser = g_new(PartitionParser, 1);
    *parser = (PartitionParser){
        .dialect = dialect,
        .values = g_array_new(FALSE, FALSE, sizeof(const char *)),
        .parameters = g_array_new(FALSE, FALSE, sizeof(Parameter)),
        .origin = g_string_new(NULL),
        .empty = layout_new(NULL, NULL),
        .layouts = layout_reader_new(dialect == PARTITION_SERVER),
        .unescaped = layout_memo_new((GDestroyNotify)layout_unref),
        .value_texts = g_string_new(NULL),
        .parameter_texts = g_string_new(NULL),
        .location = g_string_new(NULL),
        .time = g_string_new(NULL),
    };
    return parser;
}

void partition_parser_free(PartitionParser *parser)
{
    if (!parser)
        return;
    g_array_unref(parser->values);
    g_array_unref(parser->parameters);
    GString *texts[] = {parser->origin, parser->value_texts, parser->parameter_texts, parser->location,
                        parser->time};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_string_free(texts[i], TRUE);
    g_free(parser->extra);
    layout_unref(parser->empty);
    layout_reader_free(parser->layouts);
    layout_memo_free(parser->unescaped);
    json_decref(parser->record);
    layout_unref(parser->layout);
    g_free(parser);
}

const char *partition_parser_origin(const PartitionParser *parser)
{
    return parser->origin->str;
}

static void reset(PartitionParser *parser)
{
    parser->partition = (Partition){.layout = parser->empty};
    g_array_set_size(parser->values, 0);
    g_array_set_size(parser->parameters, 0);
    g_string_truncate(parser->value_texts, 0);
    g_string_truncate(parser->parameter_texts, 0);
    g_string_truncate(parser->location, 0);
    g_string_truncate(parser->origin, 0);
    g_clear_pointer(&parser->extra, g_free);
    parser->seen = 0;
    parser->enveloped = parser->marked = parser->hive_dates = false;
}

static const Partition *result(PartitionParser *parser)
{
    Partition *partition = &parser->partition;
    partition->values = (const char *const *)parser->values->data;
    partition->value_count = parser->values->len;
    partition->parameters = (const Parameter *)parser->parameters->data;
    partition->parameter_count = parser->parameters->len;
    partition->extra = parser->extra;
    return partition;
}

const Partition *partition_parser_convert(PartitionParser *parser, const json_t *record, Layout *layout,
                                          GError **error)
{
    json_t *canonical = record_normalize(RECORD_PARTITION, record, error);
    if (!canonical)
        return NULL;
    json_t *descriptor = json_object_get(canonical, "storageDescriptor");
    layout = layout ? layout_ref(layout) : layout_new(descriptor, NULL);
    reset(parser);
    json_decref(parser->record);
    layout_unref(parser->layout);
    parser->record = canonical;
    parser->layout = layout;

    parser->partition = (Partition){
        .creation_time = record_get_time(canonical, "creationTime"),
        .last_access_time = record_get_time(canonical, "lastAccessTime"),
        .location = json_get_text(descriptor, "location"),
        .layout = layout,
    };
    size_t index;
    const char *key;
    json_t *value;
    json_array_foreach (json_object_get(canonical, "values"), index, value)
        g_array_append_vals(parser->values, &(const char *){json_string_value(value)}, 1);
    json_object_foreach (json_object_get(canonical, "parameters"), key, value)
        g_array_append_vals(parser->parameters, &(Parameter){key, json_string_value(value)}, 1);
    partition_extra_text(canonical, &parser->extra, NULL);
    return result(parser);
}

static const Partition *read_as_tree(PartitionParser *parser, JsonScan *scan, GError **error)
{
    g_autoptr(json_t) input = json_scan_tree(scan, error);
    json_t *record = input ? envelope_open(RECORD_PARTITION, input, error) : NULL;
    if (!record)
        return NULL;
    const char *table = json_string_value(json_get_any_case(record, "tableName"));
    g_autofree char *origin = g_strdup(table ? table : json_get_text(input, "table"));
    if (parser->dialect == PARTITION_SERVER)
        record_drop_unknown(RECORD_PARTITION, record);
    const Partition *partition = partition_parser_convert(parser, record, NULL, error);
    g_string_assign(parser->origin, origin ? origin : "");
    return partition;
}

static bool scan_terminated(JsonScan *scan, GString *texts)
{
    bool read = json_scan_text(scan, texts);
    g_string_append_c(texts, '\0');
    return read;
}

static bool scan_values(PartitionParser *parser, JsonScan *scan)
{
    json_scan_enter(scan, '[');
    while (json_scan_element(scan))
        scan_terminated(scan, parser->value_texts);
    return !scan->failed;
}

static bool scan_parameters(PartitionParser *parser, JsonScan *scan)
{
    Span key;
    json_scan_enter(scan, '{');
    while (json_scan_member(scan, &key)) {
        JsonScan quoted = json_scan_over(key.start - 1, key.length + 2);
        if (!scan_terminated(&quoted, parser->parameter_texts) ||
            !scan_terminated(scan, parser->parameter_texts))
            return false;
    }
    return !scan->failed;
}

static bool scan_time(PartitionParser *parser, JsonScan *scan, gint64 *seconds)
{
    if (json_scan_peek(scan) != '"') {
        g_autoptr(json_t) value = json_scan_tree(scan, NULL);
        return json_is_number(value) && timestamp_from_number(json_number_value(value), seconds);
    }
    if (!json_scan_text(scan, g_string_truncate(parser->time, 0)))
        return false;
    parser->hive_dates |= aws_dialect_is_hive_date(parser->time->str);
    return timestamp_parse(parser->time->str, seconds);
}

static bool scan_extra(JsonScan *scan, const Field *field, json_t **extra)
{
    if (!*extra)
        *extra = json_object();
    return json_object_set_new(*extra, field->name, json_scan_tree(scan, NULL)) == 0;
}

static bool scan_field(PartitionParser *parser, JsonScan *scan, const Field *field, json_t **extra)
{
    enum { VALUES, CREATION_TIME, LAST_ACCESS_TIME, PARAMETERS, STORAGE_DESCRIPTOR }; /* as in schema.c */
    Partition *partition = &parser->partition;
    long index = field - schema_shape(RECORD_PARTITION)->fields;
    if (parser->seen & 1U << index)
        return false;
    parser->seen |= 1U << index;
    switch (index) {
    case VALUES:
        return scan_values(parser, scan);
    case CREATION_TIME:
        return scan_time(parser, scan, &partition->creation_time);
    case LAST_ACCESS_TIME:
        return scan_time(parser, scan, &partition->last_access_time);
    case PARAMETERS:
        return scan_parameters(parser, scan);
    case STORAGE_DESCRIPTOR:
        partition->layout = layout_reader_read(parser->layouts, scan, parser->location);
        return partition->layout != NULL;
    default:
        return scan_extra(scan, field, extra);
    }
}

static bool scan_object(PartitionParser *parser, JsonScan *scan, bool outermost, json_t **extra)
{
    const Shape *shape = schema_shape(RECORD_PARTITION);
    bool has_fields = false;
    bool has_envelope = false;
    Span key;
    Span value;
    json_scan_enter(scan, '{');
    while (json_scan_member(scan, &key)) {
        const Field *field = schema_field(shape, key.start, key.length);
        bool plain = outermost && !field;
        if (field) {
            has_fields = true;
            plain = scan_field(parser, scan, field, extra);
        } else if (span_is(key, "tableName") || (plain && span_is(key, "table"))) {
            has_envelope |= span_is(key, "table");
            plain = json_scan_text(scan, g_string_truncate(parser->origin, 0));
        } else if (plain && span_is(key, "item")) {
            parser->enveloped = has_envelope = true;
            plain = scan_object(parser, scan, false, extra);
        } else if (plain &&
                   (span_is(key, "type") || span_is(key, "database") || span_is(key, ENVELOPE_MARK))) {
            has_envelope = true;
            parser->marked |= span_is(key, ENVELOPE_MARK);
            plain =
                json_scan_skip(scan, &value) && (!span_is(key, "type") || span_is(value, "\"partition\""));
        } else {
            plain = (parser->dialect == PARTITION_SERVER || schema_ignores(shape, key.start, key.length)) &&
                    json_scan_skip(scan, NULL);
        }
        if (!plain)
            return false;
    }
    return !scan->failed && !(has_envelope && has_fields);
}

static Layout *unescape_layout(PartitionParser *parser, Layout *escaped)
{
    Layout *layout = layout_memo_get(parser->unescaped, escaped);
    if (!layout) {
        g_autoptr(json_t) descriptor = json_deep_copy(layout_json(escaped));
        aws_dialect_unescape_descriptor(descriptor);
        layout = layout_new(descriptor, NULL);
        layout_memo_put(parser->unescaped, escaped, layout);
    }
    return layout;
}

/* Points the partition at the texts, now that they have stopped growing. */
static bool index_texts(PartitionParser *parser)
{
    bool escaped = parser->enveloped && parser->hive_dates && !parser->marked;
    const GString *texts = parser->value_texts;
    for (const char *at = texts->str; at < texts->str + texts->len; at += strlen(at) + 1)
        g_array_append_val(parser->values, at);
    texts = parser->parameter_texts;
    for (char *at = texts->str; at < texts->str + texts->len;) {
        char *value = at + strlen(at) + 1;
        g_array_append_vals(parser->parameters, &(Parameter){at, value}, 1);
        at = value + strlen(value) + 1;
        if (escaped)
            aws_dialect_unescape(value);
    }
    Parameter *parameters = (Parameter *)parser->parameters->data;
    partition_sort_parameters(parameters, parser->parameters->len);
    for (guint i = 1; i < parser->parameters->len; i++)
        if (strcmp(parameters[i - 1].key, parameters[i].key) == 0)
            return false;
    if (escaped)
        parser->partition.layout = unescape_layout(parser, parser->partition.layout);
    if (parser->location->len > 0)
        parser->partition.location = parser->location->str;
    return parser->values->len > 0;
}

const Partition *partition_parser_read(PartitionParser *parser, JsonScan *scan, GError **error)
{
    JsonScan start = *scan;
    g_autoptr(json_t) extra = NULL;
    reset(parser);
    if (scan_object(parser, scan, true, &extra) && index_texts(parser) &&
        (!extra || partition_extra_text(extra, &parser->extra, NULL)))
        return result(parser);
    *scan = start;
    return read_as_tree(parser, scan, error);
}
