"""What a dataset will cost a served model, estimated from the completions that `check` has had it grade."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from trainer_client.contract.results import Result

COST = "cost"  # The entry of `extras` in which a served model's result says what it took.

_UNITS = ("requests", "prompt_tokens", "completion_tokens")


@dataclass
class Estimate:
    """One reward's cost for one rollout of each row that it grades."""

    rows: int = 0
    is_bound: bool = False  # A fallback or a gate may spare it some rollouts.
    _graded: int = 0
    _spent: Counter[str] = field(default_factory=Counter)

    def __bool__(self) -> bool:
        return bool(self._graded and self.rows)

    def count(self, results: Iterable[Result]) -> None:
        for result in results:
            if isinstance(cost := result.extras.get(COST), dict):
                self._graded += 1
                self._spent.update({unit: cost.get(unit) or 0 for unit in _UNITS})

    def merge(self, other: Estimate) -> None:
        self.rows += other.rows
        self.is_bound |= other.is_bound
        self._graded += other._graded
        self._spent += other._spent

    def totals(self) -> dict[str, int]:
        return {"rows": self.rows} | {unit: round(self._spent[unit] * self.rows / self._graded) for unit in _UNITS}

    def __str__(self) -> str:
        rows, requests, prompt, completion = self.totals().values()
        return (
            f"{'at most' if self.is_bound else 'about'} {requests:,} requests, {prompt:,} prompt tokens and "
            f"{completion:,} completion tokens for one rollout of each of {rows:,} rows, plus the rollout's own tokens "
            "in each request."
        )
