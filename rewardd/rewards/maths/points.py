"""Chooses the points at which two formulas are tried. They are fixed, so that a result can be repeated."""

import contextlib
import functools
import itertools
import zlib
from collections.abc import Iterator, Sequence
from fractions import Fraction

from .arithmetic import NoValue, WorkBudget, inexact, mp
from .evaluate import Evaluator, Point
from .tree import (
    INFINITY,
    Apply,
    Calculus,
    E,
    Expression,
    Function,
    Node,
    Number,
    Power,
    Series,
    children,
    parts,
    variables,
)

# Small and large, of both signs, so that |x - 5| is told from 5 - x, and the root of x squared from x.
_SIZES = (0.4, 2.3, -0.7, 13, -4.6, 0.13, 1700, -310)
_COUNTS = (*range(1, 14), 16, 25, 36, 47, 64, 97, 120)
_COUNTERS = frozenset("nmkNMKdj")  # under floor and factorial, these stand for whole numbers
_STEPPED = frozenset(map(Function, "floor ceil factorial factorial2 binomial gcd lcm mod".split()))
_ONE_BRANCH = frozenset(map(Function, "exp sin cos tan cot sec csc sinh cosh tanh coth".split()))
_KINKED = frozenset(map(Function, "abs min max".split()))
_HUGE = (7**9, 7**90)  # a root, a logarithm or a factor such as 1.001 shows its effect only far out
_MOST_CONSTANTS = 4
_SMALL = 12  # the ordinary points reach past constants up to this size


def points(nodes: Sequence[Node], budget: WorkBudget) -> Iterator[Point]:
    names = sorted(frozenset[str]().union(*map(variables, nodes)))
    if not names:
        yield {}
        return
    irrational = [part for node in nodes for part in _irrational_parts(node)]
    if not irrational:  # whole numbers are quick, and large ones are the roots of no polynomial that fits the limits
        for index in range(3):
            yield {name: 2**16 + _seed(name, index) % 2**20 for name in names}
        return
    is_stepped = any(map(_is_stepped, irrational))
    yield from _counting_points(names) if is_stepped else _smooth_points(names)
    if is_stepped or any(map(_is_kinked, irrational)):
        has_a_sum = any(isinstance(part, Calculus) for part in irrational)  # it would have too many terms
        yield from _far_points(names, _large_constants(nodes, budget), () if has_a_sum else _HUGE, is_stepped)


def points_needed(nodes: Sequence[Node]) -> int | None:
    """After how many agreeing points two formulas are known to be equal. None if all the points must be tried.

    A formula with no branch, step or kink that is 0 around a few points is 0 everywhere.
    """
    irrational = [part for node in nodes for part in _irrational_parts(node)]
    return 2 if not irrational else 3 if all(map(_has_one_branch, irrational)) else None


def _smooth_points(names: Sequence[str]) -> Iterator[Point]:
    for index, size in enumerate(_SIZES):
        # Signs are mixed at the later points, so that |x y| is told from x y.
        signs = [-1 if index > 3 and rank % 2 != index % 2 and len(names) > 1 else 1 for rank in range(len(names))]
        yield {name: sign * _near(size, name, index) for name, sign in zip(names, signs, strict=True)}


def _counting_points(names: Sequence[str]) -> Iterator[Point]:
    for index in range(len(_COUNTS)):
        shifts = [_seed(name, index) if index and len(names) > 1 else 0 for name in names]
        counts = {name: _COUNTS[(index + shift) % len(_COUNTS)] for name, shift in zip(names, shifts, strict=True)}
        yield {
            name: n if name[0] in _COUNTERS or index % 2 else _near(n, name, index) - 9 for name, n in counts.items()
        }


def _far_points(
    names: Sequence[str], constants: Sequence[int], huge: Sequence[int], is_stepped: bool
) -> Iterator[Point]:
    """At, around and past each constant, because `⌊n/200⌋` is 0 at every ordinary point."""
    large = [constant for constant in constants if constant > _SMALL]
    sizes = [size for c in large for size in (3 * c + 1, c, c - 1, c + 1, 2 * c * c + 1)]
    sizes += [size for c, d in itertools.product(large, constants) if c > d for size in (c - d, c + d, c * d)]
    offsets = [sign * e for e in sorted({1, *constants}) if e <= _SMALL for sign in (1, -1)]
    for c, d in itertools.product(large, constants):  # where d n + e is a multiple of c
        if 1 < d <= _SMALL:
            sizes += [(k * c - e) // d for k in range(1, d + 1) for e in offsets if (k * c - e) % d == 0]
            sizes += [(c + step) // d for step in (-1, 1)]
    for index, size in enumerate(dict.fromkeys([*sizes, *huge])):
        near = {name: 2 + _seed(name, index) % 7 for name in names}
        for name in names[:3]:
            yield near | {name: size}
            if not (is_stepped and name[0] in _COUNTERS):
                yield near | {name: -size}
        if len(names) > 1:
            yield {name: size + offset for name, offset in near.items()}


def _large_constants(nodes: Sequence[Node], budget: WorkBudget) -> list[int]:
    """The sizes of the largest parts that hold no variable, or of their reciprocals."""
    sizes: set[int] = set()
    waiting = list(nodes)
    while waiting:
        node = waiting.pop()
        if variables(node) or not isinstance(node, Expression):
            waiting += children(node)
            continue
        with contextlib.suppress(NoValue):
            size = abs(inexact(Evaluator(budget, {}, 320).value(node)))
            if size and abs(mp.mag(size)) < 2000:
                sizes.add(int(mp.nint(max(size, 1 / size))))
    return sorted(sizes, reverse=True)[:_MOST_CONSTANTS]


@functools.lru_cache(maxsize=1024)
def _seed(name: str, index: int) -> int:
    return pow(zlib.crc32(f"{name}/{index}".encode(errors="replace")) + 2, 65537, 2**31 - 1)


@functools.lru_cache(maxsize=1024)
def _near(size: float, name: str, index: int) -> Fraction:
    """From about 0.6 to 1.6 times the size, with a prime below the line, so that no point is a round number."""
    return Fraction(int(size * 128) * (6000 + _seed(name, index) % 10007), 128 * 10007)


@functools.lru_cache(maxsize=1024)
def _irrational_parts(node: Node) -> tuple[Node, ...]:
    return tuple(filter(_is_irrational, parts(node)))


def _is_irrational(node: Node) -> bool:
    if type(node) is Power:
        return not (type(node.exponent) is Number and type(node.exponent.value) is int)
    return isinstance(node, Apply | Calculus)


def _has_one_branch(node: Node) -> bool:
    if isinstance(node, Power):
        return node.base == E or (isinstance(node.base, Number) and node.base.value > 0)
    return isinstance(node, Apply) and node.function in _ONE_BRANCH


def _is_stepped(node: Node) -> bool:
    if isinstance(node, Power):  # (-1)^n
        return isinstance(node.base, Number) and node.base.value < 0 and bool(variables(node.exponent))
    if isinstance(node, Series):
        return node.high != INFINITY
    return isinstance(node, Apply) and node.function in _STEPPED


def _is_kinked(node: Node) -> bool:
    if isinstance(node, Power):  # a root of a square is an absolute value
        return any(isinstance(part, Power) for part in parts(node.base)) and bool(variables(node.base))
    return isinstance(node, Apply) and node.function in _KINKED
