"""Joins each connection to the next one, and passes on their bytes, their ends and their resets."""

import contextlib
import socket
import struct
import sys
import threading


def forward(source, sink):
    try:
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)
    except OSError:
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            # It wakes the other thread, whose read would keep the socket open, and sends nothing.
            sink.shutdown(socket.SHUT_RD)
            sink.close()


def join(first, second):
    for source, sink in (first, second), (second, first):
        source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        threading.Thread(target=forward, args=(source, sink), daemon=True).start()


with socket.create_server(("::", int(sys.argv[1])), family=socket.AF_INET6, dualstack_ipv6=True) as server:
    print("ready", flush=True)
    while True:
        join(server.accept()[0], server.accept()[0])
