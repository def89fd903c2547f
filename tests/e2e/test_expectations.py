"""Expectations, failure samples, --debug and --abort-if."""

import gzip
import json
import zlib
from pathlib import Path

import brotli
import daemons
import pytest
import zstandard
from programs import COWRK, execute, load, refusal
from scripted import HANG_UP, RESET, SILENCE, Scripted, reply

EXPECTED = [
    "--expect-status=200",
    "--expect-header=Content-Type: application/json",
    "--expect-body=open for business",
    "--expect-json=/state=ok",
]
CAUSES = {
    "crash": "status_500",
    "login": "status_302",
    "state": "wrong_json",
    "header": "wrong_header",
    "text": "wrong_body",
}
ITEMS = 'n = 0 function request() n = n + 1 return wrk.format(nil, "/item/" .. n) end'
FLOW = """#include <cowrk/cowrk.hpp>
cowrk::task<> visit(cowrk::user& u) {
  auto request = cowrk::http::get("/item/" + std::to_string(u.id() * 1000 + u.iteration()));
  if (!u.args().empty()) request.follow_redirects();
  const auto reply = co_await u.send(u.step("item"), request);
  u.check("decoded", reply.status() != 200 || reply.json("/state").has_value());
}
COWRK_SCENARIO(visit);"""


def agrees_with_log(run, faults):
    assert run["requests/responses"] == faults.total() and run.socket_errors == 0
    assert run["errors/causes"] == {cause: faults[fault] for fault, cause in CAUSES.items()}
    assert run["errors/status"] == faults["crash"] > 0
    assert run["errors/status"] + run["errors/expectation"] == faults.total() - faults["none"]
    assert {sample["cause"] for sample in run["failures"]} == set(CAUSES.values())
    return True


@pytest.mark.parametrize("way", ["template", "pipeline", "targets", "lua", "lua response"])
def test_counts_equal_the_servers_log(executor, way, tmp_path, write):
    with daemons.shop(tmp_path) as shop:
        numbered = ["--template", shop.url + "/item/{{seq}}"]
        how = {
            "template": numbered,
            # gunicorn's threads overlook a pipelined request that they have read already.
            "pipeline": ["--pipeline=4", "--template"],
            "targets": ["--targets", write("t", "".join(f"/item/{n}\n" for n in range(200))), shop.url],
            "lua": ["-s", write("a.lua", ITEMS), shop.url],
            "lua response": ["-s", write("b.lua", ITEMS + " function response() end"), shop.url],
        }[way]
        with daemons.nginx(
            tmp_path, settings=f"location /item/ {{ proxy_pass {shop.url}; proxy_http_version 1.1; }}"
        ) as front:
            how += [front.url + "/item/{{seq}}"] if way == "pipeline" else []
            run = load(executor, "-c4", "-n200", *EXPECTED, *how)
        assert agrees_with_log(run, shop.faults())
    assert (
        f"Unexpected responses: {run['errors/expectation']}\n" in run.out and "Socket errors" not in run.out
    )


def test_over_http2(executor, maybe_tls, tmp_path):
    with daemons.shop(tmp_path) as shop:
        proxying = f"location /item/ {{ proxy_pass {shop.url}; proxy_http_version 1.1; }}"
        with daemons.nginx(tmp_path, maybe_tls, "http2", proxying) as front:
            streams = ["--http2", "--streams=8", "-c2", "-n200"]
            run = load(executor, *streams, *EXPECTED, "--template", front.url + "/item/{{seq}}")
        assert agrees_with_log(run, shop.faults())


@pytest.mark.release_only
def test_with_a_scenario(tmp_path, write):
    flow = ["-c2", "-n200", "-s", write("flow.cpp", FLOW), *EXPECTED, "--check=checks>50%,errors<50%"]
    with daemons.shop(tmp_path) as shop:
        run = load(*flow, shop.url)
        assert agrees_with_log(run, shop.faults())
    assert run["scenario_checks/decoded"] == {"passed": 200, "failed": 0}
    assert run["steps/item/errors"] == run["errors"] and run["failures"][0]["step"] == "item"
    with daemons.shop(tmp_path) as shop:
        run = load(*flow, shop.url, "follow")
    assert run["status/302"] > 0 and "status_302" not in run["errors/causes"]


def test_across_shards(tmp_path):
    with daemons.shop(tmp_path) as shop:
        for part in (1, 2):
            flags = [
                f"--shard={part}/2",
                f"--json={part}.json",
                "-T60",
                "-c4",
                "-n200",
                "--template",
                *EXPECTED,
            ]
            execute(COWRK, *flags, shop.url + "/item/{{seq}}")
        run = execute(COWRK, "merge", "1.json", "2.json", "--json=-", "--check=errors=50,3xx=10")
        run.result = json.loads(run.out)
        assert agrees_with_log(run, shop.faults())


def test_an_expected_status_is_no_error():
    with Scripted([reply(status=404)]) as server:
        run = load("-n5", "--expect-status=200", "--expect-status=4xx", "--check=errors=0,404=5", server.url)
    assert "Non-2xx" not in run.out and "failures" not in run.result and run.err == ""


def raw_deflate(plain):
    return zlib.compress(plain)[2:-4]


@pytest.mark.parametrize(
    ("coding", "pack"),
    [
        ("gzip", lambda plain: gzip.compress(plain[:9]) + gzip.compress(plain[9:])),
        ("deflate", raw_deflate),
        ("BR", brotli.compress),
        ("zstd", zstandard.compress),
        ("gzip, br", lambda plain: brotli.compress(gzip.compress(plain))),
    ],
)
def test_codings_byte_by_byte_and_cut_short(coding, pack):
    packed = pack(b'{"pad":"' + b"x" * 100_000 + b'","state":"ok"}')
    flags = ["-c1", "-n2", "--recv-buffer=1", "--expect-json=/state=ok", "--expect-body=state"]
    with Scripted([reply(packed, 200, f"Content-Encoding: {coding}")]) as server:
        load(*flags, "--check=errors=0", server.url)
    with Scripted([reply(packed[:-1], 200, f"Content-Encoding: {coding}")]) as server:
        run = load(*flags, server.url)
    assert run.is_clean(2) and [cause[:10] for cause in run["errors/causes"]] == ["malformed_"]


def test_bodies_that_cannot_be_judged_do_not_pass():
    bomb = gzip.compress(b"ok" + bytes(70 << 20), 1)
    for body, coding, cause in [
        (b"ok", "lzma", "unknown_content_encoding"),
        (bomb, "gzip", "body_too_large"),
    ]:
        with Scripted([reply(body, 200, f"Content-Encoding: {coding}")]) as server:
            run = load("-c1", "-n1", "--expect-body=ok", server.url)
        assert run.is_clean(1) and run["errors/causes"] == {cause: 1}


def test_bad_flags_are_refused(hello):
    for flags, words in {
        "--expect-status=ok": "200,404,3xx",
        "--expect-header=a b": "not a header name",
        "--expect-body=": "any body would pass",
        "--expect-json=state=ok": "/state=ok",
        "--abort-if=connect.p99>1s": "use --check",
        "--progress=1ms": "at least 100ms",
        "--prometheus=port": "--prometheus",
    }.items():
        assert words in refusal(flags, hello)
    assert "http://" in refusal("--expect-body=a", hello.replace("http", "tcp"))
    assert "-d" in refusal("--drain=1s", "-n5", hello)


def test_samples_are_distinct_masked_and_harmless():
    def answer(request):
        words = ["database down", "out of memory"][request.number % 2]
        token = request.field("authorization")[7:]
        body = f'{words} \x1b[2J\u009b2J, request {request.number}, for {token}, "token":"SECRET2"'
        return [reply(body.encode(), 500, "Set-Cookie: id=SECRET3")]

    files = ["--html=a.html", "--junit=a.xml", "--markdown=a.md", "--log-requests=a.log"]
    with Scripted(answer) as server:
        secrets = ["-HAuthorization: Bearer SECRET1", "-bpassword=SECRET4", server.url + "/?api_key=SECRET5"]
        run = load("-c1", "-n50", "--details", *files, *secrets)
    assert [sample["body"][:13] for sample in run["failures"]] == ["out of memory", "database down"]
    assert (
        run["failures"][0]["request"].startswith("POST /?api_key=*** HTTP/1.1")
        and run["failures"][0]["status"] == 500
    )
    assert run.out.count("Failure: status_500") == 2 and run.err.count("< HTTP/1.1 500") == 1
    for text in [
        run.out,
        run.err,
        json.dumps(run.result),
        *(path.read_text() for path in Path().glob("a.*")),
    ]:
        assert "SECRET" not in text and "\x1b" not in text and "\u009b" not in text


def test_failures_without_a_response_have_samples():
    answers = [[RESET], [b"SSH-2.0-server\r\n", HANG_UP], [SILENCE], [reply()]]
    with Scripted(lambda request: answers[request.number - 1]) as server:
        run = load("-c1", "-n4", "-mPOST", "-T1", "--abort-on-timeout", server.url + "/here")
    assert [(s["cause"], s["body"]) for s in run["failures"]] == [
        ("connection_reset", ""),
        ("not_http", "SSH-2.0-server\r\n"),
        ("timeout", ""),
    ]
    assert all(sample["request"].startswith("POST /here") for sample in run["failures"])


def test_a_few_failures_print_nothing_unasked():
    with Scripted(lambda request: [reply(status=500 if request.number % 2 else 200)]) as server:
        run = load("-c1", "-n10", server.url)
    assert "HTTP/1.1" not in run.out + run.err and len(run["failures"]) == 1


def test_debug_prints_one_exchange(write):
    with Scripted([reply(gzip.compress(b"plain words"), 200, "Content-Encoding: gzip")]) as server:
        for how in (
            [],
            ["--pipeline=5", "-R5"],
            ["--targets", write("t", "/item/1\n/2")],
            ["-s", write("a.lua", ITEMS)],
        ):
            run = load("--debug", "--expect-body=other", *how, server.url)
            assert run.is_clean(1) and run.out.count("> GET /") == run.out.count("< plain words\n") == 1
            assert "! wrong_body: expected the text other" in run.out
    assert len(server.requests) == 4


def test_debug_over_other_protocols(tmp_path):
    with daemons.nginx(tmp_path, listen="http2") as server:
        assert "< HTTP/2 200\n" in load("--debug", "--http2", server.url).out
    with daemons.serve("echo") as server:
        sent, echoed = (line for line in load("--debug", server.url).out.splitlines() if line[0] in "<>")
    assert sent[2:] == echoed[2:]


def test_abort_if_ends_a_hopeless_run():
    with daemons.serve("hello", "--status=503") as server:
        run = load(
            "-d10m", "-R100", "--abort-if=errors>20%", "--check=p50<1m", "--junit=a.xml", server.url, code=3
        )
        assert run["duration_s"] < 60 and "FAIL abort-if errors>20% (100" in run.out and "PASS p50" in run.out
        assert "<failure" in Path("a.xml").read_text()
        Path("r.json").write_text(json.dumps(run.result))
        assert "FAIL abort-if" in execute(COWRK, "merge", "r.json", code=3).out

        run = load("-d10m", "--sweep=rate=50,100", "--abort-if=5xx>1", server.url, code=3)
        assert len(run["runs"]) == 2 and run.out.count("ended 1 of 1 runs") == 2


def test_abort_if_leaves_a_healthy_run_alone(hello):
    run = load("-d2.5", "-R100", "--abort-if=errors>20%,p50>1m", hello)
    assert not run["interrupted"] and run["checks"] == []


def test_the_drain_leaves_nothing_unfinished(executor):
    with Scripted([0.4, reply()]) as server:
        run = load(executor, "-c3", "-d1", "--drain=1m", "--check=unfinished=0", server.url)
    assert run.is_clean(len(server.requests))


def test_abort_if_on_a_misnamed_step_fails(hello, write):
    run = load("-n2", "--targets", write("t", "/a"), "--abort-if=typo.errors>1", hello, code=3)
    assert "no step is named 'typo'" in run.out


def test_no_rate_passes_when_every_response_is_wrong(hello):
    load("-R2", "-d1", "--find-rate", "--expect-body=absent", "--check=p99<1m", hello, code=3)
