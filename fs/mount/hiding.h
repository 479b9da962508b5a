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

typedef enum HidingCause {
    HIDING_REMOVED,
    HIDING_IMPLIED, /* after the others' moment, a listing ends it: only a blind O_EXCL needs it for longer */
    HIDING_TWIN,    /* the same, and others see it at once */
} HidingCause;

void hiding_add(Hiding *hiding, const char *path, pid_t thread, HidingCause cause);
bool hiding_covers(Hiding *hiding, const char *path, pid_t thread, bool for_listing);

/* Ends the others' moment for what is implied within a folder. */
void hiding_show_implied(Hiding *hiding, const char *folder);

/* Notes that a thread has changed something. */
void hiding_extend(Hiding *hiding, pid_t thread);

/* Shows again one path; everything within a folder; everything that a thread's process hid. */
void hiding_end(Hiding *hiding, const char *path);
void hiding_end_within(Hiding *hiding, const char *folder);
void hiding_end_by(Hiding *hiding, pid_t thread);
