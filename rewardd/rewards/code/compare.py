"""Says whether a program gave what a test expects. What it gave is hostile, so the work is linear in its size."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import chain, zip_longest

TOLERANCE = 1e-6
_NUMBER = re.compile(rb"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?")
_INEXACT = re.compile(rb"[.eE]")
_FLOAT_IN_TEXT = re.compile(r"(?<![\w.])(?:\d*\.\d+(?:[eE][+-]?\d+)?|\d+[eE][+-]?\d+)(?![\w.])", re.ASCII)
_SPACE = re.compile(rb"\s")
_PIECE_BYTES = 2**16
_EXACT_DECIMALS = 4  # A value with so few decimals was printed to a stated precision.


def scale_of(expected: Iterable[str]) -> float:
    """The size of the largest float in these texts, or 1 if that is less. Zeros alone tell nothing of the scale."""
    largest = 0.0
    for text in expected:
        if "." in text or "e-" in text or "E-" in text:
            for number in _FLOAT_IN_TEXT.finditer(text):
                if (largest := max(largest, float(number[0]))) >= 1:
                    return 1.0
    return largest or 1.0


def output_difference(got: bytes, expected: bytes, scale: float = 1.0) -> str | None:
    """None if the two are the same token by token, and otherwise the first difference."""
    if got.rstrip() == expected.rstrip():
        return None
    for number, (ours, theirs) in enumerate(zip_longest(_tokens(got), _tokens(expected)), 1):
        if ours != theirs and not (ours and theirs and _same_token(ours, theirs, scale)):
            return f"token {number} is {_shown(ours)}, expected {_shown(theirs)}"
    return None


def _tokens(text: bytes) -> Iterator[bytes]:
    """A list of all the tokens could take forty times the text's memory."""

    def pieces() -> Iterator[list[bytes]]:
        start = 0
        while start < len(text):
            space = _SPACE.search(text, start + _PIECE_BYTES)
            end = space.end() if space else len(text)
            yield text[start:end].split()
            start = end

    return chain.from_iterable(pieces())


def _same_token(got: bytes, expected: bytes, scale: float) -> bool:
    if expected.lower() in (b"yes", b"no"):
        return got.lower() == expected.lower()
    if _INEXACT.search(expected) and _NUMBER.fullmatch(expected) and _NUMBER.fullmatch(got):
        return _close(float(got), expected.decode(), scale)
    return False


def _close(got: float, printed: str, scale: float) -> bool:
    """`printed` is the expected value as the tests have it, since its digits say how exact it is."""
    expected = float(printed)
    allowed = TOLERANCE * max(scale, abs(expected))
    if (decimals := printed.partition(".")[2]).isdigit():
        unit = 10.0 ** -len(decimals)
        if len(decimals) <= _EXACT_DECIMALS:
            allowed = min(allowed, unit)
        else:  # However small the scale is, the expected value was rounded to its last digit.
            allowed = max(allowed, min(unit, TOLERANCE, abs(expected) / 100))
    # The margin lets 0.333334 pass for 0.333333, though their nearest floats are a little further apart.
    return math.isfinite(expected) and abs(got - expected) <= allowed + 4 * math.ulp(expected)


def _shown(token: bytes | None) -> str:
    return "the end of the output" if token is None else repr(token[:50].decode(errors="replace"))


def decode_value(text: bytes | str) -> object:
    """The value of JSON. Raises ValueError if it is not JSON."""
    try:
        try:
            return json.loads(text)
        except json.JSONDecodeError:
            raise
        except ValueError:  # Python refuses a long integer, which takes it quadratic time. A Decimal is just as exact.
            return json.loads(text, parse_int=Decimal)
    except RecursionError:
        raise ValueError("nested too deeply") from None


def same_value(got: object, expected: object, scale: float = 1.0) -> bool:
    """Both have been JSON, which made lists of tuples and text of keys. Only an expected float allows an error."""
    waiting = [(got, expected)]
    while waiting:
        match waiting.pop():
            case ours, theirs if not isinstance(theirs, list | dict) and ours == theirs:
                pass
            case list(ours), list(theirs) if len(ours) == len(theirs):
                waiting += zip(ours, theirs, strict=True)
            case dict(ours), dict(theirs) if ours.keys() == theirs.keys():
                waiting += ((ours[key], theirs[key]) for key in theirs)
            case float(ours), float(theirs) if math.isnan(ours) and math.isnan(theirs):
                pass
            case int() | float() as ours, float(theirs) if abs(ours) < 1e308:
                if not _close(ours, repr(theirs), scale):
                    return False
            case _:
                return False
    return True
