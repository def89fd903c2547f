#!/usr/bin/python3
"""Repeats four published comparisons of I/O models, and draws a plot for each."""

import argparse
import contextlib
import csv
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import harness
from harness import COWRK, Command, Rounds, Sample, local_url, measure, print_header, print_row
from plots import Panel, draw

Entrants = Mapping[str, Command | Callable[[], Sample]]


@dataclass
class Study:
    full: bool
    remote: str | None
    rounds: int = 5

    def grid(self, quick: Sequence[int], full: Sequence[int]) -> Sequence[int]:
        return full if self.full else quick

    def panel(self, title: str, grid: Sequence[int], entrants_at: Callable[[int], Entrants]) -> Panel:
        return Panel(title, {count: Rounds(entrants_at(count), self.rounds) for count in grid})

    def against_servers(
        self,
        title: str,
        grid: Sequence[int],
        servers: Mapping[str, Command],
        url: Callable[[int], str],
        *flags: str,
        response_bytes: int = 0,
    ) -> Panel:
        def run(arguments: Command, connections: int) -> Sample:
            # A server for each run, so that none inherits another's backlog or polling thread.
            with harness.cowrk_serve(*arguments) as port:
                # Long enough for every connection to finish a few responses.
                seconds = max(5 if self.full else 0.6, connections * (250e-6 + response_bytes / 400e6))
                load = ["-t1", f"-c{connections}", f"-d{seconds * 1000:.0f}ms", "-T120", "-L"]
                return measure([COWRK, *load, *flags, url(port)])

        return self.panel(
            title, grid, lambda count: {name: partial(run, a, count) for name, a in servers.items()}
        )


def clients(study: Study) -> list[Panel]:
    """A: HTTP clients against nginx"""
    with contextlib.ExitStack() as stack:
        url = study.remote or local_url(stack.enter_context(harness.nginx()))

        def entrants_at(connections: int) -> Entrants:
            load = ["-t1", f"-c{connections}", "-d5" if study.full else "-d1", "--latency", url]
            ours = {name: [COWRK, f"--executor={name}", *load] for name in ("uring-nb", "uring", "epoll")}
            return {"wrk": ["wrk", *load], **ours}

        grid = study.grid([1, 10, 50, 100, 300, 600], [1, *range(10, 60, 10), *range(100, 700, 100)])
        return [study.panel("a 13-byte reply", grid, entrants_at)]


def echo_servers(study: Study) -> list[Panel]:
    """B: echo servers"""
    servers = {name: ["echo", f"--executor={name}"] for name in ("epoll", "uring")}
    grid, url = [1, 50, 150, 300, 500, 1000], partial(local_url, scheme="tcp")
    return [
        study.against_servers(f"{size} bytes", grid, servers, url, f"--message-size={size}")
        for size in study.grid([128, 1000], [128, 512, 1000])
    ]


def file_servers(study: Study) -> list[Panel]:
    """C: file servers that close each connection"""
    modes = {
        "epoll": ["--executor=epoll"],
        "poll": ["--executor=poll"],
        "uring simple": [],
        "uring full": ["--file-io=ring"],
        "uring simple, SQPOLL": ["--sqpoll"],
        "uring full, SQPOLL": ["--file-io=ring", "--sqpoll"],
    }
    study = replace(study, rounds=3)
    published_grid = [1, *(2**power for power in range(2, 14))]
    with harness.site() as folder:
        servers = {name: ["files", folder, "--close", *flags] for name, flags in modes.items()}
        return [
            study.against_servers(
                name,
                study.grid([1, 32, 512, 8192] if size < 1e6 else [1, 32, 512], published_grid),
                servers,
                partial(local_url, path=name),
                "--no-keepalive",
                response_bytes=size,
            )
            for name, size in harness.FILE_SIZES.items()
        ]


def server_models(study: Study) -> list[Panel]:
    """D: server models"""
    servers = {
        **{name: ["hello", f"--executor={name}"] for name in ("epoll", "blocking", "select", "uring")},
        "thread per connection": ["hello", "--thread-per-connection"],
        "4 epoll processes": ["hello", "--executor=epoll", "--processes=4"],
    }
    return [
        study.against_servers(
            "a fixed reply", study.grid([10, 50, 100], range(10, 110, 10)), servers, local_url
        )
    ]


EXPERIMENTS = {"a": clients, "b": echo_servers, "c": file_servers, "d": server_models}


def print_ratios(panel: Panel, clients_differ: bool) -> None:
    baseline, *others = panel.systems
    print_header(f"Connections, {panel.title}", *map(str, panel.points))
    print_row(
        f"{baseline}, a second", *(f"{rounds.median(baseline):,.0f}" for rounds in panel.points.values())
    )
    for name in others:
        print_row(name, *(rounds.ratio(name, baseline) for rounds in panel.points.values()))
    for name in others if clients_differ else []:
        ratios = (rounds.ratio(name, baseline, "per_cpu") for rounds in panel.points.values())
        print_row(f"{name}, per CPU second", *ratios)


def write_samples(path: Path, panels: list[Panel]) -> None:
    with path.open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["case", "connections", "system", "per_second", "p50_us", "p99_us", "errors"])
        for panel in panels:
            for count, rounds in panel.points.items():
                for name, samples in rounds.samples.items():
                    rows.writerows(
                        [panel.title, count, name, s.rate, s.p50_us, s.p99_us, s.errors] for s in samples
                    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("letters", nargs="?", default="abcd", help="which experiments to run (abcd)")
    parser.add_argument("--full", action="store_true", help="follow the published grids; it takes hours")
    parser.add_argument("--remote", metavar="URL", help="run A against this server, not a local nginx")
    parser.add_argument("--output", type=Path, default=harness.BIN.parent / "experiments", metavar="FOLDER")
    options = parser.parse_args()
    if not set(options.letters.lower()) <= EXPERIMENTS.keys():
        parser.error("the experiments are a, b, c and d")
    options.output.mkdir(parents=True, exist_ok=True)
    for letter in options.letters.lower():
        title = str(EXPERIMENTS[letter].__doc__)
        print(f"\n{title}", flush=True)
        panels = EXPERIMENTS[letter](Study(options.full, options.remote))
        for panel in panels:
            print_ratios(panel, clients_differ=letter == "a")
        write_samples(options.output / f"experiment-{letter}.csv", panels)
        draw(options.output / f"experiment-{letter}.png", title, panels)


if __name__ == "__main__":
    main()
