# shellcheck shell=bash
# Helpers for the tests of sequences.

# fresh_counters zookeeper|folder: sets SOURCE to an empty store of sequences, and ZNODE to its root.
fresh_counters() {
    fresh_store "$1"
    [[ $1 != folder ]] || SOURCE=seq:$SOURCE
    # shellcheck disable=SC2034 # For the caller.
    ZNODE=/${SOURCE#zk://*/}
}

# next_ids NAME [OPTION...]: draws without a mount, and prints the ids on one line.
next_ids() {
    local ids
    ids=$("$CATALOGFS" seq next "$SOURCE" "$@") && echo "${ids//$'\n'/ }"
}

# reads FILE WORD...: FILE must have exactly these lines.
reads() {
    local text
    text=$(cat "$1") && assert_equal "${text//$'\n'/ }" "${*:2}"
}

# put FILE TEXT: as a shell's redirection, which hears only of the errors of open and write.
put() { echo "$2" >"$1"; }

# refused TEXT COMMAND...: COMMAND must fail and say TEXT.
refused() {
    run ! "${@:2}" || return
    # shellcheck disable=SC2154 # Set by run.
    assert_contains "$output" "$1"
}

# all_different COUNT FILE...: the files must hold exactly COUNT lines, no two alike.
all_different() {
    assert_equal "$(cat "${@:2}" | wc -l)" "$1" && assert_equal "$(LC_ALL=C sort -u "${@:2}" | wc -l)" "$1"
}

# curator COMMAND...: runs tests/clients/Zk.java on the test's ZooKeeper, and prints its output on one line.
curator() {
    local text
    text=$(services client zookeeper "$@") && echo "${text//$'\n'/ }"
}
