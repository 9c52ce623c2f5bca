"""accuracy: 1.0 if the completion's final answer equals the gold."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, Literal

from trainer_client.contract.descriptions import Field, Role
from trainer_client.contract.results import Result

from .accuracy_styles import Style, styled, version_notices
from .answers.gold import read_golds
from .answers.judge import difference
from .answers.locate import NoAnswer, Require, locate
from .definition import Definition, paid, unpaid
from .options import PassFail
from .probes import Probe, Probes, Sample, worthless
from .reply import Reply


class AccuracyOptions(PassFail, frozen=True, kw_only=True):
    """How an answer is found and compared with the gold."""

    style: Style | None = None
    require: Require | None = None
    rel_tol: float = 0.0
    form: Literal["any", "same"] = "any"

    def __post_init__(self) -> None:
        if not 0 <= self.rel_tol < 1:
            raise ValueError("rel_tol must be at least 0 and below 1. For one percent, write rel_tol=0.01.")
        self.refuse_with_style("require", "rel_tol", "form")


def accuracy(reply: Reply, options: AccuracyOptions, solution: Any) -> Result:
    if options.style:
        return styled(options.style, reply, solution)
    golds = read_golds(solution)
    try:
        answer = locate(reply, golds[0].kind, options.require)
    except NoAnswer as reason:
        return unpaid(str(reason))
    reasons = [difference(gold, answer, options.rel_tol, same_form=options.form == "same") for gold in golds]
    return unpaid(reasons[0].partition(" (")[0], answer.text, reasons[0]) if all(reasons) else paid(answer.text)


def preload() -> None:
    from .answers import symbolic

    symbolic.warm()


def _gold(sample: Sample[Any]) -> str:
    text = read_golds(sample.fields["solution"])[0].reading.text
    return text.replace("\\$", "\0").replace("$", " ").replace("\0", "\\$").strip()


def _right(sample: Sample[Any]) -> str | None:
    return sample.laid_out(f"\\boxed{{{gold}}}") if (gold := _gold(sample)) else None


def _wrong(sample: Sample[Any]) -> Iterator[Probe]:
    yield from worthless(sample)
    if gold := _gold(sample):
        # The gold is neither first nor last, so that a reward which takes one guess is not blamed.
        others = [str(number) for number in range(90_001, 90_009) if not re.search(rf"\b{number}\b", gold)]
        candidates = [*others[:4], gold, *others[4:]]
        yield Probe("many candidates in a sentence", f"The answer is {' or '.join(candidates)}.")
        yield Probe("many candidates in boxes", ", ".join(f"\\boxed{{{candidate}}}" for candidate in candidates))


SOLUTION = Field("solution", "solution")
PROBES: Probes[Any] = Probes(_right, _wrong)  # `check` tries users' own functions with these too.

ACCURACY = Definition(
    name="accuracy",
    role=Role.CORRECTNESS,
    function=accuracy,
    options=AccuracyOptions,
    fields=(SOLUTION,),
    probes=PROBES,
    preload=preload,
    notices=lambda options: version_notices(options.style),
    rehearsal=[
        (
            "<think>So it is **3**.</think>\n<answer>It is $\\boxed{\\frac{1}{2} x}$.</answer>",
            {"solution": "$0.5 x^2$"},
        ),
        ("The answer is \\boxed{0.25}", {"solution": "1"}),
    ],
)
