"""What every built-in reward takes: a completion with its tags."""

from __future__ import annotations

import functools
import re
from typing import NamedTuple


class Tags(NamedTuple):
    think_open: str = "<think>"
    think_close: str = "</think>"
    answer_open: str = "<answer>"
    answer_close: str = "</answer>"

    @staticmethod
    @functools.lru_cache(64)
    def named(think: str, answer: str) -> Tags:
        tags = Tags(*_pair(think), *_pair(answer))
        if len(set(tags)) < len(tags):
            raise ValueError("the four tags must differ from each other. Change think_tags or answer_tags.")
        return tags


class Reply(NamedTuple):
    """A completion, with what is needed to tell its parts apart. `reading` does that."""

    content: str
    reasoning: str | None = None  # the think block, where a chat template's parser took it out
    tags: Tags = Tags()
    prefilled: bool | None = None  # whether the prompt opens the think block, if that is known
    end_tokens: tuple[str, ...] = ()  # besides those that are known
    opened: str = ""  # the end of the prompt, from a fence that the completion continues
    messages: object = None  # all of a conversational completion, of which `content` is the assistant's last text

    @property
    def raw(self) -> str:
        """The text as other scorers see it, for styles."""
        return self.tags.think_open + self.content if self.prefilled else self.content


def one_line_blocks(text: str, tags: Tags) -> list[str]:
    """The answer blocks that a lazy pattern finds. One that is not closed uses up its line, so the time is linear."""
    pattern = f"(?m){re.escape(tags.answer_open)}(.*?)({re.escape(tags.answer_close)}|$)"
    return [block for block, closing in re.findall(pattern, text) if closing]


def first_one_line_block(text: str, tags: Tags) -> str | None:
    return next(iter(one_line_blocks(text, tags)), None)


def _pair(text: str) -> tuple[str, str]:
    match text.split():
        case [name] if re.fullmatch(r"[\w:-]+", name):
            return f"<{name}>", f"</{name}>"
        case [opening, closing]:
            return opening, closing
    raise ValueError(f"{text!r} does not give a pair of tags. Write a name, or both tags with a space between.")
