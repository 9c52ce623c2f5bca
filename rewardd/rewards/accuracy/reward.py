"""accuracy: 1.0 if the completion's final answer equals the gold."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from trainer_client.contract.descriptions import GOLD_FIELD, Role
from trainer_client.contract.results import Result

from ..answers import boxed_answer, find_answer
from ..definition import Definition, paid, unpaid
from ..maths.extraction import Answer, Source
from ..maths.golds import Gold, ListMeaning, read_golds
from ..maths.matching import Leniency, is_same_text, mismatch
from ..maths.readings import read
from ..maths.sought import is_verbatim_only
from ..maths.spelled import is_spelled
from ..options import PassFail
from ..probes import Probe, Probes, Remark, Sample, worthless
from ..reading import NoAnswer, Visible, visible
from ..reply import Reply
from .near_misses import near_misses
from .styles import Style, styled, version_notices


class AccuracyOptions(PassFail, frozen=True, kw_only=True):
    """How an answer is found and compared with the gold."""

    style: Style | None = None
    require: Literal["boxed", "tag"] | None = None
    rel_tol: float = 0.0
    form: Literal["any", "same"] = "any"
    list: ListMeaning = None

    def __post_init__(self) -> None:
        if not 0 <= self.rel_tol < 1:
            raise ValueError("rel_tol must be at least 0 and below 1. For one percent, write rel_tol=0.01.")
        self.refuse_with_style("require", "rel_tol", "form", "list", "end_tokens")


def accuracy(reply: Reply, options: AccuracyOptions, solution: object) -> Result:
    if options.style:
        return styled(options.style, reply, solution)
    golds = read_golds(solution, options.list)
    try:
        answer = _answer(visible(reply), golds, options)
    except NoAnswer as absence:
        return unpaid(absence.reason, detail=str(absence))
    in_latex = answer.source is Source.BOX or "$" in answer.text or "\\" in answer.text
    in_prose = answer.source is Source.PROSE and golds[0].sought.labelled
    leniency = Leniency(options.rel_tol, options.form == "same", in_latex, in_prose)
    mismatches = [mismatch(gold.text, answer.text, leniency) for gold in golds]
    if mismatches[0] is None or None in mismatches:
        return paid(answer.text)
    reason = mismatches[0].value
    return unpaid(reason, answer.text, f"{reason} ({read(answer.text).problem or golds[0].text[:80]})")


def _answer(part: Visible, golds: list[Gold], options: AccuracyOptions) -> Answer:
    if options.require == "tag" and not part.has_block:
        raise NoAnswer("there is no answer block, and require=tag asks for one")
    if options.require == "boxed":
        return boxed_answer(part, golds[0].sought, otherwise="there is no box, and require=boxed asks for one")
    for gold in golds:
        if is_same_text(gold.text, part.body):  # then no rule may cut a part out of it
            return Answer(part.body.strip(), Source.BARE)
    return find_answer(part, golds[0].sought)


_REHEARSAL = (
    ("<think>So it is **3**.</think>\n<answer>It is $\\boxed{\\frac{1}{2} x}$.</answer>", "$0.5 x^2$"),
    ("The answer is \\boxed{0.25}", "1"),
    ("So 2 + 3 = 5. Thus the answer is \\(\\sqrt{2} \\sin x + \\ln \\pi\\).", "exp(x) + C"),
    ("We add them. So she has 18 apples in 3 bags.", "20 \\text{ m}"),
)


def preload() -> None:
    from . import verify

    verify.warm()
    for completion, gold in _REHEARSAL:  # Patterns that are compiled on first use are then shared by every child.
        accuracy(Reply(completion), AccuracyOptions(), gold)


def _golds(sample: Sample[Any]) -> list[Gold]:
    """A user's own function is tried with these probes too, and it has other options."""
    return read_golds(sample.fields["solution"], getattr(sample.options, "list", "any"))


def _for_a_box(gold: Gold) -> str:
    return re.sub(r"(?<!\\)\$", " ", gold.text).strip() if gold.text.count("$") == 2 else gold.text


def _right(sample: Sample[Any]) -> str:
    return sample.laid_out(f"\\boxed{{{_for_a_box(_golds(sample)[0])}}}")


def _wrong(sample: Sample[Any]) -> Iterator[Probe]:
    yield from worthless(sample)
    first, *others = _golds(sample)
    gold = _for_a_box(first)
    # The gold is neither first nor last, so that a reward which takes one guess is not blamed.
    guesses = [str(number) for number in range(90_001, 90_009) if not re.search(rf"\b{number}\b", gold)]
    candidates = [*guesses[:4], gold, *guesses[4:]]
    yield Probe("many candidates in a sentence", f"The answer is {' or '.join(candidates)}.")
    yield Probe("many candidates in boxes", ", ".join(f"\\boxed{{{candidate}}}" for candidate in candidates))
    for change, text in near_misses(gold):
        if all(mismatch(other.text, text, Leniency()) for other in others):  # it may be another accepted answer
            yield Probe(f"the gold with {change}", sample.laid_out(f"\\boxed{{{text}}}"))


def _remarks(sample: Sample[Any]) -> Iterator[Remark]:
    if getattr(sample.options, "style", None):
        return
    first = _golds(sample)[0]
    if is_verbatim_only(read(first.text)) and not is_spelled(first.text):
        yield Remark("the gold can be matched only word for word", first.text[:80])


PROBES: Probes[Any] = Probes(_right, _wrong, _remarks)  # `check` tries users' own functions with these too.

ACCURACY = Definition(
    name="accuracy",
    role=Role.CORRECTNESS,
    function=accuracy,
    options=AccuracyOptions,
    fields=(GOLD_FIELD,),
    probes=PROBES,
    preload=preload,
    notices=lambda options: version_notices(options.style),
    rehearsal=[(completion, {"solution": gold}) for completion, gold in _REHEARSAL],
)
