#!/usr/bin/env bats
# table.sql, against Hive's own compiler and Spark. tests/unit/ddl_test.c covers the grammar.

load lib/common

# What a statement can say of a table. Constraints that have no name get different ones, and Hive 2.3 forgets RELY.
definition() {
    jq -S 'del(.owner, .createTime, .columnStatistics, (.constraints[]? | .name, .rely),
               .storageDescriptor.skewedInfo.skewedColumnValueLocationMaps,
               (.parameters | .transient_lastDdlTime, .last_modified_by, .last_modified_time, .numFiles, .numRows,
                .totalSize, .rawDataSize, .COLUMN_STATS_ACCURATE, .SORTBUCKETCOLSPREFIX, ."spark.sql.create.version"))
           | (.storageDescriptor.serdeInfo.parameters // {}) as $serde
           | .storageDescriptor.serdeInfo.parameters = ($serde | with_entries(.key |= sub("colelction"; "collection")))' "$1/table.json"
}

same_definition() { diff <(definition "$1") <(definition "$2"); }

mount_folder() {
    fresh_store folder
    mount_fs "$SOURCE" mnt
    mkdir -p mnt/shop/t
}

# bats test_tags=smoke
@test "writing a statement creates the table, below its database unless it names a location" {
    mount_folder
    echo '{"locationUri": "s3://lake/shop/"}' >mnt/shop/database.json
    {
        echo 'CREATE TABLE other_name (a INT)'
        /bin/echo 'PARTITIONED BY (dt STRING)'
        /bin/echo 'STORED AS ORC;'
    } >mnt/shop/t/table.sql
    remount_fs "$SOURCE" mnt
    lists mnt/shop/t table.json
    json_is mnt/shop/t/table.json '.tableType, .partitionKeys[0].name, (.storageDescriptor | .location, .serdeInfo.serializationLibrary)' \
        'MANAGED_TABLE dt s3://lake/shop/t org.apache.hadoop.hive.ql.io.orc.OrcSerde'
}

@test "a statement never changes a table that exists" {
    mount_folder
    echo "CREATE EXTERNAL TABLE t (a INT) LOCATION 's3://lake/t'" >same.sql
    cp same.sql mnt/shop/t/table.sql
    cp mnt/shop/t/table.json before.json
    cp mnt/shop/t/table.sql shown.sql
    echo 'CREATE TABLE IF NOT EXISTS t (b INT)' >careful.sql
    for file in same shown careful; do cp $file.sql mnt/shop/t/table.sql; done
    echo 'CREATE TABLE t (b INT)' >other.sql
    fails_with EEXIST cp other.sql mnt/shop/t/table.sql
    assert_contains "$(last_error mnt)" table.json
    diff before.json mnt/shop/t/table.json
    diff shown.sql mnt/shop/t/table.sql
}

@test "a bad or cut statement fails the copy with its line, and creates nothing" {
    mount_folder
    printf 'CREATE TABLE t (\n  a strnig\n)\n' >bad.sql
    fails_with EINVAL cp bad.sql mnt/shop/t/table.sql
    assert_contains "$(last_error mnt)" 'line 2' "column 'a'"
    echo 'CREATE TABLE t (a INT' >cut.sql
    refute cp cut.sql mnt/shop/t/table.sql
    refute compgen -G "$SOURCE/tables/cfs*"
}

@test "Hive runs our statements, and we store its statements as it does" {
    mount_folder
    fresh_store thrift
    cat >awkward.sql <<'END'
CREATE EXTERNAL TABLE awkward (n STRING,
  `select` STRUCT<`from`:INT, b:ARRAY<VARCHAR(5)>> COMMENT 'a\073 \'b\' \\ \044{system:user.name}')
  SKEWED BY (n) ON ('x', 'y') LOCATION 's3a://warehouse/awkward' TBLPROPERTIES ('line' = 'a\nb');
END
    for format in SEQUENCEFILE ORC AVRO; do
        echo "CREATE EXTERNAL TABLE as_$format (a INT) STORED AS $format LOCATION 's3a://warehouse/$format';"
    done | cat "$TESTS/fixtures/warehouse.hive.sql" awkward.sql - | grep -v '^ALTER TABLE orders ADD COLUMNS' >all.sql
    services hive thrift <all.sql
    mount_fs "$SOURCE" hive

    tables=(customers orders clicks awkward as_sequencefile as_orc as_avro)
    for table in "${tables[@]}"; do
        mkdir "mnt/shop/$table"
        sed -n "/^CREATE EXTERNAL TABLE $table /I{:a;/;$/!{N;ba};p}" all.sql >"mnt/shop/$table/table.sql"
        same_definition {hive,mnt}/shop/"$table"
    done

    # A constraint's name is unique in a metastore.
    {
        echo 'CREATE DATABASE again;'
        echo 'USE again;'
        for table in "${tables[@]}" big_orders; do sed 's/CONSTRAINT `/&again_/' "hive/shop/$table/table.sql"; done
    } | services hive thrift
    remount_fs "$SOURCE" hive
    for table in "${tables[@]}"; do same_definition hive/{shop,again}/"$table"; done
    json_is hive/again/big_orders/table.json '.parameters.comment, .storageDescriptor.columns[].type' \
        'Over a hundred bigint decimal(12,2)'
}

@test "Spark runs the statements of the tables that it made" {
    cp -r "$ROOT/contrib/demo/aws-export" export
    sed -i "s|s3\\\\*://example-warehouse|file:$PWD/lake|g
            s/\"type\":\"dt\"/\"type\":\"string\"/; s/\"type\":\"hr\"/\"type\":\"int\"/; s/\"type\":\"day\"/\"type\":\"date\"/" export/*/part-*
    mount_fs export made ro
    fresh_store thrift
    {
        echo 'CREATE DATABASE sales;'
        echo 'USE sales;'
        cat made/sales/{orders,customers,visits,events,big_orders}/table.sql
    } | services spark thrift
    mount_fs "$SOURCE" hive
    filter='.partitionKeys, (.storageDescriptor | del(.location, .serdeInfo.parameters.path)), .viewExpandedText,
            (.parameters | with_entries(select(.key | test("^spark.sql.sources|^comment"))))'
    for table in orders customers visits events big_orders; do
        diff <(jq "$filter" "made/sales/$table/table.json") <(jq "$filter" "hive/sales/$table/table.json")
    done
}
