#include "backends/hivesql/pool.h"

#include <poll.h>

enum { ATTEMPTS = 8, DEADLOCK_PAUSE_MS = 20, PINNED_CONNECTIONS = 4, PINNED_GRACE_US = G_USEC_PER_SEC };

struct Pool {
    SqlAddress *address;
    const SqlSchema *schema;
    size_t max_connections;
    size_t max_script;

    /* A snapshot is either exported by one session and joined by each read, or else pinned: every session
     * stays in its transaction, and none can be added. */
    Session *exporter;
    char *exported;
    bool pinned;

    GMutex lock; /* guards the rest */
    GCond returned;
    GQueue idle;
    size_t lent;
};

Pool *sql_pool_new(SqlAddress *address, const SqlSchema *schema, size_t max_connections)
{
    Pool *pool = g_new(Pool, 1);
    *pool = (Pool){.address = address, .schema = schema, .max_connections = max_connections};
    g_mutex_init(&pool->lock);
    g_cond_init(&pool->returned);
    return pool;
}

static void free_session(void *session)
{
    sql_session_free(session);
}

void sql_pool_free(Pool *pool)
{
    if (!pool)
        return;
    g_queue_clear_full(&pool->idle, free_session);
    sql_session_free(pool->exporter);
    sql_address_free(pool->address);
    g_mutex_clear(&pool->lock);
    g_cond_clear(&pool->returned);
    g_free(pool->exported);
    g_free(pool);
}

void sql_pool_limit_scripts(Pool *pool, size_t max_bytes)
{
    pool->max_script = max_bytes;
}

/* The settings are only queued, and go with the first statements. */
static Session *open_session(Pool *pool, const Call *call, GError **error)
{
    const SqlAddress *address = pool->address;
    const Dialect *dialect = pool->schema->dialect;
    Link *link = NULL;
    for (size_t i = 0; !link && i < address->hosts->len; i++)
        link = dialect->connect(address, &g_array_index(address->hosts, SqlHost, i), call,
                                i + 1 == address->hosts->len ? error : NULL);
    if (!link) {
        g_prefix_error(error, "cannot connect to %s: ", dialect->label);
        return NULL;
    }
    Session *session = sql_session_new(pool->schema, link);
    session->call = call;
    sql_add(session, dialect->set_up);
    if (address->postgres && address->schema)
        sql_select(session, "BEGIN; SELECT 0, set_config('search_path', ?, false); COMMIT",
                   TEXT(address->schema));
    return session;
}

/* An idle server says nothing, unless it is goodbye. */
static bool is_alive(Session *session)
{
    struct pollfd socket = {.fd = session->schema->dialect->socket(session->link), .events = POLLIN};
    return poll(&socket, 1, 0) == 0;
}

static bool fail_snapshot(GError **error)
{
    return error_fail(error, EIO,
                      "the snapshot ended with its connection to the database; start again for a new one");
}

/* Counts a connection as lent. `*session` is NULL if it is still to be opened. */
static bool take_turn(Pool *pool, const Call *call, Transaction kind, Session **session, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool->lock);
    for (;;) {
        while ((*session = g_queue_pop_head(&pool->idle)) && !is_alive(*session))
            sql_session_free(*session);
        if (*session || (!pool->pinned && (kind == TRANSACTION_ASIDE || pool->lent < pool->max_connections)))
            break;
        if (pool->lent == 0)
            return fail_snapshot(error);
        if (!call_wait_cond(call, &pool->returned, &pool->lock, error))
            return false;
    }
    pool->lent++;
    return true;
}

static void end_turn(Pool *pool, Session *session)
{
    if (session)
        sql_reset(session);
    g_mutex_lock(&pool->lock);
    if (session && session->link && pool->idle.length < pool->max_connections)
        g_queue_push_head(&pool->idle, g_steal_pointer(&session));
    pool->lent--;
    g_cond_signal(&pool->returned);
    g_mutex_unlock(&pool->lock);
    sql_session_free(session);
}

/* Giving up in the middle of an answer closes the connection. A pinned one cannot be replaced, so it gets a
 * moment to finish. */
typedef struct Grace {
    const Call *call;
    gint64 ends;
} Grace;

static bool cancelled_for_a_while(void *data)
{
    Grace *grace = data;
    if (!grace->ends && !call_check(grace->call, NULL))
        grace->ends = g_get_monotonic_time() + PINNED_GRACE_US;
    return grace->ends && g_get_monotonic_time() > grace->ends;
}

static bool run_pinned(Session *session, SqlWork work, void *data, GError **error)
{
    Grace grace = {.call = session->call};
    Call patient = {
        .timeout_ms = session->call->timeout_ms, .cancelled = cancelled_for_a_while, .data = &grace};
    session->call = &patient;
    session->reading = session->in_transaction = false;
    bool done = work(session, data, error);
    session->call = grace.call;
    return done;
}

static bool run_transaction(Pool *pool, Session *session, Transaction kind, SqlWork work, void *data,
                            GError **error)
{
    const Dialect *dialect = pool->schema->dialect;
    session->reading = kind == TRANSACTION_READ;
    session->in_transaction = true;
    sql_add(session, session->reading ? dialect->begin_read : dialect->begin_write);
    if (pool->exported)
        sql_add(session, "SET TRANSACTION SNAPSHOT ?", TEXT(pool->exported));
    if (!work(session, data, error))
        return false;
    if (session->in_transaction)
        sql_add(session, "COMMIT");
    session->max_held = 0;
    return sql_run(session, error);
}

/* Whether the session can be used again. */
static bool roll_back(Session *session)
{
    /* Without a round trip, the settings may not have been made. */
    if (!session->link || session->round_trips == 0)
        return false;
    sql_reset(session);
    sql_add(session, "ROLLBACK");
    return sql_run(session, NULL);
}

static bool attempt(Pool *pool, const Call *call, Transaction kind, SqlWork work, void *data, bool *again,
                    GError **error)
{
    Session *session = NULL;
    if (!take_turn(pool, call, kind, &session, error))
        return false;
    bool reused = session != NULL;
    if (!reused && !(session = open_session(pool, call, error))) {
        end_turn(pool, NULL);
        return false;
    }
    session->call = call;
    session->round_trips = 0;
    session->max_script = pool->max_script;
    bool done = pool->pinned ? run_pinned(session, work, data, error)
                             : run_transaction(pool, session, kind, work, data, error);
    *again = (error_is(*error, ECONNRESET) && reused && session->round_trips == 0) ||
             (error_is(*error, EDEADLK) && kind != TRANSACTION_READ);
    if (pool->exported && error_is(*error, EINVAL) && session->round_trips == 0)
        g_prefix_error(error, "the snapshot has ended; start again for a new one: ");
    if (!done && !pool->pinned && !roll_back(session))
        g_clear_pointer(&session, sql_session_free);
    end_turn(pool, session);
    return done;
}

bool sql_transact(Pool *pool, const Call *call, Transaction kind, SqlWork work, void *data, GError **error)
{
    if (kind != TRANSACTION_READ && (pool->pinned || pool->exported))
        return error_fail(error, EROFS, "a snapshot is read-only");
    for (int tries = 1;; tries++) {
        GError *failure = NULL;
        bool again = false;
        if (attempt(pool, call, kind, work, data, &again, &failure))
            return true;
        if (!again || tries == ATTEMPTS) {
            g_propagate_error(error, failure);
            return false;
        }
        g_error_free(failure);
        if (!call_sleep(call, g_random_int_range(0, tries * DEADLOCK_PAUSE_MS), error))
            return false;
    }
}

static Session *idle_or_new(Pool *pool, const Call *call, GError **error)
{
    Session *session = g_queue_pop_head(&pool->idle);
    if (!session)
        return open_session(pool, call, error);
    session->call = call;
    return session;
}

static bool export_snapshot(Pool *pool, const Call *call, GError **error)
{
    if (!(pool->exporter = idle_or_new(pool, call, error)))
        return false;
    sql_add(pool->exporter, pool->schema->dialect->begin_read);
    Result *exported = sql_select(pool->exporter, "SELECT 0, pg_export_snapshot()");
    if (!sql_run(pool->exporter, error))
        return false;
    pool->exported = g_strdup(sql_first(exported) ? sql_first(exported)[1] : "");
    return true;
}

/* MySQL cannot share a snapshot, but those taken while nobody can write are equal. NOWAIT, which only MariaDB
 * has, fails instead of queueing, so the metastore never waits behind us for another's transaction. */
static bool stop_writers(Session *session)
{
    g_autoptr(GString) locks = g_string_new(NULL);
    for (SqlTable table = 0; table < T_SEQUENCE_TABLE; table++)
        if (session->schema->tables[table].name)
            sql_expand(session->schema, locks, ",? READ", VALUES(NAME(sql_tables[table].name)));
    /* Without autocommit, InnoDB takes the locks too, and so counts the transactions that are open. */
    sql_add(session, "SET autocommit = 0, innodb_table_locks = 1; LOCK TABLES ? NOWAIT", SQL(locks->str + 1));
    return sql_run(session, NULL);
}

static bool pin_snapshot(Pool *pool, const Call *call, GError **error)
{
    /* Connect first, so that the locks are held only while the transactions start. */
    g_autoptr(GPtrArray) sessions = g_ptr_array_new_with_free_func(free_session);
    while (sessions->len <= MIN(pool->max_connections, PINNED_CONNECTIONS)) {
        Session *session = idle_or_new(pool, call, sessions->len ? NULL : error);
        if (!session)
            break;
        g_ptr_array_add(sessions, session);
        if (!sql_run(session, error))
            return false;
    }
    if (sessions->len == 0)
        return false;
    size_t count =
        sessions->len > 2 && stop_writers(sessions->pdata[sessions->len - 1]) ? sessions->len - 1 : 1;
    for (size_t i = 0; i < count; i++) {
        sql_add(sessions->pdata[i], pool->schema->dialect->begin_read);
        if (!sql_run(sessions->pdata[i], error))
            return false;
    }
    if (count > 1) {
        /* An answer proves that the locks lasted. */
        Session *locker = sessions->pdata[count];
        sql_add(locker, "UNLOCK TABLES");
        count = sql_run(locker, NULL) ? count : 1;
    }
    while (pool->idle.length < count)
        g_queue_push_tail(&pool->idle, g_ptr_array_steal_index(sessions, 0));
    pool->pinned = true;
    return true;
}

bool sql_pool_freeze(Pool *pool, const Call *call, GError **error)
{
    return pool->schema->dialect->exports_snapshots ? export_snapshot(pool, call, error)
                                                    : pin_snapshot(pool, call, error);
}
