#!/usr/bin/env python3
"""Races wrk and cowrk's executors across a veth link between two network namespaces. It needs root."""

import contextlib
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from harness import (
    BIN,
    COWRK,
    SERVER_CPU,
    Command,
    Rounds,
    pinned,
    print_header,
    print_row,
    read_choice,
    run_client,
)

CLIENT, SERVER = (f"cowrk-bench-{os.getpid()}-{end}" for end in ("client", "server"))
# From the range that is set aside for benchmarks.
SOURCES = [f"198.18.0.{last}" for last in range(2, 8)]
URL = "http://198.18.0.1:8080/"
TARGETS: dict[str, Command] = {
    "packets": [BIN / "packet-server", "eth0", 13],
    "packets-1KB": [BIN / "packet-server", "eth0", 1000],
    "kernel": [BIN / "cowrk-serve", "hello", "--listen=198.18.0.1:8080"],
}
RACES = {
    f"{target}-c{count}": (target, count)
    for target, counts in {"packets": (1, 100, 600, 4000), "packets-1KB": (600,), "kernel": (600,)}.items()
    for count in counts
}


def ip(line: str) -> None:
    subprocess.run(["ip", *line.split()], check=True)


def inside(namespace: str, *command: object) -> list[str]:
    return ["ip", "netns", "exec", namespace, *map(str, command)]


@contextlib.contextmanager
def link_to(target: str) -> Iterator[None]:
    with contextlib.ExitStack() as undo:
        for namespace in CLIENT, SERVER:
            ip(f"netns add {namespace}")
            undo.callback(ip, f"netns delete {namespace}")
        ip(f"-n {CLIENT} link add eth0 type veth peer eth0 netns {SERVER}")
        for namespace, addresses in (CLIENT, SOURCES), (SERVER, ["198.18.0.1"]):
            for address in addresses:
                ip(f"-n {namespace} address add {address}/24 dev eth0")
            ip(f"-n {namespace} link set eth0 up")
        command = inside(SERVER, *pinned(SERVER_CPU, TARGETS[target]))
        undo.callback(undo.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL)).terminate)
        time.sleep(0.5)
        yield


def race(name: str, count: int) -> None:
    target, connections = RACES[name]
    load = ["-t1", f"-c{connections}", "-d1", URL]
    entrants = {kind: inside(CLIENT, COWRK, f"--executor={kind}", *load) for kind in ("uring", "xdp")}
    with link_to(target):
        rounds = Rounds({"wrk": inside(CLIENT, "wrk", *load), **entrants}, count)
    print_row(name, f"{rounds.median('wrk'):,.0f}", *(rounds.ratio(kind, "wrk") for kind in entrants))


def crowd() -> None:
    with link_to("packets"), tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "result.json")
        load = [
            COWRK,
            "--executor=xdp",
            "-t1",
            "-c200k",
            "-d5",
            f"--bind={','.join(SOURCES)}",
            f"--json={file}",
        ]
        peak = int(run_client(inside(CLIENT, "/usr/bin/time", "-f", "%M", *load, URL))[0].split()[-1])
        result = json.loads(file.read_text())
    print_header("Connections made", "Responses a second", "Errors", "Peak memory, MB")
    errors = sum(result["errors"]["causes"].values())
    print_row(result["connect_us"]["count"], f"{result['requests']['per_second']:,.0f}", errors, peak // 1000)


if __name__ == "__main__":
    names, rounds_each = read_choice(__doc__, [*RACES, "crowd"])
    print_header("Target and connections", "wrk, a second", "cowrk on io_uring", "cowrk on AF_XDP")
    for chosen in names:
        crowd() if chosen == "crowd" else race(chosen, rounds_each)
