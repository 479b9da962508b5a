#!/bin/bash
# One large table into Glue and out again, with the gate answering each call after 50 ms. A boto3 loop would
# need a quarter of an hour, at a steady rate, so it does a sample and its time is scaled to the whole.
# shellcheck source=tests/bench/lib.bash
source "${0%/*}/lib.bash"

count=$(scaled 1000000)
sample=$((count < 10000 ? count : 10000))
orders=$TESTS/fixtures/catalog/sales/orders
columns='.storageDescriptor.columns = [range(20) | {name: "column_\(.)", type: "string"}]'

# Sorted by name, as a mount shows them.
partitions() {
    head -n 1 "$orders/partitions.jsonl" |
        jq -c "$columns"' | .parameters = {numFiles: "8", numRows: "1000", totalSize: "65536", transient_lastDdlTime: "1700000000"}' |
        awk -v count="$count" '{
            split($0, part, "2024-01-01")
            for (i = 0; i < count; i++) printf "%s%08d%s%08d%s\n", part[1], i, part[2], i, part[3]
        }'
}

boto3_loop() { calc "$("$VENV/bin/python" "$TESTS/clients/glue_loop.py" "$@") * $count / $sample"; }

mkdir -p src/big/orders
jq "$columns" "$orders/table.json" >src/big/orders/table.json
partitions >src/big/orders/partitions.jsonl
fresh_store glue mode=bench latency_ms=50
mount_fs "$SOURCE" glue
mkdir -p glue/peer/orders
cp src/big/orders/table.json glue/peer/orders/

peer=$(head -n "$sample" src/big/orders/partitions.jsonl | boto3_loop write peer orders)
services forget glue
measure cp -r src/big glue/
assert_equal "$(services calls glue .by_name.BatchCreatePartition)" $(((count + 99) / 100))
row "one table of $count partitions -> Glue at 50 ms" 'cp -r' "boto3 batch loop (scaled from $sample)" "$peer" 'faster 10'

peer=$(boto3_loop read big orders "$sample")
remount_fs "$SOURCE" glue
measure cp glue/big/orders/partitions.jsonl copy.jsonl
cmp copy.jsonl src/big/orders/partitions.jsonl
row "one table of $count partitions <- Glue at 50 ms" cp "boto3 paginator (scaled from $sample)" "$peer" 'faster 2'
