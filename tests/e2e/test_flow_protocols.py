"""Flows over each protocol and executor, and steps that are gRPC calls, event streams or a model's."""

import json
from collections import Counter

import pytest
from daemons import serve
from item_service import FLOW, ItemService, accounts, as_json
from programs import COWRK, execute, load, refusal
from quic_servers import caddy
from scripted import SILENCE, Scripted, reply
from stream_peers import SHOP, grpc_shop

ONE = ["--config=flow.toml", "-c1"]
OPENING = (
    b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nX-Job: j1\r\nTransfer-Encoding: chunked\r\n\r\n"
)
END = b"0\r\n\r\n"


def event(value):
    data = f"data: {json.dumps(value)}\n\n".encode()
    return b"%x\r\n%s\r\n" % (len(data), data)


def watching(*parts):
    return lambda request: [OPENING, *parts] if request.target == "/watch" else [reply()]


WATCH = """[[step]]\nname = "watch"\nurl = "/watch"\nsse = true\nUNTIL
capture.v = { json = "/v" }\ncapture.job = { header = "X-Job" }\n[[step]]\nurl = "/{{job}}/{{v}}"
"""
UNTIL_DONE = 'until = { json = "/state=done", every = "1ms", limit = "1s" }'


def test_a_stream_is_read_to_its_end_and_its_last_value_is_captured(write, executor):
    write("flow.toml", WATCH.replace("UNTIL", ""))
    with Scripted(watching(event({"v": 1}), event({"v": 2}), event({"v": None}), END)) as server:
        run = load(executor, *ONE, "-n4", "--check=errors=0,watch.first_event.p99<1m", server.url)
    assert server.targets == ["/watch", "/j1/2"] * 2 and run["events/count"] == 6 and server.connections == 1


def test_until_leaves_an_endless_stream_at_the_event_that_meets_it(write, executor):
    write("flow.toml", WATCH.replace("UNTIL", UNTIL_DONE.replace("1s", "1m")))
    events = event({"state": "running", "v": 1}) + event({"state": "done", "v": 2}) + event({"v": 3})
    with Scripted(watching(events, SILENCE)) as server:
        load(executor, *ONE, "-n4", "--check=errors=0,watch.wait.good=2", server.url)
    assert server.targets == ["/watch", "/j1/2"] * 2


@pytest.mark.parametrize(
    ("until", "parts", "cause"),
    [
        ("", [event({"w": 1}), END], "capture_not_found"),
        (UNTIL_DONE, [event({"state": "done"}), SILENCE], "capture_not_found"),
        (UNTIL_DONE, [event({"v": 1}), SILENCE], "until_limit"),
    ],
)
def test_a_stream_without_its_value_is_wrong(write, executor, until, parts, cause):
    write("flow.toml", WATCH.replace("UNTIL", until))
    with Scripted(watching(*parts)) as server:
        run = load(executor, *ONE, "-n2", server.url)
    assert (
        server.targets == ["/watch"] * 2 and run["errors/causes"] == {cause: 2} and run["outcomes/wrong"] == 2
    )


def test_a_run_may_end_while_a_user_listens(write, executor):
    write("flow.toml", WATCH.replace("UNTIL", UNTIL_DONE.replace("1s", "1m")))
    with Scripted(watching(event({}), SILENCE)) as server:
        run = load(executor, *ONE, "-d1s", server.url)
    assert any("no wait of 'watch.wait' has met" in warning for warning in run["warnings"])


def test_a_models_answer_is_timed_and_can_be_sent_on(write):
    with serve("events", "--tokens=5", "--delay=1ms", "--gap=1ms") as model, Scripted() as server:
        flow = f"""[[step]]\nname = "ask"\nurl = "{model.url}/v1/chat/completions"\nllm = true
            body = '{{"stream":true}}'\ncapture.answer = {{ regex = "(?s).+" }}
            [[step]]\nurl = "/save"\nbody = '{{"text":"{{{{answer}}}}"}}'"""
        write("flow.toml", flow)
        run = load(*ONE, "-n4", "--check=errors=0,ask.ttft.p99<1m", server.url)
    assert run["llm/output_tokens"] == 10 and len(json.loads(server.requests[0].body)["text"].split()) == 5


CALLS = """
[[step]]\nname = "login"\nurl = "LOGIN"\nonce = "user"\nrenew-on = 401\ncapture.code = { json = "/code" }
[[step]]\nname = "get"\ngrpc = "shop.v1.Shop/Get"\nheader = ["X-Code: {{code}}"]
body = '{"itemName":"a\\"{{seq}}","id":7,"failWith":{{code}}}'\ncapture.name = { json = "/itemName" }
[[step]]\nname = "list"\ngrpc = "shop.v1.Shop/List"\nbody = '{"itemName":{{name}},"count":3}'
capture.last = { json = "/id" }
[[step]]\nname = "add"\ngrpc = "shop.v1.Shop/Add"\nbody = '[{"itemName":"{{last}}"},{}]'
until = { json = "/count=2", limit = "1m" }
"""


@pytest.mark.parametrize("schema", [[], [f"--proto={SHOP}"]], ids=["reflection", "proto"])
def test_calls_pass_values_on_and_renew_when_unauthenticated(write, executor, schema):
    codes = [0, 16]
    with grpc_shop() as shop, Scripted(lambda _: as_json({"code": codes.pop()})) as login:
        write("flow.toml", CALLS.replace("LOGIN", login.url))
        run = load(
            executor, *ONE, *schema, "-n6", "--check=errors=0,get.renewals=1,grpc_status.ok=3", shop.url
        )
        calls = shop.counts()
    assert [call["names"] for call in calls] == [['a"1'], ['a"2'], ['a"2'], ["2", ""]]
    assert [call["metadata"].get("x-code") for call in calls] == ["16", "0", None, None]
    assert run["grpc_status"] == {"OK": 3}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('grpc = "shop.v1.Shop/Gett"', "Gett"),
        ('grpc = "shop.v1.Shop/Get"\nbody = \'{"id":"x"}\'', "the JSON for shop.v1.Shop/Get"),
        ('grpc = "shop.v1.Shop/Get"\nbody = \'{"name":"{{seq}}"}\'', "the JSON for shop.v1.Shop/Get"),
    ],
)
def test_a_call_that_cannot_be_made_is_refused_before_any_load(write, keys, message):
    error = refusal(
        "--config", write("flow.toml", f"[[step]]\n{keys}"), f"--proto={SHOP}", "http://127.0.0.1:1"
    )
    assert "flow.toml:2: grpc: " in error and message in error


def test_a_value_that_does_not_fit_a_call_ends_the_run_and_names_the_step(write):
    with grpc_shop() as shop, Scripted(as_json({"code": "x"})) as login:
        write("flow.toml", CALLS.replace("LOGIN", login.url))
        assert "flow.toml:8: the JSON for" in execute(COWRK, *ONE, shop.url, code=1).err


RELAY = """[[step]]\nurl = "/files/item.json"
capture.id = { json = "/id" }\ncapture.server = { header = "Server" }
[[step]]\nurl = "/{{server}}/{{id}}"\nbody = '{"id":{{id}}}'\nexpect-body = "ok"
"""


@pytest.mark.parametrize(("flag", "protocol"), [("--http2", "HTTP/2.0"), ("--http3", "HTTP/3.0")])
def test_the_users_of_a_multiplexed_connection_each_follow_the_flow(write, certificates, flag, protocol):
    write("item.json", json.dumps({"padding": "x" * 5000, "id": 7}))
    with caddy(certificates, routes="encode gzip") as server:
        flags = [flag, "-c2", "--streams=4", "-HAccept-Encoding: gzip", "--check=errors=0", server.url]
        run = load("--config", write("flow.toml", RELAY), "-n200", *flags)
        seen = Counter((each["request"]["proto"], each["request"]["uri"]) for each in server.log())
    assert run.is_clean(200) and set(seen) == {(protocol, "/files/item.json"), (protocol, "/Caddy/7")}
    assert 100 <= seen[protocol, "/files/item.json"] <= 104


@pytest.mark.parametrize("name", ["uring-nb", "poll", "select"])
def test_the_other_executors_run_a_flow(write, name):
    write("accounts.csv", accounts(1))
    service = ItemService(uses=3)
    with Scripted(service) as server:
        run = load("--config", write("flow.toml", FLOW), f"--executor={name}", "-c1", "-n19", server.url)
    assert (len(service.logins), run["requests/renewals"], run["outcomes/good"]) == (4, 3, 16)


def test_a_model_gets_new_prompts_in_each_run(write):
    write("flow.toml", """[[step]]\nurl = "/"\nllm = true\nbody = '["{{seq}}","{{uuid}}"]'""")
    with Scripted() as server:
        execute(COWRK, *ONE, "-n2", "--repeat=3", server.url)
    numbers, uuids = zip(*(json.loads(each.body) for each in server.requests), strict=True)
    assert numbers == tuple("123456") and len(set(uuids)) == 6
