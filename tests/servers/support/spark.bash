# shellcheck shell=bash
# Spark 3.5, whose jars also hold the Hive 2.3 metastore.

# Sets SPARK_HOME.
need_spark() {
    need_java
    need_pip pyspark==3.5.3
    SPARK_HOME=$(echo "$VENV"/lib/python3*/site-packages/pyspark)
    export SPARK_HOME
}
