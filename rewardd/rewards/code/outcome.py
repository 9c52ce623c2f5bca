"""What came of testing one program."""

from __future__ import annotations

from enum import Enum

import msgspec

from trainer_client.contract.results import Result

SHOWN_CHARACTERS = 1000
MISSING_PACKAGE = "missing_package"  # The key in `extras`.


class Verdict(str, Enum):
    """How a program fared, in the words of a programming contest."""

    ACCEPTED = "accepted"
    WRONG_ANSWER = "wrong_answer"
    RUNTIME_ERROR = "runtime_error"
    TIME_LIMIT = "time_limit"
    MEMORY_LIMIT = "memory_limit"
    OUTPUT_LIMIT = "output_limit"
    SYNTAX_ERROR = "syntax_error"
    COMPILE_ERROR = "compile_error"
    NO_CODE = "no_code"


class FailedCase(msgspec.Struct):
    """What a reader needs to see of a failed test. A part that is not known is empty."""

    input: str = ""
    expected: str = ""
    got: str = ""
    stderr: str = ""

    @classmethod
    def cut(
        cls, given: str | bytes = "", expected: str | bytes = "", got: str | bytes = "", stderr: str = ""
    ) -> FailedCase:
        def short(text: str | bytes) -> str:
            start = text[:SHOWN_CHARACTERS].encode(errors="replace") if isinstance(text, str) else text
            return start[: 4 * SHOWN_CHARACTERS].decode(errors="replace")[:SHOWN_CHARACTERS]

        return cls(short(given), short(expected), short(got), short(stderr))


class Grading(msgspec.Struct, frozen=True):
    """How one program fared. The verdict, the detail and the case are those of the first test that failed."""

    verdict: Verdict
    passed: int
    total: int
    detail: str = ""
    case: FailedCase | None = None
    missing_package: str | None = None

    def result(self, share: bool) -> Result:
        accepted = self.verdict is Verdict.ACCEPTED
        extras = {"verdict": self.verdict.value, "passed": self.passed, "total": self.total}
        extras |= msgspec.structs.asdict(self.case) if self.case else {}
        extras |= {MISSING_PACKAGE: self.missing_package} if self.missing_package else {}
        return Result(
            self.passed / self.total if share else float(accepted),
            detail=self.detail,
            extras=extras,
            reason="" if accepted else self.verdict.value.replace("_", " "),
            correct=accepted,
        )
