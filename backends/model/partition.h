/* A partition. They come by the million, so unlike other records they are plain structs of borrowed parts.
 *
 * Whoever fills one in gives valid UTF-8, parameters sorted by key, and a layout. */
#pragma once

#include "backends/model/layout.h"

typedef struct Parameter {
    const char *key;
    const char *value;
} Parameter;

typedef struct Partition {
    const char *name; /* "dt=2024-01-01/hr=0", as Hive escapes it; a PartitionSet fills it in */
    const char *const *values;
    size_t value_count;
    gint64 creation_time; /* seconds; 0 for none */
    gint64 last_access_time;
    const Parameter *parameters;
    size_t parameter_count;
    const char *location; /* NULL for none */
    Layout *layout;
    /* The rare fields (lastAnalyzedTime, columnStatistics, grants) as a canonical, compact JSON object, or
     * NULL. partition_extra_text makes it. */
    const char *extra;
    size_t line; /* where it stood in its file, for messages; 0 if it came from a store */
} Partition;

void partition_sort_parameters(Parameter *parameters, size_t count);

/* One parameter, or NULL. */
const char *partition_parameter(const Partition *partition, const char *key);

/* Whether two partitions are the same record. */
bool partition_equal(const Partition *left, const Partition *right);

/* Appends the partition's name under a table's "partitionKeys", which must be as many as its values. */
void partition_append_name(GString *out, const json_t *keys, const Partition *partition);

/* Appends the canonical line, without a newline. */
void partition_append_json(GString *out, const Partition *partition);

/* The same in two halves, between which layout_text goes. */
void partition_append_head(GString *out, const Partition *partition);
void partition_append_tail(GString *out, const Partition *partition);

/* A new canonical record; without the layout's fields unless `with_layout`. */
json_t *partition_to_json(const Partition *partition, bool with_layout);

/* Stores in `*text` the `extra` for an object that has the rare fields in any spelling, or NULL if they are
 * all empty. The caller frees it. */
bool partition_extra_text(const json_t *fields, char **text, GError **error);

/* The rare fields as a new object, which may be empty. */
json_t *partition_extra(const Partition *partition);
