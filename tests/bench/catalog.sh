#!/bin/bash
# The main catalog, 1,000 tables of 20 columns in MariaDB, copied out and in beside mariadb-dump and its
# restore. To time AWS's migration too, set BENCH_AWS_SCRIPT to the path of hive_metastore_migration.py.

# shellcheck source=tests/bench/lib.bash
source "${0%/*}/lib.bash"
# shellcheck source=tests/lib/hivesql.bash
source "$TESTS/lib/hivesql.bash"
need_apt rsync jq

TABLES=$(scaled 1000)

# client PROGRAM [ARG...]: over the same kind of connection as ours.
client() { "$1" --no-defaults -h 127.0.0.1 -P "$(port_of "$SOURCE")" -u hive "${@:2}" "${SOURCE##*/}"; }

# aws_script MODE ARG...: it knows only a database named hive.
aws_script() {
    # shellcheck source=tests/servers/support/spark.bash
    source "$TESTS/servers/support/spark.bash"
    need_spark
    need_apt libmariadb-java
    local url
    url="jdbc:mysql://127.0.0.1:$(port_of "$SOURCE")/hive?permitMysqlScheme&useMysqlMetadata=true"
    sed -E 's/com\.mysql\.(cj\.)?jdbc\.Driver/org.mariadb.jdbc.Driver/' "$BENCH_AWS_SCRIPT" >migration.py
    SPARK_LOCAL_IP=127.0.0.1 PYSPARK_PYTHON=$VENV/bin/python measure "$SPARK_HOME/bin/spark-submit" --driver-memory 10g \
        --conf spark.ui.enabled=false --driver-class-path /usr/share/java/mariadb-java-client.jar migration.py \
        --mode "$1" --jdbc-url "$url" --jdbc-username hive --jdbc-password "$TEST_PASSWORD" "${@:2}" >aws.log 2>&1
    echo "AWS's script: $TIME s, $PEAK kB" >&2
}

# report JOB INTERFACE LIMIT LIMIT_SECONDS TARGET AWS_SECONDS AWS_TARGET
report() {
    row "$1" "$2" "$3" "$4" "$5"
    [[ ! $6 ]] || row "$1" "$2" "AWS's script" "$6" "$7"
}

# Each copy starts with no state, no export and no writes of the last one still under way.
start_over() {
    rm -rf "$@" "${XDG_STATE_HOME:?}"/*
    sync
}

check_export() { assert_equal "$(find export/partitions -type f -name '[!._]*' -exec cat {} + | wc -l)" "$1"; }

# copy FROM TO COMMAND...: times COMMAND with these SOURCEs mounted on `from` and `to`.
copy() {
    mount_fs "$1" from ro
    mount_fs "$2" to
    measure "${@:3}"
    WRITES=$(writes to)
    unmount_fs from
    unmount_fs to
}

# copy_out PARTITIONS_EACH CP_TARGET SYNC_TARGET UNCHANGED_TARGET: leaves the export and dump.sql.
copy_out() {
    local count=$((TABLES * $1)) dump aws=
    local job="$count partitions, Hive -> staging"
    STORE=mariadb
    fresh_store mariadb 3.1 hive
    generate_catalog mariadb "$SOURCE" main "$TABLES" "$1"
    client mariadb-dump --single-transaction >/dev/null
    measure client mariadb-dump --single-transaction >dump.sql
    dump=$TIME
    if [[ ${BENCH_AWS_SCRIPT-} ]]; then
        aws_script from-metastore --output-path "$PWD/aws/"
        aws=$TIME
    fi

    start_over export aws && mkdir export
    copy "$SOURCE" export cp -r from/main to/
    report "$job" 'cp -r' mariadb-dump "$dump" "within $2" "$aws" 'faster 10'
    check_export "$count"

    start_over export && mkdir export
    copy "$SOURCE" export rsync -a from/ to/
    report "$job" 'rsync -a' mariadb-dump "$dump" within "$aws" faster
    copy "$SOURCE" export rsync -a from/ to/
    row "$count partitions, nothing changed" 'rsync -a' 'two dumps' "$(calc "2 * $dump")" "within $4"
    assert_equal "$WRITES" 0

    start_over export && mkdir export
    measure "$CATALOGFS" sync "$SOURCE" export >/dev/null
    report "$job" sync mariadb-dump "$dump" "within $3" "$aws" 'faster 10'
    check_export "$count"
    measure "$CATALOGFS" sync "$SOURCE" export >/dev/null
    row "$count partitions, nothing changed" sync 'two dumps' "$(calc "2 * $dump")" within
}

copy_in() {
    local count=$((TABLES * 100)) restore aws='' interface
    local job="$count partitions, staging -> Hive"
    fresh_store mariadb
    measure client mariadb <dump.sql
    restore=$TIME
    if [[ ${BENCH_AWS_SCRIPT-} ]]; then
        mkdir aws
        "$CATALOGFS" sync export aws --target-options dates=millis >/dev/null
        fresh_store mariadb 3.1 hive
        aws_script to-metastore --input_path "$PWD/aws/"
        aws=$TIME
    fi
    for interface in 'cp -r' 'rsync -a' sync; do
        sql "DROP DATABASE ${SOURCE##*/}"
        fresh_store mariadb
        start_over aws
        case $interface in
        cp*) copy export "$SOURCE" cp -r from/main to/ ;;
        rsync*) copy export "$SOURCE" rsync -a from/ to/ ;;
        sync) measure "$CATALOGFS" sync export "$SOURCE" >/dev/null ;;
        esac
        report "$job" "$interface" 'restoring a dump' "$restore" 'within 1.5' "$aws" 'faster 50'
        rows_are "$count" PARTITIONS
    done
}

ten_times() { for _ in {1..10}; do "$@"; done; }

mount_and_run() {
    "$CATALOGFS" "$SOURCE" look -o ro
    "$@" || true
    fusermount3 -u look
}

# look JOB INTERFACE QUERY LINES TARGET COMMAND...
look() {
    local limit
    measure ten_times client mariadb -e "$3" >/dev/null
    limit=$(calc "$TIME / 10")
    measure ten_times mount_and_run "${@:6}" >seen
    assert_equal "$(grep -c 't[0-9]\{5\}' seen)" $((10 * $4))
    TIME=$(calc "$TIME / 10") CPU=$(calc "$CPU / 10") SERVER_CPU=$(calc "$SERVER_CPU / 10")
    row "$1" "$2" 'the mariadb client' "$limit" "$5"
}

look_around() {
    local count
    count=$(scaled 100000)
    fresh_store mariadb
    generate_catalog mariadb "$SOURCE" flat "$count" 0
    mkdir look
    look "mount, then one of $count tables" cat "SELECT * FROM DBS JOIN TBLS t USING (DB_ID) JOIN SDS USING (SD_ID)
        JOIN COLUMNS_V2 USING (CD_ID) WHERE NAME = 'flat' AND TBL_NAME = 't00007'" 1 'within 3' cat look/flat/t00007/table.json
    look "mount, then list $count tables" ls 'SELECT TBL_NAME FROM TBLS ORDER BY 1' "$count" within ls look/flat
}

copy_out 100 '' '' ''
copy_in
copy_out 1000 2.5 1.5 1.5
rm -r export dump.sql
look_around
