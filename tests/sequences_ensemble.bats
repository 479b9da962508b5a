#!/usr/bin/env bats
# The promise of sequences at full size, under faults.

load lib/common
load lib/sequences

# draw_through DIR FILE ROUNDS: draws at least ROUNDS times, and for as long as the file `faults` exists. Whole
# draws go to DIR.out, and what failed ones gave to DIR.cut.
draw_through() {
    local round=0 deadline=$((SECONDS + 300))
    touch "$1".{out,cut}
    while ((SECONDS < deadline)) && [[ $round -lt $3 || -e faults ]]; do
        if cat "$1/$2" >"$1.draw" 2>/dev/null; then
            cat "$1.draw" >>"$1.out"
            ((++round))
        else
            # The last line may be half an id.
            sed '$d' "$1.draw" >>"$1.cut"
            sleep 0.1
        fi
    done
}

is_larger() { (($(stat -c %s "$1") > $2)); }

# Waits until every client has drawn more.
all_draw() {
    local file
    for file in {java1,java2,m1,m2,m3,m4}.out; do
        WITHIN=60 eventually is_larger "$file" "$(stat -c %s "$file" 2>/dev/null || echo 0)"
    done
}

@test "four mounts and two Curator clients draw ten million ids through crashes and a lost leader" {
    local ensemble=zookeeper.three client pids=()
    defer services stop "$ensemble"
    SOURCE=$(services start "$ensemble" 3)
    for client in m1 m2 m3 m4; do mount_fs "$SOURCE" "$client"; done
    put m1/a.json '{"lo": 200}'
    touch faults

    for client in java1 java2; do
        services client "$ensemble" while faults draw /sequences/hl/a 200 1000 >"$client.out" 3>&- &
        pids+=($!)
        defer kill $!
    done
    WITHIN=60 eventually test -s java1.out -a -s java2.out
    for client in m1 m2 m3 m4; do
        draw_through "$client" a.seq.10000 240 3>&- &
        pids+=($!)
        defer kill $!
    done

    all_draw
    crash_fs m1
    services kill_leader "$ensemble"
    mount_fs "$SOURCE" m1
    for client in m2 m3; do
        crash_fs "$client"
        mount_fs "$SOURCE" "$client"
    done
    all_draw
    rm faults
    for client in "${pids[@]}"; do wait "$client"; done

    local total
    total=$(cat ./*.out ./*.cut | wc -l)
    ((total >= 10000000))
    all_different "$total" ./*.out ./*.cut
}
