"""cowrk import har."""

import base64
import gzip
import json

import pytest
import tomllib
from programs import imported, load, refusal
from scripted import Scripted, parts_of, reply

NOWHERE = "http://127.0.0.1:1"
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data; boundary=old"
BINARY = b"\x08\x96\x01\xff\x00"
PACKED = gzip.compress(b'{"a":1}', mtime=0)
UPLOAD = '--old\r\nContent-Disposition: form-data; name="f"; filename="a.txt"\r\n\r\n%s\r\n--old--\r\n'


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
        ("content-length", "13"),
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


def pairs(values):
    return [{"name": name, "value": str(value)} for name, value in values.items()]


def recorded(path="/a", method="POST", headers=None, more=None, **request):
    """An entry. `more` holds members of the entry itself."""
    sent = {"method": method, "url": NOWHERE + path, "headers": pairs(headers or {}), **request}
    return {"time": 5, "request": sent, "response": {"status": 200}, **(more or {})}


def posted(text=None, kind="a/b", length=None, coding=None, size=-1, **members):
    headers = {"Content-Type": kind, "Content-Length": length, "Content-Encoding": coding}
    data = {"mimeType": kind, **({} if text is None else {"text": text}), **members}
    present = {name: value for name, value in headers.items() if value is not None}
    return recorded(headers=present, postData=data, bodySize=size)


def har_of(*entries, creator="a proxy"):
    return json.dumps({"log": {"creator": {"name": creator}, "entries": entries}})


def replayed(entry, **options):
    """What a server gets from a recording of this entry."""
    with Scripted() as server:
        imported("har", har_of(entry, **options).replace(NOWHERE, server.url))
        load("--config=test.toml", "-c1", "-n1")
    return server.requests[0]


def in_base64(data):
    return base64.b64encode(data).decode()


@pytest.mark.parametrize(
    ("creator", "marks", "is_sent"),
    [
        ("WebInspector", {"_fromCache": "memory"}, False),
        ("WebInspector", {"response": {"status": 200, "_fetchedViaServiceWorker": True}}, False),
        (
            "WebInspector",
            {"response": {"status": 307, "headers": pairs({"Non-Authoritative-Reason": "HSTS"})}},
            False,
        ),
        ("WebInspector", {"response": {"status": 0, "_error": "net::ERR_BLOCKED_BY_CLIENT"}}, False),
        ("WebInspector", {"response": {"status": 0, "_error": "net::ERR_NAME_NOT_RESOLVED"}}, False),
        ("WebInspector", {"response": {"status": 0, "_error": "net::ERR_ABORTED"}}, True),
        ("mitmproxy", {"response": {"status": 0, "_error": "[Errno -2] Name or service not known"}}, False),
        ("mitmproxy", {"response": {"status": 0, "_error": "[Errno 111] Connect call failed"}}, False),
        ("mitmproxy", {"response": {"status": 0, "_error": "Client disconnected."}}, True),
        ("Firefox", {"response": {"status": 0}}, True),
        ("WebKit Web Inspector", {"_fetchType": "Disk Cache"}, False),
        ("WebKit Web Inspector", {"_fetchType": "Service Worker"}, False),
        ("WebKit Web Inspector", {"_fetchType": "Network Load"}, True),
        ("WebKit Web Inspector", {"_fetchType": "Memory Cache", "response": {"status": 304}}, True),
        ("Firefox", {"time": 0}, False),
        ("Firefox", {"time": 0, "serverIPAddress": "127.0.0.1"}, True),
        ("a proxy", {"time": 0, "_fromCache": False}, True),
        (
            "a proxy",
            {"cache": {"beforeRequest": {"lastAccess": ""}}, "response": {"status": 200, "bodySize": 0}},
            False,
        ),
    ],
)
def test_only_what_reached_the_server_is_kept(creator, marks, is_sent):
    outcome = imported("har", har_of(recorded("/"), recorded("/b", "GET", more=marks), creator=creator))
    assert [target["url"] for target in tomllib.loads(outcome.out)["target"]] == ["/", "/b"][: 1 + is_sent]
    assert ("left out 1 of the entries" in outcome.err) != is_sent
    is_unanswered = marks.get("response", {}).get("status") == 0
    assert ("kept 1 of the entries that got no response" in outcome.err) == (is_sent and is_unanswered)


@pytest.mark.parametrize(
    ("entry", "body"),
    [
        (posted("é", length=2), "é".encode()),
        (posted("é", "text/plain; charset=iso-8859-1", 1), b"\xe9"),
        (posted(BINARY.decode("latin-1"), length=5), BINARY),
        (posted(in_base64(BINARY), encoding="base64"), BINARY),
        (posted(in_base64(BINARY), length=5), BINARY),
        (posted(in_base64(BINARY), size=5), BINARY),
        (posted("abcd", size=4), b"abcd"),
        (recorded(_content={"text": in_base64(BINARY), "encoding": "base64"}), BINARY),
        (posted(in_base64(PACKED), coding="gzip", encoding="base64"), PACKED),
        (posted(PACKED.decode("latin-1"), length=len(PACKED), coding="gzip"), PACKED),
        (posted('{"a":1}', length=len(PACKED), coding="gzip"), b'{"a":1}'),
        (posted(UPLOAD % "hi", MULTIPART), UPLOAD.encode() % b"hi"),
        (posted(UPLOAD % "", MULTIPART, len(UPLOAD % "")), UPLOAD.encode() % b""),
        (posted(UPLOAD.replace("\r", "") % "hi", MULTIPART, len(UPLOAD % "hi")), UPLOAD.encode() % b"hi"),
        (posted("Content-Type: a/b\r\nContent-Length: 2\r\n\r\nhi", length=2), b"hi"),
        (posted(None, FORM, params=pairs({"a": "b &+", "c": "%41"})), b"a=b+%26%2B&c=%2541"),
        (posted(None, FORM, 7, params=pairs({"a": "b c"})), b"a=b%20c"),
        (posted(None, FORM, 7, params=pairs({"a": "b%20c"})), b"a=b%20c"),
        (posted(None, FORM, 9, params=pairs({"a": "b%20c"})), b"a=b%2520c"),
        (posted(None, FORM, 7, params=pairs({'{"a":1}': ""})), b'{"a":1}'),
        (posted(None, FORM, 8, params=pairs({'{"a": 1}': ""})), b'{"a": 1}'),
        (posted(None, FORM, 11, params=pairs({"q": "a b", "u": "x@y"})), b"q=a+b&u=x@y"),
        (posted(None, FORM, 10, params=pairs({"q[]": "a b", "on": ""})), b"q[]=a+b&on"),
        (posted(None, FORM, 3, params=pairs({"a b": ""})), b"a b"),
        (posted("a=b&c", FORM, 7, params=pairs({"a": "b&c"})), b"a=b%26c"),
        (posted("", length=0), b""),
        (posted(None, FORM, 8, params=pairs({"a": "(b c"})), b"a=%28b+c"),
        (posted(None, FORM, 9, params=pairs({"a": "(b c)"})), b"a=(b%20c)"),
        (posted("\x81\xa1a\xa2hi", "application/msgpack", size=6), b"\x81\xa1a\xa2hi"),
        (posted('"é"', "application/json", size=3), '"é"'.encode()),
        (
            posted(
                None,
                MULTIPART,
                len(UPLOAD % "hi") + 19,
                params=[{"name": "f", "fileName": "a.txt", "value": "hi"}],
            ),
            UPLOAD.replace("\r\n\r\n", "\r\nContent-Length: 2\r\n\r\n").encode() % b"hi",
        ),
    ],
)
def test_a_body_is_rebuilt_as_it_was_sent(entry, body):
    request = replayed(entry)
    assert (request.body, request.field("content-encoding")) == (body, "gzip" if body == PACKED else None)


@pytest.mark.parametrize(("creator", "body"), [("WebInspector", b"a=%41+"), ("Charles Proxy", b"a=%2541%2B")])
def test_the_recorder_tells_whether_parameters_were_decoded(creator, body):
    assert replayed(posted(None, FORM, params=pairs({"a": "%41+"})), creator=creator).body == body


def test_firefoxs_head_above_a_body_is_not_sent():
    text = f"Content-Type: {FORM}\r\nContent-Length: 3\r\n\r\na=1"
    assert replayed(posted(text, FORM, size=len(text)), creator="Firefox").body == b"a=1"


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        (posted("u=a%40b", FORM, 9, params=pairs({"u": "a%40b"})), "had 9 bytes"),
        (posted(None, FORM, 9, params=pairs({"u": "a%40b"})), "do not make up"),
        (recorded(more={"_fromCache": "disk"}), "all its entries came from a cache"),
    ],
)
def test_what_chrome_did_not_record_is_not_made_up(write, entry, reason):
    assert reason in refusal("import", "har", write("f", har_of(entry, creator="WebInspector")))


@pytest.mark.parametrize("kind", [MULTIPART, "multipart/form-data", "multipart/related; boundary=x"])
def test_an_upload_given_as_parameters_stays_a_file(kind):
    parts = [
        {"name": "f", "fileName": "a;b.txt", "contentType": "text/plain", "value": "@{{seq}}\r\n--x"},
        {"name": "g", "fileName": "b", "value": in_base64(BINARY), "encoding": "base64"},
        {"name": "note", "value": "x"},
    ]
    request = replayed(posted(None, kind, params=parts))
    assert request.field("content-type").startswith(kind.split(";")[0])
    assert parts_of(request) == [
        ("f", "a;b.txt", "text/plain", b"@{{seq}}\r\n--x"),
        ("g", "b", None, BINARY),
        ("note", None, None, b"x"),
    ]


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        (recorded(headers={"Content-Length": 40}, bodySize=0), "was not recorded"),
        (recorded(method="DELETE", bodySize=40), "was not recorded"),
        (recorded(headers={"Transfer-Encoding": "chunked"}), "was not recorded"),
        (recorded(_requestBodyStatus="discarded:too-large"), "was not recorded"),
        (posted(None), "was not recorded"),
        (posted("cut", length=4000), "had 4000 bytes"),
        (posted("cut", size=4000), "had 4000 bytes"),
        (posted(in_base64(BINARY), length=4000, encoding="base64"), "had 4000 bytes"),
        (posted("?", encoding="base64"), "not valid base64"),
        (posted(BINARY.decode(errors="replace"), length=5), "recorded as text"),
        (posted(BINARY.decode(errors="surrogateescape")), "recorded as text"),
        (posted(BINARY.decode("latin-1")), "recorded as text"),
        (posted("é", "text/plain; charset=shift_jis"), "another encoding"),
        (posted(PACKED.decode(errors="replace"), coding="gzip"), "cut short or damaged"),
        (posted(in_base64(PACKED[:-9]), coding="gzip", encoding="base64"), "cut short or damaged"),
        (posted(UPLOAD % "", MULTIPART), "a file that it uploads"),
        (posted(UPLOAD % "", MULTIPART, 4000), "a file that it uploads"),
        (posted((UPLOAD % "hi")[:-11], MULTIPART), "cut short"),
        (posted(None, MULTIPART, params=[{"name": "f", "fileName": "a.png"}]), "a file that it uploads"),
        (posted(None, MULTIPART, params=pairs({"f": "(binary)"})), "a file that it uploads"),
        (posted(None, MULTIPART, 4000, params=pairs({"a": 1})), "had 4000 bytes"),
        (posted(None, FORM, 4000, params=pairs({"a": 1})), "do not make up the 4000 bytes"),
        (posted(None, FORM, params=pairs({"a": "%41"})), "whether its parameters"),
        (posted(None, "application/json", params=pairs({"a": 1})), "is no form"),
        (posted("u=a/b/c", FORM, 10, params=pairs({"u": "a/b/c"})), "do not make up the 10 bytes"),
        (posted(None, FORM + "; charset=latin1", 8, params=pairs({"n": "José"})), "another encoding"),
        (posted(None, MULTIPART, len(UPLOAD % "hi"), params=pairs({"f": "hi"})), "and what was recorded has"),
        (posted(None, MULTIPART, params=[{"name": "f", "contentType": "a/b"}]), "a file that it uploads"),
        (posted("a,b", length=5000, coding="gzip"), "unpacked body was cut short"),
        (posted('{"a":[1,', "application/json", 30, "gzip"), "unpacked body was cut short"),
        (posted(in_base64(b"x\x9c" + BINARY * 4)[:-3], length=40, coding="deflate"), "cut short or damaged"),
        (posted(in_base64(BINARY * 4)), "only recorded so"),
        (posted("", "image/png", size=0), "was not recorded"),
        (recorded(headers={"a b": 1}), "not a header name"),
        (recorded(method="patch"), "in capitals"),
    ],
)
def test_what_cannot_be_rebuilt_is_left_out_and_named(write, entry, reason):
    entry["request"]["url"] += "?token=hush"
    outcome = imported("har", har_of(recorded("/"), entry))
    assert [target["url"] for target in tomllib.loads(outcome.out)["target"]] == ["/"]
    assert "/a?... (entry 2)" in outcome.err and reason in outcome.err and "hush" not in outcome.err
    assert reason in refusal("import", "har", write("alone.har", har_of(entry)))


@pytest.mark.parametrize(
    ("entry", "target"),
    [
        (recorded("/a?q=%41+b#top", queryString=pairs({"q": "A b"})), "/a?q=%41+b"),
        (recorded("/é?q=a b", queryString=pairs({"q": "a b"})), "/%C3%A9?q=a%20b"),
        (recorded("/a", queryString=pairs({"q": "a b", "r": "é"})), "/a?q=a+b&r=%C3%A9"),
        (recorded("/a?q=b&c#d", queryString=pairs({"q": "b&c#d"})), "/a?q=b%26c%23d"),
        (recorded("/a?b=1", queryString=pairs({"c": 2})), "/a?b=1&c=2"),
        (recorded("/a", queryString=[{"name": "x", "value": "1", "disabled": True}]), "/a"),
        (recorded("/a/b", headers={":path": "/a%2Fb"}), "/a%2Fb"),
        (recorded("/a#b?c=1", queryString=pairs({"c": 1})), "/a"),
    ],
)
def test_a_query_is_rebuilt_as_it_was_sent(entry, target):
    assert replayed(entry).target == target


def test_only_the_requests_own_headers_are_sent():
    entry = posted(UPLOAD % "hi", MULTIPART)
    entry["request"]["cookies"] = pairs({"a": 1, "b": 2})
    entry["request"]["headers"] += pairs(
        {"Content-Disposition": "form-data", "Content-Type": "a/b", "Proxy-Authorization": "x", "X-A": "1\n2"}
    )
    assert replayed(entry, creator="Firefox").fields[1:-1] == [
        ("content-type", MULTIPART),
        ("x-a", "1"),
        ("x-a", "2"),
        ("cookie", "a=1; b=2"),
    ]


@pytest.mark.parametrize(("creator", "text"), [("WebInspector", "a=1"), ("insomnia", "")])
def test_a_get_has_no_body_that_it_did_not_send(creator, text):
    request = replayed(recorded(method="GET", postData={"mimeType": FORM, "text": text}), creator=creator)
    assert [name for name, _ in request.fields] == ["host"]


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"log":{"entries":[\n{},\n]}}', "f:3: this is not valid JSON"), ("[]", "no HAR file")],
)
def test_what_is_no_har_file(write, text, message):
    assert message in refusal("import", "har", write("f", text))
