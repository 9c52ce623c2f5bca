"""Rewrites the tokens that stand around mathematics: wrapping, signs said in words, and the gaps between equations."""

import itertools
import re

from . import vocabulary
from .tokens import FUNCTION, LETTER, NUMBER, SIGN, WORD, Gap, Token

RELATION_SIGNS = frozenset("=≈<≤>≥≠∈")

_HALF = [Token(SIGN, "\\frac"), Token(NUMBER, "1"), Token(NUMBER, "2")]
_MINUS = [Token(SIGN, "-")]
_ROOT = [Token(FUNCTION, "sqrt")]
# Each of these is read as a sign where a number comes next.
_OPERATIONS = {
    **dict.fromkeys(("negative", "minus", "负", "負", "零下"), _MINUS),
    **dict.fromkeys(("the square root of", "square root of", "root", "根号"), _ROOT),
    "plus": [Token(SIGN, "+")],
    "out of": [Token(SIGN, "/")],
    "to the power of": [Token(SIGN, "^")],
}
_OPERATION_WORDS = frozenset({phrase.split()[-2:][0] for phrase in _OPERATIONS} | {"half"})
_OPENINGS = [text.split() for text in ("=", "≈", "the final answer is", "the answer is", "answer :", "equal to", ":")]
_PART_LABELS = ("abcdefgh", "12345678")
_CONSTANT = (
    r"(?:(?:a n |an? )?(?:arbitrary |real |any |some |the )*(?:constants?(?: of integration)?|real(?: numbers?)?)|ℝ)"
)
_LETTERS = r"(?P<{}>\w(?: _ \w)?(?: (?:,|and) \w(?: _ \w)?)*)"
_DOMAIN = r"(?:ℝ|[RNZQ]|\\mathbb \{ [NZQ] \})(?: [_^] (?:\{[^{}]*\}|\S))?"
# What goes without saying about a formula's letters. A condition on them does not.
_QUALIFIER = re.compile(
    rf"(?: ,)?(?P<bracket> \()? (?:(?:for|with) (?:{_CONSTANT}|some) {_LETTERS.format('constant')}(?: ∈ ℝ)?"
    rf"|(?:(?:where|with|for some|for any|for) |(?<=[,(] )){_LETTERS.format('named')}"
    rf" (?:(?:is|are|being|∈) )?{_CONSTANT}"
    rf"|(?:for (?:all|every|any)|∀) (?:(?:real|positive|numbers?|integers?) )*"
    rf"{_LETTERS.format('argument')}(?: ∈ {_DOMAIN})?)"
    r"(?(bracket) \))(?= , | and | or |$)"
)


def rewritten(tokens: list[Token]) -> list[Token]:
    tokens = _unwrapped(tokens)
    if tokens and tokens[0].text == "(":
        tokens = _with_parts_in_order(tokens)
    texts = {token.text for token in tokens}
    if "ℝ" in texts or "∀" in texts or any(token.type is WORD for token in tokens):
        tokens = _with_signs_for_words(_without_qualifiers(tokens))
    return _with_equations_parted(tokens) if not RELATION_SIGNS.isdisjoint(texts) else tokens


def _unwrapped(tokens: list[Token]) -> list[Token]:
    start, end = 0, len(tokens)
    while end and tokens[end - 1].text in (".", ",", ":"):
        end -= 1
    for opening in _OPENINGS:
        if end - start > len(opening) and tokens[start].text.lower() == opening[0]:
            start += len(opening) * (opening == [t.text.lower() for t in tokens[start : start + len(opening)]])
    while end - start > 1 and tokens[start].text.lower() in vocabulary.LEADING_WRAPPING:
        start += 1 + (tokens[start + 1].text in (".", ","))
    return tokens[start:end]


def _with_parts_in_order(tokens: list[Token]) -> list[Token]:
    """`(a) 5; (b) 7` answers two questions, so it becomes the pair `(5, 7)`."""
    texts = [token.text for token in tokens]
    starts: list[int] = []
    for label in next((labels for labels in _PART_LABELS if texts[1:2] == [labels[0]]), ""):
        places = range(starts[-1] + 4, len(tokens) - 3) if starts else range(len(tokens) > 3)
        found = (at for at in places if texts[at : at + 3] == ["(", label, ")"] and tokens[at + 3].gap)
        if (start := next((at for at in found if not at or tokens[at].gap), None)) is None:
            break
        starts.append(start)
    if len(starts) < 2:
        return tokens
    parts = [_unwrapped(tokens[start + 3 : end]) for start, end in itertools.pairwise([*starts, len(tokens)])]
    if not all(parts) or any(part[-1].text in ("+", "-", "*", "/", "=", "and", "or") for part in parts):
        return tokens
    return [tokens[0], *[token for part in parts for token in (Token(SIGN, ","), *part)][1:], Token(SIGN, ")")]


def _without_qualifiers(tokens: list[Token]) -> list[Token]:
    spaced = " ".join(token.text for token in tokens)
    if not re.search(r"constant|real|for |[ℝ∀]", spaced):
        return tokens
    for match in reversed(list(_QUALIFIER.finditer(spaced))):
        start, end = (spaced.count(" ", 0, position) + 1 for position in match.span())
        formula = {token.text for token in tokens[:start]}
        letter = (match["constant"] or match["named"] or match["argument"])[0]
        if letter in formula and (not match["argument"] or "=" in formula):
            tokens = tokens[:start] + tokens[end:]
    return tokens


def _with_signs_for_words(tokens: list[Token]) -> list[Token]:
    texts = [token.text.lower() for token in tokens]
    if texts == ["all", "real", "numbers"]:
        return [Token(SIGN, "ℝ")]
    if _OPERATION_WORDS.isdisjoint(texts):
        return tokens
    result: list[Token] = []
    index = 0
    while index < len(tokens):
        replacement, length = [tokens[index]], 1
        if texts[index : index + 3] == ["and", "a", "half"] and index and tokens[index - 1].type is NUMBER:
            replacement, length = _HALF, 3
        elif tokens[index].type is WORD:
            for end in range(index + 1, min(index + 5, len(tokens))):
                is_number = tokens[end].type is NUMBER or texts[end] in (*vocabulary.NUMBER_WORDS, "\\frac", "∞")
                if is_number and (signs := _OPERATIONS.get(" ".join(texts[index:end]))):
                    replacement, length = signs, end - index
        result += replacement
        index += length
    return result


def _with_equations_parted(tokens: list[Token]) -> list[Token]:
    """Puts a comma where only a gap stands between two relations: `x = 2 \\quad y = 5` is no chain."""
    result = tokens[:1]
    related = False  # whether the element so far has its relation sign
    depth = 0
    for index, (previous, token) in enumerate(itertools.pairwise(tokens), 1):
        depth += (previous.text in ("(", "[", "{")) - (previous.text in (")", "]", "}"))
        if not depth:
            related = previous.text in RELATION_SIGNS or (related and previous.text not in (",", "or", "and"))
        if related and token.gap and not depth and _parts_relations(previous, tokens[index:]):
            result.append(Token(SIGN, ","))
            related = False
        result.append(token)
    return result


def _parts_relations(previous: Token, following: list[Token]) -> bool:
    first = following[0]
    ends_a_value = previous.type in (NUMBER, LETTER, WORD) or previous.text in (")", "]", "}", "π", "°", "%", "∞")
    if not ends_a_value or (first.type is SIGN and first.text not in ("(", "|", "\\frac", "∠")):
        return False
    head = list(itertools.takewhile(lambda token: token.text not in RELATION_SIGNS, following[:40]))
    if len(head) == len(following) or any(
        token.gap is Gap.BREAK or token.text in (",", "or", "and") for token in head[1:]
    ):
        return False
    if first.gap is Gap.BREAK:
        return True
    # After a mere space, only a name that follows a number starts a new equation.
    name = "".join(token.text for token in head)
    is_name = first.type is LETTER and re.fullmatch(r".(?:_\{?\w+\}?)?(?:\(\w\))?", name) is not None
    return is_name and following[len(head)].text == "=" and previous.type not in (LETTER, WORD)
