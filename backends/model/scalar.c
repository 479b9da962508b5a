#include "backends/model/scalar.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_EXACT_POWER = 22, MAX_EXPONENT = 100000 };

static const double powers_of_ten[MAX_EXACT_POWER + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
};

/* Writes `number` with a point before its last `scale` digits, if that is not 0. */
static size_t format_scaled(guint64 number, int scale, bool negative, char *out)
{
    char digits[SCALAR_SIZE];
    char *at = digits + sizeof digits;
    for (int place = 0; number || place <= scale; place++, number /= 10) {
        if (scale && place == scale)
            *--at = '.';
        *--at = (char)('0' + number % 10);
    }
    if (negative)
        *--at = '-';
    size_t length = (size_t)(digits + sizeof digits - at);
    memcpy(out, at, length);
    return length;
}

size_t scalar_format_integer(gint64 number, char *out)
{
    return format_scaled(number < 0 ? -(guint64)number : (guint64)number, 0, number < 0, out);
}

/* Rounds to 15, 16 and 17 digits in exact arithmetic, and takes the first result that lies within half a step
 * of the double. `size` is from 1e-4 to below 1e14, so that everything fits 128 bits. */
static size_t format_moderate(double size, bool negative, char *out)
{
    int exponent;
    guint64 mantissa = (guint64)(frexp(size, &exponent) * 0x1p53);
    int shift = 53 - exponent;
    int scale = 1;
    unsigned __int128 power = 10;
    for (; size * powers_of_ten[scale] < 1e14; scale++)
        power *= 10;
    guint64 digits;
    for (;; scale++, power *= 10) {
        unsigned __int128 exact = mantissa * power;
        digits = (guint64)((exact + ((unsigned __int128)1 << (shift - 1))) >> shift);
        unsigned __int128 rounded = (unsigned __int128)digits << shift;
        /* Below a power of two the step is half as long. */
        unsigned __int128 miss =
            rounded >= exact ? rounded - exact : (exact - rounded) * (mantissa == 1ULL << 52 ? 2 : 1);
        if (2 * miss < power)
            break;
    }
    for (; scale > 1 && digits % 10 == 0; scale--)
        digits /= 10;
    return format_scaled(digits, scale, negative, out);
}

size_t scalar_format_double(double number, char *out)
{
    double size = fabs(number);
    if (size >= 1e-4 && size < 1e14)
        return format_moderate(size, number < 0, out);
    if (size == 0)
        return format_scaled(0, 1, signbit(number), out);
    if (!isfinite(number))
        return g_strlcpy(out, isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity", SCALAR_SIZE);
    static const char *const formats[] = {"%.15g", "%.16g", "%.17g"};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_ascii_strtod(g_ascii_formatd(out, SCALAR_SIZE, formats[i], number), NULL) == number)
            break;
    return strpbrk(out, ".e") ? strlen(out) : g_strlcat(out, ".0", SCALAR_SIZE);
}

double scalar_widen_float(float number)
{
    static const char *const formats[] = {"%.6g", "%.7g", "%.8g", "%.9g"};
    for (size_t i = 0; isfinite(number) && i < G_N_ELEMENTS(formats); i++) {
        char text[SCALAR_SIZE];
        double wide = g_ascii_strtod(g_ascii_formatd(text, sizeof text, formats[i], number), NULL);
        if ((float)wide == number)
            return wide;
    }
    return number;
}

static bool take_sign(const char **at, const char *end)
{
    bool negative = *at < end && **at == '-';
    if (negative || (*at < end && **at == '+'))
        ++*at;
    return negative;
}

bool scalar_parse_integer(Span text, gint64 *number)
{
    const char *at = text.start, *end = at + text.length;
    bool negative = take_sign(&at, end);
    guint64 size = 0;
    if (at == end)
        return false;
    for (; at < end; at++) {
        if (!g_ascii_isdigit(*at) || size > G_MAXINT64 / 10)
            return false;
        size = size * 10 + (guint64)(*at - '0');
    }
    *number = (gint64)(negative ? -size : size);
    return size <= (guint64)G_MAXINT64 + negative;
}

/* A number's text, taken apart. */
typedef struct Numeral {
    bool negative;
    Span whole;
    Span fraction;
    int exponent;
} Numeral;

static Span take_digits(const char **at, const char *end)
{
    const char *start = *at;
    while (*at < end && g_ascii_isdigit(**at))
        ++*at;
    return (Span){start, (size_t)(*at - start)};
}

static bool split_numeral(Span text, Numeral *numeral)
{
    const char *at = text.start, *end = at + text.length;
    *numeral = (Numeral){.negative = take_sign(&at, end)};
    numeral->whole = take_digits(&at, end);
    if (at < end && *at == '.') {
        at++;
        numeral->fraction = take_digits(&at, end);
    }
    if (at < end && (*at == 'e' || *at == 'E')) {
        gint64 exponent;
        if (!scalar_parse_integer((Span){at + 1, (size_t)(end - at - 1)}, &exponent))
            return false;
        numeral->exponent = (int)CLAMP(exponent, -MAX_EXPONENT, MAX_EXPONENT);
        at = end;
    }
    return at == end && numeral->whole.length + numeral->fraction.length > 0;
}

/* The digit at a place counted from the first; 0 outside. */
static int digit_at(const Numeral *numeral, gint64 place)
{
    gint64 whole = (gint64)numeral->whole.length;
    if (place < 0 || place >= whole + (gint64)numeral->fraction.length)
        return 0;
    return (place < whole ? numeral->whole.start[place] : numeral->fraction.start[place - whole]) - '0';
}

static bool parse_special(Span text, double *number)
{
    const char *at = text.start;
    bool negative = take_sign(&at, at + text.length);
    Span word = {at, text.length - (size_t)(at - text.start)};
    *number = span_is(word, "nan") ? NAN : negative ? -INFINITY : INFINITY;
    return span_is(word, "nan") || span_is(word, "infinity") || span_is(word, "inf");
}

bool scalar_parse_double(Span text, double *number)
{
    Numeral numeral;
    if (!split_numeral(text, &numeral))
        return parse_special(text, number);
    gint64 count = (gint64)(numeral.whole.length + numeral.fraction.length);
    gint64 exponent = numeral.exponent - (gint64)numeral.fraction.length;
    if (count > 15 || ABS(exponent) > MAX_EXACT_POWER) {
        g_autofree char *copy = g_strndup(text.start, text.length);
        *number = g_ascii_strtod(copy, NULL);
        return isfinite(*number);
    }
    /* Both operands are exact, so the one rounding is the right one. */
    gint64 digits = 0;
    for (gint64 place = 0; place < count; place++)
        digits = digits * 10 + digit_at(&numeral, place);
    double size =
        exponent < 0 ? (double)digits / powers_of_ten[-exponent] : (double)digits * powers_of_ten[exponent];
    *number = numeral.negative ? -size : size;
    return true;
}

DecimalFit scalar_fit_decimal(Span text, int precision, int scale, char out[SCALAR_SIZE])
{
    Numeral numeral;
    if (!split_numeral(text, &numeral))
        return DECIMAL_MALFORMED;
    gint64 count = (gint64)(numeral.whole.length + numeral.fraction.length);
    gint64 kept_end = (gint64)numeral.whole.length + numeral.exponent + scale;
    bool rounded = false;
    for (gint64 place = 0; place < count; place++) {
        if (digit_at(&numeral, place) && place < kept_end - precision)
            return DECIMAL_TOO_LARGE;
        rounded |= digit_at(&numeral, place) && place >= kept_end;
    }
    char digits[SCALAR_SIZE];
    int carry = digit_at(&numeral, kept_end) >= 5;
    int first = precision;
    for (int i = precision - 1; i >= 0; i--) {
        int digit = digit_at(&numeral, kept_end - precision + i) + carry;
        carry = digit / 10;
        digits[i] = (char)('0' + digit % 10);
        first = digit % 10 ? i : first;
    }
    if (carry)
        return DECIMAL_TOO_LARGE;
    int point = precision - scale;
    if (numeral.negative && first < precision)
        *out++ = '-';
    if (first >= point)
        *out++ = '0';
    for (int i = MIN(first, point); i < precision; i++) {
        if (i == point)
            *out++ = '.';
        *out++ = digits[i];
    }
    *out = 0;
    return rounded ? DECIMAL_ROUNDED : DECIMAL_EXACT;
}
