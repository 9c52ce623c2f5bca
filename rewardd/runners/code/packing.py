"""Keeps a problem in a file in memory. It is read once, and then every grader takes one test at a time from there."""

import dataclasses
import marshal
import os
from collections.abc import Sequence
from typing import Any

import msgspec

from ...rewards.code.problem import Case, Problem

_TAIL_BYTES = 8


class _Contents(msgspec.Struct):
    problem: Problem  # It has no cases.
    ends: list[int]  # Case n lies between ends[n] and ends[n + 1].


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
        file.write(msgspec.msgpack.encode(_Contents(problem, ends)))
        file.write(ends[-1].to_bytes(_TAIL_BYTES, "little"))


def unpack(descriptor: int) -> Problem:
    """The problem lasts as long as the descriptor is open."""
    end = os.fstat(descriptor).st_size - _TAIL_BYTES
    start = int.from_bytes(os.pread(descriptor, _TAIL_BYTES, end), "little")
    index = msgspec.msgpack.decode(os.pread(descriptor, end - start, start), type=_Contents)
    return dataclasses.replace(index.problem, cases=_Cases(descriptor, index.ends))


class _Cases(Sequence[Case]):
    def __init__(self, descriptor: int, ends: list[int]) -> None:
        self._descriptor, self._ends = descriptor, ends

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, number: Any) -> Any:
        start, end = self._ends[number], self._ends[number + 1]
        return Case(*marshal.loads(os.pread(self._descriptor, end - start, start)))
