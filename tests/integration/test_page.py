"""The status page and the report in Chromium. Each test leaves a screenshot in pytest's temporary folder."""

import os
import re
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

from tests.harness import Server, items, plugin, rewardd, wait_until
from tests.observing.runs import MadeUpRun, logged_lines

HOSTILE = "</pre></title><script>document.title = 'owned'</script><img src=x onerror=\"document.title = 'owned'\">"
UNRULY = "It starts" + "\n" * 300 + "W" * 3000 + " and ends."
QUIET = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync"""

OVERLAPPING_LABELS = """
return [...document.querySelectorAll('figure')].flatMap(figure => {
  const boxes = [...figure.querySelectorAll('text')].map(text => text.getBoundingClientRect()).filter(box => box.width);
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
  return boxes.filter(a => boxes.some(b => a !== b && meet(a, b)));
}).length"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    no_other_host = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    profile = f"--user-data-dir={tmp_path_factory.mktemp('profile')}"
    for flag in (*QUIET.split(), no_other_host, profile, *["--no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """The addresses of both pages, after a faulty run in which the policy collapses onto hostile text."""
    folder = tmp_path_factory.mktemp("run")
    with Server(plugin("act"), f"--log={folder}/log") as server:
        client = server.client()
        for step, rows in enumerate(MadeUpRun(steps=45, prompts_per_step=4, dead_format=True, wrong_gold=True)):
            collapsed = {"completion": rf"\boxed{{{HOSTILE}}}"} if step >= 38 else {}
            rows = [row | collapsed | {"prompt": HOSTILE + row["prompt"], "data_source": HOSTILE} for row in rows]
            client.score(rows, ["accuracy", "format"], step=step)
        client.score(items(HOSTILE, UNRULY), ["act"], step=45)
        wait_until(lambda: logged_lines(folder / "log") == 45 * 32 + 2)
        assert rewardd("report", folder / "log", "--html", folder / "report.html").returncode == 0
        yield {"status": server.http, "report": (folder / "report.html").as_uri()}


def luminance(browser, name):
    colour = browser.find_element(By.TAG_NAME, "body").value_of_css_property(name)
    return sum(map(int, re.findall(r"\d+", colour)[:3])) / 765


@pytest.mark.parametrize("width", [1280, 360])
@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("page", ["status", "report"])
def test_it_is_readable_keeps_hostile_text_as_text_and_loads_nothing(browser, pages, tmp_path, page, scheme, width):
    size = {"width": width, "height": 1600, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    media = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", media)
    browser.get(pages[page])
    browser.execute_script("document.querySelectorAll('details').forEach(each => each.open = true)")
    browser.save_screenshot(tmp_path / "page.png")

    text = browser.find_element(By.TAG_NAME, "body").text
    for expected in (HOSTILE, UNRULY, "format is stuck", "ValueError", "accuracy ends at"):
        assert expected in text
    assert browser.title.startswith("rewardd")
    assert browser.find_elements(By.CSS_SELECTOR, "script, img") == []
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0

    assert browser.execute_script("return document.documentElement.scrollWidth") <= width
    assert (
        browser.execute_script("return Math.max(...[...document.querySelectorAll('pre')].map(e => e.offsetHeight))")
        < 400
    )
    assert len(browser.find_elements(By.TAG_NAME, "figure")) >= 2
    assert browser.execute_script(OVERLAPPING_LABELS) == 0
    lightness = luminance(browser, "background-color") - luminance(browser, "color")
    assert lightness * (1 if scheme == "light" else -1) > 0.7


def test_the_report_names_the_three_faults(browser, pages):
    browser.get(pages["report"])
    tags = browser.find_elements(By.CSS_SELECTOR, ".finding .tag")
    assert [tag.text for tag in tags] == ["collapse", "stuck", "suspect_gold"]


def test_the_status_page_dates_its_times_and_never_reloads_under_an_open_example(browser, pages):
    browser.get(pages["status"])
    assert re.search(r"[A-Z][a-z]{2} \d\d \d\d:\d\d", browser.find_element(By.TAG_NAME, "figure").text)
    assert browser.find_elements(By.TAG_NAME, "details")
    assert not browser.find_elements(By.CSS_SELECTOR, "meta[http-equiv=refresh]")
    browser.find_element(By.LINK_TEXT, "Reload every 10 s").click()
    wait_until(lambda: browser.find_elements(By.CSS_SELECTOR, "meta[http-equiv=refresh]"))
    assert not browser.find_elements(By.TAG_NAME, "details")
