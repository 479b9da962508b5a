# shellcheck shell=bash
# For tests of a running metastore. Needs lib/common.

# hive_client SERVER [KEY=VALUE...] <COMMANDS: Hive's own Java client; see tests/clients/MetastoreClient.java.
hive_client() {
    local jars classes
    need_java
    jars=$(services classpath "$1") && classes=$(java_classes "$jars" "$TESTS/clients/MetastoreClient.java") || return
    java "${JAVA_FLAGS[@]}" -cp "$classes:$jars" -Dlog4j.configurationFile="$(services dir "$1")/conf/log4j2.properties" \
        MetastoreClient "hive.metastore.uris=$(services source "$1")" "${@:2}" 2>"$HARNESS/hive-client.log"
}

# partition_lines TABLE_JSON FIRST COUNT: prints the partitions that the client's command `write` adds.
partition_lines() {
    jq -r --argjson first "$2" --argjson count "$3" '.storageDescriptor | .location as $root |
        (del(.location) | tojson[1:]) as $layout | range($first; $first + $count) |
        [(1577836800 + (. / 24 | floor) * 86400 | strftime("%Y-%m-%d")), ("0\(. % 24)" | .[-2:])] as [$day, $hour] |
        {values: [$day, $hour], creationTime: "2023-11-14T22:13:20Z",
         parameters: {numFiles: "1", numRows: "7", totalSize: "4096", transient_lastDdlTime: "1700000000"},
         storageDescriptor: {location: "\($root)/dt=\($day)/hr=\($hour)"}} | "\(tojson[:-2]),\($layout)}"' "$1"
}
