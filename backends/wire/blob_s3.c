#include "backends/wire/blob_s3.h"

#include <curl/curl.h>
#include <string.h>

/* A read starts with one buffered range, whose reply tells the version that the streamed rest must match. */
enum { FIRST_RANGE = 2 << 20 };

typedef struct S3 {
    Blobs base;
    char *bucket;
    char *prefix;
    Options *options;
    Aws *first;
    Aws *moved; /* atomic: the client for the bucket's region, once a reply has named another one */
} S3;

static HttpResponse *send_with(const S3 *s3, Aws *aws, const Call *call, const char *key, AwsRequest request,
                               GError **error)
{
    /* AWS's certificate covers one label before the endpoint, and other servers seldom have such names. */
    bool hosted = !aws_endpoint_is_custom(aws) &&
                  !s3->bucket[strspn(s3->bucket, "abcdefghijklmnopqrstuvwxyz0123456789-")];
    g_autofree char *path = g_strconcat("/", hosted ? "" : s3->bucket, hosted || !key ? "" : "/",
                                        key ? s3->prefix : "", key, NULL);
    request.subdomain = hosted ? s3->bucket : NULL;
    request.path = path;
    return aws_send(aws, call, &request, error);
}

HttpResponse *s3_send(Blobs *blobs, const Call *call, const char *key, AwsRequest request, GError **error)
{
    S3 *s3 = (S3 *)blobs;
    Aws *moved = g_atomic_pointer_get(&s3->moved);
    g_autoptr(HttpResponse) response = send_with(s3, moved ? moved : s3->first, call, key, request, error);
    const char *region = response && !moved && (response->status == 301 || response->status == 400)
                             ? http_header(response, "x-amz-bucket-region")
                             : NULL;
    if (!region || g_str_equal(region, aws_region(s3->first)))
        return g_steal_pointer(&response);
    g_autoptr(Options) options = options_copy(s3->options);
    options_add(options, "region", region);
    if (!(moved = aws_new("s3", options, NULL, error)))
        return NULL;
    if (!g_atomic_pointer_compare_and_exchange(&s3->moved, NULL, moved))
        aws_free(moved);
    return s3_send(blobs, call, key, request, error);
}

static bool s3_fail(const HttpResponse *response, GError **error)
{
    g_autofree char *code = aws_error_code(response);
    return aws_fail(response, g_str_equal(code, "NoSuchKey") ? ENOENT : EIO, error);
}

/* Called as each element ends, with the name of its parent ("" for the root) and its text. */
typedef void (*S3Visit)(const char *parent, const char *element, const char *text, void *data);

typedef struct Xml {
    GString *text;
    S3Visit visit;
    void *data;
} Xml;

static void xml_start(GMarkupParseContext *context, const char *element, const char **names,
                      const char **values, void *data, GError **error)
{
    (void)context, (void)element, (void)names, (void)values, (void)error;
    g_string_truncate(((Xml *)data)->text, 0);
}

static void xml_text(GMarkupParseContext *context, const char *text, gsize length, void *data, GError **error)
{
    (void)context, (void)error;
    g_string_append_len(((Xml *)data)->text, text, (gssize)length);
}

static void xml_end(GMarkupParseContext *context, const char *element, void *data, GError **error)
{
    (void)error;
    const Xml *xml = data;
    const GSList *parent = g_markup_parse_context_get_element_stack(context)->next;
    xml->visit(parent ? parent->data : "", element, xml->text->str, xml->data);
}

static bool s3_parse(const HttpResponse *response, S3Visit visit, void *data, GError **error)
{
    static const GMarkupParser parser = {
        .start_element = xml_start, .end_element = xml_end, .text = xml_text};
    g_autoptr(GString) text = g_string_new(NULL);
    Xml xml = {.text = text, .visit = visit, .data = data};
    g_autoptr(GMarkupParseContext) context = g_markup_parse_context_new(&parser, 0, &xml, NULL);
    return (g_markup_parse_context_parse(context, response->body->str, (gssize)response->body->len, NULL) &&
            g_markup_parse_context_end_parse(context, NULL)) ||
           error_fail(error, EIO, "the reply is not S3's XML (check the endpoint)");
}

typedef struct Page {
    BlobListing *listing;
    GPtrArray *entries;
    const char *folder; /* as a whole key */
    bool understood;
    bool truncated;
    char *token;
    char *key;
    BlobInfo info;
    bool ends_skipped; /* the last file was one to skip */
} Page;

static void add_entry(Page *page, bool is_folder)
{
    if (!page->key || !g_str_has_prefix(page->key, page->folder))
        return;
    char *name = page->key + strlen(page->folder);
    name[strcspn(name, "/")] = '\0';
    bool wanted = blob_listing_wants(page->listing, name);
    if (wanted)
        blob_listing_add(page->entries, name, is_folder)->info = is_folder ? (BlobInfo){0} : page->info;
    if (!is_folder)
        page->ends_skipped = *name && !wanted;
}

static void visit_page(const char *parent, const char *element, const char *text, void *data)
{
    Page *page = data;
    bool in_file = g_str_equal(parent, "Contents");
    if (g_str_equal(element, in_file ? "Key" : "Prefix")) {
        g_autofree char *spaced = g_strdelimit(g_strdup(text), "+", ' ');
        g_free(page->key);
        page->key = g_uri_unescape_string(spaced, NULL);
    } else if (in_file && g_str_equal(element, "Size")) {
        page->info.size = g_ascii_strtoll(text, NULL, 10);
    } else if (in_file && g_str_equal(element, "ETag")) {
        g_strlcpy(page->info.version, text, sizeof page->info.version);
    } else if (in_file && page->listing->detailed && g_str_equal(element, "LastModified")) {
        g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, NULL);
        page->info.changed = time ? g_date_time_to_unix(time) : 0;
    } else if (g_str_equal(element, "Contents") || g_str_equal(element, "CommonPrefixes")) {
        add_entry(page, g_str_equal(element, "CommonPrefixes"));
    } else if (g_str_equal(element, "IsTruncated")) {
        page->truncated = g_str_equal(text, "true");
    } else if (g_str_equal(element, "NextContinuationToken")) {
        g_free(page->token);
        page->token = g_strdup(text);
    } else if (g_str_equal(element, "ListBucketResult")) {
        page->understood = true;
    }
}

static bool s3_list(Blobs *blobs, const Call *call, BlobListing *listing, GPtrArray *entries, GError **error)
{
    g_autofree char *folder = g_strconcat(((S3 *)blobs)->prefix, listing->folder, NULL);
    g_autofree char *prefix = g_strconcat(folder, listing->prefix, NULL);
    g_autofree char *past_skipped = g_strconcat(folder, listing->skip, "\U0010FFFF", NULL);
    const char *resume = NULL;
    g_autofree char *position = NULL;
    for (bool jumped = false;;) {
        const char *size = listing->skip && !resume ? "8" : "1000";
        const char *query[] = {"list-type", "2",        "delimiter", "/",    "encoding-type", "url", "prefix",
                               prefix,      "max-keys", size,        resume, position,        NULL};
        g_autoptr(HttpResponse) response = s3_send(blobs, call, NULL, (AwsRequest){.query = query}, error);
        if (!response)
            return false;
        if (!http_succeeded(response))
            return aws_fail(response, EIO, error);
        Page page = {.listing = listing, .entries = entries, .folder = folder};
        guint before = entries->len;
        bool parsed = s3_parse(response, visit_page, &page, error);
        g_free(page.key);
        g_free(position);
        position = page.token;
        if (!parsed)
            return false;
        if (!page.understood || (page.truncated && !position))
            return error_fail(error, EIO, "the reply is not a listing of S3 (check the endpoint)");
        if (!page.truncated)
            return true;
        resume = "continuation-token";
        /* A page of nothing but skipped names lies inside their run. */
        if (page.ends_skipped && entries->len == before && !jumped) {
            jumped = true;
            resume = "start-after";
            g_free(position);
            position = g_strdup(past_skipped);
        }
    }
}

static bool describe(const HttpResponse *response, BlobInfo *info, GError **error)
{
    const char *range = http_header(response, "content-range");
    const char *size =
        range && strchr(range, '/') ? strchr(range, '/') + 1 : http_header(response, "content-length");
    const char *changed = http_header(response, "last-modified");
    const char *version = http_header(response, "etag");
    if (!size || !version || !*version)
        return error_fail(error, EIO, "the reply lacks a size or an ETag (check the endpoint)");
    *info = (BlobInfo){.size = g_ascii_strtoll(size, NULL, 10),
                       .changed = changed ? MAX(curl_getdate(changed, NULL), 0) : 0};
    g_strlcpy(info->version, version, sizeof info->version);
    return true;
}

static bool s3_stat(Blobs *blobs, const Call *call, const char *key, BlobInfo *info, GError **error)
{
    g_autoptr(HttpResponse) response = s3_send(blobs, call, key, (AwsRequest){.method = "HEAD"}, error);
    if (!response)
        return false;
    return http_succeeded(response) ? describe(response, info, error)
                                    : aws_fail(response, response->status == 404 ? ENOENT : EIO, error);
}

typedef struct Stream {
    BlobRead *read;
    gint64 at;
    bool refused; /* by the caller's sink */
} Stream;

static bool pass_on(const void *bytes, size_t length, void *data, GError **error)
{
    Stream *stream = data;
    stream->at += (gint64)length;
    stream->refused = !stream->read->sink(bytes, length, stream->read->data, error);
    return !stream->refused;
}

static char *range_header(gint64 start, gint64 end)
{
    return g_strdup_printf("Range: bytes=%" G_GINT64_FORMAT "-%" G_GINT64_FORMAT, start, end - 1);
}

/* Goes on after a broken connection for as long as each try brings bytes. */
static bool stream_rest(Blobs *blobs, const Call *call, Stream *stream, gint64 end, GError **error)
{
    g_autofree char *match = g_strconcat("If-Match: ", stream->read->info.version, NULL);
    while (stream->at < end) {
        gint64 start = stream->at;
        g_autofree char *range = range_header(start, end);
        AwsRequest request = {.headers = (const char *const[]){range, match, NULL},
                              .sink = {pass_on, stream}};
        g_autoptr(GError) why = NULL;
        g_autoptr(HttpResponse) response = s3_send(blobs, call, stream->read->key, request, &why);
        if (!response && (stream->refused || stream->at == start || !http_is_disconnect(why))) {
            g_propagate_error(error, g_steal_pointer(&why));
            return false;
        }
        if (response && (response->status == 412 || response->status == 404))
            return error_fail(error, ESTALE, "it changed while it was read");
        if (response && (response->status != 206 || stream->at == start))
            return aws_fail(response, EIO, error);
    }
    return true;
}

static bool s3_read(Blobs *blobs, const Call *call, BlobRead *read, GError **error)
{
    gint64 end = read->length ? read->offset + read->length : G_MAXINT64;
    g_autofree char *range = range_header(read->offset, MIN(end, read->offset + FIRST_RANGE));
    AwsRequest request = {.headers = (const char *const[]){range, NULL}};
    g_autoptr(HttpResponse) response = s3_send(blobs, call, read->key, request, error);
    if (!response)
        return false;
    if (response->status == 416)
        return s3_stat(blobs, call, read->key, &read->info, error) &&
               (read->info.size <= read->offset || error_fail(error, ESTALE, "it changed while it was read"));
    if (!http_succeeded(response))
        return s3_fail(response, error);
    if (!describe(response, &read->info, error))
        return false;
    /* A server may answer a range with the whole file. */
    gint64 size = (gint64)response->body->len;
    gint64 skipped = response->status == 206 ? 0 : MIN(read->offset, size);
    size_t length = (size_t)MIN(size - skipped, end - read->offset);
    Stream stream = {.read = read, .at = read->offset};
    return (length == 0 || pass_on(response->body->str + skipped, length, &stream, error)) &&
           stream_rest(blobs, call, &stream, MIN(end, read->info.size), error);
}

static bool s3_remove(Blobs *blobs, const Call *call, const char *key, GError **error)
{
    g_autoptr(HttpResponse) response = s3_send(blobs, call, key, (AwsRequest){.method = "DELETE"}, error);
    return response && (http_succeeded(response) || aws_fail(response, EIO, error));
}

static void s3_free(Blobs *blobs)
{
    S3 *s3 = (S3 *)blobs;
    aws_free(s3->first);
    aws_free(s3->moved);
    options_free(s3->options);
    g_free(s3->bucket);
    g_free(s3->prefix);
    g_free(s3);
}

Blobs *blob_s3_open(const char *bucket, const char *path, const Options *options, GError **error)
{
    static const BlobOps ops = {
        .list = s3_list,
        .stat = s3_stat,
        .read = s3_read,
        .remove = s3_remove,
        .free = s3_free,
        .writer_size = sizeof(S3Writer),
        .piece_size = S3_PIECE_SIZE,
        .write = s3_write,
        .commit = s3_commit,
        .release = s3_release,
    };
    if (!g_regex_match_simple("^[A-Za-z0-9][A-Za-z0-9._-]*$", bucket, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY,
                              0)) {
        error_set(error, EINVAL, "an S3 location is s3://BUCKET/PREFIX, with no credentials, host or port");
        return NULL;
    }
    Aws *aws = aws_new("s3", options, "us-east-1", error);
    if (!aws)
        return NULL;
    S3 *s3 = g_new(S3, 1);
    *s3 = (S3){.base.ops = &ops,
               .bucket = g_strdup(bucket),
               .prefix = g_strdup(path),
               .options = options_copy(options),
               .first = aws};
    return &s3->base;
}
