#include "backends/wire/thrift_json.h"

#include <string.h>

#define BYTES(text) (text), sizeof(text) - 1

static const ThriftSpec colour = {THRIFT_WORDS("RED", "GREEN")};
static const ThriftSpec inner = {
    THRIFT_MEMBERS(THRIFT_FIELD(1, "flag", thrift_bool), THRIFT_FIELD(2, "real", thrift_double))};

static const ThriftSpec outer = {
    THRIFT_MEMBERS(THRIFT_FIELD(1, "tiny", thrift_byte), THRIFT_FIELD(2, "small", thrift_i16),
                   THRIFT_FIELD(3, "number", thrift_i32), THRIFT_FIELD(4, "large", thrift_i64),
                   THRIFT_FIELD(5, "text", thrift_text), THRIFT_FIELD(6, "bytes", thrift_bytes),
                   THRIFT_FIELD(7, "colour", colour), THRIFT_FIELD(8, "items", THRIFT_LIST_OF(inner)),
                   THRIFT_FIELD(9, "map", thrift_text_map),
                   THRIFT_FIELD(300, "pairs", THRIFT_MAP_OF(thrift_texts, thrift_i32)))};

static json_t *decode(const ThriftSpec *spec, const char *bytes, size_t length, GError **error)
{
    /* A copy of the exact size lets the sanitizer see a read past the end. */
    g_autofree char *exact = g_memdup2(bytes, length);
    ThriftReader reader = thrift_reader_over(exact ? exact : "", length);
    json_t *value = thrift_decode(&reader, spec);
    bool read = thrift_reader_finish(&reader, error);
    g_assert_true(read == (value != NULL));
    return value;
}

static GString *encode(const ThriftSpec *spec, const char *json, GError **error)
{
    g_autoptr(json_t) value = json_loads(json, 0, NULL);
    g_autoptr(GString) bytes = g_string_new(NULL);
    return thrift_encode(bytes, spec, value, error) ? g_steal_pointer(&bytes) : NULL;
}

static void assert_rejected(const char *bytes, size_t length, const char *reason)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(decode(&outer, bytes, length, &error));
    g_assert_cmpint(error->code, ==, EPROTO);
    g_assert_nonnull(strstr(error->message, reason));
}

static void test_bytes_are_those_of_the_protocol(void)
{
    g_autoptr(GString) bytes = encode(&outer,
                                      "{\"small\": -2, \"text\": \"\\u00e9\", \"colour\": \"GREEN\", "
                                      "\"items\": [{\"flag\": true, \"real\": 1.5}], \"map\": {\"k\": \"\"}}",
                                      NULL);
    static const char expected[] = "\x06\0\x02\xFF\xFE"
                                   "\x0B\0\x05\0\0\0\x02\xC3\xA9"
                                   "\x08\0\x07\0\0\0\x02"
                                   "\x0F\0\x08\x0C\0\0\0\x01\x02\0\x01\x01\x04\0\x02\x3F\xF8\0\0\0\0\0\0\0"
                                   "\x0D\0\x09\x0B\x0B\0\0\0\x01\0\0\0\x01k\0\0\0\0"
                                   "\0";
    g_assert_cmpmem(bytes->str, bytes->len, expected, sizeof expected - 1);
}

static void test_missing_members_are_zero_only_if_always_sent(void)
{
    const ThriftSpec spec = {THRIFT_MEMBERS(THRIFT_ALWAYS(1, "texts", thrift_texts),
                                            THRIFT_FIELD(2, "text", thrift_text),
                                            THRIFT_ALWAYS(3, "colour", colour))};
    g_autoptr(GString) bytes = encode(&spec, "{\"text\": null, \"other\": 1}", NULL);
    static const char expected[] = "\x0F\0\x01\x0B\0\0\0\0\x08\0\x03\0\0\0\x01\0";
    g_assert_cmpmem(bytes->str, bytes->len, expected, sizeof expected - 1);
}

static void test_values_that_do_not_fit_are_refused(void)
{
    static const char *const cases[][2] = {
        {"{\"tiny\": 128}", "tiny: 128 is out of range"},
        {"{\"number\": -2147483649}", "number: -2147483649 is out of range"},
        {"{\"number\": \"1\"}", "number: it must be a whole number"},
        {"{\"colour\": \"BLUE\"}", "colour: it must be one of RED, GREEN"},
        {"{\"text\": 1}", "text: it must be text"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(encode(&outer, cases[i][0], &error));
        g_assert_cmpstr(error->message, ==, cases[i][1]);
    }
}

static void test_what_a_newer_server_adds_is_skipped(void)
{
    g_autoptr(json_t) value = decode(&outer,
                                     BYTES("\x0E\0\x63\x0C\0\0\0\x01\x0A\0\x01\0\0\0\0\0\0\0\x01\0"
                                           "\x0B\0\x03\0\0\0\x01x"
                                           "\x08\0\x07\0\0\0\x09"
                                           "\x03\0\x01\xFF\0"),
                                     NULL);
    g_autoptr(json_t) expected = json_pack("{snsi}", "colour", "tiny", -1);
    g_assert_true(json_equal(value, expected));
}

static void test_sizes_and_nesting_are_bounded(void)
{
    g_autoptr(GString) deep = g_string_new(NULL);

    assert_rejected(BYTES("\x0B\0\x05\xFF\xFF\xFF\xFF"), "negative");
    assert_rejected(BYTES("\x0B\0\x05\x7F\xFF\xFF\xFF"), "128 MB");
    assert_rejected(BYTES("\x0F\0\x08\x0C\x07\xFF\xFF\xFF"), "ends early");
    assert_rejected(BYTES("\x0F\0\x63\x00\x07\xFF\xFF\xFF"), "type");
    assert_rejected(BYTES("\x0F\0\x08\x0B\0\0\0\x01"), "another type");
    assert_rejected(BYTES("\x0B\0\x05\0\0\0\x01\xFF\0"), "UTF-8");
    for (int i = 0; i < 100000; i++)
        thrift_put_field(deep, 99, THRIFT_STRUCT);
    assert_rejected(deep->str, deep->len, "nests deeper");
}

static json_t *random_text(GRand *random)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int left = g_rand_int_range(random, 0, 6); left > 0; left--)
        g_string_append_unichar(text,
                                (gunichar)g_rand_int_range(random, 0, g_rand_boolean(random) ? 128 : 0xD000));
    return json_stringn(text->str, text->len);
}

static json_t *random_value(GRand *random, const ThriftSpec *spec);

static json_t *random_container(GRand *random, const ThriftSpec *spec)
{
    json_t *container = spec->members || spec->key == &thrift_text ? json_object() : json_array();

    for (const ThriftMember *member = spec->members; member && member->name; member++)
        if (g_rand_int_range(random, 0, 4) > 0)
            json_object_set_new(container, member->name, random_value(random, member->spec));
    for (int left = spec->item ? g_rand_int_range(random, 0, 4) : 0; left > 0; left--) {
        g_autoptr(json_t) key = spec->key ? random_value(random, spec->key) : NULL;
        json_t *item = random_value(random, spec->item);
        if (json_is_object(container))
            json_object_set_new(container, json_string_value(key), item);
        else
            json_array_append_new(container, key ? json_pack("[Oo]", key, item) : item);
    }
    return container;
}

static json_t *random_value(GRand *random, const ThriftSpec *spec)
{
    gint64 bits = (gint64)((guint64)g_rand_int(random) << 32 | g_rand_int(random));
    g_autofree char *encoded = g_base64_encode((const guchar *)&bits, (gsize)bits % sizeof bits);

    switch (spec->type) {
    case THRIFT_BOOL:
        return json_boolean(bits & 1);
    case THRIFT_BYTE:
        return json_integer(bits >> 56);
    case THRIFT_I16:
        return json_integer(bits >> 48);
    case THRIFT_I32:
        return spec->words ? json_string(spec->words[bits & 1]) : json_integer(bits >> 32);
    case THRIFT_I64:
        return json_integer(bits);
    case THRIFT_DOUBLE:
        return json_real((double)bits / 3);
    case THRIFT_STRING:
        return spec->base64 ? json_string(encoded) : random_text(random);
    default:
        return random_container(random, spec);
    }
}

/* Gives no more than is asked for, and in a new place each time. */
typedef struct Trickle {
    const GString *bytes;
    size_t given;
    char *window;
} Trickle;

static void trickle(ThriftReader *reader, size_t need)
{
    Trickle *source = reader->source;
    size_t start = source->given - (size_t)(reader->end - reader->at);

    g_assert_cmpuint(start + need, <=, source->bytes->len);
    g_free(source->window);
    source->window = g_memdup2(source->bytes->str + start, need);
    source->given = start + need;
    reader->at = source->window;
    reader->end = source->window + need;
}

static void assert_streams(const GString *bytes)
{
    g_autoptr(GString) copy = g_string_new(NULL);
    Trickle source = {.bytes = bytes};
    ThriftReader reader = thrift_reader_over(bytes->str, 0);

    reader.refill = trickle;
    reader.source = &source;
    thrift_copy(&reader, THRIFT_STRUCT, copy);
    g_assert_true(thrift_reader_finish(&reader, NULL));
    g_assert_true(g_string_equal(copy, bytes));
    g_free(source.window);
}

static void test_random_values(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(9083);

    for (int round = 0; round < 2000; round++) {
        g_autoptr(json_t) value = random_value(random, &outer);
        g_autoptr(GString) bytes = g_string_new(NULL);
        g_assert_true(thrift_encode(bytes, &outer, value, NULL));
        g_autoptr(json_t) decoded = decode(&outer, bytes->str, bytes->len, NULL);
        g_assert_true(json_equal(decoded, value));
        assert_streams(bytes);

        size_t place = (size_t)g_rand_int_range(random, 0, (gint32)bytes->len);
        assert_rejected(bytes->str, place, "ends early");
        bytes->str[place] = (char)g_rand_int(random);
        json_decref(decode(&outer, bytes->str, bytes->len, NULL));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/thrift/bytes-are-those-of-the-protocol", test_bytes_are_those_of_the_protocol);
    g_test_add_func("/thrift/missing-members", test_missing_members_are_zero_only_if_always_sent);
    g_test_add_func("/thrift/values-that-do-not-fit-are-refused", test_values_that_do_not_fit_are_refused);
    g_test_add_func("/thrift/what-a-newer-server-adds-is-skipped", test_what_a_newer_server_adds_is_skipped);
    g_test_add_func("/thrift/sizes-and-nesting-are-bounded", test_sizes_and_nesting_are_bounded);
    g_test_add_func("/thrift/random-values-survive-streaming-cutting-and-damage", test_random_values);
    return g_test_run();
}
