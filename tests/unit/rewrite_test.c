#include "fs/core/rewrite_rules.h"

#include <string.h>

static const Renaming forward = {"d_", "t_", false}, back = {"d_", "t_", true};

/* In a template, @ stands where a database's prefix belongs and # where a table's does. */
static char *fill(const char *template, bool with_prefixes)
{
    GString *text = g_string_new(template);
    g_string_replace(text, "@", with_prefixes ? "d_" : "", 0);
    g_string_replace(text, "#", with_prefixes ? "t_" : "", 0);
    return g_string_free(text, false);
}

static void check(const char *template, ViewDialect dialect)
{
    g_autofree char *plain = fill(template, false), *expected = fill(template, true);
    g_autoptr(GError) error = NULL;
    g_autofree char *renamed = rewrite_sql(&forward, plain, dialect, NULL, &error);
    if (error)
        g_error("%s: %s", plain, error->message);
    g_assert_cmpstr(renamed, ==, expected);
    g_autofree char *restored = rewrite_sql(&back, renamed, dialect, NULL, &error);
    g_assert_cmpstr(restored, ==, plain);
}

static void test_hive(void)
{
    static const char *const templates[] = {
        "select `#hits`.`page` from `@web`.`#hits` where `#hits`.`day` > '2024'",
        "SELECT o.id FROM @sales.#orders o JOIN #customers AS c ON o.c = c.id, @x . #y",
        "select 'from sales.orders', \"from a.b\", 'it\\'s from c' -- from d.e\n from /* from f.g */ #t",
        "select extract(year from day), trim(both 'x' from name), trim(from name) from #t",
        "select 1 from #t where a is distinct from b",
        "with orders as (select * from #orders), b (x) as (select 1 from orders) select b.x from b, @s.#b c",
        "with recursive r as (select 1 union all select r.n from r) select * from r",
        "select * from (with a as (select 1) select * from a) q, #a",
        "select @sales.#sales.id, #sales.id, @sales.#sales.* from @sales.#sales",
        "select sales.id, sales.address.city from @sales.#orders sales",
        "select #customer.id from #customer join (select customer.name from #events) e on true",
        "select #a.x from #a union all select a.x from #b",
        "select 1 from #a where exists (select 1 from #b where #b.x = #a.x) order by #a.x, y",
        "select e.v, k from #t lateral view outer explode(#t.m) e as k, v where k > 0",
        "select * from ((#a join #b on #a.x = #b.x) left semi join (select 1 from #c) d on true), #e",
        "select @util.shout(name), `@util.shout`(name), upper(name), a[0].t.b from #t",
        "from @s.#t select #t.a, b",
        "select * from spark_catalog.@s.#t, information_schema.tables",
        "select t.a from #t tablesample (bucket 1 out of 4) t",
        "select * from values (1, null), (true, 2) v, @s.#t",
        "select * except (a) from #t where #t.b in (table #u)",
        "select r'\\' from #data",
        "select 1",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(templates); i++)
        check(templates[i], VIEW_HIVE);
}

static void test_trino(void)
{
    check("SELECT \"#o\".\"id\", '\\' FROM \"@sales\".\"#o\" CROSS JOIN UNNEST(\"#o\".items) WITH ORDINALITY "
          "u (i, n)",
          VIEW_TRINO);
    check("SELECT 1 FROM awsdatacatalog.@s.#a JOIN #b ON x = ARRAY[y, z], LATERAL (SELECT #b.k) l",
          VIEW_TRINO);
    check("SELECT CAST(x AS timestamp with time zone) FROM \"#t$partitions\"", VIEW_TRINO);
}

static void test_quoting(void)
{
    g_autofree char *sql =
        rewrite_sql(&(Renaming){"eu-", "", false}, "select 1 from s.t, `s`.u", VIEW_HIVE, NULL, NULL);
    g_assert_cmpstr(sql, ==, "select 1 from `eu-s`.t, `eu-s`.u");
}

static void test_unsafe(void)
{
    static const char *const cases[][2] = {
        {"select * from mysql.s.t", "mysql.s.t is in a catalog"},
        {"select * from ${db}.t", "variable"},
        {"select * from identifier('s.t')", "may name a table"},
        {"select * from parquet.`s3://a/b`", "may be a path"},
        {"select * from `s.t`", "name of a database"},
        {"select * from noop(on t)", "table function"},
        {"select a.x from a, (select 1) a", "a table or an alias"},
        {"with t_a as (select 1) select * from a", "already uses 't_a'"},
        {"select 'open from t", "not closed"},
        {"select /* /* */ from a */ 1", "nested comment"},
        {"select (1 from t", "not complete"},
        {"select 1) from t", "not opened"},
        {"select * from 'text'", "where a table should"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(rewrite_sql(&forward, cases[i][0], VIEW_HIVE, NULL, &error));
        if (!strstr(error->message, cases[i][1]))
            g_error("%s: %s", cases[i][0], error->message);
    }
}

#define PICK(random, ...) \
    ((const char *[]){    \
        __VA_ARGS__})[g_rand_int_range(random, 0, sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))]

/* Every database, table, column and alias draws on the same few names, so only grammar tells them apart. */
static void append_query(GString *out, GRand *random, int depth)
{
    const char *name = PICK(random, "a", "b", "c"), *other = PICK(random, "a", "b", "c");
    const char *gap = PICK(random, " ", "\n", " /* from a.b */ ", " -- join c\n"),
               *quote = PICK(random, "", "`");
    int shape = g_rand_int_range(random, 0, depth > 0 ? 5 : 3);
    g_string_append_printf(out, "select %s, %s%s%s%s.%s%sfrom%s",
                           PICK(random, "a", "'from a.b'", "extract(day from b)", "f(a, b)"), quote,
                           shape < 2 ? "#" : "", name, quote, other, gap, gap);
    if (shape == 0) {
        g_string_append_printf(out, "%s#%s%s", quote, name, quote);
    } else if (shape == 1) {
        g_string_append_printf(out, "%s@%s%s.#%s", quote, other, quote, name);
    } else if (shape == 2) {
        g_string_append_printf(out, "@%s.#%s %s%s", name, other, PICK(random, "", "as "), name);
    } else {
        g_string_append_c(out, '(');
        append_query(out, random, depth - 1);
        g_string_append_printf(out, ") %s", name);
    }
    g_string_append(out, PICK(random, "", ", @a.#z", " left join #z on #z.a = f(a, b)",
                              " join @b.#a y using (a, b), #z"));
    if (depth > 0 && g_rand_boolean(random)) {
        bool nested = g_rand_boolean(random);
        g_string_append(out, nested ? " where a in (" : " group by a, b union all ");
        append_query(out, random, depth - 1);
        g_string_append(out, nested ? ")" : "");
    }
}

static void test_generated(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    for (int i = 0; i < 2000; i++) {
        g_autoptr(GString) template = g_string_new(NULL);
        append_query(template, random, 3);
        check(template->str, VIEW_HIVE);
    }
}

/* Whatever comes in, the only change is an added prefix. */
static void test_noise(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (int i = 0; i < 20000; i++) {
        g_autoptr(GString) sql = g_string_new(NULL);
        for (int words = g_rand_int_range(random, 0, 12); words > 0; words--)
            g_string_append(sql, PICK(random, "select ", "from ", "with ", "as ", "join ", "union ",
                                      "lateral ", "view ", "table ", "values ", "tablesample ", "a ", "`b`",
                                      ".", ",", "(", ")", "*", "'", "-", ">"));
        g_autoptr(GError) error = NULL;
        g_autofree char *renamed = rewrite_sql(&forward, sql->str, VIEW_HIVE, NULL, &error);
        g_assert_true(!renamed != !error);
        g_autoptr(GString) bare = g_string_new(renamed ? renamed : sql->str);
        g_string_replace(bare, "d_", "", 0);
        g_string_replace(bare, "t_", "", 0);
        g_assert_cmpstr(bare->str, ==, sql->str);
    }
}

static void test_locations(void)
{
    const char *const texts[] = {"hdfs://nn/wh/=s3://b/wh", "hdfs://nn/wh/keep=hdfs://nn/wh/keep",
                                 "hdfs://nn/t/dt=1=s3://c", "s3a://=s3://", NULL};
    static const char *const cases[][2] = {
        {"hdfs://nn/wh", "s3://b/wh"},
        {"HDFS://NN/wh/a/B", "s3://b/wh/a/B"},
        {"hdfs://nn/wh-__PLACEHOLDER__", "s3://b/wh-__PLACEHOLDER__"},
        {"hdfs://nn/t/dt=1/x", "s3://c/x"},
        {"hdfs://nn/t/dt=1-__PLACEHOLDER__", "s3://c/-__PLACEHOLDER__"},
        {"s3a://any/x", "s3://any/x"},
        {"hdfs://nn/wh2", NULL},
        {"hdfs://nn/WH", NULL},
        {"hdfs://nn:8020/wh", NULL},
        {"hdfs://nn/wh/keep/x", NULL},
        {"h", NULL},
    };
    LocationMaps *maps = location_maps_new(texts, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *moved = location_maps_apply(cases[i][0], maps);
        g_assert_cmpstr(moved, ==, cases[i][1]);
    }
    g_assert_true(location_maps_check_settled(maps, NULL));
    location_maps_free(maps);

    static const char *const bad[][3] = {{"a=b"}, {"s3://a"}, {"=s3://a"}, {"s3://=/x"}, {"/a=/b", "/a/=/c"}};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        g_assert_null(location_maps_new(bad[i], NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/rewrite/hive", test_hive);
    g_test_add_func("/rewrite/trino", test_trino);
    g_test_add_func("/rewrite/quoting", test_quoting);
    g_test_add_func("/rewrite/unsafe", test_unsafe);
    g_test_add_func("/rewrite/generated", test_generated);
    g_test_add_func("/rewrite/noise", test_noise);
    g_test_add_func("/rewrite/locations", test_locations);
    return g_test_run();
}
