"""The exit code, JUnit, Markdown, the page, MPI and `merge` all give one verdict."""

import signal
from pathlib import Path

import daemons
import pytest
from junitparser import JUnitXml
from programs import COWRK, PATIENT, background, execute, wait_until
from scripted import Scripted, reply
from test_distributed import MPIRUN, RANK, needs_mpi

REPORTS = ["--junit=a.xml", "--markdown", "a.md", "--html=a.html"]
GATE = ["-c2", PATIENT, "--check=errors=0", *REPORTS]


def reports_pass():
    junit = all(case.is_passed for suite in JUnitXml.fromfile("a.xml") for case in suite)
    markdown = "FAIL" not in Path("a.md").read_text()
    page = 'class="verdict failed"' not in Path("a.html").read_text()
    assert junit == markdown == page, (junit, markdown, page)
    return junit


def stored_result_passes():
    execute(COWRK, "report", "a.json", *REPORTS)
    return reports_pass()


@pytest.fixture
def earlier_pass(hello):
    execute(COWRK, *GATE, "-n4", hello)
    assert reports_pass()


@pytest.mark.parametrize(
    "mistake",
    [
        "--no-such-flag",
        "--check=speed>5",
        "--config=absent.toml",
        "--json=absent/a.json",
        "-sabsent.lua",
        "dead",
    ],
)
def test_a_run_that_never_starts_leaves_no_earlier_pass(earlier_pass, hello, mistake):
    rest = [f"http://127.0.0.1:{daemons.free_port()}/"] if mistake == "dead" else [mistake, hello]
    execute(COWRK, *GATE, "-n4", *rest, code=1)
    assert not reports_pass() and "PASS" not in Path("a.md").read_text() + Path("a.html").read_text()


def test_only_an_earlier_report_is_withdrawn(earlier_pass, hello, write):
    for mistake in ([], ["--no-such-flag"]):
        execute(COWRK, "--body-file=a.xml", "--junit=a.xml", *mistake, hello, code=1)
    execute(COWRK, *REPORTS, "--help")
    assert reports_pass()
    execute(COWRK, "--markdown", write("notes.md", "mine"), "--no-such-flag", hello, code=1)
    execute(COWRK, "--html=notes.md", code=1)
    execute(COWRK, "merge", "--markdown", "notes.md", "absent.json", code=1)
    assert Path("notes.md").read_text() == "mine"


@pytest.mark.parametrize("key, flags", [("", ["--no-such-flag"]), ("no-such-key = 1", [])])
def test_the_reports_that_a_test_file_names_are_withdrawn(earlier_pass, write, key, flags):
    test = write("a.toml", f'junit = "a.xml"\nmarkdown = "a.md"\nhtml = "a.html"\n{key}\n')
    execute(COWRK, "--config", test, *flags, code=1)
    assert not reports_pass()


def test_a_refusal_puts_no_secret_into_the_reports(hello):
    execute(COWRK, *REPORTS, "-H", "Authorization S3CR3T", hello, code=1)
    assert not reports_pass() and not any("S3CR3T" in path.read_text() for path in Path().glob("a.*"))


def test_a_script_cannot_skip_the_checks(hello, write):
    script = write("a.lua", "function response() os.exit(0) end")
    execute(COWRK, "-n4", "-s", script, hello)
    assert "would skip the checks" in execute(COWRK, *GATE, "-n4", "-s", script, hello, code=1).err
    assert not reports_pass()


@pytest.mark.parametrize("study", [[], ["--repeat=2"], ["--find-rate"]])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_gate_that_a_signal_ends_fails(earlier_pass, study, number):
    with Scripted([0.01, reply()]) as server, background(COWRK, *GATE, "-d1h", *study, server.url) as process:
        wait_until(lambda: len(server.requests) > 5)
        process.send_signal(number)
        assert process.wait(60) != 0
    assert not reports_pass()


def test_without_checks_a_signal_only_ends_the_run():
    with Scripted([0.01, reply()]) as server, background(
        COWRK, *REPORTS, "-c1", "-d1h", server.url
    ) as process:
        wait_until(lambda: len(server.requests) > 5)
        process.terminate()
        assert process.wait(60) == 0
    assert reports_pass()


@pytest.mark.parametrize("full", ["--csv", "--log-requests"])
@pytest.mark.parametrize("study", [[], ["--repeat=2"]])
def test_a_failed_write_fails_every_report(hello, full, study):
    execute(COWRK, *GATE, "-n4", "--json=a.json", f"{full}=/dev/full", *study, hello, code=1)
    assert not reports_pass() and not stored_result_passes()


def test_the_last_write_to_fail_fails_those_before_it(hello):
    execute(COWRK, "-n4", "--json=a.json", "--junit=a.xml", "--markdown=/dev/full", hello, code=1)
    assert "<failure" in Path("a.xml").read_text() and not stored_result_passes()


@pytest.mark.parametrize(
    "body, check, code",
    [("error('no')", "errors=0", 1), ("os.exit(7)", "errors=0", 7), ("os.exit(0)", "errors=1", 3)],
)
def test_a_scripts_last_words_are_part_of_the_verdict(hello, write, body, check, code):
    script = write("a.lua", f"function done() {body} end")
    execute(COWRK, "-n4", f"--check={check}", *REPORTS, "--json=a.json", "-s", script, hello, code=code)
    assert not reports_pass() and not stored_result_passes()


def test_a_sweep_that_ends_early_fails_also_in_its_file(hello):
    urls = f"--sweep=url={hello},http://127.0.0.1:{daemons.free_port()}/"
    execute(COWRK, *GATE, "-n4", "--json=a.json", urls, code=1)
    assert not reports_pass() and not stored_result_passes()


def test_merge_fails_if_a_shard_did(earlier_pass, hello, write):
    write("a.lua", "function response() assert(not os.getenv('BROKEN'), 'broken') end")

    def shard(number, *flags, **options):
        execute(
            COWRK,
            "-c2",
            "-n8",
            "-sa.lua",
            f"--shard={number}/2",
            f"--json={number}.json",
            *flags,
            hello,
            **options,
        )

    def merge(code):
        outcome = execute(COWRK, "merge", "1.json", "2.json", *REPORTS, code=code)
        assert reports_pass() == (code == 0)
        return outcome

    shard(1)
    assert "2.json" in merge(1).err
    shard(2, "--check=errors=0")
    assert "PASS errors=0" in merge(0).out
    shard(2, "--no-such-flag", code=1)
    assert "an earlier run's" in merge(1).err
    shard(2, "--check=200=8", code=3)
    assert "FAIL shard 2/2 passes (it failed 200=8 at 4)" in merge(3).out
    shard(2, env={"BROKEN": "1"}, code=1)
    assert "shard 2: " in merge(1).err


@needs_mpi
def test_a_failure_on_any_rank_fails_the_leaders_reports(hello):
    flags = [*GATE, "-n8", hello]
    execute(*MPIRUN, "-n", 2, RANK, *flags)
    assert reports_pass()
    execute(*MPIRUN, "-n", 1, RANK, *flags, ":", "-n", 1, RANK, "--log-requests=/dev/full", *flags, code=1)
    assert not reports_pass()
