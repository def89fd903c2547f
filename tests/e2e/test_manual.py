"""The manual's examples run, and its links lead somewhere. manual.py says how a page marks its examples."""

import subprocess
import sys
from pathlib import Path

import manual
import pytest
from programs import words

every_page = pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.stem)


def run_examples(page):
    """The exit code, and all that was printed."""
    Path("examples").mkdir()
    command = words(*manual.ISOLATED, sys.executable, "-B", manual.__file__, page)
    done = subprocess.run(
        command, cwd="examples", stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=600
    )
    return done.returncode, done.stdout.decode(errors="replace")


@pytest.mark.release_only
@every_page
def test_the_examples_run(page):
    if any(block.runs for block in manual.blocks(page)):
        code, output = run_examples(page)
        print(output)
        assert code == 0, output[-3000:]


@pytest.mark.release_only
@pytest.mark.parametrize(
    ("example", "passes"),
    [
        ("cowrk -d1h --check 'p99<1us' http://127.0.0.1:8080/; sleep 1000 &", True),
        ("cowrk --check 'p99<1s' http://127.0.0.1:8079/", False),
        ("cowrk --no-such-flag http://127.0.0.1:8080/ | cat", False),
    ],
    ids=["failed check", "no server", "refusal in a pipeline"],
)
def test_only_a_failed_check_is_forgiven(example, passes, write):
    code, output = run_examples(write("page.md", f"```sh\n{example}\n```\n"))
    assert "=== page.md:1" in output and (code == 0) == passes, output


@every_page
def test_the_links_lead_somewhere(page):
    def leads_somewhere(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in manual.anchors(target))

    assert [link for link in manual.links(page) if not leads_somewhere(link)] == []
