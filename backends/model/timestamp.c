#include "backends/model/timestamp.h"

#include "backends/model/json.h"

#include <math.h>
#include <string.h>
#include <time.h>

static const gint64 earliest = -62135596800; /* 0001-01-01T00:00:00Z */
static const gint64 latest = 253402300799;   /* 9999-12-31T23:59:59Z */
static const char pattern[TIMESTAMP_SIZE] = "0000-00-00T00:00:00Z";

static void put_digits(char *out, int count, int number)
{
    for (; count > 0; number /= 10)
        out[--count] = (char)('0' + number % 10);
}

static int get_digits(const char *text, int count)
{
    int number = 0;
    for (int i = 0; i < count; i++)
        number = number * 10 + text[i] - '0';
    return number;
}

/* This and parse_canonical run twice for each of millions of partitions, where strftime and GDateTime would
 * cost more than the rest of the line. */
void timestamp_format(gint64 seconds, char out[TIMESTAMP_SIZE])
{
    time_t clamped = CLAMP(seconds, earliest, latest);
    struct tm parts;
    gmtime_r(&clamped, &parts);
    memcpy(out, pattern, sizeof pattern);
    put_digits(out, 4, parts.tm_year + 1900);
    put_digits(out + 5, 2, parts.tm_mon + 1);
    put_digits(out + 8, 2, parts.tm_mday);
    put_digits(out + 11, 2, parts.tm_hour);
    put_digits(out + 14, 2, parts.tm_min);
    put_digits(out + 17, 2, parts.tm_sec);
}

static bool from_parts(int year, int month, int day, int hour, int minute, int second, gint64 *seconds)
{
    enum { EPOCH_JULIAN_DAY = 719163 };
    if (!g_date_valid_dmy((GDateDay)day, (GDateMonth)month, (GDateYear)year) || hour > 23 || minute > 59 ||
        second > 59)
        return false;
    GDate date = {0};
    g_date_set_dmy(&date, (GDateDay)day, (GDateMonth)month, (GDateYear)year);
    *seconds =
        ((gint64)g_date_get_julian(&date) - EPOCH_JULIAN_DAY) * 86400 + hour * 3600 + minute * 60 + second;
    return true;
}

static bool parse_canonical(const char *text, gint64 *seconds)
{
    for (size_t i = 0; i < sizeof pattern; i++)
        if (pattern[i] == '0' ? !g_ascii_isdigit(text[i]) : text[i] != pattern[i])
            return false;
    return from_parts(get_digits(text, 4), get_digits(text + 5, 2), get_digits(text + 8, 2),
                      get_digits(text + 11, 2), get_digits(text + 14, 2), get_digits(text + 17, 2), seconds);
}

static bool parse_spelled(const char *text, gint64 *seconds)
{
    /* The second is for "00:00:00 AM", as AWS's README spells midnight. */
    static const char *const formats[] = {"%b %d, %Y %I:%M:%S %p", "%b %d, %Y %H:%M:%S AM", "%Y-%m-%d"};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        struct tm at = {0};
        const char *end = strptime(text, formats[i], &at);
        if (end && !*end)
            return from_parts(at.tm_year + 1900, at.tm_mon + 1, at.tm_mday, at.tm_hour, at.tm_min, at.tm_sec,
                              seconds);
    }
    return false;
}

static bool parse_iso(const char *text, gint64 *seconds)
{
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, utc);
    if (time)
        *seconds = g_date_time_to_unix(time);
    return time && *seconds >= earliest && *seconds <= latest;
}

bool timestamp_from_number(double number, gint64 *seconds)
{
    if (fabs(number) >= 1e11)
        number /= 1000;
    if (!(number >= (double)earliest && number <= (double)latest))
        return false;
    *seconds = (gint64)floor(number);
    return true;
}

static bool parse_number(const char *text, gint64 *seconds)
{
    char *end;
    double number = g_ascii_strtod(text, &end);
    return end != text && !*end && timestamp_from_number(number, seconds);
}

/* AWS's Glue export may wrap the milliseconds in a JSON object, as text. */
static bool parse_wrapped(const char *text, gint64 *seconds)
{
    g_autoptr(json_t) object = json_parse(text, strlen(text), NULL);
    json_t *first = json_object_iter_value(json_object_iter(object));
    gint64 millis = (gint64)CLAMP(json_number_value(first), -1e18, 1e18);
    if (json_is_string(first) &&
        !g_ascii_string_to_signed(json_string_value(first), 10, G_MININT64, G_MAXINT64, &millis, NULL))
        return false;
    *seconds = millis / 1000;
    return object && (!first || json_is_number(first) || json_is_string(first)) && *seconds >= earliest &&
           *seconds <= latest;
}

bool timestamp_parse(const char *text, gint64 *seconds)
{
    if (!*text)
        return timestamp_from_number(0, seconds);
    if (*text == '{')
        return parse_wrapped(text, seconds);
    return parse_canonical(text, seconds) || parse_number(text, seconds) || parse_spelled(text, seconds) ||
           parse_iso(text, seconds);
}
