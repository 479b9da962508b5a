#include "backends/mongodb/link_private.h"

enum {
    /* A search for a server is repeated until the caller's deadline. Each one ends with the cause. */
    SELECTION_MS = 1000,
    /* Deadlines are the callers'. This only ends a command that was left behind. */
    SOCKET_MS = 24 * 3600 * 1000,
    MAX_CONNECTIONS = 1000,
    WIRE_VERSION_8_0 = 25,
    PARTING_MS = 300,
};

static void *start_library(void *unused)
{
    mongoc_init();
    /* Its warnings quote URIs. */
    mongoc_log_set_handler(NULL, NULL);
    return unused;
}

static char *list_hosts(const mongoc_uri_t *uri)
{
    GString *hosts = g_string_new(mongoc_uri_get_srv_hostname(uri));
    for (const mongoc_host_list_t *host = mongoc_uri_get_hosts(uri); host; host = host->next) {
        g_string_append(hosts, hosts->len ? "," : "");
        g_string_append_uri_escaped(hosts, host->host_and_port, ":[]", FALSE);
    }
    return g_string_free(hosts, FALSE);
}

MongoLink *mongo_link_new(const char *text, const char *password, GError **error)
{
    static GOnce once = G_ONCE_INIT;
    g_once(&once, start_library, NULL);
    bson_error_t failure;
    mongoc_uri_t *uri = mongoc_uri_new_with_error(text, &failure);
    if (!uri) {
        /* The library's message may quote any piece of the text. */
        bool secret = strchr(text, '@') || strcasestr(text, "password") || strcasestr(text, "token");
        error_set(error, EINVAL, "the MongoDB URI is not valid: %s",
                  secret ? "check its hosts and options, and percent-encode : / ? # [ ] @ % in the password"
                         : failure.message);
        return NULL;
    }
    if (password)
        mongoc_uri_set_password(uri, password);
    MongoLink *link = g_atomic_rc_box_new0(MongoLink);
    link->uri = uri;
    link->hosts = list_hosts(uri);
    return link;
}

bool mongo_link_connect(MongoLink *link, const Call *call, GError **error)
{
    if (!mongoc_write_concern_is_acknowledged(mongoc_uri_get_write_concern(link->uri)))
        return error_fail(error, EINVAL,
                          "with w=0 a failed write would pass unnoticed (take it out of the URI)");
    mongoc_uri_set_option_as_int32(link->uri, MONGOC_URI_SERVERSELECTIONTIMEOUTMS, SELECTION_MS);
    mongoc_uri_set_option_as_int32(link->uri, MONGOC_URI_SOCKETTIMEOUTMS, SOCKET_MS);
    if (!mongoc_uri_get_appname(link->uri))
        mongoc_uri_set_appname(link->uri, "catalogfs");
    bson_error_t failure;
    if (!(link->pool = mongoc_client_pool_new_with_error(link->uri, &failure)))
        return error_fail(error, EHOSTUNREACH, "cannot reach MongoDB at %s: %s", link->hosts,
                          failure.message);
    mongoc_client_pool_set_error_api(link->pool, MONGOC_ERROR_API_VERSION_2);
    mongoc_client_pool_max_size(link->pool, MAX_CONNECTIONS);
    g_autoptr(GString) reply = g_string_new(NULL);
    if (!mongo_run(link, call, "admin", BCON_NEW("isMaster", BCON_INT32(1)), MONGO_READ, reply, error))
        return false;
    link->wire_version = (int)mongo_integer(span_of_string(reply), "maxWireVersion");
    return true;
}

static void release_link(void *data)
{
    MongoLink *link = data;
    if (link->pool)
        mongoc_client_pool_destroy(link->pool);
    mongoc_uri_destroy(link->uri);
    g_free(link->hosts);
}

void mongo_link_unref(MongoLink *link)
{
    g_atomic_rc_box_release_full(link, release_link);
}

void mongo_link_free(MongoLink *link)
{
    if (!link)
        return;
    /* The process may be about to exit, and cursors that are being closed deserve a moment. */
    for (int waited = 0; g_atomic_int_get(&link->running) && waited < PARTING_MS; waited++)
        g_usleep(G_TIME_SPAN_MILLISECOND);
    mongo_link_unref(link);
}

bool mongo_link_is_ambient(const MongoLink *link)
{
    const char *mechanism = mongoc_uri_get_auth_mechanism(link->uri);
    if (mechanism && g_ascii_strncasecmp(mechanism, "SCRAM-", 6) != 0 &&
        g_ascii_strcasecmp(mechanism, "PLAIN") != 0)
        return true;
    for (const mongoc_host_list_t *host = mongoc_uri_get_hosts(link->uri); host; host = host->next)
        if (host->family == AF_UNIX)
            return true;
    return mongoc_uri_get_option_as_utf8(link->uri, MONGOC_URI_TLSCAFILE, NULL) ||
           mongoc_uri_get_option_as_utf8(link->uri, MONGOC_URI_TLSCERTIFICATEKEYFILE, NULL);
}

char *mongo_link_locate(const MongoLink *link, const char *database, const char *collection)
{
    bool listed = !mongoc_uri_get_srv_hostname(link->uri);
    GString *text = g_string_new(listed ? "mongodb://" : "mongodb+srv://");
    g_string_append_printf(text, "%s/", link->hosts);
    g_string_append_uri_escaped(text, database, NULL, TRUE);
    g_string_append_c(text, '.');
    g_string_append_uri_escaped(text, collection, NULL, TRUE);
    if (listed && mongoc_uri_get_tls(link->uri))
        g_string_append(text, "?ssl=true");
    return g_string_free(text, FALSE);
}

bool mongo_link_keeps_empty_timestamps(const MongoLink *link)
{
    return link->wire_version >= WIRE_VERSION_8_0;
}

gint64 mongo_integer(Span document, const char *path)
{
    Cell cell = row_find_path(document, path);
    return cell_integer(&cell);
}

const char *mongo_text(Span document, const char *path)
{
    Cell cell = row_find_path(document, path);
    return cell.type == BSON_TYPE_UTF8 ? cell_text(&cell).start : NULL;
}

Span mongo_nested(Span document, const char *path)
{
    Cell cell = row_find_path(document, path);
    return cell.type == BSON_TYPE_DOCUMENT || cell.type == BSON_TYPE_ARRAY ? cell.value : (Span){0};
}

void mongo_append_document(bson_t *parent, const char *key, Span document)
{
    bson_t child;
    if (document.length && bson_init_static(&child, (const guint8 *)document.start, document.length))
        bson_append_document(parent, key, -1, &child);
}
