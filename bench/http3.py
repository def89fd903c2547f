#!/usr/bin/env python3
"""Races HTTP/3 against the h2load on PATH, which must have been built with it. The server is ngtcp2's."""

import contextlib
import socket
import subprocess
import time
from collections.abc import Iterator

from harness import (
    COWRK,
    SERVER_CPU,
    Command,
    Rounds,
    find,
    local_url,
    make_key,
    pinned,
    print_header,
    print_row,
    read_choice,
    site,
)


@contextlib.contextmanager
def quic_server() -> Iterator[int]:
    with socket.socket(type=socket.SOCK_DGRAM) as spare:
        spare.bind(("127.0.0.1", 0))
        port: int = spare.getsockname()[1]
    with site() as folder:
        key = make_key(folder)
        command = [find("gtlsserver"), "-q", "-d", folder, "127.0.0.1", port, key, key]
        # Even with -q, it reports each connection that a client closes.
        quiet = subprocess.DEVNULL
        with subprocess.Popen(pinned(SERVER_CPU, command), stdout=quiet, stderr=quiet) as process:
            try:
                time.sleep(0.5)
                yield port
            finally:
                process.terminate()


if __name__ == "__main__":
    names, count = read_choice(__doc__, ["9B", "12KB"])
    print_header("File", "cowrk, a CPU-second", "Ratio of rates", "Ratio for each CPU-second")
    for name in names:
        with quic_server() as quic_port:
            url = local_url(quic_port, name, "https")
            entrants: dict[str, Command] = {
                "cowrk": [COWRK, "--http3", "-t1", "-c10", "--streams=32", "-d2", url],
                "h2load": ["h2load", "--alpn-list=h3", "-t1", "-c10", "-m32", "-D2", url],
            }
            rounds = Rounds(entrants, count)
        ratios = (rounds.ratio("cowrk", "h2load", figure) for figure in ("rate", "per_cpu"))
        print_row(name, f"{rounds.median('cowrk', 'per_cpu'):,.0f}", *ratios)
