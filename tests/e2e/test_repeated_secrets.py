"""A secret that the run has sent reaches no output, however a server repeats it."""

import base64
import html
import json
import re
import urllib.parse
from pathlib import Path

import pytest
from programs import COWRK, execute
from scripted import Scripted, reply
from stream_peers import grpc_shop, peer

SECRET = "hush7/ü+x"
OUTPUTS = ["json", "html", "junit", "markdown", "log-requests"]


def everything_shown(*flags, code=3):
    files = [f"--{name}=out.{name}" for name in OUTPUTS]
    run = execute(COWRK, "-c1", "-n3", "-T60", "--details", "--check=errors=0", *files, *flags, code=code)
    return run.out + run.err + "".join(Path(f"out.{name}").read_text() for name in OUTPUTS)


def repeating(secret):
    spellings = [
        secret,
        json.dumps(secret).replace("/", "\\/"),
        json.dumps(json.dumps(secret)),
        urllib.parse.quote_plus(secret),
        "".join(f"&#{ord(letter)};" if letter in "/+" else letter for letter in secret),
        base64.b64encode(b"key " + secret.encode()).decode(),
    ]
    return reply(("refused " + " or ".join(spellings)).encode(), 403, f"X-Seen: {spellings[3]}")


@pytest.mark.parametrize(
    "flags",
    [
        [f"-HX-Api-Key: {SECRET}"],
        [f"-HX-Other: {SECRET}"],
        [f'-HAuthorization: Token key="{SECRET}", v=2'],
        [f"-HCookie: a=1; id={SECRET}"],
        [f"-a{SECRET}:"],
        [f"-aann:{SECRET}"],
        [f"-Fpassword={SECRET}"],
        ["-b", f"user[password]={urllib.parse.quote(SECRET)}"],
        ["-b", json.dumps({"text": "x" * 100_000, "password": SECRET})],
        ["--data=rows.csv", "-HX-Api-Key: {{a}}"],
        ["--data=named.csv", "-b{{password}}"],
        ["--targets=list"],
        ["-slogin.lua"],
    ],
    ids=lambda flags: " ".join(flags)[:24],
)
def test_wherever_it_stood(write, flags):
    # The files have the secret in another request than the one that fails.
    write("rows.csv", f"a\nfirst\nsecond\nthird\n{SECRET}\n")
    write("named.csv", f"password\nfirst\nsecond\nthird\n{SECRET}\n")
    write("list", f"/a\n/b\n/c\n/d\nX-Token: {SECRET}\n")
    write(
        "login.lua",
        f"""function request() sent = (sent or 0) + 1
            return wrk.format("POST", "/", nil, sent == 2 and '{{"password":"{SECRET}"}}' or "") end""",
    )
    with Scripted(lambda request: [repeating(SECRET) if request.number > 1 else reply()]) as server:
        shown = everything_shown(*flags, server.url)
    assert "hush7" not in shown and "a2V5IGh1c2g3" not in shown and "refused *** or" in shown


def test_a_credential_is_masked_in_paths_and_names_too(write):
    with Scripted([reply(b"", 404)]) as server:
        flags = ["-HX-Api-Key: hush7abc", "--expect-body=hush7abc", "--check=GET /v1/hush7abc.errors=0"]
        shown = everything_shown(*flags, "--targets", write("list", "/v1/hush7abc\n"), server.url)
        assert "no step is named" not in shown
        shown += everything_shown("--targets", write("own", "/bot/hush7own\nX-Key: hush7own\n"), server.url)
        shown += everything_shown("--data", write("rows", "token\nhush7row\n"), server.url + "/{{token}}")
        shown += everything_shown(server.url + "/?key[]=hush7&auth[id]=hush7&$key=hush7")
    assert "hush7" not in shown


def test_a_password_that_is_a_word_leaves_our_own_text_alone():
    with Scripted([reply(b"wrong password admin", 401)]) as server:
        shown = everything_shown("-aroot:admin", server.url + "/admin")
    assert "GET /admin " in shown and "wrong password ***" in shown


def test_a_preference_in_a_cookie_leaves_names_alone(write):
    with Scripted([reply(b"", 404)]) as server:
        flags = [f"-HCookie: last=store1; next={server.url}/shop", "--data", write("rows", "key\nitem42\n")]
        shown = everything_shown(*flags, server.url + "/shop/store1/{{key}}")
    assert f"@ {server.url}/shop/store1/" in shown and '"target":"/shop/store1/item42"' in shown


@pytest.mark.parametrize(
    "flags",
    [
        "http://127.0.0.1:99999/?token=hush7abc",
        "URL -H Authorization:Bearer hush7abc",
        "URL --data=tokens",
        "URL -sinit.lua -- hush7abc",
        "URL -sdone.lua -HX-Other:hush7abc",
        "ws://127.0.0.1:1 --ws-protocol=a/hush7abc",
    ],
)
def test_a_refusal_cites_no_secret(write, hello, flags):
    write("tokens", "hush7abc\nhush7def\n")
    write("init.lua", "function init(args) error(args[1]) end")
    write("done.lua", "function done() error(wrk.headers['X-Other']) end")
    run = execute(COWRK, "-n2", "--junit=out.xml", *flags.replace("URL", hello).split(), code=1)
    assert "hush7" not in run.err + Path("out.xml").read_text()


def test_debug_masks_a_password_in_a_grpc_message():
    with grpc_shop() as shop:
        flags = ["--grpc=shop.v1.Shop/Get", '-b{"item_name":"hushword"}', "-HX-Session-Id: hushword"]
        assert "hushword" not in execute(COWRK, "--debug", *flags, shop.url).out


def test_debug_masks_credentials_and_shows_the_rest():
    with Scripted([repeating(SECRET)]) as server:
        body = json.dumps({"password": "hush7word", "max_tokens": 100})
        shown = execute(
            COWRK, "--debug", f"-HX-Key: {SECRET}", "-HX-Tenant: acme-corp", "-b", body, server.url
        ).out
    assert "hush7" not in shown and "> X-Tenant: acme-corp\n" in shown and '"max_tokens": 100' in shown


def test_a_scripts_error_that_cites_a_response(write):
    script = write("a.lua", "function response(status, headers, body) error(body) end")
    with Scripted([repeating(SECRET)]) as server:
        shown = everything_shown("-s", script, f"-HX-Other: {SECRET}", server.url, code=1)
    assert "hush7" not in shown and "refused *** or" in shown


@pytest.mark.parametrize(
    "flags",
    [
        ['-b{"password":"hush7-{{seq}}"} hush7-{{seq}}'],
        ["-HX-Api-Key: hush7-{{seq}}", "-bsaw hush7-1"],
        ["--ws-protocol=chat,hush7", "-bsaw hush7"],
    ],
)
def test_websocket(flags):
    with peer("websocket.js", "ws") as server:
        shown = everything_shown(*flags, "--expect-body=welcome", server.url)
    assert "hush7" not in shown and "WebSocket message" in shown


def test_grpc(write):
    with grpc_shop() as shop:
        flags = ["--data", write("rows", "token\nhush7row\n"), '-b{"item_name":"{{token}}"}']
        shown = everything_shown("--grpc=shop.v1.Shop/Get", *flags, "--expect-body=welcome", shop.url)
    assert "hush7" not in shown and "itemName" in shown


def test_a_row_that_is_taken_for_the_header_stays_out_of_the_reports(write, hello):
    rows = write("rows.csv", "ann,hush7\nbob,hush8\n")
    run = execute(COWRK, "--data", rows, "-b{{user}}:{{password}}", "--junit=out.xml", hello, code=1)
    report = Path("out.xml").read_text()
    assert "the header has" in run.err and "the first row must name the columns" in report
    assert "hush7" not in report


def test_the_command_on_the_page_can_be_pasted(hello):
    words = [
        "-n1",
        "--check",
        "p99<60s,rps>0",
        "-HAccept: it's  $(touch x) `id`; \\ *\té!",
        "--html=a b",
        hello,
    ]
    execute(COWRK, *words)
    line = html.unescape(re.search("Command</td>\n<td>(.*?)</td>", Path("a b").read_text(), re.DOTALL)[1])
    for shell in ("bash", "zsh"):
        printed = execute(shell, "-c", "cowrk() { printf '%s\\0' \"$@\"; }; " + line).out
        assert printed.split("\0")[:-1] == words
    assert [path.name for path in Path().iterdir()] == ["a b"]
