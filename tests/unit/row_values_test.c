/* Scalars, Hive types, and the conversion of values to columns. */
#include "backends/formats/column_mapping.h"
#include "backends/model/row_json.h"

#include <math.h>

static void test_doubles_read_back_and_are_shortest(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 60000; i++) {
        guint64 bits = (guint64)g_rand_int(random) << 32 | g_rand_int(random);
        double number, back;
        memcpy(&number, &bits, sizeof number);
        if (i % 4)
            number = i % 4 == 1   ? g_rand_int(random) / pow(10, i % 15)
                     : i % 4 == 2 ? -g_rand_double(random) * pow(10, i % 21 - 5)
                                  : ldexp(1, i / 4 % 80 - 20);
        char text[SCALAR_SIZE + 1] = {0}, reference[SCALAR_SIZE];
        size_t length = scalar_format_double(number, text);
        g_assert_true(scalar_parse_double((Span){text, length}, &back));
        g_assert_true(isnan(number) ? isnan(back) : back == number && strtod(text, NULL) == number);
        snprintf(reference, sizeof reference, "%.15g", number);
        if (strtod(reference, NULL) == number && strchr(reference, '.'))
            g_assert_cmpstr(text, ==, reference);
    }
}

static void test_times_agree_with_glib(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int i = 0; i < 20000; i++) {
        Instant instant = {(gint64)g_rand_double_range(random, -62135596800.0, 253402300799.0), 0}, back;
        g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(instant.seconds);
        g_autofree char *reference = g_date_time_format(time, "%m-%d %H:%M:%S");
        char text[SCALAR_SIZE + 1] = {0};
        scalar_format_instant(instant, ' ', text);
        g_assert_cmpint(strtol(text, NULL, 10), ==, g_date_time_get_year(time));
        g_assert_cmpstr(text + strlen("2024-"), ==, reference);
        g_assert_true(scalar_parse_instant(span_of(text), &back));
        g_assert_cmpint(back.seconds, ==, instant.seconds);
    }
}

static void test_types(void)
{
    static const char *const cases[][2] = {
        {" MAP < String , Array<INTEGER> >", "map<string,array<int>>"},
        {"struct<`a:b`:decimal, Two words:char(3) comment 'x>'>",
         "struct<`a:b`:decimal(10,0),Two words:char(3)>"},
        {"uniontype<double precision,timestamp with local time zone>",
         "uniontype<double,timestamp with local time zone>"},
        {"struct<>", "struct<>"},
        {"map<int>", NULL},
        {"array<int,int>", NULL},
        {"decimal(39)", NULL},
        {"decimal(3,4)", NULL},
        {"varchar", NULL},
        {"int x", NULL},
        {"struct<`a", NULL},
        {"", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(HiveType) type = hive_type_parse(cases[i][0], NULL);
        g_autofree char *text = type ? hive_type_text(type) : NULL;
        g_assert_cmpstr(text, ==, cases[i][1]);
    }
    g_autoptr(GString) deep = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    for (int i = 0; i < 100000; i++)
        g_string_append(deep, "array<");
    g_assert_null(hive_type_parse(deep->str, &error));
    g_assert_nonnull(strstr(error->message, "nested"));
}

/* The text of a JSON value in a column; NULL if it is refused. */
static char *convert(const char *type_text, const char *json, Conversion conversion)
{
    g_autoptr(HiveType) columns = hive_type_new(HIVE_STRUCT);
    hive_type_add(columns, "v", hive_type_parse(type_text, NULL));
    g_autoptr(GString) row = g_string_new(NULL);
    g_autoptr(GString) typed = g_string_new(NULL);
    size_t start = row_open(row);
    g_assert_true(row_json_read_cell(span_of(json), ROW_JSON_DOCUMENT, span_of("v"), row, NULL));
    row_close(row, start);
    if (!row_convert(columns, span_of_string(row), conversion, typed, NULL))
        return NULL;
    Cell cell = row_find(span_of_string(typed), span_of("v"));
    GString *text = g_string_new(cell_is_null(&cell) ? "null" : "");
    g_assert_true(cell_append_text(text, &cell, columns->children[0], NULL));
    return g_string_free(text, FALSE);
}

static void test_conversions(void)
{
    /* The type, the value, what it is as input, and what it is when stored. */
    static const char *const cases[][4] = {
        {"tinyint", "128", NULL, "null"},
        {"smallint", "-32768", "-32768", "-32768"},
        {"int", "4294967297", NULL, "null"},
        {"int", "2.9", NULL, "2"},
        {"int", "2.0", "2", "2"},
        {"int", "\"7\"", "7", "null"},
        {"int", "\"1,234\"", "1234", "null"},
        {"int", "true", NULL, "null"},
        {"bigint", "9.3e18", NULL, "null"},
        {"bigint", "NaN", NULL, "null"},
        {"bigint", "\"-9223372036854775808\"", "-9223372036854775808", "null"},
        {"float", "0.1", "0.1", "0.1"},
        {"float", "1e39", NULL, "null"},
        {"double", "\"1,234\"", NULL, "null"},
        {"double", "\"1.234,5\"", "1234.5", "null"},
        {"double", "\"(1 234.5)\"", "-1234.5", "null"},
        {"double", "\"0,125\"", "0.125", "null"},
        {"decimal(5,2)", "1.005", NULL, "1.01"},
        {"decimal(5,2)", "999.995", NULL, "null"},
        {"decimal(5,2)", "-0.001", NULL, "0.00"},
        {"decimal(2,2)", "\"5e-1\"", "0.50", "0.50"},
        {"decimal(20,10)", "1e-9", "0.0000000010", "0.0000000010"},
        {"decimal(38,1)", "\"1234567890123456789012345678901234567.8\"",
         "1234567890123456789012345678901234567.8", "1234567890123456789012345678901234567.8"},
        {"varchar(2)", "\"äöü\"", NULL, "äö"},
        {"string", "{\"$oid\":\"0123456789abcdef01234567\"}", "0123456789abcdef01234567",
         "0123456789abcdef01234567"},
        {"string", "[1,{\"a\":2}]", "[1,{\"a\":2}]", "[1,{\"a\":2}]"},
        {"boolean", "\"Yes\"", "true", "null"},
        {"binary", "\"AAE=\"", "AAE=", "null"},
        {"binary", "\"not base64\"", NULL, "null"},
        {"date", "{\"$date\":\"1969-12-31T23:00:00Z\"}", NULL, "1969-12-31"},
        {"date", "\"2023-02-29\"", NULL, "null"},
        {"date", "\"01/02/2024\"", NULL, "null"},
        {"date", "\"01/13/2024\"", "2024-01-13", "null"},
        {"date", "\"1.2.2024\"", "2024-02-01", "null"},
        {"timestamp", "\"Feb 3, 2024 1:05 PM\"", "2024-02-03 13:05:00", "null"},
        {"timestamp", "\"2024-01-01T00:30:00.000000001+01:00\"", "2023-12-31 23:30:00.000000001",
         "2023-12-31 23:30:00.000000001"},
        {"timestamp", "{\"$timestamp\":{\"t\":60,\"i\":1}}", "1970-01-01 00:01:00", "1970-01-01 00:01:00"},
        {"array<int>", "[1,\"x\",3]", NULL, "[1,null,3]"},
        {"map<int,int>", "{\"01\":1,\"x\":2}", NULL, "{\"1\":1}"},
        {"struct<a:int,b:int>", "{\"B\":1}", "{\"a\":null,\"b\":1}", "{\"a\":null,\"b\":1}"},
        {"struct<a:int>", "{\"a\":1,\"z\":2}", NULL, "{\"a\":1}"},
        {"uniontype<int,string>", "{\"1\":5}", "{\"1\":\"5\"}", "{\"1\":\"5\"}"},
        {"uniontype<int,string>", "{\"2\":5}", NULL, "null"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_test_message("%s %s", cases[i][0], cases[i][1]);
        g_autofree char *input = convert(cases[i][0], cases[i][1], CONVERT_INPUT);
        g_autofree char *stored = convert(cases[i][0], cases[i][1], CONVERT_STORED);
        g_assert_cmpstr(input, ==, cases[i][2]);
        g_assert_cmpstr(stored, ==, cases[i][3]);
    }
}

static void assert_json(const GString *row, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_assert_true(row_json_append(text, span_of_string(row), ROW_JSON_TYPED, NULL));
    g_assert_cmpstr(g_strdelimit(text->str, "\"", '\''), ==, expected);
}

static void test_mapping(void)
{
    const char *stored =
        "{'_id':{'$oid':'0123456789abcdef01234567'},'addr':{'City':'Oslo','zip':1},'L':[{'V':2}]}";
    g_autoptr(HiveType) columns = hive_type_parse(
        "struct<id:" ROW_OBJECT_ID_TYPE ",city:string,items:array<struct<value:int>>,zip:int>", NULL);
    g_autoptr(ColumnMapping) mapping = column_mapping_new(
        columns, "{ID: '_id', city: 'addr.City', \"items.value\": 'L.V', zip: 'addr.zip'}", NULL);
    g_autoptr(GString) document = g_string_new(NULL);
    g_autoptr(GString) row = g_string_new(NULL);
    g_assert_true(column_mapping_parse_json(stored, document, NULL));
    column_mapping_read(mapping, span_of_string(document), row);
    assert_json(
        row,
        "{'id':{'oid':'0123456789abcdef01234567','bsontype':8},'city':'Oslo','items':[{'value':2}],'zip':1}");
    column_mapping_write(mapping, span_of_string(row), g_string_truncate(document, 0));
    assert_json(document, stored);

    static const char *const bad[] = {"{'a.b':'x'}", "{'a.b':'x.y','a':'z'}", "{'a':1}",
                                      "[]",          "{'a':'b'} x",           "{'a"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        g_assert_null(column_mapping_new(columns, bad[i], NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/rows/doubles", test_doubles_read_back_and_are_shortest);
    g_test_add_func("/rows/times", test_times_agree_with_glib);
    g_test_add_func("/rows/types", test_types);
    g_test_add_func("/rows/conversions", test_conversions);
    g_test_add_func("/rows/mapping", test_mapping);
    return g_test_run();
}
