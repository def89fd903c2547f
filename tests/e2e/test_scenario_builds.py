"""`-s flow.cpp`: compiling, the cache, and the code in the manual."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from programs import BUILD, COWRK, ROOT, execute, load, refusal
from scripted import Scripted

pytestmark = pytest.mark.release_only

FLOW = """
#include <cowrk/cowrk.hpp>
#include "path.hpp"
cowrk::task<> visit(cowrk::user& u) { co_await u.send(cowrk::http::get(path)); }
COWRK_SCENARIO(visit);
"""


@pytest.fixture
def builds(write, monkeypatch):
    """Makes $CXX a compiler that keeps count, and gives the count."""
    compiler = write(
        "counting-c++", f'#!/bin/sh\n[ "$1" = --version ] || echo >>{Path.cwd()}/builds\nexec c++ "$@"\n'
    )
    compiler.chmod(0o755)
    monkeypatch.setenv("CXX", str(compiler))
    return lambda: len(Path("builds").read_text())


def test_only_a_change_rebuilds(write, builds):
    source = write("odd name; $x/flow.cpp", FLOW)
    source.with_name("path.hpp").write_text('const char* const path = "/one";')
    with Scripted() as server:

        def run(_=None):
            load("-c1", "-n1", "-s", source, server.url)
            return builds(), server.targets[-1]

        with ThreadPoolExecutor() as at_once:
            assert list(at_once.map(run, range(2))) == [(1, "/one")] * 2
        source.with_name("path.hpp").write_text('const char* const path = "/two";')
        assert [run(), run()] == [(2, "/two")] * 2
        os.utime("counting-c++", (1, 1))
        assert run() == (3, "/two")
    assert Path("cache/cowrk").stat().st_mode & 0o077 == 0


def test_compiler_errors_are_shown_as_they_are(hello, write):
    run = execute(COWRK, "-s", write("bad.cpp", "\nint x = undeclared;"), hello, code=1)
    assert re.search(r"bad.cpp:2:\d+: error", run.err) and run.out == ""


def test_a_missing_compiler_is_named(hello, write, monkeypatch):
    monkeypatch.setenv("CXX", "absent-c++")
    assert "absent-c++" in refusal("-s", write("flow.cpp", FLOW), hello)


def test_what_gcc_12_miscompiles_is_refused_or_built_by_another_compiler(hello, write, monkeypatch):
    write("path.hpp", 'const char* const path = "/";')
    risky = FLOW.replace(
        "co_await u.send(cowrk::http::get(path));", "if ((co_await u.send(cowrk::http::get(path))).ok()) {}"
    )
    arguments = ["-c1", "-n3", "-s", write("risky.cpp", risky), hello]
    monkeypatch.delenv("CXX", raising=False)
    assert load(*arguments).is_clean(3)
    monkeypatch.setenv("CXX", "g++")
    if execute("g++", "-dumpversion").out.split(".")[0].strip() == "12":
        assert "risky.cpp:4: GCC 12" in execute(COWRK, *arguments, code=1).err
    else:
        assert load(*arguments).is_clean(3)


GLOBALS = """
#include <cowrk/cowrk.hpp>
int login, socket;
cowrk::task<> visit(cowrk::user& u) {
  co_await u.send(cowrk::http::get(fmt::format("/{}/{}", ++login, socket += 10)));
}
COWRK_SCENARIO(visit);
"""


def test_a_global_may_have_the_name_of_a_function_in_the_c_library(write):
    source = write("flow.cpp", GLOBALS)
    execute("c++", "-std=c++20", "-fPIC", "-c", f"-I{ROOT}/include", source)
    execute("c++", "-shared", "flow.o", "-lfmt", "-obuilt.so")
    execute("c++", "-shared", "flow.o", f"-L{BUILD}/lib", "-lcowrk", "-lfmt", "-olinked.so")
    with Scripted() as server:
        for script in source, "built.so":
            assert load("-c1", "-n2", "-s", script, server.url).is_clean(2)
        assert "build it with -fvisibility=hidden" in refusal("-slinked.so", server.url)
    assert server.targets == ["/1/10", "/2/20"] * 2


MANUAL_CODE = re.findall(
    r"```cpp\n(.*?)```", "".join(p.read_text() for p in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]), re.S
)


@pytest.mark.parametrize("code", MANUAL_CODE, ids=range(len(MANUAL_CODE)))
def test_the_code_in_the_manual_runs(code, write, monkeypatch):
    monkeypatch.setenv("CXX", "g++")
    source = write("manual.cpp", code)
    with Scripted([b'HTTP/1.1 200 OK\r\nContent-Length: 13\r\n\r\n{"token":"t"}']) as server:
        if "int main" in code:
            library = COWRK.parents[1] / "lib"
            linking = [f"-L{library}", f"-Wl,-rpath,{library}", "-lcowrk", "-lfmt"]
            execute("c++", "-std=c++20", f"-I{ROOT}/include", source, *linking)
            execute("./a.out", server.url, code=None)
        else:
            rows = ["--data", write("users.csv", "name,password\nann,pw\n")] if "next_row" in code else []
            load("-c1", "-n1", "-T5", *rows, "-s", source, server.url, code=None)
    assert server.requests


def test_a_scenario_for_another_interface_is_refused_before_it_runs(write, hello):
    for header in (ROOT / "include/cowrk").iterdir():
        write(
            f"older/cowrk/{header.name}", re.sub(r"(binary_interface = )\d+", r"\g<1>0", header.read_text())
        )
    write("path.hpp", '#include <csignal>\nconst char* const path = (std::raise(SIGABRT), "/");')
    execute("c++", "-std=c++20", "-shared", "-fPIC", "-Iolder", write("flow.cpp", FLOW), "-oflow.so")
    assert "was built for another version of cowrk; rebuild it" in refusal("-sflow.so", hello)
