"""Finds the last stated answer: after "The answer is" or its like, on a line of its own, or in a JSON object."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from . import sentences, stances
from .json_answers import last_json_answer

_MOST_TRIED = 12
_SHORT_WORDS = 3

# The words that can be a marker are looked for as literals, from the end, and only then is their context matched.
_MARKER_WORDS = ("nswer", "NSWER", "option", "choice", "答案", "故选", "####", "\nA:")
_MARKER = re.compile(
    r"(?:nswer|option|choice)s?[* ]{0,4}(?:(?P<colon>[:：=])"
    r"|(?:to (?:[\w']+ ){1,6}?)?(?:is|are|(?:would|should|must|will) be)\b"
    r"(?! (?:\w+ly |indeed |also )?"
    r"(?:correct|right|consistent|valid|reasonable|the same|asked|supposed|expected|worth)\b))"
    r"|nswer(?<=final answer)(?=[* ]{0,4}(?:\n|\Z|[-\d$\\→⇒]))|nswer(?= (?:- )?(?-i:\(?[A-J]\)?)[.*]*[ \t]*(?:\n|\Z))"
    r"|故选|答案(?:】|[*\s]{0,3}[是为:：])|(?P<line>####(?<![^\n]####)(?!#)|\nA:(?![^\n]{0,200}\n+B:))",
    re.IGNORECASE,
)
# What may come before the noun. In "a wrong answer = -2" or "each answer is worth 5" it is no marker.
_OWN = r"(?:final|correct|right|best|exact|numerical|simplified|short|only|true|actual|required|desired|likely|most)"
_LEAD = re.compile(
    rf"(?:(?:[^\w\s]|\n|\A|\d|\b(?:the|my|our|means|so|thus|hence|therefore|and|then|final))[\s_]*(?:{_OWN}[ _])*a"
    r"|\b(?:correct|right|best) )\Z",
    re.IGNORECASE,
)
_SUPPOSED = re.compile(
    r"(?:\b(?:if|whether|suppose|assume|unless|not|cannot|never|doubt|mistake to|wrong to)\b|n['’]t )[^,.:;\n]*\Z", re.I
)
# The sentence after a stated answer may offer another, or take it back.
_SECOND_THOUGHT = re.compile(
    r"[\s.]*(?:(?P<offers>(?:or|maybe|perhaps|possibly)\b[^.\n]{0,20}?(?:\d|\b(?-i:[A-J])\b)|(?-i:[A-J])[.)]?(?=\n|\Z))"
    r"|no[,.!]* wait|wait[,.!]* no\b|"
    r"(?:\w+, )?(?:that|this)(?:['’]s| is| was) (?:wrong|incorrect|not (?:right|correct)))",
    re.IGNORECASE,
)
_EXPLANATION = re.compile(r"\W*(?:explanation|reasoning|justification|solution|check|because|解析|解释|理由)\W", re.I)
_MARKED_UP = re.compile(
    r"(?:\*\*|[:：】\s])*(?:```[a-z]*\n(.+?)\n```"
    r"|(?:\*(?!\*)([^*\n]+)\*|_{1,2}([^_\n]+)_{1,2}|[\"“]([^\"”\n]+)[\"”]|['‘]([^'’\n]+)['’])(?![\w(*]))",
    re.DOTALL,
)
_BULLETS = re.compile(r"(?:[-•] [^\n]{1,100}(?:\n+|\Z)){2,}")
_STRAY_BOLD = re.compile(r"^([^*]*[^\s*])\*\*(?![\w(-])")  # The opening ** was cut off with the marker.
_WORD = re.compile(r"(?<![\\\w])[^\W\d_]{2,}")
_CALCULATION = re.compile(r"\d *[-+*/×x] *\$?\d[^=\n]*=|\d[a-z]\b[^=\n]*= *-?\d+\W*\Z")
_ON_ANOTHER_OPTION = re.compile(r"([A-J])\. (?:Options? )?([A-J]) (?:is|and|does)\b")  # and not this option's own text
_LABELLED = re.compile(r"\W*(?:option |choice )?[A-J][.):]", re.IGNORECASE)


class Statement(NamedTuple):
    text: str  # empty if it was cut off
    # After "the answer is", the text names the answer. After "Answer:", it may be a sentence that holds it.
    names_it: bool
    start: int  # of its marker


def last_statement(text: str, after: int = 0) -> Statement | None:
    """The last answer that is stated past the given position, if there is one."""
    in_json = None
    if found_in_json := last_json_answer(text, after):
        in_json, after = Statement(found_in_json.text, names_it=False, start=found_in_json.start), found_in_json.end
    for position in itertools.islice(_marker_words_backwards(text, after), _MOST_TRIED):
        if not (marker := _MARKER.match(text, position)):
            continue
        found = _on_a_line(text, marker) if marker["line"] else _in_a_sentence(text, marker)
        if found:
            return found
    return in_json


def _marker_words_backwards(text: str, after: int) -> Iterator[int]:
    positions = {word: position for word in _MARKER_WORDS if (position := text.rfind(word, after)) >= 0}
    while positions and positions[word := max(positions, key=positions.__getitem__)] >= 0:
        yield positions[word]
        positions[word] = text.rfind(word, after, positions[word])


def _on_a_line(text: str, marker: re.Match[str]) -> Statement | None:
    """Headings start with #### too, so only the last line may have words, and few."""
    line, _, rest = text[marker.end() :].partition("\n")
    if rest.strip() and (not line.strip() or _word_count(line)):
        return None
    return Statement(line.strip(), names_it=True, start=marker.start()) if _word_count(line) <= _SHORT_WORDS else None


def _in_a_sentence(text: str, marker: re.Match[str]) -> Statement | None:
    lead = text[max(marker.start() - 60, 0) : marker.start()]
    if marker[0].isascii() and (not _LEAD.search(lead) or _SUPPOSED.search(lead)):
        return None
    sentence, rest = _first_sentence(text[marker.end() :])
    if (verdict := _ON_ANOTHER_OPTION.match(sentence)) and verdict[1] != verdict[2] and stances.denies(sentence):
        sentence = verdict[1]
    if sentences.asks(sentence) or (marker["colon"] == "=" and "=" in rest):  # a line of the working
        return None
    may_be_a_heading = marker["colon"] or marker[0].endswith("：")
    if may_be_a_heading and "final" not in lead[-8:].lower() and _opens_working(sentence, rest, marker.start()):
        return None
    if second_thought := _SECOND_THOUGHT.match(rest, 0, 100):
        if not second_thought["offers"]:
            return None
        sentence += f" or {second_thought['offers']}"
    has_colon = marker["colon"] or not marker[0].endswith(("is", "are", "be", "是", "为"))
    return Statement(sentence, not (has_colon or text.startswith(":", marker.end())), marker.start())


def _first_sentence(text: str) -> tuple[str, str]:
    """The first sentence without the punctuation and markup that follow a marker, and the rest."""
    if marked := _MARKED_UP.match(text, 0, sentences.WINDOW):  # a code block, italics or quotes
        text = ", ".join(marked[marked.lastindex or 0].splitlines()) + text[marked.end() :]
    text = text.lstrip("*:：】}→⇒ \t\r\n")
    if bullets := _BULLETS.match(text, 0, sentences.WINDOW):
        return ", ".join(line[2:] for line in bullets[0].splitlines() if line), text[bullets.end() :]
    sentence, rest = sentences.opening(text)
    return _STRAY_BOLD.sub(r"\1", sentence).strip().rstrip(".!。"), rest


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
