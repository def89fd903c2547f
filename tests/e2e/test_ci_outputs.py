"""JUnit, Markdown, the request log, progress lines and Prometheus."""

import json
import os
import subprocess
import urllib.parse
import urllib.request
from collections import Counter
from pathlib import Path

import daemons
import pytest
from junitparser import JUnitXml
from programs import COWRK, PATIENT, background, execute, load, refusal, wait_until
from scripted import RESET, SILENCE, Scripted, reply

direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def cases():
    return [
        (case.classname, case.name, case.is_passed) for suite in JUnitXml.fromfile("a.xml") for case in suite
    ]


def logged(path="a.log"):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def test_junit_has_a_case_for_each_check(write):
    odd = '/a<b>&"c"]]'
    with Scripted([reply(b"\x00\xef\xbf\xbf]]><x>", 500)]) as server:
        checks = f"--check=p50<1m,{odd}.errors<1"
        load("-n4", "--targets", write("t", odd), checks, "--junit=a.xml", server.url, code=3)
    assert cases() == [
        ("cowrk", "p50<1m", True),
        ("cowrk", f"{odd}.errors<1", False),
        ("cowrk", "errors<1%", False),
    ]


def test_junit_fails_when_the_command_does(hello, write):
    load("-n4", "--junit=a.xml", hello)
    assert cases() == [("cowrk", "the server responds", True)]
    with Scripted([SILENCE]) as server:
        load("-d0.2", "--junit=a.xml", server.url, code=4)
    assert cases() == [("cowrk", "the server responds", False)]
    load("-n4", "-s", write("a.lua", "function response() error('no') end"), "--junit=a.xml", hello, code=1)
    assert cases() == [("cowrk", "the run ends in order", False)]
    execute(COWRK, "-n4", "-sa.lua", "--json=a.json", hello, code=1)
    execute(COWRK, "report", "a.json", "--junit=a.xml")
    assert cases() == [("cowrk", "the run ends in order", False)]
    assert "absent.lua" in refusal("-sabsent.lua", "--junit=a.xml", hello)
    assert "absent.lua" in Path("a.xml").read_text() and not cases()[0][2]


def test_a_sweep_in_junit_and_markdown(hello):
    flags = ["--sweep=requests=4,8", "--repeat=2", "--check=200=4", "--junit=a.xml", "--markdown=a.md"]
    run = load("-c1", *flags, hello, code=3)
    assert cases() == [
        ("cowrk requests=4", "200=4", True),
        ("cowrk requests=4", "errors<1%", True),
        ("cowrk requests=8", "200=4", False),
        ("cowrk requests=8", "errors<1%", True),
    ]
    assert "p99 ratio" in run.out and "| p99 ratio |" in Path("a.md").read_text()


def test_markdown_is_the_same_from_a_stored_result():
    with Scripted([reply(b"```\n# <img src=x>", 500)]) as server:
        execute(
            COWRK, PATIENT, "-n4", "--check=5xx=0", "--json=a.json", "--markdown=a.md", server.url, code=3
        )
    summary = Path("a.md").read_text()
    assert "| 5xx=0 | 4 | FAIL |" in summary and "\n    < # <img src=x>\n" in summary
    assert execute(COWRK, "report", "a.json", "--markdown=-").out == summary
    assert "both name" in refusal("--junit=a", "--log-requests=a", server.url)


@pytest.mark.threaded
def test_the_request_log_has_a_line_for_each_request(executor, write):
    answers = {"/ok": [reply()], "/bad": [reply(status=500)], "/reset": [RESET], "/hang": [SILENCE]}
    with Scripted(lambda request: answers[request.target]) as server:
        targets = write("t", "".join(f"POST {path}\n" for path in answers))
        run = load(executor, "-c8", "-d1", "--targets", targets, "--log-requests=a.log", server.url)
    lines = logged()
    assert len(lines) == run["requests/sent"]
    assert Counter((line["target"], line.get("status"), line.get("error")) for line in lines) == {
        ("/ok", 200, None): run["status/200"],
        ("/bad", 500, "status_500"): run["status/500"],
        ("/reset", None, "connection_reset"): run["requests/failed"],
        ("/hang", None, "unfinished"): run["requests/unfinished"],
    }
    assert all(
        line["step"] == "POST " + line["target"] and 0 <= line["time"] - run["started_at"] + 1 < 60
        for line in lines
    )
    assert min(line["latency_us"] for line in lines if "status" in line) == run["latency_us/min"]


def test_the_request_log_spans_a_sweep_and_leaves_out_the_warmup(hello):
    load("-c1", "--warmup=0.1", "--sweep=requests=3,5", "--log-requests=a.log", hello)
    assert Counter(line["run"] for line in logged()) == {"1/2 requests=3": 3, "2/2 requests=5": 5}


@pytest.mark.release_only
def test_a_stuck_log_drops_lines_and_stalls_nothing(tmp_path):
    os.mkfifo("a.log")
    reader = os.open("a.log", os.O_RDONLY | os.O_NONBLOCK)
    with daemons.nginx(tmp_path, log_format="x") as server:
        flags = [PATIENT, "-n20000", "--json=a.json", "--log-requests=a.log"]
        with background(COWRK, *flags, server.url + "/" + "a" * 4000) as process:
            wait_until(lambda: (tmp_path / "access.log").stat().st_size == 2 * 20000)
            os.set_blocking(reader, True)
            with open(reader, "rb") as pipe:
                written = sum(1 for _ in pipe)
            assert process.wait() == 1 and f"dropped {20000 - written} lines" in process.stderr.read()
    assert json.loads(Path("a.json").read_text())["dropped_log_lines"] == 20000 - written > 0


def test_a_log_that_cannot_be_written_fails_the_command(hello):
    assert "No space left" in load("-n4", "--log-requests=/dev/full", hello, code=1).err


def test_progress_lines(hello):
    run = load("-d2", "-R100", "--progress=500ms", "--check=p50<1us,p99<1m", hello, code=3)
    lines = [line for line in run.err.splitlines() if line.startswith("progress: ")]
    assert [line.split()[1] for line in lines][:3] == ["0.5s", "1s", "1.5s"] and len(lines) == 4
    assert (
        sum(int(word[4:]) for word in run.err.split() if word.startswith("200:")) == run["requests/responses"]
    )
    assert lines[-1].endswith("failing p50<1us") and "\x1b" not in run.err and "progress" not in run.out


def query(port, expression):
    address = f"http://127.0.0.1:{port}/api/v1/query?" + urllib.parse.urlencode({"query": expression})
    with direct.open(address) as answer:
        return {
            "".join(s["metric"].values()): float(s["value"][1]) for s in json.load(answer)["data"]["result"]
        }


def is_ready(port):
    try:
        return query(port, "count(up)") != {}
    except OSError:
        return False


@pytest.mark.threaded
def test_prometheus_agrees_with_the_result(tmp_path, write):
    ours, theirs = daemons.free_port(), daemons.free_port()
    job = {
        "job_name": "cowrk",
        "scrape_interval": "200ms",
        "static_configs": [{"targets": [f"127.0.0.1:{ours}"]}],
    }
    settings = [
        f"--config.file={write('p.yml', json.dumps({'scrape_configs': [job]}))}",
        "--storage.tsdb.path=data",
    ]
    targets = write("t", '/item/{{seq}}\n/login?a="\\b&token=SECRET\n/item/20\n')
    with (
        daemons.shop(tmp_path) as shop,
        daemons.daemon(
            theirs, "prometheus", *settings, f"--web.listen-address=127.0.0.1:{theirs}", "--log.level=error"
        ),
    ):
        wait_until(lambda: is_ready(theirs))
        flags = [
            PATIENT,
            "-d10m",
            "-R200",
            "--targets",
            targets,
            "--template",
            "--expect-status=200",
            "--json=a.json",
        ]
        with background(COWRK, *flags, f"--prometheus={ours}", shop.url) as process:
            wait_until(lambda: query(theirs, "sum(cowrk_responses_total)").get("", 0) > 200)
            with direct.open(f"http://127.0.0.1:{ours}/metrics") as answer:
                page = answer.read().decode()
            process.terminate()
            assert process.wait() == 0
        assert execute("promtool", "check", "metrics", input=page).err == "" and "SECRET" not in page

        # An interrupted run does not wait for a last scrape.
        flags[1:2] = ["-d3"]
        execute(COWRK, *flags, f"--prometheus=:{ours}", shop.url, stdout=subprocess.DEVNULL)
        result = json.loads(Path("a.json").read_text())

        def last(name, by=""):
            return query(theirs, f"sum by ({by}) (last_over_time(cowrk_{name}[1m]))")

        wait_until(lambda: last("responses_total", "status") == result["status"], 20)
        assert last("responses_total", "step") == {
            k: v["requests"]["responses"] for k, v in result["targets"].items()
        }
        assert last("error_causes_total", "cause") == result["errors"]["causes"]
        assert last("requests_sent_total") == {"": result["requests"]["sent"]}
        assert last("latency_seconds_count") == {"": result["latency_us"]["count"]}
        assert last("latency_seconds_sum")[""] == pytest.approx(result["latency_us"]["sum"] / 1e6)


def test_prometheus_listens_on_loopback_and_refuses_a_taken_port(hello):
    assert "metrics are at http://127.0.0.1:" in load("-n2", "--prometheus=0", hello).err
    assert "--prometheus: cannot listen" in refusal("--prometheus", hello.removeprefix("http://"), hello)
