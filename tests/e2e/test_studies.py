"""Sweeps, comparisons and the live view."""

import contextlib
import fcntl
import json
import os
import pty
import re
import signal
import struct
import termios
from pathlib import Path

import pytest
from daemons import serve
from programs import COWRK, PATIENT, background, csv_rows, execute, load, wait_until


def test_a_sweep_interleaves_its_repeats(hello):
    sweeps = ["--sweep=connections=1,3", "--sweep=executor=epoll,uring", "--repeat=2"]
    run = load("-t1", "-n9", *sweeps, "--csv=runs.csv", hello)
    order = [(1, "epoll"), (1, "uring"), (3, "epoll"), (3, "uring")] * 2
    assert [(each["connections"], each["executor"]) for each in run["runs"]] == order
    assert [(int(row["connections"]), row["executor"]) for row in csv_rows("runs.csv")] == order
    assert re.search(r"\n +1 +epoll +2 .* \.\. .* 1\.000 ", run.out)


def test_a_swept_value_cannot_become_a_formula(hello):
    load("-n2", "--sweep=sni==1+1,@x", "--csv=runs.csv", hello)
    assert [row["sni"] for row in csv_rows("runs.csv")] == ["'=1+1", "'@x"]


def test_an_interrupted_sweep_keeps_what_it_finished(hello):
    rows = Path("runs.csv")
    with background(
        COWRK, "-R10", "--sweep=duration=100ms,5m", "--json=runs.json", "--csv", rows, hello
    ) as process:
        wait_until(lambda: rows.exists() and rows.read_text().count("\n") == 2)
        process.send_signal(signal.SIGINT)
        assert "after 1 of its 2 runs" in process.communicate(timeout=60)[1]
    assert len(json.loads(Path("runs.json").read_text())["runs"]) == 1


def test_compare(hello):
    execute(COWRK, "-c1", "-n5", "--json=fast.json", hello)
    with serve("hello", "--delay=300ms") as server:
        execute(COWRK, "-c2", "-n2", "--json=slow.json", server.url)
    run = execute(COWRK, "compare", "fast.json", "slow.json", "--max-regression=5%", code=3)
    assert "cannot tell" in run.out and "REGRESSION" in run.out and "settings differ: connections" in run.err
    same = execute(COWRK, "compare", "fast.json", "fast.json", "--max-regression=5%", "--markdown")
    assert re.search(r"\| p99 .*\| \+0\.0% ", same.out) and same.err == ""


def test_two_repeats_do_not_hide_a_great_slowdown():
    # The old runs wait too, so that a busy machine cannot make one of them many times the other.
    for name, delay in (("fast", "200ms"), ("slow", "2s")):
        with serve("hello", f"--delay={delay}") as server:
            execute(COWRK, PATIENT, "-c1", "-n1", "--repeat=2", f"--json={name}.json", server.url)
    assert (
        "REGRESSION" in execute(COWRK, "compare", "fast.json", "slow.json", "--max-regression=5%", code=3).out
    )


def on_a_terminal(url, *flags, columns=120, interrupt_at=None):
    """What the run writes to standard error."""
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))
    shown = b""
    with background(COWRK, "-R200", "-T1m", "--interval=100ms", *flags, url, stderr=terminal) as process:
        os.close(terminal)
        with contextlib.suppress(OSError):
            while True:
                shown += os.read(screen, 65536)
                if interrupt_at and interrupt_at.encode() in shown:
                    process.send_signal(signal.SIGINT)
                    interrupt_at = None
        assert "\x1b" not in process.stdout.read()
    os.close(screen)
    # A busy machine gives any run these, after its report.
    return re.sub(r"(warning|tail): .*\n", "", shown.decode())


@pytest.fixture(autouse=True)
def capable_terminal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.delenv("NO_COLOR", raising=False)


@pytest.mark.parametrize(
    ("flags", "label"), [([], "░"), (["--repeat=2"], "1/2"), (["--find-rate", "--check=errors<1"], "probe 1")]
)
def test_the_live_view_leaves_the_terminal_clean_after_an_interrupt(hello, flags, label):
    shown = on_a_terminal(hello, "-d5m", *flags, interrupt_at="p99")
    for expected in (label, "s left", "/s", "█", "p50", "errors 0", "\x1b[36m"):
        assert expected in shown
    assert shown.endswith("\r\x1b[K") and "\n" not in shown


def test_the_live_view_shows_statuses_and_failing_checks(hello):
    shown = on_a_terminal(hello, "-d5m", "--check=p99<1m,p50<1us", interrupt_at="FAILING")
    assert " 200:" in shown and "FAILING p50<1us\x1b" in shown


def test_the_live_view_honours_no_color_and_a_narrow_window(hello, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    lines = on_a_terminal(hello, "-d5m", columns=30, interrupt_at="/s").split("\r\x1b[K")
    assert all(len(line) < 30 and "\x1b" not in line for line in lines)


def test_the_live_view_is_silent_with_quiet_and_in_a_pipe(hello):
    assert on_a_terminal(hello, "-d500ms", "--quiet") == ""
    assert "\r" not in execute(COWRK, "-R200", "-d500ms", hello).err
