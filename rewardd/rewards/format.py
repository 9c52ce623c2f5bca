"""format: 1.0 if the completion is laid out as asked. All of it is plain searching, in linear time."""

from __future__ import annotations

from typing import Literal

from trainer_client.contract.descriptions import Role
from trainer_client.contract.results import Result

from .answers.boxes import last_boxes
from .definition import Definition, paid, unpaid
from .options import PassFail
from .reply import Reply, Tags

_PASS = paid()


class FormatOptions(PassFail, frozen=True, kw_only=True):
    style: Literal["trl", "open-r1", "mini-r1"] | None = None
    layout: Literal["tags", "boxed"] = "tags"
    stop: Literal["answer"] | None = None

    def __post_init__(self) -> None:
        self.refuse_with_style("layout", "stop")


def format_(reply: Reply, options: FormatOptions) -> Result:
    style, layout, stop = options.style, options.layout, options.stop
    if style:
        text = reply.tags.think_open + reply.content if style == "mini-r1" else reply.raw
        if _STYLES[style](text, reply.tags):
            return _PASS
        hint = _think_problem(text.strip(), reply)
        return unpaid(hint or f"not the layout of style={style}, in which line breaks count")
    text = reply.text.strip()
    problem = _think_problem(text, reply)
    if not problem:
        rest = text.partition(reply.tags.think_close)[2].lstrip()
        problem = _box_problem(rest) if layout == "boxed" else _answer_problem(text, rest, reply.tags, stop is not None)
    return unpaid(problem) if problem else _PASS


def _think_problem(text: str, reply: Reply) -> str:
    opening, closing = reply.tags[:2]
    if not text.startswith(opening):
        if opening in text:
            return f"there is text before {opening}"
        if closing in text:
            return f"{closing} has no {opening}: if the prompt opens the block, try format:prefilled=true"
        return f"there is no {opening} block: if the prompt asks for other tags, set think_tags"
    thought, closed, rest = text[len(opening) :].partition(closing)
    if reply.prefilled and thought.lstrip().startswith(opening):
        return f"it opens {opening} itself, though that is taken as prefilled: try format:prefilled=false"
    if opening in thought or opening in rest or closing in rest:
        return f"{opening} or {closing} comes more than once"
    if not closed:
        return f"{opening} is never closed: the completion may be cut off"
    return "" if thought and not thought.isspace() else "the think block is empty"


def _answer_problem(text: str, rest: str, tags: Tags, may_stop: bool) -> str:
    opening, closing = tags[2:]
    if not rest.startswith(opening):
        if opening in rest:
            return f"there is text between {tags.think_close} and {opening}"
        if "\\boxed" in rest:
            return f"a box stands in place of an {opening} block: try format:layout=boxed"
        return f"no {opening} block follows the think block: if the prompt asks for other tags, set answer_tags"
    answer, closed, after = rest[len(opening) :].partition(closing)
    before = len(text) - len(rest)
    if opening in answer or text.find(opening, 0, before) >= 0 or text.find(closing, 0, before) >= 0:
        return f"{opening} or {closing} comes more than once"
    if after:
        return f"there is text after {closing}"
    if not closed and not may_stop:
        return f"{closing} is missing: if it is the stop string, try format:stop=answer"
    return "" if answer and not answer.isspace() else "the answer block is empty"


def _box_problem(rest: str) -> str:
    boxes = last_boxes(rest)
    if boxes is None:
        return "no box follows the think block"
    return "" if boxes else "the last box is empty or cut off"


def _trl(text: str, tags: Tags) -> bool:
    return text.startswith(tags.think_open) and text.count(tags.think_open) == 1 and tags.think_close in text


def _open_r1(text: str, tags: Tags) -> bool:
    if not text.startswith(start := f"{tags.think_open}\n"):
        return False
    _, middle, rest = text[len(start) :].partition(f"\n{tags.think_close}\n{tags.answer_open}\n")
    return bool(middle) and f"\n{tags.answer_close}\n" in rest + "\n"


def _mini_r1(text: str, tags: Tags) -> bool:
    thought, _, rest = text[len(tags.think_open) :].partition(tags.think_close)
    return (
        tags.think_open not in thought
        and rest.startswith(f"\n{tags.answer_open}")
        and rest.removesuffix("\n").endswith(tags.answer_close)
    )


_STYLES = {"trl": _trl, "open-r1": _open_r1, "mini-r1": _mini_r1}

FORMAT = Definition(
    name="format",
    role=Role.LAYOUT,
    function=format_,
    options=FormatOptions,
    rehearsal=[("<think>a</think><answer>b</answer>", {})],
)
