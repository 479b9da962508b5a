/* Between our records and Glue's, and what Glue cannot hold. All calls are pure.
 *
 * Glue's members are our fields with a capital, so both directions follow schema.c. */
#pragma once

#include "backends/glue/client.h"

/* A new object with the canonical record's fields as Glue spells them, but for statistics and indexes. */
json_t *glue_encode(const Shape *shape, const json_t *record);

/* A new DatabaseInput, TableInput or UserDefinedFunctionInput. */
json_t *glue_encode_input(const Name *name, const json_t *record);

/* Edits one of Glue's databases, tables or functions into input for stored_new. */
void glue_decode(RecordKind kind, json_t *item);

/* Whether this is a resource link, in either spelling. */
bool glue_is_link(const json_t *item);

/* The limits for a store with these settings. */
Limits *glue_limits_new(const Glue *glue);

/* CatalogOps.adapt. */
bool glue_adapt(Catalog *catalog, const Call *call, const Name *name, RecordKind kind, json_t *record,
                Stored *previous, GError **error);

/* Whether a database's CreateTableDefaultPermissions are what Glue sets when it is given none. */
bool glue_is_usual_permissions(const json_t *permissions);
