# shellcheck shell=bash
# Ports, processes and deadlines for the files in tests/servers. Calls act on the server $NAME,
# whose data, logs and pid files are in $DIR.

export CATALOGFS_SERVICES=${CATALOGFS_SERVICES:-${TMPDIR:-/tmp}/catalogfs-services-$UID}

# shellcheck disable=SC2034 # The servers' files use these.
{
    TEST_ACCESS_KEY=AKIACATALOGFSTESTING
    TEST_SECRET_KEY=catalogfs-dummy-secret-key
    TEST_PASSWORD=catalogfs-dummy-password
    # Benchmarks set CATALOGFS_JAVA_FLAGS to get the optimizing compiler back.
    read -ra JAVA_FLAGS <<<"${CATALOGFS_JAVA_FLAGS--Xmx768m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC}"
    JAVA_FLAGS+=(-Djava.net.preferIPv4Stack=true -Duser.timezone=UTC -Dfile.encoding=UTF-8)
}

# print_exports NAME=VALUE...: the lines of `tests/services env`.
print_exports() {
    local pair
    for pair; do printf 'export %s=%q\n' "${pair%%=*}" "${pair#*=}"; done
}

# listening PORT
listening() {
    grep -qsE "^ *[0-9]+: [0-9A-F]+:$(printf %04X "$1") [0-9A-F:]+ 0A " /proc/net/tcp /proc/net/tcp6
}

# port [LABEL]: prints a free port, and the same one from then on. It lies below the range that
# the kernel gives to clients, so it is still free after a halt.
port() {
    local file=$DIR/${1:-main}.port number
    until [[ -s $file ]]; do
        number=$((12000 + SRANDOM % 20000))
        listening "$number" || grep -qsx "$number" /dev/null "$CATALOGFS_SERVICES"/*/*.port || echo "$number" >"$file"
    done
    echo "$(<"$file")"
}

# spawn LABEL COMMAND...: runs COMMAND in $DIR, in a session of its own, with output in $DIR/LABEL.log.
spawn() {
    (
        # An inherited descriptor would hold a lock, or keep bats waiting, for the server's whole life.
        for fd in /proc/"$BASHPID"/fd/*; do
            fd=${fd##*/}
            ((fd < 3)) || exec {fd}>&-
        done
        cd "$DIR" && exec setsid "${@:2}"
    ) </dev/null >>"$DIR/$1.log" 2>&1 &
    echo "$! $(start_time $!)" >"$DIR/$1.pid"
}

# start_time PID: tells a process from a later one with the same id; prints nothing once it has ended.
start_time() {
    local stat fields
    { read -r stat <"/proc/$1/stat"; } 2>/dev/null || return 0
    read -ra fields <<<"${stat##*) }"
    [[ ${fields[0]} == Z && ${fields[17]} == 1 ]] || echo "${fields[19]}"
}

# live_pid FILE: prints the id in a pid file if that very process still runs.
live_pid() {
    local pid time
    read -r pid time <"$1" && [[ $time && $(start_time "$pid") == "$time" ]] && echo "$pid"
}

processes_alive() {
    local file
    for file in "$DIR"/*.pid; do live_pid "$file" >/dev/null || return 1; done
}

# signal_processes SIGNAL: reaches each spawned process, its group and its children.
signal_processes() {
    local file pid children
    for file in "$DIR"/*.pid; do
        pid=$(live_pid "$file") || continue
        mapfile -t children < <(pgrep -P "$pid")
        kill -s "$1" -- "-$pid" "${children[@]}" 2>/dev/null || true
    done
}

# end_processes SIGNAL: waits for the end, and kills what takes over 20 seconds.
end_processes() {
    local file deadline=$((SECONDS + 20))
    signal_processes "$1"
    signal_processes CONT
    for file in "$DIR"/*.pid; do
        while live_pid "$file" >/dev/null; do
            ((SECONDS < deadline)) || signal_processes KILL
            sleep 0.05
        done
        rm -f "$file"
    done
}

# await COMMAND...: polls until COMMAND succeeds; fails with the logs if the server ends or never answers.
await() {
    local deadline=$((SECONDS + 240))
    until "$@" >/dev/null 2>&1; do
        if ((SECONDS > deadline)) || ! processes_alive; then
            tail -n 40 /dev/null "$DIR"/*.log >&2
            end_processes KILL
            die "$NAME did not start; its logs are in $DIR"
        fi
        sleep 0.2
    done
}

# loopback_library: prints a library for LD_PRELOAD that keeps a server with no bind setting on loopback.
loopback_library() {
    local source=$SERVERS/support/loopback.c library
    library=$CACHE/loopback-$(md5sum <"$source" | cut -c1-16).so
    [[ -e $library ]] || { cc -D_GNU_SOURCE -shared -fPIC -o "$library.$$" "$source" && mv "$library.$$" "$library"; }
    echo "$library"
}

# hadoop_xml KEY=VALUE...: prints a Hadoop configuration file. A later value replaces an earlier one.
hadoop_xml() {
    local pair
    echo '<configuration>'
    for pair; do echo "  <property><name>${pair%%=*}</name><value>${pair#*=}</value></property>"; done | sed 's/&/\&amp;/g'
    echo '</configuration>'
}
