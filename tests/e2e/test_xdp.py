"""--executor xdp, against the kernel's TCP across a router."""

import contextlib
import hashlib
import json
import os
import random
import signal
import time
from collections import Counter
from pathlib import Path

import pytest
from daemons import installed, nginx
from namespaces import CLIENT, GATEWAY, SERVER, SERVER6, network
from programs import BIN, COWRK, ROOT, background, execute, limited, load, refusal, wait_until

XDP = "--executor=xdp"
URL = f"http://{SERVER}/"


@pytest.fixture
def net():
    with network() as made:
        yield made


def site(net, settings="", **options):
    listeners = "listen 80 backlog=4096; listen [::]:80; listen 81 http2;"
    return nginx(Path.cwd(), settings=listeners + settings, inside=net.inside("server"), **options)


def has_program(net):
    return "xdp" in net.ip("client", "link show")


def open_at_server(net):
    return execute(*net.inside("server"), installed("ss"), "-Htn", "state", "connected").out.splitlines()


@contextlib.contextmanager
def running(net, *flags, url=URL, program=None):
    with background(*(program or net.cowrk), XDP, "-d60", "-T60", *flags, url) as process:
        wait_until(lambda: process.poll() is not None or Path("access.log").stat().st_size > 1000)
        assert has_program(net), process.stderr.read()
        yield process


def requests_go_on():
    """Waits for more requests than can have been on their way."""
    before = Path("access.log").stat().st_size
    wait_until(lambda: Path("access.log").stat().st_size > before + 1000, seconds=30)


def ends_without_errors(process):
    process.send_signal(signal.SIGINT)
    report = process.communicate()[0]
    return "requests in" in report and "Socket errors" not in report


@pytest.mark.parametrize("relay", [f"{SERVER}:7000", f"[{SERVER6}]:7000"])
def test_the_client_half_of_the_executor_suite(net, relay):
    script = Path(__file__).parent / "peers" / "relay.py"
    with background(*net.inside("server"), "/usr/bin/python3", script, 7000) as server:
        server.stdout.readline()
        environment = {**os.environ, "COWRK_XDP_RELAY": relay}
        assert (
            "All tests passed"
            in execute(*net.inside("client"), BIN / "cowrk-tests", "[client]", env=environment).out
        )


@pytest.mark.threaded
@pytest.mark.parametrize(
    ("loss", "queues", "host"), [(0, 1, SERVER), (2, 1, SERVER), (0, 4, f"[{SERVER6}]"), (2, 4, SERVER)]
)
def test_requests_match_the_access_log(loss, queues, host):
    with network(queues) as net, site(net) as server:
        net.lose(loss)
        run = load(
            XDP, "-t3", "-c60", "-n6000", "--template", f"http://{host}/{{{{seq}}}}", program=net.cowrk
        )
        lines = server.log()
    assert run.is_clean(len(lines)) and len(set(lines)) == 6000 and run["executor"] == "xdp"
    assert run["xdp/dropped_frames"] == run["xdp/zero_copy_threads"] == 0
    assert run["xdp/retransmissions"] > 50 or not loss


@pytest.mark.parametrize(("loss", "queues", "host"), [(0, 1, SERVER), (2, 1, f"[{SERVER6}]"), (2, 4, SERVER)])
def test_large_bodies_arrive_whole_in_both_directions(write, loss, queues, host):
    body = write("body", random.randbytes(10_000_000))
    write("save.lua", 'function response(_, _, body) f = io.open("copy", "wb"); f:write(body); f:close() end')
    uploads = f"location /up/ {{ root {Path.cwd()}; dav_methods PUT; create_full_put_path on; }}"
    with network(queues) as net, site(net, uploads):
        net.lose(loss)
        flags = [XDP, "-c1", "-n1", "--timeout=150s"]
        assert load(
            *flags, "-mPUT", "--body-file=body", f"http://{host}/up/body", program=net.cowrk
        ).is_clean(1)
        assert load(*flags, "-ssave.lua", f"http://{host}/files/body", program=net.cowrk).is_clean(1)
    digests = {hashlib.sha256(Path(name).read_bytes()).digest() for name in (body, "up/body", "copy")}
    assert len(digests) == 1


@pytest.mark.parametrize(
    "flags",
    [
        ["--http2", "--streams=8", f"http://{SERVER}:81/"],
        ["--verify", "--sni=localhost", "--cacert={certificates}/ca.crt", f"https://{SERVER}/"],
        ["--no-keepalive", URL],
        ["--requests-per-connection=3", "--pipeline=2", URL],
        ["-R2000", URL],
        ["-s", ROOT / "bench/scenarios/one_request.cpp", URL],
    ],
)
def test_what_is_above_the_executor_runs_unchanged(net, certificates, flags):
    flags = [str(flag).format(certificates=certificates) for flag in flags]
    with site(net, "listen 443 ssl;", certificates=certificates) as server:
        run = load(XDP, "-c4", "-n600", *flags, program=net.cowrk)
        assert run.is_clean(600) and len(server.log()) == 600


def test_connections_need_no_descriptors_and_rotate_over_the_local_addresses(net):
    net.ip("client", "address add 198.18.0.2/24 dev eth0")
    with site(net, log_format="$remote_addr $remote_port") as server:
        flags = [XDP, "-t1", "-c400", "-n400", f"--bind={CLIENT},198.18.0.2", URL]
        assert load(*flags, program=net.cowrk, preexec_fn=limited(NOFILE=(64, 64))).is_clean(400)
        lines = [line.split() for line in server.log()]
    assert set(Counter(address for address, _ in lines)) == {CLIENT, "198.18.0.2"}
    assert not [port for _, port in lines if 32768 <= int(port) <= 60999]


@pytest.mark.parametrize("ephemeral_ports", ["32768 60999", "1024 65535"])
def test_other_traffic_is_undisturbed(net, ephemeral_ports):
    net.sysctl("client", f"net.ipv4.ip_local_port_range={ephemeral_ports}")
    with site(net), running(net, "-c2", "-R500") as process:
        assert load("--executor=epoll", "-c4", "-n2000", URL, program=net.cowrk).is_clean(2000)
        second = refusal(*net.cowrk[1:], XDP, URL, program=net.cowrk[0])
        assert "eth0 already has an XDP program" in second
        assert ends_without_errors(process)


def test_a_connection_from_one_of_our_ports_is_undisturbed(net):
    """So few ports are left outside the kernel's range that cowrk comes round to each again and again."""
    net.sysctl("client", "net.ipv4.ip_local_port_range=1064 65535")
    other = f"""
import socket, time
peer = socket.create_connection(("{SERVER}", 80), timeout=60, source_address=("", 1030))
time.sleep(2)
peer.sendall(b"GET / HTTP/1.0\\r\\n\\r\\n")
print(peer.recv(99))"""
    with site(net), running(net, "-c4", "-R200", "--no-keepalive"):
        assert "200 OK" in execute(*net.inside("client"), "/usr/bin/python3", "-c", other).out


@pytest.mark.parametrize("host", [SERVER, f"[{SERVER6}]"])
def test_what_a_router_says_is_heeded(net, write, host):
    write("body", bytes(5000))
    net.ip("router", "route replace 198.18.1.0/24 dev server mtu 1100")
    net.ip("router", "route add 2001:2:0:1::1/128 dev server mtu lock 1300")
    with site(net):
        flags = [XDP, "-c1", "-n20", "--no-keepalive", f"http://{host}/"]
        run = load(*flags, "--body-file=body", program=net.cowrk)
        # Only the first connection has to learn it.
        assert run.is_clean(20) and 0 < run["xdp/retransmissions"] < 20
        # The kernel's own connection, which tries the server first, comes from a higher port.
        net.filter("tcp sport < 32768 tcp dport 80 reject with icmpx type port-unreachable")
        net.filter("tcp sport > 60999 tcp dport 80 reject with icmpx type port-unreachable")
        run = load(*flags, "-d2", program=net.cowrk, code=4)
    assert set(run["errors/causes"]) == {"connection_refused"}


@pytest.mark.threaded
@pytest.mark.parametrize("host", [SERVER, f"[{SERVER6}]"])
@pytest.mark.parametrize("is_announced", [True, False])
def test_it_follows_a_gateway_to_a_new_hardware_address(net, host, is_announced):
    # Otherwise the router would give itself away by asking for the client.
    net.ip("client", "link set eth0 address 02:00:00:00:00:01")
    remind = [f"neigh replace {ip} lladdr 02:00:00:00:00:01 dev client" for ip in (CLIENT, "2001:2::1")]
    if is_announced:
        net.sysctl("router", "net.ipv4.conf.client.arp_notify=1", "net.ipv6.conf.client.ndisc_notify=1")
    else:
        soon = "base_reachable_time_ms=300", "delay_first_probe_time=1", "ucast_solicit=1"
        net.sysctl("client", *(f"net.ipv{version}.neigh.eth0.{each}" for version in "46" for each in soon))
    with site(net), running(net, "-t2", "-c4", "-R200", url=f"http://{host}/") as process:
        net.batch("router", "link set client address 02:00:00:00:00:02", *remind)
        requests_go_on()
        assert ends_without_errors(process)


def test_it_follows_the_route_to_another_gateway_and_its_own_new_hardware_address(net):
    with site(net), running(net, "-c4", "-R200") as process:
        net.batch(
            "router", "link add second link client up type macvlan", "address add 198.18.0.253/32 dev second"
        )
        net.sysctl("router", "net.ipv4.conf.all.arp_ignore=1")
        net.ip("client", "route replace 198.18.0.0/15 via 198.18.0.253")
        net.filter("iifname client drop")
        requests_go_on()
        net.ip("client", "link set eth0 address 02:00:00:00:00:01")
        net.filter("iifname second ether saddr != 02:00:00:00:00:01 drop")
        net.ip("router", "neigh flush all")
        requests_go_on()
        assert ends_without_errors(process)


@pytest.mark.parametrize("change", ["del 198.18.0.0/15", "replace 198.18.0.0/15 via 198.18.2.254"])
def test_it_sends_nothing_while_it_has_no_route_and_takes_the_blame(net, change):
    def is_silent():
        before = Path("access.log").stat().st_size
        time.sleep(0.5)
        return Path("access.log").stat().st_size == before

    net.add_cable("eth1", "other")
    net.batch("router", "link set other up", "address add 198.18.2.254/24 dev other")
    net.ip("client", "address add 198.18.2.1/24 dev eth1")
    with site(net), running(
        net, "-c4", "-R200", "--check=xdp.dropped_frames=0", "--json=run.json"
    ) as process:
        net.ip("client", f"route {change}")
        wait_until(is_silent, seconds=30)
        net.ip("client", f"route replace 198.18.0.0/15 via {GATEWAY}")
        requests_go_on()
        assert ends_without_errors(process)
    run = json.loads(Path("run.json").read_text())
    assert run["xdp"]["dropped_frames"] >= 4 and not run["checks"][0]["passed"]
    warnings = " ".join(run["warnings"])
    assert "this machine dropped" in warnings and "the server was slow" not in warnings


def test_the_watchers_are_not_pinned_with_the_worker(net):
    allowed = os.sched_getaffinity(0)
    with site(net), running(net, "-t1", "-c2", "-R200", f"--pin={min(allowed)}") as process:
        masks = [os.sched_getaffinity(int(task)) for task in os.listdir(f"/proc/{process.pid}/task")]
    masks.remove({min(allowed)})
    assert len(masks) >= 3 and all(mask == allowed for mask in masks)


def test_a_permanent_neighbour_stays_permanent(net):
    net.ip("router", "link set client address 02:00:00:00:00:02")
    net.ip("client", f"neigh replace {GATEWAY} lladdr 02:00:00:00:00:02 dev eth0")
    with site(net):
        assert load(XDP, "-n50", URL, program=net.cowrk).is_clean(50)
    assert "PERMANENT" in net.ip("client", f"neigh show {GATEWAY}")


@pytest.mark.threaded
def test_a_bridge_is_served_through_its_ports_and_followed_to_another():
    with network(queues=2) as net, site(net):
        net.bridge()
        assert load(XDP, "-t2", "-c8", "-n500", URL, program=net.cowrk).is_clean(500)
        Path("access.log").write_text("")
        with running(net, "-t2", "-c8", "-R200") as process:
            for old, new in ("client", "spare"), ("spare", "client"):
                net.batch("router", f"link set {old} down", f"link set {new} up")
                requests_go_on()
            assert ends_without_errors(process)
        wait_until(lambda: not has_program(net))


@pytest.mark.parametrize(("host", "ping"), [("198.18.1.2", "icmp"), ("[2001:2:0:1::2]", "icmpv6")])
def test_a_bridge_finds_the_port_of_a_permanent_neighbour(net, host, ping):
    net.bridge()
    net.ip("router", "address add 2001:2::254/64 dev lan")
    net.batch("client", "address add 2001:2::1/64 dev br0", "route replace 2001:2::/48 via 2001:2::254")
    for client, gateway in (CLIENT, GATEWAY), ("2001:2::1", "2001:2::254"):
        net.ip("client", f"neigh replace {gateway} lladdr 02:00:00:00:00:02 dev br0")
        net.ip("router", f"neigh replace {client} lladdr 02:00:00:00:00:01 dev lan")
    net.ip("server", f"address add {host.strip('[]')} dev eth0")
    # Nothing else that the router says may teach the bridge.
    only_pings = f"{ping} type echo-reply accept; oifname lan drop"
    move = f"location /go {{ if (-f {Path.cwd()}/moved) {{ return 302 http://{host}/new; }} return 200; }}"
    with site(net, move), running(net, "-c2", "-R200", "--follow-redirects", url=URL + "go") as process:
        net.filter(only_pings, hook="output")
        net.ip("client", "link set br0 type bridge fdb_flush")
        Path("moved").touch()
        wait_until(lambda: "/new" in Path("access.log").read_text(), seconds=20)
        assert ends_without_errors(process)
    assert net.ip("client", "neigh show dev br0").count("PERMANENT") == 2


def test_a_device_that_it_cannot_see_through_is_refused(net):
    net.ip("client", "link add mac0 link eth0 up type macvlan")
    net.move_addresses("eth0", "mac0")
    assert "mac0, whose type is macvlan" in refusal(*net.cowrk[1:], XDP, URL, program=net.cowrk[0])


def redirected_to(net, host, *flags, **options):
    """A run that learns of `host` only after it has begun."""
    with site(net, f"location /go {{ return 302 http://{host}/; }}"):
        return load(XDP, "--follow-redirects", *flags, URL + "go", program=net.cowrk, **options)


@pytest.mark.threaded
def test_a_new_neighbour_is_found_in_mid_run(net, tmp_path):
    net.ip("router", "address add 198.18.0.7/24 dev client")
    (folder := tmp_path / "near").mkdir()
    with nginx(folder, settings="listen 80;", inside=net.inside("router")) as near:
        run = redirected_to(net, "198.18.0.7", "-t2", "-c20", "-n100")
        assert len(near.log()) == 100
    assert run["outcomes/good"] == 100 and not run["errors/causes"]


@pytest.mark.parametrize(
    ("host", "cause"),
    [("198.18.0.7", "no_route_to_host"), ("198.18.2.7", "xdp_server_behind_another_interface")],
)
def test_a_new_address_that_is_out_of_reach_fails_with_its_cause(net, host, cause):
    net.add_cable("eth1", "other")
    net.ip("router", "link set other up")
    net.ip("client", "address add 198.18.2.1/24 dev eth1")
    run = redirected_to(net, host, "-c2", "-n2", "-d5", code=None)
    assert cause in run["errors/causes"] and run["outcomes/good"] == 0


@pytest.fixture
def many_addresses(net):
    """The start of an address, with any end of which the server can be reached."""
    net.ip("router", f"route add 2001:2:0:2::/64 via {SERVER6}")
    net.ip("server", "route add local 2001:2:0:2::/64 dev lo")
    return "2001:2:0:2::"


def test_a_run_can_go_through_more_addresses_than_it_can_hold(net, many_addresses):
    run = redirected_to(net, f"[{many_addresses}$connection]", "-t1", "-c4", "-n600", "--no-keepalive")
    assert run["outcomes/good"] == 600 and not run["errors/causes"]


@pytest.mark.threaded
def test_a_sleeping_thread_makes_room_for_the_addresses_of_another(net, write, many_addresses):
    """One thread fills the table and then pauses. The other starts late, and has no address to let go of."""
    script = """
        local threads, sent = 0, 0
        function setup(thread) threads = threads + 1; thread:set("first", threads == 1) end
        function delay()
          sent = sent + 1
          if first then return sent == 256 and 3000 or 0 end
          return sent == 1 and 1500 or 0
        end"""
    flags = ["-t2", "-c2", "-n514", "--no-keepalive", "-s", write("turns.lua", script)]
    run = redirected_to(net, f"[{many_addresses}$connection]", *flags)
    assert run["outcomes/good"] == 514 and not run["errors/causes"]


def test_more_addresses_in_use_than_it_can_hold_fail_with_their_cause(net, many_addresses):
    run = redirected_to(net, f"[{many_addresses}$connection]", "-t1", "-c270", "-n270", "-d3", code=None)
    assert set(run["errors/causes"]) == {"xdp_too_many_servers"} and run["outcomes/good"] == 255


@pytest.mark.threaded
def test_new_connections_follow_a_name_to_its_new_address(net, write):
    net.ip("server", "address add 198.18.1.2/24 dev eth0")
    write("hosts", f"{SERVER} shop.test\n")
    write("nsswitch.conf", "hosts: files\n")
    # `ip netns exec` gives the command mounts of its own.
    own_files = 'for f in hosts nsswitch.conf; do mount --bind $f /etc/$f || exit; done; exec "$@"'
    program = [*net.inside("client"), "sh", "-c", own_files, "sh", COWRK]
    flags = ["-t2", "-c4", "-R200", "--no-keepalive"]
    with site(net, log_format="$server_addr"), running(
        net, *flags, url="http://shop.test/", program=program
    ) as process:
        # Emptying the file first would be a failed lookup.
        with open("hosts", "r+") as hosts:
            hosts.write("198.18.1.2")
        wait_until(lambda: Path("access.log").read_text().endswith("198.18.1.2\n" * 50), seconds=30)
        assert ends_without_errors(process)


def test_its_figures_pass_no_check_on_another_executor(hello):
    assert not load("-n5", "--check=xdp.dropped_frames=0", hello, code=3)["checks"][0]["passed"]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_nothing_is_left_behind(net, ending):
    def settings():
        return [
            execute(*net.inside("client"), installed("ethtool"), "-k", "eth0").out,
            net.ip("client", "route"),
        ]

    before = settings()
    with site(net), running(net, "-c20", "-R500") as process:
        process.send_signal(ending)
        process.wait()
        wait_until(lambda: not has_program(net))
        if ending == signal.SIGINT:
            wait_until(lambda: not open_at_server(net), seconds=20)
        assert settings() == before
        assert load(XDP, "-n50", URL, program=net.cowrk).is_clean(50)


@pytest.mark.release_only
def test_it_sleeps_at_a_modest_rate(net):
    with site(net):
        assert load(XDP, "-t1", "-R100", "-d2", URL, program=net.cowrk)["generator/cpu"] < 0.3


def test_drops_on_our_side_get_a_warning(net):
    """While cowrk is stopped, its streams are sent more frames than it has room for."""
    events = [BIN / "cowrk-serve", "events", f"--listen={SERVER}:80", "--tokens=0", "--gap=5ms"]
    net.ip("server", "route change 198.18.0.0/15 via 198.18.1.254 initcwnd 100")
    with background(*net.inside("server"), *events) as server:
        server.stdout.readline()
        with background(
            *net.cowrk, XDP, "--sse", "-t1", "-c500", "-d60", "-T60", "--progress=100ms", URL
        ) as run:
            run.stderr.readline()
            run.send_signal(signal.SIGSTOP)
            time.sleep(3)
            run.send_signal(signal.SIGCONT)
            run.send_signal(signal.SIGINT)
            assert "this machine dropped" in run.communicate()[1]


def test_a_refusal_names_the_mend(net, hello):
    def refused(*command):
        return refusal(*net.inside("client")[1:], *command, program=installed("ip"))

    assert "this machine's loopback" in refusal(XDP, hello)
    assert "this machine's loopback" in refusal(XDP, "--self")
    assert "another executor than xdp" in refusal(XDP, "--unix-socket=socket", hello)
    assert "io_uring or epoll" in refusal(XDP, "--kernel-timestamps", hello)
    assert "for clients only" in refusal("hello", XDP, program=BIN / "cowrk-serve")
    assert "Connection refused" in refused(COWRK, XDP, URL)
    with site(net):
        assert "run it with sudo" in refused(installed("setpriv"), "--bounding-set=-all", COWRK, XDP, URL)
        for host, device in ("client", "eth0"), ("router", "client"):
            net.ip(host, f"link set {device} mtu 9000")
        assert "lower its MTU from 9000" in refused(COWRK, XDP, URL)
    net.ip("client", "tuntap add tun0 mode tun")
    net.ip("client", "link set tun0 up")
    net.ip("client", "route add 198.19.0.0/24 dev tun0 src " + CLIENT)
    assert "needs an Ethernet interface" in refused(COWRK, XDP, "http://198.19.0.1/")


def test_a_flow(net, write):
    flow = '[[step]]\nurl = "/first"\ncapture.id = { json = "/id" }\n[[step]]\nurl = "/items/{{id}}"'
    with site(net, """location /first { return 200 '{"id":7}'; }""", log_format="$uri") as server:
        run = load(XDP, "--config", write("flow.toml", flow), "-c1", "-n20", URL, program=net.cowrk)
        assert server.log() == ["/first", "/items/7"] * 10
    assert run.is_clean(20)
