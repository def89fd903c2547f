"""ws:// and wss://, against node-ws and python3-websockets."""

import pytest
from daemons import serve
from programs import BIN, COWRK, execute, load, refusal
from scripted import Scripted, reply
from stream_peers import peer


@pytest.fixture(params=["websocket.js", "websocket.py"])
def script(request):
    return request.param


@pytest.fixture
def server(script):
    with peer(script, "ws") as started:
        yield started


@pytest.mark.threaded
def test_messages_are_counted_as_the_server_counts_them(script, executor, maybe_tls):
    with peer(script, "ws", certificates=maybe_tls) as server:
        text = load(executor, "-c4", "-n1001", "--pipeline=7", "-bhé", "--expect-body=hé", server.url)
        large = load(executor, "-c2", "-n8", "--pipeline=2", "--message-size=3M", server.url)
        counts = server.counts()
    assert text.is_clean(counts["text"]) and large.is_clean(counts["binary"]) and text["errors/causes"] == {}
    assert (counts["text"], counts["bytes"]) == (1001, 1001 * 3 + 8 * (3 << 20))
    assert text["websocket/upgrade_us/count"] == 4 and len(counts["openings"]) == 6


@pytest.mark.parametrize("path", ["/", "/fragments"])
@pytest.mark.parametrize("deflate", [[], ["--ws-deflate"]])
def test_fragments_and_deflate(server, path, deflate):
    message = "the same again, " * 500
    run = load("-c1", "-n20", *deflate, "-b", message, f"--expect-body={message}", server.url + path)
    counts = server.counts()
    assert run.is_clean(20) and run["errors/causes"] == {} and counts["samples"] == [message] * 20
    assert counts["openings"][0]["deflate"] == bool(deflate) == (run["bytes/written"] < len(message))


def test_pings_are_answered_while_idle(server, executor):
    run = load(executor, "-c1", "-n2", "-R1", server.url + "/ping")
    assert run.is_clean(2) and server.counts()["pongs"] > 3


def test_close_codes_are_causes(server, executor):
    run = load(executor, "-c2", "-n6", server.url + "/close/4001", code=4)
    assert run["errors/causes"] == {"ws_close_4001": 6} and server.counts()["binary"] == 6


def test_connections_are_closed_in_order(server):
    load("-c1", "-n10", "--requests-per-connection=2", server.url)
    counts = server.counts()
    assert len(counts["openings"]) == 5 and counts["closes"] and set(counts["closes"]) == {1000}


@pytest.mark.parametrize(
    ("flags", "path", "cause"),
    [
        ([], "/forbidden", "ws_status_403"),
        (["--ws-protocol=other"], "/", "ws_no_subprotocol"),
        (["--expect-header=X-Absent"], "/", "wrong_header"),
    ],
)
def test_a_refused_upgrade_is_a_failed_connect(server, flags, path, cause):
    run = load("-c1", "-d1s", *flags, server.url + path, code=4)
    assert run["errors/causes"] == {cause: run["errors/connect"]}


def test_a_message_without_a_reply_times_out(server):
    run = load("-c1", "-n2", "--timeout=1s", "--abort-on-timeout", server.url + "/silent", code=4)
    assert run["errors/timeout"] == run["requests/failed"] == 2


def test_surplus_messages_get_a_warning(server):
    assert "answered no request" in load("-c1", "-n5", "-R10", server.url + "/twice").err


@pytest.mark.parametrize("flags", [["-n1"], ["-n6"], ["-n3", "--no-keepalive"]])
def test_a_greeting_lets_no_short_latency_pass(server, executor, flags):
    run = load(executor, "-c1", *flags, "-bask", "--check=mean<150ms", server.url + "/greet", code=3)
    # On a busy machine the greeting may come before the request, and shift nothing.
    assert "--ws-skip" in run.err or run["websocket/skipped_messages"] > 0


def test_a_skipped_greeting_leaves_the_true_latency(server):
    run = load("-c1", "-n3", "-bask", "--ws-skip=welcome", "--check=min>190ms", server.url + "/greet")
    assert run.is_clean(3) and run["websocket/skipped_messages"] == 1 and "mixed up" not in run.err


def test_replies_are_paired_by_id_in_any_order(server, executor):
    flags = ["-c1", "-n6", "--pipeline=2", '-b{"id":{{seq}}}', "--ws-id=/id"]
    run = load(executor, *flags, "--check=max<1m", server.url + "/swap")
    assert run.is_clean(6) and run["websocket/skipped_messages"] == 6 and run["latency_us/max"] > 190_000


def test_an_acknowledgement_under_the_same_id_is_doubted(server):
    flags = ["-c1", "-n3", '-b{"id":{{seq}}}', "--ws-id=/id", "--check=max<1m"]
    assert "mixed up" in load(*flags, server.url + "/twice", code=3).out


def test_a_message_without_its_id_is_not_sent(server):
    assert "with a value at '/id'" in refusal("-n1", '-b{"op":1}', "--ws-id=/id", server.url)
    outcome = execute(COWRK, "-n1", '-b{"op":{{seq}}}', "--ws-id=/id", server.url, code=1)
    assert "with a value at '/id'" in outcome.err and server.counts()["text"] == 0


def test_skipping_every_message_is_named(server):
    run = load("-c1", "-d1s", "-bask", "--ws-skip=ask", server.url, code=4)
    assert "all 1 WebSocket messages that came were skipped" in run.err


@pytest.mark.parametrize("way", ["shifted", "reads it", "skips it"])
def test_a_scenario_passes_no_greeting_off_as_a_reply(server, executor, way):
    more = {"shifted": [], "reads it": ["first"], "skips it": ["--ws-skip=welcome"]}[way]
    flow = ["-c1", "-n4", "--check=say.min>1us", server.url.replace("ws", "http"), "ask", "/greet", *more]
    run = load(executor, *flow, program=[BIN / "test-stream-flows"], code=None)
    is_true = run["steps/say/latency_us/min"] > 190_000
    assert (run.code, is_true) == (0, True) or (way == "shifted" and run.code == 3)


def test_compare_passes_no_latency_that_is_in_doubt(server):
    execute(COWRK, "-c1", "-n5", "--json=run.json", server.url + "/twice")
    compared = execute(COWRK, "compare", "run.json", "run.json", "--max-regression=5%", code=3)
    assert "mixed up" in compared.out + compared.err


def test_text_can_be_sent_as_binary(server):
    assert load("-c1", "-n2", "--ws-binary", '-b{"n":{{seq}}}', server.url).is_clean(2)
    assert server.counts()["binary"] == 2


def test_a_refused_upgrade_is_named_and_is_no_slow_server(server):
    run = load("-c1", "-d1s", "--timeout=200ms", server.url + "/forbidden", code=4)
    assert "refused to upgrade to WebSocket: ws_status_403" in run.err and "slow" not in run.err


def test_debug_tries_a_refused_upgrade_once(executor):
    with Scripted([reply(b"origin not allowed", 403)]) as refusing:
        outcome = execute(COWRK, executor, "--debug", "-bhi", f"ws://{refusing.authority}/", code=4)
    assert len(refusing.requests) == 1 and "< origin not allowed" in outcome.out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--ws-id=id", "-b{}"], "not a JSON Pointer"),
        (["--ws-id=/id"], "-b or --body-file"),
        (["--ws-id=/id", "-b{}", "--receive-only"], "no replies"),
        (["--ws-skip="], "empty"),
    ],
)
def test_rules_that_cannot_work_are_refused(flags, message, hello):
    assert message in refusal(*flags, hello.replace("http", "ws"))


def test_openings_and_messages_take_data(server, write):
    write("users.csv", "name\nann\nbo\n")
    flags = ["--data=users.csv", "-HX-User: {{name}}", '-b{"n":{{seq}}}', "--ws-protocol=other,chat"]
    load("-t1", "-c2", "-n4", *flags, "--expect-json=/n", "--check=errors=0", server.url + "/as/{{name}}")
    counts = server.counts()
    seen = sorted((each["path"], each["headers"]["x-user"]) for each in counts["openings"])
    assert seen == [("/as/ann", "ann"), ("/as/bo", "bo")]
    assert sorted(counts["samples"]) == [f'{{"n":{n}}}' for n in range(1, 5)]


def test_subscriptions_count_their_messages(server, executor):
    flags = ["--receive-only", "-c3", "-n9", "-bsubscribe", "--expect-json=/ok=true", "--check=errors=0"]
    run = load(executor, *flags, server.url + "/push/50")
    assert run.is_clean(9) and run["events/count"] == server.counts()["pushed"] == 450
    assert (run["first_event_us/count"], run["event_gap_us/count"]) == (9, 441)


def test_a_held_subscription_is_healthy(server):
    run = load("--receive-only", "-c5", "-d3s", "--timeout=2s", "--check=errors=0", server.url + "/tick")
    assert run["requests/streaming"] == 5 and run["events/count"] > 5 and server.counts()["binary"] == 0


@pytest.mark.parametrize(
    ("path", "errors"),
    [("/close/1011", {"ws_close_1011": 2}), ("/forbidden", {}), ("/push/3", {"wrong_json": 2})],
)
def test_a_bad_subscription_is_an_error(server, path, errors):
    flags = ["--receive-only", "-c1", "-n2", "-bx", "--expect-json=/i=0", "--check=errors=2"]
    assert load(*flags, server.url + path, code=None)["errors/causes"] == (errors or {"ws_status_403": 2})


def test_the_reference_server_echoes(executor):
    with serve("ws", executor) as echo:
        url = echo.url.replace("http", "ws")
        for size in 1, 125, 126, 65535, 65536:
            assert load("-c2", "-n9", "--pipeline=3", "-b", "x" * size, "--ws-protocol=a", url).is_clean(9)
        assert "declined permessage-deflate" in load("-n1", "--ws-deflate", url).err
        assert load("-c1", "-n1", echo.url)["status"] == {"426": 1}
        assert "< hello" in execute(COWRK, "--debug", "-bhello", url).out
        client = f"""const socket = new (require("/usr/share/nodejs/ws"))("{url}");
            socket.on("open", () => {{ socket.send("a", {{fin: false}}); socket.ping(); socket.send("b"); }});
            socket.on("pong", () => console.log("pong")).on("close", console.log);
            socket.on("message", (text) => {{ console.log(String(text)); socket.close(4000); }});"""
        assert execute("node", "-e", client).out.split()[:3] == ["pong", "ab", "4000"]


@pytest.mark.parametrize(
    "flag",
    ["--http2", "--method=PUT", "--sse", "--expect-status=200", "--follow-redirects", "--message-size=65M"],
)
def test_refusals(flag, hello):
    assert flag.partition("=")[0] in refusal(flag, hello.replace("http", "ws"))
