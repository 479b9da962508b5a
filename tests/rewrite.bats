#!/usr/bin/env bats
# Prefixes and location maps, as flags of sync and as options of a mount.

load lib/sync

RULES=database_prefix=eu_,table_prefix=old_,location_map=s3://lake-a=s3://lake-b/moved
FLAGS=(--database-prefix eu_ --table-prefix old_ --location-map s3://lake-a=s3://lake-b/moved)

with_views() {
    two_stores
    cp -r "$FIXTURES"/{details,engines} from/
    drop_table from/engines/iceberg
}

trino_view() { jq -r '.viewOriginalText | ltrimstr("/* Presto View: ") | rtrimstr(" */") | @base64d' "$1/table.json"; }

is_rewritten() {
    lists to eu_details eu_engines eu_sales
    lists to/eu_sales database.json functions.jsonl old_customers old_orders
    refute grep -r s3://lake-a to
    json_is to/eu_sales/old_orders/partitions.jsonl 'select(.values[1] == "1") | .storageDescriptor.location' \
        s3://lake-b/moved/orders/dt=2024-01-01/hr=1
    json_is to/eu_engines/old_delta/table.json .storageDescriptor.serdeInfo.parameters.path s3://lake-b/moved/delta
    # shellcheck disable=SC2016 # Hive's quotes.
    json_is to/eu_details/old_recent/table.json .viewExpandedText \
        'select `old_hits`.`page` from `eu_details`.`old_hits` where `old_hits`.`day` > '"'2024'"
    json_is - '.schema, .originalSql' 'eu_sales SELECT id FROM old_orders' < <(trino_view to/eu_engines/old_trino_view)
    json_is to/eu_details/old_accounts/table.json '.constraints[].parentTable | values' old_people
}

# bats test_tags=smoke
@test "sync renames, moves locations and takes views along" {
    with_views
    syncs 0 "${FLAGS[@]}"
    is_rewritten
    syncs 0 "${FLAGS[@]}" --check
}

@test "a read-only mount shows the rewritten catalog, so diff proves the copy" {
    with_views
    mount_fs "$FROM" shown "ro,$RULES"
    cp -r shown/* to/
    is_rewritten
    diff -r shown to
    refute test -e shown/sales
    syncs 0 "${FLAGS[@]}" --check
}

@test "a writable mount rewrites what is copied into it, and a second copy changes nothing" {
    with_views
    mount_fs "$TO" into "$RULES"
    cp -r from/* into/
    is_rewritten
    mkdir to/unrelated
    remount_fs "$TO" into "$RULES,allow_delete,replace"
    lists into details engines sales
    diff -r from/details/recent into/details/recent
    before=$(find "$TO" -type f -printf '%i %T@\n' | sort)
    rsync -a from/ into/
    assert_equal "$(find "$TO" -type f -printf '%i %T@\n' | sort)" "$before"
    head -n 1 from/sales/orders/partitions.jsonl >into/sales/orders/partitions.jsonl
    drop_table into/sales/customers
    lists to/eu_sales database.json functions.jsonl old_orders
    json_is to/eu_sales/old_orders/partitions.jsonl '.values[0]' 2024-01-01
}

@test "a map on a writable mount moves an earlier copy, and undo brings back what was stored" {
    two_stores
    cp -r from/sales to/
    mount_fs "$TO" into location_map=s3://lake-a=s3://lake-b
    refute grep -r s3://lake-a into
    cp -r from/sales into/
    refute grep -r s3://lake-a to
    unmount_fs into
    catalogfs undo last
    diff -r from to
}

@test "a map reaches Avro schemas, skew and a partition's own serde, and stops at a folder's name" {
    two_stores
    # shellcheck disable=SC2016 # Skewed values have dollars.
    paths='.parameters["avro.schema.url"] = "hdfs://nn/wh/a.avsc" | .parameters.note = "hdfs://nn/wh/text" |
        .storageDescriptor |= (.location = "hdfs://nn/wh2/x" | .serdeInfo.parameters = {path: "hdfs://nn/wh/p", "avro.schema.url": "hdfs://NN/wh/b.avsc"} |
        .skewedInfo = {skewedColumnNames: ["id"], skewedColumnValues: ["1$1"], skewedColumnValueLocationMaps: {"1$1": "hdfs://nn/wh/s"}})'
    alter from/sales/orders/table.json "$paths"
    alter from/sales/orders/partitions.jsonl "select(.values[1] == \"1\") | $paths"
    syncs 0 --location-map hdfs://nn/wh/=s3://b
    for file in to/sales/orders/{table.json,partitions.jsonl}; do
        json_is "$file" '[.. | strings | select(test("://"))] | sort[]' \
            'hdfs://nn/wh/text hdfs://nn/wh2/x s3://b/a.avsc s3://b/b.avsc s3://b/p s3://b/s'
    done
}

@test "an Iceberg table that would move, and an unsafe view, are refused with the reason" {
    two_stores
    cp -r "$FIXTURES"/{details,engines} from/
    alter from/details/recent/table.json '.viewExpandedText = "select * from mysql.shop.users"'
    syncs 1 "${FLAGS[@]}"
    says 'eu_engines.old_iceberg: an Iceberg table cannot be moved' 'absolute paths' \
        'eu_details.old_recent: the view cannot follow the new names safely: mysql.shop.users is in a catalog'
    lists to/eu_engines database.json old_delta old_trino_view
    mount_fs "$FROM" shown "ro,$RULES"
    refute cat shown/eu_engines/old_iceberg/table.json
    assert_contains "$(last_error shown)" Iceberg
    mount_fs "$TO" into "$RULES"
    fails_with EINVAL cp -r from/engines/iceberg into/engines/
    syncs 0 --database-prefix kept_ --include engines.iceberg
    diff -r from/engines/iceberg to/kept_engines/iceberg
}

@test "a prefix is folded where the target folds, and only there" {
    two_stores
    syncs 0 --database-prefix myHive_
    lists to myHive_sales
    store_on glue glue
    TO=$SOURCE syncs 0 --database-prefix myHive_ --table-prefix T_
    diff -r from/sales/orders glue/myhive_sales/t_orders
    mount_fs "$SOURCE" into database_prefix=Other_
    cp -r from/sales into/
    lists glue myhive_sales other_sales
}

@test "maps that would apply twice are refused on a writable mount only" {
    two_stores
    run ! mount_fs "$FROM" twice location_map=s3://lake-a=s3://lake-a/v2
    says 'mapped again'
    mount_fs "$FROM" once ro,location_map=s3://lake-a=s3://lake-a/v2
    json_is once/sales/orders/table.json .storageDescriptor.location s3://lake-a/v2/orders
}

@test "real Hive compiles a renamed view against the renamed tables" {
    fresh_store thrift2
    FROM=$SOURCE TO=$SOURCE
    services hive thrift2 2>hive.log <<'END' || fail "$(<hive.log)"
CREATE DATABASE shop;
USE shop;
CREATE EXTERNAL TABLE orders (id INT, items ARRAY<STRING>) LOCATION 's3a://warehouse/orders';
CREATE VIEW wide AS WITH big AS (SELECT * FROM orders WHERE orders.id > 9)
    SELECT orders.id, shop.item FROM shop.orders JOIN (SELECT id, 'x' item FROM big) shop ON shop.id = orders.id;
END
    syncs 0 --include shop --database-prefix eu_ --table-prefix old_
    run services hive thrift2 <<'END'
DROP DATABASE shop CASCADE;
CREATE VIEW eu_shop.again AS SELECT * FROM eu_shop.old_wide;
DESCRIBE eu_shop.again;
END
    ((status == 0)) || fail "$output"
    says item
}
