"""math-verify and sympy, with their timers off: the sandbox holds the clock."""

from __future__ import annotations

import functools
import inspect
import itertools
import logging
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import math_verify
from latex2sympy2_extended import NormalizationConfig, latex2sympy

T = TypeVar("T")

MAX_CHARS = 200
MAX_CALLS = 800_000

# What math-verify's grammar has and the small parser lacks. Any other command would only be read as a letter.
_KNOWN = re.compile(r"\\(?:sum|prod|i?int|lim|det|partial|Gamma|bmod|mod|begin\{vmatrix\})(?![a-zA-Z])")
# Arithmetic on huge integers runs in C, where counting calls cannot stop it.
_HUGE = re.compile(
    r"\d{5}|\d[eE]\+?\d|\^\s*\{?\s*\d{3}|\^\s*\{[^{}]*[\^!]|!\s*[)}]*\s*[!^]|\*\*|(?:\^.*){5}|Gamma\W*\d+\s*\^"
)
_AS_WRITTEN = NormalizationConfig(basic_latex=True, units=False, malformed_operators=False, nits=False, boxed="none")
# Before 0.8 math-verify has no such option. Its timers are turned off with 0, which every version takes.
_RAISING = {"raise_on_error": True} if "raise_on_error" in inspect.signature(math_verify.parse).parameters else {}

for _name in ("math_verify", "latex2sympy2_extended"):  # they warn at length that the timers are off
    logging.getLogger(_name).setLevel(logging.ERROR)


class _OutOfWork(BaseException):
    """Not an Exception, which math-verify would swallow."""


def extract(text: str, configs: Sequence[Any] | None = None, *, first_only: bool = False) -> list[Any]:
    options: dict[str, Any] = {"extraction_config": configs} if configs else {}
    mode = "first_match" if first_only else "any_match"
    return _tolerating(
        lambda: math_verify.parse(text, extraction_mode=mode, parsing_timeout=0, **_RAISING, **options), []
    )


def verified(golds: list[Any], answers: list[Any], decimals: int = 6) -> bool:
    def verify(gold: Any, answer: Any) -> bool:
        return _tolerating(
            lambda: bool(math_verify.verify(gold, answer, decimals, timeout_seconds=0, **_RAISING)), False
        )

    return any(itertools.starmap(verify, itertools.product(golds, answers)))


def equivalent(gold: str, answer: str) -> bool:
    """Compares two whole texts, within limits of length and work. Nothing is dropped to make one parse."""
    texts = [re.sub(r"frac *(\d)(\d)", r"frac{\1}{\2}", text.replace("$", " ").strip(" .")) for text in (gold, answer)]
    if not any(map(_KNOWN.search, texts)) or any(len(text) > MAX_CHARS or _HUGE.search(text) for text in texts):
        return False
    if _KNOWN.search(texts[1]) and not _KNOWN.search(texts[0]):
        return False  # an integral or a sum that is left to be done is the question, not its answer
    warm()  # or first imports would count as work
    calls = itertools.count()

    def count(*_: object) -> None:
        if next(calls) > MAX_CALLS:
            raise _OutOfWork

    def compare() -> bool:
        wanted, given = (latex2sympy(text, is_real=True, normalization_config=_AS_WRITTEN) for text in texts)
        return verified([wanted], [given], decimals=30)

    previous = sys.gettrace()
    sys.settrace(count)
    try:
        return _tolerating(compare, False)
    except _OutOfWork:
        return False
    finally:
        sys.settrace(previous)


@functools.cache
def warm() -> None:
    """ANTLR builds its tables, and sympy its caches, on first use. Done before a fork, that is paid for once."""
    for gold, answer in ((r"$\frac{\sqrt{3}}{2} + x^2$", r"\boxed{(1, 2\pi)}"), ("$2(x + 1)$", r"\boxed{2x - 0.5}")):
        verified(extract(gold), extract(answer))


def _tolerating(function: Callable[[], T], default: T) -> T:
    """Like math-verify's own handling, except that running out of memory is a fault and not a verdict."""
    try:
        return function()
    except MemoryError:
        raise
    except Exception:
        return default
