# shellcheck shell=bash
# What every store of sequences must do. Each check_* runs in an empty folder, with SOURCE mounted on ids.

check_drawing() {
    lists ids
    fails_with ENOENT cat ids/a.seq
    touch ids/a.seq
    lists ids a.json a.seq
    stat ids/a.seq ids/a.seq.5 ids/a.json
    ls -lR ids
    : <ids/a.seq
    reads ids/a.json '{"lo": 200, "next": 0}'
    reads ids/a.seq 0
    reads ids/a.seq.3 1 2 3
    reads ids/a.json '{"lo": 200, "next": 200}'
    diff <(cat ids/a.seq.100000) <(seq 4 100003)
    touch ids/a.seq
    reads ids/a.seq 100004
    fails_with EINVAL cat ids/a.seq.1000000000001
    remount_fs "$SOURCE" ids
    reads ids/a.seq 100200
}

check_readers() {
    local round id one two
    need_command busybox busybox
    touch ids/a.seq
    for round in {1..5}; do
        cat ids/a.seq
        busybox cat ids/a.seq
        busybox cat ids/a.seq | cat
        read -r id <ids/a.seq && echo "$id"
        dash -c "read id <ids/a.seq && echo \$id"
        id=$(<ids/a.seq) && echo "$id"
        head -n 1 ids/a.seq
        cp ids/a.seq "copy$round" && cat "copy$round"
        exec {one}<ids/a.seq {two}<ids/a.seq
        cat <&"$two"
        cat <&"$one"
        exec {one}<&- {two}<&-
    done >drawn
    diff drawn <(seq 0 49)
    # bash reads ahead and seeks back, line by line.
    while read -r id; do echo "$id"; done <ids/a.seq.2000 >drawn
    diff drawn <(seq 50 2049)
    # busybox uses sendfile, which goes through the page cache.
    { read -r id && echo "$id" && busybox cat; } <ids/a.seq.100000 >drawn
    diff drawn <(seq 2050 102049)
    assert_equal "$(tail -n 1 ids/a.seq.3)" 102052
    yes ids/a.seq | head -n 1200 | xargs -P 6 -n 100 busybox cat | cat >drawn
    all_different 1200 drawn
}

check_lo_and_seed() {
    put ids/a.json '{"lo": 300, "next": 327}'
    reads ids/a.json '{"lo": 300, "next": 327}'
    reads ids/a.seq.2 327 328
    put ids/a.json '{"next": 5}'
    reads ids/a.seq 329
    put ids/a.json $'\xEF\xBB\xBF{\r\n "LO": "300",\r\n "seed": 1e4\r\n}\r'
    reads ids/a.seq 10000
    put ids/a.seq 20000
    reads ids/a.seq 20001
    fails_with EINVAL put ids/a.json '{"lo": 100, "next": 90000}'
    assert_contains "$(last_error ids)" 'its LO is 300'
    fails_with EINVAL put ids/a.json '{"nxt": 90000}'
    fails_with EINVAL put ids/a.json '{"next": -1}'
    fails_with EINVAL put ids/b.json '{"lo": 0}'
    fails_with EINVAL put ids/a.seq twelve
    eventually reads ids/a.json '{"lo": 300, "next": 20400}'
    lists ids a.json a.seq
    sed -i s/20400/30000/ ids/a.json
    reads ids/a.seq 30000

    put ids/z.json '{"lo": 10, "next": 9223372036854775797}'
    reads ids/z.seq.3 922337203685477579{7,8,9}
    fails_with EOVERFLOW cat ids/z.seq
}

check_command() {
    assert_equal "$(next_ids x/y --lo 1000 --seed 327 --count 2)" '327 328'
    assert_equal "$(next_ids x/y --seed 327)" 1000
    assert_equal "$(next_ids x/y --seed 5500)" 5500
    refused 'its LO is 1000' next_ids x/y --lo 200
    refused 'cannot start or end with /' next_ids /x
    refused 'cannot start or end with /' next_ids ../x
    refused '--lo takes a whole number' next_ids x --lo 0
    refused 'read-only' next_ids x -o ro
    # The parent of a sequence starts at its own seed, and goes without its children.
    assert_equal "$(next_ids x --seed 7)" 7
    eventually lists ids x x.json x.seq
    "$CATALOGFS" seq rm "$SOURCE" x
    refused 'no such sequence' "$CATALOGFS" seq rm "$SOURCE" x
    assert_equal "$(next_ids x)" 0
    reads ids/x/y.seq 6000
}

check_properties() {
    printf '# LOs\r\nfast.low = 1000 \r\nfast.seed: 327\r\nold.low=50\r\n' >udf.properties
    next_ids old --lo 20
    remount_fs "$SOURCE" ids properties=udf.properties
    touch ids/fast.seq ids/plain.seq
    reads ids/fast.json '{"lo": 1000, "next": 327}'
    reads ids/plain.json '{"lo": 200, "next": 0}'
    fails_with EINVAL cat ids/old.seq
    assert_equal "$(next_ids old --lo 20 -o properties=udf.properties)" 20
    echo 'fast.sead=5' >>udf.properties
    refused "line 5: unknown key 'fast.sead'" next_ids fast -o properties=udf.properties
    : >udf.properties
    refused 'sets nothing' next_ids fast -o properties=udf.properties
}

check_names() {
    mkdir -p 'ids/billing/é u' ids/a%2Ejson
    touch 'ids/billing/é u/100%25.seq' ids/a.seq ids/a%2Ejson/b.seq
    reads 'ids/billing/é u/100%25.seq' 0
    assert_equal "$(next_ids 'billing/é u/100%')" 200
    remount_fs "$SOURCE" ids
    lists ids a%2Ejson a.json a.seq billing
    lists ids/a%2Ejson b.json b.seq
}

check_removing() {
    mkdir ids/old
    touch ids/old/a.seq ids/b.seq
    reads ids/b.seq 0
    fails_with EPERM rm ids/b.seq
    mount_fs "$SOURCE" cleaner allow_delete
    fails_with ENOTEMPTY rmdir cleaner/old
    rm -r cleaner/old
    rm cleaner/b.seq
    lists cleaner
    touch cleaner/b.seq
    reads cleaner/b.seq 0
    # The other mount holds ids of the former sequence.
    eventually refute cat ids/b.seq
    assert_contains "$(last_error ids)" "sequence 'b'"
    eventually fails_with ESTALE cat ids/b.seq
    put ids/b.json '{"next": 1000}'
    reads ids/b.seq 1000
}

# The copy goes to a folder and comes back, so each store is both ends.
check_copying() {
    local copy round=0
    mkdir ids/billing
    put ids/billing/a.json '{"lo": 1000, "next": 4327}'
    put ids/b.json '{"lo": 10, "next": 50}'
    mount_fs "$SOURCE" frozen ro
    fails_with EROFS cat frozen/b.seq
    for copy in 'rsync -a ids/' 'cp -r frozen/.' 'cp -r ids/.'; do
        mount_fs "seq:counters$((++round))" "to$round"
        $copy "to$round/"
        json_is "to$round/billing/a.json" '.lo, .next >= 4327' '1000 true'
        [[ $copy == 'cp -r ids/.' ]] || diff -r -x '*.seq' ids "to$round"
    done
    put to1/b.json '{"next": 900}'
    rsync -a ids/ to1/
    cp -r frozen/. to1/
    reads to1/b.json '{"lo": 10, "next": 900}'
    rsync -a to1/ ids/
    reads ids/b.seq 900
    cp -r to1/billing ids/renamed
    json_is ids/renamed/a.json '.lo, .next >= 5000' '1000 true'
    mount_fs seq:unpacked untarred
    tar -C to1 -c billing | tar -C untarred -x
    json_is untarred/billing/a.json '.lo, .next >= 5000' '1000 true'
    put ids/c.json '{"lo": 5}'
    put to1/c.json '{"lo": 6}'
    refute cp ids/c.json to1/
    refute rsync -a ids/ to1/
    reads to1/c.json '{"lo": 6, "next": 0}'
}

check_concurrency() {
    local worker pids=()
    put ids/a.json '{"lo": 3}'
    mount_fs "$SOURCE" other
    for worker in 1 2; do
        xargs cat < <(yes ids/a.seq | head -n 300) >"ids$worker.out" &
        pids+=($!)
        xargs cat < <(yes other/a.seq.7 | head -n 40) >"other$worker.out" &
        pids+=($!)
        for _ in {1..5}; do "$CATALOGFS" seq next "$SOURCE" a --count 4; done >"command$worker.out" &
        pids+=($!)
    done
    for worker in "${pids[@]}"; do wait "$worker"; done
    crash_fs ids
    mount_fs "$SOURCE" ids
    cat ids/a.seq.100 >after.out
    all_different 1300 ./*.out
    sort -nc ids1.out
}
