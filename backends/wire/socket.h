/* A TCP connection, with or without TLS, whose every wait honours a Call. One thread at a time may use one.
 *
 * Errors are a socket's errno, ETIMEDOUT, EINTR, ECONNRESET for an early end, and EPROTO from TLS. */
#pragma once

#include "backends/model/call.h"

/* Whom to trust and who we are. Thread-safe. */
typedef struct Tls Tls;

/* The files are PEM, and each may be NULL. Without `ca_file` the system's authorities are trusted, and
 * without `key_file` the key is in `certificate_file`. */
Tls *tls_new(const char *ca_file, const char *certificate_file, const char *key_file, GError **error);
void tls_free(Tls *tls);

typedef struct Socket Socket;

/* With `tls`, the server's certificate must be trusted and name `host`. */
Socket *socket_connect(const char *host, int port, Tls *tls, const Call *call, GError **error);
void socket_free(Socket *socket);

bool socket_send(Socket *socket, const Call *call, const void *bytes, size_t length, GError **error);

/* Gives how many bytes came, at least one; 0 on failure. */
size_t socket_receive(Socket *socket, const Call *call, void *bytes, size_t room, GError **error);

/* Appends exactly `length` bytes to `out`, which grows only as they come. */
bool socket_receive_all(Socket *socket, const Call *call, GString *out, size_t length, GError **error);

/* False if something has come unasked, as it has once the other side has closed. Does not block. */
bool socket_is_quiet(Socket *socket);
