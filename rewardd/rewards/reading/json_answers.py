"""Finds the last JSON object that has an `answer` key."""

import json
import re
from typing import NamedTuple

_MOST_TRIED = 12
_KEYS = ("answer", "final_answer")
_KEY = re.compile(r"""nswer["'] ?:""")
_OBJECT = re.compile(r'\{\s*"')
_BARE_COMMAND = re.compile(r"\\(?<!\\\\)(?=(?![nu])[a-zA-Z]{2})")  # models forget to escape LaTeX
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, strict=False)  # numbers stay as they were written
# A member of an object that is nested, or is in Python's quotes, or is not quite JSON in some other way.
_MEMBER = re.compile(
    r"""[{,]\s*(["'])(?:final_)?[aA]nswer\1 ?: *(?:(["'])([^\n]{0,200}?)\2|(-?[\d.]+))(?=\s*(?:\}|,\s*["'}]))"""
)


class JsonAnswer(NamedTuple):
    text: str
    start: int
    end: int


def last_json_answer(text: str, after: int) -> JsonAnswer | None:
    """Only an object that ends past the given position counts."""
    if "{" not in text or not _KEY.search(text):
        return None
    found = _decoded(text)
    if not found and (members := list(_MEMBER.finditer(text, after))):
        found = JsonAnswer(members[-1][3] or members[-1][4] or "", *members[-1].span())
    return found if found and found.end > after else None


def _decoded(text: str) -> JsonAnswer | None:
    found, position = None, 0
    escaped = _BARE_COMMAND.sub(r"\\\g<0>", text)
    for _ in range(_MOST_TRIED):
        if not (opening := _OBJECT.search(escaped, position)):
            break
        try:
            members, position = _DECODER.raw_decode(escaped, opening.start())
        except (ValueError, RecursionError):
            position = opening.end()
            continue
        if values := [value for key, value in members.items() if key.lower() in _KEYS]:
            found = JsonAnswer(_spelled(values[-1]), opening.start(), position - (len(escaped) - len(text)))
    return found


def _spelled(value: object) -> str:
    if isinstance(value, list) and all(isinstance(member, str) for member in value):
        return ", ".join(value)
    return value.strip() if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
