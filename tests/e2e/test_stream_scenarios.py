"""Event streams, WebSockets and gRPC in scenarios, through the flows in stream_flows.cpp."""

import pytest
from programs import BIN, load
from scripted import Scripted, reply
from stream_peers import SHOP, event_server, grpc_shop, peer
from test_scenarios import passed


def flow(*arguments, **options):
    return load("-c1", *arguments, program=[BIN / "test-stream-flows"], **options)


@pytest.mark.parametrize("protocol", ["http1", "http2"])
@pytest.mark.parametrize(
    ("query", "ending", "errors"),
    [
        ("n=2", "stream_ended:Paris ", {}),
        ("n=2&fault=error", "llm_error_event:Paris ", {"llm_error_event": 3}),
        ("n=1&fault=cut", "llm_unfinished:Pa", {"llm_unfinished": 3}),
        ("fault=json", "not_event_stream:{}", {"not_event_stream": 3}),
    ],
)
def test_a_completion(executor, protocol, query, ending, errors):
    flags = ["--http2"] if protocol == "http2" else []
    with event_server(protocol) as node:
        run = flow(executor, *flags, "-n3", node.url, "llm", f"/?{query}", code=None)
    assert run["scenario_checks"][ending]["passed"] >= 2 and run["errors/causes"] == errors
    assert errors or (run["steps/chat/ttft_us/count"], run["llm/output_tokens"]) == (3, 12)


def test_an_answer_that_is_not_streamed_is_counted_and_is_the_body():
    answer = '{"choices":[{"text":"a b"}],"usage":{"completion_tokens":2}}'
    with Scripted([reply(answer.encode(), 200, "Content-Type: application/json")]) as server:
        run = flow("-n3", server.url, "llm", "/")
    assert run["scenario_checks"][f"not_event_stream:{answer}"]["passed"] >= 2
    assert (run["outcomes/good"], run["llm/output_tokens"]) == (3, 6)


@pytest.mark.parametrize("protocol", ["http1", "http2"])
@pytest.mark.parametrize("end", ["-n4", "-d1s"])
def test_leaving_a_stream_is_its_response(executor, protocol, end):
    flags = ["--http2"] if protocol == "http2" else []
    with event_server(protocol) as node:
        run = flow(executor, *flags, end, node.url, "leaves")
    assert passed(run)["has an id"] >= 3 and run.socket_errors == 0 and (end != "-n4" or run.is_clean(4))


@pytest.mark.parametrize("scheme", ["http", "ws"])
def test_a_websocket_has_the_users_cookies_and_headers(executor, maybe_tls, scheme):
    with peer("websocket.js", scheme, certificates=maybe_tls) as node:
        run = flow(executor, "-n7", node.url, "chat", node.url.replace("http", "ws") + "/fragments")
        counts = node.counts()
    assert run.is_clean(7) and passed(run) == {"echoed": 3, "bytes": 3} and run["events/count"] == 6
    assert [(each["headers"]["cookie"], each["headers"]["x-user"]) for each in counts["openings"]] == [
        ("session=s1", "ann")
    ] * 4


@pytest.mark.parametrize(
    ("path", "flags", "errors"),
    [
        ("/close/4000", [], {"ws_close_4000": 2}),
        ("/", ["--expect-json=/n=8"], {"wrong_json": 2}),
        ("/silent", ["--timeout=1s"], {"timeout": 2}),
    ],
)
def test_a_websockets_failures_count_once(path, flags, errors):
    with peer("websocket.py", "http") as server:
        assert flow("-n4", *flags, server.url, "chat", path)["errors/causes"] == errors
        assert flow("-n4", server.url, "chat", "/forbidden")["errors/status"] == 4


@pytest.mark.parametrize("schema", [[], [f"--proto={SHOP}"]])
def test_grpc_calls(executor, maybe_tls, schema):
    with grpc_shop(maybe_tls) as shop:
        run = flow(executor, *schema, "-n7", shop.url, "grpc")
        calls = shop.counts()
    assert min(passed(run).values()) == 2 and len(passed(run)) == 3 and run.is_clean(len(calls))
    assert run["grpc_status"] == {"OK": 5, "NOT_FOUND": 2} and run["steps/trade/events/count"] == 4
    assert {call["metadata"]["x-user"] for call in calls} == {"ann"}
