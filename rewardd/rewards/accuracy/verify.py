"""Runs math-verify as other scorers do, for the styles. Its timers are off, because the sandbox holds the clock."""

import functools
import inspect
import itertools
import logging
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import math_verify

T = TypeVar("T")

# Before 0.8 math-verify has no such option. Its timers are turned off with 0, which every version takes.
_RAISING = {"raise_on_error": True} if "raise_on_error" in inspect.signature(math_verify.parse).parameters else {}

for _name in ("math_verify", "latex2sympy2_extended"):  # they warn at length that the timers are off
    logging.getLogger(_name).setLevel(logging.ERROR)


def extract(text: str, configs: Sequence[Any] | None = None, *, first_only: bool = False) -> list[Any]:
    options: dict[str, Any] = {"extraction_config": configs} if configs else {}
    mode = "first_match" if first_only else "any_match"
    return _tolerating(
        lambda: math_verify.parse(text, extraction_mode=mode, parsing_timeout=0, **_RAISING, **options), []
    )


def verified(golds: list[Any], answers: list[Any]) -> bool:
    def verify(gold: Any, answer: Any) -> bool:
        return _tolerating(lambda: bool(math_verify.verify(gold, answer, timeout_seconds=0, **_RAISING)), False)

    return any(itertools.starmap(verify, itertools.product(golds, answers)))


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
