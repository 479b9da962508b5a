#!/usr/bin/env bash
# One large table over Thrift, in both directions, beside Hive's own Java client in a loop.
#
# The client's time is what it measures itself, without the JVM's start. It writes fewer partitions, and its
# time is scaled up. The partitions' directories exist, as they do in a migration. Hive 2.3 and 3.1 add under
# 1,000 partitions a second, so they get fewer too, and the table that is read is generated behind them.

# shellcheck source=tests/bench/lib.bash
source "${0%/*}/lib.bash"
# shellcheck source=tests/lib/generate.bash
source "$TESTS/lib/generate.bash"
# shellcheck source=tests/lib/thrift.bash
source "$TESTS/lib/thrift.bash"

LARGE=$(scaled 100000)
SAMPLE=$(scaled 1500)

# make_table SERVER NAME COUNT: an empty table bench.NAME, with the directories of COUNT partitions, whose
# lines are in NAME.jsonl.
make_table() {
    mkdir -p "mnt/bench/$2"
    jq --arg name "$2" '.storageDescriptor |= (.location = "s3://lake/\($name)" |
        .columns = [range(20) | {name: "column_\(.)", type: "string"}])' \
        "$TESTS/fixtures/catalog/sales/orders/table.json" >"$2.json"
    cp "$2.json" "mnt/bench/$2/table.json"
    partition_lines "$2.json" 0 "$3" >"$2.jsonl"
    grep -o 'lake/[^"]*' "$2.jsonl" | env -C "$(services dir "$1")/files" xargs mkdir -p
}

# client_seconds SERVER COUNT <COMMANDS: the time of the last command, which must handle COUNT partitions.
client_seconds() {
    local count seconds
    read -r count seconds < <(hive_client "$1" | tail -n 1)
    assert_equal "$count" "$2"
    echo "$seconds"
}

# bench_write SERVER VERSION COUNT
bench_write() {
    local peer
    make_table "$1" warm "$SAMPLE"
    make_table "$1" theirs $((SAMPLE + SAMPLE / 4))
    make_table "$1" ours "$3"
    cp warm.jsonl mnt/bench/warm/partitions.jsonl
    peer=$(printf 'write bench theirs %d %d\n' "$SAMPLE" $((SAMPLE / 4)) 0 "$SAMPLE" | client_seconds "$1" "$SAMPLE")
    measure cp ours.jsonl mnt/bench/ours/partitions.jsonl
    row "$3 partitions to Hive $2 over Thrift" cp 'Java client' "$(calc "$peer * $3 / $SAMPLE")" 'faster 2'
}

# bench_read SERVER VERSION DATABASE TABLE
bench_read() {
    local peer
    peer=$(printf 'read %s %s\n' "$3" "$4" "$3" "$4" | client_seconds "$1" "$LARGE")
    remount_fs "$SOURCE" mnt
    measure cp "mnt/$3/$4/partitions.jsonl" read.jsonl
    assert_equal "$(wc -l <read.jsonl)" "$LARGE"
    row "$LARGE partitions from Hive $2 over Thrift" cp 'Java client' "$peer" 'faster 2'
}

for server in thrift2:2.3 thrift:3.1 thrift4:4.0; do
    version=${server#*:} server=${server%:*}
    fresh_store "$server"
    mount_fs "$SOURCE" mnt
    if [[ $version == 4.0 ]]; then
        bench_write "$server" "$version" "$LARGE"
        bench_read "$server" "$version" bench ours
        cmp ours.jsonl read.jsonl
    else
        bench_write "$server" "$version" "$(scaled 4000)"
        # The generator fills in these parts of the later schemas, which Hive 2.3 does not look at.
        [[ $version != 2.3 ]] || services sql "$server" -e '
            CREATE TABLE IF NOT EXISTS CTLGS (CTLG_ID BIGINT, NAME TEXT, LOCATION_URI TEXT);
            ALTER TABLE DBS ADD IF NOT EXISTS CTLG_NAME TEXT; ALTER TABLE TBLS ADD IF NOT EXISTS OWNER_TYPE TEXT'
        generate_catalog mariadb.hive "$(services database "$server")" large 1 "$LARGE"
        bench_read "$server" "$version" large t00000
    fi
    unmount_fs mnt
    services stop "$server"
done
