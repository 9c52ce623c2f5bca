"""What came of testing one program."""

from enum import Enum

from trainer_client.contract.results import Result

from .options import CodeOptions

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


class FailedTest(Exception):
    """One test has failed."""

    def __init__(self, verdict: Verdict, detail: str, **parts: str | bytes) -> None:
        self.verdict, self.detail = verdict, detail
        self.shown = dict.fromkeys(("input", "expected", "got", "stderr"), "")  # A part that is not known is empty.
        self.show(**parts)

    def show(self, **parts: str | bytes) -> None:
        """Keeps the start of each of these parts of the test, for a reader."""
        for name, text in parts.items():
            start = text[:SHOWN_CHARACTERS].encode(errors="replace") if isinstance(text, str) else text
            self.shown[name] = start[: 4 * SHOWN_CHARACTERS].decode(errors="replace")[:SHOWN_CHARACTERS]


def result_of(options: CodeOptions, verdict: Verdict, detail: str, passed: int, total: int, **extras: str) -> Result:
    accepted = verdict is Verdict.ACCEPTED
    return Result(
        options.scaled(passed / total if options.credit == "share" else float(accepted)),
        detail=detail,
        extras={"verdict": verdict.value, "passed": passed, "total": total, **extras},
        reason="" if accepted else verdict.value.replace("_", " "),
        correct=accepted,
    )
