#!/usr/bin/env bats
# Spark gets the same answers after a migration. It is slow to start, so one test runs it twice.

load lib/common

# spark SERVER <SQL: Spark with Delta and Iceberg.
spark() {
    need_jars lakehouse 'io.delta:delta-'{spark_2.12,storage}':3.2.1!' 'org.apache.iceberg:iceberg-spark-runtime-3.5_2.12:1.6.1!'
    services spark "$1" "spark.driver.extraClassPath=$CACHE/jars/lakehouse/*" \
        spark.sql.extensions=io.delta.sql.DeltaSparkSessionExtension spark.databricks.delta.snapshotPartitions=1 \
        spark.sql.catalog.spark_catalog=org.apache.spark.sql.delta.catalog.DeltaCatalog \
        spark.sql.catalog.iceberg=org.apache.iceberg.spark.SparkCatalog spark.sql.catalog.iceberg.type=hive \
        spark.hadoop.iceberg.engine.hive.lock-enabled=false
}

# Prints SQL that makes tables again from their table.sql, in the database `rebuilt`, and reads them.
rebuild() {
    local table
    printf '%s rebuilt;\n' 'CREATE DATABASE' USE
    for table in orders customers tagged visits events; do cat "ddl/rebuilt/$table/table.sql"; done
    printf 'MSCK REPAIR TABLE %s;\n' orders events
    for table in lake rebuilt; do
        echo "-- > $table.rows"
        printf "SELECT * FROM $table.%s ORDER BY 1;\n" orders customers tagged visits events
    done
}

@test "Spark's results are the same after Hive 2.3, Glue, S3 and Hive 3.1, and it runs table.sql" {
    local store previous=''
    for store in thrift2 glue s3 thrift; do
        fresh_store "$store"
        mount_fs "$SOURCE" "$store"
    done
    cat "$TESTS"/fixtures/lake.{spark,queries}.sql | spark thrift2 >before
    assert_contains "$(<before)" $'slashes\t3' $'tags\t2' $'bucket\tp5' $'delta\t1.5' $'iceberg\t3' $'pruned\t1' \
        $'1\ta|b' 'INTO 4 BUCKETS' $'distinct_count\t8'
    echo garbage >"$(services dir thrift2)/warehouse/lake.db/pruned/part=2/part-garbage.parquet"

    for store in thrift2 glue s3 thrift; do
        [[ -z $previous ]] || cp -r "$previous/lake" "$store/"
        diff -r thrift2/lake "$store/lake"
        previous=$store
    done
    mkdir export
    mount_fs export ddl
    cp -r thrift/lake ddl/rebuilt
    # As in Spark's own SHOW CREATE TABLE, a datasource table's statement has a location only if it is external.
    refute grep LOCATION ddl/rebuilt/{visits,events}/table.sql
    sed -i s/MANAGED_TABLE/EXTERNAL_TABLE/ ddl/rebuilt/{visits,events}/table.json

    run -1 spark thrift < <(echo '-- > after' && cat "$TESTS/fixtures/lake.queries.sql" && rebuild &&
        echo 'SELECT sum(id) FROM lake.pruned;')
    assert_contains "$output" part-garbage.parquet
    # SHOW CREATE TABLE also shows the parameter that carries the creation time.
    sed "/^TBLPROPERTIES (\$/ { N; /'catalogfs.original' = .*)\$/d }" after | diff before -
    test -s lake.rows
    diff lake.rows rebuilt.rows
}
