/* Makes one source's catalog or sequences like another's, once or for as long as it is watched. */
#pragma once

#include "fs/core/source.h"
#include "fs/core/sync_filter.h"
#include "fs/core/sync_report.h"

typedef struct SyncSettings {
    SyncFilter *filter;
    Options *rewriting; /* those of rewrite.h */
    bool dry_run;
    bool list_places; /* ends the plan with the location prefixes in use */
    bool overwrite;   /* a conflict is no reason to leave an object alone */
    bool delete;
    gint64 max_delete;
    bool rows;   /* also copies the rows of tables that only point at theirs */
    size_t jobs; /* 0 for as many as the stores like */
    bool watch;
    int interval_ms; /* 0 for the default */
    int full_check_ms;
} SyncSettings;

/* Blocks until it is done or `cancel` is cancelled. What goes wrong with one object goes to `report`; it
 * fails only if it cannot start. It prints the summary. */
bool sync_run(Source *from, Source *to, const SyncSettings *settings, const Call *cancel, SyncReport *report,
              GError **error);
