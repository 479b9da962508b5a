/* 64-bit fingerprints of records, by which sync and undo tell later whether an object is still as they left
 * it. They are stored, so changing how they are computed changes both formats. */
#pragma once

#include "backends/model/partition_set.h"

/* A fingerprint is even and never 0, so 0 can stand for "nothing", and the lowest bit is its keeper's. */
typedef guint64 Fingerprint;

/* Of a canonical record; 0 for NULL. */
Fingerprint fingerprint_record(const json_t *record);

Fingerprint fingerprint_text(const char *text);

/* One state of one partition. Stored as it lies in memory, little-endian. */
typedef struct Mark {
    Fingerprint name;
    Fingerprint record;
} Mark;

/* Makes marks, and remembers the last layout. Starts zeroed. Not thread-safe. */
typedef struct Marker {
    Layout *layout;
    guint64 hash;
} Marker;

/* `partition` has its name. */
Mark marker_mark(Marker *marker, const Partition *partition);
void marker_release(Marker *marker);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Marker, marker_release)

/* Lists of marks are GArrays of Mark. */
GArray *marks_new(void);

/* Appends a mark for each partition of `set`, which may be NULL, with `bit` set in its record. */
bool marks_add_set(GArray *marks, PartitionSet *set, Fingerprint bit, GError **error);

/* Between the byte order of this machine and that of a file, either way. */
void marks_swap_order(Mark *marks, size_t count);

/* Sorts, which the lookups need, and merges repeats and their lowest bits. */
void marks_sort(GArray *marks);

/* The mark that is `mark` but for its lowest bit, or NULL. */
const Mark *marks_find(const GArray *marks, Mark mark);

/* The marks of one name, which are `*count` in a row. */
const Mark *marks_of_name(const GArray *marks, Fingerprint name, size_t *count);
