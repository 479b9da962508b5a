/* The folder that a table or a partition points at, and the data files in it. Thread-safe. */
#pragma once

#include "backends/rows.h"
#include "backends/wire/blob.h"

typedef struct Place {
    Blobs *blobs;  /* the whole file system or bucket, which the source's tables share */
    char *folder;  /* a key that ends in "/", or "" for a whole bucket */
    char *address; /* one spelling for all that mean this folder */
    bool is_local;
    const Options *options;
} Place;

/* Fills in a zeroed Place, unless the mount may not follow `location`. No server is asked. */
bool place_open(Place *place, const RowRequest *request, const char *location, GError **error);
void place_release(Place *place);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Place, place_release)

/* The whole small file at `location`, which the caller frees. */
GString *place_fetch(const RowRequest *request, const Call *call, const char *location, GError **error);

/* Counted. */
typedef struct DataFile {
    char *key;
    const char *name; /* the end of `key`: its path below the place */
    BlobInfo info;
} DataFile;

DataFile *data_file_ref(DataFile *file);
void data_file_unref(void *file);

/* What a place holds. As in Hadoop, names that start with a dot or an underscore are no data. */
typedef struct Contents {
    GPtrArray *files;   /* DataFile, also of the folders below, in a fixed order */
    GHashTable *hidden; /* the keys of the files whose names start with a dot */
} Contents;

/* Fills in a zeroed Contents. */
bool place_list(const Place *place, const Call *call, Contents *contents, GError **error);
void contents_release(Contents *contents);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Contents, contents_release)

/* The key of the hidden file ".NAME" `suffix` beside `key`. The caller frees it. */
char *place_sidecar(const char *key, const char *suffix);
