/* What the catalog view has learned from its store lately: records, the order of tables, and which
 * directories of partitions exist. All is keyed by path, bounded, and at most `ttl` old. Thread-safe. */
#pragma once

#include "backends/catalog.h"
#include "fs/mount/view.h"

typedef struct Facts Facts;

Facts *facts_new(Catalog *catalog, int ttl_ms);
void facts_free(Facts *facts);

/* Stores the record of a database (`depth` 1) or table (2), or NULL if there is none. It may be `broken`.
 * With `fresh` the store is always asked. Blocks. */
bool facts_record(Facts *facts, const Call *call, const Path *path, size_t depth, bool fresh, Stored **stored,
                  GError **error);

/* Learns a table that we have just created, which spares reading it back and scanning it. Its Stored is then
 * one that facts_is_new_table knows, until the table is forgotten. */
void facts_note_new_table(Facts *facts, const Path *path, const json_t *record);

static inline bool facts_is_new_table(const Stored *table)
{
    return !table->below;
}

/* The sorted, escaped names of the databases, or of the tables in the path's database. Always asks the store.
 */
GPtrArray *facts_list(Facts *facts, const Call *call, const Path *path, GError **error);

/* The path of the table that the last listing had `ahead` places after this one, or NULL. The caller frees
 * it. */
char *facts_table_after(Facts *facts, const Path *path, size_t ahead);

/* Something learned is kept only if nothing was forgotten since this was asked, before the store was. */
guint64 facts_epoch(Facts *facts);

void facts_note_flag(Facts *facts, guint64 epoch, const char *path, bool flag);
bool facts_find_flag(Facts *facts, const char *path, bool *flag);

/* Forgets everything within the first `depth` components of a path. */
void facts_forget(Facts *facts, const Path *path, size_t depth);
