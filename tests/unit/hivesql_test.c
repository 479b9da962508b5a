#include "backends/hivesql/template.h"

#include <string.h>

static SqlAddress *parse(const char *source, const char *list, GError **error)
{
    g_autoptr(Options) options = options_new();
    options_parse(options, list);
    return sql_address_new(source, options, error);
}

static void test_address(void)
{
    g_autoptr(SqlAddress) address =
        parse("mysql://a%40b:p@ss%2F@[::1]:3307,two/hive/?x=1&amp;socket=/s", "", NULL);
    g_assert_cmpstr(address->user, ==, "a@b");
    g_assert_cmpstr(address->password, ==, "p@ss/");
    g_assert_cmpstr(address->database, ==, "hive");
    g_assert_cmpstr(address->socket, ==, "/s");
    g_assert_cmpuint(address->hosts->len, ==, 2);
    g_assert_cmpstr(g_array_index(address->hosts, SqlHost, 0).name, ==, "::1");
    g_assert_cmpint(g_array_index(address->hosts, SqlHost, 0).port, ==, 3307);
    g_assert_cmpint(g_array_index(address->hosts, SqlHost, 1).port, ==, 0);

    const char *const bad[] = {"mysql://h", "mysql://h/", "mysql://u:secret/more@h/db", "mysql://h:0/db",
                               "postgresql://h/db?sslmode=maybe"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(parse(bad[i], "", &error));
        g_assert_true(error_is(error, EINVAL));
        g_assert_null(strstr(error->message, "secret"));
    }
}

static void test_tls(void)
{
    static const struct {
        const char *source;
        const char *options;
        SqlTls tls;
    } cases[] = {
        {"mysql://db.example/hive", "", SQL_TLS_VERIFY},
        {"mysql://127.example/hive", "", SQL_TLS_VERIFY},
        {"mysql://127.0.0.2/hive", "", SQL_TLS_OFF},
        {"postgresql:///hive", "", SQL_TLS_OFF},
        {"mysql://db.example/hive", "tls=off", SQL_TLS_OFF},
        {"mysql://db.example/hive?useSSL=false", "", SQL_TLS_OFF},
        {"mysql://db.example/hive?useSSL=false", "tls=verify", SQL_TLS_VERIFY},
        {"mysql://localhost/hive?useSSL=true", "", SQL_TLS_VERIFY},
        {"mysql://db.example/hive?useSSL=true&verifyServerCertificate=false", "", SQL_TLS_UNVERIFIED},
        {"mysql://db.example/hive?sslMode=PREFERRED", "", SQL_TLS_VERIFY},
        {"postgresql://localhost/hive?ssl", "", SQL_TLS_VERIFY},
        {"postgresql://db.example/hive?sslmode=require", "", SQL_TLS_UNVERIFIED},
        {"postgresql://db.example/hive?sslmode=require&sslrootcert=/dev/null", "", SQL_TLS_AUTHORITY},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(SqlAddress) address = parse(cases[i].source, cases[i].options, NULL);
        g_assert_cmpint(sql_address_tls(address, &g_array_index(address->hosts, SqlHost, 0)), ==,
                        cases[i].tls);
    }
}

static void test_text_stays_text(void)
{
    g_autofree SqlSchema *schema = g_new(SqlSchema, 1);
    sql_schema_init(schema, &sql_postgres);
    g_autofree char *sql = sql_format(schema, "$A = ? AND $B = ?", TEXT("\\'; $TBLS ?"), ID(0));
    g_assert_cmpstr(sql, ==, "\"A\" = E'\\\\''; $TBLS ?' AND \"B\" = NULL");
}

/* The ids below 64 that a condition takes, as bits. */
static guint64 evaluate(const char *condition)
{
    g_auto(GStrv) words = g_strsplit_set(condition, " (),", -1);
    guint64 bits = 0;
    for (size_t i = 0; words[i]; i++) {
        if (!g_ascii_isdigit(words[i][0]))
            continue;
        bool starts_run = strcmp(words[i - 1], "BETWEEN") == 0;
        guint64 last = g_ascii_strtoull(words[starts_run ? i + 2 : i], NULL, 10);
        for (guint64 id = g_ascii_strtoull(words[i], NULL, 10); id <= last; id++)
            bits |= G_GUINT64_CONSTANT(1) << id;
    }
    return bits;
}

static void test_ids_as_runs(void)
{
    g_autofree SqlSchema *schema = g_new(SqlSchema, 1);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    sql_schema_init(schema, &sql_mysql);
    for (int round = 0; round < 2000; round++) {
        g_autoptr(Ids) ids = sql_ids_new();
        guint64 expected = 0;
        for (int i = 0; i < round % 200; i++) {
            int id = g_rand_int_range(random, 1, 64);
            sql_ids_add(ids, id);
            expected |= G_GUINT64_CONSTANT(1) << id;
        }
        g_autofree char *condition = sql_format(schema, "?", AMONG("$ID", ids));
        g_assert_cmphex(evaluate(condition), ==, expected);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_unsetenv("PGSSLMODE");
    g_unsetenv("PGHOST");
    g_test_add_func("/hivesql/an address is taken apart", test_address);
    g_test_add_func("/hivesql/TLS is verified beyond this machine", test_tls);
    g_test_add_func("/hivesql/text stays text", test_text_stays_text);
    g_test_add_func("/hivesql/a condition takes exactly its ids", test_ids_as_runs);
    return g_test_run();
}
