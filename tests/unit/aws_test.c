/* What needs no server: where a client would connect, and how its window moves. Nothing here sends. */
#include "backends/wire/aws.h"
#include "backends/wire/aws_window.h"

#include <glib/gstdio.h>

static void assert_endpoint(const char *option_list, const char *expected)
{
    g_autoptr(Options) options = options_new();
    options_parse(options, option_list);
    g_autoptr(GError) error = NULL;
    g_autoptr(Aws) aws = aws_new("glue", options, NULL, &error);
    g_assert_no_error(error);
    g_assert_cmpstr(aws_endpoint(aws), ==, expected);
}

static void test_endpoints(void)
{
    static const char config[] =
        "[default]\nregion = eu-west-1\n"
        "[profile fips]\nregion = us-east-2\nuse_fips_endpoint = true\n"
        "[profile plain]\nregion = x\nendpoint_url = http://127.0.0.1:1\n"
        "[profile nested]\nregion = x\nendpoint_url = http://127.0.0.1:1\nservices = s\n"
        "[services s]\ns3 =\n  endpoint_url = http://127.0.0.1:9\n"
        "glue =\n  endpoint_url = http://127.0.0.1:2/\n";
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *path = g_build_filename(folder, "config", NULL);
    g_assert_true(g_file_set_contents(path, config, -1, NULL));
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (g_str_has_prefix(*name, "AWS_"))
            g_unsetenv(*name);
    g_setenv("AWS_CONFIG_FILE", path, true);
    g_setenv("AWS_SHARED_CREDENTIALS_FILE", "/dev/null", true);
    g_setenv("AWS_EC2_METADATA_DISABLED", "true", true);
    g_setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", "http://127.0.0.1:1/", true);

    assert_endpoint("", "https://glue.eu-west-1.amazonaws.com");
    assert_endpoint("region=cn-north-1", "https://glue.cn-north-1.amazonaws.com.cn");
    assert_endpoint("profile=fips", "https://glue-fips.us-east-2.amazonaws.com");
    assert_endpoint("profile=plain", "http://127.0.0.1:1");
    assert_endpoint("profile=nested", "http://127.0.0.1:2");
    g_setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:3", true);
    assert_endpoint("profile=nested", "http://127.0.0.1:3");
    g_setenv("AWS_ENDPOINT_URL_GLUE", "http://127.0.0.1:4/under/", true);
    assert_endpoint("", "http://127.0.0.1:4/under");
    assert_endpoint("endpoint=http://127.0.0.1:5", "http://127.0.0.1:5");
    g_unlink(path);
    g_rmdir(folder);
}

/* Keeps a window full for some rounds, against a service that takes `capacity` requests in each and throttles
 * a `share` of those at random. Gives the width at the end. */
static double settle(AwsWindow *window, size_t capacity, double share)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    const Call call = {.timeout_ms = 1000};
    for (int round = 0; round < 100; round++) {
        for (size_t i = 0, count = (size_t)window->width; i < count; i++) {
            while (window->in_flight < (size_t)window->width)
                g_assert_true(aws_window_enter(window, &call, NULL));
            bool throttled = i >= capacity || g_rand_double(rand) < share;
            aws_window_leave(window, throttled ? AWS_THROTTLED : AWS_ANSWERED);
        }
    }
    return window->width;
}

static void test_window(void)
{
    AwsWindow window;
    aws_window_init(&window, 128);
    g_assert_cmpfloat_with_epsilon(settle(&window, 20, 0), 25, 5);
    g_assert_cmpfloat(settle(&window, 1000, 0.3), >, 12);
    g_assert_cmpfloat(settle(&window, 1000, 0), ==, 128);
    aws_window_release(&window);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/aws/endpoints", test_endpoints);
    g_test_add_func("/aws/window", test_window);
    return g_test_run();
}
