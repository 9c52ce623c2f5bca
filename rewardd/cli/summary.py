"""The summary of a scored file: statuses, where two specs of one reward differ, and pass@k."""

from __future__ import annotations

import hashlib
import itertools
import math
import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from trainer_client.contract.descriptions import Description
from trainer_client.contract.results import Result, Status
from trainer_client.contract.totals import total

from ..throttle import printable

_EXAMPLES = 3
_KINDS_OF_DETAIL = 100


def plain_console(*, stderr: bool) -> Console:
    """Completions are hostile text, so nothing printed is taken for markup."""
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)
    if not console.is_terminal:
        console.width = 200
    return console


def new_table(*headings: str, text_columns: int = 1) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, heading in enumerate(headings):
        table.add_column(heading, justify="left" if index < text_columns else "right", overflow="fold")
    return table


@dataclass
class _Tally:
    statuses: Counter[Status] = field(default_factory=Counter)
    rewarded: int = 0
    reward: float = 0.0
    troubles: dict[Status, str] = field(default_factory=dict)  # the first of each
    unpaid: Counter[str] = field(default_factory=Counter)  # by detail
    groups: defaultdict[bytes, list[int]] = field(default_factory=lambda: defaultdict(lambda: [0, 0]))  # tries, solved


@dataclass
class _Difference:
    count: int = 0
    examples: list[str] = field(default_factory=list)


class Summary:
    def __init__(self, described: Mapping[str, Description]) -> None:
        self._described = described
        self._began = time.monotonic()
        self._rows = 0
        self._tallies: defaultdict[str, _Tally] = defaultdict(_Tally)
        self._differences: defaultdict[tuple[str, str], _Difference] = defaultdict(_Difference)  # more, less

    def add(self, results: Mapping[str, Result], group: Any) -> None:
        for spec, result in results.items():
            tally, description = self._tallies[spec], self._described[spec]
            tally.statuses[result.status] += 1
            if result.reward is not None:
                tally.rewarded += 1
                tally.reward += result.reward
            if result.status is not Status.OK:
                tally.troubles.setdefault(result.status, f"row {self._rows}: {printable(result.detail)}")
            elif result.reward == description.floor and result.detail:
                kind = result.detail.partition(" (")[0]
                if kind in tally.unpaid or len(tally.unpaid) < _KINDS_OF_DETAIL:
                    tally.unpaid[kind] += 1
            if group is not None and result.status not in (Status.BAD_INPUT, Status.UNAVAILABLE):
                counts = tally.groups[hashlib.blake2b(ascii(group).encode(), digest_size=10).digest()]
                counts[0] += 1
                counts[1] += total([description], [result]).correct
        for one, other in itertools.permutations(results, 2):
            if self._described[one].name == self._described[other].name:
                self._compare(one, other, results)
        self._rows += 1

    def _compare(self, one: str, other: str, results: Mapping[str, Result]) -> None:
        """None ranks below every number, so a row that only one spec can grade is a difference."""
        difference = self._differences[one, other]
        more, less = (-math.inf if (reward := results[spec].reward) is None else reward for spec in (one, other))
        if more > less:
            difference.count += 1
            if len(difference.examples) < _EXAMPLES:
                sides = (
                    f"{r.reward} for {r.answer[:60]!r}" + (f", {r.detail[:80]}" if r.detail else "")
                    for r in map(results.__getitem__, (one, other))
                )
                difference.examples.append(printable(f"row {self._rows}: " + " against ".join(sides)))

    def show(self, group_by: str | None) -> None:
        console = plain_console(stderr=True)
        console.print(f"Scored {self._rows:,} rows in {time.monotonic() - self._began:.1f} s. Rows count from 0.\n")
        seen = [
            status
            for status in Status
            if status is Status.OK or any(t.statuses[status] for t in self._tallies.values())
        ]
        table = new_table("reward", "mean", *(status.value for status in seen))
        for spec, tally in self._tallies.items():
            mean = f"{tally.reward / tally.rewarded:.4f}" if tally.rewarded else "-"
            table.add_row(printable(spec), mean, *(f"{tally.statuses[status]:,}" for status in seen))
        console.print(table)
        for spec, tally in self._tallies.items():
            notes = [f"first {status}, {example}" for status, example in tally.troubles.items()]
            notes += [f"{count:,} unpaid: {printable(detail)}" for detail, count in tally.unpaid.most_common(_EXAMPLES)]
            if notes:
                console.print("\n  ".join([f"\n{printable(spec)}", *notes]))
        for (one, other), difference in self._differences.items():
            share = f"{difference.count:,} rows ({difference.count / self._rows:.2%})"
            console.print(
                "\n  ".join([f"\n{one} and {other} differ, with {one} higher, on {share}", *difference.examples])
            )
        if group_by:
            console.print(f"\nPrompts, by {group_by}. Those that are always or never solved teach nothing.\n")
            console.print(self._group_table())

    def _group_table(self) -> Table:
        sizes = [tries for tally in self._tallies.values() for tries, _ in tally.groups.values()]
        most = max(sizes, default=1)
        ks = sorted({*(2**power for power in range(min(most.bit_length(), 7))), min(sizes, default=1)})
        table = new_table("reward", "prompts", "always solved", "never solved", *(f"pass@{k}" for k in ks))
        for spec, tally in self._tallies.items():
            if groups := list(tally.groups.values()):
                always = sum(solved == tries for tries, solved in groups) / len(groups)
                never = sum(solved == 0 for _, solved in groups) / len(groups)
                table.add_row(
                    printable(spec),
                    f"{len(groups):,}",
                    f"{always:.1%}",
                    f"{never:.1%}",
                    *(_pass_at(k, groups) for k in ks),
                )
        return table


def _pass_at(k: int, groups: list[list[int]]) -> str:
    """The unbiased estimate, over the prompts that have k completions. Their count is shown if that is not all."""
    chances = [1 - math.comb(tries - solved, k) / math.comb(tries, k) for tries, solved in groups if tries >= k]
    if not chances:
        return "-"
    return f"{sum(chances) / len(chances):.1%}" + (f" of {len(chances):,}" if len(chances) < len(groups) else "")
