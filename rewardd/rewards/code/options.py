"""The options of `code`."""

from typing import Literal

from ..options import PassFail
from .problem import Language


class CodeOptions(PassFail, frozen=True, kw_only=True):
    """Where the tests are, how they are run and credited, and what a program may use. None leaves it to the row."""

    tests: str | None = None
    language: str | None = None
    mode: Literal["apart", "together"] = "apart"
    credit: Literal["all", "share"] = "all"
    cpu_seconds: float | None = None
    memory_mb: int | None = None

    def __post_init__(self) -> None:
        if self.language is not None and not Language.named(self.language):
            raise ValueError(f"language must be python or cpp, not {self.language!r}.")
        if self.cpu_seconds is not None and self.cpu_seconds <= 0:
            raise ValueError("cpu_seconds must be above 0.")
        if self.memory_mb is not None and not 16 <= self.memory_mb <= 2**20:
            raise ValueError("memory_mb must be from 16 to 1048576.")
