"""Normalises LaTeX, Python's spelling and Unicode into one stream of tokens."""

from __future__ import annotations

import re
from typing import NamedTuple

from . import units

_TRIGONOMETRY = "sin cos tan cot sec csc sinh cosh tanh coth".split()
FUNCTIONS = {
    **{name: name for name in (*_TRIGONOMETRY, *"ln log lg exp sqrt cbrt abs floor ceil factorial".split())},
    **{prefix + name: "a" + name for name in _TRIGONOMETRY for prefix in ("a", "arc")},
    **{name: name for name in ("min", "max", "gcd", "lcm", "binomial", "Integral")},
    **{"Abs": "abs", "ceiling": "ceil", "cosec": "csc"},
}
NUMBER_WORDS = {
    **{word: n for n, word in enumerate("zero one two three four five six seven eight nine ten eleven twelve".split())},
    **{word: n for n, word in enumerate("thirteen fourteen fifteen sixteen seventeen eighteen nineteen".split(), 13)},
    **{word: 10 * n for n, word in enumerate("twenty thirty forty fifty sixty seventy eighty ninety".split(), 2)},
}
_SHORT_WORDS = frozenset("is it of or so to we in no on if the and are for not yes all any but has was how".split())

_GREEK = dict(
    zip(
        "alpha beta gamma delta epsilon zeta eta theta kappa lambda mu nu xi rho sigma tau phi chi psi omega "
        "Delta Theta Lambda Sigma Phi Psi Omega hbar ell".split(),
        "αβγδεζηθκλμνξρστφχψωΔΘΛΣΦΨΩħℓ",
        strict=True,
    )
)
_SIGNS = {
    "*": "\\times \\cdot \\ast × · ⋅ ∗",
    "÷": "\\div",
    "-": "− – —",
    "^": "**",
    "±": "\\pm",
    "∓": "\\mp",
    "≤": "<= \\le \\leq \\leqslant \\leqq ⩽",
    "≥": ">= \\ge \\geq \\geqslant \\geqq ⩾",
    "<": "\\lt",
    ">": "\\gt",
    "≠": "\\ne \\neq",
    "=": "==",
    "≈": "\\approx",
    "∀": "\\forall",
    "∈": "\\in",
    "∪": "\\cup \\bigcup",
    "∩": "\\cap",
    "∖": "\\setminus \\backslash",
    "∞": "\\infty oo inf infinity Infinity",
    "π": "\\pi pi",
    "∅": "\\emptyset \\varnothing",
    "|": "\\mid \\vert \\lvert \\rvert",
    "⌊": "\\lfloor",
    "⌋": "\\rfloor",
    "⌈": "\\lceil",
    "⌉": "\\rceil",
    "(": "\\langle ⟨",
    ")": "\\rangle ⟩",
    "\\{": "\\lbrace",
    "\\}": "\\rbrace",
    ",": "; ， 、",
    ":": "\\colon",
    "%": "\\%",
    "'": "\\prime ′",
    "°": "\\degree \\circ",
    "or": "\\lor \\vee 或",
    "and": "\\land \\wedge 和 且",
    "\\frac": "\\dfrac \\tfrac \\cfrac",
    "\\binom": "\\dbinom \\tbinom",
    "\\overline": "\\bar",
    "…": "... \\dots \\ldots \\cdots",
}
_SPELLINGS = {spelling: sign for sign, spellings in _SIGNS.items() for spelling in spellings.split()}
_LETTERS = {f"\\{prefix}{name}": letter for name, letter in _GREEK.items() for prefix in ("", "var")}
_UPRIGHT = frozenset(f"\\{name}" for name in "text textbf textit textrm textnormal mathrm mbox operatorname".split())
_DECORATION = frozenset(f"\\{name}" for name in "mathbf mathit mathsf boldsymbol bm boxed fbox underline emph".split())
_SPACING = frozenset(("\\,", "\\;", "\\:", "\\ ", "~", "\\quad", "\\qquad"))

_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿ₀₁₂₃₄₅₆₇₈₉", "0123456789+-n0123456789")
# As typed with a Chinese or Japanese keyboard. Its comma is left out: that never separates thousands.
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code) != "，"}
_VULGAR = dict(zip("½⅓⅔¼¾⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞", "12 13 23 14 34 15 25 35 45 16 56 18 38 58 78".split(), strict=True))
_UNICODE = re.compile(rf"([⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿ]+)|([₀-₉]+)|([{''.join(_VULGAR)}])|[√∛]")
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=\d)(?:\{,\}|,\\!\s*|\\,|\\ |\\;|[\u2009\u202f])(?=\d{3}(?!\d))", ""),  # explicit thousands separators
        (r"\\(?:left|right)(?![a-z])\.?|\\[bB]igg?[lr]?(?![a-z])|\\(?:display|text)style|\\!|\\rm\b", ""),
        (r"(?<!\\)(?:\$|\\[()\[\]])|`", "  "),
        (r"\^\s*(?:\{\s*\\circ\s*\}|\\circ)", "°"),
        (r"\^\s*(?:\{\s*\\prime\s*\}|\\prime)", "'"),
        (r"(?<=\d)(?:\^\{?(?:\\text\{)?(?:st|nd|rd|th)\}{0,2}|(?:st|nd|rd|th)\b)", " "),
        (r"(?<=\d) ?x ?(?=10 ?(?:\^|\*\*))", "*"),
        (r"\\(?:text)?color\{\w+\}", ""),
        (r"^\s*(?:\\text\w*\{\s*)?(?i:(?:the )?(?:final )?answer is):?\s*\}?|^\s*(?:=|≈|\\approx)", ""),
        (r"(?<=[a-zA-Z])\^(?:\*(?!\*)|\{\*\})", "'"),
        ("根号", " sqrt "),
        (r"\\mathbb\s*\{?\s*R\s*\}?|^\s*(?:\\text\{\s*)?[Aa]ll real numbers\s*\}?\s*$", "ℝ"),
    )
]
_BOLD = re.compile(r"\*{1,2}([^*]+)\*{1,2}")
_GROUPED = re.compile(r"(?<![\d.])(?<!\d,)[1-9]\d{0,2}(?:(?:,\d{3})+(?!,?\d)|(?: \d{3})+(?! ?\d))")
_TOKEN = re.compile(
    r"(\s*)(?:([0-9]+(?:\.(?!\.)[0-9]*)?(?:[eE][+-]?[0-9]+)?|\.[0-9]+(?:[eE][+-]?[0-9]+)?)"
    r"|([a-zA-Z]+)|(\\(?:begin|end)\s*\{[a-zA-Z]+\}|\\[a-zA-Z]+|\\.|\*\*|[<>=]=|\.\.\.|\S))",
    re.DOTALL,
)


class Token(NamedTuple):
    kind: str  # "number", "letter", "word", "function" or "sign"
    text: str
    gap: int = 0  # what comes before it: nothing, white space, or (2) spacing or type that sets it apart


def tokenise(text: str) -> list[Token]:
    tokens: list[Token] = []
    braces: list[str] = []  # for each open brace, the wrapper that it belongs to, or ""
    wrapper, gap = "", 0
    for space, number, letters, sign in _TOKEN.findall(_normalised(text)):
        gap = gap or (1 if space else 0)
        if number:
            tokens.append(Token("number", number, gap))
        elif letters:
            upright = not _UPRIGHT.isdisjoint(braces)
            tokens += _letters(letters, 2 if upright else gap, upright, glued=bool(tokens) and not gap)
        elif sign in _UPRIGHT or sign in _DECORATION:
            wrapper = sign
            continue
        elif sign in _SPACING:
            gap = 2
            continue
        elif sign == "{":
            braces.append(wrapper)
            if wrapper:
                wrapper = ""
                continue
            tokens.append(Token("sign", sign, gap))
        elif sign != "}" or not braces or not braces.pop():
            tokens.append(_sign(sign, gap))
        wrapper, gap = "", 0
    while tokens and tokens[-1].text in (".", ",", "。", ":"):
        tokens.pop()
    if braces:
        tokens.append(Token("sign", "{"))  # so that a wrapper that never closes does not parse
    return tokens


def is_word(letters: str, *, glued: bool) -> bool:
    """Whether a run of letters is a word, and not a product such as `xy` or `abc`."""
    lower = letters.lower()
    if (lower in _SHORT_WORDS and not letters.isupper()) or lower in NUMBER_WORDS or units.is_unmistakable(letters):
        return True
    if len(letters) < (4 if glued else 3) or not letters[1:].islower():
        return False
    return not set(lower).isdisjoint("aeiou") and sorted(set(lower)) != list(lower)


def _normalised(text: str) -> str:
    text = text.strip()
    if bold := _BOLD.fullmatch(text.rstrip(".")):
        text = bold[1]
    if not text.isascii():
        text = _UNICODE.sub(_from_unicode, text.translate(_FULL_WIDTH))
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return _GROUPED.sub(_ungrouped, text).strip()


def _from_unicode(match: re.Match[str]) -> str:
    if match[1] or match[2]:
        return f"{'^' if match[1] else '_'}{{{match[0].translate(_RAISED)}}}"
    return (
        f"\\frac{{{_VULGAR[match[3]][0]}}}{{{_VULGAR[match[3]][1]}}}"
        if match[3]
        else " \\sqrt "
        if match[0] == "√"
        else " \\cbrt "
    )


def _ungrouped(match: re.Match[str]) -> str:
    """`1,234` is one number, but `(1,234)` is a pair."""
    before, after = match.string[: match.start()].rstrip(" -+")[-1:], match.string[match.end() :].lstrip()[:1]
    if before and after and before in "([" and after in ")]" and ",0" not in match[0]:
        return match[0]
    return match[0].replace(",", "").replace(" ", "")


def _letters(letters: str, gap: int, upright: bool, *, glued: bool) -> list[Token]:
    if len(letters) == 1:
        return [Token("letter", letters, gap)]
    if letters in _SPELLINGS or letters.lower() in ("or", "and"):
        return [Token("sign", _SPELLINGS.get(letters, letters.lower()), gap)]
    if letters in FUNCTIONS:
        return [Token("function", FUNCTIONS[letters], gap)]
    if letters[:-1] in FUNCTIONS and letters[-1] in "xy":
        return [Token("function", FUNCTIONS[letters[:-1]], gap), Token("letter", letters[-1])]
    if upright or is_word(letters, glued=glued):
        return [Token("word", letters, gap)]
    return [Token("letter", letter, 0 if index else gap) for index, letter in enumerate(letters)]


def _sign(sign: str, gap: int) -> Token:
    if sign in _SPELLINGS:
        return Token("sign", _SPELLINGS[sign], gap)
    if sign in _LETTERS or sign in _GREEK.values():
        return Token("letter", _LETTERS.get(sign, sign), gap)
    if sign[1:] in FUNCTIONS:
        return Token("function", FUNCTIONS[sign[1:]], gap)
    return Token("word" if sign.isalpha() and sign not in "πℝ" else "sign", sign.replace(" ", ""), gap)
