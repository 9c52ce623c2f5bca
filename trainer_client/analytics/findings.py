"""What can be wrong with a training signal. Warnings and reports share these findings and their wording."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

from ..contract.descriptions import Description, Role
from ..contract.results import FAULTS, Status
from .signals import FEWEST_TROUBLES, MANY_SHARE
from .tallies import Subject, Tally

_MOST_PACKAGES = 5


class Kind(str, Enum):
    """The values are public, in `rewardd report --json`."""

    STUCK = "stuck"
    COLLAPSE = "collapse"
    DROP = "drop"
    NO_SPREAD = "no_spread"
    TRUNCATED = "truncated"
    FAULTS = "faults"
    BAD_INPUT = "bad_input"
    UNAVAILABLE = "unavailable"
    SKIPPED = "skipped"
    SUSPECT_GOLD = "suspect_gold"
    MISSING_PACKAGE = "missing_package"
    CLIPPED = "clipped"
    REFUSAL = "refusal"


@dataclass(frozen=True)
class Finding:
    """One thing that is wrong. Completions are hostile text, so whatever comes from them is quoted."""

    kind: Kind
    subject: Subject
    claim: str
    evidence: str = ""
    remedy: str = ""
    cause: str = ""  # The commonest reason. A part and its combination with the same cause are one finding.

    def __str__(self) -> str:
        return " ".join(filter(None, (self.claim, self.evidence, self.remedy)))

    def repeats(self, other: Finding) -> bool:
        """Whether it says of a part, a case or the whole what `other` has said of the same items."""
        ours, theirs = self.subject, other.subject
        depth = min(len(ours.path), len(theirs.path))
        return (
            (self.kind, self.cause, ours.path[:depth]) == (other.kind, other.cause, theirs.path[:depth])
            and ours != theirs
            and (not ours.case or ours.case == theirs.case)
        )


TROUBLES = {
    Kind.FAULTS: (
        FAULTS,
        "timed out, crashed or raised, and got the failure value",
        "Replay the failure records (the service's log names the file) with `rewardd score`, or raise the timeout.",
    ),
    Kind.BAD_INPUT: (
        frozenset({Status.BAD_INPUT}),
        "are bad_input, so they teach nothing",
        "Run `rewardd check` on the dataset, and check that the spec names the right columns.",
    ),
    Kind.UNAVAILABLE: (
        frozenset({Status.UNAVAILABLE}),
        "were not scored (unavailable)",
        "Check that the service is up, and give it more workers or a shorter timeout.",
    ),
}


def telling_order(subject: Subject) -> tuple[bool, int]:
    """Cases come before wholes, and parts before their combinations, since they say best where a fault is."""
    return not subject.case, len(subject.path) if subject.case else -len(subject.path)


def name_of(subject: Subject, description: Description) -> str:
    """A reward is called what its trainer logs it as."""
    return str(subject._replace(path=(*subject.path[:-1], description.spec.label))) + "," * bool(subject.case)


def troubles(subject: Subject, description: Description, tally: Tally) -> Iterator[Finding]:
    """The statuses other than ok that many items had."""
    for kind, (statuses, what, remedy) in TROUBLES.items():
        count = sum(tally.statuses[status] for status in statuses)
        if count >= max(FEWEST_TROUBLES, MANY_SHARE * tally.items) and (commonest := tally.commonest(statuses)):
            claim = f"{name_of(subject, description)} has {count:,} of {tally.items:,} items that {what}."
            example = commonest[1]
            evidence = f"For example {example.status}: {example.detail!r}."
            yield Finding(kind, subject, claim, evidence, remedy, example.reason)


def skips_all(subject: Subject, description: Description, tally: Tally) -> Finding | None:
    """Skipping is no fault, and a case may be meant to. But a reward that is for no row at all is a mistake."""
    if subject.case or tally.passed or tally.statuses[Status.SKIPPED] + tally.statuses[Status.OK] < tally.items:
        return None
    claim = f"{name_of(subject, description)} skipped all of {tally.items:,} items, so it teaches nothing."
    return Finding(Kind.SKIPPED, subject, claim, remedy="Check that it names the right columns, or the right cases.")


def missing_packages(subject: Subject, description: Description, lacked: Counter[str], programs: int) -> Finding:
    """`lacked` counts the programs that failed on importing each package."""
    commonest = lacked.most_common(_MOST_PACKAGES)
    listed = ", ".join(f"{package!r} ({count:,})" for package, count in commonest)
    flag = ",".join(package for package, _ in commonest)
    return Finding(
        Kind.MISSING_PACKAGE,
        subject,
        f"{name_of(subject, description)}: {lacked.total():,} of {programs:,} programs failed on importing a package "
        f"that the jail lacks: {listed}.",
        remedy=f"If they may use it, install it and start rewardd with --packages {flag} (or REWARDD_PACKAGES).",
    )


def clipped(subject: Subject, description: Description, count: int, raw: list[float]) -> Finding:
    """`raw` has some scores as a reward model gave them, and `count` of them lie outside its scale."""
    return Finding(
        Kind.CLIPPED,
        subject,
        f"{name_of(subject, description)} clipped {count:,} of {len(raw):,} scores, which then cannot be told apart.",
        f"The model's scores ran from {min(raw):.3g} to {max(raw):.3g}.",
        "Widen `scale` in its entry of the configuration.",
    )


def no_spread(subject: Subject, groups: int, with_spread: int, *, name: str = "", since: str = "") -> Finding:
    """`name` is that of the one reward that has no spread. Without it, none has any."""
    if name:
        claim = f"{name} has no spread within groups{since}, so it gives no gradient."
    else:
        claim = f"There is no spread within {'most groups' if with_spread else 'any group'}{since}, in any reward."
    evidence = f"In {groups - with_spread:,} of {groups:,} groups, all completions got the same reward."
    remedy = (
        "Raise the temperature or the number of generations, or drop the prompts that are always or never solved "
        "(`rewardd report --prompts FILE` gives each prompt's pass rate)."
    )
    return Finding(Kind.NO_SPREAD, subject, claim, evidence, remedy)


def stuck(
    subject: Subject, description: Description, tally: Tally, level: float, *, since: str = "", paying: str = ""
) -> Finding:
    """`since` says when it began, and `paying` names a reward for layout that pays meanwhile."""
    name, counts = name_of(subject, description), f"{tally.earned(level):,} of {tally.rewarded:,} items earned more"
    if paying:
        claim = f"{name} is near its floor ({counts}) while {paying} pays, so the reward comes from format alone."
    else:
        claim = f"{name} is stuck at its floor of {level:g}{since} ({counts}), so it teaches nothing."
    evidence = cause = ""
    if (commonest := tally.commonest(FAULTS | {Status.OK})) and commonest[1].detail:
        count, example = commonest
        cause = example.reason or example.detail
        evidence = f"The commonest reason ({count:,} times): {cause!r}"
        evidence += "." if cause == example.detail else f", as in {example.detail!r}."
        evidence += f" An answer that was read: {example.answer!r}." if example.answer else ""
    if description.role is Role.CORRECTNESS:
        remedy = (
            "If the answers read are not the model's, check the gold's column, the tags and the prompt. If they are, "
            "the task is too hard."
        )
    else:
        remedy = "Check that the prompt asks for what this reward pays for, and that completions are not cut off."
    if description.role is Role.UNSTATED and level == 0:
        remedy += " If it is a penalty that may rest at 0, the option role=shaping silences this."
    return Finding(Kind.STUCK, subject, claim, evidence, remedy, cause)
