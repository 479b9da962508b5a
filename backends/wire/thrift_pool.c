#include "backends/wire/thrift_pool.h"

#include <string.h>

enum { DEFAULT_WIDTH = 8, MAX_WIDTH = 256 };

struct ThriftPool {
    const ThriftService *service;
    ThriftTransport transport;
    GPtrArray *hosts; /* GUri */
    size_t width;

    GMutex lock; /* guards what follows */
    GCond freed;
    size_t busy;
    guint current; /* the host in use */
    GQueue idle;   /* connections to it */
    bool answered; /* some server has understood us, so the transport is the right one */
};

static bool add_host(ThriftPool *pool, const char *address, GError **error)
{
    const char *scheme_end = strstr(address, "://");
    g_autofree char *text = g_strconcat("thrift://", scheme_end ? scheme_end + 3 : address, NULL);
    GUri *uri = g_uri_parse(g_strchomp(text), G_URI_FLAGS_NONE, NULL);

    if (uri)
        g_ptr_array_add(pool->hosts, uri);
    if (uri && *g_uri_get_host(uri) && !g_uri_get_userinfo(uri) && !g_uri_get_query(uri) &&
        strlen(g_uri_get_path(uri)) <= 1)
        return true;
    return error_fail(error, EINVAL,
                      "a Thrift address is HOST[:PORT], or several with commas between; a user, a password "
                      "and the like are options");
}

static bool read_login(ThriftPool *pool, const Options *options, GError **error)
{
    ThriftLogin *login = &pool->transport.login;
    const char *principal = options_text(options, "principal", NULL);
    const char *sasl = options_text(options, "sasl", principal ? "kerberos" : "off");
    const char *hadoop_user = g_getenv("HADOOP_USER_NAME");

    login->mechanism = strcmp(sasl, "kerberos") == 0 ? THRIFT_KERBEROS
                       : strcmp(sasl, "plain") == 0  ? THRIFT_PLAIN
                                                     : THRIFT_NO_SASL;
    login->principal = g_strdup(principal ? principal : pool->service->default_principal);
    login->user = g_strdup(
        options_text(options, "user", hadoop_user && *hadoop_user ? hadoop_user : g_get_user_name()));
    if (login->mechanism != THRIFT_NO_SASL && pool->transport.framed)
        return error_fail(error, EINVAL, "SASL has frames of its own; leave out -o framed");
    if (login->mechanism != THRIFT_PLAIN)
        return true;
    return options_password(options, &login->password, error) &&
           (login->password || error_fail(error, EINVAL, "sasl=plain needs -o password_file=FILE"));
}

static bool read_tls(ThriftPool *pool, const Options *options, GError **error)
{
    const char *ca = options_text(options, "tls_ca", NULL);
    const char *certificate = options_text(options, "tls_cert", NULL);
    const char *key = options_text(options, "tls_key", NULL);

    if (key && !certificate)
        return error_fail(error, EINVAL, "tls_key needs -o tls_cert=FILE too");
    if (strcmp(options_text(options, "tls", ca || certificate ? "verify" : "off"), "off") == 0)
        return true;
    pool->transport.tls = tls_new(ca, certificate, key, error);
    return pool->transport.tls != NULL;
}

ThriftPool *thrift_pool_new(const char *addresses, const ThriftService *service, const Options *options,
                            GError **error)
{
    g_autoptr(ThriftPool) pool = g_new0(ThriftPool, 1);
    g_auto(GStrv) parts = g_strsplit(*addresses ? addresses : ",", ",", -1);
    gint64 width = options_number(options, "connections", DEFAULT_WIDTH);

    g_mutex_init(&pool->lock);
    g_cond_init(&pool->freed);
    pool->service = service;
    pool->hosts = g_ptr_array_new_with_free_func((GDestroyNotify)g_uri_unref);
    pool->width = (size_t)width;
    pool->transport.framed = options_flag(options, "framed");
    if (width < 1 || width > MAX_WIDTH) {
        error_set(error, EINVAL, "connections must be from 1 to %d", MAX_WIDTH);
        return NULL;
    }
    for (char **part = parts; *part; part++)
        if (!add_host(pool, g_strchug(*part), error))
            return NULL;
    return read_login(pool, options, error) && read_tls(pool, options, error) ? g_steal_pointer(&pool) : NULL;
}

static void close_idle(ThriftPool *pool)
{
    g_queue_clear_full(&pool->idle, (GDestroyNotify)thrift_connection_free);
}

void thrift_pool_free(ThriftPool *pool)
{
    if (!pool)
        return;
    close_idle(pool);
    tls_free(pool->transport.tls);
    g_free(pool->transport.login.user);
    g_free(pool->transport.login.password);
    g_free(pool->transport.login.principal);
    g_ptr_array_unref(pool->hosts);
    g_mutex_clear(&pool->lock);
    g_cond_clear(&pool->freed);
    g_free(pool);
}

size_t thrift_pool_width(const ThriftPool *pool)
{
    return pool->width;
}

/* One try of a call, on one connection. */
typedef struct Attempt {
    guint host;
    bool reused;     /* the connection had lain idle, so a firewall may have dropped it unseen */
    bool sent;       /* the request may have arrived */
    bool unanswered; /* no reply to it began */
    GError *failure;
} Attempt;

static int port_of(const ThriftPool *pool, GUri *host)
{
    return g_uri_get_port(host) > 0 ? g_uri_get_port(host) : pool->service->default_port;
}

static ThriftConnection *take_idle(ThriftPool *pool, guint host)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool->lock);
    while (host == pool->current && pool->idle.length > 0) {
        g_autoptr(ThriftConnection) connection = g_queue_pop_head(&pool->idle);
        if (thrift_connection_state(connection) == THRIFT_READY)
            return g_steal_pointer(&connection);
    }
    return NULL;
}

static ThriftConnection *connect_to(ThriftPool *pool, GUri *host, const Call *call, GError **error)
{
    g_autoptr(ThriftConnection) connection =
        thrift_connection_open(g_uri_get_host(host), port_of(pool, host), &pool->transport, call, error);
    if (connection && pool->service->greet &&
        !pool->service->greet(connection, &pool->transport.login, call, error))
        return NULL;
    return g_steal_pointer(&connection);
}

static void attempt_call(ThriftPool *pool, const Call *call, const ThriftRequest *request, GString *reply,
                         Attempt *attempt)
{
    g_autoptr(ThriftConnection) connection = take_idle(pool, attempt->host);

    attempt->reused = connection != NULL;
    if (!connection)
        connection = connect_to(pool, pool->hosts->pdata[attempt->host], call, &attempt->failure);
    attempt->sent = connection != NULL;
    if (connection)
        thrift_connection_call(connection, call, request, reply, &attempt->failure);
    ThriftState state = connection ? thrift_connection_state(connection) : THRIFT_UNANSWERED;
    attempt->unanswered = state == THRIFT_UNANSWERED;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool->lock);
    pool->answered |= state == THRIFT_READY;
    if (attempt->host != pool->current)
        return;
    if (state == THRIFT_READY) {
        g_queue_push_head(&pool->idle, g_steal_pointer(&connection));
    } else if (attempt->unanswered && !error_is(attempt->failure, EINTR)) {
        close_idle(pool);
        pool->current = (pool->current + 1) % pool->hosts->len;
    }
}

/* A server that expects another transport hangs, closes the connection or answers nonsense. */
static const char *hint(ThriftPool *pool, const GError *failure)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool->lock);
    if (pool->answered ||
        !(error_is(failure, EPROTO) || error_is(failure, ECONNRESET) || error_is(failure, ETIMEDOUT)))
        return "";
    return " (check the port, and that -o sasl=, tls= and framed match the server's settings)";
}

static bool call_hosts(ThriftPool *pool, guint first, const Call *call, const ThriftRequest *request,
                       GString *reply, GError **error)
{
    g_autoptr(GString) reasons = g_string_new(NULL);
    bool retried = false;

    for (guint tried = 0;;) {
        Attempt attempt = {.host = (first + tried) % pool->hosts->len};
        GUri *host = pool->hosts->pdata[attempt.host];

        attempt_call(pool, call, request, reply, &attempt);
        g_autoptr(GError) failure = attempt.failure;
        if (!failure)
            return true;
        bool again =
            attempt.unanswered && !error_is(failure, EINTR) && (!attempt.sent || request->repeatable);
        if (again && attempt.reused && !retried && error_is(failure, ECONNRESET)) {
            retried = true;
            continue;
        }
        g_string_append_printf(reasons, "%s%s:%d: %s", reasons->len ? "; " : "", g_uri_get_host(host),
                               port_of(pool, host), failure->message);
        if (!again || ++tried == pool->hosts->len)
            return error_fail(error, error_errno(failure), "%s%s", reasons->str, hint(pool, failure));
    }
}

static bool enter(ThriftPool *pool, const Call *call, guint *host, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool->lock);
    while (pool->busy == pool->width)
        if (!call_wait_cond(call, &pool->freed, &pool->lock, error))
            return false;
    pool->busy++;
    *host = pool->current;
    return true;
}

bool thrift_pool_call(ThriftPool *pool, const Call *call, const ThriftRequest *request, GString *reply,
                      GError **error)
{
    guint host = 0;
    if (!call_check(call, error) || !enter(pool, call, &host, error))
        return false;
    bool done = call_hosts(pool, host, call, request, reply, error);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool->lock);
    pool->busy--;
    g_cond_signal(&pool->freed);
    return done;
}
