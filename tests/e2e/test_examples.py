"""The example scenarios, whose counts must be those of the server."""

import json
import re
from collections import Counter

import pytest
from daemons import daemon, free_port, gunicorn
from programs import BIN, execute, load
from scripted import Scripted, reply


def responses_by_step(run):
    return {name: step["requests"]["responses"] for name, step in run["steps"].items()}


def shop(request):
    if request.target == "/login":
        return [reply(json.dumps({"token": f"t{json.loads(request.body)['user']}"}).encode())]
    return [reply(b"[1]")]


@pytest.mark.threaded
def test_shopper(executor):
    checks = "--check=browse.p99<1m,checks>99%"
    with Scripted(shop) as server:
        run = load(executor, "-t2", "-c4", "-n20", checks, server.url, program=[BIN / "example-shopper"])
    assert responses_by_step(run) == {"login": 4, "browse": 16}
    assert Counter(server.targets) == {"/login": 4, "/items": 16}
    tokens = {(request.connection, request.field("authorization")) for request in server.requests}
    assert sorted(token for _, token in tokens if token) == [f"Bearer t{user}" for user in range(4)]
    assert re.search(r"\n  browse +16 ", run.out) and re.search(r"\n  has items +16 +0 ", run.out)


def test_crud(executor):
    with Scripted(lambda request: [reply(b'{"id":7}', 201 if request.method == "POST" else 200)]) as server:
        run = load(executor, "-t1", "-c1", "-n1100", server.url, program=[BIN / "example-crud"])
    seen = Counter(request.method for request in server.requests)
    names = {"read": "GET", "update": "PUT", "create": "POST", "delete": "DELETE"}
    assert responses_by_step(run) == {step: seen[method] for step, method in names.items()}
    assert [seen[method] for method in names.values()] == pytest.approx([700, 200, 100, 100], abs=5)


@pytest.fixture
def redis():
    port = free_port()
    with daemon(port, "redis-server", "--port", port, "--bind", "127.0.0.1", "--save", ""):
        yield f"tcp://127.0.0.1:{port}", lambda *words: execute("redis-cli", "-p", port, *words).out


def test_redis(executor, redis):
    url, ask = redis
    run = load(executor, "-c8", "-n2000", "--check=checks>=100%", url, program=[BIN / "example-redis"])
    facts = ask("info", "all")
    calls = re.findall(r"cmdstat_([sg]et):calls=(\d+)", facts)
    assert run.is_clean(2000) and responses_by_step(run) == {name: int(count) for name, count in calls}
    assert int(re.search(r"total_reads_processed:(\d+)", facts)[1]) < 2000 / 8
    assert ask("get", "cowrk:1") == "1\n"


def test_redis_refusing_a_command_fails_the_rest_of_its_pipeline(redis):
    url, ask = redis
    ask("acl", "setuser", "default", "-get")
    run = load("-c1", "-n8", url, "4", program=[BIN / "example-redis"], code=None)
    assert responses_by_step(run) == {"set": 2, "get": 0} and run["errors/causes"] == {"redis_error": 6}


def test_portal(executor):
    checks = "--check=errors=0,checks>=100%,polls.min=3,polls.max=3,job.min>=60ms,page.p99<1m"
    with gunicorn("portal") as (url, _):
        run = load(executor, "-c1", "-n46", checks, url, program=[BIN / "example-portal"])
    steps = {"login form": 1, "login": 1, "home": 4, "refresh": 1, "assets": 27, "upload": 3, "poll": 9}
    assert responses_by_step(run) == steps
    assert run["transactions/page/duration_us/count"] == run["metrics/polls/count"] == 3


def test_the_rate_counts_iterations(hello):
    run = load("-R100", "-d500ms", hello, program=[BIN / "example-crud"])
    assert run["iterations"] + run["requests/unsent"] >= 50 >= run["iterations"]


def test_a_loop_that_never_returns_gets_a_warning_under_a_rate():
    with Scripted(shop) as server:
        assert (
            "never returned" in load("-c2", "-R100", "-d1", server.url, program=[BIN / "example-shopper"]).err
        )


def test_debug_prints_one_users_exchanges():
    with Scripted(shop) as server:
        out = execute(BIN / "example-shopper", "--debug", "-T1m", server.url).out
    assert server.targets == ["/login", "/items"]
    for line in ("> POST /login HTTP/1.1", '< {"token": "***"}', "> Authorization: ***"):
        assert line in out.splitlines()
