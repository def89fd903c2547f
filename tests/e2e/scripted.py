"""An HTTP/1.1 server on loopback that answers as a test tells it to, and keeps what it received."""

import contextlib
import email
import itertools
import socket
import struct
import threading
import time
from dataclasses import dataclass

HANG_UP, RESET, SILENCE = "hang up", "reset", "silence"


def reply(body=b"ok", status=200, *fields):
    head = [f"HTTP/1.1 {status} Status", *fields, f"Content-Length: {len(body)}", "", ""]
    return "\r\n".join(head).encode() + body


@dataclass
class Request:
    head: bytes
    body: bytes
    connection: int
    number: int
    at: float
    peer: str

    @property
    def method(self):
        return self.head.split()[0].decode()

    @property
    def target(self):
        return self.head.split()[1].decode()

    @property
    def fields(self):
        lines = self.head.decode().split("\r\n")[1:-2]
        return [(name.lower(), value.strip()) for name, _, value in (line.partition(":") for line in lines)]

    def field(self, name):
        return dict(self.fields).get(name)


def parts_of(request):
    """The name, file name, type and content of each part of a multipart form."""
    form = email.message_from_bytes(
        b"Content-Type: " + request.field("content-type").encode() + b"\r\n\r\n" + request.body
    )
    return [
        (
            p.get_param("name", header="content-disposition"),
            p.get_filename(),
            p["content-type"],
            p.get_payload(decode=True),
        )
        for p in form.get_payload()
    ]


class Scripted:
    """`script` lists steps, or is a function from a request to steps: bytes, seconds, or a constant above."""

    def __init__(self, script=None, host="127.0.0.1", tls=None, port=0):
        self.script = script or [reply()]
        self.tls = tls
        self.requests = []
        self.numbers = itertools.count(1)
        self.ended = threading.Event()
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.listener = socket.create_server((host, port), family=family, backlog=1024)
        self.port = self.listener.getsockname()[1]
        self.authority = f"[{host}]:{self.port}" if ":" in host else f"{host}:{self.port}"
        self.url = f"{'https' if tls else 'http'}://{self.authority}"

    def __enter__(self):
        threading.Thread(target=self.accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.ended.set()
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    @property
    def targets(self):
        return [request.target for request in self.requests]

    @property
    def connections(self):
        return len({request.connection for request in self.requests})

    def accept(self):
        with contextlib.suppress(OSError):
            for connection in itertools.count():
                peer, address = self.listener.accept()
                peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(
                    target=self.converse, args=(peer, connection, address[0]), daemon=True
                ).start()

    def converse(self, peer, connection, address):
        with contextlib.suppress(OSError), peer:
            peer = self.tls.wrap_socket(peer, server_side=True) if self.tls else peer
            with peer, peer.makefile("rb") as stream:
                while head := read_head(stream):
                    request = Request(head, b"", connection, next(self.numbers), time.monotonic(), address)
                    request.body = read_body(stream, request)
                    self.requests.append(request)
                    if not self.play(peer, self.script(request) if callable(self.script) else self.script):
                        return

    def play(self, peer, steps):
        for step in steps:
            if isinstance(step, bytes):
                peer.sendall(step)
            elif step == SILENCE:
                self.ended.wait()
            elif step == RESET:
                peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            elif step != HANG_UP:
                time.sleep(step)
            if isinstance(step, str) or self.ended.is_set():
                return False
        return True


def read_head(stream):
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        line = stream.readline()
        if not line:
            return None
        head += line
    return head


def read_body(stream, request):
    if request.field("transfer-encoding") != "chunked":
        return stream.read(int(request.field("content-length") or 0))
    body = b""
    while size := int(stream.readline() or b"0", 16):
        body += stream.read(size + 2)[:-2]
    stream.readline()
    return body
