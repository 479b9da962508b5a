#!/usr/bin/env bats
# catalogfs sync between two folders: plans, selection, conflicts and deletions.

load lib/sync

setup() {
    common_setup
    two_stores
}

ORDERS=sales/orders/partitions.jsonl

# bats test_tags=smoke
@test "a sync copies everything, and the next one writes nothing" {
    cp -r "$FIXTURES"/{details,engines} from/
    syncs 0 --json
    summary_is .created '{"database":3,"table":11,"function":3,"partition":8}'
    diff -r from to
    before=$(find "$TO" -type f -printf '%i %T@\n')
    syncs 0
    says 'partitions       0         0         8'
    assert_equal "$(find "$TO" -type f -printf '%i %T@\n')" "$before"
    syncs 0 --check
}

@test "a plan shows fields and locations, and writes nothing" {
    syncs 0
    alter from/sales/orders/table.json '.owner = "ann" | .storageDescriptor.columns[1].type = "double" |
        .storageDescriptor.columns += [{name: "note", type: "string"}]'
    alter "from/$ORDERS" 'if .values[1] == "1" then .storageDescriptor.location = "hdfs://nn/old/x" else . end'
    day 2024-03-01 >>"from/$ORDERS"
    state=$(find "$TO" "$XDG_STATE_HOME"/catalogfs/{sync,undo} -type f -exec cksum {} +)
    syncs 0 --dry-run
    says 'update   table sales.orders' 'owner: "etl" -> "ann"' 'create   1 partition of sales.orders' \
        'storageDescriptor.columns[total].type: "decimal(12,2)" -> "double"' \
        'storageDescriptor.columns[note]: (none) -> {"name":"note","type":"string"}' \
        'update   partition sales.orders/dt=2024-01-01/hr=1' '4  s3://lake-a/orders (no mapping)' 'nothing was written'
    syncs 0 --dry-run --json --location-map s3://lake-a=s3://lake-b
    json_is - 'select(.action == "location") | [.prefix, .mapped_to]' \
        '["hdfs://nn/old/x",null] ["s3://lake-a","s3://lake-b"] ["s3://tools/udf.jar",null]' <<<"$output"
    syncs 1 --check --json
    json_is - 'select(.kind == "table") | .differences[0]' '{"field":"owner","target":"etl","source":"ann"}' <<<"$output"
    assert_equal "$(find "$TO" "$XDG_STATE_HOME"/catalogfs/{sync,undo} -type f -exec cksum {} +)" "$state"
    syncs 0
    diff -r from to
}

@test "patterns and lists select databases and tables" {
    cp -r "$FIXTURES"/{details,engines} from/
    syncs 1 --database-names 'sales;nowhere'
    says "no database 'nowhere'"
    lists to
    syncs 0 --database-names ' Sales;engines;' --exclude '*.[cd]*' --exclude engines/iceberg --exclude typo
    says "the pattern 'typo' matched nothing"
    lists to/sales database.json functions.jsonl orders
    lists to/engines database.json trino_view
    syncs 0 --include 'det*.h?ts'
    lists to/details database.json hits
}

@test "--exclude-from takes a file as people save it, and names a line that it cannot take" {
    printf '\xef\xbb\xbf# skip\r\n\r\n  "SALES.Orders"\xc2\xa0 # big\r\nsales.shout' >skip.txt
    syncs 0 --exclude-from skip.txt
    lists to/sales customers database.json
    printf 'sales.a\nsales.orders, sales.b\n' >skip.txt
    syncs 2 --exclude-from skip.txt
    says 'skip.txt, line 2' 'not one pattern'
    iconv -t UTF-16 <<<sales.orders >skip.txt
    syncs 2 --exclude-from skip.txt
    says 'not UTF-8'
    lists to/sales customers database.json
}

@test "what others changed or made at the target is left alone, unless it is to be overwritten" {
    syncs 0
    alter to/sales/customers/table.json '.owner = "theirs"'
    alter "to/$ORDERS" 'if .values[1] == "1" then .parameters.by = "them" else . end'
    cp -r to/sales/customers to/sales/both
    cp -r from/sales/customers from/sales/both
    alter "from/$ORDERS" '.parameters.by = "us"'
    syncs 1
    says 'conflict table sales.customers: it was changed at the target' 'owner: "theirs" -> "etl"' \
        'conflict table sales.both: the target has its own' 'conflict partition sales.orders/dt=2024-01-01/hr=1'
    json_is "to/$ORDERS" .parameters.by 'us them us'
    json_is to/sales/customers/table.json .owner theirs
    syncs 1
    syncs 0 --on-conflict overwrite
    diff -r from to
}

@test "a copy that cp made is kept up, but never deleted" {
    cp -r from/sales to/
    syncs 0
    alter from/sales/orders/table.json '.owner = "ann"'
    alter "from/$ORDERS" 'select(.values[1] == "0") | .parameters.by = "us"'
    drop_table from/sales/customers
    syncs 0 --delete
    says 'extra    table sales.customers'
    json_is to/sales/orders/table.json .owner ann
    json_is "to/$ORDERS" .parameters.by 'us null us'
    syncs 1 --check
}

@test "--delete removes only what sync wrote and nobody has changed" {
    cp -r from/sales from/old
    cp -r from/sales from/used
    syncs 0
    day theirs >>"to/$ORDERS"
    day theirs >>to/used/orders/partitions.jsonl
    alter to/used/customers/table.json '.owner = "theirs"'
    cp -r to/sales/customers to/sales/theirs
    mkdir to/their_database
    rm -r from/old from/used
    drop_table from/sales/customers
    alter "from/$ORDERS" 'select(.values[1] == "0")'

    syncs 0
    says 'sales.customers: the source has dropped it (--delete removes it)' '1 partition of sales.orders: dropped at the source'
    syncs 1 --delete --dry-run
    says 'delete   database old' 'delete   3 partitions of old.orders' 'delete   partition sales.orders/dt=2024-01-01/hr=1'
    lists to old sales their_database used
    syncs 1 --delete
    says 'used.orders: the source has dropped it, but sync did not write 1 of its partitions'
    lists to sales their_database used
    lists to/sales database.json functions.jsonl orders theirs
    lists to/used customers database.json orders
    json_is "to/$ORDERS" '.values[0]' '2024-01-01 2024-01-02 theirs'
    syncs 0 --delete --on-conflict overwrite
    lists to sales their_database
    lists to/sales database.json functions.jsonl orders theirs
}

@test "--delete refuses an empty source and more than --max-delete, and spares what is excluded" {
    syncs 0
    drop_table from/sales/orders
    syncs 1 --delete --max-delete 3
    says '4 objects are more than --max-delete 3'
    syncs 0 --delete --exclude sales.orders
    diff -r "$FIXTURES/sales" to/sales
    syncs 0 --delete --max-delete 4
    drop_table from/sales/customers
    syncs 1 --delete
    says 'the source is empty'
    lists to/sales customers database.json functions.jsonl
}

@test "a record that cannot be read fails alone, and its copy is not deleted" {
    syncs 0
    sed -i 's/"tableType":"[A-Z_]*"/"retention":"soon"/' "$FROM"/tables/*customers*
    day 2024-03-01 >>"from/$ORDERS"
    syncs 1 --delete
    says 'failed   table sales.customers: cannot read it at the source'
    diff -r "$FIXTURES/sales/customers" to/sales/customers
    cmp "from/$ORDERS" "to/$ORDERS"
}

@test "a terminal gets a progress bar, and a pipe does not" {
    run script -qec "'$CATALOGFS' sync '$FROM' '$TO'" /dev/null
    says '/2 tables' 'objects/s'
    syncs 0
    refute grep -q objects/s <<<"$output"
}

@test "bad flags are refused before anything is written" {
    for flags in '--on-conflict merge' '--watch --check' '--max-delete 3' '--jobs -1' '--location-map a=b' \
        '--table-prefix a.b' '-o database_prefix=x' '--include a,b' '--interval nan' extra; do
        # shellcheck disable=SC2086 # Several words.
        syncs 2 $flags
    done
    syncs 1 -o colour=red
    says colour
    TO=$FROM syncs 1
    says 'the same store'
    mkdir ids
    TO=seq:ids syncs 1
    says 'holds sequences'
    lists to
}

@test "a copy within one store is not copied again" {
    TO=$FROM syncs 0 --database-prefix old_
    TO=$FROM syncs 0 --database-prefix old_ --delete
    lists from old_sales sales
}

@test "the memory of format 1 is read, and a newer one is refused" {
    syncs 0
    memory=$(echo "$XDG_STATE_HOME"/catalogfs/sync/*.sqlite)
    assert_equal "$(stat -c %a "${memory%/*}")" 700
    load_sql() { python3 -c 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.stdin.read())' "$memory"; }
    rm "$memory"
    load_sql <"$TESTS/fixtures/state/sync-1.sql"
    alter from/sales/customers/table.json '.owner = "ann"'
    alter "from/$ORDERS" 'select(.values[1] == "0") | .parameters.by = "us"'
    syncs 0 --delete
    diff -r from to
    load_sql <<<'PRAGMA user_version = 2'
    syncs 1
    says 'format version 2' 'newer catalogfs'
}

@test "sequences only move forward, and are deleted only if nobody drew from them" {
    mkdir a b
    FROM=seq:a TO=seq:b
    mount_fs "$FROM" ids_a ttl=0,allow_delete
    mount_fs "$TO" ids_b ttl=0
    mkdir ids_a/eu
    for name in orders eu/bills spare drawn; do echo '{"lo": 10, "next": 500}' >"ids_a/$name.json"; done
    syncs 1 --check
    lists ids_b
    syncs 0 --exclude eu
    refute test -e ids_b/eu
    echo '{"next": 900}' >ids_a/orders.json
    syncs 0 -v
    says 'create   sequence eu/bills' 'next: 500 -> 900'
    syncs 0 --check
    assert_equal "$(<ids_b/orders.seq)" 900
    cat ids_b/drawn.seq
    rm ids_a/{spare,drawn}.seq
    syncs 1 --delete
    says 'sequence orders: the target is ahead' 'sequence drawn: the source has dropped it, but ids were drawn'
    lists ids_b drawn.json drawn.seq eu orders.json orders.seq
}
