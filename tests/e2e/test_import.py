"""cowrk import curl, and har."""

import json
from pathlib import Path

import pytest
import tomllib
from programs import execute, imported, load, refusal
from scripted import Scripted, parts_of, reply

COMMANDS = [
    "curl 'URL/a?b=1&c=%20' \\\n  -H 'accept: */*' \\\n  -b 'id=1; b=2' \\\n"
    '  -H \'sec-ch-ua: "A";v="8"\' --compressed',
    "curl 'URL/' -X POST -H 'Content-Type: application/json' --data-raw '{\"a\":\"{{seq}} {{{\"}'",
    "curl 'URL/' --data-raw $'it\\'s\\r\\n\\u0021 \\xc3\\xa9\\\\ \\041'",
    "curl 'URL/' \\\n-X 'PUT' \\\n-H 'X-Empty;' -H 'Accept:' \\\n--data-binary $'\\x01\\xff'",
    "curl -sSXDELETE URL/a/../b -u 'ann:p w' -A agent -e URL/from > /dev/null",
    "curl -G URL/find?a=1 -d b=2 --data-urlencode 'q=é &x' | cat",
    'curl URL/ -d a=1 -d "b=\\"2\\" \\$x" --data-urlencode =c/d',
    "curl URL/ --json '{\"a\":' --json '1}'",
    "curl --url URL/ -d @lines.txt",
    "curl URL/ --data-binary @lines.txt -H 'Host: shop.test'",
    "curl -T lines.txt URL/up/ -H Expect:",
    "curl -I 'URL/a\\[1\\]#part' -r 0-9 --oauth2-bearer abc",
    "curl URL/ -F a=1 -F 'up=@lines.txt' -F 'b=<lines.txt' --form-string 'c=@x;type=y {{seq}}'"
    " -F 'd=\"e;f\"'",
    "curl URL/ -F 'f=hello;filename=a.txt' -F 'g=\"a b\";type=text/plain;charset=utf-8'"
    " --form-string 'h=\"q\"'",
    "curl -T lines.txt URL -H Expect:",
    "curl -G URL/ --data-binary @word.txt",
    "curl URL/1 URL/2\n# and then\ncurl URL/3 ;\ncurl URL/4",
]


def essence(request):
    """All but curl's own name, and a form's boundary."""
    is_form = "multipart" in (request.field("content-type") or "")
    fields = sorted(
        (name, value)
        for name, value in request.fields
        if not value.startswith("curl/") and not (is_form and name.startswith("content-"))
    )
    return request.method, request.target.lower(), fields, parts_of(request) if is_form else request.body


@pytest.mark.parametrize("command", COMMANDS, ids=range(len(COMMANDS)))
def test_the_test_sends_what_curl_does(command, write, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    write("word.txt", "a=1")
    write("lines.txt", "one\r\ntwo\n")
    with Scripted([reply(b"")]) as server:
        command = command.replace("URL", server.url)
        imported("curl", command)
        assert not server.requests
        execute("bash", "-c", command)
        count = len(server.requests)
        load("--config=test.toml", "-c1", f"-n{count}")
    seen = [essence(request) for request in server.requests]
    assert seen[count:] == seen[:count]


@pytest.mark.parametrize(
    "command",
    [
        'curl ^"http://127.0.0.1/a?b=1^&c=^%^20^" ^\r\n  -H ^"x-a: ^\\^"q^\\^"^" ^\r\n'
        '  --data-raw ^"^{^\\^"a^\\^":1^}^\r\n\r\nb^"',
        'curl "http://127.0.0.1/a?b=1&c="%"20" -H "x-a: ""q""" --data-raw "{""a"":1}"^\r\n\r\n"b"',
    ],
)
def test_commands_for_cmd(command):
    (target,) = tomllib.loads(imported("curl", command).out)["target"]
    assert (target["url"], target["header"][0], target["body"]) == ("/a?b=1&c=%20", 'x-a: "q"', '{"a":1}\nb')


def test_nothing_is_run_and_credentials_are_pointed_out(write):
    command = 'curl "http://127.0.0.1/?token=SECRET" -H "Authorization: SECRET" -d '
    assert "would expand" in refusal("import", "curl", write("command", command + '"$(touch ran)"'))
    outcome = imported("curl", command + "'$(touch ran)'")
    assert not Path("ran").exists() and tomllib.loads(outcome.out)["target"][0]["body"] == "$(touch ran)"
    assert all(words in outcome.err for words in ("the URL", "header Authorization"))
    assert "SECRET" not in outcome.err


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("curl", "\ncurl http://127.0.0.1/ --ntlm", "f:2: curl's option '--ntlm' cannot be imported"),
        ("curl", "curl 'http://127.0.0.1/", "f:1: a quote is never closed"),
        ("curl", "curl http://127.0.0.1/?a=1&b=2", "keep a URL with & in quotes"),
        ("curl", "curl 'http://127.0.0.1/[1-3]'", "several URLs"),
        ("curl", 'Invoke-WebRequest -Uri "http://127.0.0.1/"', "no curl command"),
        ("har", '{"log":{"entries":[\n{},\n]}}', "f:3: this is not valid JSON"),
        ("har", "[]", "no HAR file"),
    ],
)
def test_what_cannot_be_imported(write, kind, text, message):
    assert message in refusal("import", kind, write("f", text))


def archive(own, other):
    def entry(second, url, method="GET", headers=(), response=None, **request):
        fields = [{"name": name, "value": value} for name, value in headers]
        return {
            "startedDateTime": f"2030-01-01T01:00:0{second}+01:00",
            "time": 10,
            "request": {"method": method, "url": url, "headers": fields, **request},
            "response": {"status": 200, "headers": [], "content": {}, **(response or {})},
        }

    page = {"content": {"mimeType": "text/html"}, "headers": [{"name": "set-cookie", "value": "id=old"}]}
    fields = [
        (":authority", "x"),
        ("content-length", "99"),
        ("cookie", "id=old"),
        ("cookie", "b=2"),
        ("x-a", '"??/'),
    ]
    entries = [
        entry("0.750", own + "/order", "POST", fields, postData={"mimeType": "a/b", "text": '{{seq}} "é"\n'}),
        entry("0.000", other + "/beacon"),
        entry("0.100", own + "/", response=page),
        entry("0.200", "data:image/png;base64,AAAA"),
        {**entry("0.300", own + "/cached.css"), "_fromCache": "disk"},
    ]
    return json.dumps({"log": {"entries": entries}}, indent=1)


def test_a_har_file_loads_only_the_pages_own_origin():
    with Scripted() as own, Scripted() as other:
        outcome = imported("har", archive(own.url, other.url))
        run = load("--config=test.toml", "--replay", "-c1")
        assert own.targets == ["/", "/order"] and not other.requests and run["duration_s"] >= 0.65
        assert f"left out 1 request to {other.url}" in outcome.err and "header Cookie" in outcome.err
        order = own.requests[1]
        assert (order.body.decode(), order.field("cookie"), order.field("content-type")) == (
            '{{seq}} "é"\n',
            "id=old; b=2",
            "a/b",
        )

        imported("har", archive(own.url, other.url), "--origin", other.url)
        load("--config=test.toml", "--replay=10")
        assert other.targets == ["/beacon"]


def test_a_third_partys_html_is_not_taken_for_the_page():
    def entry(url, kind, content):
        request = {
            "method": "GET",
            "url": url,
            "headers": [{"name": "Referer", "value": "http://127.0.0.1/"}],
        }
        return {"request": request, "_resourceType": kind, "response": {"content": {"mimeType": content}}}

    entries = [
        entry("http://127.0.0.2/collect", "ping", "text/html"),
        entry("http://127.0.0.1/api", "fetch", "a/b"),
    ]
    test = tomllib.loads(imported("har", json.dumps({"log": {"entries": entries}})).out)
    assert (test["url"], [target["url"] for target in test["target"]]) == ("http://127.0.0.1", ["/api"])


@pytest.mark.release_only
def test_a_har_file_as_a_scenario():
    with Scripted([reply(b"", 200, "Set-Cookie: id=new")]) as server:
        imported("har", archive(server.url, "http://127.0.0.1:1"), "--scenario", to="flow.cpp")
        run = load("-sflow.cpp", "-c1", "-n2", server.url)
    order = server.requests[1]
    assert (order.body.decode(), order.field("cookie"), order.field("x-a")) == (
        '{{seq}} "é"\n',
        "id=new; b=2",
        '"??/',
    )
    assert list(run["steps"]) == ["GET /", "POST /order"] and order.at - server.requests[0].at > 0.6
