"""--config, the environment, forms, redirects, and the formats of lists and data."""

import base64
import json
import os
from collections import Counter
from pathlib import Path

import daemons
import pytest
from programs import load, refusal
from scripted import Scripted, parts_of, reply


def sent(*flags, script=None, **options):
    """The requests of a run on one connection. "URL" in a flag is the server's."""
    with Scripted(script) as server:
        run = load("-c1", *(str(flag).replace("URL", server.url) for flag in flags), **options)
    return server.requests, run


def test_a_whole_test_in_one_file(write):
    write("suite/order.json", '{"n":{{seq}}}')
    write("suite/headers.txt", "\ufeff# shared\r\nX-Team: red\r\nX-Run: file\r\n")
    with Scripted(lambda request: [reply(status=201 if request.method == "POST" else 200)]) as server:
        write(
            "suite/test.toml",
            f"""url = "{server.url}"
            connections = 4
            requests = 400
            header = ["@headers.txt", "Content-Type: application/json"]
            expect-status = 200
            check = ["errors=0", "order.201=100"]
            markdown = "out.md"
            details = false
            [[target]]
            name = "browse"
            url = "/items"
            weight = 1.5
            header = "X-Team: blue"
            [[target]]
            name = "order"
            path = "/orders"
            body-file = "order.json"
            header = ["X-Run: target"]
            weight = 0.5
            expect-status = [201]
            [[target]]
            url = "/never"
            weight = 0""",
        )
        run = load("--config=suite/test.toml", "-c2", "-HX-Run: typed")
    seen = Counter((r.method, r.target, r.field("x-team"), r.field("x-run")) for r in server.requests)
    assert seen == {("GET", "/items", "blue", "typed"): 300, ("POST", "/orders", "red", "typed"): 100}
    assert len({json.loads(r.body)["n"] for r in server.requests if r.body}) == 100
    assert (
        run["connections"] == 2
        and run["targets/browse/status"] == {"200": 300}
        and Path("suite/out.md").exists()
    )


def test_weights_are_exact_over_threads_and_do_not_clump(write):
    weights = [7, 1, 12, 30]
    listing = write("t.csv", "Weight;URL\n" + "".join(f"{w};/{i}\n" for i, w in enumerate(weights)))
    with Scripted() as server:
        load("-t3", "-c7", "-n350", "--targets", listing, server.url)
    assert Counter(server.targets) == {f"/{i}": 7 * w for i, w in enumerate(weights)}
    requests, _ = sent("-n50", "--targets", listing, "URL")
    assert "3333" not in "".join(request.target[1:] for request in requests)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('url = "/"\nconections = 5', "t.toml:2: unknown key 'conections'; did you mean connections?"),
        ('[[target]]\nurl = "/"\nwieght = 2', "t.toml:3: unknown key 'wieght'; did you mean weight?"),
        ('[[target]]\nurl = "/"\nrate = 2', "t.toml:3: rate is for the whole test"),
        ('[[target]]\nname = "a"', "t.toml:1: a target needs one url"),
        ('[[target]]\nurl = "/"\nbody = "a"\nbody-file = "b"', "t.toml:4: body-file: a request has one body"),
        ('\nconnections = "many"', "t.toml:2: connections: 'many' is not a whole number"),
        ("rate = [1, 2]", "t.toml:1: rate: it takes one value"),
        ('http2 = "yes"', "t.toml:1: http2: it takes true or false"),
        ("duration = 10s", "t.toml:1: "),
        ('header = ["A: {{env:COWRK_UNSET}}"]', "'COWRK_UNSET' is not set"),
        ('script = "a.lua"\n[[target]]\nurl = "/"', "cannot be used with a script"),
        ('[[target]]\nurl = "/"\n' * 9000 + "colour = 1", "t.toml:18001: unknown key"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes_in_a_test_file(hello, write, text, message):
    assert message in refusal("--config", write("t.toml", text), hello)


def test_a_long_body_may_hold_what_looks_like_a_target(write):
    body = '[[target]]\nurl = "/other"\n' * 9000
    requests, _ = sent(
        "-n2", "--config", write("t.toml", f"[[target]]\nurl = '/'\nbody = '''\n{body}'''"), "URL"
    )
    assert [request.body.decode() for request in requests] == [body, body]


def test_values_from_the_environment_are_escaped_and_never_shown(write):
    secret = 'SECRET"/x y'
    write(
        "t.toml",
        """url = "{{env:BASE}}"
        auth = "ann:{{env:KEY}}"
        header = ["Accept: {{env:KEY}}", 'X-Braces: {{"{{"}}seq}}']
        [[target]]
        url = "/a/{{env:KEY}}/{{raw:env:KEY}}"
        body = '{"k":"{{env:KEY}}"}'""",
    )
    with Scripted(lambda request: [reply(request.head + request.body, 500)]) as server:
        environment = {**os.environ, "BASE": server.url, "KEY": secret}
        files = ["--html=a.html", "--log-requests=a.log", "--junit=a.xml"]
        run = load("--config=t.toml", "--debug", "--details", *files, env=environment)
    (request,) = server.requests
    assert request.target == '/a/SECRET%22%2Fx%20y/SECRET"/x%20y' and json.loads(request.body) == {
        "k": secret
    }
    assert (request.field("accept"), request.field("x-braces")) == (secret, "{{seq}}")
    assert base64.b64decode(request.field("authorization")[6:]).decode() == "ann:" + secret
    for text in [
        run.out,
        run.err,
        json.dumps(run.result),
        *(path.read_text() for path in Path().glob("a.*")),
    ]:
        assert "SECRET" not in text and request.field("authorization")[6:] not in text


def test_a_script_gets_values_from_the_environment(write):
    write("a.lua", "")
    write("t.toml", 'script = "a.lua"\nheader = "X-Key: {{env:KEY}}"')
    requests, _ = sent("-n1", "--config=t.toml", "URL", env={**os.environ, "KEY": "value"})
    assert requests[0].field("x-key") == "value"


def test_a_multipart_form(write):
    picture = b"\x89PNG\0{{seq}}\r\n--cowrk-7d1c4e9b52a86f30\r\n"
    write("a.png", picture)
    requests, _ = sent(
        "-n2", "--template", "-Fid={{seq}}", "-Fup=@a.png", "-Fb=@a.png;type=a/b;filename=c", "URL"
    )
    assert requests[1].method == "POST"
    assert parts_of(requests[1]) == [
        ("id", None, None, b"2"),
        ("up", "a.png", "image/png", picture),
        ("b", "c", "a/b", picture),
    ]


@pytest.mark.parametrize(
    ("given", "kind", "disposition"),
    [
        ('multipart/related; boundary=old; type="a/b"', 'multipart/related; type="a/b"', b"attachment"),
        ("application/json", "multipart/form-data", b"form-data"),
    ],
)
def test_a_form_keeps_a_multipart_type(given, kind, disposition):
    (request,), _ = sent("-n1", f"-HContent-Type: {given}", "-Fa=1", "URL")
    assert request.field("content-type").startswith(kind + "; boundary=cowrk-")
    assert parts_of(request) == [("a", None, None, b"1")] and disposition + b'; name="a"' in request.body


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_redirects_are_followed(executor, status):
    with Scripted([reply(b"there")]) as other:
        places = {"/a/start": "../next?x", "/next?x": other.url + "/end"}
        flags = ["-n2", "--follow-redirects", "-bdata", "-HContent-Type: a/b", "-HCookie: c=1", "-HX-Id: 1"]
        requests, run = sent(
            executor,
            *flags,
            "--expect-status=200",
            "--expect-body=there",
            "URL/a/start",
            script=lambda request: [reply(b"", status, f"Location: {places[request.target]}")],
        )
    assert run.is_clean(6) and run["requests/redirected"] == 4 and run["errors/causes"] == {}
    last = other.requests[0]
    kept = ("POST", b"data", "a/b") if status > 303 else ("GET", b"", None)
    assert (last.method, last.body, last.field("content-type")) == kept and requests[1].field(
        "cookie"
    ) == "c=1"
    assert (last.field("host"), last.field("cookie"), last.field("x-id")) == (other.authority, None, "1")


def test_redirects_that_lead_nowhere_are_errors():
    dead = f"http://127.0.0.1:{daemons.free_port()}/"
    for location, cause in [
        ("/", "too_many_redirects"),
        ("ftp://127.0.0.1/", "bad_redirect"),
        (dead, "connection_refused"),
    ]:
        _, run = sent("-n1", "--follow-redirects", "URL", script=[reply(b"", 302, f"Location: {location}")])
        assert run["errors/causes"] == {cause: 1}


def test_redirects_over_http2_with_lua_and_with_several_origins(tmp_path, write):
    with daemons.nginx(tmp_path, listen="http2", settings="location /old { return 302 /new; }") as server:
        script = write("a.lua", "function response(status) io.write(status, ' ') end")
        run = load("-c1", "-n2", "--http2", "--follow-redirects", "-s", script, server.url + "/old")
    assert "302 200 302 200 " in run.out

    def answer(request):
        return [reply(b"", 302, "Location: /new") if request.target == "/old" else reply()]

    with Scripted(answer) as one, Scripted(answer) as two:
        run = load(
            "-n20", "-R200", "--follow-redirects", "--targets", write("t", f"{one.url}/old\n{two.url}/old")
        )
    assert run["status"] == {"200": 20, "302": 20} and two.targets.count("/new") == 10


def test_vegetas_formats(write):
    write("order.bin", b"\0\1")
    lines = (
        "# shop\nPOST URL/a\nX-Note: a #1\tb\nX-Note: c\n@order.bin\n\nGET URL/b\nGET URL/c\nHost:shop.test\n"
    )
    records = [
        {"method": "POST", "url": "URL/a", "header": {"X-Note": ["a #1\tb", "c"]}, "body": "AAE="},
        {"method": "GET", "url": "URL/b"},
        {"method": "GET", "url": "URL/c", "header": {"Host": ["shop.test"]}, "body": None},
    ]
    for listing in (lines, "\n".join(map(json.dumps, records))):
        with Scripted() as server:
            load("-c1", "-n3", "--targets", "-", input=listing.replace("URL", server.url))
        host = ("host", server.authority)
        assert [(r.method, r.target, r.fields, r.body) for r in server.requests] == [
            ("POST", "/a", [host, ("x-note", "a #1\tb"), ("x-note", "c"), ("content-length", "2")], b"\0\1"),
            ("GET", "/b", [host], b""),
            ("GET", "/c", [("host", "shop.test")], b""),
        ]


@pytest.mark.parametrize(
    ("listing", "message"),
    [
        ("0.0\t/a\n250.0\t/b", "t:1: '0.0' is a number"),
        ("/a,5\n/b?c=1,7", "t:1: the ',' on every line may start a second column"),
        ("index.html\n/b", "t:1: 'index.html' is not a URL or a path"),
        ("login\n/b", "t:1: 'login' is not a URL"),
        ("url,colour\n/a,red", "t:2: nothing is known of a column 'colour'"),
        ("/a\n\nX-Id: 1", "t:3: a header must follow its target"),
        ('{"url":"/a"}\n{"url":"/b","headers":{}}', "t:2: unknown key 'headers'"),
        ('{"url":"/a"}\n{"url":', "t:2: the JSON is cut short"),
        ('{"log":{"entries":[]}}', "import har"),
        ("curl 'http://127.0.0.1/'", "import curl"),
        ('127.0.0.1 - - [01/Jan/2030:00:00:00 +0000] "GET / HTTP/1.1" 200 1', "import log"),
        ('url = "/"', "--config"),
    ],
)
def test_a_list_in_another_shape_is_refused(hello, write, listing, message):
    assert message in refusal("--targets", write("t", listing), hello)


def test_json_data_keeps_its_types_and_digits(write):
    rows = [
        '{"id":12345678901234567890,"zip":"007","tags":["a"],"größe":null}',
        '{"größe":"é","tags":1.10,"zip":"1","id":true}',
    ]
    body = '{"id":{{id}},"zip":{{zip}},"tags":{{tags}},"g":{{größe}}}'
    for data in ("\r\n".join(rows), f"[\n{rows[0]},\n{rows[1]}\n]", f'{{"users":[{",".join(rows)}]}}'):
        requests, _ = sent("-n2", "--data", write("d", data.encode("utf-16")), "-b", body, "URL/é/{{größe}}")
        assert [request.body.decode() for request in requests] == [
            '{"id":12345678901234567890,"zip":"007","tags":["a"],"g":null}',
            '{"id":true,"zip":"1","tags":1.10,"g":"é"}',
        ]
        assert requests[1].target == "/%C3%A9/%C3%A9"
    assert "d:2: this record has no 'a'" in refusal(
        "--data", write("d", '{"a":1}\n{"b":2}'), "--self", "-b{{a}}"
    )


def test_body_templates_are_decoded_and_other_bodies_are_not(write):
    for saved, arrives in [
        ("é{{seq}}".encode("utf-16"), "é1".encode()),
        ("é{{seq}}".encode("utf-8-sig"), "é1".encode()),
        ("é".encode("utf-16"), "é".encode("utf-16")),
        (b"\0\xff{{\x01", b"\0\xff{{\x01"),
    ]:
        assert sent("-n1", "--template", "--body-file", write("b", saved), "URL")[0][0].body == arrives


def test_a_pipe_serves_every_run_of_a_sweep():
    requests, _ = sent("-n1", "--data=-", "--sweep=url=URL/{{a}},URL/{{b}}", input="a,b\n1,2\n")
    assert [request.target for request in requests] == ["/1", "/2"]


def test_what_people_type(hello):
    run = load("-n", "1,000", "-R", "600,000/m", "-d", "1m30s", hello.removeprefix("http://") + "/a")
    assert run.is_clean(1000) and (run["settings/rate"], run["settings/duration"], run["url"]) == (
        "10000",
        "90s",
        hello + "/a",
    )
    for flags, advice in [
        (["--conections=5"], "did you mean --connections?"),
        (["-X", "POST"], "-m or --method"),
        (["-insecure"], "two dashes"),
        (["-z", "10s"], "--duration"),
        (["-body=order.json"], "-b @FILE"),
        (["-http2"], "write --http2"),
        (["-rate", "50"], "two dashes"),
        (["-keepalive=false"], "--no-keepalive"),
        (["-q", "10"], "the rate is -R"),
        *(([flag, '{"a":1}'], "write -b TEXT") for flag in ("--data", "--json", "-d")),
    ]:
        assert advice in refusal(*flags, hello)


def test_typed_and_swept_flags_win_over_a_targets_keys(write):
    write(
        "t.toml",
        'header = "B: file"\r[[target]]\rurl = "/"\rmethod = "POST"\rbody = "own"'
        '\rheader = "A: own"\rexpect-status = 200',
    )
    flags = ["-n1", "--config=t.toml", "-mPUT", "--sweep=body=one;two", "--sweep=header=A: 1;B: 2"]
    requests, _ = sent(*flags, "--expect-status=201", "--check=errors=0", "URL", code=3)
    assert [(r.method, r.body, sorted(r.fields)[:2]) for r in requests] == [
        ("PUT", body, fields)
        for body in (b"one", b"two")
        for fields in ([("a", "1"), ("b", "file")], [("a", "own"), ("b", "2")])
    ]


def test_a_header_with_a_number_is_no_host(write):
    requests, _ = sent("-n2", "--targets", write("t", "GET /tiles/1,2\nX-Tenant:7\n"), "URL")
    assert [(request.target, request.field("x-tenant")) for request in requests] == [("/tiles/1,2", "7")] * 2


def test_a_redirect_to_another_http2_origin(tmp_path):
    (tmp_path / "other").mkdir()
    with daemons.nginx(tmp_path / "other", listen="http2") as other:
        moving = f"location /old {{ return 302 {other.url}/new; }}"
        with daemons.nginx(tmp_path, listen="http2", settings=moving) as server:
            run = load("-c4", "-n21", "-R100", "--http2", "--follow-redirects", server.url + "/old")
    assert run["status"] == {"200": 21, "302": 21}
