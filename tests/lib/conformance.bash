# shellcheck shell=bash
# What the files of tests/conformance load. Each test starts with an empty store of the kind $STORE,
# mounted on mnt, and with a copy of the database `sales` of tests/fixtures/catalog in src/sales.

# shellcheck source=tests/lib/common.bash
source "${BASH_SOURCE[0]%/*}/common.bash"
# shellcheck source=tests/lib/store.bash
source "$TESTS/lib/store.bash"

STORE=${STORE:-folder}
FIXTURES=$TESTS/fixtures/catalog
# shellcheck disable=SC2034 # For the tests.
{
    ORDERS=mnt/sales/orders
    PARTITIONS=$ORDERS/partitions.jsonl
    TABLE=$ORDERS/table.json
}

setup() {
    common_setup
    fresh_store "$STORE"
    mount_fs "$SOURCE" mnt
    mkdir src
    cp -r "$FIXTURES/sales" src/
}

# remount [OPTION,...]
remount() { remount_fs "$SOURCE" mnt "$@"; }

# fill [OPTION,...]: stores `sales`, and leaves a new mount that has written nothing.
fill() {
    cp -r src/sales mnt/
    remount "$@"
}

# stored DIR: a new mount must show the database or table src/DIR exactly.
stored() {
    remount
    diff -r "src/$1" "mnt/$1"
}

# intact: the mount has written nothing since `fill`, and the store is as it was.
intact() {
    assert_equal "$(writes mnt)" 0
    stored sales
}

# Hive 2.3 has no call that moves a database with tables, so there a late location can only be carried.
database_is_located() {
    if [[ $STORE == thrift2 ]]; then store_counts '^database sales ' 1; else store_has 'database sales s3://lake-a/sales'; fi
}

# partition DAY [HOUR]: prints a full line for a partition of sales.orders.
partition() {
    sed -n "1 { s/2024-01-01/$1/g; s/\"0\"/\"${2:-0}\"/; s/hr=0/hr=${2:-0}/; p }" "$FIXTURES/sales/orders/partitions.jsonl"
}

# partitions_are VALUES...: each is the values of one partition of sales.orders, joined by "/".
partitions_are() { json_is "$PARTITIONS" '.values | join("/")' "$*"; }

# shellcheck disable=SC2034 # For the tests.
ALL_THREE='2024-01-01/0 2024-01-01/1 2024-01-02/0'

# edit FILE FILTER: changes a plain file with jq.
edit() {
    local text
    if [[ $1 == *.jsonl ]]; then text=$(jq -c "$2" "$1"); else text=$(jq "$2" "$1"); fi
    echo "$text" >"$1"
}

# repeat TEXT COUNT
repeat() { printf "%$2s" '' | sed "s/ /$1/g"; }

# second_mount [OPTION,...]: mounts an empty folder store on `other`.
second_mount() {
    mkdir other.store
    mount_fs other.store other "$@"
}

# start_stalled FILE COMMAND...: starts COMMAND, which must read the pipe `stall`, and feeds it FILE.
# Returns once that is written on, with the pipe still open as descriptor 5. Sets WRITER.
start_stalled() {
    [[ -p stall ]] || mkfifo stall
    "${@:2}" 3>&- 4>&- &
    WRITER=$!
    exec 5>stall
    defer eval 'exec 5>&-'
    cat "$1" >&5
    eventually is_starved "$WRITER" "$(wc -c <"$1")"
}

is_starved() {
    (($(awk '$1 == "wchar:" { print $2 }' "/proc/$1/io") >= $2))
}

# end_writer SIGNAL: the writer must die of it.
end_writer() {
    local result=0
    kill -s "$1" "$WRITER"
    wait "$WRITER" || result=$?
    exec 5>&-
    assert_equal "$(kill -l "$result")" "$1"
}
