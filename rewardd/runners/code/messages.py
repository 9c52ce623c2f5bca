"""What the server and a grader's process say to each other.

A request is a file in memory, sent by descriptor so that sending never blocks. The answer replaces it in that file.
Each request comes with a socket of its own, for its progress. Closing that socket ends the work.
"""

import msgspec

from ...rewards.code.options import CodeOptions
from ...rewards.code.outcome import Grading

GO_ON, PAUSE = b"g", b"p"  # The server's orders. After a pause it sends the first.


class Prove(msgspec.Struct, tag=True):
    """Starts a jail."""


class LargeColumn(msgspec.Struct):
    """A column whose value is in a file that comes with the request."""

    is_text: bool


class ReadProblem(msgspec.Struct, tag=True):
    """Reads one problem into the first file that comes with it, and finds the program in each of its completions."""

    options: CodeOptions
    columns: dict[str, str | LargeColumn]
    completions: list[tuple[str, str | None]]  # Each with its think block, if that was kept apart.


class Grade(msgspec.Struct, tag=True):
    """Tests a program against the problem in the file that comes with it."""

    program: str
    options: CodeOptions
    timeout: float


class SliceUsed(msgspec.Struct, tag=True):
    """The request's processes have used another slice of CPU time, and the grader waits for an order."""

    memory_bytes: int
    reads_clock: bool  # A pause could change the verdict.


class FellAsleep(msgspec.Struct, tag=True):
    """Its processes all sleep. They may wake and use the rest of their slice without saying so."""

    memory_bytes: int


class Answered(msgspec.Struct, tag=True):
    """The answer is in the request's file."""


class Proved(msgspec.Struct, tag=True):
    missing: dict[str, str]


class Programs(msgspec.Struct, tag=True):
    found: list[str | Grading]  # A completion without a program is graded already.


class Graded(msgspec.Struct, tag=True):
    grading: Grading


class BadTests(msgspec.Struct, tag=True):
    detail: str
    missing: bool
    missing_package: str | None = None


class NoJail(msgspec.Struct, tag=True):
    detail: str


class NoToolchain(msgspec.Struct, tag=True):
    """The row's language needs a compiler that is not there."""

    detail: str


class Killed(msgspec.Struct, tag=True):
    """A process was killed from outside, so the request should be made again."""

    detail: str


class Crashed(msgspec.Struct, tag=True):
    detail: str


Request = Prove | ReadProblem | Grade
Progress = SliceUsed | FellAsleep | Answered
Answer = Proved | Programs | Graded | BadTests | NoJail | NoToolchain | Killed | Crashed
