"""The options that built-in rewards share. Each reward's own are a subclass, whose types convert a spec's text.

A subclass checks values that do not go together in `__post_init__`, and raises ValueError with the remedy.
"""

from typing import TypeVar

import msgspec

from .reading.literals import left_open
from .reply import Reply, Tags


class Options(msgspec.Struct, frozen=True, kw_only=True):
    """The options of every built-in reward: how its replies are to be read."""

    prefilled: bool | None = None
    think_tags: str = "think"
    answer_tags: str = "answer"
    end_tokens: str = ""  # with spaces between

    @property
    def tags(self) -> Tags:
        return Tags.named(self.think_tags, self.answer_tags)

    @property
    def looks_at_prompt(self) -> bool:
        """Whether the prompt's end decides if the think block is open. A style ignores the prompt."""
        return self.prefilled is None and not getattr(self, "style", None)

    def reply(self, completion: str, reasoning: str | None, prompt: object) -> Reply:
        tags = self.tags
        opened = self.looks_at_prompt and isinstance(prompt, str) and prompt.rstrip().endswith(tags.think_open)
        fence = left_open(prompt, completion) if isinstance(prompt, str) and "```" in prompt else ""
        return Reply(completion, reasoning, tags, opened or self.prefilled, tuple(self.end_tokens.split()), fence)

    def refuse_with_style(self, *names: str) -> None:
        """Raises if a style is set together with one of these options, which it would ignore."""
        defaults = {field.name: field.default for field in msgspec.structs.fields(self)}
        for name in names if getattr(self, "style", None) else ():
            if getattr(self, name) != defaults[name]:
                raise ValueError(
                    f"a style copies another scorer, so {name} would have no effect. Remove one of the two."
                )


class PassFail(Options, frozen=True, kw_only=True):
    """The options of a reward that gives from 0 to 1: the values that stand in for those two."""

    wrong: float = 0.0
    right: float = 1.0

    def scaled(self, value: float) -> float:
        return self.right if value == 1 else self.wrong + value * (self.right - self.wrong)


OptionsT = TypeVar("OptionsT", bound=Options)
