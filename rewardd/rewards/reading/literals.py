"""Finds the literal text of a reply: closed fences, JSON strings, and the text values of tool calls.

A token or a tag in there means nothing, so whatever looks for one searches a copy in which these are blanked.
"""

import re
from typing import NamedTuple

_TAG = re.compile(r'<(?:parameter=[^<>\n]{1,100}>|arg_value>|\|"\|>|s>)')
_START = re.compile(rf'"|````*|~~~~*|{_TAG.pattern}')
_VALUE_ENDS = {"<pa": "</parameter>", "<ar": "</arg_value>", '<|"': '<|"|>'}
_STRING = re.compile(r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"(?=\s*(?:[:,}\])<]|\Z))')
_BEFORE_A_STRING = frozenset(("", *"{[(,:=>"))
_STRUCK_OUT = re.compile(r"<s>[^<\n]{1,200}</s>")  # HTML's tag, which ends with what is also an end token

_LANGUAGE = r"[a-zA-Z][\w+#.-]{0,30}"
_ON_ITS_OWN_LINE = re.compile(rf"[ \t]*(?:({_LANGUAGE})(?:[ \t:{{][^`\n]{{0,200}})?)?\r?\n")
_AFTER_A_SENTENCE = re.compile(rf"({_LANGUAGE})?[ \t]*\r?\n")
_ON_ONE_LINE = re.compile(r"(json)?([^`\n]+)```(?![`\w])", re.IGNORECASE)
_OPENS_ANOTHER = re.compile(rf"(?!user|assistant){_LANGUAGE}(?<!\.)[ \t]*\r?\n")
_ENDS_THE_LINE = re.compile(r"[ \t\r]*(?:<[^<>\n]{1,40}>|\n|\Z)")
_LONGEST_MARK = 8
_LOOK_BACK = 200
BLANK = "\x02"


class Fence(NamedTuple):
    """A closed code block, and where it stands in its text."""

    language: str  # in lower case, and empty if it names none
    code: str  # which ends with a line break, unless the whole fence is on one line
    start: int
    end: int


class Blanked(NamedTuple):
    """A text without its literal text. It has the same length, so positions hold."""

    text: str
    fences: list[Fence]


def blanked(text: str) -> Blanked:
    if not ('"' in text or "`" in text or "~" in text or ("<" in text and _TAG.search(text))):  # Most texts have none.
        return Blanked(text, [])
    pieces: list[str] = []
    fences: list[Fence] = []
    unclosed: dict[str, int] = {}  # For each opening, where the search for its end failed. That keeps the time linear.
    copied = position = 0
    while opening := _START.search(text, position):
        mark, (start, position) = opening[0], opening.span()
        if mark[0] not in "`~":
            end = _end_of_value(text, opening, unclosed)
        elif fence := _fence(text, opening, unclosed):
            fences.append(fence)
            end = fence.end
        else:
            continue
        if end > start:
            pieces += text[copied:position], BLANK * (end - position)
            copied = position = end
    return Blanked("".join(pieces) + text[copied:], fences)


def left_open(prompt: str, completion: str) -> str:
    """The end of a prompt, from a fence that it leaves open for the completion. Empty if there is none."""
    start = prompt.rfind("```")
    info = _ON_ITS_OWN_LINE.match(prompt + "\n", start + 3)
    if start < 0 or not info or any(fence.end > start for fence in blanked(prompt).fences):
        return ""
    # Only a prompt's end may be at hand, so a bare mark may as well close a fence. The completion shows which.
    is_continued = not completion.lstrip().startswith("```") and (info[1] or completion.count("```") % 2)
    ends_the_prompt = info.end() >= len(prompt.rstrip()) or not _line_before(prompt, start).strip()
    if not (is_continued and ends_the_prompt):
        return ""
    return prompt[start:] + ("" if info.end() <= len(prompt) or completion.startswith("\n") else "\n")


def _end_of_value(text: str, opening: re.Match[str], unclosed: dict[str, int]) -> int:
    """Where the string or the value ends that opens here, or -1 if none does."""
    mark, start = opening[0], opening.start()
    if mark == '"':
        before = text[max(start - _LOOK_BACK, 0) : start].rstrip()[-1:]
        return string.end() if before in _BEFORE_A_STRING and (string := _STRING.match(text, start)) else -1
    if mark == "<s>":  # Around a whole text, the pair is the tokens for its beginning and its end.
        struck = _STRUCK_OUT.match(text, start)
        return struck.end() if struck and (start or text[struck.end() : struck.end() + 2].strip()) else -1
    closing = _VALUE_ENDS[mark[:3]]
    if closing in unclosed or (end := text.find(closing, opening.end())) < 0:
        unclosed[closing] = len(text)
        return -1
    return end + len(closing)


def _fence(text: str, opening: re.Match[str], unclosed: dict[str, int]) -> Fence | None:
    mark, start = opening[0], opening.start()
    if mark == "```" and (inline := _ON_ONE_LINE.match(text, opening.end())):
        return Fence((inline[1] or "").lower(), inline[2], start, inline.end())
    before = _line_before(text, start)
    starts_the_line = not before.strip() or before.endswith(">")
    info = (_ON_ITS_OWN_LINE if starts_the_line else _AFTER_A_SENTENCE).match(text, opening.end())
    if not info or len(mark) > _LONGEST_MARK or start < unclosed.get(mark, 0):
        return None
    language, indent = (info[1] or "").lower(), len(before) - len(before.lstrip())
    quotes, counted = 0, info.end()
    for run in re.compile(f"{mark}+").finditer(text, info.end()):
        line = _line_before(text, run.start())
        if line.strip():
            if mark[0] == "`" and _ENDS_THE_LINE.match(text, run.end()) and "#" not in line and mark not in line:
                return Fence(language, text[info.end() : run.start()] + "\n", start, run.end())
            continue
        quotes += text.count('"""', counted, run.start()) + text.count("'''", counted, run.start())
        counted = run.start()
        if quotes % 2 and len(line) >= indent + 4:  # A docstring may hold a fenced example.
            continue
        if _OPENS_ANOTHER.match(text, run.end()):  # This one was given up.
            unclosed[mark] = run.start()
            return None
        return Fence(language, text[info.end() : run.start() - len(line)], start, run.end())
    unclosed[mark] = len(text)
    return None


def _line_before(text: str, position: int) -> str:
    return text[max(position - _LOOK_BACK, 0) : position].rpartition("\n")[2]
