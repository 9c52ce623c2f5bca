"""Seeded properties of accuracy."""

import random
from decimal import Decimal

import sympy
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from rewardd.rewards.accuracy.near_misses import near_misses
from rewardd.rewards.maths.matching import mismatch
from rewardd.rewards.maths.readings import read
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


wholes = st.integers(1, 999)
golds = st.one_of(
    st.builds("{}".format, decimals.filter(bool).map("{:f}".format)),
    st.builds(r"\frac{{{}}}{{{}}}".format, wholes, wholes),
    st.builds(r"{} - {}\sqrt{{{}}}".format, wholes, wholes, st.sampled_from([2, 3, 5])),
    st.builds("{} e^{{-{}x}} + {}".format, st.sampled_from("ACG"), wholes, wholes),
    st.builds("y = {}x^2 + {}x".format, wholes, wholes),
    st.builds("a_1 = {}, a_2 = {}".format, wholes, wholes),
    st.builds(r"[{}, \infty), (-{}, 0)".format, wholes, wholes),
    st.builds(r"\lfloor n/{} \rfloor + {}".format, st.integers(2, 99999), wholes),
    st.builds(r"\sum_{{k=1}}^{{{}}} k = {}".format, wholes, wholes),
    st.builds(r"{} \text{{ {} north}}".format, wholes, st.sampled_from(["km", "m/s", "mW"])),
    st.builds("{} ({})".format, wholes, st.sampled_from(["apples", "km", "feet of rope"])),
)


@settings(max_examples=200)
@given(golds, st.sampled_from(FRAMES[:2]))
def test_a_gold_is_paid_when_given_back_and_never_when_changed(gold, frame):
    assert paid(gold, gold, frame)
    changed = [text for _, text in near_misses(gold)]
    assert changed
    for text in (*changed, rf"\text{{not }} {gold}", rf"{gold} \text{{ is wrong}}"):
        assert not paid(text, gold, frame), text


@given(st.lists(wholes, min_size=2, max_size=2, unique=True), frames, st.data())
def test_swapped_values_are_never_paid(values, frame, data):
    forms = [
        "({}, {})",
        "x = {}, y = {}",
        "f(1) = {}, f(2) = {}",
        "a_1 = {}, a_2 = {}",
        r"x = {} \quad y = {}",
        "{}/{}",
    ]
    form = data.draw(st.sampled_from(forms))
    assert paid(form.format(*values), form.format(*values), frame)
    assert not paid(form.format(*values[::-1]), form.format(*values), frame)


prefixes = st.sampled_from(["", "k", "m", "M", "G", "n", "c", "μ"])


@given(wholes, prefixes, prefixes, st.sampled_from(["m", "g", "W", "V", "Pa", "J/mol", "Hz"]), frames)
def test_a_unit_matches_only_with_the_same_prefix(value, wanted, given, unit, frame):
    answer, gold = rf"{value}.0\,\mathrm{{{given}{unit}}}", rf"{value} \text{{ {wanted}{unit}}}"
    assert paid(answer, gold, frame) == (wanted == given)


def test_results_do_not_depend_on_the_items_before():
    pairs = [
        (r"\int_0^{\pi} x \sin x \, dx", r"\pi"),
        (r"\sum_{n=1}^{\infty} \frac{1}{n^2}", r"\pi^2/6"),
        (r"\sum_{k=1}^{10^{8}} k", "1"),
        (r"\begin{vmatrix} 1 & 2 \\ 3 & 4 \end{vmatrix}", "-2"),
        (r"\pi \cdot 10^{200}", r"\pi \cdot 10^{200} + 1"),
        (r"\sqrt{3 + 2\sqrt2}", r"1 + \sqrt2"),
    ]
    for order in (1, -1):
        mismatch.cache_clear()
        read.cache_clear()
        assert [paid(answer, gold) for gold, answer in pairs[::order]] == [True, True, False, True, False, True][
            ::order
        ]
