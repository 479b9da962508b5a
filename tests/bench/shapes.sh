#!/bin/bash
# Catalogs of unusual shapes, a distant database and PostgreSQL, each beside its server's own dump.
# The sizes fit three minutes. BENCH_SCALE=4 gives a table of 2 million partitions, and 10 gives 100,000 tables.

# shellcheck source=tests/bench/lib.bash
source "${0%/*}/lib.bash"
# shellcheck source=tests/lib/hivesql.bash
source "$TESTS/lib/hivesql.bash"
need_apt jq

dump() {
    if [[ $STORE == mariadb ]]; then
        mariadb-dump --no-defaults -h 127.0.0.1 -P "$(port_of "$SOURCE")" -u hive --single-transaction "${SOURCE##*/}"
    else
        pg_dump "$SOURCE"
    fi
}

# shape SERVER TABLES PARTITIONS_EACH [COLUMNS [own]]
shape() {
    [[ -z ${SOURCE-} || $STORE != mariadb ]] || sql "DROP DATABASE ${SOURCE##*/}"
    use_store "$1" 4.0
    generate_catalog "$1" "$SOURCE" main "${@:2}"
    RECORDS=$((1 + $2 + $2 * $3))
}

copy_all() { cp -r from/main to/; }

copy_each() { find from/main -mindepth 1 -maxdepth 1 -print0 | xargs -0 -P 32 -n 8 cp -r -t to/main; }

# copy_out JOB [FROM [COPIER]]: leaves the export.
copy_out() {
    local limit
    measure dump >dump.sql
    limit=$TIME
    rm -rf export "${XDG_STATE_HOME:?}"/* && mkdir export
    mount_fs "${2:-$SOURCE}" from ro
    mount_fs export to
    [[ ! ${3-} ]] || mkdir to/main
    measure "${3:-copy_all}"
    row "$1 -> staging" 'cp -r' dump "$limit" within
    unmount_fs from
    unmount_fs to
    assert_equal "$(find export -mindepth 2 -type f -name '[!._]*' -exec cat {} + | wc -l)" "$RECORDS"
    [[ ! ${3-} ]] || return 0
    rm -rf export && mkdir export
    measure "$CATALOGFS" sync "${2:-$SOURCE}" export >/dev/null
    row "$1 -> staging" sync dump "$limit" within
}

# copy_in JOB: from the last export, beside the last dump.
copy_in() {
    local limit
    use_store "$STORE" 4.0
    [[ $STORE == mariadb ]] || sql 'SET client_min_messages = error; DROP SCHEMA public CASCADE; CREATE SCHEMA public'
    measure services sql "$STORE" "$SOURCE" <dump.sql >/dev/null
    limit=$TIME
    use_store "$STORE" 4.0
    measure "$CATALOGFS" sync export "$SOURCE" >/dev/null
    row "staging -> $1" sync 'restoring a dump' "$limit" within
}

shape mariadb "$(scaled 1000)" 100
copy_out "$RECORDS records, 32 copies at once" "$SOURCE" copy_each
slow_link 5
copy_out "$RECORDS records, 5 ms away" "$FAR"

shape postgres "$(scaled 1000)" 100
copy_out "$RECORDS records in PostgreSQL"
copy_in "$RECORDS records in PostgreSQL"
services stop postgres

shape mariadb "$(scaled 10000)" 0
copy_out "$((RECORDS - 1)) unpartitioned tables"

shape mariadb "$(scaled 40)" 50 2000
copy_out "$RECORDS records of 2000 columns"

shape mariadb 1 "$(scaled 50000)" 20 own
copy_out "$((RECORDS - 2)) partitions with their own columns"

shape mariadb 1 "$(scaled 600)"
# shellcheck disable=SC2016 # SQL names.
sql 'INSERT INTO $PARTITION_PARAMS SELECT $PART_ID, 1, REPEAT(LPAD($PART_ID, 10, 0), 50000) FROM $PARTITIONS'
copy_out "$((RECORDS - 2)) partitions with 500 KB parameters"

shape mariadb 1 "$(scaled 500000)"
copy_out "one table of $((RECORDS - 2)) partitions"
