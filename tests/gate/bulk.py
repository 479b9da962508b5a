"""Partitions for benchmarks. A batch is kept on disk as it came, and is served as part of a page."""

import os
import re
import tempfile

from catalog import beside

NAME = re.compile(rb'"(DatabaseName|TableName)": ?"([^"]*)"')
BATCHES_A_PAGE = 10


class Bulk:
    def __init__(self):
        self.file = tempfile.TemporaryFile(dir=".", buffering=0)

    def BatchCreatePartition(self, catalog, body):
        start, end = body.index(b"[", body.index(b'"PartitionInputList"')) + 1, body.rindex(b"]")
        names = {key.decode(): name.decode() for key, name in NAME.findall(body[:start] + body[end:])}
        batches = beside(catalog.table(names), "bulk").setdefault("batches", [])
        batches.append((self.file.tell(), end - start))
        self.file.write(memoryview(body)[start:end])
        return b"{}"

    def GetPartitions(self, catalog, request):
        segment = request.get("Segment", {"SegmentNumber": 0, "TotalSegments": 1})
        batches = beside(catalog.table(request), "bulk").get("batches", [])
        batches = batches[segment["SegmentNumber"] :: segment["TotalSegments"]]
        start = int(request.get("NextToken", 0))
        end = start + BATCHES_A_PAGE
        items = b",".join(os.pread(self.file.fileno(), size, at) for at, size in batches[start:end])
        more = b',"NextToken":"%d"' % end if end < len(batches) else b""
        return b"".join((b'{"Partitions":[', items, b"]", more, b"}"))
