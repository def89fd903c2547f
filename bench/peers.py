#!/usr/bin/env python3
"""Races cowrk, on one thread, against a bare loop and those of wrk, h2load and gcannon that are on PATH."""

import socket
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import (
    BIN,
    COWRK,
    Command,
    Rounds,
    bare_server,
    find,
    local_url,
    print_header,
    print_row,
    read_choice,
)


@dataclass
class Workload:
    connections: int
    pipeline: int = 1
    body_bytes: int = 13
    heads_differ: bool = False


WORKLOADS = {
    **{f"c{count}": Workload(count) for count in (1, 10, 100, 600, 4000)},
    "pipeline16": Workload(100, pipeline=16),
    "c100-differing": Workload(100, heads_differ=True),
    "pipeline16-differing": Workload(100, pipeline=16, heads_differ=True),
    "body64k": Workload(100, body_bytes=65536),
    "body2m": Workload(16, body_bytes=2_100_000),
}


def response_bytes(port: int, body_bytes: int) -> int:
    with socket.create_connection(("127.0.0.1", port)) as probe:
        probe.sendall(b"GET / HTTP/1.1\r\n\r\n")
        return probe.recv(1000).index(b"\r\n\r\n") + 4 + body_bytes


def entrants(work: Workload, port: int, scratch: Path) -> dict[str, Command]:
    url, count, depth = local_url(port), work.connections, work.pipeline
    script = scratch / "pipeline.lua"
    script.write_text(
        f"function init() all = wrk.format():rep({depth}) end function request() return all end"
    )
    ours = [COWRK, "-t1", f"-c{count}", "-d1", f"--pipeline={depth}", url]
    return {
        "cowrk": ours,
        "cowrk, epoll": [*ours, "--executor=epoll"],
        "bare loop": [BIN / "bare-client", port, count, 1, depth, response_bytes(port, work.body_bytes)],
        "wrk": ["wrk", "-t1", f"-c{count}", "-d1", url, *(["-s", script] if depth > 1 else [])],
        "h2load": ["h2load", "--h1", "-t1", f"-c{count}", f"-m{depth}", "-D1", url],
        "gcannon": ["gcannon", url, "-t", 1, "-c", count, "-d", "1s", "-p", depth],
    }


def main() -> None:
    names, count = read_choice(__doc__, WORKLOADS)
    absent = [peer for peer in ("wrk", "h2load", "gcannon") if not find(peer)]
    if absent:
        print(f"not on PATH, and so left out: {', '.join(absent)}", file=sys.stderr)
    baseline = "bare loop" if "wrk" in absent else "wrk"

    print(f"Responses a second, and a second of client CPU, as multiples of those of {baseline}.")
    for index, name in enumerate(names):
        work = WORKLOADS[name]
        modes = ["spin", "vary"] if work.heads_differ else ["spin"]
        with bare_server(work.body_bytes, *modes) as port, tempfile.TemporaryDirectory() as scratch:
            present = {k: v for k, v in entrants(work, port, Path(scratch)).items() if k not in absent}
            rounds = Rounds(present, count)
        others = [entrant for entrant in present if entrant != baseline]
        if index == 0:
            print_header("Workload", f"{baseline}, a second", *others)
        ratios = [
            f"{rounds.ratio(e, baseline):.2f} / {rounds.ratio(e, baseline, 'per_cpu'):.2f}" for e in others
        ]
        print_row(name, f"{rounds.median(baseline):,.0f}", *ratios)


if __name__ == "__main__":
    main()
