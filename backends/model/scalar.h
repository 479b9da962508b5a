/* Numbers, dates and times as text, fast and free of the locale and the local time zone. All calls are pure.
 */
#pragma once

#include "backends/model/json_scan.h"

/* The formatting calls write at most this much, with no NUL, and give the length. */
enum { SCALAR_SIZE = 48, SECONDS_PER_DAY = 86400 };

size_t scalar_format_integer(gint64 number, char *out);

/* The fewest digits that read back as the same double, always with a point or an exponent; or NaN, Infinity
 * or -Infinity. */
size_t scalar_format_double(double number, char *out);

/* The double with the digits that `number` is printed with: 0.1 for 0.1f. */
double scalar_widen_float(float number);

/* An optional sign and digits, within 64 bits. */
bool scalar_parse_integer(Span text, gint64 *number);

/* Decimal digits with an optional point and exponent, or NaN or Infinity. False if it overflows. */
bool scalar_parse_double(Span text, double *number);

typedef enum DecimalFit {
    DECIMAL_EXACT,
    DECIMAL_ROUNDED, /* half up, as Hive does */
    DECIMAL_TOO_LARGE,
    DECIMAL_MALFORMED,
} DecimalFit;

/* Spells a number, which may have an exponent, with exactly `scale` digits after the point. `out` is filled,
 * with a final NUL, for the first two results. `precision` is at most 38. */
DecimalFit scalar_fit_decimal(Span text, int precision, int scale, char out[SCALAR_SIZE]);

/* A time in UTC, in the proleptic Gregorian calendar. */
typedef struct Instant {
    gint64 seconds;
    gint32 nanoseconds; /* never negative */
} Instant;

Instant instant_from_milliseconds(gint64 milliseconds);
gint64 instant_milliseconds(Instant instant);
/* Days since 1970, rounded down. */
gint64 instant_days(Instant instant);
/* Midnight of a date; false if there is no such date in the years 0 to 9999. */
bool instant_from_date(int year, int month, int day, Instant *instant);
/* Whether it lies in the years 0 to 9999, which the formatting calls need. */
bool instant_is_printable(Instant instant);

/* "2024-01-31". */
size_t scalar_format_date(Instant instant, char *out);

/* "2024-01-31 12:00:00", with `separator` for the blank, and with 3, 6 or 9 more digits if they are needed.
 */
size_t scalar_format_instant(Instant instant, char separator, char *out);

/* A date, then optionally "T" or a blank and a time, then optionally a zone. Without a zone it is UTC. */
bool scalar_parse_instant(Span text, Instant *instant);
