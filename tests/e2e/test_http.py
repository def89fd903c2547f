"""HTTP/1.1 in every framing, and servers that misbehave."""

import pytest
from daemons import nginx
from programs import load
from scripted import HANG_UP, RESET, SILENCE, Scripted, reply

CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4;ext=1\r\nwiki\r\n0\r\nDigest: x\r\n\r\n"

FRAMINGS = {
    "length": [reply()],
    "chunks in pieces": [step for i in range(0, len(CHUNKED), 7) for step in (CHUNKED[i : i + 7], 0.001)],
    "ended by close": [b"HTTP/1.1 200 OK\r\n\r\nbody", HANG_UP],
    "announced close": [reply(b"", 200, "Connection: close"), HANG_UP],
    "version 1.0": [b"HTTP/1.0 200 OK\r\nContent-Length: 1\r\n\r\nx", HANG_UP],
    "interim first": [b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\n\r\n", 0.001, reply()],
    "304 with a length": [b"HTTP/1.1 304 Not Modified\r\nContent-Length: 77\r\n\r\n"],
    "204": [b"HTTP/1.1 204 No Content\r\n\r\n"],
    "body of 9 MB": [reply(bytes(9_000_000))],
    "head of 40 KB": [reply(b"", 200, "Long: " + "x" * 40_000)],
    "no reason phrase": [b"HTTP/1.1 200\r\nContent-Length: 0\r\n\r\n"],
    "bare line feeds": [b"HTTP/1.1 200 OK\nContent-Length: 1\n\nx"],
}

FAULTS = {
    "truncated body": ([reply(b"0123456789")[:-4], HANG_UP], "connection_closed"),
    "truncated chunks": ([CHUNKED[:55], HANG_UP], "connection_closed"),
    "reset in the head": ([b"HTTP/1.1 200 OK\r\n", 0.02, RESET], "connection_reset"),
    "closed unanswered": ([HANG_UP], "connection_closed"),
    "rubbish": ([b"\x00\x01 not a response\r\n\r\n"], "not_http"),
    "bad length": ([b"HTTP/1.1 200 OK\r\nContent-Length: many\r\n\r\n"], "malformed_bad_content_length"),
    "endless head": ([b"HTTP/1.1 200 OK\r\n" + b"A: b\r\n" * 60_000, SILENCE], "head_too_large"),
    "endless chunk line": ([CHUNKED[:49] + b"x" * 300_000, SILENCE], "chunk_line_too_large"),
}


@pytest.fixture(params=["uring", "uring-nb", "epoll"])
def executor(request):
    return f"--executor={request.param}"


@pytest.mark.parametrize("framing", FRAMINGS)
def test_each_response_counts_once(framing, executor):
    with Scripted(FRAMINGS[framing]) as server:
        run = load(executor, "-t1", "-c2", "-n8", server.url)
    assert run.is_clean(8) and len(server.requests) == 8
    assert run["bytes/read"] == 8 * sum(len(step) for step in FRAMINGS[framing] if isinstance(step, bytes))
    assert run["bytes/written"] == sum(len(request.head) for request in server.requests)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_an_error_and_no_response(fault, executor):
    script, cause = FAULTS[fault]
    with Scripted(script) as server:
        run = load(executor, "-c1", "-n4", server.url, code=4)
    assert (run["requests/failed"], run["errors/read"], run["errors/causes"]) == (4, 4, {cause: 4})
    assert "Socket errors: connect 0, read 4, write 0, timeout 0" in run.out


def test_statuses_from_400_are_bad():
    statuses = [200, 301, 399, 400, 404, 503]
    with Scripted(lambda request: [reply(b"", statuses[request.number % 6])]) as server:
        run = load("-c1", "-n12", server.url)
    assert run["status"] == {str(status): 2 for status in statuses}
    assert "  Non-2xx or 3xx responses: 6\n" in run.out


def test_head_has_no_body():
    with Scripted([reply(b"12345")[:-5]]) as server:
        assert load("-mHEAD", "--pipeline=3", "-c1", "-n9", server.url).is_clean(9)


@pytest.mark.parametrize("pace", [[], ["-R50"]])
def test_closing_an_idle_connection_is_no_error(pace, executor):
    with Scripted([reply(), HANG_UP]) as server:
        assert load(executor, "-c1", "-n10", *pace, server.url).is_clean(10)
    assert len(server.requests) == 10


def test_a_late_response_is_one_timeout_and_keeps_its_latency(executor):
    with Scripted([0.3, reply()]) as server:
        run = load(executor, "-t1", "-c2", "-n4", "-T100ms", server.url)
    assert (run["requests/responses"], run["errors/timeout"], run["latency_us/count"]) == (4, 4, 4)
    assert run["latency_us/min"] >= 300_000 and server.connections == 2


def test_abort_on_timeout_reconnects(executor):
    with Scripted([SILENCE]) as server:
        run = load(executor, "-c1", "-n3", "-T200ms", "--abort-on-timeout", server.url, code=4)
    assert (run["requests/failed"], run["errors/timeout"], run["latency_us/count"]) == (3, 3, 3)


def test_a_silent_server_does_not_hold_the_run(executor):
    with Scripted([SILENCE]) as server:
        run = load(executor, "-t1", "-c3", "-d1", "-T100ms", server.url, code=4)
    assert (run["requests/unfinished"], run["errors/timeout"], run["latency_us/count"]) == (3, 3, 3)
    assert run["latency_us/min"] >= 100_000


def test_a_stall_adds_samples_only_when_wrks_view_is_asked_for():
    counts = []
    for flags in ([], ["--wrk-correction"]):
        with Scripted(lambda request: [0.5 * (request.number == 3), reply()]) as server:
            counts.append(load("-c1", "-n50", *flags, server.url)["latency_us/count"])
    assert counts[0] == 50 < counts[1]


def test_each_pipelined_response_is_timed():
    with Scripted([0.05, reply()]) as server:
        each = load("-c1", "-n8", "--pipeline=4", server.url)
        whole = load("-c1", "-n8", "--pipeline=4", "-B", server.url)
    assert each["latency_us/count"] == 8 and each["latency_us/min"] >= 50_000
    assert whole["latency_us/count"] == 2 and whole["latency_us/min"] >= 200_000


@pytest.mark.parametrize(
    ("flag", "connections"), [("--no-keepalive", 12), ("--requests-per-connection=4", 3)]
)
def test_reconnecting(flag, connections, executor):
    with Scripted() as server:
        assert load(executor, "-c1", "-n12", flag, server.url).is_clean(12)
    assert server.connections == connections


def test_a_large_upload_arrives_whole(write, executor, maybe_tls, tls_context):
    body = bytes(range(256)) * 30_000
    with Scripted(tls=maybe_tls and tls_context) as server:
        assert load(executor, "-c1", "-n2", "-mPUT", "--body-file", write("up", body), server.url).is_clean(2)
    assert [(request.method, request.body == body) for request in server.requests] == [("PUT", True)] * 2


@pytest.mark.release_only
@pytest.mark.parametrize("depth", [1, 16])
def test_nginx_logs_exactly_the_requests_asked_for(tmp_path, maybe_tls, depth):
    with nginx(tmp_path, maybe_tls, settings="keepalive_requests 1000;") as server:
        assert load("-t2", "-c50", "-n100000", f"--pipeline={depth}", server.url).is_clean(100_000)
        assert len(server.log()) == 100_000


@pytest.mark.threaded
@pytest.mark.parametrize(
    "ring", ["--queue-depth=1", "--recv-buffer=7", "--recv=oneshot", "--sqpoll=10ms", "--pin=0", "-i"]
)
def test_ring_flags_keep_the_counts(tmp_path, maybe_tls, ring):
    with nginx(tmp_path, maybe_tls) as server:
        assert load("-t2", "-c70", "-n701", ring, server.url).is_clean(701)
        assert len(server.log()) == 701


def test_bytes_that_come_while_idle_are_not_the_next_response(executor, maybe_tls, tls_context, write):
    pause = write("pause.lua", "n = 0 function delay() n = n + 1 return n == 2 and 2000 or 0 end")
    surplus = [reply(), 0.2, reply(b"", 500)]
    with Scripted(lambda r: surplus if r.number == 1 else [reply()], tls=maybe_tls and tls_context) as server:
        run = load(executor, "-c1", "-n2", "-s", pause, server.url)
    assert run["status"] == {"200": 2} and run["errors/causes"] == {"unexpected_data": 1}


def test_a_request_that_the_server_read_and_dropped_is_not_sent_again(executor):
    with Scripted(lambda request: [0.3, HANG_UP] if request.number == 2 else [reply()]) as server:
        run = load(executor, "-c1", "-n5", "-bx", server.url)
    assert (run["requests/failed"], run["requests/responses"], len(server.requests)) == (1, 4, 5)
