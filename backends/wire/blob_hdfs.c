/* Blobs on HDFS, through WebHDFS. A file is gathered locally, uploaded under a dot name and renamed into
 * place. HDFS has no conditional rename, so an expected version is checked just before; BLOB_ABSENT is exact.
 */
#include "backends/model/files.h"
#include "backends/model/json.h"
#include "backends/wire/blob_kind.h"
#include "backends/wire/http.h"

#include <string.h>

enum { PIECE_SIZE = 1 << 20, CLEANUP_TIMEOUT_MS = 2000 };

typedef struct Hdfs {
    Blobs base;
    Http *http;
    char *server; /* "http://host:9870" */
    char *root;   /* starts and ends with "/" */
    char *user;   /* "&user.name=NAME", or "" with Kerberos */
} Hdfs;

typedef struct HdfsWriter {
    BlobWriter base;
    bool spooled;
    int spool;
    char *temporary; /* its key, while it may exist */
} HdfsWriter;

static char *escape_path(const Hdfs *hdfs, const char *key)
{
    g_autofree char *path = g_strconcat(hdfs->root, key, NULL);
    return g_uri_escape_string(path, "/", FALSE);
}

static bool check_reply(const HttpResponse *response, GError **error)
{
    static const struct {
        const char *exception;
        int errnum;
        const char *remedy;
    } known[] = {
        {"FileNotFoundException", ENOENT, ""},
        {"AccessControlException", EACCES, " (name another user with -o hdfs_user=)"},
        {"SecurityException", EACCES, ""},
        {"FileAlreadyExistsException", EEXIST, ""},
        {"DSQuotaExceededException", EDQUOT, ""},
        {"NSQuotaExceededException", EDQUOT, ""},
        {"StandbyException", EIO, " (name the active NameNode with -o webhdfs=)"},
    };
    if (http_succeeded(response))
        return true;
    if (response->status == 401)
        return error_fail(error, EACCES, "WebHDFS wants Kerberos (run kinit, and use -o hdfs_kerberos)");
    g_autoptr(json_t) reply = json_parse(response->body->str, response->body->len, NULL);
    const json_t *remote = json_object_get(reply, "RemoteException");
    const char *message = json_get_text(remote, "message");
    if (!message)
        return error_fail(error, EIO, "the reply, with status %d, is not WebHDFS's (check -o webhdfs=)",
                          response->status);
    size_t i = 0;
    while (i < G_N_ELEMENTS(known) && g_strcmp0(known[i].exception, json_get_text(remote, "exception")) != 0)
        i++;
    bool found = i < G_N_ELEMENTS(known);
    return error_fail(error, found ? known[i].errnum : EIO, "%.*s%s", (int)strcspn(message, "\n"), message,
                      found ? known[i].remedy : "");
}

/* Asks the NameNode, and then the DataNode that it names, which alone gets the body. NULL unless it succeeds.
 */
static HttpResponse *perform(const Hdfs *hdfs, const Call *call, const char *key, const char *operation,
                             HttpRequest request, GError **error)
{
    g_autofree char *path = escape_path(hdfs, key);
    g_autofree char *url =
        g_strconcat(hdfs->server, "/webhdfs/v1", path, "?op=", operation, hdfs->user, NULL);
    HttpRequest first = {.method = request.method, .url = url, .sink = request.sink};
    g_autoptr(HttpResponse) response = http_send(hdfs->http, call, &first, error);
    if (!response)
        return NULL;
    request.url = response->status == 307 ? http_header(response, "location") : NULL;
    if (!request.url && request.headers && http_succeeded(response)) {
        error_set(error, EIO, "the NameNode named no DataNode to write to");
        return NULL;
    }
    if (!request.url)
        return check_reply(response, error) ? g_steal_pointer(&response) : NULL;
    if (g_str_has_prefix(url, "https:") && !g_str_has_prefix(request.url, "https:")) {
        error_set(error, EACCES, "the NameNode uses TLS but named a DataNode that does not");
        return NULL;
    }
    g_autoptr(HttpResponse) second = http_send(hdfs->http, call, &request, error);
    return second && check_reply(second, error) ? g_steal_pointer(&second) : NULL;
}

/* The member `wanted` of the reply, as a new reference. */
static json_t *ask(const Hdfs *hdfs, const Call *call, const char *method, const char *key,
                   const char *operation, const char *wanted, GError **error)
{
    g_autoptr(HttpResponse) response =
        perform(hdfs, call, key, operation, (HttpRequest){.method = method}, error);
    if (!response)
        return NULL;
    g_autoptr(json_t) reply = json_parse(response->body->str, response->body->len, NULL);
    json_t *member = json_incref(json_object_get(reply, wanted));
    if (!member)
        error_set(error, EIO, "the reply is not WebHDFS's (check -o webhdfs=)");
    return member;
}

static bool is_folder(const json_t *status)
{
    return g_strcmp0(json_get_text(status, "type"), "DIRECTORY") == 0;
}

static BlobInfo describe(const json_t *status)
{
    gint64 changed_ms = json_get_integer(status, "modificationTime");
    BlobInfo info = {.size = json_get_integer(status, "length"), .changed = changed_ms / 1000};
    g_snprintf(info.version, sizeof info.version,
               "%" G_GINT64_FORMAT "-%" G_GINT64_FORMAT "-%" G_GINT64_FORMAT,
               json_get_integer(status, "fileId"), info.size, changed_ms);
    return info;
}

static bool hdfs_list(Blobs *blobs, const Call *call, BlobListing *listing, GPtrArray *entries,
                      GError **error)
{
    g_autofree char *after = g_strdup("");
    for (;;) {
        g_autofree char *operation =
            g_strconcat("LISTSTATUS_BATCH", *after ? "&startAfter=" : "", after, NULL);
        g_autoptr(GError) why = NULL;
        g_autoptr(json_t) page =
            ask((Hdfs *)blobs, call, "GET", listing->folder, operation, "DirectoryListing", &why);
        if (!page)
            return error_is(why, ENOENT) || error_fail(error, error_errno(why), "%s", why->message);
        const json_t *statuses = json_object_get(json_object_get(page, "partialListing"), "FileStatuses");
        const char *name = NULL;
        size_t index;
        const json_t *status;
        json_array_foreach (json_object_get(statuses, "FileStatus"), index, status) {
            name = json_get_text(status, "pathSuffix");
            if (!name || !*name)
                return error_fail(error, ENOTDIR, "it is a file, not a folder");
            if (blob_listing_wants(listing, name))
                blob_listing_add(entries, name, is_folder(status))->info =
                    is_folder(status) ? (BlobInfo){0} : describe(status);
        }
        if (!name || json_get_integer(page, "remainingEntries") == 0)
            return true;
        g_free(after);
        after = g_uri_escape_string(name, NULL, FALSE);
    }
}

static bool hdfs_stat(Blobs *blobs, const Call *call, const char *key, BlobInfo *info, GError **error)
{
    g_autoptr(json_t) status = ask((Hdfs *)blobs, call, "GET", key, "GETFILESTATUS", "FileStatus", error);
    if (!status)
        return false;
    *info = describe(status);
    return !is_folder(status) || error_fail(error, EISDIR, "it is not a plain file");
}

typedef struct Stream {
    BlobRead *read;
    gint64 left;
} Stream;

static bool pass_on(const void *bytes, size_t length, void *data, GError **error)
{
    Stream *stream = data;
    stream->left -= (gint64)length;
    return stream->read->sink(bytes, length, stream->read->data, error);
}

static bool hdfs_read(Blobs *blobs, const Call *call, BlobRead *read, GError **error)
{
    if (!hdfs_stat(blobs, call, read->key, &read->info, error))
        return false;
    Stream stream = {read, MIN(read->info.size - read->offset, read->length ? read->length : G_MAXINT64)};
    if (stream.left <= 0)
        return true;
    g_autofree char *operation = g_strdup_printf("OPEN&offset=%" G_GINT64_FORMAT "&length=%" G_GINT64_FORMAT,
                                                 read->offset, stream.left);
    g_autoptr(HttpResponse) response =
        perform((Hdfs *)blobs, call, read->key, operation, (HttpRequest){.sink = {pass_on, &stream}}, error);
    if (!response)
        return false;
    BlobInfo after = {0};
    g_autoptr(GError) why = NULL;
    if (!hdfs_stat(blobs, call, read->key, &after, &why) && !error_is(why, ENOENT))
        return error_fail(error, error_errno(why), "%s", why->message);
    if (!g_str_equal(after.version, read->info.version))
        return error_fail(error, ESTALE, "it changed while it was read");
    return stream.left == 0 || error_fail(error, EIO, "the DataNode did not send all of it");
}

static bool hdfs_remove(Blobs *blobs, const Call *call, const char *key, GError **error)
{
    g_autoptr(json_t) existed = ask((Hdfs *)blobs, call, "DELETE", key, "DELETE", "boolean", error);
    return existed != NULL;
}

static bool hdfs_write(BlobWriter *base, GError **error)
{
    HdfsWriter *writer = (HdfsWriter *)base;
    if (!writer->spooled && (writer->spool = files_temporary(error)) < 0)
        return false;
    writer->spooled = true;
    return files_write_at(writer->spool, base->piece->str, base->piece->len, (off_t)base->pieces * PIECE_SIZE,
                          error);
}

static bool read_spool(void *buffer, size_t length, size_t offset, void *data, GError **error)
{
    return files_read_at(((HdfsWriter *)data)->spool, buffer, length, (off_t)offset, error);
}

static bool hdfs_commit(BlobWriter *base, GError **error)
{
    HdfsWriter *writer = (HdfsWriter *)base;
    const Hdfs *hdfs = (Hdfs *)base->blobs;
    if (!hdfs_write(base, error))
        return false;
    const char *slash = strrchr(base->key, '/');
    g_autofree char *unique = g_uuid_string_random();
    writer->temporary =
        g_strdup_printf("%.*s.catalogfs-%s.tmp", slash ? (int)(slash + 1 - base->key) : 0, base->key, unique);
    HttpRequest upload = {
        .method = "PUT",
        .headers = (const char *const[]){"Content-Type: application/octet-stream", NULL},
        .body = {.length = base->pieces * PIECE_SIZE + base->piece->len, .read = read_spool, .data = writer}};
    g_autoptr(HttpResponse) created = perform(hdfs, base->call, writer->temporary, "CREATE", upload, error);
    if (!created || !blob_writer_check(base, error))
        return false;

    bool replace = !base->expected || *base->expected;
    g_autofree char *target = escape_path(hdfs, base->key);
    g_autofree char *operation =
        g_strconcat("RENAME&destination=", target, "&renameoptions=", replace ? "OVERWRITE" : "NONE", NULL);
    g_autoptr(HttpResponse) renamed =
        perform(hdfs, base->call, writer->temporary, operation, (HttpRequest){.method = "PUT"}, error);
    if (renamed && strstr(renamed->body->str, "false"))
        return error_fail(error, EIO,
                          "the server cannot rename a file onto another (use the NameNode's WebHDFS)");
    if (renamed)
        g_clear_pointer(&writer->temporary, g_free);
    return renamed != NULL;
}

static void hdfs_release(BlobWriter *base)
{
    HdfsWriter *writer = (HdfsWriter *)base;
    if (writer->spooled)
        files_close(writer->spool);
    if (writer->temporary)
        hdfs_remove(base->blobs, &(Call){.timeout_ms = CLEANUP_TIMEOUT_MS}, writer->temporary, NULL);
    g_free(writer->temporary);
}

static void hdfs_free(Blobs *blobs)
{
    Hdfs *hdfs = (Hdfs *)blobs;
    http_free(hdfs->http);
    g_free(hdfs->server);
    g_free(hdfs->root);
    g_free(hdfs->user);
    g_free(hdfs);
}

/* An hdfs: location names the NameNode's own protocol, whose port is not that of WebHDFS. */
static char *find_server(const char *scheme, const char *authority, const Options *options, GError **error)
{
    bool native = g_str_equal(scheme, "hdfs");
    bool secure = g_str_equal(scheme, "swebhdfs");
    const char *named = native ? options_text(options, "webhdfs", NULL) : NULL;
    g_autofree char *url =
        named ? g_strdup(named) : g_strconcat(secure ? "https://" : "http://", authority, NULL);
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
    if (!uri || !g_str_has_prefix(g_uri_get_scheme(uri), "http") || !g_uri_get_host(uri) ||
        !*g_uri_get_host(uri) || g_uri_get_userinfo(uri)) {
        error_set(error, EINVAL,
                  "no NameNode is named (give its web address as -o webhdfs=http://HOST:9870)");
        return NULL;
    }
    int port = g_uri_get_port(uri);
    if (!named && (native || port < 0))
        port = secure ? 9871 : 9870;
    const char *path = g_uri_get_path(uri);
    return g_uri_join(G_URI_FLAGS_NONE, g_uri_get_scheme(uri), NULL, g_uri_get_host(uri), port,
                      g_str_equal(path, "/") ? "" : path, NULL, NULL);
}

Blobs *blob_hdfs_open(const char *scheme, const char *authority, const char *path, const Options *options,
                      GError **error)
{
    static const BlobOps ops = {
        .list = hdfs_list,
        .stat = hdfs_stat,
        .read = hdfs_read,
        .remove = hdfs_remove,
        .free = hdfs_free,
        .writer_size = sizeof(HdfsWriter),
        .piece_size = PIECE_SIZE,
        .write = hdfs_write,
        .commit = hdfs_commit,
        .release = hdfs_release,
    };
    char *server = find_server(scheme, authority, options, error);
    if (!server)
        return NULL;
    bool kerberos = options_flag(options, "hdfs_kerberos");
    const char *usual = g_getenv("HADOOP_USER_NAME");
    g_autofree char *user = g_uri_escape_string(
        options_text(options, "hdfs_user", usual ? usual : g_get_user_name()), NULL, FALSE);
    Hdfs *hdfs = g_new(Hdfs, 1);
    *hdfs = (Hdfs){.base.ops = &ops,
                   .http = http_new(&(HttpSettings){.negotiate = kerberos}),
                   .server = server,
                   .root = g_strconcat("/", path, NULL),
                   .user = kerberos ? g_strdup("") : g_strconcat("&user.name=", user, NULL)};
    return &hdfs->base;
}
