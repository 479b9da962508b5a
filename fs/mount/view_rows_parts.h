/* Remembers the parts of the tables that were looked at lately, and which `rows/` are being filled. Keys are
 * the paths of tables and partitions. Thread-safe; no call blocks. */
#pragma once

#include "backends/rows.h"

/* One listing of a table's parts. Counted, and immutable but for what the cache keeps in it. */
typedef struct PartList {
    RowTable *table;
    GPtrArray *parts;
} PartList;

void part_list_unref(PartList *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PartList, part_list_unref)

/* The index of the part with this name, or -1. */
int part_list_find(const PartList *list, const char *name);

typedef struct PartCache PartCache;

PartCache *part_cache_new(int ttl_ms);
void part_cache_free(PartCache *cache);

/* A new reference to the listing that is still good for `record`, or NULL. `part` is the one that is wanted,
 * or NULL for all. With NULL comes `*ticket`, for part_cache_put. */
PartList *part_cache_get(PartCache *cache, const char *owner, bool raw, const json_t *record,
                         const char *part, guint64 *ticket);

/* Takes `parts`, and gives a new reference to the listing to use. */
PartList *part_cache_put(PartCache *cache, const char *owner, bool raw, const json_t *record, RowTable *table,
                         GPtrArray *parts, guint64 ticket);

/* The name of the part `ahead` places after `part`, or NULL. The caller frees it. */
char *part_cache_successor(PartCache *cache, const char *owner, bool raw, const char *part, size_t ahead);

/* A part is being read. Until the others have been too, a listing of ranges is kept. */
void part_cache_note_read(PartCache *cache, PartList *list, int index);

/* Rows were written to a table or one of its partitions; `replaced` if the old ones are gone. */
void part_cache_note_write(PartCache *cache, const char *table_path, bool replaced);

/* A `rows/` that was just made starts empty: `cp` creates each part with O_EXCL, although loading the first
 * may have brought others into being. So until it is listed with no writer at work, or left alone for a
 * while, it has only the parts that were written to it. */
void part_cache_start_filling(PartCache *cache, const char *owner);
void part_cache_end_filling(PartCache *cache, const char *owner);
bool part_cache_is_filling(PartCache *cache, const char *owner);
bool part_cache_hides(PartCache *cache, const char *owner, const char *part);

/* A writer of a part comes or goes. */
void part_cache_note_writer(PartCache *cache, const char *owner, const char *part, bool comes);
