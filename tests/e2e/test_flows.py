"""Flows in a test file: their steps, captures, logins and waits, and how they go with the rest."""

import json
from collections import Counter
from urllib.parse import parse_qs, unquote

import pytest
from item_service import FLOW, SHARED_FLOW, ItemService, accounts, as_json
from programs import COWRK, execute, load, refusal
from scripted import RESET, Scripted, parts_of, reply

ONE = ["--config=flow.toml", "-c1"]


def steps(*tables):
    return "".join(f"[[step]]\n{table}\n" for table in tables)


@pytest.mark.threaded
def test_each_user_logs_in_once_as_itself_and_reads_what_it_created(write, executor):
    write("accounts.csv", accounts(4))
    service = ItemService(polls=3, prefix="/api")
    with Scripted(service) as server:
        flags = ["--config", write("flow.toml", FLOW), f"--var=base={server.url}/api", "-c4", "-t2", "-n204"]
        run = load(executor, *flags, "--check=errors=0,read.p99<60s,read.wait.p50>4ms")
    assert (
        run.is_clean(204)
        and run["outcomes/good"] == 204
        and list(run["steps"]) == ["login", "create", "read"]
    )
    assert sorted(service.logins) == ["user0", "user1", "user2", "user3"]
    assert all(target.startswith("/api/") for target in server.targets)
    assert run["transactions/read.wait/completed"] == Counter(service.polls_left.values())[0]
    assert run["settings/var"] == f"base={server.url}/api" and run["url"] == f"{server.url}/api"


def test_shards_give_no_row_to_two_users_and_too_few_rows_are_refused(write):
    write("accounts.csv", accounts(6))
    service = ItemService()
    with Scripted(service) as server:
        flags = ["--config", write("flow.toml", FLOW), server.url]
        for shard in "1/2", "2/2":
            load(*flags, "-c6", "-d1s", f"--shard={shard}")
        assert sorted(service.logins) == [f"user{number}" for number in range(6)]
        sent = len(server.requests)
        for users in ["-c7"], ["-c7", "--shard=1/2"], ["--users=1s:7"], ["-c2", "--http2", "--streams=4"]:
            assert "accounts.csv has 6 rows, but each of the" in refusal(*flags, *users)
        assert "needs its own" in refusal(*flags, "--sweep=connections=1,7")
        assert len(server.requests) == sent


def test_a_refused_token_is_renewed_and_is_no_error(write):
    write("accounts.csv", accounts(1))
    write("flow.toml", FLOW)
    service = ItemService(uses=3)
    with Scripted(service) as server:
        run = load(*ONE, "-n19", "--check=errors=0,4xx=0,2xx=100%,renewals=3,read.renewals=2", server.url)
    assert (len(service.logins), service.refusals, run["status/401"], run["outcomes/good"]) == (4, 3, 3, 16)
    assert "Renewals: 3" in run.out and "failures" not in run.result


def test_a_second_refusal_is_an_error_that_ends_the_iteration(write):
    write("accounts.csv", accounts(1))
    write("flow.toml", FLOW)
    with Scripted(ItemService(uses=0)) as server:
        run = load(*ONE, "-n7", "--check=create.errors=100%", "--check=errors<50%", server.url)
    assert server.targets == ["/login", *["/items", "/login", "/items"] * 2] and run["outcomes/wrong"] == 2
    assert any("no user got as far as the step 'read'" in warning for warning in run["warnings"])


@pytest.mark.threaded
def test_users_who_share_a_token_renew_it_once_between_them(write, executor):
    service = ItemService(uses=200)
    with Scripted(service) as server:
        run = load(executor, "--config", write("flow.toml", SHARED_FLOW), "-c8", "-t2", "-n700", server.url)
    used = sum(200 - left for left in service.uses_left.values())
    # No token is given up before it is used up, and the first is in no figure.
    assert (
        len(service.logins) == used // 200 + 1 > 1
        and run["steps/login/requests/sent"] == len(service.logins) - 1
    )
    assert run["requests/renewals"] == service.refusals > 0 and run["outcomes/wrong"] == 0


def test_a_shared_login_gives_all_users_its_cookie_also_after_a_renewal(write):
    sessions = []

    def answer(request):
        if request.target == "/form":
            return [reply(b'<input type=hidden name=csrf value="c%d">' % request.number)]
        if request.target == "/login":
            assert request.body == b"c%d" % (request.number - 1) or sessions
            sessions.append(f"sid=s{len(sessions)}")
            return [reply(b"", 200, f"Set-Cookie: {sessions[-1]}")]
        is_valid = request.field("cookie") == sessions[-1] and (len(sessions) > 1 or request.number < 9)
        return [reply() if is_valid else reply(b"", 302, "Location: /form")]

    form = 'url = "/form"\nonce = "run"\ncapture.csrf = { form = "csrf" }'
    login = 'url = "/login"\nonce = "run"\nbody = "{{csrf}}"\nrenew-on = 302'
    with Scripted(answer) as server:
        load(
            "--config",
            write("flow.toml", steps(form, login, 'url = "/"')),
            "-c3",
            "-t1",
            "-n60",
            "--check=errors=0",
            server.url,
        )
    forms, logins = (
        [each for each in server.requests if each.target == path] for path in ("/form", "/login")
    )
    assert [each.body for each in logins] == [b"c%d" % each.number for each in forms] and len(logins) == 2


def test_no_load_is_sent_if_a_step_for_all_users_fails(write):
    with Scripted([reply(b'{"error":"locked"}')]) as server:
        outcome = execute(COWRK, "--config", write("flow.toml", SHARED_FLOW), server.url, code=1)
    assert (
        server.targets == ["/login"]
        and "flow.toml:8: this step has failed with capture_not_found" in outcome.err
    )
    assert "locked" in outcome.err


PAGE = reply(
    b'<form><input name="a" value="x &amp; y"></form> order #417',
    200,
    "X-Next: /next?page=2",
    "Set-Cookie: k=a%20b; Path=/",
)


@pytest.mark.parametrize(
    ("source", "response", "value"),
    [
        ('json = "/a/1/b~1c"', reply(b'{"a":[0,{"b/c":"\\u00e9 \\""}]}'), 'é "'),
        ('json = "/n"', reply(b'{"n":12345678901234567890.10}'), "12345678901234567890.10"),
        ('json = "/url", regex = "/(\\\\d+)$"', reply(b'{"url":"/jobs/58"}'), "58"),
        ('header = "x-next"', PAGE, "/next?page=2"),
        ('cookie = "k"', PAGE, "a%20b"),
        ('cookie = "k", decode = "url"', PAGE, "a b"),
        ('form = "a"', PAGE, "x & y"),
        ("regex = '#(\\d+)'", PAGE, "417"),
        ("regex = '#\\d+'", PAGE, "#417"),
    ],
)
def test_each_source_gives_its_value(write, source, response, value):
    write("flow.toml", steps(f'url = "/"\ncapture.v = {{ {source} }}', 'url = "/use"\nbody = "{{v}}"'))
    with Scripted([response]) as server:
        load(*ONE, "-n2", "--check=errors=0", server.url)
    assert server.requests[1].body.decode() == value


def test_a_value_is_escaped_for_where_it_lands(write):
    nasty = 'a/b?c=d&e "f" <g> \\ é {{seq}}'
    flow = steps(
        'url = "/"\ncapture.v = { json = "/v" }\ncapture.n = { json = "/n" }\n'
        'capture.s = { json = "/s" }\ncapture.o = { json = "/o" }',
        'url = "/p/{{v}}?q={{v}}"\nheader = ["X-V: {{v}}"]\n'
        'body = \'{"a":"-{{v}}","b":{{v}},"n":{{n}},"s":{{s}},"o":{{o}}}\'',
        'url = "/"\nheader = ["Content-Type: application/x-www-form-urlencoded"]\nbody = "a={{v}}&b=1"',
        'url = "/"\nbody = "<a>{{v}}</a>"',
        'url = "/"\nform = ["a={{v}}"]',
        'url = "/"\nbody = "{{o}}"',
    )
    write("flow.toml", flow)
    with Scripted(as_json({"v": nasty, "n": 7, "s": "7", "o": {"k": [1]}})) as server:
        load(*ONE, "-n6", "--check=errors=0", server.url)
    _, in_json, in_form, in_xml, in_parts, whole = server.requests
    path, query = in_json.target.split("?")
    assert [unquote(part) for part in path.split("/")] == ["", "p", nasty] and parse_qs(query) == {
        "q": [nasty]
    }
    assert json.loads(in_json.body) == {"a": f"-{nasty}", "b": nasty, "n": 7, "s": "7", "o": {"k": [1]}}
    assert in_json.field("x-v") == nasty and parse_qs(in_form.body.decode()) == {"a": [nasty], "b": ["1"]}
    assert in_xml.body.count(b"<") == 2 and parts_of(in_parts)[0][3].decode() == nasty
    assert (whole.body, whole.field("content-type")) == (b'{"k":[1]}', "application/json")
    assert in_json.field("content-type") == "application/json" and in_xml.field("content-type") is None


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (as_json({"other": 1}), "capture_not_found"),
        (as_json({"v": None}), "capture_not_found"),
        (as_json({"v": ""}), "capture_not_found"),
        ([reply(b'{"v":"cut","more":[1')], "capture_not_found"),
        ([reply(b"<html>")], "capture_not_found"),
        (as_json({"v": "a\r\nX-Evil: 1"}), "capture_unusable"),
        (as_json({"v": "a"}, 500), "status_500"),
        (as_json({"v": "a"}, 302, "Location: /login"), "status_302"),
        ([b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n", 0.05, RESET], "connection_reset"),
    ],
)
def test_nothing_is_sent_with_a_hole_or_a_stale_value(write, answer, cause):
    write(
        "flow.toml",
        steps('name = "get"\nurl = "/"\ncapture.v = { json = "/v" }', 'url = "/use"\nheader = ["X: {{v}}"]'),
    )
    with Scripted(lambda request: as_json({"v": "first"}) if request.number <= 2 else answer) as server:
        run = load(*ONE, "-n5", "--check=get.errors=3", server.url, code=3)
    assert server.targets == ["/", "/use", "/", "/", "/"] and run["checks"][0]["passed"]
    assert [sample["cause"] for sample in run["failures"]] == [cause]
    assert run["outcomes/good"] == 2 and (run["errors/causes"] == {cause: 3} or cause == "status_500")


def test_an_expectation_may_hold_a_capture(write):
    write(
        "flow.toml",
        steps('url = "/"\ncapture.id = { json = "/id" }', 'url = "/{{id}}"\nexpect-json = "/id={{id}}"'),
    )
    with Scripted(lambda request: as_json({"id": min(request.number, 3) | 1})) as right:
        assert load(*ONE, "-n8", right.url)["outcomes/wrong"] == 1


def test_a_wait_that_meets_its_limit_fails_the_gate_among_many_good_polls(write):
    write(
        "flow.toml",
        steps(
            'name = "job"\nurl = "/"\nuntil = { json = "/state=done", every = "1ms", limit = "1s" }',
            'url = "/next"',
        ),
    )
    with Scripted(as_json({"state": "running"})) as server:
        run = load(*ONE, "-d3s", "--check=errors<90%", server.url, code=3)
    assert "/next" not in server.targets and list(run["errors/causes"]) == ["until_limit"]
    assert "FAIL checks>99%" in run.out and run["transactions/job.wait/duration_us/min"] >= 1_000_000


def test_only_the_last_poll_has_to_meet_the_expectations_and_give_the_captures(write):
    poll = 'url = "/"\nexpect-status = "200,404"\nexpect-body = "result"\ncapture.r = { json = "/result" }\n'
    poll += 'until = { status = 200, every = "1ms", limit = "1m" }'
    write("flow.toml", steps(poll, 'url = "/{{r}}"'))
    answers = {1: as_json({}, 404), 2: as_json({}, 404), 3: as_json({"result": "r1"}), 5: as_json({})}
    with Scripted(lambda request: answers.get(request.number, [reply()])) as server:
        run = load(*ONE, "-n5", server.url)
    assert server.targets == ["/", "/", "/", "/r1", "/"] and run["errors/causes"] == {"wrong_body": 1}


def test_flows_mix_by_weight_and_share_a_login(write):
    flow = """header = ["Authorization: {{token}}"]
        [[step]]\nonce = "user"\nurl = "/login"\ncapture.token = { regex = ".+" }
        [[flow]]\nname = "browse"\nweight = 3\n[[flow.step]]\nurl = "/a"
        [[flow]]\nname = "buy"\n[[flow.step]]\nurl = "/b"\n[[flow.step]]\nurl = "/c"
        [[flow]]\nweight = 0\n[[flow.step]]\nurl = "/never"
    """
    write("flow.toml", flow)
    with Scripted() as server:
        run = load(*ONE, "-n501", server.url)
    counts = Counter(server.targets)
    assert (
        counts["/login"] == 1 and abs(counts["/a"] - 300) <= 3 and set(counts) == {"/login", "/a", "/b", "/c"}
    )
    assert [each.field("authorization") for each in server.requests] == [None] + ["ok"] * 500
    assert list(run["steps"]) == ["GET /login", "GET /a", "GET /b", "GET /c"]


def test_an_iteration_keeps_its_row_and_a_user_its_cookies(write):
    write("rows.csv", "Products\nsku\na\nb\n")
    write("users.csv", "who\nann\n")
    flow = steps(
        'url = "/{{sku}}/{{who}}"', 'url = "/{{sku}}/{{seq}}"', 'url = "/clean"\nclear-cookies = true'
    )
    write("flow.toml", flow)
    with Scripted(lambda request: [reply(b"", 200, f"Set-Cookie: n={request.number}; Path=/")]) as server:
        load(*ONE, "--data=rows.csv", "--user-data=users.csv", "-n6", server.url)
    assert [target[:4] for target in server.targets] == ["/a/a", "/a/2", "/cle", "/b/a", "/b/4", "/cle"]
    assert [each.field("cookie") for each in server.requests] == [None, "n=1", None, "n=3", "n=4", None]


def test_a_step_follows_redirects_and_captures_from_their_end(write):
    flow = steps(
        'url = "/in"\nbody = "{{uuid}}"\nfollow-redirects = true\n'
        'capture.v = { regex = "end.*" }\ncapture.c = { cookie = "c" }',
        'url = "/in?{{v}}-{{c}}"\nexpect-status = 307',
    )
    write("flow.toml", flow)
    moved = reply(b"", 307, "Location: /out", "Set-Cookie: c=7")
    with Scripted(lambda request: [moved if request.target.startswith("/in") else reply(b"end1")]) as server:
        load(*ONE, "-n2", "--check=errors=0", server.url)
    assert (
        server.targets == ["/in", "/out", "/in?end1-7"] and server.requests[0].body == server.requests[1].body
    )


def test_a_captured_url_takes_no_credential_to_another_origin(write):
    second = 'url = "{{next}}&x=1"\nheader = ["Authorization: Bearer own", "X-Plain: 1"]'
    write("flow.toml", steps('url = "/"\ncapture.next = { header = "Location" }', second))
    with Scripted() as other:
        places = {1: "/a b?p=2", 3: f"{other.url}/b?p=3", 4: "ftp://127.0.0.1/"}
        with Scripted(lambda request: [reply(b"", 201, f"Location: {places.get(request.number)}")]) as server:
            run = load(*ONE, "-n5", "-HX-Api-Key: general", f"{server.url}/api")
    home, away = server.requests[1], other.requests[0]
    assert (home.target, home.field("authorization"), home.field("x-api-key")) == (
        "/a%20b?p=2&x=1",
        "Bearer own",
        "general",
    )
    assert (away.target, away.field("authorization"), away.field("x-api-key")) == ("/b?p=3&x=1", None, None)
    assert away.field("x-plain") == "1" and run["errors/causes"] == {"capture_unusable": 1}


def test_a_body_that_no_capture_reads_may_have_any_size(write):
    write("flow.toml", steps('url = "/"'))
    with Scripted([reply(bytes(70 << 20))]) as server:
        load(*ONE, "-n1", "--check=errors=0", server.url)


def test_debug_runs_the_flow_once_and_shows_each_exchange_and_capture(write):
    write("accounts.csv", accounts(1))
    write("flow.toml", FLOW.replace("1ms..3ms", "1h"))
    with Scripted(ItemService(uses=2, polls=2)) as server:
        out = execute(COWRK, "--config=flow.toml", "--debug", server.url).out
    assert server.targets == ["/login", "/items", "/items/1", "/items/1", "/login", "/items/1"]
    for line in [
        "* step login",
        "* captured token = ***",
        "> POST /items ",
        "* captured id = 1",
        "* status 401 renews",
        "* step read, again",
    ]:
        assert line in out
    assert "x9f3a7c1e5b" not in out


@pytest.mark.parametrize(
    "flags",
    [
        ["-R200", "-d1s"],
        ["--stages=1s:200"],
        ["--users=1s:4"],
        ["--sweep=connections=2,4", "-n20"],
        ["--repeat=2", "-n20"],
    ],
    ids=" ".join,
)
def test_flows_take_every_shape_of_load(write, flags):
    with Scripted(ItemService(uses=50)) as server:
        run = load(
            "--config", write("flow.toml", SHARED_FLOW), *flags, "--check=errors=0,read.good>0", server.url
        )
    assert all(each["iterations"] > 0 for each in run.result.get("runs", [run.result]))


def test_the_search_finds_a_rate_of_iterations(write):
    flow = write("flow.toml", steps('name = "a"\nurl = "/"\nthink = "20ms"', 'url = "/"'))
    with Scripted() as server:
        outcome = execute(
            COWRK,
            "--config",
            flow,
            "-c2",
            "-t1",
            "-d400ms",
            "-R20",
            "--find-rate",
            "--check=a.p99<300ms",
            server.url,
        )
    assert "iterations/sec" in outcome.out


def test_a_shared_renewal_leaves_a_users_own_cookie_alone(write):
    flow = steps(
        'url = "/home"\nonce = "run"',
        'url = "/token"\nonce = "run"\nrenew-on = 401',
        'url = "/login"\nonce = "user"',
        'url = "/use"',
    )
    answers = {
        1: [reply(b"", 200, "Set-Cookie: sid=anon", "Set-Cookie: old=1")],
        3: [reply(b"", 200, "Set-Cookie: sid=own")],
        4: [reply(b"", 401)],
        5: [reply(b"", 200, "Set-Cookie: old=; Max-Age=0", "Set-Cookie: new=1")],
    }
    with Scripted(lambda request: answers.get(len(server.requests), [reply()])) as server:
        load("--config", write("flow.toml", flow), "-c1", "-n4", "--check=errors=0", server.url)
    assert [each.field("cookie") for each in server.requests[3::2]] == ["sid=own; old=1", "sid=own; new=1"]


def test_a_variable_may_say_where_a_capture_is(write):
    flow = '[vars]\nkey = "id"\n' + steps('url = "/"\ncapture.v = { json = "/{{key}}" }', 'url = "/{{v}}"')
    with Scripted(as_json({"id": 7})) as server:
        load("--config", write("flow.toml", flow), "-c1", "-n2", server.url)
    assert server.targets == ["/", "/7"]
