"""Small inputs after faults of other scorers and of this one, through the real service. They are model-labelled."""

import gzip
import json

import pytest

from tests.harness import ROOT, column


def rows(name):
    with gzip.open(ROOT / "tests/data" / name, "rt") as file:
        return [json.loads(line) for line in file]


CASES = rows("cases.jsonl.gz") + rows("misreadings.jsonl.gz")


@pytest.mark.parametrize("case", CASES, ids=[case["id"] for case in CASES])
def test_case(client, case):
    [result] = column(client, [case], case["reward"])
    assert (result.reward, result.status) == (case["expected"], "ok")
