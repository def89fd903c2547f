#!/usr/bin/env python3
"""Peak memory by the number of connections and users, and a soak with connection churn."""

import argparse
import os
import re
import subprocess
import time
from pathlib import Path

from harness import BIN, COWRK, cowrk_serve, local_url, print_header, print_row, run_client


def peak_megabytes(*command: object) -> float:
    out, _ = run_client(["time", "-f", "peak %M", *command])
    return int(re.findall(r"peak (\d+)", out)[-1]) * 1024 / 1e6


def peaks(url: str) -> None:
    print_header("Run", "Peak resident memory, MB")
    for flags in ("-t1 -c100 -d2", "-t1 -c100 -d20", "-t2 -c100 -d2", "-t1 -c1100 -d2", "-t1 -c10100 -d2"):
        print_row(f"`{flags}`", peak_megabytes(COWRK, *flags.split(), url))
    print_row("10,000 thinking users", peak_megabytes(BIN / "example-shopper", "-c10000", "-d5", url))


def soak(url: str, seconds: int) -> None:
    print_header("Second", "Resident memory, MB", "Descriptors")
    flags = ["-t2", "-c200", "-R5k", "--requests-per-connection=5", f"-d{seconds + 1}", "-q"]
    # Few intervals, since those are meant to accumulate.
    flags.append(f"--interval={seconds}")
    with subprocess.Popen([COWRK, *flags, url]) as process:
        for tenth in range(1, 11):
            time.sleep(seconds / 10)
            pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
            descriptors = len(os.listdir(f"/proc/{process.pid}/fd"))
            print_row(seconds * tenth // 10, pages * os.sysconf("SC_PAGE_SIZE") / 1e6, descriptors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--soak", type=int, metavar="SECONDS", help="run the soak instead, for this long")
    options = parser.parse_args()
    with cowrk_serve("hello") as port:
        if options.soak:
            soak(local_url(port), options.soak)
        else:
            peaks(local_url(port))


if __name__ == "__main__":
    main()
