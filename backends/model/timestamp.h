/* Times in records: whole seconds since the epoch, where 0 means "none". All calls are pure. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum { TIMESTAMP_SIZE = sizeof "2024-01-01T00:00:00Z" };

/* Writes RFC 3339 in UTC. Years outside 1 to 9999 are clamped. */
void timestamp_format(gint64 seconds, char out[TIMESTAMP_SIZE]);

/* Reads ISO 8601 (UTC if it names no zone), epoch seconds or milliseconds, and the date spellings of both
 * dialects of AWS's exports. */
bool timestamp_parse(const char *text, gint64 *seconds);

/* Reads a number: seconds, or milliseconds if seconds would lie beyond the year 5000. */
bool timestamp_from_number(double number, gint64 *seconds);
