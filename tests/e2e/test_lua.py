"""Lua scripts, mostly by difference with wrk itself."""

import re
import signal
from pathlib import Path

import pytest
from daemons import free_port, installed
from programs import COWRK, background, execute, load, wait_until
from scripted import Scripted, reply

SCRIPTS = Path(__file__).with_name("lua")


def until_enough(program, servers, *arguments):
    """What the servers received first, in a form that does not depend on the order of headers."""
    with background(program, "-d2m", "-T1m", *arguments) as process:
        wait_until(lambda: all(len(server.requests) >= 9 for server in servers))
        # wrk can sleep through an early SIGINT, so it is left to the SIGTERM that ends the block.
        if program == COWRK:
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
    return [
        (request.method, request.target, sorted(request.fields), request.body)
        for server in servers
        for request in server.requests[:9]
    ]


@pytest.mark.parametrize("script", ["post", "counter", "pipeline", "paths", "json", "token"])
def test_the_server_receives_what_wrk_sends(script, write, executor):
    paths, port, seen = write("paths.txt", "/x\n/y?z=1\n"), free_port(), []
    for program, *flags in ([installed("wrk")], [COWRK, executor]):
        with Scripted([reply(b"-body", 200, "X-Token: t1")], port=port) as server:
            arguments = [
                "-t1",
                "-c1",
                "-H",
                "Extra: 1",
                "-s",
                SCRIPTS / f"{script}.lua",
                server.url + "/p?q",
                paths,
            ]
            seen.append(until_enough(program, [server], *flags, *arguments))
    assert seen[0] == seen[1]


@pytest.mark.threaded
def test_threads_can_have_addresses_of_their_own():
    port, seen = free_port(), []
    for program in (installed("wrk"), COWRK):
        with Scripted(port=port) as one, Scripted(host="127.0.0.2", port=port) as two:
            seen.append(
                until_enough(program, [one, two], "-t2", "-c2", "-s", SCRIPTS / "addresses.lua", one.url)
            )
    assert seen[0] == seen[1] and seen[1][-1][1] == f"/2/127.0.0.2:{port}"


def test_stop_and_done_see_what_they_see_under_wrk():
    printed = []
    for program, length in ((installed("wrk"), "-d4"), (COWRK, "-d2m")):
        with Scripted(lambda request: [reply(b"ok", 404 if request.number % 2 else 200)]) as server:
            out = execute(program, "-t1", "-c1", length, "-T1m", "-s", SCRIPTS / "report.lua", server.url).out
        printed.append(re.findall(r"^done\t.*", out, re.M))
    assert printed[0] == printed[1] and len(printed[1]) == 4


def test_wrk2s_statistics_with_a_rate_and_tls(write, tls_context):
    script = write(
        "s.lua", "function done(_, l) print(#l, l[1] == l.min, l[#l] == l.max, wrk.time_us() > 0) end"
    )
    with Scripted(tls=tls_context) as server:
        assert load("-R500", "-n20", "-s", script, server.url).out.endswith("20\ttrue\ttrue\ttrue\n")


def test_a_pipeline_may_hold_head(write):
    script = write("s.lua", 'function request() return wrk.format("HEAD") .. wrk.format("GET") end')
    with Scripted(lambda request: [reply(b"12345")[: -5 if request.method == "HEAD" else None]]) as server:
        assert load("-c1", "-n10", "-s", script, server.url).is_clean(10)


def test_delay_is_in_no_latency(hello, write):
    run = load("-c1", "-n3", "-s", write("s.lua", "function delay() return 400 end"), hello)
    assert run["duration_s"] >= 1.2 and run["latency_us/min"] < 400_000


def test_response_gets_a_dechunked_body_and_nested_tables_cross_threads(write):
    script = """
        function setup(thread) thread:set("plan", {deep = {word = "got"}}) end
        function response(status, headers, body) print(plan.deep.word, status, headers["x-Odd"], body) end"""
    chunked = b"HTTP/1.1 201 A\r\nx-Odd: 1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n1\r\nb\r\n0\r\n\r\n"
    with Scripted([chunked]) as server:
        assert "got\t201\t1\tab\n" in load("-c1", "-n1", "-s", write("s.lua", script), server.url).out


@pytest.mark.parametrize(
    "source",
    [
        "\nfunction request( return",
        "\nfunction init() error('no') end",
        "\nrequire 'absent_module'",
        "\nfunction request() return 'nonsense' end",
        "\nfunction request() end",
    ],
)
def test_a_broken_script_names_its_line_and_sends_nothing(write, source):
    with Scripted() as server:
        run = execute(COWRK, "-s", write("broken.lua", source), server.url, code=1)
    assert "broken.lua:2" in run.err and run.out == "" and not server.requests


def test_a_missing_script(hello):
    assert "absent.lua" in execute(COWRK, "-s", "absent.lua", hello, code=1).err


def test_an_error_in_mid_run_still_prints_the_report(hello, write):
    script = write("s.lua", "n = 0\nfunction response() n = n + 1 assert(n < 5, 'enough') end")
    run = load("-c1", "-d2m", "-s", script, hello, code=1)
    assert "s.lua:2: enough" in run.err and "5 requests in" in run.out


def test_a_script_sets_the_exit_code(hello, write):
    assert (
        "4 requests in"
        in load("-n4", "-s", write("s.lua", "function done() os.exit(7) end"), hello, code=7).out
    )


def test_a_rate_sets_the_pace_in_place_of_delay(hello, write):
    run = load("-c1", "-R100", "-n5", "-s", write("s.lua", "function delay() return 1e6 end"), hello)
    assert run.is_clean(5) and "delay() was not called" in run.err


@pytest.mark.parametrize(("last", "sent"), [("wrk.format(nil, '/4')", 3), ("nil", 2)])
def test_a_request_that_comes_with_a_stop_is_sent(write, last, sent):
    script = f"""n = 0
        function request()
          n = n + 1
          if n < 4 then return wrk.format(nil, "/" .. n) end
          wrk.thread:stop()
          return {last}
        end"""
    with Scripted() as server:
        assert load("-t1", "-c2", "-d10m", "-s", write("s.lua", script), server.url).is_clean(sent)
    assert sorted(server.targets) == ["/2", "/3", "/4"][:sent]
