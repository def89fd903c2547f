"""Large inputs are held once, and what cannot fit is refused by name."""

import os
import subprocess

import pytest
from daemons import serve
from programs import COWRK, execute, limited, load, peak_kilobytes, refusal
from scripted import SILENCE, Scripted, reply

ONE_GIB = limited(AS=(1 << 30, 1 << 30))


def sparse(write, name, size):
    os.truncate(path := write(name, ""), size)
    return path


@pytest.mark.release_only
@pytest.mark.parametrize("flags", [[], ["--template"], ["--targets=list"]])
def test_a_sweep_holds_one_body(flags, hello, write):
    write("list", "POST /a\nPUT /b @./body\n")
    flags = [
        *flags,
        "-n2",
        "--sweep=connections=1,2,3,4",
        "--sweep=method=POST,PUT",
        "--body-file=body",
        hello,
    ]
    peaks = []
    for size in 1, 40 << 20:
        sparse(write, "body", size)
        peaks.append(peak_kilobytes(*flags))
    assert peaks[1] - peaks[0] < 60_000


def test_a_sweep_reads_a_pipe_once():
    with Scripted() as server:
        load("-c1", "--sweep=requests=1,2", "--body-file=/dev/stdin", server.url, input="piped")
    assert [request.body for request in server.requests] == [b"piped"] * 3


@pytest.mark.parametrize("flags", [["--pipeline=100"], ["--template", "--pipeline=4"], ["--template"]])
@pytest.mark.parametrize("proxied", [False, True])
def test_shared_fields_arrive_in_order(flags, proxied):
    value = "v" * 20_000
    with Scripted() as server:
        route = ["--proxy", server.url] if proxied else []
        load("-c1", "-n4", *flags, *route, "-H", f"Long: {value}", "-bx", f"http://u:p@{server.authority}")
    for request in server.requests:
        assert [name for name, _ in request.fields] == ["host", "long", "authorization", "content-length"]
        assert (request.field("long"), request.body) == (value, b"x")


@pytest.mark.release_only
@pytest.mark.parametrize("flags", [["-c1", "--pipeline=2000"], ["-c20", "--pipeline=100", "--template"]])
def test_a_long_header_is_held_once(flags, hello):
    short, long = (peak_kilobytes(*flags, "-n2000", "-HLong: " + "v" * size, hello) for size in (1, 30_000))
    assert long - short < 15_000


@pytest.mark.release_only
def test_short_rows_under_a_wide_header_take_little_room(hello, write):
    data = write("wide.csv", ",".join(f"c{i}" for i in range(5000)) + "\n" + "1\n" * 20_000)
    assert peak_kilobytes("-n10", "--data", data, hello + "/{{c0}}") < 50_000


@pytest.mark.release_only
@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["-c500", "--http2", "--streams=60000"], "--connections 500 x --streams 60000"),
        (["-c100", "--pipeline=60000", "-b", "{{seq}}" + "x" * 900], "--pipeline 60000"),
        (["--sweep=streams=1,60000", "--http2", "-c500"], "--streams 60000"),
        (["-c5000", "--pipeline=100", "-s", "large.lua"], "--connections"),
        (["--body-file=large"], "--body-file: cannot read"),
        (["--body-file=/dev/zero"], "--body-file: cannot read"),
        (["--targets=huge"], "2 GiB"),
        (["--data=huge"], "2 GiB"),
    ],
)
def test_what_cannot_fit_is_refused_before_anything_is_sent(flags, named, write):
    write("large.lua", 'function request() return wrk.format("PUT", "/", nil, ("x"):rep(15000)) end')
    sparse(write, "large", 1500 << 20)
    sparse(write, "huge", 5 << 30)
    with Scripted() as server:
        assert named in refusal(*flags, server.url, preexec_fn=ONE_GIB)
    assert not server.requests


@pytest.mark.release_only
def test_memory_that_runs_out_later_is_explained(write):
    script = write("greedy.lua", "function response() end")
    with Scripted([reply(bytes(30_000_000))[:-1], SILENCE]) as server:
        run = execute(
            COWRK, "-t1", "-c200", "-d100", "-T100", "-s", script, server.url, code=1, preexec_fn=ONE_GIB
        )
    assert "out of memory; use fewer" in run.err


def test_a_long_greeting_is_sent_in_pieces():
    with serve("hello", "--body-size=3000000") as server:
        body = subprocess.check_output(["curl", "-sS", server.url, server.url])
    is_right = body == (b"Hello, world\n" * 300_000)[:3_000_000] * 2
    assert is_right
