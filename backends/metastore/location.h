/* Locations, as a metastore rewrites and refuses them. All calls are pure. */
#pragma once

#include "backends/metastore/store.h"

/* A location as Hadoop spells it: with a file system, and without empty, "." or ".." parts or a final slash.
 * `root` is the file system of one that names none, and may be NULL. The caller frees it. Fails with EINVAL.
 */
char *location_qualify(const char *location, const char *root, GError **error);

/* Does that to the member `key` of `object`, if it is there. */
bool location_adapt(const Metastore *store, json_t *object, const char *key, GError **error);

/* The "scheme://authority" or "file:" of a location, or NULL. The caller frees it. */
char *location_root(const char *location);

/* Whether a failure comes from the server's attempt to reach a location. */
bool location_was_refused(const GError *failure);

/* If it does, adds the location and the remedy to `*error`. Always false. */
bool location_explain(const char *location, GError **error);
