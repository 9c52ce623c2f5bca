"""The status page in Chromium."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

from tests.harness import column, items, plugin

HOSTILE = "<script>document.title = 'owned'</script><img src=x onerror=\"document.title = 'owned'\">"
QUIET = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync"""


@pytest.fixture
def browser(tmp_path):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    no_other_host = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    for flag in (*QUIET.split(), no_other_host, f"--user-data-dir={tmp_path}", *["--no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def test_it_shows_plots_warnings_and_hostile_text_as_text_and_loads_nothing(serve, browser):
    server = serve(plugin("act"))
    client = server.client()
    for _ in range(40):
        client.score(items(*[rf"\boxed{{{HOSTILE}}}"] * 8, solution="1"), ["accuracy", "format"])
    assert column(client, items(HOSTILE), "act")[0].status == "error"
    browser.get(server.http)
    text = browser.find_element(By.TAG_NAME, "body").text
    assert browser.title == "rewardd"
    assert HOSTILE in text
    assert "format is stuck" in text
    assert "ValueError" in text
    assert len(browser.find_elements(By.TAG_NAME, "polyline")) == 9
    assert browser.find_elements(By.CSS_SELECTOR, "script, img") == []
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
