"""Small inputs after faults that users of other scorers reported, through the real service. They are model-labelled."""

import gzip
import json

import pytest

from tests.harness import ROOT, column

with gzip.open(ROOT / "tests/data/cases.jsonl.gz", "rt") as file:
    CASES = [json.loads(line) for line in file]


@pytest.mark.parametrize("case", CASES, ids=[case["id"] for case in CASES])
def test_case(client, case):
    [result] = column(client, [case], case["reward"])
    assert (result.reward, result.status) == (case["expected"], "ok")
