/* MySQL and MariaDB, through the non-blocking calls of libmariadb. */
#include "backends/hivesql/dialect.h"

#include <errmsg.h>
#include <mysql.h>
#include <mysqld_error.h>
#include <poll.h>
#include <sys/socket.h>

/* The library runs each call, a TLS handshake included, on a stack of this size. */
enum { STACK_BYTES = 256 * 1024, MAX_PACKET_BYTES = 1 << 30 };

struct Link {
    MYSQL *mysql;
};

static const struct {
    unsigned code;
    int errnum;
    const char *remedy;
} errors[] = {
    {ER_ACCESS_DENIED_ERROR, EACCES, "give the password in ~/.my.cnf, MYSQL_PWD or -o password_file="},
    {ER_ACCESS_DENIED_NO_PASSWORD_ERROR, EACCES, NULL},
    {ER_DBACCESS_DENIED_ERROR, EACCES, NULL},
    {ER_TABLEACCESS_DENIED_ERROR, EACCES, NULL},
    {ER_COLUMNACCESS_DENIED_ERROR, EACCES, NULL},
    {ER_SPECIFIC_ACCESS_DENIED_ERROR, EACCES, NULL},
    {ER_OPTION_PREVENTS_STATEMENT, EROFS, NULL},
    {ER_DUP_ENTRY, EEXIST, NULL},
    {ER_ROW_IS_REFERENCED_2, ENOTEMPTY, NULL},
    {ER_NO_REFERENCED_ROW_2, ESTALE, NULL},
    {ER_LOCK_DEADLOCK, EDEADLK, NULL},
    {ER_LOCK_WAIT_TIMEOUT, EBUSY, NULL},
    {ER_DATA_TOO_LONG, EINVAL, NULL},
    {ER_TRUNCATED_WRONG_VALUE_FOR_FIELD, EINVAL, NULL},
    {ER_WARN_DATA_OUT_OF_RANGE, EINVAL, NULL},
    {ER_RECORD_FILE_FULL, ENOSPC, NULL},
    {ER_NET_PACKET_TOO_LARGE, EFBIG, "raise max_allowed_packet on the server"},
    {ER_SERVER_SHUTDOWN, ECONNRESET, NULL},
    {ER_CONNECTION_KILLED, ECONNRESET, NULL},
    {CR_SERVER_GONE_ERROR, ECONNRESET, NULL},
    {CR_SERVER_LOST, ECONNRESET, NULL},
    {CR_CONNECTION_ERROR, ECONNREFUSED, NULL},
    {CR_CONN_HOST_ERROR, ECONNREFUSED, NULL},
};

static bool fail(MYSQL *mysql, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(errors); i++)
        if (errors[i].code == mysql_errno(mysql))
            return error_fail(error, errors[i].errnum, "%s%s%s", mysql_error(mysql),
                              errors[i].remedy ? "; " : "", errors[i].remedy ? errors[i].remedy : "");
    return error_fail(error, mysql_errno(mysql) == CR_SSL_CONNECTION_ERROR ? ECONNRESET : EIO, "%s",
                      mysql_error(mysql));
}

/* One step of a call that the library has suspended. */
typedef struct Wait {
    MYSQL *mysql;
    const Call *call;
    GError *failure;
} Wait;

/* Gives the events to go on with. A wait that fails cuts the socket, so that the suspended call runs to its
 * end and frees what it holds. */
static int await(Wait *wait, int wanted)
{
    int fd = (int)mysql_get_socket(wait->mysql);
    short events =
        (short)((wanted & MYSQL_WAIT_READ ? POLLIN : 0) | (wanted & MYSQL_WAIT_WRITE ? POLLOUT : 0));
    if (!wait->failure && !call_wait_fd(wait->call, fd, events, NULL, &wait->failure))
        shutdown(fd, SHUT_RDWR);
    return wait->failure && wanted & MYSQL_WAIT_TIMEOUT ? MYSQL_WAIT_TIMEOUT
                                                        : wanted & (MYSQL_WAIT_READ | MYSQL_WAIT_WRITE);
}

#define COMPLETE(wait, function, result, handle, ...)                             \
    for (int wanted_ = function##_start(result, handle, ##__VA_ARGS__); wanted_;) \
    wanted_ = function##_cont(result, handle, await(wait, wanted_))

static bool conclude(Wait *wait, bool succeeded, GError **error)
{
    if (!wait->failure)
        return succeeded || fail(wait->mysql, error);
    g_propagate_error(error, wait->failure);
    return false;
}

static int link_socket(Link *link)
{
    return (int)mysql_get_socket(link->mysql);
}

static void link_close(Link *link)
{
    /* A goodbye fits in the socket's buffer, and no answer is awaited. */
    mysql_close(link->mysql);
    g_free(link);
}

static void configure(MYSQL *mysql, const SqlAddress *address, const SqlHost *host, const Call *call)
{
    static const size_t stack_bytes = STACK_BYTES;
    static const unsigned long packet_bytes = MAX_PACKET_BYTES;
    static const unsigned no_local_files = 0;
    unsigned seconds = (unsigned)MAX(1, call->timeout_ms / 1000);
    unsigned protocol = address->socket || !host->name ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP;
    mysql_options(mysql, MYSQL_OPT_NONBLOCK, &stack_bytes);
    mysql_options(mysql, MYSQL_OPT_MAX_ALLOWED_PACKET, &packet_bytes);
    mysql_options(mysql, MYSQL_OPT_LOCAL_INFILE, &no_local_files);
    mysql_options(mysql, MYSQL_OPT_CONNECT_TIMEOUT, &seconds);
    mysql_options(mysql, MYSQL_OPT_PROTOCOL, &protocol);
    mysql_options(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    mysql_options(mysql, MYSQL_READ_DEFAULT_GROUP, "catalogfs");
    if (address->defaults_file)
        mysql_options(mysql, MYSQL_READ_DEFAULT_FILE, address->defaults_file);

    SqlTls tls = sql_address_tls(address, host);
    my_bool verify = (my_bool)(tls >= SQL_TLS_AUTHORITY);
    mysql_options(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verify);
    if (tls != SQL_TLS_OFF)
        mysql_ssl_set(mysql, address->tls_key, address->tls_cert, address->tls_ca, NULL, NULL);
}

static void *start_library(void *unused)
{
    mysql_library_init(0, NULL, NULL);
    return unused;
}

static Link *link_connect(const SqlAddress *address, const SqlHost *host, const Call *call, GError **error)
{
    static GOnce started = G_ONCE_INIT;
    g_once(&started, start_library, NULL);

    Link *link = g_new(Link, 1);
    link->mysql = mysql_init(NULL);
    configure(link->mysql, address, host, call);
    Wait wait = {.mysql = link->mysql, .call = call};
    MYSQL *connected = NULL;
    COMPLETE(&wait, mysql_real_connect, &connected, link->mysql,
             host->name && !address->socket ? host->name : "localhost", address->user, address->password,
             address->database, (unsigned)host->port, address->socket, CLIENT_MULTI_STATEMENTS);

    bool insecure =
        connected && sql_address_tls(address, host) != SQL_TLS_OFF && !mysql_get_ssl_cipher(link->mysql);
    if (!wait.failure && (insecure || mysql_errno(link->mysql) == CR_SSL_CONNECTION_ERROR))
        error_set(&wait.failure, EACCES, "%s; " SQL_TLS_REMEDY,
                  insecure ? "the server does not offer TLS" : mysql_error(link->mysql));
    if (conclude(&wait, connected != NULL, error))
        return link;
    link_close(link);
    return NULL;
}

static bool read_rows(Wait *wait, const RowSink *sink)
{
    MYSQL_RES *result = mysql_use_result(wait->mysql);
    if (!result)
        return mysql_field_count(wait->mysql) == 0;
    size_t count = MIN(mysql_num_fields(result), SQL_MAX_COLUMNS);
    for (;;) {
        MYSQL_ROW row = NULL;
        COMPLETE(wait, mysql_fetch_row, &row, result);
        if (!row)
            break;
        const unsigned long *lengths = mysql_fetch_lengths(result);
        Span cells[SQL_MAX_COLUMNS];
        for (size_t i = 0; i < count; i++)
            cells[i] = (Span){row[i], lengths[i]};
        sink->row(sink->data, cells, count);
    }
    bool complete = mysql_errno(wait->mysql) == 0;
    mysql_free_result(result);
    sink->end(sink->data);
    return complete;
}

static bool link_run(Link *link, const Call *call, const GString *script, const RowSink *sink, GError **error)
{
    Wait wait = {.mysql = link->mysql, .call = call};
    int failed = 0;
    COMPLETE(&wait, mysql_real_query, &failed, link->mysql, script->str, script->len);
    while (!failed && !(failed = !read_rows(&wait, sink)) && mysql_more_results(link->mysql))
        COMPLETE(&wait, mysql_next_result, &failed, link->mysql);
    return conclude(&wait, !failed, error);
}

const Dialect sql_mysql = {
    .label = "MySQL",
    .connect = link_connect,
    .close = link_close,
    .socket = link_socket,
    .run = link_run,
    /* Strict mode makes the server refuse what it would otherwise cut. The names are set again because an
     * option file may have changed them. A snapshot may stand idle for days. */
    .set_up = "SET NAMES utf8mb4, sql_mode = 'ANSI_QUOTES,STRICT_ALL_TABLES', autocommit = 1, "
              "wait_timeout = 2000000, sql_select_limit = 18446744073709551615, sql_big_selects = 1, "
              "sql_safe_updates = 0 /*M!100318 , in_predicate_conversion_threshold = 0 */;"
              "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
    .begin_read = "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
    .begin_write =
        "SET foreign_key_checks = 1; SET TRANSACTION ISOLATION LEVEL READ COMMITTED; START TRANSACTION",
    .trust_references = "SET foreign_key_checks = 0",
    .describe =
        "SELECT 0, table_name, column_name, IF(data_type LIKE '%char', character_maximum_length, 0), "
        "IF(data_type LIKE '%char', 0, character_octet_length), character_set_name, "
        "IF(data_type = 'double', numeric_scale, 0), is_nullable = 'YES' "
        "FROM information_schema.columns WHERE table_schema = DATABASE() AND UPPER(table_name) IN (?)",
    .update_partition =
        " ON DUPLICATE KEY UPDATE $SD_ID = VALUES($SD_ID), $CREATE_TIME = VALUES($CREATE_TIME), "
        "$LAST_ACCESS_TIME = VALUES($LAST_ACCESS_TIME)",
    .read_flag = {"", " + 0"},
    .read_bytes = {"HEX(", ")"},
    .write_bytes = {"x'", "'"},
    .text_prefix = "",
};
