"""Reads and edits a Glue catalog or an export on S3 through boto3, behind a mount's back.

usage: aws_store.py SOURCE records           prints every record as a staging line
       aws_store.py SOURCE replace OLD NEW   replaces a location or a column's comment
"""

import json
import sys
from urllib.parse import urlsplit

import boto3


def pages(client, operation, key, **arguments):
    for page in client.get_paginator(operation).paginate(**arguments):
        yield from page.get(key, [])


def glue_records(glue):
    """Yields the envelope and the item of each record."""
    for database in pages(glue, "get_databases", "DatabaseList"):
        name = database["Name"]
        yield {"type": "database"}, database
        for function in pages(
            glue, "get_user_defined_functions", "UserDefinedFunctions", DatabaseName=name, Pattern=".*"
        ):
            yield {"type": "function", "database": name}, function | {"Name": function["FunctionName"]}
        for table in pages(glue, "get_tables", "TableList", DatabaseName=name):
            yield {"type": "table", "database": name}, table
            if table.get("PartitionKeys"):
                for item in pages(
                    glue, "get_partitions", "Partitions", DatabaseName=name, TableName=table["Name"]
                ):
                    yield {"type": "partition", "database": name, "table": table["Name"]}, item


def staging_case(value):
    if isinstance(value, list):
        return [staging_case(item) for item in value]
    if isinstance(value, dict):
        return {k[0].lower() + k[1:]: v if k == "Parameters" else staging_case(v) for k, v in value.items()}
    return value


def replace_in_glue(glue, old, new):
    def as_input(shape, item):
        return {k: v for k, v in item.items() if k in glue.meta.service_model.shape_for(shape).members}

    for envelope, item in list(glue_records(glue)):
        before = json.dumps(item.get("StorageDescriptor"))
        after = before.replace(json.dumps(old), json.dumps(new))
        if after == before:
            continue
        item["StorageDescriptor"] = json.loads(after)
        if envelope["type"] == "table":
            glue.update_table(DatabaseName=envelope["database"], TableInput=as_input("TableInput", item))
        else:
            glue.update_partition(
                DatabaseName=envelope["database"],
                TableName=envelope["table"],
                PartitionValueList=item["Values"],
                PartitionInput=as_input("PartitionInput", item),
            )


def s3_objects(s3, bucket, prefix):
    for entry in pages(s3, "list_objects_v2", "Contents", Bucket=bucket, Prefix=prefix):
        if not any(part.startswith(("_", ".")) for part in entry["Key"].split("/")):
            yield entry["Key"], s3.get_object(Bucket=bucket, Key=entry["Key"])["Body"].read().decode()


def main(source, command, old=None, new=None):
    url = urlsplit(source)
    client = boto3.client(url.scheme)
    if url.scheme == "s3":
        for key, text in s3_objects(client, url.netloc, url.path[1:]):
            if command == "records":
                print(text)
            elif json.dumps(old) in text:
                client.put_object(
                    Bucket=url.netloc, Key=key, Body=text.replace(json.dumps(old), json.dumps(new))
                )
    elif command == "records":
        for envelope, item in glue_records(client):
            print(json.dumps(envelope | {"item": staging_case(item)}, default=str))
    else:
        replace_in_glue(client, old, new)


if __name__ == "__main__":
    main(*sys.argv[1:])
