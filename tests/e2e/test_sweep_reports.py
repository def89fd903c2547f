"""What a sweep shows beyond its totals."""

import json
import re
from pathlib import Path

from programs import COWRK, ROOT, execute, load


def test_repeats_add_up_their_steps_and_checks(write):
    run = json.loads((ROOT / "tests/fixtures/format-1-run.json").read_text())
    run["scenario_checks"] = {"in stock": {"passed": 1, "failed": 3}}
    write("runs.json", json.dumps({"format": 1, "runs": [run, run]}))
    text = execute(COWRK, "report", "runs.json").out
    assert re.search(r"in stock +2 +6 ", text)
    assert re.search(rf"read +{2 * run['steps']['read']['requests']['responses']} ", text)
    execute(COWRK, "report", "runs.json", "--html=page.html")
    assert "<td>in stock</td>" in Path("page.html").read_text()


def test_each_variant_shows_its_targets(hello, write):
    targets = write("targets", "/a\n/b\n")
    run = load("-t1", "-c1", "--sweep=requests=2,6", "--repeat=2", "--details", "--targets", targets, hello)
    assert re.findall(r"GET /a +(\d+) ", run.out) == ["2", "6"]
