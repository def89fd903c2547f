"""--grpc, against grpcio, grpc-go and etcd."""

import json
import re

import pytest
from daemons import installed
from programs import COWRK, execute, load, refusal
from stream_peers import PEERS, SHOP, etcd, grpc_go, grpc_shop

GET = "--grpc=shop.v1.Shop/Get"


@pytest.fixture
def shop():
    with grpc_shop() as server:
        yield server


@pytest.mark.threaded
def test_calls_are_counted_as_the_server_counts_them(executor, maybe_tls):
    flags = [
        "-c2",
        "--streams=4",
        "-n300",
        '-b{"item_name":"é"}',
        "-HX-Tenant: 7",
        "--check=grpc_status.OK>=100%",
    ]
    with grpc_shop(maybe_tls) as shop:
        run = load(executor, GET, *flags, shop.url)
        calls = shop.counts()
    assert run.is_clean(len(calls)) and run["grpc_status"] == {"OK": 300} and "events" not in run.result
    assert all(call["names"] == ["é"] and call["metadata"]["x-tenant"] == "7" for call in calls)
    assert all(0 < call["deadline_s"] < 61 for call in calls)


@pytest.mark.parametrize("source", ["proto", "import path", "protoset", "saved by Notepad"])
def test_each_source_of_the_schema(shop, write, source):
    execute(installed("protoc"), f"-I{PEERS}", "--include_imports", "-oshop.pb", SHOP)
    write("copy.proto", SHOP.read_text())
    write("wide.proto", SHOP.read_text().replace("\n", "\r\n").encode("utf-16"))
    flags = {
        "proto": [f"--proto={SHOP}"],
        "import path": ["--proto=copy.proto", f"--import-path={PEERS}"],
        "protoset": ["--protoset=shop.pb"],
        "saved by Notepad": ["--proto=wide.proto", f"--import-path={PEERS}"],
    }[source]
    body = '-b{"id": "9007199254740993", "at": "2030-01-31T12:00:00Z"}'
    wanted = ["--expect-json=/id=9007199254740993", "--expect-json=/count=0", "--expect-body=2030-01-31"]
    assert load(GET, *flags, body, *wanted, "-n3", "--check=errors=0", shop.url).is_clean(3)


@pytest.mark.parametrize(
    ("method", "body", "names", "events"),
    [
        ("List", '{"itemName":"a","count":4}', ["a"], 4),
        ("Add", '[{"itemName":"a"},{"itemName":"b"}]', ["a", "b"], 0),
        ("Add", "[]", [], 0),
        ("Trade", '{"itemName":"a"}\n{"itemName":"b"} {}', ["a", "b", ""], 3),
    ],
)
def test_streams(shop, executor, method, body, names, events):
    run = load(executor, f"--grpc=shop.v1.Shop.{method}", "-c2", "-n10", "-b", body, shop.url)
    assert [call["names"] for call in shop.counts()] == [names] * 10 and run["grpc_status"] == {"OK": 10}
    assert run.result.get("events", {"count": 0})["count"] == 10 * events


def test_each_call_has_its_own_values(shop, write):
    names = ["a", "", 'Zoë "Z" \\', "x" * 300, "b"]
    write("rows.json", json.dumps([{"name": name} for name in names]))
    body = '-b[{"itemName":"{{seq}}"},{"itemName":{{name}}}]'
    assert load("--grpc=shop.v1.Shop/Add", "--data=rows.json", body, "-c1", "-n5", shop.url).is_clean(5)
    assert [call["names"] for call in shop.counts()] == [[str(i + 1), name] for i, name in enumerate(names)]


@pytest.mark.parametrize("method", ["Get", "List"])
def test_any_other_status_is_an_error(shop, write, method):
    write("rows.csv", "code\n0\n5\n14\n5\n")
    flags = ["--data=rows.csv", '-b{"count":1,"failWith":{{code}}}', "-c1", "-n8", "--check=errors<1"]
    run = load(f"--grpc=shop.v1.Shop/{method}", *flags, shop.url, code=3)
    assert run["grpc_status"] == {"OK": 2, "NOT_FOUND": 4, "UNAVAILABLE": 2} and "NOT_FOUND" in run.out
    assert run["errors/causes"] == {"grpc_not_found": 4, "grpc_unavailable": 2}
    assert run["failures"][0]["reason"] == "as asked: 100% é"


def test_a_plain_http2_run_sees_the_status_too(shop, write):
    write("call", b"\0\0\0\0\2\x20\x05")
    flags = ["--http2", "--body-file=call", "-HContent-Type: application/grpc", "-HTE: trailers", "-n4"]
    run = load(*flags, "--check=errors<1", shop.url + "/shop.v1.Shop/Get", code=3)
    assert run["grpc_status"] == {"NOT_FOUND": 4} and run["status"] == {"200": 4}


def test_the_timeout_is_the_deadline_of_a_whole_stream(shop):
    flags = ['-b{"count":1000,"delayMs":50}', "-c1", "-n2", "--timeout=500ms", "--check=errors=2"]
    run = load("--grpc=shop.v1.Shop/List", *flags, shop.url, code=None)
    assert run["checks"][0]["passed"] and set(run["grpc_status"]) <= {
        "DEADLINE_EXCEEDED",
        "CANCELLED",
    }, run.result["errors"]


def test_replies_are_held_to_expectations(shop):
    flags = ['-b{"itemName":"zip"}', "-Hgrpc-accept-encoding: gzip", "-n2", shop.url]
    assert load(GET, "--expect-body=zipzipzip", *flags)["errors/causes"] == {}
    assert load(GET, "--expect-json=/id=1", *flags)["errors/causes"] == {"wrong_json": 2}
    assert '< {"itemName":"a"' in execute(COWRK, GET, "--debug", '-b{"itemName":"a"}', shop.url).out


def test_etcd_counts_the_same(executor, tmp_path):
    schema = f"--proto={PEERS}/etcd.proto"
    with etcd(tmp_path) as url:
        flags = [executor, schema, "-c2", "--streams=8", url]
        puts = load("--grpc=etcdserverpb.KV/Put", '-b{"key":"YQ==","value":"Yg=="}', "-n500", "-R2k", *flags)
        revision = "--expect-json=/header/revision=501"
        load("--grpc=etcdserverpb.KV/Range", '-b{"key":"YQ=="}', revision, "-n5", "--check=errors=0", *flags)
        empty = load("--grpc=etcdserverpb.KV/Put", "-n7", *flags)
        watches = load(
            "--grpc=etcdserverpb.Watch/Watch", '-b{"createRequest":{"key":"YQ=="}}', "-d2s", *flags
        )
        metrics = execute("curl", "--silent", url + "/metrics").out
        assert "has no reflection" in refusal("--grpc=etcdserverpb.KV/Put", url)
    handled = dict(re.findall(r'handled_total{grpc_code="(\w+)",grpc_method="Put".*} ([1-9]\d*)', metrics))
    assert handled == {"OK": "500", "InvalidArgument": "7"}
    assert (puts["grpc_status"], empty["grpc_status"]) == ({"OK": 500}, {"INVALID_ARGUMENT": 7})
    assert watches["requests/streaming"] == watches["events/count"] == 16 and watches.socket_errors == 0


def test_grpc_go_counts_the_same_with_reflection_and_without(write):
    health = """syntax = "proto3"; package grpc.health.v1; service Health { rpc Check(Name) returns (State); }
      message Name { string service = 1; } message State { int32 status = 1; }"""
    check = ["--grpc=grpc.health.v1.Health/Check", "-c2", "--streams=8"]
    with grpc_go() as url:
        assert "has no reflection" in refusal(*check, url)
        run = load(*check, "--proto", write("health.proto", health), "--expect-json=/status=1", "-n300", url)
        assert run.is_clean(300) and run["outcomes/good"] == 300
    with grpc_go("reflection") as url:
        good = load(*check, "--expect-json=/status=SERVING", "-n300", url)
        unknown = load(*check, '-b{"service":"none"}', "-n7", url)
        # Each of the three runs has asked the reflection once.
        counted = [
            "--expect-json=/server/0/data/callsSucceeded=303",
            "--expect-json=/server/0/data/callsFailed=7",
        ]
        load("--grpc=grpc.channelz.v1.Channelz/GetServers", *counted, "-c1", "-n1", "--check=errors=0", url)
    assert (good["outcomes/good"], unknown["grpc_status"]) == (300, {"NOT_FOUND": 7})


def test_mistakes_are_named(shop, hello, write):
    write("bad.proto", 'syntax = "proto3";\nmessage A { strin b = 1; }\n')
    write("copy.proto", SHOP.read_text())
    execute(installed("protoc"), f"-I{PEERS}", "-obare.pb", SHOP)
    for flags, words in [
        (["--grpc=Get"], "package.Service/Method"),
        (["--grpc=shop.v1.Shop/Got"], "it has: Get, List, Add, Trade"),
        (["--grpc=shop.Shop/Get"], "it lists: shop.v1.Shop"),
        ([GET, '-b{"name":1}'], "item_name, id"),
        ([GET, "-b{"], "it is no shop.v1.Item"),
        ([GET, "--template", '-b{"count":"{{uuid}}"}'], "it is no shop.v1.Item"),
        (["--grpc=shop.v1.Shop/Add", "-b{} nonsense"], "message 2 is not valid JSON"),
        ([GET, "--proto=bad.proto"], "bad.proto:2:"),
        ([GET, "--proto=copy.proto"], "--import-path"),
        ([GET, "--protoset=bare.pb"], "--include_imports"),
        ([GET, "--protoset=copy.proto"], "no descriptor set"),
        ([GET, "--goodput=latency<1s"], "answers with a stream"),
        ([GET, "-mPUT"], "--method"),
    ]:
        assert words in refusal(*flags, shop.url)
    assert "gRPC needs HTTP/2" in refusal(GET, hello)
    assert "+grpc" in execute(COWRK, "--version").out
