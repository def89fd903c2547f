"""cowrk-serve, through other people's clients and through raw sockets; and raw TCP load."""

import contextlib
import os
import random
import re
import socket
import time
from pathlib import Path

import pytest
from daemons import installed, is_listening, serve
from programs import BIN, children_of, cpu_seconds, execute, limited, load, refusal, wait_until

MODELS = {
    **{name: ["--executor", name] for name in ("uring", "uring-nb", "epoll", "poll", "select", "blocking")},
    "sqpoll": ["--sqpoll=5ms"],
    "threads": ["--threads=2"],
    "processes": ["--processes=2", "--executor=epoll"],
    "thread per connection": ["--executor=blocking", "--thread-per-connection"],
}
every_model = pytest.mark.parametrize(
    "model",
    [
        pytest.param(flags, id=name, marks=[pytest.mark.threaded] * ("thread" in name))
        for name, flags in MODELS.items()
    ],
)
both_file_modes = pytest.mark.parametrize("mode", ["--file-io=sync", "--file-io=ring"])


@pytest.fixture
def site(write):
    write("secret.txt", "secret")
    write("site/index.html", "<p>hello\n")
    write("site/folder/a b.css", "p{}")
    return write("site/large.bin", random.Random(1).randbytes(2_100_000)).parent


def exchange(server, request):
    with server.connect() as peer:
        peer.sendall(request)
        return peer.makefile("rb").read()


def get(server, target, method="GET"):
    return exchange(server, f"{method} {target} HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n".encode())


def check_clients(url, expected, write):
    execute("curl", "-sSf", "--noproxy", "*", "-o", "got", url)
    assert Path("got").read_bytes() == expected

    out = execute(installed("ab"), "-n6", "-c2", url).out
    assert re.search(r"Failed requests: +0\n", out) and re.search(
        rf"HTML transferred: +{6 * len(expected)} ", out
    )

    script = """
        local expected, count = io.open("got"):read("*a"), 0
        function response(status, _, body)
          count = count + 1
          if status ~= 200 or body ~= expected then os.exit(2) elseif count == 3 then os.exit(7) end
        end"""
    execute("wrk", "-t1", "-c1", "-d1m", "-T1m", "-s", write("compare.lua", script), url, code=7)


@every_model
def test_hello_gives_correct_bytes(model, write):
    with serve("hello", *model) as server:
        check_clients(server.url + "/", b"Hello, world\n", write)
        assert load("-c1", "-n64", "--pipeline=16", server.url).is_clean(64)


@every_model
@both_file_modes
def test_files_gives_correct_bytes(model, mode, site, write):
    with serve("files", site, mode, *model) as server:
        for name in ("index.html", "large.bin"):
            check_clients(f"{server.url}/{name}", (site / name).read_bytes(), write)


@every_model
def test_echo_returns_messages_larger_than_the_socket_buffers(model):
    with serve("echo", *model) as server:
        run = load("-c1", "-n3", "--message-size=12M", server.url)
    assert run.is_clean(3) and run["bytes"] == {"read": 36 << 20, "written": 36 << 20}


@pytest.mark.parametrize("client", ["uring", "uring-nb", "epoll", "poll", "select"])
def test_raw_tcp_load_takes_the_load_flags(client):
    with serve("echo") as server:
        run = load(
            f"--executor={client}", "-c4", "-R2k", "-n200", "--pipeline=2", "--check=errors<1", server.url
        )
    assert run.is_clean(200) and run["bytes/read"] == 200 * 512


def test_a_wrong_echo_is_an_error(hello):
    assert load("-c1", "-n2", hello.replace("http", "tcp"), "--message-size=40k", code=4)["errors/read"] == 2


def test_hello_is_a_target_of_known_behaviour():
    with serve("hello", "--body-size=100k", "--status=418") as server:
        head, _, body = get(server, "/").partition(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 418 ") and len(body) == 102_400


@both_file_modes
def test_files_methods_and_types(site, mode):
    with serve("files", site, mode) as server:
        assert get(server, "/").endswith(b"\r\n\r\n<p>hello\n")
        head = get(server, "/folder/a%20b.css?v=1", "HEAD")
        assert b"text/css" in head and b"Content-Length: 3\r\n" in head and head.endswith(b"\r\n\r\n")
        assert get(server, "/absent").startswith(b"HTTP/1.1 404")
        assert get(server, "/", "DELETE").startswith(b"HTTP/1.1 405")


def test_close_ends_each_connection(site):
    with serve("files", site, "--close") as server:
        run = load("-c2", "-n20", server.url)
    assert run.is_clean(20) and run["connect_us/count"] == 20


@both_file_modes
def test_nothing_outside_the_directory_is_served(site, mode):
    secret = site.parent / "secret.txt"
    (site / "relative").symlink_to("../secret.txt")
    (site / "absolute").symlink_to(secret)
    (site / "up").symlink_to("..")
    os.mkfifo(site / "fifo")
    escapes = ["/../secret.txt", "/%2e%2e/secret.txt", "/folder/..%2f..%2fsecret.txt", f"/{secret}", "/%00"]
    with serve("files", site, mode) as server:
        for target in [*escapes, "/relative", "/absolute", "/up/secret.txt", "/fifo"]:
            answer = get(server, target)
            assert answer.startswith(b"HTTP/1.1 4") and b"secret" not in answer, target


@pytest.mark.parametrize(
    ("request_bytes", "status"),
    [
        (b"not http\r\n\r\n", b"400"),
        (b"GET / HTTP/1.1\r\nLong: " + b"x" * 100_000, b"431"),
        (b"POST / HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n", b"413"),
    ],
    ids=["malformed", "long head", "long body"],
)
def test_bad_requests_get_a_4xx(request_bytes, status, executor):
    with serve("hello", executor) as server:
        assert exchange(server, request_bytes).split()[1] == status


@every_model
def test_idle_and_slow_clients_time_out(model):
    with serve("hello", "--idle-timeout=300ms", *model) as server:
        assert exchange(server, b"") == b""
        assert exchange(server, b"GET / HT")[:12] in (b"HTTP/1.1 408", b"")


# UBSan opens a pipe to check a vptr, and reports a sound one as invalid when no descriptor is left.
@pytest.mark.release_only
def test_running_out_of_descriptors_neither_spins_nor_kills(executor):
    with serve("hello", executor, preexec_fn=limited(NOFILE=(32, 32))) as server:
        with contextlib.ExitStack() as crowd:
            for _ in range(60):
                crowd.enter_context(server.connect())
            assert "out_of_descriptors" in server.process.stderr.readline()
            before = cpu_seconds(server.process.pid)
            time.sleep(1)
            assert cpu_seconds(server.process.pid) - before < 0.3
        assert get(server, "/").startswith(b"HTTP/1.1 200")


def test_sigterm_ends_the_child_processes():
    with serve("hello", "--processes=3") as server:
        wait_until(lambda: len(children_of(server.process.pid)) == 2)
        children = children_of(server.process.pid)
    assert not any(Path(f"/proc/{child}").exists() for child in children)
    wait_until(lambda: not is_listening(server.port))


def test_a_port_in_use_is_never_shared():
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        address = f"--listen=127.0.0.1:{taken.getsockname()[1]}"
        assert "in use" in refusal("hello", "--threads=2", address, program=BIN / "cowrk-serve")


@pytest.mark.release_only
@pytest.mark.parametrize("kind", ["echo", "files"])
@pytest.mark.parametrize("model", ["uring", "epoll", "poll"])
def test_ten_thousand_connections(kind, model, site):
    with serve(kind, *[site] * (kind == "files"), f"--executor={model}") as server:
        run = load("-t1", "-c10000", "-n30000", server.url)
    assert run.is_clean(30_000) and run["connect_us/count"] == 10_000 and run["errors/status"] == 0
