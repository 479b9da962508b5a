#include "backends/wire/socket.h"

#include "backends/model/files.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

enum { CHUNK_BYTES = 64 << 10 };

struct Tls {
    SSL_CTX *context;
};

/* OpenSSL works on memory, so that all waiting is ours and no write raises SIGPIPE. */
struct Socket {
    int fd;
    SSL *ssl;
};

static const char *tls_reason(void)
{
    unsigned long code = ERR_get_error();
    const char *reason =
        ERR_SYSTEM_ERROR(code) ? g_strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    ERR_clear_error();
    return reason ? reason : "no reason is given";
}

static int no_passphrase(char *buffer G_GNUC_UNUSED, int size G_GNUC_UNUSED, int writing G_GNUC_UNUSED,
                         void *data G_GNUC_UNUSED)
{
    return -1;
}

static bool configure(SSL_CTX *context, const char *ca_file, const char *certificate_file,
                      const char *key_file, GError **error)
{
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_default_passwd_cb(context, no_passphrase);
    if (!ca_file)
        SSL_CTX_set_default_verify_paths(context);
    else if (!SSL_CTX_load_verify_locations(context, ca_file, NULL))
        return error_fail(error, EINVAL,
                          "cannot read certificates from %s: %s (it must be PEM; `keytool -list -rfc` prints "
                          "a Java trust store so)",
                          ca_file, tls_reason());
    if (certificate_file && (!SSL_CTX_use_certificate_chain_file(context, certificate_file) ||
                             !SSL_CTX_use_PrivateKey_file(context, key_file, SSL_FILETYPE_PEM)))
        return error_fail(error, EINVAL,
                          "cannot use the certificate %s with the key %s: %s (both must be PEM, without a "
                          "passphrase)",
                          certificate_file, key_file, tls_reason());
    return true;
}

Tls *tls_new(const char *ca_file, const char *certificate_file, const char *key_file, GError **error)
{
    Tls *tls = g_new0(Tls, 1);
    tls->context = SSL_CTX_new(TLS_client_method());
    if (!tls->context)
        error_set(error, EIO, "cannot set up TLS: %s", tls_reason());
    else if (configure(tls->context, ca_file, certificate_file, key_file ? key_file : certificate_file,
                       error))
        return tls;
    tls_free(tls);
    return NULL;
}

void tls_free(Tls *tls)
{
    if (tls)
        SSL_CTX_free(tls->context);
    g_free(tls);
}

static bool send_plain(int fd, const Call *call, const char *bytes, size_t length, GError **error)
{
    while (length > 0) {
        ssize_t sent = send(fd, bytes, length, MSG_NOSIGNAL);
        if (sent >= 0) {
            bytes += sent;
            length -= (size_t)sent;
        } else if (errno != EAGAIN && errno != EINTR) {
            return error_fail(error, errno == EPIPE ? ECONNRESET : errno, "the connection was lost");
        } else if (!call_wait_fd(call, fd, POLLOUT, NULL, error)) {
            return false;
        }
    }
    return true;
}

static size_t receive_plain(int fd, const Call *call, void *bytes, size_t room, GError **error)
{
    while (call_check(call, error)) {
        ssize_t received = recv(fd, bytes, room, 0);
        if (received > 0)
            return (size_t)received;
        if (received == 0 || (errno != EAGAIN && errno != EINTR)) {
            error_set(error, received == 0 ? ECONNRESET : errno, "the server closed the connection");
            break;
        }
        if (!call_wait_fd(call, fd, POLLIN, NULL, error))
            break;
    }
    return 0;
}

static bool flush_tls(Socket *socket, const Call *call, GError **error)
{
    BIO *out = SSL_get_wbio(socket->ssl);
    char *bytes = NULL;
    long length = BIO_get_mem_data(out, &bytes);
    bool sent = send_plain(socket->fd, call, bytes, (size_t)length, error);
    (void)BIO_reset(out);
    return sent;
}

/* After an OpenSSL call that gave `result`: gets it what it waits for, or says why it failed. */
static bool feed_tls(Socket *socket, const Call *call, int result, GError **error)
{
    int status = SSL_get_error(socket->ssl, result);
    long verdict = SSL_get_verify_result(socket->ssl);
    char bytes[16 << 10];

    if (status == SSL_ERROR_ZERO_RETURN)
        return error_fail(error, ECONNRESET, "the server closed the connection");
    if (verdict != X509_V_OK) {
        ERR_clear_error();
        return error_fail(
            error, EACCES,
            "its TLS certificate is not trusted: %s (use the host name that it is made for, and "
            "give its authority with -o tls_ca=FILE)",
            X509_verify_cert_error_string(verdict));
    }
    if (status != SSL_ERROR_WANT_READ)
        return error_fail(error, EPROTO, "TLS failed: %s", tls_reason());
    if (!flush_tls(socket, call, error))
        return false;
    size_t received = receive_plain(socket->fd, call, bytes, sizeof bytes, error);
    BIO_write(SSL_get_rbio(socket->ssl), bytes, (int)received);
    return received > 0;
}

static bool start_tls(Socket *socket, const char *host, Tls *tls, const Call *call, GError **error)
{
    int result;

    ERR_clear_error();
    socket->ssl = SSL_new(tls->context);
    if (!socket->ssl || !SSL_set1_host(socket->ssl, host))
        return error_fail(error, EIO, "cannot set up TLS: %s", tls_reason());
    SSL_set_bio(socket->ssl, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    if (!g_hostname_is_ip_address(host))
        SSL_set_tlsext_host_name(socket->ssl, host);
    while ((result = SSL_connect(socket->ssl)) != 1)
        if (!feed_tls(socket, call, result, error))
            return false;
    return flush_tls(socket, call, error);
}

static int connect_address(const struct addrinfo *address, const Call *call, GError **error)
{
    g_auto(Fd) fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int on = 1;
    int status = fd < 0 || connect(fd, address->ai_addr, address->ai_addrlen) != 0 ? errno : 0;
    socklen_t size = sizeof status;

    if (status == EINPROGRESS) {
        if (!call_wait_fd(call, fd, POLLOUT, NULL, error))
            return -1;
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &status, &size);
    }
    if (status != 0) {
        error_set(error, status, "cannot connect: %s", g_strerror(status));
        return -1;
    }
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    return g_steal_fd(&fd);
}

static int connect_host(const char *host, int port, const Call *call, GError **error)
{
    g_autofree char *service = g_strdup_printf("%d", port);
    g_autoptr(GError) failure = NULL;
    struct addrinfo *addresses = NULL;
    int fd = -1;
    int status = getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses);

    if (status != 0) {
        error_set(error, EHOSTUNREACH, "cannot find the host: %s", gai_strerror(status));
        return -1;
    }
    for (const struct addrinfo *at = addresses; at && fd < 0 && !error_is(failure, EINTR); at = at->ai_next) {
        g_clear_error(&failure);
        fd = connect_address(at, call, &failure);
    }
    freeaddrinfo(addresses);
    if (failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    return fd;
}

Socket *socket_connect(const char *host, int port, Tls *tls, const Call *call, GError **error)
{
    Socket *socket = g_new0(Socket, 1);
    socket->fd = connect_host(host, port, call, error);
    if (socket->fd >= 0 && (!tls || start_tls(socket, host, tls, call, error)))
        return socket;
    socket_free(socket);
    return NULL;
}

void socket_free(Socket *socket)
{
    if (!socket)
        return;
    SSL_free(socket->ssl);
    if (socket->fd >= 0)
        files_close(socket->fd);
    g_free(socket);
}

bool socket_send(Socket *socket, const Call *call, const void *bytes, size_t length, GError **error)
{
    if (!socket->ssl)
        return send_plain(socket->fd, call, bytes, length, error);
    ERR_clear_error();
    for (size_t done = 0; done < length;) {
        int result = SSL_write(socket->ssl, (const char *)bytes + done, (int)MIN(length - done, CHUNK_BYTES));
        if (result > 0 ? !flush_tls(socket, call, error) : !feed_tls(socket, call, result, error))
            return false;
        done += (size_t)MAX(result, 0);
    }
    return true;
}

size_t socket_receive(Socket *socket, const Call *call, void *bytes, size_t room, GError **error)
{
    int result;

    if (!socket->ssl)
        return receive_plain(socket->fd, call, bytes, room, error);
    ERR_clear_error();
    while ((result = SSL_read(socket->ssl, bytes, (int)MIN(room, CHUNK_BYTES))) <= 0)
        if (!feed_tls(socket, call, result, error))
            return 0;
    return (size_t)result;
}

bool socket_receive_all(Socket *socket, const Call *call, GString *out, size_t length, GError **error)
{
    while (length > 0) {
        size_t start = out->len;
        size_t room = MIN(length, CHUNK_BYTES);
        size_t received =
            socket_receive(socket, call, g_string_set_size(out, start + room)->str + start, room, error);
        g_string_truncate(out, start + received);
        if (received == 0)
            return false;
        length -= received;
    }
    return true;
}

bool socket_is_quiet(Socket *socket)
{
    return poll(&(struct pollfd){.fd = socket->fd, .events = POLLIN}, 1, 0) == 0;
}
