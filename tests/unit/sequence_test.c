#include "backends/formats/properties.h"
#include "fs/core/sequence_rules.h"
#include "fs/core/sequence_text.h"

#include <inttypes.h>

enum { SEED = 4 };

static void store(Counter *counter, const Plan *plan)
{
    g_autofree char *text = counter_record_render(&plan->record);
    *counter = (Counter){.exists = true, .hi = plan->record.hi};
    g_assert_true(counter_record_parse(text, strlen(text), &counter->record, NULL));
    g_assert_true(counter_record_equal(&counter->record, &plan->record));
}

static void issue(GHashTable *issued, gint64 first, gint64 count)
{
    for (gint64 id = first; id < first + count; id++)
        g_assert_true(g_hash_table_add(issued, GSIZE_TO_POINTER(id + 1)));
}

typedef struct Client {
    Memory memory;
    Range held;
} Client;

static void random_step(GRand *random, gint64 lo, Counter *counter, Client *client, gint64 *floor,
                        GHashTable *issued)
{
    Position before = {0}, wanted = {lo, 0};
    Plan plan;
    g_assert_true(rules_position(counter, lo, &before, NULL));
    g_assert_cmpint(before.next, >=, *floor);
    gint64 count = g_rand_int_range(random, 1, (gint32)(3 * lo));
    switch (g_rand_int_range(random, 0, 4)) {
    case 0: /* hive-hilo */
        counter->hi = counter->exists ? counter->hi + 1 : 0;
        counter->exists = true;
        g_assert_cmpint(counter->hi * lo, >=, *floor);
        issue(issued, counter->hi * lo, lo);
        break;
    case 1:
        wanted.next = MAX(0, before.next + count - lo);
        g_assert_true(rules_plan_advance(counter, &client->memory, &wanted, &plan, NULL));
        if (plan.writes)
            store(counter, &plan);
        *floor = MAX(before.next, wanted.next);
        g_assert_true(rules_position(counter, 0, &before, NULL));
        g_assert_cmpint(before.next, ==, *floor);
        g_assert_true(rules_plan_advance(counter, &client->memory, &wanted, &plan, NULL));
        g_assert_false(plan.writes);
        break;
    default:
        g_assert_true(rules_plan_draw(counter, &client->memory, &wanted, client->held, count, &plan, NULL));
        g_assert_cmpint(plan.range.first, >=, MIN(*floor, client->held.first));
        g_assert_cmpint(plan.range.end - plan.range.first, >=, count);
        store(counter, &plan);
        issue(issued, plan.range.first, count);
        *client = (Client){{plan.record.birth, plan.range.end}, {plan.range.first + count, plan.range.end}};
    }
}

static void test_no_id_twice(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (int round = 0; round < 300; round++) {
        g_autoptr(GHashTable) issued = g_hash_table_new(NULL, NULL);
        gint64 lo = g_rand_int_range(random, 1, 12), floor = 0;
        Counter counter = {0};
        Client clients[3] = {0};
        for (int step = 0; step < 60; step++)
            random_step(random, lo, &counter, &clients[g_rand_int_range(random, 0, 3)], &floor, issued);
        for (Client *client = clients; client < clients + 3; client++)
            issue(issued, client->held.first, client->held.end - client->held.first);
    }
}

static void test_overflow(void)
{
    static const Position starts[] = {
        {1, G_MAXINT64}, {200, G_MAXINT64 - 7}, {COUNTER_MAX_LO, G_MAXINT64 - 1}};
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
        g_autoptr(GError) error = NULL;
        Plan plan;
        g_assert_false(
            rules_plan_draw(&(Counter){0}, &(Memory){0}, &starts[i], (Range){0}, 1, &plan, &error));
        g_assert_true(error_is(error, EOVERFLOW));
    }
}

static void test_default_lo_holds_once_drawn_from(void)
{
    Counter counter = {0};
    Memory none = {0};
    Plan plan;
    g_assert_true(rules_plan_advance(&counter, &none, &(Position){0, 4401}, &plan, NULL));
    store(&counter, &plan);
    g_assert_true(rules_plan_advance(&counter, &none, &(Position){1000, 0}, &plan, NULL));
    g_assert_cmpint(plan.record.first, ==, 4401);
    g_assert_cmpint(plan.record.hi, ==, 4);

    Counter drawn_by_java = counter;
    drawn_by_java.hi++;
    g_assert_false(rules_plan_advance(&drawn_by_java, &none, &(Position){1000, 0}, &plan, NULL));
    g_assert_true(rules_plan_draw(&counter, &none, &(Position){0}, (Range){0}, 1, &plan, NULL));
    store(&counter, &plan);
    g_assert_false(rules_plan_advance(&counter, &none, &(Position){1000, 0}, &plan, NULL));
}

static void test_printer(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (gint64 power = 1, digits = 1; digits <= 19; power *= ++digits <= 19 ? 10 : 1) {
        IdPrinter printer = {.next = MAX(0, power - g_rand_int_range(random, 0, 700)), .end = power + 1234};
        g_autoptr(GString) expected = g_string_new(NULL);
        g_autoptr(GString) printed = g_string_new(NULL);
        for (gint64 id = printer.next; id < printer.end; id++)
            g_string_append_printf(expected, "%" PRId64 "\n", id);
        for (size_t length = 1; length;) {
            size_t capacity = g_rand_int_range(random, 1, g_rand_boolean(random) ? 8 : 6000);
            g_autofree char *bytes = g_malloc(capacity);
            length = id_printer_fill(&printer, bytes, capacity);
            g_string_append_len(printed, bytes, (gssize)length);
        }
        g_assert_cmpstr(printed->str, ==, expected->str);
    }
}

static void test_positions(void)
{
    static const struct {
        const char *text;
        int errnum;
        Position position;
    } cases[] = {
        {"{}", 0, {0, 0}},
        {"{\"Low\": \"010\", \"seed\": 1e3}", 0, {10, 1000}},
        {"{\"lo\": 200, \"hi\": 21}", 0, {200, 4400}},
        {"{\"next\": 9223372036854775807}", 0, {0, G_MAXINT64}},
        {"{\"lo\": 200,", ENODATA, {0}},
        {"{\"lo\": null, \"hi\": 21}", EINVAL, {0}},
        {"{\"hi\": 21}", EINVAL, {0}},
        {"{\"lo\": 2, \"low\": 3}", EINVAL, {0}},
        {"{\"next\": 1.5}", EINVAL, {0}},
        {"{\"next\": 1e18}", EINVAL, {0}},
        {"{\"next\": true}", EINVAL, {0}},
        {"{\"next\": \"1,000\"}", EINVAL, {0}},
        {"4400", EINVAL, {0}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        Position position;
        if (position_parse(cases[i].text, strlen(cases[i].text), &position, &error))
            g_assert_cmpmem(&position, sizeof position, &cases[i].position, sizeof position);
        g_assert_cmpint(error ? error->code : 0, ==, cases[i].errnum);
    }
}

static bool note_property(const char *key, const char *value, void *data, GError **error)
{
    (void)error;
    g_string_append_printf(data, "[%s|%s]", key, value);
    return true;
}

static void test_properties(void)
{
    static const char *const cases[][2] = {
        {"\xEF\xBB\xBF# note \\\na=1\r\n\r\n ! note\rb : 2 \nc 3\nd", "[a|1][b|2 ][c|3][d|]"},
        {"a\\ b\\=c==x\\\\\nlong=1\\\r\n   #2\\", "[a b=c|=x\\][long|1#2]"},
        {"\\u00e9\\uD83D\\uDE00=\\t\\q", "[é😀|\tq]"},
        {"a=1\\\n2\nb=\\u12", "line 3: "},
        {"a=\\uD83D", "line 1: "},
        {"# \xE9\n\xE9=1", "line 2: "},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) seen = g_string_new(NULL);
        g_autoptr(GError) error = NULL;
        if (properties_parse(cases[i][0], strlen(cases[i][0]), note_property, seen, &error))
            g_assert_cmpstr(seen->str, ==, cases[i][1]);
        else
            g_assert_true(g_str_has_prefix(error->message, cases[i][1]));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/sequence/no id twice, and none below a floor", test_no_id_twice);
    g_test_add_func("/sequence/overflow", test_overflow);
    g_test_add_func("/sequence/the default LO holds once drawn from", test_default_lo_holds_once_drawn_from);
    g_test_add_func("/sequence/printer", test_printer);
    g_test_add_func("/sequence/positions", test_positions);
    g_test_add_func("/sequence/properties", test_properties);
    return g_test_run();
}
