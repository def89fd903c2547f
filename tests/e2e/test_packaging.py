"""The installed package, the .deb, the tarball and FetchContent."""

import os
import re
import shutil
from pathlib import Path

import pytest
from daemons import installed, nginx
from programs import BUILD, PATIENT, ROOT, background, execute, load
from quic_servers import ngtcp2

pytestmark = pytest.mark.release_only


def check_installation(prefix, hello):
    program = prefix / "bin/cowrk"
    shutil.copy(ROOT / "apps/examples/shopper.cpp", "flow.cpp")
    assert load("--self", "-n10", program=[program]).is_clean(10)
    assert "login" in load("-c1", "-n2", "-s", "flow.cpp", hello, program=[program])["steps"]

    # Nothing that it compiled or loads may come from the checkout, which users do not keep.
    (inputs,) = Path("cache").rglob("inputs")
    assert str(ROOT) not in inputs.read_text() + execute("ldd", program).out
    assert "libmpi" not in execute("ldd", program).out

    flow = '[[step]]\nurl = "/a"\ncapture.kind = { header = "Content-Type" }\n[[step]]\nurl = "/{{kind}}"\n'
    Path("flow.toml").write_text(flow)
    assert load("--config=flow.toml", "-c1", "-n10", hello, program=[program]).is_clean(10)
    server = f"{prefix}/bin/cowrk-serve hello --listen 127.0.0.1:{{{{port}}}}"
    builds = ["--old", server, "--new", f"{server} --delay=10ms", "--start-timeout=60s"]
    execute(program, "versus", *builds, PATIENT, "-t1", "-c2", "-d3m", "--round=50ms", code=3)
    raced = execute(
        prefix / "bin/cowrk-bench", "--benchmark_filter=race_spawn", "--benchmark_min_time=0.01"
    ).out
    assert set(re.findall(r"race_spawn/(\w+)", raced)) == {"uring", "epoll", "asio"}

    (described,) = prefix.rglob("cowrk.pc")
    flags = execute("pkg-config", f"--with-path={described.parent}", "--cflags", "--libs", "cowrk").out
    Path("tasks.cpp").write_text(
        (ROOT / "docs/event-loop.md").read_text().split("```c++\n")[1].split("```")[0]
    )
    execute("c++", "-std=c++20", "tasks.cpp", *flags.split())
    assert execute("./a.out").out == "10\n" and str(ROOT) not in flags + execute("ldd", "a.out").out

    assert "--connections" in execute("man", "-M", prefix / "share/man", "cowrk").out
    assert "--max-regression" in execute("man", "-M", prefix / "share/man", "cowrk-compare").out
    assert len([*prefix.glob("share/zsh/*/_cowrk"), *prefix.glob("share/fish/*/cowrk.fish")]) == 2
    completion = prefix / "share/bash-completion/completions/cowrk"
    typing = 'source "$0"; COMP_WORDS=(cowrk --find); COMP_CWORD=1; _cowrk; echo "${COMPREPLY[@]}"'
    assert execute("bash", "-c", typing, completion).out == "--find-rate\n"


def check_project(write, hello, finding, *options):
    write("app/flow.cpp", (ROOT / "apps/examples/crud.cpp").read_text())
    write("app/names.cpp", "// cowrk calls the C library's function of this name.\nint socket;")
    head = "cmake_minimum_required(VERSION 3.25)\nproject(app CXX)\n"
    write("app/CMakeLists.txt", f"{head}{finding}\ncowrk_add_scenario(flow flow.cpp names.cpp)\n")
    execute("cmake", "-GNinja", "-Sapp", "-Bapp/build", *options)
    execute("cmake", "--build", "app/build", "--target", "flow", timeout=900)
    assert load("-c1", "-n10", hello, program=["app/build/flow"]).is_clean(10)


def test_an_installed_tree_works_wherever_it_is_moved(tmp_path, write, hello):
    execute("cmake", "--install", BUILD, "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "second")
    check_installation(prefix, hello)
    check_project(write, hello, "find_package(cowrk 0.1 REQUIRED)", f"-DCMAKE_PREFIX_PATH={prefix}")


def test_a_scenario_with_a_sanitizer_finds_the_modules(tmp_path, write, hello):
    execute("cmake", "--install", BUILD, "--prefix", tmp_path / "prefix")
    options = (f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix", "-DCMAKE_CXX_FLAGS=-fsanitize=address")
    check_project(write, hello, "find_package(cowrk 0.1 REQUIRED)", *options)


def test_programs_on_the_event_loop_build_against_the_package(tmp_path, write):
    execute("cmake", "--install", BUILD, "--prefix", tmp_path / "prefix")
    shutil.copytree(ROOT / "apps/examples", "app")
    manual = (ROOT / "docs/event-loop.md").read_text()
    write("app/CMakeLists.txt", manual.split("```cmake\n")[1].split("```")[0])
    execute("cmake", "-GNinja", "-Sapp", "-Bbuilt", f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix")
    execute("cmake", "--build", "built", timeout=900)
    lines = "hello\n" + "x" * 5_000_000 + "\n"
    for name in ("uring", "epoll"):
        with background("built/echo", "serve", "127.0.0.1:0", name) as server:
            url = "tcp://" + server.stdout.readline().split()[-1]
            assert execute("built/echo", "ask", url, name, input=lines).out == lines
    timed = execute("built/executors", "--benchmark_min_time=0.01").out
    assert "round_trip/uring" in timed and "round_trip/epoll" in timed and "ERROR" not in timed


def test_the_deb(tmp_path, hello):
    execute("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path, timeout=900)
    (package,) = tmp_path.glob("*.deb")
    depends = execute("dpkg-deb", "--field", package, "Depends").out
    assert "liburing" in depends and "libfmt-dev" in depends and "mpi" not in depends
    execute(installed("lintian"), "--allow-root", "--fail-on=error,warning", package, timeout=900)
    execute("dpkg-deb", "--extract", package, "root")
    check_installation(tmp_path / "root/usr", hello)


def test_the_tarball_runs_in_a_bare_system(tmp_path, certificates):
    if os.geteuid() != 0 and not os.environ.get("CI"):
        pytest.skip("only root can enter a bare system")
    tarball = execute(ROOT / "scripts/tarball", tmp_path, timeout=900).out.strip()
    execute("cp", "-a", ROOT / "build-tools/bare-root", "root")
    execute("tar", "-C", "root/opt", "--strip-components=1", "-xf", tarball)
    shutil.copy(certificates / "ca.crt", "root")
    Path("root/count.lua").write_text('function done(summary) print("Lua saw " .. summary.requests) end')
    # The loader finds $ORIGIN through /proc.
    inside = ["unshare", "--mount", "sh", "-ec", 'mount --rbind /proc root/proc; exec chroot root "$@"', "sh"]

    def run(*flags):
        return execute(*inside, "/opt/bin/cowrk", PATIENT, "-n10", "--check=errors=0", *flags).out

    assert "10 requests in" in run("--self")
    assert "Lua saw 10" in run("--self", "-s", "/count.lua")
    with nginx(tmp_path, certificates) as server:
        assert "10 requests in" in run("--cacert=/ca.crt", "--sni=localhost", server.url)
    with ngtcp2(certificates) as url:
        assert "10 requests in" in run("--http3", "--cacert=/ca.crt", "--sni=localhost", url)

    # Even a bare Debian has more libraries than the tarball may count on.
    needed = execute(*inside, "sh", "-c", "ldd /opt/bin/* /opt/lib/*.so /opt/lib/cowrk/*").out
    outside = set(re.findall(r"(\S+)\.so\S* => (?!/opt/)", needed))
    assert outside <= {"libc", "libm", "libstdc++", "libgcc_s"} and "not found" not in needed
    assert Path("root/opt/share/doc/cowrk/licences/libssl3").exists()
    shutil.rmtree("root")


def test_fetchcontent_from_a_git_url(tmp_path, write, hello):
    for name in ("include", "src", "apps", "cmake"):
        shutil.copytree(ROOT / name, tmp_path / "origin" / name)
    shutil.copy(ROOT / "CMakeLists.txt", "origin")
    for command in (["init", "-bmain"], ["add", "."], ["commit", "-mcopy"]):
        execute("git", "-C", "origin", "-c", "user.name=test", "-c", "user.email=test@localhost", *command)
    manual = (ROOT / "docs/scenarios.md").read_text()
    fetching = re.search(r"include\(FetchContent\)[^`]*", manual)[0]
    check_project(write, hello, fetching.replace("<url>", f"file://{tmp_path}/origin"))
