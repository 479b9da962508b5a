"""The peer for benchmarks: plain boto3 loops with batch calls, on one table. Each prints its seconds.

usage: glue_loop.py write DATABASE TABLE <partitions.jsonl
       glue_loop.py read DATABASE TABLE COUNT      stops after COUNT partitions
"""

import itertools
import json
import sys
import time

import boto3
from aws_store import pages


def glue_case(value):
    if isinstance(value, list):
        return [glue_case(item) for item in value]
    if isinstance(value, dict):
        return {k[0].upper() + k[1:]: v if k == "parameters" else glue_case(v) for k, v in value.items()}
    return value


def write(glue, names):
    while lines := list(itertools.islice(sys.stdin, 100)):
        batch = [glue_case(json.loads(line)) for line in lines]
        for item in batch:
            del item["CreationTime"]
        assert not glue.batch_create_partition(**names, PartitionInputList=batch).get("Errors")


def read(glue, names, count):
    found = pages(glue, "get_partitions", "Partitions", **names)
    assert sum(1 for _ in itertools.islice(found, int(count))) == int(count)


def main(command, database, table, *rest):
    glue, start = boto3.client("glue"), time.monotonic()
    {"write": write, "read": read}[command](glue, {"DatabaseName": database, "TableName": table}, *rest)
    print(time.monotonic() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
