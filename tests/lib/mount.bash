# shellcheck shell=bash
# Mounts for tests. Each is recorded under $HARNESS, so these calls also work inside `run`.

mount_key() { realpath -ms "$1" | md5sum | cut -c1-8; }

# mount_log DIR: prints the path of the log that the daemons of DIR write.
mount_log() { echo "$HARNESS/$(basename "$1")-$(mount_key "$1").log"; }

# mount_fs SOURCE DIR [OPTION,...]: makes DIR and mounts. The status and output are catalogfs's own.
mount_fs() {
    mkdir -p "$2"
    "$CATALOGFS" "$1" "$2" -o "log=$(mount_log "$2")${3:+,$3}" 3>&- 4>&- || return
    local pid
    pid=$(mount_status "$2" .pid) || return
    echo "$pid $(start_time "$pid")" >"$HARNESS/mounts/$(mount_key "$2")"
}

# mount_status DIR FILTER: reads .catalogfs/status.json with jq.
mount_status() { jq -rc "$2" "$1/.catalogfs/status.json"; }

# writes DIR: prints how many records this mount has written to its store.
writes() { mount_status "$1" .writes; }

# last_error DIR [FILTER]: prints the newest entry of .catalogfs/errors.jsonl, by default its message.
last_error() { jq -src "last | ${2:-.message}" "$1/.catalogfs/errors.jsonl"; }

has_ended() { ! live_pid "$1" >/dev/null; }

# unmount_fs DIR: unmounts and waits for the daemon, which must have been alive, to exit.
unmount_fs() {
    local record result=0 tries
    record=$HARNESS/mounts/$(mount_key "$1")
    [[ -e $record ]] || fail "$1 was not mounted with mount_fs" || return
    ! has_ended "$record" || fail "the daemon of $1 has died" || result=1
    if ! fusermount3 -uq "$1" && ! WITHIN=3 eventually fusermount3 -u "$1"; then
        fusermount3 -uz "$1"
        result=1
    fi
    for ((tries = 0; tries < 1500; tries++)); do
        has_ended "$record" && break
        sleep 0.02
    done
    if ! has_ended "$record"; then
        kill -KILL "$(live_pid "$record")"
        fail "the daemon of $1 did not exit after the unmount" || result=1
    fi
    rm "$record"
    return "$result"
}

# remount_fs SOURCE DIR [OPTION,...]: a new daemon, which knows only what the store and the state folder hold.
remount_fs() { unmount_fs "$2" && mount_fs "$@"; }

# crash_fs DIR: kills the daemon and clears the dead mount away.
crash_fs() {
    local record
    record=$HARNESS/mounts/$(mount_key "$1")
    kill -KILL "$(live_pid "$record")"
    eventually has_ended "$record"
    fusermount3 -uz "$1"
    rm "$record"
}

# Unmounts everything under the test's folder. A mount that mount_fs did not make fails the test.
unmount_all() {
    local result=0 folder
    while read -r folder; do
        printf -v folder %b "$folder"
        if [[ -e $HARNESS/mounts/$(mount_key "$folder") ]]; then
            unmount_fs "$folder" || result=1
        else
            fusermount3 -uz "$folder"
            fail "a mount was left behind: $folder" || result=1
        fi
    done < <(findmnt -rno TARGET | grep -F "$BATS_TEST_TMPDIR/" | tac)
    return "$result"
}
