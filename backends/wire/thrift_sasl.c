#include "backends/wire/thrift_sasl.h"

#include "backends/wire/thrift.h"

#include <sasl/sasl.h>
#include <string.h>

enum { STATUS_START = 1, STATUS_OK, STATUS_BAD, STATUS_ERROR, STATUS_COMPLETE };

enum {
    MAX_ROUNDS = 16,
    MAX_TOKEN_BYTES = 1 << 20,
    MAX_FRAME_BYTES = 0xFFFFFF, /* the most that SASL can agree on */
};

struct ThriftSasl {
    sasl_conn_t *connection;
    sasl_callback_t callbacks[5];
    char *user;
    sasl_secret_t *secret;
    unsigned max_send; /* 0 unless frames are protected */
};

static int give_name(void *context, int id, const char **name, unsigned *length)
{
    const ThriftSasl *sasl = context;
    *name = id == SASL_CB_AUTHNAME ? sasl->user : "";
    if (length)
        *length = (unsigned)strlen(*name);
    return SASL_OK;
}

static int give_secret(sasl_conn_t *connection G_GNUC_UNUSED, void *context, int id G_GNUC_UNUSED,
                       sasl_secret_t **secret)
{
    *secret = ((ThriftSasl *)context)->secret;
    return SASL_OK;
}

/* Without this, Cyrus writes to the system log. */
static int ignore_log(void *context G_GNUC_UNUSED, int level G_GNUC_UNUSED, const char *text G_GNUC_UNUSED)
{
    return SASL_OK;
}

typedef void (*Function)(void);

static sasl_callback_t callback(unsigned long id, Function function, void *context)
{
    return (sasl_callback_t){.id = id, .proc = (int (*)(void))function, .context = context};
}

static void *load_plugins(void *data G_GNUC_UNUSED)
{
    return GINT_TO_POINTER(sasl_client_init(NULL));
}

static bool create(ThriftSasl *sasl, const char *host, const ThriftLogin *login, GError **error)
{
    static GOnce once = G_ONCE_INIT;
    const char *password = login->password ? login->password : "";
    g_auto(GStrv) parts = g_strsplit_set(login->principal ? login->principal : "", "/@", 3);
    g_autofree char *lower_host = g_ascii_strdown(host, -1);
    bool kerberos = login->mechanism == THRIFT_KERBEROS;

    if (kerberos && (!parts[0] || !parts[1] || login->principal[strlen(parts[0])] != '/'))
        return error_fail(error, EINVAL,
                          "the principal must be SERVICE/HOST@REALM, such as hive/_HOST@EXAMPLE.COM");
    sasl->user = g_strdup(login->user ? login->user : "");
    sasl->secret = g_malloc0(sizeof *sasl->secret + strlen(password));
    sasl->secret->len = strlen(password);
    memcpy((char *)sasl->secret + offsetof(sasl_secret_t, data), password, sasl->secret->len);
    sasl->callbacks[0] = callback(SASL_CB_USER, (Function)give_name, sasl);
    sasl->callbacks[1] = callback(SASL_CB_AUTHNAME, (Function)give_name, sasl);
    sasl->callbacks[2] = callback(SASL_CB_PASS, (Function)give_secret, sasl);
    sasl->callbacks[3] = callback(SASL_CB_LOG, (Function)ignore_log, NULL);

    int result = GPOINTER_TO_INT(g_once(&once, load_plugins, NULL));
    if (result == SASL_OK)
        result = sasl_client_new(kerberos ? parts[0] : "thrift",
                                 kerberos && strcmp(parts[1], "_HOST") != 0 ? parts[1] : lower_host, NULL,
                                 NULL, sasl->callbacks, 0, &sasl->connection);
    if (result == SASL_OK)
        result = sasl_setprop(sasl->connection, SASL_SEC_PROPS,
                              &(sasl_security_properties_t){.max_ssf = 256, .maxbufsize = MAX_FRAME_BYTES});
    return result == SASL_OK ||
           error_fail(error, EIO, "cannot set up SASL: %s", sasl_errstring(result, NULL, NULL));
}

static bool check_step(ThriftSasl *sasl, const ThriftLogin *login, int result, GError **error)
{
    bool kerberos = login->mechanism == THRIFT_KERBEROS;
    if (result == SASL_OK || result == SASL_CONTINUE)
        return true;
    if (result == SASL_NOMECH)
        return error_fail(error, ENOTSUP, "Cyrus SASL lacks the mechanism; install %s",
                          kerberos ? "libsasl2-modules-gssapi-mit" : "libsasl2-modules");
    return error_fail(error, EACCES, "cannot log in: %s%s", sasl_errdetail(sasl->connection),
                      kerberos ? " (get a ticket with kinit, and check -o principal=)" : "");
}

static bool send_token(Socket *socket, const Call *call, int status, const char *token, size_t length,
                       GError **error)
{
    g_autoptr(GString) message = g_string_new(NULL);
    thrift_put_integer(message, THRIFT_BYTE, status);
    thrift_put_string(message, token, length);
    return socket_send(socket, call, message->str, message->len, error);
}

static bool receive_token(Socket *socket, const Call *call, bool *complete, GString *token, GError **error)
{
    if (!socket_receive_all(socket, call, g_string_truncate(token, 0), 5, error))
        return false;
    ThriftReader head = thrift_reader_over(token->str, token->len);
    gint64 status = thrift_read_integer(&head, THRIFT_BYTE);
    gint64 length = thrift_read_integer(&head, THRIFT_I32);

    if (status < STATUS_OK || status > STATUS_COMPLETE || length < 0 || length > MAX_TOKEN_BYTES)
        return error_fail(error, EPROTO, "the server does not speak SASL");
    if (!socket_receive_all(socket, call, g_string_truncate(token, 0), (size_t)length, error))
        return false;
    *complete = status == STATUS_COMPLETE;
    if (status == STATUS_OK || status == STATUS_COMPLETE)
        return true;
    g_autofree char *reason = g_utf8_make_valid(token->str, (gssize)MIN(token->len, 500));
    return error_fail(error, EACCES, "the server refused the login: %s", reason);
}

static bool negotiate(ThriftSasl *sasl, Socket *socket, const ThriftLogin *login, const Call *call,
                      GError **error)
{
    const char *name = login->mechanism == THRIFT_KERBEROS ? "GSSAPI" : "PLAIN";
    g_autoptr(GString) challenge = g_string_new(NULL);
    const char *token = NULL;
    unsigned length = 0;
    bool complete = false;
    int result = sasl_client_start(sasl->connection, name, NULL, &token, &length, NULL);

    if (!check_step(sasl, login, result, error) ||
        !send_token(socket, call, STATUS_START, name, strlen(name), error))
        return false;
    for (int round = 0; round < MAX_ROUNDS && !complete; round++) {
        if (!send_token(socket, call, result == SASL_OK ? STATUS_COMPLETE : STATUS_OK, token, length,
                        error) ||
            !receive_token(socket, call, &complete, challenge, error))
            return false;
        if (result == SASL_OK)
            break;
        result = sasl_client_step(sasl->connection, challenge->str, (unsigned)challenge->len, NULL, &token,
                                  &length);
        if (!check_step(sasl, login, result, error))
            return false;
    }
    /* A server that says "complete" before our side is has not proved who it is. */
    return (complete && result == SASL_OK) ||
           error_fail(error, EACCES, "the SASL handshake did not complete");
}

static unsigned get_number(ThriftSasl *sasl, int property)
{
    const void *value = NULL;
    return sasl_getprop(sasl->connection, property, &value) == SASL_OK ? *(const unsigned *)value : 0;
}

ThriftSasl *thrift_sasl_start(Socket *socket, const char *host, const ThriftLogin *login, const Call *call,
                              GError **error)
{
    ThriftSasl *sasl = g_new0(ThriftSasl, 1);
    if (!create(sasl, host, login, error) || !negotiate(sasl, socket, login, call, error)) {
        thrift_sasl_free(sasl);
        return NULL;
    }
    if (get_number(sasl, SASL_SSF) > 0)
        sasl->max_send = MAX(get_number(sasl, SASL_MAXOUTBUF), 1);
    return sasl;
}

void thrift_sasl_free(ThriftSasl *sasl)
{
    if (!sasl)
        return;
    if (sasl->connection)
        sasl_dispose(&sasl->connection);
    g_free(sasl->user);
    g_free(sasl->secret);
    g_free(sasl);
}

bool thrift_sasl_protects(const ThriftSasl *sasl)
{
    return sasl->max_send > 0;
}

/* Cyrus puts a length before each packet, which makes it a Thrift frame. */
bool thrift_sasl_send(ThriftSasl *sasl, Socket *socket, const Call *call, const char *bytes, size_t length,
                      GError **error)
{
    for (size_t done = 0; done < length; done += sasl->max_send) {
        const char *frame = NULL;
        unsigned size = 0;
        if (sasl_encode(sasl->connection, bytes + done, (unsigned)MIN(length - done, sasl->max_send), &frame,
                        &size) != SASL_OK)
            return error_fail(error, ECONNRESET, "cannot protect a frame: %s",
                              sasl_errdetail(sasl->connection));
        if (!socket_send(socket, call, frame, size, error))
            return false;
    }
    return true;
}

bool thrift_sasl_open(ThriftSasl *sasl, const char *bytes, size_t length, GString *out, GError **error)
{
    const char *plain = NULL;
    unsigned size = 0;
    if (sasl_decode(sasl->connection, bytes, (unsigned)length, &plain, &size) != SASL_OK)
        return error_fail(error, EPROTO, "a protected frame is damaged, or larger than SASL's 16 MB: %s",
                          sasl_errdetail(sasl->connection));
    g_string_append_len(out, plain, size);
    return true;
}
