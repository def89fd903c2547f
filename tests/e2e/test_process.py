"""Signals in every phase, closed standard descriptors, and cowrk-serve under clients that stall."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest
from daemons import free_port, is_listening, serve
from programs import BIN, COWRK, background, children_of, execute, limited, wait_until
from scripted import SILENCE, Scripted, reply


def interrupt(process, number=signal.SIGINT):
    process.send_signal(number)
    out, err = process.communicate(timeout=30)
    return process.returncode, out, err


def ends_without_result(process, number=signal.SIGINT):
    code, out, err = interrupt(process, number)
    assert (code, out) == (1, "") and err.startswith("cowrk: interrupted"), (code, out, err)


@pytest.mark.parametrize("flag", ["--body-file", "--targets", "--data", "--script"])
def test_a_signal_ends_the_read_of_a_pipe(flag, hello):
    os.mkfifo("input.lua")
    with background(COWRK, flag, "input.lua", hello) as process, open("input.lua", "w"):
        ends_without_result(process, signal.SIGTERM)


def test_a_signal_ends_a_script_that_never_gets_ready(hello, write):
    script = write("spin.lua", 'function init() io.open("begun", "w"):close() while true do end end')
    with background(COWRK, "-s", script, hello) as process:
        wait_until(Path("begun").exists)
        ends_without_result(process)


def test_a_signal_ends_the_compiler_and_what_it_started(hello, write, monkeypatch):
    compiler = write("slow", '#!/bin/sh\n[ "$1" = --version ] && exit\nsleep 100 &\ntouch begun\nwait\n')
    compiler.chmod(0o755)
    monkeypatch.setenv("CXX", str(compiler))
    with background(COWRK, "-s", write("flow.cpp", ""), hello) as process:
        wait_until(Path("begun").exists)
        assert children_of(process.pid)
        # Standard error stays open for as long as any of them lives.
        ends_without_result(process)


def test_a_signal_before_the_start_time_sends_nothing_and_keeps_the_old_result(write):
    old = write("result.json", "old")
    with Scripted() as server:
        with background(COWRK, "--start-at", time.time() + 600, "--json", old, server.url) as process:
            status = Path(f"/proc/{process.pid}/status")
            wait_until(lambda: int(status.read_text().split("SigCgt:")[1].split()[0], 16) & 2)
            ends_without_result(process)
        assert not server.requests and old.read_text() == "old"


def test_a_signal_in_the_warm_up_ends_a_run_without_responses():
    with Scripted() as server, background(COWRK, "-R50", "--warmup=5m", "--json=-", server.url) as process:
        wait_until(lambda: server.requests)
        code, out, _ = interrupt(process)
    assert code == 4 and json.loads(out)["interrupted"]


def test_a_signal_between_runs_keeps_the_runs_so_far(hello):
    with socket.create_server(("127.0.0.1", 0), backlog=0) as deaf, socket.create_connection(
        deaf.getsockname()
    ):
        sweep = f"--sweep=url={hello},http://127.0.0.1:{deaf.getsockname()[1]}"
        with background(COWRK, "-n10", "-T5m", sweep, "--csv=-") as process:
            process.stdout.readline()
            code, _, err = interrupt(process)
    assert code == 0 and "after 1 of its 2 runs" in err and "unable to connect" not in err


def test_a_signal_gives_up_an_output_that_nobody_reads():
    os.mkfifo("fifo")
    server = Scripted(lambda request: [reply()] if request.number == 1 else [SILENCE])
    with server, background(COWRK, "-c1", "-d5m", "--json=fifo", "--html=page.html", server.url) as process:
        wait_until(lambda: len(server.requests) == 2)
        code, out, err = interrupt(process)
    assert code == 1 and "cannot write" in err and "1 requests in" in out and Path("page.html").exists()


@pytest.mark.parametrize("closed", [(1,), (2,), (0, 1), (0, 1, 2)])
def test_closed_standard_descriptors_are_not_given_to_sockets(closed, executor):
    def close():
        for number in closed:
            os.close(number)

    with Scripted() as server:
        execute(COWRK, executor, "-c4", "-n20", "-T1m", "--json=result.json", server.url, preexec_fn=close)
    assert [request.method for request in server.requests] == ["GET"] * 20
    port = free_port()
    with background(BIN / "cowrk-serve", "hello", executor, "--listen", port, preexec_fn=close) as process:
        wait_until(lambda: is_listening(port) or process.poll() is not None)
        execute(COWRK, "-n10", "-T1m", f"http://127.0.0.1:{port}")


@pytest.mark.parametrize("drip", [b"\r\n", b"\n" * 60000, b"G"], ids=["blank", "flood", "letters"])
def test_bytes_that_make_no_request_do_not_keep_a_connection(drip, executor):
    with (
        serve("hello", executor, "--idle-timeout=200ms") as server,
        socket.create_connection(("127.0.0.1", server.port)) as peer,
        pytest.raises(ConnectionError),
    ):
        give_up = time.monotonic() + 30
        while time.monotonic() < give_up:
            peer.sendall(drip)
            time.sleep(0.02 if len(drip) < 10 else 0)


@pytest.mark.parametrize("file_io", ["sync", "ring"])
def test_downloads_that_stall_hold_up_no_other_and_end_whole(file_io, executor, write):
    content = os.urandom(12 << 20)
    root = write("www/large", content).parent
    write("www/small", "fine")
    flags = [root, executor, "--file-io", file_io]
    with serve(
        "files", *flags, preexec_fn=limited(NOFILE=(64, 64))
    ) as server, contextlib.ExitStack() as stack:
        peers = [
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port), 60)) for _ in range(12)
        ]
        for peer in peers:
            peer.sendall(b"GET /large HTTP/1.0\r\n\r\n")
        for peer in peers:
            peer.recv(1, socket.MSG_PEEK)
        assert subprocess.check_output(["curl", "-sS", "-m30", server.url + "/small"]) == b"fine"
        for peer in reversed(peers):
            with peer.makefile("rb") as stream:
                is_whole = stream.read().partition(b"\r\n\r\n")[2] == content
            assert is_whole
