/* A table or partition of data files: what its reading and its writing half share. */
#pragma once

#include "backends/files/place.h"
#include "backends/formats/compression.h"
#include "backends/formats/serde.h"

/* A hidden, empty file with this suffix says that the file beside it was written as a part. Those named
 * "part-" and a number need none. */
#define PART_MARK ".part"

typedef struct FileTable {
    RowTable base;
    Place place;
    Serde *serde;
    char *compression;     /* the name of the one to write with */
    const char *read_only; /* why it cannot be written, or NULL */
} FileTable;

/* Whether a part of this name needs no PART_MARK. */
bool file_part_is_numbered(const char *part);

/* The name of the part that a file was written as, which the caller frees; NULL if it is other data. */
char *file_table_part_of(const FileTable *table, const Contents *contents, const DataFile *file);

bool file_table_parts(RowTable *base, const Call *call, GPtrArray *parts, GError **error);
bool file_table_scan(RowTable *base, const Call *call, const RowPart *part, RowSink sink, void *data,
                     GError **error);
RowWriter *file_table_begin(RowTable *base, const Call *call, RowWrite how, const char *part, GError **error);
RowWriter *file_table_rehearse(RowTable *base, const Call *call, RowWrite how, const char *part,
                               GError **error);
bool file_table_remove(RowTable *base, const Call *call, GError **error);
