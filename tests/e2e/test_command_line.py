"""Flags, wrk's report, and bad input."""

import ctypes
import errno
import re
import signal
import struct

import pytest
from daemons import free_port
from programs import COWRK, background, execute, limited, load, refusal, wait_until
from scripted import Scripted, reply


def received(*flags, path=""):
    with Scripted() as server:
        load("-c1", "-n1", *flags, server.url + path)
    return server.requests[0]


def test_the_default_request():
    assert re.fullmatch(rb"GET / HTTP/1.1\r\nHost: 127.0.0.1:\d+\r\n\r\n", received().head)


@pytest.mark.parametrize(
    ("typed", "sent"), [("?a=1", "/?a=1"), ("/x%2f/../{y}|?z[]=", "/x%2f/../{y}|?z[]="), ("/p#part", "/p")]
)
def test_the_target_goes_out_as_typed(typed, sent):
    assert received(path=typed).target == sent


def test_headers():
    request = received("-H", "A:1", "-H", "A:  2", "-H", "hOsT: other.test", "-a", "ann:pw")
    assert request.fields == [
        ("host", "other.test"),
        ("a", "1"),
        ("a", "2"),
        ("authorization", "Basic YW5uOnB3"),
    ]


def test_a_body_implies_post():
    request = received("-b", "-x, y")
    assert (request.method, request.body) == ("POST", b"-x, y")


def test_ipv6():
    with Scripted(host="::1") as server:
        assert load("-c1", "-n2", server.url).is_clean(2)
    assert server.requests[0].field("host") == f"[::1]:{server.port}"


@pytest.mark.threaded
def test_every_connection_is_used_and_a_low_soft_limit_raised():
    with Scripted() as server:
        assert load("-t4", "-c101", "-n101", server.url, preexec_fn=limited(NOFILE=(40, 1000))).is_clean(101)
    assert server.connections == 101


def test_a_low_hard_limit_is_named(hello):
    assert "hard limit is 50" in refusal("-c100", hello, preexec_fn=limited(NOFILE=(50, 50)))


def test_the_report_has_wrks_lines_and_no_others(hello):
    lines = execute(COWRK, hello, "-t1", "-c2", "-d1s", "--timeout", "30000ms", "--latency").out.splitlines()
    time, rate = r" +\d+\.\d\d(us|ms|s )", r" +\d+\.\d\d[k ]"
    expected = [
        f"Running 1s test @ {hello}",
        "  1 threads and 2 connections",
        r"  Thread Stats   Avg      Stdev     Max   \+/- Stdev",
        rf"    Latency({time}){{3}} +\d+\.\d\d%",
        rf"    Req/Sec({rate}){{3}} +\d+\.\d\d%",
        "  Latency Distribution",
        *(f"     {percent}%{time}" for percent in (50, 75, 90, 99)),
        r"  \d+ requests in \d+\.\d\ds, \d+\.\d\d[KM]?B read",
        r"Requests/sec: +\d+\.\d\d",
        r"Transfer/sec: +\d+\.\d\d[KM]?B",
    ]
    for pattern, line in zip(expected, lines, strict=True):
        assert re.fullmatch(pattern, line)


@pytest.mark.threaded
def test_self():
    assert load("--self", "-n500").is_clean(500)


def test_a_refused_connection():
    port = free_port()
    assert (
        refusal(f"http://127.0.0.1:{port}/") == f"unable to connect to 127.0.0.1:{port} Connection refused\n"
    )


@pytest.mark.threaded
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_reports(number):
    with Scripted([0.01, reply()]) as server, background(COWRK, "-c2", "-d5m", server.url) as process:
        wait_until(lambda: len(server.requests) > 4)
        process.send_signal(number)
        out, err = process.communicate(timeout=60)
    assert process.returncode == 0 and "Requests/sec:" in out, err


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["-c", "many"], "--connections"),
        (["-c0"], "--connections"),
        (["-t4", "-c2"], "--threads"),
        (["-d", "5 parsecs"], "--duration"),
        (["-T", "-1"], "--timeout"),
        (["-H", "no colon"], "--header"),
        (["-H", "A: b\r\nInjected: c"], "line break"),
        (["-m", "GET /"], "--method"),
        (["--body-file", "absent"], "absent"),
        (["--executor", "iocp"], "--executor"),
        (["--executor", "blocking"], "cowrk-serve"),
        (["--executor", "select", "-c2000"], "select"),
        (["--pin", "1023"], "--pin"),
        (["--stages", "10s"], "--stages"),
        (["--check", "p99<quick"], "--check"),
        (["--json", "absent/out.json"], "--json"),
        (["--json", "same", "--csv", "same"], "both"),
        (["--find-rate"], "--check"),
        (["--sweep", "colour=red"], "--sweep"),
        (["--sweep", "connections=1,few"], "few"),
        (["--shard", "3/2"], "--shard"),
        (["--ciphers", "NONSENSE"], "--ciphers"),
        (["--streams", "2"], "--http2"),
        (["--unheard-of"], "--unheard-of"),
    ],
)
def test_bad_input_is_refused_before_any_load(flags, named):
    with Scripted() as server:
        assert named in refusal(*flags, server.url)
    assert not server.requests


@pytest.mark.parametrize(
    "url", ["localhost", "12:30", "ftp://127.0.0.1/", "http://127.0.0.1:99999/", "http://[::1/"]
)
def test_a_malformed_url(url):
    assert "invalid URL" in refusal(url)


def deny_io_uring():
    """Installs a seccomp filter like that of a container, on which io_uring_setup fails."""
    load_call_number, jump_if_equal, give, io_uring_setup = 0x20, 0x15, 0x06, 425
    rules = [
        (load_call_number, 0, 0, 0),
        (jump_if_equal, 0, 1, io_uring_setup),
        (give, 0, 0, 0x0005_0000 | errno.EPERM),
        (give, 0, 0, 0x7FFF_0000),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
    prctl, no_new_privileges, set_seccomp = ctypes.CDLL(None).prctl, 38, 22
    assert prctl(no_new_privileges, 1, 0, 0, 0) == 0
    assert prctl(set_seccomp, 2, struct.pack("HP", len(rules), ctypes.addressof(code)), 0, 0) == 0


def test_auto_falls_back_to_epoll_and_says_why(hello):
    run = load("-n20", hello, preexec_fn=deny_io_uring)
    assert run.is_clean(20) and run["executor"] == "epoll"
    assert "Operation not permitted" in run.err and "using epoll" in run.err


def test_an_explicit_uring_fails_where_it_is_denied(hello):
    assert "io_uring is not available" in refusal("--executor=uring", hello, preexec_fn=deny_io_uring)
