"""Whole rollouts, fetched from the database to be shown."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from trainer_client.analytics.tallies import part_spec
from trainer_client.contract.results import Result

from ...files.reading import Row
from ...files.scored import results_in
from ..examples import Example
from .database import Database
from .outcomes import Outcomes, SpecPath

_FACTS = """
SELECT rollout, printf('%016x', id), run, position, placed.step, placed.time, placed.total, advantage, placed.chars,
    placed.is_cut, solved, coalesce(answer, ''), placed.checker
FROM rows JOIN (SELECT * FROM placed_rollouts SEMI JOIN wanted ON rollout = key) AS placed USING (row)
"""


@dataclass
class Rollout:
    """A completion with all its results. `record` joins the lines that TRL wrote for each reward."""

    item: str  # With the run, it names the rollout in the viewer's addresses.
    run: int
    position: int  # The number of its first row among those of its path.
    step: int | None
    time: float | None
    total: float | None
    advantage: float | None
    chars: int
    is_cut: bool
    solved: bool | None
    answer: str
    checker: int | None  # The outcome that says whether it is solved.
    record: Row
    outcomes: Outcomes

    @cached_property
    def results(self) -> dict[str, Result]:
        return {
            spec: result for spec, result in results_in(self.record).items() if (spec,) in self.outcomes.descriptions
        }

    @cached_property
    def main(self) -> Example:
        """What its correctness reward, or else its first, said of it."""
        return self.example(self.outcomes.by_id[self.checker].path if self.checker else tuple(self.results)[:1])

    def example(self, path: SpecPath) -> Example:
        result = Result(None, parts=self.results)
        for spec in path:
            result = next((part for key, part in result.parts.items() if spec in (key, part_spec(key))), Result(None))
        description = self.outcomes.descriptions.get(path) or self.outcomes.wholes[0]
        return Example(self.record, description, result, self.step, self.time, f"row {self.position:,}", self.item)


def fetch(database: Database, rollouts: Iterable[int], *, whole: bool = False) -> dict[int, Rollout]:
    """The rollouts with these keys, in the order given. With `whole`, a log's long values are put back."""
    records: dict[int, Row] = {rollout: {} for rollout in rollouts}
    if not records:
        return {}
    database.fill("wanted", [(rollout,) for rollout in records])
    owners = dict(database.query("SELECT row, rollout FROM links SEMI JOIN wanted ON rollout = key"))
    for row, line in database.records(owners, whole=whole):
        record = records[owners[row]]
        record |= line | {"rewards": record.get("rewards", {}) | line["rewards"]}
    facts = {rollout: rest for rollout, *rest in database.query(_FACTS)}
    return {key: Rollout(*facts[key], record, database.outcomes) for key, record in records.items()}  # type: ignore[call-arg]
