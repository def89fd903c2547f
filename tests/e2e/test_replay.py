"""cowrk import log, and --replay."""

import hashlib
import json
from pathlib import Path

import daemons
import pytest
import tomllib
from programs import COWRK, execute, imported, load, refusal
from scripted import Scripted, reply


def test_what_is_no_log_is_refused(write):
    assert "no line of it is a request" in refusal("import", "log", write("f", "nothing"))


def test_a_replay_gives_nginx_the_same_requests_again(tmp_path):
    combined = '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent'
    combined += ' "$http_referer" "$http_user_agent"'
    with daemons.nginx(tmp_path, log_format=combined) as server:
        load("-c1", "-R20", "-n40", "--template", '-HUser-Agent: a "b" é\\', server.url + '/{{seq}}?q="%20')
        load("-n1", "-mHEAD", "-HReferer: /a", server.url + "/{{seq}}")
        execute(COWRK, "-c1", "-n1", "--message-size=9", server.url.replace("http", "tcp"), code=4)
        first = server.log()
    (tmp_path / "again").mkdir()
    with daemons.nginx(tmp_path / "again", log_format=combined) as server:
        outcome = imported("log", "\n".join(first), "--url", server.url)
        run = load("--config=test.toml", "--replay", "-c1")
        again = server.log()
    assert [line.partition("]")[2] for line in again] == [line.partition("]")[2] for line in first[:41]]
    assert "skipped 1 line that is no request for a path, first line 42" in outcome.err
    assert run["duration_s"] >= tomllib.loads(outcome.out)["target"][-1]["at"] > 1 and run["paced"]


def test_a_logs_second_is_spread_and_strangers_are_left_out():
    lines = [
        (1, "GET /c"),
        (0, "GET /a"),
        (0, "GET http://127.0.0.2/"),
        (0, "GET /b"),
        (0, "OPTIONS *"),
        (3, 'GET /\\"\\x7f'),
    ]
    log = "".join(
        f'::1 - ann [31/Dec/2029:23:59:0{s} -0100] "{request} HTTP/1.0" 200 -\r\n' for s, request in lines
    )
    outcome = imported("log", log)
    assert [(t["url"], t["at"]) for t in tomllib.loads(outcome.out)["target"]] == [
        ("/a", 0),
        ("/b", 0.5),
        ("/c", 1),
        ('/"%7F', 3),
    ]
    assert "skipped 2 lines" in outcome.err and "test.toml:3: a path needs" in refusal("--config=test.toml")


def test_replay_refuses_what_would_change_it(hello, write):
    timed = ["--replay", "--targets", write("t.csv", "at,url\n0,/a\n"), hello]
    for flag in ("-R5", "--warmup=1", "--pipeline=2", "--order=random"):
        assert "cannot be used with" in refusal(flag, *timed)
    assert "t:1: for --replay" in refusal("--replay", "--targets", write("t", "/a"), hello)


def logged(path, referer="-", agent="-", host="", method="GET", status=200):
    start = f"{host}::1 - - [01/Jan/2030:00:00:00 +0000]"
    return f'{start} "{method} {path} HTTP/1.1" {status} 1 "{referer}" "{agent}"\n'


def test_each_request_keeps_its_own_path_and_headers():
    visits = [
        ("/a", "/r1", "one", "a.test:443 "),
        ("/b?{{seq}}", "/{{uuid}}", "two", "a.test:443 "),
        ("/c", "-", "one", "b.test:443 "),
        ("/d", "/r2", "-", "a.test:443 ", "POST"),
        ("/e", "/r3", "three", "a.test:443 "),
    ]
    imported("log", "".join(logged(*each) for each in visits))

    def sent(*flags):
        with Scripted() as server:
            run = load("--config=test.toml", "--replay=100", "-c1", *flags, server.url)
        assert {name: each["requests"]["sent"] for name, each in run["targets"].items()} == {
            "a.test": 4,
            "b.test": 1,
        }
        names = ("host", "referer", "user-agent")
        return [
            (
                each.method,
                each.target,
                *(value for name in names for key, value in each.fields if key == name),
            )
            for each in server.requests
        ]

    assert sent() == [
        ("GET", "/a", "a.test", "/r1", "one"),
        ("GET", "/b?{{seq}}", "a.test", "/{{uuid}}", "two"),
        ("GET", "/c", "b.test", "one"),
        ("POST", "/d", "a.test", "/r2"),
        ("GET", "/e", "a.test", "/r3", "three"),
    ]
    assert [each[2:] for each in sent("-Huser-agent: mine", "-HHost: c.test")[2:]] == [
        ("c.test", "mine"),
        ("c.test", "/r2", "mine"),
        ("c.test", "/r3", "mine"),
    ]


def test_targets_are_replayed_by_their_times_however_they_are_written(write):
    text = """header = ["Referer: /usual"]
[[target]]
url = "/4"
at = 0.04
[[target]] # A comment.
at = 0.02
header = [
  'Referer: /"own"',
]
url = '/2'
[[target]]
path = "/\\u0031"
at = "10ms"
[[target]]
url = "/3"
at = 3e-2
[[target]]
url = "/5"
at = 0.05
body = '''
[[target]]
url = "/6"
'''
"""
    listing = text[text.index("[[target]]") :].strip().encode()
    digest = hashlib.pbkdf2_hmac("sha256", b"cowrk result", hashlib.sha256(listing).digest(), 10000, 3).hex()
    for line_end in ("\n", "\r\n", "\r"):
        with Scripted() as server:
            run = load(
                "--config", write("t", text.replace("\n", line_end).encode()), "--replay", "-c1", server.url
            )
        assert server.targets == ["/1", "/2", "/3", "/4", "/5"]
        assert [each.field("referer") for each in server.requests[:3]] == ["/usual", '/"own"', "/usual"]
        assert run["settings"]["config-targets"] == f"***~{digest} (5 targets)"


@pytest.mark.threaded
@pytest.mark.parametrize(
    "mistake, message",
    [
        ('url = "/a"\nurl = "/b"', "t:15003: Error while parsing"),
        ('url = "/a"\nmethod = "a b"', "t:15003: method: 'a b' is not a method"),
        ('url = ["/a"]', "t:15002: url: it takes one value"),
        ('url = "/a"\nmethod = ""', "t:15003: method: "),
        ('url = "/a"\nat = 999999999', "t:15003: at: '999999999' is longer than a year"),
        ("at = 1", "t:15001: a target needs one url"),
        ('url = "/a"\nat = 1\nweight = 2', "t:15001: for --replay"),
    ],
)
def test_a_mistake_far_into_a_test_file_is_named_with_its_line(hello, write, mistake, message):
    good = '[[target]]\nurl = "/a"\nat = 0\n' * 5000
    assert message in refusal(
        "--config", write("t", f"{good}[[target]]\n{mistake}\n{good}"), "--replay", hello
    )


def test_a_secret_from_any_line_of_a_log_is_masked():
    lines = [logged(f"/{i}", f"/from/{i}") for i in range(2000)]
    lines[1] = logged("/b", "/reset/EARLY-1234")
    outcome = imported("log", "".join(lines) + logged("/c?token=INPATH-1234", "/d?sig=INREFERER-1234"))
    assert "the URL holds a credential in 1 request" in outcome.err
    assert "the header Referer holds a credential in 1 request" in outcome.err
    with Scripted([reply(b"said /reset/EARLY-1234 INPATH-1234 INREFERER-1234", 500)]) as server:
        run = load("--config=test.toml", "--replay", "-n1", server.url, code=None)
    assert "said *** *** ***" in json.dumps(run.result)


@pytest.mark.release_only
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_a_large_log_takes_little_memory(hello, write, line_end):
    def peak_bytes(*arguments, **options):
        return 1024 * int(execute("/usr/bin/time", "-f%M", COWRK, *arguments, **options).err.split()[-1])

    def peaks(count):
        lines = (
            logged(f"/items/{i:050}", f"https://shop.test/{i // 2:050}", f"{i % 999:0120}x")
            for i in range(count)
        )
        with open("test.toml", "w") as test:
            importing = peak_bytes("import", "log", write("f", "".join(lines)), stdout=test)
        Path("test.toml").write_bytes(Path("test.toml").read_bytes().replace(b"\n", line_end))
        return importing, peak_bytes("--config=test.toml", "--replay=10", "-n200", hello)

    for few, many in zip(peaks(1000), peaks(200_000), strict=True):
        assert (many - few) / 200_000 < 250
