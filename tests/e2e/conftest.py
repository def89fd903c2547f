import ssl

import pytest

pytest.register_assert_rewrite("programs", "daemons")

import daemons  # noqa: E402


@pytest.fixture(params=["uring", "epoll"])
def executor(request):
    return f"--executor={request.param}"


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return daemons.make_certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture(params=["plain", "tls"])
def maybe_tls(request, certificates):
    return certificates if request.param == "tls" else None


@pytest.fixture
def tls_context(certificates):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificates / "server.crt", certificates / "server.key")
    return context


@pytest.fixture(scope="session")
def hello():
    with daemons.serve("hello") as server:
        yield server.url


@pytest.fixture(autouse=True)
def private_folder(tmp_path, monkeypatch):
    """Each test has its own working directory and its own cache of built scenarios."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file
