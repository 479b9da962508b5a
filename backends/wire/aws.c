#include "backends/wire/aws.h"

#include "backends/wire/aws_credentials.h"
#include "backends/wire/aws_reply.h"
#include "backends/wire/aws_window.h"

#include <string.h>

enum {
    DEFAULT_MAX_REQUESTS = 128,
    FIRST_PAUSE_MS = 50,
    LONGEST_PAUSE_MS = 2000,
    FIRST_CONTACT_TRIES = 3, /* so that a wrong address fails the mount at once */
    FAULT_TRIES = 8,
    THROTTLED_TRIES = 20, /* past the timeout, while other requests get through */
};

struct Aws {
    char *service;
    char *region;
    char *endpoint;
    bool custom;
    char *scheme; /* these three are the endpoint's parts */
    char *host;
    char *prefix;
    Http *http;
    AwsCredentials *credentials;
    AwsWindow window;
};

static const char *find_region(const AwsConfig *config, const Options *options)
{
    const char *usual =
        aws_variable("AWS_REGION") ?: aws_config_setting(config, "AWS_DEFAULT_REGION", "region");
    return options_text(options, "region", usual);
}

static char *usual_endpoint(const AwsConfig *config, const char *service, const char *region)
{
    const char *domain = g_str_has_prefix(region, "cn-")     ? "amazonaws.com.cn"
                         : g_str_has_prefix(region, "eusc-") ? "amazonaws.eu"
                                                             : "amazonaws.com";
    /* In GovCloud the one endpoint of STS is its FIPS endpoint. */
    bool fips = aws_config_flag(config, "AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint") &&
                !(g_str_equal(service, "sts") && g_str_has_prefix(region, "us-gov-"));
    return g_strdup_printf("https://%s%s.%s.%s", service, fips ? "-fips" : "", region, domain);
}

static bool set_endpoint(Aws *aws, const char *url, GError **error)
{
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    if (!uri || !g_strv_contains((const char *[]){"http", "https", NULL}, g_uri_get_scheme(uri)) ||
        !*(g_uri_get_host(uri) ?: "") || g_uri_get_userinfo(uri) || g_uri_get_query(uri))
        return error_fail(error, EINVAL, "the endpoint for %s must look like https://host[:port][/path]",
                          aws->service);
    const char *host = strstr(url, "://") + 3;
    aws->scheme = g_strdup(g_uri_get_scheme(uri));
    aws->host = g_strndup(host, strcspn(host, "/#"));
    aws->prefix = g_strdup(g_uri_get_path(uri));
    for (size_t length = strlen(aws->prefix); length > 0 && aws->prefix[length - 1] == '/';)
        aws->prefix[--length] = '\0';
    aws->endpoint = g_strconcat(aws->scheme, "://", aws->host, aws->prefix, NULL);
    return true;
}

/* Takes `credentials`. */
static Aws *client_new(const char *service, const AwsConfig *config, const char *region, const char *endpoint,
                       size_t max_requests, AwsCredentials *credentials, GError **error)
{
    const char *bundle = aws_config_setting(config, "AWS_CA_BUNDLE", "ca_bundle");
    g_autofree char *ca_file = bundle ? g_canonicalize_filename(bundle, NULL) : NULL;
    g_autofree char *usual = usual_endpoint(config, service, region);
    g_autoptr(Aws) aws = g_new0(Aws, 1);
    aws->service = g_strdup(service);
    aws->region = g_strdup(region);
    aws->custom = endpoint;
    aws->http = http_new(&(HttpSettings){.ca_file = ca_file});
    aws->credentials = credentials;
    aws_window_init(&aws->window, max_requests);
    return set_endpoint(aws, endpoint ?: usual, error) ? g_steal_pointer(&aws) : NULL;
}

Aws *aws_new_for_roles(const AwsConfig *config, const char *region, AwsCredentials *credentials,
                       GError **error)
{
    return client_new("sts", config, region, aws_config_endpoint(config, "sts"), 1, credentials, error);
}

static bool check_settings(const char *region, gint64 max_requests, GError **error)
{
    if (!region)
        return error_fail(error, EINVAL, "no AWS region is set (use -o region=, AWS_REGION or a profile)");
    /* It becomes part of a host's name. */
    if (!*region || region[strspn(region, G_CSET_a_2_z G_CSET_DIGITS "-")])
        return error_fail(error, EINVAL, "'%s' is no AWS region: they look like eu-west-1", region);
    return max_requests > 0 || error_fail(error, EINVAL, "max_requests must be 1 or more");
}

Aws *aws_new(const char *service, const Options *options, const char *default_region, GError **error)
{
    g_autoptr(AwsConfig) config = aws_config_load(options_text(options, "profile", NULL), error);
    if (!config)
        return NULL;
    const char *region = find_region(config, options) ?: default_region;
    const char *endpoint = options_text(options, "endpoint", aws_config_endpoint(config, service));
    gint64 max_requests = options_number(options, "max_requests", DEFAULT_MAX_REQUESTS);
    if (!check_settings(region, max_requests, error))
        return NULL;
    AwsCredentials *credentials = aws_credentials_find(config, options, region, error);
    return credentials
               ? client_new(service, config, region, endpoint, (size_t)max_requests, credentials, error)
               : NULL;
}

void aws_free(Aws *aws)
{
    if (!aws)
        return;
    aws_window_release(&aws->window);
    aws_credentials_free(aws->credentials);
    http_free(aws->http);
    g_free(aws->service);
    g_free(aws->region);
    g_free(aws->endpoint);
    g_free(aws->scheme);
    g_free(aws->host);
    g_free(aws->prefix);
    g_free(aws);
}

const char *aws_region(const Aws *aws)
{
    return aws->region;
}

const char *aws_endpoint(const Aws *aws)
{
    return aws->endpoint;
}

bool aws_endpoint_is_custom(const Aws *aws)
{
    return aws->custom;
}

char *aws_identify(const char *service, const Options *options)
{
    g_autoptr(AwsConfig) config = aws_config_load(options_text(options, "profile", NULL), NULL);
    if (!config)
        return g_strdup("");
    return g_strjoin(" ", options_text(options, "endpoint", aws_config_endpoint(config, service)) ?: "",
                     find_region(config, options) ?: "", aws_config_profile(config),
                     options_text(options, "role_arn", ""), NULL);
}

bool aws_back_off(const Call *call, int attempt, GError **error)
{
    int longest = MIN(FIRST_PAUSE_MS << MIN(attempt, 10), LONGEST_PAUSE_MS);
    return call_sleep(call, g_random_int_range(longest / 4, longest + 1), error);
}

/* One request with all its tries. */
typedef struct Exchange {
    const AwsRequest *request;
    bool delivered; /* the sink has taken a byte */
} Exchange;

static bool deliver(const void *bytes, size_t length, void *data, GError **error)
{
    Exchange *exchange = data;
    exchange->delivered = true;
    return exchange->request->sink.write(bytes, length, exchange->request->sink.data, error);
}

static HttpResponse *sign_and_send(Aws *aws, const Call *call, const AwsKey *key, Exchange *exchange,
                                   GError **error)
{
    const AwsRequest *request = exchange->request;
    g_autofree char *host =
        request->subdomain ? g_strjoin(".", request->subdomain, aws->host, NULL) : g_strdup(aws->host);
    g_autoptr(GString) path = g_string_new(aws->prefix);
    g_string_append_uri_escaped(path, request->path ?: "/", "/", false);
    g_autoptr(GString) url = g_string_new(NULL);
    g_string_printf(url, "%s://%s%s%s", aws->scheme, host, path->str,
                    request->query && *request->query ? "?" : "");
    aws_append_query(url, request->query);
    AwsScope scope = {aws->service, aws->region, host, path->str, g_get_real_time() / G_USEC_PER_SEC};
    g_auto(GStrv) headers = key ? aws_sign(key, &scope, request) : NULL;
    HttpRequest plain = {.method = request->method,
                         .url = url->str,
                         .headers = key ? (const char *const *)headers : request->headers,
                         .body = request->body,
                         .sink = {request->sink.write ? deliver : NULL, exchange}};
    return http_send(aws->http, call, &plain, error);
}

static HttpResponse *try_once(Aws *aws, const Call *call, Exchange *exchange, AwsFault *fault, GError **error)
{
    if (!aws_window_enter(&aws->window, call, error))
        return NULL;
    g_autoptr(AwsKey) key = aws->credentials ? aws_credentials_key(aws->credentials, call, error) : NULL;
    HttpResponse *response = key || !aws->credentials ? sign_and_send(aws, call, key, exchange, error) : NULL;
    *fault = response ? aws_reply_fault(response) : AWS_FAULT_NONE;
    aws_window_leave(&aws->window, *fault == AWS_FAULT_THROTTLED              ? AWS_THROTTLED
                                   : !response || *fault == AWS_FAULT_PASSING ? AWS_FAILED
                                                                              : AWS_ANSWERED);
    if (key && *fault == AWS_FAULT_STALE_KEY)
        aws_credentials_reject(aws->credentials, key);
    return response;
}

HttpResponse *aws_send(Aws *aws, const Call *call, const AwsRequest *request, GError **error)
{
    Exchange exchange = {.request = request};
    gint64 patience = call->timeout_ms * (gint64)1000, first_failure = 0;
    for (int attempt = 0, faults = 0, refusals = 0;; attempt++) {
        g_autoptr(GError) failure = NULL;
        AwsFault fault = AWS_FAULT_NONE;
        g_autoptr(HttpResponse) response = try_once(aws, call, &exchange, &fault, &failure);
        gint64 now = g_get_monotonic_time(), last_answer = aws_window_last_answer(&aws->window);
        first_failure = first_failure ?: now;
        bool in_time = now - first_failure < patience, again = false;
        if (!response)
            again = http_is_disconnect(failure) && !exchange.delivered && in_time &&
                    (last_answer || ++faults < FIRST_CONTACT_TRIES);
        else if (fault == AWS_FAULT_THROTTLED)
            again = in_time || (now - last_answer < patience && attempt < THROTTLED_TRIES);
        else if (fault == AWS_FAULT_PASSING)
            again = in_time && ++faults < FAULT_TRIES;
        else if (fault == AWS_FAULT_STALE_KEY)
            again = ++refusals == 1;
        if (!again) {
            if (failure)
                g_propagate_error(error, g_steal_pointer(&failure));
            return g_steal_pointer(&response);
        }
        if (request->repeated && (!response || fault == AWS_FAULT_PASSING))
            *request->repeated = true;
        if (!aws_back_off(call, attempt, error))
            return NULL;
    }
}
