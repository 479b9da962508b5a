#include "backends/model/decimal.h"

#include <string.h>

static void negate(guint8 *bytes, size_t length)
{
    unsigned carry = 1;
    for (size_t i = length; i-- > 0; carry >>= 8) {
        carry += (guint8)~bytes[i];
        bytes[i] = (guint8)carry;
    }
}

/* Divides an unsigned number by ten in place, and gives the remainder. */
static unsigned divide_by_ten(guint8 *bytes, size_t length)
{
    unsigned rest = 0;
    for (size_t i = 0; i < length; i++) {
        rest = rest << 8 | bytes[i];
        bytes[i] = (guint8)(rest / 10);
        rest %= 10;
    }
    return rest;
}

char *decimal_to_text(const guint8 *unscaled, size_t length, int scale, GError **error)
{
    if (length > DECIMAL_MAX_DIGITS || scale > DECIMAL_MAX_DIGITS || scale < -DECIMAL_MAX_DIGITS) {
        error_set(error, EINVAL, "a decimal has more than %d digits", DECIMAL_MAX_DIGITS);
        return NULL;
    }
    guint8 bytes[DECIMAL_MAX_DIGITS];
    bool negative = length > 0 && unscaled[0] & 0x80;
    if (length > 0)
        memcpy(bytes, unscaled, length);
    if (negative)
        negate(bytes, length);

    /* Built from its last digit. */
    GString *text = g_string_new(NULL);
    for (size_t first = 0; first < length;) {
        if (bytes[first] == 0)
            first++;
        else
            g_string_append_c(text, (char)('0' + divide_by_ten(bytes + first, length - first)));
    }
    for (int i = scale; i < 0 && text->len > 0; i++)
        g_string_prepend_c(text, '0');
    while ((gssize)text->len <= MAX(scale, 0))
        g_string_append_c(text, '0');
    if (scale > 0)
        g_string_insert_c(text, scale, '.');
    if (negative)
        g_string_append_c(text, '-');
    return g_strreverse(g_string_free(text, false));
}

typedef struct Digits {
    char digit[2 * DECIMAL_MAX_DIGITS];
    int count;
    int scale;
    bool negative;
} Digits;

static bool read_digits(const char *text, Digits *digits, GError **error)
{
    const char *at = text + (*text == '-' || *text == '+');
    bool point = false;
    digits->count = digits->scale = 0;
    digits->negative = *text == '-';
    for (; digits->count < DECIMAL_MAX_DIGITS && (g_ascii_isdigit(*at) || (*at == '.' && !point)); at++) {
        if (*at == '.') {
            point = true;
        } else {
            digits->digit[digits->count++] = *at;
            digits->scale += point;
        }
    }
    gint64 exponent = 0;
    bool ended = !*at || (g_ascii_tolower(*at) == 'e' &&
                          g_ascii_string_to_signed(at + 1, 10, -DECIMAL_MAX_DIGITS, DECIMAL_MAX_DIGITS,
                                                   &exponent, NULL));
    digits->scale -= (int)exponent;
    if (!ended || digits->count == 0)
        return error_fail(error, EINVAL, "'%.60s' is not a decimal number of at most %d digits", text,
                          DECIMAL_MAX_DIGITS);
    return true;
}

static GByteArray *unscale(Digits *digits, const char *text, int scale, GError **error)
{
    for (; digits->scale > scale && digits->count > 0; digits->scale--) {
        if (digits->digit[--digits->count] != '0') {
            error_set(error, EINVAL, "'%.60s' has more than %d digits after the point", text, scale);
            return NULL;
        }
    }
    if (scale > DECIMAL_MAX_DIGITS || digits->count + scale - digits->scale > DECIMAL_MAX_DIGITS) {
        error_set(error, EINVAL, "'%.60s' has more than %d digits", text, DECIMAL_MAX_DIGITS);
        return NULL;
    }
    for (; digits->scale < scale; digits->scale++)
        digits->digit[digits->count++] = '0';

    /* Two digits fit a byte, with room left for the sign. */
    guint8 bytes[DECIMAL_MAX_DIGITS / 2 + 2] = {0};
    size_t length = (size_t)digits->count / 2 + 2;
    for (int d = 0; d < digits->count; d++) {
        unsigned carry = (unsigned)(digits->digit[d] - '0');
        for (size_t i = length; i-- > 0; carry >>= 8) {
            carry += bytes[i] * 10U;
            bytes[i] = (guint8)carry;
        }
    }
    if (digits->negative)
        negate(bytes, length);
    size_t first = 0;
    while (first + 1 < length && bytes[first] == (bytes[first + 1] & 0x80 ? 0xff : 0))
        first++;
    return g_byte_array_append(g_byte_array_new(), bytes + first, (guint)(length - first));
}

GByteArray *decimal_from_text(const char *text, int *scale, GError **error)
{
    Digits digits;
    if (!read_digits(text, &digits, error))
        return NULL;
    *scale = MAX(digits.scale, 0);
    return unscale(&digits, text, *scale, error);
}

GByteArray *decimal_from_text_at(const char *text, int scale, GError **error)
{
    Digits digits;
    return read_digits(text, &digits, error) ? unscale(&digits, text, scale, error) : NULL;
}
