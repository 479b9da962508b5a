# shellcheck shell=bash
# Helpers for the tests of sync, rewriting and undo. `two_stores` leaves the stores $FROM and $TO mounted on
# `from` and `to`. Those mounts see others' changes at once, and leave no undo run.

# shellcheck source=tests/lib/common.bash
source "${BASH_SOURCE[0]%/*}/common.bash"

FIXTURES=$TESTS/fixtures/catalog

# store_on DIR KIND: mounts a new store, and sets SOURCE.
store_on() {
    fresh_store "$2"
    mount_fs "$SOURCE" "$1" ttl=0,undo_days=0,allow_delete,replace
}

# two_stores [FROM_KIND [TO_KIND]]: the first has the database `sales` of the fixtures.
two_stores() {
    store_on from "${1:-folder}"
    FROM=$SOURCE
    cp -r "$FIXTURES/sales" from/
    store_on to "${2:-folder}"
    TO=$SOURCE
}

catalogfs() { "$CATALOGFS" "$@"; }

# syncs STATUS [FLAG...]: syncs $FROM to $TO, which must end with STATUS. Sets `output`.
syncs() {
    run catalogfs sync "$FROM" "$TO" "${@:2}"
    # shellcheck disable=SC2154 # Set by run.
    ((status == $1)) || fail "sync ${*:2} ended with $status, not $1:" "$output"
}

says() { assert_contains "$output" "$@"; }

# summary_is FILTER EXPECTED: looks at the last line that --json printed.
summary_is() { json_is - "select(.action == \"summary\") | $1" "$2" < <(grep '^{' <<<"$output"); }

# alter FILE FILTER: rewrites a record, or each line, with jq.
alter() { jq -c "$2" "$1" >altered && cat altered >"$1"; }

# day DAY: prints a partition of sales.orders.
day() { sed -n "1 s/2024-01-01/$1/gp" "$FIXTURES/sales/orders/partitions.jsonl"; }

# days COUNT: prints that many.
days() { day @ | awk -v count="$1" '{ for (i = 1; i <= count; i++) { line = $0; gsub(/@/, sprintf("d%06d", i), line); print line } }'; }

drop_table() { rm -r "$1"; }

# start_watch [FLAG...]: runs `sync --watch` until the test ends, once it has made its first pass. Sets WATCHER.
start_watch() {
    "$CATALOGFS" sync "$FROM" "$TO" --watch "$@" >"$HARNESS/watch.log" 2>&1 3>&- 4>&- &
    WATCHER=$!
    defer stop_watch
    eventually watch_says watching
}

watch_says() { grep -qF -- "$1" "$HARNESS/watch.log"; }

stop_watch() {
    [[ ${WATCHER-} ]] || return 0
    local pid=$WATCHER
    WATCHER=
    kill -TERM "$pid" && wait "$pid"
}
