import itertools
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rewardd.rewards.countdown.solver import solve
from rewardd.rewards.definition import Unusable
from rewardd.rewards.reply import Reply
from tests.rewards.calling import countdown


def score(completion, nums=(2, 3, 8), target=12, **options):
    return countdown(Reply(completion), list(nums), target, **options).reward


@pytest.mark.parametrize(
    ("answer", "exact", "python"),
    [
        ("8 / 2 * 3", 1, 1),
        ("8 / (2 / 3)", 1, 1),
        ("8 ÷ 2 × 3", 1, 0),
        (r"$\frac{8}{\frac{2}{3}}$", 1, 0),
        (r"\left(8 \div 2\right) \cdot 3 = 12", 1, 0),
        ("The equation is 8 / 2 * 3 = 12.", 1, 0),
        ("8 / 2 * 3 = 13", 0, 0),
        ("8 // 2 * 3", 0, 1),
        ("8. / 2 * 3", 0, 1),
        ("8 * 3 / 2 * 1", 0, 0),
        ("8 + 2 + 2", 0, 0),
        ("3(8 / 2)", 0, 0),
        ("8 / 2 * 3)", 0, 0),
        ("8 * 3 / ٢", 0, 0),
        ("12", 0, 0),
        ("(" * 400 + "8/2*3" + ")" * 400, 0, 0),
        ("__import__('os').abort()", 0, 0),
    ],
)
def test_arithmetic(answer, exact, python):
    assert score(f"<answer>{answer}</answer>") == exact
    assert score(f"<answer>{answer}</answer>", style="mini-r1") == python
    assert score(f"<answer>{answer}</answer>", style="tinyzero") == (python or 0.1)


def test_it_is_exact_and_survives_zero_and_towers():
    assert score("<answer>8/(3-8/3)</answer>", (3, 3, 8, 8), 24) == 1
    assert score("<answer>1+1/1000000</answer>", (1, 1, 1000000), 1) == 0
    assert score("<answer>5/(2-2)</answer>", (2, 2, 5), 0) == 0
    assert score("<answer>87**64**39**12</answer>", (87, 64, 39, 12), 50, style="mini-r1") == 0


@pytest.mark.parametrize(
    ("completion", "rewards"),
    [
        (r"\boxed{8/2*3}", [1, 0, 0]),
        ("The answer is 8/2*3.", [0, 0, 0]),
        ("<answer>\n8/2*3\n</answer>", [1, 0, 0]),
        ("<answer>8/2*3</answer><answer>1</answer>", [0, 1, 0.1]),
        ("<answer>1</answer><answer>8/2*3</answer>\n", [1, 0, 0]),
    ],
)
def test_where_each_style_looks(completion, rewards):
    assert [score(completion, style=style) for style in (None, "mini-r1", "tinyzero")] == rewards


@pytest.mark.parametrize("nums", ["[2, 3, 8]", "[2 3 8]", "2,3,8", ["2", 3.0, 8]])
def test_fields_as_text(nums):
    assert countdown(Reply(r"\boxed{8/2*3}"), nums, "12.0").reward == 1


@pytest.mark.parametrize(
    ("nums", "target"), [([], 1), ("two, 3", 1), ([1.5], 1), (5, 5), ([True], 1), ([1], "x"), ([1], [1])]
)
def test_unusable_fields(nums, target):
    with pytest.raises(Unusable):
        countdown(Reply("a"), nums, target)


def every_value(numbers):
    if len(numbers) == 1:
        return {numbers[0], -numbers[0]}
    found = set()
    for i, j in itertools.permutations(range(len(numbers)), 2):
        a, b, rest = numbers[i], numbers[j], [n for k, n in enumerate(numbers) if k not in (i, j)]
        for value in {a + b, a - b, a * b, *([a / b] if b else [])}:
            found |= every_value([value, *rest])
    return found


@settings(max_examples=60)
@given(st.lists(st.integers(0, 9), min_size=1, max_size=4), st.integers(-10, 60))
def test_the_solver_agrees_with_trying_everything_and_its_solutions_are_paid(nums, target):
    solution = solve(nums, Fraction(target))
    assert (solution is not None) == (target in every_value(list(map(Fraction, nums))))
    assert solution is None or score(f"<answer>{solution}</answer>", nums, target) == 1


def test_the_solver_with_more_numbers():
    assert solve([1, 1, 1, 1, 1, 1], Fraction(10)) is None
    assert score(f"<answer>{solve([3, 6, 25, 50, 75, 100], Fraction(952))}</answer>", (3, 6, 25, 50, 75, 100), 952) == 1


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("12 = 8 / 2 * 3", 1),
        ("8 / 2 * 3 = 4 * 3 = **12**", 1),
        (r"（8 / 2） \* 3 == 12", 1),
        ("8 / 2 * 3 = 4 * 4 = 12", 0),
        ("8 + 2 + 3 = 4 * 3 = 12", 0),
        ("8 + 2 + 3 = 8 / 2 * 3", 0),
        ("13 = 8 / 2 * 3", 0),
        ("12 = 12", 0),
    ],
)
def test_every_side_of_an_equation_must_equal_the_target(answer, expected):
    assert score(f"<answer>{answer}</answer>") == expected
