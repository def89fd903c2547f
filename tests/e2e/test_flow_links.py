"""A step whose URL starts with a capture or a column: where it goes, and what it takes along."""

import pytest
from item_service import as_json
from programs import load
from scripted import Scripted, reply

ONE = ["--config=flow.toml", "-c1"]
FOLLOW = '[[step]]\nurl = "FIRST"\ncapture.next = { json = "/next" }\n[[step]]\nurl = "{{next}}"\n'


@pytest.mark.parametrize(
    ("link", "target"),
    [("?page=2", "/a/b/items?page=2"), ("7", "/a/b/7"), ("../c", "/a/c"), ("/x", "/x"), ("/.//x/y", "//x/y")],
)
@pytest.mark.parametrize("first", ["/a/b/items", "/moved"])
def test_a_link_is_relative_to_the_response_that_gave_it(write, first, link, target):
    def answer(request):
        return (
            [reply(b"", 302, "Location: /a/b/items")]
            if request.target == "/moved"
            else as_json({"next": link})
        )

    write("flow.toml", FOLLOW.replace("FIRST", first) + 'header = ["X-Link: {{next}}"]')
    with Scripted(answer) as server:
        load(*ONE, "-n2", "--follow-redirects", "--check=errors=0", server.url)
    assert (server.targets[-1], server.requests[-1].field("x-link")) == (target, link)


def test_a_path_stays_on_the_server_that_gave_it(write):
    with Scripted() as home, Scripted(as_json({"next": "/job"})) as other:
        write("flow.toml", FOLLOW.replace("FIRST", f"{other.url}/start"))
        load(*ONE, "-n2", "--check=errors=0", home.url)
    assert (home.targets, other.targets) == ([], ["/start", "/job"])


def test_a_path_may_follow_a_captured_origin(write):
    with Scripted() as other, Scripted(as_json({"next": other.url})) as home:
        write("flow.toml", FOLLOW.replace("FIRST", "/").replace("{{next}}", "{{next}}/items"))
        load(*ONE, "-n2", home.url)
    assert other.targets == ["/items"]


def test_a_link_in_a_page_is_decoded(write):
    capture = """{ regex = 'href="(.*?)"', decode = "html" }"""
    write("flow.toml", FOLLOW.replace("FIRST", "/").replace('{ json = "/next" }', capture))
    with Scripted([reply(b'<a href="/n?a=1&amp;b=2&#38;copy=3&copy=4">')]) as server:
        load(*ONE, "-n2", server.url)
    assert server.targets[1] == "/n?a=1&b=2&copy=3&copy=4"


@pytest.mark.parametrize("url", ["{{next}}", "/moved"])
def test_a_captured_secret_goes_to_no_origin_that_a_server_has_chosen(write, url):
    flow = f"""[[step]]\nurl = "/"\ncapture.next = {{ json = "/next" }}\ncapture.token = {{ json = "/t" }}
        [[step]]\nurl = "{url}"\nfollow-redirects = true
        header = ["X-A: {{{{token}}}}", "X-B: {{{{next}}}}"]"""
    with Scripted() as other:
        answers = {
            "/": as_json({"next": other.url, "t": "hush"}),
            "/moved": [reply(b"", 302, f"Location: {other.url}")],
        }
        with Scripted(lambda request: answers[request.target]) as home:
            load("--config", write("flow.toml", flow), "-c1", "-n2", home.url)
    assert b"hush" not in other.requests[0].head and other.requests[0].field("x-b") == other.url


def test_a_row_takes_the_runs_credentials_only_to_the_runs_origin(write):
    flow = 'data = "rows.csv"\nheader = ["Authorization: {{k}}"]\n'
    flow += '[[step]]\nurl = "{{u}}"\nheader = ["X-Key: own"]'
    with Scripted() as home, Scripted() as other:
        write("rows.csv", f"u,k\n{other.url}/,a\n/,b\n")
        load("--config", write("flow.toml", flow), "-c1", "-n4", home.url)
    assert [each.field("authorization") for each in home.requests] == ["b", "b"]
    assert [(each.field("x-key"), b"Authorization" in each.head) for each in other.requests] == [
        ("own", False)
    ] * 2
