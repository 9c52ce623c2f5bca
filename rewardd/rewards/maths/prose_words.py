"""Reads a choice, or an answer in words, out of a sentence."""

from __future__ import annotations

import re

from .stretches import Sentence, Span
from .vocabulary import ALTERNATIVES, COPULAS

_LETTER = re.compile(r"\([A-J]\)|(?<![A-Za-z\d°_\\])[A-J](?![A-Za-z\d'’_^(-])")
_PREFERRED_TO = re.compile(r"(?<=[A-J)]) (?:over|(?:is )?(?:\w+er|more \w+) than) ")
_CLAUSE = re.compile(r", (?=[a-z]{2})(?!and |or )|; | so |，")
_YES_OR_NO = re.compile(r"\W*(yes|no|true|false)[,;:](?!.*\b(?:yes|no|true|false)\b)", re.IGNORECASE)
_OPENERS = frozenset("Therefore Thus So Hence The A An In It This That We I Then Finally After From".split())


def choices_in(sentence: Sentence) -> list[str]:
    """The letters in bold, else those of the last clause that has any. Several letters are one answer."""
    text = _PREFERRED_TO.split(sentence.text)[0]
    if not (letters := [match for match in _LETTER.finditer(text) if not _is_article_or_pronoun(match)]):
        return []
    clause = max((mark.end() for mark in _CLAUSE.finditer(text, 0, letters[-1].start())), default=0)
    if not ALTERNATIVES.isdisjoint(sentence.between(clause, len(text))):
        return [text[clause:].strip()]
    bold = [match for match in letters if sentence.is_bold(Span(*match.span()))]
    chosen = bold or [match for match in letters if match.start() >= clause]
    return [", ".join(dict.fromkeys(match[0].strip("()") for match in chosen))]


def phrase_in(sentence: Sentence) -> str:
    """The bold words, else a leading yes or no, else a short predicate, else the name that the sentence is about."""
    text = sentence.text
    if not ALTERNATIVES.isdisjoint(sentence.between(0, len(text))):
        return text.strip()
    bold = sentence[Span(sentence.bold[0].start, sentence.bold[-1].end)] if sentence.bold else ""
    if 0 < len(bold.split()) < len(text.split()):
        return bold
    if verdict := _YES_OR_NO.match(text):
        return verdict[1]
    start = max(text.rstrip(": \n").rfind(":"), text.rfind(" so ")) + 1
    words = [word for word in sentence.words if word.start >= start]
    copulas = [word for word in words if word.text in COPULAS]
    predicate = text[copulas[-1].end if copulas else start :].strip(" :.!\n")
    if copulas and len(predicate.split()) <= 2 and not predicate.startswith("the "):
        return predicate
    names = [word for word in words if word.text.istitle() and word.text not in _OPENERS and word.text[-3:] != "ing"]
    is_a_title = bool(words) and words[-1] in names[1:] and not copulas
    return names[0].text if names and not is_a_title else predicate


def _is_article_or_pronoun(letter: re.Match[str]) -> bool:
    before, after = letter.string[: letter.start()], letter.string[letter.end() :]
    if letter[0] not in ("A", "I") or before.lower().endswith(("option ", "options ", "choice ", "choices ")):
        return False
    return re.match(r" +(?!(?:is|or|and|fits|only)\b)[a-z]", after) is not None
