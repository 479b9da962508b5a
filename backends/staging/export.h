/* An export in AWS's staging format: where its folders are, and its version mark. */
#pragma once

#include "backends/catalog.h"
#include "backends/staging/area.h"
#include "backends/staging/render.h"

enum { AREA_COUNT = RECORD_PARTITION + 1 };

typedef struct Export {
    Catalog base;
    Blobs *root;
    Area areas[AREA_COUNT]; /* by RecordKind */
    Dates dates;
    int marked; /* atomic */
} Export;

/* Finds the export at or below `source`, and leaves `base` to the caller. */
Export *export_open(const char *source, const Options *options, const Call *call, GError **error);
void export_free(Export *export);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Export, export_free)

/* Comes before each change in a folder: adopts its part files, and gives a new export its mark and folders.
 */
bool export_prepare(Export *export, const Call *call, RecordKind kind, GError **error);
