"""The viewer in Chromium, on the log of a real GRPOTrainer. Screenshots are left in pytest's temporary folder."""

import json
import re

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from tests.harness import Server, wait_until
from tests.integration.browsing import HOSTILE, LOOKS, check_look, chromium, set_look, text_of
from tests.integration.tools import DRIVERS, run
from tests.observing.runs import logged_lines, save
from tests.observing.viewing import viewing

CONFIG = {
    "rewards": {"task": {"route": "data_source", "cases": {"math": "accuracy", "tool": "accuracy", "code": "code"}}}
}
LINES = (24 + 3) * 24 * 4  # The steps and evaluations, their rollouts, and a line for each reward.


def judged_rows():
    """A second run, with hostile text in every field of a result. It has no spread, and its judge is often away."""
    extras = {HOSTILE: HOSTILE, "criteria": [{"criterion": HOSTILE, "points": 1, "met": False, "reason": HOSTILE}]}
    for n in range(96):
        texts = dict.fromkeys(("answer", "detail", "reason"), HOSTILE) | {"extras": extras}
        result = {"reward": None, "status": "unavailable"} if n % 4 == 0 else {"reward": n // 4 % 2 / 2}
        whole = result | {"case": HOSTILE, "parts": {HOSTILE: result | texts}}
        yield {"step": n // 4, "prompt": f"{HOSTILE} {n // 4}", "completion": HOSTILE, "rewards": {"judged": whole}}


@pytest.fixture(scope="module")
def viewer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("viewed")
    (folder / "rewards.yaml").write_text(json.dumps(CONFIG))
    (folder / "moody.py").write_text("def moody(completion, mood):\n    return 0 / mood\n")
    with Server(
        f"--plugin=moody={folder}/moody.py:moody", f"--config={folder}/rewards.yaml", f"--log={folder}/log"
    ) as server:
        run("trl", "python", DRIVERS / "faulty_grpo.py", HOSTILE, cwd=folder, REWARDD_ADDRESS=server.address)
        wait_until(lambda: logged_lines(folder / "log") == LINES)
    with viewing("log", save(folder / "<img src=x>.jsonl", judged_rows()).name, cwd=folder) as process:
        yield process.url


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as driver:
        yield driver


def go(browser, action):
    before = browser.current_url
    action()
    wait_until(
        lambda: browser.current_url != before and browser.execute_script("return document.readyState") == "complete"
    )


def follow(browser, selector, within=None):
    go(browser, (within or browser).find_element(By.CSS_SELECTOR, selector).click)


def listed(browser):
    return browser.execute_script("return [...document.querySelectorAll('.rollouts tr:has(td)')].map(r => r.innerText)")


@pytest.mark.parametrize(
    ("kind", "claim", "in_each_row", "in_the_transcript"),
    [
        ("collapse", "case math, reads one answer, '42', for most prompts from step 12", r"\t42", "boxed{42}"),
        ("stuck", "format is stuck", r"^\d+\t0\t", "format"),
        ("drop", "case code, fell from", r"^(1[2-9]|2\d)\t.*Add \d+", "Expected"),
        ("truncated", "are cut off", "cut off", "let me think again"),
        ("faults", "moody", "error", "ZeroDivisionError"),
        ("bad_input", "case tool", "bad_input", "bad_input"),
        ("skipped", "schema", r"^\d+\t–", "skipped"),
        ("suspect_gold", "agree on '144'", r"\t144", "call python(code)\nprint(12 ** 2"),
        ("no_spread", "in any reward", r"^\d+\t", "not met"),
        ("unavailable", "were not scored", "unavailable", "unavailable"),
    ],
)
def test_each_kind_of_finding_leads_to_its_rollouts(browser, viewer, kind, claim, in_each_row, in_the_transcript):
    set_look(browser, "light", 1280)
    browser.get(viewer)
    cards = browser.find_elements(By.XPATH, f"//div[contains(@class, 'finding')][p/span = '{kind}']")
    card = next(card for card in cards if claim in card.text)
    go(browser, card.find_element(By.LINK_TEXT, "Read these rollouts").click)
    assert (rows := listed(browser))
    assert [row for row in rows if not re.search(in_each_row, row, re.DOTALL)] == []
    follow(browser, "tr:nth-last-child(1) a.excerpt" if kind != "drop" else "tr:not(:has(.good)) a.excerpt")
    assert in_the_transcript in text_of(browser)


def test_a_point_leads_to_the_steps_that_it_averages(browser, viewer):
    set_look(browser, "light", 1280)
    browser.get(viewer)
    column = browser.find_elements(By.CSS_SELECTOR, "figure:first-child rect")[3]
    assert column.get_attribute("textContent").startswith("steps 6 to 7\n")
    go(browser, ActionChains(browser).move_to_element_with_offset(column, 0, -60).click().perform)
    assert "48 of 48 rollouts" in text_of(browser)
    assert {row.partition("\t")[0] for row in listed(browser)} == {"6", "7"}


@pytest.mark.parametrize(("scheme", "width"), LOOKS)
def test_every_page_is_readable_and_keeps_hostile_text_as_text(browser, viewer, tmp_path, scheme, width):
    def check(name):
        browser.save_screenshot(tmp_path / f"{name}.png")
        check_look(browser, scheme, width)
        assert HOSTILE in text_of(browser)

    set_look(browser, scheme, width)
    browser.get(viewer)
    check("overview")
    for name, query in (("tool", "run=log&case=tool"), ("judged", "run=<img src=x>.jsonl&status=ok")):
        browser.get(f"{viewer}rollouts?{query}")
        go(browser, lambda: browser.find_element(By.NAME, "text").send_keys("<script>", Keys.ENTER))
        check(f"{name}-search")
        for page, link in (("rollout", "a.excerpt"), ("group", "nav a"), ("prompt", "nav a")):
            follow(browser, link)
            check(f"{name}-{page}")


def test_the_keyboard_alone_goes_from_the_first_page_to_a_think_block(browser, viewer):
    def press(*keys):
        ActionChains(browser).send_keys(*keys).perform()

    def tab_to(selector):
        for _ in range(40):
            press(Keys.TAB)
            if browser.execute_script("return document.activeElement.matches(arguments[0])", selector):
                assert browser.switch_to.active_element.value_of_css_property("outline-style") == "solid"
                return
        pytest.fail(f"40 tabs do not reach {selector}")

    set_look(browser, "light", 1280)
    browser.get(viewer)
    for selector, keys in (("nav a", ""), ("[name=text]", "seven of them"), ("a.excerpt", "")):
        tab_to(selector)
        go(browser, lambda keys=keys: press(keys, Keys.ENTER))
    assert "Seven of them" in text_of(browser)
    tab_to(".think summary")
    press(Keys.SPACE)
    assert "Seven of them" not in text_of(browser)
