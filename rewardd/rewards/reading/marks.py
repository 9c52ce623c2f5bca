"""Finds what a reply marks as its final answer, without a look at any gold."""

from __future__ import annotations

import re
from typing import NamedTuple

from .blocks import NoAnswer
from .boxes import Box, contents, last_run
from .statements import Statement, last_statement

_NOT_SAID = re.compile(r"<(?:\|(?!\w+_of_box)\w{1,30}\|>|tool_call>.*?(?:</tool_call>|\Z))", re.DOTALL)
_DENIED_BEFORE = re.compile(r"(?:not(?<![a-mo-z]not)|n['’]t|never|不是)(?: be| equal(?: to)?)?(?:[\s$*]|\\[(\[])*\Z")
_DENIED_AFTER = re.compile(
    r"(?:[\s$*]|\\[)\]])*(?:(?:or not)?[?？]|(?:is|was) (?:wrong|incorrect|not (?:correct|right|the answer)))"
)


class Marks(NamedTuple):
    """The marked answers of a text. Which of them counts depends on what sort of answer is sought."""

    text: str  # without special tokens and tool calls
    boxed: list[str]  # the last box, after those that are joined to it
    statement: Statement | None  # the last stated answer, if no box comes after it
    problem: NoAnswer | None  # why the last box gives no answer, though there is one


def marks_in(text: str) -> Marks:
    text = _NOT_SAID.sub(" ", text).strip()
    if not (run := last_run(text)):
        return Marks(text, [], last_statement(text), None)
    statement = last_statement(text, run[-1].end)
    if not run[-1].content:
        return Marks(text, [], statement, NoAnswer("the last box is empty or cut off"))
    if _is_denied(text, run):
        return Marks(text, [], statement, NoAnswer("the last box is questioned or denied"))
    return Marks(text, contents(run), statement, None)


def _is_denied(text: str, run: list[Box]) -> bool:
    start, end = run[0].start, run[-1].end
    return bool(_DENIED_BEFORE.search(text, max(start - 24, 0), start) or _DENIED_AFTER.match(text, end, end + 40))
