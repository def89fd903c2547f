"""Reads the manual, and runs the examples of one page. Usage: manual.py PAGE, in an empty folder.

The ```sh blocks of a page run in order in one `bash -e`, among the servers of `servers()`. The line just
before a fenced block may say:

  <!-- file: NAME -->        save this block as NAME, for the examples after it
  <!-- not run: REASON -->   this sh block cannot run here

Run it under ISOLATED, since the servers have fixed ports and an example may leave a job behind.
"""

import contextlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from daemons import installed, make_certificates, serve
from programs import BIN, BUILD, ROOT, execute
from quic_servers import udp_daemon
from stream_peers import PEERS, grpc_shop

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# A network with only loopback, and a process table that is emptied when its first process ends.
ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--fork", "--kill-child"]
REPLY = '{"state":"ok","id":1,"token":"abc","items":[{"id":1}]}'
FENCED = re.compile(
    r"^(?: *<!-- (?P<note>file|not run): (?P<value>[^\n]+?) -->\n+)?"
    r"(?P<indent> *)```(?P<language>\S*)\n(?P<text>.*?)^ *```$",
    re.M | re.S,
)
MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}


@dataclass
class Block:
    line: int
    text: str
    saved_as: str | None
    runs: bool


def blocks(page):
    source = page.read_text()
    for found in FENCED.finditer(source):
        yield Block(
            line=source.count("\n", 0, found.start("text")),
            text=re.sub(f"(?m)^{found['indent']}", "", found["text"]),
            saved_as=found["value"] if found["note"] == "file" else None,
            runs=found["language"] == "sh" and not found["note"],
        )


def prose(page):
    return FENCED.sub("", page.read_text())


def links(page):
    """The targets of the page's relative links and images."""
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page)))
    return [target for target in targets if not re.match(r"\w+:", target)]


def anchors(page):
    """The names that GitHub gives to the page's headings."""
    names = set()
    for heading in re.findall(r"(?m)^#+ (.+)", prose(page)):
        name = base = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        repeats = 0
        while name in names:
            repeats += 1
            name = f"{base}-{repeats}"
        names.add(name)
    return names


def script(page):
    lines = []
    for block in blocks(page):
        if block.saved_as:
            name = Path(block.saved_as)
            lines.append(f"mkdir -p {shlex.quote(str(name.parent))}")
            lines.append(f"printf %s {shlex.quote(block.text)} > {shlex.quote(str(name))}")
        elif block.runs:
            lines += [f"echo '=== {page.name}:{block.line}'", block.text]
    return "\n".join(lines)


@contextlib.contextmanager
def next_free_port_is(port):
    """For a server that lets the kernel choose its port."""
    setting = Path("/proc/sys/net/ipv4/ip_local_port_range")
    usual = setting.read_text()
    setting.write_text(f"{port} {port}")
    try:
        yield
    finally:
        setting.write_text(usual)


def web_server(folder):
    reply = f"header Content-Type application/json\n respond `{REPLY}`"
    (folder / "Caddyfile").write_text(f"""{{
          admin off
          auto_https off
          ocsp_stapling off
          skip_install_trust
          grace_period 1ms
          default_sni localhost
          servers :8082 {{
            protocols h1 h2c
          }}
        }}
        http://:8080, http://:8081, http://:8082 {{
          {reply}
        }}
        https://:8443 {{
          tls server.crt server.key
          {reply}
        }}""")
    homes = dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(folder))
    return udp_daemon(8443, installed("caddy"), "run", env=os.environ | homes, cwd=folder)


@contextlib.contextmanager
def servers(folder):
    """What the examples talk to. The servers keep their own files in `folder`."""
    with contextlib.ExitStack() as running:
        with contextlib.chdir(folder), next_free_port_is(50051):
            shop = running.enter_context(grpc_shop())
        # On SIGTERM it would wait for someone to read its list of calls.
        running.callback(shop.process.kill)
        running.enter_context(web_server(make_certificates(folder)))
        running.enter_context(serve("events", "--delay=20ms", "--gap=2ms", "--tokens=20", port=8000))
        running.enter_context(serve("ws", port=8090))
        yield


def furnish(folder):
    """Puts the files that any example may use into the current folder."""
    Path("apps").symlink_to(ROOT / "apps")
    for name in "app", "old", "new":
        Path(name).write_text('#!/bin/sh\nexec cowrk-serve hello --listen "127.0.0.1:$2"\n')
        Path(name).chmod(0o755)
    shutil.copytree(PEERS / "shop", "shop")
    shutil.copy(PEERS / "shop/v1/shop.proto", ".")
    for source, name in {"ca.crt": "ca.pem", "client.crt": "client.pem", "client.key": "client.key"}.items():
        shutil.copy(folder / source, name)


def write_shims(folder, failures):
    folder.mkdir()
    for name in "cowrk", "cowrk-mpi":
        command = [sys.executable, "-B", Path(__file__).with_name("short_run.py"), failures, BIN / name]
        (folder / name).write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
        (folder / name).chmod(0o755)
    return folder


def as_if_installed(folder):
    """The settings by which pkg-config finds the library and the headers where they were built."""
    places = f"libdir={BUILD}/lib\nincludedir={ROOT}/include\n"
    template = (ROOT / "cmake/cowrk.pc.in").read_text()
    (folder / "cowrk.pc").write_text(places + template[template.index("Name:") :])
    return {"PKG_CONFIG_PATH": str(folder)}


def run_examples(page):
    if os.getpid() != 1:
        return f"run this under {shlex.join(ISOLATED)}"
    execute(installed("ip"), "link", "set", "lo", "up")
    with tempfile.TemporaryDirectory() as scratch, servers(folder := Path(scratch)):
        furnish(folder)
        failures = folder / "failures"
        path = f"{write_shims(folder / 'bin', failures)}:{BIN}:{os.environ['PATH']}"
        settings = {
            "PATH": path,
            "TOKEN": "abc",
            "TMPDIR": scratch,
            **MPI_SETTINGS,
            **as_if_installed(folder),
        }
        # Without these, an example would go through the user's proxy, or add to the summary of a CI job.
        inherited = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        settings["GITHUB_STEP_SUMMARY"] = str(folder / "summary.md")
        shell = subprocess.run(
            ["bash", "-ec", script(page)], env=inherited | settings, stdin=subprocess.DEVNULL
        )
        # A pipeline or a background job hides an exit code from the shell.
        return failures.read_text() if failures.exists() else shell.returncode


if __name__ == "__main__":
    sys.exit(run_examples(Path(sys.argv[1])))
