/* Thrift's SASL transport on Cyrus SASL: the handshake, and the protection of frames after it.
 * One thread at a time may use a session. */
#pragma once

#include "backends/wire/socket.h"

typedef enum ThriftMechanism {
    THRIFT_NO_SASL,
    THRIFT_PLAIN,
    THRIFT_KERBEROS,
} ThriftMechanism;

typedef struct ThriftLogin {
    ThriftMechanism mechanism;
    char *user; /* for PLAIN */
    char *password;
    char *principal; /* the server's, for Kerberos: SERVICE/HOST[@REALM], where _HOST is the one we call */
} ThriftLogin;

typedef struct ThriftSasl ThriftSasl;

/* Fails with EACCES if either side refuses the other. Kerberos takes its tickets where kinit leaves them,
 * and a wait for its KDC ends by Kerberos's own timeouts, not the Call's. */
ThriftSasl *thrift_sasl_start(Socket *socket, const char *host, const ThriftLogin *login, const Call *call,
                              GError **error);
void thrift_sasl_free(ThriftSasl *sasl);

/* Whether frames are signed or encrypted. If not, they are those of the framed transport. */
bool thrift_sasl_protects(const ThriftSasl *sasl);

/* Sends bytes in protected frames. */
bool thrift_sasl_send(ThriftSasl *sasl, Socket *socket, const Call *call, const char *bytes, size_t length,
                      GError **error);

/* Appends to `out` what is complete of the protected frames that `bytes` go on with. */
bool thrift_sasl_open(ThriftSasl *sasl, const char *bytes, size_t length, GString *out, GError **error);
