#!/usr/bin/env bash
# Loads JSON lines into a partitioned table of files and exports it again, beside a Spark job that does the same.
# shellcheck source=tests/bench/lib.bash
source "${0%/*}/lib.bash"

count=$(scaled 2000000)
columns='id bigint, name string, price double, tags array<string>, counts map<string,int>'

awk -v count="$count" 'BEGIN {
    for (i = 0; i < count; i++)
        printf "{\"id\":%d,\"name\":\"customer %d, with a description of about the usual length\",\"price\":%d.25," \
            "\"tags\":[\"a\",\"b\"],\"counts\":{\"k\":1},\"p\":%d}\n", i, i, i % 1000, i % 20
}' >rows.json
fresh_store thrift2
mount_fs "$SOURCE" mnt
mkdir mnt/db

spark() { services spark thrift2 'spark.master=local[*]' <<<"$1" 2>spark.log || fail "$(<spark.log)"; }

for format in TEXTFILE AVRO; do
    for table in ours theirs; do
        mkdir "mnt/db/${table}_${format,,}"
        echo "CREATE TABLE t ($columns) PARTITIONED BY (p int) STORED AS $format LOCATION '$PWD/$table-$format'" \
            >"mnt/db/${table}_${format,,}/table.sql"
    done
    measure spark "CREATE TEMPORARY VIEW input ($columns, p int) USING json OPTIONS (path '$PWD/rows.json');
        INSERT INTO db.theirs_$format SELECT * FROM input;"
    peer=$TIME
    measure cp rows.json "mnt/db/ours_${format,,}/rows.jsonl"
    row "$count rows, JSON -> $format in 20 partitions" cp 'Spark job' "$peer" 'faster 2'

    measure spark "INSERT OVERWRITE DIRECTORY '$PWD/exported' USING json SELECT * FROM db.ours_$format;"
    peer=$TIME
    measure cp "mnt/db/theirs_${format,,}/rows.jsonl" exported.json
    row "$count rows, $format -> JSON" cp 'Spark job' "$peer" 'faster 2'
    cmp <(sort exported.json) <(sort exported/part-*)
done
