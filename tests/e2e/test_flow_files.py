"""Mistakes in a flow's file, and variables."""

import pytest
from programs import load, refusal
from scripted import Scripted

A = '[[step]]\nurl = "/a"\n'
GETS_ID = A + 'capture.id = { json = "/id" }\n'
USES_ID = '[[step]]\nurl = "/{{id}}"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (A + 'thinks = "1s"', ":3: unknown key 'thinks'; did you mean think?"),
        (A + "rate = 5", ":3: rate is for the whole test; move it above the first [[step]]"),
        (A + "weight = 2", ":3: weight: steps run in order"),
        ('[[step]]\nname = "a"', ":1: a step needs one url"),
        ('[step]\nurl = "/a"', ":1: begin each step with a line [[step]]"),
        (A + USES_ID, ":4: url: nothing captures 'id'"),
        (
            GETS_ID + A + 'body = "{{ids}}"',
            ":6: body: nothing captures 'ids', and no variable or column of data has that name; "
            "did you mean id?",
        ),
        (USES_ID + GETS_ID, ":2: url: 'id' is used before it is captured, on line 5"),
        (
            GETS_ID + 'header = ["X: {{id}}"]',
            ":4: header: 'id' is used before it is captured, on line 3 from this step's own",
        ),
        (A + 'expect-json = "/id={{id}}"', ":3: expect-json: nothing captures 'id'"),
        (
            GETS_ID + USES_ID + 'once = "run"',
            ":5: url: this step runs once for all users, so it cannot use 'id'",
        ),
        (
            f"[[flow]]\n{GETS_ID}[[flow]]\n{USES_ID}".replace("[[step", "[[flow.step"),
            ":7: url: 'id' is captured only in another flow",
        ),
        ('header = ["X: {{id}}"]\n' + GETS_ID, ":1: header: no step would send X"),
        ('header = ["X: {{id}}"]\n' + A, ":1: header: nothing captures 'id'"),
        (A + 'capture.id = "/id"', ":3: capture.id: say where its value is"),
        (A + 'capture.id = { jsn = "/id" }', ":3: capture.id: unknown key 'jsn'; did you mean json?"),
        (A + 'capture.id = { json = "$.id" }', ":3: capture.id: '$.id' is not a JSON Pointer"),
        (A + 'capture.id = { json = "/id", header = "X" }', ":3: capture.id: it takes only one of"),
        (A + 'capture.id = { regex = "(" }', ":3: capture.id: this is not a regular expression"),
        (A + 'capture.uuid = { json = "/id" }', ":3: capture.uuid: a capture's name"),
        (A + 'once = "day"', ':3: once: it takes "user" or "run"'),
        (A + 'once = "user"', ":1: every step of this flow runs once"),
        (A + "renew-on = 200\n" + A, ":3: renew-on: '200' is not a status from 300 on"),
        (A + A + "renew-on = 401", ":5: renew-on: no step follows"),
        (A + 'think = "3s..1s"', ":3: think: '3s..1s' starts above its end"),
        (A + 'think = "100..300ms"', ":3: think: '100..300ms' has a unit only at one end"),
        (A + 'until = { json = "/a=1" }', ":3: until: it needs a condition and a limit"),
        (A + 'until = { json = "a=1", limit = "1s" }', ":3: until: 'a' is not a JSON Pointer"),
        (
            A + 'until = { json = "/a", limit = "1s", every = "0s" }',
            ":3: until: the time must be longer than zero",
        ),
        (A + "sse = true\nllm = true", ": a step takes only one of sse, llm and grpc"),
        (A + 'grpc = "a.B/C"\nmethod = "GET"', ":4: method: it is for plain HTTP"),
        (A + 'body-file = "missing.json"', ":3: body-file: "),
        (A + '[[step]]\nurl = "ws://127.0.0.1:1/"', ":4: url: a step's URL must be http:// or https://"),
        ('[[flow]]\nname = "a"\n' + A, ":1: this flow has no step"),
        ('[[flow]]\nurl = "/a"', ":2: url is for a step; put a line [[flow.step]] above it"),
        (
            A + '[[flow]]\n[[flow.step]]\nurl = "/b"',
            ":1: beside [[flow]], a [[step]] is a login for all flows",
        ),
        (A + '[[target]]\nurl = "/b"', ": it has both [[target]] and steps"),
        ("[vars]\nid = 1\n" + GETS_ID, ":5: 'id' is both a variable and a capture"),
        (
            '[vars]\nrate = "5/s"\n' + A,
            ":2: no placeholder uses the variable 'rate'; if it is for the whole test",
        ),
        ('[vars]\na = "{{b}}"\n' + A, ":2: the placeholder 'b' would not be filled in"),
        (A * 2001, ": it has 2001 steps, and the limit is 2000"),
    ],
    ids=lambda value: value[-40:],
)
def test_a_mistake_is_refused_with_its_line_before_any_load(write, text, message):
    write("flow.toml", text)
    with Scripted() as server:
        assert message in refusal("--config=flow.toml", server.url).partition("flow.toml")[2]
    assert not server.requests


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-mPUT"], "--method cannot be used with the flow"),
        (["-bx"], "--body cannot be used with the flow"),
        (["--sse"], "--sse cannot be used with the flow"),
        (["--grpc=a.B/C"], "--grpc cannot be used with the flow"),
        (["--llm", "--model=m"], "cannot be used with the flow"),
        (["--targets=rows.csv"], "--targets cannot be used with the flow"),
        (["--pipeline=2"], "--pipeline cannot be used with a flow"),
        (["--replay"], "--replay cannot be used with a flow"),
        (["-sx.lua"], "[[step]] cannot be used with a script"),
        (["--data=rows.csv"], "--data: no placeholder uses"),
        (["--user-data=rows.csv"], "--user-data: no placeholder uses"),
        (["--var=bse=1"], "--var: no placeholder uses the variable 'bse'"),
        (["--var=base"], "--var: it has no ="),
    ],
)
def test_a_flag_that_a_flow_cannot_heed_is_refused_by_name(write, flags, message):
    write("rows.csv", "name\nann\n")
    assert message in refusal("--config", write("flow.toml", A), *flags, "http://127.0.0.1:1")


def test_user_data_needs_a_flow_and_a_column_has_one_source(write):
    write("rows.csv", "name\nann\n")
    assert "--user-data needs a flow" in refusal("--user-data=rows.csv", "http://127.0.0.1:1/{{name}}")
    flags = ["--config", write("flow.toml", '[[step]]\nurl = "/{{name}}"'), "-c1", "http://127.0.0.1:1"]
    assert "is a column of both" in refusal(*flags, "--data=rows.csv", "--user-data=rows.csv")
    assert "both a variable and a column" in refusal(*flags, "--data=rows.csv", "--var=name=x")


ENVIRONMENTS = """
url = "{{base}}"
requests = "{{count}}"
connections = 1
data = "{{stage}}.csv"
header = ["X-Stage: {{stage}}"]
check = ["p99<{{limit}}"]

[vars]
base = "http://127.0.0.1:1"
stage = "local"
count = 1
limit = "1m"
note = 'a "b"/{{stage}}'

[[TABLE]]
url = "/{{note}}/{{name}}"
body = '{"note":{{note}},"count":{{count}}}'
"""


@pytest.mark.parametrize("table", ["step", "target"])
def test_variables_fill_flags_and_requests_and_are_not_masked(write, table):
    test = write("tests/test.toml", ENVIRONMENTS.replace("TABLE", table))
    write("tests/staging.csv", "name\nann\n")
    with Scripted() as server:
        run = load("--config", test, f"--var=base={server.url}", "--var=stage=staging", "--var=count=2")
    sent = server.requests[1]
    assert (sent.target, sent.field("x-stage")) == ("/a%20%22b%22%2Fstaging/ann", "staging")
    assert sent.body == b'{"note":"a \\"b\\"/staging","count":2}' and "PASS p99<1m" in run.out
    assert "stage=staging" in run["settings/var"] and "--var=stage=staging" in run["command_line"]


def test_a_variable_can_be_swept(write):
    test = write("test.toml", 'requests = "{{n}}"\n[vars]\nn = 9\n[[step]]\nurl = "/{{n}}"')
    with Scripted() as server:
        load("--config", test, "-c1", "--sweep=var=n=1,n=2", server.url)
    assert sorted(server.targets) == ["/1", "/2", "/2"]


def test_a_change_to_the_steps_shows_in_the_settings(write):
    with Scripted() as server:
        plain, commented, changed = (
            load("--config", write("flow.toml", text), "-c1", "-n1", server.url)["settings/config-steps"]
            for text in (A, "# A comment.\r\n" + A.replace("\n", "\r\n"), A + 'think = "1ms"')
        )
    assert plain == commented != changed


@pytest.mark.parametrize(
    ("text", "flag", "message"),
    [
        (GETS_ID + A, "--auth=ann:{{id}}", "--auth: a placeholder would not be filled in"),
        (GETS_ID + USES_ID, "--no-template", "none would be filled in"),
        (A, "--proto=shop.proto", "needs a step with grpc"),
        (A, "--goodput=ttft<1s", "needs a step with sse, llm or grpc"),
        (GETS_ID + A + 'form = ["{{id}}=1"]', "-c1", ":6: form: a placeholder would not be filled in"),
        (
            GETS_ID + A + 'capture.b = { json = "/{{id}}" }',
            "-c1",
            ":6: capture.b: the placeholder 'id' would not",
        ),
        (A + 'until = { status = 404, limit = "1s" }', "-c1", ":3: until: the status that it waits for"),
    ],
)
def test_what_would_have_no_effect_is_refused(write, text, flag, message):
    assert message in refusal("--config", write("flow.toml", text), flag, "http://127.0.0.1:1")
