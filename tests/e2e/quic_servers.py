"""Caddy, ngtcp2's own server, and a relay that loses chosen datagrams."""

import contextlib
import json
import os
import select
import socket
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path

from daemons import free_port, installed
from programs import background, wait_until


@contextlib.contextmanager
def udp_daemon(port, *command, **options):
    def is_bound():
        return f":{port:04X} " in "".join(
            path.read_text() for path in Path(f"/proc/{process.pid}/net").glob("udp*")
        )

    with background(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as process:
        wait_until(lambda: process.poll() is not None or is_bound())
        assert process.poll() is None, f"{command} did not start"
        yield process


@dataclass
class Caddy:
    url: str
    process: subprocess.Popen

    def log(self):
        """Stops the server, and gives each request's entry of the access log."""
        self.process.terminate()
        self.process.wait()
        return [json.loads(line) for line in Path("caddy.log").read_text().splitlines()]


@contextlib.contextmanager
def caddy(certificates, host="127.0.0.1", inside=(), tls="", routes=""):
    """Answers "ok" over all three versions of HTTP, except that /files/ serves the current folder."""
    port, folder = free_port(), Path.cwd()
    (folder / "Caddyfile").write_text(f"""{{
          admin off
          auto_https off
          ocsp_stapling off
          skip_install_trust
          grace_period 1s
          default_sni localhost
        }}
        https://:{port} {{
          bind {host}
          tls {certificates}/server.crt {certificates}/server.key {{
            {tls}
          }}
          log {{
            output file {folder}/caddy.log
          }}
          {routes}
          handle_path /files/* {{
            file_server
          }}
          handle {{
            respond "ok"
          }}
        }}""")
    homes = dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(folder))
    with udp_daemon(port, *inside, installed("caddy"), "run", env=os.environ | homes) as process:
        yield Caddy(f"https://{host}:{port}", process)


@contextlib.contextmanager
def ngtcp2(certificates, *flags, identity="server"):
    """Serves the current folder, and yields its URL."""
    port = free_port()
    Path("index.html").write_text("hello")
    keys = [certificates / f"{identity}.key", certificates / f"{identity}.crt"]
    with udp_daemon(port, installed("gtlsserver"), "-q", "-d.", *flags, "127.0.0.1", port, *keys):
        yield f"https://127.0.0.1:{port}"


@contextlib.contextmanager
def relay(url, is_lost):
    """Yields a URL for one connection. `is_lost` gets the number of each datagram that the client sends."""
    finished = threading.Event()

    def forward(front, back):
        count = 0
        while not finished.is_set():
            for ready in select.select([front, back], [], [], 0.05)[0]:
                datagram, sender = ready.recvfrom(65536)
                if ready is front:
                    client, count = sender, count + 1
                    if not is_lost(count):
                        back.send(datagram)
                else:
                    front.sendto(datagram, client)

    with socket.socket(type=socket.SOCK_DGRAM) as front, socket.socket(type=socket.SOCK_DGRAM) as back:
        front.bind(("127.0.0.1", 0))
        back.connect(("127.0.0.1", int(url.rpartition(":")[2])))
        thread = threading.Thread(target=forward, args=(front, back))
        thread.start()
        try:
            yield f"https://127.0.0.1:{front.getsockname()[1]}"
        finally:
            finished.set()
            thread.join()
