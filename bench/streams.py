#!/usr/bin/env python3
"""Races WebSocket and gRPC against gcannon, h2load and ghz, if they are on PATH. Follows many streams."""

import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from harness import (
    BIN,
    COWRK,
    WARMUP,
    Command,
    Rounds,
    cowrk_serve,
    find,
    local_url,
    print_header,
    print_row,
    read_choice,
    result_of,
    run_client,
    server,
)

SCHEMA = """syntax = "proto3"; package bench;
message Text { string text = 1; }
service Echo { rpc Say(Text) returns (Text); }
"""
# A body whose one message has "hello" in its first field.
GRPC_MESSAGE = b"\0\0\0\0\x07\x0a\x05hello"


def race(title: str, ours: Mapping[str, Command], peers: Mapping[str, Command], count: int) -> None:
    present = {name: command for name, command in peers.items() if find(name)}
    for name in peers.keys() - present.keys():
        print(f"not on PATH, and so left out: {name}", file=sys.stderr)
    rounds = Rounds({**ours, **present}, count)
    for name in ours:
        for peer in present:
            ratios = [rounds.ratio(name, peer), rounds.ratio(name, peer, "per_cpu")]
            print_row(f"{title}: {name} / {peer}", f"{rounds.median(name, 'per_cpu'):,.0f}", *ratios)


def websocket(count: int) -> None:
    message = '{"type":"chat","room":42,"text":"Is anybody there?"}'
    with cowrk_serve("ws") as port:
        for depth in 1, 16:
            ours = [COWRK, "-t1", "-c100", "-d1", WARMUP, f"--pipeline={depth}", "-b", message]
            theirs = ["gcannon", local_url(port), "-t", 1, "-c", 100, "-d", "1s", "-p", depth]
            race(
                f"WebSocket echo, {depth} at a time",
                {"cowrk": [*ours, local_url(port, scheme="ws")]},
                {"gcannon": [*theirs, "--ws", "--ws-msg", message]},
                count,
            )


def grpc(count: int) -> None:
    with server(lambda port: [BIN / "bare-http2", port]) as port, tempfile.TemporaryDirectory() as scratch:
        schema, body = Path(scratch, "bench.proto"), Path(scratch, "body")
        schema.write_text(SCHEMA)
        body.write_bytes(GRPC_MESSAGE)
        call = ["--proto", schema, "--grpc=bench.Echo/Say", local_url(port)]
        ours = [COWRK, "-t1", "-c10", "--streams=32", "-d2", *call]
        fields = ["-Hcontent-type: application/grpc", "-Hte: trailers", "-Hgrpc-timeout: 2000m"]
        ghz = ["ghz", "--insecure", "--proto", schema, "--call=bench.Echo/Say", "--connections=10", "-c320"]
        race(
            "Unary gRPC",
            {
                "cowrk": [*ours, '-b{"text":"hello"}'],
                "cowrk with a placeholder": [*ours, "--template", '-b{"text":"{{seq}}"}'],
            },
            {
                "h2load": [
                    "h2load",
                    "-t1",
                    "-c10",
                    "-m32",
                    "-D2",
                    "-d",
                    body,
                    *fields,
                    local_url(port, "bench.Echo/Say"),
                ],
                "ghz": [*ghz, "-z2s", "--duration-stop=wait", '-d{"text":"hello"}', f"127.0.0.1:{port}"],
            },
            count,
        )


def events(_count: int) -> None:
    print_header("10,000 streams of 20 events a second", "Events a second", "Client CPU", "Peak memory, MB")
    with cowrk_serve("events", "--tokens=0", "--gap=50ms") as port:
        for flag in "--sse", "--llm":
            flags = [flag, "-t1", "-c10000", "--warmup=3s", "-d5", local_url(port)]
            result = result_of(*flags)
            peak = int(run_client(["/usr/bin/time", "-f", "%M", COWRK, *flags])[0].split()[-1])
            if any(result["errors"]["causes"].values()):
                print(f"warning: {result['errors']['causes']}", file=sys.stderr)
            print_row(
                f"`{flag}`", f"{result['events']['per_second']:,.0f}", result["generator"]["cpu"], peak / 1000
            )


PARTS: dict[str, Callable[[int], None]] = {"websocket": websocket, "grpc": grpc, "events": events}

if __name__ == "__main__":
    names, rounds_each = read_choice(__doc__, PARTS)
    if set(names) != {"events"}:
        print_header("Comparison", "cowrk, a CPU-second", "Ratio of rates", "Ratio for each CPU-second")
    for chosen in names:
        PARTS[chosen](rounds_each)
