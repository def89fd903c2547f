"""TLS, Unix sockets, proxies and addresses."""

import contextlib
import socketserver
import threading
from collections import Counter

import pytest
from daemons import daemon, free_port, nginx
from programs import load, refusal
from scripted import Scripted


def by_name(server):
    return f"https://localhost:{server.port}/"


def test_the_name_is_sent_and_nothing_is_verified_by_default(tmp_path, certificates):
    with nginx(tmp_path, certificates, log_format="$ssl_server_name") as server:
        assert load("-c1", "-n1", by_name(server)).is_clean(1)
        assert load("-c1", "-n1", "--sni=shop.test", server.url).is_clean(1)
        assert server.log() == ["localhost", "shop.test"]


def test_verification(tmp_path, certificates, executor):
    trust = f"--cacert={certificates}/ca.crt"
    with nginx(tmp_path, certificates) as server:
        assert load(executor, "-n4", "--verify", trust, by_name(server)).is_clean(4)
        unknown = refusal(executor, "-c1", "--verify", by_name(server))
        mismatch = refusal(executor, "-c1", trust, server.url)
        assert len(server.log()) == 4
    assert "unable to get local issuer certificate" in unknown and "IP address mismatch" in mismatch


def test_a_client_certificate(tmp_path, certificates, executor):
    settings = f"ssl_client_certificate {certificates}/ca.crt; ssl_verify_client on;"
    identity = ["--cert", certificates / "client.crt", "--key", certificates / "client.key"]
    with nginx(tmp_path, certificates, settings=settings, log_format="$ssl_client_s_dn") as server:
        assert load(executor, "-c1", "-n1", *identity, server.url)["status"] == {"200": 1}
        assert load(executor, "-c1", "-n1", server.url)["status"] == {"400": 1}
        assert server.log()[0] == "CN=test client"
        assert "--key" in refusal(*identity[:3], certificates / "server.key", server.url)


@pytest.mark.parametrize(
    ("flags", "agreed"),
    [
        (
            ["--tls-version=1.2", "--ciphers=ECDHE-ECDSA-AES128-GCM-SHA256"],
            "TLSv1.2 ECDHE-ECDSA-AES128-GCM-SHA256",
        ),
        (["--ciphers=TLS_CHACHA20_POLY1305_SHA256"], "TLSv1.3 TLS_CHACHA20_POLY1305_SHA256"),
    ],
)
def test_versions_and_ciphers(tmp_path, certificates, flags, agreed):
    with nginx(tmp_path, certificates, log_format="$ssl_protocol $ssl_cipher") as server:
        load("-c1", "-n1", *flags, server.url)
        assert server.log() == [agreed]


@pytest.mark.parametrize("version", ["1.2", "1.3"])
@pytest.mark.parametrize(("flags", "resumed"), [([], 9), (["--no-tls-resume"], 0)])
def test_handshakes_are_counted_as_the_server_counts_them(tmp_path, certificates, version, flags, resumed):
    with nginx(tmp_path, certificates, log_format="$ssl_session_reused") as server:
        run = load("-c1", "-n10", "--no-keepalive", f"--tls-version={version}", *flags, server.url)
        assert server.log().count("r") == resumed
    assert (run["tls/full_handshakes"], run["tls/resumed_handshakes"]) == (10 - resumed, resumed)


def test_tls_to_a_plain_port_gives_the_reason(hello):
    assert "tls_" in load("-c1", "-d1", "-T200ms", hello.replace("http", "https"), code=4).err


def test_the_end_of_a_unix_stream_is_never_missed(executor):
    """The last bytes and the end arrive together, which a multishot read gets wrong on some kernels."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            while self.rfile.readline().strip():
                pass
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\nthe body ends with the stream")

    with socketserver.ThreadingUnixStreamServer("s", Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            assert load(executor, "-c4", "-n1000", "--unix-socket=s", "http://localhost/").is_clean(1000)
        finally:
            server.shutdown()


def test_a_unix_socket(tmp_path, executor, write):
    write("big", bytes(300_000))
    with nginx(tmp_path, settings=f"listen unix:{tmp_path}/s;", log_format="$remote_addr $host") as server:
        run = load(executor, "-c4", "-n40", "--unix-socket", tmp_path / "s", "http://localhost/files/big")
        assert run.is_clean(40) and server.log() == ["unix: localhost"] * 40


def test_connect_to_keeps_the_urls_host():
    with Scripted() as server:
        load("-c1", "-n1", "--connect-to", server.authority, "http://localhost:1/")
    assert server.requests[0].field("host") == "localhost:1"


def test_bind_takes_the_addresses_in_turn():
    with Scripted() as server:
        load("-t2", "-c6", "-n6", "--bind=127.0.0.2,127.0.0.3", server.url)
    assert Counter(request.peer for request in server.requests) == {"127.0.0.2": 3, "127.0.0.3": 3}


def test_an_address_family_can_be_required():
    with Scripted() as server:
        assert load("-c1", "-n1", "-4", f"http://localhost:{server.port}/").is_clean(1)
        assert "unable to resolve" in refusal("-6", server.url)


@contextlib.contextmanager
def tinyproxy(write):
    port = free_port()
    settings = write(
        "proxy.conf", f"Port {port}\nListen 127.0.0.1\nBasicAuth ann secret\nLogLevel Critical\n"
    )
    with daemon(port, "tinyproxy", "-d", "-c", settings):
        yield f"127.0.0.1:{port}"


def test_a_proxy_with_credentials(tmp_path, write, maybe_tls, executor):
    with nginx(tmp_path, maybe_tls, log_format="$uri $http_proxy_authorization") as server, tinyproxy(
        write
    ) as proxy:
        run = load(executor, "-c2", "-n10", f"--proxy=http://ann:secret@{proxy}", server.url + "/via")
        assert run.is_clean(10) and run["status"] == {"200": 10} and "secret" not in str(run.result)
        refused = load(executor, "-c1", "-d1", f"--proxy={proxy}", server.url, code=4 if maybe_tls else 0)
        assert server.log() == ["/via -"] * 10
    assert "proxy_status_407" in refused.err if maybe_tls else list(refused["status"]) == ["407"]


def test_no_proxy_is_taken_from_the_environment(hello, monkeypatch):
    with Scripted() as proxy:
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
            monkeypatch.setenv(name, proxy.url)
        assert load("-n4", hello).is_clean(4) and not proxy.requests
