#!/usr/bin/env bats
# A copy must mean the same at the target.

load ../lib/conformance

# bats test_tags=core
@test "an external table stays external, and gains no purge flag" {
    # Glue does not ask for this parameter, and Hive takes a table without it for a managed one.
    edit src/sales/customers/table.json 'del(.parameters.EXTERNAL)'
    cp -r src/sales mnt/
    stored sales
    store_counts '^table sales\.[a-z]+ EXTERNAL_TABLE ' 2
    store_counts '^parameter [a-z.]+ (external\.table\.purge|TRANSLATED_TO_EXTERNAL) ' 0
    case $STORE in
    folder | s3 | glue) ;;
    *) store_has 'parameter sales.customers EXTERNAL TRUE' ;;
    esac
}

# bats test_tags=live,core
@test "a collection delimiter is stored under the key that the target's Hive reads" {
    local key=collection.delim spelling
    [[ $STORE != thrift2 ]] || key=colelction.delim
    for spelling in colelction collection; do
        cp -r src/sales/customers "src/sales/$spelling"
        edit "src/sales/$spelling/table.json" ".storageDescriptor.serdeInfo.parameters |= {\"$spelling.delim\": \";\"} + ."
    done
    cp -r src/sales mnt/
    stored sales
    if [[ $STORE == glue ]]; then
        # Engines of every age read Glue, so it keeps at least what it was given.
        store_has 'serde sales.colelction colelction.delim ;' 'serde sales.collection collection.delim ;'
    else
        store_has "serde sales.colelction $key ;" "serde sales.collection $key ;"
    fi
}

# bats test_tags=core
@test "Delta, Iceberg and Trino records keep, in plain fields, what their engines read" {
    cp -r "$FIXTURES/engines" src/
    cp -r src/engines mnt/
    stored engines
    store_has 'parameter engines.delta spark.sql.sources.provider delta' 'serde engines.delta path s3://lake-a/delta' \
        'parameter engines.delta spark.sql.sources.schema {"type":"struct","fields":[]}' \
        'table engines.iceberg EXTERNAL_TABLE s3://lake-a/iceberg' 'parameter engines.iceberg table_type ICEBERG' \
        'parameter engines.iceberg metadata_location s3://lake-a/iceberg/metadata/00002-bbbb.metadata.json' \
        'table engines.trino_view VIRTUAL_VIEW' 'parameter engines.trino_view presto_view true' \
        'parameter engines.trino_view comment Presto View' \
        "view engines.trino_view $(jq -r .viewOriginalText src/engines/trino_view/table.json)"
}

add_acid_table() {
    cp -r src/sales/orders src/sales/acid
    edit src/sales/acid/table.json '.tableType = "MANAGED_TABLE" | .parameters |= {transactional: "true"} + del(.EXTERNAL)'
}

# bats test_tags=live,core
@test "an ACID table is refused with the reason, and the rest of the copy goes on" {
    add_acid_table
    refute cp -r src/sales mnt/
    assert_contains "$(<mnt/.catalogfs/errors.jsonl)" sales/acid ACID
    store_counts ' sales\.acid' 0
    remount
    diff -r -x acid src/sales mnt/sales
}

# bats test_tags=staging
@test "an export holds an ACID table's record" {
    add_acid_table
    cp -r src/sales mnt/
    stored sales
}

# bats test_tags=live,core
@test "an Iceberg pointer moves forward, and is refused the way back" {
    cp -r "$FIXTURES/engines" src/
    cp -r src/engines mnt/
    sed -i 's/00002-bbbb/00007-cccc/; s/00001-aaaa/00006-dddd/' {src,mnt}/engines/iceberg/table.json
    cp -r "$FIXTURES/engines" stale
    sed -i s/lake-a/lake-b/ {stale,src/engines}/delta/table.json
    refute cp -r stale/. mnt/engines
    assert_contains "$(last_error mnt)" Iceberg
    stored engines
}
