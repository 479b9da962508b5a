/* An HTTP client that keeps its connections. TLS is always verified, and redirects are left to the caller.
 *
 * Any number of threads may send through one client at once. Messages name the server, never a path or a
 * query, since those can hold a token. */
#pragma once

#include "backends/model/call.h"

typedef struct Http Http;

/* All of it is optional, and is copied. */
typedef struct HttpSettings {
    const char *ca_file; /* certificates to trust instead of the system's */
    const char *user;    /* Basic authentication */
    const char *password;
    bool negotiate; /* Kerberos (SPNEGO), from the user's ticket cache */
    bool no_proxy;  /* ignore http_proxy and the like */
} HttpSettings;

/* `settings` may be NULL. Connects to nothing yet. */
Http *http_new(const HttpSettings *settings);
void http_free(Http *http);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Http, http_free)

/* A request's body: `length` bytes, at `bytes` or else from `read`, which fills all of `buffer` from
 * `offset`. It may be asked for the same bytes again. */
typedef struct HttpBody {
    size_t length;
    const void *bytes;
    bool (*read)(void *buffer, size_t length, size_t offset, void *data, GError **error);
    void *data;
} HttpBody;

/* Takes the body of a 2xx reply as it arrives. Time spent here does not count as the server's silence. */
typedef struct HttpSink {
    bool (*write)(const void *bytes, size_t length, void *data, GError **error);
    void *data;
} HttpSink;

typedef struct HttpRequest {
    const char *method;         /* NULL is GET */
    const char *url;            /* sent exactly as it is, so already escaped */
    const char *const *headers; /* "Name: value"; NULL-terminated, or NULL */
    HttpBody body;
    HttpSink sink; /* optional */
} HttpRequest;

typedef struct HttpResponse {
    int status;
    GString *body;       /* what the sink did not take; never NULL. Past 1 GiB the request fails */
    GHashTable *headers; /* for http_header */
} HttpResponse;

void http_response_free(HttpResponse *response);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpResponse, http_response_free)

/* Sends once, and gives the reply whatever its status. Fails with a callback's own error, EINTR, ETIMEDOUT,
 * EINVAL for a bad URL or header, EACCES for a certificate that is not trusted, or ECONNREFUSED,
 * EHOSTUNREACH or ECONNRESET, after which another try may succeed. */
HttpResponse *http_send(Http *http, const Call *call, const HttpRequest *request, GError **error);

/* A header of the reply by its lower-case name, or NULL. */
const char *http_header(const HttpResponse *response, const char *name);

static inline bool http_succeeded(const HttpResponse *response)
{
    return response->status / 100 == 2;
}

/* Whether http_send failed for want of a connection. */
bool http_is_disconnect(const GError *error);
