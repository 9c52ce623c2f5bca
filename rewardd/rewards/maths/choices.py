"""The one definition of a choice, for golds and answers alike."""

import re
from typing import NamedTuple

_TYPE = r"\\(?:text[a-z]*|math(?:rm|bf|it|sf)|mbox|boxed|left|right)(?![a-z])"
_SPACING = r"\\q?quad|\\[,;: ]|~|\\(?=&)"
_WRAPPING = re.compile(rf"{_TYPE}|\\[()\[\]{{}}]|[${{}}*\"“”`]|^'|(?<=^'.)'|(?<=^'\(.\))'")
_NOUN = r"(?i:(?:options?|choices?|选项) ?)?"
_JOINER = r"(?:[ ,;/&|、，；和与及]|\. |and\b)"
_MAY_BE_ONE = re.compile(rf"(?:{_TYPE}|\\q?quad|\W)*(?:[A-Ja-j]|[Oo][Pp]|选)")  # most texts are turned away at once
_ONE = re.compile(rf"{_NOUN}(?:[(\[（【] ?([A-Ja-j]) ?[)\]）】]|([A-Ja-d])[):]?)[.。]?")
_SEVERAL = re.compile(rf"{_NOUN}[(\[]?(?:(?:\([A-J]\)|[A-J]\)?){_JOINER}*){{2,10}}[\].。]?")
# The label is found in the text as it was written, so that the option's text keeps its LaTeX.
_LABEL = re.compile(
    rf"[\s$*]*(?:\\\()?(?P<type>(?:{_TYPE})\s*\{{\s*)?{_NOUN}"
    r"(?:[(（](?P<enclosed>[A-J])[)）][.:]?|\(?(?P<small>[a-j])\)(?= |\*\* |\\ )|(?P<dotted>[a-h])\.(?= |\*\* )"
    r"|(?P<marked>[A-J])(?:\)|[.．、](?![A-Z]\.)|(?= \d+\$?\Z))"
    r"|(?P<before>[A-J])(?=\}?(?: |\\ |\\,)+(?:\\text\{ ?)?\())"
    rf"(?:[\s*]|{_SPACING})*(?P<closed>\}})?(?:[\s*]|{_SPACING})*"
)
_NEXT_OPTION = re.compile(r"(?:[,;]|,? and) (?=\(?[A-J][.)] )")
# An option's text may hold a letter, as "Hepatitis A" does. It may not offer another choice, or take this one back.
_NO_OPTION_TEXT = re.compile(
    r"^[(\[ ]*(?:(?:or|and|maybe|perhaps|possibly|is|was)\b|[,;/+=^<>)或和]|[A-J]+\W*$|[A-J][ ,]+(?:[A-J]|is)\b)"
    r"|(?<![\w^])\([A-Ja-e]\)|(?:^|[ ,;])[A-J][).] |[,;] [a-j][).] |^\W*(?i:wrong|incorrect)\W*$"
    r"|(?:\b(?i:or|maybe|perhaps|possibly|option|choice|but|actually|otherwise|else|then|also|answer is)"
    r"|[,;或]| /) ?[A-J]\b"
    r"|\b[A-J] [A-J]\b|\b(?:is|was) (?:wrong|incorrect|not (?:correct|right|the answer))|\((?:wrong|incorrect)\)"
    r"|[A-J]选?项?(?:错|正确)|^(?:nicht\W*$|değil|नहीं है|では(?:な|ありません)|[가이] 아[니닙])"
)


class Choice(NamedTuple):
    """The options that a text picks."""

    letters: frozenset[str]
    text: str = ""  # the option's own text, if it was given


def read_choice(text: str) -> Choice | None:
    """One letter from A to J, alone or with its option's text after `.` or `)` or in brackets. Or several letters."""
    if len(text) > 400 or not _MAY_BE_ONE.match(text):
        return None
    plain = _plain(text)
    if one := _ONE.fullmatch(plain):
        return Choice(frozenset((one[1] or one[2]).upper()))
    if _SEVERAL.fullmatch(plain):
        return _several(plain)
    if not (label := _LABEL.match(text)):
        return None
    if len(options := _NEXT_OPTION.split(text)) > 1:  # several options, each with its text
        letters = [letter for option in options if (choice := read_choice(option)) for letter in choice.letters]
        return Choice(frozenset(letters)) if len(set(letters)) == len(options) else None
    option = text[label.end() :].strip()
    if label["type"] and not label["closed"]:
        option = "\\text{" + option
    if label["before"] and not _is_text_in_brackets(_plain(option)):
        return None
    if _NO_OPTION_TEXT.search(_plain(option)):
        return None
    letter = label["enclosed"] or label["small"] or label["dotted"] or label["marked"] or label["before"]
    return Choice(frozenset(letter.upper()), option)


def _plain(text: str) -> str:
    return " ".join(re.sub(_SPACING, " ", _WRAPPING.sub("", text)).split())


def _is_text_in_brackets(option: str) -> bool:
    """As in `C (Paris)` or `C (12)`, and unlike `C (x + 1)` or `A (1, 2)`."""
    is_formula = re.search(r"\b[A-Za-z]\b|\d, |\\(?:alpha|beta|theta|omega|lambda|phi)", option) and not re.search(
        r"(?<![\\a-z])[A-Za-z]{3}", option
    )
    return re.fullmatch(r"\([^()]*\)\.?", option) is not None and not is_formula


def _several(plain: str) -> Choice | None:
    """Letters that are written together are choices only in the alphabet's order. `BAD` and `CCB` are words."""
    listed = re.sub(rf"^{_NOUN}", "", plain)
    letters = re.findall("[A-J]", listed)
    in_order = all(list(run) == sorted(run) for run in re.findall("[A-J]+", listed))
    is_tuple = re.fullmatch(r"\([^()]*,[^()]*\)", listed) or re.fullmatch(r"[A-J] ?(?:/ ?[A-J]|\([A-J]\))", listed)
    return Choice(frozenset(letters)) if in_order and len(set(letters)) == len(letters) and not is_tuple else None
