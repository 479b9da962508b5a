/* The operations of CatalogOps on databases, tables and functions. */
#pragma once

#include "backends/glue/client.h"

/* How Glue names the calls and members for one kind of object. */
typedef struct GlueKind {
    const char *noun; /* GetNOUN, CreateNOUN and so on; also the member of GetNOUN's reply */
    const char *name_member;
    const char *input_member;
} GlueKind;

const GlueKind *glue_kind(RecordKind kind);

/* A new request that names one object. */
json_t *glue_request_for(const Glue *glue, const Name *name);

/* Stores in `*item` the object as Glue spells it, or NULL if there is none with exactly that name. */
bool glue_fetch(Glue *glue, const Call *call, const Name *name, json_t **item, GError **error);

/* The object without its statistics and indexes. Edits `item`. */
Stored *glue_stored_new(RecordKind kind, json_t *item);

bool glue_list(Catalog *catalog, const Call *call, const char *database, GPtrArray *names, GError **error);
bool glue_read(Catalog *catalog, const Call *call, RecordKind kind, const char *database,
               const char *const *names, GPtrArray *found, GError **error);
bool glue_put(Catalog *catalog, const Call *call, const Name *name, const json_t *record, Stored *previous,
              GError **error);
bool glue_drop(Catalog *catalog, const Call *call, const Name *name, GError **error);
