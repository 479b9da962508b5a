#include "backends/wire/http.h"

#include <curl/curl.h>
#include <string.h>

enum { MAX_BUFFERED_BYTES = 1 << 30, RECEIVE_BUFFER_BYTES = 64 << 10 };

/* A multi handle holds the open connections, and lets a wait end in time to look at the Call. */
typedef struct Connection {
    CURLM *multi;
    CURL *easy;
} Connection;

struct Http {
    char *ca_file;
    char *user;
    char *password;
    bool negotiate;
    bool no_proxy;
    GMutex lock;
    GQueue idle; /* of Connection, the last used first; guarded by lock */
};

typedef struct Transfer {
    const Call *call;
    const HttpRequest *request;
    HttpResponse *response;
    CURL *easy;
    size_t sent;
    gint64 deadline; /* moves on with every byte */
    GError *error;   /* from a callback */
} Transfer;

static void *start_library(G_GNUC_UNUSED void *unused)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    return NULL;
}

Http *http_new(const HttpSettings *settings)
{
    static GOnce once = G_ONCE_INIT;
    g_once(&once, start_library, NULL);
    Http *http = g_new0(Http, 1);
    if (settings) {
        http->ca_file = g_strdup(settings->ca_file);
        http->user = g_strdup(settings->user);
        http->password = g_strdup(settings->password);
        http->negotiate = settings->negotiate;
        http->no_proxy = settings->no_proxy;
    }
    g_mutex_init(&http->lock);
    return http;
}

static void connection_free(void *data)
{
    Connection *connection = data;
    curl_easy_cleanup(connection->easy);
    curl_multi_cleanup(connection->multi);
    g_free(connection);
}

void http_free(Http *http)
{
    if (!http)
        return;
    g_queue_clear_full(&http->idle, connection_free);
    g_mutex_clear(&http->lock);
    g_free(http->ca_file);
    g_free(http->user);
    g_free(http->password);
    g_free(http);
}

static Connection *take_connection(Http *http, GError **error)
{
    g_mutex_lock(&http->lock);
    Connection *connection = g_queue_pop_head(&http->idle);
    g_mutex_unlock(&http->lock);
    if (connection)
        return connection;
    connection = g_new(Connection, 1);
    *connection = (Connection){.multi = curl_multi_init(), .easy = curl_easy_init()};
    if (connection->multi && connection->easy)
        return connection;
    connection_free(connection);
    error_set(error, EMFILE, "cannot open another connection (raise the limit on open files)");
    return NULL;
}

static void return_connection(Http *http, Connection *connection)
{
    curl_easy_reset(connection->easy);
    g_mutex_lock(&http->lock);
    g_queue_push_head(&http->idle, connection);
    g_mutex_unlock(&http->lock);
}

void http_response_free(HttpResponse *response)
{
    if (!response)
        return;
    g_string_free(response->body, true);
    g_hash_table_unref(response->headers);
    g_free(response);
}

const char *http_header(const HttpResponse *response, const char *name)
{
    return g_hash_table_lookup(response->headers, name);
}

bool http_is_disconnect(const GError *error)
{
    return error_is(error, ECONNREFUSED) || error_is(error, EHOSTUNREACH) || error_is(error, ECONNRESET);
}

static size_t on_header(char *line, size_t size, size_t count, void *data)
{
    Transfer *transfer = data;
    size_t length = size * count;
    const char *colon = memchr(line, ':', length);
    if (length > 5 && memcmp(line, "HTTP/", 5) == 0) {
        long status = 0;
        curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
        transfer->response->status = (int)status;
        g_hash_table_remove_all(transfer->response->headers);
        g_string_truncate(transfer->response->body, 0);
    } else if (colon) {
        g_hash_table_replace(transfer->response->headers, g_ascii_strdown(line, colon - line),
                             g_strstrip(g_strndup(colon + 1, (size_t)(line + length - colon - 1))));
    }
    transfer->deadline = call_deadline(transfer->call);
    return length;
}

static size_t on_body(char *bytes, size_t size, size_t count, void *data)
{
    Transfer *transfer = data;
    const HttpSink *sink = &transfer->request->sink;
    size_t length = size * count;
    if (sink->write && http_succeeded(transfer->response)) {
        if (length > 0 && !sink->write(bytes, length, sink->data, &transfer->error))
            return 0;
    } else if (transfer->response->body->len + length > MAX_BUFFERED_BYTES) {
        error_set(&transfer->error, EFBIG, "the server's reply is larger than 1 GiB");
        return 0;
    } else {
        g_string_append_len(transfer->response->body, bytes, (gssize)length);
    }
    transfer->deadline = call_deadline(transfer->call);
    return length;
}

static size_t on_read(char *buffer, size_t size, size_t count, void *data)
{
    Transfer *transfer = data;
    const HttpBody *body = &transfer->request->body;
    size_t length = MIN(size * count, body->length - transfer->sent);
    if (body->bytes)
        memcpy(buffer, (const char *)body->bytes + transfer->sent, length);
    else if (length > 0 && !body->read(buffer, length, transfer->sent, body->data, &transfer->error))
        return CURL_READFUNC_ABORT;
    transfer->sent += length;
    transfer->deadline = call_deadline(transfer->call);
    return length;
}

/* libcurl sends the body again when a kept connection turns out to be dead, and to authenticate. */
static int on_seek(void *data, curl_off_t offset, int origin)
{
    Transfer *transfer = data;
    if (origin != SEEK_SET)
        return CURL_SEEKFUNC_CANTSEEK;
    transfer->sent = (size_t)offset;
    return CURL_SEEKFUNC_OK;
}

static void set_client_options(CURL *easy, const Http *http)
{
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, (long)RECEIVE_BUFFER_BYTES);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "catalogfs");
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_READFUNCTION, on_read);
    curl_easy_setopt(easy, CURLOPT_SEEKFUNCTION, on_seek);
    if (http->ca_file) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, http->ca_file);
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    }
    if (http->no_proxy)
        curl_easy_setopt(easy, CURLOPT_PROXY, "");
    if (http->negotiate)
        curl_easy_setopt(easy, CURLOPT_HTTPAUTH, CURLAUTH_NEGOTIATE);
    if (http->negotiate || http->user) {
        curl_easy_setopt(easy, CURLOPT_USERNAME, http->user ?: "");
        curl_easy_setopt(easy, CURLOPT_PASSWORD, http->password ?: "");
    }
}

static void set_request_options(CURL *easy, Transfer *transfer, struct curl_slist *headers)
{
    const HttpRequest *request = transfer->request;
    const char *method = request->method ?: "GET";
    curl_easy_setopt(easy, CURLOPT_URL, request->url);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_READDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_SEEKDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, method);
    if (g_str_equal(method, "HEAD")) {
        curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
    } else if (request->body.length > 0 || g_str_equal(method, "PUT") || g_str_equal(method, "POST")) {
        curl_easy_setopt(easy, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(easy, CURLOPT_INFILESIZE_LARGE, (curl_off_t)request->body.length);
    }
}

/* "scheme://host:port", without a user, a path or a query. */
static char *describe_server(const char *url)
{
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_PARSE_RELAXED | G_URI_FLAGS_ENCODED, NULL);
    if (!uri)
        return g_strdup("the server");
    return g_uri_join(G_URI_FLAGS_NONE, g_uri_get_scheme(uri), NULL, g_uri_get_host(uri), g_uri_get_port(uri),
                      "", NULL, NULL);
}

static int errno_of(CURLcode code)
{
    switch (code) {
    case CURLE_COULDNT_CONNECT:
        return ECONNREFUSED;
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
        return EHOSTUNREACH;
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
    case CURLE_RECV_ERROR:
    case CURLE_SEND_ERROR:
    case CURLE_SSL_CONNECT_ERROR:
        return ECONNRESET;
    case CURLE_OPERATION_TIMEDOUT:
        return ETIMEDOUT;
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_AUTH_ERROR:
        return EACCES;
    case CURLE_URL_MALFORMAT:
    case CURLE_UNSUPPORTED_PROTOCOL:
        return EINVAL;
    default:
        return EIO;
    }
}

static CURLcode run(CURLM *multi, Transfer *transfer)
{
    for (int running = 1;;) {
        if (curl_multi_perform(multi, &running) != CURLM_OK)
            return CURLE_FAILED_INIT;
        if (!running) {
            const CURLMsg *message = curl_multi_info_read(multi, &running);
            return message ? message->data.result : CURLE_FAILED_INIT;
        }
        if (transfer->error || !call_check(transfer->call, &transfer->error))
            return CURLE_ABORTED_BY_CALLBACK;
        if (g_get_monotonic_time() > transfer->deadline)
            return CURLE_OPERATION_TIMEDOUT;
        curl_multi_poll(multi, NULL, 0, CALL_POLL_MS, NULL);
    }
}

static bool check_headers(const HttpRequest *request, GError **error)
{
    for (const char *const *header = request->headers; header && *header; header++)
        if (strpbrk(*header, "\r\n"))
            return error_fail(error, EINVAL, "the value for the header %.*s has a line break",
                              (int)strcspn(*header, ":\r\n"), *header);
    return true;
}

HttpResponse *http_send(Http *http, const Call *call, const HttpRequest *request, GError **error)
{
    Connection *connection = check_headers(request, error) ? take_connection(http, error) : NULL;
    if (!connection)
        return NULL;
    g_autoptr(HttpResponse) response = g_new0(HttpResponse, 1);
    response->body = g_string_new(NULL);
    response->headers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Transfer transfer = {.call = call,
                         .request = request,
                         .response = response,
                         .easy = connection->easy,
                         .deadline = call_deadline(call)};

    /* Waiting for "100 Continue" would cost a round trip. */
    struct curl_slist *headers = curl_slist_append(NULL, "Expect:");
    for (const char *const *header = request->headers; header && *header; header++)
        headers = curl_slist_append(headers, *header);
    char detail[CURL_ERROR_SIZE] = "";
    set_client_options(connection->easy, http);
    set_request_options(connection->easy, &transfer, headers);
    curl_easy_setopt(connection->easy, CURLOPT_ERRORBUFFER, detail);
    curl_multi_add_handle(connection->multi, connection->easy);
    CURLcode code = run(connection->multi, &transfer);
    curl_multi_remove_handle(connection->multi, connection->easy);
    return_connection(http, connection);
    curl_slist_free_all(headers);

    if (transfer.error) {
        g_propagate_error(error, transfer.error);
        return NULL;
    }
    if (code == CURLE_OK)
        return g_steal_pointer(&response);
    g_autofree char *server = describe_server(request->url);
    if (code == CURLE_OPERATION_TIMEDOUT)
        error_set(error, ETIMEDOUT, "%s did not answer in %g s (-o timeout= sets the wait)", server,
                  call->timeout_ms / 1000.0);
    else
        error_set(error, errno_of(code), "cannot talk to %s: %s", server,
                  *detail ? detail : curl_easy_strerror(code));
    return NULL;
}
