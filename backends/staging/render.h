/* Records as the lines that AWS's importers read. */
#pragma once

#include "backends/model/partition.h"

typedef enum Dates {
    DATES_TEXT,   /* "Apr 04, 2017 08:58:43 AM", as AWS documents them */
    DATES_MILLIS, /* "1491296323000", which its Hive importer needs */
} Dates;

/* Appends the line of a database, table or function, with its newline. */
void render_record(GString *out, const Name *name, const json_t *record, Dates dates);

/* Appends what each line of a table's partitions starts with. */
void render_partition_start(GString *out, const Name *table);

typedef struct PartitionRenderer PartitionRenderer;

PartitionRenderer *partition_renderer_new(const Name *table, Dates dates);
void partition_renderer_free(PartitionRenderer *renderer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PartitionRenderer, partition_renderer_free)

/* A partition's line with its newline, borrowed until the next call. */
const GString *partition_renderer_line(PartitionRenderer *renderer, const Partition *partition);
