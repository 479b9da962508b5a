#!/usr/bin/env bats
# Sizes, times and freshness.

load ../lib/conformance

many_partitions() { seq -f '{"values": ["day-%05g", "0"]}' "$1"; }

# bats test_tags=mount
@test "sizes are exact before a file is read, so tools that trust them are right" {
    fill
    local file
    for file in database.json functions.jsonl orders/{table.json,partitions.jsonl}; do
        assert_equal "$(stat -c %s "mnt/sales/$file")" "$(stat -c %s "src/sales/$file")"
    done
    assert_equal "$(stat -c %s "$ORDERS/table.sql")" "$(wc -c < <(cat "$ORDERS/table.sql"))"
    remount
    diff <(tac "$PARTITIONS") <(tac src/sales/orders/partitions.jsonl)
    remount
    diff <(tail -c 100 "$TABLE") <(tail -c 100 src/sales/orders/table.json)
    remount
    node -e 'process.stdout.write(require("fs").readFileSync(process.argv[1]))' "$PARTITIONS" |
        cmp - src/sales/orders/partitions.jsonl
}

# bats test_tags=core
@test "more partitions than one batch or page holds come back complete and sorted" {
    fill replace
    many_partitions 1100 | tac >"$PARTITIONS"
    remount
    diff <(jq -c '{values}' "$PARTITIONS") <(many_partitions 1100 | jq -c .)
    store_counts '^partition ' 1100
}

@test "more tables than one batch or page holds are all listed" {
    mkdir src/sales/t{001..105}
    tee src/sales/t{001..105}/table.json <src/sales/customers/table.json >/dev/null
    cp -r src/sales mnt/
    stored sales
}

# bats test_tags=mount
@test "an open file keeps its version while the file shrinks" {
    fill replace
    many_partitions 1000 >>"$PARTITIONS"
    cp "$PARTITIONS" before
    exec 5<"$PARTITIONS"
    head -c 100 <&5 >seen
    cp src/sales/orders/partitions.jsonl "$PARTITIONS"
    cmp src/sales/orders/partitions.jsonl "$PARTITIONS"
    cat <&5 >>seen
    exec 5<&-
    cmp before seen
}

@test "a file's mtime starts in the past, is the same on any mount, and moves to the present on a change" {
    fill
    local first start=$EPOCHSECONDS
    XDG_STATE_HOME=$PWD/elsewhere mount_fs "$SOURCE" colleague
    first=$(stat -c %Y colleague/sales/orders/table.json)
    ((first < start - 86400))
    XDG_STATE_HOME=$PWD/third mount_fs "$SOURCE" third
    assert_equal "$(stat -c %Y third/sales/orders/table.json)" "$first"
    unmount_fs third
    store_replace s3://lake-a/orders s3://lake-b/orders
    eventually grep lake-b colleague/sales/orders/table.json
    (($(stat -c %Y colleague/sales/orders/table.json) >= start))
    XDG_STATE_HOME=$PWD/fourth mount_fs "$SOURCE" fourth
    (($(stat -c %Y fourth/sales/orders/table.json) != first))
}

# bats test_tags=mount
@test "a time that was set is kept across mounts until the content changes" {
    fill
    touch -d @1500000000 "$TABLE"
    remount
    assert_equal "$(stat -c %Y "$TABLE")" 1500000000
    store_replace s3://lake-a/orders s3://lake-b/orders
    remount
    (($(stat -c %Y "$TABLE") > EPOCHSECONDS - 600))
}

# bats test_tags=mount
@test "changes of the same length within one second never show the same mtime" {
    fill
    local letter
    for letter in b c d e; do
        sed "s/lake-a/lake-$letter/" src/sales/orders/table.json >next.json
        cp next.json "$TABLE"
        stat -c %Y "$TABLE"
    done >mtimes
    assert_equal "$(sort -u mtimes | wc -l)" 4
}

# bats test_tags=mount
@test "a directory's mtime is the time of its last change" {
    local start=$EPOCHSECONDS changed
    cp -r src/sales mnt/
    changed=$(stat -c %Y "$ORDERS")
    ((changed >= start && changed <= EPOCHSECONDS))
}

@test "our own changes show at once, and others' within the ttl" {
    fill ttl=600
    mount_fs "$SOURCE" colleague ttl=1
    diff -r mnt/sales colleague/sales
    refute test -e colleague/sales/copy
    cp -r "$ORDERS" mnt/sales/copy
    partition 2024-03-01 >>"$PARTITIONS"
    lists mnt/sales copy customers database.json functions.jsonl orders
    partitions_are "$ALL_THREE" 2024-03-01/0
    WITHIN=5 eventually diff -r mnt/sales colleague/sales
}

# bats test_tags=staging
@test "one bad record is an error, and does not hide the others" {
    edit src/sales/customers/table.json '.createTime = "2001-02-03T04:05:06Z"'
    fill
    unmount_fs mnt
    store_replace "$(store_records | jq -r 'select(.item.name == "customers") | .item.createTime')" 'no time'
    mount_fs "$SOURCE" mnt
    lists mnt/sales customers database.json functions.jsonl orders
    refute cat mnt/sales/customers/table.json
    assert_contains "$(last_error mnt)" createTime
    refute cp -r mnt/sales copy
    diff -r src/sales/orders copy/orders
}
