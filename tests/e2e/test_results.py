"""Result files, logs and checks."""

import json
import os
import re
from pathlib import Path

import pytest
from programs import COWRK, ROOT, background, csv_rows, execute, limited, load, refusal, wait_until
from scripted import SILENCE, Scripted, reply


def test_the_result_has_its_fixed_fields(hello):
    result = load("-R500", "-n50", "--check=errors<1", hello).result
    assert result["format"] == 1 and result["status"] == {"200": 50}
    assert result.keys() >= {
        "executor",
        "threads",
        "connections",
        "duration_s",
        "steps",
        "kernel",
        "command_line",
    }
    assert result["requests"].keys() >= {"sent", "responses", "failed", "unfinished", "unsent", "per_second"}
    assert result["errors"].keys() >= {"connect", "read", "write", "timeout", "causes"}
    assert result["latency_us"].keys() >= set(
        "min mean max stdev p50 p75 p90 p99 p99.9 p99.99 histogram".split()
    )
    assert result["generator"].keys() >= {"cpu", "lag_p99_us", "saturated"}
    assert result["intervals"][0].keys() >= {"t_s", "responses", "errors", "latency_us"}
    assert [(check["name"], check["passed"]) for check in result["checks"]] == [("errors<1", True)]


def test_json_on_standard_output_is_alone_there(hello, write):
    script = write("talk.lua", 'function done() print("from the script") end')
    run = execute(COWRK, "-n10", "--json", "-", "--check=errors<1", "-s", script, hello)
    assert json.loads(run.out)["requests"]["responses"] == 10
    assert "from the script" in run.err and "PASS" in run.err


def test_credentials_are_masked(hello):
    url = hello.replace("//", "//ann:secret1@")
    run = load("-n2", "-HCookie: a=secret2", "--header=authorization: secret3", "--html=page.html", url)
    assert not re.search(r"secret\d", json.dumps(run.result) + run.out + Path("page.html").read_text())


@pytest.mark.parametrize("name", ["header", "--header", " header "])
def test_swept_credentials_are_masked_however_the_flag_is_spelled(name):
    with Scripted() as server:
        sweep = f"--sweep={name}=Authorization: secret1,secret2;Authorization: secret3"
        run = load("-c1", "-n1", sweep, "--html=page.html", "--csv=runs.csv", server.url)
    assert [request.field("authorization") for request in server.requests] == ["secret1,secret2", "secret3"]
    files = Path("page.html").read_text() + Path("runs.csv").read_text()
    assert not re.search(r"secret\d", json.dumps(run.result) + run.out + files)


@pytest.mark.threaded
def test_intervals_add_up_to_the_run(hello):
    run = load("-R1k", "-n550", "--interval=100ms", "--csv=rows.csv", hello)
    rows = csv_rows("rows.csv")
    assert [int(row["responses"]) for row in rows] == [span["responses"] for span in run["intervals"]]
    assert len(rows) >= 6 and sum(int(row["responses"]) for row in rows) == 550


def test_csv_rows_are_flushed_as_the_run_goes(hello):
    rows = Path("rows.csv")
    with background(COWRK, "-R10", "-d5m", "--interval=50ms", "--csv", rows, hello) as process:
        wait_until(lambda: rows.exists() and rows.read_text().count("\n") > 3)
        assert process.poll() is None


@pytest.mark.release_only
def test_the_official_hdrhistogram_library_reads_our_histograms():
    with Scripted(lambda request: [request.number % 40 / 1000, reply()]) as server:
        run = load("-c10", "-n300", "--interval=200ms", "--hdr-log=run.hlog", server.url)
    Path("whole.hlog").write_text(f"0.000,1.000,0.000,{run['latency_us/histogram']}\n")
    for log in ("run.hlog", "whole.hlog"):
        tool = ["java", "-cp", "/usr/share/java/hdrhistogram.jar", "org.HdrHistogram.HistogramLogProcessor"]
        text = execute(*tool, "-i", log, "-outputValueUnitRatio", 1).out
        assert int(re.search(r"Total count += +(\d+)", text)[1]) == 300
        for percent in (50, 75, 90):
            value = float(re.search(rf"([\d.]+) {percent / 100:.12f}", text)[1])
            assert value == pytest.approx(run[f"latency_us/p{percent}"], rel=0.001)


def test_details(hello):
    out = load("-n10", "--details", hello).out
    for expected in ("Successful requests/sec", r"200 +10", "Connect", "First byte", "Generator"):
        assert re.search(expected, out)


def test_checks_print_verdicts_and_set_the_exit_code():
    with Scripted(lambda request: [0.01, reply(b"", 500 if request.number == 1 else 200)]) as server:
        run = load(
            "-c1", "-n10", "--check=p50>=10ms,errors<=10%", "--check=errors<1,max<1us", server.url, code=3
        )
    assert re.findall(r"^(PASS|FAIL) ", run.out, re.M) == ["PASS", "PASS", "FAIL", "FAIL"]


def test_a_check_without_data_fails():
    with Scripted([SILENCE]) as server:
        assert "FAIL p99<1h (no data)" in load("-d200ms", "--check=p99<1h", server.url, code=3).out


def test_a_refused_run_leaves_older_files_alone(hello, write):
    old = [write(name, "precious") for name in ("old.json", "old.csv")]
    refusal("--json", old[0], "--csv", old[1], "-cx", hello)
    assert [path.read_text() for path in old] == ["precious"] * 2


def test_a_full_disk_is_named_and_the_report_still_printed(hello):
    run = execute(COWRK, "-n10", "--json=/dev/full", hello, code=1)
    assert "No space left" in run.err and "10 requests in" in run.out


def test_a_result_is_written_whole_or_not_at_all(hello, write):
    old = write("out/result.json", "precious")
    run = execute(COWRK, "-n10", "--json", old, hello, code=1, preexec_fn=limited(FSIZE=(500, 500)))
    assert "too large" in run.err and old.read_text() == "precious" and os.listdir("out") == ["result.json"]


def test_a_closed_output_pipe_is_named(hello):
    reading, writing = os.pipe()
    os.close(reading)
    assert "Broken pipe" in execute(COWRK, "-n10", hello, code=1, stdout=writing).err
    os.close(writing)


@pytest.mark.parametrize(
    "fixture", sorted((ROOT / "tests/fixtures").glob("*.json")), ids=lambda path: path.stem
)
def test_stored_results_open(fixture):
    assert "Req/Sec" in execute(COWRK, "report", fixture).out


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda text: text[: len(text) // 2], "JSON"),
        (lambda text: '{"name": "a package"}', "not a cowrk result"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "newer"),
        (lambda text: text.replace("HISTF", "HISTX"), "histogram"),
    ],
)
def test_a_bad_result_file_is_refused_with_the_reason(write, damage, reason):
    path = write("bad.json", damage((ROOT / "tests/fixtures/format-1-run.json").read_text()))
    message = refusal("report", path)
    assert "bad.json" in message and reason in message
