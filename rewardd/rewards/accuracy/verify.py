"""Runs math-verify as other scorers do, for the styles. Its timers are off, because the sandbox holds the clock."""

import functools
import inspect
import itertools
import logging
from collections.abc import Callable
from typing import Any

import math_verify
from latex2sympy2_extended import NormalizationConfig

# Before 0.8 math-verify has no such option. Its timers are turned off with 0, which every version takes.
_RAISING = {"raise_on_error": True} if "raise_on_error" in inspect.signature(math_verify.parse).parameters else {}

for _name in ("math_verify", "latex2sympy2_extended"):  # they warn at length that the timers are off
    logging.getLogger(_name).setLevel(logging.ERROR)

LATEX, EXPRESSIONS = math_verify.LatexExtractionConfig(), math_verify.ExprExtractionConfig()
ANCHORED = {
    style: math_verify.LatexExtractionConfig(
        try_extract_without_anchor=False,
        boxed_match_priority=0,
        normalization_config=NormalizationConfig(units=True, **normalisation),
    )
    for style, normalisation in {"trl": {}, "open-r1": {"equations": True}}.items()
}


def extract(text: str, *configs: Any, first_only: bool = False) -> list[Any]:
    options = {"extraction_config": configs} if configs else {}
    mode = "first_match" if first_only else "any_match"
    return _tolerating(math_verify.parse, text, extraction_mode=mode, parsing_timeout=0, **options) or []


def verified(golds: list[Any], answers: list[Any]) -> bool:
    return any(_tolerating(math_verify.verify, *pair, timeout_seconds=0) for pair in itertools.product(golds, answers))


@functools.cache
def warm() -> None:
    """ANTLR builds its tables, and sympy its caches, on first use. Done before a fork, that is paid for once."""
    for gold, answer in ((r"$\frac{\sqrt{3}}{2} + x^2$", r"\boxed{(1, 2\pi)}"), ("$2(x + 1)$", r"\boxed{2x - 0.5}")):
        verified(extract(gold), extract(answer))


def _tolerating(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """Like math-verify's own handling, except that running out of memory is a fault and not a verdict."""
    try:
        return function(*arguments, **options, **_RAISING)
    except MemoryError:
        raise
    except Exception:
        return None
