#include "backends/model/decimal.h"

#include <string.h>

/* The bytes are those of Java's BigDecimal.unscaledValue().toByteArray(). */
static void test_known(void)
{
    static const struct {
        const char *text;
        int scale;
        const char *bytes;
        size_t length;
    } cases[] = {
        {"0", 0, "\x00", 1},
        {"0.00", 2, "\x00", 1},
        {"127", 0, "\x7f", 1},
        {"128", 0, "\x00\x80", 2},
        {"-128", 0, "\x80", 1},
        {"-1.29", 2, "\xff\x7f", 2},
        {"0.001", 3, "\x01", 1},
        {"-12.50", 2, "\xfb\x1e", 2},
        {"18446744073709551616", 0, "\x01\0\0\0\0\0\0\0\0", 9},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        int scale = -1;
        g_autoptr(GByteArray) bytes = decimal_from_text(cases[i].text, &scale, NULL);
        g_assert_cmpmem(bytes->data, bytes->len, cases[i].bytes, cases[i].length);
        g_assert_cmpint(scale, ==, cases[i].scale);
        g_autofree char *text = decimal_to_text(bytes->data, bytes->len, scale, NULL);
        g_assert_cmpstr(text, ==, cases[i].text);
    }
}

static void test_scales(void)
{
    g_autofree char *thousands = decimal_to_text((const guint8 *)"\x05", 1, -3, NULL);
    g_assert_cmpstr(thousands, ==, "5000");
    g_autoptr(GByteArray) padded = decimal_from_text_at("1.5E-1", 3, NULL);
    g_assert_cmpmem(padded->data, padded->len, "\x00\x96", 2);
    g_autoptr(GByteArray) trimmed = decimal_from_text_at("1.500", 1, NULL);
    g_assert_cmpmem(trimmed->data, trimmed->len, "\x0f", 1);
    g_assert_null(decimal_from_text_at("1.55", 1, NULL));
}

static void test_refused(void)
{
    g_autofree char *huge = g_strnfill(DECIMAL_MAX_DIGITS + 1, '9');
    const char *cases[] = {"", "-", ".", "1.2.3", "1e", "1e99999", "12 ", "0x10", "99e999", huge};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        int scale;
        g_assert_null(decimal_from_text(cases[i], &scale, &error));
        g_assert_true(error_is(error, EINVAL));
    }
}

static void test_round_trip(void)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    for (int round = 0; round < 2000; round++) {
        guint8 bytes[17] = {(guint8)g_rand_int_range(rand, 1, 255)};
        size_t length = (size_t)g_rand_int_range(rand, 1, sizeof bytes + 1);
        for (size_t i = 1; i < length; i++)
            bytes[i] = (guint8)g_rand_int(rand);
        int scale = g_rand_int_range(rand, 0, 45), read_scale;
        g_autofree char *text = decimal_to_text(bytes, length, scale, NULL);
        g_autoptr(GByteArray) read = decimal_from_text(text, &read_scale, NULL);
        g_assert_cmpmem(read->data, read->len, bytes, length);
        g_assert_cmpint(read_scale, ==, scale);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/decimal/known", test_known);
    g_test_add_func("/decimal/scales", test_scales);
    g_test_add_func("/decimal/refused", test_refused);
    g_test_add_func("/decimal/round-trip", test_round_trip);
    return g_test_run();
}
