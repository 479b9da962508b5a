/* The formats of data files: random rows come back as they were or are refused, however a file is compressed,
 * cut into pieces or split into ranges, and damaged files do no harm. */
#include "backends/formats/compression.h"
#include "backends/formats/serde.h"
#include "backends/model/row_json.h"

#define PICK(random, ...) \
    ((const char *[]){    \
        __VA_ARGS__})[g_rand_int_range(random, 0, G_N_ELEMENTS(((const char *[]){__VA_ARGS__})))]

#define COLUMNS                                                                                              \
    "struct<s:string,b:boolean,i:smallint,n:bigint,f:float,x:double,d:decimal(38,6),v:varchar(40),y:binary," \
    "day:date,t:timestamp,l:array<array<string>>,m:map<string,struct<a:string,e:map<string,timestamp>>>,"    \
    "u:uniontype<int,array<string>>>"

typedef struct Case {
    const char *name;
    SerdeNew create;
    const char *properties;
} Case;

static const Case cases[] = {
    {"text", serde_text_new, "{}"},
    {"escaped", serde_text_new,
     "{\"field.delim\":\",\",\"collection.delim\":\"|\",\"escape.delim\":\"\\\\\","
     "\"serialization.escape.crlf\":\"true\",\"skip.header.line.count\":\"1\"}"},
    {"footer", serde_text_new, "{\"serialization.null.format\":\"\",\"skip.footer.line.count\":\"2\"}"},
    {"csv", serde_csv_new, "{}"},
    {"json", serde_json_new, "{}"},
    {"openx", serde_openx_new, "{\"mapping.a\":\"A-1\"}"},
    {"bson", serde_bson_new, "{\"mongo.columns.mapping\":\"{\\\"s\\\":\\\"Outer.S\\\"}\"}"},
    {"avro", serde_avro_new, "{}"},
    {"avro-deflate", serde_avro_new, "{\"avro.output.codec\":\"deflate\"}"},
    {"avro-snappy", serde_avro_new, "{\"avro.output.codec\":\"snappy\"}"},
    {"avro-zstandard", serde_avro_new, "{\"avro.output.codec\":\"zstandard\"}"},
};

static const char *random_scalar(GRand *random, HiveKind kind)
{
    switch (kind) {
    case HIVE_BOOLEAN:
        return PICK(random, "true", "false");
    case HIVE_SMALLINT:
    case HIVE_INT:
        return PICK(random, "0", "-32768", "64", "32767");
    case HIVE_BIGINT:
        return PICK(random, "-9223372036854775808", "9223372036854775807", "9007199254740993", "-1");
    case HIVE_FLOAT:
    case HIVE_DOUBLE:
        return PICK(random, "0.1", "-0.0", "3e38", "1e-30", "0.30000000000000004", "7", "-Infinity");
    case HIVE_DECIMAL:
        return PICK(random, "0", "-0.000001", "1.28", "-99999999999999999999999999999999.999999",
                    "1234567890.12345");
    case HIVE_BINARY:
        return PICK(random, "AP8=", "CgENLA==", "AAAA", "");
    case HIVE_DATE:
        return PICK(random, "0001-01-01", "1969-12-31", "2024-02-29", "9999-12-31");
    case HIVE_TIMESTAMP:
        return PICK(random, "1969-12-31 23:59:59.999", "2024-02-29 00:00:00", "9999-12-31 23:59:59");
    default:
        return g_rand_int_range(random, 0, 8)
                   ? PICK(random, "plain", " é😀 ", "\"", "a\"\"b", "a,b|c", "\\", "n\\n", "x\\\"", "null",
                          "{[")
                   : PICK(random, "", "\\N", "\1", "a\2", "\3", "x\r\ny", "\xef\xbb\xbf", "$date");
    }
}

static void put_random_members(GRand *random, const HiveType *type, GString *out);

static void put_random(GRand *random, const HiveType *type, Span key, GString *out)
{
    if (!g_rand_int_range(random, 0, type->kind == HIVE_UNION ? 2 : 8)) {
        row_put_null(out, key);
    } else if (!hive_type_is_nested(type)) {
        g_assert_true(row_convert_text(type, key, span_of(random_scalar(random, type->kind)), CONVERT_INPUT,
                                       out, NULL));
    } else {
        row_put_key(out, type->kind == HIVE_ARRAY ? BSON_TYPE_ARRAY : BSON_TYPE_DOCUMENT, key);
        put_random_members(random, type, out);
    }
}

static void put_random_members(GRand *random, const HiveType *type, GString *out)
{
    size_t start = row_open(out), count = (size_t)g_rand_int_range(random, 0, 3);
    IndexKey room;
    if (type->kind == HIVE_UNION)
        put_random(random, type->children[count % 2], row_index_key(&room, count % 2), out);
    for (size_t i = 0; type->kind == HIVE_STRUCT && i < type->count; i++)
        put_random(random, type->children[i], span_of(type->children[i]->name), out);
    for (size_t i = 0; type->kind == HIVE_ARRAY && i < count; i++)
        put_random(random, type->children[0], row_index_key(&room, i), out);
    for (size_t i = 0; type->kind == HIVE_MAP && i < count; i++)
        put_random(random, type->children[1], span_of(i ? "other" : random_scalar(random, HIVE_STRING)), out);
    row_close(out, start);
}

/* Fills `file` and `rows` with those of some random rows that the format takes. */
static void write_file(GRand *random, const Serde *serde, int tries, GString *file, GString *rows)
{
    g_assert_true(!serde->ops->encode_head || serde->ops->encode_head(serde, file, NULL));
    for (int i = 0; i < tries; i++) {
        g_autoptr(GError) error = NULL;
        size_t row_start = rows->len, file_start = file->len;
        put_random_members(random, serde->columns, rows);
        if (serde->ops->encode(serde, (Span){rows->str + row_start, rows->len - row_start}, file, &error))
            continue;
        g_assert_error(error, CATALOGFS_ERROR, EINVAL);
        rows->len = row_start;
        file->len = file_start;
    }
    if (serde->ops->encode_tail)
        serde->ops->encode_tail(serde, file);
}

static bool collect(Span bytes, void *out, GError **error)
{
    (void)error;
    row_append(out, bytes.start, bytes.length);
    return true;
}

/* Appends the rows of a range, and leaves in it where the reader was done. */
static bool read_range(GRand *random, const Serde *serde, Span file, SerdeRange *range, GString *rows)
{
    g_autoptr(SerdeReader) reader = serde_reader_new(serde, *range, collect, rows);
    for (size_t at = (size_t)reader->position; at < file.length && !reader->done; reader->jumped = false) {
        size_t wanted = (size_t)g_rand_int_range(random, 1, 300), length = MIN(wanted, file.length - at);
        g_autofree char *piece = g_memdup2(file.start + at, length);
        if (!serde_reader_feed(reader, (Span){piece, length}, NULL))
            return false;
        at = reader->jumped ? (size_t)reader->position : at + length;
    }
    bool sound = serde_reader_finish(reader, NULL);
    range->known = reader->position;
    return sound;
}

static void assert_same_rows(const GString *found, const GString *wanted)
{
    Span left = span_of_string(found), right = span_of_string(wanted);
    for (Span one, other; row_next(&left, &one) && row_next(&right, &other);) {
        g_autoptr(GString) got = g_string_new(NULL);
        g_autoptr(GString) expected = g_string_new(NULL);
        row_json_append(got, one, ROW_JSON_DOCUMENT, NULL);
        row_json_append(expected, other, ROW_JSON_DOCUMENT, NULL);
        g_assert_cmpstr(g_string_append_c(got, '\n')->str, ==, g_string_append_c(expected, '\n')->str);
    }
    g_assert_cmpmem(found->str, found->len, wanted->str, wanted->len);
}

static Serde *serde_for(const Case *test)
{
    g_autoptr(HiveType) columns = hive_type_parse(COLUMNS, NULL);
    g_autoptr(json_t) properties = json_parse(test->properties, strlen(test->properties), NULL);
    Serde *serde = test->create(&(SerdeSetup){columns, properties, false}, NULL);
    g_assert_nonnull(serde);
    return serde;
}

static void test_round_trip(const void *test)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    g_autoptr(Serde) serde = serde_for(test);
    g_autoptr(GString) file = g_string_new(NULL);
    g_autoptr(GString) rows = g_string_new(NULL);
    g_autoptr(GString) found = g_string_new(NULL);
    write_file(random, serde, 1000, file, rows);
    g_assert_cmpuint(row_count(span_of_string(rows)), >, 100);
    g_assert_true(read_range(random, serde, span_of_string(file), &SERDE_WHOLE_FILE, found));
    assert_same_rows(found, rows);

    found->len = 0;
    for (SerdeRange range = {0}; !serde->is_whole && range.to < (gint64)file->len; range.from = range.to) {
        range.to = range.from + g_rand_int_range(random, range.from ? 1 : 100, 400);
        g_assert_true(read_range(random, serde, span_of_string(file), &range, found));
    }
    if (!serde->is_whole)
        assert_same_rows(found, rows);
}

static void test_damage(const void *test)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(11);
    g_autoptr(Serde) serde = serde_for(test);
    for (int round = 0; round < 300; round++) {
        g_autoptr(GString) file = g_string_new(NULL);
        g_autoptr(GString) rows = g_string_new(NULL);
        write_file(random, serde, 8, file, rows);
        for (int i = 0; i < 2 && file->len; i++)
            file->str[g_rand_int_range(random, (int)file->len * (round % 4) / 4, (int)file->len)] =
                (char)g_rand_int(random);
        read_range(random, serde, span_of_string(file), &SERDE_WHOLE_FILE, g_string_truncate(rows, 0));
        Span batch = span_of_string(rows);
        for (Span row; row_next(&batch, &row);)
            g_assert_true(row_validate(row, NULL));
    }
}

static bool squeeze(GRand *random, Compression compression, bool packs, Span bytes, GString *out)
{
    g_autoptr(Squeezer) squeezer = squeezer_new(compression, packs, collect, out);
    for (size_t at = 0, length; at < bytes.length; at += length) {
        length = (size_t)g_rand_int_range(random, 1, g_rand_boolean(random) ? 9 : 200000);
        length = MIN(length, bytes.length - at);
        if (!squeezer_feed(squeezer, (Span){bytes.start + at, length}, NULL))
            return false;
    }
    return squeezer_finish(squeezer, NULL);
}

static void test_compression(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(13);
    static const size_t sizes[] = {1, 128 << 10, 256 << 10, 300001};
    for (Compression compression = COMPRESSION_GZIP; compression <= COMPRESSION_RAW_DEFLATE; compression++)
        for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
            g_autoptr(GString) plain = g_string_new(NULL);
            g_autoptr(GString) packed = g_string_new(NULL);
            g_autoptr(GString) found = g_string_new(NULL);
            while (plain->len < sizes[i])
                g_string_append_c(plain, i % 2 ? (char)g_rand_int(random) : 'a');
            g_assert_true(squeeze(random, compression, true, span_of_string(plain), packed));
            g_assert_true(squeeze(random, compression, false, span_of_string(packed), found));
            g_assert_cmpmem(found->str, found->len, plain->str, plain->len);
            size_t cut = (size_t)g_rand_int_range(random, 1, (int)packed->len);
            g_assert_false(squeeze(random, compression, false, (Span){packed->str, cut}, found));
        }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *round_trip = g_strconcat("/serde/round-trip/", cases[i].name, NULL);
        g_autofree char *damage = g_strconcat("/serde/damage/", cases[i].name, NULL);
        g_test_add_data_func(round_trip, &cases[i], test_round_trip);
        g_test_add_data_func(damage, &cases[i], test_damage);
    }
    g_test_add_func("/serde/compression", test_compression);
    return g_test_run();
}
