/* What the reading and the writing half of blobs on S3 share. */
#pragma once

#include "backends/wire/aws.h"
#include "backends/wire/blob_kind.h"

/* Sends a request about `key`, or about the bucket if that is NULL. It fills in the request's address. */
HttpResponse *s3_send(Blobs *blobs, const Call *call, const char *key, AwsRequest request, GError **error);

typedef struct S3Writer {
    BlobWriter base;
    char *token;       /* stored with the file, to recognise our own write when its reply was lost */
    char *upload;      /* the id of a multipart upload that is open */
    GString *manifest; /* its parts, as XML */
} S3Writer;

/* S3 wants parts of at least 5 MiB, and at most 10,000 of them. */
enum { S3_PIECE_SIZE = 6 << 20, S3_PIECE_LIMIT = 10000 };

bool s3_write(BlobWriter *base, GError **error);
bool s3_commit(BlobWriter *base, GError **error);
void s3_release(BlobWriter *base);
