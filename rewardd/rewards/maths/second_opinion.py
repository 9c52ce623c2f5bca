"""Asks math-verify's parser about LaTeX that the own parser does not know, such as a determinant or `\\bmod`.

It only reads. What it read becomes an own tree, which is then compared like any other, with counted work. sympy's
simplifier never runs, because its work depends on its caches, and so on the items that came before.
"""

from __future__ import annotations

import itertools
import re
from fractions import Fraction
from typing import TYPE_CHECKING

from .cursor import CLOSING, OPENING, Unreadable
from .tokens import LETTER, NUMBER, WORD, Token
from .tree import (
    Add,
    Apply,
    E,
    Expression,
    Function,
    I,
    Matrix,
    Multiply,
    Node,
    Pi,
    Power,
    Relation,
    Sign,
    Variable,
    number,
)

if TYPE_CHECKING:
    import sympy

MAX_CHARS = 200

# math-verify would take any other command for a letter, and it drops words and units. So it sees none of them.
_ITS_OWN = frozenset(("\\det", "\\bmod", "\\mod", "\\begin{vmatrix}", "\\top", "\\begin{pmatrix}", "\\begin{bmatrix}"))
_SHARED = frozenset(
    ("\\frac", "\\binom", "\\\\", "&", "π", "=", *"+-*/^_(){}", "\\end{vmatrix}", "\\end{pmatrix}", "\\end{bmatrix}")
)
# It works out determinants and the like as it parses, in C, where no count could stop it. So all must be small.
_LARGE = re.compile(r"\d{5}|\d[eE][-+]?\d|\^(?!\s*(?:\d|\{\s*(?:-?\d|T|\\top)\s*\}|T|\\top)(?![\d^]))|(?:\^.*){4}|\*\*")
_DEEPEST = 4
_MOST_ENTRIES = 16
_MOST_LETTERS = 9
_FUNCTIONS = {function.value: function for function in Function} | {
    "log": Function.LN,
    "Abs": Function.ABS,
    "Mod": Function.MOD,
}


def read(text: str, tokens: list[Token]) -> Node | None:
    """The tree of the whole text, or None if math-verify cannot give that."""
    if not _is_fit(text, tokens):
        return None
    # These take a second to import, so only a fork server does so ahead of need.
    from latex2sympy2_extended import NormalizationConfig
    from latex2sympy2_extended.latex2sympy2 import ConversionConfig, latex2sympy

    as_written = NormalizationConfig(basic_latex=True, units=False, malformed_operators=False, nits=False, boxed="none")
    # Older versions, such as the one that open-r1 pins, keep a letter's case and have no option for it.
    keeps_case = {"lowercase_symbols": False} if hasattr(ConversionConfig, "lowercase_symbols") else {}
    conversion = ConversionConfig(**keeps_case)
    try:
        parsed = latex2sympy(
            re.sub(r"\$|\\[()\[\]]", " ", text.replace("\\\\", "\\\\ ").replace("\\bmod", "\\mod")).strip(" .\n"),
            normalization_config=as_written,
            conversion_config=conversion,
        )
        return _tree(parsed)
    except MemoryError:
        raise
    except Exception:  # it raises the base class for a text that it cannot parse
        return None


def is_a_task(text: str) -> bool:
    """Whether the text holds a determinant or a remainder that is still to be worked out."""
    return re.search(r"\\(?:det|b?mod|begin\{vmatrix\})", text) is not None


def _is_fit(text: str, tokens: list[Token]) -> bool:
    texts = [token.text for token in tokens]
    if len(text) > MAX_CHARS or _ITS_OWN.isdisjoint(texts) or _LARGE.search(text):
        return False
    if any(token.type is WORD or token.upright for token in tokens):
        return False
    depths = itertools.accumulate((piece in OPENING) - (piece in CLOSING) for piece in texts)
    return (
        all(
            token.type in (NUMBER, LETTER) or token.text in _ITS_OWN | _SHARED | {"sqrt", "sin", "cos"}
            for token in tokens
        )
        and max(depths) <= _DEEPEST
        and texts.count("&") + texts.count("\\\\") < _MOST_ENTRIES
        and sum(token.type is LETTER for token in tokens) <= _MOST_LETTERS
    )


def _tree(parsed: sympy.Basic) -> Node:
    if getattr(parsed, "is_Matrix", False):
        matrix = parsed.doit()
        return Matrix(tuple(map(_expression, matrix)), matrix.cols)
    if getattr(parsed, "is_Equality", False):
        return Relation(tuple(map(_tree, parsed.args)), (Sign.EQUAL,))
    return _expression(parsed)


def _expression(parsed: sympy.Basic) -> Expression:
    name = type(parsed).__name__
    if parsed.is_Rational or parsed.is_Float:
        return number(Fraction(str(parsed)))
    if parsed.is_Symbol:
        return Variable(parsed.name.replace("{", "").replace("}", ""))
    if constant := {"Pi": Pi(), "Exp1": E, "ImaginaryUnit": I}.get(name):
        return constant
    arguments = tuple(map(_expression, parsed.args))
    if parsed.is_Add or parsed.is_Mul:
        return Add(arguments) if parsed.is_Add else Multiply(arguments)
    if parsed.is_Pow:
        return Power(*arguments)
    if name not in _FUNCTIONS:
        raise Unreadable(f"{name} has no place in a tree")
    return Apply(_FUNCTIONS[name], arguments)
