/* One connection to a Thrift server: plain, framed or SASL, over TCP or TLS. One thread at a time may use it.
 * Most callers want thrift_pool.h. */
#pragma once

#include "backends/wire/thrift.h"
#include "backends/wire/thrift_sasl.h"

typedef struct ThriftTransport {
    bool framed;
    Tls *tls; /* or NULL */
    ThriftLogin login;
} ThriftTransport;

typedef struct ThriftRequest {
    const char *method;
    Span arguments;  /* a whole struct */
    bool repeatable; /* it does no harm if it arrives twice */
    /* Optional, for a result too large to hold. Gets the reader at the reply's field 0, and reads that value.
     */
    void (*stream)(ThriftReader *reader, ThriftType type, void *data);
    void *data;
} ThriftRequest;

typedef struct ThriftConnection ThriftConnection;

ThriftConnection *thrift_connection_open(const char *host, int port, const ThriftTransport *transport,
                                         const Call *call, GError **error);
void thrift_connection_free(ThriftConnection *connection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ThriftConnection, thrift_connection_free)

/* Sets `reply` to the result struct, in which field 0 is the value and any other a declared exception.
 * Fails as a socket does, with ENOSYS if the server lacks the method, with EIO on another undeclared
 * exception, and with EPROTO. */
bool thrift_connection_call(ThriftConnection *connection, const Call *call, const ThriftRequest *request,
                            GString *reply, GError **error);

typedef enum ThriftState {
    THRIFT_READY,
    THRIFT_UNANSWERED, /* the last call failed before its reply began */
    THRIFT_BROKEN,
} ThriftState;

/* Only a connection that is ready takes another call. One that the server has closed is broken. */
ThriftState thrift_connection_state(ThriftConnection *connection);
