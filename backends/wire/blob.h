/* Files under one root: in a local folder, on S3 or on HDFS.
 *
 * A key is a path below the root, with "/" between its parts and none in front. Folders are implied by the
 * keys in them. A write is atomic and durable per file: readers see the old bytes or the new ones.
 *
 * Every call blocks and honours its Call. A Blobs may be used by many threads at once, a BlobWriter by one.
 * ENOENT means that the file really is missing. Messages name the file. */
#pragma once

#include "backends/model/call.h"
#include "backends/model/options.h"

// clang-format off
#define HDFS_OPTIONS                                                                                     \
    {"webhdfs", OPTION_TEXT, "URL", "the NameNode's web address (default: its host, on port 9870)"},     \
    {"hdfs_user", OPTION_TEXT, "NAME", "the user on HDFS (default: HADOOP_USER_NAME, or the login)"},    \
    {"hdfs_kerberos", OPTION_FLAG, NULL, "prove the user on HDFS with a Kerberos ticket"}
// clang-format on

typedef struct Blobs Blobs;

/* `location` is an absolute path or a file:, s3:, s3a:, s3n:, hdfs:, webhdfs: or swebhdfs: URL, whose path is
 * taken literally, as Hadoop does. It need not exist yet, and no server is asked. `options` are those of
 * AWS_OPTIONS and HDFS_OPTIONS. Fails with ENOTSUP on another scheme. */
Blobs *blobs_open(const char *location, const Options *options, GError **error);
void blobs_free(Blobs *blobs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Blobs, blobs_free)

/* Where a key is, for messages. The caller frees it. */
char *blobs_locate(const Blobs *blobs, const char *key);

enum { BLOB_VERSION_SIZE = 96 };

typedef struct BlobInfo {
    gint64 size;
    gint64 changed;                  /* in seconds */
    char version[BLOB_VERSION_SIZE]; /* changes whenever the bytes do */
} BlobInfo;

/* For `expected`: whatever is there, and nothing at all. */
#define BLOB_ANY NULL
#define BLOB_ABSENT ""

typedef struct BlobEntry {
    BlobInfo info; /* zero for a folder, and unless the listing is `detailed` */
    bool is_folder;
    char name[]; /* the last part of the key */
} BlobEntry;

typedef struct BlobListing {
    const char *folder; /* "" for the root, or else ending in "/" */
    const char *prefix; /* only names that start with this; may be NULL */
    const char *skip;   /* not the names that start with this, at little cost however many; may be NULL */
    bool detailed;      /* fill in `info` */
    bool skipped;       /* set if `skip` left a name out */
} BlobListing;

/* The BlobEntry of each file and folder directly in a folder, sorted by name; NULL on failure. A folder that
 * does not exist has none. */
GPtrArray *blobs_list(Blobs *blobs, const Call *call, BlobListing *listing, GError **error);

bool blobs_stat(Blobs *blobs, const Call *call, const char *key, BlobInfo *info, GError **error);

/* Takes the next bytes. If it fails, the read ends with its error. */
typedef bool (*BlobSink)(const char *bytes, size_t length, void *data, GError **error);

typedef struct BlobRead {
    const char *key;
    gint64 offset;
    gint64 length; /* at most this many bytes; 0 for all */
    BlobSink sink;
    void *data;
    BlobInfo info; /* of the whole file; set before the first bytes arrive */
} BlobRead;

/* Streams one version of a file, giving each byte once. Fails with ESTALE if that version goes meanwhile. */
bool blobs_read(Blobs *blobs, const Call *call, BlobRead *read, GError **error);

/* A whole file, which the caller frees. Fails with EFBIG past `limit` bytes. `info` may be NULL. */
GString *blobs_get(Blobs *blobs, const Call *call, const char *key, size_t limit, BlobInfo *info,
                   GError **error);

typedef struct BlobWriter BlobWriter;

/* Starts a file, of which nothing shows until it is committed. The commit succeeds only if the file there has
 * the version `expected` (else ESTALE), or if that is BLOB_ABSENT, only if there is none (else EEXIST).
 * On HDFS the version is checked just before the rename, not with it. `blobs` and `call` must outlive the
 * writer. */
BlobWriter *blobs_create(Blobs *blobs, const Call *call, const char *key, const char *expected,
                         GError **error);

/* Buffers, so small writes are cheap. After a failure the writer can only be freed. */
bool blob_writer_write(BlobWriter *writer, const void *bytes, size_t length, GError **error);
bool blob_writer_commit(BlobWriter *writer, GError **error);

/* Abandons the file unless it was committed. */
void blob_writer_free(BlobWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BlobWriter, blob_writer_free)

/* Creates, writes and commits. */
bool blobs_put(Blobs *blobs, const Call *call, const char *key, const void *bytes, size_t length,
               const char *expected, GError **error);

/* Removing a file that is not there succeeds. */
bool blobs_remove(Blobs *blobs, const Call *call, const char *key, GError **error);
