"""HTTP/2 against nginx and nghttpd, and against scripted frames for what those never do."""

import contextlib
import socket
import struct
import threading

import pytest
from daemons import daemon, free_port, nginx
from programs import COWRK, execute, load
from scripted import Scripted


@contextlib.contextmanager
def nghttpd(folder, certificates, *flags):
    port = free_port()
    keys = [certificates / "server.key", certificates / "server.crt"] if certificates else ["--no-tls"]
    with daemon(port, "nghttpd", "-a", "127.0.0.1", "-d", folder, *flags, port, *keys):
        yield f"{'https' if certificates else 'http'}://127.0.0.1:{port}"


def test_goaway_loses_and_repeats_no_request(tmp_path, maybe_tls, executor):
    with nginx(tmp_path, maybe_tls, "http2", "keepalive_requests 100;") as server:
        assert load(executor, "--http2", "-c10", "--streams=32", "-n50000", server.url).is_clean(50_000)
        assert server.log() == ["GET / HTTP/2.0"] * 50_000


@pytest.mark.threaded
def test_the_servers_stream_limit_and_trailers(tmp_path, write, maybe_tls, executor):
    write("index.html", "hello")
    with nghttpd(tmp_path, maybe_tls, "--max-concurrent-streams=3", "--trailer=sum: 1") as url:
        run = load(executor, "--http2", "-c2", "--streams=20", "-n500", url)
    assert run.is_clean(500) and run["status"] == {"200": 500} and run["requests/resent"] == 0


def test_flow_control_in_both_directions(tmp_path, write, maybe_tls, executor):
    size = 9_000_000
    body = write("upload", bytes(size))
    with nghttpd(tmp_path, maybe_tls, "--echo-upload") as url:
        run = load(executor, "--http2", "-c1", "--streams=3", "-n4", "--body-file", body, url + "/upload")
    assert run.is_clean(4) and run["bytes/read"] > 4 * size and run["bytes/written"] > 4 * size


def test_lua_templates_and_a_rate(tmp_path, write, executor):
    script = """
        local headers = {Connection = "keep-alive", Tag = "t"}
        function request() return wrk.format("POST", "http://localhost/lua", headers, "abc") end
        function response(_, got, body) assert(got["Content-Length"] == "2" and body == "ok") end"""
    with nginx(tmp_path, None, "http2", log_format="$request $http_tag $content_length") as server:
        common = [executor, "--http2", "-c1", "-n2", "-R100"]
        assert load(*common, "-s", write("s.lua", script), server.url).is_clean(2)
        assert load(*common, "--template", "-HTag: {{seq}}", server.url + "/{{seq}}").is_clean(2)
        assert server.log() == ["POST /lua HTTP/2.0 t 3"] * 2 + ["GET /1 HTTP/2.0 1 -", "GET /2 HTTP/2.0 2 -"]


def test_a_scenario(tmp_path, executor):
    with nginx(tmp_path, None, "http2") as server:
        program = [COWRK.with_name("example-shopper")]
        run = load(executor, "--http2", "-c1", "--streams=4", "-n12", server.url, program=program)
        assert run.is_clean(12) and server.log().count("POST /login HTTP/2.0") == 4
    assert run["scenario_checks/has items"] == {"passed": 8, "failed": 0}


def test_there_is_no_silent_fallback(tmp_path, maybe_tls):
    with nginx(tmp_path, maybe_tls) as server:
        run = execute(COWRK, "--http2", "-T1m", server.url, code=1)
        assert "HTTP/2" in run.err and "GET / HTTP/1.1" not in server.log()


def test_a_server_without_alpn_is_refused(tls_context):
    with Scripted(tls=tls_context) as server:
        assert "ALPN" in execute(COWRK, "--http2", "-T1m", server.url, code=1).err


DATA, HEADERS, RST_STREAM, SETTINGS, GOAWAY = 0, 1, 3, 4, 7
END_STREAM, END_HEADERS = 1, 4


def frame(kind, flags, stream, payload=b""):
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def status(stream, code, flags=END_STREAM):
    """A field block that holds only :status, as a literal with an indexed name."""
    return frame(HEADERS, END_HEADERS | flags, stream, b"\x08\x03" + str(code).encode())


@contextlib.contextmanager
def framing_server(answer):
    """Sends `answer(stream)` for each request."""

    def converse(peer):
        with contextlib.suppress(OSError), peer, peer.makefile("rb") as source:
            source.read(24)
            peer.sendall(frame(SETTINGS, 0, 0))
            while len(head := source.read(9)) == 9:
                source.read(int.from_bytes(head[:3], "big"))
                if head[3] == HEADERS:
                    peer.sendall(answer(int.from_bytes(head[5:], "big")))

    def accept():
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=converse, args=[listener.accept()[0]], daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        listener.shutdown(socket.SHUT_RDWR)


def test_an_interim_response_is_none(executor):
    with framing_server(lambda stream: status(stream, 103, 0) + status(stream, 201)) as url:
        assert load(executor, "--http2", "-c1", "-n3", url)["status"] == {"201": 3}


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda stream: frame(RST_STREAM, 0, stream, struct.pack(">I", 2)), "h2_rst_stream_internal_error"),
        (lambda stream: frame(RST_STREAM, 0, stream, struct.pack(">I", 7)), "h2_rst_stream_refused_stream"),
        (
            lambda stream: frame(HEADERS, END_HEADERS | END_STREAM, stream, b"\x82"),
            "h2_stream_protocol_error",
        ),
        (lambda stream: frame(DATA, 0, 0, b"x"), "h2_connection_protocol_error"),
        (lambda _: frame(GOAWAY, 0, 0, struct.pack(">II", 0, 11)), "h2_goaway_enhance_your_calm"),
    ],
)
def test_errors_are_counted_by_their_code(answer, cause, executor):
    with framing_server(answer) as url:
        run = load(executor, "--http2", "-c1", "-n3", url, code=4)
    assert run["errors/causes"] == {cause: 3} and run["requests/failed"] == 3


def test_each_stream_times_out_on_its_own(executor):
    with framing_server(lambda stream: b"" if stream == 1 else status(stream, 200)) as url:
        run = load(executor, "--http2", "-c1", "--streams=2", "-n6", "-T2", "--abort-on-timeout", url)
    assert (run["requests/responses"], run["errors/causes"], run["connect_us/count"]) == (
        5,
        {"timeout": 1},
        1,
    )
