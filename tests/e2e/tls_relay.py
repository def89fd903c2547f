"""Ends TLS on loopback in front of a plain server, and interrupts each connection with TLS's own messages.

Python's ssl module can neither renegotiate nor update keys, so this calls OpenSSL itself.
"""

import contextlib
import ctypes
import ctypes.util
import select
import socket
import threading
from ctypes import POINTER, c_int, c_long, c_ubyte, c_uint, c_void_p

openssl = ctypes.CDLL(ctypes.util.find_library("ssl"))
for returns_pointer in ("TLS_server_method", "SSL_CTX_new", "SSL_new", "SSL_get0_peer_certificate"):
    getattr(openssl, returns_pointer).restype = c_void_p

PEM, VERIFY_PEER, VERIFY_POST_HANDSHAKE, WANT_READ, CLEAR_MODE, AUTO_RETRY = 1, 1, 8, 2, 78, 4


@ctypes.CFUNCTYPE(c_int, c_void_p, POINTER(c_void_p), POINTER(c_ubyte), c_void_p, c_uint, c_void_p)
def choose_first_protocol(_tls, chosen, size, offered, _offered_size, _argument):
    chosen[0], size[0] = offered + 1, c_ubyte.from_address(offered).value
    return 0


def renegotiate(tls):
    openssl.SSL_renegotiate(tls)
    return lambda: not openssl.SSL_renegotiate_pending(tls)


def ask_for_a_certificate(tls):
    openssl.SSL_verify_client_post_handshake(tls)
    return lambda: openssl.SSL_get0_peer_certificate(tls)


def update_keys(tls):
    requested = openssl.SSL_key_update(tls, 1)
    return lambda: requested


class Relay:
    """`interrupt` is called after the client's `after`th record, and gives a test for its having worked.
    With `waits`, the server's bytes are held until then; otherwise they follow at once."""

    def __init__(self, port, certificates, interrupt, after=1, waits=True):
        self.backend, self.interrupt, self.after, self.waits = ("127.0.0.1", port), interrupt, after, waits
        self.completed = 0
        self.context = context = c_void_p(openssl.SSL_CTX_new(c_void_p(openssl.TLS_server_method())))
        openssl.SSL_CTX_use_certificate_file(context, bytes(certificates / "server.crt"), PEM)
        openssl.SSL_CTX_use_PrivateKey_file(context, bytes(certificates / "server.key"), PEM)
        openssl.SSL_CTX_load_verify_locations(context, bytes(certificates / "ca.crt"), None)
        openssl.SSL_CTX_set_session_id_context(context, b"relay", 5)
        openssl.SSL_CTX_set_verify(context, VERIFY_PEER | VERIFY_POST_HANDSHAKE, None)
        openssl.SSL_CTX_ctrl(context, CLEAR_MODE, c_long(AUTO_RETRY), None)
        openssl.SSL_CTX_set_alpn_select_cb(context, choose_first_protocol, None)
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.authority = f"127.0.0.1:{self.listener.getsockname()[1]}"

    def __enter__(self):
        threading.Thread(target=self.accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self.converse, args=self.listener.accept()[:1], daemon=True).start()

    def converse(self, client):
        tls = c_void_p(openssl.SSL_new(self.context))
        with contextlib.suppress(OSError), client, socket.create_connection(self.backend) as server:
            for peer in (client, server):
                peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            openssl.SSL_set_fd(tls, client.fileno())
            if openssl.SSL_accept(tls) == 1:
                self.relay(tls, client, server)
        openssl.SSL_free(tls)

    def relay(self, tls, client, server):
        buffer, records, is_done = ctypes.create_string_buffer(1 << 14), 0, None
        while True:
            if is_done and is_done():
                self.completed, is_done = self.completed + 1, None
            ready = select.select([client] if is_done and self.waits else [client, server], [], [])[0]
            if server in ready:
                data = server.recv(len(buffer))
                if not data or openssl.SSL_write(tls, data, len(data)) <= 0:
                    return
                continue
            size = openssl.SSL_read(tls, buffer, len(buffer))
            if size <= 0:
                if openssl.SSL_get_error(tls, size) != WANT_READ:
                    return
                continue
            server.sendall(buffer.raw[:size])
            records += 1
            if records == self.after:
                if not self.waits:
                    select.select([server], [], [], 1)
                is_done = self.interrupt(tls)
                openssl.SSL_do_handshake(tls)
