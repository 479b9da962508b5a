/* The catalog view's own state, and the kinds of file that view_catalog.c arranges into a tree. */
#pragma once

#include "fs/mount/facts.h"
#include "fs/mount/view_catalog.h"

typedef struct CatalogView {
    View base;
    Source *source;
    Catalog *catalog;
    Facts *facts;
    ViewRows *rows;
    bool browse, replace, allow_delete;
    GMutex lock;
    /* lock; directories that were made but that the store knows nothing of yet: tables without a definition,
     * and the upper levels of partitions */
    GTree *pending;
} CatalogView;

static inline CatalogView *catalog_view(View *view)
{
    return (CatalogView *)view;
}

void view_catalog_set_pending(View *view, const char *path, bool pending);
bool view_catalog_is_pending(View *view, const char *path);
void view_catalog_list_pending(View *view, const char *folder, Listing *listing);

/* The record of the database (`depth` 1) or table (2) that a path lies in. Fails with ENOENT, or if it is
 * broken. */
Stored *view_catalog_record(View *view, const Call *call, const Path *path, size_t depth, bool fresh,
                            GError **error);

/* For Kind.unlink_hides, Kind.may_remove and Kind.successor. */
bool view_catalog_always(View *view);
bool view_catalog_unless_replace(View *view);
bool view_catalog_may_remove(View *view, const Path *path, GError **error);
char *view_catalog_successor(View *view, const Path *path, size_t ahead);

/* Fails with ESTALE unless `now`, which this ends, is the version that the writer read. */
bool view_catalog_check_base(const Call *call, Content *now, const Fingerprint *based_on, GError **error);

/* Renders a record as a .json file. */
bool view_catalog_render(const json_t *record, Content *out, GError **error);

/* Reads the record at `scan` in any spelling that we take, and gives it in canonical form. Stores in `*name`,
 * unless that is NULL, the name that it has, which the caller frees. */
json_t *view_catalog_parse(RecordKind kind, JsonScan *scan, char **name, GError **error);

/* database.json and table.json; functions.jsonl; partitions.jsonl; partition.json; partitions/ and its
 * levels. */
extern const Kind database_file_kind, table_file_kind;
extern const Kind functions_file_kind;
extern const Kind partitions_file_kind, partition_file_kind;
extern const Kind partitions_folder_kind, partition_level_kind;

/* The depth of `partitions/`. */
enum { PARTITIONS_DEPTH = 3 };

/* Whether the table that a path lies in has a partition. */
bool view_partitions_exist(View *view, const Call *call, const Path *path, bool *exist, GError **error);

/* A new array of the values that the levels of a path below `partitions/` name, as far as `depth`. Fails with
 * ENOENT unless they are spelled as Hive does and follow the table's keys. */
GPtrArray *view_partitions_values(const json_t *table, const Path *path, size_t depth, GError **error);

/* Whether a query can ask for this value. The default partition has two spellings, so it cannot for those. */
bool view_partitions_can_query(const char *value);

/* Commits `text` as the partitions.jsonl or partition.json at `path`. */
bool view_partitions_write(View *view, const Call *call, const Path *path, const char *text, GError **error);
