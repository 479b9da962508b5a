/* What a sync last left at its target, as fingerprints in a SQLite file of the user's state folder. It is how
 * a later run tells its own work from other people's. Names are the target's. Thread-safe.
 *
 * A change is noted and flushed before it is made, so a killed sync knows its own half-done work. */
#pragma once

#include "fs/core/fingerprint.h"

typedef struct SyncMemory SyncMemory;

/* The lowest bit of a fingerprint: sync wrote this, and did not just find it equal to the source. */
enum { SYNC_WROTE = 1 };

typedef struct SyncNote {
    Fingerprint now;  /* 0 if there is no note */
    Fingerprint next; /* what is being written over it, or 0 */
} SyncNote;

/* `key` names the pair of stores. A memory that is not `writable` ignores what it is told. Fails with EBUSY
 * while another sync writes to it, and with ENOTSUP on a newer format. */
SyncMemory *sync_memory_open(const char *key, bool writable, GError **error);
void sync_memory_free(SyncMemory *memory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SyncMemory, sync_memory_free)

bool sync_memory_get(SyncMemory *memory, const Name *name, SyncNote *note, GError **error);

/* An empty note forgets the object, with its partitions and rows. */
bool sync_memory_set(SyncMemory *memory, const Name *name, SyncNote note, GError **error);

/* The same for a table's rows. */
bool sync_memory_get_rows(SyncMemory *memory, const Name *name, SyncNote *note, GError **error);
bool sync_memory_set_rows(SyncMemory *memory, const Name *name, SyncNote note, GError **error);

/* The sorted marks of a table's partitions, in a new array; NULL on failure. */
GArray *sync_memory_marks(SyncMemory *memory, const Name *name, GError **error);
bool sync_memory_set_marks(SyncMemory *memory, const Name *name, GArray *marks, GError **error);

/* The names of the noted objects of a kind, in a new array; `database` is NULL for databases. */
GPtrArray *sync_memory_names(SyncMemory *memory, RecordKind kind, const char *database, GError **error);

/* Makes all that was set outlive the process. */
bool sync_memory_flush(SyncMemory *memory, GError **error);

/* The note's fingerprint that is `state` but for SYNC_WROTE, or 0. */
static inline Fingerprint sync_note_match(SyncNote note, Fingerprint state)
{
    return (note.next | SYNC_WROTE) == (state | SYNC_WROTE)  ? note.next
           : (note.now | SYNC_WROTE) == (state | SYNC_WROTE) ? note.now
                                                             : 0;
}
