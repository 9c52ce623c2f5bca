"""Reads an answer out of prose. Only a window of the text is looked at, so the cost is bounded."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from . import units
from .reading import Kind, is_bare
from .tokens import FUNCTIONS, NUMBER_WORDS, is_word

_WINDOW = 2500
_MATH = "\x01"  # stands for each character of a LaTeX span, so that its dots and words are not taken for prose
_SPAN = re.compile(
    r"\$\$.+?\$\$|\\\[.+?\\\]|\\\(.+?\\\)|\\(?:text\w*|mathrm)\{[^{}]*\}"
    r"|(?<!\\)\$(?:[^\s$](?:(?:\\\$|[^$\n])*?[^\s$\\])?| (?!\d+ [a-z]{2})[^$\n]+? )\$(?!\d)",  # and not two prices
    re.DOTALL,
)
_BREAK = re.compile(r"[.!?][*\"”]*(?=\s)|。|\n")
_RUNS_ON = re.compile(r"(?:[:：=,]|\b(?:is|are|be|equals|and|or))[*\s]*\Z")
_SIGN_OFF = re.compile(
    r"\W*(?:let me know|feel free|(?:i )?hope|please let|if you have any)|[\W_]*\Z"
    r"|I(?: think| believe| am|['’]m) (?:that['’]s|that is|this is|confident)[a-z'’ ]*[.!]?\s*\Z",
    re.IGNORECASE,
)
_ASIDE = re.compile(r"\s\((?=[^()]*(?:[a-z]{2,} | = ))[^()]*\)|<<[^<>]*>>|</?[a-z_]{3,}>")
_BOLD = re.compile(r"(?<![\w)*])\*\*(?=\S)(.+?)\*\*(?![\w(])", re.DOTALL)
_STRAY_BOLD = re.compile(r"^([^*]*[^\s*])\*\*(?![\w(-])")  # its opening mark went with the marker
_MARKED_UP = re.compile(
    r"(?:\*\*|[:：】\s])*(?:```[a-z]*\n(.+?)\n```"
    r"|(?:\*(?!\*)([^*\n]+)\*|_{1,2}([^_\n]+)_{1,2}|[\"“]([^\"”\n]+)[\"”])(?![\w(*]))",
    re.DOTALL,
)
_BULLETS = re.compile(r"(?:[-•] [^\n]{1,100}(?:\n+|\Z)){2,}")
_PROSE = re.compile(
    r"(?<![\\a-zA-Z])[a-zA-Z]+(?:['’][a-z]+)?|[\u3000-\u303f\u4e00-\u9fff，：；]+|:(?!\d)|[?\"“”—⇒→]|\.{3}$"
)
_QUANTITY = re.compile(rf"[\d{_MATH}π√∞½⅓⅔¼¾]|\\[a-z]|\bpi\b")
_ALTERNATIVE = re.compile(
    r"(?:\s*[a-z]+){0,2}[\s,]*\b(?:or|maybe|perhaps|possibly)\b(?:[\s,]*[a-z]+){0,4}[\s,]*"
    r"|[\s,]*(?:and|as well as)\s*|\s*[和或、]\s*"
)
_DENIAL = re.compile(r"(?:\bnot|n['’]t|\bnever|\bthan|\bat least|\bat most)(?: be| equal(?: to)?)?\s*\Z", re.IGNORECASE)
_CIRCUMSTANCE = re.compile(
    r"\b(?:in|for|after|per|on|at|over|from|during|within|every|each|than|the|an?|to [a-z]+)(?: all)?\s*\Z",
    re.IGNORECASE,
)
_OUTCOME = re.compile(
    r"\b(?:is|are|was|be|equals?|gives?|gets?|leaves?|leaving|makes?|making|yields?|totals?|total of)(?: us)?\s*\Z"
)
_RETRACTION = re.compile(r"\s*(?:is|was)(?:n['’]t| not the answer| not correct| not right| wrong| incorrect)\b")
_DIGITS = re.compile(r"\d+(?:,\d{3})*(?:\.\d*[1-9])?")
_NAME = re.compile(
    r"\b(?!(?:Therefore|Thus|So|Hence|The|An?|In|It|This|That|We|I|Then|Finally|After|From|[A-Z][a-z]+ing)\b)"
    r"[A-Z][a-z]+(?: [A-Z][a-z]+)*(?:(?:,|,? and|,? or) [A-Z][a-z]+)*"
)
_COPULA = re.compile(r"\b(?:is|are|was|were|be|equals?)\b:?|=|[是为]")
_EQUALS = re.compile(r"(?<![<>!])=(?![^{]*\})")
_CHOICE = re.compile(r"\(?\b(?:[B-H]|A(?! [a-z]{3,}\b(?<! and))(?! [a-z]{2}\b(?<! is)(?<! or)))\b\)?(?!['’])")
_LIST_WORD = re.compile(r",\s+|\s+and\s+")


class _Run(NamedTuple):
    start: int
    end: int


def opening(text: str) -> str:
    """The first sentence, after the punctuation that follows a marker."""
    if marked := _MARKED_UP.match(text, 0, _WINDOW):  # a code block, italics or quotes
        text = ", ".join(marked[marked.lastindex or 0].splitlines()) + text[marked.end() :]
    text = text.lstrip("*:：】} \t\r\n")
    window = text[:_WINDOW]
    if bullets := _BULLETS.match(window):
        return ", ".join(line[2:] for line in bullets[0].splitlines() if line)
    end = next(_breaks(window), len(window))
    if end == _WINDOW:
        return text.partition("\n")[0].strip()
    return _STRAY_BOLD.sub(r"\1", window[:end]).strip().rstrip(".!。")


def closing(text: str) -> tuple[str, str]:
    """The last sentence that is not a courtesy, and some of what comes before it."""
    window = text[-_WINDOW:]
    edges = [0, *_breaks(window), len(window)]
    for start, end in zip(edges[-2::-1], edges[::-1], strict=False):
        if not _SIGN_OFF.match(window[start:end]):
            return "" if not start and len(text) > _WINDOW else window[start:end].strip(), window[:start]
    return "", ""


def with_rivals(sentence: str, before: str) -> str:
    """A bare answer under another bare answer is a list, one to a line, and not the last step of some working."""
    lines = [line.lstrip("-• ") for line in (before.rstrip().rpartition("\n")[2], sentence)]
    listed = before.endswith("\n") and all("=" not in line and is_bare(line, Kind.NUMBER) for line in lines)
    return ", ".join(lines) if listed else sentence


def is_whole(sentence: str, kind: Kind) -> bool:
    """Whether a closing sentence was finished: it has its full stop, or it ends with the quantity that it announces."""
    masked = _mask(sentence).rstrip("* ")
    if not masked or re.search(r"\\[\[(]", masked):
        return False
    if masked[-1] in f".!。{_MATH}" or sentence.endswith("**") or is_bare(sentence, kind):
        return not masked.endswith("...")
    copulas = list(_COPULA.finditer(masked))
    return bool(copulas) and is_bare(sentence[copulas[-1].end() :], kind)


def answer_in(sentence: str, kind: Kind, before: str, *, stated: bool) -> str:
    """The bold quantity, else the one computed last after an =, else the last. Empty if there is none.

    The = is in the sentence, or is the last one `before` it: "4 × 7 = 28. She picks 28 pairs from 8 friends."
    """
    if len(sentence) > _WINDOW:
        return sentence
    sentence = re.sub(r"(?<=\d )([ap])\.m\.", r"\1m", sentence, flags=re.IGNORECASE)
    for aside in reversed(list(_ASIDE.finditer(_mask(sentence)))):
        sentence = sentence[: aside.start()] + sentence[aside.end() :]
    bold = [match.span(1) for match in _BOLD.finditer(sentence) if not match[1].endswith(":")]
    sentence = _BOLD.sub(r"  \1  ", sentence)  # of the same length, so that the positions hold
    if kind is Kind.WORDS:
        return _words_in(sentence, bold)
    masked = _mask(sentence)
    runs = (
        [_Run(*match.span()) for match in _CHOICE.finditer(sentence)]
        if kind is Kind.CHOICE
        else _runs(sentence, masked, kind)
    )
    if not (runs := _join_alternatives(runs, masked, kind)):
        return _number_word(sentence)
    leads = stated and re.fullmatch(
        r"(?:\W|approximately|about|exactly|simply|therefore|indeed)*", masked[: runs[0].start]
    )
    chosen = runs[:1] if leads else runs
    chosen = [run for run in chosen if any(start < run.end and run.start < end for start, end in bold)] or chosen
    chosen = [run for run in chosen if _EQUALS.search(sentence, *run)] or _computed(chosen, sentence, before) or chosen
    if stated:  # it says outright that it holds the answer, so "in 3 hours" is only a circumstance
        chosen = [
            run for run in chosen if not _CIRCUMSTANCE.search(masked, max(run.start - 30, 0), run.start)
        ] or chosen
    run = chosen[-1]
    if denial := _DENIAL.search(masked, max(run.start - 30, 0), run.start):
        return sentence[denial.start() : run.end]
    if _RETRACTION.match(masked, run.end):
        return sentence[run.start :]
    text = sentence[run.start : run.end]
    return (
        text if kind is Kind.CHOICE else _result(text + units.following(sentence[run.end :]), kind, masked[run.end :])
    )


def _computed(runs: list[_Run], sentence: str, before: str) -> list[_Run]:
    """The runs that repeat the last result, unless the sentence goes on to a result of its own."""
    _, equals, after = before[-300:].rpartition("=")
    result = _DIGITS.search(after, 0, 30) if equals else None
    if not result or _OUTCOME.search(sentence, max(runs[-1].start - 30, 0), runs[-1].start):
        return []
    digits = result[0].replace(",", "")
    return [run for run in runs if digits in _DIGITS.findall(sentence[run.start : run.end].replace(",", ""))[:1]]


def _mask(text: str) -> str:
    return _SPAN.sub(lambda span: _MATH * len(span[0]), text)


def _breaks(text: str) -> Iterator[int]:
    masked = _mask(text)
    for mark in _BREAK.finditer(masked):
        before = masked[max(mark.start() - 20, 0) : mark.start()]
        if mark[0] == "\n" and _RUNS_ON.search(before):
            continue
        if mark[0] == "." and re.search(r"\b(?:Mrs?|Ms|Dr|approx|sq|i\.e|e\.g)\Z|^\(?[A-H]\Z", before):
            continue
        yield mark.end()


def _runs(sentence: str, masked: str, kind: Kind) -> list[_Run]:
    """The stretches between the words of prose that hold a quantity."""
    edges = [0]
    for word in _PROSE.finditer(masked):
        if _is_prose(word, masked):
            edges += word.span()
    edges.append(len(masked))
    runs = []
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        run = _trimmed(masked, start, end)
        if _QUANTITY.search(masked, *run):
            runs.append(run)
    if kind in (Kind.NUMBER, Kind.ARITHMETIC):  # "12 values of $n$"
        runs = [run for run in runs if re.search(r"(?<![_\d])(?<!_\{)\d|pi|[π∞½⅓⅔¼¾]", sentence[run.start : run.end])]
    return runs


def _is_prose(word: re.Match[str], text: str) -> bool:
    letters = word[0]
    if not (letters.isascii() and letters.isalpha()):
        return True
    before, after = text[: word.start()].rstrip()[-1:], text[word.end() :].lstrip()[:1]
    if letters in FUNCTIONS or letters == "pi":
        return not (letters == "pi" or after in "(^_{" or after.isdigit())
    in_formula = (before != "" and before in "+-−*/^=<>≤≥√_{") or (after != "" and after in "+-−*/^=<>≤≥∈≠_}")
    glued = text[word.start() - 1 : word.start()].isdigit() or text[word.end() : word.end() + 1] in ("(", "²", "³")
    if len(letters) == 1:
        return not (in_formula or glued or (before.isdigit() and letters in "xyzn"))
    return is_word(letters, glued=True) or not (in_formula or glued)


def _trimmed(text: str, start: int, end: int) -> _Run:
    """Without the punctuation, and the unmatched brackets, that belong to the sentence."""
    while start < end:
        piece = text[start:end]
        surplus = sum(map(piece.count, "([{")) - sum(map(piece.count, ")]}"))
        hyphen = text[start - 1 : start].isalpha() and piece[0] == "-"
        if piece[0] in " \n\t,;*/)]}#>~" or piece[:2] == ". " or hyphen or (surplus > 0 and piece[0] in "(["):
            start += 1
        elif (
            piece[-1] in " \n\t,;.!(["
            or (surplus < 0 and piece[-1] in ")]}")
            or (piece[-1] in "-/" and text[end : end + 1].isalpha())
        ):
            end -= 1
        else:
            break
    return _Run(start, end)


def _join_alternatives(runs: list[_Run], text: str, kind: Kind) -> list[_Run]:
    """ "3 or maybe 4" is one answer, a list, and so a hedge earns nothing."""
    joined = runs[:1]
    for run in runs[1:]:
        between = text[joined[-1].end : run.start]
        if _ALTERNATIVE.fullmatch(between) or (kind is Kind.CHOICE and not between.strip(" ,/")):
            joined[-1] = _Run(joined[-1].start, run.end)
        else:
            joined.append(run)
    return joined


def _result(text: str, kind: Kind, rest: str) -> str:
    """The part of a run that is its result."""
    text = " ".join(text.split())
    if kind in (Kind.RELATION, Kind.LIST, Kind.ARITHMETIC) or re.search(r"\b(?:or|maybe|perhaps|possibly)\b", text):
        return text.lstrip("= ")
    parts = _LIST_WORD.split(text)
    if len(parts) == 2 and re.match(r"\s*[a-z]", rest) and ", " in text and not re.search(r"[(\[{]", text):
        text = parts[1]  # "after day 3, 12 remain"
    labels = re.findall(r"\b([a-zA-Z])(?:_\S+)? ?=", text)
    if len(parts) > 1 and len(labels) > 1 and len(set(labels)) == 1:
        return text  # the values of one variable
    return _EQUALS.split(text)[-1].strip()


def _words_in(sentence: str, bold: list[tuple[int, int]]) -> str:
    if bold and len((marked := sentence[bold[0][0] : bold[-1][1]]).split()) < len(sentence.split()):
        return marked
    if verdict := re.match(r"\W*(yes|no|true|false)[,;:](?!.*\b(?:yes|no|true|false|or)\b)", sentence, re.IGNORECASE):
        return verdict[1]
    clause = re.split(r",? (?:because|since)\b", sentence)[0]
    if re.search(r"\b(?:or|not)\b", clause):
        return clause
    *subject, predicate = _COPULA.split(clause)
    if subject and len(predicate.split()) <= 2 and not predicate.lstrip().startswith("the "):
        return predicate.strip(" .!")
    name = _NAME.search(clause.rpartition(":")[2])  # "Ada earns the most."
    return name[0] if name else predicate.strip(" .!")


def _number_word(sentence: str) -> str:
    """A count in words, if it is the only one. "One" is more often a pronoun."""
    words = [word for word in re.findall(r"[a-z]+(?:-[a-z]+)?", sentence.lower()) if word.split("-")[0] in NUMBER_WORDS]
    counts = [word for word in words if word != "one"]
    return counts[0] if len(counts) == 1 and not re.search(r"\b(?:not|or|than)\b", sentence) else ""
