# shellcheck shell=bash
# ZooKeeper, with Curator for the Java clients.
#   start zookeeper              one node
#   start zookeeper.LABEL 3      an ensemble of three
#   fresh zookeeper              a SOURCE with a root of its own
#   client zookeeper ARG...      tests/clients/Zk.java, Curator on this server
#   sessions zookeeper           the ids of the connected sessions
#   kill_leader zookeeper.LABEL  crashes the ensemble's leader

server_install() {
    need_jars zookeeper org.apache.zookeeper:zookeeper:3.8.4! org.apache.zookeeper:zookeeper-jute:3.8.4! \
        org.apache.curator:curator-{recipes,framework,client}:5.7.1! com.google.guava:guava:32.1.3-jre! \
        com.google.guava:failureaccess:1.0.1! org.slf4j:slf4j-{api,simple}:1.7.36! commons-io:commons-io:2.11.0! \
        io.dropwizard.metrics:metrics-core:4.1.12.1! org.xerial.snappy:snappy-java:1.1.10.5! \
        io.netty:netty-handler:4.1.105.Final
}

nodes() { seq "$(<"$DIR/nodes")"; }

server_init() {
    local node peer
    echo "${1:-1}" >"$DIR/nodes"
    for node in $(nodes); do
        mkdir "$DIR/data$node"
        echo "$node" >"$DIR/data$node/myid"
        {
            printf '%s\n' tickTime=500 initLimit=40 syncLimit=20 maxSessionTimeout=4000 maxClientCnxns=0 \
                preAllocSize=1024 4lw.commands.whitelist=srvr,cons admin.enableServer=false "dataDir=$DIR/data$node" \
                clientPortAddress=127.0.0.1 "clientPort=$(port "client$node")"
            # Three servers share one disk, and only their processes crash.
            ((${1:-1} == 1)) || echo forceSync=no
            ((${1:-1} == 1)) || for peer in $(nodes); do
                echo "server.$peer=127.0.0.1:$(port "quorum$peer"):$(port "election$peer")"
            done
        } >"$DIR/zoo$node.cfg"
    done
}

# ask NODE WORD: one of ZooKeeper's four-letter commands.
ask() {
    # shellcheck disable=SC2016 # For the inner shell.
    timeout 5 bash -c 'exec 5<>"/dev/tcp/127.0.0.1/$1" && echo "$2" >&5 && cat <&5' - "$(port "client$1")" "$2"
}

# in_mode NODE PATTERN
in_mode() { ask "$1" srvr | grep "^Mode: $2" >/dev/null; }

server_run() {
    local node
    need_java
    for node in $(nodes); do
        spawn "node$node" java "${JAVA_FLAGS[@]}" -Dzookeeper.jmx.log4j.disable=true \
            -Dorg.slf4j.simpleLogger.defaultLogLevel=warn -cp "$CACHE/jars/zookeeper/*" \
            org.apache.zookeeper.server.quorum.QuorumPeerMain "$DIR/zoo$node.cfg"
    done
    for node in $(nodes); do await in_mode "$node" .; done
}

server_hosts() {
    local node
    for node in $(nodes); do echo "127.0.0.1:$(port "client$node")"; done | paste -sd,
}

server_source() { echo "zk://$(server_hosts)"; }

server_fresh() { echo "$(server_source)/test-$SRANDOM/hl"; }

server_client() {
    local jars="$CACHE/jars/zookeeper/*" classes
    need_java
    classes=$(java_classes "$jars" "$SERVERS/../clients/Zk.java")
    exec java "${JAVA_FLAGS[@]}" -Dorg.slf4j.simpleLogger.defaultLogLevel=off -cp "$classes:$jars" \
        Zk "$(server_hosts)" "$@"
}

server_kill_leader() {
    local node
    for node in $(nodes); do
        in_mode "$node" leader || continue
        kill -KILL "$(live_pid "$DIR/node$node.pid")"
        return
    done
    die "$NAME has no leader"
}

server_sessions() { ask 1 cons | sed -n 's/.*sid=\([^,]*\).*/\1/p'; }
