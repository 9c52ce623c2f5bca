"""Gives digits, separators and Unicode's signs one spelling, before the text is cut into tokens."""

from __future__ import annotations

import re
import unicodedata

_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿ₀₁₂₃₄₅₆₇₈₉", "0123456789+-n0123456789")
# The full-width comma is left out, because it never separates thousands.
_PLAIN = {code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F) if chr(code) != "，"} | str.maketrans(
    {"٫": ".", "٬": ",", "٪": "%", "\u00b5": "μ", "\u2126": "Ω", "\u212b": "Å", "℃": "°C", "℉": "°F", "º": "°"}
    | {"√": " \\sqrt ", "∛": " \\cbrt ", "\u200b": "", "\ufeff": "", "’": "'", "‘": "'", "⁄": "/"}
    | dict.fromkeys("“”«»「」", '"')
)
_ESCAPES = {"\f": "f", "\b": "b", "\t": "t", "\r": "r", "\n": "n"}
_LOST_BACKSLASH = re.compile("\f(?=rac)|\b(?=oxed|inom|egin|eta)|\t(?=ext|imes|heta|an\\b)|\r(?=ight)|\n(?=eq\\b)")
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
_SCRIPTS = re.compile(r"([⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿ]+)|([₀-₉]+)|[¼-¾⅐-⅞]")
_WRAPPED = re.compile(r"\*{1,2}([^*]+)\*{1,2}|'([^']+)'|\"([^\"]+)\"|<\|begin_of_box\|>(.+)<\|end_of_box\|>")
_THIN_SPACE = r"(?:\\[,; ]|[\u00a0\u2009\u202f])"
_UPRIGHT = r"\\(?:text|mathrm)"
_LATEX = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        # `{,}` before three digits groups thousands, unless the number starts with 0 or is grouped in another way.
        (r"\.(?<=\d\.)(?=(?:\d{3}\.)*\d{3}\{,\})", r"\\,"),
        (rf"(\d{_THIN_SPACE}\d{{3}}|(?<![\d.])(?<!,\}})0)\{{,\}}(?=\d)", r"\1."),
        (r"(?<=\d)\{,\}(?=\d\d(?:\{,\}\d\d)*\{,\}\d{3}(?!\d))", ""),
        (rf"(?<=\d)(?:\{{,\}}|,\\!\s*|{_THIN_SPACE})(?=\d{{3}}(?!\d))", ""),
        (r"\{,\}(?<=\d\{,\})(?=\d)", "."),
        (r"(?:\{\s*\}\s*)?\^\s*(?:\{\s*\\circ\s*\}|\\circ)", "°"),
        (r"\^\s*(?:\{\s*((?:\\prime\s*)+)\}|(\\prime))", r"\1\2 "),
        (r"\\left\\\{\s*\\begin\{array\}\{\w+\}(.*?)\\end\{array\}\s*\\right\.", r"\\begin{cases}\1\\end{cases}"),
        (rf"\\[dt]?frac\{{({_UPRIGHT}\{{[^{{}}\d]+\}})\}}\{{({_UPRIGHT}\{{[^{{}}]+\}}(?:\^\d)?)\}}", r" \1/\2"),
        (rf"({_UPRIGHT}\{{)\\frac\{{([^{{}}\d]+)\}}\{{([^{{}}]+)\}}", r"\1\2/(\3)"),
        (r"\\not\s*=", "≠"),
        (r"\\mathring\s*\{A\}", "Å"),
        (r"\\mathbb\s*\{?\s*R\s*\}?", "ℝ"),
        (r"\\(?:text)?color\{\w+\}|\\(?:left|right)\.", ""),
    )
]
_ORDINAL = re.compile(
    r"(?<=\d)(?:\^\{?\\(?:text|mathrm)\s*\{\s*(?:st|nd|rd|th)\s*\}\}?|\^\{(?:st|nd|rd|th)\}|\\text\{(?:st|nd|rd|th)\}"
    r"|\^?(?:st|nd|rd|th)\b)"
)
_TIMES_TEN = re.compile(r"x(?<=[\d ]x) ?(?=10 ?(?:\^|\*\*))")
_STARRED = re.compile(r"\^(?<=[a-zA-Z]\^)(?:\*(?!\*)|\{\*\})")
_GROUPED = re.compile(
    r"(?<![\d.])(?<!\d,)[1-9]\d{0,2}(?:(?:,\d{3})+(?!,?\d)|(?: \d{3})+(?! ?\d)|(?:'\d{3})+(?!\d)|(?:\.\d{3}){2,}(?!\d))"
)
_INDIAN = re.compile(r"(?<![\d.,])[1-9]\d?(?:,\d\d)+,\d{3}(?!,?\d)")


def normalised(text: str) -> str:
    text = repaired(text).strip()
    if not text.isascii():
        text = _SCRIPTS.sub(_as_latex, with_ascii_digits(text).translate(_PLAIN))
    while wrapped := _WRAPPED.fullmatch(text.rstrip(".")):
        text = wrapped[wrapped.lastindex or 0].strip()
    if "\\" in text or "{,}" in text or not text.isascii():
        for pattern, replacement in _LATEX:
            text = pattern.sub(replacement, text)
    text = _STARRED.sub("'", _TIMES_TEN.sub("*", _ORDINAL.sub(" ", text)))
    return _GROUPED.sub(_ungrouped, text)


def repaired(text: str) -> str:
    """LaTeX that went through one escaping too few, so that `\\frac` holds a form feed, or one too many."""
    text = _LOST_BACKSLASH.sub(lambda match: "\\" + _ESCAPES[match[0]], text)
    return text if "\\begin{" in text else re.sub(r"\\\\(?=[a-zA-Z]{2})", r"\\", text)


def with_ascii_digits(text: str) -> str:
    return text if text.isascii() else _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), text)


def without_indian_groups(text: str) -> str:
    """`1,25,000` is one number where one is expected. Elsewhere it may be a list, as `5,25,125` is."""
    return _INDIAN.sub(lambda match: match[0].replace(",", ""), text)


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
