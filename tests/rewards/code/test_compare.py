import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardd.rewards.code.compare import decode_value, output_difference, same_value, scale_of

SAME = [
    ("1  2\r\n\n3", "1 2 3\n"),
    ("", "\n"),
    ("yes NO", "Yes no"),
    ("0.3333334", "0.333333"),
    ("0.333334", "0.333333"),
    ("5", "5.0"),
    ("1e-7", "0.0"),
    ("100000.05", "1e5"),
]
DIFFERENT = [
    ("1 2", "1 2 3"),
    ("1 2 3 4", "1 2 3"),
    ("12", "1 2"),
    ("", "0"),
    ("5.0", "5"),
    ("011", "11"),
    ("10000000000000001", "10000000000000000"),
    ("0.33334", "0.33333"),
    ("alice", "Alice"),
    ("true", "True"),
    ("nan", "0.5"),
    ("inf", "1e999"),
    ("2e999", "1e999"),
    ("1_0.0", "10.0"),
]


@pytest.mark.parametrize(("got", "expected"), SAME)
def test_outputs_that_match(got, expected):
    assert output_difference(got.encode(), expected.encode()) is None


@pytest.mark.parametrize(("got", "expected"), DIFFERENT)
def test_outputs_that_differ(got, expected):
    assert output_difference(got.encode(), expected.encode()).startswith("token ")


@pytest.mark.parametrize(
    ("got", "expected", "same"),
    [
        ("0", "6.674e-11", False),
        ("6.6740001e-11", "6.674e-11", True),
        ("0", "0.000001", False),
        ("0.0012346", "0.001235", True),
        ("12345670.00", "12345678.50", False),
        ("12345678.51", "12345678.50", True),
        ("12345678.52", "12345678.50", False),
        ("12345670", "12345678.500000", True),
        ("0.6", "0.5", False),
    ],
)
def test_the_tolerance_follows_the_size_and_the_digits_of_what_is_expected(got, expected, same):
    assert (output_difference(got.encode(), expected.encode(), scale_of([expected])) is None) is same


def test_so_does_that_of_a_call():
    assert not same_value(0, 6.674e-11, scale_of(["[6.674e-11]"]))
    assert not same_value(12345670.0, 12345678.5)


def test_the_first_difference_in_a_long_output_is_named():
    expected = b"123 " * 100_000
    assert output_difference(expected.replace(b" ", b"\n"), expected) is None
    assert output_difference(expected[:-4], expected) == "token 100000 is the end of the output, expected '123'"


@pytest.mark.parametrize(
    ("got", "expected", "same"),
    [
        ("[0.30000000000000004, NaN]", "[0.3, NaN]", True),
        ("2", "2.0", True),
        ("2.0", "2", True),
        ('{"b": 1, "a": 2}', '{"a": 2, "b": 1}', True),
        (f"[{'7' * 5000}, 1.0]", f"[{'7' * 5000}, 1]", True),
        ("7" * 5000, "7" * 4999 + "8", False),
        ("7" * 400, "0.5", False),
        ("2.0000001", "2", False),
        ("NaN", "0.5", False),
        ("[1]", "[1, 2]", False),
        ('"1"', "1", False),
        ("null", "[]", False),
        ('{"a": 1, "b": 2}', '{"a": 1}', False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_values(got, expected, same):
    assert same_value(decode_value(got), decode_value(expected)) is same


VALUES = st.recursive(
    st.none() | st.integers(2) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=3),
    max_leaves=6,
)


@given(VALUES, VALUES)
def test_values_without_floats_match_only_if_they_are_equal(one, other):
    assert same_value(decode_value(json.dumps(one)), one)
    assert same_value(one, other) == (one == other)


@given(st.binary(max_size=40) | st.just(b"[" * 10**6))
def test_what_a_program_sends_is_a_value_or_a_value_error(data):
    try:
        value = decode_value(data)
    except ValueError:
        return
    assert value == json.loads(data)
