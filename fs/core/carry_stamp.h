/* The note of a partition whose only carried field is a creation time that the server assigns.
 *
 * On such a store that is nearly every partition, and the notes differ only in the time. So this fills in and
 * recognizes a text that carry.h made once, and builds no tree. One thread at a time may use a stamp, and a
 * result is borrowed until the next call. */
#pragma once

#include "backends/model/limits.h"
#include "backends/model/partition.h"

typedef struct CarryStamp CarryStamp;

/* NULL if a store with these limits keeps creation times itself, or has no room for the note. */
CarryStamp *carry_stamp_new(const Limits *limits);
void carry_stamp_free(CarryStamp *stamp);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CarryStamp, carry_stamp_free)

/* The partition with its note; NULL if it has one already. */
const Partition *carry_stamp_attach(CarryStamp *stamp, const Partition *partition);

/* The partition with its note applied; NULL if it has no note of this kind. */
const Partition *carry_stamp_restore(CarryStamp *stamp, const Partition *partition);
