/* Records: what normalizing takes and refuses, and that whatever is fitted to a store reads back the same. */
#include "backends/model/timestamp.h"
#include "fs/core/carry.h"
#include "fs/core/fit_record.h"
#include "tests/unit/random_record.h"

#include <string.h>

static json_t *parse(const char *text)
{
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
    json_t *value = json_parse(quoted, strlen(quoted), NULL);
    g_assert_nonnull(value);
    return value;
}

static void assert_same_text(const json_t *left, const json_t *right)
{
    g_autoptr(GString) left_text = g_string_new(NULL);
    g_autoptr(GString) right_text = g_string_new(NULL);
    record_append_file(left_text, left);
    record_append_file(right_text, right);
    g_assert_cmpstr(left_text->str, ==, right_text->str);
}

static void test_spellings_become_one(void)
{
    g_autoptr(json_t) input = parse(
        "{'Parameters': {'b': 1, 'a': null}, 'Name': 'x', 'CreateTime': 1700000000.5, 'Retention': '0', "
        "'OWNER_TYPE': 'USER', 'WRITE_ID': 7, 'PartitionKeys': [], 'StorageDescriptor': {'SerdeInfo': {}, "
        "'SortColumns': [{'Column': 'id', 'SortOrder': 0}], 'SkewedInfo': {'SkewedColumnValues': [['a', "
        "'bc']]}}}");
    g_autoptr(json_t) wanted =
        parse("{'createTime': '2023-11-14T22:13:20Z', 'storageDescriptor': {'sortColumns': [{'column': 'id', "
              "'order': 0}], 'skewedInfo': {'skewedColumnValues': ['1$a2$bc']}}, 'parameters': {'a': '', "
              "'b': '1'}}");
    g_autoptr(json_t) record = record_normalize(RECORD_TABLE, input, NULL);
    assert_same_text(record, wanted);
}

static void test_refusals_name_the_field(void)
{
    static const char *const cases[][2] = {
        {"{'ownr': 'x'}", "no field 'ownr'"},
        {"{'owner': 'x', 'Owner': 'y'}", "'owner' is given twice"},
        {"{'retention': 1.5}", "retention: expected a whole number"},
        {"{'createTime': '01/02/2024'}", "createTime: expected a time"},
        {"{'storageDescriptor': {'columns': [{'name': 'a'}, {}]}}",
         "columns: item 2: the field 'name' is missing"},
        {"{'parameters': {'a': 1.10}}", "parameters: a: expected text"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) input = parse(cases[i][0]);
        g_autoptr(GError) error = NULL;
        g_assert_null(record_normalize(RECORD_TABLE, input, &error));
        g_assert_true(error_is(error, EINVAL));
        g_assert_nonnull(strstr(error->message, cases[i][1]));
    }
}

static void test_times(void)
{
    static const char *const same[] = {"2017-04-04T08:58:43Z",
                                       "2017-04-04 10:58:43.25+02:00",
                                       "2017-04-04T08:58:43",
                                       "Apr 04, 2017 08:58:43 AM",
                                       "1491296323",
                                       "1491296323000",
                                       "{\"millis\":1491296323000}"};
    static const char *const none[] = {"Jan 01, 1970 12:00:00 AM", "Jan 01, 1970 00:00:00 AM", "{}", ""};
    static const char *const bad[] = {"2017-02-30T00:00:00Z", "04/04/2017", "1e99", "nan", "{\"a\":[]}"};
    gint64 seconds;
    for (size_t i = 0; i < G_N_ELEMENTS(same); i++)
        g_assert_true(timestamp_parse(same[i], &seconds) && seconds == 1491296323);
    for (size_t i = 0; i < G_N_ELEMENTS(none); i++)
        g_assert_true(timestamp_parse(none[i], &seconds) && seconds == 0);
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        g_assert_false(timestamp_parse(bad[i], &seconds));
}

static Limits *tight_limits(void)
{
    Limits *limits = limits_new();
    limits_set(limits, "table.createTime", (Limit){.hold = HOLD_ASSIGNED});
    limits_set(limits, "grant.createTime", (Limit){.hold = HOLD_ASSIGNED});
    limits_set(limits, "table.lastAccessTime", (Limit){.min = 0, .max = 1000000000});
    limits_set(limits, "table.constraints", (Limit){.hold = HOLD_NEVER});
    limits_set(limits, "table.parameters", (Limit){.max_chars = 60});
    limits_set(limits, "column.name", (Limit){.lower_case = true});
    limits_set(limits, "column.comment",
               (Limit){.max_chars = 3, .charset = CHARSET_LATIN1, .controls = CONTROLS_TAB});
    limits_set(limits, "column.parameters", (Limit){.hold = HOLD_NEVER});
    limits_set(limits, "columnStatistics.bitVectors", (Limit){.hold = HOLD_NEVER});
    limits_set(limits, "storageDescriptor.skewedInfo", (Limit){.hold = HOLD_NEVER});
    return limits;
}

/* The record as a store with those limits gives it back. */
static json_t *store(const json_t *record)
{
    g_autoptr(Limits) limits = tight_limits();
    Catalog catalog = {&(CatalogOps){0},
                       {.label = "the store", .limits = limits, .live = true, .hive_major = 3}};
    Name name = name_table("a", "b");
    g_autoptr(json_t) note = NULL;
    g_autoptr(json_t) fitted = fit_record(&(FitTarget){.store = &catalog}, &(Call){0}, &name, RECORD_TABLE,
                                          record, NULL, &note, NULL);
    if (!fitted)
        return NULL;
    carry_attach(RECORD_TABLE, limits, fitted, note);
    record_set_time(fitted, "createTime", 12345);
    return record_normalize(RECORD_TABLE, fitted, NULL);
}

static void test_fitted_records_read_back(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int stored_count = 0;
    for (int i = 0; i < 500; i++) {
        g_autoptr(json_t) record = random_record(random, RECORD_TABLE);
        g_autoptr(json_t) again = record_normalize(RECORD_TABLE, record, NULL);
        assert_same_text(again, record);
        g_autoptr(json_t) stored = store(record);
        if (!stored)
            continue;
        g_assert_null(json_object_get(stored, "constraints"));
        g_autoptr(json_t) restored = carry_restore(RECORD_TABLE, stored, NULL);
        assert_same_text(restored, record);
        stored_count++;
    }
    g_assert_cmpint(stored_count, >, 400);
}

static void test_version_1_still_reads(void)
{
    g_autoptr(json_t) stored =
        parse("{'createTime': 99, 'storageDescriptor': {'columns': [{'name': 'id', 'comment': 'two'}, "
              "{'name': 'altered', 'comment': 'new'}]}}");
    json_set_text(
        json_ensure_object(stored, "parameters"), CARRY_PARAMETER,
        "{\"version\":1,\"assigned\":[\"table.createTime\"],\"fields\":[{\"path\":[\"owner\"],\"value\":"
        "\"me\"},{\"path\":"
        "[\"storageDescriptor\",\"columns\",0,\"comment\"],\"of\":\"id\",\"value\":\"two\\nlines\",\"sto");
    json_set_text(json_ensure_object(stored, "parameters"), CARRY_PARAMETER ".1",
                  "red\":\"7adde2268e59a890\"},{\"path\":[\"storageDescriptor\",\"columns\",1,\"comment\"],"
                  "\"of\":\"altered\","
                  "\"value\":\"two\\nlines\",\"stored\":\"7adde2268e59a890\"}]}");
    g_autoptr(json_t) wanted =
        parse("{'owner': 'me', 'storageDescriptor': {'columns': [{'name': 'id', 'comment': "
              "'two\\nlines'}, {'name': 'altered', 'comment': 'new'}]}}");
    g_autoptr(json_t) restored = carry_restore(RECORD_TABLE, stored, NULL);
    assert_same_text(restored, wanted);

    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) newer = json_pack("{s{ss}}", "parameters", CARRY_PARAMETER, "{\"version\":2}");
    g_assert_null(carry_restore(RECORD_TABLE, newer, &error));
    g_assert_true(error_is(error, ENOTSUP));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/record/spellings-become-one", test_spellings_become_one);
    g_test_add_func("/record/refusals-name-the-field", test_refusals_name_the_field);
    g_test_add_func("/record/times", test_times);
    g_test_add_func("/record/fitted-records-read-back", test_fitted_records_read_back);
    g_test_add_func("/record/version-1-still-reads", test_version_1_still_reads);
    return g_test_run();
}
