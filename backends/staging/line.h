/* The lines of an export: splitting a file into them, and reading the envelope around each record. */
#pragma once

#include "backends/model/json_scan.h"
#include "backends/model/name.h"
#include "backends/wire/blob.h"

/* The version of the format that we write, in the export's mark and in each line. */
enum { STAGING_FORMAT = 1 };

#define LINE_LIMIT_MB 64

typedef struct Line {
    Span text;        /* without its line end or a byte order mark; never blank */
    const char *file; /* its key */
    size_t number;
} Line;

typedef bool (*LineVisit)(const Line *line, void *data, GError **error);

/* Calls `visit` for each line of a file. */
bool line_each(Blobs *blobs, const Call *call, const char *key, LineVisit visit, void *data, BlobInfo *info,
               GError **error);

/* Puts the line's place before an error's message. Is false. */
bool line_blame(const Line *line, GError **error);

/* What a line says around its record, found without building a tree. */
typedef struct Heading {
    GString *database; /* empty if unknown */
    GString *object;   /* the table or function; a partition's table. Empty if unknown, and for a database */
    Span item;
    bool ours; /* we wrote it, so nothing in it is escaped */
} Heading;

void heading_release(Heading *heading);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Heading, heading_release)

/* Reads a line into a heading that is zeroed or was used before. On failure (EINVAL), the names say as much
 * as is certain of whose line it was. */
bool heading_read(Heading *heading, RecordKind kind, Span text, GError **error);

/* The same for a line that must belong to `name`. */
bool heading_read_for(Heading *heading, RecordKind kind, const Name *name, Span text, GError **error);

/* Fails with ENOTSUP if a version of the format is newer than ours. */
bool line_check_format(gint64 format, GError **error);
