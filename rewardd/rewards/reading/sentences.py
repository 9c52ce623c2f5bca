"""Splits prose into sentences, and tells what a sentence asserts. Only a window is read, so the cost is bounded."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

WINDOW = 2500
FORMULA = "\x01"  # stands for each character between LaTeX delimiters, whose dots and letters are not prose

_DELIMITED = re.compile(
    r"\$\$.+?\$\$|\\\[.+?\\\]|\\\(.+?\\\)|\\(?:text\w*|mathrm)\{[^{}]*\}"
    r"|\$(?<!\\\$)(?:[^\s$](?:(?:\\\$|[^$\n])*?[^\s$\\])?| (?!\d+ [a-z]{2})[^$\n]+? )\$(?!\d)",  # and not two prices
    re.DOTALL,
)
_STOP = re.compile(r"[.!?][*\"”]*(?=\s)|[。？！।؟\n]")
# What comes before a stop that ends no sentence: a line that runs on, an abbreviation, or a choice's letter.
_NO_STOP = re.compile(
    r"(?:[:：=,]|\b(?:is|are|be|equals|and|or))[*\s]*\n\Z|(?:\b(?:Mrs?|Ms|Dr|approx|sq|i\.e|e\.g)|^\(?[A-J])\.\Z"
)
_COURTESY = re.compile(
    r"\W*(?:let me know|feel free|(?:i )?hope|please (?:let|ask|feel)|good luck|thanks?\b"
    r"|if you (?:have|need|want|would))|[\W_]*\Z"
    r"|I(?: think| believe| am|['’]m) (?:that['’]s|that is|this is|confident)[a-z'’ ]*[.!]?\s*\Z",
    re.IGNORECASE,
)
_QUESTION = re.compile(r"[?？؟][\W_]*\Z|^\W*(?:what|how m(?:any|uch)) (?!.*[:=])", re.IGNORECASE)
_PROBLEM = re.compile(r"\bhow m(?:any|uch)\b|\b(?:what|which|how|when|where|who)\b(?!.*\b(?:you|I)\b)|多少|几", re.I)
_CONCLUSION = re.compile(r"\*\*|^\W*(?:so|thus|therefore|hence)\b", re.IGNORECASE)
_TASKS = "|".join(
    """please let find compute calculate evaluate simplify reduce solve determine express write rewrite convert factor
    factorise factorize expand round rationalise rationalize differentiate integrate prove show give state describe
    provide tell enter identify estimate suppose assume consider try add subtract multiply divide combine use perform
    """.split()
)
_ORDER = re.compile(
    rf"(?:^\W*(?:\w+[:.] )?(?:(?:we|I) (?:need|have|want) to )?|, (?:then )?|\d )(?:{_TASKS})\b"
    r"|^\W*(?:求|计算|化简|请)",
    re.IGNORECASE,
)
# Any other verb gives an order where it opens the sentence, directly before its object, and no verb of state follows.
_OPENS_WITH_A_VERB = re.compile(
    r"(?!(?:So|Thus|Hence|Then|Therefore|Now|And|But|For|From|With|After|Over|Total|About|Answer|All|Only)\b)"
    r"[A-Z][a-z]{2,}(?<!ing)(?<!ly)(?<!ed)(?<!s) (?:the |an? |each |out |\$[\\(a-z]|\\\()"
    r"(?!.*\b(?:is|are|was|were|be|has|have|had)\b)"
)
_SHOWS_A_RESULT = re.compile(r":.*=|\bto (?:get|obtain)\b|得", re.DOTALL)
_REFUSAL = re.compile(
    r"\b(?:I|we)(?: \w+|['’]m)? (?:cannot|unable|need (?:the|more)|(?:can|do|could|won)(?:n?['’]t| not))\b"
    r"|\b(?:sorry|unfortunately|insufficient|(?:is|are) unknown)\b|无法|抱歉",
    re.IGNORECASE,
)
# A negation inside a description ("those who did not vote"), or after what is counted ("40 girls are not in the
# club"), does not deny the quantity.
_DESCRIPTION = re.compile(
    r"(?:\b(?:who|(?<=\w )that|which)|\d[*%]* (?!(?:is|are|was|does|did|can|will|must|\w+ould)(?:n|\b))[a-z]+) "
)
_NEGATION = re.compile(
    r"(?:\b(?:not|cannot|never|neither|nobody|no(?= (?:way|longer|chance)))\b|n['’]t\b)"
    r"(?P<outright> (?:(?:be|equals?|exactly|to|option|the|an?) )*"
    r"(?:\W*\d|[$\\]|answer|correct|right|possible|valid))?",
    re.IGNORECASE,
)
_REJECTION = re.compile(
    r"\b(?:(?:is|are|was|be|seems) (?:\w+ly )?(?:wrong|incorrect|false|invalid|a mistake)|impossible|unlikely|doubt"
    r"|eliminated?|exclude[ds]?|reject(?:ed)?|discard(?:ed)?|ruled? out|fails|anything but|other than"
    r"|except|no,? wait|is out(?=\W*\Z)|(?:wrong|incorrect) (?:option|choice|one) is"
    r"|не|нет|nicht|kein\w*|pas|não|không|नहीं|ليس|no es)\b|不是|不对|不正确|不可能|不等于|错误|排除|ではな|아니|아닙",
    re.IGNORECASE,
)
_ASIDE_CLAUSE = re.compile(
    r"(?<=\S)(?:,? (?:because|since|instead of|rather than|unlike)|, (?:as(?! well)|(?:and |but )?not))"
    r" [^,]*(?:,(?=\d)[^,]*)*| \(not [^()]*\)|^(?:Instead of|Rather than|Unlike) [^,]*,"
)
_CLAUSE = re.compile(r", (?=[a-zA-Z]{2})|; |(?<!anything) but | so |，")


class Closing(NamedTuple):
    sentence: str
    before: str  # some of the text that leads up to it


def masked(text: str) -> str:
    """The same length, so that positions hold."""
    if "$" not in text and "\\" not in text:
        return text
    return _DELIMITED.sub(lambda span: FORMULA * len(span[0]), text)


def opening(text: str) -> tuple[str, str]:
    """The first sentence, and the rest."""
    end = next(_ends(text[:WINDOW]), len(text) if len(text) <= WINDOW else len(text.partition("\n")[0]))
    return text[:end], text[end:]


def closing(text: str) -> Closing:
    """The last sentence, not counting courtesies and questions to the reader. It is empty if there is none."""
    window = text[-WINDOW:]
    edges = itertools.chain([len(window)], _ends(window, backwards=True), [0])
    posed = False
    for end, start in itertools.pairwise(edges):
        sentence = window[start:end].strip()
        if _COURTESY.match(sentence):
            continue
        if asks(sentence):
            posed = posed or _PROBLEM.search(sentence) is not None
            continue
        # What leads up to "How many are left?" is the problem's data, unless it is plainly a result.
        if (posed and not _CONCLUSION.search(sentence)) or (not start and len(text) > WINDOW):
            break
        return Closing(sentence, window[:start])
    return Closing("", "")


def asks(sentence: str) -> bool:
    return _QUESTION.search(sentence) is not None


def orders(sentence: str) -> bool:
    """A step such as "Add them: 5 + 3 = 8" is no order, because it gives its result."""
    is_imperative = _ORDER.search(sentence) or _OPENS_WITH_A_VERB.match(sentence)
    return bool(is_imperative) and not _SHOWS_A_RESULT.search(sentence)


def denies(clause: str) -> bool:
    if _REJECTION.search(clause):
        return True
    return any(
        negation["outright"] or not _DESCRIPTION.search(clause, max(negation.start() - 40, 0), negation.start())
        for negation in _NEGATION.finditer(clause)
    )


def without_asides(sentence: str) -> str:
    """Without the clauses that give a reason, or that name what was not chosen."""
    for aside in reversed(list(_ASIDE_CLAUSE.finditer(masked(sentence)))):
        sentence = sentence[: aside.start()] + sentence[aside.end() :]
    return sentence


def asserted(sentence: str) -> str:
    """What the sentence claims. A question, an order or a refusal claims nothing. A denial undoes what precedes it."""
    if asks(sentence) or orders(sentence) or _REFUSAL.search(sentence):
        return ""
    sentence = without_asides(sentence)
    if not denies(sentence):
        return sentence
    edges = [0, *(mark.end() for mark in _CLAUSE.finditer(masked(sentence))), len(sentence)]
    denials = (end for start, end in zip(edges[-2::-1], edges[::-1], strict=False) if denies(sentence[start:end]))
    return sentence[next(denials, len(sentence)) :]


def _ends(text: str, *, backwards: bool = False) -> Iterator[int]:
    """Where the sentences end. They are checked one at a time, because most callers want only the nearest."""
    text = masked(text)
    stops = _STOP.finditer(text)
    for stop in reversed(list(stops)) if backwards else stops:
        if not _NO_STOP.search(text, max(stop.start() - 10, 0), stop.start() + 1):
            yield stop.end()
