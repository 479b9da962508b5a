/* Writes to S3: one PUT, or a multipart upload past one piece. Both end in a conditional request. */
#include "backends/wire/aws_reply.h"
#include "backends/wire/blob_s3.h"

#define TOKEN_HEADER "x-amz-meta-catalogfs-write"

enum { ABORT_TIMEOUT_MS = 2000, CONFLICT_TRIES = 5 };

static HttpResponse *send_for(const S3Writer *writer, AwsRequest request, GError **error)
{
    return s3_send(writer->base.blobs, writer->base.call, writer->base.key, request, error);
}

static HttpBody body_of(const GString *bytes)
{
    return (HttpBody){.length = bytes->len, .bytes = bytes->str};
}

static char *new_token_header(S3Writer *writer)
{
    writer->token = g_uuid_string_random();
    return g_strconcat(TOKEN_HEADER ": ", writer->token, NULL);
}

static bool start_upload(S3Writer *writer, GError **error)
{
    g_autofree char *token = new_token_header(writer);
    AwsRequest request = {.method = "POST",
                          .query = (const char *const[]){"uploads", "", NULL},
                          .headers =
                              (const char *const[]){token, "Content-Type: application/octet-stream", NULL}};
    g_autoptr(HttpResponse) response = send_for(writer, request, error);
    if (!response)
        return false;
    writer->manifest = g_string_new("<CompleteMultipartUpload>");
    writer->upload = http_succeeded(response) ? aws_reply_element(response, "UploadId") : NULL;
    return writer->upload || aws_fail(response, EIO, error);
}

bool s3_write(BlobWriter *base, GError **error)
{
    S3Writer *writer = (S3Writer *)base;
    if (base->pieces == S3_PIECE_LIMIT)
        return error_fail(error, EFBIG, "a file on S3 may have at most %d parts of %d MB", S3_PIECE_LIMIT,
                          S3_PIECE_SIZE >> 20);
    if (!writer->upload && !start_upload(writer, error))
        return false;
    g_autofree char *number = g_strdup_printf("%zu", base->pieces + 1);
    AwsRequest request = {.method = "PUT",
                          .query =
                              (const char *const[]){"partNumber", number, "uploadId", writer->upload, NULL},
                          .body = body_of(base->piece)};
    g_autoptr(HttpResponse) response = send_for(writer, request, error);
    if (!response)
        return false;
    const char *tag = http_header(response, "etag");
    if (!http_succeeded(response) || !tag)
        return aws_fail(response, EIO, error);
    g_autofree char *part =
        g_markup_printf_escaped("<Part><PartNumber>%s</PartNumber><ETag>%s</ETag></Part>", number, tag);
    g_string_append(writer->manifest, part);
    return true;
}

static bool is_in_place(const S3Writer *writer)
{
    g_autoptr(HttpResponse) response = send_for(writer, (AwsRequest){.method = "HEAD"}, NULL);
    return response && g_strcmp0(http_header(response, TOKEN_HEADER), writer->token) == 0;
}

static bool finish(S3Writer *writer, AwsRequest request, GError **error)
{
    bool repeated = false;
    request.repeated = &repeated;
    for (int attempt = 0;; attempt++) {
        g_autoptr(HttpResponse) response = send_for(writer, request, error);
        if (!response)
            return false;
        /* The reply to a completion starts with 200 before its outcome is known. */
        g_autofree char *tag = writer->upload ? aws_reply_element(response, "ETag") : NULL;
        if ((http_succeeded(response) && (tag || !writer->upload)) || (repeated && is_in_place(writer)))
            return true;
        g_autofree char *code = aws_error_code(response);
        bool conflict = g_str_equal(code, "ConditionalRequestConflict");
        if (attempt < CONFLICT_TRIES &&
            (writer->upload ? http_succeeded(response) && aws_code_is_passing(code) : conflict)) {
            repeated = true;
            if (!aws_back_off(writer->base.call, attempt, error))
                return false;
            continue;
        }
        if (writer->base.expected &&
            (conflict || g_str_equal(code, "PreconditionFailed") || g_str_equal(code, "NoSuchKey")))
            return blob_writer_expect(&writer->base, "another version", error);
        return aws_fail(response, EIO, error);
    }
}

bool s3_commit(BlobWriter *base, GError **error)
{
    S3Writer *writer = (S3Writer *)base;
    g_autofree char *condition = !base->expected   ? NULL
                                 : *base->expected ? g_strconcat("If-Match: ", base->expected, NULL)
                                                   : g_strdup("If-None-Match: *");
    /* MinIO takes If-Match as met when the file has gone. */
    if (base->expected && *base->expected && !blob_writer_check(base, error))
        return false;
    if (!writer->upload) {
        g_autofree char *token = new_token_header(writer);
        const char *headers[] = {token, "Content-Type: application/octet-stream", condition, NULL};
        return finish(writer, (AwsRequest){.method = "PUT", .headers = headers, .body = body_of(base->piece)},
                      error);
    }
    if (!s3_write(base, error))
        return false;
    AwsRequest request = {.method = "POST",
                          .query = (const char *const[]){"uploadId", writer->upload, NULL},
                          .headers = (const char *const[]){"Content-Type: application/xml", condition, NULL},
                          .body = body_of(g_string_append(writer->manifest, "</CompleteMultipartUpload>"))};
    if (!finish(writer, request, error))
        return false;
    g_clear_pointer(&writer->upload, g_free);
    return true;
}

void s3_release(BlobWriter *base)
{
    S3Writer *writer = (S3Writer *)base;
    if (writer->upload) {
        /* Parts that stay are billed, so this goes ahead even for a caller that has gone away. */
        Call brief = {.timeout_ms = ABORT_TIMEOUT_MS};
        AwsRequest request = {.method = "DELETE",
                              .query = (const char *const[]){"uploadId", writer->upload, NULL}};
        http_response_free(s3_send(base->blobs, &brief, base->key, request, NULL));
    }
    if (writer->manifest)
        g_string_free(writer->manifest, TRUE);
    g_free(writer->upload);
    g_free(writer->token);
}
