#!/usr/bin/env bats
# Writes take what people have at hand, and reads give one spelling.

load ../lib/conformance

# Prints records as the AWS command line does.
glue_case() {
    jq 'def up: if type == "array" then map(up) elif type == "object" then
            with_entries(if .key == "parameters" then . else .value |= up end | .key |= (.[:1] | ascii_upcase) + .[1:])
        else . end; up' "$@"
}

@test "staging lines are taken with their envelope, whatever names it holds" {
    mkdir -p "$ORDERS"
    jq -c '{type: "database", item: (. + {name: "was"})}' src/sales/database.json >mnt/sales/database.json
    jq -c '{type: "table", database: "was", item: (. + {name: "once"})}' src/sales/orders/table.json >"$TABLE"
    jq -c '{type: "partition", database: "was", table: "once", item: (. + {namespaceName: "was", tableName: "once"})}' \
        src/sales/orders/partitions.jsonl >"$PARTITIONS"
    stored sales/orders
    diff src/sales/database.json mnt/sales/database.json
}

# bats test_tags=mount
@test "the output of aws glue get-table and get-partitions is taken, indented or on one line" {
    local copy style
    glue_case src/sales/orders/table.json | jq '{Table: (. + {Name: "orders", DatabaseName: "sales", VersionId: "4",
        CatalogId: "123456789012", CreateTime: "2023-11-14T23:13:20+01:00", IsRegisteredWithLakeFormation: false})}' >table
    glue_case src/sales/orders/partitions.jsonl |
        jq -s '{Partitions: map(. + {DatabaseName: "sales", TableName: "orders", CreationTime: 1700000000.0})}' >partitions
    for style in --indent=4 --compact-output; do
        copy=mnt/sales/t${style//[^a-z]/}
        mkdir -p "$copy"
        # shellcheck disable=SC2086 # The option and its argument.
        jq ${style/=/ } . table >"$copy/table.json" && jq ${style/=/ } . partitions >"$copy/partitions.jsonl"
        diff -r src/sales/orders "$copy"
    done
}

# bats test_tags=core
@test "a partition that gives only its values inherits the rest from its table" {
    fill
    echo '{"values": ["2024-02-01", "5"]}' >>"$PARTITIONS"
    remount
    tail -n 1 "$PARTITIONS" >added
    assert_equal "$(jq -c .storageDescriptor added)" "$(partition 2024-02-01 5 | jq -c .storageDescriptor)"
    store_has 'partition sales.orders 2024-02-01 s3://lake-a/orders/dt=2024-02-01/hr=5'
    echo '{"values": ["2024-02-01", "5"]}' >>"$PARTITIONS"
    assert_equal "$(writes mnt)" 0
}

@test "field order, map order, line order and spellings of empty make no difference" {
    local backwards='walk(if type == "object" then to_entries | reverse | from_entries else . end)'
    cp -r src/sales odd
    edit odd/orders/table.json ". + {retention: 0, viewOriginalText: null, lastAccessTime: \"1970-01-01T00:00:00Z\"}
        | .storageDescriptor += {compressed: false, bucketColumns: [], parameters: {}, skewedInfo: {skewedColumnNames: []}}
        | .createTime = \"2023-11-14T17:13:20-05:00\" | $backwards"
    jq -c "$backwards" src/sales/orders/partitions.jsonl | tac >odd/orders/partitions.jsonl
    cp -r odd mnt/sales
    stored sales
    cp -r odd/. mnt/sales
    assert_equal "$(writes mnt)" 0
}

# bats test_tags=mount
@test "a byte order mark, CRLF, blank lines and a missing last newline make no difference" {
    local file
    cp -r src/sales saved
    for file in saved/*.json* saved/*/*.json*; do
        sed -i '1 s/^/\xef\xbb\xbf/; $! s/$/\r\n\r/' "$file"
        truncate -s -1 "$file"
    done
    cp -r saved mnt/sales
    stored sales
}

# bats test_tags=core
@test "functions.jsonl adds and updates, and drops only with replace" {
    fill
    echo '{"name": "whisper", "className": "com.example.Whisper"}' >mnt/sales/functions.jsonl
    sed -i s/example.Shout/example.Yell/ mnt/sales/functions.jsonl
    assert_equal "$(writes mnt)" 2
    store_has 'function sales.shout com.example.Yell' 'function sales.whisper com.example.Whisper'
    remount replace
    cp src/sales/functions.jsonl mnt/sales/
    stored sales
}
