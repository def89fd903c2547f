"""What result files and pages keep of the command line, and what they still tell apart."""

import json
from pathlib import Path

from programs import COWRK, execute, load

HEADERS = ["Content-Type: text/plain; charset=utf-8", "X-Tenant: hush1; a=b", "Cookie: hush2"]


def record(hello, name, *flags, body="hush3", user="hush4"):
    url = hello.replace("//", f"//{user}:hush5@").rstrip("/") + "/?page=1&api_key=hush6"
    headers = [f"-H{header}" for header in HEADERS]
    execute(
        COWRK, "-c2", "-n4", f"--json={name}", "-s", "a.lua", *headers, "-b", body, *flags, url, "x", "hush7"
    )
    return json.loads(Path(name).read_text())


def as_first_released(result, hello):
    """The result as the first release stored it."""
    url = hello.replace("//", "//hush4:***@").rstrip("/") + "/?page=1&api_key=hush6"
    result["url"] = url
    result["command_line"] = ["cowrk", "-H", HEADERS[1], "-bhush3", url, "x", "hush7"]
    header = "; ".join(HEADERS).replace("hush2", "***")
    result["settings"].update({"url": url, "header": header, "body": "hush3", "script-arguments": "x hush7"})
    return json.dumps(result)


def test_secrets_stay_out_and_still_tell_settings_apart(hello, write):
    write("a.lua", "")
    result = record(hello, "a.json", "--html=a.html")
    assert "hush" not in json.dumps(result) + Path("a.html").read_text()
    assert HEADERS[0] in result["settings"]["header"] and "(5 bytes)" in result["settings"]["body"]
    record(hello, "b.json", body="hush8", user="hush9")
    warnings = execute(COWRK, "compare", "a.json", "b.json").err
    assert "differ: body" in warnings and "differ: url" in warnings and "hush" not in warnings


def test_an_older_file_agrees_with_a_new_one_and_spreads_nothing(hello, write):
    write("a.lua", "")
    write("1.json", as_first_released(record(hello, "1.json", "--shard=1/2"), hello))
    record(hello, "2.json", "--shard=2/2")
    assert "differ" not in execute(COWRK, "compare", "1.json", "2.json").err
    shown = execute(COWRK, "merge", "1.json", "2.json", "--json=all.json").out
    shown += execute(COWRK, "report", "1.json").out
    execute(COWRK, "report", "1.json", "--html=1.html")
    assert "hush" not in shown + Path("all.json").read_text() + Path("1.html").read_text()
    record(hello, "2.json", "--shard=2/2", body="hush8")
    assert "body" in execute(COWRK, "merge", "1.json", "2.json", code=1).err


def test_a_check_can_name_a_target_that_holds_a_secret(hello, write):
    targets = write("targets", "/a?token=hush1\n/a?token=hush2\n")
    check = "--check=GET /a?token=hush2.errors<1"
    run = load("-n4", "-c1", "--targets", targets, check, "--details", hello)
    assert len(run["targets"]) == 2 and "hush" not in json.dumps(run.result) + run.out
    write("run.json", json.dumps(run.result))
    for flags in ([], [check]):
        assert "PASS GET /a?token=***" in execute(COWRK, "merge", "run.json", *flags).out


def test_swept_bodies_stay_apart_and_secret(hello):
    run = load("-n2", "--sweep=body=hush1;hush2", "--csv=runs.csv", "--html=page.html", hello)
    assert len({each["variant"]["body"] for each in run["runs"]}) == 2
    files = Path("runs.csv").read_text() + Path("page.html").read_text()
    assert "hush" not in json.dumps(run.result) + run.out + files


def test_body_files_of_one_name_are_told_apart(hello, write):
    for shard, body in enumerate(["hush", "hush hush"], 1):
        write("body", body)
        execute(COWRK, "-n2", "--body-file=body", f"--shard={shard}/2", f"--json={shard}.json", hello)
    assert "hush" not in Path("1.json").read_text()
    assert "body-file-content" in execute(COWRK, "merge", "1.json", "2.json", code=1).err
