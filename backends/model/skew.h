/* Hive skews on lists of values. A record spells such a list as Glue does, as one text of `<length>$<value>`
 * runs whose lengths count UTF-16 units. */
#pragma once

#include "backends/model/json.h"

/* The text for a JSON array of strings. The caller frees it. */
char *skew_encode(const json_t *values);

/* A new JSON array of strings. Text that is not made of runs is one value. */
json_t *skew_decode(const char *text);
