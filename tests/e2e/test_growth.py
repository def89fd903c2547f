"""Whatever a server sends, memory, time and descriptors stay within their limits."""

import base64
import contextlib
import gzip
import hashlib
import itertools
import struct
import zlib

import brotli
import pytest
import zstandard
from programs import BIN, execute, limited, load, peak_kilobytes
from quic_servers import caddy
from scripted import HANG_UP, SILENCE, Scripted, reply
from stream_peers import PEERS, SHOP, event_server

PACKERS = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "br": lambda plain: brotli.compress(plain, quality=2, lgwin=20),
    "zstd": zstandard.compress,
    "gzip, zstd": lambda plain: zstandard.compress(gzip.compress(plain)),
}
VERSIONS = ["http1", "http2", "http3"]
EVENTS = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
FLOWS = [BIN / "test-flows"]
LIST = ["--grpc=shop.v1.Shop/List", f"--proto={SHOP}", f"--import-path={PEERS}"]
MIB = 1 << 20


def packed(plain, coding, *fields):
    return reply(PACKERS[coding](plain), 200, f"Content-Encoding: {coding}", *fields)


@contextlib.contextmanager
def served(script, version, certificates):
    """Yields the arguments that reach a scripted server in that version of HTTP."""
    with Scripted(script) as server:
        if version == "http1":
            yield [server.url]
            return
        routes = f"handle /x* {{\nreverse_proxy {server.authority} {{\nflush_interval -1\n}}\n}}"
        with caddy(certificates, routes=routes) as front:
            # Without this header, Caddy would ask for gzip itself, and decode it.
            yield [f"--{version}", "-HAccept-Encoding: gzip", front.url + "/x"]


def upgrade(request):
    key = request.field("sec-websocket-key") + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
    accept = base64.b64encode(hashlib.sha1(key.encode()).digest()).decode()
    fields = ["Upgrade: websocket", "Connection: Upgrade", f"Sec-WebSocket-Accept: {accept}"]
    if request.field("sec-websocket-extensions"):
        fields.append("Sec-WebSocket-Extensions: permessage-deflate")
    return "\r\n".join(["HTTP/1.1 101 Switching Protocols", *fields, "", ""]).encode()


def frame(payload, deflates=False):
    if deflates:
        packer = zlib.compressobj(wbits=-15)
        payload = (packer.compress(payload) + packer.flush(zlib.Z_SYNC_FLUSH))[:-4]
    return struct.pack(">BBQ", 0xC1 if deflates else 0x81, 127, len(payload)) + payload


def subscription(server):
    return ["--receive-only", f"ws://{server.authority}"]


def grpc_item(size):
    """A compressed message whose name has that size, which is a multiple of 16,384 below 2 MiB."""
    message = gzip.compress(bytes([0x0A, 0x80, 0x80, size >> 14]) + b"a" * size)
    return struct.pack(">BI", 1, len(message)) + message


GRPC = b"HTTP/1.1 200 OK\r\nContent-Type: application/grpc\r\nGrpc-Encoding: gzip\r\n"


def chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


def large_json(size):
    return b'{"choices":[{"delta":{"content":"%s"}}],"ok":true}' % (b"a" * size)


# For each kind: the flags, and what answers a request when the content has some size.
HELD = {
    "event": (["--sse"], lambda _, size: EVENTS + b"\r\ndata: " + large_json(size) + b"\n\n"),
    "model": (["--llm", "-b{}"], lambda _, size: EVENTS + b"\r\ndata: " + large_json(size) + b"\n\n"),
    "event type": (["--sse"], lambda _, size: EVENTS + b"\r\nevent: " + large_json(size) + b"\ndata:\n\n"),
    "message": (["--receive-only"], lambda asked, size: upgrade(asked) + frame(large_json(size))),
    "deflated": (
        ["--receive-only", "--ws-deflate"],
        lambda asked, size: upgrade(asked) + frame(large_json(size), True),
    ),
    "lua": (["-s", "read.lua"], lambda _, size: reply(large_json(size))),
}


@pytest.mark.release_only
@pytest.mark.parametrize("kind", HELD)
def test_large_content_is_let_go_once_it_is_judged(kind, write):
    """Forty connections get 4 MiB each, one after the other."""
    write("read.lua", "function response() collectgarbage() end")
    flags, answer = HELD[kind]
    peaks = []
    for size, gap in (1, 0), (4 * MIB, 0.1):

        def script(request, size=size, gap=gap):
            if request.number > 40:
                return [SILENCE]
            return [request.number * gap, answer(request, size), SILENCE]

        with Scripted(script) as server:
            url = server.url.replace("http", "ws") if "--receive-only" in flags else server.url
            peaks.append(peak_kilobytes("-t1", "-c40", f"-d{0.5 + 45 * gap}", *flags, url, code=None))
    assert 4000 < peaks[1] - peaks[0] < 80_000


def ends_on_time(*arguments, **options):
    """Each of these took a minute or more while all that one read gave was decoded at once."""
    run = load("-t1", "-c40", "-d1", *arguments, code=None, **options)
    assert run["duration_s"] < 4
    return run


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("coding", ["gzip", "br", "zstd"])
def test_compressed_events_do_not_stretch_the_run(executor, version, coding, certificates):
    head = EVENTS + f"Content-Encoding: {coding}\r\n\r\n".encode()
    with served([head + PACKERS[coding](b"data:\n\n" * 8 * MIB), SILENCE], version, certificates) as route:
        run = ends_on_time(executor, "--sse", *route)
    assert run["events/count"] > 0 and run["errors/causes"] == {}


@pytest.mark.parametrize("version", VERSIONS)
def test_compressed_bodies_do_not_stretch_the_run(version, certificates):
    with served([packed(b"ab" * 30 * MIB, "gzip, zstd")], version, certificates) as route:
        run = ends_on_time("-c200", "--expect-body=bb", *route)
    assert run["requests/sent"] > 0


def test_compressed_bodies_do_not_stretch_a_scenario():
    with Scripted([packed(bytes(60 * MIB), "gzip, zstd")]) as server:
        run = ends_on_time("-c200", server.url, "size", str(60 * MIB), program=FLOWS)
    assert run["requests/sent"] > 0


def test_deflated_messages_do_not_stretch_the_run(executor):
    messages = frame(b"ab" * 30 * MIB, True) * 10
    with Scripted(lambda request: [upgrade(request) + messages, SILENCE]) as server:
        run = ends_on_time(executor, "--ws-deflate", *subscription(server))
    assert run["errors/causes"] == {}


def test_compressed_grpc_messages_do_not_stretch_the_run(certificates):
    with served([GRPC + b"\r\n" + grpc_item(MIB) * 500, SILENCE], "http2", certificates) as route:
        ends_on_time(*LIST, "--expect-json=/itemName", *route[1:])


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("coding", PACKERS)
def test_a_highly_compressed_stream_is_read_whole(executor, version, coding, certificates):
    plain = (b"data: " + b"a" * 92 + b"\n\n") * 30_000 + b"data: last\n\n"
    with served([packed(plain, coding, "Content-Type: text/event-stream")], version, certificates) as route:
        run = load(executor, "-c2", "-n4", "--sse", "--expect-body=last", *route)
    assert run.is_clean(4) and (run["events/count"], run["outcomes/good"]) == (4 * 30_001, 4)


def test_one_read_of_a_stream_may_expand_past_the_limit_on_a_body():
    plain = (b"data: " + b"a" * MIB + b"\n\n") * 70
    with Scripted([packed(plain, "gzip, zstd", "Content-Type: text/event-stream")]) as server:
        run = load("-c1", "-n1", "--sse", server.url)
    assert run.is_clean(1) and run["events/count"] == 70


@pytest.mark.parametrize("version", VERSIONS)
def test_a_fault_is_found_behind_what_had_to_wait(version, certificates):
    body = gzip.compress(b"data: a\n\n" * 100_000) + b"\x1f\x8bnot gzip"
    answer = reply(body, 200, "Content-Encoding: gzip", "Content-Type: text/event-stream")
    with served([answer], version, certificates) as route:
        run = load("-c1", "-n2", "--sse", *route, code=None)
    assert (run["events/count"], run["errors/causes"]) == (200_000, {"malformed_gzip": 2})


@pytest.mark.parametrize("version", ["http1", "http2"])
def test_events_that_came_before_a_failure_are_counted(version):
    flags = ["--http2"] if version == "http2" else []
    with event_server(version) as node:
        run = load("-c1", "-n1", "--sse", *flags, node.url + "/?fault=packed", code=None)
    assert (run["events/count"], run["requests/failed"]) == (1_000_000, 1)


def test_a_stream_whose_failure_waits_to_be_decoded_is_not_good(executor):
    body = gzip.compress(b"data:\n\n" * 8 * MIB) + b"\x1f\x8bnot gzip"
    with Scripted([EVENTS + b"Content-Encoding: gzip\r\n\r\n" + body, SILENCE]) as server:
        run = ends_on_time(executor, "--sse", "--check=errors==0", server.url)
    assert run.code == 3 and run["outcomes/good"] == 0


def test_a_message_that_waits_to_be_inflated_leaves_its_stream_undecided():
    messages = frame(b"ab" * 30 * MIB, True) * 10 + b"\x88\x02\x03\xf3"
    with Scripted(lambda request: [upgrade(request) + messages, HANG_UP]) as server:
        run = ends_on_time("--ws-deflate", *subscription(server))
    assert run["outcomes/good"] == 0 and run["outcomes/undecided"] > 0


def test_a_response_that_waits_to_be_decoded_is_no_timeout():
    with Scripted([packed(b" " * 60 * MIB + b"ok", "gzip, zstd")]) as server:
        run = load("-t1", "-c100", "-d3", "--timeout=2s", "--expect-body=ok", server.url, code=None)
    assert run["errors/causes"] == {} and run["outcomes/undecided"] > 0


@pytest.mark.parametrize("version", VERSIONS)
def test_highly_compressed_bodies_are_judged_whole(executor, version, certificates):
    right, wrong = (packed(b" " * 6 * MIB + end, "gzip") for end in (b'{"ok":true}', b'{"ok":false}'))
    many = "--pipeline=4" if version == "http1" else "--streams=4"
    with served(lambda asked: [right if asked.number % 3 else wrong], version, certificates) as route:
        run = load(executor, "-c1", "-n12", many, "--expect-json=/ok=true", *route, code=None)
    assert run.is_clean(12) and (run["outcomes/good"], run["errors/causes"]) == (8, {"wrong_json": 4})


@pytest.mark.parametrize("version", [*VERSIONS, "until close"])
def test_a_scenario_gets_a_highly_compressed_body_whole(version, certificates):
    script = [packed(bytes(6 * MIB), "gzip")]
    if version == "until close":
        script = [
            b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n" + gzip.compress(bytes(6 * MIB)),
            HANG_UP,
        ]
    with served(script, version.replace("until close", "http1"), certificates) as route:
        run = load("-c2", "-n6", *route, "size", str(6 * MIB), program=FLOWS)
    checked = run["scenario_checks/whole"]
    assert run.is_clean(6) and checked["passed"] >= 4 and checked["failed"] == 0


def test_highly_compressed_messages_are_read_whole(executor):
    messages = frame(b"a" * MIB, True) * 10 + frame(b"last", True) + b"\x88\x02\x03\xe8"
    with Scripted(lambda request: [upgrade(request) + messages, HANG_UP]) as server:
        run = load(executor, "-c2", "-n2", "--ws-deflate", "--expect-body=last", *subscription(server))
    assert (run["events/count"], run["outcomes/good"]) == (22, 2)


def test_highly_compressed_grpc_messages_are_read_whole(certificates):
    head = GRPC + b"Trailer: Grpc-Status\r\nTransfer-Encoding: chunked\r\n\r\n"
    answer = head + chunk(grpc_item(MIB) * 8) + b"0\r\nGrpc-Status: 0\r\n\r\n"
    with served([answer], "http2", certificates) as route:
        run = load("-c1", "-n2", *LIST, "--expect-json=/itemName", *route[1:])
    assert (run["events/count"], run["outcomes/good"]) == (16, 2)


def to_new_hosts(scheme="http"):
    turn = itertools.count()
    return lambda request: [
        reply()
        if request.target.endswith("/end")
        else reply(b"", 302, f"Location: {scheme}://h{next(turn)}.test/x/end")
    ]


FEW_DESCRIPTORS = limited(NOFILE=(128, 128))


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("flow", [[], ["size", "2"]])
def test_redirects_to_many_hosts_do_not_use_up_the_descriptors(executor, version, flow, certificates):
    with served(to_new_hosts("http" if version == "http1" else "https"), version, certificates) as route:
        flags = ["-t1", "-c2", "-n200", "--follow-redirects", "--connect-to", route[-1].split("/")[2]]
        options = {"program": FLOWS} if flow else {}
        run = load(
            executor, *flags, "-k", "--sni=localhost", *route, *flow, preexec_fn=FEW_DESCRIPTORS, **options
        )
    assert run.is_clean(400) and run["outcomes/good"] == 200


def test_a_backlog_of_targets_shares_its_connections_to_the_host_of_a_redirect(write):
    with Scripted() as far:
        script = [0.01, reply(b"", 302, f"Location: {far.url}/")]
        with Scripted(script) as one, Scripted(script) as two:
            targets = write("targets", f"{one.url}/\n{two.url}/\n")
            run = load(
                "-t1",
                "-c1",
                "-R5000",
                "-n100",
                "--follow-redirects",
                "--targets",
                targets,
                one.url,
                code=None,
            )
    assert run["outcomes/good"] == 100 and far.connections <= 2


@pytest.mark.parametrize(
    ("page", "reason"),
    [
        ("<div>" * 500_000, "512 elements deep"),
        ("<table><math><mi><![CDATA[x]]>x<textarea>", "too malformed"),
    ],
    ids=["deep", "malformed"],
)
def test_a_hostile_form_is_an_exception_and_no_crash(page, reason):
    """The second makes Debian's Gumbo fail an assertion."""
    with Scripted([reply(page.encode(), 404)]) as server:
        run = execute(*FLOWS, "-c1", "-n2", server.url, "form", code=1)
    assert reason in run.err
