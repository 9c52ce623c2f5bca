"""Chromium, and what every page must look like in it."""

import contextlib
import os
import re
import shutil

from selenium import webdriver
from selenium.webdriver.common.by import By

HOSTILE = "</pre></title><script>document.title = 'owned'</script><img src=x onerror=\"document.title = 'owned'\">"
LOOKS = [("light", 1280), ("dark", 1280), ("light", 360), ("dark", 360)]
_QUIET = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync"""
_OVERLAPPING_LABELS = """
return [...document.querySelectorAll('figure')].flatMap(figure => {
  const boxes = [...figure.querySelectorAll('text')].map(text => text.getBoundingClientRect()).filter(box => box.width);
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
  return boxes.filter(a => boxes.some(b => a !== b && meet(a, b)));
}).length"""


@contextlib.contextmanager
def chromium(profile):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    no_other_host = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    for flag in (*_QUIET.split(), no_other_host, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def set_look(browser, scheme, width, height=1600):
    size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    media = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", media)


def text_of(browser):
    return browser.execute_script("return document.body.innerText")


def check_look(browser, scheme, width):
    """With all its folds open, the page is readable, has run nothing, and has loaded nothing."""
    browser.execute_script("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert browser.title.startswith("rewardd")
    assert browser.find_elements(By.CSS_SELECTOR, "script, img") == []
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert browser.execute_script("return document.documentElement.scrollWidth") <= width
    assert browser.execute_script(_OVERLAPPING_LABELS) == 0
    lightness = _luminance(browser, "background-color") - _luminance(browser, "color")
    assert lightness * (1 if scheme == "light" else -1) > 0.7


def _luminance(browser, name):
    colour = browser.find_element(By.TAG_NAME, "body").value_of_css_property(name)
    return sum(map(int, re.findall(r"\d+", colour)[:3])) / 765
