"""Who gets private data: when certificates are verified, and where credentials go."""

import json
import time
from pathlib import Path

import pytest
from namespaces import SERVER, network
from programs import BIN, COWRK, execute, load, refusal
from quic_servers import caddy
from scripted import Scripted, reply
from stream_peers import SHOP, grpc_shop, peer

FILES = {
    "rows": "id\n1\n",
    "body": "text",
    "empty.lua": "",
    "plain": "/a?page=2\n",
    "with-query": "/a\n/b?api_key=abc\n",
    "with-header": "/a\nX-Api-Key: abc\n",
    "with-body": "POST /a @body\n",
    "insecure.toml": "insecure = true\n",
    "verify.toml": "verify = true\n",
}


@pytest.fixture(autouse=True)
def files(private_folder, write):
    for name, text in FILES.items():
        write(name, text)


@pytest.fixture
def impostor(tls_context):
    with Scripted(tls=tls_context) as server:
        yield server


def as_shop(url):
    """The flags that reach a server on loopback under a name that is not loopback's."""
    scheme, _, authority = url.partition("://")
    return [f"--connect-to={authority}", f"{scheme}://shop.test"]


def is_refused(*flags, **options):
    message = refusal("-c2", "-d60", *flags, **options)
    return "cannot be trusted" in message and "-k or --insecure" in message


@pytest.mark.parametrize(
    "flags",
    [
        "-aann:pw",
        "-HCookie:a=1",
        "-HX-Signature:abc",
        "-HAccept:{{env:HOME}}",
        "-btext",
        "--body-file=body",
        "-Fa=1",
        "--data=rows -HAccept:{{id}}",
        "--script=empty.lua",
        "--targets=with-query",
        "--targets=with-header",
        "--targets=with-body",
        "--sweep=header=X-Key:a;X-Key:b",
    ],
)
def test_private_data_needs_a_trusted_certificate(impostor, flags):
    assert is_refused(*flags.split(), *as_shop(impostor.url)) and not impostor.requests
    load("-c1", "-n1", "-k", *flags.split(), *as_shop(impostor.url))
    assert impostor.requests


@pytest.mark.parametrize(
    "url",
    ["ann:pw@shop.test/", "shop.test/?a=1&token=abc", "shop.test/{{env:HOME}}", "shop.test/eyJh.eyJz.abc"],
)
def test_so_does_a_secret_in_the_url(impostor, url):
    assert is_refused(f"--connect-to={impostor.authority}", f"https://{url}") and not impostor.requests


def test_so_does_a_scenario(impostor):
    assert is_refused(*as_shop(impostor.url), "echoes", program=BIN / "test-flows") and not impostor.requests


@pytest.mark.parametrize("flags", [[], ["-HAccept: text/html", "-mDELETE"], ["--targets=plain"]])
def test_a_plain_fetch_is_not_verified(impostor, flags):
    assert load("-c1", "-n1", *flags, *as_shop(impostor.url)).is_clean(1)


@pytest.mark.parametrize("host", ["127.0.0.1", "127.1", "LOCALHOST", "app.localhost", "[::ffff:127.0.0.1]"])
def test_loopback_is_not_verified(impostor, host):
    assert load("-c1", "-n1", "-aann:pw", f"--connect-to={impostor.authority}", f"https://{host}/").is_clean(
        1
    )


@pytest.mark.parametrize("host", ["localhost.shop.test", "127.0.0.1.shop.test", "notlocalhost"])
def test_a_name_that_only_looks_like_loopback_is_verified(impostor, host):
    assert is_refused("-aann:pw", f"--connect-to={impostor.authority}", f"https://{host}/")


def test_localhost_is_verified_if_the_connection_leaves_the_machine(certificates):
    with network() as net, caddy(certificates, SERVER, net.inside("server")) as server:
        flags = ["-aann:pw", f"--connect-to={server.url.partition('://')[2]}", "https://localhost/"]
        assert "cannot be trusted" in execute(*net.cowrk, *flags, code=1).err


def test_the_systems_authorities_are_trusted(impostor, certificates, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates / "ca.crt"))
    assert "hostname mismatch" in refusal("-aann:pw", *as_shop(impostor.url))
    assert load("-c1", "-n1", "-aann:pw", "--sni=localhost", *as_shop(impostor.url)).is_clean(1)


def test_certificates_as_windows_saves_them(impostor, certificates, write):
    text = (certificates / "ca.crt").read_text().replace("\n", "\r\n")
    flags = ["-c1", "-n1", "--sni=localhost", impostor.url, "--cacert"]
    assert load(*flags, write("marked.crt", text.encode("utf-8-sig"))).is_clean(1)
    assert "UTF-16" in refusal(*flags, write("wide.crt", text.encode("utf-16")))


def test_the_command_line_wins_over_a_test_file(impostor, certificates):
    assert load("-c1", "-n1", "--config=verify.toml", "-k", impostor.url).is_clean(1)
    for flag in ("--verify", f"--cacert={certificates}/ca.crt"):
        assert is_refused("--config=insecure.toml", flag, impostor.url)


def test_an_imported_command_verifies_as_curl_does(impostor, write):
    def imported(flag):
        return write(
            "test.toml", execute(COWRK, "import", "curl", write("a", f"curl {flag} {impostor.url}")).out
        )

    assert is_refused("--config", imported("")) and not impostor.requests
    assert load("-c1", "-n1", "--config", imported("-k -u a:b"), as_shop(impostor.url)[0]).is_clean(1)


@pytest.mark.threaded
@pytest.mark.parametrize("protocol", ["--http2", "--http3"])
def test_each_version_of_http(certificates, executor, protocol):
    with caddy(certificates) as server:
        flags = [executor, protocol, "-aann:pw", "--sni=localhost", *as_shop(server.url)]
        assert is_refused(*flags)
        assert load("-c1", "-n1", "-k", *flags).is_clean(1)
        assert load("-c1", "-n1", protocol, "-aann:pw", server.url).is_clean(1)
        assert len(server.log()) == 2


@pytest.mark.parametrize("flags", [["-bhello"], ["--ws-protocol=chat"], ["--receive-only", "-aann:pw"]])
def test_websocket(certificates, flags):
    with peer("websocket.js", "ws", certificates=certificates) as server:
        assert is_refused(*flags, *as_shop(server.url))
        assert server.counts()["openings"] == []


@pytest.mark.parametrize("schema", [[], [f"--proto={SHOP}"]], ids=["reflection", "file"])
def test_grpc(certificates, schema):
    with grpc_shop(certificates) as shop:
        flags = ["--grpc=shop.v1.Shop/Get", *schema, "-HAuthorization: Bearer abc", *as_shop(shop.url)]
        assert is_refused(*flags)
        assert load("-c1", "-n1", "-k", *flags).is_clean(1) and len(shop.counts()) == 1


def test_a_certificate_that_fails_later_ends_the_run_at_once(impostor, executor):
    moved = reply(b"", 307, f"Location: {impostor.url}/")
    with Scripted(lambda request: [moved if request.number > 5 else reply()]) as server:
        started = time.monotonic()
        run = load(executor, "-c2", "-d100", "--verify", "--follow-redirects", server.url, code=1)
    assert time.monotonic() - started < 50 and "cannot be trusted" in run["failure"]
    assert "slow" not in run.err and not impostor.requests


@pytest.mark.parametrize("protocol", ["--http-version=1.1", "--http3"])
def test_what_was_agreed_is_reported(certificates, protocol):
    def run(group, *flags):
        suite = "--ciphers=TLS_CHACHA20_POLY1305_SHA256"
        return load("-c2", "-n2", protocol, suite, f"--groups={group}", *flags, server.url)

    with caddy(certificates) as server:
        first = run("P-256", "--warmup=50ms", "--details", "--html=page.html")
        execute(COWRK, "-n2", protocol, "--groups=X25519,P-256", "--json=other.json", server.url)
    agreed = "version TLSv1.3, cipher TLS_CHACHA20_POLY1305_SHA256, group secp256r1"
    assert ", ".join(f"{key} {first['tls'][key]}" for key in ("version", "cipher", "group")) == agreed
    assert agreed in first.out and agreed in Path("page.html").read_text()
    Path("first.json").write_text(json.dumps(first.result))
    assert agreed in execute(COWRK, "report", "first.json", "--details").out
    assert "TLS differs" in execute(COWRK, "compare", "first.json", "other.json").err
    assert "--groups" in refusal(protocol, "--groups=X25519:P-1", "https://127.0.0.1:1/")


def test_the_terms_of_tls_12(impostor):
    agreed = load("-c1", "-n3", "--no-keepalive", "--tls-version=1.2", "--groups=P-256", impostor.url)["tls"]
    assert (agreed["version"], agreed["group"]) == ("TLSv1.2", "secp256r1")
    assert agreed["cipher"].startswith("TLS_ECDHE_ECDSA_")


def logins_of(server):
    return {
        request.target: (request.field("authorization"), request.field("cookie"))
        for request in server.requests
    }


@pytest.mark.parametrize("flag", ["-aa:b", "-HAuthorization: Basic YTpi"])
def test_logins_stay_with_the_urls_origin(write, flag):
    with Scripted() as home, Scripted() as other:
        lines = ["/path", f"{home.url}/whole", f"{other.url}/bare", f"{other.url}/own", "Authorization: Own"]
        flags = [flag, "-HCookie: id=1", "-HX-Tenant: 7", "--targets", write("list", "\n".join(lines))]
        load("-c1", "-n4", *flags, home.url)
    assert logins_of(home) == dict.fromkeys(["/path", "/whole"], ("Basic YTpi", "id=1"))
    assert logins_of(other) == {"/bare": (None, None), "/own": ("Own", None)}
    assert all(request.field("x-tenant") == "7" for request in other.requests)


def test_no_credential_follows_a_redirect_to_another_origin():
    private = ["X-Api-Key: abc", "X-Session-Id: abc", "X-Other: {{env:PATH}}"]
    with Scripted() as other, Scripted([reply(b"", 302, f"Location: {other.url}/")]) as home:
        load(
            "-c1", "-n1", "--follow-redirects", *(f"-H{line}" for line in [*private, "X-Tenant: 7"]), home.url
        )
    assert other.requests[0].fields == [("host", other.authority), ("x-tenant", "7")]
