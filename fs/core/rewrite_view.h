/* Makes what a table says about other tables follow a renaming: the text of Hive, Spark and Trino views, and
 * foreign keys. Pure. */
#pragma once

#include "backends/model/json.h"
#include "backends/model/name.h"
#include "fs/core/rewrite_tokens.h"

typedef struct Renaming {
    const char *database_prefix; /* "" for none */
    const char *table_prefix;
    bool strip; /* takes the prefixes off the names that have them; the caller checks that the way back leads
                   here */
} Renaming;

/* The new name of an object of this kind; NULL if it lacks a prefix to strip. The caller frees it. */
char *renaming_apply(const Renaming *renaming, RecordKind kind, const char *name);

/* The query with its names changed and every other byte kept. `catalog` is what it calls its own catalog, or
 * NULL. Fails with EINVAL, saying why, if that is not safe. The caller frees it. */
char *rewrite_sql(const Renaming *renaming, const char *sql, ViewDialect dialect, const char *catalog,
                  GError **error);

/* Edits a private copy of a table's record. Fails with EINVAL. */
bool rewrite_references(const Renaming *renaming, json_t *table, GError **error);
