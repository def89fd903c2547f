"""Runs the built programs and reads what they print."""

import contextlib
import csv
import json
import os
import resource
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("COWRK_BUILD", "build")
BIN = BUILD / "bin"
COWRK = BIN / "cowrk"
# Far beyond anything that a test waits for, so that a slow machine causes no timeouts.
PATIENT = "--timeout=60s"


@dataclass
class Outcome:
    code: int
    out: str
    err: str
    result: dict | None = None

    def __getitem__(self, path):
        """A value of the result file, such as "requests/sent"."""
        value = self.result
        for key in path.split("/"):
            value = value[key]
        return value

    @property
    def socket_errors(self):
        return sum(self["errors"][kind] for kind in ("connect", "read", "write", "timeout"))

    @property
    def load_warnings(self):
        """The warnings, less those about the generator's own CPU, which a busy machine gives to any run."""
        return [warning for warning in self["warnings"] if not warning.startswith("the generator ")]

    @property
    def responses_by_step(self):
        return {name: step["requests"]["responses"] for name, step in self["steps"].items()}

    def is_clean(self, responses):
        assert (self["requests/sent"], self["requests/responses"]) == (responses, responses), self["requests"]
        assert self.socket_errors == 0, self["errors"]
        return True


def words(*arguments):
    return [str(argument) for argument in arguments]


def execute(*command, code=0, timeout=180, **options):
    options.setdefault("stdout", subprocess.PIPE)
    done = subprocess.run(
        words(*command), stderr=subprocess.PIPE, text=True, errors="replace", timeout=timeout, **options
    )
    assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
    assert code is None or done.returncode == code, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    return Outcome(done.returncode, done.stdout, done.stderr)


def load(*arguments, program=(COWRK,), **options):
    """Runs a load, and reads its result file. Whatever the test, the books must balance."""
    with tempfile.TemporaryDirectory() as scratch:
        os.chmod(scratch, 0o777)
        path = Path(scratch, "result.json")
        outcome = execute(*program, PATIENT, "--json", path, *arguments, **options)
        outcome.result = json.loads(path.read_text())
    for run in outcome.result.get("runs", [outcome.result]):
        counts = run["requests"]
        assert counts["sent"] == counts["responses"] + counts["failed"] + counts["unfinished"], counts
        arrivals = counts["sent"] + counts["unsent"] - counts.get("redirected", 0) - counts.get("renewals", 0)
        assert sum(run["outcomes"].values()) == arrivals, (run["outcomes"], counts)
    assert "nan" not in outcome.out.lower().split()
    return outcome


def csv_rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def refusal(*arguments, program=COWRK, **options):
    """The one line with which a command is refused."""
    outcome = execute(program, *arguments, code=1, **options)
    assert outcome.out == "" and outcome.err.count("\n") == 1, (outcome.out, outcome.err)
    return outcome.err


@contextlib.contextmanager
def background(*command, **options):
    """A process that is ended, if it has not ended by itself, when the block is left."""
    for stream in ("stdout", "stderr"):
        options.setdefault(stream, subprocess.PIPE)
    with subprocess.Popen(words(*command), text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(30)
            except subprocess.TimeoutExpired:
                process.kill()


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)


def limited(**limits):
    """A preexec_fn that sets resource limits, such as NOFILE=(soft, hard)."""

    def apply():
        for name, pair in limits.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), pair)

    return apply


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def children_of(pid):
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return [int(child) for task in tasks for child in (task / "children").read_text().split()]


def peak_kilobytes(*arguments, code=0):
    """The most memory that a run of cowrk held."""
    measured = execute("/usr/bin/time", "-f", "%M", COWRK, PATIENT, *arguments, code=code)
    return int(measured.err.split()[-1])


def imported(kind, text, *flags, to="test.toml"):
    outcome = execute(COWRK, "import", kind, "-", *flags, input=text)
    Path(to).write_text(outcome.out)
    return outcome
