"""What each reward asks of a served model, and how the responses become an item's result."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from trainer_client.contract.results import Result, Status

from ...rewards.judge.questions import HARMLESS, ChatTurn, Question
from ...rewards.judge.reward import Asking
from ...rewards.judge.verdicts import Scale, VerdictFormat
from .responses import ModelResponse

_NO_VERDICT = "the judge's reply does not end with a verdict"
_REASON_CHARS = 300  # For each criterion.

Conversation = tuple[tuple[str, str], ...]  # Each turn's role and text.
Subject = Question | Conversation  # What one request is about. Equal ones are asked once.


class Grading(Protocol):
    """One way to use a served model."""

    @property
    def harmless(self) -> Subject:
        """A short subject that no server has a reason to refuse."""

    def subjects(self, asking: Asking) -> Sequence[Subject]: ...

    def messages(self, subject: Subject) -> list[ChatTurn]: ...

    def grade(self, asking: Asking, answers: Sequence[ModelResponse]) -> Result:
        """A reward from 0 to 1, given one answer for each subject."""


@dataclass(frozen=True)
class Verdicts:
    """A judge gives one verdict on the item, or one on each of its criteria."""

    system: str | None
    template: str
    verdict: VerdictFormat
    quote: Callable[[str], str]
    harmless: Subject = HARMLESS

    def subjects(self, asking: Asking) -> Sequence[Subject]:
        return [asking.question._replace(rubric=criterion.text) for criterion in asking.criteria] or [asking.question]

    def messages(self, subject: Subject) -> list[ChatTurn]:
        assert isinstance(subject, Question)
        system = [ChatTurn(role="system", content=self.system)] if self.system else []
        return [*system, ChatTurn(role="user", content=subject.text(self.template))]

    def grade(self, asking: Asking, answers: Sequence[ModelResponse]) -> Result:
        values = []
        for answer in answers:
            if (value := self.verdict.read(answer.content)) is None:
                return failure(_NO_VERDICT, self.quote(answer.content))
            values.append(value)
        reasons = [self.quote(answer.content) for answer in answers]
        if not asking.criteria:
            why = "the judge gave less than full marks" if self.verdict.scale else "the judge said no"
            return graded(values[0], why, reasons[0], reason=reasons[0])
        rows = list(zip(asking.criteria, values, reasons, strict=True))
        most = sum(criterion.points for criterion in asking.criteria if criterion.points > 0)
        share = max(sum(criterion.points * value for criterion, value, _ in rows) / most, 0)
        missed = [criterion.text for criterion, value, _ in rows if value != (criterion.points > 0)]
        listed = [
            {"criterion": criterion.text, "points": criterion.points, "met": value >= 1, "reason": why[-_REASON_CHARS:]}
            for criterion, value, why in rows
        ]
        return graded(share, "a criterion is missed", "; ".join(missed), criteria=listed)


@dataclass(frozen=True)
class ModelScores:
    """A reward model gives the conversation a score, which has no bounds of its own."""

    system: str | None
    scale: Scale
    harmless: Subject = (("user", HARMLESS.question), ("assistant", HARMLESS.answer))

    def subjects(self, asking: Asking) -> Sequence[Subject]:
        return [asking.conversation]

    def messages(self, subject: Subject) -> list[ChatTurn]:
        assert not isinstance(subject, Question)
        system = [("system", self.system)] if self.system and subject[0][0] != "system" else []
        return [ChatTurn(role=role, content=text) for role, text in (*system, *subject)]

    def grade(self, asking: Asking, answers: Sequence[ModelResponse]) -> Result:
        raw = answers[0].score
        assert raw is not None
        share = self.scale.share(raw)
        why = "" if share > 0 else "the score is at the bottom of the scale"
        return Result(
            min(max(share, 0), 1), detail=why, reason=why, extras={"raw": raw, "clipped": not 0 <= share <= 1}
        )


def graded(share: float, why: str, quote: str, /, **extras: object) -> Result:
    if share >= 1:
        return Result(1.0, correct=True, extras=extras)
    return Result(share, detail=f"{why}: {quote}" if quote else why, reason=why, correct=False, extras=extras)


def failure(why: str, quote: str) -> Result:
    return Result(None, Status.UNAVAILABLE, detail=f"{why}: {quote}" if quote else why, reason=why)
