"""Takes off what only decorates an answer: HTML, emoji, look-alike characters, and text that is struck out."""

import re

from .literals import blanked

_MARKUP = re.compile(
    r"~~(?<![^\s*{$(:>]~~)(?=[^\s~])[^~]{1,300}(?<!\s)~~|<(s|del|strike)>.{0,300}?</\1>"
    r"|</?(?:(?P<bold>b|strong)|(?P<breaks>p|br|div|li|h[1-6])|i|em|u|mark|span)(?: [a-z]+=[^<>]{1,100}| ?/)?>"
    r"|<\|(?!\w+_of_box)\w{1,30}\|>"
)
_TAG = re.compile(r"<[/|]?\w+[ |/>]")
_HYPHENS = "\u2010\u2011\u2012"
# Crosses, question marks and signs of arithmetic bear on an answer, so they are left out.
_EMOJI = re.compile(
    "[\u2600-\u27bf\u2b50\u2b1b\u2b1c∎□■▶►\U0001f300-\U0001faff](?<![❌❎❓❔✖✗✘➕➖➗⛔🚫👎💯🔟])[\ufe0f\u200d]*"
)


def plain(text: str) -> str:
    """The text as Markdown, without what is struck out. Fences and JSON strings stay as they are."""
    for hyphen in filter(text.__contains__, _HYPHENS):
        text = text.replace(hyphen, "-")
    if not (("<" in text and _TAG.search(text)) or ("~" in text and "~~" in text)):
        return text
    blank, pieces, copied = blanked(text).text, list[str](), 0
    for markup in _MARKUP.finditer(text):
        if blank[markup.start()] == markup[0][0]:
            pieces += text[copied : markup.start()], "**" if markup["bold"] else "\n" if markup["breaks"] else " "
            copied = markup.end()
    return "".join(pieces) + text[copied:]


def without_emoji(text: str) -> str:
    """A text that has nothing else keeps them, because they are then the answer."""
    if text.isascii():
        return text
    bare, count = _EMOJI.subn(" ", text)
    return (bare.strip() or text) if count else text
