#!/usr/bin/env bats
# catalogfs sync with servers: calls, throttling, refusals, crashes, watching and rows.

load lib/sync
load lib/generate

# generated TABLES PARTITIONS: $FROM is a metastore's database with `big`, and $TO an empty Glue.
generated() {
    fresh_store mariadb
    FROM=$SOURCE
    generate_catalog mariadb "$FROM" big "$1" "$2" 3
    fresh_store glue "${@:3}"
    TO=$SOURCE
}

in_glue() { services call glue GetPartition "{\"DatabaseName\": \"sales\", \"TableName\": \"orders\", \"PartitionValues\": $1}"; }

# bats test_tags=smoke
@test "a first sync to Glue makes hardly a call but the writes, and finishes under throttling" {
    generated 60 100 mode=bench throttle=0.3
    syncs 0 --json
    summary_is '.created.partition, .carried.partition' '6000 6000'
    (($(services calls glue .throttled) > 0))
    assert_equal "$(services calls glue '.by_name | [.CreateTable, .BatchCreatePartition]')" '[60,60]'
    (($(services calls glue .total) <= 121 * 11 / 10)) || fail "$(services calls glue)"
    services set glue throttle=
    syncs 0 --check
}

@test "a plan names all that Glue would refuse, and a run copies the rest" {
    two_stores folder glue
    cp -r from/sales/customers from/sales/wide
    alter from/sales/wide/table.json '.storageDescriptor.location += "x" * 3000'
    day "$(printf 'y%.0s' {1..1100})" >>from/sales/orders/partitions.jsonl
    cp -r from/sales/customers from/sales/Customers
    cp -r from/sales/customers from/sales/Mixed
    syncs 1 --dry-run
    says 'refuse   table sales.wide' 'refuse   partition sales.orders/dt=yyy' 'create   table sales.mixed (carried)' \
        "the source has both 'Customers'"
    lists to
    services set glue fail_item=mixed:AccessDeniedException
    syncs 1 --json
    summary_is .failed '{"table":3,"partition":1}'
    lists to/sales customers database.json functions.jsonl orders
    diff -r "$FIXTURES/sales/orders" to/sales/orders
}

@test "a sync that is killed at random points converges, and still knows its own work" {
    generated 12 120 latency_ms=15
    RANDOM=6
    killed_until_done() {
        local kills=0 calls
        while :; do
            services forget glue
            calls=$((2 + 4 * kills + RANDOM % 8))
            "$CATALOGFS" sync "$FROM" "$TO" -j 3 --delete 3>&- 4>&- &
            while kill -0 $! 2>/dev/null && (($(services calls glue .total) < calls)); do :; done
            kill -KILL $! 2>/dev/null || break
            wait $! || kills=$((kills + 1))
        done
        wait $!
        ((kills > 0))
        syncs 0 --check
    }
    killed_until_done
    services sql mariadb "$FROM" -e "UPDATE SDS SET LOCATION = CONCAT(LOCATION, '/v2') WHERE SD_ID % 7 = 0"
    killed_until_done
    mount_fs "$FROM" from allow_delete
    drop_table from/big/t00003
    syncs 0 --delete
    mount_fs "$TO" to ro
    diff -r from to
}

@test "a sync reads one snapshot of a metastore's database, and one runs at a time" {
    generated 3 2 latency_ms=300
    "$CATALOGFS" sync "$FROM" "$TO" -j 1 3>&- 4>&- &
    started() { (($(services calls glue '.by_name.CreateDatabase // 0') > 0)); }
    eventually started
    services sql mariadb "$FROM" -e "UPDATE SDS SET LOCATION = 's3://later/x'"
    syncs 1
    says 'another sync between these two stores is running'
    wait $!
    services set glue latency_ms=0
    mount_fs "$TO" to ro
    refute grep -r s3://later to
}

@test "--watch follows a live metastore's log, at the cost of the change" {
    two_stores thrift glue
    mount_fs "$(services database thrift)" quickly undo_days=0
    days 1200 >>quickly/sales/orders/partitions.jsonl
    start_watch --delete
    watch_says 'through its notification log'
    services forget glue
    day 2024-03-01 >>from/sales/orders/partitions.jsonl
    eventually watch_says 'create   1 partition of sales.orders'
    (($(services calls glue .total) <= 6)) || fail "$(services calls glue)"
    in_glue '["2024-03-01", "0"]'

    services set glue fail=CreateTable:AccessDeniedException:1
    cp -r "$FIXTURES/sales" from/more
    drop_table from/sales/customers
    eventually watch_says 'delete   table sales.customers'
    eventually diff -r from to
    watch_says 'failed   table more.'
    stop_watch
    syncs 0 --check
}

@test "--watch polls a source without a log, leaves the target in peace, and repairs it at a full check" {
    two_stores folder glue
    start_watch --interval 0.05 --delete
    watch_says 'by polling'
    services forget glue
    sleep 0.5
    assert_equal "$(services calls glue .total)" 0
    day 2024-03-01 >>from/sales/orders/partitions.jsonl
    eventually in_glue '["2024-03-01", "0"]'
    alter from/sales/orders/partitions.jsonl 'select(.values[1] == "0")'
    drop_table from/sales/customers
    eventually diff -r from to
    stop_watch

    start_watch --interval 0.05 --full-check 0.3
    services call glue DeleteTable '{"DatabaseName": "sales", "Name": "orders"}'
    eventually diff -r from to
}

@test "rows are copied and mirrored, but not over other people's" {
    fresh_store mongodb
    FROM=$SOURCE TO=$SOURCE
    mongo() { services python mongodb "$1"; }
    copies() { syncs "$@" --database-prefix new_; }
    same_rows() { mongo 'assert client.shop.command("dbHash")["md5"] == client.new_shop.command("dbHash")["md5"]'; }
    mongo 'client.shop.users.insert_many({"_id": i, "n": bson.Int64(i)} for i in range(500)); client.shop.users.create_index("n")'
    copies 0 --json
    summary_is .created.row 500
    same_rows
    copies 0 --check
    # shellcheck disable=SC2016 # MongoDB's operator.
    mongo 'client.shop.users.delete_one({"_id": 3}); client.shop.users.update_many({}, {"$set": {"new": True}})'
    copies 0
    assert_equal "$(mongo 'print(client.new_shop.users.count_documents({}), len(client.new_shop.users.index_information()))')" '500 2'
    copies 0 --delete
    same_rows
    mongo 'client.new_shop.users.insert_one({"_id": "theirs"})'
    copies 1 --delete
    says 'its rows were changed at the target'
    copies 0 --delete --on-conflict overwrite
    same_rows
    mongo 'client.shop.users.delete_many({})'
    copies 1 --delete
    says 'the source is empty'
}

@test "--rows reports the tables whose rows it cannot read" {
    two_stores
    syncs 1 --rows
    says 'failed   rows of sales.orders' engine
    diff -r from to
}

@test "--rows copies the data that a mapped table points at" {
    two_stores
    mkdir old from/sales/notes
    jq -n --arg location "file://$PWD/old/notes" '{tableType: "EXTERNAL_TABLE", storageDescriptor: {$location,
        columns: [{name: "id", type: "int"}], inputFormat: "org.apache.hadoop.mapred.TextInputFormat",
        serdeInfo: {serializationLibrary: "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"}}}' >from/sales/notes/table.json
    mkdir old/notes
    seq 3 >old/notes/000000_0
    syncs 0 --include sales.notes --location-map "file://$PWD/old=file://$PWD/new"
    refute test -e new
    syncs 0 --include sales.notes --location-map "file://$PWD/old=file://$PWD/new" --rows
    assert_equal "$(cat new/notes/*)" "$(seq 3)"
}

# Runs the next command of the docs page, with its made-up addresses replaced by the test's.
workflow() {
    local command
    command=$(awk -v wanted="$1" '/^## / { here = index($0, wanted) } /^```/ { code = !code; next } here && code' \
        "$ROOT/docs/aws-workflows.md")
    [[ $command == 'catalogfs sync '* ]] || fail "the page has no command under: $1" || return
    command=${command//mysql:\/\/hive@metastore.example.com\/hive/$HIVE}
    eval "${command//s3:\/\/my-bucket\/export/$BUCKET}"
}

@test "each of AWS's five workflows is the command that the docs give" {
    store_on hive mariadb
    HIVE=$SOURCE
    cp -r "$FIXTURES"/{sales,details} hive/
    fresh_store s3
    BUCKET=$SOURCE
    store_on glue glue
    cp -r "$FIXTURES/engines" glue/
    for profile in old new; do
        printf '[%s]\naws_access_key_id=%s\naws_secret_access_key=%s\n' "$profile" "$AWS_ACCESS_KEY_ID" "$AWS_SECRET_ACCESS_KEY"
    done >"$AWS_SHARED_CREDENTIALS_FILE"

    workflow 'Hive to Glue, directly'
    diff -r hive/sales/orders glue/hive_sales/old_orders
    workflow 'Hive to Glue, through S3'
    diff -r hive/details glue/details
    diff -r hive/sales glue/sales

    store_on hive2 mariadb
    HIVE=$SOURCE
    workflow 'Glue to Hive, directly'
    lists hive2 details sales
    diff -r "$FIXTURES/sales" hive2/sales
    store_on hive3 mariadb
    HIVE=$SOURCE
    fresh_store s3
    BUCKET=$SOURCE
    workflow 'Glue to Hive, through S3'
    diff -r hive2 hive3

    workflow 'Glue to another Glue'
    mount_fs glue:// other region=eu-west-1
    diff -r hive2 other
}
