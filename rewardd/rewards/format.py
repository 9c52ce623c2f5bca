"""format: 1.0 if the completion is laid out as asked. All of it is plain searching, in linear time."""

from typing import Literal, NamedTuple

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


class _Flaw(NamedTuple):
    """What is wrong with a layout. The reason is a fixed phrase, and the detail names the tags and a remedy."""

    reason: str
    detail: str = ""


def format_(reply: Reply, options: FormatOptions) -> Result:
    if style := options.style:
        text = reply.tags.think_open + reply.content if style == "mini-r1" else reply.raw
        if _STYLES[style](text, reply.tags):
            return _PASS
        flaw = _flaw(text.strip(), reply, None) or _Flaw(
            "it is not the style's layout", f"not the layout of style={style}, in which line breaks count"
        )
        return unpaid(flaw.reason, detail=flaw.detail)
    found = _flaw(layout_of(reply).strip(), reply, options)
    return unpaid(found.reason, detail=found.detail) if found else _PASS


def _flaw(text: str, reply: Reply, options: FormatOptions | None) -> _Flaw | None:
    """Without options, only the think block is looked at."""
    tags = reply.tags
    if not text.startswith(tags.think_open):
        return _opening_flaw(text, tags)
    thought, closed, rest = text[len(tags.think_open) :].partition(tags.think_close)
    if (flaw := _think_flaw(thought, bool(closed), rest, reply)) or not options:
        return flaw
    if options.layout == "boxed":
        return _box_flaw(rest)
    return _answer_flaw(thought, rest.lstrip(), tags, may_stop=options.stop is not None)


def _opening_flaw(text: str, tags: Tags) -> _Flaw:
    opening, closing, _, _ = tags
    if opening in text:
        return _Flaw("there is text before the think block", f"there is text before {opening}")
    if closing in text:
        remedy = "if the prompt opens the block, try format:prefilled=true"
        return _Flaw("the think block is never opened", f"{closing} has no {opening}: {remedy}")
    remedy = "if the prompt asks for other tags, set think_tags"
    return _Flaw("there is no think block", f"there is no {opening} block: {remedy}")


def _think_flaw(thought: str, closed: bool, rest: str, reply: Reply) -> _Flaw | None:
    opening, closing, _, _ = reply.tags
    if reply.prefilled and thought.lstrip().startswith(opening):
        detail = f"it opens {opening} itself, though that is taken as prefilled: try format:prefilled=false"
        return _Flaw("the think block is opened twice", detail)
    if _holds(thought, opening) or opening in rest or closing in rest:
        return _Flaw("a think tag comes more than once", f"{opening} or {closing} comes more than once")
    if not closed:
        return _Flaw("the think block is never closed", f"{opening} is never closed: the completion may be cut off")
    return None if thought and not thought.isspace() else _Flaw("the think block is empty")


def _answer_flaw(thought: str, rest: str, tags: Tags, *, may_stop: bool) -> _Flaw | None:
    _, _, opening, closing = tags
    if not rest.startswith(opening):
        if opening in rest:
            return _Flaw("there is text between the blocks", f"there is text between {tags.think_close} and {opening}")
        if last_run(rest):
            detail = f"a box stands in place of an {opening} block: try format:layout=boxed"
            return _Flaw("a box stands in place of the answer block", detail)
        detail = f"no {opening} block follows the think block: if the prompt asks for other tags, set answer_tags"
        return _Flaw("there is no answer block", detail)
    answer, closed, after = rest[len(opening) :].partition(closing)
    if opening in answer or _holds(thought, opening) or _holds(thought, closing):
        return _Flaw("an answer tag comes more than once", f"{opening} or {closing} comes more than once")
    if after:
        return _Flaw("there is text after the answer block", f"there is text after {closing}")
    if not closed and not may_stop:
        detail = f"{closing} is missing: if it is the stop string, try format:stop=answer"
        return _Flaw("the answer block is never closed", detail)
    return None if answer and not answer.isspace() else _Flaw("the answer block is empty")


def _holds(thought: str, tag: str) -> bool:
    """A thought is long, and a search for one character is many times quicker than one for a word."""
    return tag[0] in thought and tag in thought


def _box_flaw(rest: str) -> _Flaw | None:
    if not (run := last_run(rest)):
        return _Flaw("no box follows the think block")
    return None if run[-1].content else _Flaw("the last box is empty or cut off")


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
