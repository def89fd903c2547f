"""A scripted API with logins, tokens that run out, and items that take a few polls to be done."""

import itertools
import json
import threading

from scripted import reply

FLOW = """
url = "{{base}}"
user-data = "accounts.csv"

[vars]
base = "http://127.0.0.1:1"

[[step]]
name = "login"
once = "user"
renew-on = 401
url = "/login"
body = '{"user":"{{name}}"}'
capture.token = { json = "/token" }

[[step]]
name = "create"
url = "/items"
header = ["Authorization: Bearer {{token}}"]
body = '{"title":"x"}'
capture.id = { json = "/id" }
think = "1ms..3ms"

[[step]]
name = "read"
url = "/items/{{id}}"
header = ["Authorization: Bearer {{token}}"]
until = { json = "/state=done", every = "2ms", limit = "30s" }
"""
SHARED_FLOW = (
    FLOW.replace('"user"\n', '"run"\n').replace("{{name}}", "all").replace('user-data = "accounts.csv"', "")
)


def as_json(value, status=200, *fields):
    return [reply(json.dumps(value).encode(), status, "Content-Type: application/json", *fields)]


def accounts(count):
    return "name\n" + "".join(f"user{number}\n" for number in range(count))


class ItemService:
    """A token is good for `uses` requests, and an item is done at its `polls`th poll."""

    def __init__(self, uses=10**9, polls=1, prefix=""):
        self.uses, self.polls, self.prefix = uses, polls, prefix
        self.lock = threading.Lock()
        self.numbers = itertools.count(1)
        self.logins, self.uses_left, self.polls_left = [], {}, {}
        self.refusals = 0

    def __call__(self, request):
        with self.lock:
            return self.answer(request, request.target.removeprefix(self.prefix))

    def answer(self, request, path):
        if path == "/login":
            self.logins.append(json.loads(request.body)["user"])
            token = f"tok{len(self.logins)}x9f3a7c1e5b"
            self.uses_left[token] = self.uses
            return as_json({"token": token})
        token = request.field("authorization").removeprefix("Bearer ")
        if self.uses_left[token] == 0:
            self.refusals += 1
            return as_json({"error": "expired"}, 401)
        self.uses_left[token] -= 1
        if path == "/items":
            number = next(self.numbers)
            self.polls_left[number] = self.polls
            return as_json({"id": number}, 201)
        number = int(path.removeprefix("/items/"))
        self.polls_left[number] -= 1
        return as_json({"id": number, "state": "running" if self.polls_left[number] else "done"})
