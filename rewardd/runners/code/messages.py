"""What the server and a grader's process say to each other.

A request is a file in memory, sent by descriptor so that sending never blocks. The answer replaces it in that file.
Each request comes with a socket of its own, for its progress. Closing that socket ends the work.
Messages are pickled. Both ends are the service's own, and no jailed process holds one of these files or sockets.
"""

import msgspec

from trainer_client.contract.results import Result

from ...rewards.code.options import CodeOptions

GO_ON, PAUSE = b"g", b"p"  # The server's orders. After a pause it sends the first.
ANSWERED = b"a"  # The grader's last word, once the answer is in the request's file.


class Prove(msgspec.Struct):
    """Starts a jail. The answer has each layer that it does without, and the cause."""


class LargeColumn(msgspec.Struct):
    """A column whose value is in a file that comes with the request."""

    is_text: bool


class ReadProblem(msgspec.Struct):
    """Reads one problem into the first file that comes with it. The answer has each completion's program or result."""

    options: CodeOptions
    columns: dict[str, str | LargeColumn]
    completions: list[tuple[str, str | None]]  # Each with its think block, if that was kept apart.


class Grade(msgspec.Struct):
    """Tests a program against the problem in the file that comes with it."""

    program: str
    options: CodeOptions
    timeout: float


class Progress(msgspec.Struct):
    """The request's processes have used another slice of CPU time, and the grader waits for an order. Or they sleep."""

    asleep: bool  # They may wake and use the rest of their slice without saying so.
    memory_bytes: int
    reads_clock: bool = False  # A pause could change the verdict.


class Crashed(Exception):
    """The grader has failed by a fault of its own."""


Request = Prove | ReadProblem | Grade
# A result may answer for all of a problem's completions. An exception is Crashed, or one of `jail.errors`.
Answer = dict[str, str] | list[str | Result] | Result | Exception
