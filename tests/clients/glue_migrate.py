"""The peer for the benchmark of sync: a plain boto3 loop with batch calls. It prints its seconds.

usage: glue_migrate.py DATABASE TABLE_FOLDER COUNT   creates COUNT tables like that one, with its partitions
"""

import json
import sys
import time
from pathlib import Path

import boto3
from glue_loop import glue_case, write


def main(database, folder, count):
    table = glue_case(json.loads(Path(folder, "table.json").read_text()))
    del table["CreateTime"]
    lines = Path(folder, "partitions.jsonl").read_text().splitlines()
    glue = boto3.client("glue")
    glue.create_database(DatabaseInput={"Name": database})
    start = time.monotonic()
    for number in range(int(count)):
        glue.create_table(DatabaseName=database, TableInput=table | {"Name": f"t{number}"})
        sys.stdin = iter(lines)
        write(glue, {"DatabaseName": database, "TableName": f"t{number}"})
    print(time.monotonic() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
