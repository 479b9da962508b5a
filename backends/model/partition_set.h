/* The partitions of one table, in order of name, in bounded memory: a large set is sorted in runs on disk.
 *
 * Adding is not thread-safe, and not allowed while a cursor is open. Any number of threads may read a set
 * that nobody adds to, each with its own cursor. */
#pragma once

#include "backends/model/partition.h"

typedef struct PartitionSet PartitionSet;

/* An empty set for the table with this record. */
PartitionSet *partition_set_new(const json_t *table);

/* An empty set for the same table as `other`. */
PartitionSet *partition_set_new_like(const PartitionSet *other);

PartitionSet *partition_set_ref(PartitionSet *set);
void partition_set_unref(PartitionSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PartitionSet, partition_set_unref)

/* Copies a partition in and names it. Fails with EINVAL if its values are not as many as the table's keys.
 * Partitions of one name are all kept, in the order of their adding. */
bool partition_set_add(PartitionSet *set, const Partition *partition, GError **error);

/* Passes every partition that is added from now on through `filter`, which gives what to add instead, or NULL
 * and an error. A NULL filter ends that. */
typedef const Partition *(*PartitionFilter)(const Partition *partition, void *data, GError **error);
void partition_set_filter(PartitionSet *set, PartitionFilter filter, void *data);

/* 0 for NULL. */
size_t partition_set_count(const PartitionSet *set);

typedef struct PartitionCursor PartitionCursor;

/* A NULL set is an empty one. */
PartitionCursor *partition_cursor_new(PartitionSet *set);
void partition_cursor_free(PartitionCursor *cursor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PartitionCursor, partition_cursor_free)

/* The next partition, borrowed until the next call. NULL at the end, and when reading the disk fails. */
const Partition *partition_cursor_next(PartitionCursor *cursor);

/* Whether the last NULL was the true end. Every loop ends with this call. */
bool partition_cursor_finish(PartitionCursor *cursor, GError **error);

/* Calls `visit` for each partition, until one fails. */
typedef bool (*PartitionVisit)(const Partition *partition, void *data, GError **error);
bool partition_set_each(PartitionSet *set, PartitionVisit visit, void *data, GError **error);

/* Calls `visit` for each name that either set has, with NULL for the side that lacks it. */
typedef bool (*PartitionPair)(const Partition *left, const Partition *right, void *data, GError **error);
bool partition_set_join(PartitionSet *left, PartitionSet *right, PartitionPair visit, void *data,
                        GError **error);
