# shellcheck shell=bash
# Checks that say what they saw. In bats, `! command` never fails a test: use `refute`.

fail() {
    printf '%s\n' "$@" >&2
    return 1
}

# assert_equal ACTUAL EXPECTED
assert_equal() { [[ $1 == "$2" ]] || fail "expected: $2" "     got: $1"; }

# assert_contains TEXT PART...
assert_contains() {
    local part
    for part in "${@:2}"; do [[ $1 == *"$part"* ]] || fail "expected to find: $part" "in: $1" || return; done
}

# refute COMMAND...
refute() { ! "$@" || fail "expected to fail: $*"; }

# fails_with ERRNO COMMAND...: COMMAND must fail and print the text of that errno, such as EPERM.
fails_with() {
    local text
    case $1 in
    EACCES) text='Permission denied' ;;
    EEXIST) text='File exists' ;;
    EFBIG) text='File too large' ;;
    EINVAL) text='Invalid argument' ;;
    EIO) text='Input/output error' ;;
    ENOENT) text='No such file or directory' ;;
    ENOTEMPTY) text='Directory not empty' ;;
    EPERM) text='Operation not permitted' ;;
    EROFS) text='Read-only file system' ;;
    ESTALE) text='Stale file handle' ;;
    *) text=$(python3 -c 'import errno, os, sys; print(os.strerror(getattr(errno, sys.argv[1])))' "$1") || return ;;
    esac
    run ! "${@:2}" || return
    # shellcheck disable=SC2154 # Set by run.
    assert_contains "$output" "$text"
}

# eventually COMMAND...: polls until COMMAND succeeds, for at most $WITHIN seconds (default 20).
eventually() {
    local deadline=$((SECONDS + ${WITHIN:-20}))
    until "$@" >/dev/null 2>&1; do
        if ((SECONDS > deadline)); then
            "$@" || fail "still failing after ${WITHIN:-20} s: $*"
            return
        fi
        sleep 0.1
    done
}

# lists DIR [NAME...]: DIR's listing must be exactly these names, in the order of `ls`.
lists() {
    local names
    names=$(ls -A "$1") && assert_equal "${names//$'\n'/ }" "${*:2}"
}

# json_is FILE FILTER EXPECTED: compares the output of `jq -rc FILTER`, its lines joined by spaces.
json_is() {
    local values
    values=$(jq -rc "$2" "$1") && assert_equal "${values//$'\n'/ }" "$3"
}
