"""gRPC schemas as servers and files really give them."""

import json

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from programs import refusal
from tills import BUY, TILL, WATCH, by_symbol, causes, compiled, encoded, proto, shown, till

OPTIONS = """import "google/protobuf/descriptor.proto"; message Hint { string text = 1; }
  extend google.protobuf.FieldOptions { Hint hint = 5000; }"""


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
