"""What came of testing one program."""

from __future__ import annotations

from enum import Enum

import msgspec

from trainer_client.contract.results import Result


class Verdict(str, Enum):
    """How a program fared, in the words of a programming contest."""

    ACCEPTED = "accepted"
    WRONG_ANSWER = "wrong_answer"
    RUNTIME_ERROR = "runtime_error"
    TIME_LIMIT = "time_limit"
    MEMORY_LIMIT = "memory_limit"
    OUTPUT_LIMIT = "output_limit"
    SYNTAX_ERROR = "syntax_error"
    NO_CODE = "no_code"


class Outcome(msgspec.Struct, frozen=True):
    """The verdict and the detail are those of the first test that failed."""

    verdict: Verdict
    passed: int
    total: int
    detail: str = ""

    def result(self, share: bool) -> Result:
        accepted = self.verdict is Verdict.ACCEPTED
        return Result(
            self.passed / self.total if share else float(accepted),
            detail=self.detail,
            extras={"verdict": self.verdict.value, "passed": self.passed, "total": self.total},
            reason="" if accepted else self.verdict.value.replace("_", " "),
            correct=accepted,
        )
