"""What a row says of itself."""

import pytest

from rewardd.rewards.code.datasets import read_problem
from rewardd.rewards.code.options import CodeOptions
from rewardd.rewards.code.problem import Language
from rewardd.runners.code.scorecard import ProgramLimits
from tests.rewards.code.shapes import STDIN, listed


@pytest.mark.parametrize(
    ("columns", "limits"),
    [
        ({}, (6, 1024)),
        ({"time_limit": 1.5, "memory_limit": 256.0}, (3, 256)),
        ({"time_limit": "1.0-2.0 seconds", "memory_limit": "64 megabytes"}, (4, 64)),
        ({"time_limit": "500 ms", "memory_limit": "1 GB"}, (1, 1024)),
        ({"time_limit": {"seconds": 1, "nanos": 5 * 10**8}, "memory_limit_bytes": 2**28}, (3, 256)),
        ({"time_limit": "1 seconds", "memory_limit": "50000 bytes"}, (2, 1024)),
        ({"time_limit": 0, "memory_limit": -1, "memory_limit_bytes": 0}, (6, 1024)),
        ({"time_limit": float("nan"), "memory_limit": "unknown"}, (6, 1024)),
    ],
    ids=str,
)
def test_a_rows_limits_hold_unless_the_spec_has_its_own(columns, limits):
    problem = read_problem({"tests": STDIN, **columns})
    for options, expected in ((CodeOptions(), limits), (CodeOptions(cpu_seconds=9, memory_mb=99), (9, 99))):
        found = ProgramLimits.of(options, 30, problem, "")
        assert (found.cpu_seconds, found.memory_mb) == expected


def test_the_option_names_the_language_before_the_row_does():
    row = {"verification_info": {"language": "GNU C++17", "test_cases": listed(1)}}
    assert read_problem(row).language is Language.CPP
    assert read_problem(row | {"row_language": "Python 3"}).language is Language.PYTHON
    assert read_problem(row | {"row_language": "English"}, "cpp").language is Language.CPP


def test_files_replace_standard_input_and_output_one_by_one():
    kind = read_problem({"tests": STDIN, "input_file": "sum.in", "output_file": "", "input_mode": "stdio"}).kind
    assert (kind.input_file, kind.output_file) == ("sum.in", None)


def test_the_scale_is_that_of_the_whole_row():
    def scale(*outputs):
        return read_problem({"tests": {"inputs": [""] * len(outputs), "outputs": outputs}}).scale

    assert [scale("7 1e-9", "-0.002 a.1"), scale("1e-9", "2.5"), scale("0.0", "3")] == [0.002, 1, 1]
