# shellcheck shell=bash
# What every benchmark sources. It then runs in an empty folder, with its own state and cache, and has
# the helpers of tests/lib (fresh_store, services, mount_fs, unmount_fs, defer, assert_equal, ...).
# Mounts end with the script, and so do its servers unless CATALOGFS_SERVICES was set.
#
#   measure mariadb-dump ...; dump=$TIME
#   measure cp -r hive/. staging/
#   row '1M partitions, Hive -> staging' 'cp -r' mariadb-dump "$dump" 'within 2.5'

set -euo pipefail
shopt -s inherit_errexit

BENCH_SCALE=${BENCH_SCALE:-1}
BATS_TEST_TMPDIR=$(mktemp -d "${TMPDIR:-/tmp}/catalogfs-bench.XXXXXX")
# PostgreSQL runs as a user of its own under root, and must reach its folder.
chmod 711 "$BATS_TEST_TMPDIR"
OWN_SERVICES=$BATS_TEST_TMPDIR/services
export CATALOGFS_SERVICES=${CATALOGFS_SERVICES:-$OWN_SERVICES} CATALOGFS_JAVA_FLAGS=${CATALOGFS_JAVA_FLAGS:--Xmx2g}

bats_require_minimum_version() { :; }
# shellcheck source=tests/lib/common.bash
source "${BASH_SOURCE[0]%/*}/../lib/common.bash"

finish_bench() {
    local status=$?
    set +e
    common_teardown >"$BATS_TEST_TMPDIR/teardown" || status=1
    ((status == 0)) || cat "$BATS_TEST_TMPDIR/teardown" >&2
    [[ $CATALOGFS_SERVICES != "$OWN_SERVICES" ]] || services stop
    rm -rf --one-file-system "$BATS_TEST_TMPDIR"
    exit "$status"
}

common_setup
trap finish_bench EXIT
[[ -x /usr/bin/time ]] || need_apt time

# scaled COUNT: prints COUNT times BENCH_SCALE, and at least 1.
scaled() { awk -v n="$1" -v scale="$BENCH_SCALE" 'BEGIN { n = int(n * scale + 0.5); printf "%d\n", n < 1 ? 1 : n }'; }

# calc EXPRESSION: prints the result of decimal arithmetic.
calc() { awk "BEGIN { printf \"%.4f\\n\", $1 }"; }

# live_pids FILE...: the running processes that these pid files name.
live_pids() {
    local file
    for file; do [[ ! -e $file ]] || live_pid "$file" || true; done
}

mount_pids() { live_pids "$HARNESS"/mounts/*; }
server_pids() { live_pids "$CATALOGFS_SERVICES"/*/*.pid; }

# cpu_seconds PID...: the processor time of these processes and their children so far.
cpu_seconds() {
    local pid
    for pid in "$@" $(xargs -rn 1 pgrep -P <<<"$*" || true); do cat "/proc/$pid/stat" 2>/dev/null || true; done |
        awk -v tick="$(getconf CLK_TCK)" '{ sub(/.*\) /, ""); sum += $12 + $13 + $14 + $15 } END { print sum / tick }'
}

# sum_times NAME: adds up what the builtin `times` wrote.
sum_times() { awk -F '[ms ]+' '{ sum += 60 * ($1 + $3) + $2 + $4 } END { printf "%.3f\n", sum }' "$HARNESS/times.$1"; }

# peak_kb PID: the largest resident size so far.
peak_kb() { awk '/^VmHWM:/ { print $2 }' "/proc/$1/status"; }

# measure COMMAND...: runs a program or a function, which must succeed. Redirections apply to it. Sets
#   TIME        seconds on the clock
#   PEAK        kB: the largest resident size of any mount meanwhile or, without mounts, of the program
#   CPU         processor seconds of the command and the mounts
#   SERVER_CPU  processor seconds of all servers
# shellcheck disable=SC2046 # Lists of process ids.
measure() {
    local pid start mounts_before servers_before wrapper=()
    declare -F "$1" >/dev/null || wrapper=(/usr/bin/time -f %M -o "$HARNESS/peak")
    echo 0 >"$HARNESS/peak"
    for pid in $(mount_pids); do echo 5 >"/proc/$pid/clear_refs" || true; done
    mounts_before=$(cpu_seconds $(mount_pids)) servers_before=$(cpu_seconds $(server_pids))
    times >"$HARNESS/times.before"
    start=$EPOCHREALTIME
    "${wrapper[@]}" "$@"
    TIME="$EPOCHREALTIME - $start"
    times >"$HARNESS/times.after"
    TIME=$(calc "$TIME")
    CPU=$(calc "$(sum_times after) - $(sum_times before) + $(cpu_seconds $(mount_pids)) - $mounts_before")
    SERVER_CPU=$(calc "$(cpu_seconds $(server_pids)) - $servers_before")
    PEAK=$(for pid in $(mount_pids); do peak_kb "$pid"; done | sort -n | tail -n 1)
    PEAK=${PEAK:-$(tail -n 1 "$HARNESS/peak")}
}

# row JOB INTERFACE [PEER PEER_SECONDS [TARGET]]: reports the last measurement, so measure peers first.
# TARGET is 'within N' (at most N times as long as a limit), 'faster N' (at least N times as fast as a
# peer), or one of those words alone. Call it once for each peer.
row() {
    printf '%s\t' "$1" "$2" "$TIME" "${PEAK:-0}" "${CPU:-0}" "${SERVER_CPU:-0}" "${3-}" "${4-}" >"$HARNESS/row"
    echo "${5-}" >>"$HARNESS/row"
    cat "$HARNESS/row" >>"${BENCH_ROWS:-/dev/null}"
    cat "$HARNESS/row" >&2
}
