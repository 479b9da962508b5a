#!/usr/bin/env bats
# Paging, batches, throttling and faults of Glue's API.

load lib/glue

PARTITIONS=mnt/sales/orders/partitions.jsonl

@test "short and empty pages lose nothing" {
    mkdir src
    cp -r "$FIXTURES/details" src/
    mount_fs "$SOURCE" mnt
    cp -r src/details mnt/
    mkdir mnt/{a,b}
    gate page=1
    copied details
    lists mnt a b details
}

# bats test_tags=smoke
@test "a small table is read in one call, and a large one in ten segments" {
    orders_with 250
    mount_fs "$SOURCE" mnt
    cp -r src/sales mnt/
    called BatchCreatePartition 3
    remount_fs "$SOURCE" mnt
    services forget glue
    cmp src/sales/orders/partitions.jsonl $PARTITIONS
    called GetPartitions 1
    gate page=20
    copied sales
    sent GetPartitions .Segment.TotalSegments 10
}

@test "partitions are updated by the hundred and dropped by 25" {
    orders_with 180
    mount_fs "$SOURCE" mnt replace
    cp -r src/sales mnt/
    head -n 120 $PARTITIONS | sed s/lake-a/lake-b/ >src/sales/orders/partitions.jsonl
    cp src/sales/orders/partitions.jsonl $PARTITIONS
    called BatchUpdatePartition 2
    called BatchDeletePartition 3
    copied sales
}

@test "looking at one partition, or under one key, does not read the whole table" {
    mount_fs "$SOURCE" mnt
    cp -r "$FIXTURES/sales" mnt/
    remount_fs "$SOURCE" mnt
    lists mnt/sales/orders/partitions/dt=2024-01-01 hr=0 hr=1
    sent GetPartitions .Expression "dt = '2024-01-01'"
    json_is mnt/sales/orders/partitions/dt=2024-01-02/hr=0/partition.json '.values[0]' 2024-01-02
    fails_with ENOENT ls "mnt/sales/orders/partitions/dt=x%27 OR %27a%27 %3D %27a"
    sent GetPartitions .Expression null
}

@test "an item that Glue refuses fails the copy by name; the others are stored, and nothing is dropped" {
    orders_with 150
    mount_fs "$SOURCE" mnt replace
    mkdir -p mnt/sales/orders
    cp src/sales/orders/table.json mnt/sales/orders/
    echo '{"values": ["old", "0"]}' >$PARTITIONS
    gate fail_item=2024-01-01/007
    refute cp -r src/sales mnt/
    assert_contains "$(last_error mnt)" '["2024-01-01","007"]' InvalidInputException
    assert_equal "$(wc -l <$PARTITIONS)" 150
    grep -q '"old"' $PARTITIONS
    gate fail_item=
    cp -r src/sales mnt/
    copied sales
}

@test "an item that fails for a passing reason is sent again, alone" {
    orders_with 30
    mount_fs "$SOURCE" mnt
    gate fail_item=2024-01-01/07:InternalServiceException:2
    cp -r src/sales mnt/
    called BatchCreatePartition 3
    sent BatchCreatePartition '[.PartitionInputList[].Values]' '[["2024-01-01","07"]]'
    copied sales
}

@test "a write whose answer is lost still succeeds" {
    orders_with 3
    mount_fs "$SOURCE" mnt allow_delete
    gate lose=CreateDatabase::1
    mkdir -p mnt/sales/orders
    gate lose=CreateTable::1
    cp src/sales/orders/table.json mnt/sales/orders/
    gate lose=BatchCreatePartition::1
    cp -r src/sales mnt/
    copied sales allow_delete
    gate lose=UpdateTable::1
    change mnt/sales/orders/table.json '.owner = "other"'
    gate lose=DeleteTable::1
    rm -r mnt/sales/orders
    for call in CreateDatabase CreateTable BatchCreatePartition UpdateTable DeleteTable; do called $call 2; done
    lists mnt/sales database.json
}

@test "a copy finishes while 30% of the calls are throttled" {
    orders_with 1000
    gate throttle=0.3
    mount_fs "$SOURCE" mnt
    cp -r src/sales mnt/
    called BatchCreatePartition 10
    copied sales
    (($(services calls glue .throttled) > 5))
}

@test "faults that pass are ridden out, and lasting ones give their errno and cause" {
    mount_fs "$SOURCE" mnt timeout=1
    gate fail=CreateDatabase:InternalServiceException:2
    mkdir mnt/a
    gate fail=CreateDatabase:ConcurrentModificationException:2
    mkdir mnt/b
    gate fail=CreateDatabase:ResourceNumberLimitExceededException
    fails_with EDQUOT mkdir mnt/c
    gate fail=CreateDatabase:AccessDeniedException
    fails_with EACCES mkdir mnt/c
    assert_contains "$(last_error mnt)" CreateDatabase AccessDeniedException
    gate fail=CreateDatabase:ThrottlingException
    fails_with ETIMEDOUT mkdir mnt/c
    assert_contains "$(last_error mnt)" max_requests
    lists mnt a b
}
