/* The places that AWS credentials come from. What they send holds secrets, so no message quotes it.
 * Paths are made absolute at once, since the daemon leaves its working folder. */
#include "backends/model/files.h"
#include "backends/model/json.h"
#include "backends/model/timestamp.h"
#include "backends/wire/aws_credentials.h"
#include "backends/wire/aws_reply.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_PROCESS_OUTPUT = 1 << 20, METADATA_TIMEOUT_MS = 2000, METADATA_TRIES = 3 };

static const char NO_CREDENTIALS[] = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or use -o profile=";

static AwsKey *make_key(const char *origin, const char *id, const char *secret, const char *token,
                        const char *expiration, GError **error)
{
    gint64 expires = 0;
    if (!id || !secret)
        error_set(error, EACCES, "%s gave no %s", origin, id ? "secret access key" : "access key id");
    else if (expiration && !timestamp_parse(expiration, &expires))
        error_set(error, EACCES, "%s gave an Expiration that is no ISO 8601 time", origin);
    else
        return aws_key_new(id, secret, token, expires);
    return NULL;
}

static AwsKey *key_from_json(const char *origin, const GString *text, GError **error)
{
    g_autoptr(json_t) reply = json_parse(text->str, text->len, NULL);
    if (!reply) {
        error_set(error, EACCES, "%s did not answer in JSON", origin);
        return NULL;
    }
    return make_key(origin, json_get_text(reply, "AccessKeyId"), json_get_text(reply, "SecretAccessKey"),
                    json_get_text(reply, "SessionToken") ?: json_get_text(reply, "Token"),
                    json_get_text(reply, "Expiration"), error);
}

/* Such a file is replaced as its token ends, so it is read for each use. */
static char *read_token(const char *path, GError **error)
{
    char *token = NULL;
    return g_file_get_contents(path, &token, NULL, error) ? g_strstrip(token) : NULL;
}

static AwsKey *fetch_fixed(G_GNUC_UNUSED const Call *call, void *key, G_GNUC_UNUSED GError **error)
{
    return aws_key_ref(key);
}

AwsCredentials *aws_credentials_from_variables(GError **error)
{
    AwsKey *key =
        make_key("the environment", aws_variable("AWS_ACCESS_KEY_ID"), aws_variable("AWS_SECRET_ACCESS_KEY"),
                 aws_variable("AWS_SESSION_TOKEN"), NULL, error);
    if (!key)
        g_prefix_error(error, "%s: ", NO_CREDENTIALS);
    return key ? aws_credentials_new(fetch_fixed, key, (GDestroyNotify)aws_key_unref) : NULL;
}

/* Reads the files anew, since sign-in tools rewrite them while a mount lives on. */
static AwsKey *fetch_profile(G_GNUC_UNUSED const Call *call, void *source, GError **error)
{
    const char *profile = aws_config_profile(source);
    g_autoptr(AwsConfig) config = aws_config_reload(source, profile, error);
    if (!config)
        return NULL;
    g_autofree char *origin = g_strdup_printf("the profile '%s'", profile);
    return make_key(origin, aws_config_key(config, profile, "aws_access_key_id"),
                    aws_config_key(config, profile, "aws_secret_access_key"),
                    aws_config_key(config, profile, "aws_session_token"), NULL, error);
}

AwsCredentials *aws_credentials_from_profile(const AwsConfig *config, const char *profile, GError **error)
{
    AwsConfig *own = aws_config_reload(config, profile, error);
    return own ? aws_credentials_new(fetch_profile, own, (GDestroyNotify)aws_config_free) : NULL;
}

static bool read_output(const Call *call, int fd, GString *output, GError **error)
{
    char buffer[4096];
    while (output->len < MAX_PROCESS_OUTPUT) {
        if (!call_wait_fd(call, fd, POLLIN, NULL, error))
            return false;
        ssize_t length = read(fd, buffer, sizeof buffer);
        if (length == 0)
            return true;
        if (length > 0)
            g_string_append_len(output, buffer, length);
        else if (errno != EINTR)
            return error_system(error, "cannot read its output");
    }
    return error_fail(error, EFBIG, "it printed more than 1 MiB");
}

static bool await_exit(const Call *call, GPid child, int *status, GError **error)
{
    for (gint64 deadline = call_deadline(call); waitpid(child, status, WNOHANG) == 0;) {
        if (g_get_monotonic_time() > deadline)
            return error_fail(error, ETIMEDOUT, "it did not end in time");
        if (!call_sleep(call, 2, error))
            return false;
    }
    return true;
}

static bool run_process(const Call *call, char **words, GString *output, GError **error)
{
    GPid child;
    g_auto(Fd) fd = -1;
    int status = 0;
    if (!g_spawn_async_with_pipes(
            NULL, words, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDERR_TO_DEV_NULL,
            NULL, NULL, &child, NULL, &fd, NULL, error))
        return false;
    if (!read_output(call, fd, output, error) || !await_exit(call, child, &status, error)) {
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
        return false;
    }
    return status == 0 || error_fail(error, EACCES, "it failed (run it in a terminal to see why)");
}

static AwsKey *fetch_process(const Call *call, void *source, GError **error)
{
    char **words = source;
    g_autofree char *origin = g_strdup_printf("the credential_process '%s'", words[0]);
    g_autoptr(GString) output = g_string_new(NULL);
    if (run_process(call, words, output, error))
        return key_from_json(origin, output, error);
    g_prefix_error(error, "%s: ", origin);
    return NULL;
}

AwsCredentials *aws_credentials_from_process(const char *command, GError **error)
{
    char **words = NULL;
    if (!g_shell_parse_argv(command, NULL, &words, NULL)) {
        error_set(error, EINVAL, "its credential_process has an unclosed quote");
        return NULL;
    }
    if (strchr(words[0], '/')) {
        g_autofree char *given = words[0];
        words[0] = g_canonicalize_filename(given, NULL);
    }
    return aws_credentials_new(fetch_process, words, (GDestroyNotify)g_strfreev);
}

/* Asks an agent on this machine, which answers at once or is not there. */
static HttpResponse *ask_agent(const Call *call, const char *method, const char *url, const char *header,
                               GError **error)
{
    g_autoptr(Http) http = http_new(&(HttpSettings){.no_proxy = !g_str_has_prefix(url, "https:")});
    HttpRequest request = {.method = method, .url = url, .headers = (const char *[]){header, NULL}};
    Call brief = *call;
    brief.timeout_ms = MIN(call->timeout_ms, METADATA_TIMEOUT_MS);
    for (int attempt = 0;; attempt++) {
        g_autoptr(HttpResponse) response = http_send(http, &brief, &request, error);
        if (!response || attempt + 1 == METADATA_TRIES || (response->status < 500 && response->status != 429))
            return g_steal_pointer(&response);
        if (!aws_back_off(call, attempt, error))
            return NULL;
    }
}

static HttpResponse *get_from_agent(const Call *call, const char *origin, const char *url, const char *header,
                                    GError **error)
{
    g_autoptr(HttpResponse) response = ask_agent(call, "GET", url, header, error);
    if (response && http_succeeded(response))
        return g_steal_pointer(&response);
    if (response)
        error_set(error, EACCES, "HTTP status %d", response->status);
    g_prefix_error(error, "%s: ", origin);
    return NULL;
}

typedef struct Container {
    char *url;
    char *token_file; /* may be NULL */
} Container;

static void container_free(void *data)
{
    Container *container = data;
    g_free(container->url);
    g_free(container->token_file);
    g_free(container);
}

static AwsKey *fetch_container(const Call *call, void *source, GError **error)
{
    static const char origin[] = "the container's credential service";
    const Container *container = source;
    const char *url = container->url, *path = container->token_file;
    g_autofree char *token =
        path ? read_token(path, error) : g_strdup(aws_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN"));
    if (path && !token)
        return NULL;
    g_autofree char *header = token ? g_strconcat("Authorization: ", token, NULL) : NULL;
    g_autoptr(HttpResponse) response = get_from_agent(call, origin, url, header, error);
    return response ? key_from_json(origin, response->body, error) : NULL;
}

/* Without TLS, the token may go only to this machine or to the agents of ECS and EKS. */
static bool is_safe_agent(const char *url)
{
    static const char *const agents[] = {"localhost",      "::1",          "169.254.170.2",
                                         "169.254.170.23", "fd00:ec2::23", NULL};
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    const char *host = uri ? g_uri_get_host(uri) : NULL;
    return host && (g_str_equal(g_uri_get_scheme(uri), "https") || g_strv_contains(agents, host) ||
                    (g_hostname_is_ip_address(host) && g_str_has_prefix(host, "127.")));
}

AwsCredentials *aws_credentials_from_container(GError **error)
{
    const char *relative = aws_variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    g_autofree char *url = relative ? g_strconcat("http://169.254.170.2", relative, NULL)
                                    : g_strdup(aws_variable("AWS_CONTAINER_CREDENTIALS_FULL_URI"));
    const char *path = aws_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    if (url && is_safe_agent(url)) {
        Container container = {g_steal_pointer(&url), path ? g_canonicalize_filename(path, NULL) : NULL};
        return aws_credentials_new(fetch_container, g_memdup2(&container, sizeof container), container_free);
    }
    error_set(
        error, EINVAL,
        "AWS_CONTAINER_CREDENTIALS_FULL_URI must use https, or name this machine or the agent of ECS or "
        "EKS");
    return NULL;
}

static AwsKey *fetch_instance(const Call *call, void *endpoint, GError **error)
{
    static const char origin[] = "the instance's role";
    g_autofree char *token_url = g_build_path("/", endpoint, "latest/api/token", NULL);
    g_autoptr(HttpResponse) token =
        ask_agent(call, "PUT", token_url, "X-aws-ec2-metadata-token-ttl-seconds: 300", error);
    if (!token) {
        g_prefix_error(error, "none were found (%s), and there is no instance role: ", NO_CREDENTIALS);
        return NULL;
    }
    /* A service that has only the first version of the protocol gives no token and asks for none. */
    g_autofree char *header =
        http_succeeded(token) ? g_strconcat("X-aws-ec2-metadata-token: ", token->body->str, NULL) : NULL;
    g_autofree char *list = g_build_path("/", endpoint, "latest/meta-data/iam/security-credentials/", NULL);
    g_autoptr(HttpResponse) role = get_from_agent(call, origin, list, header, error);
    if (!role) {
        g_prefix_error(error, "none were found (%s): ", NO_CREDENTIALS);
        return NULL;
    }
    g_autofree char *url = g_strconcat(list, g_strstrip(role->body->str), NULL);
    g_autoptr(HttpResponse) response = get_from_agent(call, origin, url, header, error);
    return response ? key_from_json(origin, response->body, error) : NULL;
}

AwsCredentials *aws_credentials_from_instance(const AwsConfig *config, GError **error)
{
    if (aws_config_flag(config, "AWS_EC2_METADATA_DISABLED", "disable_ec2_metadata")) {
        error_set(error, EACCES, "no AWS credentials were found (%s)", NO_CREDENTIALS);
        return NULL;
    }
    const char *named =
        aws_config_setting(config, "AWS_EC2_METADATA_SERVICE_ENDPOINT", "ec2_metadata_service_endpoint");
    const char *mode = aws_config_setting(config, "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE",
                                          "ec2_metadata_service_endpoint_mode");
    const char *usual =
        mode && g_ascii_strcasecmp(mode, "IPv6") == 0 ? "http://[fd00:ec2::254]" : "http://169.254.169.254";
    return aws_credentials_new(fetch_instance, g_strdup(named ?: usual), g_free);
}

typedef struct RoleSource {
    Aws *sts;
    char *arn;
    GString *form;
    char *token_file;
} RoleSource;

static void role_source_free(void *data)
{
    RoleSource *role = data;
    aws_free(role->sts);
    g_free(role->arn);
    g_string_free(role->form, true);
    g_free(role->token_file);
    g_free(role);
}

static void add_to_form(GString *form, const char *name, const char *value)
{
    if (!value)
        return;
    g_string_append_c(form, '&');
    aws_append_query(form, (const char *[]){name, value, NULL});
}

static AwsKey *assume_role(const Call *call, const RoleSource *role, GError **error)
{
    g_autofree char *identity = role->token_file ? read_token(role->token_file, error) : NULL;
    if (role->token_file && !identity)
        return NULL;
    g_autoptr(GString) form = g_string_new(role->form->str);
    add_to_form(form, "WebIdentityToken", identity);
    AwsRequest request = {
        .method = "POST",
        .headers = (const char *[]){"Content-Type: application/x-www-form-urlencoded; charset=utf-8", NULL},
        .body = {.bytes = form->str, .length = form->len},
    };
    g_autoptr(HttpResponse) response = aws_send(role->sts, call, &request, error);
    if (!response || !(http_succeeded(response) || aws_fail(response, EACCES, error)))
        return NULL;
    g_autofree char *id = aws_reply_element(response, "AccessKeyId");
    g_autofree char *secret = aws_reply_element(response, "SecretAccessKey");
    g_autofree char *token = aws_reply_element(response, "SessionToken");
    g_autofree char *expiration = aws_reply_element(response, "Expiration");
    return make_key("STS", id, secret, token, expiration, error);
}

static AwsKey *fetch_role(const Call *call, void *source, GError **error)
{
    const RoleSource *role = source;
    AwsKey *key = assume_role(call, role, error);
    if (!key)
        g_prefix_error(error, "cannot assume the role %s: ", role->arn);
    return key;
}

AwsCredentials *aws_credentials_from_role(const AwsConfig *config, const char *region, const AwsRole *role,
                                          AwsCredentials *base, GError **error)
{
    const char *token_file = base ? NULL : role->token_file;
    Aws *sts = aws_new_for_roles(config, region, base, error);
    if (!sts)
        return NULL;
    RoleSource *source = g_new(RoleSource, 1);
    *source = (RoleSource){.sts = sts,
                           .arn = g_strdup(role->arn),
                           .form = g_string_new("Version=2011-06-15"),
                           .token_file = token_file ? g_canonicalize_filename(token_file, NULL) : NULL};
    add_to_form(source->form, "Action", token_file ? "AssumeRoleWithWebIdentity" : "AssumeRole");
    add_to_form(source->form, "RoleArn", role->arn);
    add_to_form(source->form, "RoleSessionName", role->session_name ?: "catalogfs");
    add_to_form(source->form, "DurationSeconds", role->duration_seconds);
    add_to_form(source->form, "ExternalId", token_file ? NULL : role->external_id);
    return aws_credentials_new(fetch_role, source, role_source_free);
}
