/* The connections to one database, and the transactions that run on them. Thread-safe once it is set up. */
#pragma once

#include "backends/hivesql/session.h"

typedef struct Pool Pool;

typedef enum Transaction {
    TRANSACTION_READ,
    TRANSACTION_WRITE,
    TRANSACTION_ASIDE, /* a short write for a thread that already holds a connection */
} Transaction;

/* Takes the address and borrows the schema. Connects only when it must. */
Pool *sql_pool_new(SqlAddress *address, const SqlSchema *schema, size_t max_connections);
void sql_pool_free(Pool *pool);

/* What `work` leaves queued is sent with the commit. It is called again after a deadlock, and when an idle
 * connection turns out to be dead, so a read must hand on nothing before its first sql_run, and a write
 * nothing at all. */
typedef bool (*SqlWork)(Session *session, void *data, GError **error);
bool sql_transact(Pool *pool, const Call *call, Transaction kind, SqlWork work, void *data, GError **error);

/* Setting up: the largest script that the server takes. */
void sql_pool_limit_scripts(Pool *pool, size_t max_bytes);

/* Setting up: from now on every read sees the database as it is now, or fails. */
bool sql_pool_freeze(Pool *pool, const Call *call, GError **error);
