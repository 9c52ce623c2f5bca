"""What the server and a grader's process say to each other.

A request is a file in memory, sent by descriptor so that sending never blocks. The reply replaces it in that file.
"""

from __future__ import annotations

import msgspec

from ...rewards.code.options import CodeOptions
from ...rewards.code.outcome import Outcome


class Rules(msgspec.Struct, frozen=True):
    """A spec's limits, as the grader needs them."""

    share: bool = False  # Whether to go on after a test fails.
    cpu_seconds: float = 6.0
    total_cpu_seconds: float = 30.0
    memory_mb: int = 1024


class Prove(msgspec.Struct, tag=True):
    """Starts a jail."""


class LargeColumn(msgspec.Struct):
    """A column whose value is in a file that comes with the request."""

    is_text: bool


class Read(msgspec.Struct, tag=True):
    """Reads one problem into the first file that comes with it, and finds the program in each of its completions."""

    options: CodeOptions
    columns: dict[str, str | LargeColumn]
    completions: list[tuple[str, str | None]]  # Each with its think block, if that was kept apart.


class Grade(msgspec.Struct, tag=True):
    """Tests a program against the problem in the file that comes with it."""

    program: str
    rules: Rules


class Proved(msgspec.Struct, tag=True):
    missing: dict[str, str]


class Programs(msgspec.Struct, tag=True):
    found: list[str | Outcome]  # A completion without a program has its outcome already.


class Graded(msgspec.Struct, tag=True):
    outcome: Outcome


class BadTests(msgspec.Struct, tag=True):
    detail: str
    missing: bool


class NoJail(msgspec.Struct, tag=True):
    detail: str


class Killed(msgspec.Struct, tag=True):
    """A process was killed from outside, so the request should be made again."""

    detail: str


class Crashed(msgspec.Struct, tag=True):
    detail: str


Request = Prove | Read | Grade
Answer = Proved | Programs | Graded | BadTests | NoJail | Killed | Crashed
