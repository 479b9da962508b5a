"""A strict stand-in for AWS Glue on loopback, in front of moto's store. tests/servers/glue.sh runs it.

usage: gate.py PORT [SETTING=VALUE...]

It uses TLS if its folder has key.pem and certificate.pem, and keeps the catalogs there when it is ended.
"""

import asyncio
import collections
import datetime
import json
import pathlib
import pickle
import signal
import ssl
import sys
import traceback

from bulk import Bulk
from controls import Controls
from identity import Identity
from moto.core.exceptions import JsonRESTError
from partitions import FullCatalog
from refusal import Refusal
from shapes import check_request

ACCOUNT = "123456789012"
SAVED = pathlib.Path("catalogs.pickle")
Request = collections.namedtuple("Request", "method path headers body")


def encode(reply):
    if isinstance(reply, bytes):
        return reply
    return json.dumps(
        reply or {}, default=lambda time: time.replace(tzinfo=datetime.UTC).timestamp()
    ).encode()


class Gate:
    def __init__(self, defaults):
        self.controls = Controls(defaults)
        self.identity = Identity(self.controls)
        self.catalogs = {}
        self.bulk = Bulk()

    def catalog(self, region, account):
        if (region, account) not in self.catalogs:
            self.catalogs[region, account] = FullCatalog(region, account, self.controls)
        return self.catalogs[region, account]

    def save(self):
        SAVED.write_bytes(pickle.dumps({key: each.moto.databases for key, each in self.catalogs.items()}))

    def load(self):
        for key, databases in (pickle.loads(SAVED.read_bytes()) if SAVED.exists() else {}).items():
            self.catalog(*key).moto.databases = databases

    def control(self, request):
        command, words = request.path.split("/")[2], request.body.decode().splitlines()
        if command == "fresh":
            self.catalogs, self.bulk = {}, Bulk()
            self.controls.reset()
        elif command == "forget":
            self.controls.forget_calls()
        self.controls.set(filter(None, words))
        return self.controls.report()

    def glue(self, request, operation):
        bench = self.controls.get("mode") == "bench"
        region = self.identity.claim(request)["region"]
        if not bench:
            self.identity.verify(request, "glue")
        self.controls.throttle()
        if bench and operation == "BatchCreatePartition":
            self.controls.admit(operation, request, None)
            return self.bulk.BatchCreatePartition(self.catalog(region, ACCOUNT), request.body)
        arguments = json.loads(request.body)
        self.controls.admit(operation, request, arguments)
        catalog = self.catalog(region, arguments.get("CatalogId", ACCOUNT))
        if bench and operation == "GetPartitions":
            return self.bulk.GetPartitions(catalog, arguments)
        if bench and operation in ("BatchUpdatePartition", "BatchDeletePartition"):
            return {}
        if request.headers.get("content-type") != "application/x-amz-json-1.1" or not hasattr(
            catalog, operation
        ):
            raise Refusal("UnknownOperationException", operation)
        if not bench:
            check_request(operation, arguments)
        return getattr(catalog, operation)(arguments)

    def answer(self, request):
        """Gives a status and a body; or None, to hang up after the call has taken effect."""
        operation = request.headers.get("x-amz-target", "").removeprefix("AWSGlue.")
        try:
            if operation:
                reply = encode(self.glue(request, operation))
                return None if self.controls.fault("lose", operation) else (200, reply)
            if request.path.startswith("/gate/"):
                return 200, encode(self.control(request))
            status, text = (self.identity.sts if request.path == "/" else self.identity.agent)(request)
            return status, text.encode()
        except (Refusal, JsonRESTError) as error:
            refusal = Refusal.of(error)
        except Exception:
            traceback.print_exc()
            refusal = Refusal("GateCrashed", traceback.format_exc(0))
        return refusal.status, encode({"__type": refusal.code, "Message": refusal.message})


class Connection(asyncio.Protocol):
    """As much of HTTP/1.1 as AWS's clients use."""

    def __init__(self, gate):
        self.gate, self.head = gate, None
        self.parts, self.size = [], 0

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        if not self.head:
            data = b"".join(self.parts) + data
            head, found, rest = data.partition(b"\r\n\r\n")
            if not found:
                self.parts = [data]
                return
            first, *lines = head.decode().split("\r\n")
            headers = {name.lower(): value.strip() for name, value in (line.split(":", 1) for line in lines)}
            self.head, self.parts, self.size, data = (*first.split()[:2], headers), [], 0, rest
        self.parts.append(data)
        self.size += len(data)
        if self.size >= int(self.head[2].get("content-length", 0)):
            request = Request(*self.head, b"".join(self.parts))
            self.head, self.parts = None, []
            loop = asyncio.get_running_loop()
            delay = self.gate.controls.number("latency_ms") / 1000 * ("x-amz-target" in request.headers)
            loop.call_at(loop.time() + delay, self.reply, self.gate.answer(request))

    def reply(self, answer):
        if not answer:
            # With no byte at all, libcurl would send the request again by itself.
            self.transport.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n")
            self.transport.close()
        elif not self.transport.is_closing():
            status, body = answer
            self.transport.write(
                b"HTTP/1.1 %d Gate\r\nContent-Length: %d\r\n\r\n%b" % (status, len(body), body)
            )


async def main(port, *defaults):
    gate, tls, ended = Gate(defaults), None, asyncio.Event()
    gate.load()
    if pathlib.Path("key.pem").exists():
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain("certificate.pem", "key.pem")
    loop = asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGTERM, ended.set)
    await loop.create_server(lambda: Connection(gate), "127.0.0.1", int(port), ssl=tls, backlog=1024)
    await ended.wait()
    gate.save()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
