/* Credentials that renew themselves, and the places that they come from. */
#pragma once

#include "backends/wire/aws_config.h"
#include "backends/wire/aws_sign.h"

typedef struct AwsCredentials AwsCredentials;

/* Gets a new key from its source. Never runs on two threads at once. Fails with EACCES, or EINTR. */
typedef AwsKey *(*AwsFetch)(const Call *call, void *source, GError **error);

/* Takes `source`. Fetches nothing yet. */
AwsCredentials *aws_credentials_new(AwsFetch fetch, void *source, GDestroyNotify free_source);
void aws_credentials_free(AwsCredentials *credentials);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AwsCredentials, aws_credentials_free)

/* A key to sign with. Near its end one caller renews it while the others go on with it. Thread-safe. */
AwsKey *aws_credentials_key(AwsCredentials *credentials, const Call *call, GError **error);

/* Forgets a key that the service has refused, unless it was replaced already. Thread-safe. */
void aws_credentials_reject(AwsCredentials *credentials, const AwsKey *key);

/* The first source that is set up, in the order of AWS's own tools, under the role that `options` name. */
AwsCredentials *aws_credentials_find(const AwsConfig *config, const Options *options, const char *region,
                                     GError **error);

/* The sources. Each copies its arguments. */

AwsCredentials *aws_credentials_from_variables(GError **error);
AwsCredentials *aws_credentials_from_profile(const AwsConfig *config, const char *profile, GError **error);
AwsCredentials *aws_credentials_from_process(const char *command, GError **error);
AwsCredentials *aws_credentials_from_container(GError **error);
AwsCredentials *aws_credentials_from_instance(const AwsConfig *config, GError **error);

typedef struct AwsRole {
    const char *arn;
    const char *session_name; /* this and the rest are optional */
    const char *external_id;
    const char *duration_seconds;
    const char *token_file; /* a web identity, which stands in for `base` */
} AwsRole;

/* Takes `base`, the credentials that may assume the role. */
AwsCredentials *aws_credentials_from_role(const AwsConfig *config, const char *region, const AwsRole *role,
                                          AwsCredentials *base, GError **error);

/* A client of STS. Takes `credentials`; with NULL its requests are not signed. */
Aws *aws_new_for_roles(const AwsConfig *config, const char *region, AwsCredentials *credentials,
                       GError **error);
