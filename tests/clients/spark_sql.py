"""Runs the SQL on standard input in one Spark session, and prints each result row, tab-separated.

usage: spark_sql.py [SPARK_SETTING=VALUE...] <SQL

A statement ends with a semicolon at the end of a line. Between statements, a line "-- > FILE" sends
the rows that follow to FILE, so that one start of Spark can serve many checks. The first statement
that fails ends the run with status 1.
"""

import re
import sys
from contextlib import ExitStack

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

SETTINGS = {
    "spark.master": "local[1]",
    "spark.driver.host": "127.0.0.1",
    "spark.log.level": "ERROR",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.hadoop.hive.exec.dynamic.partition.mode": "nonstrict",
}


def main():
    settings = SETTINGS | dict(argument.split("=", 1) for argument in sys.argv[1:])
    spark = SparkSession.builder.config(map=settings).enableHiveSupport().getOrCreate()
    output = sys.stdout
    with ExitStack() as files:
        for statement in re.split(r";[ \t]*$", sys.stdin.read(), flags=re.MULTILINE):
            for name in re.findall(r"^-- > (.+)$", statement, flags=re.MULTILINE):
                output = files.enter_context(open(name, "w", encoding="utf-8"))
            if not re.sub(r"^--.*$", "", statement, flags=re.MULTILINE).strip():
                continue
            try:
                rows = spark.sql(statement).collect()
            except (PySparkException, Py4JJavaError) as error:
                sys.exit(f"{statement.strip()}\n{error}")
            for row in rows:
                print(*("NULL" if value is None else value for value in row), sep="\t", file=output)


if __name__ == "__main__":
    main()
