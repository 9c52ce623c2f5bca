"""One problem, to double a number, as each dataset stores it."""

import base64
import json
import pickle
import zlib

import numpy as np

PROGRAM = """\
def f(n): return {factor} * n
class Solution:
    def f(self, n): return f(n)
if __name__ == '__main__':
    print(f(int(input())))"""


def compressed(value, protocol=4):
    return base64.b64encode(zlib.compress(pickle.dumps(value, protocol))).decode()


def listed(*numbers, **more):
    return [{"input": f"{n}\n", "output": f"{2 * n}\n", **more} for n in numbers]


STDIN = {"inputs": ["1\n", "2\n"], "outputs": ["2\n", "4\n"]}
ASSERTS = ["assert f(1) == 2", "assert f(2) == 4"]
CHECK = "METADATA = {}\ndef check(candidate):\n    assert candidate(1) == 2\n"
PYTEST = "from solution import f\ndef test_one():\n    assert f(1) == 2\ndef test_two():\n    assert f(2) == 4\n"
CHECKER = """\
import pathlib, sys
given, expected, got = (int(pathlib.Path(name).read_text()) for name in sys.argv[1:])
print(100 if abs(got) == 2 * given == -expected else 0)"""

# Each has its columns, and its number of tests.
SHAPES = {
    "APPS": ({"input_output": json.dumps(STDIN)}, 2),
    "APPS, as a literal": ({"input_output": repr(STDIN | {"fn_name": None})}, 2),
    "APPS, in lines": ({"input_output": {"inputs": [["1"], [2]], "outputs": [["2"], 4]}}, 2),
    "APPS, calls": ({"input_output": json.dumps({"fn_name": "f", "inputs": [[1], [2]], "outputs": [2, 4]})}, 2),
    "Codewars": ({"input_output": {"fn_name": "f", "inputs": [[1], [2]], "outputs": [[2], [4]]}}, 2),
    "TACO, calls as text": ({"input_output": STDIN | {"fn_name": "f"}}, 2),
    "Eurus": ({"reward_model": {"ground_truth": json.dumps(STDIN)}}, 2),
    "a gold that was encoded twice": ({"solution": json.dumps(json.dumps(STDIN))}, 2),
    "a compressed gold": ({"solution": compressed(json.dumps(STDIN | {"fn_name": "f"}))}, 2),
    "LiveCodeBench": (
        {
            "public_test_cases": json.dumps(listed(1, testtype="stdin")),
            "private_test_cases": compressed(json.dumps(listed(2, 3, testtype="stdin"))),
            "metadata": "{}",
        },
        3,
    ),
    "LiveCodeBench, functional": (
        {
            "public_test_cases": "[]",
            "private_test_cases": compressed(listed(2, 3, testtype="functional"), protocol=2),
            "metadata": '{"func_name": "f"}',
        },
        2,
    ),
    "DeepCoder": ({"tests": json.dumps(listed(1, 2, testtype="functional", metadata={"func_name": "f"}))}, 2),
    "CodeContests": (
        {
            "public_tests": {"input": ["1"], "output": ["2"]},
            "private_tests": {"input": [], "output": []},
            "generated_tests": {"input": ["2", "3"], "output": ["4", "6"]},
        },
        3,
    ),
    "open-r1": (
        {"verification_info": {"language": "python", "test_cases": listed(1, 2, type="stdin_stdout", fn_name=None)}},
        2,
    ),
    "open-r1, calls": (
        {"verification_info": repr({"language": "python", "test_cases": listed(1, type="function_call", fn_name="f")})},
        1,
    ),
    "Codeforces": ({"official_tests": listed(1, 2), "generated_tests": 7, "generated_checker": None}, 2),
    "Codeforces, with a checker": (
        {"official_tests": [{"input": "4", "output": "-8"}], "generated_checker": CHECKER},
        1,
    ),
    "KodCode, on standard input": ({"test": repr({"stdin": ["1", "2"], "stdout": ["2", "4"]})}, 2),
    "Nemotron": ({"verifier_metadata": json.dumps({"unit_tests": STDIN})}, 2),
    "Nemotron's column, for another task": ({"verifier_metadata": {"kind": "x"}, "test_list": ASSERTS}, 2),
    "MBPP+": ({"test_list": ["assert f(0) == 0"] * 3, "test": "for n in (1, 2): assert f(n) == 2 * n"}, 1),
    "MBPP": ({"test_list": ["assert f(one) == 2"], "test_setup_code": "one = 1\r\n", "prompt": "Double it."}, 1),
    "AceCode": ({"test_cases": ASSERTS}, 2),
    "open-instruct": ({"ground_truth": [json.dumps(ASSERTS)]}, 2),
    "HumanEval": ({"prompt": 'def f(n):\n    """Double it."""\n', "test": CHECK, "entry_point": "f"}, 1),
    "LeetCodeDataset": (
        {
            "prompt": "from math import *\nclass Solution:\n    def f(self, n):\n        ",
            "test": CHECK,
            "entry_point": "Solution().f",
            "input_output": [{"input": "n = 1", "output": "2"}],
        },
        1,
    ),
    "KodCode": ({"test": PYTEST, "solution": "def f(n): return n + n"}, 2),
    "verl's asserts": (
        {"solution": json.dumps({"assert_case": ASSERTS, "inputs": ["", ""], "outputs": [None] * 2})},
        2,
    ),
    "code-r1's functional": ({"solution": json.dumps({"functional": CHECK + "check(Solution().f)"})}, 1),
    "code-r1's pytest": ({"solution": {"pytest": PYTEST}}, 2),
    "a prompt that is a message": (
        {
            "prompt": [{"role": "user", "content": "def same(a, b): return a == b\ndef f(n: Number) -> Number:"}],
            "test": "def check(candidate): assert same(candidate(1), 2)",
            "entry_point": "f",
        },
        1,
    ),
    "a list of tests that are only defined": ({"test_list": [f"def test_it(): {line}" for line in ASSERTS]}, 2),
    "a list of tests, each defined and then called": ({"test_list": [f"def t(): {ASSERTS[0]}", "t()"]}, 1),
    "a list of a check function": ({"test_list": [CHECK], "entry_point": "f"}, 1),
    "a list of methods": ({"test_list": [f"class TestIt:\n def test_it(self): {ASSERTS[0]}", "x = 1"]}, 1),
    "a list that asserts through a helper": (
        {"test_list": ["same(f(1), 2)", "same(f(2), 4)"], "test_setup_code": "def same(a, b): assert a == b"},
        2,
    ),
    "a script that exits": ({"solution": {"functional": "import sys\nsys.exit(f(1) != 2)"}}, 1),
    "a file that starts its own runner": (
        {"test": f"import unittest\nclass T(unittest.TestCase):\n def test(self): {ASSERTS[0]}\nunittest.main()"},
        1,
    ),
    "a script with a helper that is named like a test": (
        {"test": "def test_one(n): assert f(n) == 2 * n\ndef main(): test_one(1)\nmain()"},
        1,
    ),
    "a sequence of objects, as datasets has it": (
        {"test_cases": {"type": ["function_call"] * 2, "fn_name": ["f"] * 2, "input": [[1], [2]], "output": [2, 4]}},
        2,
    ),
    "a list of tests, each as text": ({"tests": [json.dumps(test) for test in listed(1, 2)]}, 2),
    "the same with one test": ({"tests": [json.dumps(test) for test in listed(1)]}, 1),
    "an object with the other rows' keys": (
        {"solution": {"inputs": None, "outputs": [], "pytest": None, "language": "Python 3", "test_cases": listed(1)}},
        1,
    ),
    "a mixed table, whose other columns are null": (
        {"tests": None, "test": None, "test_list": [], "test_cases": ASSERTS},
        2,
    ),
    "the same from pandas": (
        dict.fromkeys(["tests", "fn_name", "prelude", "generated_checker"], float("nan"))
        | {"official_tests": [], "generated_tests": 7.0, "test_cases": listed(1, 2)},
        2,
    ),
}
# These are not JSON, so only a client can be given them.
CLIENT_SHAPES = {
    "arrays": ({"tests": {"fn_name": "f", "inputs": np.array([[1], [2]]), "outputs": np.array([2, 4])}}, 2),
    "an array of objects": ({"official_tests": np.array(listed(1, 2))}, 2),
    "bytes": ({"public_test_cases": listed(1), "private_test_cases": compressed(listed(2)).encode()}, 2),
}
