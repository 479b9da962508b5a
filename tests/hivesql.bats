#!/usr/bin/env bats
# What a metastore's own database holds after our writes, on each schema and on both kinds of server.
# shellcheck disable=SC2016,SC2030,SC2031 # SQL names start with a dollar sign; tests call functions that use `run`.

load lib/common
load lib/hivesql

DATA_TABLES=(DBS DATABASE_PARAMS FUNCS FUNC_RU TBLS TABLE_PARAMS PARTITION_KEYS TAB_COL_STATS PARTITIONS
    PARTITION_KEY_VALS PARTITION_PARAMS PART_COL_STATS SDS SD_PARAMS SERDES SERDE_PARAMS CDS COLUMNS_V2 BUCKETING_COLS
    SORT_COLS SKEWED_COL_NAMES SKEWED_VALUES SKEWED_STRING_LIST SKEWED_STRING_LIST_VALUES SKEWED_COL_VALUE_LOC_MAP)
HITS=mnt/details/hits

round_trip_and_drop() {
    fill details allow_delete
    put $HITS/partitions.jsonl '.parameters.touched = "yes"'
    put $HITS/table.json '.storageDescriptor.columns += [{name: "more", type: "int"}]'
    cp -r "$FIXTURES/details" mnt/
    remount_fs "$SOURCE" mnt allow_delete
    diff -r "$FIXTURES/details" mnt/details
    sql_is 'SELECT COUNT(*), COUNT(DISTINCT $SERDE_ID) FROM $SDS' "$(sql 'SELECT (SELECT COUNT(*) FROM $TBLS) + COUNT(*) FROM $PARTITIONS') $(sql 'SELECT COUNT(*) FROM $SERDES')"
    rm -r mnt/details
    rows_are 0 "${DATA_TABLES[@]}" "$@"
}

@test "schema 1.2 holds every field, and a drop leaves no row" { on_both round_trip_and_drop 1.2; }
@test "schema 2.3 holds every field, and a drop leaves no row" { on_both round_trip_and_drop 2.3 KEY_CONSTRAINTS; }
# bats test_tags=smoke
@test "schema 3.1 holds every field, and a drop leaves no row" { on_both round_trip_and_drop 3.1 KEY_CONSTRAINTS; }
@test "schema 4.0 holds every field, and a drop leaves no row" { on_both round_trip_and_drop 4.0 KEY_CONSTRAINTS; }

@test "lower-case table names, and the statistics tables of Hive 4.1, are found by probing" {
    use_store mariadb 4.0
    sql 'ALTER TABLE $TAB_COL_STATS DROP $CAT_NAME, DROP $DB_NAME, DROP $TABLE_NAME'
    sql "RENAME TABLE $(sql 'SHOW TABLES' | sed 's/.*/"&" TO "\L&"/' | paste -sd,)"
    fill details allow_delete
    remount_fs "$SOURCE" mnt allow_delete
    diff -r "$FIXTURES/details" mnt/details
    sql_is 'SELECT COUNT(*) FROM tab_col_stats' 7
    rm -r mnt/details
    rows_are 0 dbs tbls sds
}

@test "each column's own character set and width decide what it holds" {
    use_store mariadb
    sql 'ALTER TABLE $COLUMNS_V2 MODIFY $COMMENT varchar(300) CHARACTER SET utf8mb4;
         ALTER TABLE $SDS MODIFY $LOCATION varchar(4000) CHARACTER SET utf8mb3'
    fill sales
    local table=mnt/sales/orders/table.json
    put $table '.storageDescriptor |= (.location = "s3://a/東京" | .columns[0].comment = "🙂" * 300) | .parameters.price = "5 €"'
    sql_is "SELECT CHAR_LENGTH(\$COMMENT) FROM \$COLUMNS_V2 WHERE \$COMMENT LIKE '🙂%'" 300
    store_has 'table sales.orders EXTERNAL_TABLE s3://a/東京' 'parameter sales.orders price 5 €'
    store_counts 'sales.orders catalogfs.original' 0
    fails_with EINVAL put $table '.storageDescriptor.location = "s3://a/🙂"'
    fails_with EINVAL put $table '.viewOriginalText = "select 東"'
    fails_with ENOENT cat mnt/sales/東京/table.json
}

@test "a name is matched exactly, even by a server that ignores case and trailing blanks" {
    use_store mariadb
    sql 'ALTER TABLE $TBLS MODIFY $TBL_NAME varchar(256) COLLATE latin1_swedish_ci'
    fill sales
    fails_with ENOENT cat mnt/sales/ORDERS/table.json
    fails_with ENOENT ls 'mnt/sales '
    echo '{"values": ["2024-01-01", "0 "]}' >twin
    fails_with EINVAL cp twin mnt/sales/orders/partitions.jsonl
    assert_contains "$(last_error mnt)" 'trailing blanks'
    diff -r "$FIXTURES/sales" mnt/sales
}

share_columns() {
    generate_catalog "$STORE" "$SOURCE" big 1 30 3 own
    mount_fs "$SOURCE" mnt allow_delete
    put mnt/big/t00000/partitions.jsonl "select(.values[1] < \"10\") | .storageDescriptor.columns = $(jq -c .storageDescriptor.columns mnt/big/t00000/table.json)"
    rows_are 15 CDS
    put mnt/big/t00000/table.json '.storageDescriptor.columns[0].name = "renamed"'
    rows_are 16 CDS
    assert_equal "$(grep -c column_0000 mnt/big/t00000/partitions.jsonl)" 30
    rmdir mnt/big/t00000/partitions/dt=2020-01-01/hr={00,23}
    rows_are 15 CDS
}

@test "partitions share their table's column list, which is never edited and goes with its last user" { on_both share_columns 3.1; }

roll_back() {
    fill sales allow_delete,replace
    sql "ALTER TABLE \$PARTITION_KEY_VALS ADD CONSTRAINT refusal CHECK (\$PART_KEY_VAL <> '2999')"
    seq 2999 | sed 's/.*/{"values": ["z", "&"]}/' >lines
    refute cp lines mnt/sales/orders/partitions.jsonl
    assert_contains "$(last_error mnt)" refusal
    rows_are 3 PARTITIONS
    rows_are 5 SDS SERDES
    diff -r "$FIXTURES/sales" mnt/sales
    sed -i '$d' lines
    cp lines mnt/sales/orders/partitions.jsonl
    rows_are 2998 PARTITIONS
    json_is mnt/sales/orders/partitions.jsonl '.values[1]' "$(seq 2998 | sort | xargs)"
}

@test "a commit that the server refuses late is rolled back whole" { on_both roll_back 3.1; }

follow_foreign_keys() {
    mount_fs "$SOURCE" mnt allow_delete
    mkdir mnt/details
    cp -r "$FIXTURES/details/accounts" mnt/details/
    rows_are 0 KEY_CONSTRAINTS
    cp -r "$FIXTURES/details/people" mnt/details/
    rows_are 3 KEY_CONSTRAINTS
    put mnt/details/people/table.json '.storageDescriptor.columns |= reverse'
    sql_is 'SELECT $PARENT_INTEGER_IDX FROM $KEY_CONSTRAINTS WHERE $CONSTRAINT_TYPE = 1' 7
    fails_with EINVAL put mnt/details/people/table.json 'del(.constraints, .storageDescriptor.columns[7])'
    assert_contains "$(last_error mnt)" accounts_person

    cp -r mnt/details mnt/again
    remount_fs "$SOURCE" mnt
    diff -r mnt/details mnt/again
    diff "$FIXTURES/details/accounts/table.json" mnt/details/accounts/table.json
    rows_are "$1" KEY_CONSTRAINTS
}

@test "a foreign key waits for its parent and follows its column, and a taken name is carried" { on_both follow_foreign_keys 3.1 3; }
@test "on Hive 4 two tables may have constraints of one name" { on_both follow_foreign_keys 4.0 6; }

keep_extras() {
    local grants='[{principal: "ann", privilege: "SELECT", grantor: "root", grantOption: true}]'
    local more="($grants + [{principal: \"ops\", principalType: \"ROLE\", privilege: \"UPDATE\", column: \"id\"}])"
    local extras=(TBL_PRIVS TBL_COL_PRIVS PART_PRIVS PART_COL_PRIVS PART_COL_STATS) with=with=partition_statistics:grants
    fill sales $with
    put mnt/sales/database.json ".grants = $grants"
    put mnt/sales/orders/table.json ".grants = $more"
    put mnt/sales/orders/partitions.jsonl "select(.values[1] == \"1\") | .grants = $more | .columnStatistics =
        [{column: \"id\", type: \"bigint\", kind: \"long\", longLow: 0, longHigh: 9, bitVectors: \"SEwA/w==\"}]"
    cp -r mnt/sales saved
    rows_are 1 DB_PRIVS "${extras[@]}"
    sql_is 'SELECT $TABLE_NAME, $PARTITION_NAME FROM $PART_COL_STATS' 'orders dt=2024-01-01/hr=1'

    remount_fs "$SOURCE" mnt
    diff -r "$FIXTURES/sales" mnt/sales
    for file in database.json orders/table.json orders/partitions.jsonl; do put "mnt/sales/$file" '.parameters.a = "b"'; done
    cp -r "$FIXTURES/sales" mnt/
    remount_fs "$SOURCE" mnt $with
    diff -r saved mnt/sales

    remount_fs "$SOURCE" mnt allow_delete
    rm -r mnt/sales
    rows_are 0 DB_PRIVS "${extras[@]}"
}

@test "grants and partition statistics show only on request, outlive updates, and go with a drop" { on_both keep_extras 3.1; }

keep_statistics() {
    fill details
    put mnt/details/people/table.json '.columnStatistics[3] += {doubleLow: 0.123456789, doubleHigh: 1e300} |
        .columnStatistics[1].decimalLow = "1E-7" | .columnStatistics[5].averageLength = 1 / 3'
    cp mnt/details/people/table.json written
    json_is written '.columnStatistics[3] | .doubleLow, .doubleHigh' '0.123456789 1e+300'
    remount_fs "$SOURCE" mnt
    diff written mnt/details/people/table.json
}

@test "statistics come back exactly, though MySQL's columns round them" { on_both keep_statistics 3.1; }

separate_catalogs() {
    fill sales
    run ! mount_fs "$SOURCE" spark catalog=spark
    assert_contains "$output" "no catalog 'spark'"
    sql "INSERT INTO \$CTLGS (\$CTLG_ID, \$NAME, \$LOCATION_URI) VALUES (99, 'spark', 's3://spark/root')"
    mount_fs "$SOURCE" spark catalog=spark
    lists spark
    mkdir spark/sales
    sql_is "SELECT \$DB_LOCATION_URI FROM \$DBS WHERE \$CTLG_NAME = 'spark'" s3://spark/root/sales.db
    cp -r "$FIXTURES/details/hits" spark/sales/
    remount_fs "$SOURCE" mnt
    diff -r "$FIXTURES/sales" mnt/sales
    diff -r "$FIXTURES/details/hits" spark/sales/hits
}

@test "each of Hive 3's catalogs is a mount of its own" { on_both separate_catalogs 3.1; }

mend_import() {
    fill sales
    sql "DELETE FROM \$SEQUENCE_TABLE; UPDATE \$PARTITIONS SET \$PART_NAME = CONCAT('dt(string),hr(int)=', \$PART_ID)"
    remount_fs "$SOURCE" mnt
    diff -r "$FIXTURES/sales" mnt/sales
    json_is mnt/sales/orders/partitions/dt=2024-01-02/hr=0/partition.json .values '["2024-01-02","0"]'
    put mnt/sales/orders/partitions.jsonl '.parameters.a = "b"'
    sql_is 'SELECT $PART_NAME FROM $PARTITIONS ORDER BY 1' 'dt=2024-01-01/hr=0 dt=2024-01-01/hr=1 dt=2024-01-02/hr=0'
    cp -r mnt/sales mnt/more
    rows_are 6 PARTITIONS
}

@test "what AWS's importer leaves, wrong names and no sequences, can be read and updated" { on_both mend_import 3.1; }

@test "a text with a NUL fails its own record, and is never cut" {
    use_store mariadb
    fill sales
    sql "INSERT INTO \$TABLE_PARAMS SELECT \$TBL_ID, 'nul', CONCAT('a', CHAR(0), 'b') FROM \$TBLS WHERE \$TBL_NAME = 'orders'"
    remount_fs "$SOURCE" mnt
    refute cat mnt/sales/orders/table.json
    assert_contains "$(last_error mnt)" NUL
    diff -r "$FIXTURES/sales/customers" mnt/sales/customers
}

read_large_pages() {
    generate_catalog "$STORE" "$SOURCE" big 2 40
    sql "INSERT INTO \$PARTITION_PARAMS SELECT \$PART_ID, 'large', REPEAT(LPAD(CONCAT(\$PART_ID), 10, '0'), 40000) FROM \$PARTITIONS"
    mount_fs "$SOURCE" mnt
    assert_equal "$(jq '.parameters.large | length' mnt/big/t00001/partitions.jsonl | uniq -c | xargs)" '40 400000'
    cp -r mnt/big/t00001 mnt/big/copy
    remount_fs "$SOURCE" mnt
    diff -r mnt/big/t00001 mnt/big/copy
}

@test "partitions too large for one page are read and written in smaller ones" { on_both read_large_pages 4.0; }

@test "direct writes beside a live metastore's never collide, and it serves them" {
    fresh_store thrift
    local thrift=$SOURCE table pid writers=()
    STORE=mariadb.hive SOURCE=$(services database thrift)
    fill sales
    mount_fs "$thrift" live
    mount_fs "$SOURCE" second
    add_tables() {
        for table in {1..12}; do cp -r "$FIXTURES/details/hits" "$1/sales/$1_$table" || return; done
    }
    for table in live mnt second; do
        add_tables "$table" 3>&- &
        writers+=($!)
    done
    for pid in "${writers[@]}"; do wait "$pid"; done
    rows_are 38 TBLS
    rows_are 147 PARTITIONS
    remount_fs "$thrift" live
    for table in live_12 mnt_1 second_12; do diff -r "$FIXTURES/details/hits" "live/sales/$table"; done
}

# watch_into_folder: follows $SOURCE, with no full check for a long time, and shows the copy on `copy`.
watch_into_folder() {
    mkdir export
    "$CATALOGFS" sync --watch --delete --interval 0.1 "$SOURCE" export >watch.log 2>&1 3>&- &
    WATCHER=$!
    defer kill "$WATCHER"
    mount_fs export copy ro,ttl=0
    eventually diff -r "$FIXTURES/sales" copy/sales
}

stop_watching() {
    kill "$WATCHER"
    wait "$WATCHER" || cat watch.log
}

@test "a live metastore's log tells a watch of a renamed table, under both names" {
    load lib/thrift
    fresh_store thrift
    mount_fs "$SOURCE" live
    cp -r "$FIXTURES/sales" live/
    SOURCE=$(services database thrift)
    watch_into_folder
    hive_client thrift <<<'rename sales customers clients'
    eventually lists copy/sales clients database.json functions.jsonl orders
    stop_watching
}

follow_log() {
    log_event() {
        sql "INSERT INTO \$NOTIFICATION_LOG (\$NL_ID, \$EVENT_ID, \$EVENT_TIME, \$EVENT_TYPE, \$DB_NAME, \$TBL_NAME)
                 VALUES ($1, $1, 0, 'ALTER_PARTITION', 'sales', '$2');
             UPDATE \$NOTIFICATION_SEQUENCE SET \$NEXT_EVENT_ID = $1 + 1"
    }
    fill sales
    sql 'DELETE FROM $NOTIFICATION_SEQUENCE; INSERT INTO $NOTIFICATION_SEQUENCE VALUES (1, 1)'
    log_event 1 orders
    watch_into_folder
    sql "UPDATE \$SDS SET \$LOCATION = CONCAT(\$LOCATION, '/moved')"
    log_event 2 orders
    eventually grep -q moved copy/sales/orders/partitions.jsonl
    refute grep -q moved copy/sales/customers/table.json
    log_event 9 orders
    eventually grep -q moved copy/sales/customers/table.json
    stop_watching
}

@test "a watch reads only what the log names, and everything once events are lost" { on_both follow_log 3.1; }

@test "Hive 2.3 and 4.0 serve what was written into their databases, and can drop it" {
    local server thrift
    for server in thrift2 thrift4; do
        fresh_store $server
        thrift=$SOURCE SOURCE=$(services database $server) STORE=mariadb.hive
        fill details
        unmount_fs mnt
        mount_fs "$thrift" live allow_delete
        diff -r "$FIXTURES/details" live/details
        rm -r live/details
        unmount_fs live
        rows_are 0 TBLS PARTITIONS SDS SERDES
    done
}
