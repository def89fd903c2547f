"""Flows against applications that others wrote: Django's admin site, and etcd."""

import contextlib
import json
import os
import sqlite3
from pathlib import Path

import pytest
from browser import Recorder, chromium
from daemons import gunicorn
from programs import execute, imported, load, wait_until
from selenium.webdriver.common.by import By
from stream_peers import PEERS, etcd

PASSWORD = "correct-horse-7"
ADMIN = """
url = "{{base}}"
user-data = "accounts.csv"
header = ["Content-Type: application/x-www-form-urlencoded"]

[vars]
base = "http://127.0.0.1:1"

[[step]]
name = "form"
once = "user"
url = "/login/"
expect-status = "200"
capture.csrf = { form = "csrfmiddlewaretoken" }

[[step]]
name = "login"
once = "user"
url = "/login/"
body = "username={{name}}&password={{password}}&csrfmiddlewaretoken={{csrf}}"
expect-status = "302"

[[step]]
name = "new"
url = "/auth/group/add/"
capture.csrf = { form = "csrfmiddlewaretoken" }

[[step]]
name = "create"
url = "/auth/group/add/"
body = "name={{name}}+{{uuid}}&_continue=1&csrfmiddlewaretoken={{csrf}}"
expect-status = "302"
capture.id = { header = "Location", regex = '/group/(\\d+)/' }
think = "1ms..3ms"

[[step]]
name = "read"
url = "/auth/group/{{id}}/change/"
until = { body = 'value="{{name}} ', every = "200ms", limit = "30s" }
"""


@contextlib.contextmanager
def admin_site():
    """Its URL, and a function that asks its database."""
    database = Path("admin.sqlite").resolve()
    site = Path(__file__).with_name("admin_site.py")
    execute("/usr/bin/python3", "-B", site, env=os.environ | {"ADMIN_DATABASE": str(database)})
    with (
        gunicorn("admin_site", f"--env=ADMIN_DATABASE={database}", "--threads=1", "-kgthread") as (url, _),
        contextlib.closing(sqlite3.connect(database)) as connection,
    ):
        yield url, lambda query: connection.execute(query).fetchall()


def test_a_flow_logs_in_to_django_and_reads_back_what_it_creates(write, executor):
    write("accounts.csv", f"name,password\nann,{PASSWORD}\nbo,{PASSWORD}\n")
    with admin_site() as (url, ask):
        flags = [f"--var=base={url}/admin", "-c2", "-n34", "--check=errors=0,read.p99<60s,read.wait.good=10"]
        run = load(executor, "--config", write("flow.toml", ADMIN), *flags)
        assert run.responses_by_step == {"form": 2, "login": 2, "new": 10, "create": 10, "read": 10}
        # Each group is named for the account that the site says made it.
        makers = "select username, substr(object_repr, 1, length(username)), count(*) from django_admin_log"
        assert ask(f"{makers} join auth_user on auth_user.id = user_id group by 1, 2") == [
            ("ann", "ann", 5),
            ("bo", "bo", 5),
        ]


def record_visit(url):
    """Logs in, and makes, renames and deletes a group."""
    with chromium("remote-allow-origins=*") as driver:
        recorder = Recorder(driver)

        def click(selector, **fields):
            for name, text in fields.items():
                driver.find_element(By.NAME, name).send_keys(text)
            driver.execute_script("window.is_old = true")
            driver.find_element(By.CSS_SELECTOR, selector).click()
            wait_until(
                lambda: driver.execute_script("return !window.is_old && document.readyState == 'complete'")
            )
            recorder.keep()

        driver.get(f"{url}/admin/login/?next=/admin/")
        recorder.keep()
        click("[type=submit]", username="ann", password=PASSWORD)
        click(".model-group .addlink")
        click("[name=_save]", name="testers")
        click(".messagelist a")
        click("[name=_continue]", name=" & friends")
        click(".deletelink")
        click("[type=submit]")
        return recorder.save()


@pytest.mark.release_only
def test_a_recording_from_chromium_runs_with_no_edit():
    with admin_site() as (url, ask):
        archive = record_visit(url)
        outcome = imported("har", archive, "--flow")
        steps = outcome.out.count("[[step]]")
        load("--config=test.toml", "-c1", f"-n{3 * steps}", "--check=errors=0")
        # Each visit has had a group and a session of its own.
        actions = ask("select object_id, action_flag, object_repr from django_admin_log order by id")
        assert actions == [
            (str(group), action, name)
            for group in range(1, 5)
            for action, name in [(1, "testers"), (2, "testers & friends"), (3, "testers & friends")]
        ]
        assert ask("select count(*) from django_session") == [(4,)]
    posts = [
        entry["request"] for entry in json.loads(archive)["log"]["entries"] if "postData" in entry["request"]
    ]
    fields = [field for post in posts for field in post["postData"]["params"] + post["cookies"]]
    secrets = {field["value"] for field in fields if "csrf" in field["name"] or field["name"] == "sessionid"}
    assert len(secrets) > 4 and not any(secret in outcome.out + outcome.err for secret in secrets)
    assert "/group/1/" not in outcome.out and "/group/{{group_id}}/delete/" in outcome.out
    assert "linked {{csrfmiddlewaretoken}}" in outcome.err and "'password' in the body holds" in outcome.err


LEASES = """
[[step]]
name = "login"
once = "run"
renew-on = 401
url = "/v3/auth/authenticate"
body = '{"name":"root","password":"{{env:ROOT_PASSWORD}}"}'
capture.token = { json = "/token" }

[[step]]
name = "create"
url = "/v3/lease/grant"
header = ["Authorization: {{token}}"]
body = '{"TTL":60}'
capture.id = { json = "/ID" }

[[step]]
name = "put"
grpc = "etcdserverpb.KV/Put"
header = ["token: {{token}}"]
body = '{"key":"YQ==","value":"Yg=="}'
capture.revision = { json = "/header/revision" }
think = "1ms"

[[step]]
name = "read"
url = "/v3/lease/timetolive"
header = ["Authorization: {{token}}"]
body = '{"ID":{{id}}}'
expect-json = "/ID={{id}}"
until = { json = "/grantedTTL=60", every = "200ms", limit = "30s" }
"""


def test_a_token_of_etcd_serves_its_json_and_its_grpc(write, tmp_path, monkeypatch):
    monkeypatch.setenv("ROOT_PASSWORD", PASSWORD)
    with etcd(tmp_path) as url:
        for path, body in [
            ("user/add", {"name": "root", "password": PASSWORD}),
            ("user/grant", {"user": "root", "role": "root"}),
            ("enable", {}),
        ]:
            execute("curl", "--silent", "--fail", "-d", json.dumps(body), f"{url}/v3/auth/{path}")
        flow = write("flow.toml", LEASES)
        run = load("--config", flow, f"--proto={PEERS}/etcd.proto", "-c2", "-n60", "--check=errors=0", url)
    assert run.responses_by_step == {"create": 20, "put": 20, "read": 20} and run["grpc_status"] == {"OK": 20}
