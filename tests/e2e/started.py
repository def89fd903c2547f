"""Commands for the servers that cowrk starts, and what those leave behind."""

import shlex
import sys
from pathlib import Path

from programs import BIN, words

APP = Path(__file__).with_name("peers") / "app.py"


def app(*flags, port="{{port}}"):
    return f"{sys.executable} -S -B {APP} {port} {shlex.join(words(*flags))}"


def served(service, *flags):
    return f"{BIN}/cowrk-serve {service} --listen 127.0.0.1:{{{{port}}}} {shlex.join(words(*flags))}"


def logged(kind, path="log"):
    """What follows that word in the lines of the app's log."""
    lines = Path(path).read_text().splitlines() if Path(path).exists() else []
    return [line.partition(" ")[2] for line in lines if line.startswith(f"{kind} ")]


def survivors(path="log"):
    return [pid for pid in logged("start", path) + logged("daemon", path) if Path(f"/proc/{pid}").exists()]
