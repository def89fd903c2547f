"""MPI ranks, and shards that are merged afterwards."""

import contextlib
import json
import os
import signal
import time
from pathlib import Path

import pytest
from daemons import installed, nginx, serve
from item_service import FLOW, ItemService, accounts
from model_server import ModelServer
from programs import BIN, COWRK, background, children_of, execute, load, refusal, wait_until
from scripted import Scripted, reply
from stream_peers import event_server, grpc_shop, peer
from udp_server import UdpServer

# Open MPI leaks by design, and its libraries are not built for the sanitizers.
needs_mpi = pytest.mark.release_only
RANK = BIN / "cowrk-mpi"
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
MPIRUN += ["--mca", "btl", "self,vader", "--mca", "pml", "ob1", "--mca", "oob_tcp_if_include", "lo"]
THREE_RANKS = [*MPIRUN, "-n", 3, RANK]


@needs_mpi
def test_three_ranks_add_up_to_the_access_log(tmp_path):
    with nginx(tmp_path, log_format="$uri") as server:
        run = load(
            "-t2",
            "-c10",
            "-n5003",
            "--template",
            "--csv=rows.csv",
            server.url + "/{{seq}}",
            program=THREE_RANKS,
        )
        assert sorted(int(line[1:]) for line in server.log()) == list(range(1, 5004))
    assert run.is_clean(5003) and (run["threads"], run["connections"], run["latency_us/count"]) == (
        6,
        10,
        5003,
    )
    assert sum(int(row.split(",")[1]) for row in Path("rows.csv").read_text().splitlines()[1:]) == 5003
    assert run.out.count("Requests/sec") == 1 and all(f"rank {rank} on" in run.out for rank in range(3))


@needs_mpi
def test_ranks_send_datagrams_from_ports_of_their_own():
    with UdpServer() as server:
        run = load("-c6", "-n300", "--no-keepalive", "-b{{seq}}", server.url, program=THREE_RANKS)
    assert run.is_clean(300) and sorted(map(int, server.bodies)) == list(range(1, 301))
    assert all(each.sender[1] % 3 == (int(each.body) - 1) % 3 for each in server.requests)


@needs_mpi
def test_ranks_explain_their_tail_together():
    def answer(request):
        if request.target == "/metrics":
            return [reply(b"up 1\n")]
        return [0.15, reply(b"", 200, "X-Node: yew")] if request.number % 5 == 0 else [reply()]

    with Scripted(answer) as server:
        run = load(
            "-c12", "-n600", "--group-by=header:X-Node", "--scrape=/metrics", server.url, program=THREE_RANKS
        )
    assert run.err.count("have `X-Node: yew`") == 1 and "tail_sample" not in run.result
    assert sum(each["requests"]["responses"] for each in run["groups"].values()) == 600
    assert run["slowest"][0]["latency_us"] == run["latency_us/max"] and len(run["scraped"]) == 1


@needs_mpi
def test_the_users_of_all_ranks_have_rows_of_their_own_in_a_flow(write):
    write("accounts.csv", accounts(7))
    service = ItemService(uses=5)
    with Scripted(service) as server:
        flags = ["--config", write("flow.toml", FLOW), f"--var=base={server.url}", "--check=errors=0"]
        run = load(*flags, "-c7", "-d2s", "--drain=30s", program=THREE_RANKS)
    assert set(service.logins) == {f"user{number}" for number in range(7)}
    assert run["requests/renewals"] == service.refusals > 0
    assert run["steps/login/requests/sent"] == len(service.logins)


@needs_mpi
def test_the_rate_is_a_total_and_checks_judge_the_whole(hello):
    run = load("-c6", "--stages=1s:200", "--check=rps>150", hello, program=THREE_RANKS, code=3)
    assert run["requests/sent"] + run["requests/unsent"] == 100


@needs_mpi
def test_rank_0_drives_the_search():
    with serve("hello", "--status=500") as server:
        run = load(
            "-R16", "-d250ms", "--find-rate", "--check=errors<1%", server.url, program=THREE_RANKS, code=3
        )
    assert [probe["rate"] for probe in run["search/probes"]] == [16, 8, 4]


@needs_mpi
def test_a_set_up_failure_on_one_rank_stops_all_before_any_load():
    with Scripted() as server:
        healthy, broken = ["-n", 2, RANK, server.url], ["-n", 1, RANK, "--body-file=absent", server.url]
        run = execute(*MPIRUN, *healthy, ":", *broken, code=1)
    assert "rank 2: --body-file" in run.err and not server.requests


@needs_mpi
def test_a_rank_that_dies_fails_the_run_and_the_intervals_stay(hello):
    rows = Path("rows.csv")
    with background(*THREE_RANKS, "-R100", "-d5m", "--interval=100ms", "--csv", rows, hello) as launcher:
        wait_until(lambda: rows.exists() and rows.read_text().count("\n") > 3)
        os.kill(children_of(launcher.pid)[-1], signal.SIGKILL)
        out, err = launcher.communicate(timeout=90)
    assert launcher.returncode != 0 and "rank" in out + err and rows.read_text().count("\n") > 3


@contextlib.contextmanager
def hosts(count):
    """Network namespaces on a bridge that is in one more, the hub. Yields the names, the hub's first."""
    ip, names = installed("ip"), [f"cowrk-{os.getpid()}-{i}" for i in range(count + 1)]
    with contextlib.ExitStack() as made:
        for name in names:
            attempt = execute(ip, "netns", "add", name, code=None)
            if attempt.code != 0:
                pytest.skip(f"no right to make network namespaces: {attempt.err.strip()}")
            made.callback(execute, ip, "netns", "delete", name)
        execute(ip, "-n", names[0], "link", "add", "eth0", "type", "bridge")
        for i, name in enumerate(names):
            if i > 0:
                execute(
                    ip,
                    "-n",
                    names[0],
                    "link",
                    "add",
                    f"port{i}",
                    "type",
                    "veth",
                    "peer",
                    "eth0",
                    "netns",
                    name,
                )
                execute(ip, "-n", names[0], "link", "set", f"port{i}", "master", "eth0", "up")
            execute(ip, "-n", name, "address", "add", f"10.77.0.{i + 1}/24", "dev", "eth0")
            for link in ("lo", "eth0"):
                execute(ip, "-n", name, "link", "set", link, "up")
        yield names


@needs_mpi
def test_ranks_in_separate_network_namespaces(write):
    with hosts(2) as (hub, *_):
        inside = [installed("ip"), "netns", "exec", hub]
        # Stands in for ssh: host 10.77.0.N is the namespace numbered N - 1.
        agent = write(
            "agent",
            f'#!/bin/sh\nn=${{1##*.}}; shift\nexec {inside[0]} netns exec {hub[:-1]}$((n - 1)) sh -c "$*"\n',
        )
        agent.chmod(0o755)
        launch = [*inside, *MPIRUN[:5], "--mca", "plm_rsh_agent", agent, "--mca", "plm_rsh_no_tree_spawn", 1]
        launch += [
            "--mca",
            "btl",
            "self,tcp",
            "--mca",
            "pml",
            "ob1",
            "--host",
            "10.77.0.2,10.77.0.3",
            "-n",
            2,
            RANK,
        ]
        with nginx(
            Path.cwd(), settings="listen 10.77.0.1:80;", log_format="$remote_addr", inside=inside
        ) as server:
            assert load("-c4", "-n1001", "http://10.77.0.1/", program=launch).is_clean(1001)
            assert sorted(server.log()) == ["10.77.0.2"] * 501 + ["10.77.0.3"] * 500


def run_shard(number, url, *flags):
    execute(COWRK, f"--shard={number}/3", "-c7", "-n100", "-T1m", f"--json={number}.json", *flags, url)
    return f"{number}.json"


def test_shards_split_exactly_and_merge():
    with Scripted() as server:
        files = [run_shard(number, server.url + "/{{seq}}", "--template") for number in (1, 2, 3)]
    assert sorted(int(target[1:]) for target in server.targets) == list(range(1, 101))
    execute(COWRK, "merge", *files, "--json=whole.json")
    whole = json.loads(Path("whole.json").read_text())
    assert (whole["connections"], whole["requests"]["responses"], whole["latency_us"]["count"]) == (
        7,
        100,
        100,
    )


def test_merge_refuses_a_missing_repeated_or_mismatched_shard(hello):
    one, two, other = run_shard(1, hello), run_shard(2, hello), run_shard(3, hello, "-mPUT")
    assert "missing shards: 3/3" in refusal("merge", one, two)
    assert "missing shards: 3/3" in execute(COWRK, "merge", one, two, "--allow-missing").err
    assert "repeated" in refusal("merge", one, two, two)
    assert "method" in refusal("merge", one, two, other)


def test_start_at(hello):
    moment = time.time() + 3
    assert load("-n2", f"--start-at={moment:.3f}", hello)["started_at"] >= moment - 0.001
    assert "passed" in refusal(f"--start-at={moment - 60}", hello)


@pytest.mark.release_only
def test_a_thousand_results_merge(hello):
    shard = load("-d1", "--interval=100ms", "-R2k", hello).result
    for number in range(1, 1001):
        Path(f"{number}.json").write_text(json.dumps({**shard, "shard": {"index": number, "count": 1000}}))
    out = execute(COWRK, "merge", *Path().glob("*.json"), "--json=-").out
    assert json.loads(out)["latency_us"]["count"] == 1000 * shard["latency_us"]["count"]


@needs_mpi
def test_expectations_samples_and_live_figures_span_the_ranks():
    def answer(request):
        return [reply(b"only here" if request.target == "/2" else b"fine")]

    flags = [
        "-c3",
        "-n30",
        "-R30",
        "--template",
        "--expect-body=fine",
        "--progress=200ms",
        "--log-requests=log",
    ]
    with Scripted(answer) as server:
        run = load(*flags, server.url + "/{{seq}}", program=THREE_RANKS)
    assert run["errors/causes"] == {"wrong_body": 1} and [s["body"] for s in run["failures"]] == ["only here"]
    assert [Path(name).read_text().count("\n") for name in ("log", "log.1", "log.2")] == [10, 10, 10]
    assert 10 < sum(int(word[4:]) for word in run.err.split() if word.startswith("200:")) <= 30


@needs_mpi
def test_abort_if_judges_all_ranks_together():
    # No rank has that many errors of its own.
    with Scripted(lambda request: [reply(status=500 if int(request.target[1:]) <= 30 else 200)]) as server:
        flags = ["-c3", "-R90", "-d10m", "--template", "--abort-if=errors>25"]
        run = load(*flags, server.url + "/{{seq}}", program=THREE_RANKS, code=3)
    assert run["aborted_by/name"] == "abort-if errors>25" and run["duration_s"] < 60


@needs_mpi
def test_ranks_write_prompts_of_their_own():
    flags = ["--llm", "--input-tokens=100", "--output-tokens=3", "--seed=1", "-c3", "-n12", "--repeat=2"]
    with ModelServer() as server:
        sweep = load(*flags, server.url + "/v1/chat/completions", program=THREE_RANKS)
    assert len({prompt.split()[0] for prompt in server.prompts}) == len(server.prompts)
    for run in sweep["runs"]:
        assert (run["llm"]["input_tokens"], run["llm"]["asked_max_input"]) == (1200, 100)


@needs_mpi
def test_ranks_add_up_their_streams():
    with event_server() as node:
        run = load("--llm", "--goodput=ttft<1m", "-c6", "-n30", node.url, program=THREE_RANKS)
        counts = node.counts()
    assert (run["events/count"], run["llm/output_tokens"]) == (counts["events"], counts["tokens"])
    assert run["ttft_us/count"] == run["goodput/requests"] == 30
    with grpc_shop() as shop:
        run = load("--grpc=shop.v1.Shop/Get", "-c6", "-n30", shop.url, program=THREE_RANKS)
        assert run["grpc_status"] == {"OK": len(shop.counts())} == {"OK": 30}
    with peer("websocket.js", "ws") as node:
        assert load("-c6", "-n30", node.url, program=THREE_RANKS).is_clean(node.counts()["binary"])
