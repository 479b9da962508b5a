/* A partitioned table's rows as one table, with its keys as the last columns. For fs/core/rows.c only. */
#pragma once

#include "backends/catalog.h"
#include "backends/rows.h"

/* `request` is for the whole of `stored`, which lies in `catalog`. */
RowTable *rows_partitioned_open(Catalog *catalog, const Call *call, const RowProvider *provider,
                                const RowRequest *request, Stored *stored, GError **error);

/* The rest is what the reading and the writing half share. */

typedef struct Partitioned {
    RowTable base;
    Catalog *catalog;
    const RowProvider *provider;
    Stored *stored;
    RowRequest request; /* owns its name's strings */
    HiveType *values;   /* the columns that are not keys */
    char *values_text;
    RowTable *whole; /* if the provider holds the keys */
} Partitioned;

/* A new set of the table's partitions. */
PartitionSet *partitioned_list(Partitioned *table, const Call *call, GError **error);

/* Appends a partition's values as bare typed cells. */
void partitioned_append_keys(const Partitioned *table, const Partition *partition, GString *cells);

/* Opens one partition. `*differs` says whether its columns are other than the table's. */
RowTable *partitioned_open_one(const Partitioned *table, const Call *call, const Partition *partition,
                               bool *differs, GError **error);

RowWriter *partitioned_begin(RowTable *base, const Call *call, RowWrite how, const char *part,
                             GError **error);
