"""Stands in for cowrk in the manual's examples. Usage: short_run.py FAILURES PROGRAM ARGUMENTS...

It runs the program with every duration cut short. A failed or undecided check counts as success if the server
answered, because such a run proves nothing about speed. Any other failure is also added to the file
FAILURES.
"""

import json
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tomllib

NO_PASS = {3, 5}
NO_LOAD = {"compare", "import", "merge", "report", "-h", "--help", "-v", "--version", "--debug"}
TIME = r"\d[\d.]*(?:us|ms|s|m|h)?"
CAPS = {"warmup": "100ms", "drain": "500ms", "progress": "200ms"}
TIMED = {"duration", "stages", "users", "start-at", *CAPS}


def joined(words):
    """The words, with each flag that matters here spelled as --name=value."""
    words = iter(words)
    for word in words:
        if word == "--":
            yield from (word, *words)
        elif word.startswith("--") and word[2:] in {*TIMED, "config", "json"}:
            yield f"{word}={next(words, '')}"
        elif re.fullmatch(f"-d({TIME})?", word):
            yield f"--duration={word[2:] or next(words, '')}"
        else:
            yield word


def value_of(name, words):
    values = [word.partition("=")[2] for word in words if word.startswith(f"--{name}=")]
    return values[-1] if values else None


def test_file_flags(words):
    path = Path(value_of("config", words) or "")
    settings = tomllib.loads(path.read_text()) if path.is_file() else {}
    return [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]


def has_any(words, *names):
    return any(word.partition("=")[0] in names for word in words)


def shortened(words):
    """Only well-formed times are replaced, so that cowrk still refuses the others."""
    from_file = test_file_flags(words)
    length = "200ms" if has_any(words + from_file, "--sweep", "--repeat", "--find-rate") else "500ms"
    caps = CAPS | {"duration": length}

    def cut(word):
        name, _, value = word.removeprefix("--").partition("=")
        if not word.startswith("--") or name not in TIMED:
            return word
        if name == "start-at":
            return f"--start-at={time.time() + 1:.1f}"
        if name in caps:
            return f"--{name}={caps[name]}" if re.fullmatch(TIME, value) else word
        return re.sub(f"{TIME}:", "200ms:", word)

    # Of a flag that is given twice, the last counts.
    overrides = [word for word in from_file if has_any([word], "--warmup", "--drain")]
    is_counted = any(re.match(r"-n|--requests(=|$)", word) for word in words + from_file)
    return [f"--duration={'3s' if is_counted else length}", *map(cut, overrides + words)]


def was_answered(result):
    runs = result.get("runs") or [result]
    return any(run["requests"]["responses"] or not any(run["errors"].values()) for run in runs)


def run(command):
    with subprocess.Popen(command, close_fds=False) as process:
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, lambda received, _: process.send_signal(received))
        return process.wait()


def run_briefly(program, words):
    if not words or NO_LOAD.intersection(words):
        code = run([program, *words])
        return 0 if code in NO_PASS else code
    verb = [word for word in words[:1] if word == "versus"]
    words = list(joined(words[len(verb) :]))
    with tempfile.TemporaryDirectory() as scratch:
        named = value_of("json", test_file_flags(words) + words)
        result = Path(named or f"{scratch}/result.json")
        # Only one rank of an MPI run writes the result.
        added = [] if named or program.endswith("-mpi") else [f"--json={result}"]
        code = run([program, *verb, *added, *shortened(words)])
        if code in NO_PASS and (not result.is_file() or was_answered(json.loads(result.read_text()))):
            return 0
        return code


def main(failures, program, *words):
    code = run_briefly(program, words)
    if code != 0:
        with open(failures, "a") as log:
            print(f"exit {code}: {Path(program).name} {shlex.join(words)}", file=log)
    return code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
