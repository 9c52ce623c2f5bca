"""The text rewards and the names of `trl.rewards`, beside the functions that they stand in for."""

import itertools
import json

import pytest

from tests.harness import column
from tests.integration.rows import ROWS
from tests.integration.tools import DRIVERS, result_of, run

PHRASES = [
    *("The Beatles", "beatles", "Beatles, the", "an apple", "Apple!", "theatre", "atre", "U.S.A.", "usa", "U S A"),
    *("Jean-Paul", "jean paul", "jeanpaul", "1,000", "1000", "-5", "5", "O'Neil", "O’Neil", "Café", "cafe", "“Apple”"),
    *("New\tYork\n", "new york (city)", "new york city", "a-ha", "**Apple**", "Straße", "STRASSE"),
]


def test_the_six_names_have_trls_numbers_signatures_and_logged_names(server, tmp_path):
    driver = ["python", DRIVERS / "trl_rewards.py", json.dumps(ROWS)]
    theirs, ours, their_names, our_names = result_of(run("trl", *driver, cwd=tmp_path, REWARDD_ADDRESS=server.address))
    for name, expected in theirs.items():
        assert len(set(expected)) > 1, name
        assert ours[name] == pytest.approx(expected), name
    assert len(their_names) == 6
    assert our_names == their_names


def test_squad_gives_the_verdicts_of_verls_search_r1_scorer(client, tmp_path):
    rows = [
        {"completion": f"<answer>No</answer><answer> {said} </answer>", "solution": {"target": ["Oslo", gold]}}
        for said, gold in itertools.product(PHRASES, repeat=2)
    ]
    theirs = result_of(run("verl", "python", DRIVERS / "search_r1.py", json.dumps(rows), cwd=tmp_path))
    assert len(PHRASES) < sum(theirs) < len(rows) / 4
    assert [result.reward for result in column(client, rows, "match:how=squad")] == theirs
