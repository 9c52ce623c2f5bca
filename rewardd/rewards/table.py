"""The built-in rewards by name."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from .accuracy import accuracy, check_accuracy
from .countdown import countdown
from .format import format_
from .reply import Verdict
from .shaping import check_cosine, cosine, cosine_floor, cosine_unread, tag_count

Options = Mapping[str, Any]

_JUDGING = ("require", "rel_tol", "form")


@dataclass(frozen=True)
class Builtin:
    function: Callable[..., Verdict]
    pass_fail: bool = True  # it takes the option `wrong`
    floor: Callable[[Options], float] = lambda options: options.get("wrong", 0.0)
    check: Callable[[Options], None] = lambda options: None  # raises ValueError for options that do not go together
    unread: Callable[[Options], set[str]] = lambda options: set()  # fields that these options make needless
    not_with_style: tuple[str, ...] = ()  # options that a style would ignore


REWARDS = {
    "accuracy": Builtin(accuracy, check=check_accuracy, not_with_style=_JUDGING),
    "format": Builtin(format_, not_with_style=("layout", "stop")),
    "countdown": Builtin(countdown),
    "tag_count": Builtin(tag_count, pass_fail=False),
    "cosine": Builtin(
        cosine, pass_fail=False, floor=cosine_floor, check=check_cosine, unread=cosine_unread, not_with_style=_JUDGING
    ),
}
