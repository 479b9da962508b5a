#!/usr/bin/env bats
# Nothing is deleted by default, and data never is.

load ../lib/conformance

@test "half a partitions.jsonl only adds and updates" {
    fill allow_delete
    { head -n 1 src/sales/orders/partitions.jsonl && partition 2024-03-01; } >half.jsonl
    cp half.jsonl "$PARTITIONS"
    partitions_are "$ALL_THREE" 2024-03-01/0
    store_counts '^partition ' 4
}

@test "without allow_delete, rm -r and rmdir are refused and nothing has changed" {
    fill
    fails_with EPERM rmdir "$ORDERS/partitions/dt=2024-01-01/hr=0"
    assert_contains "$(last_error mnt)" allow_delete
    fails_with EPERM rmdir "$ORDERS"
    fails_with EPERM rm -r mnt/sales
    eventually diff -r src/sales mnt/sales
    intact
}

# bats test_tags=core
@test "with allow_delete, rm -r drops a table or a database, and rmdir alone does not" {
    cp -r "$FIXTURES/details" mnt/
    fill allow_delete
    fails_with ENOTEMPTY rmdir "$ORDERS"
    fails_with ENOTEMPTY rmdir mnt/sales
    rm -r "$ORDERS"
    store_counts ' sales\.orders' 0
    rm -r mnt/details
    fails_with ENOENT ls mnt/details
    store_counts ' details' 0
    cp -r src/sales mnt/
    stored sales
}

# bats test_tags=core
@test "with replace, partitions.jsonl is the whole truth" {
    fill replace
    sed -i 2d src/sales/orders/partitions.jsonl
    partition 2024-03-01 >>src/sales/orders/partitions.jsonl
    cp src/sales/orders/partitions.jsonl "$PARTITIONS"
    assert_equal "$(writes mnt)" 2
    store_counts '^partition .*hr=1' 0
    partition 2024-03-02 | tee -a src/sales/orders/partitions.jsonl >>"$PARTITIONS"
    stored sales
}

@test "with replace, removing partitions.jsonl drops the partitions and keeps the table" {
    fill replace
    rm {src,mnt}/sales/orders/partitions.jsonl
    store_counts '^partition ' 0
    stored sales
}

# bats test_tags=mount
@test "unlinking or renaming away a record's file only hides it for a moment" {
    fill allow_delete
    rm "$PARTITIONS" mnt/sales/{database.json,functions.jsonl}
    mv "$TABLE" "$TABLE~"
    refute test -e "$TABLE"
    diff src/sales/orders/table.json "$TABLE~"
    rm "$TABLE~"
    eventually diff -r src/sales mnt/sales
    intact
}

# bats test_tags=core
@test "dropping never touches data, even a managed or purged table's" {
    mkdir -p lake/{sales,customers} lake/orders/dt=2024-01-0{1,2}/hr={0,1}
    find lake -type d -exec touch {}/data \;
    find lake | sort >before
    sed -i "s|s3://lake-a|file:$PWD/lake|" src/sales/database.json src/sales/*/*
    edit src/sales/orders/table.json '.tableType = "MANAGED_TABLE" | del(.parameters.EXTERNAL)'
    edit src/sales/customers/table.json '.parameters["external.table.purge"] = "true"'
    fill allow_delete,replace
    rmdir "$ORDERS/partitions/dt=2024-01-01/hr=0"
    sed -i 1d "$PARTITIONS"
    mv "$ORDERS" mnt/sales/renamed
    rm -r mnt/sales
    store_counts ' sales' 0
    find lake | sort | diff before -
}

@test "a table or database cannot be renamed, so mv copies and drops" {
    fill allow_delete
    fails_with EXDEV python3 -c 'import os; os.rename("mnt/sales/orders", "mnt/sales/renamed")'
    fails_with EXDEV python3 -c 'import os; os.rename("mnt/sales", "mnt/renamed")'
    mv {src/sales/orders,src/sales/renamed}
    mv "$ORDERS" mnt/sales/renamed
    mv src/sales src/shop
    mv mnt/sales mnt/shop
    stored shop
    store_counts ' sales[. ]' 0
}

@test "mv between mounts loses nothing, and without allow_delete leaves the source" {
    fill
    second_mount allow_delete
    refute mv mnt/sales other/
    diff -r src/sales other/sales
    intact
    mv other/sales mnt/moved
    lists other
    diff -r src/sales mnt/moved
}
