# shellcheck shell=bash
# Helpers for a metastore's own database, $SOURCE, on the server $STORE. Needs lib/common.

# shellcheck source=tests/lib/store.bash
source "$TESTS/lib/store.bash"
# shellcheck source=tests/lib/generate.bash
source "$TESTS/lib/generate.bash"

FIXTURES=$TESTS/fixtures/catalog

# use_store SERVER [VERSION]
use_store() {
    STORE=$1
    fresh_store "$@"
}

# on_both FUNCTION [VERSION [ARG...]]: runs FUNCTION in an empty folder, for each kind of server.
on_both() {
    local server
    for server in mariadb postgres; do
        echo "on $server"
        mkdir "$server"
        cd "$server" || return
        use_store "$server" "${2:-3.1}"
        "$1" "${@:3}"
        cd ..
    done
}

# sql TEXT: as store_sql, and quotes the names in upper case that start with a dollar sign.
sql() { store_sql "$(sed -E 's/[$]([A-Z_2]+)/"\1"/g' <<<"$1")"; }

# sql_is QUERY EXPECTED: compares the cells, joined by spaces.
sql_is() { assert_equal "$(sql "$1" | tr '\t\n' '  ')" "$2 "; }

# rows_are COUNT TABLE...
rows_are() {
    local table query=SELECT expected=
    for table in "${@:2}"; do
        query+=" '$table', (SELECT COUNT(*) FROM \"$table\"),"
        expected+=" $table $1"
    done
    sql_is "${query%,}" "${expected# }"
}

# fill DATABASE [OPTION,...]: mounts on mnt, and copies a database of the fixtures in.
fill() {
    mount_fs "$SOURCE" mnt "${2-}"
    cp -r "$FIXTURES/$1" mnt/
}

# put FILE FILTER: writes what jq makes of a mount's file back into it.
put() {
    jq -c "$2" "$1" >"$HARNESS/edited"
    cp "$HARNESS/edited" "$1"
}

port_of() { sed -E 's|.*:([0-9]+)/.*|\1|' <<<"$1"; }

# slow_link MILLISECONDS: sets FAR to a SOURCE for the same database, that far away.
slow_link() {
    local port
    rm -f "$HARNESS/link"
    python3 "$TESTS/clients/slow_link.py" "$(port_of "$SOURCE")" "$1" "$HARNESS/trips" >"$HARNESS/link" 3>&- 4>&- &
    defer kill "$!"
    eventually test -s "$HARNESS/link"
    port=$(<"$HARNESS/link")
    # shellcheck disable=SC2034 # For the caller.
    FAR=${SOURCE/:$(port_of "$SOURCE")\//:$port/}
}

# round_trips: prints how many have passed the link since the last call.
round_trips() {
    wc -l <"$HARNESS/trips"
    : >"$HARNESS/trips"
}
