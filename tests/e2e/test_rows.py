"""Repeats, sweeps, probes, threads and shards go on through the rows of --data."""

import pytest
from model_server import ModelServer
from programs import load
from scripted import Scripted

CHAT = "/v1/chat/completions"
ASK = ["--llm", "--data=rows.csv", '-b{"messages": [{"content": "{{prompt}}"}], "stream_options": {}}']
ORDERS = ["--order=sequential", "--order=random"]


@pytest.fixture
def rows(write):
    def write_rows(count):
        prompts = [f"question {i}" for i in range(count)]
        write("rows.csv", "\n".join(["prompt", *prompts]))
        return sorted(prompts)

    return write_rows


@pytest.mark.threaded
@pytest.mark.parametrize("order", ORDERS)
def test_every_prompt_comes_once_before_any_comes_again(rows, order):
    prompts = rows(40)
    with ModelServer() as server:
        sweep = load(*ASK, order, "-n10", "--sweep=connections=1,3", "--repeat=3", server.url + CHAT)
    assert sorted(server.prompts[:40]) == prompts
    assert [run.get("reused_rows") for run in sweep["runs"]] == [None] * 4 + [10] * 2
    assert "in 2 of 6 runs" in sweep.err and "the rows of --data ran out" in sweep.err


@pytest.mark.threaded
def test_a_fast_thread_takes_the_rows_that_a_slow_one_has_no_time_for(rows):
    rows(30)
    with ModelServer(pause=lambda request: 60 if request.number == 1 else 0.01) as server:
        load(*ASK, "-t2", "-c2", "-d1s", server.url + CHAT, code=None)
    first = server.prompts[:30]
    assert len(set(first)) == len(first)


@pytest.mark.parametrize("order", ORDERS)
def test_shards_have_rows_of_their_own(rows, order):
    prompts = rows(21)
    with ModelServer() as server:
        runs = [load(*ASK, order, "-n21", f"--shard={shard}/2", server.url + CHAT) for shard in (1, 2)]
    assert sorted(server.prompts) == prompts and runs[0].load_warnings == runs[1].load_warnings == []


def test_probes_go_on(rows):
    rows(1000)
    with ModelServer() as server:
        run = load(*ASK, "-R40", "-d250ms", "--find-rate", "--check=p99<1us", server.url + CHAT, code=3)
    assert len(run["search/probes"]) > 1 and len(set(server.prompts)) == len(server.prompts)


@pytest.mark.parametrize("placeholder", ["{{seq}}", "{{uuid}}"])
def test_a_models_placeholders_go_on_too(placeholder):
    with ModelServer() as server:
        body = f'-b{{"prompt": "{placeholder}"}}'
        load("--llm", body, "--seed=1", "-c3", "-n7", "--repeat=3", server.url + "/v1/completions")
    assert len(set(server.prompts)) == 21


def test_a_scenario_goes_on(rows, write):
    prompts = rows(8)
    write(
        "ask.cpp",
        """#include <cowrk/cowrk.hpp>
        cowrk::task<> ask(cowrk::user& u) {
          const std::string body = R"({"prompt":)" + cowrk::http::json_quote(u.next_row()["prompt"]) + "}";
          const auto request = cowrk::http::post("/v1/completions").json(body);
          auto answer = co_await u.llm("ask", request);
          while (true) {
            const auto event = co_await answer.next();
            if (!event) break;
          }
        }
        COWRK_SCENARIO(ask);""",
    )
    with ModelServer() as server:
        sweep = load("-sask.cpp", "--data=rows.csv", "-c1", "-n4", "--repeat=3", server.url)
    assert sorted(server.prompts[:8]) == prompts and "the rows of --data ran out" in sweep.err


def test_plain_requests_go_on_through_the_rows_and_begin_their_numbers_anew(write):
    write("rows.csv", "name\na\nb\nc\nd\ne\n")
    with Scripted() as server:
        sweep = load("--data=rows.csv", "-c1", "-n2", "--repeat=3", server.url + "/{{name}}{{seq}}")
    assert server.targets == ["/a1", "/b2", "/c1", "/d2", "/e1", "/a2"] and "ran out" not in sweep.err
