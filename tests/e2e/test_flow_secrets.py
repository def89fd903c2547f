"""A captured value that is sent as a credential reaches no output."""

from pathlib import Path

import pytest
from item_service import as_json
from programs import COWRK, execute
from scripted import Scripted

OUTPUTS = ["json", "html", "junit", "markdown", "csv", "log-requests"]
# Neither its name nor its shape gives it away.
LOGIN = '[[step]]\nurl = "/in"\ncapture.v = { json = "/blob" }\n'
USES = {
    "header": '[[step]]\nurl = "/use"\nheader = ["Authorization: Bearer {{v}}"]\n',
    "cookie": '[[step]]\nurl = "/use"\nheader = ["Cookie: sid={{v}}"]\n',
    "query and path": '[[step]]\nurl = "/use/{{v}}?token={{v}}"\n',
    "body": '[[step]]\nurl = "/use"\nbody = \'{"password":"{{v}}"}\'\n',
}


def everything_written(flow, answer, *flags, code=0):
    Path("flow.toml").write_text(flow)
    with Scripted(answer) as server:
        files = [f"--{name}=out.{name}" for name in OUTPUTS]
        outcome = execute(
            COWRK, "--config=flow.toml", "-c1", "--details", *files, *flags, server.url, code=code
        )
    return outcome.out + outcome.err + "".join(path.read_text() for path in Path().glob("out.*"))


def secret(number):
    return "hush" + "".join(chr(ord("a") + int(digit)) for digit in str(number))


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize(
    ("flags", "first_failure"), [(["-n200"], 190), (["--debug"], 0)], ids=["load", "debug"]
)
def test_a_server_may_repeat_it_in_a_later_step(use, flags, first_failure):
    given = []

    def answer(request):
        if request.target == "/in":
            given.append(secret(request.number))
            return as_json({"blob": given[-1]})
        fails = request.target == "/last" and request.number > first_failure
        return as_json({"said": f"no {given[-1]} here"}, 500) if fails else as_json({})

    written = everything_written(LOGIN + USES[use] + '[[step]]\nurl = "/last"\n', answer, *flags)
    assert "no *** here" in written and "hush" not in written


@pytest.mark.parametrize(
    "fault", ['expect-body = "welcome"', 'capture.w = { json = "/missing" }', "expect-status = 201"]
)
@pytest.mark.parametrize("once", ["", 'once = "run"'])
def test_it_is_masked_in_the_response_that_gives_it_even_if_that_is_wrong(fault, once):
    answer = as_json({"blob": secret(1), "filler": "x" * 3000})
    written = everything_written(
        f"{LOGIN}{fault}\n{once}\n{USES['header']}", answer, "-n3", code=1 if once else 0
    )
    assert '"blob": "***"' in written and "hush" not in written


def test_a_capture_that_is_no_credential_is_shown():
    written = everything_written(
        LOGIN + '[[step]]\nurl = "/use/{{v}}"', as_json({"blob": "plain7value"}), "--debug"
    )
    assert (
        "captured v = plain7value" in written and "/use/plain7value" in Path("out.log-requests").read_text()
    )


def test_a_users_password_is_masked_too(write):
    write("users.csv", f"name,word\nann,{secret(5)}\n")
    flow = 'user-data = "users.csv"\n[[step]]\nurl = "/a"\nbody = \'{"password":"{{word}}"}\'\n'
    written = everything_written(
        flow + '[[step]]\nurl = "/b"',
        lambda request: as_json({"said": secret(5)}, 200 if request.target == "/a" else 500),
        "-n4",
    )
    assert '"said": "***"' in written and "hush" not in written


@pytest.mark.parametrize(
    "flow",
    [
        LOGIN + '[[step]]\nurl = "/use"\nheader = ["Cookie: s={{v}}"]',
        LOGIN.replace('json = "/blob"', r"""regex = '"token": "(\w+)'""") + '[[step]]\nurl = "/use/{{v}}"',
        LOGIN + 'capture.to = { json = "/link" }\n[[step]]\nurl = "{{to}}"\n' + USES["header"],
        LOGIN + 'capture.to = { json = "/link" }\n[[step]]\nurl = "/use?to={{to}}"\n' + USES["header"],
    ],
    ids=["any cookie", "named by its regex", "in a link", "in another capture"],
)
@pytest.mark.parametrize("flag", ["-n60", "--debug"])
def test_it_is_also_known_in_less_plain_places(flow, flag):
    def answer(request):
        value = secret(request.number)
        return as_json(
            {"blob": value, "token": value, "link": f"/use/{value}"} if request.target == "/in" else {}
        )

    written = everything_written(flow, answer, flag)
    assert "/use" in written and "hush" not in written
