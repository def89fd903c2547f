"""Each arrival has one outcome, whatever carried it, and the checks read those."""

import itertools
import json
from pathlib import Path

import daemons
import pytest
from programs import BIN, COWRK, execute, load
from scripted import HANG_UP, RESET, SILENCE, Scripted, reply

SCENARIO = {"program": (BIN / "test-flows",)}
EVENTS = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n"
TOKEN = b'data: {"choices":[{"delta":{"content":"a"},"finish_reason":"stop"}]}\n\n'


def moved(to, status=302):
    return reply(b"", status, f"Location: {to}")


def outcomes(part):
    return {name: count for name, count in part["outcomes"].items() if count}


def verdicts(run):
    return {check["name"]: check["passed"] for check in run["checks"]}


def from_each_workload(*flags, server, **options):
    """The same requests from a URL, a target, a Lua script and a scenario."""
    Path("targets").write_text("/\n")
    Path("a.lua").write_text("function response() end")
    for workload in ([], ["--targets=targets"], ["-sa.lua"]):
        yield load(*flags, *workload, server.url, **options)
    yield load(*flags, server.url, "browses", **SCENARIO, **options)


def test_the_outcomes_of_a_run_and_of_its_parts(executor, write):
    answers = {
        "/good": [reply()],
        "/late": [1.2, reply()],
        "/wrong": [1.2, reply(status=500)],
        "/failed": [RESET],
        "/overdue": [SILENCE],
    }
    targets = write("targets", "".join(f"POST {path}\n" for path in answers))
    with Scripted(lambda request: answers[request.target]) as server:
        flags = ["-t1", "-c5", "-n5", "-d3", "-T1", "--log-requests=log", "--check=errors=4,5xx=1"]
        run = load(executor, *flags, "--targets", targets, server.url)
    assert "Outcomes: good 1, late 1, wrong 1, failed 1, overdue 1, undecided 0\n" in run.out
    assert {name: outcomes(part) for name, part in run["targets"].items()} == {
        f"POST {path}": {path[1:]: 1} for path in answers
    }
    for name, count in run["outcomes"].items():
        assert sum(interval["outcomes"][name] for interval in run["intervals"]) == count
    lines = [json.loads(line) for line in Path("log").read_text().splitlines()]
    assert sorted((line["target"], line["outcome"]) for line in lines) == sorted((p, p[1:]) for p in answers)


def test_a_run_without_a_bad_outcome_does_not_list_them(hello):
    assert "Outcomes" not in load("-n5", hello).out


def test_hops_belong_to_their_arrival(executor):
    turn = itertools.count(1)

    def script(request):
        if request.target == "/":
            return [0.02, moved("/x")]
        return [reply(status=200 if next(turn) % 7 else 503)]

    with Scripted(script) as server:
        flags = [executor, "-c1", "-n14", "--follow-redirects", "--check=errors<10%,3xx=0,min>=20ms"]
        for run in from_each_workload(*flags, server=server, code=3):
            assert outcomes(run.result) == {"good": 12, "wrong": 2}
            assert (run["requests/redirected"], run["latency_us/count"], run["status/302"]) == (14, 14, 14)
            assert [check["passed"] for check in run["checks"][:3]] == [False, True, True]


@pytest.mark.parametrize(
    "to, cause, hops", [("/", "too_many_redirects", 10), ("ftp://x/", "bad_redirect", 0)]
)
def test_a_redirect_that_cannot_be_followed_is_wrong(to, cause, hops):
    with Scripted([moved(to)]) as server:
        for run in from_each_workload(
            "-c1", "-n2", "--follow-redirects", "--log-requests=log", server=server
        ):
            assert outcomes(run.result) == {"wrong": 2} and run["errors/causes"] == {cause: 2}
            lines = [json.loads(line) for line in Path("log").read_text().splitlines()]
            assert [(line["error"], line.get("redirects", 0)) for line in lines] == [(cause, hops)] * 2


def test_a_script_that_fails_in_a_hop(write):
    script = write("a.lua", "n = 0 function response() n = n + 1 assert(n < 2, 'broken') end")
    with Scripted([moved("/x")]) as server:
        run = load("-c1", "-n1", "--follow-redirects", "-s", script, server.url, code=1)
    assert outcomes(run.result) == {"undecided": 1}


def test_a_redirect_to_a_dead_server_fails():
    with Scripted([moved(f"http://127.0.0.1:{daemons.free_port()}/")]) as server:
        for run in from_each_workload("-c1", "-n2", "--follow-redirects", server=server):
            assert outcomes(run.result) == {"failed": 2}


def test_one_timeout_covers_all_hops():
    with Scripted(lambda request: [0.3, moved("/x") if request.target == "/" else reply()]) as server:
        run = load("-c1", "-n1", "-T500ms", "--follow-redirects", server.url)
    assert outcomes(run.result) == {"late": 1} and run["errors/timeout"] == 1


def test_stream_timings_cover_the_hops():
    with Scripted(
        lambda r: [0.2, moved("/x", 307)] if r.target == "/" else [EVENTS, TOKEN, HANG_UP]
    ) as server:
        run = load("--llm", "-b{}", "-c1", "-n2", "--follow-redirects", server.url)
    assert outcomes(run.result) == {"good": 2} and run["ttft_us/min"] >= 200_000


@pytest.mark.parametrize("status, is_right", [(300, False), (301, False), (304, True), (307, False)])
def test_a_redirect_that_is_not_followed_is_right_only_for_a_script(status, is_right):
    with Scripted([moved("/login", status)]) as server:
        runs = list(from_each_workload("-c1", "-n3", server=server))
        expected = load("-c1", "-n3", f"--expect-status={status}", "--check=errors=0", server.url)
    assert [run["outcomes/good"] == 3 for run in runs] == [is_right, is_right, True, True]
    assert outcomes(expected.result) == {"good": 3}
    assert all("Non-2xx" not in run.out and "Socket errors" not in run.out for run in runs)


@pytest.mark.parametrize("kind", ["har", "log"])
def test_an_import_keeps_a_recorded_redirect_right(kind, write):
    with Scripted([moved("/login")]) as server:
        recorded = {"/old": 302, "/page": 200}
        entries = [
            {
                "startedDateTime": "2030-01-01T00:00:00Z",
                "request": {"method": "GET", "url": server.url + path},
                "response": {"status": status},
            }
            for path, status in recorded.items()
        ]
        log = [
            f'::1 - - [01/Jan/2030:00:00:00 +0000] "GET {p} HTTP/1.1" {s} 1\n' for p, s in recorded.items()
        ]
        source = write("source", json.dumps({"log": {"entries": entries}}) if kind == "har" else "".join(log))
        run = load(
            "-c1", "-n2", "--config", write("a.toml", execute(COWRK, "import", kind, source).out), server.url
        )
    assert [outcomes(target) for target in run["targets"].values()] == [{"good": 1}, {"wrong": 1}]


def test_a_body_that_cannot_be_decoded_is_wrong():
    with Scripted([reply(b"junk", 200, "Content-Encoding: gzip")]) as server:
        run = load("-c1", "-n3", "--check=success_rps>0", server.url, "browses", **SCENARIO, code=3)
    assert outcomes(run.result) == {"wrong": 3} and run["errors/causes"] == {"malformed_gzip": 3}


def test_a_backlog_belongs_to_its_targets_steps_and_transactions(write):
    flags = ["-t1", "-c2", "-R100", "-d1"]
    with Scripted([SILENCE]) as server:
        listed = load(*flags, "--targets", write("targets", "/a\n/b\n"), server.url, code=4)
        played = load(*flags, server.url, "browses", **SCENARIO, code=4)
    assert [outcomes(target) for target in listed["targets"].values()] == [{"undecided": 50}] * 2
    assert outcomes(played["steps/browse"]) == outcomes(played["transactions/page"]) == {"undecided": 100}


def test_a_stream_that_never_meets_its_expectation_is_overdue():
    def script(request):
        return [EVENTS, *[b"data: granted\n\n" if request.number > 1 else b"data: denied\n\n", 0.05] * 200]

    with Scripted(script) as server:
        flags = ["--sse", "-t1", "-c4", "-d3", "-T1", "--expect-body=granted", "--check=errors=0"]
        assert outcomes(load(*flags, server.url, code=3).result) == {"good": 3, "overdue": 1}


def test_a_latency_gate_against_nginx(tmp_path):
    with daemons.nginx(tmp_path) as server:
        run = load("-n200", "--check=p99<1m", server.url)
        assert run.out.endswith("PASS errors<1% (0.00%; implied)\n")
        run = load("-n200", "--check=p99<1m", server.url + "/files/missing", code=3)
        assert [(c["name"], c["passed"], c.get("implied")) for c in run["checks"]] == [
            ("p99<1m", True, None),
            ("errors<1%", False, True),
        ]
        assert load("-n200", server.url + "/files/missing")["checks"] == []
        search = load(
            "-c2", "-d200ms", "-R10", "--find-rate", "--check=p99<1m", server.url + "/files/missing", code=3
        )
        assert search["search/rate"] == 0


def test_a_scenarios_checks_are_part_of_a_gate():
    with Scripted([reply(status=404)]) as server:
        flags = ["-c1", "-n5", "--expect-status=404", server.url, "browses"]
        assert verdicts(load("--check=errors=0", *flags, **SCENARIO, code=3)) == {
            "errors=0": True,
            "checks>99%": False,
        }
        assert verdicts(load("--check=errors=0,checks>=0%", *flags, **SCENARIO)) == {
            "errors=0": True,
            "checks>=0%": True,
        }
        assert verdicts(load(*flags, **SCENARIO)) == {}
