"""Joins each connection to the next one, and passes on their bytes, their ends and their resets."""

import contextlib
import socket
import struct
import sys
import threading

TCP_CLOSE = 7
# The sockets whose output was ended, and that therefore close without a reset.
ended = set()


def forward(source, sink):
    try:
        while data := source.recv(65536):
            sink.sendall(data)
        # Only one call is told of a reset. If that was the other thread's send, this read saw a plain end.
        if source.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 1)[0] == TCP_CLOSE and source not in ended:
            raise ConnectionResetError
        ended.add(sink)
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
