"""A scenario's TLS stream, of which one side finishes sending before the other."""

import contextlib
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor

import pytest
from programs import BIN, load


class TlsPeer:
    """Python's own TLS socket cannot read once it has sent the closing alert."""

    def __init__(self, connection, context):
        self.connection, self.input, self.output = connection, ssl.MemoryBIO(), ssl.MemoryBIO()
        self.tls = context.wrap_bio(self.input, self.output, server_side=True)
        self.patiently(self.tls.do_handshake)

    def patiently(self, step):
        while True:
            try:
                return step()
            except ssl.SSLWantReadError:
                self.connection.sendall(self.output.read())
                received = self.connection.recv(65536)
                assert received, "the connection ended without the closing alert"
                self.input.write(received)

    def hear_all(self):
        heard = b""
        with contextlib.suppress(ssl.SSLZeroReturnError):
            while piece := self.patiently(self.tls.read):
                heard += piece
        return heard

    def say_last(self, data):
        self.tls.write(data)
        with contextlib.suppress(ssl.SSLWantReadError):
            self.tls.unwrap()
        self.connection.sendall(self.output.read())


def accept_speaker(door):
    """Before the run, cowrk connects once only to see that the port is open."""
    while True:
        connection = door.accept()[0]
        connection.settimeout(60)
        if connection.recv(1, socket.MSG_PEEK):
            return connection
        connection.close()


def converse(door, context, client_finishes):
    with accept_speaker(door) as connection:
        peer = TlsPeer(connection, context)
        if client_finishes == "last":
            peer.say_last(b"answer")
        heard = peer.hear_all()
        if client_finishes == "first":
            peer.say_last(b"answer")
        return heard


@pytest.mark.parametrize("client_finishes", ["first", "last"])
@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_a_tls_stream_half_closes(executor, tls_context, version, client_finishes):
    tls_context.maximum_version = version
    with socket.create_server(("127.0.0.1", 0)) as door, ThreadPoolExecutor() as pool:
        door.settimeout(60)
        url = f"tls://127.0.0.1:{door.getsockname()[1]}"
        heard = pool.submit(converse, door, tls_context, client_finishes)
        run = load(executor, "-c1", "-n1", url, client_finishes, program=[BIN / "test-flows"])
        assert heard.result() == b"question"
    assert run.is_clean(1) and run["scenario_checks/heard/passed"] == 1
