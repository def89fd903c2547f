"""scripts/layers, on small source trees with the project's own list of layers; and scripts/compile-alone."""

import json
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def check(write):
    def check_file(name, content):
        source = write("src/CMakeLists.txt", (ROOT / "src/CMakeLists.txt").read_text()).parent
        for layer in ("core", "io", "net", "engine", "report", "cli"):
            write(f"src/{layer}/a.hpp", "")
        write(f"src/{name}", f"#pragma once\n{content}\n")
        return subprocess.run([ROOT / "scripts/layers", source], capture_output=True, text=True)

    return check_file


@pytest.mark.parametrize(
    "name, content, problem",
    [
        ("app/x.cpp", '#include "cli/a.hpp"', "app may not use cli"),
        ("wire/x.hpp", "#include <io/a.hpp>", "wire may not use io"),
        ("analysis/x.cpp", '#include "../report/a.hpp"', "analysis may not use report"),
        ("serve/x.cpp", '#include "engine/a.hpp"', "serve may not use engine"),
        ("engine/x.cpp", "auto t = clock::now();", "engine reads the clock"),
        ("workloads/lua/x.cpp", "std::chrono::steady_clock::now();", "workloads reads the clock"),
        ("client/x.cpp", "close(socket.fd());", "client uses a descriptor"),
        ("net/x.hpp", "descriptor owned;", "net uses a descriptor"),
    ],
)
def test_a_planted_violation_fails(check, name, content, problem):
    run = check(name, content)
    assert run.returncode == 1 and f"{name}:2: {problem}" in run.stderr


@pytest.mark.parametrize(
    "name, content",
    [
        ("engine/x.cpp", '#include "core/a.hpp"'),
        ("wire/x.cpp", "#include <net/if.h>"),
        ("engine/x.cpp", 'system_clock::now(); fail("no descriptor");  // not clock::now()'),
        ("net/listener.cpp", "descriptor owned;"),
        ("io/x.cpp", "clock::now();"),
    ],
)
def test_what_is_allowed_passes(check, name, content):
    run = check(name, content)
    assert (run.returncode, run.stderr) == (0, "")


@pytest.mark.parametrize("content, code", [("int twice() { return borrowed(); }", 1), ("int twice();", 0)])
def test_each_source_must_compile_alone(write, content, code):
    source = write("a.cpp", content)
    unit = {"directory": str(source.parent), "file": str(source), "command": f"c++ -c {source}"}
    listed = write("compile_commands.json", json.dumps([unit]))
    run = subprocess.run([ROOT / "scripts/compile-alone", listed], capture_output=True, text=True)
    assert (run.returncode, "a.cpp does not compile alone" in run.stderr) == (code, code == 1)
