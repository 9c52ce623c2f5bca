"""Reads stated answers: after "The answer is" or its like, on a line of their own, or in a JSON object."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from . import sentences, stances
from .json_answers import last_json_answer
from .markers import CORRECTS, Standing, markers_backwards, standing_of
from .wrapping import without_emoji

_SHORT_WORDS = 3

_CORRECTION = re.compile(
    rf"(?:[.!?,]\s|[\n(])\W{{0,9}}(?:(?:{CORRECTS}|I meant?)\b[\s,.:!*—]{{1,9}}){{1,4}}"
    r"(?:(?:I think |maybe )?(?:it|that)(?:['’]s| is| (?:should|must) be) |make (?:it|that) "
    r"|(?:(?<=[,:*] )|(?<=ly )|(?<=nt ))(?=(?-i:[^a-z])))",
    re.IGNORECASE,
)
_EXPLANATION = re.compile(r"\W*(?:explanation|reasoning|justification|solution|check|because|解析|解释|理由)\W", re.I)
_MARKED_UP = re.compile(
    r"(?:\*\*|[:：】\s])*(?:```[a-z]*\n(.+?)\n```"
    r"|(?:\*(?!\*)([^*\n]+)\*|_{1,2}([^_\n]+)_{1,2}|[\"“]([^\"”\n]+)[\"”]|['‘]([^'’\n]+)['’])(?![\w(*]))",
    re.DOTALL,
)
_AFTER_A_MARKER = re.compile(r"(?:(?!(?<=\n)\* )[*:：】}→⇒\s])+")
_BULLET = re.compile(r"[-–•*] +")
_BEFORE_AN_ITEM = re.compile(r"\A(?:[-–•*]|\d\.|and) +")
# An answer goes on over lines that have the shape of its first: bullets, options, named values, bare values or names.
_SHAPES = [
    re.compile(rf"(?:and )?(?:\*\*|\$\$? ?|\\[(\[] ?)?(?:{shape})[ *,]*")
    for shape in (
        r"[-–•*] .{1,100}",
        r"\(?[A-Ja-j](?:[.):](?:\*\*)? .*|\)?)",
        r"[a-zA-Z](?:_\S+|\(\w\))? ?(?:[=<>≤≥]|\\[lg]eq?\b) ?[^=]+",
        r"\d\. [^.=]+|(?=.*\w)(?:[-+\d$\\(]|[a-z](?=[-+^/]| [-+]))(?:\\[a-z]+\b|[a-z](?![a-z])|[^a-zA-Z=])*"
        r"(?:(?<=\d)(?: [a-z]{2,}){1,2})?",
        r"[a-z]+",
        r"[A-Z][\w'’-]*(?: [A-Z][\w'’-]*){0,2}",
    )
]
_DISPLAYED = re.compile(r"(?m)^ *(\\\[|\$\$) *\n(.{1,200})\n *(\\\]|\$\$)")
_MOST_LINES, _LONGEST_LINE = 12, 200
_TITLE = re.compile(r"[A-Z]\S+ \S")  # A title may be a question.
# It may also go on past a mark, to the end of its line.
_RUNS_ON = re.compile(r"[^\n.]*[^\W\d][!?] [^\n.]*\w(?=\n|\Z)")
_STRAY_BOLD = re.compile(r"^([^*]*[^\s*])\*\*(?![\w(-])")  # The opening ** was cut off with the marker.
_WORD = re.compile(r"(?<![\\\w])[^\W\d_]{2,}")
_CALCULATION = re.compile(r"\d *[-+*/×x] *\$?\d[^=\n]*=|\d[a-z]\b[^=\n]*= *-?\d+\W*\Z")
_ON_ANOTHER_OPTION = re.compile(r"([A-J])\. (?:Options? )?([A-J]) (?:is|and|does)\b")  # and not this option's own text
_LABELLED = re.compile(r"\W*(?:option |choice )?[A-J][.):]", re.IGNORECASE)


class Statement(NamedTuple):
    """One stated answer."""

    text: str  # empty if it was cut off
    # After "the answer is", the text names the answer. After "Answer:", it may be a sentence that holds it.
    names_it: bool
    start: int  # of its sentence
    end: int  # of its marker
    standing: Standing = Standing.ALONE


def statements_backwards(text: str, prose: str, searched: str, after: int) -> Iterator[Statement]:
    """The answers that are stated past a position. JSON is looked for in `prose`, and markers in `searched`."""
    if len(text) - after < 3:
        return
    in_json = last_json_answer(prose, after)
    for marker in markers_backwards(searched, in_json.end if in_json else after):
        if found := _on_a_line(text, marker) if marker["line"] else _in_a_sentence(text, marker):
            yield found
    if in_json:
        yield Statement(in_json.text, False, in_json.start, in_json.end)


def corrections_backwards(text: str, searched: str, after: int) -> Iterator[Statement]:
    """What follows "Correction:", "Actually, it is" and their like. Only after an answer can that be another one."""
    for found in reversed(list(_CORRECTION.finditer(searched, after, after + sentences.WINDOW))):
        claim, _ = _claim(text[found.end() : found.end() + sentences.WINDOW])
        claim = claim.removesuffix(")") if found[0].startswith("(") else claim
        if claim and "=" not in claim[4:] and not sentences.asks(claim):
            yield Statement(claim, True, found.start(), found.end())


def _on_a_line(text: str, marker: re.Match[str]) -> Statement | None:
    """Headings start with #### too, so only the last line may have words, and few."""
    line, _, rest = text[marker.end() :].partition("\n")
    if (rest.strip() and (not line.strip() or _word_count(line))) or _word_count(line) > _SHORT_WORDS:
        return None
    return Statement(without_emoji(line.strip()), True, *marker.span(), Standing.EMPHATIC)


def _in_a_sentence(text: str, marker: re.Match[str]) -> Statement | None:
    has_colon = marker["colon"] or text.startswith(":", marker.end())
    sentence, rest = _claim(text[marker.end() :], after_a_colon=bool(has_colon))
    if (verdict := _ON_ANOTHER_OPTION.match(sentence)) and verdict[1] != verdict[2] and stances.denies(sentence):
        sentence = verdict[1]
    if sentences.asks(sentence) and not (_TITLE.match(sentence) and (has_colon or not rest.strip())):
        return None
    if marker["colon"] == "=" and "=" in rest:  # a line of the working
        return None
    standing, start = standing_of(marker, sentence)
    may_be_a_heading = marker["colon"] or marker[0].endswith((":", "："))
    is_final = "final" in text[max(marker.start() - 8, 0) : marker.start()].lower()
    if may_be_a_heading and not is_final and _opens_working(sentence, rest, marker.start()):
        return None
    if rival := stances.RIVAL.search(sentence, 1, _LONGEST_LINE):
        sentence = f"{sentence[: rival.start()]} or {sentence[rival.end() :]}"
    if second_thought := stances.SECOND_THOUGHT.match(rest, 0, 100):
        if not (second_thought["offers"] or _CORRECTION.search(text, marker.end(), marker.end() + sentences.WINDOW)):
            return None  # It is taken back, and the reply goes on.
        sentence = f"{sentence} or {second_thought['offers']}" if second_thought["offers"] else ""
    names_it = not has_colon and not marker["foreign"] and marker[0].endswith(("is", "are", "be", "是", "为"))
    return Statement(sentence, names_it, start, marker.end(), standing)


def _claim(text: str, *, after_a_colon: bool = False) -> tuple[str, str]:
    """The first sentence or the first lines, without the punctuation and markup that follow a marker, and the rest."""
    if marked := _MARKED_UP.match(text, 0, sentences.WINDOW):  # a code block, italics or quotes
        text = ", ".join(marked[marked.lastindex or 0].splitlines()) + text[marked.end() :]
    start = _AFTER_A_MARKER.match(text)
    text, has_its_own_line = (text[start.end() :], "\n" in start[0]) if start else (text, False)
    if "\n" in text and (listed := _listed(text, past_blank_lines=has_its_own_line)):
        return listed
    if (after_a_colon or has_its_own_line) and (bullet := _BULLET.match(text)):
        text = text[bullet.end() :]
    title = _RUNS_ON.match(text[:_LONGEST_LINE]) if after_a_colon and _TITLE.match(text) else None
    sentence, rest = (title[0], text[title.end() :]) if title else sentences.opening(text)
    return _STRAY_BOLD.sub(r"\1", without_emoji(sentence).strip()).strip().rstrip(".!。"), rest


def _listed(text: str, *, past_blank_lines: bool) -> tuple[str, str] | None:
    """The lines of an answer that has several, joined by commas, and the rest."""
    text = _DISPLAYED.sub(r"\1\2\3", text[: sentences.WINDOW]) + text[sentences.WINDOW :]
    first, *others = text.split("\n", _MOST_LINES)
    if not (shape := next((shape for shape in _SHAPES if shape.fullmatch(first.strip()[:_LONGEST_LINE])), None)):
        return None
    lines, taken = [first], 0
    for count, line in enumerate(others, 1):
        if len(line) < _LONGEST_LINE and shape.fullmatch(line.strip()):
            lines.append(line)
            taken = count
        elif line.strip() or not past_blank_lines:
            break
    if not taken:
        return None
    items = (_BEFORE_AN_ITEM.sub("", line.replace("**", "").strip()).rstrip(".,") for line in lines)
    return ", ".join(items), "\n".join(["", *others[taken:]])


def _opens_working(sentence: str, rest: str, length_before: int) -> bool:
    """Whether "Answer:" is a heading: a sentence or a calculation follows it, and most of the work comes after that."""
    if sentence == "1" and "\n2. " in rest:
        return True
    if _EXPLANATION.match(rest, 0, 40):
        return False
    claim = stances.without_asides(sentence[: sentences.WINDOW])
    is_a_step = _CALCULATION.search(claim) or (_word_count(claim) >= _SHORT_WORDS and not _LABELLED.match(claim))
    if not (is_a_step and sentences.closing(rest).sentence):
        return False
    return len(rest) > length_before / 2 or not any(map(str.isdigit, claim))


def _word_count(text: str) -> int:
    return len(_WORD.findall(sentences.masked(text[: sentences.WINDOW])))
