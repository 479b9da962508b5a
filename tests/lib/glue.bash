# shellcheck shell=bash
# Helpers for the tests of Glue and of AWS's credentials. tests/servers/glue.sh describes the gate.

# shellcheck source=tests/lib/common.bash
source "${BASH_SOURCE[0]%/*}/common.bash"

FIXTURES=$TESTS/fixtures/catalog

setup() {
    common_setup
    fresh_store glue
}

gate() { services set glue "$@"; }

# called CALL COUNT: the gate has taken that many since it last forgot them.
called() { assert_equal "$1: $(services calls glue ".by_name.$1 // 0")" "$1: $2"; }

# sent CALL FILTER EXPECTED: looks at the last request of that name.
sent() { assert_equal "$(services calls glue ".last.$1.request | $2")" "$3"; }

# glue_says CALL JSON FILTER EXPECTED: makes a call behind the mount's back, and compares its reply.
glue_says() {
    local reply
    reply=$(services call glue "$1" "$2") || fail "$reply" || return
    json_is - "$3" "$4" <<<"$reply"
}

# with_boto3: runs its input as Python, in which `glue` is a client.
with_boto3() { cat <(echo 'import boto3; glue = boto3.client("glue")') - | "$VENV/bin/python" -; }

# orders_with COUNT: leaves src/sales with one table, whose partitions have the hours 1 to COUNT.
orders_with() {
    mkdir -p src/sales/orders
    cp "$FIXTURES/sales/database.json" src/sales/
    cp "$FIXTURES/sales/orders/table.json" src/sales/orders/
    seq -w "$1" | awk 'NR == FNR { line = $0; next }
        { out = line; sub(/"0"/, "\"" $0 "\"", out); sub(/hr=0/, "hr=" $0, out); print out }' \
        <(head -n 1 "$FIXTURES/sales/orders/partitions.jsonl") - >src/sales/orders/partitions.jsonl
}

# change FILE FILTER: rewrites a file with jq, as one write.
change() {
    jq -c "$2" "$1" >"$BATS_TEST_TMPDIR/changed" && cp "$BATS_TEST_TMPDIR/changed" "$1"
}

# copied DATABASE [OPTION,...]: a new mount must show src/DATABASE exactly.
copied() {
    remount_fs "$SOURCE" mnt "${2-}"
    diff -r "src/$1" "mnt/$1"
}

# refused_mount SOURCE OPTIONS PART...: mounting must fail with a message that has each PART.
refused_mount() {
    run ! mount_fs "$1" refused "$2" || return
    # shellcheck disable=SC2154 # Set by run.
    assert_contains "$output" "${@:3}"
}
