/* PostgreSQL, through the non-blocking calls of libpq. */
#include "backends/hivesql/dialect.h"

#include <libpq-fe.h>
#include <openssl/x509.h>
#include <poll.h>
#include <string.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)

struct Link {
    PGconn *connection;
};

/* By the start of the SQLSTATE. */
static const struct {
    const char *state;
    int errnum;
} errors[] = {
    {"08", ECONNRESET}, {"22", EINVAL},     {"23503", ENOTEMPTY}, {"23505", EEXIST}, {"25006", EROFS},
    {"28", EACCES},     {"40001", EDEADLK}, {"40P01", EDEADLK},   {"42501", EACCES}, {"53100", ENOSPC},
    {"54", EINVAL},     {"55P03", EBUSY},   {"57P", ECONNRESET},
};

/* libpq's own messages have several lines. The caller frees the result. */
static char *connection_message(const PGconn *connection)
{
    const char *message = PQerrorMessage(connection);
    return g_strndup(message, strcspn(message, "\n"));
}

static bool fail_lost(const PGconn *connection, GError **error)
{
    g_autofree char *message = connection_message(connection);
    return error_fail(error, ECONNRESET, "%s", message);
}

static bool fail(const PGconn *connection, const PGresult *result, GError **error)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *detail = PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL);
    if (!state)
        return fail_lost(connection, error);
    int errnum = EIO;
    for (size_t i = 0; i < G_N_ELEMENTS(errors); i++)
        if (g_str_has_prefix(state, errors[i].state))
            errnum = errors[i].errnum;
    return error_fail(error, errnum, "%s%s%s", PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY),
                      detail ? ": " : "", detail ? detail : "");
}

static bool fail_to_connect(const PGconn *connection, SqlTls tls, GError **error)
{
    g_autofree char *message = connection_message(connection);
    if (PQconnectionNeedsPassword(connection) || strstr(message, "password authentication"))
        return error_fail(error, EACCES,
                          "%s; give the password in ~/.pgpass, PGPASSWORD or -o password_file=", message);
    if (tls != SQL_TLS_OFF && (strstr(message, "SSL") || strstr(message, "certificate")))
        return error_fail(error, EACCES, "%s; " SQL_TLS_REMEDY, message);
    return error_fail(error, ECONNREFUSED, "%s", message);
}

static int link_socket(Link *link)
{
    return PQsocket(link->connection);
}

static void link_close(Link *link)
{
    PQfinish(link->connection);
    g_free(link);
}

static void ignore_notice(G_GNUC_UNUSED void *data, G_GNUC_UNUSED const char *message)
{
}

/* libpq looks only in ~/.postgresql, so the system's authorities have to be named. The caller frees it. */
static char *choose_authorities(const SqlAddress *address, SqlTls tls)
{
    g_autofree char *own = g_build_filename(g_get_home_dir(), ".postgresql", "root.crt", NULL);
    if (address->tls_ca || tls < SQL_TLS_AUTHORITY || g_getenv("PGSSLROOTCERT") ||
        g_file_test(own, G_FILE_TEST_EXISTS))
        return g_strdup(address->tls_ca);
    const char *chosen = g_getenv(X509_get_default_cert_file_env());
    return g_strdup(chosen ? chosen : X509_get_default_cert_file());
}

static PGconn *start_connecting(const SqlAddress *address, const SqlHost *host, SqlTls tls)
{
    static const char *const modes[] = {
        [SQL_TLS_OFF] = "disable",
        [SQL_TLS_UNVERIFIED] = "require",
        [SQL_TLS_AUTHORITY] = "verify-ca",
        [SQL_TLS_VERIFY] = "verify-full",
    };
    g_autofree char *port = host->port ? g_strdup_printf("%d", host->port) : NULL;
    g_autofree char *authorities = choose_authorities(address, tls);
    const char *settings[][2] = {
        {"host", address->socket ? address->socket : host->name},
        {"port", port},
        {"dbname", address->database},
        {"user", address->user},
        {"password", address->password},
        {"sslmode", modes[tls]},
        {"sslrootcert", authorities},
        {"sslcert", address->tls_cert},
        {"sslkey", address->tls_key},
        {"client_encoding", "UTF8"},
        {"fallback_application_name", "catalogfs"},
        {NULL, NULL},
    };
    const char *keys[G_N_ELEMENTS(settings)];
    const char *values[G_N_ELEMENTS(settings)];
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        keys[i] = settings[i][0];
        values[i] = settings[i][1];
    }
    return PQconnectStartParams(keys, values, false);
}

static bool finish_connecting(PGconn *connection, SqlTls tls, const Call *call, GError **error)
{
    PostgresPollingStatusType status =
        PQstatus(connection) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
    for (; status != PGRES_POLLING_OK; status = PQconnectPoll(connection)) {
        if (status == PGRES_POLLING_FAILED)
            return fail_to_connect(connection, tls, error);
        if (!call_wait_fd(call, PQsocket(connection), status == PGRES_POLLING_READING ? POLLIN : POLLOUT,
                          NULL, error))
            return false;
    }
    PQsetNoticeProcessor(connection, ignore_notice, NULL);
    return PQsetnonblocking(connection, true) == 0 || fail_lost(connection, error);
}

static Link *link_connect(const SqlAddress *address, const SqlHost *host, const Call *call, GError **error)
{
    SqlTls tls = sql_address_tls(address, host);
    Link *link = g_new(Link, 1);
    link->connection = start_connecting(address, host, tls);
    if (finish_connecting(link->connection, tls, call, error))
        return link;
    link_close(link);
    return NULL;
}

/* Sends what is still to be sent, and waits until the next result can be taken without blocking. */
static bool await_result(PGconn *connection, const Call *call, GError **error)
{
    while (PQisBusy(connection)) {
        int unsent = PQflush(connection);
        if (unsent < 0)
            return fail_lost(connection, error);
        /* Sending may have read the answer. */
        if (!unsent && !PQisBusy(connection))
            break;
        if (!call_wait_fd(call, PQsocket(connection), unsent ? POLLIN | POLLOUT : POLLIN, NULL, error))
            return false;
        if (!PQconsumeInput(connection))
            return fail_lost(connection, error);
    }
    return true;
}

static void pass_row(const PGresult *result, const RowSink *sink)
{
    Span cells[SQL_MAX_COLUMNS];
    int count = MIN(PQnfields(result), SQL_MAX_COLUMNS);
    for (int i = 0; i < count; i++)
        cells[i] = (Span){PQgetisnull(result, 0, i) ? NULL : PQgetvalue(result, 0, i),
                          (size_t)PQgetlength(result, 0, i)};
    sink->row(sink->data, cells, (size_t)count);
}

static bool link_run(Link *link, const Call *call, const GString *script, const RowSink *sink, GError **error)
{
    PGconn *connection = link->connection;
    if (!PQsendQuery(connection, script->str) || !PQsetSingleRowMode(connection))
        return fail_lost(connection, error);
    g_autoptr(GError) refusal = NULL;
    for (;;) {
        if (!await_result(connection, call, error))
            return false;
        g_autoptr(PGresult) result = PQgetResult(connection);
        if (!result)
            break;
        ExecStatusType status = PQresultStatus(result);
        if (status == PGRES_SINGLE_TUPLE)
            pass_row(result, sink);
        else if (status == PGRES_TUPLES_OK)
            sink->end(sink->data);
        else if (status != PGRES_COMMAND_OK && !refusal)
            fail(connection, result, &refusal);
    }
    if (!refusal)
        return true;
    g_propagate_error(error, g_steal_pointer(&refusal));
    return false;
}

const Dialect sql_postgres = {
    .label = "PostgreSQL",
    .connect = link_connect,
    .close = link_close,
    .socket = link_socket,
    .run = link_run,
    /* Every query asks for a few ids. With stale statistics, as after a load, the planner would rather read
     * whole tables. Older servers lack some of the settings, and a snapshot may stand idle for days. */
    .set_up = "BEGIN; SET extra_float_digits = 3; SET enable_seqscan = off; SET enable_mergejoin = off;"
              "DO 'BEGIN PERFORM set_config(name, ''0'', false) FROM unnest(ARRAY[''jit'', "
              "''max_parallel_workers_per_gather'', ''idle_in_transaction_session_timeout'']) name "
              "WHERE current_setting(name, true) IS NOT NULL; END'; COMMIT",
    .begin_read = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
    .begin_write = "BEGIN ISOLATION LEVEL READ COMMITTED",
    .describe = "SELECT 0, relname, attname, CASE WHEN atttypid = 'varchar'::regtype AND atttypmod > 4 "
                "THEN atttypmod - 4 END, 0, lower(getdatabaseencoding()::text), 0, NOT attnotnull "
                "FROM pg_class c JOIN pg_attribute ON attrelid = c.oid "
                "WHERE relname IN (?) AND pg_table_is_visible(c.oid) AND attnum > 0 AND NOT attisdropped",
    .update_partition =
        " ON CONFLICT ($PART_ID) DO UPDATE SET $SD_ID = excluded.$SD_ID, "
        "$CREATE_TIME = excluded.$CREATE_TIME, $LAST_ACCESS_TIME = excluded.$LAST_ACCESS_TIME",
    .read_flag = {"", ""},
    .read_bytes = {"encode(", ", 'hex')"},
    .write_bytes = {"decode('", "', 'hex')"},
    .text_prefix = "E",
    .exports_snapshots = true,
};
