"""code: 1.0 if the completion's program passes the problem's tests. `rewardd.runners.code` runs it."""

from __future__ import annotations

from collections.abc import Iterator

from trainer_client.contract.descriptions import GOLD_FIELD, PROMPT_FIELD, Field, Role

from ..definition import Definition, Shape
from ..probes import Probe, Probes, Remark, Sample
from . import conditions
from .datasets import GOLD, LANGUAGE, TEST_COLUMNS, read_problem
from .options import CodeOptions
from .problem import NoTests
from .weak_programs import weak_programs

_OWN_COLUMNS = tuple(name for group in TEST_COLUMNS for name in group)
_HELPING_COLUMNS = ("prelude", "entry_point", "test_setup_code", "metadata", "fn_name", *conditions.COLUMNS)


def _no_tests(sample: Sample[CodeOptions]) -> Iterator[Remark]:
    try:
        read_problem(sample.fields)
    except NoTests as error:
        yield Remark("the problem has no tests", str(error), fatal=True)


def _weak(sample: Sample[CodeOptions]) -> Iterator[Probe]:
    problem = read_problem(sample.fields, sample.options.language)
    for what, program in weak_programs(problem):
        yield Probe(what, sample.laid_out(f"\n```{problem.language.value}\n{program}```\n"))


CODE = Definition(
    name="code",
    role=Role.CORRECTNESS,
    shape=Shape.EXECUTE,
    options=CodeOptions,
    fields=(
        *(Field(name, name, optional=True, large=True) for name in _OWN_COLUMNS),
        Field(GOLD, GOLD_FIELD.column, optional=True, large=True),
        *(Field(name, name, optional=True) for name in _HELPING_COLUMNS),
        Field(LANGUAGE, "language", optional=True),
        Field("checker", "checker|generated_checker", optional=True),
        PROMPT_FIELD,
    ),
    unread=lambda options: {*_OWN_COLUMNS, GOLD} - {"tests"} if options.tests else (),
    probes=Probes(wrong=_weak, remarks=_no_tests, every_row=True),
    timeout=30.0,
)
