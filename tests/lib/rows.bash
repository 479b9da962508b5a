# shellcheck shell=bash
# Helpers for tests of rows.

# mongo CODE [ARG...]: runs Python with pymongo's `client`, connected to the server $MONGO.
mongo() { services python "${MONGO:-mongodb}" "$@"; }

# columns NAME:TYPE...: prints a record's list of columns.
columns() { jq -cn '$ARGS.positional | map(capture("(?<name>[^:]+):(?<type>.*)"))' --args "$@"; }

# mongo_table DIR COLLECTION MAPPING COLUMNS [FILTER]: creates a table whose rows are in MongoDB at
# $MONGO_URI. FILTER edits its record with jq.
mongo_table() {
    mkdir -p "$1"
    jq -n --arg uri "$MONGO_URI/$2" --arg mapping "$3" --argjson columns "$4" '{
        tableType: "EXTERNAL_TABLE",
        storageDescriptor: {columns: $columns, serdeInfo: {
            serializationLibrary: "com.mongodb.hadoop.hive.BSONSerDe", parameters: {"mongo.columns.mapping": $mapping}}},
        parameters: {storage_handler: "com.mongodb.hadoop.hive.MongoStorageHandler", "mongo.uri": $uri}
    } | '"${5:-.}" | put "$1/table.json"
}

# put FILE, add FILE: `>` and `>>` from standard input, with an exit status that tells whether it was stored.
put() { dd of="$1" bs=128K status=none; }
add() { dd of="$1" bs=128K status=none oflag=append conv=notrunc; }
