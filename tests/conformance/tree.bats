#!/usr/bin/env bats
# What a catalog's tree shows, and that nothing is lost on the way in.

load ../lib/conformance

# bats test_tags=core
@test "cp -r stores a database, as the store's own client confirms" {
    cp -r src/sales mnt/
    diff -r src/sales mnt/sales
    stored sales
    database_is_located
    store_has 'function sales.shout com.example.Shout' \
        'table sales.orders EXTERNAL_TABLE s3://lake-a/orders' 'column sales.orders total decimal(12,2)' \
        'serde sales.customers field.delim |' 'partition sales.orders 2024-01-02 s3://lake-a/orders/dt=2024-01-02/hr=0'
    store_counts '^partition ' 3
}

# bats test_tags=core
@test "every field comes back: buckets, sort order, skew, views, functions, constraints and statistics" {
    cp -r "$FIXTURES/details" src/
    cp -r src/details mnt/
    stored details
    cp -r src/details mnt/
    assert_equal "$(writes mnt)" 0
    store_has 'partition details.hits 2024/01/02 10:00 s3://lake-a/clicks/odd' \
        'parameter details.hits json {"a": "b\c"}' "parameter details.hits o'brien x'); DROP TABLE TBLS; --"
}

@test "a listing shows each fact once, and the other entries open by name" {
    fill
    lists mnt/sales customers database.json functions.jsonl orders
    lists "$ORDERS" partitions.jsonl table.json
    lists mnt/sales/customers table.json
    refute grep -F .catalogfs <(ls -A mnt)
    lists mnt/.catalogfs errors.jsonl status.json
    lists "$ORDERS/partitions" dt=2024-01-01 dt=2024-01-02
    lists "$ORDERS/partitions/dt=2024-01-01" hr=0 hr=1
    assert_equal "$(jq -c . "$ORDERS/partitions/dt=2024-01-01/hr=1/partition.json")" "$(sed -n 2p "$PARTITIONS")"
    assert_contains "$(<"$ORDERS/table.sql")" 'CREATE EXTERNAL TABLE' 'PARTITIONED BY' s3://lake-a/orders
    fails_with ENOENT ls mnt/nothing
    fails_with ENOENT ls mnt/sales/nothing
    fails_with ENOENT ls "$ORDERS/partitions/dt=2024-01-03"
    fails_with ENOENT cat mnt/sales/customers/partitions.jsonl
}

@test "browse lists the other entries, and neither it nor ro writes" {
    fill browse
    assert_contains "$(ls "$ORDERS")" $'partitions\n' table.sql
    fails_with EROFS mkdir mnt/new
    remount ro,allow_delete
    fails_with EROFS cp src/sales/orders/table.json "$TABLE"
    fails_with EROFS rmdir "$ORDERS/partitions/dt=2024-01-01/hr=0"
    intact
}

@test "the path is the name: a copy under another name compares equal" {
    fill
    cp -r mnt/sales mnt/old_sales
    cp -r "$ORDERS" mnt/sales/orders_copy
    remount
    diff -r src/sales mnt/old_sales
    diff -r "$ORDERS" mnt/sales/orders_copy
    store_counts '^partition (old_sales.orders|sales.orders_copy|sales.orders) ' 9
}

# bats test_tags=core
@test "partition directories are escaped as Hive does" {
    cp -r "$FIXTURES/details" mnt/
    local levels=mnt/details/hits/partitions
    lists "$levels" 'day=2024%2F01%2F02 10%3A00' day=Upper day=__HIVE_DEFAULT_PARTITION__ day=upper
    json_is "$levels/day=2024%2F01%2F02 10%3A00/site=a%3Db%25c%27d/partition.json" .values \
        "[\"2024/01/02 10:00\",\"a=b%c'd\"]"
    json_is "$levels/day=upper/site=café/partition.json" .storageDescriptor.location s3://lake-a/clicks/lower
}

# bats test_tags=staging
@test "names that a path cannot hold are percent-escaped" {
    fill
    cp -r src/sales/customers mnt/sales/a%2Fb
    cp -r src/sales/customers mnt/sales/%2Ehidden
    remount
    lists mnt/sales %2Ehidden a%2Fb customers database.json functions.jsonl orders
    store_counts '^table sales\.(a/b|\.hidden) ' 2
}

# bats test_tags=live
@test "a store that folds case refuses a mixed-case name, and names the spelling to use" {
    fill
    refute mkdir mnt/NewSales
    assert_contains "$(last_error mnt)" newsales
    refute mkdir mnt/sales/NewOrders
    assert_contains "$(last_error mnt)" neworders
    fails_with ENOENT ls mnt/Sales
    fails_with ENOENT ls mnt/sales/Orders
    intact
}

# bats test_tags=core
@test "under partitions/, mkdir adds, partition.json updates and rmdir drops" {
    fill allow_delete
    mkdir -p "$ORDERS/partitions/dt=2024%2F05/hr=3"
    partitions_are 2024/05/3 "$ALL_THREE"
    store_counts '^partition sales.orders 2024/05 s3://lake-a/orders/dt=2024%(25)?2F05/hr=3$' 1
    sed -i s/lake-a/lake-b/ "$ORDERS/partitions/dt=2024-01-02/hr=0/partition.json"
    rmdir "$ORDERS/partitions/dt=2024-01-01/hr=1"
    refute mkdir "$ORDERS/partitions/hr=1"
    remount
    partitions_are 2024/05/3 2024-01-01/0 2024-01-02/0
    store_has 'partition sales.orders 2024-01-02 s3://lake-b/orders/dt=2024-01-02/hr=0'
}

# bats test_tags=core
@test "a long, two-line comment in any script survives" {
    edit src/sales/orders/table.json ".storageDescriptor.columns[0].comment = \"$(repeat é 300)\\n東京 🙂\""
    edit src/sales/orders/partitions.jsonl ".storageDescriptor.columns[0].comment = \"$(repeat x 300)\\ny\""
    cp -r src/sales mnt/
    stored sales
    refute grep -r catalogfs.original mnt/sales
}

# bats test_tags=live
@test "a carried value is put back only while the stored one is still ours" {
    edit src/sales/customers/table.json ".storageDescriptor.columns[1].comment = \"$(repeat x 5000)\""
    fill
    store_counts '^parameter sales.customers catalogfs\.original' 1
    store_replace "$(store_comment)" 'edited by a colleague'
    remount
    json_is mnt/sales/customers/table.json '.storageDescriptor.columns[1].comment, .createTime' \
        'edited by a colleague 2023-11-14T22:13:20Z'
}

# Prints the comment of sales.customers.name, as the store has it.
store_comment() {
    if [[ $STORE == glue ]]; then
        store_records | jq -r 'select(.item.name == "customers") | .item.storageDescriptor.columns[1].comment'
    else
        store_sql "SELECT \"COMMENT\" FROM \"COLUMNS_V2\" WHERE \"COLUMN_NAME\" = 'name'"
    fi
}

# bats test_tags=live,core
@test "a name, value or location that does not fit is refused, never cut" {
    fill
    partition "$(repeat 9 1100)" >long-value.jsonl
    refute cp long-value.jsonl "$PARTITIONS"
    assert_contains "$(last_error mnt)" 'line 1' characters
    jq ".storageDescriptor.location += \"/$(repeat d 4100)\"" "$TABLE" >long-location.json
    refute cp long-location.json "$TABLE"
    assert_contains "$(last_error mnt)" location
    jq ".storageDescriptor.columns[1].name = \"$(repeat c 800)\"" "$TABLE" >long-name.json
    refute cp long-name.json "$TABLE"
    intact
}

# bats test_tags=core
@test "a value outside Latin-1 is stored exactly or refused, never turned into question marks" {
    fill
    partition 東京 >new.jsonl
    if cp new.jsonl "$PARTITIONS"; then
        store_has 'partition sales.orders 東京 s3://lake-a/orders/dt=東京/hr=0'
    else
        assert_contains "$(last_error mnt)" U+6771
        intact
    fi
}
