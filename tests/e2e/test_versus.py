"""cowrk versus, against servers that differ by so much that no noise can change the verdict."""

import json
import re
import signal
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
from daemons import serve
from programs import COWRK, PATIENT, background, execute, refusal, wait_until
from scripted import Scripted, reply
from started import app, logged, served, survivors

# No machine is so noisy that a build would seem a hundred times as slow as itself.
LENIENT = "--max-regression=p50=10000%"
BRIEF = ("-t1", "-c2", "-d3m", "--round=50ms")


def versus(old, new, *flags, code=0, usual=BRIEF):
    builds = ["--old", old, "--new", new, *(["--start-timeout=60s"] if "{{port}}" in old else [])]
    run = execute(COWRK, "versus", *builds, PATIENT, "--json=v.json", *usual, *flags, code=code)
    run.result = json.loads(Path("v.json").read_text())
    return run


def findings(run):
    return {each["name"]: each["verdict"] for each in run["runs"][1]["checks"]}


@pytest.mark.threaded
def test_a_build_passes_against_itself_with_new_servers_in_each_round():
    run = versus(app("--log=old"), app("--log=new"), LENIENT, "/a")
    rounds = run["versus/rounds"]
    assert run["versus/verdict"] == "pass" and rounds >= 5 and run["versus/restarts"]
    assert len(logged("start", "old")) == len(logged("start", "new")) == rounds
    assert survivors("old") + survivors("new") == []
    assert list(run["versus/figures"]) == ["rate", "p50", "p99", "cpu"]
    for figure in run["versus/figures"].values():
        assert len(figure["pairs"]) == rounds and figure["ratio"] == pytest.approx(
            figure["new"] / figure["old"]
        )
    for build in run["runs"]:
        assert build["url"] == "http://127.0.0.1:{{port}}/a"
        assert (build["threads"], build["connections"]) == (1, 2)
        assert build["requests"]["sent"] == build["outcomes"]["good"] > 0
        assert sum(each["responses"] for each in build["intervals"]) == build["requests"]["responses"]
    assert "round 1:" in run.err and run.out.endswith("Pass: the new build is within its limits.\n")


def test_a_slower_build_is_a_regression_in_every_output():
    files = ("--junit=v.xml", "--markdown=v.md", "--html=v.html")
    run = versus(served("hello"), served("hello", "--delay=10ms"), *files, "-q", code=3)
    rate, p50 = run["versus/figures/rate"], run["versus/figures/p50"]
    assert rate["ratio"] < 1 < p50["ratio"] and (rate["high"] < 0.95 or p50["low"] > 1.05)
    assert run["versus/verdict"] == "regression" and "round 1" not in run.err
    cases = {case.get("name"): case.find("failure") for case in ElementTree.parse("v.xml").iter("testcase")}
    assert cases.pop("no more bad outcomes") is None and any(each is not None for each in cases.values())
    for name in "v.md", "v.html":
        assert "Regression: the new build is worse." in Path(name).read_text()

    assert execute(COWRK, "report", "v.json").out.partition("\n")[2] == run.out
    execute(COWRK, "report", "v.json", "--markdown=again.md")
    assert Path("again.md").read_text() == Path("v.md").read_text()
    assert "versus" in refusal("compare", "v.json", "v.json") and "versus" in refusal("merge", "v.json")


def test_more_bad_outcomes_are_a_regression_however_fast():
    run = versus(app("--sleep=0.005"), app("--fail-every=10"), "/a", code=None)
    assert run.code == 3 and findings(run)["no more bad outcomes"] == "failed"


def test_a_build_that_hangs_is_a_regression():
    with Scripted() as old, Scripted([300.0]) as new:
        run = versus(old.url, new.url, "--timeout=300ms", code=3)
    assert findings(run)["no more bad outcomes"] == "failed"


def test_an_old_build_that_fails_is_no_measure():
    with Scripted([reply(status=500)]) as broken:
        run = versus(broken.url, broken.url, code=5)
    assert "the old build works" in run.out and "more time would not help" in run.out


@pytest.mark.threaded
def test_under_a_rate_the_cpu_time_is_judged():
    run = versus(
        app("--burn=0.0002"),
        app("--burn=0.005"),
        "-R40",
        "--max-regression=cpu=50%",
        "-d20s",
        "/a",
        code=None,
    )
    assert run["versus/at_once"] and run["versus/figures/cpu/ratio"] > 2 and run.code != 0
    assert set(findings(run)) == {
        "cpu rises by at most 50%",
        "rate falls by at most 10%",
        "no more bad outcomes",
    }


def test_too_little_time_is_undecided_and_says_how_much_it_needs(hello):
    began = time.monotonic()
    run = versus(hello, hello, "-d2s", "--round=600ms", "--junit=v.xml", code=5)
    assert time.monotonic() - began < 30 and run["versus/needed_s"] > 2
    assert "that would need about -d" in run.out and "were not restarted" in run.out
    assert int(ElementTree.parse("v.xml").find("testsuite").get("failures")) > 0


def test_not_even_one_slice_is_undecided_too(hello):
    run = versus(hello, hello, "-d300ms", "--stages=1m:10", "--html=v.html", "--markdown=v.md", code=5)
    assert run["versus/rounds"] == 0 and "Cannot tell" in execute(COWRK, "report", "v.json").out


def test_a_signal_leaves_it_undecided():
    builds = ("--old", app("--log=log"), "--new", app("--log=log"))
    with background(COWRK, "versus", *builds, *BRIEF, "--round=1m", "/a") as run:
        wait_until(lambda: len(logged("request")) > 10)
        run.send_signal(signal.SIGINT)
        assert "a signal came" in run.communicate(timeout=60)[0] and run.returncode == 5
    assert survivors() == []


def test_a_build_that_dies_fails_with_its_last_words():
    builds = ("--old", app("--log=log"), "--new", app("--die-after=3"))
    run = execute(COWRK, "versus", *builds, *BRIEF, "/a", code=1)
    assert "the new server exited with 9" in run.err and "out of cheese" in run.err and survivors() == []


@pytest.mark.parametrize("pace", [[], ["-R200"]], ids=["in slices", "at once"])
def test_both_builds_get_the_same_numbers_and_none_twice(pace):
    versus(app("--log=old"), app("--log=new"), LENIENT, "-d2s", *pace, "/n/{{seq}}", code=None)
    old, new = logged("request", "old"), logged("request", "new")
    assert len(set(old)) == len(old) and len(set(new)) == len(new) and set(old) & set(new)


FLOW = """
[[step]]
once = "run"
url = "/login"
capture.token = { regex = "(.+)" }
[[step]]
name = "quick"
url = "/private"
header = ["Authorization: {{token}}"]
[[step]]
name = "slow"
url = "/slow"
"""


def test_a_flow_logs_in_to_each_new_server_and_a_step_can_have_a_limit(write):
    flags = ("--config", write("flow.toml", FLOW), "--max-regression=slow.p50=50%")
    run = versus(app("--log=log"), app("--sleep=0.02", "--sleep-at=/slow"), *flags, code=3)
    assert logged("request").count("/login") == len(logged("start"))
    assert findings(run) == {"slow.p50 rises by at most 50%": "failed", "no more bad outcomes": "passed"}
    assert all(set(build["status"]) == {"200"} for build in run["runs"])


def test_a_flow_that_outlasts_the_slices_cannot_pass(write, hello):
    flow = write("flow.toml", '[[step]]\nurl = "/a"\nthink = "1h"\n[[step]]\nurl = "/b"\n')
    run = versus(hello, hello, "--config", flow, LENIENT, "-d3s", code=5)
    assert "CANNOT TELL the users get to their last step" in run.out


def test_a_script_sees_the_total_of_the_new_build(write, hello):
    script = write("done.lua", 'done = function(summary) print("done " .. summary.requests) end')
    run = versus(hello, hello, "-s", script, LENIENT)
    assert (
        run.out.endswith(f"done {run['runs'][1]['requests']['responses']}\n") and run.out.count("done ") == 1
    )


def test_streams_that_do_not_end_are_judged_by_their_events():
    def events(gap):
        return served("events", "--delay=0", f"--gap={gap}", "--tokens=100000")

    run = versus(events("1ms"), events("20ms"), "--sse", "--drain=100ms", code=3)
    assert run["versus/figures/events.per_second/ratio"] < 0.95


def test_streams_that_are_seen_only_to_open_cannot_pass():
    def events(gap):
        return served("events", "--delay=0", f"--gap={gap}", "--tokens=100000")

    run = versus(events("1m"), events("2m"), "--sse", "--drain=100ms", "-d3s", code=5)
    assert findings(run)["the streams get past their opening"] == "no_data"


def test_the_slices_of_streams_hold_many_of_their_gaps():
    events = served("events", "--delay=0", "--gap=20ms", "--tokens=100000")
    run = versus(events, events, "--sse", "--drain=100ms", "--max-regression=event_gap.p50=10000%")
    assert run["versus/slice_s"] > 0.3 and run["versus/figures/event_gap.p50/old"] > 5000


def test_a_pass_waits_for_a_long_round():
    run = versus(app(), app(), LENIENT, "/a", usual=("-t1", "-c2", "-d3m"))
    assert run["versus/rounds"] >= 6 and run["versus/longest_round_s"] >= 5
    assert f"What takes over {run['versus/longest_round_s']:.1f}s to show" in run.out


def test_a_build_that_hangs_in_the_long_round_does_not_pass():
    run = versus(app(), app("--sleep=300", "--age=3"), LENIENT, "/a", usual=("-t1", "-c2", "-d20s"), code=5)
    assert run["versus/verdict"] == "undecided"


def test_a_pass_waits_for_the_end_of_a_list(write):
    targets = write("targets.txt", "".join(f"GET /item/{i}\n" for i in range(10_000)))
    versus(app("--log=log"), app("--log=log"), LENIENT, "--targets", targets)
    assert len(set(logged("request"))) == 10_000


def test_a_list_that_is_too_long_is_owned_up_to(write, hello):
    rows = write("rows.csv", "id\n" + "".join(f"{i}\n" for i in range(100_000)))
    flags = ("--data", rows, LENIENT, "-R1000", "--max-regression=rate=99%", "-d10s", "/{{id}}")
    assert "of the targets or rows were sent" in versus(hello, hello, *flags).err
    assert "of the targets or rows" not in versus(hello, hello, "--order=random", *flags).err


def test_a_script_goes_on_for_as_long_as_its_server_runs(write):
    script = write("count.lua", 'n = 0 request = function() n = n + 1 return wrk.format(nil, "/" .. n) end')
    run = versus(app(), app("--log=log"), "-s", script, "-c1", LENIENT)
    lives = Path("log").read_text().split("start ")[1:]
    assert len(lives) == run["versus/rounds"]
    for life in lives:
        numbers = [int(line.partition("/")[2]) for line in life.splitlines() if line.startswith("request")]
        assert numbers == sorted(set(numbers)) and numbers[0] == 2


def test_a_build_that_works_without_a_load_cannot_slow_the_other():
    run = versus(app(), app("--spin", "--log=log"), LENIENT, "--round=400ms", "/a")
    assert run["versus/pauses"] and "each was paused" in run.out and survivors() == []


def test_the_long_round_comes_by_half_time():
    flags = ("--max-regression=p50=0%,rate=0%", "/a")
    run = versus(served("hello"), served("hello"), *flags, usual=("-t1", "-c2", "-d10s"), code=None)
    assert run["versus/longest_round_s"] > 1 or run.code == 3


def test_a_server_keeps_its_port_although_its_connections_linger():
    run = versus(app("--close"), app("--close"), LENIENT, "/a")
    assert all(set(build["status"]) == {"200"} for build in run["runs"])


def test_a_load_that_goes_elsewhere_cannot_pass(write, hello):
    address = f'wrk.lookup("127.0.0.1", "{hello.rpartition(":")[2]}")[1]'
    script = write("away.lua", f"function setup(thread) thread.addr = {address} end")
    run = versus(served("hello"), served("hello"), "-s", script, LENIENT, code=5)
    assert findings(run)["the load goes to the builds"] == "no_data"


@pytest.mark.parametrize(
    ("flag", "name", "form"),
    [("--targets", "targets.txt", "GET {}\n"), ("--config", "flow.toml", '[[step]]\nurl = "{}"\n')],
)
def test_a_load_that_mostly_names_the_old_build_cannot_pass(write, hello, flag, name, form):
    load = write(name, "".join(map(form.format, ["/a", f"{hello}/b", f"{hello}/c", f"{hello}/d"])))
    with Scripted() as new:
        run = versus(hello, new.url, flag, load, "-c1", "-n40", LENIENT, code=5)
        assert set(new.targets) == {"/a"}
    assert findings(run)["the load goes to the builds"] == "no_data"
    assert "75.00% of the requests" in run.out and "more time would not help" in run.out


@pytest.mark.parametrize(("own", "shared", "code"), [(1, 3, 5), (3, 1, 0)])
def test_most_of_the_load_must_go_to_the_builds(write, hello, own, shared, code):
    targets = write("targets.txt", "GET /a\n" * own + f"GET {hello}/b\n" * shared)
    run = versus(served("hello"), served("hello"), "--targets", targets, "-n40", LENIENT, code=code)
    assert f"warning: {25 * shared}.00% of the requests went to servers that both" in run.err
    for build in run["runs"]:
        used, answered = build["server"], build["targets"]["GET /a"]["requests"]["responses"]
        assert used["cpu_per_request_us"] == pytest.approx(1e6 * used["cpu_time_s"] / answered)


def test_redirects_do_not_hide_a_load_that_misses_the_builds(write, hello):
    def script(request):
        return [reply(b"", 302, "Location: /z") if request.target == "/a" else reply()]

    targets = write("targets.txt", f"GET /a\nGET {hello}/b\nGET {hello}/c\n")
    with Scripted(script) as old, Scripted(script) as new:
        run = versus(old.url, new.url, "--targets", targets, "--follow-redirects", "-n30", LENIENT, code=5)
        assert set(new.targets) == {"/a", "/z"}
    assert "66.67% of the requests" in run.out


def test_a_step_of_the_builds_can_pass_among_shared_ones(write, hello):
    flow = '[[step]]\nname = "own"\nurl = "/a"\n'
    flow += "".join(f'[[step]]\nurl = "{hello}/{path}"\n' for path in "bc")
    flags = ("--config", write("flow.toml", flow), "--max-regression=own.p50=10000%")
    assert "servers that both builds share" in versus(served("hello"), served("hello"), *flags).err


def test_a_script_cannot_pass_by_leaving_running_servers_out(write, hello):
    address = f'wrk.lookup("127.0.0.1", "{hello.rpartition(":")[2]}")[1]'
    script = write("away.lua", f"function setup(thread) thread.addr = {address} end")
    with Scripted() as old, Scripted() as new:
        run = versus(old.url, new.url, "-s", script, LENIENT, code=5)
    assert findings(run)["the load goes to the builds"] == "no_data"


ASKING = """
#include <cowrk/cowrk.hpp>
cowrk::task<> visit(cowrk::user& u) {
  auto socket = co_await u.websocket("URL");
  if (!socket) co_return;
  for (int i = 0; i < 20; ++i) u.check("echoed", bool(co_await socket->ask("say", "hello")));
}
COWRK_SCENARIO(visit);
"""


@pytest.mark.release_only
def test_a_scenario_cannot_pass_by_asking_a_shared_websocket(write, hello):
    with serve("ws") as echo:
        scenario = write("ask.cpp", ASKING.replace("URL", f"ws://127.0.0.1:{echo.port}/"))
        run = versus(hello, hello, "-s", scenario, LENIENT, code=5)
    assert findings(run)["the load goes to the builds"] == "no_data"


def test_a_count_does_not_end_the_warm_up():
    run = versus(app("--log=log"), app(), "-n1", "-c1", "--warmup=300ms", "--round=1us", LENIENT, "/a")
    assert len(logged("request")) > 2 * run["versus/rounds"] == 2 * run["runs"][0]["requests"]["sent"]


def test_a_first_start_takes_no_longer_than_the_comparison_may():
    silent = "sleep 300 # {{port}}"
    run = execute(COWRK, "versus", "--old", silent, "--new", silent, "-d1s", code=1)
    assert "within 1s; if it needs longer, raise --start-timeout" in run.err


def test_a_count_is_one_slice_and_a_check_sees_the_total(hello):
    run = versus(hello, hello, "-n30", LENIENT, "--check=p50<1us", code=3)
    assert run["runs"][1]["requests"]["sent"] == 30 * run["versus/slice_pairs"]
    assert "has failed a check" in run.out and run["runs"][0]["checks"] == []
    assert run["versus/verdict"] == "failed"


def test_no_output_holds_a_secret():
    command = app("--key", "s3cr3t-0123456789")
    files = ("--junit=v.xml", "--markdown=v.md", "--html=v.html")
    run = versus(command, f"KEY=s3cr3t-0123456789 {command}", *files, "-d1s", "/a?token=s3cr3t-9", code=None)
    assert "s3cr3t" not in run.out + run.err + "".join(path.read_text() for path in Path().glob("v.*"))


SERVER, URL = "touch started # {{port}}", "http://127.0.0.1:1"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--old", SERVER], "needs --old and --new"),
        (["--old", SERVER, "--new", URL], "both be commands"),
        (["--old", SERVER, "--new", "touch started"], "--new: put {{port}}"),
        (["--old", URL, "--new", URL, "--max-regression=cpu=2%"], "only of servers that cowrk starts"),
        (["--old", URL, "--new", URL, URL], "can only be a path"),
        *(
            (["--old", SERVER, "--new", SERVER, flag], message)
            for flag, message in [
                ("--max-regression=5", "5%"),
                ("--max-regression=p99<5ms", "is a condition"),
                ("--max-regression=speed=5%", "not a metric"),
                ("--max-regression=errors=5%", "any more bad outcomes"),
                ("--max-regression=server.cpu_time=5%", "takes no limit"),
                ("--max-regression=login.p99=5%", "has none"),
                ("--sweep=threads=1,2", "--sweep: cowrk versus cannot"),
                ("--csv=v.csv", "--csv: cowrk versus cannot"),
                ("--self", "--self: cowrk versus cannot"),
            ]
        ),
    ],
)
def test_what_cannot_work_is_refused_before_anything_starts(flags, message):
    assert message in refusal("versus", *flags) and not Path("started").exists()


def test_a_test_file_cannot_bring_what_versus_refuses(write):
    test = write("test.toml", "repeat = 2")
    assert "test.toml:1: repeat" in refusal("versus", "--old", URL, "--new", URL, "--config", test)


def test_a_builds_slow_backend_is_named():
    def answer(request):
        return [0.1, reply(b"", 200, "X-Node: yew")] if request.number % 8 == 0 else [reply()]

    with Scripted() as old, Scripted(answer) as new:
        run = versus(
            old.url,
            new.url,
            "--max-regression=p99=50%",
            "--group-by=header:X-Node",
            code=3,
            usual=("-t1", "-c4", "-d3m"),
        )
    assert [len(build["slowest"]) for build in run["runs"]] == [20, 20] and "yew" in run["runs"][1]["groups"]
    assert re.search("tail: new: .* have `X-Node: yew`", run.err)
