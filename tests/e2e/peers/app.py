"""A server for cowrk to start. Its flags make it as slow, as wrong or as hard to end as a test needs."""

import argparse
import http.server
import itertools
import os
import secrets
import signal
import socketserver
import subprocess
import sys
import threading
import time

parser = argparse.ArgumentParser()
parser.add_argument("port", type=int)
parser.add_argument("--sleep", type=float, default=0, help="seconds before each reply")
parser.add_argument("--sleep-at", default="/", help="only for the paths that start so")
parser.add_argument("--burn", type=float, default=0, help="CPU seconds for each request")
parser.add_argument("--burn-in", choices=["place", "thread", "child"], default="place")
parser.add_argument("--burn-first", type=float, default=0, help="CPU seconds before it listens")
parser.add_argument("--hold", type=int, default=0, help="MiB of memory")
parser.add_argument("--fail-every", type=int, default=0, help="answer every so many with 500")
parser.add_argument("--die-after", type=int, default=0, help="requests")
parser.add_argument("--unavailable", type=int, default=0, help="answer the first so many with 503")
parser.add_argument("--age", type=float, default=0, help="seconds from its start until --sleep applies")
parser.add_argument("--spin", action="store_true", help="start a child that only burns CPU")
parser.add_argument("--close", action="store_true", help="after each reply; a Host must then be its own")
parser.add_argument("--log", help="a file for its start and its requests")
parser.add_argument(
    "--stubborn", action="store_true", help="ignore SIGTERM, and start a daemon that does too"
)
parser.add_argument("--ignore-children", action="store_true")
parser.add_argument("--key", help="printed when it dies")
flags = parser.parse_args()
token = secrets.token_hex(8)
numbers = itertools.count(1)
answers = itertools.count(1)
born = time.monotonic()


def burn(seconds):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        pass


def log(*words):
    if flags.log:
        with open(flags.log, "a") as file:
            file.write(" ".join(map(str, words)) + "\n")


def work():
    if flags.burn_in == "place":
        burn(flags.burn)
    elif flags.burn_in == "thread":
        thread = threading.Thread(target=burn, args=[flags.burn])
        thread.start()
        thread.join()
    elif child := os.fork():
        try:
            os.waitpid(child, 0)
        except ChildProcessError:
            assert flags.ignore_children
    else:
        burn(flags.burn)
        os._exit(0)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        status, body = 200, "ok"
        # cowrk asks for the root to see whether the server is up.
        if self.path != "/":
            number = next(numbers)
            log("request", self.path)
            if number == flags.die_after:
                print(f"out of cheese, with the key {flags.key}", flush=True)
                os._exit(9)
            work()
            if self.path.startswith(flags.sleep_at) and time.monotonic() - born >= flags.age:
                time.sleep(flags.sleep)
            if flags.fail_every and number % flags.fail_every == 0:
                status = 500
        self.close_connection = flags.close
        if flags.close and self.headers["Host"] != f"127.0.0.1:{flags.port}":
            status = 421
        elif next(answers) <= flags.unavailable:
            status = 503
        elif self.path == "/login":
            body = token
        elif self.path == "/private" and self.headers["Authorization"] != token:
            status = 401
        fields = f"Content-Length: {len(body)}\r\n" + "Connection: close\r\n" * flags.close
        self.wfile.write(f"HTTP/1.1 {status} Status\r\n{fields}\r\n{body}".encode())


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128
    allow_reuse_address = flags.close


if flags.ignore_children:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
if flags.stubborn:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    daemon = (
        "import os, time\nif not os.fork():\n  os.setsid(); print(os.getpid(), flush=True); time.sleep(300)"
    )
    log(
        "daemon",
        int(subprocess.Popen([sys.executable, "-c", daemon], stdout=subprocess.PIPE).stdout.readline()),
    )
if flags.spin:
    log("daemon", subprocess.Popen(["sh", "-c", "while :; do :; done"]).pid)
held = b"x" * (flags.hold << 20)
burn(flags.burn_first)
log("start", os.getpid())
log("cpus", *sorted(os.sched_getaffinity(0)))
Server(("127.0.0.1", flags.port), Handler).serve_forever()
