#include "fs/core/rows_copy.h"

#include "backends/model/row_convert.h"
#include "fs/core/rows_digest.h"

/* One pass over a table's parts, which digests the rows and may write them. */
typedef struct Pass {
    RowTable *from;
    GPtrArray *parts;
    const HiveType *columns; /* to convert the rows to, or NULL */
    RowTable *upserted;      /* takes each part, or NULL */

    GMutex lock;       /* guards the rest */
    RowWriter *shared; /* takes all rows, or NULL */
    bool failed;
    RowDigest digest;
} Pass;

/* The same for one part. */
typedef struct Task {
    Pass *pass;
    const Call *call;
    RowWriter *writer;
    GString *converted;
    RowDigest digest;
} Task;

static bool take_batch(Span batch, void *data, GError **error)
{
    Task *task = data;
    Pass *pass = task->pass;
    if (pass->columns) {
        task->converted->len = 0;
        for (Span row; row_next(&batch, &row);)
            if (!row_convert(pass->columns, row, CONVERT_INPUT, task->converted, error))
                return error_prefix(error, "a row does not fit the target: ");
        batch = span_of_string(task->converted);
    }
    row_digest_add(batch, &task->digest, NULL);
    if (task->writer)
        return task->writer->add(task->writer, task->call, batch, error);
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&pass->lock);
    /* After a failure the writer is left alone, and that failure ends the pass. */
    if (!pass->shared || pass->failed)
        return true;
    pass->failed = !pass->shared->add(pass->shared, task->call, batch, error);
    return !pass->failed;
}

static bool move_part(const Call *call, size_t index, void *data, GError **error)
{
    Pass *pass = data;
    const RowPart *part = pass->parts->pdata[index];
    g_autoptr(RowWriter) writer = NULL;
    g_autoptr(GString) converted = g_string_new(NULL);
    if (pass->upserted &&
        !(writer = pass->upserted->ops->begin(pass->upserted, call, ROWS_UPSERT, part->name, error)))
        return false;
    Task task = {.pass = pass, .call = call, .writer = writer, .converted = converted};
    if (!pass->from->ops->scan(pass->from, call, part, take_batch, &task, error) ||
        (writer && !writer->commit(writer, call, error)))
        return error_prefix(error, "%s: ", part->name);
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&pass->lock);
    row_digest_merge(&pass->digest, &task.digest);
    return true;
}

static bool run_pass(const Call *call, Pass *pass, const RowsCopy *copy, GError **error)
{
    pass->digest = (RowDigest){0};
    return call_parallel(call, pass->parts->len, MAX(copy->width, 1), move_part, pass, error);
}

static bool write_rows(const Call *call, Pass *pass, RowTable *target, const RowsCopy *copy, GError **error)
{
    g_autoptr(RowWriter) writer = NULL;
    if (copy->mirror && !(writer = target->ops->begin(target, call, ROWS_OVERWRITE, NULL, error)))
        return false;
    pass->shared = writer;
    pass->upserted = writer ? NULL : target;
    return run_pass(call, pass, copy, error) && (!writer || writer->commit(writer, call, error));
}

bool rows_copy(const Call *call, const RowsEnd *from, const RowsEnd *to, RowsCopy *copy, GError **error)
{
    g_autoptr(RowTable) source =
        row_finder_open(from->finder, call, &from->name, from->table, NULL, true, error);
    g_autoptr(RowTable) target =
        source ? row_finder_open(to->finder, call, &to->name, to->table, NULL, true, error) : NULL;
    if (!target)
        return false;
    copy->rows = 0;
    copy->unchanged = source->address && g_strcmp0(source->address, target->address) == 0;
    if (copy->unchanged)
        return true;
    g_autoptr(GPtrArray) parts = row_table_parts(source, call, error);
    g_autoptr(GPtrArray) present = parts ? row_table_parts(target, call, error) : NULL;
    if (!present)
        return false;
    Pass wanted = {.from = source, .parts = parts, .columns = target->documents ? NULL : target->columns};
    Pass current = {.from = target, .parts = present};
    /* Reading both ends costs far less than writing one. */
    if (present->len || !parts->len || copy->dry_run) {
        if (!run_pass(call, &wanted, copy, error) || !run_pass(call, &current, copy, error))
            return false;
        copy->unchanged =
            row_digest_equal(&wanted.digest, &current.digest) || (!copy->mirror && !wanted.digest.rows);
    }
    if (!copy->unchanged && !copy->dry_run && !write_rows(call, &wanted, target, copy, error))
        return false;
    copy->rows = copy->unchanged ? 0 : wanted.digest.rows;
    return true;
}
