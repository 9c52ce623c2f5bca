"""Vectors and matrices. Their products and determinants are written out, so that they compare as plain expressions."""

import re

from .cursor import Unreadable
from .tree import (
    ONE,
    ZERO,
    Add,
    Expression,
    Interval,
    Matrix,
    Multiply,
    Node,
    Tuple,
    Variable,
    scaled,
    substituted,
    variables,
)

_LARGEST_DETERMINANT = 5
_BASIS = [Variable(f"\\vec{name}") for name in "ijk"]
_BOLD = r"\\(?:mathbf|boldsymbol|bm|textbf|pmb|bf|underline)"
_GREEK = "[oO]mega|tau|[mn]u|alpha|gamma|[a-z]*eta|phi|psi|xi|rho|sigma"
_LETTER = rf"(?:(?<=\{{)[A-Z]{{2}}(?=\}})|[a-zA-Z]|\\(?:[ij]math|nabla|ell|{_GREEK}))(?:_\w)?"
_MARKED = re.compile(
    rf"(?P<outer>{_BOLD} ?\{{(?=\\(?:hat|vec)))?(?P<mark>\\(?:vec|overrightarrow|hat|widehat)|{_BOLD})(?![a-z]) ?"
    rf"(?:\{{ ?(?:{_BOLD} ?\{{(?P<inner>{_LETTER})\}}|(?P<braced>{_LETTER})) ?\}}|(?P<bare>{_LETTER}))(?(outer)\}})"
)
_CROSSED = re.compile(rf"(?:\\times|×) ?\{{?(?:\\dot\{{)?(?:\\hat|\\vec|{_BOLD})")


def with_vectors_alike(gold: str, answer: str) -> tuple[str, str]:
    """Both texts with an arrow on each vector, however it was marked. A side that marks none takes the other's."""
    if not re.search(r"\\(?:vec|hat|widehat|overright|times|cdot)|[×·]", gold + answer):
        return gold, answer
    found = [[(mark["mark"], _letter(mark)) for mark in _MARKED.finditer(text)] for text in (gold, answer)]
    # A hat may also mean an estimate, and bold may be emphasis. Each is a vector's only where something else shows it.
    marks = {mark for side in found for mark, _ in side}
    letters = {letter for side in found for _, letter in side}
    has_hats, has_arrows = (any(name in mark for mark in marks) for name in ("hat", "vec"))
    are_vectors = (letters <= set("ijk") or len(marks) > 1) if has_hats else len(letters) > 1
    twins = {x for side in map(set, found) for a, x in side for b, y in side if x == y and a != b}  # as r and its hat
    is_crossed = all(side[1:] for side in found) and _CROSSED.search(gold) and _CROSSED.search(answer)
    if not is_crossed and (twins or not (are_vectors or has_arrows or "\\overrightarrow" in marks)):
        return gold, answer
    plain = re.compile(rf"\\[a-zA-Z]+|(?<!_)({'|'.join(map(re.escape, letters))})")
    gold, answer = (
        _MARKED.sub(lambda m: f"\\vec{{{_letter(m)}}}" + "_u" * ("hat" in m[0] and _letter(m) in twins), text)
        if side
        else plain.sub(lambda letter: f"\\vec{{{letter[1]}}}" if letter[1] else letter[0], text)
        for text, side in zip((gold, answer), found, strict=True)
    )
    return gold, answer


def is_vector(node: Expression) -> bool:
    return any("\\vec" in name for name in variables(node))


def dot(left: Expression, right: Expression) -> Expression:
    return Add(tuple(map(Multiply, zip(_components(left), _components(right), strict=True))))


def cross(left: Expression, right: Expression) -> Expression:
    return determinant([[*_BASIS], _components(left), _components(right)])


def determinant(rows: list[list[Expression]]) -> Expression:
    if not len(rows) == len(rows[0]) <= _LARGEST_DETERMINANT:
        raise Unreadable(f"a determinant must be square, with at most {_LARGEST_DETERMINANT} rows")
    if len(rows) == 1:
        return rows[0][0]
    minors = (determinant([row[:index] + row[index + 1 :] for row in rows[1:]]) for index in range(len(rows)))
    terms = (Multiply(pair) for pair in zip(rows[0], minors, strict=True))
    return Add(tuple(scaled(term, -1) if index % 2 else term for index, term in enumerate(terms)))


def transposed(node: Tuple | Matrix | Interval) -> Node:
    if isinstance(node, Interval):  # `[1, 2]^T`
        return Matrix((node.low, node.high), 1)
    if isinstance(node, Tuple):
        return node
    return Matrix.of([node.elements[index :: node.width] for index in range(node.width)])


def _letter(mark: re.Match[str]) -> str:
    return (mark["inner"] or mark["braced"] or mark["bare"]).replace("\\imath", "i").replace("\\jmath", "j")


def _components(node: Expression) -> list[Expression]:
    """A vector's expression is linear in its vectors, so putting in their components gives its own."""
    vectors = {Variable(name): name.replace("\\vec", "") for name in variables(node) if "\\vec" in name}
    return [
        substituted(
            node,
            {v: (ONE if v == axis else ZERO) if v in _BASIS else Variable(f"{vectors[v]}#{index}") for v in vectors},
        )
        for index, axis in enumerate(_BASIS)
    ]
