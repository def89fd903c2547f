"""gRPC schemas as servers and files really give them. protoc says what the right bytes are."""

import contextlib
import json
import subprocess
from pathlib import Path

import pytest
from daemons import installed
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from programs import BIN, COWRK, execute, load, refusal
from stream_peers import peer
from test_scenarios import passed

BUY = "--grpc=shop.Till/Buy"
WATCH = "--grpc=shop.Till/Watch"
URL = "type.googleapis.com/"
TILL = """service Till { rpc Buy(Item) returns (Item);
  rpc Watch(Item) returns (stream Item); rpc Fill(stream Item) returns (Item); }"""
HOLDER = 'import "google/protobuf/any.proto"; message Item { string v = 1; google.protobuf.Any more = 2; }'
OPTIONS = """import "google/protobuf/descriptor.proto"; message Hint { string text = 1; }
  extend google.protobuf.FieldOptions { Hint hint = 5000; }"""


def proto(name, text, syntax="proto3"):
    path = Path(f"{name}.proto")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'syntax = "{syntax}"; package shop; {text}')
    return path


def compiled(*paths):
    """The descriptions of just these files."""
    execute(installed("protoc"), "-oall.pb", *paths)
    by_name = {file.name: file for file in FileDescriptorSet.FromString(Path("all.pb").read_bytes()).file}
    return [by_name[str(path)] for path in paths]


def encoded(text):
    """An Item in hex, from the text format."""
    command = [installed("protoc"), "--encode=shop.Item", *Path().glob("*.proto")]
    return subprocess.run(command, input=text.encode(), stdout=subprocess.PIPE, check=True).stdout.hex()


def by_symbol(files):
    return {
        f"shop.{part.name}": [file]
        for file in files
        for part in [*file.message_type, *file.enum_type, *file.service]
    }


@contextlib.contextmanager
def till(files=None, **settings):
    described = {
        name: [file.SerializeToString().hex() for file in some] for name, some in (files or {}).items()
    }
    Path("till.json").write_text(json.dumps({"files": described, **settings}))
    with peer("grpc_till.py", "http", "till.json") as server:
        yield server


def shown(server, *flags):
    """The JSON of one reply."""
    lines = execute(COWRK, BUY, "--debug", *flags, server.url).out.splitlines()
    return json.loads(next(line[2:] for line in lines if line.startswith("< {")))


def causes(server, *flags):
    return load("-c1", "-n2", *flags, server.url, code=None)["errors/causes"]


def any_of(name, **fields):
    return {"@type": URL + name, **fields}


@pytest.fixture
def gifts():
    """The service does not import what its Any holds."""
    return compiled(
        proto("shop", HOLDER + TILL),
        proto("gift", 'import "google/protobuf/any.proto"; import "size.proto";'
              "message Gift { string v = 1; Size size = 2; google.protobuf.Any inner = 3; }"),
        proto("size", "enum Size { SMALL = 0; LARGE = 1; }"),
        proto("card", "message Card { int32 n = 1; }"),
    )  # fmt: skip


NESTED = {"v": "ok", "more": any_of("shop.Gift", v="tea", size="LARGE", inner=any_of("shop.Card", n=3))}
NESTED_TEXT = (
    f'v: "ok" more {{ [{URL}shop.Gift] {{ v: "tea" size: LARGE inner {{ [{URL}shop.Card] {{ n: 3 }} }} }} }}'
)


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--proto=card.proto --proto=shop.proto --proto=gift.proto",
        "--protoset=all.pb",
        "--proto=shop.proto --protoset=all.pb",
        "--proto=card.proto",
    ],
)
def test_an_any_takes_its_type_from_every_source(gifts, flags):
    reflected = {"": gifts, "--proto=card.proto": gifts[:3]}.get(flags, [])
    with till(by_symbol(reflected)) as server:
        assert shown(server, *flags.split(), "-b", json.dumps(NESTED)) == NESTED
        seen = server.counts()
    assert seen["messages"] == [encoded(NESTED_TEXT)] and bool(seen["questions"]) == bool(reflected)


def test_an_any_holds_well_known_types_and_has_any_prefix(gifts):
    with till(by_symbol(gifts)) as server:
        for held in [
            any_of("google.protobuf.Duration", value="1.500s"),
            any_of("google.protobuf.Struct", value={"a": [1, None], "@type": "no/Type"}),
            any_of("google.protobuf.Int64Value", value="7"),
            any_of("google.protobuf.SourceContext", fileName="a"),
            {"@type": "types.shop.test/v1/shop.Card", "n": 1},
            any_of("google.protobuf.FloatValue", value=1.5),
            any_of("google.protobuf.FieldMask", value="a.bC"),
            any_of("google.protobuf.ListValue", value=[1, [], {"a": ["b"]}]),
            any_of("google.protobuf.Any", value=any_of("shop.Card", n=0)),
            # These hold no bytes at all.
            any_of("google.protobuf.BoolValue", value=False),
            any_of("google.protobuf.Struct", value={}),
            any_of("google.protobuf.Empty"),
            any_of("shop.Card", n=0),
        ]:
            assert shown(server, "-b", json.dumps({"more": held}))["more"] == held
        as_go_writes_it = json.dumps({"more": any_of("google.protobuf.Empty", value={})})
        assert shown(server, "-b", as_go_writes_it)["more"] == any_of("google.protobuf.Empty")
        assert server.counts()["messages"][-1] == encoded(
            f'more {{ type_url: "{URL}google.protobuf.Empty" }}'
        )


@pytest.mark.parametrize(
    ("name", "value"), [("ListValue", [1, ["a"]]), ("FloatValue", 1.5), ("Any", any_of("shop.Card", n=1))]
)
def test_a_well_known_type_is_the_whole_message(gifts, name, value):
    imports = "".join(f'import "google/protobuf/{file}.proto";' for file in ("any", "struct", "wrappers"))
    source = proto("whole", imports + TILL.replace("Item", "google.protobuf." + name))
    with till() as server:
        flags = [BUY, f"--proto={source}", "--proto=card.proto", "-b", json.dumps(value)]
        assert causes(server, *flags, "--expect-body=" + json.dumps(value, separators=",:")) == {}


def test_the_types_of_all_rows_and_messages_are_looked_up_once(gifts, write):
    write("rows.csv", "kind\nGift\nCard\n")
    with till(by_symbol(gifts)) as server:
        body = json.dumps({"more": any_of("shop.{{kind}}")})
        assert load(BUY, "--data=rows.csv", "-b", body, "-t2", "-c2", "-n20", server.url).is_clean(20)
        seen = server.counts()
    assert seen["questions"] == ["shop.Till", "shop.Gift", "shop.Size", "shop.Card"]
    assert set(seen["messages"]) == {
        encoded(f"more {{ [{URL}shop.{kind}] {{}} }}") for kind in ("Gift", "Card")
    }
    with till(by_symbol(gifts), answers=[""]) as server:
        assert causes(server, "--grpc=shop.Till/Fill", "-b", "{} " + json.dumps(NESTED)) == {}
        assert server.counts()["messages"] == ["", encoded(NESTED_TEXT)] * 2


def test_a_scenario_looks_types_up_and_reads_plain_text(gifts, executor):
    with till(by_symbol(gifts)) as server:
        body = json.dumps(NESTED | {"v": "<b>"})
        flow = ["call", "shop.Till/Buy", body, '"v":"<b>","more":{"@type"']
        run = load(executor, "-c4", "-n12", server.url, *flow, program=[BIN / "test-stream-flows"])
        seen = server.counts()
    assert run.is_clean(12) and passed(run)["has the text"] >= 8 and seen["questions"].count("shop.Card") == 1
    assert set(seen["messages"]) == {encoded(NESTED_TEXT.replace("ok", "<b>"))}


@pytest.mark.threaded
@pytest.mark.parametrize("method", [BUY, WATCH])
def test_a_type_that_only_replies_name_is_looked_up(gifts, executor, method):
    answers = [encoded(NESTED_TEXT)] * (3 if method == WATCH else 1)
    with till(by_symbol(gifts), answers=answers, delays={"shop.Gift": 0.2}) as server:
        run = load(executor, method, "-t2", "-c4", "-n20", "--expect-json=/more/inner/n=3", server.url)
        assert server.counts()["questions"] == ["shop.Till", "shop.Gift", "shop.Size", "shop.Card"]
    assert run["outcomes/good"] == 20 and (method == BUY or run["events/count"] == 60)


def test_a_scenario_reads_a_type_that_only_replies_name(gifts):
    with till(by_symbol(gifts), answers=[encoded(NESTED_TEXT)]) as server:
        flow = ["call", "shop.Till/Buy", "{}", '"n":3']
        run = load("-c2", "-n6", server.url, *flow, program=[BIN / "test-stream-flows"])
    assert run.is_clean(6) and passed(run)["has the text"] >= 4


def test_a_slow_look_up_holds_up_no_other_call_and_is_in_no_latency(gifts):
    with till(by_symbol(gifts), answers=[encoded(NESTED_TEXT)], delays={"shop.Gift": 3}) as server:
        flags = ["-t1", "-c5", "-n5", "-R10", "--expect-json=/more/v=tea", "--check=max<2s,errors=0"]
        assert load(BUY, *flags, server.url).is_clean(5)


def test_a_look_up_that_fails_is_named(gifts):
    with till(
        by_symbol(gifts), answers=[encoded(NESTED_TEXT)], failing={"shop.Gift": "UNAVAILABLE"}
    ) as server:
        run = load(BUY, "-c1", "-n20", "--expect-json=/more/v=tea", server.url, code=None)
        assert 3 <= server.counts()["questions"].count("shop.Gift") <= 10
    assert run["errors/causes"] == {"wrong_json": 20}
    assert "shop.Gift" in run.err and "failed with UNAVAILABLE" in run.err


@pytest.mark.parametrize("status", ["UNAVAILABLE", "INTERNAL"])
def test_a_look_up_that_fails_is_repeated(gifts, status):
    with till(
        by_symbol(gifts), answers=[encoded(NESTED_TEXT)], failing={"shop.Gift": [status] * 2}
    ) as server:
        assert causes(server, BUY, "--expect-json=/more/v=tea") == {}


def test_a_type_is_still_learned_after_the_first_tries_have_failed(gifts):
    with till(
        by_symbol(gifts), answers=[encoded(NESTED_TEXT)], failing={"shop.Gift": ["UNAVAILABLE"] * 3}
    ) as server:
        run = load(BUY, "-c1", "-R20", "-d4s", "--expect-json=/more/v=tea", server.url, code=None)
    assert run["outcomes/wrong"] > 0 and run["outcomes/good"] > 0


@pytest.mark.parametrize("method", [BUY, WATCH])
def test_a_reply_waits_for_no_type_that_its_verdict_does_not_need(gifts, method):
    with till(by_symbol(gifts), answers=[encoded(NESTED_TEXT)]) as server:
        assert causes(server, method, "--expect-json=/v=ok", "--expect-json=/more", "--expect-body=ok") == {}
        wrong = causes(server, method, "--expect-json=/v=no", "--expect-json=/more/v=tea")
        assert wrong == {"wrong_json": 2} and "shop.Gift" not in server.counts()["questions"]
    with till(by_symbol(gifts), answers=[encoded(NESTED_TEXT)]) as server:
        for needs in ["--expect-body=tea", "--expect-json=/more=" + json.dumps(NESTED["more"])]:
            assert causes(server, method, needs) == {}


@pytest.mark.parametrize("method", [BUY, WATCH])
@pytest.mark.parametrize("limits", ["-d1s -T30s", "-n6 -T1s"])
def test_a_reply_is_judged_when_its_wait_for_a_type_ends(gifts, executor, method, limits):
    with till(by_symbol(gifts), answers=[encoded(NESTED_TEXT)], delays={"shop.Gift": 60}) as server:
        flags = ["-t1", "-c2", *limits.split(), "--expect-json=/more/v=tea", "--check=errors=0"]
        run = load(executor, method, *flags, server.url, code=None)
    assert run["errors/causes"]["wrong_json"] >= 2 and run["outcomes/good"] == 0
    assert "did not describe" in run.err and "shop.Gift" in run.err
    warnings = " ".join(run["warnings"])
    assert "replies waited" in warnings and "saturated" not in warnings


def test_the_servers_types_come_before_those_of_a_file(gifts):
    stale = proto("old/gift", "message Gift { string v = 7; } message Size {}")
    with till(by_symbol(gifts)) as server:
        assert shown(server, f"--proto={stale}", "-b", json.dumps(NESTED)) == NESTED
        assert server.counts()["messages"] == [encoded(NESTED_TEXT)]
    with till(by_symbol(gifts), answers=[encoded(NESTED_TEXT)]) as server:
        assert shown(server, f"--proto={stale}") == NESTED
    item = compiled(proto("shop", 'import "gift.proto"; message Item { Gift gift = 1; }' + TILL))
    with till(by_symbol(item + gifts[1:])) as server:
        shown(server, f"--proto={stale}", '-b{"gift": {"v": "tea"}}')
        assert server.counts()["messages"] == [encoded('gift { v: "tea" }')]


def test_an_any_without_a_kind_of_value_or_without_a_type(gifts):
    for held, expected in [
        (f'type_url: "{URL}google.protobuf.Value"', any_of("google.protobuf.Value", value=None)),
        ('value: "x"', {"@type": "", "@opaque": ""}),
    ]:
        with till(by_symbol(gifts), answers=[encoded(f'v: "ok" more {{ {held} }}')]) as server:
            assert shown(server) == {"v": "ok", "more": expected}


def test_a_request_with_an_unknown_any_is_refused(gifts):
    body = "-b" + json.dumps(NESTED)
    with till(by_symbol(gifts[:2])) as server:
        assert "shop.Gift.size needs the type shop.Size, which is not known" in refusal(BUY, body, server.url)
        assert "an Any needs the type shop.Gift" in refusal(BUY, body, "--proto=shop.proto", server.url)
        assert server.counts()["messages"] == []


def test_a_reply_with_an_unknown_any_is_judged_on_the_rest(gifts):
    with till(by_symbol(gifts[:1]), answers=[encoded(NESTED_TEXT)]) as server:
        for schema in [[], ["--proto=shop.proto"]]:
            assert shown(server, *schema) == {"v": "ok", "more": any_of("shop.Gift") | {"@opaque": ""}}
            assert (
                causes(
                    server, BUY, *schema, "--expect-json=/v=ok", f"--expect-json=/more/@type={URL}shop.Gift"
                )
                == {}
            )
        for inside in ["/more/v=tea", "/more/v=", "/more/v", "/more=" + json.dumps(any_of("shop.Gift"))]:
            assert causes(server, BUY, f"--expect-json={inside}") == {"wrong_json": 2}
        run = load(BUY, "-n1", "--expect-json=/more/v=tea", server.url, code=None)
    assert "the type of that Any is not known" in run["failures"][0]["reason"]


def test_a_stream_cannot_hide_a_wrong_value_in_an_unknown_any(gifts):
    answers = [encoded(f"more {{ [{URL}shop.{held} }}") for held in ("Card] { n: 3 }", "Gift] {}")]
    flags = [WATCH, "--proto=shop.proto", "--proto=card.proto"]
    with till(answers=answers) as server:
        assert causes(server, *flags, "--expect-json=/more/n=3") == {"wrong_json": 2}
        assert causes(server, *flags, "--expect-json=/more/n=3", "--proto=gift.proto") == {}


def test_a_malformed_any_is_a_bad_message(gifts):
    with till(answers=[encoded(f'more {{ type_url: "{URL}shop.Card" value: "\\x08" }}')]) as server:
        assert causes(server, BUY, "--protoset=all.pb", "--expect-json=/v=") == {"grpc_bad_message": 2}


@pytest.mark.parametrize(
    "quirk", ["options", "no imports", "relative names", "only services", "fails the call"]
)
def test_reflection_with_gaps(quirk):
    proto("hints", OPTIONS)
    proto("spare", "message Spare {}")
    item = """import "hints.proto"; import "spare.proto"; import "gift.proto";
      message Unused { Spare spare = 1; }
      message Item { Gift.Box the_box = 1 [(hint).text = "a"]; }"""
    files = compiled(
        proto("shop", item + TILL), proto("gift", "message Gift { message Box { int32 n = 1; } }")
    )
    described = by_symbol(files) | {"shop.Gift.Box": files[1:]}
    field = files[0].message_type[1].field[0]
    if quirk in ("no imports", "relative names"):
        files[0].ClearField("dependency")
    if quirk == "relative names":
        field.type_name, files[0].service[0].method[0].input_type = "Gift.Box", "Item"
        field.ClearField("type")
        field.ClearField("json_name")
    if quirk in ("only services", "fails the call"):
        described = {"shop.Till": files[:1], "gift.proto": files[1:]}
    with till(
        described, failing={"shop.Gift.Box": "NOT_FOUND"} if quirk == "fails the call" else {}
    ) as server:
        assert shown(server, '-b{"the_box": {"n": 7}}') == {"theBox": {"n": 7}}
        assert server.counts()["messages"] == [encoded("the_box { n: 7 }")]


def test_a_map_that_is_described_wrongly_is_no_map():
    (file,) = compiled(proto("shop", "message Item { map<string, Item> m = 1; }" + TILL))
    value = file.message_type[0].nested_type[0].field[1]
    value.name = value.json_name = "other"
    with till(by_symbol([file])) as server:
        assert "it is no shop.Item" in refusal(BUY, '-b{"m": {"a": {}}}', server.url)


def test_a_type_that_reflection_lacks_is_named():
    gift = proto("gift", "message Gift {}")
    files = compiled(proto("shop", 'import "gift.proto"; message Item { Gift gift = 1; }' + TILL))
    with till(by_symbol(files)) as server:
        assert "shop.Item.gift needs the type shop.Gift, which the server's" in refusal(BUY, server.url)
        assert shown(server, f"--proto={gift}", '-b{"gift": {}}') == {"gift": {}}


@pytest.mark.parametrize(
    ("failing", "words"),
    [
        ({"v1": "UNAVAILABLE"}, None),
        ({"v1": "PERMISSION_DENIED"}, None),
        ({"v1alpha": "UNAVAILABLE"}, None),
        ({"v1": "UNAVAILABLE", "v1alpha": "UNAUTHENTICATED"}, "failed with UNAUTHENTICATED"),
        ({"v1": "UNAUTHENTICATED", "v1alpha": "UNIMPLEMENTED"}, "failed with UNAUTHENTICATED"),
        ({"v1": "UNAUTHENTICATED", "v1alpha": "UNAVAILABLE"}, "in v1alpha, and with UNAUTHENTICATED"),
    ],
)
def test_either_version_of_reflection(failing, words):
    with till(by_symbol(compiled(proto("shop", "message Item {}" + TILL))), failing=failing) as server:
        assert words in refusal(BUY, server.url) if words else shown(server) == {}


def as_edition(file, edition=b"\xe8\x07"):
    """Debian 12's protoc has no editions, so their fields are added as bytes. The default is 2023."""
    file.syntax = "editions"
    file.MergeFromString(b"\x70" + edition)
    return file


def set_feature(part, tag, feature, value):
    part.options.MergeFromString(tag + bytes([2, feature << 3, value]))


OF_FILE, OF_FIELD = b"\x92\x03", b"\xaa\x01"
PRESENCE, REPEATED, UTF8, MESSAGES = 1, 3, 4, 5
OLD_ITEM = """message Item {
  optional int32 kept = 1; optional int32 plain = 2; required int32 needed = 3;
  repeated int32 tight = 4 [packed = true]; repeated int32 loose = 5;
  repeated group Part = 6 { optional string v = 1; } map<string, int32> counts = 7; }"""
OLD_JSON = {"kept": 0, "plain": 1, "needed": 0, "tight": [1, 2], "loose": [3, 4], "counts": {"a": 0}}
OLD_TEXT = 'kept: 0 plain: 1 needed: 0 tight: [1, 2] loose: [3, 4] counts { key: "a" value: 0 }'
PARTS = {"part": [{"v": "a"}, {"v": "b"}]}


@pytest.mark.parametrize("source", ["reflection", "protoset", "proto2"])
def test_the_features_of_an_edition_and_of_proto2(write, source):
    (file,) = compiled(proto("shop", OLD_ITEM + TILL, "proto2"))
    if source != "proto2":
        _, plain, needed, tight, loose, part, _ = as_edition(file).message_type[0].field
        needed.label, part.type = needed.LABEL_OPTIONAL, part.TYPE_MESSAGE
        tight.ClearField("options")
        set_feature(file, OF_FILE, MESSAGES, 2)
        set_feature(plain, OF_FIELD, PRESENCE, 2)
        set_feature(needed, OF_FIELD, PRESENCE, 3)
        set_feature(loose, OF_FIELD, REPEATED, 2)
    write("shop.pb", FileDescriptorSet(file=[file]).SerializeToString())
    flags = ["--protoset=shop.pb"] if source == "protoset" else []
    with till(by_symbol([file])) as server:
        assert shown(server, *flags, "-b", json.dumps(OLD_JSON | PARTS)) == OLD_JSON | PARTS
        bare = {"plain": 0, "needed": 1, "tight": [], "loose": [], "part": [], "counts": {}}
        assert shown(server, *flags, '-b{"needed": 1}') == bare | ({"kept": 0} if source == "proto2" else {})
        assert "it lacks shop.Item.needed" in refusal(BUY, *flags, server.url)
        sent = server.counts()["messages"]
    assert sent == [encoded(OLD_TEXT) + encoded('needed: 0 Part { v: "a" } Part { v: "b" }')[4:], "1801"]


def test_an_edition_checks_utf8_and_an_unknown_one_is_refused():
    (file,) = compiled(proto("shop", "message Item { string v = 1; }" + TILL))
    with till(by_symbol([as_edition(file)]), answers=["0a01ff"]) as server:
        assert causes(server, BUY, "--expect-json=/v") == {"grpc_bad_message": 2}
    with till(by_symbol([as_edition(file, b"\xd0\x0f")])) as server:
        assert "nor in the edition 2023 or 2024" in refusal(BUY, server.url)


def test_the_defaults_of_proto2_are_shown():
    item = """enum Size { LARGE = 5; SMALL = 6; }
      message Item { optional Size a = 1; optional Size b = 2 [default = SMALL];
      optional bool c = 3 [default = true]; optional string d = 4 [default = "x\\ny"];
      optional int64 e = 5 [default = -1]; optional double f = 6 [default = 1.5];
      optional bytes g = 7 [default = "\\377"]; }"""
    with till() as server:
        defaults = shown(server, "--proto", proto("shop", item + TILL, "proto2"))
    assert defaults == {"a": "LARGE", "b": "SMALL", "c": True, "d": "x\ny", "e": "-1", "f": 1.5, "g": "/w=="}


def test_proto2_has_infinite_defaults_and_strings_of_any_bytes():
    item = """message Item { optional string v = 1; repeated string w = 2;
      optional double a = 3 [default = inf]; optional float b = 4 [default = -inf];
      optional double c = 5 [default = nan]; }"""
    with till(answers=[b"\x0a\x07caf\xe9 ok\x12\x01\xff".hex()]) as server:
        reply = shown(server, "--proto", proto("shop", item + TILL, "proto2"))
    assert reply == {"v": "caf\ufffd ok", "w": ["\ufffd"], "a": "Infinity", "b": "-Infinity", "c": "NaN"}


def test_one_oddity_in_a_reply_is_enough_to_have_it_parsed():
    item = """message Item { oneof one { int32 a = 1; int32 b = 2; } map<string, int32> counts = 3;
      repeated int32 n = 4; string v = 5; bool yes = 6; }"""
    source = proto("shop", item + TILL)
    for answer, expected in [
        ("08011002", {"b": 2}),
        ("1a030a0161", {"counts": {"a": 0}}),
        ("220101220102", {"n": [1, 2]}),
        ("2a01612a0162", {"v": "b"}),
        ("308080808010", {"yes": True}),
    ]:
        with till(answers=[answer]) as server:
            assert (
                shown(server, "--proto", source) == {"counts": {}, "n": [], "v": "", "yes": False} | expected
            )


def test_a_reply_is_read_as_any_parser_reads_it():
    """Fields come twice, a map's entry lacks its value, and an enum's value is newer than the file."""
    item = """enum Size { SMALL = 0; } message Item { oneof one { int32 a = 1; int32 b = 2; }
      map<string, int32> counts = 3; repeated Size sizes = 4; optional int32 absent = 5; }"""
    with till(answers=["0801" + "2007" + "1002" + "1a030a0161" + "1003" + "220100"]) as server:
        reply = shown(server, "--proto", proto("shop", item + TILL))
    assert reply == {"b": 3, "counts": {"a": 0}, "sizes": [7, "SMALL"]}


def test_expectations_see_text_without_escapes():
    text = "<b>&'= \u2028 \U0001f469\u200d\U0001f4bb \U000e0067"
    flags = ["--proto", proto("shop", "message Item { string v = 1; }" + TILL)]
    with till() as server:
        for method in (BUY, WATCH):
            assert (
                causes(server, method, *flags, "-b", json.dumps({"v": text}), f"--expect-body={text}") == {}
            )
        assert causes(server, BUY, *flags, '-b{"v": "<"}', "--expect-body=u003c") == {"wrong_body": 2}
        assert shown(server, *flags, "-b", json.dumps({"v": "\\u003c\0"})) == {"v": "\\u003c\0"}


def test_options_that_are_newer_than_the_library():
    proto(
        "hints", OPTIONS.replace("5000", "5000 [retention = RETENTION_SOURCE, targets = TARGET_TYPE_FIELD]")
    )
    item = """import "hints.proto"; option of_next_year = true;
      enum Size { option allow_alias = true; option of_next_year = 1;
        SMALL = 0; TINY = 0 [debug_redact = true]; }
      message Item {
        repeated int32 n = 1 [debug_redact = true, packed = false, (hint).text = "a", json_name = "m"]; }"""
    with till() as server:
        assert shown(server, "--proto", proto("shop", item + TILL), '-b{"m": [1, 2]}') == {"m": [1, 2]}
        assert server.counts()["messages"] == ["08010802"]


def test_a_file_that_cannot_be_read_points_to_protoset(write):
    for text in ['edition = "2099";', 'syntax = "proto3"; export mess A {}']:
        write("new.proto", text)
        assert "--protoset" in refusal(BUY, "--proto=new.proto", "http://127.0.0.1:1/")


def test_a_proto_file_is_named_relative_to_an_import_path(write):
    proto("t/api/shop", "message Item { string v = 1; }")
    source = proto("t/api/v1/shop", 'import "shop.proto";' + TILL)
    write("t/test.toml", 'import-path = ["other", "api"]\nproto = "v1/shop.proto"')
    typed = ["--import-path=other", "--import-path=t/api", "--proto=v1/shop.proto"]
    with till() as server:
        assert shown(server, *typed) == shown(server, "--config=t/test.toml") == {"v": ""}
        assert "v1/till.proto" in refusal(BUY, *typed, "--proto=v1/till.proto", server.url)
        before = source.read_text()
        for more in [[], ["-c0"]]:
            refusal(BUY, *typed, *more, f"--json={source}", server.url)
    assert source.read_text() == before
