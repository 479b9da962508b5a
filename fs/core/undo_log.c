#include "fs/core/undo_log.h"

#include "backends/model/files.h"
#include "backends/model/timestamp.h"
#include "fs/core/undo_run.h"

#include <fcntl.h>
#include <unistd.h>

/* Lines stay short, so that no table holds up the others and a reader needs little memory. */
enum { LINE_BYTES = 1 << 20, LINE_MARKS = 1 << 15 };

struct UndoLog {
    json_t *header;
    /* Held for reading while `fd` is used, and for writing to start a run. */
    GRWLock run_lock;
    int fd;
    char *path;
    unsigned file;
    gint64 started;
    GMutex lock; /* guards the rest */
    off_t size;
    size_t changes; /* lines that were not cancelled */
};

UndoLog *undo_log_new(json_t *header)
{
    UndoLog *log = g_new0(UndoLog, 1);
    log->header = header;
    log->fd = -1;
    g_rw_lock_init(&log->run_lock);
    g_mutex_init(&log->lock);
    return log;
}

static void end_run(UndoLog *log)
{
    if (log->fd < 0)
        return;
    if (log->changes == 0)
        unlink(log->path);
    else
        fdatasync(log->fd);
    close(g_steal_fd(&log->fd));
    g_clear_pointer(&log->path, g_free);
}

void undo_log_free(UndoLog *log)
{
    end_run(log);
    json_decref(log->header);
    g_rw_lock_clear(&log->run_lock);
    g_mutex_clear(&log->lock);
    g_free(log);
}

static bool start_run(UndoLog *log, gint64 now, GError **error)
{
    end_run(log);
    g_autofree char *folder = undo_runs_folder(error);
    if (!folder)
        return false;
    undo_runs_expire(folder);
    g_autoptr(GDateTime) clock = g_date_time_new_now_utc();
    g_autofree char *stamp = g_date_time_format(clock, "%Y%m%d-%H%M%S-%f");
    g_autofree char *path = g_strdup_printf("%s/%s" UNDO_SUFFIX, folder, stamp);
    g_auto(Fd) fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return errno == EEXIST ? start_run(log, now, error) : error_system(error, "cannot create %s", path);

    char started[TIMESTAMP_SIZE];
    timestamp_format(now, started);
    json_set_text(log->header, "started", started);
    g_autoptr(GString) line = g_string_new(NULL);
    json_append(line, log->header, JSON_COMPACT);
    g_string_append_c(line, '\n');
    if (!files_write_at(fd, line->str, line->len, 0, error) || !files_sync_folder(folder, error)) {
        unlink(path);
        return false;
    }
    log->fd = g_steal_fd(&fd);
    log->path = g_steal_pointer(&path);
    log->file++;
    log->started = now;
    log->size = (off_t)line->len;
    log->changes = 0;
    return true;
}

static bool is_running(const UndoLog *log, gint64 now)
{
    return log->fd >= 0 && now - log->started < UNDO_DAY_SECONDS;
}

/* Takes run_lock for reading, with a run open. All the lines of one change go into that one. */
static GRWLockReaderLocker *enter_run(UndoLog *log, GError **error)
{
    gint64 now = g_get_real_time() / G_USEC_PER_SEC;
    for (;;) {
        GRWLockReaderLocker *reader = g_rw_lock_reader_locker_new(&log->run_lock);
        if (is_running(log, now))
            return reader;
        g_rw_lock_reader_locker_free(reader);
        g_autoptr(GRWLockWriterLocker) writer = g_rw_lock_writer_locker_new(&log->run_lock);
        if (!is_running(log, now) && !start_run(log, now, error))
            return NULL;
    }
}

/* Ends the line and writes it. One that fails half way has no newline, and the next goes over it. */
static bool append(UndoLog *log, GString *line, int changes, off_t *offset, GError **error)
{
    g_string_append(line, "}\n");
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&log->lock);
    if (!files_write_at(log->fd, line->str, line->len, log->size, error))
        return false;
    if (offset)
        *offset = log->size;
    log->size += (off_t)line->len;
    log->changes += (size_t)changes;
    g_string_truncate(line, 0);
    return true;
}

static void begin_line(GString *line, const char *step, const Name *name)
{
    g_string_append(line, "{\"step\":");
    json_append_text(line, step);
    g_string_append(line, ",\"kind\":");
    json_append_text(line, name_kind(name->kind));
    g_string_append(line, ",\"database\":");
    json_append_text(line, name->database);
    if (name->object) {
        g_string_append(line, ",\"name\":");
        json_append_text(line, name->object);
    }
}

static bool end_saved(UndoLog *log, GString *line, GError **error)
{
    return line->len == 0 || append(log, g_string_append_c(line, ']'), 0, NULL, error);
}

/* A line has one layout, and the partitions that share it. */
static bool save_partitions(UndoLog *log, const Name *name, PartitionSet *set, GError **error)
{
    if (partition_set_count(set) == 0)
        return true;
    g_autoptr(GString) line = g_string_new(NULL);
    g_autoptr(Layout) none = layout_new(NULL, NULL);
    g_autoptr(Layout) layout = NULL;
    g_autoptr(PartitionCursor) cursor = partition_cursor_new(set);
    for (const Partition *partition; (partition = partition_cursor_next(cursor));) {
        if (layout && layout_equal(layout, partition->layout) && line->len < LINE_BYTES) {
            g_string_append_c(line, ',');
        } else {
            if (!end_saved(log, line, error))
                return false;
            g_clear_pointer(&layout, layout_unref);
            layout = layout_ref(partition->layout);
            Span text = layout_text(layout);
            begin_line(line, "saved", name);
            g_string_append_len(g_string_append(line, ",\"layout\":{"), text.start, (gssize)text.length);
            g_string_append(line, "},\"partitions\":[");
        }
        Partition bare = *partition;
        bare.layout = none;
        partition_append_json(line, &bare);
    }
    return partition_cursor_finish(cursor, error) && end_saved(log, line, error);
}

static bool write_marks(UndoLog *log, const Name *name, const char *step, GArray *marks, GError **error)
{
    marks_swap_order((Mark *)marks->data, marks->len);
    g_autofree char *encoded = g_base64_encode((const guchar *)marks->data, marks->len * sizeof(Mark));
    g_autoptr(GString) line = g_string_new(NULL);
    begin_line(line, step, name);
    g_string_append_printf(line, ",\"count\":%u,\"marks\":\"", marks->len);
    g_string_append_c(g_string_append(line, encoded), '"');
    g_array_set_size(marks, 0);
    return append(log, line, 1, NULL, error);
}

static bool mark_partitions(UndoLog *log, const Name *name, const char *step, PartitionSet *set,
                            GError **error)
{
    if (partition_set_count(set) == 0)
        return true;
    g_auto(Marker) marker = {0};
    g_autoptr(GArray) marks = marks_new();
    g_autoptr(PartitionCursor) cursor = partition_cursor_new(set);
    for (const Partition *partition; (partition = partition_cursor_next(cursor));) {
        if (marks->len == LINE_MARKS && !write_marks(log, name, step, marks, error))
            return false;
        Mark mark = marker_mark(&marker, partition);
        g_array_append_val(marks, mark);
    }
    return partition_cursor_finish(cursor, error) && write_marks(log, name, step, marks, error);
}

bool undo_log_record(UndoLog *log, const Name *name, const json_t *before, const json_t *after,
                     PartitionSet *partitions, UndoPlace *place, GError **error)
{
    g_autoptr(GString) line = g_string_sized_new(256);
    begin_line(line, !before ? "create" : after ? "update" : "drop", name);
    if (after)
        g_string_append_printf(line, ",\"after\":\"%016" G_GINT64_MODIFIER "x\"", fingerprint_record(after));
    if (before)
        json_append(g_string_append(line, ",\"before\":"), before, JSON_COMPACT);
    g_autoptr(GRWLockReaderLocker) reader = enter_run(log, error);
    if (!reader)
        return false;
    place->file = log->file;
    return save_partitions(log, name, partitions, error) && append(log, line, 1, &place->offset, error);
}

void undo_log_cancel(UndoLog *log, UndoPlace place)
{
    g_autoptr(GRWLockReaderLocker) reader = g_rw_lock_reader_locker_new(&log->run_lock);
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "{\"step\":\"cancel\",\"offset\":%" G_GINT64_FORMAT, (gint64)place.offset);
    if (log->fd >= 0 && log->file == place.file)
        append(log, line, -1, NULL, NULL);
}

bool undo_log_partitions(UndoLog *log, const Name *name, const PartitionChanges *changes, GError **error)
{
    g_autoptr(GRWLockReaderLocker) reader = enter_run(log, error);
    return reader && save_partitions(log, name, changes->replaced, error) &&
           save_partitions(log, name, changes->dropped, error) &&
           mark_partitions(log, name, "add-partitions", changes->added, error) &&
           mark_partitions(log, name, "update-partitions", changes->updated, error) &&
           mark_partitions(log, name, "drop-partitions", changes->dropped, error);
}

bool undo_log_flush(UndoLog *log, GError **error)
{
    g_autoptr(GRWLockReaderLocker) reader = g_rw_lock_reader_locker_new(&log->run_lock);
    return log->fd < 0 || fdatasync(log->fd) == 0 || error_system(error, "cannot write %s", log->path);
}
