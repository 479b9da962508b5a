/* Compares what is wanted with what a catalog has, and writes only the difference. The mount and `sync` both
 * commit through here. Everything is validated before anything is written. Thread-safe; every call blocks. */
#pragma once

#include "backends/catalog.h"

/* Counts of records. The calls add to them. */
typedef struct Tally {
    size_t created;
    size_t updated;
    size_t unchanged;
    size_t dropped;
} Tally;

/* Makes the object `record`. `current` is what was just read there, or NULL if nothing was. Fails with
 * ESTALE or EEXIST if the store has moved on since. */
bool commit_record(Catalog *catalog, const Call *call, const Name *name, const json_t *record,
                   Stored *current, Tally *tally, GError **error);

/* What a commit of partitions would do. */
typedef struct PartitionPlan {
    PartitionChanges changes;
    size_t unchanged;
} PartitionPlan;

void commit_plan_release(PartitionPlan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PartitionPlan, commit_plan_release)

/* Fills a zeroed `plan` that takes `current` to `wanted`. Partitions that `wanted` omits are dropped only if
 * `replace`. One without a layout and a creation time inherits from the partition that it updates, or else
 * from the table. Fails with EINVAL if `wanted` has two different partitions of one name. Calls no store. */
bool commit_plan_partitions(const json_t *table, PartitionSet *wanted, PartitionSet *current, bool replace,
                            PartitionPlan *plan, GError **error);

/* Carries out a plan, unless it is empty. */
bool commit_partitions(Catalog *catalog, const Call *call, const Name *name, Stored *table,
                       const PartitionPlan *plan, Tally *tally, GError **error);
