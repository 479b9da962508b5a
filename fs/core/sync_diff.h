/* The fields in which two records differ. Pure. */
#pragma once

#include "backends/model/json.h"

/* A new array of {"field", "target", "source"}, where a side that lacks the field is left out. A field is a
 * path such as storageDescriptor.columns[id].type. */
json_t *sync_diff(const json_t *target, const json_t *source);

/* Appends one indented line for each entry of such an array, with long values cut. */
void sync_diff_append(GString *out, const json_t *differences);
