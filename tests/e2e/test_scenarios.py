"""The scenario API, through the flows in flows.cpp."""

import gzip
import signal
from pathlib import Path

import pytest
from daemons import serve
from programs import BIN, execute, load, refusal
from scripted import RESET, SILENCE, Scripted, parts_of, reply


def flow(name, server, *flags, **options):
    return load("-c1", *flags, server.url, name, program=[BIN / "test-flows"], **options)


def passed(run):
    assert not any(check["failed"] for check in run["scenario_checks"].values()), run["scenario_checks"]
    return {name: check["passed"] for name, check in run["scenario_checks"].items()}


def test_requests_are_escaped():
    with Scripted() as server:
        flow("requests", server, "-n3", "-HTag: from the flag")
    assert [
        (r.method, r.target, r.field("content-type"), r.body, r.field("tag")) for r in server.requests
    ] == [
        ("GET", "/a%20b?q=x%26y%3Dz", None, b"", "1"),
        ("POST", "/form", "application/x-www-form-urlencoded", b"a=1%202&b=%0D%0A", "from the flag"),
        ("REPORT", "/raw", "text/odd", b"a\0b", "from the flag"),
    ]


def test_redirects_cookies_gzip_and_json(executor):
    body = gzip.compress(b'{"list": [{}, {"name": "b"}], "n": 2.5}')
    answers = {
        "/start": reply(b"", 303, "Location: next?x", "Set-Cookie: session=s1; HttpOnly"),
        "/next?x": reply(body, 200, "Content-Encoding: gzip", "X-Twice: 1", "x-twice: 2"),
    }
    with Scripted(lambda request: [answers[request.target]]) as server:
        assert len(passed(flow("redirects", server, executor, "-n2"))) == 3
    assert (server.requests[1].method, server.requests[1].field("cookie")) == ("GET", "session=s1")


def echo_of_json(body, pointer):
    with Scripted(lambda request: [reply(body.encode())]) as server:
        load("-c1", "-n2", server.url, "json", pointer, program=[BIN / "test-flows"])
    echo = server.requests[1]
    return echo.body.decode(), echo.field("string"), echo.field("number")


@pytest.mark.parametrize(
    "number",
    ["0.30000000000000004", "19.90", "-0", "1E+2", "9007199254740993", "1" * 30, "-2.2250738585072014e-308"],
)
def test_json_numbers_keep_their_digits(number):
    for body, pointer in (f'{{"n": [1, {number} ]}}', "/n/1"), (number, ""):
        text, string, nearest = echo_of_json(body, pointer)
        assert (text, string, float(nearest)) == (number, number, float(number))


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ('{"a": {"b\\"": [0.25, {}, [], "x\\ny", true, null]}}', '{"b\\"":[0.25,{},[],"x\\ny",true,null]}'),
        ('{"a": 1.5, "a": "2"} \n', '"2"'),
        ('{"a": 1e999}', "1e999"),
        ('{"a": 1} x', "absent"),
        ('{"a": 1', "absent"),
        ("", "absent"),
    ],
)
def test_json_values_that_are_no_double(body, text):
    echoed, _, number = echo_of_json(body, "/a")
    assert (echoed, number) == (text, "none")


def test_failures_are_values_and_the_next_request_reconnects(executor):
    bomb = reply(gzip.compress(bytes(70 << 20), 1), 200, "Content-Encoding: gzip")
    scripts = {1: [RESET], 2: [SILENCE], 3: [bomb]}
    with Scripted(lambda request: scripts.get(request.number, [reply()])) as server:
        run = flow("errors", server, executor, "-n4", "-T3")
    causes = {"connection_reset": 1, "timeout": 1, "body_too_large": 1}
    assert run["errors/causes"] == causes and passed(run) == {**causes, "answered": 1}


def test_data_rows(write):
    with Scripted() as server:
        flow("rows", server, "-n3", "--data", write("d.csv", "id,name\n1,a/b\n2,c\n"))
    assert server.targets == ["/a%2Fb", "/c", "/a%2Fb"]


def test_a_raw_stream(executor, maybe_tls, tls_context):
    with Scripted(tls=maybe_tls and tls_context) as server:
        run = flow("raw", server, executor, "-n5")
    assert passed(run) == {"read": 5} and run["steps/raw/latency_us/count"] == len(server.requests) == 5


def test_a_stream_may_outlive_the_run_in_a_global(executor, hello):
    run = load(executor, "-c1", "-n6", hello, "pool", hello, program=[BIN / "test-flows"])
    assert run.is_clean(6)


def test_a_count_waits_for_the_stream_of_a_spawned_task(executor):
    with serve("events", "--tokens=5", "--gap=20ms") as server:
        assert passed(flow("reader", server, executor, "-n2")) == {"read to the end": 2}


def test_an_exception_stops_the_run_and_the_report_is_printed():
    with Scripted() as server:
        run = flow("throws", server, "-d2m", code=1)
    assert "out of ideas" in run.err and "3 requests in" in run.out and run["interrupted"]


def test_a_scenario_that_returns_at_once_does_not_spin():
    with Scripted() as server:
        run = flow("nothing", server, "-d500ms", code=4)
    assert 0 < run["iterations"] <= 100 * run["duration_s"] + 1


def test_a_count_that_a_scenario_never_reaches_does_not_hold_the_run():
    with Scripted() as server:
        assert "gave up before all 5 requests" in flow("nothing", server, "-n5", "-T1", code=4).err


def test_a_form_is_read_and_sent_back_with_a_file():
    page = b"""<h1>A & B</h1><!-- <input name=token value=old> -->
        <input name="tokens" value="no"><INPUT value='x&amp;y &#62; z' type=hidden NAME=token>"""
    with Scripted(lambda request: [reply(page, 404 if request.method == "GET" else 200)]) as server:
        run = flow("form", server, "-n2")
    first, second = server.requests
    assert (first.target, first.field("share"), first.field("tag")) == ("/?n=3", "0.5", "mine")
    assert second.field("tag") is None and run["errors/causes"] == {}
    assert parts_of(second) == [
        ("token", None, None, b"x&y > z"),
        ("title", None, None, b"A & B"),
        ("sheet", "a %22b%22.csv", "text/csv", b"1\0\r\n--"),
    ]


def test_a_status_that_a_request_does_not_expect_is_an_error():
    with Scripted() as server:
        assert flow("form", server, "-n2")["errors/causes"] == {"status_200": 1}


def test_transactions_and_metrics_are_in_every_report():
    with Scripted() as server:
        files = ["--html=run.html", "--markdown=run.md", "--check=size.max=2"]
        run = flow("measures", server, "-t2", "-c4", "-n40", *files)
    assert (
        run.is_clean(40) and run["metrics/size/count"] == run["transactions/<whole>/duration_us/count"] == 40
    )
    assert "<whole>" in run.out and "&lt;whole&gt;" in Path("run.html").read_text()
    assert all("size" in text and "whole" in text for text in (run.out, Path("run.md").read_text()))


def test_transactions_and_metrics_of_shards_merge():
    with Scripted() as server:
        for shard in (1, 2):
            flags = ["-c2", "-n10", "-T1m", f"--shard={shard}/2", f"--json={shard}.json"]
            execute(BIN / "test-flows", *flags, server.url, "measures")
    merged = execute(BIN / "cowrk", "merge", "1.json", "2.json").out
    assert [line.split()[1] for line in merged.splitlines() if line.startswith(("  size", "  <whole>"))] == [
        "10"
    ] * 2


def test_a_bare_connect_verifies_certificates(certificates, tls_context, hello, executor):
    with Scripted(tls=tls_context) as server:
        words = ["tls", f"tls://localhost:{server.port}", certificates / "ca.crt"]
        run = load(executor, "-c1", "-n1", hello, *words, program=[BIN / "test-flows"])
    assert passed(run) == {"verified": 1} and server.targets == ["/tls"]


@pytest.mark.release_only
def test_a_crash_says_how_to_debug_it(hello):
    run = execute(BIN / "test-flows", "-c1", "-n5", hello, "crashes", code=-signal.SIGABRT)
    assert "scenario" in run.err and "gdb" in run.err


def test_users_ramp_up_and_down(hello):
    run = load("--users=300ms:8,300ms:0", hello, program=[BIN / "example-shopper"])
    assert run["connections"] == 8 and run["duration_s"] >= 0.6
    assert "cannot be used with -n" in refusal("--users=1s:8", "-n5", hello)
