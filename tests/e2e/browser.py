"""Headless Chromium, and the HAR files that its developer tools save."""

import contextlib
import os

from daemons import installed
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

LOAD_MODULES = """const [SDK, Logs, HAR, Common] = await Promise.all(
  ["core/sdk/sdk", "models/logs/logs", "models/har/har", "core/common/common"]
    .map(name => import(`./${name}.js`)));
"""


@contextlib.contextmanager
def chromium(*flags):
    options = webdriver.ChromeOptions()
    for flag in (
        "headless",
        "disable-background-networking",
        "no-proxy-server",
        "disable-dev-shm-usage",
        *flags,
    ):
        options.add_argument(f"--{flag}")
    # No name resolves, so neither the page nor the browser can reach anything beyond loopback.
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.add_argument("--window-size=1250,1000")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.ignore_local_proxy_environment_variables()
    with webdriver.Chrome(service=Service(installed("chromedriver")), options=options) as driver:
        yield driver


class Recorder:
    """The developer tools, in a tab of their own, watching the browser's current tab."""

    def __init__(self, driver):
        self.driver, self.page = driver, driver.current_window_handle
        port = driver.capabilities["goog:chromeOptions"]["debuggerAddress"].rpartition(":")[2]
        driver.switch_to.new_window("tab")
        self.tools = driver.current_window_handle
        address = f"127.0.0.1:{port}"
        driver.get(
            f"http://{address}/devtools/inspector.html?panel=network&ws={address}/devtools/page/{self.page}"
        )
        self.run("""
          const is_ready = () => {
            try { return SDK.TargetManager.TargetManager.instance().primaryPageTarget(); }
            catch { return null; }
          };
          while (!is_ready()) await new Promise(resolve => setTimeout(resolve, 50));
          await is_ready().networkAgent().invoke_setCacheDisabled({cacheDisabled: false});
          window.seen = new Set();""")

    def run(self, script):
        self.driver.switch_to.window(self.tools)
        outcome = self.driver.execute_async_script(
            f"(async () => {{ {LOAD_MODULES} {script} }})()"
            ".then(value => ({value}), e => ({error: e.stack})).then(arguments[0]);"
        )
        self.driver.switch_to.window(self.page)
        assert "error" not in outcome, outcome["error"]
        return outcome.get("value")

    def keep(self):
        """The browser forgets a page's requests and their content when it leaves the page."""
        self.run("""
          const log = Logs.NetworkLog.NetworkLog.instance();
          const is_loaded = () =>
            log.requests().some(each => !seen.has(each)) && log.requests().every(each => each.finished);
          while (!is_loaded()) await new Promise(resolve => setTimeout(resolve, 50));
          for (const request of log.requests()) {
            await request.requestContentData();
            await request.requestFormData();
            seen.add(request);
          }""")

    def save(self):
        return self.run("""
          return HAR.Writer.Writer.harStringForRequests(
            [...seen], {sanitize: false}, new Common.Progress.CompositeProgress({}));""")
