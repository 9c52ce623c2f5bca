"""A report as plain data, for `--json`. docs/report.md lists the keys."""

from __future__ import annotations

from trainer_client.analytics.tallies import Subject, Tally

from ..examples import Example
from .diagnosis import Diagnosis
from .prompts import Agreement, Prompt
from .run import Run
from .timeline import ALL_REWARDS, Stretch, merged

Entry = dict[str, object]


def as_data(run: Run, diagnosis: Diagnosis) -> Entry:
    prompts = run.prompts
    return {
        "rows": run.rows,
        "completions": run.completions,
        "findings": [
            {"kind": finding.kind.value, **_subject(finding.subject), "detail": str(finding)}
            for finding in diagnosis.findings
        ],
        "rewards": [_subject(subject) | _tally(tally) for subject, tally in run.ledger.tallies.items()],
        "by": [
            {"reward": subject.path[0], "column": run.by, "value": subject.case} | _tally(tally)
            for subject, tally in sorted(run.by_value.items())
        ],
        "steps": [_stretch(run, stretch) for stretch in run.timeline.stretches()],
        "reasons": [
            _subject(subject)
            | {"status": ranked.reason.status.value, "reason": ranked.reason.phrase, "items": ranked.items}
            | {"examples": list(map(_example, ranked.examples))}
            for subject, reasons in run.ledger.reasons().items()
            for ranked in reasons
        ],
        "spread": spread_table(run),
        "prompts": {
            "count": prompts.count,
            "tried_more_than_once": prompts.repeated,
            "always_solved": prompts.always_count,
            "never_solved": prompts.never_count,
            "always": list(map(_prompt, prompts.always)),
            "never": list(map(_prompt, prompts.never)),
            "suspect": list(map(_agreement, diagnosis.suspects)),
            "agreed": list(map(_agreement, diagnosis.agreements[: len(prompts.never)])),
        },
        "best_paid": [
            {"total": paid.total, "rewards": {spec: result.reward for spec, result in paid.results.items()}}
            | _example(paid.example)
            for paid in run.best.kept
            if paid.example
        ],
    }


def spread_table(run: Run) -> list[Entry]:
    """Each group with spread counts alike, as it does in GRPO, which divides by the group's standard deviation."""
    whole = merged(run.timeline.stretches())
    leaves = [spec for spec, description in run.descriptions.items() if not description.parts and whole.groups[spec]]
    shares = dict.fromkeys(leaves, 0.0) | whole.shares
    return [
        {"reward": spec, "share": share / (whole.spread[ALL_REWARDS] or 1)}
        for spec, share in sorted(shares.items(), key=lambda pair: -pair[1])
    ]


def _subject(subject: Subject) -> Entry:
    *within, spec = subject.path
    return {"reward": spec} | ({"within": within} if within else {}) | ({"case": subject.case} if subject.case else {})


def _tally(tally: Tally) -> Entry:
    statuses = {status.value: count for status, count in tally.statuses.items()}
    return {"items": tally.items, "mean": tally.mean, "statuses": statuses}


def _stretch(run: Run, stretch: Stretch) -> Entry:
    place = {"step": stretch.first, "last_step": stretch.last} if run.has_steps else {"row": stretch.first}
    return {
        **place,
        "completions": stretch.completions,
        "mean_length": stretch.mean_length,
        "groups": stretch.groups[ALL_REWARDS],
        "groups_with_spread": stretch.spread[ALL_REWARDS],
        "means": {str(subject): tally.mean for subject, tally in stretch.tallies.items()},
    }


def _example(example: Example) -> Entry:
    texts = {"prompt": example.prompt, "completion": example.completion, "gold": example.gold}
    return {"step": example.step, **texts, "answer": example.result.answer, "detail": example.result.detail}


def _prompt(prompt: Prompt) -> Entry:
    return {"prompt": prompt.text, "gold": prompt.gold, "row": prompt.row, "tries": prompt.tries}


def _agreement(agreement: Agreement) -> Entry:
    return _prompt(agreement.prompt) | {"answer": agreement.answer, "agreeing": agreement.agreeing}
