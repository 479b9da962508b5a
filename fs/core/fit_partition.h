/* Fits partitions to a store and restores them from it, working on each layout only once.
 *
 * One thread at a time may use a fitter. A result is the argument itself if nothing had to change, and else
 * is borrowed until the next call. */
#pragma once

#include "fs/core/fit_record.h"

typedef struct PartitionFitter PartitionFitter;

/* Borrows `target`. It may be NULL for a fitter that only restores, and then hides nothing. */
PartitionFitter *partition_fitter_new(const FitTarget *target);
void partition_fitter_free(PartitionFitter *fitter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PartitionFitter, partition_fitter_free)

/* What to store for a named partition of the table `name`, with its note. */
const Partition *partition_fitter_fit(PartitionFitter *fitter, const Call *call, const Name *name,
                                      const Partition *partition, GError **error);

/* What to show for a stored partition: its note applied, and the fields that `-o with=` hides removed. Sets
 * `*hid`, unless NULL, if there were any. */
const Partition *partition_fitter_restore(PartitionFitter *fitter, const Partition *partition, bool *hid,
                                          GError **error);
