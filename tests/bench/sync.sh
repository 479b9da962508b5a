#!/bin/bash
# catalogfs sync from a metastore to Glue, with the gate answering each call after 50 ms. The boto3 loop would need
# five minutes at a steady rate, so it does a share of the tables, reads no source, and its time is scaled up.
# shellcheck source=tests/bench/lib.bash
source "${0%/*}/lib.bash"
# shellcheck source=tests/lib/generate.bash
source "$TESTS/lib/generate.bash"

tables=$(scaled 2000)
sample=$((tables < 50 ? tables : 50))
least=$((1 + 2 * tables))
job="$tables tables of 100 partitions -> Glue at 50 ms"

fresh_store mariadb
hive=$SOURCE
generate_catalog mariadb "$hive" big "$tables" 100
mount_fs "$hive" hive ro
cp -r hive/big/t00000 model
unmount_fs hive

fresh_store glue mode=bench latency_ms=50
peer=$(calc "$("$VENV/bin/python" -B "$TESTS/clients/glue_migrate.py" peer model "$sample") * $tables / $sample")

# into_glue JOB TARGET [SETTING...]
into_glue() {
    fresh_store glue mode=bench latency_ms=50 "${@:3}"
    rm -rf "$XDG_STATE_HOME/catalogfs"
    measure "$CATALOGFS" sync "$hive" glue:// >/dev/null
    local calls
    calls=$(services calls glue .total)
    assert_equal "$(services calls glue .by_name.BatchCreatePartition)" "$tables"
    ((calls * 10 <= least * 11)) || fail "$calls calls are over 1.1 times the least, $least"
    row "$1" "sync ($calls calls; the least is $least)" "boto3 batch loop (scaled from $sample tables)" "$peer" "$2"
}

into_glue "$job" 'faster 20'
measure "$CATALOGFS" sync "$hive" glue:// --check >/dev/null
row "$job, nothing changed" 'sync --check'
into_glue "$job, 30% throttled" faster throttle=0.3

# From the moment that a live metastore has a partition until Glue has it.
fresh_store glue latency_ms=50
fresh_store thrift
mount_fs "$SOURCE" live
cp -r "$TESTS/fixtures/catalog/sales" live/
"$CATALOGFS" sync "$SOURCE" glue:// --watch --include sales >watch.log 2>&1 &
defer kill $!
eventually grep -q 'notification log' watch.log
until_in_glue() {
    mkdir -p live/sales/orders/partitions/dt=2024-03-01/hr=0
    eventually services call glue GetPartition '{"DatabaseName": "sales", "TableName": "orders", "PartitionValues": ["2024-03-01", "0"]}'
}
measure until_in_glue
row 'a new partition, live metastore -> Glue' 'sync --watch' 'two seconds' 2 'within 1'
