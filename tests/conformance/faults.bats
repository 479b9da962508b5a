#!/usr/bin/env bats
# A failure is an error, and leaves the store unchanged or ready for a second run.

load ../lib/conformance

# bats test_tags=core
@test "a killed cp commits nothing, even with replace" {
    fill replace
    local signal
    partition 2024-03-01 >new.jsonl
    for signal in KILL TERM; do
        start_stalled new.jsonl cp stall "$PARTITIONS"
        end_writer "$signal"
    done
    intact
}

@test "a copy that was killed half way is finished by running it again" {
    mkdir -p "$ORDERS"
    cp src/sales/orders/table.json "$ORDERS/"
    mkdir mnt/sales/customers
    head -n 2 src/sales/orders/partitions.jsonl >half.jsonl
    start_stalled half.jsonl cp stall "$PARTITIONS"
    end_writer KILL
    store_counts '^partition ' 0
    cp -r src/sales mnt/
    stored sales
}

@test "a daemon that dies during a write has stored none of it" {
    fill
    partition 2024-03-01 >new.jsonl
    start_stalled new.jsonl cp stall "$PARTITIONS"
    crash_fs mnt
    exec 5>&-
    refute wait "$WRITER"
    mount_fs "$SOURCE" mnt
    intact
}

# bats test_tags=live,core
@test "a refused item fails the copy, the rest goes on, and a second run finishes it" {
    cp -r src/sales/. bad
    partition "$(repeat 9 1100)" >>bad/orders/partitions.jsonl
    refute cp -r bad mnt/sales
    diff -r src/sales/customers mnt/sales/customers
    store_counts '^partition ' 0
    cp -r src/sales mnt/
    stored sales
}

# bats test_tags=server
@test "a stopped server fails reads and writes, and the same mount finishes the copy afterwards" {
    fill ttl=0,timeout=2
    cp -r mnt/sales backup
    partition 2024-03-01 >>src/sales/orders/partitions.jsonl
    halt_server "$STORE"
    refute cp src/sales/orders/partitions.jsonl "$PARTITIONS"
    run ! ls mnt/sales
    refute grep 'No such file' <<<"$output"
    refute rsync -a --delete mnt/sales/ backup/
    diff -r "$FIXTURES/sales" backup
    mkdir unmounted
    refute mount_fs "$SOURCE" unmounted timeout=2
    services resume "$STORE"
    eventually cp -r src/sales mnt/
    stored sales
}

# bats test_tags=server
@test "a server that stops while a file is being written fails its close" {
    fill timeout=2
    partition 2024-03-01 >new.jsonl
    start_stalled new.jsonl cp stall "$PARTITIONS"
    halt_server "$STORE"
    exec 5>&-
    refute wait "$WRITER"
    services resume "$STORE"
    intact
}

# bats test_tags=server
@test "a call to a stalled server ends at its deadline, or on Ctrl-C" {
    fill ttl=0,timeout=2
    mount_fs "$SOURCE" patient ttl=0,timeout=600
    freeze_server "$STORE"
    fails_with ETIMEDOUT timeout -s KILL 60 ls mnt/sales
    run -124 timeout -k 30 -s INT 1 cat patient/sales/orders/partitions.jsonl
    services thaw "$STORE"
    eventually diff -r src/sales patient/sales
}
