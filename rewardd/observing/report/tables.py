"""A report as plain data, for `--json`. docs/report.md lists the keys."""

from collections.abc import Callable, Iterator, Sequence

from trainer_client.analytics.tallies import Subject, Tally

from ..examples import Example
from .diagnosis import Diagnosis
from .prompts import Agreement, Prompts
from .rollouts import Rollout
from .run import Run

Entry = dict[str, object]
Lists = dict[str, list[Entry]]


def as_data(diagnoses: Sequence[Diagnosis]) -> Entry:
    """The entries of several runs share each list, and then name their `run`."""
    runs = [diagnosis.run for diagnosis in diagnoses]
    trainings = [diagnosis for diagnosis in diagnoses if not diagnosis.run.is_evaluation]

    def joined(some: Sequence[Diagnosis], lists_of: Callable[[Diagnosis], Lists]) -> Lists:
        whole: Lists = {}
        for diagnosis in some:
            named: Entry = {"run": str(diagnosis.run.source)} if trainings[1:] else {}
            for key, entries in lists_of(diagnosis).items():
                whole.setdefault(key, []).extend(named | entry for entry in entries)
        return whole

    rates = [diagnosis.prompts.rates for diagnosis in trainings]
    return {
        "rows": runs[0].database.rows,
        "completions": sum(run.completions for run in runs),
        "runs": [_run(diagnosis) for diagnosis in trainings],
        **joined(diagnoses, lambda each: {"findings": list(_findings(each))}),
        **joined(trainings, lambda each: _training(each.run)),
        **joined(diagnoses, lambda each: {"evaluation": list(_evaluation(each.run)) if each.run.is_evaluation else []}),
        "prompts": {
            "count": sum(each.prompts for each in rates),
            "tried_more_than_once": sum(each.repeated for each in rates),
            "always_solved": sum(each.always for each in rates),
            "never_solved": sum(each.never for each in rates),
            **joined(trainings, lambda each: _prompts(each.prompts)),
        },
    }


def _run(diagnosis: Diagnosis) -> Entry:
    run = diagnosis.run
    lost = vars(run.database.losses(run.source))
    return {"run": str(run.source), "completions": run.completions, **lost, "notes": diagnosis.notes}


def _findings(diagnosis: Diagnosis) -> Iterator[Entry]:
    for finding, _, since in diagnosis.leads:
        when = {} if since is None else {diagnosis.run.unit: since}
        split = {"split": "eval"} if diagnosis.run.is_evaluation else {}
        yield {"kind": finding.kind.value, **_subject(finding.subject), **when, **split, "detail": str(finding)}


def _training(run: Run) -> Lists:
    values = run.values.tallies.items() if run.values else ()
    return {
        "rewards": [_subject(subject) | _tally(run.subjects.tallies[subject]) for subject in run.listed],
        "by": [
            {"reward": subject.path[0], "column": run.values and run.values.column, "value": subject.case}
            | _tally(tally)
            for subject, tally in values
        ],
        "steps": [_stretch(run, at) for at in range(1, run.stretches)],
        "reasons": [
            _subject(subject)
            | {"status": ranked.reason.status.value, "reason": ranked.reason.phrase, "items": ranked.items}
            | {"examples": list(map(_example, ranked.examples))}
            for subject, reasons in run.ledger.reasons().items()
            for ranked in reasons
        ],
        "criteria": [criterion._asdict() for criterion in run.criteria],
        "spread": [{"reward": spec, "share": share} for spec, share in run.shares().items()],
        "best_paid": [
            {"total": paid.total, "rewards": {spec: result.reward for spec, result in paid.results.items()}}
            | _example(paid.main)
            for paid in run.best_paid
        ],
    }


def _evaluation(run: Run) -> Iterator[Entry]:
    for at in range(1, run.stretches):
        rates = {case: by_stretch[at] for case, by_stretch in run.pass_rates.items() if at in by_stretch}
        chances = {case: {f"pass@{k}": each.pass_at(k) for k in each.usual_ks} for case, each in rates.items()}
        yield _stretch(run, at) | chances.pop("", {}) | {"cases": chances}


def _prompts(prompts: Prompts) -> Lists:
    return {
        "always": [_prompt(*listed) for listed in prompts.always],
        "never": [_prompt(*listed) for listed in prompts.never],
        "suspect": list(map(_agreement, prompts.suspects)),
        "agreed": list(map(_agreement, prompts.agreements)),
    }


def _subject(subject: Subject) -> Entry:
    *within, spec = subject.path
    return {"reward": spec} | ({"within": within} if within else {}) | ({"case": subject.case} if subject.case else {})


def _tally(tally: Tally) -> Entry:
    statuses = {status.value: count for status, count in tally.statuses.items()}
    return {"items": tally.items, "mean": tally.mean, "statuses": statuses}


def _stretch(run: Run, at: int) -> Entry:
    first, last, completions, chars, _, _, compared, spread = (int(series[at]) for series in run.timeline)
    courses = {str(subject): run.subjects.courses[subject] for subject in run.listed}
    return {
        **({"step": first, "last_step": last} if run.has_steps else {"row": first}),
        "completions": completions,
        "mean_length": chars / completions,
        "groups": compared,
        "groups_with_spread": spread,
        "means": {
            name: course.total[at] / course.rewarded[at] if course.rewarded[at] else None
            for name, course in courses.items()
            if course.groups[at]
        },
    }


def _example(example: Example) -> Entry:
    texts = {"prompt": example.prompt, "completion": example.completion, "gold": example.gold}
    return {"step": example.step, **texts, "answer": example.result.answer, "detail": example.result.detail}


def _prompt(first: Rollout, tries: int) -> Entry:
    return {"prompt": first.main.question, "gold": first.main.gold, "row": first.position, "tries": tries}


def _agreement(each: Agreement) -> Entry:
    return _prompt(each.first, each.tries) | {"answer": each.first.answer, "agreeing": each.agreeing}
