"""Finds a countdown task's solution, or shows that it has none.

Only sizes are searched: a leading minus is allowed in an answer, so signs are free.
"""

import itertools
from collections.abc import Iterator
from fractions import Fraction

_MOST_NUMBERS = 12
_MOST_STEPS = 300_000  # enough to try every way with six numbers

Number = int | Fraction
Numbers = tuple[int, ...]


class TooHard(Exception):
    """No solution was found, and there are too many ways to try them all."""


def solve(numbers: list[int], target: Fraction) -> str | None:
    """An expression that uses each number once and equals the target."""
    if len(numbers) > _MOST_NUMBERS:
        raise TooHard
    group = tuple(sorted(map(abs, numbers)))
    # Most tasks need no fraction on the way, and whole numbers are much quicker.
    found = _Search(fractions=False).find(group, abs(target.numerator)) if target.denominator == 1 else None
    found = found or _Search(fractions=True).find(group, abs(target))
    return found and (f"-{found}" if target < 0 else found)


class _Search:
    def __init__(self, *, fractions: bool) -> None:
        self._fractions = fractions
        self._reached: dict[Numbers, dict[Number, str]] = {}
        self._steps = 0

    def find(self, group: Numbers, goal: Number) -> str | None:
        """Splits the numbers in two. For each value of the smaller part, it asks what the larger must make."""
        if len(group) <= 4:
            return self._reachable(group).get(goal)
        for small, large in _splits(group):
            for a, left in self._reachable(small).items():
                if not a and not goal:
                    return f"({left} * ({' + '.join(map(str, large))}))"
                for b, _ in self._combined(a, "", goal, ""):
                    right = self.find(large, b)
                    if right and (expression := dict(self._combined(a, left, b, right)).get(goal)):
                        return expression
        return None

    def _reachable(self, group: Numbers) -> dict[Number, str]:
        if group not in self._reached:
            values: dict[Number, str] = {group[0]: str(group[0])} if len(group) == 1 else {}
            for small, large in _splits(group):
                for one, other in itertools.product(self._reachable(small).items(), self._reachable(large).items()):
                    values.update(self._combined(*one, *other))
            self._reached[group] = values
        return self._reached[group]

    def _combined(self, a: Number, left: str, b: Number, right: str) -> Iterator[tuple[Number, str]]:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise TooHard
        if a < b:
            a, left, b, right = b, right, a, left
        yield a - b, f"({left} - {right})"
        yield a + b, f"({left} + {right})"
        yield a * b, f"({left} * {right})"
        if b and self._fractions:
            yield Fraction(a, b), f"({left} / {right})"
            yield Fraction(b, a), f"({right} / {left})"
        elif b and not a % b:
            yield a // b, f"({left} / {right})"


def _splits(group: Numbers) -> Iterator[tuple[Numbers, Numbers]]:
    for size in range(1, len(group) // 2 + 1):
        for chosen in itertools.combinations(range(len(group)), size):
            if 2 * size < len(group) or chosen[0] == 0:  # Otherwise each split into halves would come twice.
                yield tuple(group[i] for i in chosen), tuple(n for i, n in enumerate(group) if i not in chosen)
