"""udp:// as a run's URL."""

import json
import struct
import sys
import time
from pathlib import Path

import pytest
import udp_server
from daemons import daemon, free_port, installed
from programs import BIN, COWRK, PATIENT, execute, load, refusal
from udp_server import UdpServer

ONE = ("-t1", "-c1")
ECHO = f"{sys.executable} -S -B {udp_server.__file__} {{{{port}}}}"


def outcomes(run):
    return {name: count for name, count in run["outcomes"].items() if count > 0}


def test_a_dns_server_answers_queries(executor, write):
    def query(name):
        return write("query", struct.pack(">6H", 7, 0x100, 1, 0, 0, 0) + name + struct.pack(">B2H", 0, 16, 1))

    port = free_port()
    alone = ["--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts", "--bind-interfaces"]
    place = ["--listen-address=127.0.0.1", f"--port={port}", "--txt-record=shop.test,open all day"]
    with daemon(port, "dnsmasq", *alone, *place):
        flags = (
            executor,
            "-t2",
            "-c8",
            "--expect-body=open all day",
            "--check=errors=0",
            f"udp://localhost:{port}",
        )
        known = load("-n2000", "--body-file", query(b"\4shop\4test"), *flags)
        unknown = load("-n20", "--body-file", query(b"\4bank\4test"), *flags, code=3)
    assert known.is_clean(2000) and outcomes(known) == {"good": 2000} and known["bytes/written"] == 2000 * 27
    assert outcomes(unknown) == {"wrong": 20}


@pytest.mark.threaded
@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
def test_the_server_gets_the_requests_and_nothing_else(executor, host):
    with UdpServer(host=host) as server:
        run = load(executor, "-t2", "-c4", "-n200", "--message-size=100", server.url)
    assert run.is_clean(200) and run["bytes"] == {"read": 20_000, "written": 20_000}
    assert [len(body) for body in server.bodies] == [100] * 200 and len(set(server.ports)) <= 4


@pytest.mark.parametrize(("sent", "answered"), [(0, 65507), (65507, 0)])
def test_a_datagram_may_have_any_size(executor, sent, answered):
    with UdpServer(lambda _: [b"y" * answered]) as server:
        run = load(executor, *ONE, "-n3", "-T5", "--recv-buffer=1k", "-b", "x" * sent, server.url)
    assert run.is_clean(3) and run["bytes/read"] == 3 * answered and server.bodies == [b"x" * sent] * 3


@pytest.mark.parametrize("pace", [[], ["-R0.6"]], ids=["closed", "open"])
def test_a_lost_datagram_is_one_timeout_and_is_not_sent_again(executor, pace):
    with UdpServer(lambda request: [] if request.number == 2 else [request.body]) as server:
        run = load(executor, *ONE, *pace, "-n3", "-T1500ms", "-b{{seq}}", "--log-requests=log", server.url)
    assert server.bodies == [b"1", b"2", b"3"] and outcomes(run) == {"good": 2, "failed": 1}
    assert run["errors/causes"] == {"timeout": 1} and run["latency_us/max"] >= 1_500_000
    lines = [json.loads(line) for line in Path("log").read_text().splitlines()]
    assert [line["outcome"] for line in lines] == ["good", "failed", "good"]


def test_a_late_reply_is_not_taken_for_the_next(executor):
    def answer(request):
        return [] if request.number == 1 else [(b"late", server.requests[0].sender), b"own"]

    with UdpServer(answer) as server:
        run = load(executor, *ONE, "-n4", "-T1500ms", "--expect-body=own", server.url)
    assert outcomes(run) == {"good": 3, "failed": 1} and "udp" not in run.result


@pytest.mark.threaded
def test_no_connection_or_later_run_gets_a_port_that_was_given_up(executor):
    # Among so many ports that the kernel had chosen, some would all but surely be the same.
    with UdpServer(lambda _: []) as server:
        load(executor, "-t2", "-c20", "-n500", "-T10ms", "--repeat=3", "-bx", server.url, code=4)
    assert len(set(server.ports)) == len(server.ports) > 750


def test_ports_run_out_before_one_that_was_given_up_is_used_again():
    narrow = f"""{installed("ip")} link set lo up
        echo 40000 40009 >/proc/sys/net/ipv4/ip_local_port_range
        echo 40003-40004 >/proc/sys/net/ipv4/ip_local_reserved_ports
        exec "$@" """
    isolated = [installed("unshare"), "--net", "--map-root-user", "sh", "-c", narrow, "sh", COWRK]
    deaf = "import socket, time; s = socket.socket(type=2); s.bind(('127.0.0.1', 40000)); time.sleep(300)"
    flags = ("--server", f'{sys.executable} -c "{deaf}"', *ONE, "-d3", "-T10ms", "udp://127.0.0.1:40000")
    run = load(*flags, program=isolated, code=4)
    assert run["requests/sent"] == 7 and "ran out of local ports" in run.err


def test_a_surplus_that_is_waiting_is_not_the_next_reply(executor):
    def answer(request):
        yield b"own"
        time.sleep(0.02)
        yield b"surplus"

    with UdpServer(answer) as server:
        run = load(executor, *ONE, "-R1", "-n2", "--expect-body=own", server.url)
    assert outcomes(run) == {"good": 2} and run["udp/surplus_datagrams"] >= 1
    assert "--no-keepalive" in run.err


def test_a_surplus_after_the_end_fails_the_checks(executor):
    def answer(request):
        # The one datagram too many shows only after the last request has had its reply.
        yield b"own"
        if request.number == 20:
            time.sleep(0.05)
            yield b"surplus"

    with UdpServer(answer) as server:
        run = load(executor, *ONE, "-n20", "--check=p99<1m", server.url, code=3)
    assert run["udp/surplus_datagrams"] == 1 and "datagrams answered no request" in run.out + run.err


def test_replies_that_a_surplus_has_shifted_fail_the_checks(executor):
    def answer(request):
        # The first reply comes again when the second request is out, so each later one is a request behind.
        if request.number == 2:
            yield b"1"
        time.sleep(0.05)
        yield request.body

    with UdpServer(answer) as server:
        run = load(executor, *ONE, "-n6", "-b{{seq}}", "--check=p50<1m", server.url, code=3)
    assert run["udp/surplus_datagrams"] >= 1


def test_a_port_for_each_request_makes_a_surplus_harmless(executor):
    with UdpServer(lambda _: [b"own", b"surplus"]) as server:
        run = load(
            executor, *ONE, "-n50", "--no-keepalive", "--expect-body=own", "--check=p99<1m", server.url
        )
    assert outcomes(run) == {"good": 50} and len(set(server.ports)) == 50


def test_a_closed_port_is_refused_at_the_start():
    with UdpServer(host="127.0.0.2") as server:
        closed = f"127.0.0.1:{server.port}"
        assert f"{closed} Connection refused" in refusal(f"udp://{closed}")


@pytest.mark.parametrize(("pace", "most"), [([], 30), (["-R50"], 51)], ids=["closed", "open"])
def test_a_port_that_closes_gives_failures_and_no_busy_loop(executor, pace, most):
    def answer(request):
        # It then takes datagrams only from itself, and so refuses all others.
        server.socket.connect(server.socket.getsockname())
        return [b"bye"]

    with UdpServer(answer) as server:
        run = load(executor, *ONE, *pace, "-d1", server.url, code=None)
    failed = run["outcomes/failed"]
    assert 0 < failed < most and run["errors/causes"] == {"connection_refused": failed}
    assert run["outcomes/good"] == 1


def test_a_name_leads_to_the_addresses_that_listen(write):
    write("hosts", "::1 shop.test\n127.0.0.1 shop.test\n127.0.0.2 shop.test\n")
    named = [installed("unshare"), "--mount", "--map-root-user", "sh", "-c"]
    named += ['mount --bind hosts /etc/hosts && exec "$@"', "sh", COWRK]
    with UdpServer() as first, UdpServer(host="127.0.0.2", port=first.port) as second:
        flags = ("-t1", "-c2", "-n20", "--group-by=address", f"udp://shop.test:{first.port}")
        one = load(*flags, program=named)
        both = load("--all-addresses", *flags, program=named)
    assert one.is_clean(20) and len(one["groups"]) == 1
    assert both.is_clean(20) and len(both["groups"]) == 2 and "leaving out [::1]" in both.err
    assert len(first.requests) + len(second.requests) == 40


def test_local_addresses_and_new_ports_are_taken_in_turn():
    flags = ("-n6", "--bind=127.0.0.2,127.0.0.3", "--no-keepalive")
    with UdpServer() as server:
        assert load(*ONE, *flags, f"--connect-to=127.0.0.1:{server.port}", "udp://shop.test:9").is_clean(6)
    assert [request.sender[0][-1] for request in server.requests] == list("232323")
    assert len({request.sender for request in server.requests}) == 6


def test_a_test_file_has_placeholders_rows_and_expectations(write):
    write("rows.csv", "state\nok\nbad\n")
    padding = "x" * 30_000
    with UdpServer() as server:
        body = '{"n":{{seq}},"pad":"' + padding + '","state":"{{state}}"}'
        test = f"url = '{server.url}'\nbody = '{body}'\ndata = 'rows.csv'\nexpect-json = '/state=ok'\n"
        run = load(*ONE, "-n4", "--config", write("test.toml", test), "--details", "--html=r.html")
    sent = [json.loads(body) for body in server.bodies]
    assert sent == [{"n": n, "pad": padding, "state": ["bad", "ok"][n % 2]} for n in (1, 2, 3, 4)]
    assert outcomes(run) == {"good": 2, "wrong": 2} and "UDP datagram" in run.out


def test_the_warm_up_is_left_out_of_a_paced_run(executor):
    with UdpServer() as server:
        run = load(executor, "-R100", "--warmup=500ms", "-n50", server.url)
    assert run.is_clean(50) and len(server.requests) > 50


def test_debug_shows_one_exchange():
    with UdpServer(lambda _: [b"pong"]) as server:
        run = execute(COWRK, PATIENT, "--debug", "-bping", server.url)
    assert "> ping" in run.out and "< pong" in run.out and server.bodies == [b"ping"]


def test_a_server_that_cowrk_starts_is_waited_for_and_measured():
    run = load("--server", f"sleep 0.3; {ECHO}", *ONE, "-n20", "udp://127.0.0.1:{{port}}")
    assert run.is_clean(20) and run["server/cpu_per_request_us"] > 0
    with UdpServer() as server:
        assert "listens on" in refusal("--server", "true", server.url)


def test_versus_compares_two_udp_servers():
    flags = ("-t1", "-c2", "-d3m", "--round=50ms", "--max-regression=p50=10000%", "--start-timeout=60s")
    builds = ("--old", ECHO, "--new", ECHO)
    execute(COWRK, "versus", *builds, PATIENT, *flags, "--json=v.json", "udp://127.0.0.1:{{port}}")
    assert json.loads(Path("v.json").read_text())["versus"]["verdict"] == "pass"


def test_a_scenario_gets_no_stream_to_a_udp_url():
    with UdpServer() as server:
        run = execute(BIN / "test-flows", "-c1", "-n1", server.url, "raw", code=1)
        assert "use connect_udp" in run.err
        assert "--expect-body" in refusal("--expect-body=a", server.url, "raw", program=BIN / "test-flows")


def test_a_request_that_placeholders_make_too_large_ends_the_run(write):
    rows = write("rows.csv", "text\nshort\n" + "x" * 65508 + "\n")
    with UdpServer() as server:
        run = load(*ONE, "-d1h", "-b{{text}}", "--data", rows, server.url, code=1)
    assert "65508 bytes" in run.err and server.bodies == [b"short"]


@pytest.mark.parametrize(
    "flag",
    """--message-size=65508 --body-file=large --pipeline=2 --streams=2 --http2 --http3 --method=PUT
    --header=A:b --auth=a:b --form=a=b --follow-redirects --sse --grpc=a.B/C --ws-binary --expect-status=200
    --expect-header=A --insecure --verify --sni=a --proxy=127.0.0.1:1 --unix-socket=a --kernel-timestamps
    --server-timing --group-by=status --script=a.lua --targets=list --requests-per-connection=2""".split(),
)
def test_a_flag_that_cannot_work_is_refused_by_name(flag, write):
    write("large", "x" * 65508)
    write("a.lua", "")
    write("list", "GET /\n")
    with UdpServer() as server:
        assert flag.partition("=")[0] in refusal(flag, server.url)
    assert not server.requests


def test_what_else_cannot_work_is_refused(write):
    with UdpServer() as server:
        assert "only a host and a port" in refusal(server.url + "/path")
        assert "xdp, which has only TCP" in refusal("--executor=xdp", server.url)
        assert "--message-size" in refusal("-ba", "--message-size=1", server.url)
        for table in "target", "step":
            assert "http://" in refusal("--config", write("test.toml", f"[[{table}]]\nurl = '/'"), server.url)
    assert not server.requests
