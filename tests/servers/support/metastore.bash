# shellcheck shell=bash
# What the Hive metastores of every version share. Each keeps its catalog in a database of the
# server mariadb.hive. Locations may be file:, s3://, s3a:// or hdfs://; the last three are kept in
# $DIR/files. Any other scheme, such as gs://, is refused for want of a driver.
#   start thrift[.LABEL] [KEY=VALUE | -JVM_OPTION | JAR...]   extra settings and class path entries
#   fresh thrift        empties the running metastore, but for the database `default`
#   database thrift     the SOURCE of its MariaDB database
#   sql thrift [CLIENT_OPTION...]   the client of that database
#   classpath thrift    the server's jars, which hold Hive's Java client
#   spark thrift [KEY=VALUE...] <SQL   runs Spark SQL (2.3 and 3.1 only): see tests/clients/spark_sql.py
#   hive thrift <SQL    runs DDL through Hive 2.3 (2.3 and 3.1 only): see tests/clients/HiveSql.java
# $DIR/conf/hive-site.xml has the settings. A version's file sets SCHEMA and SETTINGS, and defines
# install_metastore and server_classpath.

# shellcheck source=tests/servers/support/hive-schema.bash
source "$SERVERS/support/hive-schema.bash"
# shellcheck source=tests/servers/support/spark.bash
source "$SERVERS/support/spark.bash"

DATABASE=${NAME//[^a-z0-9]/_}

# The metastore's own releases come without Hadoop, and run no task that needs the rest of Hive.
# shellcheck disable=SC2034
STANDALONE_SETTINGS=(
    metastore.task.threads.always=org.apache.hadoop.hive.metastore.events.EventCleanerTask
    metastore.expression.proxy=org.apache.hadoop.hive.metastore.DefaultPartitionExpressionProxy
)

need_hadoop() {
    need_jars hadoop org.apache.hadoop:hadoop-{common,hdfs-client,mapreduce-client-core}:3.3.6 'org.apache.hadoop:hadoop-hdfs:3.3.6!'
}

server_install() {
    services install mariadb
    need_apt libmariadb-java
    install_metastore
}

server_init() {
    services fresh mariadb.hive "$SCHEMA" "$DATABASE" >/dev/null
    mkdir "$DIR/conf" "$DIR/files" "$DIR/warehouse"
    cat >"$DIR/conf/log4j2.properties" <<'END'
appender.out.type = Console
appender.out.name = out
appender.out.target = SYSTEM_ERR
appender.out.layout.type = PatternLayout
appender.out.layout.pattern = %d %p %c{1}: %m%n
rootLogger.level = warn
rootLogger.appenderRef.out.ref = out
END
}

server_run() {
    local argument classpath extra=() flags=() url
    need_java
    classpath=$DIR/conf:$(server_classpath):/usr/share/java/mariadb-java-client.jar
    classpath+=:$(java_classes "$(server_classpath)" "$SERVERS/support/StandInFileSystem.java")
    for argument; do
        case $argument in
        -*) flags+=("$argument") ;;
        /*) classpath+=:$argument ;;
        *) extra+=("$argument") ;;
        esac
    done
    url=$(server_database)
    hadoop_xml "javax.jdo.option.ConnectionURL=jdbc:${url/hive@/}?useMysqlMetadata=true&permitMysqlScheme" \
        javax.jdo.option.ConnectionDriverName=org.mariadb.jdbc.Driver javax.jdo.option.ConnectionUserName=hive \
        "javax.jdo.option.ConnectionPassword=$TEST_PASSWORD" "hive.metastore.warehouse.dir=file:$DIR/warehouse" \
        hive.metastore.schema.verification=false datanucleus.schema.autoCreateAll=false \
        hive.metastore.server.min.threads=4 hive.hmshandler.retry.interval=100ms \
        fs.{s3,s3a,hdfs}.impl=StandInFileSystem "standin.root=$DIR/files" \
        "${SETTINGS[@]}" "${extra[@]}" >"$DIR/conf/hive-site.xml"
    ln -sf hive-site.xml "$DIR/conf/core-site.xml"
    spawn metastore env LD_PRELOAD="$(loopback_library)" java "${JAVA_FLAGS[@]}" "${flags[@]}" -cp "$classpath" \
        -Dlog4j.configurationFile="$DIR/conf/log4j2.properties" -Djava.io.tmpdir="$DIR" \
        org.apache.hadoop.hive.metastore.HiveMetaStore -p "$(port)"
    await listening "$(port)"
    server_sql -e 'CREATE TABLE IF NOT EXISTS FIRST_DBS AS SELECT * FROM DBS'
}

server_source() { echo "thrift://127.0.0.1:$(port)"; }

server_database() { services source mariadb.hive "$DATABASE"; }

server_sql() { services sql mariadb.hive "$DATABASE" "$@"; }

# The metastore caches no records, so it need not be restarted. Its id sequences go on.
server_fresh() {
    {
        echo 'SET foreign_key_checks = 0; BEGIN;'
        server_sql -e 'SHOW TABLES' |
            grep -vE 'SEQUENCE|^NEXT_|^(FIRST_DBS|CTLGS|VERSION|ROLES|GLOBAL_PRIVS|METASTORE_DB_PROPERTIES|TXNS|AUX_TABLE)$' |
            sed 's/.*/DELETE FROM &;/'
        echo 'INSERT INTO DBS SELECT * FROM FIRST_DBS; COMMIT;'
    } | server_sql
    find "$DIR/files" "$DIR/warehouse" -mindepth 1 -delete
    server_source
}

server_spark() {
    need_spark
    mkdir -p "$DIR/spark"
    SPARK_LOCAL_IP=127.0.0.1 SPARK_CONF_DIR=$DIR/spark PYSPARK_PYTHON=$VENV/bin/python \
        "$VENV/bin/python" "$SERVERS/../clients/spark_sql.py" "spark.hadoop.hive.metastore.uris=$(server_source)" \
        "spark.sql.warehouse.dir=file:$DIR/warehouse" "spark.local.dir=$DIR/spark" \
        "spark.driver.extraJavaOptions=${JAVA_FLAGS[*]/#-Xmx*/}" "$@"
}

server_hive() {
    local classes jars
    need_spark
    jars="$SPARK_HOME/jars/*"
    classes=$(java_classes "$jars" "$SERVERS/../clients/HiveSql.java" "$SERVERS/support/StandInFileSystem.java")
    java "${JAVA_FLAGS[@]}" --add-opens=java.base/java.net=ALL-UNNAMED -Djava.io.tmpdir="$DIR" -cp "$classes:$jars" \
        -Dlog4j.configurationFile="$DIR/conf/log4j2.properties" HiveSql "hive.metastore.uris=$(server_source)" \
        "hive.metastore.warehouse.dir=file:$DIR/warehouse" "hive.exec.scratchdir=$DIR/scratch" hive.cbo.enable=false \
        fs.{s3,s3a,hdfs}.impl=StandInFileSystem "standin.root=$DIR/files" hive.session.silent=true "$@"
}
