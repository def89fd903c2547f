#!/usr/bin/env python3
"""A flow of three steps with two JSON captures, against wrk on a plain URL; and the memory of its users."""

import argparse
import sys
import tempfile
from pathlib import Path

import harness
from harness import COWRK, Command, Rounds, local_url, print_header, print_row
from memory import peak_megabytes

# Each reply is about 1 KB of JSON, and sets a cookie, which the flow's users keep and send back.
FLOW = """
[[step]]
name = "login"
url = "/login"
body = '{{"user":"ann"}}'
capture.token = {{ json = "/items/0/sku" }}
{think}

[[step]]
name = "create"
url = "/items"
header = ["Authorization: Bearer {{{{token}}}}"]
body = '{{"title":"x"}}'
capture.id = {{ json = "/id" }}
{think}

[[step]]
name = "read"
url = "/items/{{{{id}}}}"
header = ["Authorization: Bearer {{{{token}}}}"]
{think}
"""
MOST_MEGABYTES = 80


def race(flow: Path, count: int) -> bool:
    flow.write_text(FLOW.format(think=""))
    print_header("Flow / wrk", "Rate", "Responses a CPU-second")
    holds = True
    for connections in 100, 600:
        with harness.bare_server(harness.Replies()) as port:
            load = ["-t1", f"-c{connections}", "-d2", local_url(port)]
            entrants: dict[str, Command] = {
                "flow": [COWRK, "--config", flow, "--check=errors=0,read.good>0", *load],
                "wrk": ["wrk", *load],
            }
            rounds = Rounds(entrants, count)
        per_cpu = rounds.ratio("flow", "wrk", "per_cpu")
        print_row(f"{connections} connections", rounds.ratio("flow", "wrk"), per_cpu)
        holds = holds and per_cpu >= 1
    return holds


def memory(flow: Path) -> bool:
    flow.write_text(FLOW.format(think='think = "1s..3s"'))
    with harness.bare_server(harness.Replies(), spins=False) as port:
        peak = peak_megabytes(
            COWRK, "--config", flow, "-c10000", "-d10", "--check=errors=0,read.good>10000", local_url(port)
        )
    print_header("Run", "Peak resident memory, MB")
    print_row("10,000 thinking users", peak)
    return peak <= MOST_MEGABYTES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        flow = Path(folder, "flow.toml")
        if not all([race(flow, options.rounds), memory(flow)]):
            sys.exit(f"a flow is slower than wrk, or takes more than {MOST_MEGABYTES} MB")


if __name__ == "__main__":
    main()
