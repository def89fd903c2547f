"""A UDP server that does what a test says. As a program, it echoes on the port that it is given."""

import socket
import sys
import threading
from dataclasses import dataclass


@dataclass
class Datagram:
    # Counted from one.
    number: int
    body: bytes
    sender: tuple


class UdpServer:
    """`answer` gives the replies to a datagram. Each is bytes, or a pair of bytes and where they go."""

    def __init__(self, answer=lambda request: [request.body], host="127.0.0.1", port=0):
        self.answer = answer
        self.requests = []
        self.socket = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM)
        self.socket.bind((host, port))
        self.socket.settimeout(0.02)
        self.port = self.socket.getsockname()[1]
        self.url = f"udp://[{host}]:{self.port}" if ":" in host else f"udp://{host}:{self.port}"
        self.is_ending = False
        self.thread = threading.Thread(target=self.serve)

    @property
    def bodies(self):
        return [request.body for request in self.requests]

    @property
    def ports(self):
        return [request.sender[1] for request in self.requests]

    def serve(self):
        with self.socket:
            while not self.is_ending:
                try:
                    request = Datagram(len(self.requests) + 1, *self.socket.recvfrom(65536))
                except TimeoutError:
                    continue
                self.requests.append(request)
                for reply in self.answer(request):
                    self.socket.sendto(*(reply if isinstance(reply, tuple) else (reply, request.sender)))

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.is_ending = True
        self.thread.join()


if __name__ == "__main__":
    UdpServer(port=int(sys.argv[1])).serve()
