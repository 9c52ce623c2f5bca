"""Reads a choice, or an answer in words, out of a sentence."""

import re

from ..reading.stances import denies
from .choices import read_choice
from .stretches import Sentence, Span
from .vocabulary import ALTERNATIVES, COPULAS

# A letter is no choice where it is part of a word or of a formula, or is a temperature's unit.
_LETTER = re.compile(
    r"\([A-J]\)|(?<![A-Za-z\d°_\\+^¬])(?<!\W-)(?<!^-)(?<!\\neg )(?!(?<=\d )[CF](?!\)))[A-J](?![A-Za-z\d'’_^(-]| ?[+^])"
)
_LABEL = re.compile(r"[\s$]*(?:\\text\{)?\(?[A-J][.)] (?!(?:is|was|are|and)\b)")
_OFFERS_ANOTHER = re.compile(r"\b[A-J]\b.{0,12}\bor\b.{0,5}\b[A-J]\b")  # inside LaTeX too, where words are not seen
# After these words, "A" and "I" are letters. After any other, they are the article and the pronoun.
_GOES_ON = re.compile(r" +(?!(?:is|or|and|fits|only|here|as|in|for|because|since|based|given the)\b)[a-z]")
_LETTERS = re.compile(rf"(?:{_LETTER.pattern})(?:(?:[\s,&、和*$]|and\b)+(?:{_LETTER.pattern}))*")
# A sentence can speak against an option in endless ways, so a letter counts only beside a word that speaks for it.
_CHOSEN_AFTER = frozenset(
    """choose chose choosing pick picked select selected prefer go going take opt say is are be was matches matching
    corresponds corresponding gives leaves leaving get conclude up points agrees it's that's
    answer : ： 选 是 为""".split()
)
_CHOSEN_BEFORE = frozenset(
    """correct right true best answer answers fits fit holds hold works work matches satisfies remains left valid one
    it accurate applies follows consistent closest likely appropriate""".split()
)
_BEFORE_A_LETTER = frozenset(
    """option options choice choices letter statement the with to for us only just both indeed clearly definitely
    probably likely most""".split()
)
_OPENING_WORDS = frozenset("so thus hence therefore then finally".split())
_LONGEST_VERDICT = 5  # words, as in "is clearly the only correct option"
_IN_AN_OPTION = re.compile(r"\b(?:for|in|by|at|as) (?:option|choice)\W*\Z", re.IGNORECASE)  # "it occurs in option B"
_NAMED_OPTION = re.compile(r"(?:\((?:option|choice) |i\.e\.,? )([A-J])\b\)?")
_RESERVATIONS = frozenset("wrong odd no hardly least less far if unless".split())
_LAST_CLAUSE = re.compile(
    r"(?:[,;] (?:and |but |while )?|，)(?:[Oo]ptions? )?\(?[A-J](?![a-z'’])(?:[^,;，]|, [A-J]\b)*\Z"
)
_CLAUSE = re.compile(r", (?=[a-z]{2})(?!and |or )|; | so |，")
_OPENERS = frozenset("Therefore Thus So Hence The A An In It This That We I Then Finally After From".split())


def choices_in(text: str, *, stated: bool) -> list[str]:
    """The letters in bold, else those that are chosen in the last clause that chooses any. Several are one answer."""
    if _LABEL.match(text) and not read_choice(text):
        return [text.strip()]  # what follows the label is no option's text, so it must not be dropped
    sentence = Sentence(_NAMED_OPTION.sub(r"(\1)", text))
    text = sentence.text
    if _OFFERS_ANOTHER.search(_CLAUSE.split(text)[-1]):
        return [text.strip()]
    groups = [Span(*match.span()) for match in _LETTERS.finditer(_LETTER.sub(_unless_a_word, text))]
    chosen = [group for group in groups if sentence.is_bold(group)]
    if stated and groups and not chosen and not sentence.between(0, groups[0].start):
        return [
            text.strip() if not ALTERNATIVES.isdisjoint(sentence.between(0, len(text))) else _listed(sentence, groups)
        ]
    if not (chosen := chosen or [group for group in groups if _is_chosen(sentence, group, groups)]):
        return []
    clause = max((mark.end() for mark in _CLAUSE.finditer(text, 0, chosen[-1].start)), default=0)
    if not ALTERNATIVES.isdisjoint(sentence.between(clause, len(text))):
        return [text[clause:].strip()]
    return [_listed(sentence, [group for group in chosen if group.start >= clause or sentence.is_bold(group)])]


def without_rejected_options(sentence: str) -> str:
    """In "C is right, and D is wrong", the denial is about another option, and takes nothing back."""
    last = _LAST_CLAUSE.search(sentence)
    if last and denies(last[0]) and not any(letter in sentence[: last.start()] for letter in _LETTER.findall(last[0])):
        return sentence[: last.start()]
    return sentence


def phrase_in(sentence: Sentence) -> str:
    """The bold words, else a short predicate, else the name that the sentence is about."""
    text = sentence.text
    if not ALTERNATIVES.isdisjoint(sentence.between(0, len(text))):
        return text.strip()
    bold = sentence[Span(sentence.bold[0].start, sentence.bold[-1].end)] if sentence.bold else ""
    if 0 < len(bold.split()) < len(text.split()):
        return bold
    start = max(text.rstrip(": \n").rfind(":"), text.rfind(" so ")) + 1
    words = [word for word in sentence.words if word.start >= start]
    copulas = [word for word in words if word.text in COPULAS]
    predicate = text[copulas[-1].end if copulas else start :].strip(" :.!\n")
    if copulas and len(predicate.split()) <= 2 and not predicate.startswith("the "):
        return predicate
    names = [word for word in words if word.text.istitle() and word.text not in _OPENERS and word.text[-3:] != "ing"]
    is_a_title = bool(words) and words[-1] in names[1:] and not copulas
    return names[0].text if names and not is_a_title else predicate


def _listed(sentence: Sentence, groups: list[Span]) -> str:
    return ", ".join(dict.fromkeys(letter for group in groups for letter in re.findall("[A-J]", sentence[group])))


def _is_chosen(sentence: Sentence, group: Span, groups: list[Span]) -> bool:
    """The words for choosing are listed in English only. In another language, a sentence must name just one answer."""
    words = sentence.between(0, len(sentence.text))
    if len(groups) == 1 and not "".join(filter(str.isalpha, words)).isascii():
        return True
    if len(groups) == 1 and _IN_AN_OPTION.search(sentence.text, 0, group.start):
        return True
    before = [word for word in sentence.between(0, group.start) if word not in _BEFORE_A_LETTER]
    end = min((other.start for other in groups if other.start > group.start), default=len(sentence.text))
    after = [word.text.lower() for word in sentence.after(group) if word.end <= end]
    if not _RESERVATIONS.isdisjoint(after[:_LONGEST_VERDICT]) and not sentence[group].endswith(")"):
        return False
    if not _CHOSEN_BEFORE.isdisjoint(after[:_LONGEST_VERDICT]):
        return True
    if before and before[-1] not in _OPENING_WORDS:
        return before[-1] in _CHOSEN_AFTER
    # The letter opens its sentence, so any words after it are a verdict on it, unless they are the option's own text.
    return not after or (sentence[group].endswith(")") and after[0] not in COPULAS and not after[0].endswith("s"))


def _unless_a_word(letter: re.Match[str]) -> str:
    """Blanks the article "A" and the pronoun "I"."""
    before, after = letter.string[: letter.start()], letter.string[letter.end() :]
    if letter[0] not in ("A", "I") or before.lower().endswith(("option ", "options ", "choice ", "choices ")):
        return letter[0]
    is_in_mid_sentence = letter[0] == "A" and re.search(r"[a-z] \Z", before) is not None
    return "?" if _GOES_ON.match(after) and not is_in_mid_sentence else letter[0]
