#!/usr/bin/env python3
"""What each feature costs, as ratios from paired rounds."""

import os
import pty
import tempfile
import threading
from functools import partial
from pathlib import Path
from statistics import median

import harness
from harness import BIN, COWRK, Command, Rounds, local_url, measure, print_header, print_row

LOAD = ["-t1", "-c100", "-d1"]
LUA = {
    "request()": 'n = 0 function request() n = n + 1 return wrk.format(nil, "/item/" .. n) end',
    "response()": """bad = 0
        function response(status, headers, body)
          local right = status == 200 and headers["ETag"] and body:find('"state":"ok"', 1, true)
          if not right then bad = bad + 1 end
        end""",
}
ORDER = '{"order":{{seq}},"id":"{{uuid}}","quantity":{{rand:1:9}}}'
POST = ["--template", "-HContent-Type: application/json", "-b", ORDER]


def report(title: str, rounds: Rounds, name: str, baseline: str) -> None:
    print_row(
        f"{title}: {name} / {baseline}", rounds.ratio(name, baseline), rounds.ratio(name, baseline, "per_cpu")
    )


def against(peer: str, title: str, ours: Command, theirs: Command, count: int) -> None:
    report(title, Rounds({"cowrk": [COWRK, *ours], peer: [peer, *theirs]}, count), "cowrk", peer)


def scripts(count: int) -> None:
    with harness.bare_server(harness.Replies()) as port:
        url = local_url(port)
        entrants = {
            "plain": [COWRK, *LOAD, url],
            "scenario": [BIN / "one-request", *LOAD, url],
            "JSON field": [BIN / "one-field", *LOAD, "--check=checks=100%", url],
            "POST template": [COWRK, *LOAD, *POST, url + "{{seq}}"],
            "--expect-status": [COWRK, *LOAD, "--expect-status=200", "--check=errors=0", url],
            "--expect-body": [COWRK, *LOAD, '--expect-body="state":"ok"', "--check=errors=0", url],
            "--expect-json": [COWRK, *LOAD, "--expect-json=/state=ok", "--check=errors=0", url],
            "--log-requests": [COWRK, *LOAD, "--log-requests=/dev/null", url],
            "--group-by": [COWRK, *LOAD, "--group-by=header:Content-Type", url],
            "--server-timing": [COWRK, *LOAD, "--server-timing", url],
            "every response a failure": [COWRK, *LOAD, "--expect-status=201", url],
        }
        rounds = Rounds(entrants, count)
        for name in list(entrants)[1:]:
            report("API", rounds, name, "plain")


def traffic(count: int) -> None:
    with harness.bare_server(harness.Replies()) as port, tempfile.NamedTemporaryFile("w") as test:
        targets = (f'[[target]]\nurl = "/item/{i}"\nweight = {1 + i % 37}\n' for i in range(1000))
        Path(test.name).write_text("".join(targets))
        plain = [COWRK, *LOAD, local_url(port)]
        entrants = {"plain": plain, "1,000 weighted targets": [*plain, "--config", test.name]}
        report("API", Rounds(entrants, count), "1,000 weighted targets", "plain")


def lua(count: int) -> None:
    with harness.bare_server(harness.Replies()) as port, tempfile.NamedTemporaryFile(
        "w", suffix=".lua"
    ) as script:
        for name, source in LUA.items():
            Path(script.name).write_text(source)
            load = [*LOAD, "-s", script.name, local_url(port)]
            against("wrk", f"API, Lua {name}", load, load, count)


def tls(count: int) -> None:
    # wrk's clock runs during its handshakes, and a hundred of them would fill much of a short run.
    few = ["-t1", "-c10", "-d2"]
    with harness.nginx("ssl") as port, tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        for name, path in {"API": "api/", "chunked": "chunked/", "1-16KB": "mixed/"}.items():
            load = [*few, local_url(port, path, "https")]
            against("wrk", f"nginx, TLS, {name}", load, load, count)
        Path(script.name).write_text("""n = 0 wrk.headers["Content-Type"] = "application/json"
            function request()
              n = n + 1
              local form = '{"order":%d,"id":"%036x","quantity":%d}'
              return wrk.format("POST", nil, nil, form:format(n, math.random(2^31), math.random(9)))
            end""")
        load = [*few, local_url(port, "api/", "https")]
        against("wrk", "nginx, TLS, POST template", [*load, *POST], [*load, "-s", script.name], count)
        closing = [*load, "-HConnection: close"]
        against("wrk", "nginx, TLS, API, a connection a request", closing, closing, count)


def race_h2load(title: str, url: str, count: int, posts: bool = False, in_turns: bool = False) -> None:
    """Ten connections of 32 streams, with a different path under `url` in each request."""
    with tempfile.NamedTemporaryFile("w") as urls, tempfile.NamedTemporaryFile("w") as body:
        Path(body.name).write_text(ORDER)
        Path(urls.name).write_text("".join(f"{url}{i}\n" for i in range(1000, 2000)))
        ours = ["-t1", "-c10", "-d1", "--http2", "--streams=32", "--template", url + "{{rand:1000:1999}}"]
        theirs = ["-t1", "-c10", "-D1", "-m32", "-i", urls.name]
        if posts:
            ours += POST
            theirs += ["-d", body.name, "-HContent-Type: application/json"]
        # A batch process does not interrupt the server, so it finds the responses waiting, as a client does
        # that is the limit.
        place = harness.pinned(harness.SERVER_CPU, ["chrt", "--batch", 0]) if in_turns else []
        entrants: dict[str, Command] = {
            "cowrk": [*place, COWRK, *ours],
            "h2load": [*place, "h2load", *theirs],
        }
        report(f"{title}, in turns" if in_turns else title, Rounds(entrants, count), "cowrk", "h2load")


def http2(count: int) -> None:
    with harness.server(lambda port: [BIN / "bare-http2", port]) as port:
        load = ["-t1", "-c10", local_url(port)]
        ours, theirs = [*load, "-d1", "--http2", "--streams=32"], [*load, "-D1", "-m32"]
        against("h2load", "bare, HTTP/2, API, one request repeated", ours, theirs, count)
        race_h2load("bare, HTTP/2, API", local_url(port, "item/"), count)
    for scheme, listen in (("http", "http2"), ("https", "ssl http2")):
        with harness.nginx(listen) as port:
            title = f"nginx, HTTP/2, {scheme}"
            for name, path in ("API", "api"), ("1-16KB", "mixed"), ("POST", "api"):
                url = local_url(port, f"{path}/item/", scheme)
                for in_turns in False, True:
                    race_h2load(f"{title}, {name}", url, count, name == "POST", in_turns)
    with harness.caddy() as port:
        for in_turns in False, True:
            race_h2load("Caddy, HTTP/2, http, API", local_url(port, "item/"), count, in_turns=in_turns)


def live_view(count: int) -> None:
    screen, terminal = pty.openpty()
    threading.Thread(target=lambda: all(iter(lambda: os.read(screen, 4096), b"")), daemon=True).start()
    with harness.bare_server(harness.HELLO) as port:
        shown = [COWRK, *LOAD, local_url(port)]
        entrants = {
            "shown": partial(measure, shown, terminal),
            "quiet": partial(measure, [*shown, "-q"], terminal),
        }
        report("Live view", Rounds(entrants, count), "shown", "quiet")


def servers(count: int) -> None:
    print_header("Server", "Responses a second")
    with harness.bare_server(harness.HELLO, spins=False) as bare, harness.cowrk_serve("hello") as hello:
        rounds = Rounds(
            {"bare": [COWRK, *LOAD, local_url(bare)], "hello": [COWRK, *LOAD, local_url(hello)]}, count
        )
        print_row("hello / bare server", rounds.ratio("hello", "bare"))
    with (
        harness.site() as folder,
        harness.nginx() as nginx,
        harness.cowrk_serve("files", folder) as sync,
        harness.cowrk_serve("files", folder, "--file-io=ring") as ring,
        harness.cowrk_serve("files", folder, "--executor=epoll") as epoll,
    ):
        ports = {"uring, sync": sync, "uring, ring": ring, "epoll, sync": epoll, "nginx": nginx}
        for size in harness.FILE_SIZES:
            rounds = Rounds(
                {name: [COWRK, *LOAD, local_url(port, size)] for name, port in ports.items()}, count
            )
            for name in list(ports)[:-1]:
                print_row(f"files, {size}: {name} / nginx", rounds.ratio(name, "nginx"))


def latency(count: int) -> None:
    print_header("One connection", "cowrk's median, us", "wrk's median, us", "Ratio")
    with harness.bare_server(harness.HELLO) as port:
        load = ["-t1", "-c1", "-d1", "--latency", local_url(port)]
        rounds = Rounds({"cowrk": [COWRK, *load], "wrk": ["wrk", *load]}, count)
    medians = [rounds.median(name, "p50_us") for name in ("cowrk", "wrk")]
    print_row("bare server", *medians, rounds.ratio("cowrk", "wrk", "p50_us"))


def pacing(count: int) -> None:
    print_header("Offered a second", "Worst rate error", "Median from due, us", "From send, us", "Client CPU")
    with harness.cowrk_serve("hello") as port:
        for rate in (2000, 20000):
            runs = [
                harness.result_of("-t1", "-c10", "-d2", f"-R{rate}", local_url(port)) for _ in range(count)
            ]
            error = max(abs(run["requests"]["per_second"] / rate - 1) for run in runs)
            medians = [
                median(run[kind]["p50"] for run in runs) for kind in ("latency_us", "uncorrected_latency_us")
            ]
            print_row(
                rate, f"{error:.2%}", *medians, f"{median(run['generator']['cpu'] for run in runs):.0%}"
            )


RATIOS = (scripts, traffic, lua, tls, http2, live_view)
BENCHMARKS = {function.__name__: function for function in (*RATIOS, servers, latency, pacing)}


def main() -> None:
    names, count = harness.read_choice(__doc__, BENCHMARKS)
    chosen = [BENCHMARKS[name] for name in names]
    if chosen[0] in RATIOS:
        print_header("Comparison", "Responses a second", "A second of client CPU")
    for function in chosen:
        function(count)


if __name__ == "__main__":
    main()
