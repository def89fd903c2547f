"""Names whose addresses change during a run."""

import json
import sys
from pathlib import Path

import pytest
from daemons import installed
from programs import COWRK, load

# With its last dot, the name is asked for once, and not also in the machine's own domain.
URL = "http://shop.test./"
ANEW = ["--no-keepalive", "-c2", "-R100"]


def run_with(answers, until, *flags):
    """The run, and the servers that have had requests."""
    isolated = [installed("unshare"), "--map-root-user", "--net", "--mount", sys.executable, "-B"]
    resolver = [Path(__file__).parent / "peers/moving_name.py", json.dumps(answers), until]
    run = load("-4", "-d2m", *flags, program=[*isolated, *resolver, COWRK])
    return run, {int(number) for number, count in json.loads(run.out).items() if count > 0}


@pytest.mark.threaded
def test_new_connections_follow_a_name_and_the_load_does_not_wait_for_it(executor):
    run, served = run_with([[2], [3]], 3, executor, "-t2", *ANEW, URL)
    assert served == {2, 3} and run.socket_errors == 0
    assert run.err.count("from 127.0.0.2:80 to 127.0.0.3:80") == 1


@pytest.mark.parametrize("later", [[3, 2], []], ids=["rotated", "failed"])
def test_an_address_stays_until_an_answer_lacks_it(later):
    run, served = run_with([[2], later, later], 2, *ANEW, URL)
    assert served == {2} and run.socket_errors == 0 and "changed" not in run.err


def test_a_new_address_that_does_not_connect_is_passed_over():
    run, served = run_with([[2], [9, 4]], 4, *ANEW, URL)
    assert served == {2, 4} and run.socket_errors == 0


def test_all_addresses_takes_in_a_new_one():
    assert run_with([[2, 3], [2, 3, 4]], 4, "--all-addresses", *ANEW, URL)[1] == {2, 3, 4}


def test_open_connections_stay_where_they_are():
    run, served = run_with([[2], [3], [3]], 2, "-c2", "-R100", URL)
    assert served == {2} and run["connect_us/count"] == 2


def test_the_name_of_connect_to_is_followed():
    assert run_with([[2], [3]], 3, *ANEW, "--connect-to=shop.test.:80", "http://127.0.0.1:1/")[1] == {2, 3}


def test_the_name_in_a_redirect_is_followed():
    run, served = run_with([[2], [3]], 3, *ANEW, "--follow-redirects", "http://127.0.0.4/away")
    assert served == {2, 3, 4} and run.socket_errors == 0


def test_a_script_follows_the_name_unless_it_chose_an_address(write):
    assert run_with([[2], [3]], 3, *ANEW, "-s", write("plain.lua", 'wrk.method = "PUT"'), URL)[1] == {2, 3}
    # The first thread follows, so the name is still looked up.
    chooser = "local n = 0 function setup(t) n = n + 1 if n == 2 then t.addr = wrk.addrs[1] end end"
    assert run_with([[2], [3], [3]], 2, "-t2", *ANEW, "-s", write("own.lua", chooser), URL)[1] == {2, 3}
