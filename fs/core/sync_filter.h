/* Which objects a sync looks at, by their names at the source and without regard to letter case.
 *
 * A pattern is DATABASE or DATABASE.OBJECT, where each half is a shell glob. Filled in first; the questions
 * are then thread-safe. */
#pragma once

#include "backends/model/error.h"

typedef struct SyncFilter SyncFilter;

SyncFilter *sync_filter_new(void);
void sync_filter_free(SyncFilter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SyncFilter, sync_filter_free)

/* These fail with EINVAL on what cannot be a pattern. */
bool sync_filter_add(SyncFilter *filter, const char *pattern, bool include, GError **error);
bool sync_filter_exclude_from(SyncFilter *filter, const char *path, GError **error);

/* Selects only the databases in a list with ";" between their names. */
bool sync_filter_add_databases(SyncFilter *filter, const char *list, GError **error);

/* Fails with ENOENT if a database of such a list is not among `names`. */
bool sync_filter_check_databases(const SyncFilter *filter, const GPtrArray *names, GError **error);

/* Whether to look at a table or function; or, if `object` is NULL, at anything in the database. */
bool sync_filter_takes(SyncFilter *filter, const char *database, const char *object);

/* A pattern is matched against the whole name of a sequence, and against each folder above it. */
bool sync_filter_takes_sequence(SyncFilter *filter, const char *name);

/* The patterns that have matched nothing so far, borrowed, in a new array. */
GPtrArray *sync_filter_unused(const SyncFilter *filter);
