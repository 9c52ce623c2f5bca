"""What passes between the server and a child for each item."""

import json
from collections.abc import Sequence
from typing import Any

import msgspec

from trainer_client.contract.results import MISSING, UNUSABLE, Result, Status

from ...rewards.definition import Missing, Unusable
from ..seam import clip

# An item is its completion, its think block if that came apart, and then the JSON text of each column, or None.
Item = Sequence[str | None]


class Setup(msgspec.Struct, array_like=True):
    """What is the same for all of a job's items. Each task's payload is a list of items: one, unless `batch=true`."""

    reward: str
    options: dict[str, Any]
    columns: list[str]
    shared_json: str


class Packed(msgspec.Struct, array_like=True, gc=False):
    """A result as a child writes it. The server adds the time."""

    reward: float | None
    status: Status = Status.OK
    answer: str = ""
    detail: str = ""
    extras_json: str = ""
    reason: str = ""
    correct: bool | None = None

    def unpacked(self, seconds: float) -> Result:
        extras = json.loads(self.extras_json) if self.extras_json else {}
        return Result(self.reward, self.status, self.answer, self.detail, seconds, extras, self.reason, self.correct)


def bad_input(error: Unusable) -> Packed:
    return Packed(
        None, Status.BAD_INPUT, detail=clip(str(error)), reason=MISSING if isinstance(error, Missing) else UNUSABLE
    )


def columns_of(item: Item, names: Sequence[str]) -> dict[str, Any]:
    columns = {}
    for place, name in enumerate(names, 2):
        if (text := item[place]) is not None:
            try:
                columns[name] = json.loads(text)
            except (ValueError, RecursionError) as error:
                raise Unusable(f"the column for {name!r} cannot be read: {error}") from None
    return columns
