"""HTTP/3 against caddy and ngtcp2's server, and against aioquic for what those never do."""

import hashlib
import os
import random
import socket
from collections import Counter

import pytest
from daemons import nginx
from namespaces import SERVER, network
from programs import BIN, COWRK, execute, load, refusal
from quic_servers import caddy, ngtcp2, relay
from scripted import Scripted
from stream_peers import peer

H3 = "--http3"


@pytest.fixture
def aioquic(certificates):
    with peer("http3.py", "http", certificates=certificates) as server:
        yield server


def numbered_load(server, executor, **options):
    flags = ["-t2", "-c10", "--streams=32", "-n20000", "--template", "--details"]
    run = load(executor, H3, *flags, server.url + "/{{seq}}", **options)
    assert run.is_clean(20_000) and run["status"] == {"200": 20_000}
    seen = Counter((entry["request"]["proto"], entry["request"]["uri"]) for entry in server.log())
    assert seen == Counter(("HTTP/3.0", f"/{number}") for number in range(1, 20_001))
    return run


@pytest.mark.threaded
def test_requests_match_the_access_log(certificates, executor):
    with caddy(certificates) as server:
        run = numbered_load(server, executor)
    assert run["tls_handshake_us/count"] == 10 and run["quic/smoothed_rtt_us/count"] >= 10
    assert "QUIC" in run.out


def test_requests_match_the_access_log_across_a_lossy_link(certificates, executor):
    with network() as net, caddy(certificates, SERVER, net.inside("server")) as server:
        net.lose(2)
        assert numbered_load(server, executor, program=net.cowrk)["quic/lost_packets"] > 0


def test_each_lost_packet_is_counted_once(certificates, aioquic):
    lost = {*range(100, 200, 10), 201, 202}
    with ngtcp2(certificates) as url, caddy(certificates) as server:
        for target in (url, server.url, aioquic.url):
            with relay(target, lost.__contains__) as lossy:
                run = load(H3, "-c1", "-n400", lossy)
            assert run.is_clean(400) and run["quic/lost_packets"] == len(lost), target


def test_a_narrow_link_loses_no_packets(certificates, executor):
    with network() as net, caddy(certificates, SERVER, net.inside("server")) as server:
        net.ip("client", "link set eth0 mtu 1340")
        net.ip("router", "link set client mtu 1340")
        run = load(executor, H3, "-c1", "-n200", "-R200", server.url, program=net.cowrk)
    assert run.is_clean(200) and run["quic/lost_packets"] == 0


def test_the_servers_stream_limit_and_trailers(certificates, executor):
    with ngtcp2(certificates, "--max-streams-bidi=3", "--send-trailers") as url:
        run = load(executor, H3, "-c2", "--streams=20", "-n500", "--expect-body=hello", url)
    assert run.is_clean(500) and run["status"] == {"200": 500} and run["requests/resent"] == 0


@pytest.mark.parametrize("loss", [0, 0.02])
def test_large_bodies_in_both_directions(certificates, write, executor, loss):
    # Three of them are more than the window of the connection, and one is more than that of a stream.
    size = 22_000_000 if loss == 0 else 2_000_000
    body = write("large", bytes(size - 3) + b"end")
    with ngtcp2(certificates, f"--rx-loss={loss}", f"--tx-loss={loss}") as url:
        flags = ["-c1", "--streams=3", "-n3", "--body-file", body, "--expect-body=end"]
        run = load(executor, H3, *flags, url + "/large")
    assert run.is_clean(3) and run["errors/causes"] == {}
    assert run["bytes/read"] > 3 * size and run["bytes/written"] > 3 * size
    assert loss == 0 or run["quic/lost_packets"] > 10


def test_an_upload_arrives_whole(certificates, write, executor):
    body = random.Random(1).randbytes(9_000_000)
    with Scripted() as origin:
        routes = f"handle /up {{\n reverse_proxy 127.0.0.1:{origin.port}\n }}"
        with caddy(certificates, routes=routes) as server:
            assert load(
                executor, H3, "-c1", "-n2", "--body-file", write("up", body), server.url + "/up"
            ).is_clean(2)
    assert [hashlib.sha256(each.body).digest() for each in origin.requests] == [
        hashlib.sha256(body).digest()
    ] * 2


def test_an_answer_before_the_whole_upload(certificates, write, executor):
    with ngtcp2(certificates, "--early-response") as url:
        assert load(executor, H3, "-c1", "-n5", "--body-file", write("up", bytes(5_000_000)), url).is_clean(5)


def test_lua_targets_and_a_rate(certificates, write, executor):
    script = """
        local fields = {Connection = "keep-alive", Tag = "t"}
        function request() return wrk.format("POST", "/lua", fields, "abc") end
        function response(status, _, body) assert(status == 200 and body == "ok") end"""
    with caddy(certificates) as server:
        common = [executor, H3, "-c1", "-n2", "-R100"]
        assert load(*common, "-s", write("s.lua", script), server.url).is_clean(2)
        targets = write("targets", f"GET {server.url}/listed\n")
        assert load(*common, "--targets", targets, server.url).is_clean(2)
        seen = [
            (r["method"], r["uri"], r["headers"].get("Tag")) for r in (e["request"] for e in server.log())
        ]
    assert seen == [("POST", "/lua", ["t"])] * 2 + [("GET", "/listed", None)] * 2


def test_a_scenario(certificates, executor):
    with caddy(certificates) as server:
        run = load(executor, H3, "-c1", "--streams=4", "-n12", server.url, program=[BIN / "example-shopper"])
        assert run.is_clean(12) and [entry["request"]["uri"] for entry in server.log()].count("/login") == 4


def test_events(aioquic, executor):
    run = load(executor, H3, "--sse", "-c2", "--streams=2", "-n8", aioquic.url + "/events")
    assert run.is_clean(8) and (run["events/count"], run["event_gap_us/count"]) == (24, 16)


def test_a_sweep_compares_the_versions(certificates):
    with caddy(certificates) as server:
        run = load("-c2", "--streams=4", "-n100", "--sweep=http-version=1.1,2,3", server.url)
        versions = Counter(entry["request"]["proto"] for entry in server.log())
    assert versions == {"HTTP/1.1": 100, "HTTP/2.0": 100, "HTTP/3.0": 100}
    assert ["quic" in each for each in run["runs"]] == [False, False, True]


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        (["--cacert={}/ca.crt", "--sni=shop.test"], "hostname mismatch"),
        (["--cacert={}/ca.crt"], "ip address mismatch"),
        (["--cacert={}/client.crt", "--sni=localhost"], "unable to get local issuer certificate"),
    ],
)
def test_verification(certificates, flags, problem):
    with ngtcp2(certificates) as url:
        assert load(H3, "-c1", "-n1", f"--cacert={certificates}/ca.crt", "--sni=localhost", url).is_clean(1)
        assert problem in refusal(H3, "-c1", *(flag.format(certificates) for flag in flags), url)


def test_a_clients_certificate_does_not_pass_for_a_servers(certificates):
    with ngtcp2(certificates, identity="client") as url:
        message = refusal(H3, "-c1", f"--cacert={certificates}/ca.crt", "--sni=localhost", url)
    assert "unsuitable certificate purpose" in message


@pytest.mark.parametrize(("variable", "value"), [("SSL_CERT_FILE", "ca/ca.crt"), ("SSL_CERT_DIR", "none:ca")])
def test_the_environment_names_whom_to_trust(certificates, write, variable, value):
    write("ca/ca.crt", (certificates / "ca.crt").read_text())
    with ngtcp2(certificates) as url:
        flags = [H3, "-c1", "-n1", "--verify", "--sni=localhost", url]
        assert load(*flags, env=os.environ | {variable: value}).is_clean(1)


def test_the_name_and_the_client_certificate_reach_the_server(certificates):
    demand = f"client_auth {{\n mode require_and_verify\n trusted_ca_cert_file {certificates}/ca.crt\n }}"
    identity = ["--cert", certificates / "client.crt", "--key", certificates / "client.key"]
    with caddy(certificates, tls=demand) as server:
        flags = [H3, "-c1", "-n1", "-HHost: localhost", server.url]
        assert load(*flags, "--sni=localhost", *identity).is_clean(1)
        assert load(*flags, "--sni=localhost", code=4)["requests/responses"] == 0
        # Caddy refuses a Host that is not the name from the handshake.
        assert load(*flags, "--sni=shop.test", *identity)["status"] == {"421": 1}


def test_only_the_chosen_suite_is_offered(certificates):
    only = "--ciphers=NORMAL:-VERS-ALL:+VERS-TLS1.3:-CIPHER-ALL:+CHACHA20-POLY1305"
    with ngtcp2(certificates, only) as url:
        assert load(H3, "-c1", "-n1", "--ciphers=TLS_CHACHA20_POLY1305_SHA256", url).is_clean(1)
        refused = load(H3, "-c1", "-d1", "--ciphers=TLS_AES_128_GCM_SHA256", url, code=4)
    assert list(refused["errors/causes"]) == ["tls_alert_handshake_failure"]


@pytest.mark.parametrize(
    ("flags", "resumed", "early"), [([], 4, 0), (["--no-tls-resume"], 0, 0), (["--zero-rtt"], 4, 4)]
)
def test_resumption_and_early_data(certificates, executor, flags, resumed, early):
    with ngtcp2(certificates) as url:
        run = load(executor, H3, "-c1", "-n50", "--requests-per-connection=10", *flags, url)
    assert run.is_clean(50) and run["tls_handshake_us/count"] == 5
    assert (run["tls/resumed_handshakes"], run["quic/zero_rtt_accepted"]) == (resumed, early)


def test_rejected_early_data_is_sent_again_on_the_same_connection(aioquic, executor):
    run = load(executor, H3, "--zero-rtt", "-c1", "-n10", "--requests-per-connection=1", aioquic.url)
    assert run.is_clean(10) and aioquic.counts()["seen"] == run["tls_handshake_us/count"] == 10
    assert run["quic/zero_rtt_rejected"] == 9


def test_early_data_does_not_hide_that_the_server_has_gone(aioquic, executor):
    run = load(executor, H3, "--zero-rtt", "-c1", "-d3", "-T1", aioquic.url + "/exit-at-third", code=None)
    assert run["requests/responses"] == 2 and run["requests/failed"] <= 2 and run["errors/connect"] > 0


def test_retry_packets(certificates, executor):
    with ngtcp2(certificates, "--validate-addr") as url:
        run = load(executor, H3, "-c3", "-n30", url)
    assert run.is_clean(30) and run["quic/retries"] == run["tls_handshake_us/count"] == 3


def test_an_idle_connection_is_replaced_without_an_error(certificates, executor):
    with ngtcp2(certificates, "--timeout=1s") as url:
        run = load(executor, H3, "-c1", "-n2", "-R0.4", url)
    assert run.is_clean(2) and run["quic/idle_timeouts"] >= 1 and run["tls_handshake_us/count"] >= 2


def test_goaway_loses_and_repeats_no_request(aioquic, executor):
    run = load(executor, H3, "-c2", "--streams=8", "-n60", aioquic.url + "/goaway")
    assert run.is_clean(60) and aioquic.counts()["answered"] == 60 and run["quic/goaways"] >= 11


def test_a_rejected_request_is_sent_again(aioquic, executor):
    run = load(executor, H3, "-c1", "-n90", aioquic.url + "/reject-some")
    assert run.is_clean(90) and run["requests/resent"] == aioquic.counts()["seen"] - 90 == 9


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("/reset", "h3_reset_stream_internal_error"),
        ("/reject", "h3_reset_stream_request_rejected"),
        ("/close", "h3_connection_close_excessive_load"),
        ("/nothing", "h3_frame_unexpected"),
        ("/short", "h3_malformed_http_messaging"),
    ],
)
def test_errors_are_counted_by_their_code(aioquic, executor, path, cause):
    run = load(executor, H3, "-c1", "-n3", aioquic.url + path, code=4)
    assert run["errors/causes"] == {cause: 3} and run["requests/failed"] == 3


def test_only_the_malformed_response_gets_the_blame(aioquic, executor):
    run = load(executor, H3, "-c1", "--streams=4", "-n4", aioquic.url + "/fourth-is-short", code=4)
    assert run["errors/causes"] == {"h3_malformed_http_messaging": 1, "h3_error_on_another_stream": 3}


def test_each_stream_times_out_on_its_own(aioquic, executor):
    flags = ["-c1", "--streams=2", "-n6", "-T2", "--abort-on-timeout"]
    run = load(executor, H3, *flags, aioquic.url + "/first-hangs")
    assert (run["requests/responses"], run["errors/causes"]) == (5, {"timeout": 1})


def test_there_is_no_fallback(tmp_path, certificates, executor):
    with nginx(tmp_path, certificates, "http2") as server:
        assert "UDP" in refusal(executor, H3, server.url)
        assert server.log() == []


def test_a_silent_port_is_refused(executor):
    with socket.socket(type=socket.SOCK_DGRAM) as silent:
        silent.bind(("127.0.0.1", 0))
        assert "UDP" in refusal(executor, H3, "-T300ms", f"https://127.0.0.1:{silent.getsockname()[1]}/")


@pytest.mark.parametrize(
    "flag",
    [
        "--http2",
        "--proxy=http://127.0.0.1:1",
        "--unix-socket=s",
        "--tls-version=1.2",
        "--executor=xdp",
        "--pipeline=2",
    ],
)
def test_what_it_cannot_do_is_refused_by_name(flag):
    assert flag.partition("=")[0].strip("-") in refusal(H3, flag, "https://127.0.0.1:1/")


def test_it_needs_tls_and_zero_rtt_needs_it():
    assert "https://" in refusal(H3, "http://127.0.0.1:1/")
    assert H3 in refusal("--zero-rtt", "https://127.0.0.1:1/")


def test_a_check_on_quic_does_not_pass_without_it(hello):
    assert execute(COWRK, "-n1", "-c1", "--check=quic.lost_packets=0", hello, code=None).code in (1, 3)


def test_white_space_around_a_value_is_no_part_of_it(aioquic):
    assert (
        load(H3, "-c1", "-n3", "--expect-header=X-Zone: west", aioquic.url + "/padded")["outcomes/good"] == 3
    )
    short = load(H3, "-c1", "-n3", aioquic.url + "/padded-short", code=4)
    assert short["errors/causes"] == {"wrong_content_length": 3}
