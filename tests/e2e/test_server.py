"""--server and --watch: the life of the server under test, and what it used."""

import os
import signal
from pathlib import Path

import pytest
from daemons import free_port, is_listening
from programs import BIN, COWRK, background, csv_rows, execute, load, refusal, wait_until
from scripted import Scripted, reply
from started import app, logged, served, survivors

ONE = ("-t1", "-c1")


@pytest.mark.threaded
def test_the_server_gets_a_port_and_is_ended():
    run = load("--server", app("--log=log"), "-n20", "/items?page=2")
    assert run.is_clean(20) and logged("request") == ["/items?page=2"] * 20
    assert len(logged("start")) == 1 and survivors() == []
    assert run["settings/url"] == "http://127.0.0.1:{{port}}/items?page=2"
    assert "CPU/request" in run.out


@pytest.mark.parametrize(
    ("service", "flags"),
    [
        ("hello", []),
        ("echo", ["tcp://127.0.0.1:{{port}}"]),
        ("ws", ["ws://localhost/"]),
        ("events", ["--sse"]),
    ],
)
def test_any_protocol_finds_the_port(service, flags):
    run = load("--server", served(service), *ONE, "-n2", *flags)
    assert run.is_clean(2) and run["server/cpu_per_request_us"] > 0


def test_a_command_may_have_a_port_of_its_own(hello):
    port = free_port()
    assert load("--server", app(port=port), "-n4", f"http://127.0.0.1:{port}/a").is_clean(4)
    assert "listens on" in refusal("--server", "touch started", hello)
    assert not Path("started").exists()


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, None])
def test_nothing_outlives_cowrk(ending):
    command = app("--log=log", "--stubborn") + "; sleep 300"
    with background(COWRK, "--server", command, *ONE, "-R20", "-d5m" if ending else "-n2", "/a") as run:
        wait_until(lambda: logged("request"))
        if ending:
            assert len(survivors()) == 2
            run.send_signal(ending)
        run.communicate(timeout=60)
        if ending in (None, signal.SIGTERM):
            assert survivors() == []
    wait_until(lambda: survivors() == [])


def test_a_server_that_becomes_a_daemon_is_measured_and_ended():
    run = load("--server", app("--log=log", "--burn=0.01") + " &", *ONE, "-n10", "/a")
    assert run["server/cpu_per_request_us"] > 9_000 and survivors() == []


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("echo no room for {{port}} >&2; exit 7", ["exited with 7 before it answered", "| no room for"]),
        ("./no-such-program {{port}}", ["exited with 127", "not found"]),
        ("kill -KILL $$ # {{port}}", ["SIGKILL"]),
        ("seq 1000; exit 1 # {{port}}", ["| 986\n", "| 1000"]),
    ],
)
def test_a_server_that_cannot_start_fails_the_run(command, words):
    run = execute(COWRK, "--server", command, "--junit=run.xml", code=1)
    assert all(word in run.err for word in words) and "985" not in run.err.split(), run.err
    assert "before it answered" in Path("run.xml").read_text()


def test_a_server_that_never_answers_is_given_up():
    run = execute(COWRK, "--server", "sleep 300 # {{port}}", "--start-timeout=200ms", code=1)
    assert "--start-timeout" in run.err


@pytest.mark.parametrize(
    "setting",
    [
        "PASSWORD=hunter22; echo $PASSWORD",
        "PASSWORD=hunter22\necho $PASSWORD",
        "(PASSWORD=hunter22&&echo $PASSWORD)",
        "PASSWORD='hun;t er22'; echo $PASSWORD",
        "PASSWORD=hun\\;ter22; echo $PASSWORD",
        "sh -c 'PASSWORD=hunter22; echo $PASSWORD'",
        "set -- --token\thunter22; echo $2",
    ],
)
def test_last_words_hold_no_secret_of_the_command(setting):
    run = execute(
        COWRK, "--server", f"{setting}; echo refused; exit 1 # {{{{port}}}}", "--junit=j.xml", code=1
    )
    assert "refused" in run.err and "er22" not in run.err + Path("j.xml").read_text()


def test_a_server_that_says_it_is_unavailable_is_waited_for():
    run = load("--server", app("--unavailable=20"), "--start-timeout=60s", "-t1", "-c1", "-n5", "/a")
    assert run["status"] == {"200": 5}


def test_a_server_that_stays_unavailable_gets_its_load():
    run = load("--server", app("--unavailable=1000000"), "-t1", "-c1", "-n5", "/a", code=None)
    assert run["status"] == {"503": 5}


def test_a_server_that_dies_fails_the_run_at_once():
    command = app("--die-after=5", "--key", "s3cr3t-0123456789")
    run = load("--server", command, *ONE, "-d1h", "--html=run.html", "/a", code=1)
    assert "exited with 9 during the run" in run.err and "out of cheese" in run.err
    assert run["requests/responses"] == 4 and "exited with 9" in run["failure"]
    assert "s3cr3t" not in run.err + str(run.result) + Path("run.html").read_text()


@pytest.mark.parametrize("place", ["place", "thread", "child"])
def test_the_cpu_time_of_threads_and_children_counts(place):
    command = app("--burn=0.05", f"--burn-in={place}", "--burn-first=1")
    run = load("--server", command, *ONE, "-n12", "/a")
    # With the second of its start, it would be over 130 ms.
    assert 47_000 < run["server/cpu_per_request_us"] < 90_000
    assert run["server/cpu"] == pytest.approx(run["server/cpu_time_s"] / run["duration_s"])
    assert run["server/context_switches"] > 0


def assert_cost_of(responses, run):
    assert run["server/cpu_per_request_us"] == pytest.approx(1e6 * run["server/cpu_time_s"] / responses)


@pytest.mark.parametrize(
    ("flag", "name", "form"),
    [("--targets", "targets.txt", "GET {}\n"), ("--config", "flow.toml", '[[step]]\nurl = "{}"\n')],
)
def test_another_servers_responses_do_not_lower_the_cost(flag, name, form, write, hello):
    mix = write(name, form.format("/a") + form.format(f"{hello}/b"))
    flags = ("-n20", "--check=server.cpu_per_request<15ms", "--interval=1h")
    run = load("--server", app("--burn=0.02"), *ONE, flag, mix, *flags, code=3)
    assert run.is_clean(20) and run["requests/answered_elsewhere"] == 10
    assert_cost_of(10, run)
    [interval] = run["intervals"]
    assert interval["server"]["cpu_per_request_us"] == pytest.approx(run["server/cpu_per_request_us"])


def test_each_hop_of_a_redirect_counts_for_the_server_that_answers_it(write):
    port = free_port()
    own = f"http://127.0.0.1:{port}"
    with Scripted(lambda _: [reply(b"", 302, f"Location: {own}/b")]) as other:
        targets = write("targets.txt", f"GET /a\nGET {other.url}/\n")
        run = load("--server", app(port=port), *ONE, "-n10", "--follow-redirects", "--targets", targets, own)
    assert run["requests/responses"] == 15
    assert_cost_of(10, run)


def test_the_url_says_which_of_several_servers_is_the_watched_one(write, hello):
    port = free_port()
    own = f"http://127.0.0.1:{port}"
    targets = write("targets.txt", f"GET {hello}/b\n" * 3 + f"GET {own}/a\n")
    with background("sh", "-c", "exec " + app(port=port)) as server:
        wait_until(lambda: is_listening(port))
        flags = (
            "--watch",
            server.pid,
            *ONE,
            "-n20",
            "--targets",
            targets,
            "--check=server.cpu_per_request<1m",
        )
        assert_cost_of(5, load(*flags, own))
        unknown = load(*flags, code=3)
    assert "cpu_per_request_us" not in unknown["server"] and "give its URL" in unknown.err
    assert all("cpu_per_request_us" not in interval["server"] for interval in unknown["intervals"])


def test_a_timer_on_a_socket_to_another_server_does_not_lower_the_cost(hello):
    run = load("--server", app(), *ONE, "-n20", "/a", "pool", hello, program=[BIN / "test-flows"])
    assert_cost_of(10, run)


def test_children_that_nobody_waits_for_count_or_are_owned_up_to():
    run = load("--server", app("--burn=0.05", "--burn-in=child", "--ignore-children"), *ONE, "-n12", "/a")
    if any("SIGCHLD" in warning for warning in run["warnings"]):
        assert "cpu_per_request_us" not in run["server"]
    else:
        assert run["server/cpu_per_request_us"] > 45_000


def test_the_warm_up_is_left_out_and_the_intervals_add_up():
    flags = ("-R20", "--warmup=3s", "-d1500ms", "--interval=500ms", "--csv=run.csv")
    run = load("--server", app("--burn=0.005", "--hold=100"), *ONE, *flags, "/a")
    assert 4_000 < run["server/cpu_per_request_us"] < 11_000
    assert 100 << 20 < run["server/peak_memory_bytes"] < 150 << 20
    parts = [each["server"] for each in run["intervals"]]
    for name in "cpu_time_s", "context_switches":
        assert sum(each[name] for each in parts) == pytest.approx(run["server"][name], abs=1e-6)
    rows = csv_rows("run.csv")
    assert [int(row["server.context_switches"]) for row in rows] == [
        each["context_switches"] for each in parts
    ]


def test_the_figures_work_in_checks_sweeps_and_compare():
    checks = "server.cpu_per_request<1ms,server.peak_memory<1GB,server.cpu<150%"
    run = load("--server", app("--burn=0.02"), *ONE, "-n5", "--check", checks, "/a", code=3)
    assert [each["passed"] for each in run["checks"][:3]] == [False, True, True]

    sweep = load("--server", app("--log=log"), "-n8", "--sweep=connections=2,4", "--csv=sweep.csv", "/a")
    assert len(logged("start")) == 1 and "CPU/request" in sweep.out
    assert all(float(row["server.cpu_per_request_us"]) > 0 for row in csv_rows("sweep.csv"))

    for name, burn in ("old", 0.002), ("new", 0.05):
        execute(COWRK, "--server", app(f"--burn={burn}"), *ONE, "-n5", f"--json={name}.json", "/a")
    compared = execute(COWRK, "compare", "old.json", "new.json", "--max-regression=100%", code=3)
    assert "REGRESSION: server.cpu_per_request" in compared.out and "settings differ" not in compared.err
    assert "CPU/request" in execute(COWRK, "report", "new.json").out


def test_the_server_and_the_load_get_different_cpus():
    cpus = os.sched_getaffinity(0)
    run = load("--server", app("--log=log"), *ONE, "-n1", "/a")
    if len(cpus) > 1:
        assert set(map(int, logged("cpus")[0].split())) == cpus - {int(run["server/load_cpus"])}
        assert f"the load on CPU {run['server/load_cpus']}." in run.out
    crowded = load("--server", app(), f"-t{len(cpus)}", f"-c{len(cpus)}", f"-n{len(cpus)}", "/a")
    assert "The server and the load shared" in crowded.out


def test_a_running_server_is_watched_and_left_alone():
    port = free_port()
    with background("sh", "-c", "exec " + app("--burn=0.02", "--burn-first=1", port=port)) as server:
        wait_until(lambda: is_listening(port))
        run = load("--watch", server.pid, *ONE, "-n10", f"http://127.0.0.1:{port}/a")
        assert 19_000 < run["server/cpu_per_request_us"] < 50_000 and server.poll() is None
    assert "no process" in refusal("--watch", server.pid, f"http://127.0.0.1:{port}/a")


@pytest.mark.parametrize(
    "line", ['server = "touch started {{port}}"', 'watch = "1"', 'old = "touch started"']
)
def test_a_test_file_cannot_start_a_program(line, write, hello):
    assert "test.toml:1" in refusal("--config", write("test.toml", line), hello)
    assert not Path("started").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--server", "true", "/a"], "{{port}}"),
        (["--server", " ", "http://127.0.0.1:1/"], "empty"),
        (["--server", "true {{port}}", "--self"], "--self"),
        (["--server", "true {{port}}", "--watch=1"], "--watch"),
        (["--server", "true {{port}}", "--connect-to=127.0.0.1:1"], "not to the server"),
        (["--server", "true {{port}}", "--sweep=server=a,b"], "cannot be swept"),
        (["--watch=x", "http://127.0.0.1:1/"], "id of a process"),
        (["--check=server.cpu<1%", "http://127.0.0.1:1/"], "--server or --watch"),
    ],
)
def test_what_cannot_work_is_refused(flags, message):
    assert message in refusal(*flags)
