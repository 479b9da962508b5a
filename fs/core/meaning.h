/* What it takes for a record to mean the same in a live catalog as where it came from. All calls are pure. */
#pragma once

#include "backends/catalog.h"

/* Edits a private copy of a record, layout or partition, or refuses it with EINVAL. `previous` is the record
 * that it replaces, or NULL. */
bool meaning_keep(const CatalogTraits *target, RecordKind kind, json_t *record, const json_t *previous,
                  GError **error);

/* Whether meaning_keep would change this location, which may be NULL. */
bool meaning_respells_location(const CatalogTraits *target, const char *location);
