"""Cuts a text into words, sentences and paragraphs, and tells its language. All of it takes linear time."""

from __future__ import annotations

import functools
import re
from typing import TYPE_CHECKING
from unicodedata import normalize

from .arguments import Language

if TYPE_CHECKING:
    from langdetect import DetectorFactory
    from nltk.tokenize.punkt import PunktSentenceTokenizer

words = re.compile(r"\w+").findall
_SPOKEN_WORD = re.compile(r"[^\W_]+(?:(?:[-']|(?<=\d)[.,](?=\d))[^\W_]+)*")
_TAG = r"(?<!<)</?(?i:%s)(?: [a-z]+=[^<>]{1,100}| ?/)?>"
_MARKUP = re.compile(_TAG % "[abisu]|em|strong|span|code|mark|su[bp]" + "|[*`\u00ad\u200b\u2060\ufeff]")
_PARTING_MARKUP = re.compile(_TAG % "p|[bh]r|div|li|[ou]l|h[1-6]" + r"|(?m:^ {0,8}(?:\d\d?[.)]|[-*•]|#+) )")
# Where a reader starts a new sentence, and Punkt does not.
_BREAK = re.compile(r"\n\s*\n|(?<=。)|(?<=[a-z]{2}[.!?])(?=[A-Z][a-z])|(?<=\.\.\.) (?=[A-Z][a-z])")
TWINS = str.maketrans("’‘“”‐‑", "''\"\"--")

_LANGUAGE_SAMPLE = 10_000  # characters. langdetect uses no more, but would first clean the whole text.


def preload() -> None:
    is_in_language(sentences("It works. So it does.")[0], "en")


def spoken_words(text: str, *, keep_case: bool = False) -> list[str]:
    """The words as a reader counts them: without case, punctuation or markup, and with "don't" as one."""
    return _SPOKEN_WORD.findall(unmarked(text) if keep_case else unmarked(text).casefold())


def unmarked(text: str) -> str:
    return _MARKUP.sub("", _PARTING_MARKUP.sub("\n\n", normalize("NFKC", text.translate(TWINS)))).replace("_", " ")


def spoken_sentences(text: str) -> list[list[str]]:
    """The words of each sentence that has any."""
    found = (spoken_words(sentence) for part in _BREAK.split(unmarked(text)) for sentence in sentences(part))
    return list(filter(None, found))


def has_shape(text: str, brackets: str, shape: str) -> bool:
    """Matches only its words and these brackets, with a "w" for each word. "U.S." and "10:30" are one."""
    outline = _SPOKEN_WORD.sub("w", re.sub("[.:/&]", "", unmarked(text)))
    return bool(re.fullmatch(shape, re.sub(f"[^w{re.escape(brackets)}]", "", outline).replace(brackets, "")))


def occurrences(text: str, keyword: str) -> int:
    """As a substring, in any case."""
    return text.lower().count(keyword.strip().lower())


def whole_word(word: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(word.strip())}(?!\w)")


def parts_between(text: str, divider: str) -> list[str]:
    """Blank parts at the two ends do not count. With one in the middle, there are no proper parts at all."""
    parts = [part.strip() for part in text.split(divider)]
    return list(filter(None, parts)) if all(parts[1:-1]) else []


def sentences(text: str) -> list[str]:
    found: list[str] = _punkt().tokenize(text)
    return found


def is_in_language(text: str, language: Language) -> bool:
    """A text with no letters is in no language. The code "zh" stands for both "zh-cn" and "zh-tw"."""
    from langdetect import LangDetectException

    detector = _languages().create()
    detector.append(text[:_LANGUAGE_SAMPLE])
    try:
        found: str = detector.detect()
    except LangDetectException:
        return False
    return language in (found, found.partition("-")[0])


@functools.cache
def _punkt() -> PunktSentenceTokenizer:
    from nltk.tokenize.punkt import PunktSentenceTokenizer

    return PunktSentenceTokenizer()  # It is untrained, so nothing has to be downloaded.


@functools.cache
def _languages() -> DetectorFactory:
    from importlib import resources

    from langdetect import DetectorFactory

    factory = DetectorFactory()
    # langdetect samples at random, and its own loader takes the profiles in the file system's order.
    profiles = sorted((resources.files("langdetect") / "profiles").iterdir(), key=lambda file: file.name)
    factory.load_json_profile([file.read_text("utf-8") for file in profiles])
    factory.set_seed(0)
    return factory
