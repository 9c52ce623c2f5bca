"""Reads a judge's reply. Only its end counts, so a verdict that it quotes or reconsiders does not."""

import json
import re
from dataclasses import dataclass
from typing import NamedTuple

_LINE_CHARS = 1000
_JSON_CHARS = 2**15
_MOST_BROKEN_OBJECTS = 64
_WORDS = dict.fromkeys(("yes", "correct", "true", "1"), 1.0) | dict.fromkeys(("no", "incorrect", "false", "0"), 0.0)
_NUMBER = r"[-+]?\d{1,6}(?:\.\d{1,20})?"
_SCORE_TEXT = rf"(?P<score>{_NUMBER})(?:[*_]{{0,3}}(?: ?/ ?| out of )(?P<top>{_NUMBER}))?"
_ESCAPE = re.compile(r'(\\(?:["\\/nt]|u[0-9a-fA-F]{4}))|\\')
_DECODER = json.JSONDecoder(strict=False)


def _closing(label: str, value: str) -> re.Pattern[str]:
    """The label and its value as a line's whole last sentence, perhaps in bold, but not in quotation marks."""
    lead = r"(?:^|[.!?。] |</think>)[*_#` ]{0,8}(?:(?:final|so|thus|hence|therefore),? [*_]{0,3})?"
    return re.compile(rf"{lead}{label}[*_ ]{{0,4}}[:：][*_ ]{{0,6}}({value})[*_`.! ]{{0,8}}$", re.IGNORECASE)


_VERDICT = _closing("VERDICT", "YES|NO")
_SCORE = _closing("SCORE", _SCORE_TEXT)


class Scale(NamedTuple):
    """The lowest and the highest score."""

    low: float
    high: float

    def share(self, score: float) -> float:
        return (score - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class VerdictFormat:
    """Where a reply has its verdict: under a key of its last JSON object, or else on its last line."""

    pattern: re.Pattern[str] | None = None
    json_key: str | None = None
    scale: Scale | None = None  # Without one, the verdict is a yes or a no.

    def read(self, content: str) -> float | None:
        """The value from 0 to 1, or None if the reply gives none, or gives two that differ."""
        if content.lstrip().startswith("<think>") and "</think>" not in content:
            return None
        if self.json_key:
            return self._value(_json_value(content, self.json_key))
        line = content.rstrip().rpartition("\n")[2].strip()[-_LINE_CHARS:]
        pattern = self.pattern or (_SCORE if self.scale else _VERDICT)
        values = {
            self._value(match[match.lastindex or 0]) if self.scale or match.lastgroup not in _WORDS else _named(match)
            for match in pattern.finditer(line)
        }
        return values.pop() if len(values) == 1 else None

    def _value(self, text: str) -> float | None:
        if not self.scale:
            return _WORDS.get(text.strip().lower().removesuffix(".0"))
        found = re.fullmatch(_SCORE_TEXT, text.strip(), re.IGNORECASE)
        if not found or float(found["top"] or self.scale.high) != self.scale.high:
            return None
        share = self.scale.share(float(found["score"]))
        return share if 0 <= share <= 1 else None


def _named(match: re.Match[str]) -> float:
    return _WORDS[str(match.lastgroup)]


def _json_value(content: str, key: str) -> str:
    """The key's value in the last object, as text. Judges write LaTeX in their reasons and do not escape it."""
    text = _ESCAPE.sub(lambda escape: escape[1] or r"\\", content[-_JSON_CHARS:].rpartition("</think>")[2])
    last: dict[str, object] = {}
    end = broken = 0
    for start in re.finditer(r'\{\s*"', text):
        if start.start() >= end:
            try:
                last, end = _DECODER.raw_decode(text, start.start())
                if text.endswith("{", 0, start.start()) and text.startswith("}", end):
                    end += 1  # The braces are doubled, as in Python's templates.
            except (ValueError, RecursionError):
                if (broken := broken + 1) > _MOST_BROKEN_OBJECTS:
                    return ""
    # An object that is broken or cut off may hold a whole one, which the policy wrote and the judge quoted.
    rest, name = text[end:], re.escape(key)
    if re.search(rf"""["']{name}["']\s*:|[{{,]\s*{name}\s*:""", rest, re.I) or rest.count("}") > rest.count("{"):
        return ""
    return str(last.get(key, {name.casefold(): value for name, value in last.items()}.get(key.casefold(), "")))
