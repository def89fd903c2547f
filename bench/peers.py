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
    HELLO,
    Command,
    Replies,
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
    replies: Replies
    connections: int = 100
    pipeline: int = 1


WORKLOADS = {
    **{f"api-c{count}": Workload(Replies(), count) for count in (1, 100, 4000)},
    "api-pipeline16": Workload(Replies(), pipeline=16),
    "chunked": Workload(Replies("chunked")),
    "chunked-pipeline16": Workload(Replies("chunked"), pipeline=16),
    "1-16KB": Workload(Replies("api", 1000, 16_000)),
    "hello": Workload(HELLO),
    "64KB": Workload(Replies("fixed", 65536, 65536)),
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
    commands: dict[str, Command] = {
        "cowrk": ours,
        "cowrk, epoll": [*ours, "--executor=epoll"],
        "wrk": ["wrk", "-t1", f"-c{count}", "-d1", url, *(["-s", script] if depth > 1 else [])],
        "h2load": ["h2load", "--h1", "-t1", f"-c{count}", f"-m{depth}", "-D1", url],
    }
    # gcannon cannot read a head of over 16 fields, and the bare loop needs all responses to be of one size.
    if work.replies.style == "fixed":
        commands["gcannon"] = ["gcannon", url, "-t", 1, "-c", count, "-d", "1s", "-p", depth]
        size = response_bytes(port, work.replies.largest_body)
        commands["bare loop"] = [BIN / "bare-client", port, count, 1, depth, size]
    return commands


def main() -> None:
    names, count = read_choice(__doc__, WORKLOADS)
    absent = [peer for peer in ("wrk", "h2load", "gcannon") if not find(peer)]
    if absent:
        print(f"not on PATH, and so left out: {', '.join(absent)}", file=sys.stderr)
    baseline = "cowrk" if "wrk" in absent else "wrk"

    print(f"Responses a second, and a second of client CPU, as multiples of those of {baseline}.")
    others = [
        e for e in ("cowrk", "cowrk, epoll", "h2load", "gcannon", "bare loop") if e not in (baseline, *absent)
    ]
    print_header("Workload", f"{baseline}, a second", *others)
    for name in names:
        work = WORKLOADS[name]
        with bare_server(work.replies) as port, tempfile.TemporaryDirectory() as scratch:
            present = {k: v for k, v in entrants(work, port, Path(scratch)).items() if k not in absent}
            rounds = Rounds(present, count)
        ratios = [
            f"{rounds.ratio(e, baseline):.2f} / {rounds.ratio(e, baseline, 'per_cpu'):.2f}"
            if e in present
            else "-"
            for e in others
        ]
        print_row(name, f"{rounds.median(baseline):,.0f}", *ratios)


if __name__ == "__main__":
    main()
