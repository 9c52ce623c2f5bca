"""Finds what a reply marks as an answer, without a look at any gold."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .blocks import NoAnswer
from .boxes import contents, is_denied, last_run, with_alternatives
from .literals import BLANK, blanked
from .statements import Statement, statements_backwards
from .wrapping import plain, without_emoji

# A fence in any other language holds a program, and what that prints is not said by the reply.
_NO_PROGRAMS = frozenset(("", *"text txt plain plaintext latex tex math markdown md json answer".split()))
_HYPOTHETICAL = re.compile(
    r"\b(?:if(?! (?:we|you|I) (?!had|were|\w+ed\b))|had|otherwise)\b(?:[^.\n]|(?<=[:,])\n)*would be.{0,8}\Z"
    r"|\b(?:some|many|one|others)(?: \w+)? think (?:that )?the answer is.{0,8}\Z",
    re.IGNORECASE | re.DOTALL,
)


class Marks(NamedTuple):
    """The marked answers of a text. Which of them counts depends on what sort of answer is sought."""

    text: str  # without its wrapping
    prose: str  # the same with its programs blanked
    searched: str  # the same with all blanked in which no mark counts
    boxed: list[str]  # the last box, after those that are joined to it
    end: int  # of the last box
    problem: NoAnswer | None  # why the last box gives no answer, though there is one

    def statements(self) -> Iterator[Statement]:
        """The answers that are stated after the last box, from the last to the first."""
        return statements_backwards(self.text, self.prose, self.searched, self.end)


def marks_in(text: str) -> Marks:
    """A mark inside a fence or a JSON string counts only if there is none outside."""
    text = prose = plain(text).strip()
    searched, fences = blanked(text)
    if programs := [fence for fence in fences if fence.language not in _NO_PROGRAMS]:
        starts = [0, *(fence.end for fence in programs)]
        kept = (text[at : f.start] + BLANK * (f.end - f.start) for at, f in zip(starts, programs, strict=False))
        prose = "".join(kept) + text[starts[-1] :]
    marks = _boxes(text, prose, searched)
    return marks if marks.end or searched == prose or any(marks.statements()) else _boxes(text, prose, prose)


def _boxes(text: str, prose: str, searched: str) -> Marks:
    if not (run := last_run(text, searched)):
        return Marks(text, prose, searched, [], 0, None)
    lead = text[max(run[0].start - 200, 0) : run[0].start]
    if ("would be" in lead[-16:] or "think" in lead[-36:]) and _HYPOTHETICAL.search(lead):
        run = last_run(text[: run[0].start], searched[: run[0].start]) or run
    end = run[-1].end
    if not run[-1].content:
        return Marks(text, prose, searched, [], end, NoAnswer("the last box is empty or cut off"))
    if is_denied(text, run[0].start, end):
        return Marks(text, prose, searched, [], end, NoAnswer("the last box is questioned or denied"))
    return Marks(text, prose, searched, list(map(without_emoji, contents(with_alternatives(text, run)))), end, None)
