/* Reads storage descriptors from JSON text, and parses only those that it has not seen before: two that are
 * spelled alike but for their location have one layout. One thread at a time may use a reader. */
#pragma once

#include "backends/model/layout.h"

typedef struct LayoutReader LayoutReader;

LayoutReader *layout_reader_new(bool drop_unknown);
void layout_reader_free(LayoutReader *reader);

/* Steps over the descriptor at `scan` and appends its location, if it has one, to `location`. The layout is
 * borrowed until the next call. NULL if anything is wrong; record_normalize tells what. */
Layout *layout_reader_read(LayoutReader *reader, JsonScan *scan, GString *location);
