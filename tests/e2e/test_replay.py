"""cowrk import log, and --replay."""

import daemons
import pytest
import tomllib
from programs import COWRK, execute, imported, load, refusal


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


@pytest.mark.release_only
def test_a_large_log(hello):
    log = "".join(
        f'::1 - - [01/Jan/2030:00:00:{i // 5000:02} +0000] "GET /{i} HTTP/1.1" 200 1\n'
        for i in range(200_000)
    )
    imported("log", log)
    assert load("--config=test.toml", "--replay=1000", "-n2000", hello).is_clean(2000)
