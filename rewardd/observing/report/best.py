"""The best-paid completions. If the policy has found a trick, it shows here."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

from ...files.reading import Row
from ..examples import Example
from .groups import Group, Member

_SHOWN = 10


@dataclass(slots=True)
class Paid:
    total: float
    number: int
    group: Group
    results: Member
    row: Row
    example: Example | None = None


class BestPaid:
    """Keeps one completion for each prompt. Of equals, the latest wins, since it shows what the policy does now."""

    def __init__(self) -> None:
        self.kept: list[Paid] = []
        self._offered: list[tuple[float, int, Group, Member, Row]] = []
        self._least, self._most_results = -math.inf, 0

    def offer(self, total: float, number: int, group: Group, results: Member, row: Row) -> None:
        """A completion counts once it has as many results as any other, since more of them may come in later rows."""
        if len(results) > self._most_results:
            self.kept, self._offered, self._least, self._most_results = [], [], -math.inf, len(results)
        if total >= self._least and len(results) == self._most_results:
            self._offered.append((total, number, group, results, row))

    def settle(self, example: Callable[[Paid], Example]) -> None:
        """Lets go of the rows that have been offered. Those that are among the best become examples."""
        by_prompt: dict[object, Paid] = {}
        offered = itertools.starmap(Paid, sorted(self._offered, reverse=True))
        for paid in heapq.merge(self.kept, offered, key=lambda paid: (paid.total, paid.number), reverse=True):
            by_prompt.setdefault((paid.group.prompt or paid.group, paid.group.gold), paid)
            if len(by_prompt) == _SHOWN:
                self._least = paid.total
                break
        self.kept, self._offered = list(by_prompt.values()), []
        for paid in self.kept:
            paid.example, paid.row = paid.example or example(paid), {}
