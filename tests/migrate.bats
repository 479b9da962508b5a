#!/usr/bin/env bats
# Migrations between stores, of a catalog that real Hive made.

load lib/common
load lib/store

teardown_file() { services stop glue.second; }

# Leaves the database `shop` in a Hive 2.3 metastore, mounted through its MariaDB database on `old`.
hive_makes_shop() {
    fresh_store thrift2
    services hive thrift2 <"$TESTS/fixtures/warehouse.hive.sql" 2>hive.log || fail "$(<hive.log)"
    mount_fs "$(services database thrift2)" old ro
}

# describe SERVER: what Hive says of `shop`, but for the spelling that its versions differ in and our own parameter.
describe() {
    {
        echo 'USE shop;'
        printf 'SHOW CREATE TABLE %s;\n' customers orders clicks big_orders
        printf 'DESCRIBE FORMATTED clicks %s;\n' n page ratio price bot day
        echo 'SHOW PARTITIONS orders;'
        echo "DESCRIBE orders PARTITION (dt = '2024-01-01', hr = 1);"
        echo "SHOW FUNCTIONS LIKE 'shop.*';"
    } | services hive "$1" | sed 's/colelction/collection/; /catalogfs\.original/d; s/[,) ]*$//' | uniq
}

# migrates COMMAND...: from Hive to Glue, S3 and a second Hive's database.
migrates() {
    local store previous=old
    hive_makes_shop
    for store in glue s3 thrift; do
        fresh_store "$store"
        [[ $store != thrift ]] || SOURCE=$(services database thrift)
        mount_fs "$SOURCE" "$store"
        "$@" "$previous/shop" "$store/"
        remount_fs "$SOURCE" "$store"
        diff -r old/shop "$store/shop"
        STORE=$store store_has 'database shop s3a://warehouse/shop' 'table shop.orders EXTERNAL_TABLE s3a://warehouse/orders' \
            'column shop.orders added_later date' 'parameter shop.orders json {"a": "b\c"}' \
            'partition shop.orders 2024/01/02 10:00 hdfs://namenode:8020/moved' \
            'function shop.shout org.apache.hadoop.hive.ql.udf.generic.GenericUDFUpper'
        previous=$store
    done
}

# bats test_tags=smoke
@test "cp -r takes Hive to Glue, S3 and a second Hive, which serves it and adds to it" {
    migrates cp -r
    json_is old/shop/orders/table.json '.storageDescriptor | .numberOfBuckets, .bucketColumns, .sortColumns' \
        '8 ["customer"] [{"column":"total","order":0},{"column":"id","order":1}]'
    json_is old/shop/orders/table.json '.constraints[] | .name, .parentTable' 'orders_customer customers'
    # shellcheck disable=SC2016 # Glue's spelling of a list.
    json_is old/shop/clicks/table.json .storageDescriptor.skewedInfo.skewedColumnValues '["4$home2$us","3$a$b2$de"]'
    json_is old/shop/clicks/table.json '.columnStatistics[].column' 'bot day n page price ratio'

    describe thrift2 >before
    describe thrift >after
    assert_contains "$(<before)" 'INTO 8 BUCKETS' 9007199254740993 'dt=2024%2F01%2F02 10%3A00/hr=2' shop.shout
    diff before after

    services hive thrift <<'END'
USE shop;
CREATE TABLE returns LIKE orders;
ALTER TABLE returns ADD PARTITION (dt = 'a', hr = 1) PARTITION (dt = 'b', hr = 2);
ALTER TABLE orders ADD PARTITION (dt = '2024-02-01', hr = 0);
DROP TABLE clicks;
END
    eventually json_is thrift/shop/returns/partitions.jsonl '.values[0]' 'a b'
    eventually json_is thrift/shop/orders/partitions.jsonl '.values[0]' \
        '2024/01/02 10:00 2024-01-01 2024-01-01 2024-01-03 2024-02-01'
    eventually lists thrift/shop big_orders customers database.json functions.jsonl orders returns
}

@test "rsync -a does the same, and a second run sends nothing" {
    local store previous=old
    migrates rsync -a
    for store in glue s3 thrift; do
        assert_equal "$(rsync -ai "$previous/shop" "$store/" | grep '^>')" ''
        assert_equal "$(writes "$store")" 0
        previous=$store
    done
}

@test "Glue goes to another Glue" {
    fresh_store glue
    mount_fs "$SOURCE" first
    cp -r "$TESTS"/fixtures/catalog/* first/
    fresh_store glue.second
    eval "$(services env glue.second)"
    mount_fs "$SOURCE" second
    lists second
    rsync -a first/ second/
    remount_fs "$SOURCE" second
    diff -r "$TESTS/fixtures/catalog" second
    STORE=glue store_counts '^partition ' 8
}

@test "Hive runs table.sql, and makes the same tables" {
    local table
    hive_makes_shop
    fresh_store thrift
    mount_fs "$SOURCE" new
    {
        printf '%s shop;\n' 'CREATE DATABASE' USE
        cat old/shop/{customers,orders,clicks,big_orders}/table.sql
    } | services hive thrift
    for table in customers orders clicks big_orders; do
        diff <(definition "old/shop/$table") <(definition "new/shop/$table")
    done
    # Hive wraps the query of a view whose columns are named.
    assert_contains "$(jq -r .viewExpandedText new/shop/big_orders/table.json)" \
        "$(jq -r .viewExpandedText old/shop/big_orders/table.json)"
}

# Prints what a table's DDL decides.
definition() {
    jq '{tableType, partitionKeys, comment: .parameters.comment, json: .parameters.json,
         storage: (.storageDescriptor | del(.skewedInfo.skewedColumnValueLocationMaps))}' "$1/table.json" |
        sed s/colelction/collection/ | uniq
}

@test "diff -r is empty across every pair of stores" {
    local stores=(folder s3 glue mariadb postgres thrift2 thrift thrift4) from to
    local -A sources
    hive_makes_shop
    mkdir original
    cp -r old/shop/. "$TESTS"/fixtures/catalog/details/{people,from_glue,managed} original/
    for to in "${stores[@]}"; do
        fresh_store "$to"
        sources[$to]=$SOURCE
        mount_fs "$SOURCE" "$to"
        cp -r original "$to/shop"
        # A new mount, so that what is copied from here has been read from the store.
        remount_fs "$SOURCE" "$to" ttl=600
    done
    for to in "${stores[@]}"; do
        for from in "${stores[@]}"; do cp -r "$from/shop" "$to/from_$from"; done
        remount_fs "${sources[$to]}" "$to" ttl=600
        for from in "${stores[@]}"; do diff -r original "$to/from_$from"; done
    done
}

@test "diff -r is empty through every Hive schema, on MariaDB and PostgreSQL" {
    local store previous=old
    hive_makes_shop
    for store in {mariadb,postgres}:{4.0,2.3,3.1}; do
        fresh_store "${store%:*}" "${store#*:}"
        mount_fs "$SOURCE" "$store"
        cp -r "$previous/shop" "$TESTS/fixtures/catalog/details" "$store/"
        remount_fs "$SOURCE" "$store"
        diff -r old/shop "$store/shop"
        diff -r "$TESTS/fixtures/catalog/details" "$store/details"
        previous=$store
    done
}
