"""Hostile servers, tight limits, and memory."""

import itertools
import os
import resource
import shutil
import signal
import statistics
import tempfile
from pathlib import Path

import pytest
from daemons import free_port, installed, serve
from programs import BIN, COWRK, background, execute, load, peak_kilobytes, wait_until
from scripted import Scripted


def test_the_load_resumes_when_a_killed_server_is_back(executor):
    port, path = free_port(), Path("rows.csv")

    def latest():
        """Whether the newest interval had responses, and errors."""
        rows = path.read_text().split("\n")[1:-1] if path.exists() else []
        return [cell != "0" for cell in rows[-1].split(",")[1:3]] if rows else None

    with serve("hello", port=port, exit_code=-signal.SIGKILL) as first:
        flags = [executor, "-c4", "-R500", "-d5m", "-T1m", "--interval=100ms", "--csv", path]
        with background(COWRK, *flags, first.url) as process:
            wait_until(lambda: latest() == [True, False])
            first.process.kill()
            first.process.wait()
            wait_until(lambda: latest() == [False, True])
            with serve("hello", port=port):
                wait_until(lambda: latest() == [True, False])
            process.send_signal(signal.SIGINT)
            assert "Socket errors: connect" in process.communicate(timeout=60)[0] and process.returncode == 0


@pytest.mark.release_only
@pytest.mark.parametrize(
    ("head", "piece"),
    [
        (b"HTTP/1.1 200 OK\r\n\r\n", bytes(1 << 16)),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", b"8000\r\n" + bytes(1 << 15) + b"\r\n"),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n", b"Trailer: x\r\n" * 1000),
        (b"", b"HTTP/1.1 100 Continue\r\n\r\n" * 1000),
    ],
    ids=["body", "chunks", "trailers", "interim responses"],
)
def test_an_endless_response_meets_the_runs_end_in_bounded_memory(head, piece, executor):
    with Scripted(lambda _: itertools.chain([head], itertools.repeat(piece))) as server:
        assert peak_kilobytes(executor, "-c1", "-d1", server.url, code=4) < 25_000


def test_an_endless_body_for_a_script_meets_its_limit(write):
    with Scripted(
        lambda _: itertools.chain([b"HTTP/1.1 200 OK\r\n\r\n"], itertools.repeat(bytes(1 << 20)))
    ) as server:
        run = load("-c1", "-n1", "-s", write("s.lua", "function response() end"), server.url, code=4)
    assert run["errors/causes"] == {"body_too_large": 1}


@pytest.mark.release_only
def test_fifteen_thousand_connections(hello, executor):
    run = load(executor, "-c15000", "-n45000", hello)
    assert run.is_clean(45_000) and run["connect_us/count"] == 15_000


@pytest.mark.release_only
def test_memory(hello):
    # The kernel's count of one and the same run varies by half a megabyte.
    few = statistics.median(peak_kilobytes("-t1", "-c100", "-n20000", hello) for _ in range(5))
    many = peak_kilobytes("-t1", "-c5100", "-n20000", hello)
    # Over four fifths of the base are pages of the program and its libraries.
    assert few * 1024 < 10_000_000 and (many - few) * 1024 / 5000 < 2000
    assert peak_kilobytes("-t1", "-c100", "-n200000", hello) < few + 700


@pytest.mark.release_only
def test_ten_thousand_thinking_users(hello):
    command = ["/usr/bin/time", "-f", "%M", BIN / "example-shopper", "-c10000", "-n30000", "-T1m", hello]
    assert int(execute(*command).err.split()[-1]) < 97_000


@pytest.mark.release_only
@pytest.mark.parametrize(
    ("kilobytes", "threads"), [(0, 2), (8, 2), (16, 2), (32, 2), (64, 2), (256, 2), (8192, 100)]
)
def test_an_ordinary_user_with_little_locked_memory(kilobytes, threads):
    user = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as public:
        os.chmod(public, 0o755)
        limit = min(kilobytes * 1024, resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] % 2**64)
        program = [installed("prlimit"), f"--memlock={limit}", shutil.copy(COWRK, public)]
        run = load("--self", f"-t{threads}", "-c200", "-n2000", program=program, cwd=public, **user)
    assert run.is_clean(2000) and (run["executor"] == "uring" or "locked-memory" in run.err)


@pytest.mark.release_only
def test_running_out_of_local_ports_is_not_blamed_on_the_server():
    isolated = [installed("unshare"), "--net", "--map-root-user"]
    if (attempt := execute(*isolated, "true", code=None)).code != 0:
        pytest.skip(f"no right to make a network namespace: {attempt.err.strip()}")
    narrow = f"""{installed("ip")} link set lo up
        echo 40000 40019 >/proc/sys/net/ipv4/ip_local_port_range
        exec "$@" """
    run = load("--self", "-c40", "-d1", program=[*isolated, "sh", "-c", narrow, "sh", COWRK])
    assert list(run["errors/causes"]) == ["out_of_local_ports"] and "not the server's fault" in run.err


@pytest.mark.release_only
def test_running_out_of_descriptors_is_not_blamed_on_the_server(hello):
    with background(COWRK, "-c2", "-d5m", "--no-keepalive", "--interval=50ms", "--csv=-", hello) as process:
        process.stdout.readline()
        resource.prlimit(process.pid, resource.RLIMIT_NOFILE, (3, 3))
        wait_until(lambda: process.stdout.readline().split(",")[2] != "0")
        process.send_signal(signal.SIGINT)
        assert "ran out of file descriptors" in process.communicate(timeout=60)[1]
