"""cowrk import curl."""

import os
import re
from pathlib import Path

import pytest
import tomllib
from programs import COWRK, execute, imported, load, refusal
from scripted import Scripted, reply

COMMANDS = [
    "curl 'URL/a?b=1&c=%20' \\\n  -H 'accept: */*' \\\n  -b 'id=1; b=2' \\\n"
    '  -H \'sec-ch-ua: "A";v="8"\' --compressed',
    "curl 'URL/' -X POST -H 'Content-Type: application/json' --data-raw '{\"a\":\"{{seq}} {{{\"}'",
    "curl 'URL/' --data-raw $'it\\'s\\r\\n\\u0021 \\xc3\\xa9\\\\ \\041'",
    "curl 'URL/' \\\n-X 'PUT' \\\n-H 'X-Empty;' -H 'Accept:' \\\n--data-binary $'\\x01\\xff'",
    "curl -sSXDELETE URL/a/../b -u 'ann:p w' -A agent -e URL/from > /dev/null",
    "curl -G URL/find?a=1 -d b=2 --data-urlencode 'q=é &x' | cat",
    'curl URL/ -d a=1 -d "b=\\"2\\" \\$x" --data-urlencode =c/d',
    "curl URL/ --json '{\"a\":' --json '1}'",
    "curl --url URL/ -d @lines.txt",
    "curl URL/ --data-binary @lines.txt -H 'Host: shop.test'",
    "curl -T lines.txt URL/up/ -H Expect:",
    "curl -I 'URL/a\\[1\\]#part' -r 0-9 --oauth2-bearer abc",
    "curl URL/ -F a=1 -F 'up=@lines.txt' -F 'b=<lines.txt' --form-string 'c=@x;type=y {{seq}}'"
    " -F 'd=\"e;f\"'",
    "curl URL/ -F 'f=hello;filename=a.txt' -F 'g=\"a b\";type=text/plain;charset=utf-8'"
    " --form-string 'h=\"q\"'",
    "curl -T lines.txt URL -H Expect:",
    "curl -G URL/ --data-binary @word.txt",
    "curl URL/1 URL/2\n# and then\ncurl URL/3 ;\ncurl URL/4",
    # Redirections, here-documents and pipes.
    "curl URL/a 1>/dev/null 2>&1\n2>>log curl >out URL/2>&2 -d 3 &>log\ncurl URL/b >|out -H 'X: 1' 2>&-",
    "curl URL/ --data-binary @- <<'END' | cat\n$a `b` \\n 'c\nEND\ncurl URL/next",
    'curl URL/ -d @- <<-END\n\t{"a":\n\t"\\$1 $(echo b)"}\n\tEND',
    "curl URL/ --data-binary @- <<-END\n\ta\\\n\tb\\\nEND\n\tc\\\\\n\td\n\tEND",
    "curl URL/* -H Accept:*/* -d a=* -d '*' -d a/* -d @- <<< 2*3",
    "curl URL/ --json @- <<< '{}'\ncurl <lines.txt URL/ --data-binary @- -H X:1",
    "echo -n a=1 | curl URL/ -d @- -d b=2\nprintf '%s\\n' a b |\n curl URL/ --data-binary @-",
    "cat lines.txt | curl -T - URL/up/ -H Expect: || exit 1",
    'cat > body.json <<END\n[1]\nEND\ncurl URL/ --data-binary @./body.json && curl URL/ -d "$(cat word.txt)"',
    'set -e\nBASE=URL\nexport ID=\'a b\'\necho start\ncurl $BASE/a -H "X-Id: ${ID}" -u "ann:$ID"',
    'curl URL/ -H "Authorization: Bearer $TOKEN" -b "a=$TOKEN" --json "{\\"a\\":\\"$TOKEN\\"}"',
    'curl URL/ -H "X-A: $TOKEN" | grep -v ^HTTP || true',
    'curl URL/ -d "name=$NAME&x=1"\ncurl URL/ -d "{\\"name\\":\\"$NAME\\"}"',
    "A=1; C=3;D=4\nA=2 B=$A\nexport TOKEN A=5 E=$A\ncurl URL/$A$B$C$D$E; echo $?\nsleep 0\nwait",
    # Signs that cmd uses too.
    'curl URL/ -H "X-A: a ""$TOKEN"\n# ^ needs a token',
    '#!/bin/bash\ncurl URL/ -d "a=""b" -d c=2^2 -H "X-A: %TOKEN%"',
    "# Uses curl ^7.0, and \"it's\" fine\ncurl URL/ -d 'a ^\"b'",
    # Queries, and ranges of URLs and of bytes.
    "curl 'URL/?a=1&' URL/b --url-query 'c=d e' --url-query +f=%20 --url-query g@lines.txt",
    "curl 'URL/[08-10]/{a,b\\,c}?d[]=[x-z:2]'\ncurl -g 'URL/[1-2]{a,b}'\ncurl URL/{1,2}",
    "curl URL/ -r 600\ncurl URL/ -C 5\ncurl URL/ -d abc -r 0-2\ncurl URL/ -T lines.txt -r 5-13 -H Expect:",
    "curl -H Expect: -T '{lines,word}.txt' 'URL/up/?a=1'\ncurl -H Expect: -T word.txt URL/1 URL/2",
    # Multipart forms.
    "curl URL/ -H 'Content-Type: multipart/related; type=\"a/b\"' -F 'a=1;type=a/b' -F b=@lines.txt",
    "curl URL/ -F 'a= x ;y' -F 'b=<page.html' -F 'c=@page.html;filename=c' -F 'd=x;filename=d'"
    " -F 'e=@-' <<< hi",
    "curl URL/ -F a=@word.txt,page.html -F 'b=(;type=multipart/alternative' -F '=x;type=a/b' -F =y -F '=)'"
    " -F 'c=hi;encoder=base64;headers=\"X-A: 1\"' -F 'd=@word.txt;filename=\"\"' -F '{{seq}}=1'",
    "curl URL/ -H 'Content-Type: text/plain' -F a=1",
    # Cookies from a file, and the other options.
    "curl URL/a/b -b jar.txt -b typed=1 -c saved.txt\ncurl URL/ab -j -b jar.txt\ncurl URL/ -b absent.txt",
    "curl URL/ -H 'Host: www.shop.test:81' -b jar.txt",
    "curl --sil --trace-ascii log --max-redirs 3 --retry 2 --no-keepalive -Z --ftp-pasv --ciphers x -L"
    " --no-location --compressed --no-compressed --connect-timeout 9 -o out --create-dirs -- URL/",
    "curl URL/1 -d a=1 --next URL/2 -H @headers.txt -e 'x;auto' -u a:b --oauth2-bearer c"
    " -: URL --request-target /3",
    "curl -x URL -U 'ann:p%40' http://127.0.0.1:1/a",
    "curl --connect-to shop.test:80:AUTHORITY -x 127.0.0.1:1 --noproxy .test http://shop.test/a",
]

FILES = {
    "word.txt": "a=1",
    "lines.txt": "one\r\ntwo\n",
    "page.html": "<p>",
    "headers.txt": "X-A: 1\r\n\r\nX-B: 2\n",
    "jar.txt": "# Netscape HTTP Cookie File\n"
    + "\n".join(
        line.replace(" ", "\t")
        for line in [
            "127.0.0.1 FALSE / FALSE 0 a 1",
            "#HttpOnly_127.0.0.1 FALSE / FALSE 9999999999 long 2",
            "127.0.0.1 FALSE /a FALSE 9999999999 b 3",
            "127.0.0.1 FALSE / FALSE 1 expired 4",
            ".shop.test TRUE / FALSE 0 wide 5",
            "shop.test FALSE / FALSE 0 narrow 6",
            ".shop.test TRUE / TRUE 0 secure 7",
        ]
    ),
}


def essence(request):
    """All but curl's own name, the text of a form's boundaries, and the case of the target's escapes."""

    def same_boundary(text):
        return re.sub(r"-{24}\w{16,22}|cowrk-\w{16}", "B", text)

    is_form = "boundary=" in (request.field("content-type") or "")
    fields = sorted(
        (name, same_boundary(value))
        for name, value in request.fields
        if not value.startswith("curl/") and not (is_form and name == "content-length")
    )
    target = re.sub("%..", lambda escape: escape[0].upper(), request.target)
    return request.method, target, fields, same_boundary(request.body.decode("latin-1"))


@pytest.fixture
def shell(write, monkeypatch):
    """The files and the environment that the commands use."""
    for name in ("http_proxy", "all_proxy", "ALL_PROXY", "no_proxy", "NO_PROXY", "UNSET"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TOKEN", 'hush"7')
    monkeypatch.setenv("NAME", "José Lee")
    for name, text in FILES.items():
        write(name, text)


@pytest.mark.parametrize("command", COMMANDS, ids=range(len(COMMANDS)))
def test_the_test_sends_what_curl_does(command, shell):
    with Scripted([reply(b"")]) as server:
        command = command.replace("URL", server.url).replace("AUTHORITY", server.authority)
        outcome = imported("curl", command)
        assert not server.requests and "hush" not in outcome.out
        execute("bash", "-c", command)
        count = len(server.requests)
        assert count == len(tomllib.loads(outcome.out)["target"])
        load("--config=test.toml", "-c1", f"-n{count}")
    seen = [essence(request) for request in server.requests]
    assert seen[count:] == seen[:count]


def test_a_command_reads_the_file_that_the_import_has_as_its_input(write):
    command = write("command", "curl http://127.0.0.1:1/ -d @-")
    with Path(write("body", "a=\n1")).open() as body:
        (target,) = tomllib.loads(execute(COWRK, "import", "curl", command, stdin=body).out)["target"]
    assert target["body"] == "a=1"
    assert "standard input" in refusal("import", "curl", command, input="")


def logging_in(request):
    return [reply(b"", 302, "Location: /home", "Set-Cookie: id=7") if request.target == "/login" else reply()]


@pytest.mark.parametrize(("jar", "cookie"), [("-c jar", "id=7"), ("-b ''", "id=7"), ("", None)])
def test_a_redirect_gets_its_cookies_only_if_curl_would_keep_them(jar, cookie):
    with Scripted(logging_in) as server:
        imported("curl", f"curl -L {jar} {server.url}/login -d a=1")
        load("--config=test.toml", "-c1", "-n2")
    assert [request.field("cookie") for request in server.requests] == [None, cookie] * 2


@pytest.mark.release_only
def test_a_jar_between_commands_becomes_a_scenario(shell):
    with Scripted(logging_in) as server:
        script = """curl -L -b jar.txt -c new.txt URL/login -F a=@word.txt
            curl -b new.txt URL/order --data-binary @lines.txt
            curl URL/public""".replace("URL", server.url)
        imported("curl", script, "--scenario", to="flow.cpp")
        execute("bash", "-c", script)
        load("-sflow.cpp", "-c1", "-n6", server.url)

    def cookies(request):
        return sorted((request.field("cookie") or "").split("; "))

    seen = [(*essence(request)[:2], essence(request)[3], cookies(request)) for request in server.requests]
    assert seen[4:] == seen[:4] * 2 and seen[2][3] == ["a=1", "id=7", "long=2"]


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ("--resolve a.test:443:[::1],127.0.0.1 --resolve b.test:443:127.0.0.2", {"connect-to": "[::1]:443"}),
        ("--connect-to ::b.test:1 --resolve '*:1:127.0.0.2'", {"connect-to": "127.0.0.2:1"}),
        ("-x 127.0.0.1 -p", {"proxy": "http://127.0.0.1:1080"}),
        ("--http2 --http1.1 -m 0 -6 -4", {"ipv4": True}),
        ("--tlsv1.2 --tls-max 1.2 --curves X25519", {"tls-version": "1.2", "groups": "X25519"}),
        ("-L --max-redirs 0 --max-time=2.5 --interface 127.0.0.2", {"timeout": "2.5", "bind": "127.0.0.2"}),
    ],
)
def test_options_that_become_settings(options, settings):
    test = tomllib.loads(imported("curl", f"curl https://a.test/ {options}").out)
    assert test == {"url": "https://a.test", "verify": True, "target": test["target"], **settings}
    scenario = imported("curl", f"curl https://a.test/ {options}", "--scenario").out
    assert all(f"--{flag}" in scenario.splitlines()[0] for flag in settings)


def test_each_option_of_the_installed_curl_is_known():
    options = re.findall(
        r"^ +(?:(-.), )?(--[\w.-]+)( [<\[])?", execute("curl", "--help", "all").out, re.MULTILINE
    )
    # What has a value takes the word after it, which would otherwise be an option that does not exist.
    spelled = [
        f"{name} {'--x' if has_value else ''}"
        for letter, long, has_value in options
        for name in (letter, long)
        if name and long != "--help"
    ]
    command = f"curl {' '.join(spelled)} --last-of-all"
    assert len(options) > 200 and "'--last-of-all' is not known" in refusal(
        "import", "curl", "-", input=command
    )


@pytest.mark.parametrize(
    "command",
    [
        'curl ^"http://127.0.0.1/a?b=1^&c=^%^20^" ^\r\n  -H ^"x-a: ^\\^"q^\\^"^" ^\r\n'
        '  --data-raw ^"^{^\\^"a^\\^":1^}^\r\n\r\nb^"',
        'curl "http://127.0.0.1/a?b=1&c="%"20" -H "x-a: ""q""" --data-raw "{""a"":1}"^\r\n\r\n"b"',
    ],
)
def test_commands_for_cmd(command):
    (target,) = tomllib.loads(imported("curl", command).out)["target"]
    assert (target["url"], target["header"][0], target["body"]) == ("/a?b=1&c=%20", 'x-a: "q"', '{"a":1}\nb')


def test_redirections_for_cmd(shell):
    command = 'curl.exe "http://127.0.0.1/a" ^\r\n  -d @- <word.txt 1>nul 2>&1 | more\r\n'
    (target,) = tomllib.loads(imported("curl", command).out)["target"]
    assert (target["url"], target["body"]) == ("/a", "a=1")


@pytest.mark.parametrize("start", ["", "@echo off\nREM it's \"odd & so on\n:: too\n"])
def test_a_path_for_cmd_keeps_its_backslashes(start):
    command = start + r"curl http://127.0.0.1/ --data-binary @C:\temp\a.txt"
    assert tomllib.loads(imported("curl", command).out)["target"][0]["body-file"] == r"C:\temp\a.txt"


def test_a_test_file_in_another_directory_sends_the_same_files(shell, write):
    Path("sub").mkdir()
    write("sub/word.txt", "other")
    with Scripted() as server:
        script = f"curl {server.url} --data-binary @word.txt\ncurl {server.url} -F a=@word.txt"
        imported("curl", script, to="sub/test.toml")
        load("--config=sub/test.toml", "-c1", "-n2")
    assert [b"a=1" in request.body for request in server.requests] == [True, True]
    execute("bash", "-c", '"$0" import curl "$1" > here.toml', COWRK, write("script", script))
    assert tomllib.loads(Path("here.toml").read_text())["target"][0]["body-file"] == "word.txt"


@pytest.mark.parametrize(
    ("options", "note"),
    [
        ("-L -X PUT -d a=1", "sends the body of a PUT again"),
        ("-L -X GET -d a=1", "sends the body of a GET again"),
        ("-L -X DELETE", "after a 303"),
        ('-H "A: $(echo $(cat word.txt))"', "'word.txt' is copied"),
        ("-d @word.txt", "'word.txt' is copied"),
        ("-F 'a=@word.txt;encoder=base64'", "'word.txt' is copied"),
        ('-o "$UNSET" --limit-rate 1', "left out --limit-rate"),
    ],
)
def test_what_may_surprise_is_named(shell, options, note):
    assert note in imported("curl", f"curl http://127.0.0.1:1/ {options}").err


def test_nothing_is_run_and_credentials_are_pointed_out(write):
    command = 'curl "http://127.0.0.1/?token=SECRET" -H "Authorization: SECRET" -d '
    assert "would expand" in refusal("import", "curl", write("command", command + '"$(touch ran)"'))
    outcome = imported("curl", command + "'$(touch ran)'")
    assert not Path("ran").exists() and tomllib.loads(outcome.out)["target"][0]["body"] == "$(touch ran)"
    assert all(words in outcome.err for words in ("the URL", "header Authorization"))
    assert "SECRET" not in outcome.err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\ncurl URL --ntlm", "f:2: curl's option '--ntlm' cannot be imported"),
        ("curl URL --dat a", "'--dat' is not known"),
        ("curl 'URL", "f:1: a quote is never closed"),
        ("curl URL?a=1&b=2", "keep a URL with & in quotes"),
        ("curl URL -b a=1;b=2", "no curl command"),
        ('Invoke-WebRequest -Uri "URL"', "no curl command"),
        ("echo URL | xargs curl", "no curl command"),
        ("export http_proxy=URL\ncurl URL", "no curl command"),
        ("curl URL || curl URL", "only if another fails"),
        ("curl 'URL[1-200][1-200]'", "more than 10000 URLs"),
        ("curl URL -d @- <<END\n$UNSET\nEND", "would expand"),
        ("curl 'URL[1-6000]' 'URL[1-6000]'", "more than 10000 URLs"),
        ('curl URL -H "$TOKEN"', "in a header's name"),
        ('curl.exe "URL" -H "A: %TOKEN%"', "would expand"),
        ("curl URL -d @- <<END\na", "never ends"),
        ("date | curl URL -d @-", "comes from a command"),
        ("curl URL -o a\ncurl URL -d @a", "f:2: an earlier command writes 'a'"),
        ('curl URL >word.txt\ncurl URL -d "$(cat word.txt)"', "an earlier command writes"),
        ("echo a >>word.txt\ncurl URL -T word.txt", "an earlier command writes"),
        ('A=$(curl URL)\ncurl URL -H "A: $A"', "f:1: a shell would expand"),
        ('curl URL -u "a:$TOKEN"', "would expand a $ in the value of --user"),
        ('curl URL -G -d "a=$TOKEN"', "would expand"),
        ("curl URL --data-raw $'a\\u0000b'", "zero byte"),
        ("curl URL -c jar\ncurl URL -b ./jar", "f:2: this request gets the cookies"),
        ("curl -b '' URL URL", "add --scenario"),
        ("curl URL -b lines.txt", "line 1 of 'lines.txt' is no cookie"),
        ("curl URL -X post", "in capitals"),
        ("curl URL --http2", "--http2-prior-knowledge"),
        ("curl URL -x socks5://127.0.0.1:1", "only http:// proxies"),
        ("curl URL -L --post302 -d a", "'--post302' cannot be imported"),
        ("curl URL --location-trusted -u a:b", "no credentials to another origin"),
        ("curl URL -d a -F b=1", "one body"),
        ('curl URL -H "A: %TOKEN%"', "would expand"),
        ("curl URL -H \"A: %TOKEN%\" -d 'a'", "since it has single quotes, or for cmd, since it has %NAME%"),
        ('curl URL -d "a=""b"', "nothing shows which"),
        ("curl URL -d a=2^2", "nothing shows which"),
        ("curl -O URL/word.txt?a\ncurl URL -d @word.txt", "an earlier command writes"),
        ("curl URL --output-dir d -o a\ncurl URL -d @d/a", "an earlier command writes"),
        ('echo "$(curl URL)" | curl URL', "curl's output"),
        ('curl URL | grep "$(curl URL)"', "curl's output"),
        ("curl URL | sh -c 'curl URL'", "'sh' is no curl command"),
        ("cd sub\ncurl URL", "'cd' is no curl command"),
        ("curl URL -d *.txt", "would expand"),
        ("curl URL -T ./*", "would expand"),
        ("curl URL -o $UNSET -s", "would expand"),
        ("curl URL -d @- < $TOKEN", "would expand"),
        ("curl URL -T pipe", "no regular file"),
        ("curl URL -b pipe", "no regular file"),
        ("A=xxxxxxxxxxxxxxxx\n" + "A=$A$A\n" * 15 + "curl URL -d $A\n" * 20, "too large a test"),
    ],
)
def test_what_cannot_be_imported(write, shell, text, message):
    os.mkfifo("pipe")
    said = refusal("import", "curl", write("f", text.replace("URL", "http://127.0.0.1:1/")))
    assert message in said and "hush" not in said


def test_a_scenario_cannot_set_its_jar_aside(write):
    script = "curl URL -c jar\ncurl URL\ncurl URL -b jar".replace("URL", "http://127.0.0.1:1/")
    assert "one cookie jar" in refusal("import", "curl", write("f", script), "--scenario")
