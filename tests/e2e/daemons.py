"""Real servers, which listen on loopback for as long as a test needs them."""

import contextlib
import itertools
import os
import shutil
import socket
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from programs import BIN, background, execute, wait_until

# Below the range that clients draw from, and apart for each test process, so that nobody takes one first.
_ports = itertools.cycle(range(1000))
_first_port = 20000 + 1000 * (int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 12)


def free_port():
    while True:
        port = _first_port + next(_ports)
        with contextlib.suppress(OSError), socket.socket() as trial:
            trial.bind(("127.0.0.1", port))
            return port


def is_listening(port):
    with socket.socket() as trial:
        return trial.connect_ex(("127.0.0.1", port)) == 0


def installed(name):
    path = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin:/sbin")
    assert path, f"{name} is not installed; scripts/packages test installs it"
    return path


@contextlib.contextmanager
def daemon(port, name, *arguments):
    with background(installed(name), *arguments, stdout=subprocess.DEVNULL, stderr=None) as process:
        wait_until(lambda: is_listening(port) or process.poll() is not None)
        assert process.poll() is None, f"{name} did not start"
        yield process


def make_certificates(folder):
    """An authority, a server certificate for localhost and a client certificate, as NAME.crt and NAME.key."""
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"]
    signed = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    names = ["-addext", "subjectAltName=DNS:localhost"]
    client = [*signed, *names, "-addext", "extendedKeyUsage=clientAuth"]
    for name, extra in {"ca": [], "server": signed + names, "client": client}.items():
        files = ["-subj", f"/CN=test {name}", "-keyout", f"{name}.key", "-out", f"{name}.crt"]
        execute("openssl", "req", "-x509", *key, *files, *extra, cwd=folder)
    return folder


@dataclass
class Nginx:
    port: int
    url: str
    folder: Path
    process: subprocess.Popen

    def log(self):
        """Stops the server, and gives each request's line of the access log."""
        self.process.terminate()
        self.process.wait()
        return (self.folder / "access.log").read_text().splitlines()


@contextlib.contextmanager
def nginx(folder, certificates=None, listen="", settings="", log_format="$request", inside=()):
    """Answers "ok", except that /files/ serves `folder`. With certificates it speaks TLS.

    `inside` is a command that runs it in a network namespace.
    """
    port = free_port()
    if certificates:
        listen += " ssl"
        settings += f"""
            ssl_certificate {certificates}/server.crt; ssl_certificate_key {certificates}/server.key;
            ssl_protocols TLSv1.2 TLSv1.3;"""
    temporary = " ".join(
        f"{kind}_temp_path {folder}/{kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid {folder}/nginx.pid; error_log {folder}/error.log;
        events {{ worker_connections 900; }}
        http {{
          {temporary}
          log_format test '{log_format}'; access_log {folder}/access.log test;
          keepalive_requests 10000000; client_max_body_size 0;
          server {{
            listen 127.0.0.1:{port} {listen};
            {settings}
            location / {{ return 200 "ok"; }}
            location /files/ {{ alias {folder}/; }}
          }}
        }}""")
    started = folder / "nginx.pid"
    with background(*inside, installed("nginx"), "-e", "stderr", "-c", folder / "nginx.conf") as process:
        # It writes that file once it listens.
        wait_until(lambda: started.exists() or process.poll() is not None)
        assert process.poll() is None, process.stderr.read()
        yield Nginx(port, f"{'https' if certificates else 'http'}://127.0.0.1:{port}", folder, process)


@dataclass
class Served:
    port: int
    url: str
    process: subprocess.Popen

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=60)


@contextlib.contextmanager
def serve(kind, *arguments, port=0, exit_code=0, **options):
    """cowrk-serve, which must also end with that exit code."""
    with background(
        BIN / "cowrk-serve", kind, "--listen", f"127.0.0.1:{port}", *arguments, **options
    ) as process:
        port = int(process.stdout.readline().rpartition(":")[2] or 0)
        assert port, process.stderr.read()
        try:
            yield Served(port, f"{'tcp' if kind == 'echo' else 'http'}://127.0.0.1:{port}", process)
        finally:
            # Checked after a failure too, because a crash is then the likely cause.
            process.terminate()
            assert process.wait(60) == exit_code, process.stderr.read()


@dataclass
class Shop:
    url: str
    process: subprocess.Popen
    access_log: Path

    def faults(self):
        """Stops the server, and counts the faults in its access log."""
        self.process.terminate()
        self.process.wait()
        return Counter(self.access_log.read_text().split())


@contextlib.contextmanager
def gunicorn(module, *flags):
    """The URL and the process of a Flask application from this folder."""
    port = free_port()
    place = [f"--bind=127.0.0.1:{port}", f"--chdir={Path(__file__).parent}", "--threads=4", "--keep-alive=60"]
    program = ["env", "PYTHONDONTWRITEBYTECODE=1", installed("gunicorn"), "--log-level=warning"]
    with daemon(port, *program, *place, *flags, f"{module}:app") as process:
        yield f"http://127.0.0.1:{port}", process


@contextlib.contextmanager
def shop(folder):
    log = folder / "shop.log"
    with gunicorn("shop", f"--access-logfile={log}", "--access-logformat=%({x-fault}o)s") as (url, process):
        yield Shop(url, process, log)
