"""Paced runs against servers of known behaviour. Bounds are those that no slowness can break."""

import re
from collections import Counter

import pytest
from daemons import serve
from programs import load
from scripted import SILENCE, Scripted, reply


def due(run):
    return run["requests/sent"] + run["requests/unsent"]


@pytest.mark.threaded
@pytest.mark.parametrize(
    ("shape", "arrivals"),
    [
        (["-R400", "-d1"], 400),
        (["-R2", "-d1500ms"], 3),
        (["--stages", "500ms:400,500ms:400"], 300),
        (["-R200", "--stages", "1s:0"], 100),
    ],
)
def test_the_schedule_is_kept(hello, executor, shape, arrivals):
    run = load(executor, "-t3", "-c9", *shape, hello)
    assert due(run) == arrivals and run.socket_errors == 0


def test_a_slow_rate_is_spread_over_the_threads(hello):
    run = load("-t4", "-c8", "-R5", "-n6", hello)
    assert run.is_clean(6) and run["duration_s"] >= 1


def test_poisson_arrivals_follow_the_seed(hello):
    counts = [due(load("-R2k", "-d300ms", "-Dexp", f"--seed={seed}", hello)) for seed in (1, 1, 2)]
    assert counts[0] == counts[1] != counts[2]
    assert all(500 < count < 700 for count in counts)


def test_the_warm_up_is_sent_but_not_counted():
    with Scripted() as server:
        assert load("-c1", "-R100", "--warmup=300ms", "-n20", server.url).is_clean(20)
    # On a slow machine the warm-up may end with a backlog, which is dropped.
    assert 20 < len(server.requests) <= 50


def test_connections_open_gradually():
    with Scripted([SILENCE]) as server:
        run = load("-t1", "-c50", "--connect-rate=5", "-d1", server.url, code=4)
    assert 1 <= run["requests/sent"] <= 5 * run["duration_s"] + 1


def test_a_fixed_delay_is_measured(executor):
    with serve("hello", "--delay=20ms") as server:
        run = load(executor, "-c10", "-R100", "-n50", server.url)
    assert run["latency_us/min"] >= 20_000 and run["first_byte_us/min"] >= 20_000
    assert run["latency_us/min"] < 200_000


def test_a_stall_is_charged_to_the_requests_that_it_delayed(executor):
    with Scripted(lambda request: [1.0 * (request.number == 10), reply()]) as server:
        run = load(executor, "-c1", "-R100", "-n120", server.url)
    # A hundred requests came due in the stall, and waited for 1000, 990, ... 10 ms.
    assert run.is_clean(120) and run["latency_us/sum"] >= 50_500_000 and run["latency_us/p50"] >= 390_000
    assert run["uncorrected_latency_us/p90"] < 390_000


def test_requests_that_were_never_sent_are_counted():
    with Scripted([SILENCE]) as server:
        run = load("-c1", "-R100", "-d1", "-T500ms", server.url, code=4)
    assert (run["requests/sent"], run["requests/unsent"]) == (1, 99)
    assert run["errors/timeout"] == run["latency_us/count"] >= 50


def test_wrk2s_layout(hello):
    out = load("-R200", "-n50", "-U", hello).out
    assert re.findall(r"Latency Distribution \(HdrHistogram - (\w+) Latency", out) == [
        "Recorded",
        "Uncorrected",
    ]
    assert re.findall(r"^ *(\d+\.\d{3})%", out, re.M)[:8:7] == ["50.000", "100.000"]
    assert len(re.findall(r"#\[Max     = +\d+\.\d{3}, Total count    = +50\]", out)) == 2


def test_too_few_connections_are_named_with_the_mend():
    with serve("hello", "--delay=100ms") as server:
        run = load("-c2", "-R200", "-d1", server.url)
    assert "every connection was busy" in run.err and "try -c" in run.err


def test_a_saturated_generator_is_named_with_the_mend(hello, write):
    script = (
        "function request() local t = os.clock() while os.clock() < t + 0.02 do end return wrk.format() end"
    )
    run = load("-t1", "-c10", "-R1k", "-d2", "-s", write("slow.lua", script), hello)
    assert run["generator/saturated"] and "more threads" in run.err


@pytest.mark.release_only
def test_find_rate_stays_within_a_known_capacity():
    # Each of 40 connections is answered at most five times a second.
    with serve("hello", "--delay=200ms") as server:
        run = load("-t1", "-c40", "-R100", "-d2", "--find-rate", "--check=p99<300ms", server.url)
    probes = run["search/probes"]
    assert 0 < run["search/rate"] <= 210 and run["search/limited_by"] in ("connections", "server")
    assert sum(probe["passed"] for probe in probes if probe["rate"] == run["search/rate"]) == 2
    assert f"Highest sustainable rate: {run['search/rate']:g} requests/sec" in run.out


def test_find_rate_fails_if_no_rate_passes():
    with serve("hello", "--status=500") as server:
        run = load("-R16", "-d250ms", "--find-rate", "--check=errors<1%", server.url, code=3)
    assert run["search/rate"] == 0 and "No rate passed" in run.out


def test_connections_that_hang_in_the_warm_up_count_as_timeouts(executor):
    with Scripted([SILENCE]) as server:
        run = load(executor, "-t1", "-c4", "--warmup=2", "-d1", "-T500ms", server.url, code=4)
    assert (run["errors/timeout"], run["requests/unfinished"], run["latency_us/count"]) == (4, 4, 4)


def test_a_pipeline_sends_no_more_than_came_due(hello):
    assert due(load("-t1", "-c2", "-d1", "-R20", "--pipeline=8", hello)) == 20


@pytest.mark.threaded
def test_each_connection_gets_the_same_share_of_the_load():
    with Scripted() as server:
        run = load("-t2", "-c3", "-R10", "-n9", "--template", server.url + "/{{seq}}")
    by_thread = Counter(int(request.target[1:]) % 3 != 2 for request in server.requests)
    second_thread = {request.connection for request in server.requests if int(request.target[1:]) % 3 == 2}
    assert by_thread == {True: 6, False: 3} and len(second_thread) == 1
    assert run["requests/per_second"] <= 10


def test_stages_that_end_before_the_count_is_reached_say_so(hello):
    assert "of the 1000 requests" in load("--stages=200ms:100", "-n1000", hello).err
