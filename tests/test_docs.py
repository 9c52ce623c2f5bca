"""Every `>>>` example in the manual runs against a real service."""

import doctest
import re

import pytest

from tests.harness import ROOT

PAGES = [page for page in sorted(ROOT.glob("docs/**/*.md")) if ">>>" in page.read_text()]


def test_each_reward_has_a_page_with_examples():
    from rewardd.rewards.table import REWARDS

    assert {page.stem for page in PAGES} >= set(REWARDS) - {"judge", "reward_model"}  # They need a model's server.


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in (ROOT / "README.md", *ROOT.glob("docs/**/*.md")):
        for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*\.\w+|)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=[page.stem for page in PAGES])
def test_the_examples(server, monkeypatch, page):
    monkeypatch.setenv("REWARDD_ADDRESS", server.address)
    examples = doctest.DocTestParser().get_doctest(page.read_text().replace("```", "\n"), {}, page.name, str(page), 0)
    assert doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples).failed == 0
