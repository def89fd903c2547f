"""Any in gRPC requests and replies, and where its type comes from."""

import json

import pytest
from programs import BIN, load, refusal
from test_scenarios import passed
from tills import (
    BUY,
    HOLDER,
    TILL,
    URL,
    WATCH,
    any_of,
    by_symbol,
    causes,
    compiled,
    encoded,
    proto,
    shown,
    till,
)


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
