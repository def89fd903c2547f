"""What TLS says besides the load: later handshakes, the server's name, and the suites on offer."""

import random

import pytest
from daemons import nginx, serve
from programs import BIN, load, refusal
from scripted import Scripted
from tls_relay import Relay, ask_for_a_certificate, renegotiate, update_keys


@pytest.fixture(
    params=[
        (renegotiate, "1.2", True),
        (renegotiate, "1.2", False),
        (ask_for_a_certificate, "1.3", True),
        (update_keys, "1.3", True),
    ],
    ids=["renegotiation", "renegotiation behind the answer", "certificate", "key update"],
)
def interrupted(request, certificates, executor):
    """Runs a load of six through a relay that interrupts it, and checks that the interruption worked."""
    interrupt, version, waits = request.param
    identity = ["--cert", certificates / "client.crt", "--key", certificates / "client.key"]

    def run(port, scheme, *flags, after=1, **options):
        with Relay(port, certificates, interrupt, after, waits) as relay:
            settings = [executor, "-c1", "-n6", f"--tls-version={version}", *identity]
            outcome = load(*settings, f"{scheme}://{relay.authority}", *flags, **options)
        assert relay.completed >= 1
        return outcome

    return run


@pytest.mark.parametrize("size", [1, 8 << 20])
def test_http1_goes_on_after_an_interruption(interrupted, write, size):
    body = random.Random(1).randbytes(size)
    with Scripted() as server:
        assert interrupted(server.port, "https", "--body-file", write("body", body)).is_clean(6)
    assert server.connections == 1 and all(request.body == body for request in server.requests)


def test_http2_goes_on_after_an_interruption(interrupted, tmp_path):
    with nginx(tmp_path, listen="http2") as server:
        assert interrupted(server.port, "https", "--http2", after=3).is_clean(6)


def test_echo_goes_on_after_an_interruption(interrupted):
    with serve("echo") as server:
        assert interrupted(server.port, "tls").is_clean(6)


def test_a_scenarios_stream_goes_on_after_an_interruption(interrupted):
    with serve("echo") as server:
        run = interrupted(server.port, "tls", "echoes", program=[BIN / "test-flows"])
    assert run.socket_errors == 0 and run["requests/responses"] >= 6


@pytest.mark.parametrize(
    ("host", "flags", "name"),
    [
        ("127.0.0.1", [], None),
        ("127.1", [], None),
        ("[::1]", [], None),
        ("[::1%251]", [], None),
        ("localhost", ["--sni=127.0.0.9"], None),
        ("localhost", ["--sni=[::1]"], None),
        ("127.0.0.1", ["--sni=shop.test."], "shop.test"),
    ],
)
def test_only_a_host_name_is_sent(tls_context, host, flags, name):
    names = set()
    tls_context.sni_callback = lambda _socket, sent, _context: names.add(sent)
    with Scripted(host="::1" if "[" in host else "127.0.0.1", tls=tls_context) as server:
        assert load("-c1", "-n1", *flags, f"https://{host}:{server.port}/").is_clean(1)
    assert names == {name}


def test_an_address_that_is_not_sent_is_still_verified(certificates, tls_context):
    with Scripted(tls=tls_context) as server:
        flags = [f"--cacert={certificates}/ca.crt", "--sni=127.0.0.1"]
        assert "IP address mismatch" in refusal("-c1", *flags, f"https://localhost:{server.port}/")


@pytest.mark.parametrize(
    ("ciphers", "agreed"),
    [
        ("TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", "TLSv1.2 ECDHE-ECDSA-AES128-GCM-SHA256"),
        ("ECDSA+AESGCM:!TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384", "TLSv1.2 ECDHE-ECDSA-AES128-GCM-SHA256"),
        ("TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_AES_128_GCM_SHA256", "TLSv1.3 TLS_AES_128_GCM_SHA256"),
    ],
)
def test_suites_by_their_standard_names(tmp_path, certificates, ciphers, agreed):
    with nginx(tmp_path, certificates, log_format="$ssl_protocol $ssl_cipher") as server:
        load("-c1", "-n1", "--ciphers", ciphers, server.url)
        assert server.log() == [agreed]


@pytest.mark.parametrize(
    "name", ["TLS_AES_512_GCM", "AES512-SHA", "PSK-AES128-CBC-SHA", "!TLS_AES_128_GCM_SHA256"]
)
def test_one_useless_name_among_good_ones_is_refused(name):
    assert name in refusal(f"--ciphers=TLS_AES_256_GCM_SHA384:HIGH:{name}", "https://127.0.0.1:1/")


def test_suites_that_the_version_lacks_are_refused():
    flags = ["--tls-version=1.0", "--ciphers=TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"]
    assert "no suite for TLS 1.0" in refusal(*flags, "https://127.0.0.1:1/")
