# shellcheck shell=bash
# The Hive 4.0 metastore. Its commands are in support/metastore.bash.

# shellcheck source=tests/servers/support/metastore.bash
source "$SERVERS/support/metastore.bash"

SCHEMA=4.0
SETTINGS=("${STANDALONE_SETTINGS[@]}")

install_metastore() {
    need_hive4
    need_hadoop
}

server_classpath() { echo "$CACHE/hive4/lib/*:$CACHE/jars/hadoop/*"; }
