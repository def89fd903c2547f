"""Starts servers, runs load generators against them, and compares those in paired rounds.

Clients run on the first CPU that this process may use, and servers on the last.
"""

import argparse
import contextlib
import json
import os
import random
import re
import resource
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BIN = ROOT / os.environ.get("COWRK_BUILD", "build") / "bin"
COWRK = BIN / "cowrk"
CLIENT_CPU, SERVER_CPU = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
# gcannon does not count the first tenth of a second, in which it connects. This flag makes cowrk do the same.
WARMUP_S, WARMUP = 0.1, "--warmup=100ms"
Command = Sequence[object]

_most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
resource.setrlimit(resource.RLIMIT_NOFILE, (_most_files, _most_files))


@dataclass
class Sample:
    rate: float
    # Responses a second of the client's CPU time.
    per_cpu: float
    p50_us: float | None = None
    p99_us: float | None = None
    errors: int = 0


def read_choice(description: str | None, known: Collection[str]) -> tuple[list[str], int]:
    """The names on the command line, or all if it has none, and the number of rounds."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    if unknown := set(options.names) - set(known):
        parser.error(f"unknown names: {', '.join(unknown)}")
    return [name for name in known if name in (options.names or known)], options.rounds


def pinned(cpu: int, command: Command) -> list[str]:
    return ["taskset", "-c", str(cpu), *map(str, command)]


def find(program: str) -> str | None:
    return shutil.which(program, path=os.environ["PATH"] + ":/usr/sbin")


def cpu_time_of(command: Command, terminal: int | None = None) -> tuple[str, float]:
    """What the command printed, and the seconds of CPU time that it used."""
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile("w+") as log:
        # Some peers keep a history under $HOME.
        environment = {**os.environ, "HOME": home, "TERM": "xterm"}
        process = subprocess.Popen(
            pinned(CLIENT_CPU, command), stdout=log, stderr=terminal or log, env=environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        out = log.read()
    if process.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{out}")
    return out, usage.ru_utime + usage.ru_stime


def run_client(command: Command, terminal: int | None = None) -> tuple[str, float]:
    """What the command printed, and the share of a CPU that it used while it made its load."""
    start = time.monotonic()
    out, cpu_s = cpu_time_of(command, terminal)
    seconds = time.monotonic() - start
    # Idle time around the load, as when cowrk listens on after a WebSocket run, is no time saved.
    if stated := re.search(r"(?:requests|frames sent) in ([\d.]+)s,", out):
        seconds = float(stated[1]) + (WARMUP_S if command[0] == "gcannon" or WARMUP in command else 0)
    return out, min(1.0, cpu_s / seconds)


def percentile_in(report: str, percent: int) -> float | None:
    found = re.search(rf"^ +{percent}(?:\.000)?% +([\d.]+)(us|ms|s)", report, re.M)
    return float(found[1]) * {"us": 1, "ms": 1e3, "s": 1e6}[found[2]] if found else None


def measure(command: Command, terminal: int | None = None) -> Sample:
    """One run of cowrk, wrk, h2load, gcannon, ghz or the bare client."""
    out, busy = run_client(command, terminal)
    if counted := re.search(r"(?:requests|frames sent) in ([\d.]+)s, (\d+) (?:responses|frames)", out):
        rate = int(counted[2]) / float(counted[1])
    elif stated := re.search(r"Requests/sec:\s*([\d.]+)|([\d.]+) req/s", out):
        rate = float(stated[1] or stated[2])
    else:
        sys.exit(f"{command[0]} printed no rate:\n{out}")
    complaints = " ".join(re.findall(r"(?:Socket errors|3xx responses):(.*)", out))
    errors = sum(map(int, re.findall(r"\d+", complaints)))
    return Sample(rate, rate / busy, percentile_in(out, 50), percentile_in(out, 99), errors)


def result_of(*arguments: object) -> Any:
    """The result file of one run of cowrk."""
    with tempfile.NamedTemporaryFile("r") as file:
        run_client([COWRK, "--json", file.name, *arguments])
        return json.loads(Path(file.name).read_text())


class Rounds:
    """Runs every entrant once a round, in a new order. A ratio within a round cancels the machine's drift."""

    def __init__(self, entrants: Mapping[str, Command | Callable[[], Sample]], count: int) -> None:
        self.samples: dict[str, list[Sample]] = {name: [] for name in entrants}
        for _ in range(count):
            for name in random.sample(list(entrants), len(entrants)):
                entrant = entrants[name]
                sample = entrant() if callable(entrant) else measure(entrant)
                if sample.errors:
                    print(f"warning: {name} had {sample.errors} errors", file=sys.stderr)
                self.samples[name].append(sample)

    def median(self, name: str, figure: str = "rate") -> float:
        return float(median(getattr(sample, figure) for sample in self.samples[name]))

    def ratio(self, name: str, baseline: str, figure: str = "rate") -> float:
        pairs = zip(self.samples[name], self.samples[baseline], strict=True)
        return float(median(getattr(ours, figure) / getattr(theirs, figure) for ours, theirs in pairs))


def print_row(*cells: object) -> None:
    print("| " + " | ".join(f"{c:.2f}" if isinstance(c, float) else str(c) for c in cells) + " |", flush=True)


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|" + "---|" * len(titles))


@contextlib.contextmanager
def server(command_for: Callable[[int], Command], cpu: int | None = SERVER_CPU) -> Iterator[int]:
    """Runs the server that `command_for` gives for a free loopback port, and yields the port."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port: int = spare.getsockname()[1]
    command = command_for(port)
    words = list(map(str, command)) if cpu is None else pinned(cpu, command)
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as process:
        try:
            while True:
                with socket.socket() as trial:
                    if trial.connect_ex(("127.0.0.1", port)) == 0:
                        break
                if process.poll() is not None:
                    sys.exit(f"{command[0]} did not start")
                time.sleep(0.01)
            yield port
        finally:
            process.terminate()


def cowrk_serve(*arguments: object) -> contextlib.AbstractContextManager[int]:
    return server(lambda port: [BIN / "cowrk-serve", *arguments, f"--listen=127.0.0.1:{port}"])


@dataclass
class Replies:
    """What a server answers: "fixed" repeats one small head, "api" and "chunked" vary as an API's do."""

    style: str = "api"
    smallest_body: int = 900
    largest_body: int = 1100


HELLO = Replies("fixed", 13, 13)


def bare_server(replies: Replies, spins: bool = True) -> contextlib.AbstractContextManager[int]:
    shape = [replies.style, replies.smallest_body, replies.largest_body, *(["spin"] if spins else [])]
    return server(lambda port: [BIN / "bare-server", port, *shape])


FILE_SIZES = {"9B": 9, "12KB": 12_000, "2.1MB": 2_100_000}


@contextlib.contextmanager
def site() -> Iterator[Path]:
    """A folder with a file of each size, named for it."""
    with tempfile.TemporaryDirectory() as folder:
        for name, size in FILE_SIZES.items():
            Path(folder, name).write_bytes(random.randbytes(size))
        yield Path(folder)


def nginx_api(folder: Path) -> tuple[str, str]:
    """Settings for nginx's http and server blocks, by which it answers /api/ANYTHING as an API would."""
    sizes = {"small": range(900, 1100, 20), "mixed": range(1000, 16001, 1600)}
    choices = ""
    for name, lengths in sizes.items():
        for length in lengths:
            (folder / f"{length}.json").write_text(json.dumps({"id": length, "text": "x" * length}))
        shares = " ".join(f"{100 // len(lengths)}% {length};" for length in lengths)
        choices += f"split_clients $request_id ${name} {{ {shares} }}\n"
    fields = """
        default_type application/json; add_header X-Request-Id $request_id;
        add_header Set-Cookie "session=$request_id$connection_requests; Path=/; HttpOnly";
        add_header Cache-Control "private, no-cache"; add_header Vary "Accept-Encoding, Origin";
        add_header X-Content-Type-Options nosniff;"""
    # The filter changes nothing, but makes nginx send chunks. POST to a file is 405, unless that is undone.
    locations = f"""
        location /api/ {{ {fields} try_files /$small.json =404; error_page 405 =200 /api/; }}
        location /mixed/ {{ {fields} try_files /$mixed.json =404; }}
        location /chunked/ {{
          {fields} try_files /$small.json =404; sub_filter_types *; sub_filter never never;
        }}"""
    return choices + "open_file_cache max=100;", locations


def make_key(folder: Path) -> Path:
    """A file with a private key and its self-signed certificate."""
    key = folder / "key.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    subprocess.run([*request.split(), "-keyout", key, "-out", key], check=True, capture_output=True)
    return key


@contextlib.contextmanager
def nginx(listen: str = "") -> Iterator[int]:
    """It answers "/" from memory, and serves a `site` and an API. `listen`: ssl, http2."""
    with site() as folder:
        key = make_key(folder)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        api_settings, api_locations = nginx_api(folder)

        def command_for(port: int) -> Command:
            (folder / "nginx.conf").write_text(f"""
                daemon off; master_process off; pid nginx.pid; events {{ worker_connections 10000; }}
                http {{
                  {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
                  access_log off; sendfile on; tcp_nopush on; keepalive_requests 1000000000;
                  {api_settings}
                  server {{
                    listen 127.0.0.1:{port} {listen} backlog=65535; root {folder};
                    ssl_certificate {key}; ssl_certificate_key {key}; ssl_protocols TLSv1.3;
                    location = / {{ return 200 "Hello, world\\n"; }}
                    {api_locations}
                  }}
                }}""")
            return [find("nginx"), "-e", "stderr", "-p", folder, "-c", "nginx.conf"]

        with server(command_for) as port:
            yield port


@contextlib.contextmanager
def caddy() -> Iterator[int]:
    """It answers any path as an API would, and speaks HTTP/2 without TLS."""
    with tempfile.TemporaryDirectory() as folder:

        def command_for(port: int) -> Command:
            Path(folder, "Caddyfile").write_text(f"""{{
                  admin off
                  auto_https off
                  ocsp_stapling off
                  skip_install_trust
                  log {{
                    level ERROR
                  }}
                  servers {{
                    protocols h1 h2c
                  }}
                }}
                :{port} {{
                  bind 127.0.0.1
                  header Content-Type application/json
                  header Cache-Control "private, no-cache"
                  header X-Request-Id {{http.request.uuid}}
                  header Set-Cookie "session={{http.request.uuid}}; Path=/; HttpOnly"
                  respond `{json.dumps("x" * 1000)}`
                }}""")
            places = [f"{name}={folder}" for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME")]
            return ["env", *places, "caddy", "run", "--config", Path(folder, "Caddyfile")]

        with server(command_for) as port:
            yield port


def local_url(port: int, path: str = "", scheme: str = "http") -> str:
    return f"{scheme}://127.0.0.1:{port}/{path}"
