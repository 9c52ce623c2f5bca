"""format: 1.0 if the completion is laid out as asked. All of it is plain searching, in linear time."""

from typing import Literal

from trainer_client.contract.descriptions import Role
from trainer_client.contract.results import Result

from .definition import Definition, paid, unpaid
from .options import PassFail
from .reading import layout_of
from .reading.boxes import last_run
from .reply import Reply, Tags

_PASS = paid()


class FormatOptions(PassFail, frozen=True, kw_only=True):
    """The layout that is asked for."""

    style: Literal["trl", "open-r1", "mini-r1"] | None = None
    layout: Literal["tags", "boxed"] = "tags"
    stop: Literal["answer"] | None = None

    def __post_init__(self) -> None:
        self.refuse_with_style("layout", "stop")


def format_(reply: Reply, options: FormatOptions) -> Result:
    """A flaw's reason is a fixed phrase, and its detail names the tags and a remedy."""
    tags = reply.tags
    if style := options.style:
        text = tags.think_open + reply.content if style == "mini-r1" else reply.raw
        if _STYLES[style](text, tags):
            return _PASS
    else:
        text = layout_of(reply)
    text = text.strip()
    if not text.startswith(tags.think_open):
        return _opening_flaw(text, tags)
    thought, closed, rest = text[len(tags.think_open) :].partition(tags.think_close)
    if flaw := _think_flaw(thought, bool(closed), rest, reply):
        return flaw
    if style:
        detail = f"not the layout of style={style}, in which line breaks count"
        return unpaid("it is not the style's layout", detail=detail)
    if options.layout == "tags":
        return _answer_flaw(thought, rest.lstrip(), tags, may_stop=options.stop is not None) or _PASS
    if not (run := last_run(rest)):
        return unpaid("no box follows the think block")
    return _PASS if run[-1].content else unpaid("the last box is empty or cut off")


def _opening_flaw(text: str, tags: Tags) -> Result:
    opening, closing, _, _ = tags
    if opening in text:
        return unpaid("there is text before the think block", detail=f"there is text before {opening}")
    if closing in text:
        detail = f"{closing} has no {opening}: if the prompt opens the block, try format:prefilled=true"
        return unpaid("the think block is never opened", detail=detail)
    detail = f"there is no {opening} block: if the prompt asks for other tags, set think_tags"
    return unpaid("there is no think block", detail=detail)


def _think_flaw(thought: str, closed: bool, rest: str, reply: Reply) -> Result | None:
    opening, closing, _, _ = reply.tags
    if reply.prefilled and thought.lstrip().startswith(opening):
        detail = f"it opens {opening} itself, though that is taken as prefilled: try format:prefilled=false"
        return unpaid("the think block is opened twice", detail=detail)
    if _holds(thought, opening) or opening in rest or closing in rest:
        return unpaid("a think tag comes more than once", detail=f"{opening} or {closing} comes more than once")
    if not closed:
        detail = f"{opening} is never closed: the completion may be cut off"
        return unpaid("the think block is never closed", detail=detail)
    return None if thought and not thought.isspace() else unpaid("the think block is empty")


def _answer_flaw(thought: str, rest: str, tags: Tags, *, may_stop: bool) -> Result | None:
    _, _, opening, closing = tags
    if not rest.startswith(opening):
        if opening in rest:
            detail = f"there is text between {tags.think_close} and {opening}"
            return unpaid("there is text between the blocks", detail=detail)
        if last_run(rest):
            detail = f"a box stands in place of an {opening} block: try format:layout=boxed"
            return unpaid("a box stands in place of the answer block", detail=detail)
        detail = f"no {opening} block follows the think block: if the prompt asks for other tags, set answer_tags"
        return unpaid("there is no answer block", detail=detail)
    answer, closed, after = rest[len(opening) :].partition(closing)
    if opening in answer or _holds(thought, opening) or _holds(thought, closing):
        return unpaid("an answer tag comes more than once", detail=f"{opening} or {closing} comes more than once")
    if after:
        return unpaid("there is text after the answer block", detail=f"there is text after {closing}")
    if not closed and not may_stop:
        detail = f"{closing} is missing: if it is the stop string, try format:stop=answer"
        return unpaid("the answer block is never closed", detail=detail)
    return None if answer and not answer.isspace() else unpaid("the answer block is empty")


def _holds(thought: str, tag: str) -> bool:
    """A thought is long, and a search for one character is many times quicker than one for a word."""
    return tag[0] in thought and tag in thought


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
