/* What each kind of blob store implements. blob.h has the rules; blob.c checks keys, sorts listings, buffers
 * writes and puts the file's name before each message. */
#pragma once

#include "backends/wire/blob.h"

typedef struct BlobOps {
    /* Gives each name to blob_listing_add, in any order. */
    bool (*list)(Blobs *blobs, const Call *call, BlobListing *listing, GPtrArray *entries, GError **error);
    bool (*stat)(Blobs *blobs, const Call *call, const char *key, BlobInfo *info, GError **error);
    bool (*read)(Blobs *blobs, const Call *call, BlobRead *read, GError **error);
    bool (*remove)(Blobs *blobs, const Call *call, const char *key, GError **error);
    void (*free)(Blobs *blobs);

    /* A kind's writer has this size, starts with a BlobWriter and begins as zeros. */
    size_t writer_size;
    size_t piece_size;
    /* Stores `piece`, which has `piece_size` bytes. */
    bool (*write)(BlobWriter *writer, GError **error);
    /* Stores `piece`, which may be empty, and puts the file in place. */
    bool (*commit)(BlobWriter *writer, GError **error);
    /* Removes what an unfinished writer has stored, and frees what the kind keeps in it. */
    void (*release)(BlobWriter *writer);
} BlobOps;

struct Blobs {
    const BlobOps *ops;
    char *location; /* ends in "/" */
};

struct BlobWriter {
    Blobs *blobs;
    const Call *call;
    char *key;
    char *expected;
    GString *piece;
    size_t pieces; /* how many were stored before `piece` */
};

/* Whether a listing asks for this name. */
bool blob_listing_wants(BlobListing *listing, const char *name);

BlobEntry *blob_listing_add(GPtrArray *entries, const char *name, bool is_folder);

/* Fails unless `found`, the version there now or BLOB_ABSENT, is what the writer expects. */
bool blob_writer_expect(const BlobWriter *writer, const char *found, GError **error);

/* The same after asking the store what is there. */
bool blob_writer_check(const BlobWriter *writer, GError **error);

/* `authority` is what follows "//", and `path` is empty or ends in "/", with none in front. */
Blobs *blob_folder_open(const char *authority, const char *path, GError **error);
Blobs *blob_s3_open(const char *bucket, const char *path, const Options *options, GError **error);
Blobs *blob_hdfs_open(const char *scheme, const char *authority, const char *path, const Options *options,
                      GError **error);
