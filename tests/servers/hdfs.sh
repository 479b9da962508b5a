# shellcheck shell=bash
# One NameNode and one DataNode of Hadoop 3.3, with WebHDFS. The SOURCE is an hdfs:// folder.
#   fresh hdfs      another folder
#   webhdfs hdfs    the value for -o webhdfs=
#   request hdfs 'PATH?op=OPERATION' [CURL_OPTION...]   a WebHDFS request, following its redirect

server_install() {
    need_command curl curl
    need_jars hdfs org.apache.hadoop:hadoop-{common,hdfs,hdfs-client}:3.3.6
}

hadoop_command() {
    need_java
    HADOOP=(java "${JAVA_FLAGS[@]}" --add-opens=java.base/java.lang=ALL-UNNAMED "-Djava.io.tmpdir=$DIR"
        -cp "$DIR/conf:$CACHE/jars/hdfs/*")
}

server_init() {
    mkdir -p "$DIR"/conf/webapps/{hdfs,datanode,static}
    printf 'log4j.%s\n' rootLogger=WARN,out appender.out=org.apache.log4j.ConsoleAppender \
        appender.out.layout=org.apache.log4j.SimpleLayout >"$DIR/conf/log4j.properties"
    # Short pages let a small test cover paged listings.
    hadoop_xml "fs.defaultFS=hdfs://127.0.0.1:$(port)" "hadoop.tmp.dir=$DIR/data" dfs.replication=1 dfs.ls.limit=10 \
        "dfs.namenode.http-address=127.0.0.1:$(port web)" dfs.datanode.hostname=127.0.0.1 \
        "dfs.datanode.address=127.0.0.1:$(port data)" "dfs.datanode.http.address=127.0.0.1:$(port data-web)" \
        "dfs.datanode.ipc.address=127.0.0.1:$(port data-ipc)" dfs.namenode.safemode.extension=0 \
        dfs.heartbeat.interval=1 ipc.client.connect.retry.interval=200 >"$DIR/conf/core-site.xml"
    cp "$DIR/conf/core-site.xml" "$DIR/conf/hdfs-site.xml"
    hadoop_command
    "${HADOOP[@]}" org.apache.hadoop.hdfs.server.namenode.NameNode -format -force >"$DIR/format.log" 2>&1 ||
        die "cannot format HDFS: see $DIR/format.log"
}

server_run() {
    hadoop_command
    spawn namenode "${HADOOP[@]}" org.apache.hadoop.hdfs.server.namenode.NameNode
    spawn datanode "${HADOOP[@]}" org.apache.hadoop.hdfs.server.datanode.DataNode
    await listening "$(port data-web)"
    await server_request '/.ready?op=CREATE&overwrite=true' -X PUT --data-binary ready
}

server_source() { echo "hdfs://127.0.0.1:$(port)/${1:-data}"; }

server_fresh() { server_source "data-$SRANDOM"; }

server_webhdfs() { echo "http://127.0.0.1:$(port web)"; }

server_request() {
    curl -sSL --fail-with-body --noproxy '*' --max-time 20 -H 'Content-Type: application/octet-stream' \
        "${@:2}" "$(server_webhdfs)/webhdfs/v1$1&user.name=$(id -un)"
}
