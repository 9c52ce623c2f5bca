"""Keeps a problem in a file in memory. It is read once, and then every grader takes one test at a time from there."""

import marshal
import os
import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from ...rewards.code.problem import Case, Problem

_TAIL_BYTES = 8


def pack(problem: Problem, descriptor: int) -> None:
    """This empties the problem's list of cases as it goes, so that large tests are not in memory twice."""
    assert isinstance(problem.cases, list)
    problem.cases.reverse()
    ends = [0]
    with open(descriptor, "wb", closefd=False) as file:
        file.seek(0)  # an earlier grader may have been killed half way
        file.truncate()
        while problem.cases:
            ends.append(ends[-1] + file.write(marshal.dumps(tuple(problem.cases.pop()))))
        file.write(pickle.dumps((problem, ends)))
        file.write(ends[-1].to_bytes(_TAIL_BYTES, "little"))


def unpack(descriptor: int) -> Problem:
    """The problem lasts as long as the descriptor is open."""
    end = os.fstat(descriptor).st_size - _TAIL_BYTES
    start = int.from_bytes(os.pread(descriptor, _TAIL_BYTES, end), "little")
    index: tuple[Problem, list[int]] = pickle.loads(os.pread(descriptor, end - start, start))
    problem, ends = index
    return replace(problem, cases=_Cases(descriptor, ends))


@dataclass(frozen=True)
class _Cases(Sequence[Case]):
    descriptor: int
    ends: list[int]  # Case n lies between ends[n] and ends[n + 1].

    def __len__(self) -> int:
        return len(self.ends) - 1

    def __getitem__(self, number: Any) -> Any:
        start, end = self.ends[number], self.ends[number + 1]
        return Case(*marshal.loads(os.pread(self.descriptor, end - start, start)))
