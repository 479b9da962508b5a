/* What a mount tells of itself, in the log and under `.catalogfs/`. Thread-safe. */
#pragma once

#include "fs/mount/content.h"

#define REPORT_FOLDER ".catalogfs"

typedef struct Report Report;
typedef struct Mount Mount;

Report *report_new(void);
void report_free(Report *report);

/* Logs a failure and keeps it for errors.jsonl, unless it only repeats the last one. */
void report_error(Report *report, const char *operation, const char *path, const GError *error);

/* Counts records that were written to the store. */
void report_writes(Report *report, size_t count);

/* The names in REPORT_FOLDER; NULL-terminated. */
extern const char *const report_files[];

/* One of them as it is now, or NULL for another name. */
Content *report_render(Mount *mount, const char *name);
