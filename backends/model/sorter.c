#include "backends/model/sorter.h"

#include "backends/model/files.h"

#include <string.h>

enum { MEMORY_BYTES = 4 << 20, READ_BYTES = 16 << 10, WRITE_BYTES = 256 << 10 };

/* In memory and on disk, each record follows its length. */
typedef guint32 Length;

struct Sorter {
    GString *memory;
    GArray *offsets; /* of guint32: where each record's length stands in `memory` */
    GMutex sorting;
    bool in_order; /* sorting, once readers are about */

    Fd fd;
    GArray *run_ends; /* of off_t */
    char *last_key;   /* of the last run */
};

/* One run, or the records in memory. */
typedef struct Run {
    size_t rank; /* earlier runs win ties */
    const char *record;
    off_t at, end; /* what is left: file offsets, or for memory indexes into `offsets` */
    GString *buffer;
    size_t used;
} Run;

struct SorterReader {
    Sorter *sorter;
    Run *runs;
    size_t run_count;
    Run **heap;
    size_t heap_size;
    bool started;
};

Sorter *sorter_new(void)
{
    Sorter *sorter = g_new(Sorter, 1);
    *sorter = (Sorter){.memory = g_string_new(NULL),
                       .offsets = g_array_new(FALSE, FALSE, sizeof(guint32)),
                       .in_order = true,
                       .fd = -1,
                       .run_ends = g_array_new(FALSE, FALSE, sizeof(off_t))};
    return sorter;
}

void sorter_free(Sorter *sorter)
{
    if (!sorter)
        return;
    g_string_free(sorter->memory, TRUE);
    g_array_unref(sorter->offsets);
    g_mutex_clear(&sorter->sorting);
    files_close(sorter->fd);
    g_array_unref(sorter->run_ends);
    g_free(sorter->last_key);
    g_free(sorter);
}

static size_t framed_length(const char *frame)
{
    Length length;
    memcpy(&length, frame, sizeof length);
    return sizeof length + length;
}

static const char *record_in_memory(const Sorter *sorter, size_t index)
{
    return sorter->memory->str + g_array_index(sorter->offsets, guint32, index) + sizeof(Length);
}

static int compare_offsets(const void *left, const void *right, void *records)
{
    return strcmp((char *)records + *(const guint32 *)left, (char *)records + *(const guint32 *)right);
}

static void sort_memory(Sorter *sorter)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sorter->sorting);
    if (!sorter->in_order)
        g_array_sort_with_data(sorter->offsets, compare_offsets, sorter->memory->str + sizeof(Length));
    sorter->in_order = true;
}

static bool spill(Sorter *sorter, GError **error)
{
    if (sorter->fd < 0 && (sorter->fd = files_temporary(error)) < 0)
        return false;
    sort_memory(sorter);
    GArray *ends = sorter->run_ends;
    off_t end = ends->len > 0 ? g_array_index(ends, off_t, ends->len - 1) : 0;
    g_autoptr(GString) out = g_string_new(NULL);
    for (guint i = 0; i < sorter->offsets->len; i++) {
        const char *frame = record_in_memory(sorter, i) - sizeof(Length);
        g_string_append_len(out, frame, (gssize)framed_length(frame));
        if (out->len < WRITE_BYTES && i + 1 < sorter->offsets->len)
            continue;
        if (!files_write_at(sorter->fd, out->str, out->len, end, error))
            return false;
        end += (off_t)out->len;
        g_string_truncate(out, 0);
    }
    /* Input that comes in order makes one long run. */
    if (sorter->last_key && strcmp(sorter->last_key, record_in_memory(sorter, 0)) <= 0)
        g_array_set_size(ends, ends->len - 1);
    g_array_append_val(ends, end);
    g_free(sorter->last_key);
    sorter->last_key = g_strdup(record_in_memory(sorter, sorter->offsets->len - 1));
    g_array_set_size(sorter->offsets, 0);
    g_string_truncate(sorter->memory, 0);
    return true;
}

bool sorter_add(Sorter *sorter, const char *record, size_t length, GError **error)
{
    if (length > G_MAXINT32)
        return error_fail(error, EFBIG, "a record is larger than 2 GiB");
    if (sorter->offsets->len > 0 && sorter->memory->len + length + sizeof(Length) >= MEMORY_BYTES &&
        !spill(sorter, error))
        return false;
    if (sorter->in_order && sorter->offsets->len > 0)
        sorter->in_order = strcmp(record_in_memory(sorter, sorter->offsets->len - 1), record) <= 0;
    g_array_append_vals(sorter->offsets, &(guint32){(guint32)sorter->memory->len}, 1);
    g_string_append_len(sorter->memory, (const char *)&(Length){(Length)length}, sizeof(Length));
    g_string_append_len(sorter->memory, record, (gssize)length);
    return true;
}

SorterReader *sorter_reader_new(Sorter *sorter)
{
    sort_memory(sorter);
    SorterReader *reader = g_new0(SorterReader, 1);
    size_t on_disk = sorter->run_ends->len;
    reader->sorter = sorter;
    reader->run_count = on_disk + 1;
    reader->runs = g_new(Run, reader->run_count);
    reader->heap = g_new(Run *, reader->run_count);
    for (size_t i = 0; i < on_disk; i++)
        reader->runs[i] = (Run){.rank = i,
                                .at = i > 0 ? reader->runs[i - 1].end : 0,
                                .end = g_array_index(sorter->run_ends, off_t, i),
                                .buffer = g_string_new(NULL)};
    reader->runs[on_disk] = (Run){.rank = on_disk, .end = sorter->offsets->len};
    return reader;
}

void sorter_reader_free(SorterReader *reader)
{
    if (!reader)
        return;
    for (size_t i = 0; i + 1 < reader->run_count; i++)
        g_string_free(reader->runs[i].buffer, TRUE);
    g_free(reader->runs);
    g_free(reader->heap);
    g_free(reader);
}

/* Has at least `wanted` unused bytes in the run's buffer. */
static bool fill(const Sorter *sorter, Run *run, size_t wanted, GError **error)
{
    size_t have = run->buffer->len - run->used;
    if (have >= wanted)
        return true;
    size_t more = MAX(wanted, READ_BYTES - 1) - have;
    more = MIN(more, (size_t)(run->end - run->at));
    g_string_erase(run->buffer, 0, (gssize)run->used);
    g_string_set_size(run->buffer, have + more);
    run->used = 0;
    run->at += (off_t)more;
    return files_read_at(sorter->fd, run->buffer->str + have, more, run->at - (off_t)more, error);
}

static bool advance(const Sorter *sorter, Run *run, GError **error)
{
    run->record = NULL;
    if (!run->buffer) {
        if (run->at < run->end)
            run->record = record_in_memory(sorter, (size_t)run->at++);
        return true;
    }
    if (run->at == run->end && run->used == run->buffer->len)
        return true;
    if (!fill(sorter, run, sizeof(Length), error))
        return false;
    size_t length = framed_length(run->buffer->str + run->used);
    if (!fill(sorter, run, length, error))
        return false;
    run->record = run->buffer->str + run->used + sizeof(Length);
    run->used += length;
    return true;
}

static bool comes_before(const Run *left, const Run *right)
{
    int order = strcmp(left->record, right->record);
    return order < 0 || (order == 0 && left->rank < right->rank);
}

static void sift_down(SorterReader *reader, size_t at)
{
    Run **heap = reader->heap;
    for (size_t child; (child = 2 * at + 1) < reader->heap_size; at = child) {
        child += child + 1 < reader->heap_size && comes_before(heap[child + 1], heap[child]);
        if (!comes_before(heap[child], heap[at]))
            return;
        Run *run = heap[at];
        heap[at] = heap[child];
        heap[child] = run;
    }
}

bool sorter_reader_next(SorterReader *reader, const char **record, GError **error)
{
    *record = NULL;
    if (!reader->started) {
        reader->started = true;
        for (Run *run = reader->runs; run < reader->runs + reader->run_count; run++) {
            if (!advance(reader->sorter, run, error))
                return false;
            if (run->record)
                reader->heap[reader->heap_size++] = run;
        }
        for (size_t i = reader->heap_size / 2; i-- > 0;)
            sift_down(reader, i);
    } else if (reader->heap_size > 0) {
        if (!advance(reader->sorter, reader->heap[0], error))
            return false;
        if (!reader->heap[0]->record)
            reader->heap[0] = reader->heap[--reader->heap_size];
        sift_down(reader, 0);
    }
    if (reader->heap_size > 0)
        *record = reader->heap[0]->record;
    return true;
}
