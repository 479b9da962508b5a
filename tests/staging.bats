#!/usr/bin/env bats
# What is particular to exports. tests/conformance covers what every catalog does.

load lib/common

SAMPLE=$ROOT/contrib/demo/aws-export
CATALOG=$TESTS/fixtures/catalog

# Makes `export`, a copy of AWS's export, and `before`, the tree that it mounts as.
copy_sample() {
    cp -r "$SAMPLE" export
    mount_fs "$SAMPLE" sample ro
    cp -r sample before
}

add_partition() { echo "{\"values\": [\"$2\", \"0\"]}" | cat >>"$1/sales/orders/partitions.jsonl"; }

# bats test_tags=smoke
@test "AWS's Hive export reads without its escapes, and with its damaged key types as they are" {
    mount_fs "$SAMPLE" mnt ro
    lists mnt default sales
    lists mnt/sales big_orders customers database.json events orders visits
    json_is mnt/sales/customers/table.json '.storageDescriptor.serdeInfo.parameters | .separatorChar, .quoteChar' '| "'
    json_is mnt/sales/orders/table.json '.parameters.comment, .createTime, .partitionKeys[0].type' \
        'One row: one order 2027-01-02T10:05:28Z dt'
    json_is mnt/sales/orders/partitions.jsonl '.values[1]' '2 0 1'
    json_is mnt/sales/events/partitions.jsonl .storageDescriptor.serdeInfo.parameters.path s3://example-warehouse/sales.db/events
}

@test "AWS's Glue export keeps its backslashes, in each spelling of its dates" {
    mkdir -p export/{databases,tables,partitions}
    echo '{"type":"database","item":{"name":"d"}}' >export/databases/part-00000
    cat >export/tables/part-00000 <<'END'
{"database":"d","type":"table","item":{"name":"t","createTime":"1700000000123","lastAccessTime":"{}","parameters":{"k":"a\\:b"},"partitionKeys":[{"name":"p","type":"int"}]}}
END
    cat >export/partitions/part-00000 <<'END'
{"item":{"values":["1"],"creationTime":"{\"$numberLong\":\"1700000000000\"}","parameters":{"k":"a\\:b"}},"table":"t","database":"d","type":"partition"}
END
    mount_fs export mnt
    json_is mnt/d/t/table.json '.createTime, .lastAccessTime, .parameters.k' '2023-11-14T22:13:20Z null a\:b'
    json_is mnt/d/t/partitions.jsonl '.creationTime, .parameters.k' '2023-11-14T22:13:20Z a\:b'
}

@test "an export is found by its parent or its three folders, in any number of part files" {
    copy_sample
    mkdir -p parent/2026-12-31-23-59-59/databases elsewhere
    cp -r export parent/2027-01-02-10-05-30
    mount_fs parent newest
    diff -r before newest

    for folder in databases tables partitions; do
        mkdir "$folder"
        (printf '\xEF\xBB\xBF' && tac "export/$folder"/part-* | sed 's/$/\r\n/') | split -l 3 - "$folder/part-"
        touch "$folder/part-empty"
        echo junk >"$folder/.part-aa.crc"
    done
    mount_fs elsewhere apart databases=databases,tables=tables,partitions=partitions
    diff -r before apart
}

@test "what is not an export, or is a newer or unfinished one, is refused with the reason" {
    run ! mount_fs "$SAMPLE/tables" mnt
    assert_contains "$output" 'name the folder above it'
    cp -r "$SAMPLE" export
    echo '{"format": 2}' >export/_catalogfs.json
    run ! mount_fs export mnt
    assert_contains "$output" 'format version 2' 'newer catalogfs'
    rm export/_catalogfs.json
    mkdir export/partitions/_temporary
    mount_fs export mnt
    refute cat mnt/sales/orders/partitions.jsonl
    assert_contains "$(last_error mnt)" 'Spark has not finished'
}

@test "a bad line fails its own record and no other" {
    copy_sample
    sed -i '/"name":"visits"/s/"storageDescriptor".*//' export/tables/part-*
    sed -i '/"table":"events"/s/"values".*//' export/partitions/part-*
    mount_fs export mnt
    fails_with EINVAL cat mnt/sales/visits/table.json
    assert_contains "$(last_error mnt)" 'line 2 of tables/part-00000.json'
    fails_with EINVAL cat mnt/sales/events/partitions.jsonl
    diff -r before/sales/orders mnt/sales/orders

    cp "$SAMPLE"/tables/part-00000.json export/tables/
    eventually diff -r before/sales/visits mnt/sales/visits
}

@test "a line whose record cannot be named never reads as absent, and is never written away" {
    copy_sample
    sed -i '/"name":"visits"/s/"owner".*//' export/tables/part-*
    cp -r export damaged
    mount_fs export mnt
    diff -r before/sales/orders mnt/sales/orders
    fails_with EINVAL cat mnt/sales/visits/table.json
    refute cp -r mnt/sales copy
    diff before/sales/customers/table.json copy/customers/table.json
    refute sed -i s/root/admin/ mnt/sales/orders/table.json
    assert_contains "$(last_error mnt)" 'line 2 of tables/part-00000.json'
    diff -r damaged export

    echo 'not JSON' >>export/partitions/part-00000.json
    remount_fs export mnt
    fails_with EINVAL cat mnt/sales/orders/partitions.jsonl
}

@test "a write into AWS's export changes that record only, and leaves each line once for Spark" {
    copy_sample
    mount_fs export mnt
    add_partition mnt 2030-01-01
    sed -i s/root/admin/ {mnt,before}/sales/events/table.json
    remount_fs export mnt
    grep -v 2030-01-01 mnt/sales/orders/partitions.jsonl | diff - before/sales/orders/partitions.jsonl
    diff -r -x orders before mnt
    assert_equal "$(cat export/tables/[!_]* | wc -l) $(cat export/partitions/[!_]* | wc -l)" '5 5'
    grep -qxFf export/tables/cfs.sales.customers.json "$SAMPLE"/tables/part-*
}

@test "an adoption that was cut short reads the same, and the next write finishes it" {
    copy_sample
    # As after a crash: one table's lines are copied, and the part file is still there.
    grep '"table":"orders"' export/partitions/part-* >export/partitions/cfs.sales.orders.json
    grep '"name":"orders"' export/tables/part-* >export/tables/cfs.sales.orders.json
    mount_fs export mnt
    diff -r before mnt
    add_partition mnt 2030-01-01
    lists export/partitions _SUCCESS cfs.sales.events.json cfs.sales.orders.json
    assert_equal "$(cat export/partitions/cfs.* | wc -l)" 5
}

@test "two lines that define one table differently are an error" {
    copy_sample
    grep '"name":"orders"' export/tables/part-00000.json | sed s/root/admin/ >export/tables/part-00001.json
    mount_fs export mnt
    fails_with EINVAL cat mnt/sales/orders/table.json
    assert_contains "$(last_error mnt)" differently
}

@test "tables outlive the loss of their database's line" {
    copy_sample
    sed -i '/"sales"/d' export/databases/part-*
    mount_fs export mnt
    sed -i s/root/admin/ {mnt,before}/sales/events/table.json
    remount_fs export mnt
    diff -r -x database.json before mnt
}

@test "partitions whose table's line is lost fail the copy" {
    cp -r "$SAMPLE" export
    sed -i '/"name":"orders"/d' export/tables/part-*
    mount_fs export mnt
    refute cp -r mnt/sales copy
    assert_contains "$(last_error mnt)" 'none for the table'
    lists copy/events partitions.jsonl table.json
}

has_lines() { assert_equal "$(wc -l <"$1")" "$2"; }

# race_mounts SOURCE: two mounts of AWS's export add partitions to one table at once.
race_mounts() {
    local side pids=()
    mount_fs "$1" one
    mount_fs "$1" two
    for side in one two; do
        (for day in {1..15}; do add_partition "$side" "$side-$day"; done) &
        pids+=($!)
    done
    for side in "${pids[@]}"; do wait "$side"; done
    for side in one two; do eventually has_lines "$side/sales/orders/partitions.jsonl" 33; done
    diff -r one two
}

@test "mounts that write one folder at once lose nothing" {
    cp -r "$SAMPLE" export
    race_mounts export
}

@test "mounts that write one prefix on S3 at once lose nothing" {
    fresh_store s3
    for folder in databases tables partitions; do
        services request s3 "${SOURCE#s3://}/2027-01-02-10-05-30/$folder/part-00000.json" -T "$SAMPLE/$folder/part-00000.json"
    done
    race_mounts "$SOURCE"
}

@test "a missing bucket fails the mount" {
    fresh_store s3
    run ! mount_fs s3://no-such-bucket/export mnt
    assert_contains "$output" NoSuchBucket
}

@test "our lines have what AWS's importers need, unescaped" {
    mkdir export
    copy_sample_to() { mount_fs "$1" "$1.mnt" "${2-}" && cp -r sample/sales "$1.mnt/"; }
    mount_fs "$SAMPLE" sample ro
    copy_sample_to export
    json_is export/tables/cfs.sales.customers.json \
        '.type, .database, (.item | .name, .createTime, .partitionKeys, .retention, (.storageDescriptor | .compressed, .sortColumns, .serdeInfo.parameters.separatorChar))' \
        'table sales customers Jan 02, 2027 10:05:28 AM [] 0 false [] |'
    json_is export/partitions/cfs.sales.events.json '.table, (.item | .namespaceName, .tableName, .values[0], .lastAccessTime)' \
        'events sales events 2024-03-01 Jan 01, 1970 12:00:00 AM'
    json_is export/partitions/cfs.sales.events.json '.item.storageDescriptor | .compressed, .numberOfBuckets, .sortColumns' 'false -1 []'

    mkdir millis
    copy_sample_to millis dates=millis
    json_is millis/tables/cfs.sales.orders.json '.item | .createTime, .lastAccessTime' '1798884328000 0'
    remount_fs millis millis.mnt
    diff -r sample/sales millis.mnt/sales
    echo '{"values": ["early"], "creationTime": "1970-01-02T00:00:00Z"}' >>millis.mnt/sales/events/partitions.jsonl
    refute grep ' AM"' millis/partitions/cfs.sales.events.json
    remount_fs millis millis.mnt
    json_is millis.mnt/sales/events/partitions.jsonl 'select(.values[0] == "early").creationTime' 1970-01-02T00:00:00Z
}

@test "backslashes survive in our lines, also when they are written into a mount" {
    mkdir export other
    mount_fs export mnt
    mount_fs other second
    mkdir -p {mnt,second}/d/t
    cat >mnt/d/t/table.json <<<'{"parameters": {"k": "a\\:b"}, "partitionKeys": [{"name": "p", "type": "int"}]}'
    cat >mnt/d/t/partitions.jsonl <<<'{"values": ["1"], "parameters": {"k": "a\\:b"}}'
    cat export/tables/cfs.d.t.json >second/d/t/table.json
    cat export/partitions/cfs.d.t.json >second/d/t/partitions.jsonl
    remount_fs export mnt
    json_is mnt/d/t/table.json .parameters.k 'a\:b'
    json_is mnt/d/t/partitions.jsonl .parameters.k 'a\:b'
    diff -r mnt/d/t second/d/t
}

@test "any name gets a file that Hadoop reads" {
    mkdir export
    mount_fs export mnt
    long=$(printf 'é%.0s' {1..100})
    for name in _hidden Upper upper 'a:b*c' a.b "$long" "${long}x"; do
        mkdir -p "mnt/$name/$name"
        cp "$CATALOG/sales/customers/table.json" "mnt/$name/$name/"
    done
    remount_fs export mnt
    lists mnt Upper _hidden a.b 'a:b*c' upper "$long" "${long}x"
    lists "mnt/$long" database.json "$long"
    assert_equal "$(find export/tables -regex '.*/cfs[a-zA-Z0-9%=._-]*' | sort -uf | wc -l)" 7
}

@test "an export of format version 1 still reads" {
    mount_fs "$TESTS/fixtures/export-v1" mnt ro
    lists mnt/shop database.json functions.jsonl orders
    json_is mnt/shop/functions.jsonl .className com.example.Shout
    json_is mnt/shop/orders/table.json '.createTime, .parameters.pattern, .constraints[0].type' '2024-01-01T13:00:00Z a\:b PRIMARY_KEY'
    json_is mnt/shop/orders/partitions.jsonl .storageDescriptor.location 's3://lake/orders/dt=1 s3://lake/orders/dt=2'
}
