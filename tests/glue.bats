#!/usr/bin/env bats
# What Glue holds after a copy, and what of Glue's shows in the tree.

load lib/glue

ORDERS='"DatabaseName": "sales", "TableName": "orders"'

# bats test_tags=smoke
@test "boto3 sees tables, partitions, functions, statistics and indexes in Glue's own fields" {
    mount_fs "$SOURCE" mnt
    cp -r "$FIXTURES"/{sales,details} mnt/
    with_boto3 <<'END'
import datetime
assert glue.get_database(Name="sales")["Database"]["Description"] == "Orders and customers"
table = glue.get_table(DatabaseName="sales", Name="orders")["Table"]
assert table["Owner"] == "etl" and table["TableType"] == "EXTERNAL_TABLE"
assert table["PartitionKeys"] == [{"Name": "dt", "Type": "string"}, {"Name": "hr", "Type": "int"}]
assert table["StorageDescriptor"]["Columns"][0] == {"Name": "id", "Type": "bigint", "Comment": "order id"}
assert glue.get_table(DatabaseName="sales", Name="customers")["Table"]["PartitionKeys"] == []

found = glue.get_partitions(DatabaseName="sales", TableName="orders", Expression="hr = 1")["Partitions"]
assert [each["Values"] for each in found] == [["2024-01-01", "1"]]
assert found[0]["StorageDescriptor"]["Location"] == "s3://lake-a/orders/dt=2024-01-01/hr=1"
assert found[0]["StorageDescriptor"]["SerdeInfo"] == table["StorageDescriptor"]["SerdeInfo"]

function = glue.get_user_defined_function(DatabaseName="details", FunctionName="packed")["UserDefinedFunction"]
assert (function["OwnerName"], function["OwnerType"]) == ("analysts", "ROLE")
assert function["ResourceUris"][0] == {"ResourceType": "JAR", "Uri": "s3://tools/b.jar"}

balance, born, name = (each["StatisticsData"] for each in glue.get_column_statistics_for_table(
    DatabaseName="details", TableName="people", ColumnNames=["balance", "born", "name"])["ColumnStatisticsList"])
assert balance["DecimalColumnStatisticsData"]["MinimumValue"] == {"UnscaledValue": b"\xf1", "Scale": 1}
assert born["DateColumnStatisticsData"]["MaximumValue"] == datetime.datetime(2024, 1, 1, tzinfo=datetime.UTC)
assert name["StringColumnStatisticsData"]["AverageLength"] == 4.5

index, = glue.get_partition_indexes(DatabaseName="details", TableName="from_glue")["PartitionIndexDescriptorList"]
assert (index["IndexName"], index["Keys"]) == ("by_year", [{"Name": "year", "Type": "string"}])
END
    remount_fs "$SOURCE" mnt
    diff -r "$FIXTURES/details" mnt/details
}

@test "a Hive comment is the description in Glue, and is still only a comment in the tree" {
    orders_with 1
    mount_fs "$SOURCE" mnt
    cp -r src/sales mnt/
    change mnt/sales/orders/table.json '.parameters.comment = "All orders"'
    glue_says GetTable '{"DatabaseName": "sales", "Name": "orders"}' '.Table | .Description, .Parameters.comment' \
        'All orders All orders'
    remount_fs "$SOURCE" mnt
    json_is mnt/sales/orders/table.json '.description, .parameters.comment' 'null All orders'
}

@test "statistics that Glue has no place for are carried, and removed ones are deleted" {
    mkdir src
    cp -r "$FIXTURES/details" src/
    mount_fs "$SOURCE" mnt
    cp -r src/details mnt/
    local file=mnt/details/people/table.json
    change $file '.columnStatistics |= [(.[] | select(.column == "id") | .numDistinct = -1 | .bitVectors = "SExM"),
        {column: "seen", type: "timestamp", kind: "timestamp", longHigh: 5}]'
    glue_says GetColumnStatisticsForTable \
        '{"DatabaseName": "details", "TableName": "people", "ColumnNames": ["id", "name", "seen"]}' \
        '.ColumnStatisticsList[] | .ColumnName, .StatisticsData[]?.NumberOfDistinctValues?' 'id 0'
    remount_fs "$SOURCE" mnt
    json_is $file '.columnStatistics[] | .column, .numDistinct, .bitVectors' 'id -1 SExM seen null null'
}

@test "statistics of a wide table go in batches that Glue takes" {
    mount_fs "$SOURCE" mnt
    mkdir -p mnt/wide/t
    jq -n '[range(130) | "c\(.)"] | {storageDescriptor: {columns: map({name: ., type: "int"})},
        columnStatistics: map({column: ., type: "int", kind: "long", numNulls: 1})}' >wide.json
    gate fail_item=c7:InternalServiceException:1
    cp wide.json mnt/wide/t/table.json
    called UpdateColumnStatisticsForTable 7
    remount_fs "$SOURCE" mnt
    json_is mnt/wide/t/table.json '.columnStatistics | length' 130
}

@test "partition statistics are written, changed and read only when asked for" {
    orders_with 3
    local file=mnt/sales/orders/partitions.jsonl
    local ask="{$ORDERS, \"PartitionValues\": [\"2024-01-01\", \"2\"], \"ColumnNames\": [\"id\", \"total\"]}"
    change src/sales/orders/partitions.jsonl '.columnStatistics = [{column: "id", type: "bigint", kind: "long", longHigh: 9}]'
    mount_fs "$SOURCE" mnt with=partition_statistics
    cp -r src/sales mnt/
    glue_says GetColumnStatisticsForPartition "$ask" '.ColumnStatisticsList[].StatisticsData[]?.MaximumValue?' 9
    copied sales with=partition_statistics
    change $file '.columnStatistics = [{column: "total", type: "decimal(12,2)", kind: "decimal", numNulls: 1}]'
    glue_says GetColumnStatisticsForPartition "$ask" '.ColumnStatisticsList[].ColumnName' total
    remount_fs "$SOURCE" mnt
    services forget glue
    json_is $file .columnStatistics 'null null null'
    called GetColumnStatisticsForPartition 0
}

@test "partition indexes change one at a time, and one that Glue cannot build is carried" {
    orders_with 1
    mount_fs "$SOURCE" mnt
    cp -r src/sales mnt/
    local file=mnt/sales/orders/table.json
    change $file '.partitionIndexes = [{name: "a", keys: ["dt"]}, {name: "b", keys: ["hr"]}]'
    change $file '.partitionIndexes = [{name: "a", keys: ["hr", "dt"]}, {name: "c", keys: ["nothing"]}]'
    glue_says GetPartitionIndexes "{$ORDERS}" '.PartitionIndexDescriptorList[] | .IndexName, .Keys[].Name' 'a hr dt'
    remount_fs "$SOURCE" mnt
    json_is $file '.partitionIndexes[].name' 'a c'
}

@test "a resource link is copied as a link, and removing it leaves its target alone" {
    orders_with 2
    mount_fs "$SOURCE" mnt allow_delete,ttl=0
    cp -r src/sales mnt/
    services call glue CreateDatabase '{"DatabaseInput": {"Name": "linked", "TargetDatabase": {"DatabaseName": "sales"}}}'
    services call glue CreateTable \
        '{"DatabaseName": "sales", "TableInput": {"Name": "alias", "TargetTable": {"DatabaseName": "sales", "Name": "orders"}}}'
    lists mnt/linked database.json
    lists mnt/sales/alias table.json
    json_is mnt/sales/alias/table.json . '{"targetTable":{"databaseName":"sales","name":"orders"}}'
    mount_fs glue://210987654321 other
    cp -r mnt/. other/
    diff -r mnt other
    glue_says GetDatabase '{"CatalogId": "210987654321", "Name": "linked"}' .Database.TargetDatabase.DatabaseName sales
    sent CreateTable '.CatalogId' 210987654321
    refute cp src/sales/database.json mnt/linked/
    assert_contains "$(last_error mnt)" 'resource link'
    rm -r mnt/linked mnt/sales/alias
    copied sales
}

@test "a copy over a database keeps its Lake Formation permissions" {
    local permissions
    orders_with 1
    mount_fs "$SOURCE" mnt ttl=0
    for permissions in '[]' '[{"Permissions":["SELECT"],"Principal":{"DataLakePrincipalIdentifier":"analysts"}}]'; do
        services call glue CreateDatabase "{\"DatabaseInput\": {\"Name\": \"sales\", \"CreateTableDefaultPermissions\": $permissions}}"
        cp -r src/sales mnt/
        glue_says GetDatabase '{"Name": "sales"}' .Database.CreateTableDefaultPermissions "$permissions"
        copied sales ttl=0
        services call glue DeleteDatabase '{"Name": "sales"}'
    done
}

@test "each account and region is a catalog of its own" {
    orders_with 2
    mount_fs glue://210987654321 mnt
    mount_fs glue:// own
    mount_fs glue://210987654321 west region=eu-west-1
    cp -r src/sales mnt/
    sent BatchCreatePartition .CatalogId 210987654321
    lists own
    lists west
    SOURCE=glue://210987654321 copied sales
}

@test "an update names the version that it read, and archives it only on request" {
    orders_with 1
    mount_fs "$SOURCE" mnt
    cp -r src/sales mnt/
    change mnt/sales/orders/table.json '.owner = "first"'
    sent UpdateTable '[.VersionId, .SkipArchive]' '["1",true]'
    remount_fs "$SOURCE" mnt archive
    change mnt/sales/orders/table.json '.owner = "second"'
    glue_says GetTableVersions "{$ORDERS}" '.TableVersions[].Table.Owner' 'first second'
}

@test "a change that comes between our read and our update is not overwritten" {
    orders_with 1
    mount_fs "$SOURCE" mnt
    cp -r src/sales mnt/
    # Ours is throttled, and so is repeated, until the other writer is done.
    gate fail_item=ours:ThrottlingException
    sed -i 's/"etl"/"ours"/' mnt/sales/orders/table.json 2>sed.out 3>&- &
    local writer=$!
    eventually sent UpdateTable .TableInput.Owner ours
    services call glue UpdateTable '{"DatabaseName": "sales", "TableInput": {"Name": "orders", "Owner": "theirs"}}'
    gate fail_item=
    refute wait "$writer"
    assert_contains "$(<sed.out)" 'Stale file handle'
    glue_says GetTable '{"DatabaseName": "sales", "Name": "orders"}' .Table.Owner theirs
}

@test "what Glue would refuse is refused before any call, with the field" {
    orders_with 1
    mount_fs "$SOURCE" mnt
    cp -r src/sales mnt/
    services forget glue
    fails_with EINVAL mkdir mnt/Sales
    refute change mnt/sales/orders/table.json '.storageDescriptor.inputFormat = "x" * 129'
    assert_contains "$(last_error mnt)" inputFormat 128
    fails_with ENOENT ls "mnt/sales/$(printf 'a\001b')" mnt/sales/ORDERS
    called CreateDatabase 0
    called UpdateTable 0
}

@test "a missing right for statistics names the way round it" {
    orders_with 1
    mount_fs "$SOURCE" mnt
    cp -r src/sales mnt/
    gate fail=GetColumnStatisticsForTable:AccessDeniedException
    remount_fs "$SOURCE" mnt
    refute cat mnt/sales/orders/table.json
    assert_contains "$(last_error mnt)" AccessDeniedException without=statistics
    services forget glue
    copied sales without=statistics:indexes:functions
    called GetPartitionIndexes 0
    called GetUserDefinedFunctions 0
}

@test "a table with text that is not Unicode fails alone" {
    mkdir src
    cp -r "$FIXTURES/details" src/
    mount_fs "$SOURCE" mnt
    cp -r src/details mnt/
    services call glue CreateTable '{"DatabaseName": "details", "TableInput": {"Name": "half", "Parameters": {"a": "\ud83d"}}}'
    remount_fs "$SOURCE" mnt
    refute cp -r mnt/details out
    assert_contains "$(last_error mnt)" surrogate
    diff -r -x half src/details out
}

@test "a bad source or option fails the mount with the remedy" {
    refused_mount glue://eu-west-1 '' '12 digits' region=
    refused_mount glue:// region=eu.example 'no AWS region'
    refused_mount glue:// endpoint=localhost 'https://host'
    refused_mount glue:// without=everything statistics
    refused_mount glue:// ro,snapshot 'no snapshots'
    AWS_REGION='' AWS_DEFAULT_REGION='' refused_mount glue:// '' 'no AWS region is set'
}
