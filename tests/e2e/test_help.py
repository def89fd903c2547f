"""The short help, the man pages and the shells' completion."""

import contextlib
import os
import pty
import re
import select
import shlex

import pytest
from daemons import installed
from programs import BIN, COWRK, background, execute, refusal

COMMANDS = ["cowrk", "cowrk compare", "cowrk report", "cowrk merge", "cowrk import", "cowrk-serve"]


def ask(command, flag):
    program, *verb = command.split()
    return execute(BIN / program, *verb, flag).out


def flags_in(text):
    return set(re.findall(r"--\w[\w-]*", text))


@pytest.mark.parametrize("command", COMMANDS)
def test_the_short_help_fits_a_screen_and_points_to_the_full_one(command):
    lines = ask(command, "-h").splitlines()
    assert len(lines) < 24 and max(map(len, lines)) <= 80
    assert f"{command} --help" in lines[-1]
    assert flags_in(ask(command, "-h")) < flags_in(ask(command, "--help"))


@pytest.mark.parametrize("command", COMMANDS)
def test_a_man_page_is_whole(command):
    source = ask(command, "--man-page")
    shown = execute(
        installed("man"), "--warnings", "-l", "-", input=source, env=os.environ | {"MANWIDTH": "999"}
    )
    assert shown.err == ""
    headings = re.findall(r"^[A-Z][A-Z ]+$", shown.out, re.M)
    assert headings == ["NAME", "SYNOPSIS", "DESCRIPTION", "OPTIONS", "EXIT STATUS", "EXAMPLES", "SEE ALSO"]
    assert flags_in(shown.out) >= flags_in(ask(command, "--help"))
    examples = re.findall(r"^ +(cowrk.*)", shown.out.split("EXAMPLES")[1].split("SEE ALSO")[0], re.M)
    assert examples
    for example in examples:
        # Every flag is read before --help is answered.
        program, *arguments = shlex.split(example.partition(" > ")[0])
        assert "Usage" in execute(BIN / program, *arguments, "--help").out


def test_a_test_file_cannot_ask_for_help(write):
    assert "zsh-completion" in refusal("--config", write("test.toml", "zsh-completion = true"))


def complete_in_bash(script, line):
    typing = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); "_$1"; echo "${COMPREPLY[@]}" """
    return execute("bash", "-c", typing, script, *line.split()).out.split()


def complete_in_fish(script, line):
    typing = "source $argv[1]; complete -C $argv[2]"
    offered = execute(installed("fish"), "--no-config", "-c", typing, script, line).out
    return [each.split("\t")[0] for each in offered.splitlines()]


def complete_in_zsh(_script, line):
    """Only a terminal makes zsh complete. The line is then run, by a function that prints its last word."""
    program = line.split()[0]
    setup = f"fpath=($PWD $fpath); autoload compinit; compinit -u -D; {program}() {{ echo GOT:$@[-1]:; }}"
    with open(".zshrc", "w") as file:
        file.write(setup + "; PS1=READY")
    ours, theirs = pty.openpty()
    with contextlib.ExitStack() as stack:
        for end in ours, theirs:
            stack.callback(os.close, end)
        settings = {"ZDOTDIR": os.getcwd(), "TERM": "xterm", "PATH": os.environ["PATH"]}
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        shell = stack.enter_context(
            background("setsid", "-c", installed("zsh"), "-di", env=settings, **streams)
        )
        stack.callback(shell.kill)

        def read_until(pattern):
            seen = ""
            while not (found := re.search(pattern, seen)):
                assert select.select([ours], [], [], 60)[0], seen
                seen += os.read(ours, 4096).decode()
            return found

        read_until("READY")
        os.write(ours, f"{line}\t\n".encode())
        return [read_until("GOT:(.*):")[1].rstrip("=")]


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
@pytest.mark.parametrize(
    ("line", "completed"),
    [
        ("cowrk --find", "--find-rate"),
        ("cowrk comp", "compare"),
        ("cowrk compare --max", "--max-regression"),
        ("cowrk merge --al", "--allow-missing"),
        ("cowrk import h", "har"),
        ("cowrk -c10 --arrival p", "poisson"),
        ("cowrk-serve hel", "hello"),
        ("cowrk-serve hello --tok", "--tokens"),
    ],
)
def test_completion(shell, line, completed, write):
    program = line.split()[0]
    script = write(f"_{program}", ask(program, f"--{shell}-completion"))
    complete = {"bash": complete_in_bash, "zsh": complete_in_zsh, "fish": complete_in_fish}[shell]
    assert complete(script, line) == [completed]


def test_bash_completes_a_value_after_an_equals_sign(write):
    script = write("_cowrk", ask("cowrk", "--bash-completion"))
    assert complete_in_bash(script, "cowrk --executor = ep") == ["epoll"]


def test_a_subcommand_prints_the_programs_completion():
    assert ask("cowrk merge", "--bash-completion") == execute(COWRK, "--bash-completion").out
