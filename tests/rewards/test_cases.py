"""Small inputs after faults of other scorers and of this one, through the real service. They are model-labelled."""

import gzip
import json

import pytest

from tests.harness import ROOT, column


def rows(name):
    with gzip.open(ROOT / "tests/data" / name, "rt") as file:
        return [json.loads(line) for line in file]


# The rows on running a program are tried with the runner of `code`.
CASES = [
    case
    for name in ("cases", "misreadings", "misgradings")
    for case in rows(f"{name}.jsonl.gz")
    if not case["reward"].startswith("code")
]


@pytest.mark.parametrize("spec", sorted({case["reward"] for case in CASES}))
def test_each_case_gets_a_right_reward(client, spec):
    cases = [case for case in CASES if case["reward"] == spec]
    wrong = []
    for case, result in zip(cases, column(client, cases, spec), strict=True):
        expected = case["expected"] if isinstance(case["expected"], list) else [case["expected"]]
        if result.reward not in expected or result.status != ("bad_input" if result.reward is None else "ok"):
            wrong.append((case["id"], case["fault"], result))
    assert not wrong
