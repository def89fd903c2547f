"""Whose delay it was: the generator's own hold-ups, and the kernel's timestamps."""

import json
import signal
import time
from pathlib import Path

import pytest
from daemons import serve
from programs import COWRK, PATIENT, background, execute, load, refusal, wait_until
from scripted import HANG_UP, Scripted, reply

STAMPS = "--kernel-timestamps"


def stopped_for_a_while(server, seconds, *flags):
    """The result of a run that is stopped once its first request has arrived."""
    with background(COWRK, "-t1", "--json=stopped.json", *flags, server.url) as process:
        wait_until(lambda: server.requests)
        process.send_signal(signal.SIGSTOP)
        time.sleep(seconds)
        process.send_signal(signal.SIGCONT)
        assert process.wait(60) == 0
    return json.loads(Path("stopped.json").read_text())


@pytest.mark.parametrize("pace", [[], ["-R200"]])
def test_a_stopped_generator_takes_the_blame(executor, pace):
    with Scripted([0.002, reply()]) as server:
        result = stopped_for_a_while(server, 1.5, executor, "-c4", "-d3", "-T1", *pace)
    warnings = "\n".join(result["warnings"])
    assert result["generator"]["longest_stall_us"] >= 1_400_000
    assert "the generator was" in warnings and "the server was slow" not in warnings


def test_wire_latency_leaves_out_a_stop(executor, maybe_tls, tls_context):
    with Scripted([0.5, reply()], tls=maybe_tls and tls_context) as server:
        result = stopped_for_a_while(server, 2.5, executor, STAMPS, PATIENT, "-c1", "-n1")
    usual, wire, added = (result[f"{kind}latency_us"]["max"] for kind in ("", "wire_", "added_"))
    assert 500_000 <= wire < 2_000_000 < usual
    assert abs(usual - wire - added) <= 2


SHAPES = ["--pipeline=1", "--pipeline=4", "--no-keepalive", "-R200"]


@pytest.mark.parametrize(
    ("executor", "shape"),
    [
        ("--executor=uring", "--sqpoll=5ms"),
        *((f"--executor={e}", s) for e in ("uring", "epoll") for s in SHAPES),
    ],
)
def test_every_response_has_a_wire_latency(executor, shape, maybe_tls, tls_context):
    with Scripted([0.002, reply()], tls=maybe_tls and tls_context) as server:
        run = load(executor, STAMPS, shape, "-c2", "-n40", server.url)
    assert run.is_clean(40) and (server.connections == 2 or shape == "--no-keepalive")
    # The kernel may take a moment to start stamping.
    assert 36 <= run["wire_latency_us/count"] == run["added_latency_us/count"] <= 40
    assert run["wire_latency_us/min"] >= 2000 and run["wire_latency_us/max"] <= run["latency_us/max"]


@pytest.mark.parametrize("answer", [[reply(b"x" * 3_000_000)], [b"HTTP/1.1 200 OK\r\n\r\nbody", HANG_UP]])
def test_wire_latency_with_large_and_close_delimited_bodies(executor, answer, write):
    with Scripted([0.01, *answer]) as server:
        run = load(executor, STAMPS, "-c1", "-n4", "--body-file", write("up", b"y" * 8_000_000), server.url)
    assert run.is_clean(4) and run["wire_latency_us/count"] >= 3


def test_wire_latency_is_shown_checked_and_merged():
    with serve("hello", "--delay=5ms") as server:
        for i in (1, 2):
            flags = [STAMPS, "-n20", f"--shard={i}/2", "--check=wire_latency.min>=5ms", f"--json={i}.json"]
            assert "Wire latency" in execute(COWRK, PATIENT, *flags, server.url).out
        assert "wire_latency_us" not in load("-n5", "--check=wire_latency.p99<1h", server.url, code=3).result
    assert "Added by cowrk" in execute(COWRK, "merge", "1.json", "2.json", "--json=all.json").out
    counts = [json.loads(Path(f"{n}.json").read_text())["wire_latency_us"]["count"] for n in (1, 2, "all")]
    assert counts[0] + counts[1] == counts[2]
    execute(COWRK, "report", "all.json", "--html=all.html")
    assert "Wire latency" in Path("all.html").read_text()


@pytest.mark.parametrize("flag", ["--http2", "--unix-socket=none", "--executor=poll", "--executor=select"])
def test_what_has_no_timestamps_is_refused(hello, flag):
    assert STAMPS in refusal(STAMPS, flag, hello)
