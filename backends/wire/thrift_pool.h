/* Connections to one Thrift service that may run on several hosts. Thread-safe.
 *
 * It stays with a host until that fails, and then goes to the next. A call that may have arrived is sent
 * again only if it is repeatable. */
#pragma once

#include "backends/model/options.h"
#include "backends/wire/thrift_connection.h"

/* The options that thrift_pool_new reads, for a driver's table. */
// clang-format off
#define THRIFT_POOL_OPTIONS \
    {"connections", OPTION_NUMBER, "N", "the most connections to open (default 8)"}, \
    {"framed", OPTION_FLAG, NULL, "use Thrift's framed transport"}, \
    {"sasl", OPTION_CHOICE, "off|plain|kerberos", "how to log in (default off; kerberos if principal is given)"}, \
    {"principal", OPTION_TEXT, "SERVICE/HOST@REALM", "the server's Kerberos principal; _HOST is its host name"}, \
    {"user", OPTION_TEXT, "NAME", "who we are without Kerberos (default $HADOOP_USER_NAME, else the login name)"}, \
    {"tls", OPTION_CHOICE, "off|verify", "use TLS (default off; verify if a tls_ file is given)"}, \
    {"tls_ca", OPTION_PATH, "FILE", "trust these PEM authorities, not the system's"}, \
    {"tls_cert", OPTION_PATH, "FILE", "our PEM certificate, for a server that asks for one"}, \
    {"tls_key", OPTION_PATH, "FILE", "its PEM key, if that is in another file"}
// clang-format on

typedef struct ThriftService {
    int default_port;
    const char *default_principal;
    /* Optional. Runs on each new connection, before its first call. */
    bool (*greet)(ThriftConnection *connection, const ThriftLogin *login, const Call *call, GError **error);
} ThriftService;

typedef struct ThriftPool ThriftPool;

/* `addresses` is HOST[:PORT],..., each with or without SCHEME://. `service` must outlive the pool.
 * It does not connect yet. Fails with EINVAL. */
ThriftPool *thrift_pool_new(const char *addresses, const ThriftService *service, const Options *options,
                            GError **error);
void thrift_pool_free(ThriftPool *pool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ThriftPool, thrift_pool_free)

/* How many calls can be under way at once; more wait. */
size_t thrift_pool_width(const ThriftPool *pool);

/* As thrift_connection_call, with the host in the message of a failure. */
bool thrift_pool_call(ThriftPool *pool, const Call *call, const ThriftRequest *request, GString *reply,
                      GError **error);
