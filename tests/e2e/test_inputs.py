"""No output replaces a file that the run reads, and no file is too deep for it."""

import os
from pathlib import Path

import pytest
from programs import COWRK, execute, load, refusal

NOWHERE = "http://127.0.0.1:1/"
CALL = "--grpc=Shop/Get"
SERVICE = 'syntax = "proto3"; {} message Item {{}} service Shop {{ rpc Get(Item) returns (Item); }}'
OUTPUTS = ["json", "csv", "hdr-log", "html", "junit", "markdown", "log-requests"]
READERS = {
    "a list's body": ("--targets=sub/list", {"sub/list": "POST /a @input.lua"}),
    "a target's body": ("--config=sub/t", {"sub/t": "[[target]]\nurl = '/'\nbody-file = 'input.lua'"}),
    "a target's form": ("--config=sub/t", {"sub/t": "[[target]]\nurl = '/'\nform = ['f=@input.lua']"}),
    "-b": ("-b@sub/input.lua", {}),
    "an import": (f"{CALL} --proto=a --import-path=sub", {"a": SERVICE.format('import "input.lua";')}),
    "Lua's io": ("-sa.lua", {"a.lua": "pcall(io.open, 'sub/input.lua') io.lines('sub/input.lua')"}),
    "Lua's a+": ("-sa.lua", {"a.lua": "io.open('sub/input.lua', 'a+')"}),
    "Lua's require": ("-sa.lua", {"a.lua": "require 'sub.input'"}),
}


@pytest.mark.parametrize("content", ["", " \n"], ids=["empty", "filled"])
@pytest.mark.parametrize("reader", READERS)
def test_no_output_replaces_an_input(write, hello, reader, content):
    flags, others = READERS[reader]
    for name, text in others.items():
        write(name, text)
    wanted = write("sub/input.lua", content)
    for output in OUTPUTS:
        assert f"--{output}" in refusal("-n1", *flags.split(), f"--{output}=sub/input.lua", hello)
        assert wanted.read_text() == content


@pytest.mark.parametrize("flag", ["--body-file=input", "--targets=list", "--sweep=targets=list", "-b@-"])
def test_by_whatever_link(write, hello, flag):
    wanted = write("input", "x")
    write("list", "POST /a @input")
    os.link("input", "hard")
    os.symlink("input", "soft")
    os.symlink(".", "here")
    for name in ("hard", "soft", "here/./input"):
        with wanted.open() as opened:
            assert "--csv" in refusal("-n1", flag, f"--csv={name}", hello, stdin=opened)
    assert wanted.read_text() == "x"


def test_an_earlier_report_that_a_target_uploads_is_kept(write, hello):
    execute(COWRK, "-n1", "--html=page.html", hello)
    page = Path("page.html").read_bytes()
    assert "--html" in refusal("--targets", write("list", "POST /a @page.html"), "--html=page.html", hello)
    assert Path("page.html").read_bytes() == page


def test_a_script_may_read_the_result_once_it_is_written(write, hello):
    write("result.json", "old")
    script = write("a.lua", "function done() io.write(io.open('result.json'):read('*a')) end")
    assert '"format"' in execute(COWRK, "-n1", "-s", script, "--json=result.json", hello).out


DEEP = 200_000


@pytest.mark.parametrize(
    "text",
    [
        "a." * DEEP + "a = 1",
        "[" + '"a" . ' * DEEP + "a]",
        "a = " + "[" * DEEP,
        "a = " + "{a.a=" * DEEP,
        "a = {" + "a." * DEEP + "a = 1}",
    ],
    ids=["key", "table", "array", "inline table", "inline key"],
)
def test_deep_toml(write, text):
    test = write("deep.toml", 'body = """"a""""\n' + text)
    assert "deep.toml:2: this is nested more than 32 levels" in refusal("--config", test, "--html=a.html")


def test_dots_and_brackets_in_strings_are_no_nesting(write, hello):
    signs = ".[{" * 100
    text = f'# {signs}\nheader = [\'A: {signs}\\\', "B: \\"{signs}"]\n'
    text += f"body = '''\n'{signs}''''\ntemplate = false"
    assert load("-n1", "--config", write("test.toml", text), hello).is_clean(1)


@pytest.mark.parametrize("command", ["--data={} -b{{{{a}}}} URL", "--targets={} URL", "import har {}"])
def test_deep_json(write, command):
    words = command.format(write("deep.json", '{"a":' * DEEP)).replace("URL", NOWHERE).split()
    assert "deep.json:1: the JSON is nested more than 256 levels" in refusal(*words)


@pytest.mark.parametrize(
    "text",
    ["message A {" * DEEP, "message A { >;" * DEEP, "option (a) = {" + "a <" * DEEP],
    ids=["type", "stray bracket", "option"],
)
def test_deep_proto(write, text):
    message = refusal(CALL, "--proto", write("deep.proto", SERVICE.format(text)), NOWHERE)
    assert "deep.proto:1: this is nested more than 100 levels" in message


def test_a_proto_file_with_old_line_ends(write):
    schema = write("old.proto", "// Shop\r" + SERVICE.format(""))
    assert "it has: Get" in refusal("--grpc=Shop/Put", "--proto", schema, NOWHERE)


def test_a_long_chain_of_types(write):
    chain = "".join(f"message M{number} {{ M{number + 1} a = 1; }}" for number in range(30_000))
    text = SERVICE.format(chain + "message M30000 {}").replace("Item {}", "Item { M0 a = 1; }")
    assert "more than 5000 types" in refusal(CALL, "--proto", write("a.proto", text), NOWHERE)


def test_a_long_chain_of_imports(write):
    for number in range(200):
        write(f"{number}.proto", f'syntax = "proto3"; import "{number + 1}.proto";')
    assert "imports are nested more than 100 levels" in refusal(CALL, "--proto=0.proto", NOWHERE)


def test_a_deep_message_or_result(write):
    schema = write("a.proto", SERVICE.format("").replace("Item {}", "Item { Item a = 1; }"))
    body = write("body", '{"a":' * DEEP + "{}" + "}" * DEEP)
    assert "too deep" in refusal(CALL, "--proto", schema, "--body-file", body, NOWHERE)
    assert "too deep" in refusal("report", body)
