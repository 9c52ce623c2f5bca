"""Finds the last boxes of a text, in linear time. A box is `\\boxed{}`, `\\fbox{}`, or GLM's pair of tokens."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from . import sentences
from .stances import RESTATES, SECOND_THOUGHT

GLM_OPEN, _GLM_CLOSE = "<|begin_of_box|>", "<|end_of_box|>"
_OPENING = re.compile(r"\\(?:boxed|fbox)(?![a-zA-Z])\s*|<\|begin_of_box\|>")
_BEFORE_BOX = ("\\", "\\f", "<|begin_of_")  # what each opening has before the letters "box"
_BRACE = re.compile(r"\\[\\{}]|[{}]")
_UNBRACED = re.compile(r"[^\s$]{0,100}")  # MATH has `\boxed 5`
_WRAPPING = re.compile(r"\\(?:text\w*|mathrm|q?quad|displaystyle)|\\[\[\](),;! ]|[${}*~\s]")
_JOINER = re.compile(r"(?:[,;/，、或和(]|and|or)+(?:maybe|perhaps|possibly)?(?:([a-z])(?:_?\w)?=)?", re.IGNORECASE)
_ALTERNATIVE = re.compile(r"[\s$]*(?:\\\) )?[a-z]*,? ?or(?: else| even| alternatively)?(?:[\s$]|\\\()*")
_DENIED_BEFORE = re.compile(
    r"(?:(?:not(?<![a-mo-z]not)|n['’]t|never|不是)(?: be| equal(?: to)?)?|impossible (?:\w+ ){0,4}to (?:be|equal|get)"
    r"|cancel\{)(?:[\s$*]|\\[(\[])*\Z"
)
_DENIED_AFTER = re.compile(
    r"(?:[\s$*]|\\[)\]])*(?:(?<!\n)(?:[a-z]+ ){0,2}[a-z]*[?？]"
    r"|(?:is|was) (?:wrong|incorrect|not (?:correct|right|the answer)))"
)
_NAME = re.compile(r"(?<![\w\\^+*/-])(?<![-+*/] )([a-zA-Z](?:_\{?\w+\}?|\(\w\))?) *= *\Z")
_GROUP = r"\{(?:[^{}]|\{[^{}]*\})*\}"
_ARGUMENT = rf"(?:{_GROUP}|\d)"
_OPERAND = rf"(?:\d+(?:\.\d+)?|\\pi|\\(?:sqrt|boxed){_ARGUMENT}|\{{\d+\}}|\([^()]*\)|\b[A-Ja-cnx-z]\b)"
_SPACED = r"(?:(?<=[=$(\[])|(?<=[=(\[] )|(?<=\$\$ )|(?<=\\\[\n))- "  # Outside a formula that is a bullet or a dash.
_AFTER_SIGN = r"(?:\\?\$|(?:\\left|\\)?\(|\{|\*\*|\\[,;! ] ?)"
_SIGN = rf"(?:(?<![a-zA-Z]{{2}})(?<!-)(?:[-−–－±∓]|\\(?:pm|mp) ?){_AFTER_SIGN}?|{_SPACED})"
# What touches a box on its left and on its right, where the box is a part of a fraction or has a sign.
_TOUCHING = [
    (re.compile(rf"{_SIGN}?{before}\Z"), re.compile(after))
    for before, after in (
        (r"\\[cdt]?frac\{ ?-?", rf" ?\}}{_ARGUMENT}"),
        (rf"\\[cdt]?frac{_ARGUMENT}\{{ ?-?", r" ?\}"),
        (rf"{_OPERAND}\$? ?/ ?\$?", ""),
        ("", rf"(?:\$| ?\\\))? ?/ ?\$?-?{_OPERAND}"),
        (rf"{_SIGN}", ""),
    )
]
_AROUND = re.compile(r"\\boxed\{([^{}]*)\}|\\?\$|\\[()]|(?<=[-−–])(?:[({]|\\left\(|\*\*)\Z")
_MAY_TOUCH = re.compile(r"[-−–－±∓/{]|pm|mp")
_GAP = r"(?:[ $*,]|\\[()\[\],;! ]|\\q?quad|\n(?=\\\]))*"
_OFFERS = "(?:and/)?or|OR|oder|ou|o(?= )|или|maybe|perhaps|possibly"
_OR = rf"{_GAP}(?P<bracket>\()?(?:\\text\{{ ?or ?\}}|\n?\b(?:{_OFFERS})\b\n?|或){_GAP}"
# A noun may stand between if both values count it. What follows "or" may also be just the same value, rounded.
_OR_AFTER = re.compile(rf"(?:{_GAP}(?P<noun>[a-z]+)(?=,? or .{{1,20}} (?P=noun)\b))?{_OR}(?![\s$*,]|{RESTATES})")
_OR_BEFORE = re.compile(
    rf"(?<![^\s$=(*])(?:(?P<name>[a-z]) ?= ?)?"
    rf"(?P<other>[-+]?\d(?:[\d.,/]*\d)?|\\[dt]?frac{_GROUP}{_GROUP}"
    r"|(?:(?<=\$)[^$=\s][^$=]*(?=\$)|(?<=\\\()[^$=]+?(?=\\\))|[^\s$=*,]+)(?=(?:[ *$]|\\\))+or))"
    rf"{_OR}(?:(?:{_OFFERS}) )?\$?(?:(?P=name) ?= ?)?\Z"
)
# "1.5 hours or [90]" is one answer. A rival is of the box's own sort: a choice, a number or a word.
_SORT = re.compile(r"(\(?[A-J]\)?)|((?:[-+\d.,/%°]|\\[dt]?frac|\^\\circ)+)|([a-zA-Z]{2,})")
_CLOSERS = re.compile(r"\A(?:[$* ]|\n?(?:\\[)\]]|\$\$))*")
_LONGEST_JOINER = 60
_LONGEST_OUTER_BOX = 5000
_MOST_BOXES = 200


class Box(NamedTuple):
    """One box, with any sign or fraction that touches it."""

    content: str  # empty if the box is empty or cut off
    start: int
    end: int


def _boxes_backwards(text: str, searched: str) -> Iterator[Box]:
    """The outermost boxes, from the last to the first. Their openings are looked for in `searched`."""
    held: Box | None = None
    for opening in itertools.islice(_openings_backwards(searched), _MOST_BOXES):
        box = _box(text, opening, held.start if held else len(text))
        if box is None and held:
            # This one holds the box found before it, or else it was abandoned.
            if outer := _box(text, opening, min(len(text), opening.end() + _LONGEST_OUTER_BOX)):
                held = outer
            continue
        if held:
            yield _widened(text, held)
        held = box or Box("", opening.start(), len(text))
    if held:
        yield _widened(text, held)


def last_run(text: str, searched: str | None = None, *, across_names: bool = False) -> list[Box]:
    """The last box, after those that only a comma, "and" or "or" joins to it. Together they are one answer.

    `x = [1], x = [2]` is a run. `a = [1], b = [2]` may be two steps, and is one only with `across_names`.
    """
    run: list[Box] = []
    for box in _boxes_backwards(text, searched or text):
        if run and box.end > run[-1].start:  # it holds the boxes found so far
            run.clear()
        if run and not (box.content and run[-1].content and _joined(text, box, run[-1], across_names)):
            break
        run.append(box)
    return run[::-1]


def contents(boxes: list[Box]) -> list[str]:
    """What the boxes hold, without repeats."""
    return list(dict.fromkeys(box.content for box in boxes))


def is_denied(text: str, start: int, end: int) -> bool:
    """Whether the words next to the boxes there deny or question them."""
    if _DENIED_AFTER.match(text, end, end + 40) or _DENIED_BEFORE.search(text, max(start - 48, 0), start):
        return True
    return (thought := _second_thought(text, end)) is not None and not thought["offers"]


def with_alternatives(text: str, run: list[Box]) -> list[Box]:
    """The run, with what an "or" on either side of it offers as a part of its first or last box."""
    start, end = run[0].start, run[-1].end
    if "or" in text[max(start - 24, 0) : start] and (before := _OR_BEFORE.search(text, max(start - 60, 0), start)):
        sorts = (_SORT.fullmatch(_WRAPPING.sub("", each)) for each in (before["other"], run[0].content))
        if before["name"] or len({sort and sort.lastindex for sort in sorts}) == 1:
            run = [run[0]._replace(content=f"{before['other']} or {run[0].content}"), *run[1:]]
    if after := _OR_AFTER.match(text, end, end + 60):
        other = sentences.opening(text[after.end() : after.end() + 200])[0].strip(" .$*\n")
        other = other.removesuffix(")") if after["bracket"] else other
    else:
        other = thought["offers"] if (thought := _second_thought(text, end)) else ""
    return [*run[:-1], run[-1]._replace(content=f"{run[-1].content} or {other}")] if other else run


def separate_parts(text: str, searched: str, count: int) -> list[str]:
    """The parts of an answer that has `count` of them, each in its own box and with the name before it. Or none."""
    every = [box for box in _boxes_backwards(text, searched) if box.content and not is_denied(text, *box[1:])][::-1]
    for boxes in (every, last_run(text, searched, across_names=True)):
        names = [_NAME.search(text, max(box.start - 20, 0), box.start) for box in boxes]
        is_named = all(names)
        named = [
            f"{name[1]} = {box.content}" if name and is_named else box.content
            for name, box in zip(names, boxes, strict=True)
        ]
        for parts in (named, list(dict.fromkeys(named))):  # a summary may repeat them
            if len(parts) == count:
                return parts
    return []


def _second_thought(text: str, end: int) -> re.Match[str] | None:
    rest = _CLOSERS.sub("", text[end : end + 100])
    return SECOND_THOUGHT.match(rest) if rest.startswith((".", "\n", ",", "(")) else None


def _widened(text: str, box: Box) -> Box:
    may_touch = _MAY_TOUCH.search(text, max(box.start - 7, 0), box.start) or "/" in text[box.end : box.end + 5]
    if not (box.content and may_touch):
        return box
    for left, right in _TOUCHING:
        if (after := right.match(text, box.end)) and (before := left.search(text, max(box.start - 60, 0), box.start)):
            inner = f"({box.content})" if re.search(r"[-+/ ]", box.content) else box.content
            around = [_AROUND.sub(r"\1", side[0]) for side in (before, after)]
            return Box(inner.join(around), before.start(), after.end())
    return box


def _openings_backwards(text: str) -> Iterator[re.Match[str]]:
    end = len(text)
    while (end := text.rfind("box", 0, end)) >= 0:
        for before in _BEFORE_BOX:
            if text.endswith(before, 0, end) and (opening := _OPENING.match(text, end - len(before))):
                yield opening


def _box(text: str, opening: re.Match[str], limit: int) -> Box | None:
    """None if the box does not close before the limit."""
    start = opening.end()
    if opening[0] == GLM_OPEN:
        end = text.find(_GLM_CLOSE, start, limit)
        return Box(text[start:end].strip(), opening.start(), end + len(_GLM_CLOSE)) if end >= 0 else None
    if not text.startswith("{", start):
        unbraced = _UNBRACED.match(text, start, limit)
        return Box(unbraced[0].rstrip(".,"), opening.start(), unbraced.end()) if unbraced else None
    end = text.find("}", start, limit)
    if end > 0 and text.count("{", start, end) == 1 and text[end - 1] != "\\":  # most boxes hold no braces
        return Box(text[start + 1 : end].strip(), opening.start(), end + 1)
    depth = 0
    for brace in _BRACE.finditer(text, start, limit):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if not depth:
            return Box(text[start + 1 : brace.start()].strip(), opening.start(), brace.end())
    return None


def _joined(text: str, first: Box, second: Box, across_names: bool) -> bool:
    if second.start - first.end > _LONGEST_JOINER:
        return False
    between = _WRAPPING.sub("", text[first.end : second.start])
    if not text[first.end : second.start].strip(" $") or _ALTERNATIVE.fullmatch(text, first.end, second.start):
        return True
    if not (joiner := _JOINER.fullmatch(between)):
        return False
    if not joiner[1] or across_names or "or" in between:
        return True
    before = _WRAPPING.sub("", text[max(first.start - 20, 0) : first.start])
    return re.search(rf"{joiner[1]}(?:_?\w)?=$", before) is not None
