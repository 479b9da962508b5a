/* One connection, with the statements that wait to be sent on it and the rows that have come back.
 *
 * Statements are only queued, and sql_run sends them all in one round trip. A failure while queueing is kept
 * until then, so that building a write needs no checks. One thread at a time may use a session. */
#pragma once

#include "backends/hivesql/template.h"

typedef struct Session Session;

/* The rows of one SELECT, whose first column is a number: the id of what the row belongs to. */
typedef struct Result Result;

/* A row is an array of cells, each NULL or a text. Use sql_text to take a text into a record. */
typedef const char *const *Cells;

/* Consecutive rows of a result. */
typedef struct Slice {
    Cells cells;
    size_t width;
    size_t count;
} Slice;

struct Session {
    const SqlSchema *schema;
    const Call *call;
    Link *link;          /* NULL once it is lost */
    bool reading;        /* sql_run_last may end the transaction */
    bool in_transaction; /* one has been begun, and its end is not yet queued */
    size_t round_trips;  /* since the pool lent it */
    size_t max_script;   /* in bytes; 0 for no limit */
    size_t max_held;     /* past this many bytes of results, sql_run fails with E2BIG; 0 for no limit */
    GError *failure;

    GString *script;
    GString *inserts[T_COUNT];
    size_t insert_bytes;
    bool replacing_partitions; /* rows for PARTITIONS replace those that have their ids */

    GPtrArray *results;
    size_t answered; /* how many of them are filled */
    GStringChunk *texts;
    size_t held;
    bool damaged; /* sql_text has met a text that no record can hold */
};

/* Takes the link. */
Session *sql_session_new(const SqlSchema *schema, Link *link);
void sql_session_free(Session *session);

/* Frees all results. None may be awaited. */
void sql_forget_results(Session *session);

/* Forgets whatever is queued, held or has failed. */
void sql_reset(Session *session);

/* Queues a statement that gives no rows. */
void sql_add_values(Session *session, const char *template, const Value *values);
#define sql_add(session, template, ...) sql_add_values(session, template, VALUES(__VA_ARGS__))

/* Queues a query. The session owns the result, which the next run fills. */
Result *sql_select_values(Session *session, const char *template, const Value *values);
#define sql_select(session, template, ...) sql_select_values(session, template, VALUES(__VA_ARGS__))

/* Makes a queued query hand its first column to `take` instead of keeping its rows. */
void sql_stream(Result *result, void (*take)(gint64 id, void *data), void *data);

/* Queues a query for the listed columns of the rows whose first is among `owners`, in their order.
 * NULL, which is a result without rows, if there can be none. */
Result *sql_select_owned(Session *session, SqlTable table, Ids *owners);

/* Queues the deletion of the same rows. */
void sql_delete_owned(Session *session, SqlTable table, Ids *owners);

/* Queues a row, as sql_append_row takes it. Rows are gathered into one statement for each table and may be
 * sent at once, so a row must come after those that it refers to. */
void sql_insert_values(Session *session, SqlTable table, const json_t *object, const Value *given);
#define sql_insert(session, table, object, ...) sql_insert_values(session, table, object, VALUES(__VA_ARGS__))

/* Sets `replacing_partitions` for the rows that follow. */
void sql_replace_partitions(Session *session, bool replacing);

bool sql_run(Session *session, GError **error);

/* The same for the last queries of a read, which saves the round trip that would end its transaction. */
bool sql_run_last(Session *session, GError **error);

Slice sql_all(const Result *result);

/* The rows of one owner, from a result that is ordered by its first column. */
Slice sql_owned(const Result *result, gint64 owner);

static inline Cells sql_row(Slice slice, size_t index)
{
    return slice.cells + index * slice.width;
}

/* The first row, or NULL. */
Cells sql_first(const Result *result);

/* 0 for NULL. */
gint64 sql_number(const char *cell);

/* Valid UTF-8; empty for NULL. */
const char *sql_text(Session *session, const char *cell);

/* Fails with EILSEQ if sql_text has had to drop a text since the last call. */
bool sql_check_texts(Session *session, GError **error);

/* A new object with the fields that a row of a table's listed columns holds. */
json_t *sql_object(Session *session, SqlTable table, Cells cells);
