#!/usr/bin/env bats
# One suite on both stores of sequences, then the folder's own promises and the manual's examples.

load lib/common
load lib/sequences
load lib/sequences_suite

on() {
    fresh_counters "$1"
    mount_fs "$SOURCE" ids
    "$2"
}

# bats test_tags=smoke
@test "folder: reading draws, and looking does not" { on folder check_drawing; }
@test "folder: no two opens share an id, whatever reads them" { on folder check_readers; }
@test "folder: LO is fixed, the seed is a floor, and overflow is an error" { on folder check_lo_and_seed; }
@test "folder: seq next and seq rm need no mount" { on folder check_command; }
@test "folder: the properties file gives LOs and seeds" { on folder check_properties; }
@test "folder: nested and awkward names" { on folder check_names; }
@test "folder: rm needs allow_delete, and stops other mounts" { on folder check_removing; }
@test "folder: cp -r and rsync -a move counters forward only" { on folder check_copying; }
@test "folder: concurrent and crashed clients share no id" { on folder check_concurrency; }

@test "zookeeper: reading draws, and looking does not" { on zookeeper check_drawing; }
@test "zookeeper: no two opens share an id, whatever reads them" { on zookeeper check_readers; }
@test "zookeeper: LO is fixed, the seed is a floor, and overflow is an error" { on zookeeper check_lo_and_seed; }
@test "zookeeper: seq next and seq rm need no mount" { on zookeeper check_command; }
@test "zookeeper: the properties file gives LOs and seeds" { on zookeeper check_properties; }
@test "zookeeper: nested and awkward names" { on zookeeper check_names; }
@test "zookeeper: rm needs allow_delete, and stops other mounts" { on zookeeper check_removing; }
@test "zookeeper: cp -r and rsync -a move counters forward only" { on zookeeper check_copying; }
@test "zookeeper: concurrent and crashed clients share no id" { on zookeeper check_concurrency; }

@test "a folder that is restored from a backup stops the mount" {
    fresh_counters folder
    mount_fs "$SOURCE" ids
    touch ids/a.seq
    cp "${SOURCE#seq:}/a.counter" backup
    reads ids/a.seq.400 {0..399}
    cp backup "${SOURCE#seq:}/a.counter"
    fails_with ESTALE cat ids/a.seq
    assert_contains "$(last_error ids)" 'went back'
    put ids/a.json '{}'
    reads ids/a.seq 400
}

@test "a damaged or newer counter file is refused, and left as it is" {
    fresh_counters folder
    next_ids a
    sed -i 's/"format": 1/"format": 2/' "${SOURCE#seq:}/a.counter"
    refused 'upgrade catalogfs' next_ids a
    : >"${SOURCE#seq:}/a.counter"
    refused 'damaged' next_ids a
    [[ ! -s ${SOURCE#seq:}/a.counter ]]
    "$CATALOGFS" seq rm "$SOURCE" a
    assert_equal "$(next_ids a)" 0
}

@test "the manual's examples run, and its recipe stamps each row once" {
    catalogfs() { if [[ $1 == seq ]]; then "$CATALOGFS" "$@"; else mount_fs "$@"; fi; }
    awk '/^```/ { inside = /sh$/; next } inside' "$ROOT/docs/sequences.md" >manual.sh
    # shellcheck source=/dev/null
    source manual.sh >shown
    reads shown 0 1 2 3 '{"lo": 200, "next": 200}' 327 328 '{"id":4,"item":"tea"}' id,item 10004,tea
    diff -r -x '*.seq' ids backup

    { seq 25000 | sed 's/.*/{"n": &}/' && printf '\n{ }\r\n'; } | stamp jsonl ids/orders.seq >rows.jsonl
    jq .id rows.jsonl >stamps
    all_different 25001 stamps
    diff <(jq '.n // empty' rows.jsonl) <(seq 25000)
    printf '\xEF\xBB\xBFa,b\r\n1,"two\n\n""lines"""\r\n\r\n2,x\r\n' | stamp csv ids/invoices.seq >rows.csv
    cmp rows.csv <(printf 'id,a,b\r\n327,1,"two\n\n""lines"""\r\n328,2,x\r\n')
    run -1 stamp jsonl ids/missing.seq <<<'{}'
    assert_equal "$output" 'cannot draw from ids/missing.seq.10000'
}
