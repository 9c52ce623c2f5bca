"""Every `>>>` example in the manual runs against a real service."""

import doctest

import pytest

from tests.harness import ROOT

PAGES = [page for page in sorted(ROOT.glob("docs/**/*.md")) if ">>>" in page.read_text()]


def test_each_reward_has_a_page_with_examples():
    from rewardd.rewards.table import REWARDS

    assert {page.stem for page in PAGES} >= set(REWARDS)


@pytest.mark.parametrize("page", PAGES, ids=[page.stem for page in PAGES])
def test_the_examples(server, monkeypatch, page):
    monkeypatch.setenv("REWARDD_ADDRESS", server.address)
    examples = doctest.DocTestParser().get_doctest(page.read_text().replace("```", "\n"), {}, page.name, str(page), 0)
    assert doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples).failed == 0
