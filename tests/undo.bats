#!/usr/bin/env bats
# What mounts and syncs save, and catalogfs undo.

load lib/sync

ORDERS=sales/orders/partitions.jsonl

runs() { catalogfs undo --json | jq -r .run; }

# session COMMAND...: one run of a mount of $FROM on `mnt`.
session() {
    mount_fs "$FROM" mnt allow_delete,replace
    "$@"
    unmount_fs mnt
}

restores_dropped() {
    two_stores "$1"
    cp -r "$FIXTURES/details" from/
    days "${2:-3}" >>"from/$ORDERS"
    cp -r from before
    session rm -r mnt/sales/orders mnt/details
    refute test -e from/sales/orders
    catalogfs undo last
    diff -r before from
}

# bats test_tags=smoke
@test "a dropped table and database come back byte for byte: folder" { restores_dropped folder; }
@test "a dropped table and database come back byte for byte: Glue" { restores_dropped glue 150; }
@test "a dropped table and database come back byte for byte: MariaDB" { restores_dropped mariadb; }
@test "a dropped table and database come back byte for byte: Thrift" { restores_dropped thrift; }

@test "a sync's creations, updates and deletions are reverted, and so is the undo" {
    two_stores folder glue
    syncs 0
    cp -r to first
    alter from/sales/orders/table.json '.owner = "ann"'
    alter "from/$ORDERS" 'select(.values[1] == "0") | .parameters.by = "us"'
    day 2024-03-01 >>"from/$ORDERS"
    drop_table from/sales/customers
    cp -r "$FIXTURES/details" from/
    syncs 0 --delete
    mapfile -t names < <(runs)
    json_is - '[.created, .updated, .dropped, .source]' '[7,0,0,"glue://"] [15,3,2,"glue://"]' < <(catalogfs undo --json)

    run -0 catalogfs undo --dry-run last
    says "would revert table 'sales.orders': 1 created, 3 updated, 1 dropped"
    diff -r from to
    catalogfs undo last
    diff -r first to
    run -0 catalogfs undo "${names[1]}"
    says ' 0 reverted'
    catalogfs undo last
    diff -r from to
    catalogfs undo "${names[1]}"
    catalogfs undo "${names[0]}"
    lists to
}

@test "one table of a run is reverted alone, with its database if that is gone" {
    two_stores
    session rm -r mnt/sales
    run -1 catalogfs undo last sales.typo
    says "did not change 'sales.typo'"
    catalogfs undo last sales.orders
    lists from/sales database.json orders
    diff -r "$FIXTURES/sales/orders" from/sales/orders
}

@test "what has changed since is left alone, and the rest is reverted" {
    two_stores
    for name in edited grown touched plain; do cp -r from/sales/orders "from/sales/$name"; done
    syncs 0
    alter to/sales/edited/table.json '.owner = "theirs"'
    day theirs >>to/sales/grown/partitions.jsonl
    alter to/sales/touched/partitions.jsonl '.parameters.by = "them"'
    run -1 catalogfs undo last
    says "'sales.edited': it was changed since" "'sales.grown': it got the partition dt=theirs/hr=0" \
        "'sales.touched': its partition dt=2024-01-01/hr=0 was changed" "database 'sales': it still has the table"
    lists to/sales database.json edited grown touched
    json_is to/sales/grown/partitions.jsonl '.values[0]' '2024-01-01 2024-01-01 2024-01-02 theirs'
}

@test "many changes to one table go back to before the first, and others' partitions stay" {
    two_stores
    edits() {
        for by in one two; do
            alter mnt/sales/orders/table.json ".owner = \"$by\""
            day "$by" >>"mnt/$ORDERS"
            alter "mnt/$ORDERS" "select(.values[1] == \"0\") | .parameters.by = \"$by\""
        done
        drop_table mnt/sales/customers
        cp -r "$FIXTURES/sales/orders" mnt/sales/customers
    }
    session edits
    day theirs >>"from/$ORDERS"
    catalogfs undo last
    diff -r -x partitions.jsonl "$FIXTURES/sales" from/sales
    lists from/sales/customers table.json
    cat "$FIXTURES/$ORDERS" <(day theirs) | cmp - "from/$ORDERS"
}

@test "a mount that changes nothing leaves no run, and a killed one leaves a whole one" {
    two_stores folder glue
    session cp -r "$FIXTURES/sales" mnt/
    FROM=$TO session refute mkdir mnt/Capital
    assert_equal "$(runs)" ''
    mount_fs "$FROM" mnt allow_delete
    drop_table mnt/sales/orders
    crash_fs mnt
    printf '{"step":"drop","kind":"tab' >>"$XDG_STATE_HOME/catalogfs/undo/$(runs).jsonl"
    catalogfs undo last
    diff -r "$FIXTURES/sales" from/sales
}

@test "nothing is replaced that could not be saved" {
    two_stores
    syncs 0
    alter from/sales/orders/table.json '.owner = "ann"'
    rm -r "$XDG_STATE_HOME/catalogfs/undo"
    touch "$XDG_STATE_HOME/catalogfs/undo"
    syncs 1
    says 'could not be saved for undo'
    json_is to/sales/orders/table.json .owner etl
    syncs 0 --target-options undo_days=0
    diff -r from to
}

@test "runs are private, hold no password, and end after their days" {
    two_stores folder mariadb
    url=${TO/@/:$MYSQL_PWD@}
    TO=$url syncs 0 --target-options undo_days=2
    file=$XDG_STATE_HOME/catalogfs/undo/$(runs).jsonl
    assert_equal "$(stat -c %a "${file%/*}" "$file" | xargs)" '700 600'
    refute grep -r "$MYSQL_PWD" "$XDG_STATE_HOME"
    touch -d '47 hours ago' "$file"
    run -0 catalogfs undo
    says "$TO"
    touch -d '49 hours ago' "$file"
    assert_equal "$(runs)" ''
    refute test -e "$file"
}

@test "a run is not reverted on another store than its own" {
    two_stores folder glue
    syncs 0
    run -1 catalogfs undo last -o region=eu-west-1
    says 'is not the store'
    run -1 catalogfs undo ../sync/x
    says 'there is no run'
    diff -r from to
}

@test "a run of format 1 is reverted, and a newer or damaged one is refused" {
    two_stores
    drop_table from/sales/orders
    alter from/sales/customers/table.json '.owner = "ann"'
    cp -r "$FIXTURES/sales/orders" from/sales/made
    mkdir -p "$XDG_STATE_HOME/catalogfs/undo"
    kept=$TESTS/fixtures/state/undo-1.jsonl folder=$XDG_STATE_HOME/catalogfs/undo
    sed '1 s/"version":1/"version":2/' "$kept" >"$folder/newer.jsonl"
    sed '3 s/"kind"/kind/' "$kept" >"$folder/damaged.jsonl"
    cp "$kept" "$folder/kept.jsonl"
    run -1 catalogfs undo newer --source "$FROM"
    says 'format version 2'
    run -1 catalogfs undo damaged --source "$FROM"
    says 'damaged at line 3'
    catalogfs undo kept --source "$FROM"
    diff -r "$FIXTURES/sales" from/sales
}
