#!/usr/bin/env bats
# What is particular to a running metastore, on each version. The rest is in tests/conformance.
# shellcheck disable=SC2030,SC2031,SC2153 # The checks are functions that on_each calls.

load lib/common
load lib/thrift

FIXTURES=$TESTS/fixtures/catalog

# on_each FUNCTION [SERVER...]: runs it in a folder of its own for each version, with $SERVER empty and
# mounted on mnt, its storage in $FILES, and `sales` in src.
on_each() {
    local servers=("${@:2}")
    (($# > 1)) || servers=(thrift2 thrift thrift4)
    for SERVER in "${servers[@]}"; do
        echo "on $SERVER"
        mkdir -p "$BATS_TEST_TMPDIR/work/$SERVER/src"
        cd "$BATS_TEST_TMPDIR/work/$SERVER" || return
        fresh_store "$SERVER"
        FILES=$(services dir "$SERVER")/files
        mount_fs "$SOURCE" mnt
        cp -r "$FIXTURES/sales" src/
        "$1"
    done
}

# edit FILE FILTER: changes a file with jq, as an editor would.
edit() {
    local text
    if [[ $1 == *.jsonl ]]; then text=$(jq -c "$2" "$1"); else text=$(jq "$2" "$1"); fi
    echo "$text" >"$1"
}

# stored DIR [OPTION,...]: a new mount must show src/DIR exactly.
stored() {
    remount_fs "$SOURCE" mnt "${@:2}"
    diff -r "src/$1" "mnt/$1"
}

sql() { services sql "$SERVER" -e "$1"; }

add_data() {
    local folder
    for folder; do
        mkdir -p "$FILES/$folder"
        echo data >"$FILES/$folder/part-0"
    done
}

list_data() { find "$FILES" -type f -exec md5sum {} + | sort; }

no_edits() {
    add_data lake-a/customers lake-a/orders/dt=2024-01-01/hr={0,1}
    edit src/sales/customers/table.json 'del(.parameters.transient_lastDdlTime) |
        .storageDescriptor.location += "/" | .storageDescriptor.columns[0] = {name: "ID", type: "STRING"}'
    edit src/sales/orders/partitions.jsonl '.storageDescriptor.location += "//" |
        if .values[1] == "1" then .parameters |= {numFiles: "9", totalSize: "99"} + . else . end'
    cp -r src/sales mnt/
    stored sales
    run -0 hive_client "$SERVER" <<<$'table sales customers\npartitions sales orders'
    assert_contains "$output" 'EXTERNAL_TABLE s3://lake-a/customers {EXTERNAL=TRUE, transient_lastDdlTime=1700000000}' \
        '2024-01-01/0 s3://lake-a/orders/dt=2024-01-01/hr=0 {transient_lastDdlTime=1700000000}' \
        '2024-01-01/1 s3://lake-a/orders/dt=2024-01-01/hr=1 {numFiles=9, ' 'totalSize=99, '
    cp -r src/sales mnt/
    assert_equal "$(writes mnt)" 0
}

# bats test_tags=smoke
@test "what the server would add or respell does not show, and Hive's client reads the records" { on_each no_edits; }

data_stays() {
    local before
    cp -r src/sales/orders src/sales/managed
    cp -r src/sales/orders src/sales/purged
    edit src/sales/managed/table.json '.tableType = "MANAGED_TABLE" | del(.parameters.EXTERNAL)'
    edit src/sales/purged/table.json '.parameters |= {EXTERNAL, "external.table.purge": "true"} + .'
    add_data lake-a/{sales,customers,orders/dt=2024-01-0{1,2}/hr=0}
    before=$(list_data)
    cp -r src/sales mnt/
    stored sales allow_delete,replace
    run -0 sql "SELECT TBL_NAME FROM TBLS JOIN TABLE_PARAMS USING (TBL_ID) WHERE PARAM_KEY RLIKE 'purge|TRANSLATED'"
    assert_equal "$output" purged

    for table in managed purged; do
        head -n 1 "src/sales/$table/partitions.jsonl" >"mnt/sales/$table/partitions.jsonl"
        mv "mnt/sales/$table" "mnt/sales/${table}_moved"
        edit "mnt/sales/${table}_moved/table.json" '.owner = "other"'
    done
    assert_equal "$(sql 'SELECT COUNT(*) FROM PARTITIONS')" 5
    rm -r mnt/sales
    assert_equal "$(sql 'SELECT COUNT(*) FROM TBLS')" 0
    assert_equal "$(list_data)" "$before"
}

@test "no copy, move or drop touches data, and no table gains a purge flag" { on_each data_stays; }

location_refused() {
    cp -r src/sales mnt/
    add_data lake-a/orders/dt=2020-01-01/hr=00
    edit src/sales/customers/table.json '.storageDescriptor.location = "gs://far/t"'
    fails_with EINVAL cp src/sales/customers/table.json mnt/sales/customers/
    assert_contains "$(last_error mnt)" 'location gs://far/t' 'class path'

    partition_lines src/sales/orders/table.json 0 20 | sed '13s|s3://lake-a|gs://far|' >more.jsonl
    fails_with EINVAL cp more.jsonl mnt/sales/orders/partitions.jsonl
    assert_contains "$(last_error mnt)" 'location gs://far/orders/dt=2020-01-01/hr=12' 'class path'

    partition_lines src/sales/orders/table.json 0 20 | sed '19s|hr=18|hr=00/part-0/below|' >more.jsonl
    fails_with EINVAL cp more.jsonl mnt/sales/orders/partitions.jsonl
    assert_contains "$(last_error mnt)" 'location s3://lake-a/orders/dt=2020-01-01/hr=00/part-0/below' 'create that directory'
    assert_equal "$(<"$FILES/lake-a/orders/dt=2020-01-01/hr=00/part-0")" data
}

@test "a location that the server cannot use is named, with the remedy" { on_each location_refused; }

database_moves() {
    local query='SELECT DB_LOCATION_URI FROM DBS WHERE NAME = "sales"'
    mkdir mnt/sales
    cp -r src/sales/{database.json,functions.jsonl,customers,orders} mnt/sales/
    assert_equal "$(sql "$query")" s3://lake-a/sales

    edit src/sales/database.json '.locationUri = "s3://lake-b/sales"'
    cp src/sales/database.json mnt/sales/
    stored sales
    assert_equal "$(sql "$query")" s3://lake-a/sales
    assert_contains "$(<"$(mount_log mnt)")" 'keeps its location s3://lake-a/sales'
}

@test "Hive 2 takes a database's location while it is empty, and the log tells if it cannot" { on_each database_moves thrift2; }

older_calls() {
    cp -r src/sales mnt/
    python3 "$TESTS/clients/older_metastore.py" "${SOURCE##*:}" >port 2>relay.log 3>&- 4>&- &
    defer kill $!
    eventually test -s port
    mount_fs "thrift://127.0.0.1:$(<port)" older ro
    diff -r src/sales older/sales
}

@test "a server that lacks the newer calls is read through the older ones" { on_each older_calls thrift2; }

one_table_is_damaged() {
    cp -r src/sales mnt/
    sql 'UPDATE TBLS SET OWNER_TYPE = "NONSENSE" WHERE TBL_NAME = "customers"'
    remount_fs "$SOURCE" mnt
    refute cp -r mnt/sales copy
    assert_contains "$(last_error mnt)" NONSENSE
    diff -r src/sales/orders copy/orders
}

@test "a table that the server cannot give is an error, and does not hide the others" { on_each one_table_is_damaged thrift; }

large_table() {
    partition_lines src/sales/orders/table.json 0 "${THRIFT_PARTITIONS:-1500}" >src/sales/orders/partitions.jsonl
    jq -r '.storageDescriptor.location[5:]' src/sales/orders/partitions.jsonl | env -C "$FILES" xargs mkdir -p
    cp -r src/sales mnt/
    stored sales
    run -0 hive_client "$SERVER" <<<$'read sales orders\nwrite sales orders 200000 2'
    assert_equal "${output%% *}" "${THRIFT_PARTITIONS:-1500}"
    eventually grep -q '"2042-10-25","09"' mnt/sales/orders/partitions.jsonl
    lists mnt/sales/orders/partitions/dt=2042-10-25 hr=08 hr=09
    assert_equal "$(sql 'SELECT COUNT(*) FROM CDS')" 2
}

@test "a table of many batches is written and read, and its partitions share its columns" { on_each large_table thrift4; }

generated_table() {
    # shellcheck source=tests/lib/generate.bash
    source "$TESTS/lib/generate.bash"
    generate_catalog mariadb.hive "$(services database "$SERVER")" large 1 20000
    mount_fs "$(services database "$SERVER")" direct ro
    cmp {mnt,direct}/large/t00000/partitions.jsonl
    assert_equal "$(wc -l <mnt/large/t00000/partitions.jsonl)" 20000
}

@test "a large table reads the same over Thrift as from its database" { on_each generated_table thrift; }

constraints_hold() {
    local query='SELECT COUNT(*) FROM KEY_CONSTRAINTS JOIN COLUMNS_V2 ON CD_ID = PARENT_CD_ID AND INTEGER_IDX = PARENT_INTEGER_IDX
        WHERE COLUMN_NAME = "id"'
    mkdir -p src/keys mnt/keys
    cp src/sales/database.json src/keys/
    cp -r "$FIXTURES"/details/{people,accounts} src/keys/
    cp -r src/keys/{database.json,people,accounts} mnt/keys/
    assert_equal "$(sql "$query") $(sql 'SELECT COUNT(*) FROM TAB_COL_STATS')" '2 7'

    edit src/keys/people/table.json '.storageDescriptor.columns[1].name = "renamed" | .constraints |= .[:1] |
        .columnStatistics |= map(select(.column == "id") | del(.longLow))'
    cp src/keys/people/table.json mnt/keys/people/
    stored keys
    assert_equal "$(sql "$query") $(sql 'SELECT COUNT(*) FROM TAB_COL_STATS')" '2 1'

    # Hive 2 takes 20 seconds to find that a name is taken.
    [[ $SERVER != thrift2 ]] || return 0
    mkdir mnt/again
    cp -r src/keys/{database.json,people,accounts} mnt/again/
    diff -r src/keys mnt/again
    assert_equal "$(sql "$query")" 4
}

@test "constraints and statistics are real ones, and outlive a change of columns and a second copy" { on_each constraints_hold; }

# variant NAME FILTER: a table of src/sales that is `customers` with a change.
variant() {
    mkdir "src/sales/$1"
    jq "$2" src/sales/customers/table.json >"src/sales/$1/table.json"
}

rare_records() {
    edit src/sales/database.json '{description, locationUri, managedLocationUri: "s3://lake-a/managed", parameters}'
    add_data lake-a/managed
    variant plain '.parameters += {transactional: "false"} | .parameters |= (to_entries | sort_by(.key) | from_entries)'
    variant marked '.parameters |= {DO_NOT_UPDATE_STATS: "true", EXTERNAL, created_with_ctas: "true"} + .'
    variant bare '{}'
    variant rules '.constraints = [{name: "c", type: "CHECK", columns: ["id"], expression: "id > 0", enable: true},
        {name: "d", type: "DEFAULT", columns: ["name"], expression: "1"},
        {name: "p", type: "PRIMARY_KEY", columns: ["name", "id"]}, {name: "u", type: "UNIQUE", columns: ["id", "name"]}]'
    variant timed '.storageDescriptor.columns[0].type = "timestamp" |
        .columnStatistics = [{column: "id", type: "timestamp", kind: "timestamp", longLow: 5, bitVectors: "SExMAA=="}]'
    cp -r src/sales/orders src/sales/viewed
    edit src/sales/viewed/table.json '{tableType: "VIRTUAL_VIEW", viewOriginalText: "select 1", partitionKeys,
        storageDescriptor: {columns: .storageDescriptor.columns}}'
    edit src/sales/viewed/partitions.jsonl '{values, storageDescriptor: {columns: .storageDescriptor.columns}}'
    cp -r src/sales mnt/
    stored sales
    [[ $SERVER == thrift2 ]] || assert_equal "$(sql 'SELECT COUNT(*) FROM KEY_CONSTRAINTS')" 6

    sql "INSERT INTO TABLE_PARAMS SELECT TBL_ID, k, v FROM TBLS,
        (SELECT 'transactional' k, 'true' v UNION SELECT 'transactional_properties', 'insert_only') flags WHERE TBL_NAME = 'orders'"
    remount_fs "$SOURCE" mnt
    json_is mnt/sales/orders/table.json .parameters.transactional true
    cmp {src,mnt}/sales/orders/partitions.jsonl
}

@test "rare parameters, constraints and views are kept, and an ACID table can be read" { on_each rare_records; }

extras_follow_option() {
    local counts='SELECT CONCAT_WS(" ", (SELECT COUNT(*) FROM DB_PRIVS), (SELECT COUNT(*) FROM TBL_PRIVS),
        (SELECT COUNT(*) FROM TBL_COL_PRIVS), (SELECT COUNT(*) FROM PART_PRIVS), (SELECT COUNT(*) FROM PART_COL_PRIVS),
        (SELECT COUNT(*) FROM PART_COL_STATS))'
    local both=with=partition_statistics:grants grant='{principal: "ann", privilege: "SELECT"}'
    local grants="[$grant + {column: \"id\"}, $grant + {grantor: \"bob\"}]"
    edit src/sales/database.json ".grants = [$grant]"
    edit src/sales/orders/table.json ".grants = $grants + [{principal: \"nobody\", principalType: \"ROLE\", privilege: \"ALL\"}]"
    edit src/sales/orders/partitions.jsonl ". + {columnStatistics: [{column: \"id\", type: \"bigint\", kind: \"long\", longLow: 0}], grants: $grants}"
    remount_fs "$SOURCE" mnt "$both"
    cp -r src/sales mnt/
    stored sales "$both"
    assert_equal "$(sql "$counts")" '1 1 1 3 3 3'

    remount_fs "$SOURCE" mnt
    json_is mnt/sales/orders/partitions.jsonl '.grants // .columnStatistics' 'null null null'
    edit mnt/sales/orders/partitions.jsonl '.parameters.note = "new"'
    edit mnt/sales/orders/table.json '.owner = "other"'
    edit mnt/sales/database.json '.parameters.note = "new"'
    assert_equal "$(sql "$counts")" '1 1 1 3 3 3'

    remount_fs "$SOURCE" mnt "$both"
    cp -r "$FIXTURES/sales" mnt/
    assert_equal "$(sql "$counts")" '0 0 0 0 0 0'
}

@test "grants and partition statistics are read and written only when asked for" { on_each extras_follow_option; }

catalogs_apart() {
    local catalog=other_$RANDOM
    hive_client "$SERVER" <<<"catalog $catalog s3://lake-b/root"
    mount_fs "$SOURCE" other "catalog=$catalog,allow_delete"
    cp -r src/sales "$FIXTURES/details" other/
    mkdir other/plain
    remount_fs "$SOURCE" other "catalog=$catalog,allow_delete"
    assert_equal "$(sql 'SELECT DB_LOCATION_URI FROM DBS WHERE NAME = "plain"')" s3://lake-b/root/plain.db
    diff -r "$FIXTURES/details" other/details
    lists mnt default
    assert_equal "$(sql "SELECT COUNT(*) FROM TAB_COL_STATS WHERE CAT_NAME = '$catalog'")" 7

    cp -r src/sales mnt/
    edit other/sales/orders/partitions.jsonl '.parameters.note = "new"'
    edit other/sales/customers/table.json '.owner = "other"'
    rm -r other/sales
    stored sales
    run ! mount_fs "$SOURCE" missing catalog=missing
    assert_contains "$output" "catalog 'missing'"
}

@test "catalogs are kept apart, and Hive 2 says that it has none" {
    on_each catalogs_apart thrift thrift4
    fresh_store thrift2
    run ! mount_fs "$SOURCE" old catalog=other
    assert_contains "$output" 'older than Hive 3'
}

text_is_safe() {
    edit src/sales/customers/table.json '.storageDescriptor.columns[1].comment = "東京"'
    cp -r src/sales mnt/
    stored sales
    assert_equal "$(sql "SELECT COUNT(*) FROM COLUMNS_V2 WHERE COMMENT LIKE '%?%'")" 0
    partition_lines src/sales/orders/table.json 0 1 | jq -c '.values[0] = "東京"' >tokyo.jsonl
    fails_with EINVAL cp tokyo.jsonl mnt/sales/orders/partitions.jsonl
    assert_contains "$(last_error mnt)" U+6771

    local column='ALTER TABLE COLUMNS_V2 MODIFY COMMENT VARCHAR(256) CHARACTER SET'
    defer services sql "$SERVER" -e "DELETE FROM COLUMNS_V2; $column latin1 COLLATE latin1_bin"
    sql "$column utf8mb4"
    remount_fs "$SOURCE" mnt charset=utf8mb4
    cp -r src/sales/customers mnt/sales/converted
    assert_equal "$(sql "SELECT COUNT(*) FROM COLUMNS_V2 WHERE HEX(COMMENT) = 'E69DB1E4BAAC'")" 1
}

@test "text outside latin1 is carried or refused, unless the database was converted" { on_each text_is_safe thrift; }

log_is_followed() {
    cp -r src/sales mnt/
    mkdir copy.store
    mount_fs copy.store copy ro,ttl=0
    "$CATALOGFS" sync "$SOURCE" copy.store --watch --delete >sync.log 2>&1 3>&- 4>&- &
    defer wait $!
    defer kill $!
    eventually diff -r src/sales copy/sales
    hive_client "$SERVER" <<<$'write sales orders 0 1\nrename sales customers clients'
    eventually lists copy/sales clients database.json functions.jsonl orders
    eventually grep -q 2020-01-01 copy/sales/orders/partitions.jsonl
}

@test "the notification log tells of a new partition, and of both names of a renamed table" { on_each log_is_followed thrift; }
