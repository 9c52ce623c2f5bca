"""What the server says of a spec: which columns it reads, what it is for, and what it is made of."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, IntEnum

from .columns import GOLD_COLUMNS, MESSAGES
from .results import Result
from .spec import Spec, as_flag


class Role(str, Enum):
    """What a reward is for. The order is that of the numbers on the wire."""

    UNSTATED = "unstated"  # A user's function that was given no `role`.
    CORRECTNESS = "correctness"  # It says whether the task was done.
    LAYOUT = "layout"  # It looks only at how the answer is wrapped.
    SHAPING = "shaping"  # It nudges length or style, and may rest at 0 for a whole run.


class Form(Enum):
    """How a combination combines its parts. The values are its keys in the configuration, and go on the wire."""

    ROUTE = "route"
    SUM = "sum"
    FALLBACK = "fallback"
    GATE = "require"


class Extent(IntEnum):
    """How much of a column a reward needs. It must accept the whole value too."""

    WHOLE = 0
    TAIL = 1  # The last 200 characters of a text, and null for anything else.
    LENGTH = 2  # A list's length.


@dataclass(frozen=True)
class Field:
    """One named input of a reward, and the column that it comes from.

    In `column`, dots lead into nested objects, and "a|b" is the first of the two that an item has and is not null.
    """

    name: str
    column: str
    optional: bool = False
    extent: Extent = Extent.WHOLE
    large: bool = False  # Its value may pass the usual limit for an item's columns.


# A reward with this field gets a conversational completion's messages. For a plain one it is absent.
MESSAGES_FIELD = Field("messages", MESSAGES, optional=True)
GOLD_FIELD = Field("solution", "|".join(GOLD_COLUMNS))
PROMPT_FIELD = Field("prompt", "prompt", optional=True)  # The whole prompt, as text or as messages.


@dataclass(frozen=True)
class Description:
    """A spec as the server understands it. rewardd.proto explains the attributes."""

    spec: Spec
    name: str
    completion_column: str = "completion"
    fields: tuple[Field, ...] = ()
    open_ended: bool = False
    floor: float = 0.0
    builtin: bool = False
    takes_lists: bool = False
    role: Role = Role.UNSTATED
    optional: bool = False
    parts: tuple[Description, ...] = ()
    cases: tuple[str, ...] = ()
    route: str = ""
    notices: tuple[str, ...] = ()
    form: Form | None = None
    top: float = 1.0
    tags: tuple[str, ...] = ()
    logged: bool = False

    @classmethod
    def assumed(cls, spec: Spec) -> Description:
        """A description for a spec that the service has never described, because it was first used in an outage."""
        return cls(spec, spec.reward)

    @property
    def takes_whole_batch(self) -> bool:
        """Whether the function is called once for all the items of a call."""
        return self.takes_lists and as_flag("batch", self.spec.options.get("batch", "false"))

    @property
    def needs_whole_batch(self) -> bool:
        """Whether it or one of its parts takes the whole batch, which must then be neither split nor added to."""
        return self.takes_whole_batch or any(part.needs_whole_batch for part in self.parts)

    def descendants(self) -> Iterator[Description]:
        """A combination's parts, their parts, and so on."""
        for part in self.parts:
            yield part
            yield from part.descendants()

    def walk(self, result: Result) -> Iterator[tuple[Description, Result]]:
        """The results inside a combination's result, at any depth, each with its description."""
        for part in self.parts:
            if inner := result.parts.get(part.spec.text):
                yield part, inner
                yield from part.walk(inner)
