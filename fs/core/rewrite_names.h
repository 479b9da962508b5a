/* Finds the names of databases and tables in a query.
 *
 * It follows only as much grammar as that takes: where a table may stand, what WITH and aliases hide, and
 * which FROM a column's qualifier refers to. Pure. */
#pragma once

#include "fs/core/rewrite_tokens.h"

typedef enum ViewRole {
    VIEW_ROLE_NONE,
    VIEW_ROLE_DATABASE,
    VIEW_ROLE_TABLE,
    VIEW_ROLE_LOCAL,    /* defines an alias or a WITH query */
    VIEW_ROLE_DOUBTFUL, /* may be a table or an alias */
} ViewRole;

/* A new array with the role of each token. `catalog` is what the view calls its own catalog, or NULL.
 * Fails with EINVAL, saying why, if a name could be missed. */
ViewRole *view_find_names(const GArray *tokens, const char *catalog, GError **error);
