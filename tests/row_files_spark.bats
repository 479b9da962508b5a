#!/usr/bin/env bats
# Spark reads the tables that we write, and we read those that it writes. It is slow to start, so it runs once.
# shellcheck disable=SC2016 # Extended JSON's keys start with a dollar.

load lib/common
load lib/rows

COLUMNS_DDL='id int, ok boolean, n bigint, x double, f float, d decimal(20,4), s string, day date, t timestamp,
    l array<string>, m map<string,int>, r struct<a:int,b:array<struct<c:double,e:map<string,string>>>>'
declare -gA STORED=(
    [text]='STORED AS TEXTFILE'
    [json]="ROW FORMAT SERDE 'org.apache.hive.hcatalog.data.JsonSerDe' STORED AS TEXTFILE"
    [avro]='STORED AS AVRO'
    [escaped]="ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe' WITH SERDEPROPERTIES (
        'field.delim'=',', 'colelction.delim'='|', 'mapkey.delim'='=', 'escape.delim'='\\\\',
        'serialization.escape.crlf'='true', 'serialization.null.format'='NIL') STORED AS TEXTFILE"
    [csv]="ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.OpenCSVSerde' STORED AS TEXTFILE"
)

teardown_file() { services stop hdfs; }

spark() {
    need_jars spark_files 'org.apache.spark:spark-avro_2.12:3.5.3!' 'org.apache.hive.hcatalog:hive-hcatalog-core:2.3.9!' \
        'org.apache.hadoop:hadoop-aws:3.3.4!' 'com.amazonaws:aws-java-sdk-'{core,s3,dynamodb}':1.12.262!'
    TZ=UTC services spark thrift2 "spark.driver.extraClassPath=$CACHE/jars/spark_files/*" \
        "spark.hadoop.fs.s3a.endpoint=$AWS_ENDPOINT_URL_S3" spark.hadoop.fs.s3a.path.style.access=true \
        spark.hadoop.fs.s3a.aws.credentials.provider=com.amazonaws.auth.EnvironmentVariableCredentialsProvider \
        "spark.hadoop.fs.s3a.buffer.dir=$PWD/buffer" spark.hadoop.dfs.replication=1 \
        "spark.hadoop.hive.exec.scratchdir=$PWD/scratch"
}

# The same rows, for us and for Spark.
write_samples() {
    cat >sample.jsonl <<'END'
{"id":1,"ok":true,"n":9007199254740993,"x":1e-300,"f":0.1,"d":{"$numberDecimal":"-1234567890123456.7891"},"s":"é😀, \"q\" a|b=c","day":{"$date":"2024-02-29T00:00:00Z"},"t":{"$date":"2024-02-29T23:59:59.123Z"},"l":["a",null,""],"m":{"k":1},"r":{"a":null,"b":[{"c":0.5,"e":{"u":"x=y"}},{"c":null,"e":null}]},"p":"a/b=c: 100%é"}
{"id":2,"ok":null,"n":null,"x":null,"f":null,"d":null,"s":null,"day":null,"t":null,"l":null,"m":null,"r":null,"p":null}
{"id":3,"ok":false,"n":-1,"x":-2.5,"f":3.0,"d":{"$numberDecimal":"0.0000"},"s":"","day":{"$date":"1970-01-01T00:00:00Z"},"t":{"$date":"1970-01-01T00:00:00Z"},"l":[],"m":{},"r":{"a":7,"b":[]},"p":"a/b=c: 100%é"}
END
    cat >script.sql <<'END'
CREATE TEMPORARY VIEW sample AS SELECT * FROM VALUES
    (1, true, 9007199254740993, 1e-300, 0.1f, -1234567890123456.7891, 'é😀, "q" a|b=c', date '2024-02-29',
        timestamp '2024-02-29 23:59:59.123', array('a', null, ''), map('k', 1), named_struct('a', int(null), 'b',
        array(named_struct('c', 0.5d, 'e', map('u', 'x=y')), named_struct('c', null, 'e', null))), 'a/b=c: 100%é'),
    (2, null, null, null, null, null, null, null, null, null, null, null, null),
    (3, false, -1, -2.5d, 3f, 0, '', date '1970-01-01', timestamp '1970-01-01 00:00:00', array(), map(),
        named_struct('a', 7, 'b', array()), 'a/b=c: 100%é') AS v(id, ok, n, x, f, d, s, day, t, l, m, r, p);
USE db;
-- > sample.seen
SELECT to_json(struct(*)) FROM sample;
END
}

# create TABLE DEFINITION
create() { mkdir "mnt/db/$1" && put "mnt/db/$1/table.sql" <<<"CREATE EXTERNAL TABLE $1 $2"; }

sql() { printf '%s;\n' "$@" >>script.sql; }

# look TABLE: Spark prints its rows to TABLE.seen.
look() { sql "-- > $1.seen"$'\n'"SELECT to_json(struct(*)) FROM $1"; }

# pair NAME DEFINITION ROOT ROWS QUERY: we write the file ROWS to ours_NAME, and Spark QUERY to theirs_NAME.
pair() {
    create "ours_$1" "$2 LOCATION '$3/ours_$1'"
    cp "$4" "mnt/db/ours_$1/rows.jsonl"
    look "ours_$1"
    sql "CREATE TABLE theirs_$1 $2 LOCATION '$3/theirs_$1'" "INSERT INTO theirs_$1 $5"
}

@test "Spark reads our text, JSON, Avro and CSV tables, and we read its, in a folder, on S3 and on HDFS" {
    local place format codec names=()
    local -A roots=([folder]="file:$PWD/lake")
    fresh_store s3 && roots[s3]=s3a${SOURCE#s3}
    fresh_store hdfs && roots[hdfs]=$SOURCE
    fresh_store thrift2
    mount_fs "$SOURCE" mnt "ttl=0,webhdfs=$(services webhdfs hdfs)"
    mkdir mnt/db
    write_samples
    for place in folder s3 hdfs; do
        for format in text json avro; do
            pair "${place}_$format" "($COLUMNS_DDL) PARTITIONED BY (p string) ${STORED[$format]}" "${roots[$place]}" \
                sample.jsonl 'SELECT * FROM sample'
            names+=("${place}_$format")
        done
    done
    pair escaped "($COLUMNS_DDL, p string) ${STORED[escaped]}" "$PWD/lake" sample.jsonl 'SELECT * FROM sample'
    names+=(escaped)

    printf '%s\n' '{"a":"x\ny\r\\n","b":"\\"}' >lines.jsonl
    pair lines "(a string, b string) ${STORED[escaped]}" "$PWD/lake" lines.jsonl "VALUES ('x\\ny\\r\\\\n', '\\\\')"
    printf '%s\n' '{"a":"\"q\", é","b":""}' '{"a":" x ","b":null}' >csv.jsonl
    pair csv "(a string, b string) ${STORED[csv]}" "$PWD/lake" csv.jsonl "VALUES ('\"q\", é', ''), (' x ', '')"
    printf '%s\n' '{"a":"c:\\dir\\","b":"\\\""}' | tee -a csv.jsonl | add mnt/db/ours_csv/rows.jsonl

    create packed "(name string) STORED AS TEXTFILE LOCATION '$PWD/lake/packed'"
    create packed_avro "(name string) STORED AS AVRO LOCATION '$PWD/lake/packed_avro'"
    for codec in gzip deflate bzip2 snappy; do add_packed packed write.compression $codec; done
    for codec in deflate bzip2 snappy zstandard; do add_packed packed_avro avro.output.codec $codec; done
    sql $'-- > packed.seen\nSELECT count(DISTINCT name) FROM packed' 'SELECT count(DISTINCT name) FROM packed_avro' \
        '-- > /dev/null'$'\n''SET hive.exec.compress.output=true'
    for codec in Gzip Default BZip2 Snappy; do
        sql "SET mapreduce.output.fileoutputformat.compress.codec=org.apache.hadoop.io.compress.${codec}Codec" \
            "INSERT INTO packed SELECT concat('spark $codec ', id) FROM range(30000)"
    done
    sql "CREATE TABLE own_avro USING avro PARTITIONED BY (p) LOCATION '$PWD/lake/own_avro' AS SELECT * FROM sample" \
        "CREATE TABLE own_json USING json LOCATION '$PWD/lake/own_json' AS SELECT 1 AS id"
    for codec in deflate bzip2 snappy zstandard; do
        sql "INSERT OVERWRITE DIRECTORY '$PWD/lake/packed_avro/$codec' USING avro OPTIONS (compression '$codec')
            SELECT concat('spark $codec ', id) AS name FROM range(30000)"
    done
    spark <script.sql

    for format in "${names[@]}"; do
        # In Hive's tables, its own too, Spark shows a null string key by the name of its folder.
        sed 's/,"p":"__HIVE_DEFAULT_PARTITION__"//' "ours_$format.seen" | sort | diff sample.seen -
        sort "mnt/db/theirs_$format/rows.jsonl" | diff sample.jsonl -
        [[ $format == escaped ]] || json_is "mnt/db/ours_$format/partitions.jsonl" .values \
            "$(jq -c .values "mnt/db/theirs_$format/partitions.jsonl" | paste -sd ' ')"
    done
    assert_equal "$(wc -l <sample.seen)" 3
    diff <(ls lake/ours_folder_text) <(ls lake/theirs_folder_text)
    diff lines.jsonl ours_lines.seen
    diff lines.jsonl mnt/db/theirs_lines/rows.jsonl
    diff <(sed 's/,"b":null//' csv.jsonl | sort) <(sort ours_csv.seen)
    diff <(head -n 2 csv.jsonl | sed 's/null/""/') mnt/db/theirs_csv/rows.jsonl
    assert_equal "$(xargs <packed.seen)" '120000 120000'
    assert_equal "$(find lake/packed -name 'part-*' | sed 's/.*\.//' | sort | xargs)" 'bz2 deflate gz snappy'
    assert_equal "$(sort -u mnt/db/packed/rows.jsonl | wc -l) $(sort -u mnt/db/packed_avro/rows.jsonl | wc -l)" '240000 240000'
    sort mnt/db/own_avro/rows.jsonl | diff sample.jsonl -
    fails_with ENOTSUP cat mnt/db/own_json/rows.jsonl
}

# add_packed TABLE PARAMETER CODEC: adds enough rows for several blocks.
add_packed() {
    jq --arg key "$2" --arg codec "$3" '.parameters[$key] = $codec' "mnt/db/$1/table.json" >record
    cp record "mnt/db/$1/table.json"
    seq -f "{\"name\":\"ours $3 %g\"}" 30000 | add "mnt/db/$1/rows.jsonl"
}
