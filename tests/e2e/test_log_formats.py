"""The formats that cowrk import log reads, and those that it refuses."""

import gzip
import json

import daemons
import pytest
import tomllib
from programs import COWRK, execute, imported, load, refusal, wait_until

PATH, QUERY = "/a%20b", "q=1&r=%2F"
TARGET = f"{PATH}?{QUERY}"
AGENT, REFERER = "Mozilla/5.0 (X11; Linux) Shop/2", "https://shop.test/cart"
TIME = "2026-01-01T00:00:0SECOND.250Z"
CLOCK = "01/Jan/2026:00:00:0SECOND"
REQUEST = f'"GET {TARGET} HTTP/1.1"'
COMBINED = f'10.0.0.1 - - [{CLOCK} +0000] {REQUEST} 301 5 "{REFERER}" "{AGENT}"'
ENVOY = f'[{TIME}] {REQUEST} 301 DETAILS 0 89 5 4 "10.1.2.3" "{AGENT}" "id-1" "HOST" "10.0.0.9:80"'
ELB = f'{TIME} shop 10.0.0.1:5 10.0.0.9:80 0.001 0.02 0.0 301 301 0 5 "GET https://HOST:443{TARGET} HTTP/1.1"'
ELB += f' "{AGENT}" TLS_AES_128_GCM_SHA256 TLSv1.3'
CLOUDFRONT = {
    "date": "2026-01-01",
    "time": "00:00:0SECOND",
    "x-edge-location": "FRA2",
    "cs-method": "GET",
    "cs(Host)": "d1.cloudfront.test",
    "cs-uri-stem": "/a%2520b",
    "sc-status": "301",
    "cs(Referer)": REFERER,
    "cs(User-Agent)": AGENT.replace(" ", "%20"),
    "cs-uri-query": "q=1&r=%252F",
    "x-host-header": "HOST",
}
CADDY = {
    "request": {
        "method": "GET",
        "host": "HOST",
        "uri": TARGET,
        "headers": {"User-Agent": [AGENT], "Referer": [REFERER]},
    },
    "status": 301,
}
GOOGLE = {
    "httpRequest": {
        "requestMethod": "GET",
        "requestUrl": f"https://HOST{TARGET}",
        "status": 301,
        "userAgent": AGENT,
        "referer": REFERER,
    },
    "jsonPayload": {"statusDetails": "response_sent_by_backend"},
    "severity": "INFO",
    "timestamp": TIME,
}
AZURE = {"httpMethod": "GET", "userAgent": AGENT, "httpStatus": 301}
CLOUDFLARE = {
    "ClientRequestHost": "HOST",
    "ClientRequestMethod": "GET",
    "ClientRequestURI": TARGET,
    "ClientRequestUserAgent": AGENT,
    "ClientRequestReferer": REFERER,
    "ClientRequestSource": "eyeball",
    "EdgeResponseStatus": 301,
    "EdgeStartTimestamp": "176722560SECOND250000000",
}
PLAIN = {"time": TIME, "method": "GET", "uri": "/a"}

# A line of each format, in which SECOND and HOST stand for what varies.
FORMATS = {
    "combined": COMBINED,
    "more fields": COMBINED + ' "10.1.2.3, 10.1.2.4" rt=0.020',
    "a number between": COMBINED.replace(" 5 ", " 5 0.020 "),
    "a word between": COMBINED.replace(" 5 ", " 5 HIT "),
    "common and a field": COMBINED.partition(" 5 ")[0] + ' 5 "10.1.2.3"',
    "common and an agent": COMBINED.replace(f' "{REFERER}"', ""),
    "wildcard": "*.shop.test " + COMBINED,
    "no version": COMBINED.replace(" HTTP/1.1", ""),
    "apache json": {
        "time": f"[{CLOCK} +0000]",
        "method": "GET",
        "request": PATH,
        "query": "?" + QUERY,
        "status": "301",
    },
    "vhost_combined": "HOST:443 " + COMBINED,
    "labelled host": COMBINED + " host=HOST",
    "syslog": "Jan  1 00:00:00 web nginx[7]: " + COMBINED,
    "compose": "web-1  | " + COMBINED,
    "stern": "web-7d9-SECOND nginx " + COMBINED,
    "pod": f"{TIME} stdout F {COMBINED}",
    "docker": {"log": COMBINED + "\n", "stream": "stdout", "time": TIME},
    "envoy": ENVOY.replace("DETAILS", "-"),
    "istio": ENVOY.replace("DETAILS", '- via_upstream - "-"') + " outbound|80||shop - 10.0.0.2:80 - default",
    "older istio": ENVOY.replace("DETAILS", 'UF,URX "-" "connect error"'),
    "haproxy": f"10.0.0.1:5 [{CLOCK}.250] www shop/s1 0/0/1/2/3 301 5 - - ---- 1/1/0/0/0 0/0 {REQUEST}",
    "haproxy with captures": f"10.0.0.1:5 [{CLOCK}.250] www shop/s1 0/0/1/2/3 301 5 - - ---- 1/1/0/0/0 0/0 "
    + "{10.1.2.3|HOST} {} "
    + REQUEST,
    "classic elb": ELB,
    "alb": f'https {ELB} arn:group "Root=1-2-3" "HOST" "-" 0 {TIME} "forward" "-" "-" "10.0.0.9:80" "301"',
    "cloudfront": "#Version: 1.0\n#Fields: " + " ".join(CLOUDFRONT) + "\n" + "\t".join(CLOUDFRONT.values()),
    "cloudfront json": CLOUDFRONT,
    "iis": "#Fields: date time cs-method cs-uri-stem cs-uri-query cs(User-Agent) sc-status\n"
    f"2026-01-01 00:00:0SECOND GET {PATH} {QUERY} {AGENT.replace(' ', '+')} 301",
    "caddy": {"level": "info", "ts": TIME, "logger": "http.log.access.log0", **CADDY},
    "caddy console": "2026/01/01 00:00:0SECOND.250\tINFO\thttp.log.access\thandled request\t"
    + json.dumps(CADDY),
    "envoy json": {
        "start_time": TIME,
        "method": "GET",
        "path": TARGET,
        "authority": "HOST",
        "user_agent": AGENT,
        "response_code": 301,
        "upstream_host": "10.0.0.9:80",
    },
    "nginx json": {
        "time_iso8601": "2026-01-01T01:00:0SECOND+01:00",
        "request_time": "0.020",
        "request_method": "GET",
        "uri": PATH,
        "args": QUERY,
        "status": "301",
        "host": "HOST",
        "http_user_agent": AGENT,
    },
    "traefik json": {
        "StartUTC": TIME,
        "RequestMethod": "GET",
        "RequestPath": TARGET,
        "RequestHost": "HOST",
        "DownstreamStatus": 301,
        "request_User-Agent": AGENT,
    },
    "google": GOOGLE,
    "application gateway": {
        "timeStamp": TIME,
        "properties": {
            **AZURE,
            "originalRequestUriWithArgs": TARGET,
            "requestUri": "/rewritten",
            "originalHost": "HOST",
            "host": "backend.test",
        },
    },
    "application gateway 1": {
        "time": TIME,
        "properties": {
            **AZURE,
            "requestUri": PATH,
            "requestQuery": QUERY + "&X-AzureApplicationGateway-CACHE-HIT=0&SERVER-ROUTED=10.0.0.9",
        },
    },
    "front door": {"time": TIME, "properties": {**AZURE, "requestUri": f"https://HOST:443{TARGET}"}},
    "cloudflare": CLOUDFLARE,
}


def line(layout, second=0, host="a.test"):
    text = layout if isinstance(layout, str) else json.dumps(layout)
    return text.replace("SECOND", str(second)).replace("HOST", host) + "\n"


def targets_of(log, *flags):
    return tomllib.loads(imported("log", log, *flags).out)["target"]


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_the_same_requests(name):
    sample = line(FORMATS[name], host="HOST")
    headers = [f"Referer: {REFERER}"] * (REFERER in sample) + [f"User-Agent: {AGENT}"] * ("Shop/2" in sample)

    def target(at, host=None):
        own = [f"Host: {host}"] * bool(host) + headers
        keys = {"name": host, "method": "GET", "url": TARGET, "header": own, "expect-status": "301,2xx,304"}
        return {"at": at, **{key: value for key, value in keys.items() if value}}

    assert targets_of(line(FORMATS[name], 2) + line(FORMATS[name])) == [target(0), target(2)]
    if "HOST" in sample:
        log = line(FORMATS[name]) + line(FORMATS[name], 1, "B.test") + line(FORMATS[name], 2, "c.test")
        assert targets_of(log) == [target(0, "a.test"), target(1, "b.test"), target(2, "c.test")]
        assert targets_of(log, "--host=b.test") == [target(0, "b.test")]


def test_records_may_be_in_an_array_or_take_several_lines():
    records = [json.loads(line(GOOGLE, second)) for second in (3, 0)]
    plain = targets_of("\n".join(map(json.dumps, records)))
    assert [each["at"] for each in plain] == [0, 3]
    for whole in (records, {"records": records}):
        assert targets_of(json.dumps(whole)) == targets_of(json.dumps(whole, indent=2)) == plain


def test_what_no_client_sent_is_left_out():
    others = [
        {**CLOUDFLARE, "ClientRequestSource": "edgeWorkerFetch"},
        {**GOOGLE, "jsonPayload": {"parentInsertId": "1"}},
        {"ts": TIME, "logger": "admin.api", "method": "POST", "uri": "/stop"},
        {"ts": TIME, "logger": "http.log.error", **CADDY},
        {**CLOUDFLARE, "EdgeResponseStatus": 101},
    ]
    for other in others:
        outcome = imported("log", line(other) + line(CLOUDFLARE))
        assert outcome.out.count("[[target]]") == 1 and "skipped 1 line" in outcome.err


@pytest.mark.parametrize("key", ["msg", "message", "event"])
def test_a_request_that_several_lines_name_is_sent_once(key):
    def outcome_of(*records):
        outcome = imported("log", "".join(map(line, records)))
        return outcome.out.count("[[target]]"), outcome.err

    started, done = {**PLAIN, key: "started"}, {**PLAIN, key: "done", "status": 200}
    count, notes = outcome_of(*({**each, "reqId": n} for n in range(5) for each in (started, started, done)))
    assert count == 5 and "skipped 10 that" in notes and "kept 0 as" in notes
    assert outcome_of(*[started, done] * 5)[0] == 5
    # Some loggers give a request its status only if it fails.
    assert outcome_of(*({**started, "reqId": n} for n in range(5)), {**done, "reqId": 2})[0] == 5
    count, notes = outcome_of(*[started] * 5, done)
    assert count == 5 and "skipped 1 that" in notes and "kept 4 as" in notes
    assert outcome_of({**started, "method": "DELETE"}, {**started, "host": "a.test"}, done)[0] == 3
    # A request whose client has left may lack a status.
    assert outcome_of(PLAIN, PLAIN, done)[0] == 3


def test_a_message_that_mentions_a_method_is_no_request():
    message = {"time": TIME, "level": "info", "msg": "retrying POST to billing"}
    assert len(targets_of(line(PLAIN) * 2 + line(message) * 3)) == 2


def test_parameters_that_may_not_be_the_querys_are_named():
    records = [
        {**PLAIN, "params": {}},
        {**PLAIN, "params": {"q": "x"}},
        {**PLAIN, "params": {"q": "x"}, "args": "q=x"},
    ]
    outcome = imported("log", "".join(map(line, records)))
    assert [each["url"] for each in tomllib.loads(outcome.out)["target"]] == ["/a", "/a", "/a?q=x"]
    assert "or the body's, in 1 line, first line 2" in outcome.err


def test_a_host_that_the_log_lacks_is_refused(write):
    log = write("f", line(CLOUDFLARE))
    assert "its hosts are a.test (1)" in refusal("import", "log", log, "--host=b.test")


@pytest.mark.parametrize(
    "log, message",
    [
        (line(f"{TIME} GET /a 200"), "f: no line of it is a request in a known log format"),
        (line({"when": TIME, "method": "GET", "path": "/a"}), "line 1 lacks a time"),
        (line({"time": TIME, "method": "GET", "where": "/a"}), "line 1 lacks a path"),
        (line({"time": TIME, "how": "GET", "path": "/a"}), "line 1 lacks a method"),
        (line(ENVOY.replace("DETAILS", "- a b c d")), "known log format"),
        (line(COMBINED.replace(f'"{REFERER}" ', "ua=")), "known log format"),
        (
            line(COMBINED.replace(REFERER, "10.1.2.3")),
            "f:1: this is nearly the common or the combined format",
        ),
        (line(COMBINED.replace(REFERER, "curl/8.0")), "not in its place"),
        (
            line(COMBINED + ' "HOST"') + line(COMBINED + ' "HOST"', 1, "b.test"),
            "f:2: a field that is not known",
        ),
        (line(COMBINED) + line(ELB), "f:2: this line is in the format of an AWS load balancer"),
        (line(COMBINED) * 300 + line(f"{TIME} GET /a 200") * 2, "f:301: from here on"),
        (line(f"{TIME} GET /a 200") + line(COMBINED), "f:1: 1 of the 2 lines"),
        ((line(f"{TIME} GET /a 200") + line(COMBINED) * 20) * 2, "f:1: 2 of the 42 lines"),
        (line(COMBINED.replace(AGENT, "a.test")) + line(COMBINED.replace(AGENT, "b.test")), "virtual hosts"),
        (line(PLAIN) + line({**PLAIN, "uri": "api/a"}) * 2, "lacks a path that starts with a slash"),
        (line(PLAIN) * 50 + line({**PLAIN, "method": "get", "uri": "a"}) * 2, "f:51: 2 of the 52 lines"),
        (line(PLAIN) * 50 + line({"time": TIME, "request": "/a"}) * 2, "this one lacks a method"),
        (line({**PLAIN, "query": {"a": {"b": 1}}}), "lacks a query of plain names and values"),
        (line({**PLAIN, "query": ["a=1", "b=2"]}), "lacks a query of plain names and values"),
    ],
    ids=range(19),
)
def test_a_log_that_would_be_half_read_is_refused(write, log, message):
    assert message in refusal("import", "log", write("f", log))


def test_a_damaged_line_and_an_unfinished_one_are_named():
    whole = line(COMBINED)
    assert len(targets_of(whole + whole[:52] + whole * 2)) == 2
    outcome = imported("log", whole * 2 + whole[30:] + whole + whole[:70])
    assert outcome.out.count("[[target]]") == 3
    assert "skipped 2 lines that are cut short or in no known format, first line 3" in outcome.err


@pytest.mark.parametrize(
    "keys, url",
    [
        ({"request": "/shop?x=1"}, "/shop?x=1"),
        ({"request": "GET /shop?x=1"}, "/shop?x=1"),
        ({"request": "/a", "uri": "/a?x=1"}, "/a?x=1"),
        ({"request": "id-1"}, "/a"),
        ({"method": "get"}, "/a"),
        ({"query": {"q": "x &y", "n": [1, 2]}}, "/a?q=x%20%26y&n=1&n=2"),
        ({"query": {}}, "/a"),
        ({"query": None}, "/a"),
        *(({key: "q=x"}, "/a?q=x") for key in ("query_params", "raw_query", "uri_query", "uri_args")),
        ({"req": {"url": "/1", "originalUrl": "/items/1?q=x"}}, "/items/1?q=x"),
        ({"original_url": "https://b.test/long"}, "/a"),
        ({"search": "?q=x"}, "/a?q=x"),
        ({"search": "tea"}, "/a"),
        ({"full_path": "/a?q=x"}, "/a?q=x"),
        ({"full_path": "/:name"}, "/a"),
        ({"uri": "/100% a#b", "args": "x=%31#"}, "/100%25%20a%23b?x=%31%23"),
        ({"uri": "/100%"}, "/100%25"),
        ({"request": "GET /a%#b HTTP/1.1"}, "/a%%23b"),
    ],
)
def test_the_target_is_the_one_that_the_client_sent(keys, url):
    assert targets_of(line({**PLAIN, **keys})) == [{"method": "GET", "url": url, "at": 0}]


@pytest.mark.parametrize("end", ["%", "%2", "%2x"])
def test_a_percent_sign_that_starts_no_escape_stays(end):
    record = {**CLOUDFRONT, "cs-uri-query": f"q=%252F{end}", "cs(User-Agent)": f"Shop%20100{end}"}
    [target] = targets_of(line(record))
    assert target["url"] == f"{PATH}?q=%2F{end}" and f"User-Agent: Shop 100{end}" in target["header"]


def test_a_layout_may_join_the_path_and_the_query():
    layout = "$time_iso8601 $request_method $uri$is_args$args $status"
    assert targets_of(line(f"{TIME} GET /a?x=1 200"), "--format", layout)[0]["url"] == "/a?x=1"


@pytest.mark.parametrize("name", ["combined", "common and a field", "envoy", "haproxy", "alb", "caddy"])
def test_lines_that_run_together_or_end_early_are_damaged(name):
    whole = line(FORMATS[name])
    for damaged in (whole[:-1] + whole, whole[: whole.index("GET") + 8] + "\n"):
        outcome = imported("log", whole * 3 + damaged)
        assert outcome.out.count("[[target]]") == 3 and "skipped 1 line that is cut short" in outcome.err


def test_what_clients_make_up_does_not_refuse_a_log():
    def named(*names):
        return "".join(line(f'{COMBINED} "{name}"') for name in names)

    outcome = imported("log", named(*["-"] * 200, "a.test", "b.test"))
    assert outcome.out.count("[[target]]") == 202 and "not known, in 2 lines, first line 201" in outcome.err
    assert len(targets_of(named("a.test", "A.test:443"))) == 2
    assert (
        len(targets_of(line(COMBINED) + line(COMBINED.replace("GET /", "GET ").replace("301", "400")) * 9))
        == 1
    )
    agents = [AGENT, "up.test", "down.test", r"\xff\xfe"]
    outcome = imported("log", "".join(line(COMBINED.replace(AGENT, each)) for each in agents))
    assert [each["header"][1:] for each in tomllib.loads(outcome.out)["target"]] == [
        *([f"User-Agent: {each}"] for each in agents[:3]),
        [],
    ]
    assert "not text in UTF-8, in 1 line, first line 4" in outcome.err


@pytest.mark.threaded
def test_a_log_may_be_packed_or_saved_in_another_way(tmp_path):
    halves = [
        "".join(line(COMBINED.replace("q=1", f"q={i}é"), second) for i in range(6000)) for second in (0, 1)
    ]
    text, path = "".join(halves), tmp_path / "f"
    plain = imported("log", text).out
    assert [each["url"] for each in tomllib.loads(plain)["target"]] == 2 * [
        TARGET.replace("q=1", f"q={i}%C3%A9") for i in range(6000)
    ]
    packed = gzip.compress(text.encode())
    for saved in (
        packed,
        b"".join(gzip.compress(half.encode()) for half in halves),
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        text.replace("\n", "\r").encode(),
        gzip.compress(text.encode("utf-16")),
    ):
        path.write_bytes(saved)
        assert execute(COWRK, "import", "log", path).out == plain
    for saved, message in (
        (packed[:-9], "cut short"),
        (packed[:-8] + bytes(8), "damaged"),
        (text.encode() + b"\xe9\n", "f:12001: this line is not valid UTF-8"),
        (text.encode() + b"\xf6\xbf\xb5\x9c\n", "f:12001: this line is not valid UTF-8"),
    ):
        path.write_bytes(saved)
        assert message in refusal("import", "log", path)


def visit(url):
    for host in ("a.test", "b.test"):
        load(
            "-c1",
            "-n1",
            f"-HHost: {host}",
            f'-HUser-Agent: {AGENT} "x"',
            f"-HReferer: {REFERER}",
            url + TARGET,
        )


def assert_has_both_visits(targets):
    assert [(each["method"], each["url"], each["header"]) for each in targets] == [
        ("GET", TARGET, [f"Host: {host}", f"Referer: {REFERER}", f'User-Agent: {AGENT} "x"'])
        for host in ("a.test", "b.test")
    ]


def test_nginx_with_a_layout_of_its_own(tmp_path, write):
    layout = '$time_iso8601|$host|$request_method|$request_uri|$status "$http_user_agent" "$http_referer"'
    with daemons.nginx(tmp_path, log_format=layout) as server:
        visit(server.url)
        log = "\n".join(server.log())
    assert "--format" in refusal("import", "log", write("f", log))
    assert_has_both_visits(targets_of(log, "--format", layout))
    assert "--format: it has no time" in refusal("import", "log", "f", "--format=$request")


@pytest.mark.parametrize("style", ["json", "console"])
def test_caddy(tmp_path, write, monkeypatch, style):
    for name in ("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    port, log = daemons.free_port(), tmp_path / "access.log"
    settings = "{\nadmin off\nauto_https off\nocsp_stapling off\nskip_install_trust\n}\n"
    site = (
        f"http://:{port} {{\nbind 127.0.0.1\nrespond ok\nlog {{\noutput file {log}\nformat {style}\n}}\n}}\n"
    )
    with daemons.daemon(port, "caddy", "run", "--config", write("Caddyfile", settings + site)):
        visit(f"http://127.0.0.1:{port}")
        wait_until(lambda: log.exists() and log.read_text().count("\n") == 2)
    assert_has_both_visits(targets_of(log.read_text()))
