#!/usr/bin/env bats
# The program itself: its help, its options, its secrets, the demo, and many users of one mount at once.

load lib/common

mount_sample() {
    mkdir store
    mount_fs store mnt "$@"
    cp -r "$TESTS/fixtures/catalog/sales" mnt/
}

# bats test_tags=smoke
@test "make demo's script copies the sample, and its suggestions work" {
    export CATALOGFS_DEMO=$PWD/demo
    defer "$ROOT/contrib/demo/run" stop
    "$ROOT/contrib/demo/run" >shown 3>&-
    diff -r demo/old demo/new
    sed -n '/Try:/,/To unmount/s/^  //p' shown | grep -v '^diff' >suggested
    bash -e suggested
    json_is demo/new/sales/orders/partitions.jsonl 'select(.values[0] == "2024-01-03") | .storageDescriptor.location' \
        s3://my-lake/orders/dt=2024-01-03/hr=0
}

@test "every option in --help is in the manual, and every page is in the README" {
    local option page
    "$CATALOGFS" --help | grep -oP '^ +-o \K\w+' | sort -u >options
    (($(wc -l <options) > 30))
    while read -r option; do
        grep -qE "(\`|-o |,)${option}[\`=, ]" "$ROOT"/docs/*.md || fail "no page has -o $option"
    done <options
    for page in "$ROOT"/docs/*.md; do assert_contains "$(<"$ROOT/README.md")" "(docs/${page##*/})"; done
}

@test "a mistake on the command line is named, and nothing is mounted" {
    mkdir store mnt mnt/inside
    refused() {
        run ! "$CATALOGFS" "${@:2}"
        assert_contains "$output" "$1"
    }
    refused usage: store
    refused "did you mean 'allow_delete'" store mnt -o alow_delete
    refused 'takes a number of seconds' store mnt -o ttl=soon
    refused "not 'grant'" store mnt -o with=grant
    refused 'takes no value' store mnt -o replace=no
    refused "starts with 'gleu:'" gleu:// mnt
    refused 'No such file' store nowhere
    refused 'lies in the mount point' mnt/inside mnt
    refused password_file store mnt -o password=secret
    refute mountpoint -q mnt
}

@test "a password in the source shows in no process list, mount table, status or error" {
    fresh_store mariadb
    unset MYSQL_PWD
    mount_fs "${SOURCE/@/:$TEST_PASSWORD@}" mnt
    lists mnt
    { cat "/proc/$(mount_status mnt .pid)/cmdline" /proc/mounts mnt/.catalogfs/status.json; } >seen
    mkdir other
    refute "$CATALOGFS" "${SOURCE/@/:wrong-$TEST_PASSWORD@}" other 2>>seen
    refute "$CATALOGFS" "jdbc:$SOURCE?password=wrong-$TEST_PASSWORD" other 2>>seen
    grep -aq 'Access denied' seen
    refute grep -aF "$TEST_PASSWORD" seen
}

@test "the daemon holds none of its caller's descriptors" {
    mkdir store
    (flock 7 && mount_fs store mnt) 7>lock
    flock -n lock true
}

@test "state and cache are private to their owner" {
    mount_sample
    mkdir mnt/sales/later
    echo '{"values": ["a"]}' >mnt/sales/later/partitions.jsonl
    assert_equal "$(stat -c %a "$XDG_STATE_HOME/catalogfs")" 700
    assert_equal "$(find "$XDG_STATE_HOME/catalogfs/spool" -type f -printf '%m')" 600
}

@test "a spool file of format 1 is committed, and a newer one stops the mount" {
    mount_sample
    mkdir mnt/sales/later
    echo '{"values": ["x", "0"]}' >mnt/sales/later/partitions.jsonl
    unmount_fs mnt
    spooled=$(find "$XDG_STATE_HOME/catalogfs/spool" -type f)
    echo '{"version":2}' >"$spooled"
    run ! mount_fs store mnt
    assert_contains "$output" 'newer format'
    printf '%s\n' '{"version":1,"path":"sales/later/partitions.jsonl","append":false,"mtime":0}' \
        '{"values": ["2020-02-02", "1"]}' >"$spooled"
    mount_fs store mnt
    cp mnt/sales/orders/table.json mnt/sales/later/
    json_is mnt/sales/later/partitions.jsonl .values '["2020-02-02","1"]'
}

@test "while one file is rewritten again and again, every copy of it is one whole version" {
    mount_sample replace
    local file=mnt/sales/orders/partitions.jsonl version reader pids=()
    cp "$file" short
    seq 400 | sed 's/.*/{"values": ["&", "0"]}/' >"$file"
    cp "$file" long
    for reader in cp 'busybox cp' 'rsync -I'; do
        (for _ in {1..25}; do
            $reader "$file" "copy.$BASHPID"
            cmp -s short "copy.$BASHPID" || cmp long "copy.$BASHPID"
        done) 3>&- &
        pids+=($!)
    done
    for _ in {1..10}; do for version in short long; do cp "$version" "$file"; done; done
    for reader in "${pids[@]}"; do wait "$reader"; done
}

@test "appends from many processes at once are all stored, also while the definition arrives" {
    mount_sample
    append_32() { seq 32 | xargs -P 16 -I @ sh -c "echo '{\"values\": [\"$2@\", \"0\"]}' | tee -a $1/partitions.jsonl"; }
    append_32 mnt/sales/orders a
    mkdir mnt/sales/later
    append_32 mnt/sales/later a
    append_32 mnt/sales/later b 3>&- &
    cp mnt/sales/orders/table.json mnt/sales/later/
    wait $!
    remount_fs store mnt
    assert_equal "$(wc -l <mnt/sales/orders/partitions.jsonl)" 35
    assert_equal "$(wc -l <mnt/sales/later/partitions.jsonl)" 64
}

@test "a record past the size limit, or nested without end, is refused" {
    mount_sample
    { printf '{"description": "' && head -c 70M /dev/zero | tr '\0' x; } >huge
    fails_with EFBIG cp huge mnt/sales/database.json
    { printf '{"viewDefinition": ' && printf '[%.0s' {1..5000} && printf ']%.0s' {1..5000} && echo '}'; } >deep
    fails_with EINVAL cp deep mnt/sales/orders/table.json
    diff -r "$TESTS/fixtures/catalog/sales" mnt/sales
}
