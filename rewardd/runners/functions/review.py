"""Decides what it means that a user's function was refused something, or could not reach its server.

Such a function often catches the error and returns 0, which must not pass for a wrong answer. The other items of the
call show what happened, so a troubled item's result waits for them. All other results go on at once.
"""

from dataclasses import dataclass, field, replace

from trainer_client.contract.descriptions import Description
from trainer_client.contract.errors import SpecError
from trainer_client.contract.results import FAULTS, REFUSED, Result, Status

from ...sandbox.messages import Entry
from ..call import Call
from ..seam import clip
from .exchange import Packed

UNREACHED = "it could not reach its server"
_FEW = 8


@dataclass
class Conduct:
    """What all the calls of one function have shown so far."""

    refused_items: int = 0
    refused_values: set[float | None] = field(default_factory=set)  # Two are enough to keep.
    has_gone_unrefused: bool = False
    latest_succeeded: bool = False


@dataclass
class Review:
    """Takes the results of one batch, and fills in `results`."""

    description: Description
    conduct: Conduct
    has_network: bool
    call: Call
    results: list[Result | None]
    _refused: dict[int, Result] = field(default_factory=dict)
    _failed: dict[int, Result] = field(default_factory=dict)  # Only a function with the network has these.
    _unrefused: int = 0

    @property
    def _remote(self) -> str:
        return f"the function {self.description.name}"

    def add(self, place: int, result: Result, entry: Entry[list[Packed]]) -> None:
        if entry.refusal:
            detail = clip(f"{entry.refusal}. {result.detail}".strip())
            self._refused[place] = replace(result, detail=detail, reason=REFUSED)
            self._unrefused += entry.lost_scratch  # No grant would have helped, and the next call may go well.
            return
        if result.status is not Status.BAD_INPUT:
            self._unrefused += 1
            self.conduct.has_gone_unrefused = True
        if entry.unreached:
            detail = clip(f"{UNREACHED} ({entry.unreached}). {result.detail}".strip())
            self._failed[place] = replace(result, detail=detail, reason=UNREACHED)
        elif self.has_network and result.status in FAULTS:
            self._failed[place] = result
        else:
            if self.has_network and result.status is Status.OK:
                self.conduct.latest_succeeded = True
                self.call.asked(self._remote)
            self.results[place] = result

    def finish(self) -> None:
        """Sets the results that have waited."""
        if self._failed and self._is_outage():
            for place, result in self._failed.items():
                self.call.asked(self._remote, result.detail)
                self.results[place] = replace(result, reward=None, status=Status.UNAVAILABLE)
            self._failed = {}
        if troubled := self._failed | self._refused:
            self.call.ranges.note(self.description, [*self.results, *troubled.values()])
            floor = self.call.ranges.of(self.description)[0]
            for place, result in troubled.items():
                hidden = result.status is Status.OK and result.reward == floor
                self.results[place] = replace(result, reward=None, status=Status.ERROR) if hidden else result

    def require_grants(self) -> None:
        """Raises if refusals have left the function with one value to give, so that the run would learn nothing."""
        if not (refused := list(self._refused.values())):
            return
        conduct, returned = self.conduct, [result.reward for result in refused if result.status is Status.OK]
        conduct.refused_items += len(refused)
        conduct.refused_values = set(list(conduct.refused_values.union(returned))[:2])
        if self._unrefused or len(conduct.refused_values) > 1:
            return
        # One completion, or a piece of a call, proves little by itself: the text may have caused the refusal.
        if self.call.in_pieces:
            certain = not conduct.has_gone_unrefused and conduct.refused_items >= _FEW
        else:
            certain = len(refused) > 1 or (bool(returned) and not conduct.has_gone_unrefused)
        if certain:
            raise SpecError(f"{self.description.name} gave every item the same value, and {refused[0].detail}")

    def _is_outage(self) -> bool:
        failed, after_success = list(self._failed.values()), self.conduct.latest_succeeded
        self.conduct.latest_succeeded = False
        if self.call.remotes.get(self._remote) == "":  # Another item of this call has succeeded.
            self.conduct.latest_succeeded = True
            return False
        if len({result.reward for result in failed if result.status is Status.OK}) > 1:
            return False  # It can score without its server.
        return len(failed) > 1 or failed[0].reason == UNREACHED or not after_success
