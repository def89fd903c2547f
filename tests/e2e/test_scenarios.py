"""The scenario API, through the flows in flows.cpp."""

import gzip

import pytest
from programs import BIN, load
from scripted import RESET, SILENCE, Scripted, reply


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
