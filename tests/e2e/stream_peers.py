"""Servers of events, WebSocket and gRPC on the libraries of others, which keep counts of their own."""

import contextlib
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from daemons import daemon, free_port, installed
from programs import ROOT, background, execute

PEERS = Path(__file__).parent / "peers"
SHOP = PEERS / "shop/v1/shop.proto"


@dataclass
class Peer:
    url: str
    process: subprocess.Popen

    def counts(self):
        """Stops the server, and gives what it has seen."""
        self.process.terminate()
        return json.load(self.process.stdout)


@contextlib.contextmanager
def peer(script, scheme, *arguments, certificates=None):
    program = [installed("node")] if script.endswith(".js") else ["/usr/bin/python3", "-B"]
    if certificates:
        arguments += (certificates / "server.crt", certificates / "server.key")
    paths = {"NODE_PATH": "/usr/share/nodejs", "PYTHONPATH": f"{Path.cwd()}:{ROOT}/build-tools/python"}
    with background(*program, PEERS / script, *arguments, stderr=None, env=os.environ | paths) as process:
        port = process.stdout.readline().strip()
        assert port, f"{script} did not start; scripts/test installs what it needs"
        yield Peer(f"{scheme}{'s' if certificates else ''}://127.0.0.1:{port}", process)


def event_server(protocol="http1"):
    return peer("events.js", "http", protocol)


def grpc_shop(certificates=None):
    execute(installed("protoc"), f"-I{PEERS}", "--python_out=.", *SHOP.parent.glob("*.proto"))
    return peer("grpc_shop.py", "http", certificates=certificates)


@contextlib.contextmanager
def grpc_go(*arguments):
    """It is built from Debian's sources. Only the first build takes long, since Go keeps a cache."""
    settings = {
        "GO111MODULE": "off",
        "GOPATH": "/usr/share/gocode",
        "GOCACHE": f"{ROOT}/build-go-cache",
    }
    build = [installed("go"), "build", "-o", "grpc_health", PEERS / "grpc_health.go"]
    execute(*build, env=os.environ | settings | {"CGO_ENABLED": "0"}, timeout=900)
    with background("./grpc_health", *arguments, stderr=None) as process:
        yield f"http://127.0.0.1:{int(process.stdout.readline())}"


@contextlib.contextmanager
def etcd(folder):
    port = free_port()
    url, own = f"http://127.0.0.1:{port}", f"http://127.0.0.1:{free_port()}"
    flags = [
        f"--data-dir={folder}/etcd",
        "--logger=zap",
        "--log-level=error",
        f"--initial-cluster=default={own}",
    ]
    flags += [f"--listen-client-urls={url}", f"--advertise-client-urls={url}"]
    flags += [f"--listen-peer-urls={own}", f"--initial-advertise-peer-urls={own}"]
    with daemon(port, "etcd", *flags):
        execute("curl", "--silent", "--fail", "--retry", "30", f"{url}/health")
        yield url
