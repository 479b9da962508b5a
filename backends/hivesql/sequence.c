/* Ids from SEQUENCE_TABLE, taken as a running metastore takes its own: a block at a time, under the row's
 * lock, in a transaction that nothing else holds open. */
#include "backends/hivesql/store.h"

#include <string.h>

enum { FEWEST_SPARE = 16, MOST_SPARE = 65536 };

#define MODEL_PACKAGE "org.apache.hadoop.hive.metastore.model."

typedef struct Reservation {
    SqlTable table;
    gint64 count;
    gint64 end;
} Reservation;

static bool reserve(Session *session, void *data, GError **error)
{
    Reservation *reservation = data;
    const TableSpec *spec = &sql_tables[reservation->table];
    g_autofree char *sequence = g_strconcat(MODEL_PACKAGE, spec->model, NULL);
    /* Other tools insert rows without moving the sequence, and a new schema has no row for it. */
    g_autofree char *unused =
        sql_format(session->schema, "(SELECT COALESCE(MAX(?), 0) + 1 FROM ?)",
                   NAME(spec->own_id ? spec->own_id : spec->columns[0].name), NAME(spec->name));
    sql_add(session,
            "INSERT INTO $SEQUENCE_TABLE ($SEQUENCE_NAME, $NEXT_VAL) SELECT ?, 1 FROM (SELECT 1) one "
            "WHERE NOT EXISTS (SELECT 1 FROM $SEQUENCE_TABLE WHERE $SEQUENCE_NAME = ?)",
            TEXT(sequence), TEXT(sequence));
    sql_add(session,
            "UPDATE $SEQUENCE_TABLE SET $NEXT_VAL = GREATEST($NEXT_VAL, ?) + ? WHERE $SEQUENCE_NAME = ?",
            SQL(unused), NUMBER(reservation->count), TEXT(sequence));
    Result *end =
        sql_select(session, "SELECT $NEXT_VAL FROM $SEQUENCE_TABLE WHERE $SEQUENCE_NAME = ?", TEXT(sequence));
    sql_add(session, "COMMIT");
    session->in_transaction = false;
    if (!sql_run(session, error)) {
        /* Another writer has made the row first. */
        if (error_is(*error, EEXIST))
            (*error)->code = EDEADLK;
        return false;
    }
    if (!sql_first(end))
        return error_fail(error, EIO, "SEQUENCE_TABLE has lost its row for %s", spec->model);
    reservation->end = sql_number(sql_first(end)[0]);
    return true;
}

/* Takes from the spare ids if they are enough. If not, gives how many more are worth reserving. */
static gint64 take_spare(HiveSql *store, SqlTable table, gint64 count, IdBlock *block)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
    IdBlock *spare = &store->spare_ids[table];
    store->ids_used[table] += count;
    if (spare->end - spare->next < count)
        return CLAMP(store->ids_used[table], FEWEST_SPARE, MOST_SPARE);
    *block = (IdBlock){spare->next, spare->next + count};
    spare->next += count;
    return 0;
}

void hivesql_expect_ids(Job *job, SqlTable table, size_t count)
{
    IdBlock *block = &job->ids[table];
    if (block->end - block->next >= (gint64)count || job->session->failure)
        return;
    gint64 spare = take_spare(job->store, table, (gint64)count, block);
    if (spare == 0)
        return;
    Reservation reservation = {.table = table, .count = (gint64)count + spare};
    if (!sql_transact(job->store->pool, job->session->call, TRANSACTION_ASIDE, reserve, &reservation,
                      &job->session->failure)) {
        g_prefix_error(&job->session->failure, "cannot reserve ids: ");
        return;
    }
    *block = (IdBlock){reservation.end - reservation.count, reservation.end - spare};
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&job->store->lock);
    job->store->spare_ids[table] = (IdBlock){block->end, reservation.end};
}

gint64 hivesql_next_id(Job *job, SqlTable table)
{
    hivesql_expect_ids(job, table, 1);
    return job->ids[table].next++;
}

void hivesql_forget_ids(HiveSql *store)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
    memset(store->spare_ids, 0, sizeof store->spare_ids);
}
