/* The files of a catalog: databases, tables, partitions and functions. Below view_catalog_new are the calls
 * that the files of this view share. A path's first component is a database, and its second a table. */
#pragma once

#include "fs/core/source.h"
#include "fs/mount/view.h"

typedef struct ViewRows ViewRows;

/* Borrows `source`, which has a catalog. */
View *view_catalog_new(Source *source, int ttl_ms);

Source *view_catalog_source(View *view);
ViewRows *view_catalog_rows(View *view);

/* The name of the database or table that a path lies in. */
typedef struct PathName {
    Name name; /* owns its strings */
} PathName;

/* `depth` is 1 for the database and 2 for the table. */
PathName path_name(const Path *path, size_t depth);
void path_name_release(PathName *name);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PathName, path_name_release)

/* The record of the table that a path lies in, at most `ttl` old. Fails with ENOENT if it has none. */
Stored *view_catalog_table(View *view, const Call *call, const Path *path, GError **error);

/* Kind.must_wait for any file below a table: whether the table has no definition yet. */
bool view_catalog_must_wait(View *view, const Call *call, const Path *path, bool *wait, GError **error);

/* The table's record in Writing.definition; borrowed. */
const json_t *view_catalog_definition(const Intake *definition);

/* A new set with just the partition that the first `depth` components of a path below `partitions/` name.
 * Fails with ENOENT if there is none. */
PartitionSet *view_catalog_partition(View *view, const Call *call, const Path *path, size_t depth,
                                     GError **error);

/* Forgets what is cached of the table that a path lies in, after a write that this view did not make. */
void view_catalog_forget(View *view, const Path *path);

/* An intake that defines the table or database of a path. Each kind of file that holds a definition embeds
 * one, sets `record` once it has read it, and has these two as the end of its `finish` and as its `commit`.
 */
typedef struct Definition {
    Intake base;
    View *view;
    Path path; /* owns its text */
    PathName name;
    json_t *record; /* canonical; NULL until it has come */
    bool has_base;
    Fingerprint based_on; /* of table.json or database.json */
} Definition;

void definition_init(Definition *definition, const IntakeOps *ops, View *view, const Path *path);
void definition_release(Definition *definition);
bool definition_check(Definition *definition, const Call *call, GError **error);
bool definition_commit(Intake *definition, const Call *call, Commit *commit, GError **error);
