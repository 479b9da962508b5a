# shellcheck shell=bash
# Fills a metastore's database with a large catalog, in the server itself. Needs lib/common.

# generate_catalog SERVER SOURCE DATABASE TABLES PARTITIONS [COLUMNS [own]]
# Adds the Hive database DATABASE to SOURCE (schema 3.1 or 4.0) on SERVER (mariadb or postgres, with any
# label). Its tables t00000, t00001, ... have COLUMNS columns (default 20) and PARTITIONS partitions
# each, with the keys dt and hr and four parameters; with 0 they have no keys. `own` gives each
# partition a column list of its own. Behind a metastore, use: mariadb.hive "$(services database thrift)".
generate_catalog() {
    local server=$1 source=$2
    shift 2
    {
        if [[ $server == mariadb* ]]; then
            echo "SET sql_mode = 'ANSI', foreign_key_checks = 0;"
        else
            echo 'SET session_replication_role = replica;'
        fi
        catalog_sql "${server%%.*}" "$(first_free_id "$server" "$source")" "$@"
        [[ $server == mariadb* ]] || echo 'ANALYZE;'
    } | services sql "$server" "$source"
}

first_free_id() {
    local query='SELECT COALESCE(MAX("NEXT_VAL"), 0) + 1000 FROM "SEQUENCE_TABLE"'
    [[ $1 != mariadb* ]] || query=${query//\"/}
    services sql "$1" "$2" <<<"$query"
}

# numbers DIALECT COUNT ALIAS: a table whose column seq runs from 0 to COUNT - 1.
numbers() {
    if [[ $1 == mariadb ]]; then echo "seq_0_to_$(($2 - 1)) $3"; else echo "generate_series(0, $(($2 - 1))) $3 (seq)"; fi
}

# catalog_sql DIALECT FIRST_ID DATABASE TABLES PARTITIONS [COLUMNS [own]]
# An object and its descriptor and serde have one id: the tables come first, then the partitions.
catalog_sql() {
    local dialect=$1 id=$2 name=$3 tables=$4 each=$5 columns=${6:-20} own=${7-}
    local partitions=$((tables * each)) first=$((id + tables)) div=/ date="(DATE '2020-01-01' + n.seq % $each / 24)::text" class
    local objects=$((tables + partitions)) lists=$tables list="$id + n.seq / $each" model=org.apache.hadoop.hive.metastore.model
    [[ $dialect != mariadb ]] || div=DIV date="CAST(DATE '2020-01-01' + INTERVAL (n.seq % $each DIV 24) DAY AS CHAR)"
    list=${list/\//$div}
    [[ ! $own ]] || lists=$objects list="$first + n.seq"
    local formats="'org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat', 'org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat'"
    local descriptor='"SDS" ("SD_ID", "SERDE_ID", "CD_ID", "LOCATION", "INPUT_FORMAT", "OUTPUT_FORMAT", "IS_COMPRESSED", "IS_STOREDASSUBDIRECTORIES", "NUM_BUCKETS")'
    local hour="LPAD(CONCAT(n.seq % $each % 24), 2, '0')" root="s3://warehouse/$name.db"
    cat <<END
BEGIN;
INSERT INTO "CTLGS" ("CTLG_ID", "NAME", "LOCATION_URI") SELECT $id, 'hive', 's3://warehouse' FROM $(numbers "$dialect" 1 n)
    WHERE NOT EXISTS (SELECT 1 FROM "CTLGS" WHERE "NAME" = 'hive');
INSERT INTO "DBS" ("DB_ID", "NAME", "DB_LOCATION_URI", "OWNER_NAME", "OWNER_TYPE", "CTLG_NAME") VALUES ($id, '$name', '$root', 'etl', 'USER', 'hive');
INSERT INTO "CDS" SELECT $id + n.seq FROM $(numbers "$dialect" "$lists" n);
INSERT INTO "COLUMNS_V2" ("CD_ID", "COLUMN_NAME", "TYPE_NAME", "COMMENT", "INTEGER_IDX")
    SELECT $id + n.seq $div $columns, CONCAT('column_', LPAD(CONCAT(n.seq % $columns), 4, '0')), CASE n.seq % $columns % 3 WHEN 0 THEN 'bigint' WHEN 1 THEN 'string' ELSE 'double' END,
        CASE WHEN n.seq % $columns = 0 THEN CONCAT('list ', n.seq $div $columns) END, n.seq % $columns FROM $(numbers "$dialect" $((lists * columns)) n);
INSERT INTO "SERDES" ("SERDE_ID", "SLIB") SELECT $id + n.seq, 'org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe' FROM $(numbers "$dialect" $objects n);
INSERT INTO "SERDE_PARAMS" SELECT $id + n.seq, 'serialization.format', '1' FROM $(numbers "$dialect" $objects n);
INSERT INTO $descriptor SELECT $id + n.seq, $id + n.seq, $id + n.seq, CONCAT('$root/t', LPAD(CONCAT(n.seq), 5, '0')), $formats, FALSE, FALSE, -1
    FROM $(numbers "$dialect" "$tables" n);
INSERT INTO "TBLS" ("TBL_ID", "SD_ID", "DB_ID", "TBL_NAME", "TBL_TYPE", "OWNER", "OWNER_TYPE", "CREATE_TIME", "LAST_ACCESS_TIME", "RETENTION", "IS_REWRITE_ENABLED")
    SELECT $id + n.seq, $id + n.seq, $id, CONCAT('t', LPAD(CONCAT(n.seq), 5, '0')), 'EXTERNAL_TABLE', 'etl', 'USER', 1700000000, 0, 0, FALSE FROM $(numbers "$dialect" "$tables" n);
INSERT INTO "TABLE_PARAMS" SELECT $id + n.seq $div 2, CASE n.seq % 2 WHEN 0 THEN 'EXTERNAL' ELSE 'transient_lastDdlTime' END, CASE n.seq % 2 WHEN 0 THEN 'TRUE' ELSE '1700000000' END
    FROM $(numbers "$dialect" $((tables * 2)) n);
END
    ((each == 0)) || cat <<END
INSERT INTO "PARTITION_KEYS" ("TBL_ID", "PKEY_NAME", "PKEY_TYPE", "INTEGER_IDX") SELECT $id + n.seq $div 2, CASE n.seq % 2 WHEN 0 THEN 'dt' ELSE 'hr' END, 'string', n.seq % 2
    FROM $(numbers "$dialect" $((tables * 2)) n);
INSERT INTO $descriptor SELECT $first + n.seq, $first + n.seq, $list, CONCAT('$root/t', LPAD(CONCAT(n.seq $div $each), 5, '0'), '/dt=', $date, '/hr=', $hour), $formats, FALSE, FALSE, -1
    FROM $(numbers "$dialect" $partitions n);
INSERT INTO "PARTITIONS" ("PART_ID", "SD_ID", "TBL_ID", "PART_NAME", "CREATE_TIME", "LAST_ACCESS_TIME")
    SELECT $first + n.seq, $first + n.seq, $id + n.seq $div $each, CONCAT('dt=', $date, '/hr=', $hour), 1700000000 + n.seq, 0 FROM $(numbers "$dialect" $partitions n);
INSERT INTO "PARTITION_KEY_VALS" ("PART_ID", "PART_KEY_VAL", "INTEGER_IDX") SELECT $first + n.seq, CASE n.k WHEN 0 THEN $date ELSE $hour END, n.k
    FROM (SELECT m.seq $div 2 AS seq, m.seq % 2 AS k FROM $(numbers "$dialect" $((partitions * 2)) m)) n;
INSERT INTO "PARTITION_PARAMS" SELECT $first + n.seq $div 4, CASE n.seq % 4 WHEN 0 THEN 'numFiles' WHEN 1 THEN 'numRows' WHEN 2 THEN 'totalSize' ELSE 'transient_lastDdlTime' END,
    CONCAT(CASE n.seq % 4 WHEN 0 THEN 1 + n.seq % 37 WHEN 3 THEN 1700000000 + n.seq $div 4 ELSE n.seq * 7 END) FROM $(numbers "$dialect" $((partitions * 4)) n);
END
    for class in MCatalog MDatabase MTable MPartition MStorageDescriptor MSerDeInfo MColumnDescriptor; do
        echo "DELETE FROM \"SEQUENCE_TABLE\" WHERE \"SEQUENCE_NAME\" = '$model.$class';"
        echo "INSERT INTO \"SEQUENCE_TABLE\" VALUES ('$model.$class', $((id + objects)));"
    done
    echo 'COMMIT;'
}
