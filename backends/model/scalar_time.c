/* GDateTime allocates for every value and stops at microseconds, which is too slow and too coarse for rows.
 */
#include "backends/model/scalar.h"

/* Years are counted from March here, so that a leap day is a year's last. */
enum { DAYS_PER_ERA = 146097, YEARS_PER_ERA = 400, DAYS_BEFORE_1970 = 719468 };

static gint64 divide_down(gint64 number, gint64 divisor)
{
    return number / divisor - (number % divisor < 0);
}

Instant instant_from_milliseconds(gint64 milliseconds)
{
    return (Instant){divide_down(milliseconds, 1000),
                     (gint32)((milliseconds % 1000 + 1000) % 1000) * 1000000};
}

gint64 instant_milliseconds(Instant instant)
{
    return instant.seconds * 1000 + instant.nanoseconds / 1000000;
}

gint64 instant_days(Instant instant)
{
    return divide_down(instant.seconds, SECONDS_PER_DAY);
}

bool instant_from_date(int year, int month, int day, Instant *instant)
{
    if (year < 0 || year > 9999 || month < 1 || month > 12 || day < 1 ||
        day > g_date_get_days_in_month((GDateMonth)month, (GDateYear)(year + YEARS_PER_ERA)))
        return false;
    int years = year + YEARS_PER_ERA - (month < 3);
    gint64 days =
        years * 365 + years / 4 - years / 100 + years / 400 + (153 * ((month + 9) % 12) + 2) / 5 + day - 1;
    *instant = (Instant){(days - DAYS_PER_ERA - DAYS_BEFORE_1970) * SECONDS_PER_DAY, 0};
    return true;
}

bool instant_is_printable(Instant instant)
{
    return instant.seconds >= -62167219200 && instant.seconds < 253402300800;
}

static char *put_digits(char *out, unsigned number, int width)
{
    for (int i = width - 1; i >= 0; i--, number /= 10)
        out[i] = (char)('0' + number % 10);
    return out + width;
}

static char *put_field(char *out, char before, unsigned number)
{
    *out = before;
    return put_digits(out + 1, number, 2);
}

size_t scalar_format_date(Instant instant, char *out)
{
    unsigned days = (unsigned)(instant_days(instant) + DAYS_BEFORE_1970 + DAYS_PER_ERA);
    unsigned century = (4 * days + 3) / DAYS_PER_ERA;
    days -= century * DAYS_PER_ERA / 4;
    unsigned year = (4 * days + 3) / 1461;
    days -= year * 1461 / 4;
    unsigned month = (5 * days + 2) / 153;
    days -= (153 * month + 2) / 5;
    char *at = put_digits(out, century * 100 + year + (month >= 10) - YEARS_PER_ERA, 4);
    return (size_t)(put_field(put_field(at, '-', (month + 2) % 12 + 1), '-', days + 1) - out);
}

size_t scalar_format_instant(Instant instant, char separator, char *out)
{
    unsigned second = (unsigned)(instant.seconds - instant_days(instant) * SECONDS_PER_DAY);
    char *at = put_field(out + scalar_format_date(instant, out), separator, second / 3600);
    at = put_field(put_field(at, ':', second / 60 % 60), ':', second % 60);
    if (instant.nanoseconds) {
        unsigned fraction = (unsigned)instant.nanoseconds;
        int width = 9;
        for (; fraction % 1000 == 0; fraction /= 1000)
            width -= 3;
        *at = '.';
        at = put_digits(at + 1, fraction, width);
    }
    return (size_t)(at - out);
}

static bool take(Span *text, char wanted)
{
    if (!text->length || text->start[0] != wanted)
        return false;
    *text = (Span){text->start + 1, text->length - 1};
    return true;
}

static bool take_number(Span *text, size_t least, size_t most, int *number)
{
    size_t count = 0;
    for (*number = 0; count < most && count < text->length && g_ascii_isdigit(text->start[count]); count++)
        *number = *number * 10 + text->start[count] - '0';
    *text = (Span){text->start + count, text->length - count};
    return count >= least;
}

static bool take_time(Span *text, Instant *instant)
{
    int hour, minute, second = 0;
    if (!take_number(text, 1, 2, &hour) || !take(text, ':') || !take_number(text, 2, 2, &minute) ||
        (take(text, ':') && !take_number(text, 2, 2, &second)) || hour > 23 || minute > 59 || second > 59)
        return false;
    instant->seconds += hour * 3600 + minute * 60 + second;
    if (!take(text, '.') && !take(text, ','))
        return true;
    size_t before = text->length;
    if (!take_number(text, 1, 9, &instant->nanoseconds))
        return false;
    for (size_t width = before - text->length; width < 9; width++)
        instant->nanoseconds *= 10;
    return true;
}

static bool take_zone(Span *text, Instant *instant)
{
    take(text, ' ');
    if (!text->length || span_is(*text, "Z") || span_is(*text, "UTC") || span_is(*text, "GMT"))
        return true;
    bool west = take(text, '-');
    int hours, minutes = 0;
    if (!(west || take(text, '+')) || !take_number(text, 2, 2, &hours))
        return false;
    if ((take(text, ':') || text->length) && !take_number(text, 2, 2, &minutes))
        return false;
    instant->seconds += (hours * 3600 + minutes * 60) * (west ? 1 : -1);
    return hours <= 23 && minutes <= 59 && !text->length;
}

bool scalar_parse_instant(Span text, Instant *instant)
{
    int year, month, day;
    if (!take_number(&text, 4, 4, &year) || !take(&text, '-') || !take_number(&text, 1, 2, &month) ||
        !take(&text, '-') || !take_number(&text, 1, 2, &day) || !instant_from_date(year, month, day, instant))
        return false;
    return !text.length || ((take(&text, 'T') || take(&text, ' ') || take(&text, 't')) &&
                            take_time(&text, instant) && take_zone(&text, instant));
}
