#!/usr/bin/env bats
# The promise of sequences at full size, under faults.

load lib/common
load lib/sequences

# draw_through DIR FILE ROUNDS: appends ROUNDS whole draws to DIR.out, and what failed draws gave to DIR.cut.
draw_through() {
    local round=0 deadline=$((SECONDS + 300))
    while ((round < $3 && SECONDS < deadline)); do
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

has_bytes() { (($(stat -c %s "$1") >= $2)); }

@test "four mounts and two Curator clients draw ten million ids through crashes and a lost leader" {
    local ensemble=zookeeper.three client pids=()
    defer services stop "$ensemble"
    SOURCE=$(services start "$ensemble" 3)
    for client in m1 m2 m3 m4; do mount_fs "$SOURCE" "$client"; done
    put m1/a.json '{"lo": 200}'

    for client in java1 java2; do
        services client "$ensemble" draw /sequences/hl/a 200 1000 >"$client.out" 3>&- &
        pids+=($!)
        defer kill $!
    done
    WITHIN=60 eventually test -s java1.out -a -s java2.out
    for client in m1 m2 m3 m4; do
        draw_through "$client" a.seq.10000 240 3>&- &
        pids+=($!)
        defer kill $!
    done

    WITHIN=60 eventually has_bytes m1.out 500000
    crash_fs m1
    services kill_leader "$ensemble"
    # The faults count only if they fall within the drawing.
    (($(cat java?.out | wc -l) < 400000 && $(cat m[234].out | wc -l) < 7200000))
    mount_fs "$SOURCE" m1
    for client in m2 m3; do
        crash_fs "$client"
        mount_fs "$SOURCE" "$client"
    done
    for client in "${pids[@]}"; do wait "$client"; done

    assert_equal "$(cat ./*.out | wc -l)" 10000000
    all_different $((10000000 + $(cat ./*.cut | wc -l))) ./*.out ./*.cut
}
