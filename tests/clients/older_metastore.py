"""Makes a metastore look older, by garbling the names of the calls that Hive 1 lacks.

usage: older_metastore.py PORT   relays to that port on loopback, and prints its own
"""

import socket
import socketserver
import sys
import threading

NEWER_CALLS = [b"get_table_objects_by_name_req", b"get_primary_keys", b"get_foreign_keys"]


def relay(source, target, hidden):
    while data := source.recv(1 << 20):
        for name in hidden:
            data = data.replace(name, name.upper())
        target.sendall(data)
    target.shutdown(socket.SHUT_WR)


class Handler(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as metastore:
            threading.Thread(target=relay, args=(self.request, metastore, NEWER_CALLS), daemon=True).start()
            relay(metastore, self.request, [])


with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
    print(server.server_address[1], flush=True)
    server.serve_forever()
