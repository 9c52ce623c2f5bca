"""What comes of running a policy's code, and the limits on what may be asked."""

from dataclasses import dataclass
from enum import Enum

from .errors import SpecError
from .limits import MIB

TIMEOUT_SECONDS, MOST_SECONDS = 10, 600
_MOST_BYTES = {"code": MIB, "stdin": 32 * MIB, "session": 1024}


class ExecutionStatus(str, Enum):
    OK = "ok"
    ERROR = "error"
    TIMEOUT = "timeout"
    MEMORY = "memory"
    OUTPUT = "output"
    COMPILE_ERROR = "compile_error"

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True)
class Execution:
    """One run of a script or a cell. Every status is the program's own doing: a fault of the service raises."""

    status: ExecutionStatus
    stdout: str = ""
    stderr: str = ""
    exit_code: int | None = None  # It is negative for a signal, and None if the service stopped the program.
    seconds: float = 0.0  # This is CPU time.
    restarted: bool = False  # The session had been lost, so this cell ran without what earlier ones made.


def sendable(name: str, text: object) -> str:
    """A request's code, stdin or session, as protobuf takes it. It raises SpecError if that is past its limit."""
    if not isinstance(text, str):
        raise SpecError(f"{name} must be text, not {type(text).__name__}.")
    encoded = text.encode(errors="backslashreplace")  # Protobuf refuses lone surrogates.
    if len(encoded) > _MOST_BYTES[name]:
        raise SpecError(f"{name} takes {len(encoded):,} bytes, and the most is {_MOST_BYTES[name]:,}. Send less.")
    return encoded.decode()


def checked_seconds(name: str, seconds: object) -> float:
    if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not 0 < seconds <= MOST_SECONDS:
        raise SpecError(f"{name} is {seconds!r:.40}. Give a number of seconds above 0, up to {MOST_SECONDS}.")
    return float(seconds)


def joined_ends(start: str, end: str, left_out: int, unit: str) -> str:
    return f"{start}\n[... {left_out:,} {unit} left out ...]\n{end}"
