/* The rows below a table's or a partition's directory: `rows/` with its parts, and rows.jsonl, .bson and
 * .csv. */
#pragma once

#include "fs/core/source.h"
#include "fs/mount/view.h"

typedef struct ViewRows ViewRows;

extern const OptionSpec view_rows_options[];

/* The source outlives it. */
ViewRows *view_rows_new(Source *source);
void view_rows_free(ViewRows *rows);

/* The kind of a path below the table's or partition's directory, which has `owner_depth` components; NULL if
 * the path has nothing to do with rows. */
const Kind *view_rows_classify(View *view, const Path *path, size_t owner_depth, bool is_directory);

/* Adds `rows` to the listing of the table or partition `owner`, if it is to be listed. */
bool view_rows_list(View *view, const Call *call, const Path *owner, Listing *listing, GError **error);
