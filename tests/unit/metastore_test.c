#include "backends/metastore/location.h"

#include <string.h>

static void test_locations_are_spelled_as_hadoop_does(void)
{
    static const char *const cases[][2] = {
        {"s3://b/t", "s3://b/t"},
        {"s3://b/t/", "s3://b/t"},
        {"s3://b//t/./u/../v", "s3://b/t/v"},
        {"s3://b", "s3://b"},
        {"s3://b/", "s3://b/"},
        {"s3://b/a b%2F?c#d:e", "s3://b/a b%2F?c#d:e"},
        {"file:///tmp/t", "file:/tmp/t"},
        {"/user/t", "hdfs://nn:8020/user/t"},
        {"hdfs:///user/t", "hdfs://nn:8020/user/t"},
        {"hdfs://other/t", "hdfs://other/t"},
        {"s3:///t", NULL},
        {"relative/t", NULL},
        {"//host/t", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *qualified = location_qualify(cases[i][0], "hdfs://nn:8020", NULL);
        g_assert_cmpstr(qualified, ==, cases[i][1]);
    }
}

static void test_a_bare_path_needs_a_known_file_system(void)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(location_qualify("/user/t", NULL, &error));
    g_assert_nonnull(strstr(error->message, "write it in full"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/metastore/locations-are-spelled-as-hadoop-does",
                    test_locations_are_spelled_as_hadoop_does);
    g_test_add_func("/metastore/a-bare-path-needs-a-known-file-system",
                    test_a_bare_path_needs_a_known_file_system);
    return g_test_run();
}
