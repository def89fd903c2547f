"""Gates and counts against real sockets. The simulator has the exact rules."""

import json
import ssl
import threading
import time
from collections import Counter
from pathlib import Path

import pytest
from daemons import nginx
from programs import COWRK, PATIENT, background, load, wait_until
from scripted import HANG_UP, SILENCE, Scripted, reply


def test_no_post_arrives_twice(executor, maybe_tls, tls_context):
    seen = Counter()

    def drop_each_second(request):
        seen[request.connection] += 1
        return [HANG_UP] if seen[request.connection] == 2 else [reply()]

    with Scripted(drop_each_second, tls=maybe_tls and tls_context) as server:
        run = load(executor, "-c1", "-n10", "--template", "-border={{seq}}", server.url)
    assert sorted(request.body for request in server.requests) == sorted(
        b"order=%d" % i for i in range(1, 11)
    )
    assert (run["requests/failed"], run["requests/resent"]) == (5, 0)


def test_a_server_that_freezes_fails_the_gate(executor):
    with Scripted(lambda request: [reply() if request.number <= 4 else SILENCE]) as server:
        run = load(executor, "-t1", "-c2", "-R50", "-d4", "--check=p50<100ms,errors<1%", server.url, code=3)
    assert [check["passed"] for check in run["checks"]] == [False, False] and run.socket_errors == 0
    assert (
        "the server was out for" in run.out and f"{run['long_waits']} of the requests had waited" in run.err
    )


@pytest.mark.release_only
def test_a_download_may_take_longer_than_silence_may():
    with Scripted([reply(bytes(23))[:-23], *[0.5, b"\0"] * 23]) as server:
        assert load("-c1", "-n1", "-T2", server.url)["requests/responses"] == 1


@pytest.mark.parametrize("in_order", [True, False])
def test_a_body_that_tls_does_not_end_gets_a_warning(executor, tls_context, in_order):
    class Closing(Scripted):
        def play(self, peer: ssl.SSLSocket, steps):
            peer.sendall(b"HTTP/1.1 200 OK\r\n\r\nbody")
            if in_order:
                peer.unwrap()
            return False

    with Closing(tls=tls_context) as server:
        run = load(executor, "-c1", "-n2", server.url)
    assert run.is_clean(2) and ("2 of the bodies had no length" in run.err) != in_order


@pytest.mark.parametrize("protocol", ["", "http2"])
def test_a_new_thread_address_takes_effect(write, protocol):
    script = """
        function init(args) other = wrk.lookup("127.0.0.1", args[1])[1] end
        function response() wrk.thread.addr = other end"""
    folders = [write(f"{name}/empty", "").parent for name in ("first", "second")]
    with nginx(folders[0], None, protocol) as first, nginx(folders[1], None, protocol) as second:
        flags = ["--http2"] if protocol else []
        assert load(*flags, "-c1", "-n9", "-s", write("s.lua", script), first.url, second.port).is_clean(9)
        assert (len(first.log()), len(second.log())) == (1, 8)


@pytest.mark.parametrize(("warmup", "skipping"), [("0", 0), ("500ms", 0), ("0", 4)])
def test_a_search_sees_a_growing_queue_within_one_interval(warmup, skipping):
    lock, free_at = threading.Lock(), 0

    # To sleep within the lock would not keep the order: on a busy machine, a newcomer may get it first.
    def one_at_a_time(request):
        nonlocal free_at
        if request.number % 8 < skipping:
            return [reply()]
        with lock:
            now = time.monotonic()
            free_at = max(free_at, now) + 0.01
            return [free_at - now, reply()]

    with Scripted(one_at_a_time) as server:
        rate = 130 * 8 / (8 - skipping)
        flags = ["-t1", "-c80", "-d1", f"-R{rate}", f"--warmup={warmup}", "--find-rate", "--check=errors<1"]
        command = [COWRK, PATIENT, *flags, "--json=r.json", server.url]
        with background(*command):
            wait_until(lambda: server.connections > 100)
    result = json.loads(Path("r.json").read_text())
    failures = {"rate not achieved", "queue still growing"} if skipping else {"rate not achieved"}
    assert result["search"]["probes"][0]["failure"] in failures and result["interval_s"] == 1
