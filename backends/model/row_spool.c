#include "backends/model/row_spool.h"

#include "backends/model/files.h"

struct RowSpool {
    Fd fd;
    guint64 on_disk;
    GString *tail; /* what follows the bytes on disk */
};

RowSpool *row_spool_new(void)
{
    RowSpool *spool = g_new0(RowSpool, 1);
    spool->fd = -1;
    spool->tail = g_string_new(NULL);
    return spool;
}

void row_spool_free(RowSpool *spool)
{
    if (!spool)
        return;
    if (spool->fd >= 0)
        files_close(spool->fd);
    g_string_free(spool->tail, TRUE);
    g_free(spool);
}

static bool store(RowSpool *spool, Span bytes, GError **error)
{
    if (spool->fd < 0 && (spool->fd = files_temporary(error)) < 0)
        return false;
    if (!files_write_at(spool->fd, bytes.start, bytes.length, (off_t)spool->on_disk, error))
        return false;
    spool->on_disk += bytes.length;
    return true;
}

bool row_spool_add(RowSpool *spool, Span batch, GError **error)
{
    if (spool->tail->len + batch.length < ROW_BATCH_BYTES / 16) {
        g_string_append_len(spool->tail, batch.start, (gssize)batch.length);
        return true;
    }
    if (!store(spool, span_of_string(spool->tail), error))
        return false;
    g_string_truncate(spool->tail, 0);
    return store(spool, batch, error);
}

guint64 row_spool_size(const RowSpool *spool)
{
    return spool->on_disk + spool->tail->len;
}

static size_t whole_rows_length(Span bytes)
{
    size_t length = 0;
    while (bytes.length - length >= 4 &&
           (size_t)row_read_int32(bytes.start + length) <= bytes.length - length)
        length += (size_t)row_read_int32(bytes.start + length);
    return length;
}

bool row_spool_replay(RowSpool *spool, guint64 from, guint64 to, RowSink sink, void *data, GError **error)
{
    g_autoptr(GString) buffer = g_string_new(NULL);
    size_t wanted = ROW_BATCH_BYTES;
    while (from < MIN(to, spool->on_disk)) {
        g_string_set_size(buffer, MIN(wanted, MIN(to, spool->on_disk) - from));
        if (!files_read_at(spool->fd, buffer->str, buffer->len, (off_t)from, error))
            return false;
        size_t length = whole_rows_length(span_of_string(buffer));
        wanted = length ? ROW_BATCH_BYTES : (size_t)row_read_int32(buffer->str);
        if (length && !sink((Span){buffer->str, length}, data, error))
            return false;
        from += length;
    }
    return from == to || sink((Span){spool->tail->str + (from - spool->on_disk), to - from}, data, error);
}
