"""What a built-in reward declares about itself. `rewardd.rewards.table` finds every definition in this package."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, Generic

from trainer_client.contract.descriptions import Field, Role
from trainer_client.contract.results import Result

from .options import Options, OptionsT, PassFail
from .probes import Probes
from .reading import NoAnswer
from .reply import Reply


class RunnerName(Enum):
    """The runners that a definition can name. The values are their packages in `rewardd.runners`."""

    FUNCTIONS = "functions"  # A pure function of one item, run in the sandbox.
    CODE = "code"  # The policy's program, run in the jail.
    JUDGE = "judge"  # A question for a served model.


class Unusable(Exception):
    """A field of the item cannot be graded against. That is the dataset's fault, and gives `bad_input`."""


class Missing(Unusable):
    """A field is null or absent. With `optional=true` that gives `skipped`."""


def usual_floor(options: Options) -> float:
    return options.wrong if isinstance(options, PassFail) else 0.0


@dataclass(frozen=True, kw_only=True)
class Definition(Generic[OptionsT]):
    """One built-in reward.

    `function(reply, options, **fields)` returns the item's result, or raises `NoAnswer` or `Unusable`. An optional
    field that the item lacks is not passed. Where the options are `PassFail`, it returns a value from 0 to 1, and
    `wrong` and `right` are applied afterwards.
    """

    name: str
    role: Role
    function: Callable[..., Result] | None = None  # It runs in the sandbox. `code` has none.
    options: type[OptionsT]
    fields: tuple[Field, ...] = ()
    unread: Callable[[OptionsT], Collection[str]] = lambda options: ()  # The fields that some options make needless.
    floor: Callable[[OptionsT], float] = usual_floor
    probes: Probes[OptionsT] | None = None
    runner: RunnerName = RunnerName.FUNCTIONS
    timeout: float | None = None  # The default, in place of the service's.
    # It runs once, before any child is forked. Rewards that have the same one share a fork server.
    preload: Callable[[], None] | None = None
    # Completions and fields that an idle child scores with the default options, so that its first item is not slow.
    rehearsal: Sequence[tuple[str, Mapping[str, Any]]] = ()
    notices: Callable[[OptionsT], Collection[str]] = lambda options: ()  # What the rank should be told, once.

    def score(self, reply: Reply, options: OptionsT, fields: Mapping[str, Any]) -> Result:
        """The function's result. A reply that gives no answer is not paid."""
        assert self.function is not None
        try:
            return self.function(reply, options, **fields)
        except NoAnswer as absence:
            return unpaid(absence.reason, detail=str(absence))


def paid(answer: str = "") -> Result:
    return Result(1.0, answer=answer)


def unpaid(reason: str, answer: str = "", detail: str = "") -> Result:
    """`reason` is a fixed phrase, so that it can be counted. Values from the item go in `detail`."""
    return Result(0.0, answer=answer, detail=detail or reason, reason=reason)
