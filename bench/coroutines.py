#!/usr/bin/env python3
"""Races the awaitables against Boost.Asio's, against hand-written loops, and against redis-benchmark."""

import json
import re
import subprocess
import tempfile
import time
from functools import partial

import harness
from harness import BIN, Rounds, Sample, print_header, print_row

EXECUTORS = ("uring", "epoll")


def microbenchmark(*flags: str) -> str:
    words = harness.pinned(harness.CLIENT_CPU, [BIN / "cowrk-bench", *flags])
    return subprocess.run(words, capture_output=True, check=True, text=True).stdout


def time_of(name: str) -> Sample:
    out = microbenchmark(
        f"--benchmark_filter=^{name}/", "--benchmark_format=json", "--benchmark_min_time=0.15"
    )
    (run,) = json.loads(out)["benchmarks"]
    return Sample(1e9 / run["real_time"], 1e9 / run["cpu_time"])


def asio(count: int) -> None:
    print_header("Work", "Asio, ns", *(f"Operations a second, {name} / Asio" for name in EXECUTORS))
    for line in microbenchmark("--benchmark_filter=/asio/", "--benchmark_list_tests").split():
        case = line.removesuffix("/real_time")
        entrants = {name: partial(time_of, case.replace("asio", name)) for name in ("asio", *EXECUTORS)}
        rounds = Rounds(entrants, count)
        ratios = (rounds.ratio(name, "asio") for name in EXECUTORS)
        print_row(case.replace("/asio", ""), round(1e9 / rounds.median("asio")), *ratios)


def by_hand(count: int) -> None:
    print_header("Ping-pong", "Time with coroutines / by hand", "Time on the public API / internal")
    for case in (f"{executor}/connections:{n}" for executor in EXECUTORS for n in (1, 16, 256)):
        names = ("ping_pong", "ping_pong_by_hand", "race_ping_pong")
        rounds = Rounds({name: partial(time_of, f"{name}/{case}") for name in names}, count)
        print_row(case, rounds.ratio(names[1], names[0]), rounds.ratio(names[0], names[2]))


def whole_run(command: harness.Command, responses: int) -> Sample:
    """The CPU time of the whole process counts, for both tools."""
    start = time.monotonic()
    out, cpu_s = harness.cpu_time_of(command)
    return Sample(
        responses / (time.monotonic() - start),
        responses / cpu_s,
        errors=len(re.findall("Socket errors|Error from server", out)),
    )


def redis(count: int) -> None:
    print_header(
        "Pipeline", "redis-benchmark, per CPU-second", *(f"{name} / redis-benchmark" for name in EXECUTORS)
    )
    with (
        tempfile.TemporaryDirectory() as folder,
        harness.server(
            lambda port: [
                "redis-server",
                "--port",
                port,
                "--bind",
                "127.0.0.1",
                "--save",
                "",
                "--dir",
                folder,
            ]
        ) as port,
    ):
        example = [BIN / "example-redis", "-t1", "-c50"]
        url = f"tcp://127.0.0.1:{port}"
        for depth, responses in ((2, 400_000), (16, 1_600_000), (64, 2_560_000)):
            entrants = {
                name: partial(
                    whole_run, [*example, f"--executor={name}", f"-n{responses}", url, depth], responses
                )
                for name in EXECUTORS
            }
            peer = [
                "redis-benchmark",
                "-p",
                port,
                "-q",
                "-c",
                50,
                "-t",
                "set,get",
                "-r",
                100_000,
                "-P",
                depth,
            ]
            entrants["peer"] = partial(whole_run, [*peer, "-n", responses // 2], responses)
            rounds = Rounds(entrants, count)
            ratios = (rounds.ratio(name, "peer", "per_cpu") for name in EXECUTORS)
            print_row(depth, f"{rounds.median('peer', 'per_cpu'):,.0f}", *ratios)


RACES = {function.__name__: function for function in (asio, by_hand, redis)}


def main() -> None:
    names, count = harness.read_choice(__doc__, RACES)
    for name in names:
        RACES[name](count)


if __name__ == "__main__":
    main()
