"""What every built-in reward takes: a completion with its tags."""

from __future__ import annotations

import functools
import re
from typing import NamedTuple

_END_OF_TEXT = re.compile(
    r"<(?:\|(?:endoftext|end_of_text|im_end|eot_id|eom_id|eot|EOT|eos|end|endofturn|return|pad|end_of_turn|finetune_right_pad_id)\|"
    r"|｜(?:end▁of▁sentence|▁pad▁)｜|/s|eos|eoa|pad|end_of_turn)>"
)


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
    content: str
    reasoning: str | None = None  # the think block, where a chat template's parser took it out
    tags: Tags = Tags()
    prefilled: bool = False

    @property
    def text(self) -> str:
        """All that the model wrote, less end-of-text tokens, and with the think tags that were taken for granted."""
        text = _END_OF_TEXT.sub("", self.content)
        if self.reasoning is not None:
            return self.tags.think_open + self.reasoning + self.tags.think_close + text
        return self.tags.think_open + text if self.prefilled else text

    @property
    def raw(self) -> str:
        """The text as other scorers see it, for styles."""
        return self.tags.think_open + self.content if self.prefilled else self.content

    @property
    def ended(self) -> bool:
        """Whether the model chose to stop, as opposed to running out of tokens."""
        return _END_OF_TEXT.search(self.content, max(len(self.content) - 40, 0)) is not None


def blocks_in_line(line: str, tags: Tags) -> list[str]:
    """The answer blocks that a lazy regular expression would find, in linear time."""
    blocks, position = [], 0
    while (start := line.find(tags.answer_open, position)) >= 0:
        start += len(tags.answer_open)
        if (end := line.find(tags.answer_close, start)) < 0:
            break
        blocks.append(line[start:end])
        position = end + len(tags.answer_close)
    return blocks


def first_one_line_block(text: str, tags: Tags) -> str | None:
    return next((block for line in text.split("\n") for block in blocks_in_line(line, tags)), None)


def _pair(text: str) -> tuple[str, str]:
    match text.split():
        case [name] if re.fullmatch(r"[\w:-]+", name):
            return f"<{name}>", f"</{name}>"
        case [opening, closing]:
            return opening, closing
    raise ValueError(f"{text!r} does not give a pair of tags. Write a name, or both tags with a space between.")
