/* AWS's settings: the variables, and the profiles of ~/.aws/config and ~/.aws/credentials.
 *
 * A snapshot of the files, read-only once loaded. Every text that it gives is borrowed, and never empty. */
#pragma once

#include "backends/model/error.h"

typedef struct AwsConfig AwsConfig;

/* `profile` is the user's choice, or NULL for the usual one. Fails if a file cannot be read, and with EINVAL
 * if a profile was named and neither file has it. */
AwsConfig *aws_config_load(const char *profile, GError **error);

/* Reads the same files again, with this profile in use. */
AwsConfig *aws_config_reload(const AwsConfig *config, const char *profile, GError **error);

void aws_config_free(AwsConfig *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AwsConfig, aws_config_free)

/* The name of the profile in use. */
const char *aws_config_profile(const AwsConfig *config);

/* A key of any profile, or NULL. */
const char *aws_config_key(const AwsConfig *config, const char *profile, const char *key);

/* The variable if it is set, else the key of the profile in use, else NULL. */
const char *aws_config_setting(const AwsConfig *config, const char *variable, const char *key);

/* Whether that setting is "true". */
bool aws_config_flag(const AwsConfig *config, const char *variable, const char *key);

/* The endpoint that the variables or the profile name for a service, or NULL. */
const char *aws_config_endpoint(const AwsConfig *config, const char *service);

/* A variable's value; NULL if it is unset or empty. */
const char *aws_variable(const char *name);
