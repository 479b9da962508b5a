/* Which source of credentials is used, and when it is asked again. */
#include "backends/wire/aws_credentials.h"

enum { RENEW_AHEAD_SECONDS = 300, RETRY_SECONDS = 10, MAX_ROLE_CHAIN = 8 };

struct AwsCredentials {
    AwsFetch fetch;
    void *source;
    GDestroyNotify free_source;
    GMutex lock; /* guards the rest */
    GCond fetched;
    AwsKey *key;
    gint64 renew_at; /* seconds since the epoch */
    bool fetching;
    GError *failure; /* of the last fetch, for those who waited for it */
};

AwsCredentials *aws_credentials_new(AwsFetch fetch, void *source, GDestroyNotify free_source)
{
    AwsCredentials *credentials = g_new(AwsCredentials, 1);
    *credentials = (AwsCredentials){.fetch = fetch, .source = source, .free_source = free_source};
    g_mutex_init(&credentials->lock);
    g_cond_init(&credentials->fetched);
    return credentials;
}

void aws_credentials_free(AwsCredentials *credentials)
{
    if (!credentials)
        return;
    credentials->free_source(credentials->source);
    aws_key_unref(credentials->key);
    g_clear_error(&credentials->failure);
    g_cond_clear(&credentials->fetched);
    g_mutex_clear(&credentials->lock);
    g_free(credentials);
}

static gint64 now_seconds(void)
{
    return g_get_real_time() / G_USEC_PER_SEC;
}

static bool has_usable_key(const AwsCredentials *credentials)
{
    return credentials->key && (!credentials->key->expires || now_seconds() < credentials->key->expires);
}

/* Called with the lock, which it lets go meanwhile. */
static void renew(AwsCredentials *credentials, const Call *call)
{
    GError *failure = NULL;
    credentials->fetching = true;
    g_mutex_unlock(&credentials->lock);
    AwsKey *key = credentials->fetch(call, credentials->source, &failure);
    g_mutex_lock(&credentials->lock);
    credentials->fetching = false;
    g_clear_error(&credentials->failure);
    credentials->failure = failure;
    credentials->renew_at = now_seconds() + RETRY_SECONDS;
    if (key) {
        aws_key_unref(credentials->key);
        credentials->key = key;
        gint64 ahead = MIN(RENEW_AHEAD_SECONDS, (key->expires - now_seconds()) / 2);
        credentials->renew_at = key->expires ? key->expires - ahead : G_MAXINT64;
    }
    g_cond_broadcast(&credentials->fetched);
}

AwsKey *aws_credentials_key(AwsCredentials *credentials, const Call *call, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&credentials->lock);
    bool tried = false;
    while (credentials->fetching && !has_usable_key(credentials)) {
        if (!call_wait_cond(call, &credentials->fetched, &credentials->lock, error))
            return NULL;
        tried = credentials->failure && !error_is(credentials->failure, EINTR);
    }
    if (!tried && !credentials->fetching &&
        (!has_usable_key(credentials) || now_seconds() >= credentials->renew_at))
        renew(credentials, call);
    /* A key that is fresh from its source is tried even if our clock says that it has ended. */
    if (has_usable_key(credentials) || !credentials->failure)
        return aws_key_ref(credentials->key);
    error_set(error, error_is(credentials->failure, EINTR) ? EINTR : EACCES, "cannot get AWS credentials: %s",
              credentials->failure->message);
    return NULL;
}

void aws_credentials_reject(AwsCredentials *credentials, const AwsKey *key)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&credentials->lock);
    if (credentials->key == key)
        g_clear_pointer(&credentials->key, aws_key_unref);
}

static bool from_profile(const AwsConfig *config, const char *profile, const char *region, int depth,
                         AwsCredentials **found, GError **error);

static AwsCredentials *from_named_source(const AwsConfig *config, const char *source, GError **error)
{
    if (g_ascii_strcasecmp(source, "Environment") == 0)
        return aws_credentials_from_variables(error);
    if (g_ascii_strcasecmp(source, "EcsContainer") == 0)
        return aws_credentials_from_container(error);
    if (g_ascii_strcasecmp(source, "Ec2InstanceMetadata") == 0)
        return aws_credentials_from_instance(config, error);
    error_set(error, EINVAL,
              "a role needs source_profile, web_identity_token_file, or a credential_source of Environment, "
              "EcsContainer or Ec2InstanceMetadata");
    return NULL;
}

static bool from_role_profile(const AwsConfig *config, const char *profile, const char *region, int depth,
                              AwsCredentials **found, GError **error)
{
    AwsRole role = {
        .arn = aws_config_key(config, profile, "role_arn"),
        .session_name = aws_config_key(config, profile, "role_session_name"),
        .external_id = aws_config_key(config, profile, "external_id"),
        .duration_seconds = aws_config_key(config, profile, "duration_seconds"),
        .token_file = aws_config_key(config, profile, "web_identity_token_file"),
    };
    const char *source = aws_config_key(config, profile, "source_profile");
    AwsCredentials *base = NULL;
    if (depth == MAX_ROLE_CHAIN)
        return error_fail(error, EINVAL, "its source_profile settings go in a circle");
    if (source) {
        if (!from_profile(config, source, region, depth + 1, &base, error))
            return false;
        if (!base)
            return error_fail(error, EACCES, "its source_profile '%s' has no credentials", source);
    } else if (!role.token_file) {
        base = from_named_source(config, aws_config_key(config, profile, "credential_source") ?: "", error);
        if (!base)
            return false;
    }
    *found = aws_credentials_from_role(config, region, &role, base, error);
    return *found;
}

/* Leaves `*found` NULL if the profile says nothing of credentials. */
static bool from_profile(const AwsConfig *config, const char *profile, const char *region, int depth,
                         AwsCredentials **found, GError **error)
{
    const char *command = aws_config_key(config, profile, "credential_process");
    bool has_keys = aws_config_key(config, profile, "aws_access_key_id");
    /* Keys end a chain of roles, so that a profile may be its own source. */
    bool is_role = aws_config_key(config, profile, "role_arn") && !(has_keys && depth > 0);
    bool has_sign_in = aws_config_key(config, profile, "sso_session") ||
                       aws_config_key(config, profile, "sso_start_url") ||
                       aws_config_key(config, profile, "login_session");
    if (is_role ? aws_config_key(config, profile, "mfa_serial") != NULL
                : has_sign_in && !command && !has_keys)
        return error_fail(error, EACCES,
                          "it needs a sign-in; use a second profile with `credential_process = aws configure "
                          "export-credentials --format process --profile %s`",
                          profile);
    if (is_role)
        return from_role_profile(config, profile, region, depth, found, error);
    if (has_keys)
        *found = aws_credentials_from_profile(config, profile, error);
    else if (command)
        *found = aws_credentials_from_process(command, error);
    return *found || !(has_keys || command);
}

static AwsCredentials *find_base(const AwsConfig *config, bool profile_chosen, const char *region,
                                 GError **error)
{
    const char *profile = aws_config_profile(config);
    if (!profile_chosen && aws_variable("AWS_ACCESS_KEY_ID"))
        return aws_credentials_from_variables(error);
    AwsRole identity = {.arn = aws_variable("AWS_ROLE_ARN"),
                        .session_name = aws_variable("AWS_ROLE_SESSION_NAME"),
                        .token_file = aws_variable("AWS_WEB_IDENTITY_TOKEN_FILE")};
    if (!profile_chosen && identity.arn && identity.token_file &&
        !aws_config_key(config, profile, "role_arn"))
        return aws_credentials_from_role(config, region, &identity, NULL, error);
    AwsCredentials *found = NULL;
    if (!from_profile(config, profile, region, 0, &found, error)) {
        g_prefix_error(error, "cannot use the AWS profile '%s': ", profile);
        return NULL;
    }
    if (found)
        return found;
    if (aws_variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") ||
        aws_variable("AWS_CONTAINER_CREDENTIALS_FULL_URI"))
        return aws_credentials_from_container(error);
    return aws_credentials_from_instance(config, error);
}

AwsCredentials *aws_credentials_find(const AwsConfig *config, const Options *options, const char *region,
                                     GError **error)
{
    AwsRole role = {.arn = options_text(options, "role_arn", NULL),
                    .external_id = options_text(options, "external_id", NULL)};
    AwsCredentials *base = find_base(config, options_text(options, "profile", NULL), region, error);
    return base && role.arn ? aws_credentials_from_role(config, region, &role, base, error) : base;
}
