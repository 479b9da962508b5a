/* Small additions to jansson. All calls are thread-safe on values that nobody changes. */
#pragma once

#include "backends/model/error.h"

#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* A member of an object; NULL, 0 or false if it, or the object, is missing or of another type. */
const char *json_get_text(const json_t *object, const char *key);
gint64 json_get_integer(const json_t *object, const char *key);
bool json_get_flag(const json_t *object, const char *key);

/* A member found without regard to letter case, or NULL. Borrowed. */
json_t *json_get_any_case(const json_t *object, const char *key);

/* Sets a member to a string, or leaves the object alone if `text` is NULL. `text` must be UTF-8. */
void json_set_text(json_t *object, const char *key, const char *text);

/* The object or array under `key`, made empty if it is missing. Borrowed. */
json_t *json_ensure_object(json_t *object, const char *key);
json_t *json_ensure_array(json_t *object, const char *key);

/* Like json_equal, and two NULLs are equal. */
bool json_same(const json_t *left, const json_t *right);

/* Parses one value. Fails with EINVAL on bad syntax, a repeated key or a NUL. */
json_t *json_parse(const char *text, size_t length, GError **error);

/* Appends a value with jansson's JSON_* `flags`. */
void json_append(GString *out, const json_t *value, size_t flags);

/* Appends UTF-8 text as a JSON string, quoted and escaped exactly as jansson does. */
void json_append_text(GString *out, const char *text);
