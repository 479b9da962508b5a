#include "backends/wire/blob_kind.h"

#include <string.h>

static Blobs *open_kind(const char *scheme, const char *authority, const char *path, const Options *options,
                        GError **error)
{
    if (g_strv_contains((const char *const[]){"s3", "s3a", "s3n", NULL}, scheme))
        return blob_s3_open(authority, path, options, error);
    if (!*scheme || g_str_equal(scheme, "file"))
        return blob_folder_open(authority, path, error);
    if (g_strv_contains((const char *const[]){"hdfs", "webhdfs", "swebhdfs", NULL}, scheme))
        return blob_hdfs_open(scheme, authority, path, options, error);
    error_set(error, ENOTSUP, "only local folders, S3 and HDFS can be reached, not %s:", scheme);
    return NULL;
}

Blobs *blobs_open(const char *location, const Options *options, GError **error)
{
    const char *scheme = g_uri_peek_scheme(location);
    const char *rest = scheme ? location + strlen(scheme) + 1 : location;
    if (*rest != '/') {
        error_set(error, EINVAL, "'%s' is neither an absolute path nor a URL", location);
        return NULL;
    }
    g_autofree char *whole = g_strconcat(location, g_str_has_suffix(location, "/") ? "" : "/", NULL);
    const char *path = whole + (rest - location);
    g_autofree char *authority = NULL;
    if (scheme && g_str_has_prefix(path, "//")) {
        authority = g_strndup(path + 2, strcspn(path + 2, "/"));
        path += 2 + strlen(authority);
    }
    Blobs *blobs =
        open_kind(scheme ? scheme : "", authority ? authority : "", path + strspn(path, "/"), options, error);
    if (blobs)
        blobs->location = g_steal_pointer(&whole);
    return blobs;
}

void blobs_free(Blobs *blobs)
{
    if (!blobs)
        return;
    g_free(blobs->location);
    blobs->ops->free(blobs);
}

char *blobs_locate(const Blobs *blobs, const char *key)
{
    g_autofree char *whole = g_strconcat(blobs->location, key, NULL);
    return g_utf8_make_valid(whole, -1);
}

static bool failed(const Blobs *blobs, const char *verb, const char *key, GError **error)
{
    g_autofree char *where = blobs_locate(blobs, key);
    return error_prefix(error, "cannot %s %s: ", verb, where);
}

/* Keys are made from users' names, and none may lead out of the root. */
static bool check_key(const Call *call, const char *key, GError **error)
{
    for (const char *part = key; *part;) {
        size_t length = strcspn(part, "/");
        if (length <= 2 && strspn(part, ".") >= length)
            return error_fail(error, EINVAL, "a part of the path is empty, '.' or '..'");
        part += length + (part[length] == '/');
    }
    return call_check(call, error);
}

bool blob_listing_wants(BlobListing *listing, const char *name)
{
    if (!*name || (listing->prefix && !g_str_has_prefix(name, listing->prefix)))
        return false;
    if (!listing->skip || !g_str_has_prefix(name, listing->skip))
        return true;
    listing->skipped = true;
    return false;
}

BlobEntry *blob_listing_add(GPtrArray *entries, const char *name, bool is_folder)
{
    size_t size = strlen(name) + 1;
    BlobEntry *entry = g_malloc0(sizeof *entry + size);
    entry->is_folder = is_folder;
    memcpy(entry->name, name, size);
    g_ptr_array_add(entries, entry);
    return entry;
}

static int compare_entries(const void *left, const void *right)
{
    return strcmp((*(BlobEntry *const *)left)->name, (*(BlobEntry *const *)right)->name);
}

GPtrArray *blobs_list(Blobs *blobs, const Call *call, BlobListing *listing, GError **error)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);
    listing->skipped = false;
    if (!check_key(call, listing->folder, error) || !blobs->ops->list(blobs, call, listing, entries, error)) {
        failed(blobs, "list", listing->folder, error);
        return NULL;
    }
    g_ptr_array_sort(entries, compare_entries);
    return g_steal_pointer(&entries);
}

bool blobs_stat(Blobs *blobs, const Call *call, const char *key, BlobInfo *info, GError **error)
{
    return (check_key(call, key, error) && blobs->ops->stat(blobs, call, key, info, error)) ||
           failed(blobs, "read", key, error);
}

bool blobs_read(Blobs *blobs, const Call *call, BlobRead *read, GError **error)
{
    return (check_key(call, read->key, error) && blobs->ops->read(blobs, call, read, error)) ||
           failed(blobs, "read", read->key, error);
}

typedef struct Whole {
    GString *bytes;
    size_t limit;
} Whole;

static bool collect(const char *bytes, size_t length, void *data, GError **error)
{
    Whole *whole = data;
    if (length > whole->limit - whole->bytes->len)
        return error_fail(error, EFBIG, "it is larger than %zu bytes", whole->limit);
    g_string_append_len(whole->bytes, bytes, (gssize)length);
    return true;
}

GString *blobs_get(Blobs *blobs, const Call *call, const char *key, size_t limit, BlobInfo *info,
                   GError **error)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    Whole whole = {.bytes = bytes, .limit = limit};
    BlobRead read = {.key = key, .sink = collect, .data = &whole};
    if (!blobs_read(blobs, call, &read, error))
        return NULL;
    if (info)
        *info = read.info;
    return g_steal_pointer(&bytes);
}

BlobWriter *blobs_create(Blobs *blobs, const Call *call, const char *key, const char *expected,
                         GError **error)
{
    if (!check_key(call, key, error)) {
        failed(blobs, "write", key, error);
        return NULL;
    }
    BlobWriter *writer = g_malloc0(blobs->ops->writer_size);
    *writer = (BlobWriter){.blobs = blobs,
                           .call = call,
                           .key = g_strdup(key),
                           .expected = g_strdup(expected),
                           .piece = g_string_new(NULL)};
    return writer;
}

bool blob_writer_write(BlobWriter *writer, const void *bytes, size_t length, GError **error)
{
    const BlobOps *ops = writer->blobs->ops;
    for (const char *at = bytes; length > 0;) {
        if (writer->piece->len == ops->piece_size) {
            if (!call_check(writer->call, error) || !ops->write(writer, error))
                return failed(writer->blobs, "write", writer->key, error);
            writer->pieces++;
            g_string_truncate(writer->piece, 0);
        }
        size_t taken = MIN(length, ops->piece_size - writer->piece->len);
        g_string_append_len(writer->piece, at, (gssize)taken);
        at += taken;
        length -= taken;
    }
    return true;
}

bool blob_writer_commit(BlobWriter *writer, GError **error)
{
    return (call_check(writer->call, error) && writer->blobs->ops->commit(writer, error)) ||
           failed(writer->blobs, "write", writer->key, error);
}

bool blob_writer_expect(const BlobWriter *writer, const char *found, GError **error)
{
    if (!writer->expected || g_str_equal(writer->expected, found))
        return true;
    if (!*writer->expected)
        return error_fail(error, EEXIST, "it already exists");
    return error_fail(error, ESTALE, "someone else has changed it since it was read");
}

bool blob_writer_check(const BlobWriter *writer, GError **error)
{
    BlobInfo found = {0};
    g_autoptr(GError) why = NULL;
    if (writer->expected &&
        !writer->blobs->ops->stat(writer->blobs, writer->call, writer->key, &found, &why) &&
        !error_is(why, ENOENT))
        return error_fail(error, error_errno(why), "%s", why->message);
    return blob_writer_expect(writer, found.version, error);
}

void blob_writer_free(BlobWriter *writer)
{
    if (!writer)
        return;
    writer->blobs->ops->release(writer);
    g_string_free(writer->piece, TRUE);
    g_free(writer->key);
    g_free(writer->expected);
    g_free(writer);
}

bool blobs_put(Blobs *blobs, const Call *call, const char *key, const void *bytes, size_t length,
               const char *expected, GError **error)
{
    g_autoptr(BlobWriter) writer = blobs_create(blobs, call, key, expected, error);
    return writer && blob_writer_write(writer, bytes, length, error) && blob_writer_commit(writer, error);
}

bool blobs_remove(Blobs *blobs, const Call *call, const char *key, GError **error)
{
    return (check_key(call, key, error) && blobs->ops->remove(blobs, call, key, error)) ||
           failed(blobs, "remove", key, error);
}
