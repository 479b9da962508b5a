#!/usr/bin/env bats
# Mistakes and interruptions that must not lose anything or look like success.

export STORE=folder
load lib/conformance

@test "a copy to the wrong depth fails, and mv keeps the original" {
    fill
    second_mount allow_delete
    cp -r src/sales other/
    fails_with EINVAL mv other/sales/orders mnt/
    assert_contains "$(last_error mnt)" depth
    diff -r src/sales other/sales
    refute rsync -a src/sales/ mnt/
    fails_with EINVAL cp src/sales/database.json "$ORDERS/"
    assert_equal "$(mount_status mnt .scratch)" '[]'
}

@test "a database or table may have a record's name" {
    mv src/sales/orders src/sales/table.json
    mv src/sales src/partitions.jsonl
    cp -r src/partitions.jsonl mnt/
    stored partitions.jsonl
}

# The first command of a group has committed, and the process WRITER holds the file for the next.
start_half_a_group() {
    mkfifo stall
    python3 -c 'import subprocess, sys
script = "head -n 1 src/sales/orders/partitions.jsonl; : >begun; read -r line <stall"
print(subprocess.Popen(["sh", "-c", script], stdout=open(sys.argv[1], "w")).pid)' "$PARTITIONS" >writer 3>&- 4>&-
    WRITER=$(<writer)
    defer kill "$WRITER"
    eventually test -e begun
}

@test "with replace, a daemon that is stopped in the middle of a file drops nothing" {
    fill replace
    start_half_a_group
    local record
    record=$HARNESS/mounts/$(mount_key mnt)
    kill "$(live_pid "$record")"
    eventually has_ended "$record"
    mount_fs "$SOURCE" mnt
    partitions_are "$ALL_THREE"
}

@test "with replace, a killed shell that was handed the file drops nothing" {
    fill replace
    start_half_a_group
    kill "$WRITER"
    WITHIN=5 eventually grep -q 'cut short' mnt/.catalogfs/errors.jsonl
    intact
}

@test "a table that was begun here and defined elsewhere is removed like any other" {
    remount ttl=0
    mkdir -p "$ORDERS"
    mount_fs "$SOURCE" other
    cp -r src/sales other/
    fails_with EPERM rm -r "$ORDERS"
    stored sales
}

@test "a mount whose store is failing leaves the spool as it is" {
    mount_fs "$SOURCE" other
    mkdir -p "$ORDERS"
    cp src/sales/orders/partitions.jsonl "$ORDERS/"
    unmount_fs mnt
    mkdir other/sales/orders
    cp src/sales/orders/table.json other/sales/orders/
    unmount_fs other
    mkdir -p "$SOURCE/partitions"
    echo 'not gzip' >"$SOURCE/partitions/damaged.json.gz"
    mount_fs "$SOURCE" mnt
    assert_equal "$(last_error mnt .operation)" recover
    rm "$SOURCE/partitions/damaged.json.gz"
    stored sales/orders
}

@test "a password is hidden when the user's name has an @" {
    run ! "$CATALOGFS" 'mysql://me@server:hunter2@127.0.0.1:1/hive' src
    assert_contains "$output" me@server
    refute grep hunter2 <<<"$output"
}
