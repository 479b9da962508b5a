#include "fs/core/hive_site.h"

#include <glib/gstdio.h>
#include <string.h>

#define SET(name, value) "<property><name>" name "</name><value>" value "</value></property>\n"
#define SITE(properties) "<configuration>\n" properties "</configuration>\n"
#define URIS SET("hive.metastore.uris", "thrift://a:1")
#define JDBC(key, value) SET("javax.jdo.option.Connection" key, value)

static char *folder;

static void remove_file(void *path)
{
    g_remove(path);
    g_free(path);
}

static char *save(const char *name, const char *text)
{
    char *path = g_build_filename(folder, name, NULL);
    g_test_queue_destroy(remove_file, g_strdup(path));
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
    return path;
}

/* `given` are the user's options. Gives all the options afterwards. */
static Options *assert_names(const char *text, const char *given, const char *expected)
{
    g_autofree char *path = save("hive-site.xml", text);
    g_autoptr(GError) error = NULL;
    Options *options = options_new();

    options_parse(options, given);
    g_autofree char *source = hive_site_resolve(path, options, &error);
    g_assert_no_error(error);
    g_assert_cmpstr(source, ==, expected);
    return options;
}

static void assert_refused(const char *text, const char *reason)
{
    g_autofree char *path = save("hive-site.xml", text);
    g_autoptr(Options) options = options_new();
    g_autoptr(GError) error = NULL;

    g_assert_null(hive_site_resolve(path, options, &error));
    if (!strstr(error->message, reason) || strstr(error->message, "secret"))
        g_error("expected '%s' and no secret in: %s", reason, error->message);
}

static void test_files_as_people_save_them(void)
{
    options_free(assert_names(
        "\xEF\xBB\xBF<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"no\"?>\r\n"
        "<?xml-stylesheet type=\"text/xsl\" href=\"configuration.xsl\"?><!--\r\n licence "
        "-->\r\n<configuration>\r\n"
        "<!-- " SET("metastore.thrift.uris",
                    "thrift://old:1") " -->\r\n"
                                      "<property>\r\n\t<description>a &lt;b&gt;</description><value>\r\n "
                                      "thrift://a:1,\r\n <![CDATA[thrift://b:2]]>"
                                      " </value><name> hive.metastore.uris "
                                      "</name></property><property/></configuration>\r\n\r\n",
        "", "thrift://a:1,b:2"));
    options_free(assert_names(SITE("<property name='hive.metastore.uris' value='thrift://a:1'/>"), "",
                              "thrift://a:1"));
}

static void test_which_setting_wins(void)
{
    options_free(assert_names(SITE(JDBC("URL", "jdbc:mysql://h/d") URIS), "", "thrift://a:1"));
    options_free(assert_names(SITE(SET("metastore.thrift.uris", "thrift://b:2") URIS), "", "thrift://b:2"));
    options_free(assert_names(SITE(SET("hive.metastore.uris", "thrift://b:2") URIS), "", "thrift://a:1"));
    options_free(assert_names(SITE("<property><name>hive.metastore.uris</name><value>thrift://b:2</value>"
                                   "<final>true</final></property>" URIS),
                              "", "thrift://b:2"));
}

static void test_security_is_taken_unless_the_user_gave_it(void)
{
    g_autoptr(Options) options = assert_names(SITE(URIS SET("hive.metastore.sasl.enabled", "TRUE")
                                                       SET("metastore.kerberos.principal", "hive/_HOST@R")
                                                           SET("hive.metastore.use.SSL", "true")
                                                               SET("metastore.catalog.default", "spark")),
                                              "catalog=mine", "thrift://a:1");
    g_assert_cmpstr(options_text(options, "sasl", NULL), ==, "kerberos");
    g_assert_cmpstr(options_text(options, "principal", NULL), ==, "hive/_HOST@R");
    g_assert_cmpstr(options_text(options, "tls", NULL), ==, "verify");
    g_assert_cmpstr(options_text(options, "catalog", NULL), ==, "mine");
    g_assert_false(options_flag(options, "framed"));
}

static void test_jdbc_settings(void)
{
    g_autoptr(Options) options =
        assert_names(SITE(SET("hive.metastore.uris", "") JDBC("URL", "jdbc:postgresql://h:1/d?a=1&amp;b=x@y")
                              JDBC("UserName", "me@server") JDBC("Password", "a,b${c")),
                     "", "postgresql://me%40server@h:1/d?a=1&b=x@y");
    g_assert_cmpstr(options_text(options, "password", NULL), ==, "a,b${c");
}

static void test_substitution(void)
{
    g_setenv("SITE_TEST_PORT", "7", TRUE);
    options_free(assert_names(
        SITE(SET("hive.metastore.uris", "thrift://${host.${site}}:${env.SITE_TEST_PORT},"
                                        "thrift://${env.SITE_TEST_UNSET:-b}:${env:SITE_TEST_PORT}")
                 SET("site", "eu") SET("host.eu", "a")),
        "", "thrift://a:7,b:7"));
    assert_refused(SITE(SET("hive.metastore.uris", "thrift://${nobody}:1")),
                   "neither the file nor the environment");
    assert_refused(SITE(SET("hive.metastore.uris", "${a}") SET("a", "${a}${a}")), "circle");
}

static void test_includes(void)
{
    g_free(save("more.xml", SITE(URIS)));
    options_free(assert_names(
        SITE("<xi:include href='none.xml'><xi:fallback/></xi:include><xi:include href='more.xml'>"
             "<xi:fallback>" SET("hive.metastore.uris", "b") "</xi:fallback></xi:include>"),
        "", "thrift://a:1"));
    assert_refused(SITE("<xi:include href='none.xml'/>"), "none.xml");
    assert_refused(SITE("<xi:include href='hive-site.xml'/>"), "include each other");
}

static void test_refusals_name_the_cause_and_no_secret(void)
{
    assert_refused("", "not well-formed");
    assert_refused(SITE(JDBC("Password", "a&secret;")), "line 2");
    assert_refused("<project/>", "not a Hadoop configuration");
    assert_refused(SITE(""), "names no metastore");
    assert_refused(SITE(JDBC("URL", "jdbc:derby:;password=secret")), "'derby'");
    assert_refused(SITE(JDBC("URL", "jdbc:oracle:thin:me/secret@//h/d")), "'oracle'");
    assert_refused(SITE(SET("hive.metastore.client.factory.class", "x.AWSGlueDataCatalogHiveClientFactory")),
                   "glue://");
    assert_refused(SITE(URIS SET("metastore.thrift.compact.protocol.enabled", "true")), "compact");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    folder = g_dir_make_tmp("hive-site-XXXXXX", NULL);
    g_test_add_func("/hive-site/files-as-people-save-them", test_files_as_people_save_them);
    g_test_add_func("/hive-site/which-setting-wins", test_which_setting_wins);
    g_test_add_func("/hive-site/security-is-taken-unless-given",
                    test_security_is_taken_unless_the_user_gave_it);
    g_test_add_func("/hive-site/jdbc-settings", test_jdbc_settings);
    g_test_add_func("/hive-site/substitution", test_substitution);
    g_test_add_func("/hive-site/includes", test_includes);
    g_test_add_func("/hive-site/refusals", test_refusals_name_the_cause_and_no_secret);
    int status = g_test_run();
    g_rmdir(folder);
    return status;
}
