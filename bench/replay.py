#!/usr/bin/env python3
"""The time and memory that a log takes, from `cowrk import log` to the first response of its replay."""

import gzip
import json
import random
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from harness import COWRK, cowrk_serve, local_url, print_header, print_row, read_choice

SIZES = (100_000, 1_000_000)
SITE = "https://www.shop.example"
WORDS = ("lamp", "desk", "chair", "oak", "walnut", "linen", "outdoor", "kitchen", "storage", "lighting")
SYSTEMS = ("Windows NT 10.0; Win64; x64", "Macintosh; Intel Mac OS X 10_15_7", "Linux; Android 10; K")


@dataclass
class Visit:
    seconds: float
    client: str
    method: str
    path: str
    status: int
    referer: str
    agent: str

    def when(self, layout: str) -> str:
        return time.strftime(layout, time.gmtime(self.seconds))


def draw_path(dice: random.Random) -> str:
    one, other = dice.choices(WORDS, k=2)
    number = dice.getrandbits(30)
    kind = dice.randrange(4)
    if kind == 0:
        return (
            f"/products/{one}-{other}-{number}?utm_source=newsletter&utm_medium=email&variant={number % 97}"
        )
    if kind == 1:
        return f"/api/v2/search?q={one}%20{other}&page={number % 40}&sort=price&_={number}"
    if kind == 2:
        return f"/media/catalog/{one}/{dice.getrandbits(128):032x}.webp?width=640"
    return f"/api/v2/carts/{dice.getrandbits(64):016x}/items/{number}"


def visits(count: int) -> Iterator[Visit]:
    """A thousand a second, a little out of order. All paths differ, and so do half of the referers."""
    dice = random.Random(1)
    agents = [
        f"Mozilla/5.0 ({dice.choice(SYSTEMS)}) AppleWebKit/537.36 (KHTML, like Gecko) "
        f"Chrome/{100 + i % 40}.0.{5000 + i}.{i % 200} Safari/537.36"
        for i in range(5000)
    ]
    pages = [SITE + draw_path(dice) for _ in range(1000)]
    for i in range(count):
        yield Visit(
            1767225600 + i / 1000 + dice.random() / 10,
            f"198.51.100.{i % 250}",
            "POST" if i % 20 == 7 else "GET",
            draw_path(dice),
            302 if i % 50 == 9 else 200,
            SITE + draw_path(dice) if i % 2 else dice.choice(pages),
            dice.choice(agents),
        )


def combined_line(visit: Visit) -> str:
    start = f"{visit.client} - - [{visit.when('%d/%b/%Y:%H:%M:%S')} +0000]"
    request = f"{visit.method} {visit.path} HTTP/2.0"
    return f'{start} "{request}" {visit.status} 5120 "{visit.referer}" "{visit.agent}"'


def amazon_line(visit: Visit) -> str:
    when = f"{visit.when('%Y-%m-%dT%H:%M:%S')}.{int(visit.seconds % 1 * 1e6):06}Z"
    group = "arn:aws:elasticloadbalancing:eu-west-1:111122223333:targetgroup/shop/0123456789abcdef"
    return (
        f"h2 {when} app/shop/0123456789abcdef {visit.client}:50312 10.0.0.7:80 0.001 0.020 0.000 "
        f'{visit.status} {visit.status} 230 5120 "{visit.method} {SITE}:443{visit.path} HTTP/2.0" '
        f'"{visit.agent}" TLS_AES_128_GCM_SHA256 TLSv1.3 {group} "Root=1-69560000-0123456789abcdef01234567" '
        f'"www.shop.example" "session-reused" 0 {when} "forward" "-" "-" "10.0.0.7:80" "{visit.status}" '
        '"-" "-" TID_0123456789abcdef'
    )


def caddy_line(visit: Visit) -> str:
    headers = {"User-Agent": [visit.agent], "Referer": [visit.referer], "Accept-Encoding": ["gzip, br"]}
    request = {"remote_ip": visit.client, "remote_port": "50312", "proto": "HTTP/2.0", "method": visit.method}
    line = {
        "level": "info",
        "ts": visit.seconds,
        "logger": "http.log.access",
        "msg": "handled request",
        "request": {**request, "host": "www.shop.example", "uri": visit.path, "headers": headers},
        "duration": 0.0204,
        "size": 5120,
        "status": visit.status,
        "resp_headers": {"Server": ["Caddy"], "Content-Type": ["application/json"]},
    }
    return json.dumps(line, separators=(",", ":"))


FORMATS: dict[str, Callable[[Visit], str]] = {
    "combined": combined_line,
    "combined.gz": combined_line,
    "alb": amazon_line,
    "caddy": caddy_line,
}


def write_log(path: Path, count: int) -> None:
    with gzip.open(path, "wt", compresslevel=6) if path.suffix == ".gz" else path.open("w") as file:
        file.writelines(FORMATS[path.name](visit) + "\n" for visit in visits(count))


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


def cost_of(*arguments: object, output: Path) -> Cost:
    with output.open("w") as file:
        command = ["time", "-f", "%e %U %S %M", str(COWRK), *map(str, arguments)]
        said = subprocess.run(command, stdout=file, stderr=subprocess.PIPE, text=True, check=True).stderr
    seconds, user, system, kibibytes = map(float, said.splitlines()[-1].split())
    return Cost(seconds, user + system, kibibytes * 1024 / 1e6)


def measure_log(log: Path, url: str, rounds: int) -> list[float]:
    imports, starts = [], []
    for _ in range(rounds):
        test = log.with_name("test.toml")
        imports.append(cost_of("import", "log", log, "--url", url, output=test))
        starts.append(cost_of("--config", test, "--replay", "-n1", output=log.with_name("report")))
        test.unlink()
    pairs = list(zip(imports, starts, strict=True))
    return [
        median(each.seconds for each in imports),
        median(each.seconds for each in starts),
        median(first.seconds + second.seconds for first, second in pairs),
        median(first.cpu_seconds + second.cpu_seconds for first, second in pairs),
        round(max(each.megabytes for each in imports)),
        round(max(each.megabytes for each in starts)),
    ]


def main() -> None:
    names, rounds = read_choice(__doc__, FORMATS)
    times = ("Import, s", "Start, s", "Both, s", "Both, CPU s")
    print_header("Log", "Lines", "Size, MB", *times, "Import, peak MB", "Replay, peak MB")
    with cowrk_serve("hello") as port, tempfile.TemporaryDirectory() as folder:
        for name in names:
            for count in SIZES:
                log = Path(folder, name)
                write_log(log, count)
                size = round(log.stat().st_size / 1e6)
                print_row(f"`{name}`", f"{count:,}", size, *measure_log(log, local_url(port), rounds))
                log.unlink()


if __name__ == "__main__":
    main()
