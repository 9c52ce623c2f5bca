"""Cuts LaTeX, Python's spelling, Unicode and words into one stream of tokens. Only type and spacing are left out."""

import enum
import re
from collections.abc import Iterator

import msgspec

from . import units, vocabulary
from .tree import Function

FUNCTION_NAMES = {
    **{function.value: function.value for function in Function if function not in (Function.GAMMA, Function.MOD)},
    **{f"arc{name}": f"a{name}" for name in "sin cos tan cot sec csc sinh cosh tanh coth".split()},
    **{"Abs": "abs", "ceiling": "ceil", "cosec": "csc", "sqrt": "sqrt", "cbrt": "cbrt", "Integral": "Integral"},
}
_SHORT_WORDS = frozenset("is it of or so to we in no on if the and are for not yes all any but has was how out".split())
_GREEK = dict(
    zip(
        "alpha beta gamma delta epsilon zeta eta theta kappa lambda mu nu xi rho sigma tau phi chi psi omega "
        "Delta Theta Lambda Sigma Phi Psi Omega hbar ell AA".split(),
        "αβγδεζηθκλμνξρστφχψωΔΘΛΣΦΨΩħℓÅ",
        strict=True,
    )
)
_SIGNS = {
    "*": "\\times \\cdot \\ast \\cdotp × · ⋅ ∗",
    "÷": "\\div",
    "-": "− – —",
    "^": "**",
    "±": "\\pm",
    "∓": "\\mp",
    "≤": "<= \\le \\leq \\leqslant \\leqq ⩽ ≦",
    "≥": ">= \\ge \\geq \\geqslant \\geqq ⩾ ≧",
    "<": "\\lt",
    ">": "\\gt",
    "≠": "\\ne \\neq =/=",
    "=": "==",
    "≈": "\\approx \\simeq ≒",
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
    ".": "。",
    ":": "\\colon",
    "%": "\\%",
    "'": "\\prime ′",
    "°": "\\degree \\circ \\textdegree",
    "or": "\\lor \\vee 或 或者",
    "and": "\\land \\wedge 和 且",
    "\\frac": "\\dfrac \\tfrac \\cfrac \\nicefrac \\sfrac",
    "\\binom": "\\dbinom \\tbinom",
    "\\overline": "\\bar",
    "…": "... \\dots \\ldots \\cdots",
    "→": "\\to \\rightarrow \\longrightarrow ->",
    "∑": "\\sum",
    "∏": "\\prod",
    "∫": "\\int",
    "∂": "\\partial",
    "∠": "\\angle",
    "\\lim": "lim",
    "≡": "\\equiv",
    "∇": "\\nabla",
    "\\det": "det",
    "\\vec": "\\overrightarrow",
}
_SPELLINGS = {spelling: sign for sign, spellings in _SIGNS.items() for spelling in spellings.split()}
_LETTERS = {f"\\{prefix}{name}": letter for name, letter in _GREEK.items() for prefix in ("", "var", "up", "text")}
_LETTERS |= {"\\top": "T", "\\intercal": "T", "\\imath": "i", "\\jmath": "j"}
_UPRIGHT, _DECORATION, _SIZES, _THIN_SPACES, _BREAKS = (
    frozenset(f"\\{name}" for name in names.split("|"))
    for names in (
        "text|textbf|textit|textrm|texttt|textsf|textup|textnormal|mathrm|mbox|hbox|operatorname|si|unit|ce",
        "mathbf|mathit|mathsf|mathtt|boldsymbol|bm|pmb|boxed|fbox|underline|emph",
        "left|right|big|Big|bigg|Bigg|bigl|bigr|Bigl|Bigr|displaystyle|textstyle|limits|rm|bf|large|Large|huge|small|!",
        ",|;|:| ||thinspace|enspace|space",
        "quad|qquad|newline",
    )
)
_DELIMITERS = frozenset(("$", "`", "\\(", "\\)", "\\[", "\\]"))

_IDEOGRAPH = "\u3040-\u9fff\uac00-\ud7af"  # scripts in which words are not spaced off from numbers
_KNOWN_WORDS = {*units.CHINESE_WORDS, *_SPELLINGS, *vocabulary.ALL}
_KNOWN_IDEOGRAPHS = sorted((word for word in _KNOWN_WORDS if len(word) > 1 and word >= "\u3040"), key=len, reverse=True)
WORD_PATTERN = (
    rf"[A-Za-zÀ-ÖØ-öø-ɏ\u0400-\u060b\u0620-\u0963\u0971-\u1eff]+|[α-ωΑ-Ωά-ώ]{{4,}}"
    rf"|(?=[{_IDEOGRAPH}])(?:{'|'.join(_KNOWN_IDEOGRAPHS)}|.)"
)
_TOKEN = re.compile(
    r"(\s*)(?:((?:[0-9]+(?:\.(?!\.)[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)"
    rf"|({WORD_PATTERN})|(\\(?:begin|end)\s*\{{[a-zA-Z]+\*?\}}|\\[a-zA-Z]+|\\.|\*\*|=/=|[<>=]=|(?<=\s)!=|(?<=[a-z])!=(?=\S)|->|\.\.\.|\S))",
    re.DOTALL,
)
_PLURAL_INITIALS = re.compile("[A-Z]{2,4}s")  # DVDs
_LONE_IN_BRACES = re.compile(r"\{ (\S+) \}")
_BETWEEN_NUMBERS = re.compile(r" (?<=\d )(?=[\d.])")  # the one space that counts: `1 2` is not `12`


class TokenType(enum.Enum):
    NUMBER = enum.auto()
    LETTER = enum.auto()
    WORD = enum.auto()
    FUNCTION = enum.auto()
    SIGN = enum.auto()


class Gap(enum.IntEnum):
    """How far a token stands from the one before it."""

    NONE = 0
    SPACE = 1
    APART = 2  # by a thin space, by upright type, or by the end of a formula
    BREAK = 3  # by `\quad`, by a new line, or as a formula of its own


class Token(msgspec.Struct, frozen=True, gc=False):
    type: TokenType
    text: str
    gap: Gap = Gap.NONE
    upright: bool = False
    is_cross: bool = False  # A product's sign is always `*`, but between vectors it matters whether it was ×.


NUMBER, LETTER, WORD, FUNCTION, SIGN = TokenType
_NO_GAP, _SPACE, _APART, _BREAK = Gap  # A global is several times quicker to look up than a member.


def tokenise(text: str) -> list[Token]:
    """The text must have been normalised."""
    tokens: list[Token] = []
    braces: list[str] = []  # for each open brace, the command of type that it belongs to, or ""
    wrapper, gap, delimited = "", _NO_GAP, False
    for space, digits, letters, sign in _TOKEN.findall(text):
        if space:
            gap = max(gap, _BREAK if "\n" in space else _SPACE)
        if digits:
            tokens.append(Token(NUMBER, digits, gap))
        elif letters:
            upright = not _UPRIGHT.isdisjoint(braces)
            tokens += _letters(letters, max(gap, _APART) if upright else gap, upright, bool(tokens) and not gap)
        elif sign in _UPRIGHT or sign in _DECORATION:
            wrapper = sign
            continue
        elif sign in _DELIMITERS:
            gap, delimited = max(gap, _BREAK if delimited else _APART), True
            continue
        elif sign in _THIN_SPACES or sign in _BREAKS or sign == "~":
            gap = max(gap, _BREAK if sign in _BREAKS else _APART)
            continue
        elif sign in _SIZES:
            continue
        elif sign == "{":
            braces.append(wrapper)
            if wrapper:
                wrapper = ""
                continue
            tokens.append(Token(SIGN, sign, gap))
        elif sign == "}" and braces and braces.pop():
            continue
        else:
            tokens.append(_sign(sign, gap))
        wrapper, gap, delimited = "", _NO_GAP, False
    if any(braces):
        tokens.append(Token(SIGN, "{"))  # so that a command of type that never closes does not parse
    return tokens


def is_word(letters: str, *, glued: bool) -> bool:
    """Whether a run of letters is a word, and not a product such as `xy` or `abc`."""
    lower = letters.lower()
    if not letters.isascii() or letters in units.UNMISTAKABLE or (not glued and _PLURAL_INITIALS.fullmatch(letters)):
        return True
    if (lower in _SHORT_WORDS and not letters.isupper()) or (len(lower) > 2 and lower in vocabulary.ALL):
        return True
    if len(letters) < (4 if glued else 3) or not letters[1:].islower() or set(lower).isdisjoint("aeiou"):
        return False
    return letters.istitle() or lower[0] not in "aeiou" or sorted(set(lower)) != list(lower)


def spelling(tokens: list[Token]) -> str:
    """Equal for texts that differ only in spacing, type, synonyms, and the case of words."""
    pieces = [
        token.text.casefold()
        if token.type is WORD and _is_caseless(token.text)
        else token.text.removesuffix(".") or "."
        for token in tokens
    ]
    if "\\vec" in pieces or "∇" in pieces:
        pieces = ["×" if token.is_cross else piece for token, piece in zip(tokens, pieces, strict=True)]
    spaced = " ".join(pieces).replace("\\pmod", "\\bmod")
    if "{" in spaced:
        spaced = _LONE_IN_BRACES.sub(lambda group: group[1], spaced)
    return _BETWEEN_NUMBERS.sub("\n", spaced).replace(" ", "")


def _is_caseless(word: str) -> bool:
    if len(word) <= 2:
        return word.lower() in _SHORT_WORDS
    return word[1:].islower() or (word.isupper() and units.symbol_of(word) is None)


def _letters(letters: str, gap: Gap, upright: bool, glued: bool) -> Iterator[Token]:
    if len(letters) == 1 and letters.isascii():
        yield Token(LETTER, letters, gap, upright)
    elif letters in _SPELLINGS or letters.lower() in ("or", "and"):
        yield Token(SIGN, _SPELLINGS.get(letters, letters.lower()), gap)
    elif letters in FUNCTION_NAMES:
        yield Token(FUNCTION, FUNCTION_NAMES[letters], gap)
    elif letters[:-1] in FUNCTION_NAMES and letters[-1] in "xy":
        yield from (Token(FUNCTION, FUNCTION_NAMES[letters[:-1]], gap), Token(LETTER, letters[-1]))
    elif upright or is_word(letters, glued=glued):
        yield Token(WORD, letters, gap, upright)
    else:
        yield from (Token(LETTER, letter, Gap.NONE if index else gap) for index, letter in enumerate(letters))


def _sign(sign: str, gap: Gap) -> Token:
    if sign in _SPELLINGS or sign == "!=":
        return Token(SIGN, _SPELLINGS.get(sign, "≠"), gap, is_cross=sign in ("\\times", "×"))
    if sign in _LETTERS or (sign.isalpha() and sign not in "πℝ"):
        return Token(LETTER, _LETTERS.get(sign, sign), gap)
    if sign[1:] in FUNCTION_NAMES:
        return Token(FUNCTION, FUNCTION_NAMES[sign[1:]], gap)
    return Token(SIGN, sign.replace(" ", ""), gap)
