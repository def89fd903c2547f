"""A resolver for the name shop.test, and the servers that it names. Run it in namespaces of its own.

    moving_name.py ANSWERS UNTIL COMMAND...

ANSWERS is a JSON list with the resolver's answers in turn, of which the last repeats. Each is a list of
the last numbers of loopback addresses, and an empty one is a failure. Servers listen on port 80 of .2, .3
and .4, and redirect /away to the name. The command is interrupted once all answers were given and the
server UNTIL has had 20 more requests. The output is the number of requests that each server has had.
"""

import json
import signal
import socket
import struct
import subprocess
import sys
import threading
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from programs import wait_until
from scripted import Scripted, reply

answers, until, *command = json.loads(sys.argv[1]), int(sys.argv[2]), *sys.argv[3:]
asked = []


def wait_for_more(count):
    before = count()
    wait_until(lambda: count() >= before + 20)


def serve(request):
    return [reply(b"", 302, "Location: http://shop.test./") if request.target == "/away" else reply()]


def resolve(door):
    while True:
        query, client = door.recvfrom(512)
        question = query[12 : query.index(b"\0", 12) + 5]
        numbers = answers[min(len(asked), len(answers) - 1)]
        # The load must go on while a lookup waits.
        if len(asked) == 1:
            wait_for_more(lambda: sum(len(server.requests) for server in servers.values()))
        head = query[:2] + struct.pack(">5H", 0x8180 if numbers else 0x8183, 1, len(numbers), 0, 0)
        records = b"".join(struct.pack(">3HIH4B", 0xC00C, 1, 1, 1, 4, 127, 0, 0, n) for n in numbers)
        door.sendto(head + question + records, client)
        asked.append(question)


subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
settings = {"resolv.conf": "nameserver 127.0.0.53\noptions timeout:30\n", "nsswitch.conf": "hosts: dns\n"}
for name, text in settings.items():
    Path(name).write_text(text)
    subprocess.run(["mount", "--bind", name, f"/etc/{name}"], check=True)
servers = {n: Scripted(serve, host=f"127.0.0.{n}", port=80).__enter__() for n in (2, 3, 4)}
door = socket.socket(type=socket.SOCK_DGRAM)
door.bind(("127.0.0.53", 53))
threading.Thread(target=resolve, args=(door,), daemon=True).start()

with subprocess.Popen(command, stdout=subprocess.DEVNULL) as run:
    try:
        wait_until(lambda: len(asked) >= len(answers) or run.poll() is not None)
        if run.poll() is None:
            wait_for_more(lambda: len(servers[until].requests))
    finally:
        run.send_signal(signal.SIGINT)
print(json.dumps({n: len(server.requests) for n, server in servers.items()}))
