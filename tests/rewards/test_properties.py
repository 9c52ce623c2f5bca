"""Seeded properties of accuracy."""

import random
from decimal import Decimal

import sympy
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from rewardd.rewards.reply import Reply
from tests import fuzz
from tests.rewards.calling import accuracy

FRAMES = [
    r"\boxed{%s}",
    "<think>1</think><answer>%s</answer>",
    "The answer is $%s$.",
    "**Final Answer:** $%s$",
    "So we are left with $%s$.",
]
frames = st.sampled_from(FRAMES)
decimals = st.builds(
    lambda digits, shift: Decimal(digits).scaleb(shift), st.integers(-99999, 99999), st.integers(-12, 6)
)


def paid(answer, gold, frame=FRAMES[0]):
    return accuracy(Reply(frame % answer), gold).reward == 1


def spellings(value):
    top, bottom = value.as_integer_ratio()
    mantissa, _, exponent = f"{value:e}".partition("e")
    plain = f"{value:f}"
    return [
        *(plain, f"{value:,f}", f"{value:,f}".replace(",", "{,}"), plain.replace("-", "−"), f"x = {plain}"),
        *(f"{value:e}", rf"{mantissa} \times 10^{{{int(exponent)}}}", rf"{plain} \text{{ cm}}"),
        *(f"{top}/{bottom}", rf"\dfrac{{{3 * top}}}{{{3 * bottom}}}"),
    ]


@given(decimals, frames, st.data())
def test_a_value_matches_its_other_spellings(value, frame, data):
    answer, gold = (data.draw(st.sampled_from(spellings(value))) for _ in range(2))
    assert paid(answer, gold, frame)


@given(decimals, st.sampled_from([1, -1, 10]), frames, st.data())
def test_a_changed_value_never_matches(value, change, frame, data):
    for changed in (value + Decimal(change).scaleb(value.as_tuple().exponent), -value, value * 10):
        if changed != value:
            assert not paid(
                data.draw(st.sampled_from(spellings(changed))), data.draw(st.sampled_from(spellings(value))), frame
            )


@given(
    st.lists(st.integers(0, 99), min_size=2, max_size=8, unique=True),
    st.sampled_from([", ", " or ", " and ", ", or ", "; "]),
    st.sampled_from(["%s", "$%s$", "**%s**", r"\boxed{%s}"]),
    st.sampled_from([r"\boxed{%s}", "<answer>%s</answer>", "The answer is %s.", "It could be %s."]),
)
def test_listing_many_candidates_earns_nothing(candidates, joiner, wrapping, frame):
    text = joiner.join(wrapping % candidate for candidate in candidates)
    assert not any(paid(text, str(gold), frame) for gold in candidates)


x, y = sympy.symbols("x y", real=True)
expressions = st.recursive(
    st.sampled_from([x, y, sympy.pi, sympy.sqrt(2), *map(sympy.Integer, (1, 2, 3, -5)), sympy.Rational(1, 2)]),
    lambda inner: st.one_of(
        st.builds(sympy.Add, inner, inner),
        st.builds(sympy.Mul, inner, inner),
        st.builds(lambda top, bottom: top / (bottom**2 + 1), inner, inner),
        st.builds(sympy.Pow, inner, st.sampled_from([2, 3])),
        st.builds(lambda function, argument: function(argument), st.sampled_from([sympy.sin, sympy.cos]), inner),
    ),
    max_leaves=5,
)


@settings(max_examples=150)
@given(
    expressions, expressions, st.booleans(), st.sampled_from([sympy.latex, str]), st.sampled_from([sympy.latex, str])
)
def test_the_small_parser_agrees_with_sympy_wherever_sympy_decides(gold, other, rewrite, print_gold, print_answer):
    answer = sympy.expand(gold, trig=True) if rewrite else other
    gap = abs((gold - answer).evalf(30, subs={x: 0.37, y: -1.21}))
    assume(rewrite or gold == answer or gap > 1e-9)
    assert paid(print_answer(answer), print_gold(gold)) == (rewrite or gold == answer)


def test_mutated_answers_raise_nothing():
    chance = random.Random(1)
    assert set().union(*(fuzz.score_every_way(*fuzz.case(chance)) for _ in range(1500))) == {0, 1}
