"""accuracy: 1.0 if the completion's final answer equals the gold."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

from .accuracy_styles import Style, styled
from .answers.gold import read_golds
from .answers.judge import difference
from .answers.locate import NoAnswer, Require, locate
from .reply import Reply, Verdict

Form = Literal["any", "same"]


def accuracy(
    reply: Reply,
    solution: Any,
    *,
    style: Style | None = None,
    require: Require | None = None,
    rel_tol: float = 0.0,
    form: Form = "any",
) -> Verdict:
    if style:
        return styled(style, reply, solution)
    golds = read_golds(solution)
    try:
        answer = locate(reply, golds[0].kind, require)
    except NoAnswer as reason:
        return Verdict(0.0, "", str(reason))
    reasons = [difference(gold, answer, rel_tol, same_form=form == "same") for gold in golds]
    return Verdict(0.0, answer.text, reasons[0]) if all(reasons) else Verdict(1.0, answer.text)


def check_accuracy(options: Mapping[str, Any]) -> None:
    if not 0 <= options.get("rel_tol", 0) < 1:
        raise ValueError("rel_tol must be at least 0 and below 1. For one percent, write rel_tol=0.01.")
