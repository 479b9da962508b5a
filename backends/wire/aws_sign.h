/* Signature Version 4. libcurl's own signs a URL as it is given, and cannot stream a body. All calls are
 * pure.
 */
#pragma once

#include "backends/wire/aws.h"

/* One set of credentials. Immutable and counted. */
typedef struct AwsKey {
    char *id;
    char *secret;
    char *token;    /* NULL for a lasting key */
    gint64 expires; /* seconds since the epoch; 0 for never */
} AwsKey;

AwsKey *aws_key_new(const char *id, const char *secret, const char *token, gint64 expires);
AwsKey *aws_key_ref(AwsKey *key);
void aws_key_unref(AwsKey *key);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AwsKey, aws_key_unref)

/* Appends name, value, name, value... as a canonical query, which also serves as a form. */
void aws_append_query(GString *out, const char *const *pairs);

typedef struct AwsScope {
    const char *service;
    const char *region;
    const char *host; /* with the port, if the endpoint has one */
    const char *path; /* escaped */
    gint64 now;       /* seconds since the epoch */
} AwsScope;

/* The request's headers and those that sign it, NULL-terminated. The caller frees them. */
GStrv aws_sign(const AwsKey *key, const AwsScope *scope, const AwsRequest *request);
