#include "backends/metastore/partition_reader.h"

#include "backends/metastore/structs.h"

enum { VALUES = 1, CREATION_TIME = 4, LAST_ACCESS_TIME, DESCRIPTOR, PARAMETERS };
enum { LOCATION = 2 };

struct PartitionReader {
    Partition partition;
    GStringChunk *texts;
    GPtrArray *values;
    GArray *parameters;
    GString *bytes;        /* this partition's descriptor without its location */
    GString *layout_bytes; /* the same of the one that `layout` was made from */
    Layout *layout;
};

PartitionReader *partition_reader_new(void)
{
    PartitionReader *partitions = g_new0(PartitionReader, 1);
    partitions->texts = g_string_chunk_new(1024);
    partitions->values = g_ptr_array_new();
    partitions->parameters = g_array_new(FALSE, FALSE, sizeof(Parameter));
    partitions->bytes = g_string_new(NULL);
    partitions->layout_bytes = g_string_new(NULL);
    return partitions;
}

void partition_reader_free(PartitionReader *partitions)
{
    if (!partitions)
        return;
    g_string_chunk_free(partitions->texts);
    g_ptr_array_unref(partitions->values);
    g_array_unref(partitions->parameters);
    g_string_free(partitions->bytes, TRUE);
    g_string_free(partitions->layout_bytes, TRUE);
    layout_unref(partitions->layout);
    g_free(partitions);
}

static char *read_text(PartitionReader *partitions, ThriftReader *reader)
{
    Span span = thrift_read_string(reader);
    if (!g_utf8_validate_len(span.start, span.length, NULL))
        thrift_reject(reader, "a partition has text that is not UTF-8, or a NUL");
    return g_string_chunk_insert_len(partitions->texts, span.start, (gssize)span.length);
}

static void read_values(PartitionReader *partitions, ThriftReader *reader)
{
    for (size_t left = thrift_read_list(reader, THRIFT_STRING); left > 0 && !reader->failure; left--)
        g_ptr_array_add(partitions->values, read_text(partitions, reader));
}

static void read_parameters(PartitionReader *partitions, ThriftReader *reader)
{
    for (size_t left = thrift_read_map(reader, THRIFT_STRING, THRIFT_STRING); left > 0 && !reader->failure;
         left--) {
        Parameter parameter = {.key = read_text(partitions, reader)};
        parameter.value = read_text(partitions, reader);
        g_array_append_val(partitions->parameters, parameter);
    }
}

static void read_descriptor(PartitionReader *partitions, ThriftReader *reader)
{
    for (ThriftField field; thrift_read_field(reader, &field);) {
        if (thrift_field_is(field, LOCATION, THRIFT_STRING)) {
            const char *location = read_text(partitions, reader);
            partitions->partition.location = *location ? location : NULL;
        } else {
            thrift_put_field(partitions->bytes, field.id, field.type);
            thrift_copy(reader, field.type, partitions->bytes);
        }
    }
}

static bool find_layout(PartitionReader *partitions, GError **error)
{
    GString *bytes = partitions->bytes;

    thrift_put_stop(bytes);
    if (g_string_equal(bytes, partitions->layout_bytes))
        return true;

    ThriftReader reader = thrift_reader_over(bytes->str, bytes->len);
    g_autoptr(json_t) descriptor = thrift_decode(&reader, &hive_descriptor);
    if (!thrift_reader_finish(&reader, error))
        return false;
    hive_descriptor_from_wire(descriptor);
    Layout *layout = layout_new(descriptor, error);
    if (!layout)
        return false;
    layout_unref(partitions->layout);
    partitions->layout = layout;
    partitions->bytes = partitions->layout_bytes;
    partitions->layout_bytes = bytes;
    return true;
}

Partition *partition_reader_next(PartitionReader *partitions, ThriftReader *reader)
{
    Partition *partition = &partitions->partition;

    *partition = (Partition){0};
    g_string_chunk_clear(partitions->texts);
    g_ptr_array_set_size(partitions->values, 0);
    g_array_set_size(partitions->parameters, 0);
    g_string_truncate(partitions->bytes, 0);
    for (ThriftField field; thrift_read_field(reader, &field);) {
        if (thrift_field_is(field, VALUES, THRIFT_LIST))
            read_values(partitions, reader);
        else if (thrift_field_is(field, CREATION_TIME, THRIFT_I32))
            partition->creation_time = thrift_read_integer(reader, THRIFT_I32);
        else if (thrift_field_is(field, LAST_ACCESS_TIME, THRIFT_I32))
            partition->last_access_time = thrift_read_integer(reader, THRIFT_I32);
        else if (thrift_field_is(field, DESCRIPTOR, THRIFT_STRUCT))
            read_descriptor(partitions, reader);
        else if (thrift_field_is(field, PARAMETERS, THRIFT_MAP))
            read_parameters(partitions, reader);
        else
            thrift_skip(reader, field.type);
    }
    if (reader->failure || !find_layout(partitions, &reader->failure))
        return NULL;

    Parameter *parameters = (Parameter *)(void *)partitions->parameters->data;
    if (partitions->parameters->len > 1)
        partition_sort_parameters(parameters, partitions->parameters->len);
    partition->values = (const char *const *)partitions->values->pdata;
    partition->value_count = partitions->values->len;
    partition->parameters = parameters;
    partition->parameter_count = partitions->parameters->len;
    partition->layout = partitions->layout;
    return partition;
}
