#!/usr/bin/env bats
# A repeated copy writes only what has changed, out of the store and into it.

load ../lib/conformance

OLD=s3://lake-a/orders/dt=2024-01-02/hr=0
NEW=s3://lake-b/orders/dt=2024-01-02/hr=0

# follows_change COMMAND...: copies the store to another mount, changes a location behind the mount's
# back without changing its length, and copies again.
follows_change() {
    fill ttl=0
    second_mount
    "$@" mnt/sales other/
    local before
    before=$(writes other)
    "$@" mnt/sales other/
    assert_equal "$(writes other)" "$before"
    store_replace "$OLD" "$NEW"
    "$@" mnt/sales other/
    assert_equal "$(writes other)" $((before + 1))
    grep -qF "$NEW" other/sales/orders/partitions.jsonl
    diff -r mnt/sales other/sales
}

# bats test_tags=core
@test "rsync -a writes exactly the record that changed behind the mount's back" {
    follows_change rsync -a
}

@test "rsync -au writes exactly the record that changed behind the mount's back" {
    follows_change rsync -au
}

@test "cp -ru writes exactly the record that changed behind the mount's back" {
    follows_change cp -ru
}

# bats test_tags=core
@test "a second rsync -a sends nothing and writes nothing, also on new mounts" {
    second_mount
    cp -r src/sales other/
    rsync -a other/sales mnt/
    assert_equal "$(rsync -ai other/sales mnt/ | grep '^>')" ''
    remount
    remount_fs other.store other
    assert_equal "$(rsync -ai other/sales mnt/ | grep '^>')" ''
    intact
}

@test "rsync -a puts back a location that was changed in the target" {
    rsync -a src/sales mnt/
    store_replace "$OLD" "$NEW"
    remount
    rsync -a src/sales mnt/
    assert_equal "$(writes mnt)" 1
    store_has "partition sales.orders 2024-01-02 $OLD"
}

drop_from_source() {
    rm -r src/sales/{customers,functions.jsonl}
    sed -i 2d src/sales/orders/partitions.jsonl
}

# bats test_tags=core
@test "rsync --delete mirrors drops with allow_delete and replace" {
    cp -r src/sales mnt/gone
    fill allow_delete,replace
    drop_from_source
    rsync -a --delete --exclude=/default src/ mnt/
    stored sales
    store_counts ' gone|customers|shout|hr=1' 0
}

@test "rsync --delete deletes nothing by default, and says so" {
    fill
    drop_from_source
    refute rsync -a --delete src/sales mnt/
    assert_equal "$(writes mnt)" 0
    remount
    diff -r "$FIXTURES/sales" mnt/sales
}
