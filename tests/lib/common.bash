# shellcheck shell=bash
# What every bats file loads. Each test runs in an empty folder of its own, with its own state and
# cache, and fails if a daemon crashes, leaks, or stays behind. A file with its own setup or
# teardown calls common_setup first and common_teardown last.

bats_require_minimum_version 1.8.0

TESTS=$(realpath "${BASH_SOURCE[0]%/*}/..")
ROOT=${TESTS%/*}
CATALOGFS=$(realpath -m "${CATALOGFS:-$ROOT/build/catalogfs}")
export CATALOGFS LC_ALL=C.UTF-8 AWS_EC2_METADATA_DISABLED=true

# shellcheck source=tests/servers/support/install.bash
source "$TESTS/servers/support/install.bash"
# shellcheck source=tests/servers/support/process.bash
source "$TESTS/servers/support/process.bash"
# shellcheck source=tests/lib/assert.bash
source "$TESTS/lib/assert.bash"
# shellcheck source=tests/lib/mount.bash
source "$TESTS/lib/mount.bash"

setup() { common_setup; }
teardown() { common_teardown; }

common_setup() {
    HARNESS=$BATS_TEST_TMPDIR/harness
    DEFERRED=()
    mkdir -p "$HARNESS"/{mounts,state,cache} "$BATS_TEST_TMPDIR/work"
    export XDG_STATE_HOME=$HARNESS/state XDG_CACHE_HOME=$HARNESS/cache
    export AWS_CONFIG_FILE=$HARNESS/aws-config AWS_SHARED_CREDENTIALS_FILE=$HARNESS/aws-credentials
    export ASAN_OPTIONS=log_path=$HARNESS/sanitizer UBSAN_OPTIONS=log_path=$HARNESS/sanitizer:print_stacktrace=1
    cd "$BATS_TEST_TMPDIR/work" || return
}

common_teardown() {
    local result=0 command file
    cd / || return
    for command in "${DEFERRED[@]}"; do eval "$command" || true; done
    unmount_all || result=1
    for file in "$HARNESS"/sanitizer.*; do
        [[ -e $file ]] || continue
        cat "$file"
        result=1
    done
    ! grep -sE -A30 'runtime error:|Sanitizer|-CRITICAL' "$HARNESS"/*.log || result=1
    # bats shows this only if the test has failed.
    find "$HARNESS" -maxdepth 1 -name '*.log' -size +0 -exec tail -vn 15 {} +
    return "$result"
}

# defer COMMAND...: runs at teardown, last first, before the unmounting. Its status is ignored.
defer() { DEFERRED=("${*@Q}" "${DEFERRED[@]}"); }

services() { "$TESTS/services" "$@"; }

# fresh_store KIND [ARG...]: sets SOURCE to an empty store and exports what its clients need. KIND
# is `folder` or a server of tests/services, which is started if need be and left running.
fresh_store() {
    if [[ $1 == folder ]]; then
        SOURCE=$(mktemp -d "$BATS_TEST_TMPDIR/store.XXXXXX")
    else
        # shellcheck disable=SC2034 # For the caller.
        SOURCE=$(services fresh "$@") || return
        eval "$(services env)"
    fi
}

# halt_server NAME, freeze_server NAME: faults that teardown undoes, if the test has not.
halt_server() {
    defer services resume "$1"
    services halt "$1"
}

freeze_server() {
    defer services thaw "$1"
    services freeze "$1"
}
