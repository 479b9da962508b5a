#!/bin/bash
# Sequences at LO 200: ids in bulk beside a Curator client, and single draws beside reads of NAME.json.
# shellcheck source=tests/bench/lib.bash
source "${BASH_SOURCE[0]%/*}/lib.bash"
# shellcheck source=tests/lib/sequences.bash
source "$TESTS/lib/sequences.bash"

ids=$(scaled 10000000) draws=$(scaled 20000)

# One cat opens, reads and closes the file again and again.
read_repeatedly() {
    awk -v file="$1" -v count="$draws" 'BEGIN { while (count--) print file }' >names
    measure xargs -a names cat >lines
    assert_equal "$(wc -l <lines)" "$draws"
}

fresh_counters zookeeper
# Curator draws a fifth of the ids to warm both JVMs up, then another fifth against its own clock.
blocks=$(scaled 10000)
read -r _ seconds < <(curator time "$ZNODE/java" 200 "$blocks" time "$ZNODE/java" 200 "$blocks")
curator_seconds=$(calc "$seconds * $ids / ($blocks * 200)")

for store in zookeeper folder; do
    fresh_counters "$store"
    mount_fs "$SOURCE" "$store"
    touch "$store/a.seq"
    assert_equal "$(cksum <"$store/a.seq.$ids")" "$(seq 0 $((ids - 1)) | cksum)"
    measure cat "$store/a.seq.$ids" >/dev/null
    row "$ids ids, $store" cat 'Curator, block by block' "$curator_seconds" 'faster 100'

    read_repeatedly "$store/a.json"
    json_seconds=$TIME
    read_repeatedly "$store/a.seq"
    all_different "$draws" lines
    row "$draws single ids, $store" cat 'reads of NAME.json' "$json_seconds" 'within 1.3'
    unmount_fs "$store"
done
