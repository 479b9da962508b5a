/* Names that exist in the store but do not show for a moment: a definition that was unlinked, as tar, git and
 * vim do before they write it, or one that a new directory implies, which cp is about to create with O_EXCL.
 *
 * For others a moment is two seconds. For the process that caused it, it lasts while that process keeps
 * changing things, since `rm -r` or `cp -r` may take an hour to come back to the name. Thread-safe. */
#pragma once

#include "fs/mount/process.h"

typedef struct Hiding Hiding;

Hiding *hiding_new(void);
void hiding_free(Hiding *hiding);

void hiding_add(Hiding *hiding, const char *path, pid_t thread, bool from_others_too);
bool hiding_covers(Hiding *hiding, const char *path, pid_t thread);

/* Notes that a thread has changed something. */
void hiding_extend(Hiding *hiding, pid_t thread);

/* Shows again one path; everything within a folder; everything that a thread's process hid. */
void hiding_end(Hiding *hiding, const char *path);
void hiding_end_within(Hiding *hiding, const char *folder);
void hiding_end_by(Hiding *hiding, pid_t thread);
