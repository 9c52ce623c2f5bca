"""One text, read: its tokens, its tree if it has one, and its kind."""

from __future__ import annotations

import enum
import functools
import re
from typing import NamedTuple

from . import words
from .expressions import Units, Unreadable, Unsupported
from .parse import parse
from .tokens import tokenise
from .tree import Node, number, variables, walk

MAX_CHARS = 2000
_BARE_WORDS = 4
_INTEGER = re.compile(r"\$?(-?[0-9]{1,30})(?:\.0)?\$?")


class Kind(enum.Enum):
    """All that the search for an answer may know of the gold."""

    NUMBER = enum.auto()
    EXPRESSION = enum.auto()
    RELATION = enum.auto()
    LIST = enum.auto()
    CHOICE = enum.auto()
    WORDS = enum.auto()
    ARITHMETIC = enum.auto()  # a countdown equation, which is wanted whole


class Reading(NamedTuple):
    text: str
    spelling: tuple[str, ...]  # equal for texts that differ only in spacing, wrapping and synonyms
    tree: Node | None
    problem: Unreadable | None = None  # why it has no tree


# A child serves one call, so this cache cannot carry anything from one call to the next.
@functools.lru_cache(maxsize=2048)
def read(text: str, letters: Units = Units.SET_APART) -> Reading:
    if integer := _INTEGER.fullmatch(text):
        return Reading(text, (integer[1],), number(int(integer[1])))
    if len(text) > MAX_CHARS and len(text := " ".join(text.split())) > MAX_CHARS:
        spelling = tuple(text.strip("$ ").split())
        return Reading(text, spelling, None, Unreadable(f"it is over {MAX_CHARS} characters long"))
    tokens = tokenise(text)
    spelling = tuple(token.text for token in tokens)
    try:
        return Reading(text, spelling, parse(tokens, letters))
    except Unreadable as problem:
        return Reading(text, spelling, None, problem.with_traceback(None))


def kind_of(gold: Reading) -> Kind:
    tree = gold.tree
    if tree and tree.op == "num":
        return Kind.NUMBER
    if words.is_choice(gold.text):
        return Kind.CHOICE
    if tree is None:
        return Kind.WORDS if words.is_prose(gold.text) else Kind.EXPRESSION
    if all(node.op in ("word", "list") for node in walk(tree)):
        return Kind.WORDS
    if tree.op in ("list", "set", "tuple"):
        return Kind.LIST
    if tree.op in ("relation", "interval", "setop", "builder"):
        return Kind.RELATION
    return Kind.EXPRESSION if variables(tree) else Kind.NUMBER


def is_bare(text: str, kind: Kind) -> bool:
    """Whether the text is just an answer, with no sentence around it."""
    if not (text := text.strip()):
        return False
    if len(text) > MAX_CHARS:
        return not re.search(r"[a-z]{3} [a-z]{2}", text[:MAX_CHARS]) and "\n" not in text
    if kind is Kind.CHOICE and words.choice(text):
        return True
    if kind is Kind.WORDS:
        return len(text.split()) <= _BARE_WORDS and not re.search(r"\b(?:is|are|was)\b|^\w+,", text)
    if len(text) > 300 and words.is_prose(text[:300]):
        return False
    reading = read(text)
    if reading.tree:
        return not any(node.op == "word" for node in walk(reading.tree))
    if isinstance(reading.problem, Unsupported) or "\n" not in text:
        return not words.has_words(text)
    return False
