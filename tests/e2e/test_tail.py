"""The slowest requests, the findings, and the server's side, against real servers."""

import contextlib
import json
import re
import signal
import time
from pathlib import Path

import pytest
from daemons import nginx
from programs import COWRK, background, execute, load, peak_kilobytes, refusal, wait_until
from scripted import Scripted, reply

PHASES = ("waiting_us", "connect_us", "tls_us", "first_byte_us", "body_us")
# Far above what a busy machine adds to the others.
SLOW = 0.15


def traits(result):
    """A busy machine may also have made a pause, or held cowrk up."""
    return [each for each in result["findings"] if each["kind"] not in ("pause", "generator")]


def every_fifth_is_slow(*fields):
    return lambda request: [SLOW, reply(b"ok", 200, *fields)] if request.number % 5 == 0 else [reply()]


@pytest.mark.parametrize("flags", [[], ["--http2"]])
def test_nginx_with_one_slow_backend_of_three(flags, tmp_path):
    with contextlib.ExitStack() as stack:
        backends = [stack.enter_context(Scripted([delay, reply()])) for delay in (0, SLOW, 0)]
        routes = "".join(
            f"location = /{name} {{ proxy_pass {each.url}/; add_header X-Node {name}; }}"
            for name, each in zip(("ash", "yew", "elm"), backends, strict=True)
        )
        choose = """location = / {
          if ($request_id ~ "^[0-4]") { rewrite ^ /ash last; }
          if ($request_id ~ "^[5-9]") { rewrite ^ /yew last; }
          rewrite ^ /elm last; }"""
        front = stack.enter_context(nginx(tmp_path, listen="http2" * len(flags), settings=routes + choose))
        run = load(*flags, "-d6", front.url)
    found = traits(run.result)[0]
    assert (found["kind"], found["name"].lower(), found["value"]) == ("header", "x-node", "yew")
    assert re.search(
        r"(?mi)^tail: [\d.]+% of the slowest \d+% have `X-Node: yew`, against \d+% of all\.$", run.err
    )
    assert 0.2 < found["share_of_all"] < 0.45


def test_the_slowest_have_their_requests_times_and_heads(tls_context):
    def answer(request):
        whole = reply(b"x" * 50, 200, f"X-Request-Id: id{request.target}")
        return {"/7": [0.6, whole], "/3": [whole[:-1], 1.2, whole[-1:]]}.get(request.target, [whole])

    with Scripted(answer, tls=tls_context) as server:
        run = load("-c1", "-n30", "--no-keepalive", "--details", server.url + "/{{seq}}")
    slowest = run["slowest"]
    assert [each["request"] for each in slowest[:2]] == ["GET /3", "GET /7"]
    assert slowest[0]["body_us"] > 900_000 and slowest[1]["first_byte_us"] > 590_000
    assert slowest[0]["latency_us"] == run["latency_us/max"]
    assert len({each["connection"] for each in slowest}) == 20
    for each in slowest:
        assert sum(each[phase] for phase in PHASES) == each["latency_us"]
        assert f"X-Request-Id: id{each['request'][4:]}\r\n" in each["head"]
        assert (each["address"], each["status"], each["body_bytes"]) == (server.authority, 200, 50)
        assert each["new_connection"] and each["opening"]["tls_us"] > 0
    assert re.search(r"\n  1\. [\d.]+s, GET /3\n", run.out) and "    < X-Request-Id: id/3\n" in run.out
    assert "tail_sample" not in run.result


@pytest.mark.parametrize("shard", [[], ["--shard=1/2"]])
@pytest.mark.parametrize("source", ["flags", "lua", "flow"])
def test_no_secret_reaches_an_output(source, shard, write):
    lua = """n = 0; function request() n = n + 1
      local headers = {Authorization = "Bearer hush" .. n .. "b2"}
      return wrk.format("GET", "/?token=hush" .. n .. "a1", headers) end"""
    flow = """[[step]]
url = "/login"
capture.token = { header = "X-Pass" }
[[step]]
url = "/items/{{token}}"
header = ["Authorization: Bearer {{token}}"]"""
    flags = {
        "flags": ["-HAuthorization: Bearer hush0b2"],
        "lua": ["-s", write("s.lua", lua)],
        "flow": ["--config", write("flow.toml", flow)],
    }[source]

    def answer(request):
        echo = (request.field("authorization") or "").removeprefix("Bearer ")
        fields = [f"X-Echo: {echo}", f"Set-Cookie: sid=hush{request.number}c3"]
        if request.target == "/login":
            fields.append(f"X-Pass: hush{request.number}d4")
        return [reply(b"ok", 200, *fields)]

    files = ["--html=r.html", "--markdown=r.md", "--junit=r.xml"]
    with Scripted(answer) as server:
        url = server.url + "/?key=hush0e5" * (source != "flow")
        run = load("-c2", "-n300", "--details", *files, *shard, *flags, url)
    assert len(run["slowest"]) == 20 and ("tail_sample" in run.result) == bool(shard)
    everything = (
        run.out
        + run.err
        + json.dumps(run.result)
        + "".join(Path(f"r.{kind}").read_text() for kind in ("html", "md", "xml"))
    )
    assert "Set-Cookie: ***" in everything and not re.findall(r".{0,40}hush.{0,20}", everything)


@pytest.mark.parametrize("header", ["X-Caller", "X-Sticky"])
def test_no_secret_names_a_group(header, write):
    flow = """[[step]]
url = "/login"
capture.token = { json = "/token" }
[[step]]
url = "/items"
header = ["Authorization: Bearer {{token}}"]"""

    def answer(request):
        own = f"hush{request.number}x"
        caller = (request.field("authorization") or own).removeprefix("Bearer ")
        fields = [f"X-Caller: {caller}", f"Set-Cookie: sid=c{own}", f"X-Sticky: c{own}"]
        return [reply(json.dumps({"token": own}).encode(), 200, *fields)]

    with Scripted(answer) as server:
        flags = ["--config", write("flow.toml", flow), f"--group-by=header:{header}"]
        run = load("-t1", "-n4000", *flags, server.url)
    assert "***" in run["groups"] and "hush" not in run.out + json.dumps(run.result)


def test_a_request_that_is_sent_again_does_not_blame_its_new_connection():
    def answer(request):
        return [0.5, reply(b"", 200, "Connection: close")] if request.number == 1 else [0.1, reply()]

    with Scripted(answer) as server:
        run = load("-c1", "-n2", "--pipeline=2", server.url)
    assert [(each["connection"], each["new_connection"]) for each in run["slowest"]] == [
        (2, False),
        (1, True),
    ]


def test_responses_that_keep_coming_are_no_pause():
    whole = reply(b"x" * 100)

    def answer(request):
        drips = [step for at in range(100, 0, -1) for step in (0.003, whole[-at:][:1])]
        return [whole[:-100], *drips] if 400 < request.number <= 408 else [0.002, whole]

    with Scripted(answer) as server:
        run = load("-t1", "-c8", "-n2000", server.url)
    assert not [each for each in run["findings"] if each["kind"] == "pause" and each["length_s"] > 0.28]


def test_a_servers_text_stays_text_and_out_of_wrks_lines():
    hostile = "<img src=x>|\u009b[31m\t*a*"
    with Scripted(every_fifth_is_slow(f"X-Node: {hostile}")) as server:
        run = load("-n400", "--latency", "--html=r.html", "--markdown=r.md", server.url)
    assert traits(run.result)[0]["value"] == hostile
    ours = "".join(re.findall("(?m)^tail: .*", run.err))
    assert run.out.splitlines()[-1].startswith("Transfer/sec:") and "<img" in ours
    assert "\u009b" not in ours and not re.search(r"\b(50|75|90|99)%", ours)
    assert "<img" not in Path("r.html").read_text() and "<img" not in Path("r.md").read_text().replace(
        "\\<", ""
    )


def test_shards_and_reports_keep_the_findings(write):
    with Scripted(every_fifth_is_slow("X-Node: yew", "Server-Timing: db;dur=7")) as server:
        flags = ["-n600", "-c20", "--group-by=header:X-Node", "--server-timing", server.url]
        shards = [load(f"--shard={index}/2", *flags).result for index in (1, 2)]
    paths = [write(f"{index}.json", json.dumps(each)) for index, each in enumerate(shards)]
    merged = execute(
        COWRK, "merge", *paths, "--json=all.json", "--check=yew.min>100ms,server_timing.db.max=7ms"
    )
    whole = json.loads(Path("all.json").read_text())
    assert traits(whole)[0]["value"] == "yew" and "tail_sample" not in whole
    latencies = sorted((each["latency_us"] for shard in shards for each in shard["slowest"]), reverse=True)
    assert [each["latency_us"] for each in whole["slowest"]] == latencies[:20]
    assert whole["groups"]["yew"]["requests"]["responses"] == whole["server_timing_us"]["db"]["count"] == 120
    again = execute(COWRK, "report", "all.json")
    assert again.out.endswith(merged.out) and again.err == merged.err and "X-Node: yew" in again.err

    del shards[1]["grouped_by"]
    assert "group-by" in refusal("merge", paths[0], write("other.json", json.dumps(shards[1])))


def test_a_sweep_says_which_run_a_finding_is_of():
    with Scripted(every_fifth_is_slow("X-Node: yew")) as server:
        run = load("-n400", "--sweep=connections=10,12", server.url)
    assert all(len(each["slowest"]) == 20 for each in run["runs"])
    assert "tail: connections=12: " in run.err


@pytest.mark.release_only
def test_a_generator_that_was_stopped_blames_itself():
    with Scripted() as server, background(COWRK, "-R300", "-d4", "--json=r.json", server.url) as process:
        wait_until(lambda: len(server.requests) > 100)
        process.send_signal(signal.SIGSTOP)
        time.sleep(1)
        process.send_signal(signal.SIGCONT)
        _, err = process.communicate()
    assert json.loads(Path("r.json").read_text())["findings"][0]["kind"] == "generator"
    assert "cowrk itself was late or held up" in err


@pytest.mark.release_only
def test_memory_does_not_grow_with_the_run(tmp_path):
    with nginx(tmp_path, settings="access_log off; add_header X-Request-Id $request_id;") as server:
        short, long = (
            peak_kilobytes("-t1", "--interval=1m", f"-n{count}", server.url) for count in (20_000, 400_000)
        )
    assert long - short < 1500


def test_groups_by_status_and_address():
    with Scripted(lambda request: [reply(b"", 404 if request.number % 4 == 0 else 200)]) as server:
        run = load("-n40", "--group-by=status", "--check=404.errors=10,200.errors=0,errors<30%", server.url)
        assert {name: each["requests"]["responses"] for name, each in run["groups"].items()} == {
            "200": 30,
            "404": 10,
        }
        assert re.search(r"By status .*\n  200 +30 ", run.out)
        run = load(
            "-n4",
            "-HX-Real-Ip: 127.0.0.1",
            "--group-by=address",
            f"--check={server.authority}.max<1m,errors<50%",
            server.url,
        )
        assert list(run["groups"]) == [server.authority]
        run = load("-n4", "--group-by=status", "--check=503.p99<1m,errors<50%", server.url, code=3)
        assert "no step or group is named" in run.out


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--group-by=colour"], "header:X-Cache"),
        (["--group-by=header:Set-Cookie"], "credential"),
        (["--group-by=status", "--group-by=address"], "only once"),
        (["--group-by=status", "--abort-if=500.p99>1s"], "only when a run has ended"),
        (["--check=server_timing.db.p99<1s"], "needs --server-timing"),
        (["--scrape-metric=up"], "--scrape"),
        (["--scrape=/metrics", '--scrape-metric=up{job=~"a"}'], "is not a metric"),
        (["--scrape=tcp://127.0.0.1:1"], "http://"),
        (["--scrape=/metrics"], "not in Prometheus's text format"),
    ],
)
def test_what_cannot_work_is_refused(flags, named, hello):
    assert named in refusal(*flags, hello)


def test_metrics_are_scraped_beside_the_load():
    def expose(request):
        if request.number == 4:
            return [reply(b"", 503)]
        return [reply(f'served_total{{code="200"}} {len(server.requests)}\nheap 7\nother 1\n'.encode())]

    with Scripted() as server, Scripted(expose) as exporter:
        url = f"http://me:hush1234@{exporter.authority}/metrics"
        chosen = '--scrape-metric=served_total{code="200"},heap,absent'
        run = load("-R100", "-d3", "--interval=250ms", "-HX-Own: 1", "--scrape", url, chosen, server.url)
    heap, served = run["scraped"]
    assert (heap["reading"], {point["value"] for point in heap["points"]}) == ("value", {7})
    assert served["reading"] == "per_second" and 70 < served["mean"] < 130
    assert 4 <= len(served["points"]) <= 12 and served["points"][-1]["t_s"] <= run["duration_s"]
    assert "status 503" in run.err and "no page had absent" in run.err
    assert run["requests/sent"] <= 300 and "hush1234" not in json.dumps(run.result) + run.out + run.err
    assert exporter.requests[0].field("authorization") and not exporter.requests[0].field("x-own")
