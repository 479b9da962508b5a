"""A relay on loopback that makes a server seem far away, and counts round trips.

usage: slow_link.py SERVER_PORT ROUND_TRIP_MS LOG
Prints its own port. Appends a line to LOG each time a client speaks after the server has.
"""

import asyncio
import contextlib
import sys
import time

SERVER_PORT = int(sys.argv[1])
DELAY = float(sys.argv[2]) / 1000


async def relay(client_reader, client_writer, log):
    server_reader, server_writer = await asyncio.open_connection("127.0.0.1", SERVER_PORT)
    requests = asyncio.Queue()
    answered = True

    async def take_requests():
        nonlocal answered
        while data := await client_reader.read(1 << 20):
            if answered:
                log.write(b"\n")
            answered = False
            requests.put_nowait((time.monotonic() + DELAY, data))

    async def deliver_requests():
        while True:
            due, data = await requests.get()
            await asyncio.sleep(due - time.monotonic())
            server_writer.write(data)
            await server_writer.drain()

    async def deliver_answers():
        nonlocal answered
        while data := await server_reader.read(1 << 20):
            answered = True
            client_writer.write(data)
            await client_writer.drain()

    tasks = [asyncio.create_task(part()) for part in (take_requests, deliver_requests, deliver_answers)]
    await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    for task in tasks:
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError, OSError):
            await task
    server_writer.close()
    client_writer.close()


async def main(log):
    server = await asyncio.start_server(lambda reader, writer: relay(reader, writer, log), "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


with open(sys.argv[3], "ab", buffering=0) as trips:
    asyncio.run(main(trips))
