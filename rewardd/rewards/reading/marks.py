"""Finds what a reply marks as its final answer, without a look at any gold."""

from __future__ import annotations

import re
from typing import NamedTuple

from .blocks import NoAnswer
from .boxes import contents, is_denied, last_run
from .statements import Statement, last_statement

_NOT_SAID = re.compile(r"<(?:\|(?!\w+_of_box)\w{1,30}\|>|tool_call>.*?(?:</tool_call>|\Z))", re.DOTALL)


class Marks(NamedTuple):
    """The marked answers of a text. Which of them counts depends on what sort of answer is sought."""

    text: str  # without special tokens and tool calls
    boxed: list[str]  # the last box, after those that are joined to it
    statement: Statement | None  # the last stated answer, if no box comes after it
    problem: NoAnswer | None  # why the last box gives no answer, though there is one


def marks_in(text: str) -> Marks:
    text = (_NOT_SAID.sub(" ", text) if "<" in text else text).strip()
    if not (run := last_run(text)):
        return Marks(text, [], last_statement(text), None)
    statement = last_statement(text, run[-1].end)
    if not run[-1].content:
        return Marks(text, [], statement, NoAnswer("the last box is empty or cut off"))
    if is_denied(text, run[0].start, run[-1].end):
        return Marks(text, [], statement, NoAnswer("the last box is questioned or denied"))
    return Marks(text, contents(run), statement, None)
