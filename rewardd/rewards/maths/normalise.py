"""Gives digits, separators and Unicode's signs one spelling, before the text is cut into tokens."""

import re
import unicodedata

_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿ₀₁₂₃₄₅₆₇₈₉", "0123456789+-n0123456789")
# The full-width comma is left out, because it never separates thousands.
_PLAIN = {code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F) if chr(code) != "，"} | str.maketrans(
    {"٫": ".", "٬": ",", "٪": "%", "\u00b5": "μ", "\u2126": "Ω", "\u212b": "Å", "℃": "°C", "℉": "°F", "º": "°"}
    | {"√": " \\sqrt ", "∛": " \\cbrt ", "\u200b": "", "\ufeff": "", "’": "'", "‘": "'", "⁄": "/"}
    | dict.fromkeys("\u00a0\u2009\u202f", " ")
    | dict.fromkeys("\u2010\u2011\u2012", "-")
    | dict.fromkeys("“”«»「」", '"')
)
_ESCAPES = {"\f": "f", "\b": "b", "\t": "t", "\r": "r", "\n": "n"}
_LOST_BACKSLASH = re.compile("\f(?=rac)|\b(?=oxed|inom|egin|eta)|\t(?=ext|imes|heta|an\\b)|\r(?=ight)|\n(?=eq\\b)")
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
_SCRIPTS = re.compile(r"([⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿ]+)|([₀-₉]+)|[¼-¾⅐-⅞]")
_WRAPPED = re.compile(r"\*{1,2}([^*]+)\*{1,2}|'([^']+)'|\"([^\"]+)\"|<\|begin_of_box\|>(.+)<\|end_of_box\|>")
_THIN_SPACE = r"\\[,; ]"
_UPRIGHT = r"\\(?:text|mathrm)"
_SET_UPRIGHT = rf"(?:{_UPRIGHT}\{{[^{{}}\d]+\}}(?:\^(?:\d|\{{-?\d\}}))?(?:\\cdot|{_THIN_SPACE}|[ ·])*)+"
_GAP = r"(?:[ ~]|\\[,;! ])*"
_MOD = r"(?:\\b?mod|\\(?:text|mathrm|operatorname)\{ ?mod(?:ulo)? ?\}|(?<![\\a-z{])mod(?:ulo)?)(?![a-z])"
_ENDING = "(?:st|nd|rd|th)"
# Each rewrite is a literal that the text must hold, which spares most searches, then a pattern and its replacement.
_REWRITES = [
    (literal, re.compile(pattern), replacement)
    for literal, pattern, replacement in (
        # `{,}` before three digits groups thousands, unless the number starts with 0 or is grouped in another way.
        ("{,}", r"(?<=\d)\.(?=(?:\d{3}\.)*\d{3}\{,\})", r"\\,"),
        ("{,}", rf"(\d{_THIN_SPACE}\d{{3}}|(?<![\d.])(?<!,\}})0)\{{,\}}(?=\d)", r"\1."),
        ("{,}", r"(?<=\d)\{,\}(?=(?:\d\d\{,\})*\d{3}(?!\d))", ""),
        ("{,}", r"(?<=\d)\{,\}(?=\d)", "."),
        (",\\!", r"(?<=\d),\\!\s*(?=\d{3}(?!\d))", ""),
        (",", r"(?<=\d)(?:\\text\{,\}|,\\,(?=0))(?=\d{3}(?!\d))", ","),
        ("~", r"~(?<=\d~)(?=\d{3}(?!\d))", ""),
        ("\\", rf"{_THIN_SPACE}(?<=\d..)(?=\d{{3}}(?!\d))", ""),
        ("\\circ", r"\\(?:overset|stackrel)\{\\circ\}\{(?:A|\\\w+\{A\})\}", "Å"),
        ("\\circ", r"(?:\{\s*\}\s*)?\^\s*(?:\{\s*\\circ\s*\}|\\circ)", "°"),
        ("\\prime", r"\^\s*(?:\{\s*((?:\\prime\s*)+)\}|(\\prime))", r"\1\2 "),
        ("*", r"\^(?<=[a-zA-Z]\^)(?:\*(?!\*)|\{\*\})", "'"),
        ("10", r"x(?<=[\d ]x) ?(?=10 ?(?:\^|\*\*))", "*"),
        ("\\right.", r"\\left\\\{\s*\\begin\{array\}\{\w+\}(.*?)\{array\}", r"\\begin{cases}\1{cases}"),
        # A unit may be set as a fraction.
        ("frac{\\", rf"\\[dt]?frac\{{({_SET_UPRIGHT})\}}\{{({_SET_UPRIGHT})\}}", r" \1/\2"),
        ("{\\frac", rf"({_UPRIGHT}\{{)\\frac\{{([^{{}}\d]+)\}}\{{([^{{}}]+)\}}", r"\1\2/(\3)"),
        # A modulus in brackets names a class, and is only spelled. A bare one is an operation.
        ("mod", rf"(?:\\left)?\({_GAP}{_MOD}{_GAP}([^()]{{1,40}}?)(?:\\right)?\)", r" \\pmod{\1}"),
        ("mod", rf"{_MOD}(?={_GAP}(?:[\d{{]|[a-z]\b))", r" \\bmod "),
        # An upright e between digits is E-notation, but `5\mathrm{e} - 1` has Euler's number.
        (
            "{e",
            rf"(\.\d+|\d(?=[^-+]{{0,12}}\}}[\d{{]|\\text))(?:\\,)?{_UPRIGHT}\{{e(?:\}}(?=[-+{{]*\d)|([-+]?\d+|[-+])\}})",
            r"\1e\2",
        ),
        ("{E", rf"(\d)(?:\\,| )?{_UPRIGHT}\{{E(?:\}}(?:\\,)?(?=[-+{{}}]*\d)|([-+]?\d+)\}})", r"\1e\2"),
        ("{", r"(?<=\d[eE])(?:\{([-+]?\d+)\}|\{([-+])\}(?=\d))", r"\1\2"),
        ("\\not", r"\\not\s*=", "≠"),
        ("\\math", r"\\mathring\s*\{(?:A|\\\w+\{A\})\}", "Å"),
        ("{\\rm", r"\{\\rm\b", r"\\mathrm{"),
        ("\\hspace", r"\\hspace\{[^{}]*\}", r"\\quad "),
        # Digits recur where they have a dot or a line of Unicode's, or where they trail off after repeating.
        ("\u0307", "(\\d)\u0307", r"\\dot{\1}"),
        ("\u0305", "(\\d)\u0305", r"\\dot{\1}"),
        (".", r"(\.\d{0,6}?)(?:(\d)\2{2,}|(\d{2,6}?)\3+)\s*(?:\.\.\.|…|\\[lc]?dots)", r"\1\\overline{\2\3}"),
        ("\\math", r"\\mathbb\s*\{?\s*R\s*\}?", "ℝ"),
        ("<sup>", r"<sup>([^<]*)</sup>", r"^{\1}"),
        ("cancel", r"\\[xb]?cancel\{[^{}]*\}", " "),
        ("color", r"\\(?:text)?color\{\w+\}", ""),
        ("t.", r"\\(?:left|right)\.", ""),
    )
]
_ORDINAL = re.compile(
    rf"(\d)(?:\^\{{{_UPRIGHT}\s*\{{\s*{_ENDING}\s*\}}\}}|\^?{_UPRIGHT}\{{{_ENDING}\}}|\^\{{{_ENDING}\}}|\^?{_ENDING}\b)"
)
_GROUPED = re.compile(
    r"[1-9](?<![\d.].)(?<!\d,.)\d{0,2}"
    r"(?:(?:,\d{3})+(?!,?\d)|(?: \d{3})+(?! ?\d)|(?:'\d{3})+(?!\d)|(?:\.\d{3}){2,}(?!\d))"
)
_DECIMAL_COMMA = re.compile(r"(?<![\d.,])(\d+|\d{1,3}(?:\.\d{3})+),(\d{1,2}|\d{4,})(?![.,]?\d)")
_INDIAN = re.compile(r"(?<![\d.,])[1-9]\d?(?:,\d\d)+,\d{3}(?!,?\d)")


def normalised(text: str) -> str:
    text = repaired(text).strip()
    if not text.isascii():
        text = _SCRIPTS.sub(_as_latex, with_ascii_digits(text).translate(_PLAIN))
    while wrapped := _WRAPPED.fullmatch(text.rstrip(".")):
        text = wrapped[wrapped.lastindex or 0].strip()
    for literal, pattern, replacement in _REWRITES:
        if literal in text:
            text = pattern.sub(replacement, text)
    return _GROUPED.sub(_ungrouped, _ORDINAL.sub(lambda ordinal: ordinal[1] + " ", text))


def repaired(text: str) -> str:
    """LaTeX that went through one escaping too few, so that `\\frac` holds a form feed, or one too many."""
    text = _LOST_BACKSLASH.sub(lambda match: "\\" + _ESCAPES[match[0]], text)
    return text if "\\\\" not in text or "\\begin{" in text else re.sub(r"\\\\(?=[a-zA-Z]{2})", r"\\", text)


def with_ascii_digits(text: str) -> str:
    return text if text.isascii() else _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), text)


def without_indian_groups(text: str) -> str:
    """`1,25,000` is one number where one is expected. Elsewhere it may be a list, as `5,25,125` is."""
    return _INDIAN.sub(lambda match: match[0].replace(",", ""), text)


def with_a_decimal_comma(text: str) -> str:
    """`3,75` and `1.234,5` are one number where one is expected. Elsewhere they are lists."""
    return _DECIMAL_COMMA.sub(lambda match: f"{match[1].replace('.', '')}.{match[2]}", text)


def _as_latex(match: re.Match[str]) -> str:
    if match[1] or match[2]:
        return f"{'^' if match[1] else '_'}{{{match[0].translate(_RAISED)}}}"
    top, bottom = unicodedata.normalize("NFKD", match[0]).split("⁄")
    return f"\\frac{{{top}}}{{{bottom}}}"


def _ungrouped(match: re.Match[str]) -> str:
    """`1,234` is one number, but `(1,234)` is a pair."""
    before = match.string[: match.start()].rstrip(" -+")[-1:]
    after = match.string[match.end() :].lstrip().removeprefix("\\right")[:1]
    if before and after and before in "([" and after in ")]" and ",0" not in match[0]:
        return match[0]
    return re.sub(r"\D", "", match[0])
