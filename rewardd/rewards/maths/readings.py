"""Reads one text, whole or not at all."""

import functools
import re
from typing import NamedTuple

from .choices import Choice, read_choice
from .cursor import Unreadable
from .expressions import LetterUnits
from .normalise import normalised
from .numerals import decimal
from .phrases import rewritten
from .structures import Parser
from .tokens import WORD, spelling, tokenise
from .tree import Node, Number, Time, scaled

MAX_CHARS = 2000

# Most texts are plain numbers, which need no parser.
_INTEGER = re.compile(r"\$?(-?[0-9]{1,30})(?:\.0)?\$?")
_DECIMAL = re.compile(r"\$?(-?)([0-9]{1,30}\.[0-9]{1,30})\$?")
_SPARE_SPACE = re.compile(r" (?!\w)|(?<!\w) ")
_SPACE_IN_A_WORD = re.compile(r" (?!\d)|(?<!\d) ")  # The one space that counts is that between digits.
_TIME = re.compile(r"(\d{1,2})(?::([0-5]\d)(?::([0-5]\d))?|(?=[apAP]))(?:\(?([ap](?=\.?m)|[AP](?=\.?M))\.?[mM]\.?\)?)?")


class Reading(NamedTuple):
    """What a text says. With no tree and no choice, it matches only a text of the same spelling."""

    text: str
    spelling: str
    tree: Node | None = None  # for a choice with its option's text, the tree of that text
    choice: Choice | None = None
    words: int = 0  # how many of its tokens are words
    problem: str | None = None  # why it has no tree


# Reading is a pure function, so this cache saves time and changes no result.
@functools.lru_cache(maxsize=4096)
def read(text: str, letter_units: LetterUnits = LetterUnits.SET_APART) -> Reading:
    if integer := _INTEGER.fullmatch(text):
        return Reading(text, integer[1], Number(int(integer[1])))
    if len(text) > MAX_CHARS and len(squeezed := _SPARE_SPACE.sub("", " ".join(text.split()))) > MAX_CHARS:
        return Reading(
            text, _SPACE_IN_A_WORD.sub("", squeezed).strip("$"), problem=f"it is over {MAX_CHARS} characters long"
        )
    text = squeezed if len(text) > MAX_CHARS else text
    if plain := _DECIMAL.fullmatch(text):
        value = decimal(plain[2])
        return Reading(text, plain[1] + plain[2], scaled(value, -1) if plain[1] else value)
    choice = read_choice(text)
    mathematics = choice.text if choice and choice.text else text
    tokens = rewritten(tokenise(normalised(mathematics)))
    spelled, words = spelling(tokens), [token.type for token in tokens].count(WORD)
    try:
        return Reading(text, spelled, _time(text, spelled) or Parser(tokens, letter_units).whole(), choice, words)
    except Unreadable as problem:
        return Reading(text, spelled, None, choice, words, str(problem))


def _time(text: str, spelled: str) -> Time | None:
    """`4:20` is a time of day, and no ratio. `5\\,\\mathrm{pm}` is in picometres."""
    match = _TIME.fullmatch(spelled)
    if not match or int(match[1]) > 24 or (not match[2] and ("mathrm" in text or int(match[1]) > 12)):
        return None
    if not match[2] and re.fullmatch(r"\W*\d+(?:a ?m| a m)\W*", text):  # 2am may be a product
        return None
    return Time(int(match[1]), int(match[2] or 0), int(match[3] or 0), match[4].lower() == "p" if match[4] else None)
