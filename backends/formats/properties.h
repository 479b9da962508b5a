/* Java properties files, with the syntax of java.util.Properties.load, in UTF-8. */
#pragma once

#include "backends/model/error.h"

/* Gets each entry in order. A failure ends the parsing, and is given the line's number. */
typedef bool (*PropertyVisit)(const char *key, const char *value, void *data, GError **error);

/* Fails with EINVAL on a bad escape or on bytes that are not text. Pure. */
bool properties_parse(const char *text, size_t length, PropertyVisit visit, void *data, GError **error);

/* The same for a file of at most 16 MB. Errors name it. */
bool properties_read(const char *path, PropertyVisit visit, void *data, GError **error);
