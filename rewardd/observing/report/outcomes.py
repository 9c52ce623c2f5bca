"""The kinds of result that the rows have, and what they say of the rewards that gave them."""

import contextlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from trainer_client.analytics.tallies import Reason, Subject, unpaid_of
from trainer_client.contract.descriptions import Description, Role
from trainer_client.contract.errors import SpecError
from trainer_client.contract.results import Result, Status
from trainer_client.contract.spec import parse_spec

from ...rewards.table import REWARDS

SpecPath = tuple[str, ...]  # The spec that was asked for, and then the specs that lead to a part.

_CUT_OFF = re.compile("cut off|the think block is never closed")


@dataclass
class Outcome:
    """What many results share. `reward` is one of theirs. All lie on its side of 0, and of the floor."""

    id: int
    path: SpecPath
    status: Status
    outer_case: str  # The case of the nearest combination around it that has one.
    own_case: str
    has_parts: bool
    reward: float | None
    phrase: str
    correct: bool | None
    solved: bool
    role: str | None
    floor: float | None
    gold_column: str | None

    @property
    def case(self) -> str:
        return self.own_case or self.outer_case

    @property
    def is_cut_off(self) -> bool:
        return self.status is Status.OK and bool(_CUT_OFF.search(self.phrase))


class Outcomes:
    """All the outcomes, in the order in which they first came, with a description of each reward and part."""

    def __init__(self, outcomes: Iterable[Outcome] = ()) -> None:
        self.by_id = {outcome.id: outcome for outcome in outcomes}
        self.descriptions: dict[SpecPath, Description] = {}
        self._by_path: dict[SpecPath, list[Outcome]] = {}
        for outcome in self.by_id.values():
            self._by_path.setdefault(outcome.path, []).append(outcome)
        self.wholes = [self._describe(path) for path in self._by_path if len(path) == 1]
        checkers = [whole for whole in self.wholes if whole.role in (Role.CORRECTNESS, Role.UNSTATED)]
        checkers.sort(key=lambda whole: (whole.role is Role.UNSTATED, whole.spec.text))
        self.checkers = [whole.spec.text for whole in checkers]  # The likeliest to say what is solved comes first.

    def subjects_of(self, outcome: Outcome) -> list[Subject]:
        """The subjects that count an outcome's results, as `shares_of` has them."""
        path = outcome.path
        if path not in self.descriptions:
            return []
        is_routed = any(self.descriptions[path[:depth]].route for depth in range(1, len(path)))
        case = outcome.case if is_routed else outcome.own_case
        return [Subject(path), Subject(path, case)] if case else [Subject(path)]

    def reason_of(self, outcome: Outcome) -> Reason | None:
        """Why its results earned nothing, or None if they did earn something."""
        result = Result(outcome.reward, outcome.status, reason=outcome.phrase, correct=outcome.correct)
        return next(iter(unpaid_of(self.descriptions[outcome.path], [result])), None)

    def _describe(self, path: SpecPath) -> Description:
        own = self._by_path[path]
        parts = [other for other in self._by_path if other[:-1] == path]
        inner_cases = {outcome.own_case for part in parts for outcome in self._by_path[part]}
        # A sum takes its case from a route inside it. A line does not say by which column a route goes.
        routes = any(outcome.own_case and outcome.has_parts and outcome.own_case not in inner_cases for outcome in own)
        description = replace(_from_spec(own[0]), parts=tuple(map(self._describe, parts)), route="?" * routes)
        self.descriptions[path] = description
        return description


def _from_spec(outcome: Outcome) -> Description:
    """Version 0.1 stored no role, and another program's file may have none. The spec then gives it."""
    text = outcome.path[-1]
    try:
        spec = parse_spec(text)
    except SpecError:
        spec = replace(parse_spec("unknown"), text=text, reward=text, name=text)
    builtin, role = REWARDS.get(spec.reward), Role.UNSTATED
    with contextlib.suppress(ValueError):
        role = Role(outcome.role or spec.options.get("role") or (builtin.role if builtin else role))
    column = spec.options.get("completion", "completion")
    fields = builtin.fields if builtin else ()
    return Description(spec, spec.reward, column, fields, floor=outcome.floor or 0.0, builtin=bool(builtin), role=role)
