/* What the files of the rows' view share. */
#pragma once

#include "backends/formats/row_format.h"
#include "fs/core/rows.h"
#include "fs/mount/view_rows.h"
#include "fs/mount/view_rows_parts.h"

struct ViewRows {
    Source *source;
    RowFinder *finder;
    PartCache *parts;
    const RowFormat *listed; /* the format of the parts in a listing */
    bool lists_all;          /* `rows/` is listed for tables that only point at their rows */
};

/* What a path names: `rows/`, a part in it, or a file of all rows. It borrows nothing from the path. */
typedef struct RowsPath {
    View *view;
    ViewRows *rows;
    GStrv parts;
    Path owner; /* the table's or the partition's directory */
    char *table_path;
    const RowFormat *format;
    char *part; /* its name without the extension, or NULL */
} RowsPath;

typedef enum RowsEntry { ROWS_DIRECTORY, ROWS_PART, ROWS_FILE } RowsEntry;

RowsPath *rows_path_new(View *view, const Path *path, RowsEntry entry);
void rows_path_free(RowsPath *path);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RowsPath, rows_path_free)

/* Opens the rows for the path's format. `definition` is that of Writing, or NULL. */
RowTable *rows_path_open(const RowsPath *path, const Call *call, const Intake *definition, GError **error);

/* The owner's parts, lately listed. */
PartList *rows_path_parts(const RowsPath *path, const Call *call, GError **error);

/* Makes this mount see its own write at once. */
void rows_path_note_write(const RowsPath *path, bool replaced);

/* Borrows from the table. */
RowShape rows_path_shape(const RowsPath *path, const RowTable *table);

/* Writes the file that the path names. */
bool rows_path_render(const RowsPath *path, const Call *call, Content *out, GError **error);

/* Takes `path`. */
Intake *rows_intake_new(RowsPath *path, const Call *call, const Writing *writing, GError **error);
