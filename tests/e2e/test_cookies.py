"""Cookies across redirects, and Secure ones."""

import pytest
from programs import load, refusal
from scripted import Scripted, reply

FOLLOW = ["-c1", "--follow-redirects", "--redirect-cookies"]


def hops(**answers):
    """Each path redirects as given: to a place, and with cookies. Any other is the end."""

    def script(request):
        if (name := request.target.split("/")[-1]) not in answers:
            return [reply()]
        place, *cookies = answers[name]
        return [reply(b"", 302, f"Location: {place}", *(f"Set-Cookie: {each}" for each in cookies))]

    return script


def cookies_sent(server):
    return [request.field("cookie") for request in server.requests]


def test_a_login_holds_for_its_own_hops_alone(executor):
    script = hops(login=["/next", "id=7; Secure", "cart=1; Path=/shop"], next=["/shop/home", "seen=yes"])
    with Scripted(script) as server:
        assert load(executor, *FOLLOW, "-n2", server.url + "/login").is_clean(6)
    assert cookies_sent(server) == [None, "id=7", "cart=1; id=7; seen=yes"] * 2


def test_without_the_flag_no_cookie_is_added():
    with Scripted(hops(login=["/home", "id=7"])) as server:
        load("-c1", "-n1", "--follow-redirects", "-HCookie: id=0", server.url + "/login")
    assert cookies_sent(server) == ["id=0", "id=0"]


def test_a_redirect_replaces_or_deletes_a_given_cookie():
    with Scripted(hops(login=["/home", "id=7", "old=; Max-Age=0"])) as server:
        load(*FOLLOW, "-n1", "-HCookie: id=0; old=1; lang=en", server.url + "/login")
    assert cookies_sent(server) == ["id=0; old=1; lang=en", "id=7; lang=en"]


def test_a_cookie_for_another_place_replaces_no_given_one():
    script = hops(login=["/home", "a=new; Path=/admin", "b=new; Domain=other.test", "c=; Max-Age=0; Path=/x"])
    with Scripted(script) as server:
        load(*FOLLOW, "-n1", "-HCookie: a=1; b=2; c=3", server.url + "/login")
    assert cookies_sent(server) == ["a=1; b=2; c=3"] * 2


def test_each_host_gets_only_its_own_cookies():
    with Scripted(host="127.0.0.2") as other, Scripted(hops(login=[other.url + "/check", "id=7"])) as server:
        other.script = hops(check=[server.url + "/home", "theirs=1"])
        load(*FOLLOW, "-n1", "-HCookie: lang=en", server.url + "/login")
    assert (cookies_sent(server), cookies_sent(other)) == (["lang=en", "id=7"], [None])


@pytest.mark.parametrize(
    ("host", "returns"), [("localhost", True), ("127.0.0.2", True), ("shop.test", False)]
)
def test_a_secure_cookie_returns_in_plain_text_only_to_loopback(host, returns):
    with Scripted(hops(login=["/home", "id=7; Secure"])) as server:
        load(*FOLLOW, "-n1", "--connect-to", server.authority, f"http://{host}/login")
    assert cookies_sent(server) == [None, "id=7" if returns else None]


def test_the_flag_needs_redirects_to_be_followed(hello):
    assert "--follow-redirects" in refusal("--redirect-cookies", hello)
