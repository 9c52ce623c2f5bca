"""Reads numbers: decimals, recurring decimals, number words and scale words."""

import re
from fractions import Fraction

from .cursor import Cursor, Unreadable
from .tokens import NUMBER
from .tree import Expression, Number, Rational, number, scaled
from .vocabulary import DENOMINATORS, NUMBER_WORDS, SCALES

MAX_EXPONENT = 4000  # of a number in scientific notation


def decimal(text: str) -> Number:
    if text.isdigit():
        return Number(int(text))
    mantissa, _, exponent = text.lower().partition("e")
    whole, _, places = mantissa.partition(".")
    if abs(shift := int(exponent or 0)) > MAX_EXPONENT:
        raise Unreadable("it is too large or too small to compute")
    above, below = 10 ** max(shift - len(places), 0), 10 ** max(len(places) - shift, 0)
    return number(Fraction(int(whole + places) * above, below), Fraction(above, below) if places else None)


def read_decimal(cursor: Cursor) -> Number:
    """With the digits that recur, which stand under a line or between dots."""
    text = cursor.take().text
    if "." not in text or cursor.next.text not in ("\\overline", "\\dot"):
        return decimal(text)
    is_dotted = cursor.take().text == "\\dot"
    digits = cursor.script()
    if is_dotted and cursor.next.type is NUMBER and cursor.peek(1).text == "\\dot":
        digits += cursor.take().text
    while is_dotted and cursor.accept("\\dot"):
        digits += cursor.script()
    if not re.fullmatch(r"[0-9]*\.[0-9]*;[0-9]+", f"{text};{digits}"):
        raise Unreadable("only digits can recur")
    places = len(text.partition(".")[2])
    return number(decimal(text).value + Fraction(int(digits), 10**places * (10 ** len(digits) - 1)))


def at_number_word(cursor: Cursor) -> bool:
    return cursor.next.text.lower() in NUMBER_WORDS


def read_number_word(cursor: Cursor) -> Number:
    """A number below a hundred, such as "twenty-five", or a fraction such as "two thirds"."""
    word = cursor.take().text.lower()
    value, hyphen = NUMBER_WORDS[word], int(cursor.next.text == "-")
    if (value >= 20 or word == "十") and 0 < (ones := NUMBER_WORDS.get(cursor.peek(hyphen).text.lower(), 0)) < 10:
        cursor.accept("-")
        cursor.take()
        value += ones
    hyphen = int(cursor.next.text == "-")
    if denominator := DENOMINATORS.get(cursor.peek(hyphen).text.lower()):
        cursor.accept("-")
        cursor.take()
        return number(Fraction(value, denominator))
    return Number(value)


def with_scales(cursor: Cursor, value: Expression) -> Expression:
    """The value times the scale words that follow it, as in "2.5 million", "two hundred five" or 3万5千."""
    if cursor.next.text.lower() not in SCALES:
        return value
    if not isinstance(value, Number):
        return scaled(value, SCALES[cursor.take().text.lower()])
    groups: list[Rational] = []  # those that have their scale, from the largest down
    pending: Rational = max(value.value, -value.value)
    for _ in range(12):
        if not (scale := SCALES.get(cursor.next.text.lower())):
            break
        cursor.take()
        cursor.accept(".")  # "Mio." is an abbreviation
        while groups and groups[-1] < scale:
            pending += groups.pop()
        if not pending and groups:  # "thousand thousand"
            pending = groups.pop()
        groups.append(pending * scale)
        if cursor.next.text == "零" or (cursor.next.text == "and" and cursor.peek(1).text.lower() in NUMBER_WORDS):
            cursor.take()
        if cursor.next.type is NUMBER:
            pending = decimal(cursor.take().text).value
        else:
            pending = read_number_word(cursor).value if at_number_word(cursor) and cursor.next.text != "十" else 0
    total = sum(groups) + pending
    return number(-total if value.value < 0 else total)
