#include "backends/formats/serde.h"

enum { MAX_PENDING_BYTES = 2 * ROW_MAX_BYTES };

void *serde_alloc(const SerdeOps *ops, size_t size, const char *extension, const SerdeSetup *setup)
{
    Serde *serde = g_malloc0(size);
    *serde = (Serde){.ops = ops, .extension = extension, .columns = hive_type_copy(setup->columns)};
    return serde;
}

void serde_free(Serde *serde)
{
    if (!serde)
        return;
    if (serde->ops->release)
        serde->ops->release(serde);
    hive_type_free(serde->columns);
    g_free(serde);
}

bool serde_flag(const SerdeSetup *setup, const char *key)
{
    const char *value = json_get_text(setup->properties, key);
    return value && g_ascii_strcasecmp(value, "true") == 0;
}

bool serde_refuse_property(const char *key, GError **error)
{
    return error_fail(error, ENOTSUP,
                      "the table's setting of %s is not supported, so its rows take Hive or Spark", key);
}

SerdeReader *serde_reader_new(const Serde *serde, SerdeRange range, RowSink sink, void *data)
{
    SerdeReader *reader = g_malloc0(serde->ops->reader_size);
    *reader = (SerdeReader){.serde = serde,
                            .range = range,
                            .sink = sink,
                            .data = data,
                            .batch = g_string_new(NULL),
                            .scratch = g_string_new(NULL),
                            .pending = g_string_new(NULL)};
    if (serde->ops->start)
        serde->ops->start(reader);
    return reader;
}

void serde_reader_free(SerdeReader *reader)
{
    if (!reader)
        return;
    if (reader->serde->ops->release_reader)
        reader->serde->ops->release_reader(reader);
    g_string_free(reader->batch, TRUE);
    g_string_free(reader->scratch, TRUE);
    g_string_free(reader->pending, TRUE);
    g_free(reader);
}

bool serde_reader_flush(SerdeReader *reader, size_t least, GError **error)
{
    Span batch = span_of_string(reader->batch);
    if (batch.length < least)
        return true;
    reader->batch->len = 0;
    return reader->sink(batch, reader->data, error);
}

static bool decode(SerdeReader *reader, Span input, bool at_end, GError **error)
{
    GString *pending = reader->pending;
    if (!reader->serde->ops->decode(reader, &input, at_end, error))
        return false;
    if (reader->jumped || reader->done)
        g_string_truncate(pending, 0);
    else if (pending->len)
        g_string_erase(pending, 0, (gssize)(pending->len - input.length));
    else
        g_string_append_len(pending, input.start, (gssize)input.length);
    /* A long row is looked at again only as often as it doubles. */
    reader->retry_at = MIN(2 * pending->len, MAX_PENDING_BYTES);
    return serde_reader_flush(reader, 1, error);
}

bool serde_reader_feed(SerdeReader *reader, Span bytes, GError **error)
{
    GString *pending = reader->pending;
    if (pending->len)
        bytes = span_of_string(g_string_append_len(pending, bytes.start, (gssize)bytes.length));
    if (bytes.length >= reader->retry_at && !decode(reader, bytes, false, error))
        return false;
    return pending->len < MAX_PENDING_BYTES ||
           error_fail(error, EFBIG, "a row or block is longer than %d MB", MAX_PENDING_BYTES >> 20);
}

bool serde_reader_finish(SerdeReader *reader, GError **error)
{
    return reader->done || (decode(reader, span_of_string(reader->pending), true, error) &&
                            (!reader->pending->len || error_fail(error, EIO, "the file is cut short")));
}
