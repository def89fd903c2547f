"""cowrk import har --flow."""

import base64
import json
import os

import pytest
import tomllib
from item_service import ItemService
from programs import imported, load, refusal
from scripted import Scripted

NOWHERE = "http://127.0.0.1:1"
TOKEN = "tok1x9f3a7c1e5b"
FORM = "application/x-www-form-urlencoded"


def pairs(fields):
    return [{"name": name, "value": value} for name, value in (fields or {}).items()]


def entry(target, body=None, headers=None, gives="", status=200, fields=None, kind="application/json"):
    """`body` and `gives` may be values for JSON. `fields` are the response's."""
    text = gives if isinstance(gives, str) else json.dumps(gives)
    request = {"method": "GET" if body is None else "POST", "url": target, "headers": pairs(headers)}
    if body is not None:
        request["postData"] = {"mimeType": kind, "text": body if isinstance(body, str) else json.dumps(body)}
    content = {"mimeType": "text/html" if text.startswith("<") else "application/json", "text": text}
    return {
        "time": 1,
        "request": request,
        "response": {"status": status, "headers": pairs(fields), "content": content},
    }


def flow_of(*entries, url=NOWHERE, seconds=()):
    for number, each in enumerate(entries):
        each["request"]["url"] = url + each["request"]["url"]
        each["startedDateTime"] = f"2030-01-01T00:00:{seconds[number] if seconds else 0:06.3f}Z"
    outcome = imported("har", json.dumps({"log": {"entries": entries}}), "--flow")
    return tomllib.loads(outcome.out)["step"], outcome


def test_a_token_and_an_id_are_linked_and_the_flow_runs():
    bearer = {"Authorization": "Bearer old7token9value"}
    service = ItemService()
    with Scripted(service) as server:
        steps, outcome = flow_of(
            entry(
                "/login",
                {"user": "ann", "password": "typed"},
                gives={"token": "old7token9value", "user": {"id": 1}},
            ),
            entry("/items", {"title": "x", "count": 1}, bearer, gives={"id": 1, "title": "x"}, status=201),
            entry("/items/1", headers=bearer, gives={"id": 1}),
            url=server.url,
        )
        load("--config=test.toml", "-c1", "-n9", "--check=errors=0")
    assert (
        server.targets[2::3] == ["/items/1", "/items/2", "/items/3"]
        and "old7token" not in outcome.out + outcome.err
    )
    assert [step.get("capture") for step in steps] == [
        {"token": {"json": "/token"}},
        {"id": {"json": "/id"}},
        None,
    ]
    assert (
        json.loads(steps[1]["body"]) == {"title": "x", "count": 1} and steps[2]["name"] == "GET /items/{{id}}"
    )
    assert (
        "linked {{token}}, from json '/token' of step 1 (POST /login), to step 2 (POST /items) and 1 more"
        in outcome.err
    )
    assert (
        outcome.err.count("warning") == 1
        and "'password' in the body holds a credential that could not be linked" in outcome.err
    )


def in_base64(each):
    content = each["response"]["content"]
    content.update(encoding="base64", text=base64.b64encode(content["text"].encode()).decode())
    return each


@pytest.mark.parametrize(
    ("first", "second", "sent"),
    [
        (
            entry("/", gives=f'<meta name="csrf-token" content="{TOKEN}">'),
            entry("/b", headers={"X-CSRF-Token": TOKEN}),
            TOKEN,
        ),
        (
            entry("/", gives=f"<script>go({{'k': '{TOKEN}+/='}})</script>"),
            entry(f"/b?k={TOKEN}%2B%2F%3D"),
            f"k={TOKEN}%2B%2F%3D",
        ),
        (
            entry("/", gives='<input type=hidden name=_t value="a&amp;b c">'),
            entry("/b", "_t=a%26b+c", kind=FORM),
            "_t=a%26b%20c",
        ),
        (
            entry("/", fields={"Set-Cookie": f"XSRF={TOKEN}%3D"}),
            entry("/b", headers={"X-XSRF": f"{TOKEN}=", "Cookie": f"XSRF={TOKEN}%3D"}),
            f"X-XSRF: {TOKEN}=",
        ),
        (
            entry("/", fields={"ETag": f'W/"{TOKEN}"'}),
            entry("/b", headers={"If-Match": f'W/"{TOKEN}"'}),
            f'W/"{TOKEN}"',
        ),
        (
            entry("/", fields={"Authorization": f"Bearer {TOKEN}"}),
            entry("/b", headers={"Authorization": f"Bearer {TOKEN}"}),
            f"Bearer {TOKEN}",
        ),
        (
            entry("/", status=302, fields={"Location": f"/cb?code={TOKEN}%2F"}),
            entry(f"/cb?code={TOKEN}%2F"),
            f"code={TOKEN}%2F",
        ),
        (
            entry("/", gives={"next": f"/jobs/{TOKEN}/state"}),
            entry(f"/jobs/{TOKEN}/state"),
            f"/jobs/{TOKEN}/",
        ),
        (
            in_base64(entry("/", gives={"a": [{"b/c": TOKEN}]})),
            entry("/b", {"query": f'{{ item(id: "{TOKEN}") }}'}),
            f'\\"{TOKEN}\\"',
        ),
        (
            entry("/", gives={"a": TOKEN}),
            entry(
                "/b",
                f'--x\r\nContent-Disposition: form-data; name="a"\r\n\r\n{TOKEN}\r\n--x--\r\n',
                kind="multipart/form-data; boundary=x",
            ),
            f"\r\n{TOKEN}\r\n",
        ),
        (entry("/", gives={"order_id": "4711"}), entry("/b", {"orderId": 4711}), '"orderId": 4711'),
        (entry("/", gives='<a href="/orders/4711/">'), entry("/orders/4711/"), "/orders/4711/"),
    ],
    ids=[
        "meta",
        "script",
        "hidden field",
        "cookie",
        "ETag",
        "header",
        "Location",
        "URL in JSON",
        "in a string",
        "multipart",
        "number",
        "link",
    ],
)
def test_the_value_that_the_server_gives_now_is_sent(first, second, sent):
    def fresh(text):
        return (
            text.replace("tok1", "tok2")
            .replace("4711", "815")
            .replace("a&amp;", "z&amp;")
            .replace("a%26", "z%26")
        )

    response = first["response"]
    text = response["content"]["text"]
    body = fresh(base64.b64decode(text).decode() if "encoding" in response["content"] else text).encode()
    fields = "".join(f"{field['name']}: {fresh(field['value'])}\r\n" for field in response["headers"])
    answer = (
        f"HTTP/1.1 {response['status']} OK\r\n{fields}Content-Length: {len(body)}\r\n\r\n".encode() + body
    )
    with Scripted([answer]) as server:
        _, outcome = flow_of(first, second, url=server.url)
        load("--config=test.toml", "-c1", "-n2")
    assert fresh(sent).encode() in server.requests[1].head + server.requests[1].body
    assert (
        not any(old in outcome.out + outcome.err for old in ("tok1", "4711", "a%26"))
        and "warning" not in outcome.err
    )


def test_what_the_client_said_first_and_what_is_a_coincidence_stay_as_they_are():
    steps, outcome = flow_of(
        entry("/notes", {"key": TOKEN}, gives={"key": TOKEN, "id": 2, "total": 20, "state": "open"}),
        entry(f"/page/2?limit=20&state=open&key={TOKEN}", gives='<script src="/app.3f2a1c9b.js"></script>'),
        entry("/app.3f2a1c9b.js", headers={"X-Api-Key": "built7into9it", "Cookie": "sid=from7before"}),
    )
    assert (
        not any("capture" in step for step in steps)
        and "{{" not in outcome.out
        and "linked {{" not in outcome.err
    )
    assert "the header X-Api-Key holds a credential that could not be linked" in outcome.err
    assert "'sid' in the header Cookie" in outcome.err and "built7" not in outcome.err


def test_equal_ids_of_different_things_get_their_own_captures():
    steps, _ = flow_of(
        entry("/carts", {}, gives={"id": 1}),
        entry("/orders", {"cart_id": 1, "quantity": 1}, gives={"id": 1}),
        entry("/carts/1/orders/1"),
    )
    assert (
        steps[1]["body"] == '{"cart_id": {{id}}, "quantity": 1}'
        and steps[2]["url"] == "/carts/{{id}}/orders/{{id_2}}"
    )
    assert [list(step["capture"]) for step in steps[:2]] == [["id"], ["id_2"]]


def test_pauses_statuses_and_braces_are_kept():
    steps, outcome = flow_of(
        entry("/a", "{{seq}}", status=303), entry("/b", status=404), entry("/c"), seconds=[0, 2, 2.1]
    )
    assert [step.get("think") for step in steps] == ["1999ms", None, None] and steps[0]["clear-cookies"]
    assert [step.get("expect-status") for step in steps] == ["303", "404,2xx,304", None]
    assert steps[0]["body"] == '{{"{{"}}seq}}' and "holds no response's content" in outcome.err


def test_flow_is_only_for_har():
    assert "--flow needs import har" in refusal("import", "curl", "-", "--flow", input="")
    assert "--flow cannot be used with --scenario" in refusal(
        "import", "har", "-", "--flow", "--scenario", input=""
    )


@pytest.mark.release_only
def test_a_long_recording_takes_linear_time():
    def seconds(count):
        rows = [{"id": row, "key": f"key{row}abcdef"} for row in range(100)]
        entries = [entry(f"/items/{number}?k=key{number % 100}abcdef", gives=rows) for number in range(count)]
        start = sum(os.times()[:4])
        flow_of(*entries)
        return sum(os.times()[:4]) - start

    assert seconds(2000) < 30 * seconds(200)


@pytest.mark.parametrize(
    ("gives", "pointer"),
    [
        ({"id": 1, "owner_id": 1}, "/id"),
        ({"id": 1, "owner": {"id": 1}}, "/id"),
        ({"data": {"id": 1, "team": {"id": 1}}, "user": {"id": 1}}, "/data/id"),
        ({"project": {"id": 1, "owner_id": 1, "owner": {"id": 1}}}, "/project/id"),
        ({"projectId": 1, "ownerId": 1}, "/projectId"),
        ({"id": 2, "owner_id": 1}, None),
    ],
)
def test_of_equal_ids_the_objects_own_is_linked(gives, pointer):
    steps, _ = flow_of(entry("/projects", {}, gives=gives), entry("/projects/1"))
    assert [each["json"] for each in steps[0].get("capture", {}).values()] == ([pointer] if pointer else [])


@pytest.mark.parametrize(
    "target", ["/posts/ID.json", "/Posts(ID)", "/x?filter[id]=ID", "/x?ids=ID,7", "/x?q=%7Bpost(id:ID)%7D"]
)
def test_an_id_is_linked_within_a_longer_text(target):
    steps, _ = flow_of(entry("/posts", {}, gives={"id": 4821}), entry(target.replace("ID", "4821")))
    assert steps[1]["url"] == target.replace("ID", "{{id}}")


def test_a_number_in_a_date_or_a_version_is_no_id():
    steps, _ = flow_of(
        entry("/posts", {}, gives={"id": 12}), entry("/posts/2030-12-12"), entry("/posts/12.1")
    )
    assert "capture" not in steps[0]


@pytest.mark.parametrize(
    "request_entry",
    [
        entry("/graphql", {"query": 'mutation { login(u: "a", password: "hunter2xyz") }'}),
        entry(f"/cb?code={TOKEN}"),
        entry("/token", f"code_verifier={TOKEN}", kind=FORM),
    ],
    ids=["GraphQL", "code", "verifier"],
)
def test_a_credential_without_a_source_is_listed(request_entry):
    assert "holds a credential that could not be linked" in flow_of(request_entry)[1].err
