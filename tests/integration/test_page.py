"""The status page and the report in Chromium. Each test leaves a screenshot in pytest's temporary folder."""

import re

import pytest
from selenium.webdriver.common.by import By

from tests.harness import Server, items, plugin, rewardd, wait_until
from tests.integration.browsing import HOSTILE, LOOKS, check_look, chromium, set_look, text_of
from tests.observing.runs import MadeUpRun, logged_lines

UNRULY = "It starts" + "\n" * 300 + "W" * 3000 + " and ends."


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as driver:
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


@pytest.mark.parametrize(("scheme", "width"), LOOKS)
@pytest.mark.parametrize("page", ["status", "report"])
def test_it_is_readable_keeps_hostile_text_as_text_and_loads_nothing(browser, pages, tmp_path, page, scheme, width):
    set_look(browser, scheme, width)
    browser.get(pages[page])
    check_look(browser, scheme, width)
    browser.save_screenshot(tmp_path / "page.png")
    for expected in (HOSTILE, UNRULY, "format is stuck", "ValueError", "accuracy ends at"):
        assert expected in text_of(browser)
    heights = browser.execute_script("return [...document.querySelectorAll('pre')].map(each => each.offsetHeight)")
    assert max(heights) < 400
    assert len(browser.find_elements(By.TAG_NAME, "figure")) >= 2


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
