#!/usr/bin/env bats
# Tables whose rows are data files: what lies in their location, and what is refused.
# shellcheck disable=SC2016 # Extended JSON's keys start with a dollar.

load lib/common
load lib/rows
load lib/row_files

T=mnt/db/t

setup() {
    common_setup
    fresh_store folder
    mount_fs "$SOURCE" mnt ttl=0,replace,allow_delete
    mkdir -p mnt/db lake
}

# table FORMAT [FILTER]: makes $T a table of an id and a name in the folder `lake`.
table() { file_table $T "$1" "file:$PWD/lake" "$(columns id:int name:string)" "${2:-.}"; }

people() { seq "$1" "$2" | sed 's/.*/{"id":&,"name":"person &"}/'; }

has_rows() {
    local rows
    rows=$(cat $T/rows.jsonl) && assert_equal "$rows" "$(printf '%s\n' "$@")"
}

# bats test_tags=smoke
@test "text is read as Hive reads it: wrong types and missing fields are null" {
    file_table $T text "$PWD/lake" "$(columns id:tinyint 'd:decimal(4,1)' day:date 'm:map<int,array<string>>' 'u:uniontype<int,string>')" \
        'serde("field.delim"; "9") | .parameters = {"skip.header.line.count": "1", "skip.footer.line.count": "1"}'
    printf '\xef\xbb\xbfheader\r\n1\t1.25\t2024-01-31\t07\3a\4\\N\0027\3b\2x\3c\t1\2z\textra\r\n300\tx\t2024-02-30\t\n\\N\rfooter' >lake/000000_0
    touch lake/_SUCCESS lake/empty && echo junk | tee lake/.hidden >lake/_metadata
    has_rows '{"id":1,"d":{"$numberDecimal":"1.3"},"day":{"$date":"2024-01-31T00:00:00Z"},"m":{"7":["a",null]},"u":{"1":"z"}}' \
        '{"id":null,"d":null,"day":null,"m":{},"u":null}' '{"id":null,"d":null,"day":null,"m":null,"u":null}'
    echo '{"id":5}' | put $T/rows.jsonl
    assert_equal "$(cat lake/000000_0 && echo end)" $'id\td\tday\tm\tu\n5\t\\N\t\\N\t\\N\t\\N\n\nend'

    table text 'serde("serialization.encoding"; "ISO-8859-1") | serde("serialization.last.column.takes.rest"; "true")'
    printf '1\1caf\xe9\1x\n' >lake/000000_0
    has_rows '{"id":1,"name":"café\u0001x"}'
    fails_with EINVAL add $T/rows.jsonl <<<'{"name":"😀"}'
}

@test "OpenCSV, JSON and OpenX files are read with their properties" {
    table csv 'serde("separatorChar"; ";")'
    printf '%s\n' '1;"a;""b"" \"c\""' ';  "x"' '3' '4;5" disk"s' >lake/data
    has_rows '{"id":1,"name":"a;\"b\" \"c\""}' '{"id":null,"name":"x"}' '{"id":3,"name":null}' '{"id":4,"name":"5\" disk\"s"}'
    echo '5;"open' >lake/data
    fails_with EIO cat $T/rows.jsonl

    table json
    printf '%s\n' '{"ID": "1", "other": 2, "name": {"a": [1]}}' '' '{"id": "x"}' >lake/data
    has_rows '{"id":1,"name":"{\"a\":[1]}"}' '{"id":null,"name":null}'
    printf '{"id": 3, "na' >>lake/data
    fails_with EIO cat $T/rows.jsonl
    assert_contains "$(last_error mnt)" lake/data

    file_table $T openx "$PWD/lake" "$(columns ts:timestamp 'r:struct<a_b:int>')" \
        'serde("mapping.ts"; "timestamp") | serde("mapping.a_b"; "a-b") | serde("ignore.malformed.json"; "true")'
    printf '%s\n' '{"Timestamp": 1700000000, "r": {"a-b": 1}}' '{"timestamp": 1700000000123}' oops >lake/data
    has_rows '{"ts":{"$date":"2023-11-14T22:13:20Z"},"r":{"a_b":1}}' '{"ts":{"$date":"2023-11-14T22:13:20.123Z"},"r":null}' \
        '{"ts":null,"r":null}'
    echo '{"ts":"2024-01-31 12:00:00","r":{"a_b":2}}' | put $T/rows.jsonl
    assert_equal "$(<lake/data)" '{"timestamp":"2024-01-31 12:00:00","r":{"a-b":2}}'
}

@test "an Avro table follows its schema, with defaults and aliases for older files" {
    table avro
    people 1 1 | put $T/rows.jsonl
    echo '{"type": "record", "name": "r", "fields": [{"name": "id", "type": "long"},
        {"name": "Title", "aliases": ["name"], "type": ["null", "string"]},
        {"name": "suit", "type": {"type": "enum", "name": "s", "symbols": ["A", "B"]}, "default": "B"},
        {"name": "d", "type": {"type": "fixed", "name": "f", "size": 2, "logicalType": "decimal", "precision": 4, "scale": 1},
            "default": "\u00ff\u00ff"}]}' >schema.avsc
    table avro '.parameters["avro.schema.url"] = "file://'"$PWD"'/schema.avsc"'
    echo '{"id":2,"suit":"A","d":-0.5}' | add $T/rows.jsonl
    has_rows '{"id":1,"title":"person 1","suit":"B","d":{"$numberDecimal":"-0.1"}}' '{"id":2,"title":null,"suit":"A","d":{"$numberDecimal":"-0.5"}}'
    fails_with EINVAL add $T/rows.jsonl <<<'{"id":3,"suit":"C","d":0}'
    fails_with EINVAL add $T/rows.jsonl <<<'{"suit":"A","d":0}'
    rm schema.avsc
    fails_with EINVAL cat $T/rows.jsonl
    assert_contains "$(last_error mnt)" avro.schema.url
}

@test "a value that a format would change is refused, and no partition is written" {
    local format row why
    while read -r format row why; do
        file_table $T "$format" "$PWD/lake" "$(columns s:string 'l:array<string>' x:double t:timestamp)" \
            '.partitionKeys = [{name: "p", type: "int"}]'
        fails_with EINVAL add $T/rows.jsonl <<<'{"p":1,"s":"fine"}'$'\n''{"p":2,'"$row}"
        assert_contains "$(last_error mnt)" "$why"
        lists lake
        lists $T table.json
    done <<'END'
text "s":"a\nb" line break
text "s":"a\u0001b" escape.delim
text "l":["a\u0002b"] escape.delim
text "s":"\\N" which is null
text "l":[""] empty array
csv "s":"a\rb" line break
csv "x":1 empty string
json "x":"NaN" NaN
avro "t":"2024-01-01T00:00:00.000001" round it
END
}

@test "every compression is read and written, and a file that is cut short is an error" {
    local codec extension tool file
    need_apt bzip2 zstd
    people 1 20000 >rows
    while read -r codec extension tool; do
        table json ".parameters[\"write.compression\"] = \"$codec\""
        cp rows $T/rows.jsonl
        file=$(echo lake/*)
        assert_equal "${file#*.json}" "$extension"
        cmp rows $T/rows.jsonl
        if [[ $tool ]]; then
            "$tool" -dc "$file" | cmp rows -
            { head -n 5 rows | "$tool" && tail -n +6 rows | "$tool"; } >"$file"
            cmp rows $T/rows.jsonl
        fi
        truncate -s -3 "$file"
        fails_with EIO cp $T/rows.jsonl copy
        assert_contains "$(last_error mnt)" 'cut short' "$file"
        rm "$file"
    done <<'END'
gzip .gz gzip
bzip2 .bz2 bzip2
zstd .zst zstd
deflate .deflate
snappy .snappy
END
    echo x >lake/old.lzo
    fails_with ENOTSUP cat $T/rows.jsonl
}

@test "a collection goes through a BSON table unchanged, and stale splits are removed" {
    mount_fs "$(services fresh mongodb)" mongo
    mongo 'import bson, datetime
client.db.a.insert_many({"_id": bson.ObjectId(), "userId": bson.Int64(n), "x": [bson.Regex("a", "i"), bson.MinKey(), b"\0",
    bson.Decimal128("1.50"), datetime.datetime(2024, 1, 1), {"n": None}]} for n in range(3))'
    file_table $T bson "$PWD/lake" "$(columns user:bigint)" 'serde("mongo.columns.mapping"; "{\"user\": \"userId\"}")'
    eventually cp -r mongo/db/a/rows $T/
    lists lake part-00000.bson
    has_rows '{"user":0}' '{"user":1}' '{"user":2}'
    mkdir mongo/db/b
    cp mongo/db/a/table.json $T/rows.bson mongo/db/b/
    mongo 'hashes = client.db.command("dbHash")["collections"]
assert hashes["a"] == hashes["b"], hashes'

    touch lake/.part-00000.bson.{splits,crc} lake/..part-00000.bson.splits.crc
    echo '{"user":7}' | put $T/rows/part-00000.jsonl
    lists lake part-00000.bson
    grep -q userId lake/part-00000.bson
    file_table mnt/db/plain text "$PWD/plain" "$(columns user:bigint)"
    echo '{"user":8}' | put mnt/db/plain/rows.jsonl
    add $T/rows.bson <mnt/db/plain/rows.bson
    has_rows '{"user":7}' '{"user":8}'
    truncate -s -1 lake/part-00000.bson
    fails_with EIO cat $T/rows.jsonl
}

@test "a part is the file of its name, and is refused beside other data" {
    table text
    people 1 1 | put $T/rows/january.jsonl
    people 2 2 | put $T/rows/part-00003.jsonl
    lists lake .january.txt.part january.txt part-00003.txt
    lists $T/rows january.bson part-00003.bson
    fails_with EINVAL put $T/rows/_x.jsonl < <(people 9 9)
    printf '3\1person 3\n' >lake/000000_0
    fails_with EEXIST put $T/rows/part-00004.jsonl < <(people 4 4)
    assert_contains "$(last_error mnt)" 000000_0

    # A copy of the table shares its location, so copying its rows too changes nothing.
    remount_fs "$SOURCE" mnt rows=bson
    cp -r $T mnt/db/copy
    lists lake .january.txt.part 000000_0 january.txt part-00003.txt
}

# write_and_delete LOCATION: every kind of write on a partitioned table. `names FOLDER` lists a folder there.
write_and_delete() {
    file_table $T text "$1" "$(columns id:int)" '.partitionKeys = [{name: "p", type: "string"}]'
    printf '%s\n' p,id 'a/b %,1' ,2 c,3 | put $T/rows.csv
    json_is $T/partitions.jsonl '.values[0]' '__HIVE_DEFAULT_PARTITION__ a/b % c'
    echo '{"id":4}' | add $T/partitions/p=c/rows.jsonl
    has_rows '{"id":2,"p":null}' '{"id":1,"p":"a/b %"}' '{"id":3,"p":"c"}' '{"id":4,"p":"c"}'
    assert_equal "$(names p=c | wc -l)" 2
    echo '{"id":5,"p":"c"}' | put $T/rows.jsonl
    has_rows '{"id":5,"p":"c"}'
    assert_equal "$(names p=c | wc -l)" 1
    rm $T/rows.jsonl
    assert_equal "$(names p=c)" ''
    echo '{"id":6,"p":"c"}' | put $T/rows/part-00000.jsonl
    assert_equal "$(names p=c)" part-00000.txt
}

large_rows() { seq -f "{\"id\":%g,\"name\":\"$(printf '%01000d' 0)\"}" 70000 >rows; }

# read_in_parts FORMAT LOCATION: stores `rows` as one file, and reads its two parts, the last first.
read_in_parts() {
    local table=mnt/db/large_$1
    file_table "$table" "$1" "$2" "$(columns id:int name:string)"
    cp rows "$table/rows.jsonl"
    lists "$table/rows" part-00000.bson part-00001.bson
    cat "$table/rows/part-00001.jsonl" >second
    cat "$table/rows/part-00000.jsonl" second | cmp rows -
}

@test "rows are routed to partitions, replaced and deleted in a folder" {
    names() { ls -A "lake/$1"; }
    write_and_delete "$PWD/lake"
    assert_equal "$(<lake/p=c/part-00000.txt)" 6
}

@test "the same on S3, from a Glue mount whose endpoint is not S3's" {
    fresh_store s3
    local bucket=${SOURCE#s3://}
    bucket=${bucket%%/*}
    fresh_store glue
    remount_fs "$SOURCE" mnt "ttl=0,replace,allow_delete,endpoint=$AWS_ENDPOINT_URL_GLUE"
    mkdir mnt/db
    names() { services request s3 "$bucket?list-type=2" | grep -oP "<Key>t/$1/\K[^<]*" || true; }
    write_and_delete "s3a://$bucket/t"
    large_rows
    read_in_parts text "s3://$bucket/large"
}

@test "writers race to register a partition, and a copy's parts do not repeat the original's rows" {
    local writers=() id
    file_table $T text "$PWD/lake" "$(columns id:int)" '.partitionKeys = [{name: "p", type: "string"}]'
    for id in 1 2 3 4; do
        mount_fs "$SOURCE" "mnt$id"
    done
    for id in 1 2 3 4; do
        put "mnt$id/db/t/rows/part-0000$id.jsonl" <<<'{"p":"a","id":'"$id}" &
        writers+=($!)
    done
    for id in "${writers[@]}"; do wait "$id"; done
    json_is $T/rows.jsonl .id '1 2 3 4'

    mkdir mnt/db/copy
    cp $T/table.json mnt/db/copy/
    fails_with EEXIST cp $T/rows/part-00000.bson mnt/db/copy/rows/
    fails_with EEXIST put mnt/db/copy/rows.jsonl <<<'{"p":"a","id":5}'
    cp $T/partitions.jsonl mnt/db/copy/
    cp $T/rows/part-00000.bson mnt/db/copy/rows/
    json_is $T/rows.jsonl .id '1 2 3 4'
}

@test "a write stops Hive from believing the statistics of what it changes" {
    table text '.parameters = {COLUMN_STATS_ACCURATE: "true", numRows: "0"}'
    people 1 1 | add $T/rows.jsonl
    json_is $T/table.json .parameters '{"numRows":"0"}'
    file_table mnt/db/u text "$PWD/u" "$(columns id:int)" '.partitionKeys = [{name: "p", type: "string"}]'
    printf '{"values":["%s"],"parameters":{"COLUMN_STATS_ACCURATE":"true"}}\n' a b c | put mnt/db/u/partitions.jsonl
    echo '{"id":1,"p":"a"}' | add mnt/db/u/rows.jsonl
    echo '{"id":2}' | add mnt/db/u/partitions/p=c/rows.jsonl
    json_is mnt/db/u/partitions.jsonl .parameters.COLUMN_STATS_ACCURATE 'null true null'
}

@test "data that may be another's is not deleted, and bucketed tables are not written" {
    table text '.tableType = "EXTERNAL_TABLE"'
    people 1 1 | put $T/rows.jsonl
    fails_with EPERM rm $T/rows.jsonl
    table text
    mkdir lake/inner && printf '2\1person 2\n' >lake/inner/data
    fails_with EPERM rm $T/rows.jsonl
    fails_with EPERM put $T/rows.jsonl < <(people 3 3)
    table text '.storageDescriptor += {numberOfBuckets: 4, bucketColumns: ["id"]}'
    fails_with ENOTSUP add $T/rows.jsonl < <(people 3 3)
    has_rows "$(people 2 2)" "$(people 1 1)"
}

@test "other formats fail with a message that names the engine" {
    local filter
    printf '1\1a\n' >lake/data
    for filter in '.storageDescriptor.serdeInfo.serializationLibrary = "org.apache.hadoop.hive.ql.io.orc.OrcSerde"' \
        '.storageDescriptor.inputFormat = "org.apache.hadoop.mapred.SequenceFileInputFormat"' \
        '.parameters.transactional = "true"' '.parameters["spark.sql.sources.provider"] = "csv"'; do
        table text "$filter"
        fails_with ENOTSUP cat $T/rows.jsonl
        assert_contains "$(last_error mnt)" engine
    done
}

@test "a shared mount follows only the locations, schemas and links that are trusted" {
    table avro
    people 1 1 | put $T/rows.jsonl
    remount_fs "$SOURCE" mnt "allow_other,trust=$PWD/la"
    fails_with EACCES cat $T/rows.jsonl
    fails_with EACCES add $T/rows.jsonl < <(people 2 2)
    remount_fs "$SOURCE" mnt "ttl=0,allow_other,trust=$PWD/lake"
    has_rows "$(people 1 1)"
    echo '{}' >private
    ln -s ../private lake/link
    fails_with EACCES cat $T/rows.jsonl
    rm lake/link
    table avro '.parameters["avro.schema.url"] = "'"$PWD"'/private"'
    fails_with EACCES cat $T/rows.jsonl
}

@test "a large file is read in parts that have each row once" {
    large_rows
    read_in_parts avro "$PWD/avro"
    read_in_parts bson "$PWD/bson"
}
