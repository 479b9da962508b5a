# shellcheck shell=bash
# The Hive 3.1 metastore, with its notification log on. Its commands are in support/metastore.bash.

# shellcheck source=tests/servers/support/metastore.bash
source "$SERVERS/support/metastore.bash"

SCHEMA=3.1
SETTINGS=("${STANDALONE_SETTINGS[@]}" metastore.metastore.event.db.notification.api.auth=false
    metastore.transactional.event.listeners=org.apache.hive.hcatalog.listener.DbNotificationListener)

install_metastore() {
    need_hive_release hive3 hive-standalone-metastore 3.1.3
    need_jars hive3-events 'org.apache.hive.hcatalog:hive-hcatalog-server-extensions:3.1.3!' 'org.apache.hive:hive-common:3.1.3!'
    need_hadoop
}

server_classpath() { echo "$CACHE/hive3/lib/*:$CACHE/jars/hive3-events/*:$CACHE/jars/hadoop/*"; }
