"""Target lists, templates and data files."""

import json
import re
from collections import Counter
from urllib.parse import parse_qs, unquote

import pytest
from programs import load, refusal
from scripted import Scripted


def test_targets_go_out_in_order_with_their_bodies(write):
    write("list/order.json", "{}")
    targets = write("list/t.txt", "# shop\n/a\n\nPOST /b @order.json\ndelete /c  # gone\n")
    with Scripted() as server:
        run = load("-c1", "-n6", "--details", "--targets", targets, server.url)
    seen = [(request.method, request.target, request.body) for request in server.requests]
    assert seen == [("GET", "/a", b""), ("POST", "/b", b"{}"), ("DELETE", "/c", b"")] * 2
    assert {name: part["status"] for name, part in run["targets"].items()} == {
        name: {"200": 2} for name in ("GET /a", "POST /b", "DELETE /c")
    }
    assert re.search(r"POST /b +2 ", run.out)


@pytest.mark.threaded
def test_several_origins_get_their_own_connections(write, executor, tls_context):
    with Scripted() as one, Scripted(tls=tls_context) as two:
        targets = write("t.txt", f"{one.url}/1\n{two.url}/2\n")
        assert load(executor, "-t2", "-c4", "-n40", "--targets", targets).is_clean(40)
    assert (one.targets, two.targets) == (["/1"] * 20, ["/2"] * 20)
    assert two.requests[0].field("host") == two.authority


def test_random_order_follows_the_seed(write):
    targets = write("t.txt", "".join(f"/{i}\n" for i in range(50)))
    with Scripted() as server:
        for seed in (1, 1, 2):
            load("-c1", "-n20", "--targets", targets, "--order=random", f"--seed={seed}", server.url)
    assert server.targets[:20] == server.targets[20:40] != server.targets[40:]


def test_targets_past_the_limit_share_a_row(hello, write):
    run = load("-c1", "-n110", "--targets", write("t.txt", "".join(f"/{i}\n" for i in range(110))), hello)
    assert len(run["targets"]) == 101 and run["targets"]["(other targets)"]["requests"]["responses"] == 10


@pytest.mark.threaded
def test_built_in_placeholders():
    with Scripted() as server:
        load("-t3", "-c6", "-n300", "--template", "-HId: {{uuid}}", "-b{{rand:5:7}}", server.url + "/{{seq}}")
    assert sorted(int(target[1:]) for target in server.targets) == list(range(1, 301))
    assert {request.body for request in server.requests} == {b"5", b"6", b"7"}
    assert len({request.field("id") for request in server.requests}) == 300


def test_unknown_names_are_plain_text_without_the_flag():
    with Scripted() as server:
        load("-c1", "-n1", server.url + "/{{name}}")
    assert server.targets == ["/{{name}}"]


@pytest.mark.parametrize(
    ("body", "decode"),
    [
        ('{"v":"{{name}}"}', lambda body: json.loads(body)["v"]),
        ("v={{name}}", lambda body: parse_qs(body)["v"][0]),
    ],
)
def test_values_arrive_as_they_were_written(write, body, decode):
    names = ['say "hi" & go', "Zoë/100%?", "two\nlines\\"]
    rows = "Export\r\n\r\nID;Name\r\n" + "".join('1;"' + name.replace('"', '""') + '"\r\n' for name in names)
    with Scripted() as server:
        load(
            "-c1",
            "-n3",
            "--data",
            write("d.csv", rows.encode("utf-16")),
            "-b",
            body,
            server.url + "/{{name}}",
        )
    assert [unquote(target[1:]) for target in server.targets] == names
    assert [decode(request.body.decode()) for request in server.requests] == names


def test_rows_are_dealt_evenly_over_threads(write):
    with Scripted() as server:
        load("-t2", "-c4", "-n30", "--data", write("d.csv", "id\na\nb\nc\n"), server.url + "/{{id}}")
    assert Counter(server.targets) == {"/a": 10, "/b": 10, "/c": 10}


def test_no_value_can_inject_a_header(hello, write):
    rows = write("d.csv", 'name\nfine\n"a\r\nAdmin: yes"\n')
    assert "d.csv:3" in refusal("--data", rows, "-HName: {{name}}", hello)


def test_mistakes_name_the_file_and_line(hello, write):
    assert re.search(
        r"d.csv:1: .*colour", refusal("--data", write("d.csv", "a,b\n1,2\n"), hello + "/{{colour}}")
    )
    assert re.search(r"t.txt:2: .*absent", refusal("--targets", write("t.txt", "/\nPUT /a @absent\n"), hello))


@pytest.mark.release_only
def test_a_million_rows(hello, write):
    rows = write("d.csv", "id,name\n" + "".join(f"{i},name {i}\n" for i in range(1_000_000)))
    assert load("-n10", "--data", rows, hello + "/{{name}}").is_clean(10)


def test_a_value_that_is_the_whole_body_is_sent_as_it_is(write):
    rows = write("d.csv", 'body,\n"{""a"":1}",unnamed\n')
    with Scripted() as server:
        load("-c1", "-n1", "--data", rows, "-HContent-Type: application/json", "-b{{body}}", server.url)
        assert "--auth" in refusal("--data", rows, "-a{{body}}:x", server.url)
    assert server.requests[0].body == b'{"a":1}'


@pytest.mark.parametrize("table", ["target", "step"])
def test_zipf_keys_fill_every_part_and_follow_the_seed(table, write):
    key = "{{zipf:1:50:1.5}}"
    test = write("test.toml", f'[[{table}]]\nurl = "/{key}"\nheader = ["Key: {key}"]\nbody = "{key}"\n')

    def keys(seed):
        with Scripted() as server:
            load("-c1", "-n200", f"--seed={seed}", "--config", test, server.url)
        return [(int(each.target[1:]), int(each.field("key")), int(each.body)) for each in server.requests]

    drawn = keys(1)
    assert drawn == keys(1) != keys(2)
    for part in zip(*drawn, strict=True):
        # The first has a chance of 43%.
        assert 60 < part.count(1) < 115 and min(part) == 1 and 10 < max(part) <= 50
