/* The layer that renames databases and tables and moves locations, by the rules of rewrite_rules.h.
 *
 * Locations are mapped in whatever passes through, read or written. Prefixes are added in the direction in
 * which a copy goes: a read-only source shows its names with them, and a writable one stores the names that
 * it is given with them, and shows only those. */
#pragma once

#include "backends/catalog.h"
#include "backends/model/options.h"

extern const OptionSpec rewrite_options[];

/* Takes `below`, also when it fails, and returns it as it is if no option asks for rewriting. The source is
 * read-only if it has `ro`, `browse` or `snapshot`. */
Catalog *rewrite_wrap(Catalog *below, const Options *options, GError **error);
