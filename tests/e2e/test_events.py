"""--sse and --llm, against Node's HTTP/1.1 and HTTP/2 servers."""

import json
from pathlib import Path

import pytest
from daemons import serve
from programs import COWRK, csv_rows, execute, load, peak_kilobytes, refusal
from scripted import HANG_UP, Scripted, reply
from stream_peers import event_server


@pytest.fixture(params=["http1", "http2"])
def node(request):
    with event_server(request.param) as server:
        server.flags = ["--http2", "--streams=2"] if request.param == "http2" else []
        yield server


@pytest.mark.threaded
@pytest.mark.parametrize("coding", ["", "&gzip"])
def test_events_and_tokens_are_the_servers(node, executor, coding):
    # An answer has a tpot only if it does not come all at once, also on a machine that stalls.
    query = f"n=7&first=30&gap=50{coding}"
    run = load(executor, *node.flags, "--llm", "-c4", "-n40", "-b{}", f"{node.url}/?{query}")
    counts = node.counts()
    assert run.is_clean(counts["requests"]) and run["events/count"] == counts["events"] == 40 * 11
    assert run["llm/output_tokens"] == counts["tokens"] and run.load_warnings == []
    samples = [run[f"{name}_us/count"] for name in ("first_event", "event_gap", "ttft", "itl", "tpot")]
    assert samples == [40, 400, 40, 240, 40]
    assert run["ttft_us/min"] > 25_000 and run["ttft_us/mean"] >= run["first_byte_us/mean"]


def test_an_endless_stream_is_healthy(node, executor):
    flags = ["-c3", "-d3s", "--timeout=2s", "--check=errors=0,events.per_second>1,event_gap.max<2s"]
    run = load(executor, *node.flags, "--sse", *flags, "--junit=out.xml", f"{node.url}/?n=1e9&gap=10")
    streams = node.counts()["requests"]
    assert run["requests/streaming"] == run["requests/unfinished"] == run["first_event_us/count"] == streams
    assert run["latency_us/count"] == 0 and "ttft_us" not in run.result
    assert "no request got" not in run.err and 'failures="0"' in Path("out.xml").read_text()


def test_silence_is_a_timeout(node, executor):
    flags = ["-c1", "-n2", "--timeout=500ms", "--abort-on-timeout"]
    run = load(executor, *node.flags, "--llm", *flags, f"{node.url}/?fault=hang", code=4)
    assert run["errors/timeout"] == run["requests/failed"] == 2 and run["itl_us/max"] >= 500_000


@pytest.mark.parametrize(
    ("fault", "cause", "failed"),
    [("error", "llm_error_event", 6), ("cut", "llm_unfinished", 6), ("json", "not_event_stream", 0)],
)
def test_a_bad_stream_passes_no_gate(node, fault, cause, failed):
    flags = ["-c2", "-n6", "--goodput=ttft<1m", "--check=errors<1"]
    run = load(*node.flags, "--llm", *flags, f"{node.url}/?fault={fault}", code=3)
    assert run["errors/causes"] == {cause: 6} and run["requests/failed"] == failed
    assert run["goodput/requests"] == run["llm/output_tokens"] == 0
    assert ("out of memory" in run["failures"][0]["body"]) == (fault == "error")


def test_an_endless_event_meets_the_limit(node):
    run = load(*node.flags, "--sse", "-c1", "-n1", f"{node.url}/?fault=endless", code=4)
    assert run["errors/causes"] == {"message_too_large": 1}


@pytest.mark.parametrize("flag", ["--llm", "--sse"])
def test_no_request_is_sent_into_the_close_that_follows_a_stream_of_llama_cpp(flag, executor):
    events = b'data: {"choices": [{"text": "a", "finish_reason": "stop"}]}\n\n'
    answer = reply(events, 200, "Content-Type: text/event-stream", "Server: llama.cpp")
    with Scripted([answer, 0.2, HANG_UP]) as server:
        assert load(executor, flag, "-b{}", "-c1", "-n4", server.url).is_clean(4)
    assert len(server.requests) == server.connections == 4


def test_without_usage_events_stand_for_tokens():
    with event_server() as node:
        run = load("--llm", "-c1", "-n3", f"{node.url}/?fault=no_usage")
    assert run["llm/output_tokens"] == 15 and "include_usage" in run.load_warnings[0]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--llm", "--expect-body=Paris", "--expect-json=/choices/0/finish_reason=stop"], None),
        (["--llm", "--expect-body=assistant"], "wrong_body"),
        (["--sse", "--expect-body=[DONE]", "--expect-json=/choices/0/index=0"], None),
        (["--sse", "--expect-json=/choices/0/delta/content=Pa"], "wrong_json"),
        (["--sse", "--expect-json=/absent"], "wrong_json"),
        (["--sse", "--expect-header=X-Absent"], "wrong_header"),
    ],
)
def test_expectations(flags, cause):
    with event_server() as node:
        run = load("-c1", "-n2", *flags, node.url, code=None)
    assert run["errors/causes"] == ({cause: 2} if cause else {})


def test_an_endless_stream_that_never_meets_an_expectation_is_no_pass():
    with serve("events", "--tokens=0") as server:
        run = load("--sse", "-d1s", "--expect-body=absent", "--check=errors=0", server.url, code=3)
    assert "had not met the expectations" in run.err


def test_prompts_come_from_data_and_each_target_has_its_timings(write):
    write("prompts.csv", 'prompt\n"say ""hi"""\nbye\n')
    write("list", "POST /short?n=2\nPOST /long?n=4\n")
    flags = ["--data=prompts.csv", "--targets=list", '-b{"prompt":"{{prompt}}"}', "-c1", "-n4", "-R50"]
    with event_server() as node:
        run = load("--llm", *flags, "--check=POST /long?n=4.ttft.max<1m", node.url)
        assert [json.loads(body)["prompt"] for body in node.counts()["bodies"]] == [
            'say "hi"',
            "bye",
            "bye",
            'say "hi"',
        ]
    assert [target["llm"]["output_tokens"] for target in run["targets"].values()] == [8, 16]


def test_every_report_has_the_figures():
    flags = ["--llm", "--goodput=ttft<1m,tpot<=1m", "-c2", "-n6", "--html=page", "--markdown=summary"]
    with serve("events", "--tokens=3", "--gap=50ms") as server:
        run = load(*flags, "--check=goodput>=100%,goodput>0,llm.tokens_per_second>0", server.url)
        sweep = load("--llm", "-n4", "--sweep=connections=1,2", "--csv=rows", server.url)
    assert run["goodput/per_second"] == run["requests/per_second"] and run["llm/output_tokens"] == 18
    Path("run.json").write_text(json.dumps(run.result))
    again = execute(COWRK, "report", "run.json").out
    for text in run.out, again, Path("page").read_text(), Path("summary").read_text():
        assert all(word in text for word in ("ttft", "tpot", "Output tokens", "Goodput"))
    assert "ttft" in sweep.out and [row["llm.output_tokens"] for row in csv_rows("rows")] == ["12", "12"]


def test_compare_gates_on_the_first_token():
    # The same latency, but the first token comes last.
    for name, shape in {"old": ["--delay=1ms", "--gap=400ms"], "new": ["--delay=400ms", "--gap=1ms"]}.items():
        with serve("events", "--tokens=2", *shape) as server:
            execute(COWRK, "--llm", "-c4", "-n4", f"--json={name}", server.url)
    assert "ttft.p50" in execute(COWRK, "compare", "old", "new", "--max-regression=50%", code=3).out


def test_the_search_stops_where_first_tokens_wait():
    flags = ["--llm", "-t1", "-c4", "-R8", "-d1s", "--find-rate", "--check=ttft.p99<300ms"]
    with serve("events", "--tokens=2", "--delay=50ms", "--gap=50ms") as server:
        run = load(*flags, server.url, code=None)
    assert run["search/rate"] < 50 and not all(probe["passed"] for probe in run["search/probes"])


def test_a_slow_first_token_aborts_the_run():
    with serve("events", "--tokens=2", "--delay=50ms") as server:
        run = load("--llm", "-d60s", "--abort-if=ttft.p50>10ms", server.url, code=3)
    assert run["aborted_by/name"].endswith("ttft.p50>10ms") and run["duration_s"] < 50


def test_tokens_of_answers_that_are_still_open_keep_a_run_from_being_aborted():
    with serve("events", "--tokens=0", "--gap=10ms") as server:
        run = load("--llm", "-c2", "-d6s", "--abort-if=llm.tokens_per_second<1", server.url)
    assert "aborted_by" not in run.result


@pytest.mark.release_only
def test_ten_thousand_streams_fit_in_50_mb():
    with serve("events", "--tokens=0", "--gap=500ms") as server:
        assert peak_kilobytes("--llm", "-t1", "-c10000", "-d2s", server.url) < 50_000


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--sse", "--pipeline=2"], "--pipeline cannot be used with --sse"),
        (["--goodput=ttft<1s"], "--goodput needs"),
        (["--sse", "--goodput=ttft<1s"], "ttft needs --llm"),
        (["--llm", "--goodput=ttft<500"], "write 500ms"),
        (["--llm", "--check=goodput>1"], "needs --goodput"),
        (["--receive-only"], "ws://"),
        (["--proto=a.proto"], "--grpc"),
    ],
)
def test_refusals(flags, words, hello):
    assert words in refusal(*flags, hello)
