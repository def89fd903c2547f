"""A slip does what was plainly meant, or is refused before any load with the right form."""

import json

import pytest
from programs import BIN, COWRK, execute, load, refusal
from scripted import Scripted

NOWHERE = "http://127.0.0.1:1/"
JSON = "application/json"


def sent(*flags, path="/", **options):
    with Scripted() as server:
        load("-c1", "-n1", *flags, server.url + path, **options)
    return server.requests[0]


@pytest.mark.parametrize(
    "flags",
    [
        ["--check=errors=0,p99<200"],
        ["--check=connect.max <= 200"],
        ["--check=outage<200"],
        ["--abort-if=mean>200"],
        ["--llm", "--goodput=ttft<200"],
        ["--llm", "--check=ttft.p99<200"],
        ["--targets=list", "--check=GET /a.p99<200"],
    ],
)
def test_a_time_needs_its_unit(flags, write):
    write("list", "/a\n")
    assert "write 200ms, or 200s" in refusal(*flags, NOWHERE)


def test_a_point_is_no_unit():
    for flags in (["--check=p99<200."], ["--llm", "--goodput=ttft<200."]):
        assert "needs a unit" in refusal(*flags, NOWHERE)


def test_merge_refuses_a_time_without_a_unit_too(hello):
    execute(COWRK, "-n2", "--json=1.json", hello)
    assert "200ms" in refusal("merge", "1.json", "--check=p99<200")


def test_zero_and_the_flags_of_wrk_need_no_unit(hello):
    run = load("-d1", "-T60", "--check=p99>0", hello)
    assert (run["settings/duration"], run["settings/timeout"]) == ("1s", "1m")


def test_methods():
    assert [sent("-m", word).method for word in ("post", "Delete", "PURGE")] == ["POST", "DELETE", "PURGE"]
    assert "capitals" in refusal("-m", "purge", NOWHERE)
    for number in ("5", "0.5"):
        message = refusal("-m", number, NOWHERE)
        assert "--timeout" in message and "--streams" in message


def test_help_is_a_word_too():
    assert execute(COWRK, "help").out == execute(COWRK, "--help").out
    assert execute(COWRK, "help", "merge").out == execute(COWRK, "merge", "--help").out
    assert execute(BIN / "cowrk-serve", "help").out == execute(BIN / "cowrk-serve", "--help").out


@pytest.mark.parametrize(
    ("flags", "content_type"),
    [
        (['-b{"a":1}'], JSON),
        (["-b [true, null]"], JSON),
        (['-b{"a":{{seq}}}'], JSON),
        (["-b{{order}}", "--data=rows.json"], JSON),
        (["-b@order.json"], JSON),
        (["--targets=list"], JSON),
        (["--config=test.toml"], JSON),
        (['-b{"a":1}', "--script=empty.lua"], JSON),
        (['-b{"a":1}', "--script=typed.lua"], "a/b"),
        (['-b{"a":1}', "--script=other.lua"], None),
        (['-b{"a":1}', "--no-template"], JSON),
        (['-b{"a":1}', "-HContent-Type: text/plain"], "text/plain"),
        (['-b{"a":1}', "-HContent-Type:"], None),
        (['-b{"a":{{seq}}}', "-HContent-Type:"], None),
        (['-b{"a":1}\n{"a":2}'], None),
        (["-b[1] a note"], None),
        (["-b7"], None),
    ],
)
def test_json_gets_its_type(flags, content_type, write):
    write("order.json", '{"a":1}')
    write("rows.json", '{"order":{"a":1}}')
    write("list", "POST /a @order.json\n")
    write("test.toml", "[[target]]\nurl = '/a'\nbody = '[{{seq}}]'\n")
    write("empty.lua", "")
    write("typed.lua", "wrk.headers['content-type'] = 'a/b'")
    write("other.lua", "wrk.body = 'text'")
    types = [value for name, value in sent(*flags).fields if name == "content-type"]
    assert types == ([content_type] if content_type else [])


def test_a_body_after_an_at_sign_is_a_file(write):
    write("sub/order", b"t\xe9a\r\n")
    write("sub/top.toml", "body = '@order'\n")
    write("sub/own.toml", "[[target]]\nurl = '/'\nbody = '@order'\n")
    for flag in ("-b@sub/order", "--config=sub/top.toml", "--config=sub/own.toml"):
        assert sent(flag).body == b"t\xe9a\r\n"
    assert sent("-b@-", input="piped").body == b"piped"
    assert '{{"@"}}' in refusal("-b@ann", NOWHERE)
    assert sent('-b{{"@"}}ann').body == b"@ann"


def test_known_placeholders_need_no_flag(write, monkeypatch):
    monkeypatch.setenv("TENANT", "acme")
    write("body", "{{seq}} {{name}} {{#each}}")
    request = sent("-HX-Id: {{env:TENANT}}", "-b@body", path="/{{rand:7:7}}")
    assert (request.target, request.field("x-id"), request.body) == ("/7", "acme", b"1 {{name}} {{#each}}")
    assert b"\r\n\r\n1\r\n" in sent("-Fid={{seq}}").body
    assert "unknown placeholder" in refusal("--template", "-b@body", NOWHERE)


def test_a_placeholder_can_be_sent_as_it_is(write):
    assert sent('-b{{"{{"}}seq}} {{seq}}').body == b"{{seq}} 1"
    write("test.toml", "template = false\n")
    for flag in ("--no-template", "--config=test.toml"):
        request = sent(flag, "-HX-Id: {{uuid}}", "-b{{env:HOME}}")
        assert (request.field("x-id"), request.body) == ("{{uuid}}", b"{{env:HOME}}")


def test_a_script_gets_the_environment_but_nothing_that_varies(write, monkeypatch):
    monkeypatch.setenv("TENANT", "acme")
    script = write("empty.lua", "")
    assert sent("-s", script, "-HX-Id: {{env:TENANT}}").field("x-id") == "acme"
    assert "--no-template" in refusal("-s", script, "-HX-Id: {{seq}}", NOWHERE)


def test_what_would_not_be_sent_is_refused(write):
    write("rows.csv", "name\nann\n")
    write("gets", "GET /a\n")
    write("elsewhere", "http://127.0.0.1:2/a\n")
    write(
        "test.toml", "url = 'http://127.0.0.1:2'\n[[target]]\nurl = '/a'\n[[target]]\nurl = '127.0.0.1:2/b'\n"
    )
    write("login.toml", f"url = '{NOWHERE}'\nauth = 'a:b'\n[[target]]\nurl = '127.0.0.1:2/b'\n")
    assert "Authorization would not be sent" in refusal("--config=login.toml")
    assert "cannot both be standard input" in refusal("-b@-", "--targets=-", NOWHERE, input="/a")
    assert "like {{name}}" in refusal("--data=rows.csv", NOWHERE + "{{seq}}")
    assert "the body would not be sent" in refusal("--targets=gets", "-bx", NOWHERE)
    assert "path and query would not be sent" in refusal("--targets=gets", NOWHERE + "api/v2")
    assert "nothing would be sent to" in refusal("--targets=elsewhere", NOWHERE)
    assert "nothing would be sent to" in refusal("--targets=elsewhere", f"--sweep=url={NOWHERE}")
    assert "test.toml:4: this target would still go to" in refusal("--config=test.toml", NOWHERE)


@pytest.mark.release_only
def test_a_scenario_that_takes_no_row_is_refused(write):
    flow = """#include <cowrk/cowrk.hpp>
        cowrk::task<> visit(cowrk::user& u) { co_await u.send(cowrk::http::get("/")); }
        COWRK_SCENARIO(visit);"""
    assert "next_row()" in refusal("-s", write("flow.cpp", flow), "--data", write("rows", "a\n1\n"), NOWHERE)


def test_a_typed_method_takes_the_typed_body_along(write):
    request = sent("--config", write("test.toml", "[[target]]\nurl = '/'\nmethod = 'GET'\n"), "-mPUT", "-bhi")
    assert (request.method, request.body) == ("PUT", b"hi")


@pytest.mark.parametrize("threads", [1, 2])
def test_every_row_reaches_every_target(write, threads):
    flags = ["--targets", write("list", "/a/{{n}}\n/b/{{n}}\n"), "--data", write("rows", "n\n1\n2\n3\n4\n")]
    with Scripted() as server:
        load(f"-t{threads}", f"-c{threads}", "-n16", *flags, server.url)
    assert sorted(server.targets) == sorted([f"/{path}/{n}" for path in "ab" for n in "1234"] * 2)


NAME = "Мария"
TEXT_FILES = {
    "--data={} -b{{{{name}}}}": f"name\r\n{NAME}\r\n",
    "--targets={}": f"# one\r\n/{NAME}\r\n",
    "--config={}": f"# one\r\nbody = '{NAME}'\r\n",
    "-H@{}": f"# one\r\nX-Name: {NAME}\r\n",
    "-b@{}": f"{{{{seq}}}}\r\n{NAME}",
    "--body-file={}": f'{{\r\n"name":"{NAME}"}}',
}


@pytest.mark.parametrize(("flags", "text"), TEXT_FILES.items())
def test_text_is_in_utf8_or_in_what_is_declared(write, flags, text):
    def naming(encoding):
        return flags.format(write("file", text.encode(encoding))).split()

    def content(*words):
        request = sent(*words)
        return request.target, request.fields[1:], request.body

    clean = content(*naming("utf-8"))
    for encoding in ("utf-8-sig", "utf-16", "utf-32"):
        assert content(*naming(encoding)) == content(*naming(encoding), "--encoding=cp1251") == clean
    for encoding in ("cp1251", "utf-16le"):
        assert content(*naming(encoding), f"--encoding={encoding}") == clean
    assert "valid UTF-8, but --encoding" in refusal(*naming("utf-8"), "--encoding=cp1251", NOWHERE)
    assert content(*naming("utf-8"), "--encoding=utf8") == clean
    message = refusal(*naming("cp1251"), NOWHERE)
    assert "file:2:" in message and "UTF-8" in message and "--encoding" in message


def test_a_test_file_states_the_encoding_of_its_files(write):
    write("headers", f"X-Name: {NAME}\n".encode("cp1251"))
    test = write("test.toml", f"header = ['@headers']\nencoding = 'cp1251'\nbody = '{NAME}'\n")
    request = sent("--config", test)
    assert (request.field("x-name"), request.body.decode()) == (NAME, NAME)
    assert "no encoding 'klingon'" in refusal("--encoding=klingon", NOWHERE)


def test_other_bodies_stay_as_they_are(write):
    for body, flags in [
        (f"<a>{NAME}</a>".encode("utf-16"), []),
        (NAME.encode("cp1251") + b"{{name}}", []),
        (b"\xff\xfe\x01\x00{{seq}}", []),
        ('{"a":1}'.encode("utf-16"), ["--no-template"]),
        ('{"a":1}'.encode("utf-16"), [f"-HContent-Type: {JSON}; charset=utf-16"]),
    ]:
        assert sent("--body-file", write("body", body), *flags).body == body


def test_scripts_results_and_imports_as_powershell_saves_them(write, hello):
    assert sent("-s", write("wide.lua", f"wrk.body = '{NAME}'".encode("utf-16"))).body.decode() == NAME
    assert sent("-s", write("bytes.lua", b"wrk.body = '\xe9'")).body == b"\xe9"
    result = json.dumps(load("-n3", hello).result)
    assert "3 requests" in execute(COWRK, "report", write("wide.json", result.encode("utf-16"))).out
    command = write("command", f"curl {NOWHERE} -d {NAME}".encode("cp1251"))
    assert "--encoding" in refusal("import", "curl", command)
    assert NAME in execute(COWRK, "import", "curl", command, "--encoding=cp1251").out


@pytest.mark.parametrize("data", ["--data-raw @ann", "--data-binary @body", "-T body -X POST"])
def test_an_imported_body_is_sent_as_curl_sends_it(write, data):
    write("body", '{"a":"{{env:HOME}}"}')
    with Scripted() as server:
        command = f"curl -s {server.url}/a {data}"
        execute(*command.split())
        write("test.toml", execute(COWRK, "import", "curl", write("command", command)).out)
        load("-c1", "-n1", "--config=test.toml")
    theirs, ours = ((request.field("content-type"), request.body) for request in server.requests)
    assert ours == theirs


@pytest.mark.parametrize(
    ("commands", "cause"),
    [
        ('curl URL -H "Authorization: Bearer $TOKEN"', "{{env:NAME}}"),
        ("curl URL\ncurl -L URL", "one follow-redirects"),
        ("curl -x 127.0.0.1:2 URL\ncurl URL", "one proxy"),
        ("curl -k https://127.0.0.1:1\ncurl https://127.0.0.1:2", "only some of the commands have -k"),
    ],
)
def test_an_import_that_would_send_something_else_is_refused(write, commands, cause):
    assert cause in refusal("import", "curl", write("commands", commands.replace("URL", NOWHERE)))
