/* Where a metastore's database is and how to reach it, from a SOURCE and its options. */
#pragma once

#include "backends/model/options.h"

typedef enum SqlTls {
    SQL_TLS_DEFAULT, /* off on this machine, and verified beyond it */
    SQL_TLS_OFF,
    SQL_TLS_UNVERIFIED,
    SQL_TLS_AUTHORITY, /* the certificate's issuer is checked, and its host name need not be */
    SQL_TLS_VERIFY,
} SqlTls;

typedef struct SqlHost {
    char *name; /* NULL for a local socket */
    int port;   /* 0 for the usual one */
} SqlHost;

/* A text is NULL where the client library's own files and variables decide. */
typedef struct SqlAddress {
    bool postgres;
    GArray *hosts; /* of SqlHost, to try in order; at least one */
    char *socket;
    char *database;
    char *schema;
    char *user;
    char *password;
    char *defaults_file;
    SqlTls tls;
    char *tls_ca;
    char *tls_cert;
    char *tls_key;
} SqlAddress;

/* Fails with EINVAL. No message repeats the SOURCE, which may hold a password. */
SqlAddress *sql_address_new(const char *source, const Options *options, GError **error);
void sql_address_free(SqlAddress *address);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SqlAddress, sql_address_free)

/* The mode for one host; never SQL_TLS_DEFAULT. */
SqlTls sql_address_tls(const SqlAddress *address, const SqlHost *host);

/* What to try when TLS fails. */
#define SQL_TLS_REMEDY \
    "name the issuer's certificate with -o tls_ca=FILE, or connect in the clear with -o tls=off"
