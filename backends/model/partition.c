#include "backends/model/partition.h"

#include "backends/model/timestamp.h"

#include <stdlib.h>
#include <string.h>

#define APPEND_LITERAL(out, text) g_string_append_len((out), (text), sizeof(text) - 1)

static int compare_parameters(const void *left, const void *right)
{
    return strcmp(((const Parameter *)left)->key, ((const Parameter *)right)->key);
}

void partition_sort_parameters(Parameter *parameters, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        if (compare_parameters(&parameters[i - 1], &parameters[i]) > 0) {
            qsort(parameters, count, sizeof *parameters, compare_parameters);
            return;
        }
    }
}

const char *partition_parameter(const Partition *partition, const char *key)
{
    for (size_t i = 0; i < partition->parameter_count; i++)
        if (strcmp(partition->parameters[i].key, key) == 0)
            return partition->parameters[i].value;
    return NULL;
}

bool partition_equal(const Partition *left, const Partition *right)
{
    if (left->value_count != right->value_count || left->parameter_count != right->parameter_count ||
        left->creation_time != right->creation_time || left->last_access_time != right->last_access_time ||
        g_strcmp0(left->location, right->location) != 0 || g_strcmp0(left->extra, right->extra) != 0)
        return false;
    for (size_t i = 0; i < left->value_count; i++)
        if (strcmp(left->values[i], right->values[i]) != 0)
            return false;
    for (size_t i = 0; i < left->parameter_count; i++)
        if (strcmp(left->parameters[i].key, right->parameters[i].key) != 0 ||
            strcmp(left->parameters[i].value, right->parameters[i].value) != 0)
            return false;
    return layout_equal(left->layout, right->layout);
}

void partition_append_name(GString *out, const json_t *keys, const Partition *partition)
{
    for (size_t i = 0; i < partition->value_count; i++) {
        if (i > 0)
            g_string_append_c(out, '/');
        name_append_partition_level(out, json_get_text(json_array_get(keys, i), "name"),
                                    partition->values[i]);
    }
}

static void append_time(GString *out, const char *opening, gint64 seconds)
{
    if (seconds == 0)
        return;
    char text[TIMESTAMP_SIZE];
    timestamp_format(seconds, text);
    g_string_append(out, opening);
    g_string_append_len(out, text, TIMESTAMP_SIZE - 1);
    g_string_append_c(out, '"');
}

static bool has_descriptor(const Partition *partition)
{
    return partition->location || layout_text(partition->layout).length > 0;
}

void partition_append_head(GString *out, const Partition *partition)
{
    APPEND_LITERAL(out, "{\"values\":[");
    for (size_t i = 0; i < partition->value_count; i++) {
        if (i > 0)
            g_string_append_c(out, ',');
        json_append_text(out, partition->values[i]);
    }
    g_string_append_c(out, ']');
    append_time(out, ",\"creationTime\":\"", partition->creation_time);
    append_time(out, ",\"lastAccessTime\":\"", partition->last_access_time);
    if (partition->parameter_count > 0)
        APPEND_LITERAL(out, ",\"parameters\":{");
    for (size_t i = 0; i < partition->parameter_count; i++) {
        json_append_text(out, partition->parameters[i].key);
        g_string_append_c(out, ':');
        json_append_text(out, partition->parameters[i].value);
        g_string_append_c(out, i + 1 < partition->parameter_count ? ',' : '}');
    }
    if (has_descriptor(partition))
        APPEND_LITERAL(out, ",\"storageDescriptor\":{");
    if (partition->location) {
        APPEND_LITERAL(out, "\"location\":");
        json_append_text(out, partition->location);
        if (layout_text(partition->layout).length > 0)
            g_string_append_c(out, ',');
    }
}

void partition_append_tail(GString *out, const Partition *partition)
{
    if (has_descriptor(partition))
        g_string_append_c(out, '}');
    g_string_append_c(out, partition->extra ? ',' : '}');
    if (partition->extra)
        g_string_append(out, partition->extra + 1);
}

void partition_append_json(GString *out, const Partition *partition)
{
    Span layout = layout_text(partition->layout);
    partition_append_head(out, partition);
    g_string_append_len(out, layout.start, (gssize)layout.length);
    partition_append_tail(out, partition);
}

json_t *partition_to_json(const Partition *partition, bool with_layout)
{
    json_t *record = json_object();
    json_t *values = json_ensure_array(record, "values");
    for (size_t i = 0; i < partition->value_count; i++)
        json_array_append_new(values, json_string_nocheck(partition->values[i]));
    record_set_time(record, "creationTime", partition->creation_time);
    record_set_time(record, "lastAccessTime", partition->last_access_time);
    for (size_t i = 0; i < partition->parameter_count; i++)
        json_set_text(json_ensure_object(record, "parameters"), partition->parameters[i].key,
                      partition->parameters[i].value);
    if (partition->location)
        json_set_text(json_ensure_object(record, "storageDescriptor"), "location", partition->location);
    if (with_layout && layout_text(partition->layout).length > 0)
        json_object_update_new(json_ensure_object(record, "storageDescriptor"),
                               json_deep_copy(layout_json(partition->layout)));
    if (partition->extra)
        json_object_update_new(record, partition_extra(partition));
    return record;
}

bool partition_extra_text(const json_t *fields, char **text, GError **error)
{
    g_autoptr(json_t) extra = json_object();
    *text = NULL;
    for (const Field *field = schema_find("partition.lastAnalyzedTime"); field->name; field++) {
        json_t *value;
        if (!record_normalize_field(field, json_get_any_case(fields, field->name), &value, error))
            return false;
        if (value)
            json_object_set_new(extra, field->name, value);
    }
    if (json_object_size(extra) > 0) {
        GString *out = g_string_new(NULL);
        json_append(out, extra, JSON_COMPACT);
        *text = g_string_free(out, FALSE);
    }
    return true;
}

json_t *partition_extra(const Partition *partition)
{
    return partition->extra ? json_parse(partition->extra, strlen(partition->extra), NULL) : json_object();
}
