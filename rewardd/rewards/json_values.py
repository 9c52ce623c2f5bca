"""JSON in replies and in datasets: reading it, finding it, and comparing it by value."""

import contextlib
import json
import re
from collections.abc import Hashable
from typing import TypeAlias

import msgspec

from .answers import final_answer
from .definition import Unusable
from .reading import NoAnswer, visible
from .reading.boxes import last_run
from .reading.literals import blanked
from .reply import Reply

Json: TypeAlias = "bool | int | float | str | list[Json] | dict[str, Json] | None"

# With a fixed limit, no verdict depends on how much of the stack happens to be left.
DEEPEST = 64
_FENCE = "```"
_UNCLOSED = re.compile(r"```(?:json\s|\r?\n[{\[])(?![^`]*```)", re.IGNORECASE)  # a last fence that is cut off
_LANGUAGE = re.compile(r"\Ajson", re.IGNORECASE)


class NotJson(NoAnswer):
    def __init__(self, problem: str) -> None:
        super().__init__("the answer is not JSON", f"the answer is not JSON: {problem}")
        self.problem = problem


def parse(text: str, *, keys_may_repeat: bool = False) -> Json:
    """Strict JSON, so NaN is none. Raises NotJson."""
    too_deep = NotJson(f"it is nested more than {DEEPEST} deep")
    try:
        value: Json = msgspec.json.decode(text)
        if not keys_may_repeat:
            json.loads(text, object_pairs_hook=unique, parse_int=str)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise NotJson(str(error)) from None
    except RecursionError:
        raise too_deep from None
    level = [value]
    for _ in range(DEEPEST + 1):
        containers = [entry for entry in level if isinstance(entry, list | dict)]
        if not containers:
            return value
        level = [inner for entry in containers for inner in (entry.values() if isinstance(entry, dict) else entry)]
    raise too_deep


def unique(members: list[tuple[str, Json]]) -> dict[str, Json]:
    """A parser that kept only the last of two values would let a reply offer both."""
    if len(found := dict(members)) < len(members):
        raise NotJson("a key comes twice")
    return found


def stored(value: Json, what: str) -> Json:
    """A dataset's value, which may be stored as JSON text."""
    try:
        return parse(value, keys_may_repeat=True) if isinstance(value, str) else value
    except NotJson as error:
        raise Unusable(f"{what} is text, but not JSON: {error.problem}") from None


def unfenced(text: str) -> str:
    """Without the code fence that wraps all of it."""
    text = text.strip().removesuffix(_FENCE)
    return _LANGUAGE.sub("", text.removeprefix(_FENCE)) if text.startswith(_FENCE) else text


def json_answer(reply: Reply) -> tuple[str, Json]:
    """The text and the value of the whole answer, else of its box, else of its last JSON fence or its stated answer.

    Raises NoAnswer.
    """
    body = visible(reply).body
    with contextlib.suppress(NotJson):
        return (text := unfenced(body).strip()), parse(text)
    blank, fences = blanked(body)
    # A fence that names no language may be an example's input or output, so one that starts like JSON comes first.
    fences = [fence for fence in fences if not fence.language or fence.language.startswith("json")]
    likely = [fence for fence in fences if fence.language or fence.code.lstrip().startswith(("{", "["))] or fences
    if last_run(body, blank):
        text = re.sub(r"(?<!\\)\\([{}])", r"\1", final_answer(reply).text)  # LaTeX's braces are escaped.
    elif unclosed := _UNCLOSED.search(blank):
        text = unfenced(body[unclosed.start() :]).strip()
    elif likely:
        text = likely[-1].code.strip()
    elif not text.startswith(("{", "[")):  # Broken JSON must not pass for a statement of its "answer" key.
        text = final_answer(reply).text
        if text.startswith(("{", "[")):  # A stated answer ends with its first line, and JSON may go on.
            with contextlib.suppress(NotJson):
                return (rest := text + body.partition(text)[2].rstrip()), parse(rest)
    return text, parse(text)


def comparable(value: Json) -> Hashable:
    """Equal for equal JSON values: the order of keys does not count, 1 is 1.0, and true is not 1."""
    if isinstance(value, dict):
        return frozenset((key, comparable(inner)) for key, inner in value.items())
    if isinstance(value, list):
        return tuple(map(comparable, value))
    return (bool, value) if isinstance(value, bool) else value
