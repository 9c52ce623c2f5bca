"""Reading tests. tests/runners/code/test_runner.py runs programs against the same shapes."""

import base64
import contextlib
import json
import os
import pickle
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardd.rewards.code import streams
from rewardd.rewards.code.datasets import TEST_COLUMNS, read_problem
from rewardd.rewards.code.problem import Case, NoTests
from rewardd.rewards.definition import Missing, Unusable
from tests.rewards.code.shapes import CHECK, STDIN, compressed, listed


class Runs:
    def __reduce__(self):
        return os.getpid, ()


def repeated():
    value = ["x" * 100]
    for _ in range(40):
        value = [value, value]
    return value


def deflated(data):
    return base64.b64encode(zlib.compress(data)).decode()


BAD = {
    "cut short": ({"tests": json.dumps(STDIN)[:-5]}, "tests: it is neither JSON nor a Python literal"),
    "uneven": ({"tests": {"inputs": ["1"], "outputs": []}}, "1 inputs but 0 outputs"),
    "a null output": ({"tests": {"inputs": ["1"], "outputs": [None]}}, "the output of test 1"),
    "Java": ({"verification_info": {"language": "java", "test_cases": listed(1)}}, "the tests are for java"),
    "Java, in a column": ({"row_language": "java", "official_tests": listed(1)}, "the tests are for java"),
    "C++ with asserts": ({"row_language": "cpp", "test_list": ["assert f()"]}, "only on tests of standard input"),
    "an interactive problem": ({"interaction_format": "Ask.", "official_tests": listed(1)}, "interactive"),
    "a path for a file": ({"input_file": "../in", "tests": STDIN}, "plain file name"),
    "an unknown type": ({"tests": listed(1, type="interactive")}, "unknown type 'interactive'"),
    "a call with no name": ({"public_test_cases": listed(1, testtype="functional")}, "func_name"),
    "mixed kinds": ({"tests": listed(1) + listed(2, fn_name="f")}, "not all for"),
    "an argument that is no value": ({"tests": {"fn_name": "f", "inputs": ["n = 1"], "outputs": ["2"]}}, "test 1"),
    "a broken assert": ({"test_list": ["assert f(1) ==", "assert 1"]}, "test 1 is not Python"),
    "a broken checker": ({"tests": STDIN, "checker": "int main() {"}, "the checker is not Python"),
    "a broken prelude": ({"test_list": ["assert f()"], "prelude": "def"}, "the prelude is not Python"),
    "a check with no entry point": ({"test": CHECK}, "entry_point"),
    "a plugin's fixture": ({"test": "def test_it(mocker): assert f(mocker)"}, "the fixture mocker"),
    "a helper whose prelude is missing": (
        {"test": "def check(candidate): assert is_same_list(candidate(), None)", "entry_point": "f"},
        "call is_same_list, .* prelude=COLUMN",
    ),
    "a gold for mathematics": ({"solution": 42}, "type int"),
    "an unknown object": ({"tests": {"target": 1}}, "no known form"),
    "a pickle that calls": ({"private_test_cases": compressed([Runs()])}, "more than plain data"),
    "a pickle of repeats": ({"private_test_cases": compressed(repeated())}, "far larger"),
    "a pickle with a vast memo": ({"tests": deflated(b"\x80\x02]r\xff\xff\xff\x7f.")}, "damaged"),
    "a damaged stream": ({"private_test_cases": compressed(json.dumps(listed(1)))[:-12]}, "damaged"),
    "damage beside good tests": ({"public_test_cases": listed(1), "private_test_cases": "[{"}, "private_test_cases: "),
    "deep nesting": ({"tests": "[" * 100_000}, "neither JSON"),
}


@pytest.mark.parametrize(("row", "cause"), BAD.values(), ids=BAD)
def test_bad_tests_are_refused_with_the_cause(row, cause):
    with pytest.raises(Unusable, match=cause):
        read_problem(row)


@pytest.mark.parametrize(
    "row",
    [
        {"input_output": "", "solution": "def f(): assert True\nf()"},
        {"tests": '{"inputs": [], "outputs": []}'},
        {"public_tests": {"input": [], "output": []}},
        {"official_tests": [], "generated_tests": 0},
        {"verification_info": {"language": "python", "test_cases": []}},
        {"test_list": ["f(1) == 2"]},
        {"test_list": ["def t(): assert f()", "print('no assert failed')"]},
        {"test": CHECK + "print('ready')"},
        {"tests": None, "solution": "def f(n): return n\nassert f(1) == 1"},
        {"test": "from solution import f"},
        {"test": "def f(n): return [n]\ndef test_it(): assert len(f(1)) == sum([1])"},
        {"test": "def check(candidate): pass", "entry_point": "f"},
        {"solution": {"assert_case": []}},
    ],
    ids=str,
)
def test_a_problem_with_nothing_to_fail_has_no_tests(row):
    with pytest.raises(NoTests):
        read_problem(row)


def test_a_row_without_any_of_the_columns_lacks_a_field():
    with pytest.raises(Missing, match="tests=COLUMN"):
        read_problem({"tests": None, "prompt": "Hello"})


def test_the_size_is_capped_while_decompressing(monkeypatch):
    monkeypatch.setattr(streams, "TESTS_BYTES", 2**21)
    with pytest.raises(Unusable, match="over 2 MiB when decompressed"):
        read_problem({"tests": compressed(json.dumps(listed(1)) + " " * 2**22)})


@pytest.mark.parametrize(
    "store",
    ['{"fn_name": "f", "inputs": [[%s]], "outputs": [%s]}', "{'fn_name': 'f', 'inputs': ['%s'], 'outputs': [%s]}"],
)
@pytest.mark.parametrize("wrap", [str, compressed])
def test_integers_may_be_very_long(store, wrap):
    digits = "7" * 5000
    assert read_problem({"tests": wrap(store % (digits, digits))}).cases == [Case(digits, digits)]


def test_a_literals_tuples_stay_tuples():
    assert (
        read_problem({"tests": "{'fn_name': 'f', 'inputs': [[(1, 2), 3]], 'outputs': [0]}"}).cases[0].input
        == "(1, 2)\n3"
    )


def test_a_statement_that_asserts_nothing_earns_no_share():
    assert read_problem({"test_list": ["import math", "assert f(1)", "x = 1", "assert f(x)"]}).total == 2


@pytest.mark.parametrize(
    ("tests", "borrowed"),
    [
        ("assert set(f(1)) == {1} and math.isclose(g(), pi)", ("f", "g")),
        ("assert abs(sum(1, 2) - 3) < 1", ("sum",)),
        ("def same(a, b): return a == b\nassert same(gcd(4, 6), 2)", ("gcd",)),
        ("assert [queue(x) for x in range(3)]", ("queue",)),
        ("assert permutations(3, 2) == 6 and f(date(2020, 1, 1))", ("f", "permutations")),
        ("c = Counter()\nassert len(c) == 0", ("Counter",)),
    ],
)
def test_the_tests_alone_decide_which_names_are_the_programs(tests, borrowed):
    assert read_problem({"test_list": [tests]}).kind.names.borrowed == borrowed


@pytest.mark.parametrize(
    ("tests", "borrowed"), [("assert nlargest(1, f()) == [2]", ("f",)), ("assert same(sum(1, 2), 3)", ("sum",))]
)
def test_a_preludes_names_are_never_the_programs(tests, borrowed):
    prelude = "from heapq import *\ndef same(a, b): return a == b"
    assert read_problem({"test_list": [tests], "prelude": prelude}).kind.names.borrowed == borrowed


TEXTS = st.text(st.characters(codec="utf-8"), max_size=30)
STORES = [
    lambda value: value,
    json.dumps,
    repr,
    lambda value: "\ufeff\n" + json.dumps(value, ensure_ascii=False, indent=1),
    lambda value: compressed(json.dumps(value)),
    lambda value: base64.b64encode(zlib.compress(json.dumps(value).encode(), level=9)).decode(),
    lambda value: compressed(value, protocol=pickle.HIGHEST_PROTOCOL),
]


@given(st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=4), st.sampled_from(STORES), st.booleans())
def test_every_way_to_store_tests_reads_alike(pairs, store, as_objects):
    inputs, outputs = map(list, zip(*pairs, strict=True))
    value = [{"input": i, "output": o} for i, o in pairs] if as_objects else {"inputs": inputs, "outputs": outputs}
    assert read_problem({"tests": store(value)}).cases == pairs


@given(st.lists(st.text(st.sampled_from('\\"é😀\nu d8'), max_size=60)), st.booleans(), st.integers(2, 50))
def test_text_in_a_json_string_streams_alike_wherever_it_is_cut(value, escaped, size):
    data = json.dumps(json.dumps(value, ensure_ascii=escaped), ensure_ascii=not escaped).encode()
    assert streams.parse(data[at : at + size] for at in range(0, len(data), size)) == value


KEYS = st.sampled_from(
    [name for group in TEST_COLUMNS for name in group]
    + "inputs outputs input output fn_name type testtype metadata language assert_case pytest entry_point".split()
)
ANYTHING = st.recursive(
    st.none() | st.integers() | st.floats() | TEXTS | st.sampled_from(["assert f(1)", "f", "functional", "[1]", CHECK]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4) | inner.map(json.dumps),
    max_leaves=12,
)


@given(st.dictionaries(KEYS, ANYTHING, max_size=4))
def test_any_row_gives_tests_or_a_cause(row):
    with contextlib.suppress(Unusable):
        assert read_problem(row).total > 0
