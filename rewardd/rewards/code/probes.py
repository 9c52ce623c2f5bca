"""What `rewardd check` tries on a row of `code`."""

import contextlib
import re
from collections.abc import Iterator

from trainer_client.contract.results import Result, Status

from ..definition import Unusable
from ..probes import Probe, Probes, Remark, Sample, as_given
from .datasets import read_problem
from .options import CodeOptions
from .outcome import MISSING_PACKAGE, Verdict
from .packages import grant
from .problem import NoTests, Problem, TestCode
from .stored import opened
from .weak_programs import weak_programs

_LIMIT_CURES = {
    Verdict.TIME_LIMIT: "If the program is right but slow, raise cpu_seconds or timeout.",
    Verdict.MEMORY_LIMIT: "If the program is right but large, raise memory_mb.",
}


def _problem(sample: Sample[CodeOptions]) -> Problem:
    return read_problem(sample.fields, sample.options.language)


def _completion(sample: Sample[CodeOptions], problem: Problem, program: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", program))])
    return sample.laid_out(f"\n{fence}{problem.language.value}\n{program.rstrip()}\n{fence}\n")


def _remarks(sample: Sample[CodeOptions]) -> Iterator[Remark]:
    count = sample.fields.get("generated_tests")
    if isinstance(count, int | float) and count > 0:
        detail = f"generated_tests counts {count:g} that are kept elsewhere, so a wrong program may pass the rest"
        yield Remark("the row lacks most of its tests", detail)
    try:
        _problem(sample)
    except NoTests as error:
        yield Remark("the problem has no tests", str(error), fatal=True)


def _weak(sample: Sample[CodeOptions]) -> Iterator[Probe]:
    problem = _problem(sample)
    for what, program in weak_programs(problem):
        yield Probe(what, _completion(sample, problem, program))


def _references(sample: Sample[CodeOptions], value: object) -> Iterator[object]:
    """A reference may be a bare program. APPS keeps a list of them as JSON text, and CodeContests under a key."""
    value = value.get("solution", value) if isinstance(value, dict) else value
    with contextlib.suppress(Unusable):
        value = listed if isinstance(listed := opened(value), list) else value
    problem = _problem(sample)
    for reference in as_given(sample, value):
        if not isinstance(reference, str):
            yield reference
            continue
        if re.search(r"```|~~~|" + re.escape(sample.options.tags.answer_open), reference):
            yield reference
            if reference.lstrip().startswith(("```", "<")):
                continue
        # HumanEval's solution is only the body of the function that its prompt begins.
        continues = problem.prelude.source and re.match(r"\n*[ \t]+\S", reference)
        opening = str(sample.fields.get("prelude") or sample.prompt) if continues else ""
        yield _completion(sample, problem, opening + reference)


def _cure(sample: Sample[CodeOptions], result: Result) -> str | None:
    if result.status is not Status.OK:
        return None  # The detail has it.
    if package := result.extras.get(MISSING_PACKAGE):
        return f"The program needs {package}. {grant(package)}"
    verdict = Verdict(result.extras.get("verdict", Verdict.NO_CODE))
    failed_a_test = verdict in (Verdict.WRONG_ANSWER, Verdict.RUNTIME_ERROR)
    if failed_a_test and sample.options.mode == "apart" and isinstance(_problem(sample).kind, TestCode):
        return "If the tests need the program in their own process, use code:mode=together."
    return _LIMIT_CURES.get(verdict)


PROBES = Probes(wrong=_weak, remarks=_remarks, every_row=True, references=_references, cure=_cure)
