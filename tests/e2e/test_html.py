"""The HTML report, in headless Chromium."""

import json
import re
import threading
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
from browser import chromium
from programs import COWRK, ROOT, execute, load, wait_until
from scripted import Scripted, reply
from selenium import webdriver
from selenium.webdriver.common.by import By
from started import served

pytestmark = pytest.mark.release_only


@pytest.fixture(scope="module")
def browser():
    with chromium() as driver:
        yield driver


def show(browser):
    """Opens page.html, and gives its text."""
    browser.get(Path("page.html").absolute().as_uri())
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert "NaN" not in "".join(svg.get_attribute("outerHTML") for svg in find(browser, "svg"))
    return find(browser, "body")[0].text


def find(browser, selector):
    return browser.find_elements(By.CSS_SELECTOR, selector)


def test_a_run(browser, hello):
    run = load("-R500", "-n250", "--interval=100ms", "--check=p99<1us", "--html=page.html", hello, code=3)
    text = show(browser)
    for expected in (
        f"{run['requests/per_second']:.2f}",
        "FAIL p99<1us",
        "(ms)",
        "(s)",
        "99%",
        "200 250",
    ):
        assert expected in text
    assert len(find(browser, "svg")) >= 3

    webdriver.ActionChains(browser).move_to_element(find(browser, "svg")[0]).perform()
    assert "/s" in find(browser, ".tooltip")[0].text


def test_users_text_stays_text(browser, hello, write):
    hostile = "/</script><img/src=x/onerror=alert(1)>&amp;"
    load("-n4", "--targets", write("t.txt", hello + hostile), "--html=page.html", hello + hostile)
    assert show(browser).count(hostile) >= 3 and not find(browser, "img")
    load("-n4", f"--sweep=url={hello}{hostile},{hello}", "--html=page.html")
    assert hostile in show(browser) and not find(browser, "img")


def test_a_sweep_has_curves_with_bands(browser, hello):
    load(
        "-n50",
        "--sweep=connections=2,4,8",
        "--sweep=executor=epoll,uring",
        "--repeat=3",
        "--html=page.html",
        hello,
    )
    assert "executor=epoll" in show(browser) and len(find(browser, "figure:first-child .band")) == 2


def test_stored_results_on_one_page(browser):
    execute(COWRK, "report", *sorted((ROOT / "tests/fixtures").glob("*.json")), "--html=page.html")
    text = show(browser)
    assert "Highest sustainable rate" in text and text.count("About this result") == 4


def test_a_failing_run_can_be_diagnosed(browser, write):
    def answer(request):
        return [reply(b"</pre><img src=x> the disk is full", 507) if request.target == "/save" else reply()]

    with Scripted(answer) as server:
        flags = ["-n40", "-R80", "--interval=100ms", "--check=p50<1m,5xx=0", "--html=page.html"]
        load(*flags, "--targets", write("t", "/read\n/save\n"), server.url, code=3)
    text = show(browser)
    for title in (
        "Statuses over",
        "Errors over",
        "heat map",
        "Rate of each target",
        "p99 of each target",
        "Active users",
    ):
        assert title in text
    assert find(browser, ".verdict.failed")[0].text == "2 of 3 checks failed" and find(browser, ".cell")
    assert "<img src=x> the disk is full" in find(browser, "details pre")[0].text and not find(browser, "img")


@pytest.mark.parametrize("runs", [[], ["--repeat=2"]])
def test_a_comparison_has_both_sides_on_the_same_axes(browser, hello, runs):
    for name, rate in (("old", 400), ("new", 100)):
        execute(COWRK, "-n40", f"-R{rate}", *runs, f"--json={name}.json", hello)
    execute(
        COWRK,
        "compare",
        "old.json",
        "new.json",
        "--max-regression=10%",
        "--html=page.html",
        "--markdown",
        code=3,
    )
    assert "Regression: " in show(browser) and not Path("true").exists()
    legend = find(browser, "figure .legend")[0].text
    assert "old.json" in legend and "new.json" in legend


def test_the_server_has_its_charts(browser):
    load("--server", served("hello"), "-d300ms", "--interval=100ms", "--html=page.html")
    text = show(browser)
    assert "CPU/request" in text and "Peak memory" in text
    assert any("erver" in caption.text for caption in find(browser, "figcaption"))


def test_versus_draws_the_pairs(browser, hello):
    hostile = "/</script><img/src=x/onerror=alert(1)>"
    flags = ("-t1", "--round=20ms", "--max-regression=p50=10000%", "--html=page.html", "--json=v.json")
    execute(COWRK, "versus", "--old", hello + hostile, "--new", hello, *flags)
    text = show(browser)
    assert "Pass: the new build" in text and hostile in text and not find(browser, "img")
    assert [caption.text for caption in find(browser, "figcaption")][:2] == [
        "p50: new over old",
        "p50: the pairs",
    ]
    rounds = json.loads(Path("v.json").read_text())["versus"]["rounds"]
    assert len(find(browser, "svg")[0].find_elements(By.CSS_SELECTOR, "circle[r='2.5']")) == rounds


def chart_titled(browser, title):
    return next(each for each in find(browser, "figure") if each.text.startswith(title))


def test_findings_the_slowest_and_scraped_metrics(browser, hello):
    def answer(request):
        if request.target == "/metrics":
            return [reply(b'level{name="</script><img src=x>"} -%d\n' % request.number)]
        return [0.15, reply(b"ok", 200, "X-Node: <b>yew")] if request.number % 5 == 0 else [reply()]

    with Scripted(answer) as server:
        load("-n500", "--interval=200ms", "--scrape=/metrics", "--html=page.html", server.url)
    text = show(browser)
    assert "X-Node: <b>yew" in [each.text for each in find(browser, ".finding code")]
    assert "The slowest requests" in text and len(find(browser, "details.slow")) == 20
    assert not find(browser, "img") and not find(browser, "details b")
    ticks = [
        [each.text for each in find(chart_titled(browser, title), "text[text-anchor=middle]")][:-1]
        for title in ("level", "Latency over time")
    ]
    assert ticks[0] == ticks[1]

    load("-n3", "--html=page.html", hello)
    assert "The slowest requests" in show(browser) and not find(browser, ".finding")


@pytest.mark.parametrize(
    "flags",
    [
        ["-d1", "--sweep=connections=1,2,4,16,32", "-t1"],
        ["--users=4s:24", "--interval=200ms"],
        ["--find-rate", "-R20", "-c40", "-d1", "--check=p50<200ms"],
    ],
)
def test_latency_against_throughput_has_its_knee_and_can_be_saved(flags, browser, tmp_path):
    workers = threading.Semaphore(4)

    def answer(_):
        with workers:
            time.sleep(0.04)
        return [reply()]

    with Scripted(answer) as server:
        load(*flags, "--html=page.html", server.url, code=None)
    show(browser)
    figure = chart_titled(browser, "Latency against throughput")
    # Four workers make 100 a second.
    assert 35 < float(re.search(r"knee: ([\d.]+)/s", figure.text)[1]) < 125

    browser.execute_cdp_cmd(
        "Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)}
    )
    find(figure, ".save")[0].click()
    wait_until(lambda: list(tmp_path.glob("latency-against-throughput*.svg")))
    saved = ElementTree.parse(next(tmp_path.glob("*.svg"))).getroot()
    words = " ".join(saved.itertext())
    assert saved.tag.endswith("/2000/svg}svg") and all(
        each in words for each in ("Latency against", "p99", "knee")
    )
    assert len(find(browser, ".save")) == len(find(browser, "svg"))
