"""The codec between the tests' process and the program's."""

import contextlib
import json
import types

from hypothesis import given
from hypothesis import strategies as st

from rewardd.harness.apart import stubs
from rewardd.harness.apart.crossing import Crossing, Malformed


def crossing():
    """It is the tests' end, which is the one that meets hostile messages."""
    return Crossing(stubs.TestsEnd(types.SimpleNamespace(module_name="tests", namespace={})))


HASHABLE = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.just(-(10**400))
    | st.floats(allow_nan=False)
    | st.text(max_size=5)
    | st.binary(max_size=5)
    | st.fractions()
    | st.dates(),
    lambda inner: st.tuples(inner, inner) | st.frozensets(inner, max_size=2),
    max_leaves=4,
)
PLAIN = st.recursive(
    HASHABLE,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(HASHABLE, inner, max_size=2) | st.sets(HASHABLE, max_size=2)
    ),
    max_leaves=6,
)


@given(PLAIN)
def test_plain_data_arrives_equal_and_of_the_same_type(value):
    [arrived] = crossing().unpack(crossing().pack([value]))
    assert (arrived, type(arrived)) == (value, type(value))


@given(st.lists(PLAIN, max_size=3), PLAIN)
def test_a_change_in_place_comes_back(before, added):
    ours, theirs, argument = crossing(), crossing(), list(before)
    [copy] = theirs.unpack(ours.pack([argument]))
    copy.append(added)
    assert ours.unpack(theirs.pack([copy]))[0] is argument
    assert argument == [*before, added]


WORDS = """entry tuple namedtuple frozenset bytes integer parts type reference mine yours exception record array list
    dict set deque builtins os system eval range Exception SkipTest unittest.case
    __class__ O scalar dtype <f8""".split()
MESSAGES = st.recursive(
    st.none() | st.integers(-1, 3) | st.sampled_from(WORDS), lambda inner: st.lists(inner, max_size=5)
)
SAFE_MODULES = {"builtins", "collections", "numpy", "rewardd"}


@given(st.lists(MESSAGES, max_size=2), st.lists(MESSAGES, max_size=2))
def test_any_message_gives_harmless_values_or_is_malformed(values, entries):
    with contextlib.suppress(Malformed):
        for value in crossing().unpack(json.dumps([values, entries]).encode()):
            assert type(value).__module__.partition(".")[0] in SAFE_MODULES
            assert value is not eval


def test_a_program_cannot_name_a_function_or_a_skip_as_its_exception():
    import unittest

    for module, name in [("builtins", "eval"), ("os", "system"), ("unittest.case", "SkipTest")]:
        message = json.dumps([[["reference", "mine", 0, module, name, ["tuple"]]], []])
        [made] = crossing().unpack(message.encode())
        assert made.__bases__ == (Exception,)
        assert made is not unittest.SkipTest
