"""Two hosts with a router between them, each in a network namespace of its own."""

import contextlib
import itertools
import os
import subprocess
from dataclasses import dataclass

import pytest
from daemons import installed
from programs import COWRK, execute

# From the ranges that are set aside for benchmarks.
CLIENT, SERVER, SERVER6 = "198.18.0.1", "198.18.1.1", "2001:2:0:1::1"
GATEWAY = "198.18.0.254"
_numbers = itertools.count()


@dataclass
class Network:
    name: str

    def inside(self, host):
        """A prefix that runs a command on the client, the router or the server."""
        return [installed("ip"), "netns", "exec", f"{self.name}-{host}"]

    def ip(self, host, line):
        return execute(installed("ip"), "-n", f"{self.name}-{host}", *line.split()).out

    def batch(self, host, *lines):
        """Runs several commands of `ip` in quick succession."""
        execute(installed("ip"), "-n", f"{self.name}-{host}", "-batch", "-", input="\n".join(lines) + "\n")

    def sysctl(self, host, *settings):
        execute(*self.inside(host), installed("sysctl"), *settings)

    def add_cable(self, at_client, at_router):
        """Another link between the two. The router's end is left down."""
        self.ip("client", f"link add {at_client} up type veth peer {at_router} netns {self.name}-router")

    def move_addresses(self, old, new):
        """Makes the client reach the router, over IPv4, through another device."""
        self.batch(
            "client",
            f"address flush dev {old}",
            f"address add {CLIENT}/24 dev {new}",
            f"route add 198.18.0.0/15 via {GATEWAY}",
        )

    def bridge(self):
        """Puts the client's address on br0, whose ports are eth0, a spare for it, and a dead end.

        The spare leads to the router once the router's "spare" is up.
        """
        self.add_cable("eth1", "spare")
        self.add_cable("eth2", "dead-end")
        ports = [f"link set eth{number} master br0" for number in range(3)]
        self.batch("client", "link add br0 up address 02:00:00:00:00:01 type bridge", *ports)
        self.move_addresses("eth0", "br0")
        self.batch(
            "router",
            "link add lan up address 02:00:00:00:00:02 type bridge",
            "address flush dev client",
            "link set client master lan",
            "link set spare master lan",
            "link set dead-end arp off up",
            f"address add {GATEWAY}/24 dev lan",
        )

    @property
    def cowrk(self):
        return [*self.inside("client"), COWRK]

    def filter(self, rule, hook="forward"):
        """Adds a rule of nftables for what the router forwards, or for another of its hooks."""
        rules = f"table inet test {{ chain {hook} {{ type filter hook {hook} priority 0; {rule}; }}; }}"
        execute(*self.inside("router"), installed("nft"), "-f", "-", input=rules)

    def lose(self, percent):
        """The router drops that share of the packets in each direction."""
        self.filter(f"numgen random mod 100 < {percent} drop")


@contextlib.contextmanager
def network(queues=1):
    if os.geteuid() != 0 and not os.environ.get("CI"):
        pytest.skip("only root can make network namespaces with names")
    net = Network(f"cowrk-{os.getpid()}-{next(_numbers)}")
    with contextlib.ExitStack() as undo:
        for host in "client", "router", "server":
            execute(installed("ip"), "netns", "add", f"{net.name}-{host}")
            undo.callback(subprocess.run, [installed("ip"), "netns", "delete", f"{net.name}-{host}"])
            net.ip(host, "link set lo up")
            settings = ["net.ipv4.ip_forward=1", "net.ipv6.conf.all.forwarding=1"] if host == "router" else []
            net.sysctl(host, "net.ipv6.conf.default.accept_dad=0", *settings)
        for number, host in enumerate(("client", "server")):
            sizes = f"numrxqueues {queues} numtxqueues {queues}"
            net.ip(host, f"link add eth0 {sizes} type veth peer {host} {sizes} netns {net.name}-router")
            for where, device, last in (host, "eth0", 1), ("router", host, 254):
                net.ip(where, f"address add 198.18.{number}.{last}/24 dev {device}")
                net.ip(where, f"address add 2001:2:0:{number}::{last}/64 dev {device}")
                # So that the router loses single packets, and not whole bursts.
                net.ip(where, f"link set {device} gso_max_segs 1 up")
            net.ip(host, f"route add 198.18.0.0/15 via 198.18.{number}.254")
            net.ip(host, f"route add 2001:2::/48 via 2001:2:0:{number}::254")
        yield net
