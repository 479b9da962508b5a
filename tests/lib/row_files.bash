# shellcheck shell=bash
# Helpers for tests of tables that are files.

# file_table DIR FORMAT LOCATION COLUMNS [FILTER]: creates a managed table of text, csv, json, openx, avro or
# bson files. FILTER edits its record with jq, in which serde(KEY; VALUE) sets a property of the serde.
file_table() {
    local hive=org.apache.hadoop.hive input=org.apache.hadoop.mapred.TextInputFormat serde
    case $2 in
    text) serde=$hive.serde2.lazy.LazySimpleSerDe ;;
    csv) serde=$hive.serde2.OpenCSVSerde ;;
    json) serde=org.apache.hive.hcatalog.data.JsonSerDe ;;
    openx) serde=org.openx.data.jsonserde.JsonSerDe ;;
    avro) serde=$hive.serde2.avro.AvroSerDe input=$hive.ql.io.avro.AvroContainerInputFormat ;;
    bson) serde=com.mongodb.hadoop.hive.BSONSerDe input=com.mongodb.hadoop.mapred.BSONFileInputFormat ;;
    esac
    mkdir -p "$1"
    jq -n --arg serde "$serde" --arg input "$input" --arg location "$3" --argjson columns "$4" '
        def serde(key; value): .storageDescriptor.serdeInfo.parameters[key] = value;
        {tableType: "MANAGED_TABLE", storageDescriptor: {columns: $columns, location: $location, inputFormat: $input,
            serdeInfo: {serializationLibrary: $serde}}} | '"${5:-.}" | put "$1/table.json"
}
