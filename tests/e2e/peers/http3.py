"""An HTTP/3 server on aioquic that misbehaves as the path asks. Usage: http3.py CERTIFICATE KEY

It prints its port, and its counts when it is ended.
"""

import asyncio
import json
import os
import signal
import sys
from collections import Counter

from aioquic.asyncio import QuicConnectionProtocol, serve
from aioquic.buffer import encode_uint_var
from aioquic.h3.connection import ErrorCode, FrameType, H3Connection, encode_frame
from aioquic.h3.events import HeadersReceived
from aioquic.quic.configuration import QuicConfiguration

counts = Counter()


class Conversation(QuicConnectionProtocol):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.http = None
        self.first_refused = None

    def quic_event_received(self, event):
        if type(event).__name__ == "ProtocolNegotiated":
            self.http = H3Connection(self._quic)
        for happened in self.http.handle_event(event) if self.http else []:
            if isinstance(happened, HeadersReceived):
                self.answer(happened.stream_id, dict(happened.headers)[b":path"].decode())

    def respond(self, stream, body=b"ok", *fields, end=True):
        counts["answered"] += 1
        self.http.send_headers(stream, [(b":status", b"200"), *fields])
        self.http.send_data(stream, body, end_stream=end)

    def go_away(self, first_refused):
        counts["goaways"] += 1
        self.first_refused = first_refused
        frame = encode_frame(FrameType.GOAWAY, encode_uint_var(first_refused))
        self._quic.send_stream_data(self.http._local_control_stream_id, frame)

    def answer(self, stream, path):
        counts["seen"] += 1
        if self.first_refused is not None and stream >= self.first_refused:
            return
        match path:
            case "/goaway":
                if self.first_refused is None:
                    self.go_away(5 * 4)
                if stream < self.first_refused:
                    self.respond(stream)
            case "/reset":
                self._quic.reset_stream(stream, ErrorCode.H3_INTERNAL_ERROR)
            case "/reject":
                self._quic.reset_stream(stream, ErrorCode.H3_REQUEST_REJECTED)
            case "/reject-some" if counts["seen"] % 10 == 0:
                self._quic.reset_stream(stream, ErrorCode.H3_REQUEST_REJECTED)
            case "/close":
                self._quic.close(ErrorCode.H3_EXCESSIVE_LOAD)
            case "/nothing":
                self._quic.send_stream_data(stream, b"", end_stream=True)
            case "/short":
                self.respond(stream, b"ok", (b"content-length", b"3"))
            case "/padded":
                self.respond(stream, b"ok", (b"x-zone", b"\twest "), (b"content-length", b"2  "))
            case "/padded-short":
                self.respond(stream, b"ok", (b"content-length", b"3 "))
            case "/exit-at-third" if counts["seen"] == 3:
                self.close()
                os._exit(0)
            case "/fourth-is-short":
                if stream == 3 * 4:
                    self.respond(stream, b"ok", (b"content-length", b"3"))
            case "/first-hangs" if stream == 0:
                pass
            case "/events":
                self.respond(stream, b"data: 1\n\n", (b"content-type", b"text/event-stream"), end=False)
                asyncio.get_running_loop().call_later(0.05, self.end_events, stream)
            case _:
                self.respond(stream)

    def end_events(self, stream):
        self.http.send_data(stream, b"data: 2\n\ndata: 3\n\n", end_stream=True)
        self.transmit()


async def main():
    settings = QuicConfiguration(is_client=False, alpn_protocols=["h3"])
    settings.load_cert_chain(*sys.argv[1:])
    # It gives out tickets and forgets them, so it rejects all early data.
    server = await serve(
        "127.0.0.1", 0, configuration=settings, create_protocol=Conversation, session_ticket_handler=id
    )
    ended = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, ended.set)
    print(server._transport.get_extra_info("sockname")[1], flush=True)
    await ended.wait()
    print(json.dumps(counts))


asyncio.run(main())
