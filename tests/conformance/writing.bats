#!/usr/bin/env bats
# When a write commits, and what it changes.

load ../lib/conformance

# bats test_tags=core
@test "a record is in the store when cp returns, even if the daemon dies next" {
    fill
    edit src/sales/database.json '.description = "Changed" | .parameters = {new: "1"}'
    edit src/sales/orders/table.json '.storageDescriptor.columns += [{name: "note", type: "string"}]'
    partition 2024-03-01 >>src/sales/orders/partitions.jsonl
    cp -r src/sales mnt/
    assert_equal "$(writes mnt)" 3
    crash_fs mnt
    store_has 'column sales.orders note string' 'partition sales.orders 2024-03-01 s3://lake-a/orders/dt=2024-03-01/hr=0'
    mount_fs "$SOURCE" mnt
    diff -r src/sales mnt/sales
}

@test "a change to one partition's columns leaves its table and the others alone" {
    fill
    edit src/sales/orders/partitions.jsonl 'if .values[1] == "1" then .storageDescriptor.columns |= .[:1] else . end'
    cp src/sales/orders/partitions.jsonl "$PARTITIONS"
    assert_equal "$(writes mnt)" 1
    stored sales
}

# bats test_tags=core
@test "a bad line changes nothing, and its path, line and cause are reported" {
    fill
    { partition 2024-03-01 && partition 2024-03-02 && echo '{"values": ["2024-03-03"]}'; } >short.jsonl
    fails_with EINVAL cp short.jsonl "$PARTITIONS"
    assert_contains "$(last_error mnt .path)" sales/orders/partitions.jsonl
    assert_contains "$(last_error mnt)" 'line 3' value
    assert_contains "$(<"$(mount_log mnt)")" sales/orders/partitions.jsonl 'line 3'
    refute rsync -I short.jsonl "$PARTITIONS"
    intact
}

# bats test_tags=mount
@test "every kind of bad input is an error that changes nothing" {
    fill
    local bad
    for bad in 'not json' '{"values": ["a", "1"' '{"values": "a"}' '{"values": ["a", "1"], "locaton": "x"}' '[1]' \
        '{"values": ["a", "1"], "creationTime": "soon"}' $'{"values": ["\xff", "1"]}' '{"values": ["a\u0000", "1"]}' \
        "$(partition 2024-03-01 | sed s/lake-a/lake-b/)" "$(repeat '[' 100000)"; do
        { partition 2024-03-01 && echo "$bad"; } >bad.jsonl
        refute cp bad.jsonl "$PARTITIONS"
    done
    head -c 300 src/sales/orders/table.json >half.json
    cat src/sales/{orders,customers}/table.json >two.json
    for bad in half.json two.json src/sales/database.json src/sales/orders/partitions.jsonl; do
        fails_with EINVAL cp "$bad" "$TABLE"
    done
    intact
}

# bats test_tags=mount
@test "a shell's echo, which ignores errors at close, fails on a bad line" {
    fill
    refute bash -c "echo '{\"values\": [\"too few\"]}' >>$PARTITIONS"
    refute bash -c "echo '{\"tableTyp\": \"x\"}' >$TABLE"
    assert_contains "$(last_error mnt)" tableTyp
    intact
}

# bats test_tags=mount
@test "fsync commits, and more can be written after it" {
    fill
    python3 - "$PARTITIONS" <<'END'
import os, subprocess, sys
with open(sys.argv[1], "a") as file:
    print('{"values": ["a", "1"]}', file=file, flush=True)
    os.fsync(file.fileno())
    assert subprocess.check_output(["jq", ".writes", "mnt/.catalogfs/status.json"]) == b"1\n"
    print('{"values": ["b", "1"]}', file=file)
END
    partitions_are "$ALL_THREE" a/1 b/1
}

@test "a process that writes back a file which has changed since it read it gets ESTALE" {
    fill
    mount_fs "$SOURCE" colleague
    fails_with ESTALE python3 - <<'END'
import subprocess
with open("mnt/sales/orders/table.json") as file:
    text = file.read()
subprocess.run(["sed", "-i", "s/lake-a/lake-b/", "colleague/sales/orders/table.json"], check=True)
with open("mnt/sales/orders/table.json", "w") as file:
    file.write(text.replace("order id", "lost update"))
END
    remount
    json_is "$TABLE" '.storageDescriptor | .location, .columns[0].comment' 's3://lake-b/orders order id'
}

# bats test_tags=mount
@test "a redirection that several commands share is one file, also with replace" {
    fill replace
    {
        head -n 1 src/sales/orders/partitions.jsonl
        /bin/true
        (/bin/echo '{"values": ["2024-03-01", "0"]}')
        tail -n 1 src/sales/orders/partitions.jsonl
    } >"$PARTITIONS"
    partitions_are 2024-01-01/0 2024-01-02/0 2024-03-01/0
    assert_equal "$(writes mnt)" 2
}

# bats test_tags=mount
@test "a definition may be written in pieces by several commands" {
    fill
    sed -i s/lake-a/lake-b/ src/sales/orders/table.json
    {
        head -n 9 src/sales/orders/table.json
        tail -n +10 src/sales/orders/table.json
    } >"$TABLE"
    stored sales
}

# bats test_tags=mount
@test "opening a file for writing, or a child's copy of it, commits nothing" {
    fill
    : >"$TABLE"
    : >"$PARTITIONS"
    touch "$TABLE"
    python3 - "$PARTITIONS" <<'END'
import os, signal, subprocess, sys
if os.fork() == 0:
    file = os.open(sys.argv[1], os.O_WRONLY | os.O_APPEND)
    os.write(file, b'{"values": ["a", "1"]}\n')
    subprocess.run(["true"], pass_fds=[file])
    os.kill(os.getpid(), signal.SIGKILL)
os.wait()
END
    intact
}

# bats test_tags=mount
@test "other names are scratch: kept locally, reported, and committed by a rename" {
    fill
    partition 2024-03-01 >"$ORDERS/next.tmp"
    echo junk >"$ORDERS/.junk"
    mkdir "$ORDERS/.~tmp~"
    partition 2024-03-02 >"$ORDERS/.~tmp~/partitions.jsonl"
    assert_equal "$(<"$ORDERS/.junk")" junk
    assert_contains "$(mount_status mnt .scratch)" next.tmp .junk
    assert_equal "$(writes mnt)" 0
    mv "$ORDERS/next.tmp" "$PARTITIONS"
    mv "$ORDERS/.~tmp~/partitions.jsonl" "$PARTITIONS"
    rmdir "$ORDERS/.~tmp~"
    partitions_are "$ALL_THREE" 2024-03-01/0 2024-03-02/0
    refute mv "$ORDERS/.junk" "$TABLE"
    assert_contains "$(last_error mnt .path)" sales/orders/table.json
    diff src/sales/orders/table.json "$TABLE"
    : >"$(mount_log mnt)"
    unmount_fs mnt
    assert_contains "$(tr -d '\0' <"$(mount_log mnt)")" .junk
}

# bats test_tags=core
@test "mkdir creates a database at once, and database.json may come last" {
    mkdir mnt/sales
    store_counts '^database sales( |$)' 1
    cp -r src/sales/{orders,customers,functions.jsonl,database.json} mnt/sales/
    stored sales
    database_is_located
}

@test "partitions that come before their table wait in a spool that outlives the daemon" {
    mkdir -p "$ORDERS"
    cp src/sales/orders/partitions.jsonl "$ORDERS/"
    refute cat "$PARTITIONS"
    assert_contains "$(mount_status mnt .spool)" sales/orders/partitions.jsonl
    store_counts '^(table|partition) ' 0
    crash_fs mnt
    mount_fs "$SOURCE" mnt
    cp src/sales/orders/table.json "$ORDERS/"
    assert_equal "$(mount_status mnt '.spool | length')" 0
    stored sales/orders
}

@test "spooled partitions that do not fit the definition fail with it" {
    mkdir -p "$ORDERS"
    echo '{"values": ["one value for two keys"]}' >"$PARTITIONS"
    fails_with EINVAL cp src/sales/orders/table.json "$ORDERS/"
    assert_contains "$(last_error mnt .)" partitions.jsonl
    store_counts '^(table|partition) ' 0
    cp src/sales/orders/{partitions.jsonl,table.json} "$ORDERS/"
    stored sales/orders
}

# bats test_tags=mount
@test "a new directory starts empty, and then shows what the store implies" {
    python3 - <<'END'
import os
os.mkdir("mnt/sales")
assert os.listdir("mnt/sales") == []
os.mkdir("mnt/sales/orders")
assert os.listdir("mnt/sales/orders") == []
END
    eventually cat mnt/sales/database.json
    cp src/sales/orders/table.json "$ORDERS/"
    : >"$PARTITIONS"
    eventually lists "$ORDERS" table.json
}

# bats test_tags=core
@test "a copy onto the existing database default works" {
    mkdir -p mnt/default
    remount
    mv src/sales src/default
    cp -r src/default mnt/
    stored default
}

# bats test_tags=mount
@test "chmod and chown succeed and change nothing" {
    fill
    local before
    before=$(stat -c '%a %u %g' "$ORDERS" "$TABLE")
    chmod -R 700 mnt/sales
    chown -R 12345:12345 mnt/sales
    assert_equal "$(stat -c '%a %u %g' "$ORDERS" "$TABLE")" "$before"
    intact
}
