#!/usr/bin/env bats
# Where AWS's credentials, region and endpoint come from. The gate plays every service, on loopback, and the
# id of a key that it issues starts with ASIA and the name of its source or role.

load lib/glue

ROLE=arn:aws:iam::123456789012:role

setup() {
    common_setup
    fresh_store glue
    GATE=$(services url glue)
    unset AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY "${!AWS_CONTAINER_@}" AWS_ROLE_ARN AWS_WEB_IDENTITY_TOKEN_FILE
}

teardown_file() { services stop glue.tls; }

use_variables() { export AWS_ACCESS_KEY_ID=$TEST_ACCESS_KEY AWS_SECRET_ACCESS_KEY=$TEST_SECRET_KEY; }

keys() { printf 'aws_access_key_id = %s\naws_secret_access_key = %s\n' "$TEST_ACCESS_KEY" "$TEST_SECRET_KEY"; }

signer() { services calls glue ".last.${1:-GetDatabases}.key"; }

# mounts_as PATTERN [OPTION,...]
mounts_as() {
    mount_fs glue:// mnt "ttl=0${2:+,$2}"
    # shellcheck disable=SC2053 # It is a pattern.
    [[ $(signer) == $1 ]] || fail "signed by $(signer), not $1"
}

has_new_signer() { ls mnt && [[ $(signer) != "$1" ]]; }

# renews: with keys that last a few seconds, the mount moves to a new one and shows no secret.
renews() {
    eventually has_new_signer "$(signer)"
    shows_no_secret
}

shows_no_secret() {
    refute grep -asE "issued-(secret|token)|$TEST_SECRET_KEY|hush" "$HARNESS"/*.log mnt/.catalogfs/* /proc/mounts \
        "/proc/$(mount_status mnt .pid)/cmdline"
}

# bats test_tags=smoke
@test "variables come before the default profile, and -o profile before them" {
    printf '[default]\naws_access_key_id = WRONG\naws_secret_access_key = wrong\n' >"$AWS_SHARED_CREDENTIALS_FILE"
    use_variables
    mounts_as "$TEST_ACCESS_KEY"
    shows_no_secret
    refused_mount glue:// profile=default UnrecognizedClientException 'check the AWS credentials'
}

@test "a profile gives keys and a region, from files as people save them" {
    printf '\xef\xbb\xbf; mine\r\n[profile "my work"]  # here\r\n  Region=eu-west-1\r\n\r\n' >"$AWS_CONFIG_FILE"
    { echo '[my work]' && keys; } >"$AWS_SHARED_CREDENTIALS_FILE"
    AWS_REGION='' AWS_DEFAULT_REGION='' AWS_PROFILE='my work' mounts_as "$TEST_ACCESS_KEY"
    mkdir mnt/west
    unmount_fs mnt
    mounts_as "$TEST_ACCESS_KEY" 'profile=my work,region=eu-west-1'
    lists mnt west
    glue_says GetDatabases '{}' '.DatabaseList' '[]'
    refused_mount glue:// profile=other "no AWS profile 'other'"
}

@test "-o endpoint comes before the variables" {
    use_variables
    AWS_ENDPOINT_URL=unusable AWS_ENDPOINT_URL_GLUE=unusable mounts_as "$TEST_ACCESS_KEY" "endpoint=$GATE/"
}

@test "a credentials file that was rewritten is read again when its key has ended" {
    sign_in() {
        curl -sS --noproxy '*' "$GATE/process" | jq -r '"[default]", "aws_access_key_id = \(.AccessKeyId)",
            "aws_secret_access_key = \(.SecretAccessKey)", "aws_session_token = \(.SessionToken)"' >"$AWS_SHARED_CREDENTIALS_FILE"
    }
    AWS_SHARED_CREDENTIALS_FILE=relative
    sign_in
    mounts_as 'ASIAPROCESS*'
    local first
    first=$(signer)
    sign_in
    gate fail=GetDatabases:ExpiredTokenException:1
    has_new_signer "$first"
}

@test "credential_process is run again before its key ends" {
    printf '[default]\ncredential_process = curl -sS --noproxy "*" %s/process\n' "$GATE" >"$AWS_CONFIG_FILE"
    gate lifetime=2
    mounts_as 'ASIAPROCESS*'
    renews
}

@test "a credential_process that fails, hangs or prints nonsense is named, and its output is not" {
    local command
    for command in "sh -c 'echo hush; echo hush >&2; exit 1'" 'echo {hush' 'sleep 100' /no/such/program; do
        printf '[default]\ncredential_process = %s\n' "$command" >"$AWS_CONFIG_FILE"
        refused_mount glue:// timeout=1 "credential_process '${command%% *}'"
        refute grep hush <<<"$output"
    done
}

@test "a web identity's token file is read anew for each renewal" {
    echo hush-1 >token
    gate lifetime=2 token=hush-1
    AWS_ROLE_ARN=$ROLE/pod AWS_WEB_IDENTITY_TOKEN_FILE=token mounts_as 'ASIAPOD*'
    echo hush-2 >token
    gate token=hush-2
    renews
    sent AssumeRoleWithWebIdentity .WebIdentityToken hush-2
}

@test "a container's role is fetched with its token, and renewed" {
    echo hush >token
    gate lifetime=2 token=hush
    export AWS_CONTAINER_CREDENTIALS_FULL_URI=$GATE/container
    AWS_CONTAINER_AUTHORIZATION_TOKEN=wrong refused_mount glue:// '' container 401
    AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=token mounts_as 'ASIACONTAINER*'
    renews
}

@test "an instance's role is fetched with a session, and renewed" {
    gate lifetime=2
    export AWS_EC2_METADATA_SERVICE_ENDPOINT=$GATE
    refused_mount glue:// '' 'no AWS credentials were found' AWS_ACCESS_KEY_ID
    called instance 0
    AWS_EC2_METADATA_DISABLED=false mounts_as 'ASIAINSTANCE*'
    renews
}

@test "-o role_arn assumes a role, and renews it" {
    use_variables
    gate lifetime=2
    mounts_as 'ASIAMIGRATOR*' "role_arn=$ROLE/migrator,external_id=a b&c"
    sent AssumeRole .ExternalId 'a b&c'
    renews
    gate fail=AssumeRole:AccessDenied
    refused_mount glue:// "role_arn=$ROLE/migrator" "cannot assume the role $ROLE/migrator" AccessDenied
}

@test "profiles chain roles, and say what they cannot do" {
    cat >"$AWS_CONFIG_FILE" <<END
[profile outer]
role_arn = $ROLE/outer
source_profile = inner
role_session_name = nightly
duration_seconds = 900
[profile inner]
role_arn = $ROLE/inner
credential_source = Environment
[profile circle]
role_arn = $ROLE/circle
source_profile = circle
[profile portal]
sso_session = company
END
    use_variables
    mounts_as 'ASIAOUTER*' profile=outer
    assert_contains "$(signer AssumeRole)" ASIAINNER
    sent AssumeRole '[.RoleSessionName, .DurationSeconds]' '["nightly","900"]'
    refused_mount glue:// profile=circle 'in a circle'
    refused_mount glue:// profile=portal 'aws configure export-credentials'
}

@test "a refused signature does not show the session token that AWS repeats" {
    eval "$(curl -sS --noproxy '*' "$GATE/process" |
        jq -r '"export AWS_ACCESS_KEY_ID=\(.AccessKeyId) AWS_SESSION_TOKEN=\(.SessionToken)"')"
    AWS_SECRET_ACCESS_KEY=hush refused_mount glue:// '' InvalidSignatureException 'secret key'
    refute grep -E 'issued-token|hush' - "$HARNESS"/*.log <<<"$output"
}

@test "TLS is verified, against AWS_CA_BUNDLE if that is set" {
    use_variables
    services start glue.tls tls
    local endpoint bundle
    endpoint=$(services url glue.tls) bundle=$(services dir glue.tls)/certificate.pem
    AWS_CA_BUNDLE='' refused_mount glue:// "endpoint=$endpoint" certificate
    AWS_CA_BUNDLE=$bundle refused_mount glue:// "endpoint=${endpoint/127.0.0.1/localhost}" certificate
    AWS_CA_BUNDLE=$bundle mount_fs glue:// mnt "endpoint=$endpoint"
    mkdir mnt/a
    assert_equal "$(services calls glue.tls .by_name.CreateDatabase)" 1
}
