# shellcheck shell=bash
# The Hive 2.3 metastore, from Spark's jars. Its commands are in support/metastore.bash.

# shellcheck source=tests/servers/support/metastore.bash
source "$SERVERS/support/metastore.bash"

SCHEMA=2.3
SETTINGS=(hive.warehouse.subdir.inherit.perms=false)

install_metastore() { need_spark; }

server_classpath() { need_spark && echo "$SPARK_HOME/jars/*"; }
