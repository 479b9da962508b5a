/* Which version of a file each process read last, so that writing it back can fail with ESTALE if it has
 * changed since. The most recent reads are remembered. Thread-safe. */
#pragma once

#include "fs/mount/content.h"
#include "fs/mount/process.h"

typedef struct Readers Readers;

Readers *readers_new(void);
void readers_free(Readers *readers);

/* With a NULL `version` the read is forgotten. */
void readers_note(Readers *readers, const Process *process, const char *path, const Fingerprint *version);
bool readers_find(Readers *readers, const Process *process, const char *path, Fingerprint *version);
