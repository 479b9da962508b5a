/* Partitions in bulk: the quick parser agrees with the normalizer, however the bytes are cut, and sets sort.
 */
#include "backends/formats/record_split.h"
#include "backends/model/partition_parser.h"
#include "backends/model/partition_set.h"
#include "tests/unit/random_record.h"

#include <string.h>

typedef struct Reading {
    PartitionParser *parser;
    GString *lines;
} Reading;

static bool take(JsonScan *scan, size_t line, void *data, GError **error)
{
    (void)line;
    Reading *reading = data;
    const Partition *partition = partition_parser_read(reading->parser, scan, error);
    if (!partition)
        return false;
    partition_append_json(reading->lines, partition);
    g_string_append_c(reading->lines, '\n');
    return true;
}

/* The canonical lines of `text`, fed in pieces of random length; NULL if it is refused. */
static char *read_all(GRand *random, const char *text, GError **error)
{
    g_autoptr(PartitionParser) parser = partition_parser_new(PARTITION_STRICT);
    Reading reading = {parser, g_string_new(NULL)};
    RecordSplit *split = record_split_new(true, "Partitions", take, &reading);
    bool read = true;
    for (size_t left = strlen(text), length; read && left > 0; text += length, left -= length) {
        length = (size_t)g_rand_int_range(random, 1, g_rand_boolean(random) ? 8 : 5000);
        length = MIN(length, left);
        read = record_split_feed(split, text, length, error);
    }
    read = read && record_split_finish(split, error);
    record_split_free(split);
    return g_string_free(reading.lines, !read);
}

static void test_every_wrapping_reads_alike(void)
{
    static const struct {
        const char *start, *before, *after, *between, *end;
        size_t flags;
    } styles[] = {
        {"", "", "", "\n", "\n", JSON_COMPACT},
        {"\xEF\xBB\xBF\r\n", "", "", "\r\n\r\n", "", JSON_ENSURE_ASCII | JSON_SORT_KEYS},
        {"", "{\"type\":\"partition\",\"table\":\"t\",\"item\":", "}", "\n", "\n", JSON_SORT_KEYS},
        {"", "", "", "\n", "\n", JSON_INDENT(2)},
        {"[", "", "", ",", "]", JSON_COMPACT},
        {"{\n  \"Partitions\": [\n", "", "", ",\n", "\n  ],\n  \"NextToken\": \"}]\"\n}\n", JSON_INDENT(4)},
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (size_t round = 0; round < 20 * G_N_ELEMENTS(styles); round++) {
        size_t style = round % G_N_ELEMENTS(styles);
        g_autoptr(GString) input = g_string_new(styles[style].start);
        g_autoptr(GString) wanted = g_string_new(NULL);
        g_autoptr(json_t) record = NULL;
        for (int i = 0; i < 8; i++) {
            /* Often only the location changes, which is the parser's quick case. */
            if (!json_get_text(json_object_get(record, "storageDescriptor"), "location") ||
                g_rand_boolean(random)) {
                json_decref(record);
                record = random_record(random, RECORD_PARTITION);
            } else {
                json_object_set_new(json_object_get(record, "storageDescriptor"), "location",
                                    random_text(random));
            }
            g_string_append_printf(input, "%s%s", i > 0 ? styles[style].between : "", styles[style].before);
            json_append(input, record, styles[style].flags);
            g_string_append(input, styles[style].after);
            json_append(wanted, record, JSON_COMPACT);
            g_string_append_c(wanted, '\n');
        }
        g_autoptr(GError) error = NULL;
        g_autofree char *lines = read_all(random, g_string_append(input, styles[style].end)->str, &error);
        g_assert_no_error(error);
        g_assert_cmpstr(lines, ==, wanted->str);
    }
}

static void test_damaged_lines_are_judged_as_the_normalizer_does(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(PartitionParser) parser = partition_parser_new(PARTITION_STRICT);
    for (int round = 0; round < 3000; round++) {
        g_autoptr(json_t) record = random_record(random, RECORD_PARTITION);
        g_autoptr(GString) line = g_string_new(NULL);
        json_append(line, record, JSON_COMPACT);
        JsonScan scan = json_scan_over(line->str, line->len);
        g_assert_nonnull(partition_parser_read(parser, &scan, NULL));

        static const char damage[] = "\"\\{}[],: 0x\xff";
        line->str[g_rand_int_range(random, 0, (int)line->len)] =
            damage[g_rand_int_range(random, 0, sizeof damage - 1)];
        g_autoptr(json_t) tree = json_parse(line->str, line->len, NULL);
        g_autoptr(json_t) wanted = tree ? record_normalize(RECORD_PARTITION, tree, NULL) : NULL;
        scan = json_scan_over(line->str, line->len);
        const Partition *partition = partition_parser_read(parser, &scan, NULL);
        g_autoptr(json_t) read =
            partition && json_scan_done(&scan) ? partition_to_json(partition, true) : NULL;
        g_assert_true(json_same(read, wanted));
    }
}

static void test_errors_name_the_line(void)
{
    static const char *const cases[][2] = {
        {"{\"values\":[\"a\"]}\n\n{\"values\":[\"b\"]\n", "line 3: bad JSON: the line ends before"},
        {"{\n\"values\":[\"a\"]\n}\npartitions\n", "line 4: expected a JSON object"},
        {"{\"values\":[\"a\"]}\n{\"values\":[\"b", "line 2: bad JSON: the file ends inside a record"},
        {"{\"type\":\"table\",\"item\":{}}\n", "line 1: this is a table record"},
        {"\xFF\xFE{", "line 1: the file is UTF-16"},
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(read_all(random, cases[i][0], &error));
        g_assert_true(g_str_has_prefix(error->message, cases[i][1]));
    }
}

static void test_a_set_larger_than_memory_sorts(void)
{
    enum { COUNT = 60000, LAYOUTS = 100, STRIDE = 7919 };
    g_autoptr(json_t) table = json_pack("{s[{ss}]}", "partitionKeys", "name", "N");
    g_autoptr(PartitionSet) set = partition_set_new(table);
    g_autofree char *location = g_strnfill(200, 'x');
    for (size_t i = 0; i < COUNT; i++) {
        size_t number = i * STRIDE % COUNT;
        g_autofree char *value = g_strdup_printf("/%06zu", number);
        g_autoptr(json_t) descriptor = json_pack("{si}", "numberOfBuckets", (int)(number % LAYOUTS));
        g_autoptr(Layout) layout = layout_new(descriptor, NULL);
        Partition partition = {.values = (const char *const *)&value,
                               .value_count = 1,
                               .location = location,
                               .layout = layout,
                               .line = number};
        g_assert_true(partition_set_add(set, &partition, NULL));
    }
    g_autoptr(PartitionCursor) cursor = partition_cursor_new(set);
    size_t number = 0;
    for (const Partition *partition; (partition = partition_cursor_next(cursor)); number++) {
        g_autofree char *name = g_strdup_printf("n=%%2F%06zu", number);
        g_assert_cmpstr(partition->name, ==, name);
        g_assert_cmpstr(partition->location, ==, location);
        g_assert_cmpuint(partition->line, ==, number);
        g_assert_cmpint(json_get_integer(layout_json(partition->layout), "numberOfBuckets"), ==,
                        number % LAYOUTS);
    }
    g_assert_true(partition_cursor_finish(cursor, NULL));
    g_assert_cmpuint(number, ==, COUNT);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/partition/every-wrapping-reads-alike", test_every_wrapping_reads_alike);
    g_test_add_func("/partition/damaged-lines", test_damaged_lines_are_judged_as_the_normalizer_does);
    g_test_add_func("/partition/errors-name-the-line", test_errors_name_the_line);
    g_test_add_func("/partition/a-set-larger-than-memory-sorts", test_a_set_larger_than_memory_sorts);
    return g_test_run();
}
