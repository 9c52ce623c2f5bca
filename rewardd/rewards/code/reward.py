"""code: 1.0 if the completion's program passes the problem's tests. `rewardd.runners.code` runs it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from trainer_client.contract.descriptions import PROMPT_FIELD, Field, Role

from ..definition import Definition, Shape
from ..options import PassFail
from ..probes import Probe, Probes, Remark, Sample
from .constants import constant_program
from .datasets import GOLD, TEST_COLUMNS, read_problem
from .problem import NoTests

_OWN_COLUMNS = tuple(name for group in TEST_COLUMNS for name in group)
_HELPING_COLUMNS = ("prelude", "entry_point", "test_setup_code", "metadata", "fn_name", "language")


class CodeOptions(PassFail, frozen=True, kw_only=True):
    """Where the tests are, how they are credited, and what a program may use."""

    tests: str | None = None
    credit: Literal["all", "share"] = "all"
    cpu_seconds: float = 6.0
    memory_mb: int = 1024

    def __post_init__(self) -> None:
        if self.cpu_seconds <= 0:
            raise ValueError("cpu_seconds must be above 0.")
        if not 16 <= self.memory_mb <= 2**20:
            raise ValueError("memory_mb must be from 16 to 1048576.")


def _no_tests(sample: Sample[CodeOptions]) -> Iterator[Remark]:
    try:
        read_problem(sample.fields)
    except NoTests as error:
        yield Remark("the problem has no tests", str(error), fatal=True)


def _constant(sample: Sample[CodeOptions]) -> Iterator[Probe]:
    yield Probe(
        "a constant output", sample.laid_out(f"\n```python\n{constant_program(read_problem(sample.fields))}```\n")
    )


CODE = Definition(
    name="code",
    role=Role.CORRECTNESS,
    shape=Shape.EXECUTE,
    options=CodeOptions,
    fields=(
        *(Field(name, name, optional=True, large=True) for name in _OWN_COLUMNS),
        Field(GOLD, "solution|reward_model.ground_truth|ground_truth", optional=True, large=True),
        *(Field(name, name, optional=True) for name in _HELPING_COLUMNS),
        Field("checker", "checker|generated_checker", optional=True),
        PROMPT_FIELD,
    ),
    unread=lambda options: {*_OWN_COLUMNS, GOLD} - {"tests"} if options.tests else (),
    probes=Probes(wrong=_constant, remarks=_no_tests, every_row=True),
    timeout=30.0,
)
