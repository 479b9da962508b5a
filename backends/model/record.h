/* Records: databases, tables and functions as JSON objects in canonical form.
 *
 * Canonical means the fields of schema.c in their order, maps sorted by key, times as RFC 3339, and no field
 * whose value is empty, zero, false or implied. A record holds no name. Once canonical it is shared between
 * threads and never changed: to edit one, change a json_deep_copy and normalize that. */
#pragma once

#include "backends/model/json.h"
#include "backends/model/schema.h"

/* A new canonical record from any spelling that we take: names in any letter case (so Glue's too), aliases,
 * nulls, numbers in quotes, any time of timestamp.h, and skewed values as lists.
 * Fails with EINVAL, naming the field, on an unknown field or a value of the wrong type. */
json_t *record_normalize(RecordKind kind, const json_t *input, GError **error);

/* The same for one field's value. `*canonical` is NULL if the value is empty. */
bool record_normalize_field(const Field *field, const json_t *input, json_t **canonical, GError **error);

/* Removes from a server's reply the fields that the schema lacks, so that a newer server stays readable. */
void record_drop_unknown(RecordKind kind, json_t *input);

/* A time field in seconds; 0 if it is absent. */
gint64 record_get_time(const json_t *record, const char *field);

/* Sets a time field, or removes it if `seconds` is 0. */
void record_set_time(json_t *record, const char *field, gint64 seconds);

/* One of the object's "parameters", or NULL. */
const char *record_parameter(const json_t *record, const char *key);

/* Appends the record as its .json file has it: indented, with a final newline. */
void record_append_file(GString *out, const json_t *record);
